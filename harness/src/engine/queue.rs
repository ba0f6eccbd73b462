//! The operator's requests between their arrival and their answer.

use std::{
    any::Any,
    collections::{BTreeMap, VecDeque},
    sync::Arc,
    time::Duration,
};

use super::{HoldId, HotLoopDetector};
use crate::{
    job::DEFAULT_SEED,
    model::{RequestSummary, election, json},
    operator::gate::{Arrival, Destination},
};

/// A request that the engine has taken from the gate.
pub(super) struct Pending {
    pub request: Arc<RequestSummary>,
    pub arrival: Arrival,
    /// The life that sent it.
    pub life: u64,
    /// Whether its sender stalled, so that it arrives in another state than it was sent in.
    pub is_late: bool,
    /// How many interceptors have been asked about the request.
    pub asked: usize,
}

impl Pending {
    /// The key by which the queue is sorted. It is equal for requests that cannot be told apart.
    fn order(&self) -> &str {
        let request = &self.request;
        request.derived.order.get_or_init(|| {
            let detail = match &self.arrival {
                _ if request.is_event() && request.writes => {
                    json::event_gist(&request.body).to_string()
                }
                Arrival::Http { request: raw, .. } => match str::from_utf8(raw.body()) {
                    Ok(body) => format!("{} {body}", raw.uri()),
                    Err(_) => format!("{} {:?}", raw.uri(), raw.body()),
                },
                Arrival::Call(_) => request.body.to_string(),
            };
            format!("{} {detail}", request.words(""))
        })
    }

    /// Whether the sender no longer waits for the answer.
    pub fn is_abandoned(&self) -> bool {
        match &self.arrival {
            Arrival::Http { reply, .. } => reply.is_closed(),
            Arrival::Call(call) => call.reply.is_closed(),
        }
    }
}

#[derive(Default)]
pub(crate) struct Queue {
    waiting: VecDeque<Pending>,
    /// Chooses among waiting requests. Under the default seed, the first goes first.
    shuffle: Option<fastrand::Rng>,
    pub(super) held: BTreeMap<HoldId, Pending>,
    /// Requests that are kept back until everything else is at rest.
    pub(super) overtaken: Vec<Pending>,
    /// Whether the clusters' controllers are kept back until the operator is at rest.
    pub(super) cluster_is_slow: bool,
    /// Whether the operator runs only to admit the `given` objects, and so may not write.
    pub(super) only_admits: bool,
    /// Answers that are on their way, each with the time when it arrives.
    pub(super) delayed: Vec<(Duration, Box<dyn FnOnce()>)>,
    /// The reply channels of calls that never return.
    pub(super) hanging: Vec<Box<dyn Any>>,
    pub hot_loop: HotLoopDetector,
    /// When the operator last sent a request that was no part of leader election.
    pub last_request: Duration,
}

impl Queue {
    pub(super) fn new(seed: u64) -> Self {
        Self {
            shuffle: (seed != DEFAULT_SEED).then(|| fastrand::Rng::with_seed(seed)),
            ..Self::default()
        }
    }

    /// Queues requests that arrived together, sorted by content so that their order of arrival does
    /// not matter.
    pub(super) fn admit(&mut self, mut batch: Vec<Pending>) {
        batch.sort_by(|a, b| a.order().cmp(b.order()));
        self.waiting.extend(batch);
    }

    /// Takes the next request with all identical ones, since serving only one would depend on which
    /// task sent it.
    pub(super) fn next(&mut self) -> Vec<Pending> {
        let index = match &mut self.shuffle {
            Some(random) if self.waiting.len() > 1 => random.usize(..self.waiting.len()),
            _ => 0,
        };
        let mut group: Vec<_> = self.waiting.remove(index).into_iter().collect();
        while let Some(twin) = self
            .waiting
            .iter()
            .position(|other| other.order() == group[0].order())
        {
            group.extend(self.waiting.remove(twin));
        }
        group
    }

    /// Whether any waiting request is not part of leader election.
    pub fn has_waiting_work(&self) -> bool {
        self.waiting
            .iter()
            .any(|other| !election::is_request(&other.request))
    }

    pub fn is_holding(&self, id: HoldId) -> bool {
        self.held.contains_key(&id)
    }

    /// How many held requests the operator no longer waits for.
    pub fn abandoned_holds(&self) -> usize {
        self.held.values().filter(|it| it.is_abandoned()).count()
    }

    /// Whether the operator has given up on a held API request, and `request` is its next try.
    pub fn is_retry_of(&self, id: HoldId, request: &RequestSummary) -> bool {
        let Some(Pending {
            request: held,
            arrival,
            ..
        }) = self.held.get(&id)
        else {
            return false;
        };
        matches!(arrival, Arrival::Http { to: Destination::Cluster(_), reply, .. } if reply.is_closed())
            && held.cluster == request.cluster
            && held.verb == request.verb
            && held.path == request.path
            && held.name == request.name
    }

    /// Drops the requests of a life that has ended.
    pub(super) fn forget_requests(&mut self, life: u64) {
        self.waiting.retain(|pending| pending.life != life);
        self.held.retain(|_, pending| pending.life != life);
        self.overtaken.retain(|pending| pending.life != life);
    }

    /// Drops the answers that a dead operator was waiting for.
    pub(super) fn forget_answers(&mut self) {
        self.delayed.clear();
        self.hanging.clear();
    }
}
