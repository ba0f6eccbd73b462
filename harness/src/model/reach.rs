//! What runs did not reach: permissions that the operator never used, and checks that met nothing.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::PathBuf,
};

use serde::{Deserialize, Serialize};

use super::Location;

/// What one run, or several together, left untouched.
#[derive(Clone, Debug, Default)]
pub struct Reach {
    /// The permissions of the operator's role that no request used. `None` until a run has counted.
    pub(crate) unused: Option<BTreeSet<Permission>>,
    /// Each check, or `None` for one that met something.
    checks: BTreeMap<CheckKey, Option<IdleCheck>>,
}

/// A check's file and offset, and its case if it depends on that.
type CheckKey = (PathBuf, usize, String);

fn key_of(check: &Location, case: &str) -> CheckKey {
    (
        check.path().to_owned(),
        check.range().start,
        case.to_owned(),
    )
}

/// One verb on one resource, as a role grants it. Each part may be `*`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Permission {
    pub group: String,
    pub resource: String,
    /// The rule's `resourceNames`.
    pub names: Vec<String>,
    pub verb: String,
}

/// A `never`, an `absent` or a mock's rule that met nothing like what it names.
#[derive(Clone, Debug)]
pub(crate) struct IdleCheck {
    pub at: Location,
    /// The check in a few words, such as `absent: pod/a`.
    pub check: String,
    /// The most similar name or path that did occur.
    pub nearest: Option<String>,
}

impl Reach {
    /// Notes a check. It is idle only if it is so each time that it is noted.
    pub(crate) fn note_check(&mut self, at: &Location, case: &str, idle: Option<IdleCheck>) {
        self.note(key_of(at, case), idle);
    }

    fn note(&mut self, key: CheckKey, idle: Option<IdleCheck>) {
        match (self.checks.entry(key).or_insert_with(|| idle.clone()), idle) {
            (Some(known), Some(idle)) => known.nearest = known.nearest.take().or(idle.nearest),
            (known, _) => *known = None,
        }
    }

    pub(crate) fn has_met(&self, check: &Location, case: &str) -> bool {
        matches!(self.checks.get(&key_of(check, case)), Some(None))
    }

    /// Takes in what another run reached.
    pub(crate) fn add(&mut self, other: &Self) {
        match (&mut self.unused, &other.unused) {
            (Some(unused), Some(other)) => unused.retain(|permission| other.contains(permission)),
            (unused @ None, other) => unused.clone_from(other),
            (Some(_), None) => {}
        }
        for (key, idle) in &other.checks {
            self.note(key.clone(), idle.clone());
        }
    }

    /// The reach that a report states.
    pub(crate) fn reported(unused: BTreeSet<Permission>, idle: Vec<IdleCheck>) -> Self {
        let keyed = |(index, idle): (usize, IdleCheck)| {
            (
                (idle.at.path().to_owned(), index, String::new()),
                Some(idle),
            )
        };
        Self {
            unused: Some(unused),
            checks: idle.into_iter().enumerate().map(keyed).collect(),
        }
    }

    pub(crate) fn idle_checks(&self) -> impl Iterator<Item = &IdleCheck> {
        self.checks.values().flatten()
    }
}
