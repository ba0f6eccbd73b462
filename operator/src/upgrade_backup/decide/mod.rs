//! What the `RecentBackup` condition should say, and what should happen to the backup pod.

#[cfg(test)]
mod tests;

use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;

use super::pod::{self, NAME, NAMESPACE};
use super::resource::ClusterVersion;
use crate::etcd_cluster::given;
use crate::kit::conditions::{self, Condition};
use crate::kit::owner::is_deleting;
use crate::kit::{Custom, Error, Next, pods, sha256};

pub(super) const RECENT_BACKUP: &str = "RecentBackup";
pub(super) const FAILED: &str = "UpgradeBackupFailed";
const STARTED: &str = "ControllerStarted";

/// The upgrade that the ClusterVersion describes.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Request {
    /// Whether it is held back until there is a backup.
    pub is_required: bool,
    pub from: String,
    /// Tells this upgrade's backup from any other's.
    pub key: String,
}

impl Request {
    pub(super) fn of(version: &Custom<ClusterVersion>) -> Result<Self, String> {
        let update = version.spec.as_ref()?.desired_update.as_ref();
        let target = update.and_then(|update| given(&update.image).or(given(&update.version))).unwrap_or("unknown");
        let completed = version.status.history.iter().flatten().find(|it| it.state.as_deref() == Some("Completed"));
        let from = completed.and_then(|update| given(&update.version)).unwrap_or("unknown");
        let accepted = conditions::find(version.status.conditions.as_deref().unwrap_or_default(), "ReleaseAccepted");
        Ok(Self {
            is_required: accepted.is_some_and(|accepted| accepted.status == "False" && says(accepted, RECENT_BACKUP)),
            from: from.to_owned(),
            key: sha256(format!("{}/{from}/{target}", version.uid().unwrap_or_default()))[..12].to_owned(),
        })
    }

    fn tag(&self) -> String {
        format!("(request {})", self.key)
    }
}

/// All of it read live.
pub(super) struct Observed<'a> {
    pub request: &'a Request,
    pub condition: &'a Condition,
    pub pod: Option<&'a Pod>,
    /// The node of the last failed pod.
    pub last_failed_node: Option<&'a str>,
    pub now: Timestamp,
    pub retry_delay: Duration,
    pub time_limit: Duration,
}

/// The condition, if it should be another, is written before the action.
#[derive(Debug, PartialEq)]
pub(super) struct Decision<'a> {
    pub condition: Option<Condition>,
    pub action: Action<'a>,
}

#[derive(Debug, PartialEq)]
pub(super) enum Action<'a> {
    Wait(Next),
    Create,
    /// The pod answers another request.
    DeleteOutdated(&'a Pod),
    DeleteFailed {
        pod: &'a Pod,
        grace_seconds: Option<u32>,
    },
}

pub(super) fn decide<'a>(observed: &Observed<'a>) -> Decision<'a> {
    let Observed { request, condition, .. } = *observed;
    let (condition, action) = match observed.pod {
        _ if condition.status == "True" && says(condition, &request.tag()) => (None, IDLE),
        Some(pod) if pod.annotations().get(pod::REQUEST) == Some(&request.key) => observed.follow(pod),
        _ if !request.is_required => (observed.withdrawal(), IDLE),
        Some(pod) if is_deleting(pod) => (observed.withdrawal(), IDLE),
        Some(pod) => (observed.withdrawal(), Action::DeleteOutdated(pod)),
        None => (observed.withdrawal(), Action::Create),
    };
    Decision { condition, action }
}

const IDLE: Action<'static> = Action::Wait(Next::Idle);

impl<'a> Observed<'a> {
    /// Takes back an answer to some other request.
    fn withdrawal(&self) -> Option<Condition> {
        if self.request.is_required {
            return (self.condition.status == "True").then(|| in_progress(""));
        }
        let has_answered = self.condition.reason.as_deref() != Some(STARTED);
        has_answered.then(|| Condition::new(RECENT_BACKUP, "Unknown", "NoBackupRequested", ""))
    }

