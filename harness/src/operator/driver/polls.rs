//! Tells an operator that polls from one that works. On real time, only work keeps the world from
//! coming to rest.

use std::{collections::BTreeMap, time::Duration};

use crate::model::RequestSummary;

/// A request that comes again sooner than this is a loop, not a poll.
const SHORTEST_PERIOD: Duration = Duration::from_millis(20);

/// The requests that the operator has sent since the world last changed, each with its time.
#[derive(Default)]
pub(super) struct Polls {
    version: u64,
    asked: BTreeMap<String, Duration>,
}

impl Polls {
    /// Whether `request` asks the same again, after a pause. `version` rises whenever an answer may
    /// have changed.
    pub fn repeats(&mut self, request: &RequestSummary, version: u64, now: Duration) -> bool {
        if std::mem::replace(&mut self.version, version) != version {
            self.forget();
        }
        let key = format!("{} {} {}", request.words(""), request.query, request.body);
        self.asked
            .insert(key, now)
            .is_some_and(|last| now >= last + SHORTEST_PERIOD)
    }

    /// Forgets the requests so far, so that a retry after a fault counts as work.
    pub fn forget(&mut self) {
        self.asked.clear();
    }
}
