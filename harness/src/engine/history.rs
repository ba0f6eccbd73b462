//! What has happened in a run. It is kept unformatted until a report or a snapshot needs it.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::Duration,
};

use bytes::Bytes;
use jiff::Timestamp;
use serde_json::Value;

use super::{Engine, Flow, losses::Losses, trace::Traced};
use crate::{
    model::{
        Change, Exchange, RequestSummary,
        json::{self, items, meta},
        outcome::{Actor, EntryKind},
        secrets::Secrets,
    },
    scenario::Scenario,
    snapshot::{Drawn, supplied::Supplied},
};

pub(crate) enum Event {
    Note(EntryKind, String),
    Exchange(Exchange),
    /// A change that no single request of the scenario or the operator names.
    Change(Change),
}

pub(crate) struct HistoryEntry {
    pub at: Duration,
    pub step: Option<usize>,
    pub actor: Actor,
    pub event: Event,
    /// For a request that a cluster refused, its answer.
    pub refusal: Option<Bytes>,
}

#[derive(Default)]
pub(crate) struct History {
    pub entries: Vec<HistoryEntry>,
    /// A counter that rises with every change to an object or a stand-in.
    pub version: u64,
    /// How many of the changes in `version` were part of leader election.
    pub(super) renewals: u64,
    /// When the run began, on the system's clock.
    pub began: Timestamp,
    /// Every request and its answer, if a trace is asked for.
    pub(super) traced: Vec<Traced>,
    pub secrets: Secrets,
    pub drawn: Drawn,
    /// The uids of the objects that the scenario made.
    pub made: BTreeSet<String>,
    /// The last manifest of each object that the scenario made, by cluster and path.
    pub manifests: BTreeMap<(usize, String), Value>,
    pub losses: Losses,
    /// The namespaces that are known to have existed, by cluster.
    pub namespaces: BTreeSet<(usize, String)>,
    /// The uids of the namespaces that the harness made because they were missing.
    pub scaffolding: BTreeSet<String>,
}

impl History {
    pub fn new(scenario: &Arc<Scenario>) -> Self {
        let supplied = Supplied::shared(scenario);
        Self {
            began: Timestamp::now(),
            secrets: supplied.secrets.clone(),
            drawn: Drawn::new(supplied),
            ..Self::default()
        }
    }

    /// Notes the secrets and generated values in a request, accepted or not, and in the answer of a
    /// real cluster, which may hold objects that the run does not track.
    fn learn_exchange(&mut self, request: &RequestSummary, real_answer: Option<&[u8]>) {
        let is_about_secrets = request.resource == "secrets";
        if request.writes {
            self.drawn.learn_request(&request.body);
        }
        if is_about_secrets {
            self.secrets.learn(&request.body);
        }
        let Some(answer) = real_answer.and_then(json::parse) else {
            return;
        };
        for object in items(&answer["items"]).iter().chain([&answer]) {
            self.drawn.learn_uid(object);
            if is_about_secrets {
                self.secrets.learn(object);
            }
        }
    }

    pub fn learn(&mut self, change: &Change, actor: Actor) {
        if let Some(object) = &change.new {
            self.drawn.learn(object);
            if change.kind() == "Secret" {
                self.secrets.learn(object);
            }
        }
        self.losses
            .observe(change, actor == Actor::Scenario, &self.made);
    }

    /// A counter of all changes but those of leader election, which give an operator no reason to
    /// read again.
    pub fn version_without_election(&self) -> u64 {
        self.version - self.renewals
    }

    /// The operator's writes, each with its step.
    pub fn operator_writes(&self) -> impl Iterator<Item = (Option<usize>, &Exchange)> {
        self.entries.iter().filter_map(|entry| match &entry.event {
            Event::Exchange(exchange)
                if entry.actor == Actor::Operator && exchange.request.writes =>
            {
                Some((entry.step, exchange))
            }
            _ => None,
        })
    }
}

impl Engine<'_> {
    pub fn note(&mut self, actor: Actor, kind: EntryKind, text: impl Into<String>) {
        self.history
            .entries
            .push(self.entry(actor, Event::Note(kind, text.into())));
    }

    pub(super) fn entry(&self, actor: Actor, event: Event) -> HistoryEntry {
        HistoryEntry {
            at: self.now,
            step: self.position.step,
            actor,
            event,
            refusal: None,
        }
    }

    /// Applies the changes that a request caused, and adds the exchange to the history and the
    /// trace.
    pub(super) fn record(
        &mut self,
        actor: Actor,
        mut exchange: Exchange,
        answer: Option<Bytes>,
    ) -> Flow {
        let request = exchange.request.clone();
        let place = self.history.entries.len();
        let mut verdict = Ok(());
        let is_real = self.job.options.cluster.is_some() && request.service.is_none();
        self.history
            .learn_exchange(&request, answer.as_deref().filter(|_| is_real));
        if request.service.is_some() {
            self.history.version += u64::from(request.writes);
        } else if request.writes && exchange.succeeded() {
            let kind = self.kind_of(&request).map(|kind| kind.kind.as_str());
            let mut claim = |change: &Change| {
                let named = exchange.change.is_none()
                    && Some(change.kind()) == kind
                    && (meta(change.object(), "name") == request.name
                        || (request.name.is_empty() && change.old.is_none()));
                exchange.change = exchange
                    .change
                    .take()
                    .or_else(|| named.then(|| change.clone()));
                named
            };
            verdict = self.absorb_changes(request.cluster, actor, &mut claim);
        }
        let is_refused =
            exchange.code >= 400 && exchange.fault.is_none() && request.service.is_none();
        let refusal = answer.clone().filter(|_| is_refused);
        self.trace(actor, &exchange, answer);
        for interceptor in self.interceptors.iter() {
            verdict = verdict.and(interceptor.on_exchange(self, actor, &exchange));
        }
        if exchange.is_noteworthy() {
            let entry = self.entry(actor, Event::Exchange(exchange));
            self.history
                .entries
                .insert(place, HistoryEntry { refusal, ..entry });
        }
        verdict
    }
}
