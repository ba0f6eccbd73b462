//! What the `RecentBackup` condition should say, and what should happen to the backup pod.

mod request;
#[cfg(test)]
mod tests;

use jiff::Timestamp;
use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;

pub(super) use self::request::Request;
use self::request::TAG_START;
use super::pod::{self, NAMESPACE};
use crate::Settings;
use crate::kit::conditions::Condition;
use crate::kit::owner::is_deleting;
use crate::kit::{Error, Next, pods};

pub(super) const RECENT_BACKUP: &str = "RecentBackup";
pub(super) const FAILED: &str = "UpgradeBackupFailed";
pub(super) const NOT_OURS: &str = "BackupPodNotOurs";
const STARTED: &str = "ControllerStarted";
const IN_PROGRESS: &str = "UpgradeBackupInProgress";
const NOT_REQUESTED: &str = "NoBackupRequested";

/// What a decision follows from, all read live.
pub(super) struct Observed<'a> {
    pub request: &'a Request,
    pub condition: &'a Condition,
    pub pod: Option<&'a Pod>,
    /// The node of the last failed pod.
    pub last_failed_node: Option<&'a str>,
    pub now: Timestamp,
    pub settings: &'a Settings,
}

/// A condition and an action. The condition, if it should be another, is written before the action.
#[derive(Debug, PartialEq)]
pub(super) struct Decision<'a> {
    pub condition: Option<Condition>,
    pub action: Action<'a>,
}

#[derive(Debug, PartialEq)]
pub(super) enum Action<'a> {
    Wait(Next),
    Create,
    /// Somebody else's pod holds the name.
    StandBy(&'a Pod),
    /// The pod answers another request, has not started with images that are no longer wanted, or
    /// does not go.
    DeleteOutdated {
        pod: &'a Pod,
        grace_seconds: Option<u32>,
    },
    DeleteFailed {
        pod: &'a Pod,
        grace_seconds: Option<u32>,
    },
}

pub(super) fn decide<'a>(observed: &Observed<'a>) -> Decision<'a> {
    let Observed {
        request, condition, ..
    } = *observed;
    let (condition, action) = match observed.pod {
        _ if condition.status == "True" && says(condition, &request.tag()) => (None, IDLE),
        Some(pod) if !pod::is_ours(pod) => observed.stand_by(pod),
        Some(pod) if request.is_required && observed.is_stuck(pod) => (
            observed.withdrawal(),
            Action::DeleteOutdated {
                pod,
                grace_seconds: Some(0),
            },
        ),
        Some(pod) if pod.annotations().get(pod::REQUEST) == Some(&request.key) => {
            observed.follow(pod)
        }
        _ if !request.is_required => (observed.withdrawal(), IDLE),
        Some(pod) if is_deleting(pod) => (observed.withdrawal(), IDLE),
        Some(pod) => (
            observed.withdrawal(),
            Action::DeleteOutdated {
                pod,
                grace_seconds: None,
            },
        ),
        None => (observed.withdrawal(), Action::Create),
    };
    Decision { condition, action }
}

const IDLE: Action<'static> = Action::Wait(Next::Idle);

/// What takes the place of an approval that we gave to another request. That needs no look at the
/// pod.
pub(super) fn revocation(request: &Request, condition: &Condition) -> Option<Condition> {
    let is_outdated = condition.status == "True"
        && says(condition, TAG_START)
        && !says(condition, &request.tag());
    is_outdated.then(|| {
        if request.is_required {
            in_progress("")
        } else {
            not_requested()
        }
    })
}

impl<'a> Observed<'a> {
    fn reason(&self) -> &str {
        self.condition.reason.as_deref().unwrap_or_default()
    }

    /// Takes back what the condition says of some other request, or of a pod that no longer runs.
    fn withdrawal(&self) -> Option<Condition> {
        if !self.request.is_required {
            return (self.reason() != STARTED).then(not_requested);
        }
        let tells_of_a_pod = self.reason() == IN_PROGRESS && self.condition.message.is_some();
        let is_untrue =
            self.condition.status == "True" || [NOT_REQUESTED, NOT_OURS].contains(&self.reason());
        (is_untrue || tells_of_a_pod).then(|| in_progress(""))
    }

    /// Leaves another's pod alone. Up to 4.14 that is the pod of OpenShift's own controller, whose
    /// reports on the condition are left alone too, or the two controllers would overwrite each
    /// other without end.
    fn stand_by(&self, pod: &'a Pod) -> (Option<Condition>, Action<'a>) {
        let is_our_report = [STARTED, NOT_REQUESTED, NOT_OURS].contains(&self.reason())
            || says(self.condition, TAG_START)
            || self.condition.message.is_none()
            || !self.request.has_own_controller;
        if self.request.is_required {
            (is_our_report.then(|| not_ours(pod)), Action::StandBy(pod))
        } else {
            (self.withdrawal().filter(|_| is_our_report), IDLE)
        }
    }

