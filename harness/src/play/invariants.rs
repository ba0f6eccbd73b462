//! Checks a scenario's `always` and `never`.

use std::cell::RefCell;

use understudy_cel::Program;

use super::{
    Inspector, Script,
    cel::{Env, Source},
    reads::Fields,
    rules::may_fit,
};
use crate::{
    engine::Flow,
    model::{
        RequestSummary,
        outcome::{Failure, FailureKind},
        secrets::blank,
    },
    scenario::{Action, Cel, Scenario},
};

/// An `always`. It is evaluated again only when something that it read has changed.
pub(super) struct Invariant {
    cel: Cel,
    variables: Vec<String>,
    fields: Fields,
    /// What the last evaluation read, each with its version. `None` if it is due.
    read: RefCell<Option<Vec<(Source, u128)>>>,
}

impl Script {
    /// Starts checking the invariants. Until now the `given` objects were still arriving.
    pub(super) fn adopt_invariants(&self, scenario: &Scenario) {
        let invariant = |cel: &Cel| {
            let program = Program::compile(cel).expect("the loader has parsed it");
            let fields = Fields::read_by(&program);
            Invariant {
                cel: cel.clone(),
                variables: program.variables(),
                fields,
                read: RefCell::default(),
            }
        };
        self.invariants
            .get_or_init(|| scenario.always.iter().map(invariant).collect());
    }

    /// Marks the invariants that use the remembered `name` for evaluation.
    pub(super) fn reconsider_invariants(&self, name: &str) {
        let users = self
            .invariants
            .get()
            .into_iter()
            .flatten()
            .filter(|invariant| invariant.variables.iter().any(|used| used == name));
        users.for_each(|invariant| drop(invariant.read.take()));
    }
}

impl Inspector<'_> {
    /// Whether the last evaluation of an invariant still stands. Notes the changes that do not
    /// concern it.
    fn still_holds(&self, invariant: &Invariant) -> bool {
        let is_unchanged = |(source, seen): &mut (Source, u128)| {
            let version = self.version_of(std::slice::from_ref(source));
            match (
                version.wrapping_sub(std::mem::replace(seen, version)),
                &*source,
            ) {
                (0, _) => true,
                (1, Source::Objects(cluster, kind)) => self.engine.clusters[*cluster]
                    .last_change(kind)
                    .is_some_and(|change| !invariant.fields.differ(change, kind)),
                _ => false,
            }
        };
        invariant
            .read
            .borrow_mut()
            .as_mut()
            .is_some_and(|read| read.iter_mut().all(is_unchanged))
    }

    /// Whether `cel` uses a name that a later step remembers. A `never` is not checked until then.
    fn awaits_a_variable(&self, cel: &Cel) -> bool {
        self.engine
            .scenario
            .steps
            .iter()
            .any(|step| match &step.action {
                Action::Remember { name, .. }
                    if !self.script.variables.borrow().contains_key(name) && cel.contains(name) =>
                {
                    Program::compile(cel).is_ok_and(|program| program.variables().contains(name))
                }
                _ => false,
            })
    }

    /// Whether the run still repeats one that kept its invariants.
    fn is_checked_already(&self) -> bool {
        self.script.repeats_baseline.get() && self.engine.job.options.shortcuts
    }

    pub(super) fn check_invariants(&self, moment: impl FnOnce() -> String) -> Flow {
        if self.is_checked_already() {
            return Ok(());
        }
        self.script.unjudged.take();
        for invariant in self.script.invariants.get().into_iter().flatten() {
            let Invariant {
                cel,
                variables,
                read,
                ..
            } = invariant;
            // An invariant that uses a remembered name is not checked until that name exists.
            if !variables
                .iter()
                .all(|name| self.script.variables.borrow().contains_key(name))
                || self.still_holds(invariant)
            {
                continue;
            }
            read.take();
            let env = Env::new(*self, 0);
            let holds = match env.test(cel) {
                Err(failure) if self.engine.lacks_conversion() => {
                    self.script.unjudged.replace(Some(failure.into()));
                    continue;
                }
                tested => tested?,
            };
            if !holds {
                let message = format!("this invariant does not hold {}", moment());
                let mut failure = Failure::new(FailureKind::Always, &cel.at, message);
                failure.mismatches.push(env.explain(cel));
                return Err(failure.into());
            }
            let with_version = |source| {
                let version = self.version_of(std::slice::from_ref(&source));
                (source, version)
            };
            read.replace(Some(
                env.sources.take().into_iter().map(with_version).collect(),
            ));
        }
        Ok(())
    }

    pub(super) fn check_never(&self, request: &RequestSummary) -> Flow {
        for (index, never) in self.engine.scenario.never.iter().enumerate() {
            if !may_fit(never, request)
                || (never.skip == 0 && self.is_checked_already())
                || never
                    .cel
                    .as_ref()
                    .is_some_and(|cel| self.awaits_a_variable(cel))
                || !self.admits(never, request, || self.engine.touched_by(request))?
            {
                continue;
            }
            self.script.forbidden[index].update(|count| count + 1);
            if self.script.forbidden[index].get() > never.skip {
                let words = request.words(&self.engine.scenario.namespace);
                let message = format!("the operator sent a request that it never may: {words}");
                let mut failure = Failure::new(FailureKind::Never, &never.at, message);
                failure.actual = Some(request.body.clone()).filter(|body| !body.is_null());
                failure
                    .actual
                    .iter_mut()
                    .filter(|_| request.resource == "secrets")
                    .for_each(blank);
                return Err(failure.into());
            }
        }
        Ok(())
    }
}
