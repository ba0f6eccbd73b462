//! `always` and `never`.

use std::cell::RefCell;

use understudy_apiserver::cel::Program;

use super::{
    Flow, Run,
    cel::{Env, Source},
};
use crate::{
    gate::Summary,
    outcome::{Failure, FailureKind},
    scenario::{Action, Cel},
    secrets::blank,
};

/// An `always`. It is evaluated again only when something that it read has changed.
pub(super) struct Invariant {
    cel: Cel,
    /// What the last evaluation read, and the version of that.
    read: RefCell<Option<(Vec<Source>, u128)>>,
}

impl Run<'_> {
    /// Starts checking the invariants. Until now the `given` objects were still arriving.
    pub(super) fn adopt_invariants(&mut self) {
        let awake = self.scenario.always.iter().filter(|cel| !self.awaits_a_variable(cel));
        self.invariants = awake.map(|cel| Invariant { cel: cel.clone(), read: RefCell::default() }).collect();
    }

    /// An invariant that uses a remembered name sleeps until that name exists.
    fn awaits_a_variable(&self, cel: &Cel) -> bool {
        self.scenario.steps.iter().any(|step| match &step.action {
            Action::Remember { name, .. } if !self.variables.contains_key(name) && cel.contains(name) => {
                Program::compile(cel).is_ok_and(|program| program.variables().contains(name))
            }
            _ => false,
        })
    }

    pub(super) fn check_invariants(&self, moment: impl FnOnce() -> String) -> Flow {
        if self.retraces_the_baseline() {
            return Ok(());
        }
        for Invariant { cel, read } in &self.invariants {
            if read.borrow().as_ref().is_some_and(|(sources, seen)| self.version_of(sources) == *seen) {
                continue;
            }
            let env = Env::new(self, 0);
            if !env.test(cel)? {
                let message = format!("this invariant does not hold {}", moment());
                let mut failure = Failure::new(FailureKind::Always, &cel.at, message);
                failure.mismatches.push(env.explain(cel));
                return Err(failure.into());
            }
            let sources = env.sources.take();
            let version = self.version_of(&sources);
            read.replace(Some((sources, version)));
        }
        Ok(())
    }

    pub(super) fn check_never(&mut self, request: &Summary) -> Flow {
        for (index, never) in self.scenario.never.iter().enumerate() {
            if !request.fits(never)
                || (never.skip == 0 && self.retraces_the_baseline())
                || never.cel.as_ref().is_some_and(|cel| self.awaits_a_variable(cel))
                || !self.admits(never, request, || self.stored_for(request))?
            {
                continue;
            }
            self.traffic.forbidden[index] += 1;
            if self.traffic.forbidden[index] > never.skip {
                let words = request.words(&self.scenario.namespace);
                let message = format!("the operator sent a request that it never may: {words}");
                let mut failure = Failure::new(FailureKind::Never, &never.at, message);
                failure.actual = Some(request.body.clone()).filter(|body| !body.is_null());
                failure.actual.iter_mut().filter(|_| request.resource == "secrets").for_each(blank);
                return Err(failure.into());
            }
        }
        Ok(())
    }
}
