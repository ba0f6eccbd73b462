//! A cluster's status. What it says of members and availability follows the pods on every path,
//! also when etcd does not answer and when the operator may not act.

use std::sync::Arc;

use jiff::Timestamp;
use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;

use super::Observed;
use crate::etcd_cluster::children::{CLIENT_PORT, service_names};
use crate::etcd_cluster::resource::{Members, Phase, Status};
use crate::kit::conditions::{self, Condition};
use crate::kit::owner::is_deleting;
use crate::kit::{pods, stamp};
use crate::outside::etcd::Member;

const AVAILABLE: &str = "Available";
const SCALING: &str = "Scaling";

/// The status of a valid cluster.
pub(super) fn status(observed: &Observed<'_>) -> Status {
    let [client_service, _] = service_names(&observed.cluster.name_any());
    let status = Status {
        phase: Some(observed.phase()),
        reason: None,
        control_paused: observed.spec.is_paused().then_some(true),
        service_name: Some(client_service),
        client_port: Some(CLIENT_PORT),
        ..observed.cluster.status.clone()
    };
    if observed.spec.is_paused() {
        // A pause also quiets the status, for as long as the cluster stays available.
        let fresh = from_pods(status.clone(), &observed.pods, observed.now);
        return if is_available(&status) && is_available(&fresh) {
            status
        } else {
            fresh
        };
    }
    let mut report = Report::new(status, &observed.pods, observed.now);
    match &observed.members {
        _ if observed.phase() == Phase::Creating => {}
        Some(Ok(members)) => report.take_list(observed, members),
        Some(Err(why)) => report.take_failure(observed, why),
        None => report.take_pods(observed),
    }
    report.status
}

/// Brings the members and the availability in `status` up to date, for a cluster whose etcd is not
/// asked.
pub(in crate::etcd_cluster) fn from_pods(
    status: Status,
    pods: &[Arc<Pod>],
    now: Timestamp,
) -> Status {
    let mut report = Report::new(status, pods, now);
    if report.status.members.is_some() || is_available(&report.status) {
        let count = report.count_pods();
        report.availability(count);
    }
    report.status
}

/// Whether etcd has ever given a member list: that makes a cluster either complete or scaling.
pub(super) fn has_answered(status: &Status) -> bool {
    status.current_version.is_some() || conditions::find(&status.conditions, SCALING).is_some()
}

/// Whether the one member `first` was pending when last seen, and never seen otherwise. A pod that
/// runs or ends leaves a condition or a version in the status, whether or not etcd answers.
pub(super) fn awaits_only(status: &Status, first: &str) -> bool {
    status.conditions.is_empty()
        && status.current_version.is_none()
        && status
            .members
            .as_ref()
            .is_some_and(|members| members.ready.is_empty() && members.unready == [first])
}

fn is_available(status: &Status) -> bool {
    conditions::find(&status.conditions, AVAILABLE)
        .is_some_and(|condition| condition.status == "True")
}

#[derive(Clone, Copy)]
struct Count {
    members: usize,
    /// The members that run or may yet.
    alive: usize,
    ready: usize,
}

struct Report<'a> {
    status: Status,
    /// The pods that are not being deleted.
    pods: Vec<&'a Pod>,
    now: Timestamp,
}

impl<'a> Report<'a> {
    fn new(status: Status, pods: &'a [Arc<Pod>], now: Timestamp) -> Self {
        Self {
            status,
            pods: pods
                .iter()
                .map(Arc::as_ref)
                .filter(|pod| !is_deleting(*pod))
                .collect(),
            now,
        }
    }

    fn take_list(&mut self, observed: &Observed<'_>, members: &[Member]) {
        let desired = observed.spec.size();
        let mut count = self.count(
            members
                .iter()
                .map(|member| member.host_label().to_owned())
                .collect(),
        );
        let joining: Vec<_> = members
            .iter()
            .filter(|member| observed.is_joining(member))
            .collect();
        count.alive += joining
            .iter()
            .filter(|member| !self.is_alive(member.host_label()))
            .count();
        self.status.size = Some(members.len());
        if members.len() == desired
            && members
                .iter()
                .all(|member| member.has_started() && observed.runs(member))
        {
            self.status.current_version = Some(
                observed
                    .running_version()
                    .unwrap_or(observed.spec.version(None))
                    .into(),
            );
        }
        self.availability(count);
        let current = if members.len() > desired {
            members.len()
        } else {
            members.len() - joining.len()
        };
        if count.alive > count.members / 2 || current == desired {
            self.scaling(current, desired);
        }
    }