    /// Reports on the present request's pod.
    fn follow(&self, pod: &'a Pod) -> (Option<Condition>, Action<'a>) {
        let phase = pods::phase(pod);
        let has_failed = phase == "Failed";
        let deadline = pods::aged(pod, if has_failed { self.retry_delay } else { self.time_limit });
        let is_due = self.request.is_required && phase != "Succeeded" && self.now >= deadline;
        let in_phase = format!("Backup pod phase: {phase:?}");
        let wake = Action::Wait(Next::at(deadline, self.now));

        // A pod that is told to stop may well exit with 0, so the result of one being deleted is never believed.
        if is_deleting(pod) {
            let was_us = is_due && self.last_failed_node == Some(pod::node(pod));
            let outdated = self.withdrawal().filter(|_| self.condition.status == "True");
            return (if was_us { Some(deleted()) } else { outdated }, IDLE);
        }
        match (phase, self.request.is_required) {
            _ if is_due => (None, Action::DeleteFailed { pod, grace_seconds: (!has_failed).then_some(0) }),
            ("Succeeded", _) => (Some(self.success(pod)), IDLE),
            ("Failed", true) => (Some(failure("pod failed within retry duration: delete skipped")), wake),
            ("Failed", false) => (Some(failure(&in_phase)), IDLE),
            (_, true) => (Some(in_progress(&in_phase)), wake),
            (_, false) => (Some(in_progress(&in_phase)), IDLE),
        }
    }

    fn success(&self, pod: &Pod) -> Condition {
        let (directory, node) = (pod::directory(pod).unwrap_or_default(), pod::node(pod));
        let (from, tag) = (&self.request.from, self.request.tag());
        let message = format!("UpgradeBackup pre {from} located at path {directory} on node {node:?} {tag}");
        Condition::new(RECENT_BACKUP, "True", "UpgradeBackupSuccessful", &message)
    }
}

/// The etcd pods whose nodes may take the backup, in the order in which to try them.
pub(super) fn candidates(mut pods: Vec<Pod>, last_failed_node: Option<&str>) -> Vec<Pod> {
    pods.retain(|pod| pod.name_any().starts_with("etcd-") && !pod::node(pod).is_empty());
    pods.sort_by_key(ResourceExt::name_any);
    let failed = pods.iter().rposition(|pod| Some(pod::node(pod)) == last_failed_node);
    pods.rotate_left(failed.map_or(0, |index| index + 1));
    pods
}

/// Why no candidate was fit, given the lookups that failed.
pub(super) fn no_node(lookups: &[String]) -> Error {
    Error::new(if lookups.is_empty() {
        "no valid node found to schedule backup pod".into()
    } else {
        lookups.join("; ")
    })
}

pub(super) fn started() -> Condition {
    Condition::new(RECENT_BACKUP, "Unknown", STARTED, "")
}

pub(super) fn in_progress(message: &str) -> Condition {
    Condition::new(RECENT_BACKUP, "Unknown", "UpgradeBackupInProgress", message)
}

pub(super) fn failure(message: &str) -> Condition {
    Condition::new(RECENT_BACKUP, "False", FAILED, message)
}

pub(super) fn deleted() -> Condition {
    failure(&format!("Successful deletion of failed pod {NAMESPACE}/{NAME}"))
}

pub(super) fn degraded(cause: Option<&Error>) -> Condition {
    let kind = "UpgradeBackupControllerDegraded";
    match cause {
        Some(error) => Condition::new(kind, "True", "Error", &error.to_string()),
        None => Condition::new(kind, "False", "AsExpected", ""),
    }
}

fn says(condition: &Condition, words: &str) -> bool {
    condition.message.as_ref().is_some_and(|message| message.contains(words))
}
