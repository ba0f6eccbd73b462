//! Finds the fields that an operator fills with something else in each run.

use std::{cell::Cell, rc::Rc, sync::Arc, time::Duration};

use super::{allowance, end_state::EndState, injector::Injector};
use crate::{
    engine::Flow,
    job::Job,
    model::outcome::Outcome,
    play::{Pacing, Player, execute},
};

const REASON: &str = "it differs between runs without faults";

/// The items of `explore.allow` for the fields in which two runs without faults end differently.
pub(crate) fn allowances(job: &Arc<Job>) -> Vec<String> {
    // A random source that is seeded from the clock could draw the same in runs that start alike.
    let later = Arc::new(Job {
        start: job.start + Duration::from_secs(1),
        ..Job::clone(job)
    });
    let end = |job: &Arc<Job>| job.on_best_time(end_state, |(outcome, _)| outcome).1;
    let (Some(one), Some(other)) = (end(job), end(&later)) else {
        return Vec::new();
    };
    let mut items = Vec::new();
    for (title, mismatch) in one.differences(&other) {
        let path = mismatch.path.strip_prefix(&title).unwrap_or_default();
        // An object that only one run has needs a mask for its name instead.
        if !path.is_empty() {
            items.push(allowance::entry(&title, path.trim_start(), REASON));
        }
    }
    items.dedup();
    items
}

fn end_state(job: &Arc<Job>) -> (Outcome, Option<EndState>) {
    let (outcome, state) = execute(job, |mut player| {
        let injector = Injector::new(&mut player, Vec::new(), None, false);
        let keeper = Rc::new(EndKeeper {
            injector: injector.clone(),
            state: Cell::new(None),
        });
        let outcome = player.under(injector, keeper.clone()).play(false);
        (outcome, keeper.state.take())
    });
    (outcome, state.flatten())
}

/// The pacing that keeps the state in which a run ends.
struct EndKeeper {
    injector: Rc<Injector>,
    state: Cell<Option<EndState>>,
}

impl Pacing for EndKeeper {
    fn takes_snapshots(&self) -> bool {
        false
    }

    fn conclude(&self, player: &mut Player<'_>) -> Flow {
        let state = self.injector.end_state(&player.engine);
        self.state.set(Some(state));
        Ok(())
    }
}