    /// Reports that etcd gave no member list. The pods may all be ready while the operator cannot
    /// reach etcd, so availability is then unknown.
    fn take_failure(&mut self, observed: &Observed<'_>, why: &str) {
        let count = self.count_pods();
        let available = if count.ready > count.members / 2 {
            "Unknown"
        } else {
            "False"
        };
        self.set(AVAILABLE, available, "Member list failed", why);
        self.status.reason = Some(format!("failed to list members: {why}"));
        self.follow_scaling(observed, count);
    }

    fn take_pods(&mut self, observed: &Observed<'_>) {
        let count = self.count_pods();
        if observed.has_pending_pod() {
            self.status.size = Some(count.members);
        }
        self.availability(count);
        self.follow_scaling(observed, count);
    }

    /// Reports the pods as the members. Members whose pods are gone still count towards the quorum.
    fn count_pods(&mut self) -> Count {
        let count = self.count(self.pods.iter().map(|pod| pod.name_any()).collect());
        Count {
            members: count.members.max(self.status.size.unwrap_or(0)),
            ..count
        }
    }

    /// Reports `names` as the members.
    fn count(&mut self, mut names: Vec<String>) -> Count {
        names.sort();
        let members = names.len();
        let alive = names.iter().filter(|name| self.is_alive(name)).count();
        let (ready, unready): (Vec<_>, _) = names
            .into_iter()
            .partition(|name| self.pod(name).is_some_and(pods::is_ready));
        let count = Count {
            members,
            alive,
            ready: ready.len(),
        };
        self.status.members = Some(Members { ready, unready });
        count
    }

    fn pod(&self, name: &str) -> Option<&Pod> {
        self.pods.iter().copied().find(|pod| pod.name_any() == name)
    }

    fn is_alive(&self, name: &str) -> bool {
        self.pod(name).is_some_and(|pod| !pods::has_ended(pod))
    }

    /// Reports whether the cluster is available. One that is still growing to its size for the
    /// first time is not called available.
    fn availability(&mut self, count: Count) {
        if count.alive <= count.members / 2 {
            self.set(
                AVAILABLE,
                "False",
                "Quorum lost",
                "Too few members run. Restore the cluster from a backup.",
            );
        } else if self.status.current_version.is_none() && !is_available(&self.status) {
            conditions::remove(&mut self.status.conditions, AVAILABLE);
        } else if count.ready <= count.members / 2 {
            self.set(
                AVAILABLE,
                "False",
                "Members not ready",
                "No majority of the members is ready.",
            );
        } else {
            self.set(AVAILABLE, "True", "Cluster available", "");
        }
    }

    /// Updates the report of a scaling. Without a member list no scaling begins, but one that is
    /// reported follows the spec.
    fn follow_scaling(&mut self, observed: &Observed<'_>, count: Count) {
        if conditions::find(&self.status.conditions, SCALING).is_some() {
            let pending = self
                .pods
                .iter()
                .filter(|pod| pods::phase(pod) == "Pending")
                .count();
            self.scaling(count.members - pending, observed.spec.size());
        }
    }

    fn scaling(&mut self, current: usize, desired: usize) {
        if current == desired {
            return conditions::remove(&mut self.status.conditions, SCALING);
        }
        let reason = if current < desired {
            "Scaling up"
        } else {
            "Scaling down"
        };
        self.set(
            SCALING,
            "True",
            reason,
            &format!("Current cluster size: {current}, desired cluster size: {desired}"),
        );
    }

    fn set(&mut self, kind: &str, status: &str, reason: &str, message: &str) {
        let last_update_time = Some(stamp(self.now));
        let wanted = Condition {
            last_update_time,
            ..Condition::new(kind, status, reason, message)
        };
        if conditions::set(&mut self.status.conditions, wanted, self.now) {
            self.status
                .conditions
                .sort_by_key(|condition| condition.r#type != AVAILABLE);
        }
    }
}
