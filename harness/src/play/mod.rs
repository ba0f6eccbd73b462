//! Plays a scenario on an engine: its `given` objects, its steps, its expectations and its
//! invariants.
//!
//! A [`Player`] carries out the steps. The [`Script`] holds what they have set up, such as faults
//! and holds, and is the engine's interceptor. An [`Inspector`] looks at both to evaluate a check.
//! A [`Pacing`] says how long to wait and what a miss means.

mod call;
mod cel;
mod conditions;
mod expect;
mod ignored;
mod invariants;
mod manifests;
mod namespaces;
mod pacing;
mod pause;
mod reach;
mod reactions;
mod reads;
mod rules;
mod script;
mod steps;
mod traffic;
mod watch_faults;
mod worker;
mod writes;

use std::{
    panic::{AssertUnwindSafe, catch_unwind, resume_unwind},
    rc::Rc,
    time::Duration,
};

pub(crate) use self::{
    pacing::Pacing,
    rules::may_fit,
    script::Script,
    watch_faults::as_request,
    worker::{execute, play},
};
use crate::{
    engine::{Engine, Flow, Interceptor, Position},
    model::outcome::{Actor, EntryKind, Outcome, Verdict},
    snapshot::{self, SnapshotMode},
};

/// Plays one scenario once.
pub(crate) struct Player<'a> {
    pub engine: Engine<'a>,
    pub script: Rc<Script>,
    pacing: Rc<dyn Pacing>,
    /// The outcome, which is filled in as the run goes.
    outcome: Outcome,
}

/// Read-only access to a run, for evaluating checks.
#[derive(Clone, Copy)]
pub(crate) struct Inspector<'r> {
    pub engine: &'r Engine<'r>,
    pub script: &'r Script,
}

impl<'a> Player<'a> {
    fn new(mut engine: Engine<'a>) -> Self {
        let script = Rc::new(Script::new(engine.scenario));
        engine.intercept(script.clone());
        Self {
            engine,
            script,
            pacing: Rc::new(pacing::AsWritten),
            outcome: Verdict::Passed.into(),
        }
    }

    /// Adds an interceptor that is asked before the script, and replaces the pacing.
    #[must_use]
    pub fn under(mut self, interceptor: Rc<dyn Interceptor>, pacing: Rc<dyn Pacing>) -> Self {
        self.engine.intercept(interceptor);
        Self { pacing, ..self }
    }

    /// Plays the scenario. Without `with_details`, the outcome has no timeline, logs, Events or
    /// trace.
    ///
    /// If a stand-in panics, the unwinding goes on with the run's secrets as its payload, to mask
    /// the message with.
    pub fn play(mut self, with_details: bool) -> Outcome {
        let played = catch_unwind(AssertUnwindSafe(|| self.play_steps()));
        if let Err(verdict) =
            played.unwrap_or_else(|_| resume_unwind(Box::new(self.engine.history.secrets.clone())))
        {
            self.outcome.verdict = verdict;
        }
        let mut verdict = std::mem::replace(&mut self.outcome.verdict, Verdict::Passed);
        if let Verdict::Failed(failure) | Verdict::Refused(failure) = &mut verdict {
            failure.step = failure.step.or(self.engine.position.step);
            self.engine.hide_secrets(failure);
            self.pause_at_failure(failure);
        }
        let mut outcome = Outcome {
            verdict,
            elapsed: self.engine.now,
            reach: self.inspect().reach(),
            ..self.outcome
        };
        outcome.notes.extend(self.engine.pod_notes());
        if matches!(outcome.verdict, Verdict::Failed(_)) {
            outcome.notes.extend(self.engine.driver.doubts());
        }
        let options = &self.engine.job.options;
        let has_passed = matches!(outcome.verdict, Verdict::Passed);
        if with_details && (!has_passed || options.describes_passes || options.trace) {
            self.engine.describe(&mut outcome);
        }
        outcome
    }

    fn play_steps(&mut self) -> Flow {
        let scenario = self.engine.scenario;
        let pacing = self.pacing.clone();
        let _logs = self.engine.lives.logs.capture();
        self.forget_traffic();
        self.load_given()?;
        self.script.adopt_invariants(scenario);
        if !scenario.given.is_empty() {
            self.inspect()
                .check_invariants(|| "with the `given` objects".to_owned())?;
        }
        self.arm_faults_from_start();
        self.engine.start_operator()?;
        self.engine.settle()?;
        self.pause_after(0);
        for (index, step) in scenario.steps.iter().enumerate() {
            pacing.before_step(self, index)?;
            self.end_disruptions(index)?;
            self.engine.position = Position {
                step: Some(index),
                at: &step.at,
            };
            self.engine
                .note(Actor::Scenario, EntryKind::Step, &step.title);
            self.run_step(step)
                .or_else(|verdict| pacing.on_failed_step(self, step, verdict))?;
            self.pause_after(index + 1);
        }
        self.engine.position = Position {
            step: None,
            at: &scenario.at,
        };
        pacing.conclude(self)
    }

    /// Makes the checks that need the whole run, and takes the last snapshot.
    fn check_the_end(&mut self) -> Flow {
        self.end_disruptions(self.engine.scenario.steps.len())?;
        self.inspect()
            .check_invariants(|| "at the end".to_owned())?;
        self.script.unjudged.take().map_or(Ok(()), Err)?;
        self.engine.check_election()?;
        self.engine.check_webhooks()?;
        self.script.check_all_fired()?;
        self.check_namespaces()?;
        self.engine.services.check_calls()?;
        let idle = self.inspect().idle_reactions();
        self.outcome.notes.extend(idle);
        self.snapshot(None);
        Ok(())
    }

    pub fn inspect(&self) -> Inspector<'_> {
        Inspector {
            engine: &self.engine,
            script: &self.script,
        }
    }

    /// Lets up to `limit` pass until `done` holds with the run at rest. Returns whether `done` came
    /// to hold.
    pub fn wait_for(
        &mut self,
        limit: Duration,
        done: &mut dyn FnMut(Inspector<'_>) -> Flow<bool>,
    ) -> Flow<bool> {
        let script = &*self.script;
        self.engine
            .wait_for(limit, &mut |engine| done(Inspector { engine, script }))
    }

    /// Takes and compares a snapshot. A difference fails the run only at its end, so that one run
    /// reports all of them.
    fn snapshot(&mut self, name: Option<&str>) {
        let Engine {
            job,
            scenario,
            position,
            ..
        } = &self.engine;
        if !self.pacing.takes_snapshots() || job.options.snapshots == SnapshotMode::Skip {
            return;
        }
        let path = snapshot::path(&scenario.id(), name);
        match self.engine.take_snapshot().settle(
            &path,
            scenario,
            job.options.snapshots,
            position.at,
        ) {
            Ok(note) => self.outcome.notes.extend(note),
            Err(mut failure) if matches!(self.outcome.verdict, Verdict::Passed) => {
                failure.step = position.step;
                self.outcome.verdict = Verdict::Failed(failure);
            }
            Err(failure) => self.outcome.notes.push(failure.message),
        }
        self.outcome.snapshots.push(path);
    }
}
