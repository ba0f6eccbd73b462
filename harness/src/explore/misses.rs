//! What it means when a plan never reaches a state that a step expects.
//!
//! The run without faults is played up to that step once more, and is then left alone. If it keeps the state, the plan
//! fails. If it only passes through the state, the plan is inconclusive, provided that it has gone on to where that run
//! goes.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use parking_lot::Mutex;

use super::{end_state::EndState, judge::breaks_an_invariant};
use crate::{
    outcome::{Failure, FailureKind, Verdict},
    run::{Flow, Run},
    scenario::{Action, Step},
};

/// What becomes of the state that a step expects, when the run without faults is left alone there.
pub(super) enum Fate {
    Kept,
    /// It ends by itself. These are the states that the world goes through.
    PassedThrough(Vec<EndState>),
    /// The run without faults did not come to the step this time, as can happen on real time.
    Unknown,
}

/// The fates that are known, by step. Each follows from the scenario alone, so all plans share them.
pub(super) type Fates = Arc<Mutex<BTreeMap<usize, Arc<Fate>>>>;

/// How a run under a plan ended at a state that it missed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Miss {
    /// The plan fails.
    Decisive,
    /// The fate of this step has to be found first.
    AwaitsFate(usize),
}

impl Run<'_> {
    /// Decides whether a run goes on after a step that failed.
    pub fn reconsider(&mut self, step: &Step, verdict: Verdict) -> Flow {
        let is_disturbed = self.is_disturbed();
        let (Verdict::Failed(failure), Some(index)) = (&verdict, self.step) else { return Err(verdict) };
        if !is_disturbed || breaks_an_invariant(self.scenario, failure) {
            return Err(verdict);
        }
        let is_miss = self.is_miss(step, failure);
        let Some(probe) = &mut self.probe else { return Err(verdict) };
        if probe.recreates() {
            return Ok(());
        } else if !is_miss {
            return Err(verdict);
        }
        let fate = probe.fates.lock().get(&index).cloned();
        let miss = match fate.as_deref() {
            None => Some(Miss::AwaitsFate(index)),
            Some(Fate::Unknown) => None,
            Some(Fate::PassedThrough(later)) if self.wait_for_state(self.grace(), later)? => None,
            Some(Fate::Kept | Fate::PassedThrough(_)) => Some(Miss::Decisive),
        };
        let Some(probe) = &mut self.probe else { return Err(verdict) };
        probe.miss = miss;
        if miss.is_some() || step.action.changes_something() || matches!(step.action, Action::Remember { .. }) {
            return Err(verdict);
        }
        // Later expectations and the end state can still fail the plan.
        probe.skipped_state.get_or_insert_with(|| failure.clone());
        Ok(())
    }

    /// Whether a step failed for want of the state that it checks or acts on.
    fn is_miss(&self, step: &Step, failure: &Failure) -> bool {
        match failure.kind {
            FailureKind::Expectation | FailureKind::Cel => true,
            FailureKind::Step => !self.finds_its_state(step),
            _ => false,
        }
    }

    /// Whether a step's `${CEL}` has values, its condition holds, and the objects that it acts on exist.
    fn finds_its_state(&self, step: &Step) -> bool {
        let site = self.site_of(step);
        match self.resolve(step).as_deref() {
            Ok(Action::Expect(expect)) => self.holds(&expect.condition, site).unwrap_or(false),
            Ok(action) => action
                .target()
                .is_none_or(|target| self.select(target, site.unwrap_or(0)).is_ok_and(|objects| !objects.is_empty())),
            Err(_) => false,
        }
    }

    /// Finds the fate of the running step if that is what the run is for, and tells whether it is.
    pub fn ends_to_find_fate(&mut self, step: &Step) -> Flow<bool> {
        let seeker = self.probe.as_ref().filter(|probe| probe.seeks_fate_of == self.step);
        let Some((fates, index)) = seeker.map(|probe| probe.fates.clone()).zip(self.step) else { return Ok(false) };
        let fate = self.find_fate(step)?;
        fates.lock().entry(index).or_insert(fate.into());
        Ok(true)
    }

    fn find_fate(&mut self, step: &Step) -> Flow<Fate> {
        let is_check = matches!(step.action, Action::Expect(_) | Action::Call(_));
        if is_check {
            self.run_step(step)?;
        } else {
            self.wait_for(self.patience(), &mut |run| Ok(run.finds_its_state(step)))?;
        }
        let mut states = vec![self.end_state()];
        let mut ended = false;
        // A failure from here on, such as a mock that runs out, is about a story that the scenario does not tell.
        let _ = self.collect_states(self.time_to_keep(), &mut states, &mut |run| ended |= !run.finds_its_state(step));
        if !ended && (!matches!(step.action, Action::Call(_)) || self.run_step(step).is_ok()) {
            return Ok(Fate::Kept);
        }
        let _ = self.collect_states(self.grace() * 3, &mut states, &mut |_| {});
        Ok(Fate::PassedThrough(states))
    }

    /// How long a state must last to count as kept: as long as a plan gets to recover.
    fn time_to_keep(&self) -> Duration {
        self.grace().min(super::judge::GRACE)
    }
}
