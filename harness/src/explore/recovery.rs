//! How a run under a plan keeps in step with its scenario, and how its end is compared with the run
//! without faults.

use std::{
    cell::{Cell, RefCell},
    rc::Rc,
    sync::Arc,
    time::Duration,
};

use super::{
    allowance,
    baseline::{self, Baseline, Mark, survives_faults},
    end_state::EndState,
    fate::{Fate, Fates, Miss, finds_its_state},
    injector::Injector,
    judge::{PlanRun, Signature, breaks_an_invariant},
};
use crate::{
    engine::{Engine, Flow},
    model::outcome::{Failure, FailureKind, Mismatch, Verdict},
    play::{Pacing, Player},
    scenario::{Action, Condition, Step},
};

/// How long a step without an expectation before it waits for the state that it met in the
/// baseline.
const CATCH_UP_LIMIT: Duration = Duration::from_secs(60);

/// The pacing that gives an operator time to recover from a plan's faults.
pub(super) struct Recovery {
    injector: Rc<Injector>,
    baseline: Arc<Baseline>,
    fates: Fates,
    /// How many faults had fired when a step last waited for the run to recover.
    recovered_from: Cell<usize>,
    /// The failure of the first `for` that broke later than the baseline ever checked it.
    late_break: RefCell<Option<Box<Failure>>>,
    /// The failure for the first state that the plan missed and that the baseline only passed
    /// through.
    skipped_state: RefCell<Option<Box<Failure>>>,
    miss: Cell<Option<Miss>>,
    /// Whether a wait for recovery outlasted the operator's patience with a held request.
    has_outwaited_a_hold: Cell<bool>,
}

impl Pacing for Recovery {
    fn before_step(&self, player: &mut Player<'_>, index: usize) -> Flow {
        let action = player
            .engine
            .scenario
            .steps
            .get(index)
            .map(|step| &step.action);
        // The step was written for a state that the plan skipped, so the run cannot go on.
        if action.is_some_and(Action::changes_something)
            && let Some(skipped) = self.skipped_state.take()
        {
            return Err(skipped.into());
        }
        if action.is_none_or(Action::changes_something) {
            self.injector.between_changes(&mut player.engine, index)?;
        }
        match self.baseline.marks.get(index) {
            Some(mark) if self.injector.has_fired() && !self.injector.has_recreated() => {
                self.await_mark(player, mark, action)
            }
            _ => Ok(()),
        }
    }

    fn extra_time(&self, engine: &Engine<'_>) -> Duration {
        if self.injector.has_recreated() {
            engine.timing.aftermath
        } else if self.injector.has_fired() {
            self.baseline.recovery
        } else {
            Duration::ZERO
        }
    }

    fn judges(&self, condition: &Condition) -> bool {
        !self.injector.has_fired() || survives_faults(condition)
    }

    /// Shortens an `advance` by the time spent on recovery, so that the run passes no deadline that
    /// the baseline does not.
    fn advance(&self, engine: &Engine<'_>, duration: Duration) -> Duration {
        self.baseline_step_end(engine)
            .map_or(duration, |end| duration.min(end.saturating_sub(engine.now)))
    }

    /// Fails the step, unless the `for` broke later than the baseline ever checked it, which proves
    /// nothing.
    fn on_broken_for(&self, engine: &Engine<'_>, failure: Box<Failure>) -> Flow {
        if self
            .baseline_step_end(engine)
            .is_none_or(|end| engine.now <= end)
        {
            return Err(failure.into());
        }
        self.late_break.replace_with(|earlier| {
            earlier
                .take()
                .or(Some(failure))
                .filter(|_| !self.injector.has_recreated())
        });
        Ok(())
    }

