//! How far the searches of a command have come.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Counts plans while searches run, for another thread to show.
#[derive(Debug, Default)]
pub struct PlanCount {
    scenarios: AtomicUsize,
    known: AtomicUsize,
    done: AtomicUsize,
}

impl PlanCount {
    /// Notes that a scenario's search has drawn its first plans, or will draw none.
    pub(super) fn add_scenario(&self) {
        self.scenarios.fetch_add(1, Relaxed);
    }

    pub(super) fn add_known(&self, plans: usize) {
        self.known.fetch_add(plans, Relaxed);
    }

    /// Notes that the budget left some of the known plans without a run.
    pub(super) fn give_up(&self, plans: usize) {
        self.known.fetch_sub(plans, Relaxed);
    }

    pub(super) fn add_done(&self, plans: usize) {
        self.done.fetch_add(plans, Relaxed);
    }

    /// How many plans are done, and how many there will be in `scenarios` scenarios if those that
    /// have not begun are like the others.
    pub fn done_of(&self, scenarios: usize) -> (usize, usize) {
        let done = self.done.load(Relaxed);
        let begun = self.scenarios.load(Relaxed).max(1);
        let all = self.known.load(Relaxed) * scenarios.max(begun) / begun;
        (done, all.max(done))
    }
}
