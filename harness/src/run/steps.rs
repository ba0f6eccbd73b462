//! Carries out a scenario's steps.

use std::{borrow::Cow, sync::Arc, time::Duration};

use http::Method;
use serde_json::{Value, json};
use understudy_apiserver::Status;
use understudy_apiserver::internal::controllers::{self, PodStep};
use understudy_cel::Val;

use super::{
    Flow, Run,
    cel::{Env, unusable},
    ignored::Write,
    manifests::Written,
    path_of,
    traffic::{Armed, Hold, Trap},
};
use crate::{
    json::meta,
    memo,
    outcome::{Actor, EntryKind, Failure, FailureKind},
    scenario::{Action, Cascade, DEFAULT_WITHIN, Located, PodState, Requests, Step, Target},
};

impl Run<'_> {
    /// The cluster that a step's `in` names.
    pub fn site_of(&self, step: &Step) -> Option<usize> {
        step.cluster.as_deref().map(|name| self.site_index(Some(name)))
    }

    /// What a step does, with the present values of its `${CEL}`.
    pub fn resolve<'s>(&self, step: &'s Step) -> Flow<Cow<'s, Action>> {
        let env = Env::new(self, self.site_of(step).unwrap_or(0));
        let action = step.resolve(&mut |source| env.evaluate(source).map(|value| value.to_json()));
        Ok(action.map_err(|problem| unusable(&problem.at, &problem.value))?)
    }

    pub fn run_step(&mut self, step: &Step) -> Flow {
        let named_site = self.site_of(step);
        let site = named_site.unwrap_or(0);
        if self.is_disturbed() && self.resolve(step).is_err() {
            self.wait_for(self.patience(), &mut |run| Ok(run.resolve(step).is_ok()))?;
        }
        let action = self.resolve(step)?;
        if self.starts_a_count(&action) {
            self.traffic.streak = Default::default();
            self.traffic.sent.iter_mut().for_each(Vec::clear);
        }
        let trap = |when: &Requests| Trap { when: when.clone(), site: named_site, seen: 0, at: step.at.clone() };
        match &*action {
            Action::Apply(manifests) => manifests.iter().try_for_each(|manifest| self.apply(manifest, site))?,
            Action::Patch { target, with } => {
                self.write_each(target, site, with, |run, path| run.write(site, Method::PATCH, path, with))?;
            }
            Action::Status { target, with } => {
                self.write_each(target, site, &json!({ "status": with }), |run, path| {
                    run.write_status(site, path, with)
                })?;
            }
            Action::Delete { target, cascade } => {
                let options = options(*cascade);
                self.write_each(target, site, &json!({}), |run, path| run.write(site, Method::DELETE, path, &options))?;
            }
            Action::Expect(expect) => return self.expect(expect, named_site),
            Action::Remember { target, name } => return self.remember(target, site, name),
            Action::Advance(duration) => return self.pass_time(self.caught_up(*duration)),
            Action::Fault { kind, when, times } => {
                self.traffic.faults.push(Armed { trap: trap(when), kind: *kind, times: *times, fired: 0 });
            }
            Action::Hold { name, when } => {
                self.traffic.holds.push(Hold { trap: trap(when), name: name.clone(), caught: false, parked: None });
            }
            Action::Release { name } => self.release(name)?,
            Action::Call(call) => return self.call(call),
            Action::Freeze(kind) => self.watches.set_frozen(site, kind, true),
            Action::Thaw(kind) => self.watches.set_frozen(site, kind, false),
            Action::Stop => self.stop(),
            Action::Start { settings } | Action::Restart { settings } => self.restart(settings.as_ref())?,
            Action::Pod { target, becomes, message, container } => {
                let step =
                    PodStep { becomes: pod_state(*becomes), message: message.clone(), container: container.clone() };
                self.move_pods(target, site, &step)?;
            }
            Action::SetState { service, with } => self.set_state(service, with)?,
            Action::SetMocks { service, mocks } => self.services.set_mocks(service, mocks),
            Action::Snapshot { name } => self.snapshot(Some(name)),
        }
        self.settle()
    }

    /// Whether `expect: requests` counts from this step on. An `advance` belongs to a change just before it.
    fn starts_a_count(&self, action: &Action) -> bool {
        let earlier = &self.scenario.steps[..self.step.unwrap_or(0)];
        let follows_a_check = earlier
            .last()
            .is_some_and(|step| !step.action.changes_something() && !matches!(step.action, Action::Advance(_)));
        action.changes_something() || (matches!(action, Action::Advance(_)) && follows_a_check)
    }

    /// How long a step waits for what it acts on.
    pub fn patience(&self) -> Duration {
        self.stretched(DEFAULT_WITHIN)
    }

    /// The objects that a step acts on; there must be one.
    fn existing(&mut self, target: &Target, site: usize) -> Flow<Vec<Arc<Value>>> {
        let mut objects = self.select(target, site)?;
        if objects.is_empty() {
            self.wait_for(self.patience(), &mut |run| {
                objects = run.select(target, site)?;
                Ok(!objects.is_empty())
            })?;
        }
        if objects.is_empty() {
            return Err(Box::new(Failure { kind: FailureKind::Step, ..*self.nothing_there(target, site) }).into());
        }
        Ok(objects)
    }

    /// Writes each object of a target. `asked` holds the fields that the write is to set.
    fn write_each(
        &mut self,
        target: &Target,
        site: usize,
        asked: &Value,
        write: impl Fn(&mut Self, &str) -> Written,
    ) -> Flow {
        for object in self.existing(target, site)? {
            let path = path_of(&target.kind, meta(&object, "namespace"), meta(&object, "name"));
            let stored = write(self, &path)?.map_err(|status| self.refused(&status))?;
            self.check_effect(
                &Write { kind: &target.kind, site, asked, before: &object, after: &stored },
                self.place(),
            )?;
        }
        Ok(())
    }

    pub fn refused(&self, status: &Status) -> Box<Failure> {
        self.failure(FailureKind::Step, format!("the cluster refused this step ({}): {}", status.code, status.message))
    }

    fn remember(&mut self, target: &Target, site: usize, name: &str) -> Flow {
        let value = if target.is_one() {
            memo::for_cel(&self.existing(target, site)?[0])
        } else {
            Val::list(self.select(target, site)?.iter().map(memo::for_cel))
        };
        self.variables.insert(name.to_owned(), value);
        self.reconsider_invariants(name);
        Ok(())
    }

    fn release(&mut self, name: &str) -> Flow {
        let Some(index) = self.traffic.holds.iter().position(|hold| hold.name == name) else {
            return Err(self.failure(FailureKind::Step, format!("nothing is held as `{name}`")).into());
        };
        if !self.traffic.holds[index].caught {
            self.wait_for(self.patience(), &mut |run| Ok(run.traffic.holds[index].caught))?;
        }
        match self.traffic.holds.remove(index) {
            Hold { parked: Some(pending), .. } => {
                self.send_on(pending, None)?;
                self.catch_up().map(drop)
            }
            Hold { caught: false, trap, .. } => Err(trap.never_met("hold").into()),
            // The operator that sent it has died.
            Hold { .. } => Ok(()),
        }
    }

    fn stop(&mut self) {
        if self.life.is_some() {
            self.note(Actor::Operator, EntryKind::Life, "the operator stops");
        }
        self.stop_operator(false);
    }

    fn restart(&mut self, settings: Option<&Value>) -> Flow {
        self.stop();
        if let Some(settings) = settings {
            self.settings = Arc::new(settings.clone());
        }
        self.start_operator()
    }

    fn move_pods(&mut self, target: &Target, site: usize, step: &PodStep) -> Flow {
        for pod in self.existing(target, site)? {
            let moved = self.sites[site].cluster().move_pod(meta(&pod, "namespace"), meta(&pod, "name"), step);
            moved.map_err(|why| self.failure(FailureKind::Step, why))?;
        }
        self.driver.stirred();
        Ok(())
    }

    fn set_state(&mut self, service: &str, with: &Located<Value>) -> Flow {
        let refused =
            |why| Failure::new(FailureKind::Step, &with.at, format!("the stand-in `{service}` refuses this: {why}"));
        self.services.set_state(service, with).map_err(refused)?;
        self.version += 1;
        self.check_invariants(|| format!("after `{service}` is set"))
    }
}

fn pod_state(state: PodState) -> controllers::PodState {
    match state {
        PodState::Ready => controllers::PodState::Ready,
        PodState::Unready => controllers::PodState::Unready,
        PodState::Succeeded => controllers::PodState::Succeeded,
        PodState::Failed => controllers::PodState::Failed,
    }
}

fn options(cascade: Cascade) -> Value {
    let policy = match cascade {
        Cascade::Background => "Background",
        Cascade::Foreground => "Foreground",
        Cascade::Orphan => "Orphan",
    };
    json!({"apiVersion": "v1", "kind": "DeleteOptions", "propagationPolicy": policy})
}
