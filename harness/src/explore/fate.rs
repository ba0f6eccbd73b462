//! What it means when a plan never reaches a state that a step expects.
//!
//! The baseline is played up to that step once more, and is then left alone. If it keeps the state,
//! the plan fails. If it only passes through the state, the plan is inconclusive, provided that the
//! plan reaches one of the baseline's later states.

use std::{cell::Cell, collections::BTreeMap, rc::Rc, sync::Arc};

use parking_lot::Mutex;

use super::{
    baseline::{Baseline, collect_states},
    end_state::EndState,
    injector::Injector,
};
use crate::{
    engine::{Flow, Position},
    job::Job,
    model::outcome::Verdict,
    play::{Inspector, Pacing, Player, execute},
    scenario::{Action, Step},
};

/// What becomes of the state that a step expects, when the run without faults is left alone there.
pub(super) enum Fate {
    Kept,
    /// The expected state ends by itself. The list holds the states that the baseline then goes
    /// through.
    PassedThrough(Vec<EndState>),
    /// The baseline did not reach the step this time, as can happen on real time.
    Unknown,
}

/// The fates that are known, by step. Each follows from the scenario alone, so all plans share
/// them.
pub(super) type Fates = Arc<Mutex<BTreeMap<usize, Arc<Fate>>>>;

/// What it means that a run under a plan ended without reaching an expected state.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Miss {
    /// The plan fails.
    Decisive,
    /// The fate of this step has to be found first.
    AwaitsFate(usize),
}

/// Plays a job without faults up to the step with this index, and watches what becomes of the state
/// that it expects.
pub(super) fn find(job: &Arc<Job>, baseline: Arc<Baseline>, index: usize) -> Fate {
    let (_, fate) = execute(job, move |mut player| {
        let injector = Injector::new(&mut player, Vec::new(), Some(baseline.clone()), false);
        let finder = Rc::new(FateFinder {
            injector: injector.clone(),
            baseline,
            index,
            fate: Cell::new(None),
        });
        (
            player.under(injector, finder.clone()).play(false),
            finder.fate.take(),
        )
    });
    fate.flatten().unwrap_or(Fate::Unknown)
}

/// Whether a step's `${CEL}` has values, its condition holds, and the objects that it acts on
/// exist.
pub(super) fn finds_its_state(inspector: Inspector<'_>, step: &Step) -> bool {
    let cluster = inspector.cluster_of(step);
    let exists = |target| {
        inspector
            .engine
            .select(target, cluster.unwrap_or(0))
            .is_ok_and(|found| !found.is_empty())
    };
    match inspector.resolve(step).as_deref() {
        Ok(Action::Expect(expect)) => inspector.holds(&expect.condition, cluster).unwrap_or(false),
        Ok(action) => action.target().is_none_or(exists),
        Err(_) => false,
    }
}

/// The pacing that ends a run at one step, to find its fate.
struct FateFinder {
    injector: Rc<Injector>,
    baseline: Arc<Baseline>,
    index: usize,
    fate: Cell<Option<Fate>>,
}

impl Pacing for FateFinder {
    fn before_step(&self, player: &mut Player<'_>, index: usize) -> Flow {
        if index < self.index {
            return Ok(());
        }
        // From here on the run leaves the path of the baseline.
        player.script.repeats_baseline.set(false);
        let step = &player.engine.scenario.steps[index];
        player.engine.position = Position {
            step: Some(index),
            at: &step.at,
        };
        self.fate.set(Some(self.watch(player, step)?));
        Err(Verdict::Passed)
    }

    fn takes_snapshots(&self) -> bool {
        false
    }
}

impl FateFinder {
    fn watch(&self, player: &mut Player<'_>, step: &Step) -> Flow<Fate> {
        let is_call = matches!(step.action, Action::Call(_));
        if is_call || matches!(step.action, Action::Expect(_)) {
            player.run_step(step)?;
        } else {
            player.wait_for_step(&mut |inspector| Ok(finds_its_state(inspector, step)))?;
        }
        let mut states = vec![self.injector.end_state(&player.engine)];
        let mut has_ended = false;
        let mut look = |inspector: Inspector<'_>| has_ended |= !finds_its_state(inspector, step);
        // A failure from here on, such as a mock that runs out, lies beyond what the scenario
        // describes.
        let _ = collect_states(
            player,
            &self.injector,
            player.engine.timing.recovery,
            &mut states,
            &mut look,
        );
        if !has_ended && (!is_call || player.run_step(step).is_ok()) {
            return Ok(Fate::Kept);
        }
        let _ = collect_states(
            player,
            &self.injector,
            self.baseline.recovery * 3,
            &mut states,
            &mut |_| {},
        );
        Ok(Fate::PassedThrough(states))
    }
}