    /// Whether the pod is past both its time limit and its grace period, as one on a dead node
    /// stays for ever.
    fn is_stuck(&self, pod: &Pod) -> bool {
        let has_grace = pod
            .metadata
            .deletion_grace_period_seconds
            .is_some_and(|seconds| seconds > 0);
        let is_overdue = pod
            .metadata
            .deletion_timestamp
            .as_ref()
            .is_some_and(|end| self.now >= end.0);
        has_grace && is_overdue && self.now >= pods::aged(pod, self.settings.backup_pod_time_limit)
    }

    /// Reports on the present request's pod.
    fn follow(&self, pod: &'a Pod) -> (Option<Condition>, Action<'a>) {
        let phase = pods::phase(pod);
        let has_failed = phase == "Failed";
        let limit = if has_failed {
            self.settings.backup_pod_retry_delay
        } else {
            self.settings.backup_pod_time_limit
        };
        let deadline = pods::aged(pod, limit);
        let is_due = self.request.is_required && phase != "Succeeded" && self.now >= deadline;
        let in_phase = format!("Backup pod phase: {phase:?}");
        let wake = Action::Wait(Next::at(deadline, self.now));

        // A pod that is told to stop may well exit with 0, so the result of one being deleted is
        // never believed.
        if is_deleting(pod) {
            let was_us = is_due && self.last_failed_node == Some(pod::node(pod));
            let outdated = self
                .withdrawal()
                .filter(|_| self.request.is_required || self.condition.status == "True");
            return (if was_us { Some(deleted(pod)) } else { outdated }, IDLE);
        }
        match (phase, self.request.is_required) {
            _ if is_due => (
                None,
                Action::DeleteFailed {
                    pod,
                    grace_seconds: (!has_failed).then_some(0),
                },
            ),
            ("Pending", true) if pod::has_outdated_images(pod, self.settings) => (
                self.withdrawal(),
                Action::DeleteOutdated {
                    pod,
                    grace_seconds: None,
                },
            ),
            ("Succeeded", _) => (Some(self.success(pod)), IDLE),
            ("Failed", true) => (
                Some(failure("pod failed within retry duration: delete skipped")),
                wake,
            ),
            ("Failed", false) => (Some(failure(&in_phase)), IDLE),
            (_, true) => (Some(in_progress(&in_phase)), wake),
            (_, false) => (Some(in_progress(&in_phase)), IDLE),
        }
    }

    fn success(&self, pod: &Pod) -> Condition {
        let directory = pod::directory(pod).unwrap_or_default();
        let node = pod::node(pod);
        let from = &self.request.from;
        let tag = self.request.tag();
        let caveat = if self.request.is_unheld {
            " (the update cannot be held, so it may have begun)"
        } else {
            ""
        };
        let message = format!(
            "UpgradeBackup pre {from}{caveat} located at path {directory} on node {node:?} {tag}"
        );
        Condition::new(RECENT_BACKUP, "True", "UpgradeBackupSuccessful", &message)
    }
}

/// The etcd pods whose nodes may take the backup, in the order in which to try them.
pub(super) fn candidates(mut pods: Vec<Pod>, last_failed_node: Option<&str>) -> Vec<Pod> {
    pods.retain(|pod| pod.name_any().starts_with("etcd-") && !pod::node(pod).is_empty());
    pods.sort_by_key(ResourceExt::name_any);
    let failed = pods
        .iter()
        .rposition(|pod| Some(pod::node(pod)) == last_failed_node);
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
    Condition::new(RECENT_BACKUP, "Unknown", IN_PROGRESS, message)
}

pub(super) fn failure(message: &str) -> Condition {
    Condition::new(RECENT_BACKUP, "False", FAILED, message)
}

pub(super) fn deleted(pod: &Pod) -> Condition {
    failure(&format!(
        "Successful deletion of failed pod {NAMESPACE}/{}",
        pod.name_any()
    ))
}

pub(super) fn not_ours(pod: &Pod) -> Condition {
    let message = format!(
        "Pod {NAMESPACE}/{} is not this operator's, and is left alone",
        pod.name_any()
    );
    Condition::new(RECENT_BACKUP, "Unknown", NOT_OURS, &message)
}

fn not_requested() -> Condition {
    Condition::new(RECENT_BACKUP, "Unknown", NOT_REQUESTED, "")
}

pub(super) fn degraded(cause: Option<&Error>) -> Condition {
    let kind = "UpgradeBackupControllerDegraded";
    match cause {
        Some(error) => Condition::new(kind, "True", "Error", &error.to_string()),
        None => Condition::new(kind, "False", "AsExpected", ""),
    }
}

fn says(condition: &Condition, words: &str) -> bool {
    condition
        .message
        .as_ref()
        .is_some_and(|message| message.contains(words))
}
