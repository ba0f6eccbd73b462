//! What the status says at the start and at the end of a reconcile.

use kube::Resource;
use kube::api::ObjectMeta;

use crate::postgres::resource::{Manifest, Status};

const RUNNING: &str = "Running";
const DELETING: &str = "Deleting";
const INVALID: &str = "Invalid";

/// The kind of a reconcile, which picks the status and the reason of a Warning. All kinds do the
/// same work.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::postgres) enum Kind {
    Create,
    Update,
    Sync,
}

/// How a reconcile ended.
#[derive(Clone, Copy, Debug)]
pub(in crate::postgres) enum Outcome<'a> {
    Done,
    /// Something is under way, for the reason given.
    Waiting(&'a str),
    /// Something is under way, for the reason given, and no master serves.
    Unavailable(&'a str),
    Failed(&'a str),
    Invalid(&'a str),
}

impl Kind {
    pub(in crate::postgres) fn of(manifest: &Manifest) -> Self {
        match &manifest.status.running_generation {
            None => Self::Create,
            running if *running == generation(manifest) => Self::Sync,
            Some(_) => Self::Update,
        }
    }

    pub(in crate::postgres) fn reason(self) -> &'static str {
        match self {
            Self::Create => "Create",
            Self::Update => "Update",
            Self::Sync => "Sync",
        }
    }

    fn failed(self) -> String {
        format!("{}Failed", self.reason())
    }
}

fn generation(manifest: &Manifest) -> Option<String> {
    manifest
        .metadata
        .generation
        .map(|generation| generation.to_string())
}

fn says(manifest: &Manifest, phase: &str) -> bool {
    manifest.status.postgres_cluster_status.as_deref() == Some(phase)
}

/// The status at the start of a reconcile. A failure stays in view until a reconcile gets past it,
/// so that retries do not make the status flicker.
pub(in crate::postgres) fn at_start(manifest: &Manifest) -> Status {
    let kind = Kind::of(manifest);
    if kind == Kind::Sync || says(manifest, &kind.failed()) {
        manifest.status.clone()
    } else {
        at_end(manifest, Outcome::Waiting(""))
    }
}

pub(in crate::postgres) fn at_end(manifest: &Manifest, outcome: Outcome<'_>) -> Status {
    let kind = Kind::of(manifest);
    let mut status = manifest.status.clone();
    let (phase, message) = match (outcome, kind) {
        (Outcome::Done, _) => {
            status.running_generation = generation(manifest);
            (RUNNING.into(), None)
        }
        (Outcome::Waiting(_) | Outcome::Unavailable(_), Kind::Create) => ("Creating".into(), None),
        (Outcome::Waiting(_) | Outcome::Unavailable(_), Kind::Update) => ("Updating".into(), None),
        (Outcome::Waiting(_), Kind::Sync) if says(manifest, RUNNING) => return status,
        (Outcome::Waiting(why) | Outcome::Unavailable(why), Kind::Sync) => {
            (kind.failed(), Some(format!("not ready: {why}")))
        }
        (Outcome::Failed(fault), _) => (kind.failed(), Some(fault.into())),
        (Outcome::Invalid(fault), _) => (INVALID.into(), Some(fault.into())),
    };
    Status {
        postgres_cluster_status: Some(phase),
        message,
        ..status
    }
}

/// The status of a manifest that is being deleted, with what holds the deletion up.
pub(in crate::postgres) fn deleting(manifest: &Manifest, fault: Option<String>) -> Status {
    Status {
        postgres_cluster_status: Some(DELETING.into()),
        message: fault,
        ..manifest.status.clone()
    }
}

/// What held the deletion up in the last reconcile. It stays in view until a reconcile gets past
/// it.
pub(in crate::postgres) fn deletion_fault(manifest: &Manifest) -> Option<String> {
    manifest
        .status
        .message
        .clone()
        .filter(|_| says(manifest, DELETING))
}

/// The text of the Warning that goes with a new status: one for each new fault, and one for turning
/// invalid.
pub(in crate::postgres) fn warning<'a>(manifest: &Manifest, next: &'a Status) -> Option<&'a str> {
    let is_news = match next.postgres_cluster_status.as_deref()? {
        INVALID => !says(manifest, INVALID),
        phase => !says(manifest, phase) || manifest.status.message != next.message,
    };
    next.message.as_deref().filter(|_| is_news)
}

