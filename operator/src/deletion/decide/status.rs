//! What the status says at each stage of a run.

use jiff::Timestamp;

use super::ownership::{Claims, Holdings};
use crate::deletion::Infrastructure;
use crate::deletion::resource::{Kind, LastError, Operation, State, Status};
use crate::kit::stamp;
use crate::store::StoreError;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Stage {
    Started,
    DeployingBucket,
    Reconciled,
    Scheduled(Timestamp),
    DeletionStarted,
    DeletingNamespace,
    AwaitingNamespace,
    Deleted,
    Failed(LastError),
}

impl Stage {
    /// The state, progress and description of this stage. A failure keeps the progress of `last`.
    fn facts(&self, last: Option<&Operation>) -> (State, i32, String) {
        let processing = |progress, text: &str| (State::Processing, progress, text.to_owned());
        match self {
            Self::Started => processing(
                1,
                "Reconciliation of Backup Infrastructure state in progress.",
            ),
            Self::DeployingBucket => processing(50, "Deploying backup infrastructure"),
            Self::Reconciled => (
                State::Succeeded,
                100,
                "Backup Infrastructure has been successfully reconciled.".into(),
            ),
            Self::Scheduled(time) => {
                let time = time.strftime("%Y-%m-%d %H:%M:%S +0000 UTC");
                (
                    State::Pending,
                    1,
                    format!("Deletion of backup infrastructure is scheduled for {time}"),
                )
            }
            Self::DeletionStarted => {
                processing(1, "Deletion of Backup Infrastructure in progress.")
            }
            Self::DeletingNamespace => processing(33, "Deleting backup namespace"),
            Self::AwaitingNamespace => processing(66, "Waiting until backup namespace is deleted"),
            Self::Deleted => (
                State::Succeeded,
                100,
                "Backup Infrastructure has been successfully deleted.".into(),
            ),
            Self::Failed(error) => {
                let progress = last.and_then(|last| last.progress).unwrap_or(1);
                (
                    State::Error,
                    progress,
                    format!("{} Operation will be retried.", error.description),
                )
            }
        }
    }

    pub(super) fn is_told(&self, last: Option<&Operation>) -> bool {
        let (state, _, description) = self.facts(last);
        last.is_some_and(|last| last.state == state && last.description == Some(description))
    }

    /// Whether a run under way has come this far. Each step's time limit counts from its status, so
    /// that is written once.
    pub(crate) fn is_reached(&self, object: &Infrastructure) -> bool {
        let (state, progress, _) = self.facts(None);
        let last = object
            .status
            .last_operation
            .as_ref()
            .filter(|last| last.r#type == kind(object));
        state == State::Processing
            && last.is_some_and(|last| last.state == state && last.progress >= Some(progress))
    }

    /// The status of `object` at this stage of a run that acts on `generation`.
    pub(crate) fn status(
        &self,
        object: &Infrastructure,
        generation: Option<i64>,
        claims: Claims,
        now: Timestamp,
    ) -> Status {
        let (state, progress, description) = self.facts(object.status.last_operation.as_ref());
        Status {
            observed_generation: generation,
            last_error: if let Self::Failed(error) = self {
                Some(error.clone())
            } else {
                None
            },
            last_operation: Some(Operation {
                r#type: kind(object),
                state,
                progress: Some(progress),
                description: Some(description),
                last_update_time: Some(stamp(now)),
            }),
            bucket_claimed: claims.bucket,
            namespace_cluster: claims.namespace,
        }
    }
}

fn kind(object: &Infrastructure) -> Kind {
    match &object.status.last_operation {
        _ if object.metadata.deletion_timestamp.is_some() => Kind::Delete,
        None => Kind::Create,
        Some(last) if last.r#type == Kind::Create && last.state != State::Succeeded => Kind::Create,
        Some(_) => Kind::Reconcile,
    }
}

impl Holdings {
    pub(crate) fn refused(&self, verb: &'static str) -> impl Fn(StoreError) -> LastError {
        move |error| store_failure(&format!("{verb} bucket {}", self.bucket), &error)
    }

    pub(crate) fn namespace_failure(&self, verb: &str, cause: impl std::fmt::Display) -> LastError {
        failure(&format!("{verb} namespace {}", self.namespace), cause)
    }
}

/// A failure that did not come from S3, and so has no code.
pub(crate) fn failure(step: &str, cause: impl std::fmt::Display) -> LastError {
    LastError {
        description: format!(
            "Failed to {step}: {}.",
            cause.to_string().trim_end_matches('.')
        ),
        codes: None,
    }
}

pub(crate) fn store_failure(step: &str, cause: &StoreError) -> LastError {
    const CLASSES: [(&str, &[&str]); 4] = [
        (
            "ERR_INFRA_UNAUTHORIZED",
            &[
                "unauthorized",
                "invalidclienttokenid",
                "signaturedoesnotmatch",
                "invalidaccesskeyid",
                "expiredtoken",
                "invalidtoken",
            ],
        ),
        (
            "ERR_INFRA_QUOTA_EXCEEDED",
            &["limitexceeded", "quota", "toomanybuckets"],
        ),
        (
            "ERR_INFRA_INSUFFICIENT_PRIVILEGES",
            &["accessdenied", "forbidden"],
        ),
        (
            "ERR_INFRA_DEPENDENCIES",
            &["dependencyviolation", "optinrequired", "conflict"],
        ),
    ];
    let text = cause.to_string().to_lowercase();
    let class = CLASSES
        .iter()
        .find(|(_, words)| words.iter().any(|word| text.contains(word)));
    LastError {
        codes: class.map(|(code, _)| vec![(*code).to_owned()]),
        ..failure(step, cause)
    }
}
