//! Watch events and answers on their way to the operator.
//!
//! An operator with threads of its own would race on whatever reaches it together. So it gets one
//! thing at a time, and runs until it is idle in between: first the events, in the order of their
//! revisions, then the answers. Its caches are thus up to date when an answer comes, unless a fault
//! has made a watch lag.

use std::collections::BTreeMap;

type Delivery = Box<dyn FnOnce()>;

pub(super) struct Outbox {
    /// What waits, by its revision and its number. It is `None` if everything goes at once.
    waiting: Option<BTreeMap<(u64, u64), Delivery>>,
    count: u64,
}

impl Outbox {
    pub fn new(one_at_a_time: bool) -> Self {
        Self {
            waiting: one_at_a_time.then(BTreeMap::new),
            count: 0,
        }
    }

    /// Sends an event. `revision` must not fall from one event of a watch to the next.
    pub fn event(&mut self, revision: impl FnOnce() -> u64, send: impl FnOnce() + 'static) {
        let Some(waiting) = &mut self.waiting else {
            return send();
        };
        self.count += 1;
        waiting.insert((revision(), self.count), Box::new(send));
    }

    pub fn answer(&mut self, send: Delivery) {
        self.event(|| u64::MAX, send);
    }

    /// Delivers the first thing that waits. Returns whether there was one.
    pub fn deliver_next(&mut self) -> bool {
        let next = self.waiting.as_mut().and_then(BTreeMap::pop_first);
        next.map(|(_, send)| send()).is_some()
    }

    /// Drops what a dead operator was to get.
    pub fn clear(&mut self) {
        self.waiting.iter_mut().for_each(BTreeMap::clear);
    }
}
