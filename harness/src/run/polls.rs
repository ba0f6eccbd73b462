//! Tells an operator that polls from one that works. On real time, only work keeps the world from coming to rest.

use std::{collections::BTreeMap, time::Duration};

use crate::gate::Summary;

/// A request that comes again sooner than this is a loop, not a poll.
const SHORTEST_PERIOD: Duration = Duration::from_millis(20);

/// What has been asked since the world last changed, and when.
#[derive(Default)]
pub(super) struct Polls {
    world: (u64, u64),
    asked: BTreeMap<String, Duration>,
}

impl Polls {
    /// Whether `request` asks the same again, after a pause. `world` is its version and the operator's life.
    pub fn repeats(&mut self, request: &Summary, world: (u64, u64), now: Duration) -> bool {
        if std::mem::replace(&mut self.world, world) != world {
            self.forget();
        }
        let key = format!("{} {} {}", request.words(""), request.query, request.body);
        self.asked.insert(key, now).is_some_and(|last| now >= last + SHORTEST_PERIOD)
    }

    /// After a fault, asking again is work.
    pub fn forget(&mut self) {
        self.asked.clear();
    }
}
