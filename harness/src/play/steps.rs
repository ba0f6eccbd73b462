//! Carries out a scenario's steps.

use std::{borrow::Cow, cell::Cell, sync::Arc};

use serde_json::Value;
use understudy_apiserver::internal::controllers::{self, PodStep};
use understudy_cel::Val;

use super::{
    Inspector, Player,
    cel::Env,
    script::{ArmedFault, Hold, Trigger},
};
use crate::{
    engine::{Engine, Flow},
    model::{
        Located,
        json::meta,
        memo,
        outcome::{Actor, EntryKind, Failure, FailureKind},
    },
    scenario::{Action, Command, DEFAULT_WITHIN, PodState, Requests, Signal, Step, Target},
};

impl Inspector<'_> {
    /// The cluster that a step's `in` names.
    pub fn cluster_of(&self, step: &Step) -> Option<usize> {
        step.cluster
            .as_deref()
            .map(|name| self.engine.cluster_index(Some(name)))
    }

    /// What a step does, with the present values of its `${CEL}`.
    pub fn resolve<'s>(&self, step: &'s Step) -> Flow<Cow<'s, Action>> {
        let env = Env::new(*self, self.cluster_of(step).unwrap_or(0));
        env.fill(|evaluate| step.resolve(evaluate))
    }
}