    fn on_failed_step(&self, player: &mut Player<'_>, step: &Step, verdict: Verdict) -> Flow {
        let (Verdict::Failed(failure), Some(index)) = (&verdict, player.engine.position.step)
        else {
            return Err(verdict);
        };
        if !self.injector.has_fired() || breaks_an_invariant(player.engine.scenario, failure) {
            return Err(verdict);
        } else if self.injector.has_recreated() {
            return Ok(());
        }
        let is_miss = match failure.kind {
            FailureKind::Expectation | FailureKind::Cel => true,
            FailureKind::Step => !finds_its_state(player.inspect(), step),
            _ => false,
        };
        if !is_miss {
            return Err(verdict);
        } else if self.has_outwaited_a_hold.get() {
            let why = "the operator gave up a held request while the run waited for it to recover";
            return Err(player.engine.failure(FailureKind::Unfired, why).into());
        }
        let fate = self.fates.lock().get(&index).cloned();
        let miss = match fate.as_deref() {
            None => Some(Miss::AwaitsFate(index)),
            Some(Fate::Unknown) => None,
            Some(Fate::PassedThrough(later))
                if self.await_state(player, self.baseline.recovery, later)? =>
            {
                None
            }
            Some(Fate::Kept | Fate::PassedThrough(_)) => Some(Miss::Decisive),
        };
        self.miss.set(miss);
        if miss.is_some()
            || step.action.changes_something()
            || matches!(step.action, Action::Remember { .. })
        {
            return Err(verdict);
        }
        // Later expectations and the end state can still fail the plan.
        self.skipped_state
            .borrow_mut()
            .get_or_insert_with(|| failure.clone());
        Ok(())
    }

    fn takes_snapshots(&self) -> bool {
        false
    }

    fn conclude(&self, player: &mut Player<'_>) -> Flow {
        self.before_step(player, player.engine.scenario.steps.len())?;
        match self.compare_ends(player) {
            Err(Verdict::Failed(failure))
                if Some(Signature::of(&failure)) == self.baseline.late_failure =>
            {
                Ok(())
            }
            compared => compared,
        }
    }
}

impl Recovery {
    pub fn new(injector: Rc<Injector>, baseline: Arc<Baseline>, fates: Fates) -> Self {
        Self {
            injector,
            baseline,
            fates,
            recovered_from: Cell::new(0),
            late_break: RefCell::default(),
            skipped_state: RefCell::default(),
            miss: Cell::new(None),
            has_outwaited_a_hold: Cell::new(false),
        }
    }

    /// What the judge needs to know of the run, once it has ended.
    pub fn take_run(&self) -> PlanRun {
        PlanRun {
            has_fired: self.injector.has_fired(),
            unfired: self
                .injector
                .waiting
                .borrow()
                .first()
                .map(ToString::to_string),
            unretried: self
                .injector
                .unretried()
                .map(|at| (at, self.baseline.recovery)),
            has_recreated: self.injector.has_recreated(),
            doubt: self.late_break.take().or(self.skipped_state.take()),
            miss: self.miss.get(),
        }
    }

    /// When the present step ended in the baseline, if a fault has fired and times can be compared.
    fn baseline_step_end(&self, engine: &Engine<'_>) -> Option<Duration> {
        let step = engine
            .position
            .step
            .filter(|_| self.injector.has_fired() && engine.timing.keeps_schedule)?;
        Some(self.baseline.marks.get(step + 1)?.at)
    }

    /// Waits for the holds and the state that the next step found in the baseline, and relies on.
    fn await_mark(&self, player: &mut Player<'_>, mark: &Mark, action: Option<&Action>) -> Flow {
        let recovery = self.baseline.recovery;
        if action.is_some_and(Action::changes_something)
            && player.script.holds_caught() < mark.holds_caught
            && !player.wait_for(recovery, &mut |inspector| {
                Ok(inspector.script.holds_caught() >= mark.holds_caught)
            })?
        {
            return Err(player
                .engine
                .failure(
                    FailureKind::Unfired,
                    "a `hold` has not caught its request by now",
                )
                .into());
        }
        let merges = player
            .engine
            .watches
            .open
            .iter()
            .any(|watch| watch.disruption.is_some());
        let fired = self.injector.fired.borrow().len();
        if let Some(state) = mark.state.as_ref().filter(|_| !merges)
            && self.recovered_from.replace(fired) < fired
        {
            let abandoned = player.engine.queue.abandoned_holds();
            self.await_state(
                player,
                CATCH_UP_LIMIT.min(recovery / 4),
                std::slice::from_ref(state),
            )?;
            if player.engine.queue.abandoned_holds() > abandoned {
                self.has_outwaited_a_hold.set(true);
            }
        }
        Ok(())
    }

