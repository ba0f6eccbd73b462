//! The trace: a line of JSON for each request and its answer.

use std::time::Duration;

use bytes::Bytes;
use serde_json::{Value, json};

use super::Engine;
use crate::model::{
    Exchange,
    json::{body_value, event_gist},
    outcome::Actor,
    secrets::blank,
};

/// One line of the trace. It stays unmasked until the run ends, since a password may be sent before
/// any Secret holds it.
pub(super) struct Traced {
    at: Duration,
    step: Option<usize>,
    actor: Actor,
    exchange: Exchange,
    answer: Option<Bytes>,
}

impl Engine<'_> {
    pub(super) fn trace(&mut self, actor: Actor, exchange: &Exchange, answer: Option<Bytes>) {
        if self.job.options.trace {
            self.history.traced.push(Traced {
                at: self.now,
                step: self.position.step,
                actor,
                exchange: exchange.clone(),
                answer,
            });
        }
    }

    pub(super) fn written_trace(&self) -> String {
        self.history
            .traced
            .iter()
            .map(|traced| format!("{}\n", self.trace_line(traced)))
            .collect()
    }

    fn trace_line(&self, traced: &Traced) -> Value {
        let Traced {
            at,
            step,
            actor,
            exchange,
            answer,
        } = traced;
        let secrets = &self.history.secrets;
        let request = &*exchange.request;
        let mut bodies = [
            request.body.clone(),
            answer.as_deref().map(body_value).unwrap_or_default(),
        ];
        let mut name = request.name.as_str();
        let mut path = request.path.as_str();
        if request.is_event() && request.writes {
            // Recorders take an Event's name and times from the system clock.
            bodies = [event_gist(&request.body), Value::Null];
            path = path
                .strip_suffix(name)
                .unwrap_or(path)
                .trim_end_matches('/');
            name = "";
        }
        for body in &mut bodies {
            if request.resource == "secrets" {
                blank(body);
            }
            secrets.redact(body);
            body.sort_all_objects();
        }
        let [sent, answered] = bodies;
        let cluster = Some(&request.cluster_name).filter(|name| !name.is_empty());
        let fields = [
            (
                "actor",
                json!(if *actor == Actor::Operator {
                    "operator"
                } else {
                    "scenario"
                }),
            ),
            ("cluster", json!(cluster)),
            ("code", json!(exchange.code)),
            ("fault", json!(exchange.fault.map(|fault| fault.word()))),
            ("group", json!(request.group)),
            ("method", json!(request.method)),
            ("ms", json!(at.as_millis() as u64)),
            ("name", json!(secrets.scrub(name))),
            ("namespace", json!(request.namespace)),
            ("path", json!(secrets.scrub(path))),
            // A service's query can hold a signature.
            (
                "query",
                json!(
                    request
                        .service
                        .is_none()
                        .then(|| secrets.scrub(&request.query))
                ),
            ),
            ("request", sent),
            ("resource", json!(request.resource)),
            ("response", answered),
            ("scenario", json!(self.scenario.id().to_string_lossy())),
            ("service", json!(request.service)),
            ("step", json!(step.map_or(0, |index| index + 1))),
            ("subresource", json!(request.subresource)),
            ("verb", json!(request.verb)),
        ];
        fields
            .into_iter()
            .filter(|(_, value)| !value.is_null())
            .collect()
    }
}
