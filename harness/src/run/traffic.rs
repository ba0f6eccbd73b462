//! The operator's requests between their arrival and their answer.

use std::{any::Any, collections::VecDeque, sync::Arc, time::Duration};

use serde_json::Value;

use super::polls::Polls;
use crate::{
    election,
    gate::{Arrival, Destination, Streak, Summary},
    options::DEFAULT_SEED,
    outcome::{Failure, FailureKind},
    scenario::{Action, Condition, Expect, FaultKind, Location, Requests, Scenario},
};

/// A request that waits at the gate.
pub(super) struct Pending {
    pub request: Arc<Summary>,
    pub arrival: Arrival,
    /// The queue's order. Equal for requests that cannot be told apart.
    pub order: String,
    /// Whether it has been at the head of the queue before.
    pub waited: bool,
}

/// A `when` that is waiting for requests.
pub(super) struct Trap {
    pub when: Requests,
    /// The step's `in`.
    pub site: Option<usize>,
    pub seen: usize,
    pub at: Location,
}

pub(super) struct Armed {
    pub trap: Trap,
    pub kind: FaultKind,
    pub times: usize,
    pub fired: usize,
}

pub(super) struct Hold {
    pub trap: Trap,
    pub name: String,
    pub caught: bool,
    pub parked: Option<Pending>,
}

impl Hold {
    /// Whether the operator has given up on the parked API request, and `request` is its next try.
    pub fn is_retried_by(&self, request: &Summary) -> bool {
        let Some(Pending { request: held, arrival, .. }) = &self.parked else { return false };
        matches!(arrival, Arrival::Http { to: Destination::Cluster(_), reply, .. } if reply.is_closed())
            && (held.cluster, &held.verb, &held.path, &held.name)
                == (request.cluster, &request.verb, &request.path, &request.name)
    }
}

/// A request, with the stored objects that it was for, as they were when it was sent.
pub(super) type Sent = (Arc<Summary>, Vec<Arc<Value>>);

#[derive(Default)]
pub(crate) struct Traffic {
    queue: VecDeque<Pending>,
    /// Chooses among waiting requests; under the default seed, the first goes first.
    shuffle: Option<fastrand::Rng>,
    /// Requests that a plan keeps back until everything else is at rest.
    pub(super) overtaken: Vec<Pending>,
    /// Whether a plan keeps the cluster's controllers back until the operator is at rest.
    pub cluster_is_slow: bool,
    /// Answers that are on their way, each with the time when it arrives.
    pub(super) delayed: Vec<(Duration, Box<dyn FnOnce()>)>,
    /// The reply channels of calls that never return.
    pub(super) hanging: Vec<Box<dyn Any>>,
    pub(super) faults: Vec<Armed>,
    pub(super) holds: Vec<Hold>,
    /// Since the last step that changed something; `None` if no step asks.
    pub(super) sent: Option<Vec<Sent>>,
    /// How many requests matched each `never`.
    pub(super) forbidden: Vec<usize>,
    pub streak: Streak,
    pub last_request: Duration,
    pub(super) polls: Polls,
}

impl Traffic {
    pub fn new(scenario: &Scenario, seed: u64) -> Self {
        let counts = scenario
            .steps
            .iter()
            .any(|step| matches!(step.action, Action::Expect(Expect { condition: Condition::Requests { .. }, .. })));
        Self {
            shuffle: (seed != DEFAULT_SEED).then(|| fastrand::Rng::with_seed(seed)),
            sent: counts.then(Vec::new),
            forbidden: vec![0; scenario.never.len()],
            ..Self::default()
        }
    }

    /// Queues requests that arrived together, in an order that does not depend on how they did.
    pub(super) fn admit(&mut self, mut batch: Vec<Pending>) {
        batch.sort_by(|a, b| a.order.cmp(&b.order));
        self.queue.extend(batch);
    }

    /// The next request, with any others just like it: serving one of those alone would depend on whose it is.
    pub(super) fn next(&mut self) -> Vec<Pending> {
        let index = match &mut self.shuffle {
            Some(random) if self.queue.len() > 1 => random.usize(..self.queue.len()),
            _ => 0,
        };
        let mut group: Vec<_> = self.queue.remove(index).into_iter().collect();
        while let Some(twin) = self.queue.iter().position(|other| other.order == group[0].order) {
            group.extend(self.queue.remove(twin));
        }
        group
    }

    /// Whether a request waits that is no part of leader election.
    pub fn others_wait(&self) -> bool {
        self.queue.iter().any(|other| !election::is_request(&other.request))
    }

    /// How many holds have caught their request.
    pub fn caught(&self) -> usize {
        self.holds.iter().filter(|hold| hold.caught).count()
    }

    /// Drops what a dead operator was waiting for. With `rearm`, a hold that loses its request catches another.
    pub fn forget_operator(&mut self, rearm: bool) {
        self.queue.clear();
        self.overtaken.clear();
        self.delayed.clear();
        self.hanging.clear();
        for hold in &mut self.holds {
            hold.caught &= hold.parked.take().is_none() || !rearm;
        }
    }

    pub fn check_all_fired(&self) -> Result<(), Box<Failure>> {
        let unfired = self.faults.iter().find(|armed| armed.fired == 0).map(|armed| ("fault", &armed.trap));
        let uncaught = self.holds.iter().find(|hold| !hold.caught).map(|hold| ("hold", &hold.trap));
        unfired.or(uncaught).map_or(Ok(()), |(what, trap)| Err(trap.never_met(what)))
    }
}

impl Trap {
    pub fn never_met(&self, what: &str) -> Box<Failure> {
        let why = match self.seen {
            0 => "no request of the operator matched its `when`".to_owned(),
            seen if seen <= self.when.skip => format!("{seen} requests matched, and it skips {}", self.when.skip),
            _ => "an earlier fault took every request that matched".to_owned(),
        };
        Failure::new(FailureKind::Unfired, &self.at, format!("this {what} never fired: {why}"))
            .with_help("put it before the step that causes the request; `--trace FILE` lists what the operator sent")
    }
}