impl Player<'_> {
    pub fn run_step(&mut self, step: &Step) -> Flow {
        let named_cluster = self.inspect().cluster_of(step);
        let cluster = named_cluster.unwrap_or(0);
        if !self.pacing.extra_time(&self.engine).is_zero() && self.inspect().resolve(step).is_err()
        {
            self.wait_for_step(&mut |inspector| Ok(inspector.resolve(step).is_ok()))?;
        }
        let action = self.inspect().resolve(step)?;
        if self.resets_request_count(&action) {
            self.engine.queue.hot_loop = Default::default();
            self.forget_traffic();
        }
        match &*action {
            Action::Apply(manifests) => manifests
                .iter()
                .try_for_each(|manifest| self.apply(manifest, cluster))?,
            Action::Patch { target, .. }
            | Action::Status { target, .. }
            | Action::Delete { target, .. } => self.write_each(&action, target, cluster)?,
            Action::Refused { write, refusal } => self.expect_refusal(write, refusal, cluster)?,
            Action::Expect(expect) => return self.expect(expect, named_cluster),
            Action::Remember { target, name } => return self.remember(target, cluster, name),
            Action::Advance(duration) => {
                return self
                    .engine
                    .pass_time(self.pacing.advance(&self.engine, *duration));
            }
            Action::Fault {
                from_start: true, ..
            } => {}
            Action::Fault { .. } => self.arm(step, &action),
            Action::Rewind { when, back } => self.rewind(&self.trigger(step, when), *back)?,
            Action::Hold { name, when } => {
                let id = self.engine.position.step.unwrap_or_default();
                let hold = Hold {
                    trigger: self.trigger(step, when),
                    name: name.clone(),
                    id,
                    has_caught: Cell::new(false),
                };
                self.script.holds.borrow_mut().push(hold);
            }
            Action::Release { name } => self.release(name)?,
            Action::Call(call) => return self.call(call),
            Action::Freeze(kind) => self.engine.watches.set_frozen(cluster, kind, true),
            Action::Thaw(kind) => self.engine.watches.set_frozen(cluster, kind, false),
            Action::Stop(signal) => self.stop(*signal)?,
            Action::Start {
                signal,
                settings,
                command,
            } => {
                self.stop(*signal)?;
                self.start(settings.as_ref(), command.as_ref())?;
            }
            Action::Pod {
                target,
                becomes,
                message,
                container,
            } => {
                let step = PodStep {
                    becomes: pod_state(*becomes),
                    message: message.clone(),
                    container: container.clone(),
                };
                self.move_pods(target, cluster, &step)?;
            }
            Action::SetState { service, with } => self.set_state(service, with)?,
            Action::SetMocks { service, mocks } => self.engine.services.set_mocks(service, mocks),
            Action::Snapshot { name } => self.snapshot(Some(name)),
        }
        self.engine.settle()
    }

    fn trigger(&self, step: &Step, when: &Requests) -> Trigger {
        Trigger {
            when: when.clone(),
            cluster: self.inspect().cluster_of(step),
            seen: Cell::new(0),
            at: step.at.clone(),
        }
    }

    /// Arms the fault of a `fault` step.
    fn arm(&self, step: &Step, action: &Action) {
        let Action::Fault {
            kind,
            when,
            times,
            lasting,
            target,
            ..
        } = action
        else {
            return;
        };
        self.script.faults.borrow_mut().push(ArmedFault {
            trigger: self.trigger(step, when),
            fault: *kind,
            times: *times,
            until: lasting.map(|lasting| self.engine.now.saturating_add(lasting)),
            target: target.clone(),
            fired: Cell::new(0),
        });
    }

    pub(super) fn arm_faults_from_start(&self) {
        for step in &self.engine.scenario.steps {
            if let Action::Fault {
                from_start: true, ..
            } = step.action
            {
                self.arm(step, &step.action);
            }
        }
    }

    /// Whether `expect: requests` and `expect: logs` count from this step on. An `advance` belongs
    /// to a change just before it.
    fn resets_request_count(&self, action: &Action) -> bool {
        let earlier = &self.engine.scenario.steps[..self.engine.position.step.unwrap_or(0)];
        let follows_a_check = earlier.last().is_some_and(|step| {
            !step.action.changes_something() && !matches!(step.action, Action::Advance(_))
        });
        let is_armed_already = matches!(
            action,
            Action::Fault {
                from_start: true,
                ..
            }
        );
        (action.changes_something() && !is_armed_already)
            || (matches!(action, Action::Advance(_)) && follows_a_check)
    }

    /// Waits until `done` holds, for the default `within` plus the pacing's extra time. Returns
    /// whether it came to hold.
    pub fn wait_for_step(
        &mut self,
        done: &mut dyn FnMut(Inspector<'_>) -> Flow<bool>,
    ) -> Flow<bool> {
        let granted = self.pacing.extra_time(&self.engine);
        if self.wait_for(DEFAULT_WITHIN.saturating_add(granted), done)? {
            return Ok(true);
        }
        // A plan's fault may have fired only during the wait.
        let recovery = self.pacing.extra_time(&self.engine).saturating_sub(granted);
        Ok(!recovery.is_zero() && self.wait_for(recovery, done)?)
    }

    /// The objects that a step acts on; there must be one.
    pub(super) fn existing(&mut self, target: &Target, cluster: usize) -> Flow<Vec<Arc<Value>>> {
        let mut objects = self.engine.select(target, cluster)?;
        if objects.is_empty() {
            self.wait_for_step(&mut |inspector| {
                objects = inspector.engine.select(target, cluster)?;
                Ok(!objects.is_empty())
            })?;
        }
        if objects.is_empty() {
            return Err(Box::new(Failure {
                kind: FailureKind::Step,
                ..*self.inspect().nothing_there(target, cluster)
            })
            .into());
        }
        Ok(objects)
    }

    fn remember(&mut self, target: &Target, cluster: usize, name: &str) -> Flow {
        let value = if target.is_one() {
            memo::for_cel(&self.existing(target, cluster)?[0])
        } else {
            Val::list(
                self.engine
                    .select(target, cluster)?
                    .iter()
                    .map(memo::for_cel),
            )
        };
        self.script
            .variables
            .borrow_mut()
            .insert(name.to_owned(), value);
        self.script.reconsider_invariants(name);
        Ok(())
    }

    fn release(&mut self, name: &str) -> Flow {
        let Some(index) = self
            .script
            .holds
            .borrow()
            .iter()
            .position(|hold| hold.name == name)
        else {
            return Err(self
                .engine
                .failure(FailureKind::Step, format!("nothing is held as `{name}`"))
                .into());
        };
        let has_caught =
            |inspector: Inspector<'_>| inspector.script.holds.borrow()[index].has_caught.get();
        if !has_caught(self.inspect()) {
            self.wait_for_step(&mut |inspector| Ok(has_caught(inspector)))?;
        }
        let hold = self.script.holds.borrow_mut().remove(index);
        if !hold.has_caught.get() {
            return Err(hold.trigger.never_met("hold").into());
        }
        self.engine.release(hold.id)
    }

    fn stop(&mut self, signal: Signal) -> Flow {
        if !self.engine.lives.is_running() {
            return Ok(());
        }
        let note =
            |engine: &mut Engine<'_>, text| engine.note(Actor::Operator, EntryKind::Life, text);
        if signal == Signal::Term {
            note(&mut self.engine, "the operator gets SIGTERM");
            let line = self.engine.position.at.line();
            if self.engine.misses_termination() {
                self.outcome.notes.push(format!(
                    "the SIGTERM of line {line} ended the operator at once. In process it reaches neither `tokio::signal` nor `shutdown_on_signal`: to stop gracefully, wait for `world.terminated()`, or run the binary with `Harness::command`"
                ));
            }
            if !self.engine.terminate_operator()? {
                self.outcome.notes.push(format!(
                    "the operator did not end within its grace period after the SIGTERM of line {line}, and was killed"
                ));
            }
        }
        note(&mut self.engine, "the operator stops");
        self.engine.kill_operator();
        Ok(())
    }

    fn start(&mut self, settings: Option<&Value>, command: Option<&Command>) -> Flow {
        let Engine { lives, job, .. } = &mut self.engine;
        if let Some(settings) = settings {
            lives.settings = Arc::new(settings.clone());
        }
        match command {
            Some(Command::Shell(command)) => {
                lives.command = Some(format!("{}{command}", job.wiring.prelude).into());
            }
            Some(Command::Default) => lives.command = None,
            None => {}
        }
        self.engine.start_operator()
    }

    fn move_pods(&mut self, target: &Target, cluster: usize, step: &PodStep) -> Flow {
        for pod in self.existing(target, cluster)? {
            let moved = self.engine.clusters[cluster].backend().move_pod(
                meta(&pod, "namespace"),
                meta(&pod, "name"),
                step,
            );
            moved.map_err(|why| self.engine.failure(FailureKind::Step, why))?;
        }
        self.engine.driver.note_activity();
        Ok(())
    }

    fn set_state(&mut self, service: &str, with: &Located<Value>) -> Flow {
        let refused = |why| {
            Failure::new(
                FailureKind::Step,
                &with.at,
                format!("the stand-in `{service}` refuses this: {why}"),
            )
        };
        self.engine
            .services
            .set_state(service, with)
            .map_err(refused)?;
        self.engine.history.version += 1;
        self.inspect()
            .check_invariants(|| format!("after `{service}` is set"))
    }
}

fn pod_state(state: PodState) -> controllers::PodState {
    match state {
        PodState::Ready => controllers::PodState::Ready,
        PodState::Unready => controllers::PodState::Unready,
        PodState::Succeeded => controllers::PodState::Succeeded,
        PodState::Failed => controllers::PodState::Failed,
        PodState::CrashLooping => controllers::PodState::CrashLooping,
        PodState::ImagePullFailed => controllers::PodState::ImagePullFailed,
    }
}