    /// Waits up to `limit` for a state that one of `wanted` admits. Returns whether it came.
    fn await_state(
        &self,
        player: &mut Player<'_>,
        limit: Duration,
        wanted: &[EndState],
    ) -> Flow<bool> {
        let mut looked_at = None;
        player.engine.wait_for(limit, &mut |engine| {
            let is_new = looked_at.replace(engine.history.version) != Some(engine.history.version);
            Ok(is_new && self.injector.is_in_one_of(engine, wanted))
        })
    }

    fn compare_ends(&self, player: &mut Player<'_>) -> Flow {
        self.await_last_fault_effects(&mut player.engine)?;
        self.injector.surveys.set(false);
        if self.injector.has_recreated() {
            return Ok(());
        }
        let converged =
            self.await_state(player, self.extra_time(&player.engine), &self.baseline.ends)?;
        self.check_losses(&player.engine)?;
        if converged {
            Ok(())
        } else {
            Err(self.different_end(&player.engine).into())
        }
    }

    /// Lets time pass after the last fault: the state may be right for now, and go wrong when the
    /// operator retries.
    fn await_last_fault_effects(&self, engine: &mut Engine<'_>) -> Flow {
        let Some((fault, at)) = self.injector.fired.borrow().last().copied() else {
            return Ok(());
        };
        engine.pass_time((at + engine.timing.aftermath).saturating_sub(engine.now))?;
        if let Some(limit) = engine.timing.retry.filter(|_| fault.invites_a_retry()) {
            engine.wait_for(limit, &mut |engine| Ok(engine.queue.last_request > at))?;
        }
        Ok(())
    }

    /// Fails if a claim, a Secret or an object of the scenario was deleted more often than in the
    /// baseline.
    fn check_losses(&self, engine: &Engine<'_>) -> Flow {
        let is_allowed = |title: &str| {
            let mut lost = engine
                .history
                .losses
                .objects
                .iter()
                .filter(|object| baseline::masked_title(engine, object) == title);
            let whole = || {
                engine
                    .scenario
                    .explore
                    .allow
                    .iter()
                    .filter(|allow| allow.path.is_none())
            };
            lost.any(|object| whole().any(|allow| engine.covers(allow, object)))
        };
        for (title, count) in baseline::losses(engine) {
            let expected = self
                .baseline
                .losses
                .get(&title)
                .copied()
                .unwrap_or_default();
            if count > expected && !is_allowed(&title) {
                let message = format!("{title} is deleted more often than without faults");
                let mut failure = engine.failure(FailureKind::Deletion, message);
                failure.mismatches.push(Mismatch {
                    path: format!("deletions of {title}"),
                    expected: expected.to_string(),
                    actual: count.to_string(),
                    at: None,
                });
                let help = allowance::advice([(title.as_str(), "")].into_iter());
                failure.object = Some(title);
                return Err(failure.with_help(help).into());
            }
        }
        Ok(())
    }

    fn different_end(&self, engine: &Engine<'_>) -> Box<Failure> {
        let state = self.injector.end_state(engine);
        let mut failure = engine.failure(
            FailureKind::EndState,
            "the end state differs from that of the run without faults",
        );
        let Some(nearest) = self
            .baseline
            .ends
            .iter()
            .min_by_key(|end| end.differences(&state).len())
        else {
            return failure;
        };
        let differences = nearest.differences(&state);
        let help = allowance::advice(differences.iter().take(10).map(|(title, mismatch)| {
            let path = mismatch.path.strip_prefix(title).unwrap_or_default();
            (title.as_str(), path.trim_start())
        }));
        for (title, mismatch) in differences.into_iter().take(10) {
            failure.mismatches.push(mismatch);
            failure.object.get_or_insert(title);
        }
        failure.diff = nearest.diff(&state);
        failure.with_help(help)
    }
}