/// Whether two versions of a manifest differ in their status alone. A failed status must not cut
/// its own back-off short.
pub(in crate::postgres) fn is_all_that_changed<K: Resource>(old: &K, new: &K) -> bool {
    let unversioned = |manifest: &K| ObjectMeta {
        resource_version: None,
        ..manifest.meta().clone()
    };
    unversioned(old) == unversioned(new)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::super::testing::manifest;
    use super::*;

    /// A manifest at generation 2.
    fn showing(phase: &str, running: Option<&str>) -> Manifest {
        manifest(
            json!({"status": {"PostgresClusterStatus": phase, "RunningGeneration": running, "Message": "before"}}),
        )
    }

    fn phase(status: &Status) -> (&str, Option<&str>) {
        (
            status.postgres_cluster_status.as_deref().unwrap(),
            status.message.as_deref(),
        )
    }

    #[test]
    fn the_running_generation_picks_the_kind_of_failure() {
        for (running, failed) in [
            (None, "CreateFailed"),
            (Some("1"), "UpdateFailed"),
            (Some("2"), "SyncFailed"),
        ] {
            let manifest = showing(failed, running);
            assert_eq!(
                phase(&at_end(&manifest, Outcome::Failed("why"))),
                (failed, Some("why"))
            );
            assert_eq!(at_start(&manifest), manifest.status);
            let done = at_end(&manifest, Outcome::Done);
            assert_eq!(
                (phase(&done), done.running_generation.as_deref()),
                ((RUNNING, None), Some("2"))
            );
        }
    }

    #[test]
    fn only_new_work_is_announced() {
        assert_eq!(
            phase(&at_start(&showing(INVALID, None))),
            ("Creating", None)
        );
        assert_eq!(
            phase(&at_start(&showing("SyncFailed", Some("1")))),
            ("Updating", None)
        );
        assert_eq!(phase(&at_start(&showing(RUNNING, Some("2")))).0, RUNNING);
    }

    #[test]
    fn a_sync_that_waits_says_running_only_with_a_master_and_keeps_no_mended_fault() {
        let after = |before, outcome| at_end(&showing(before, Some("2")), outcome);
        assert_eq!(phase(&after(RUNNING, Outcome::Waiting("why"))).0, RUNNING);
        assert_eq!(
            phase(&after(RUNNING, Outcome::Unavailable("why"))),
            ("SyncFailed", Some("not ready: why"))
        );
        assert_eq!(
            phase(&after("SyncFailed", Outcome::Waiting("why"))),
            ("SyncFailed", Some("not ready: why"))
        );
    }

    #[test]
    fn a_warning_goes_with_news_only() {
        let warns = |before, outcome| {
            let manifest = showing(before, None);
            warning(&manifest, &at_end(&manifest, outcome)).map(String::from)
        };
        assert_eq!(warns("Creating", Outcome::Invalid("why")).unwrap(), "why");
        assert_eq!(
            warns("Creating", Outcome::Failed("before")).unwrap(),
            "before"
        );
        assert_eq!(
            warns("CreateFailed", Outcome::Failed("why")).unwrap(),
            "why"
        );
        assert_eq!(warns("CreateFailed", Outcome::Failed("before")), None);
        assert_eq!(warns(INVALID, Outcome::Invalid("why")), None);
        assert_eq!(warns("CreateFailed", Outcome::Done), None);
    }

    #[test]
    fn an_edit_is_more_than_a_change_of_status() {
        let after = |metadata| {
            is_all_that_changed(
                &showing(RUNNING, None),
                &manifest(json!({"metadata": metadata})),
            )
        };
        assert!(after(json!({"resourceVersion": "9"})));
        assert!(!after(json!({"generation": 3})) && !after(json!({"finalizers": ["x"]})));
    }
}
