//! Turns the history of a run into its [`Outcome`], with no secret in it.

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;
use serde_json::Value;

use super::{
    Engine,
    history::{Event, HistoryEntry},
};
use crate::{
    model::{
        Change, election,
        json::{self, text},
        outcome::{Actor, Cause, Entry, EntryKind, Failure, Mismatch, Outcome},
    },
    snapshot::describe,
};

impl Engine<'_> {
    /// When the run began, on its own clock.
    pub(super) fn start_time(&self) -> Timestamp {
        self.driver.wall().now() - self.driver.elapsed().saturating_sub(self.origin)
    }

    /// Fills in an outcome's logs, timeline, Events and trace.
    pub fn describe(&self, outcome: &mut Outcome) {
        let secrets = &self.history.secrets;
        let start = self.start_time();
        let since_start = |at| Duration::try_from(start.duration_until(at)).unwrap_or_default();
        let logs = self.lives.logs.lines();
        let lines = secrets.scrub_lines(
            &logs
                .iter()
                .map(|(_, line)| line.as_str())
                .collect::<Vec<_>>(),
        );
        outcome.logs = logs
            .iter()
            .map(|(at, _)| since_start(*at))
            .zip(lines)
            .collect();
        outcome.timeline = self
            .history
            .entries
            .iter()
            .filter_map(|entry| self.timeline_entry(entry))
            .collect();
        outcome.events = self.events();
        outcome.trace = self.written_trace();
        outcome
            .notes
            .iter_mut()
            .for_each(|note| *note = secrets.scrub(note).into_owned());
    }

    /// Masks the values of Secrets in all parts of a failure.
    pub fn hide_secrets(&self, failure: &mut Failure) {
        let secrets = &self.history.secrets;
        for Mismatch {
            path,
            expected,
            actual,
            ..
        } in &mut failure.mismatches
        {
            for value in [expected, actual] {
                *value = secrets.scrub_field(path, value).into_owned();
            }
            *path = secrets.scrub(path).into_owned();
        }
        let optional = [&mut failure.object, &mut failure.help, &mut failure.diff]
            .into_iter()
            .flatten();
        for text in optional.chain([&mut failure.message]) {
            *text = secrets.scrub(text).into_owned();
        }
        if let Cause::MissingKey(key) = &mut failure.cause {
            *key = secrets.scrub(key).into_owned();
        }
        if let Some(actual) = &mut failure.actual {
            *actual = self.presentable(actual);
        }
    }

    fn presentable(&self, object: &Value) -> Value {
        let mut object = object.clone();
        if let Some(metadata) = object.get_mut("metadata").and_then(Value::as_object_mut) {
            metadata.remove("managedFields");
        }
        self.history.secrets.redact(&mut object);
        object
    }

    fn timeline_entry(&self, entry: &HistoryEntry) -> Option<Entry> {
        let home = &self.scenario.namespace;
        let drawn = &self.history.drawn;
        let mut scrub =
            |key: &str, text: &str| self.history.secrets.scrub_field(key, text).into_owned();
        let (kind, text, change) = match &entry.event {
            Event::Note(kind, text) => (*kind, scrub("", text), None),
            Event::Change(change)
                if self.clusters[0].is_implicit(change.object())
                    || election::is_renewal(change) =>
            {
                return None;
            }
            Event::Change(change) => (
                EntryKind::Write,
                describe::change(change, home, drawn, &mut scrub),
                Some(change),
            ),
            Event::Exchange(exchange) => {
                let kind = match (exchange.fault, &exchange.request.service) {
                    (Some(_), _) => EntryKind::Fault,
                    (_, Some(_)) => EntryKind::Call,
                    _ => EntryKind::Write,
                };
                let mut line = describe::exchange(exchange, self.scenario, drawn, &mut scrub);
                let status = entry.refusal.as_deref().and_then(json::parse);
                if let Some(message) = status
                    .as_ref()
                    .and_then(|status| status["message"].as_str())
                {
                    line = format!("{line}: {}", scrub("", message));
                }
                (kind, line, exchange.change.as_ref())
            }
        };
        let side = |pick: fn(&Change) -> &Option<Arc<Value>>| {
            Some(Arc::new(self.presentable(pick(change?).as_ref()?)))
        };
        let old = side(|change| &change.old);
        let new = side(|change| &change.new);
        Some(Entry {
            at: entry.at,
            step: entry.step,
            actor: entry.actor,
            kind,
            text,
            old,
            new,
        })
    }

    fn events(&self) -> Vec<String> {
        let made = self
            .history
            .entries
            .iter()
            .filter_map(|entry| match &entry.event {
                Event::Exchange(exchange) if entry.actor == Actor::Operator => {
                    exchange.change.as_ref()
                }
                Event::Change(change) => Some(change),
                _ => None,
            });
        let line = |change: &Change| {
            let gist = json::event_gist(change.object());
            let [kind, reason, object, message] =
                ["type", "reason", "object", "message"].map(|key| text(&gist[key]));
            self.history
                .secrets
                .scrub(&format!("{kind} {reason} {object}: {message}"))
                .into_owned()
        };
        made.filter(|change| change.kind() == "Event" && change.new.is_some())
            .map(line)
            .collect()
    }
}
