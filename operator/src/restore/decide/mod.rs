//! The next step of a restore that has begun. Each step is one write, after which everything is read again.

pub(super) mod admit;
#[cfg(test)]
mod tests;

use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::api::core::v1::{Pod, Service};
use kube::{Resource, ResourceExt};
use serde_json::{Value, json};

use super::resource::{FINALIZER, Phase, Restore, SavedCluster, Status};
use crate::etcd_cluster::{Cluster, RESTORED_BY, first_member_name, given};
use crate::kit::owner::{is_deleting, is_owned_by};
use crate::kit::{Next, Policy, merge, pods};

const SEED_ATTEMPTS: u32 = 3;
/// Leftovers are found by owner, and one that has lost its labels is in no watch.
const LEFTOVER_POLL: Next = Next::After(Duration::from_secs(5));
const REPLACED: &str = "cluster was replaced during restore";

/// All of it read live.
pub(super) struct Observed {
    pub restore: Restore,
    /// Whatever holds the cluster's name.
    pub cluster: Option<Cluster>,
    /// Of the whole namespace, as far as the phase depends on them.
    pub pods: Vec<Pod>,
    pub services: Vec<Service>,
    pub namespace_is_terminating: bool,
    pub now: Timestamp,
    pub seed_retry_delay: Duration,
}

#[derive(Debug, PartialEq)]
pub(super) enum Step<'a> {
    Wait(Next),
    AddFinalizer,
    RemoveFinalizer,
    SetStatus(Box<Status>),
    DeleteCluster,
    /// With no grace period.
    Delete {
        pods: Vec<&'a Pod>,
        services: Vec<&'a Service>,
    },
    CreateCluster(Value),
    CreateSeed(String),
    Unpause,
}

/// The wait stops growing at that of the fifteenth retry.
pub(super) fn policy() -> Policy {
    Policy { longest_retry: Duration::from_millis(81_920), ..Policy::default() }
}

/// Whether a restore is past the checks of [`admit`], and not finished.
pub(super) fn is_under_way(status: &Status) -> bool {
    !status.is_finished() && matches!(status.phase, Some(Phase::Replacing | Phase::Seeding | Phase::Seeded))
}

pub(super) fn has_finalizer(restore: &Restore) -> bool {
    restore.finalizers().iter().any(|finalizer| finalizer == FINALIZER)
}

/// The status that begins a restore, or that saves the cluster again.
pub(super) fn replacing(cluster: &Cluster) -> Status {
    let saved = SavedCluster {
        uid: cluster.uid(),
        labels: cluster.metadata.labels.clone(),
        annotations: cluster.metadata.annotations.clone(),
        owner_references: cluster.metadata.owner_references.clone(),
        spec: cluster.raw.get("spec").cloned(),
    };
    Status { phase: Some(Phase::Replacing), saved_cluster: Some(saved), ..Status::default() }
}

pub(super) fn failed(status: &Status, reason: String) -> Status {
    Status { phase: Some(Phase::Failed), succeeded: Some(false), reason: Some(reason), ..status.clone() }
}

/// For a restore that [`is_under_way`].
pub(super) fn decide(observed: &Observed) -> Step<'_> {
    let restore = &observed.restore;
    match (is_deleting(restore), has_finalizer(restore)) {
        (true, false) => Step::Wait(Next::Idle),
        (true, true) if !observed.owes_the_user_a_cluster() => Step::RemoveFinalizer,
        (false, false) => Step::AddFinalizer,
        _ if restore.status.phase == Some(Phase::Replacing) => observed.replace(),
        _ => match observed.restored() {
            None => observed.fail(REPLACED),
            Some(cluster) if restore.status.phase == Some(Phase::Seeded) => observed.complete(cluster),
            Some(cluster) => observed.seed(cluster),
        },
    }
}

impl Observed {
    /// Whether letting a deleted restore go now would lose the spec, or leave a seeded cluster paused.
    fn owes_the_user_a_cluster(&self) -> bool {
        let is_unfinished = match self.restore.status.phase {
            Some(Phase::Replacing) => self.cluster.as_ref().is_none_or(|it| self.is_saved(it) && is_deleting(it)),
            Some(Phase::Seeded) => self.restored().is_some_and(is_paused),
            _ => false,
        };
        is_unfinished && !self.namespace_is_terminating
    }

    fn replace(&self) -> Step<'_> {
        let Some(saved) = self.restore.status.saved_cluster.as_ref().filter(|saved| saved.spec.is_some()) else {
            return self.fail("prepare seed failed: status.savedCluster is missing");
        };
        match &self.cluster {
            Some(old) if self.is_saved(old) => self.retire(old),
            Some(new) if new.annotations().get(RESTORED_BY) == self.restore.uid().as_ref() => self.advance(|status| {
                (status.phase, status.restored_uid, status.seed_attempt) = (Some(Phase::Seeding), new.uid(), Some(1));
            }),
            Some(_) => self.fail(REPLACED),
            None => self.clear(|_| false).unwrap_or_else(|| Step::CreateCluster(self.new_cluster(saved))),
        }
    }

    fn retire(&self, old: &Cluster) -> Step<'_> {
        let wanted = replacing(old);
        let has_changed =
            merge::diff(&json!(self.restore.status.saved_cluster), &json!(wanted.saved_cluster)).is_some();
        match (admit::validate(old), is_deleting(old)) {
            (Ok(()), _) if has_changed => Step::SetStatus(Box::new(wanted)),
            (_, true) => Step::Wait(Next::Idle),
            (Ok(()), false) => Step::DeleteCluster,
            (Err(why), false) => self.fail(why),
        }
    }

    /// Deletes, or waits for, what the old cluster owned and the pods that `is_stale` picks. `None` if all are gone.
    fn clear(&self, is_stale: impl Fn(&Pod) -> bool) -> Option<Step<'_>> {
        let old = self.saved_uid().unwrap_or_default();
        let mut pods: Vec<_> = self.pods.iter().filter(|pod| is_owned_by(*pod, old) || is_stale(pod)).collect();
        let mut services: Vec<_> = self.services.iter().filter(|service| is_owned_by(*service, old)).collect();
        if pods.is_empty() && services.is_empty() {
            return None;
        }
        // Garbage collection gives pods their full grace period; a second delete cuts it short.
        pods.retain(|pod| pod.meta().deletion_grace_period_seconds != Some(0));
        services.retain(|service| !is_deleting(*service));
        let is_all_going = pods.is_empty() && services.is_empty();
        Some(if is_all_going { Step::Wait(LEFTOVER_POLL) } else { Step::Delete { pods, services } })
    }

    fn new_cluster(&self, saved: &SavedCluster) -> Value {
        let mut annotations = saved.annotations.clone().unwrap_or_default();
        annotations.insert(RESTORED_BY.into(), self.restore.uid().unwrap_or_default());
        let metadata = kube::api::ObjectMeta {
            name: self.restore.metadata.name.clone(),
            namespace: self.restore.namespace(),
            labels: saved.labels.clone(),
            annotations: Some(annotations),
            owner_references: saved.owner_references.clone(),
            ..Default::default()
        };
        let mut cluster = json!({"metadata": metadata, "spec": saved.spec});
        json_patch::merge(&mut cluster, &json!({"spec": {"paused": true}}));
        cluster
    }

    fn seed(&self, cluster: &Cluster) -> Step<'_> {
        let uid = cluster.uid().unwrap_or_default();
        let attempt = self.restore.status.seed_attempt.unwrap_or(1).min(SEED_ATTEMPTS);
        let earlier: Vec<_> = (1..attempt).map(|attempt| self.seed_name(attempt)).collect();
        if let Some(step) = self.clear(|pod| is_owned_by(pod, &uid) && earlier.contains(&pod.name_any())) {
            return step;
        }
        let name = self.seed_name(attempt);
        let Some(pod) = self.pods.iter().find(|pod| pod.name_any() == name) else { return Step::CreateSeed(name) };
        let retry_at = pods::aged(pod, self.seed_retry_delay);
        if !is_owned_by(pod, &uid) {
            self.fail(format!("seed member failed: the pod {name} belongs to someone else"))
        } else if is_deleting(pod) {
            Step::Wait(Next::Idle)
        } else if pods::is_ready(pod) {
            self.advance(|status| status.phase = Some(Phase::Seeded))
        } else if !pods::has_ended(pod) {
            Step::Wait(Next::Idle)
        } else if attempt == SEED_ATTEMPTS {
            self.fail(format!("seed member failed: {}", last_words(pod)))
        } else if self.now < retry_at {
            Step::Wait(Next::at(retry_at, self.now))
        } else {
            self.advance(|status| status.seed_attempt = Some(attempt + 1))
        }
    }

    fn complete(&self, cluster: &Cluster) -> Step<'_> {
        if is_paused(cluster) {
            return Step::Unpause;
        }
        self.advance(|status| (status.phase, status.succeeded) = (Some(Phase::Completed), Some(true)))
    }

    fn seed_name(&self, attempt: u32) -> String {
        first_member_name(&self.restore.name_any(), &format!("{}/{attempt}", self.restore.uid().unwrap_or_default()))
    }

    fn saved_uid(&self) -> Option<&str> {
        given(&self.restore.status.saved_cluster.as_ref()?.uid)
    }

    fn is_saved(&self, cluster: &Cluster) -> bool {
        cluster.metadata.uid.as_deref() == self.saved_uid()
    }

    /// The cluster that this restore made, unless it is gone or going.
    fn restored(&self) -> Option<&Cluster> {
        self.cluster
            .as_ref()
            .filter(|cluster| cluster.uid() == self.restore.status.restored_uid && !is_deleting(*cluster))
    }

    fn advance(&self, change: impl FnOnce(&mut Status)) -> Step<'_> {
        let mut status = self.restore.status.clone();
        change(&mut status);
        Step::SetStatus(Box::new(status))
    }

    fn fail(&self, reason: impl Into<String>) -> Step<'_> {
        Step::SetStatus(Box::new(failed(&self.restore.status, reason.into())))
    }
}

fn is_paused(cluster: &Cluster) -> bool {
    cluster.raw["spec"]["paused"] == true
}

/// What the container that failed left as its termination message, or else what the pod's status says.
fn last_words(pod: &Pod) -> String {
    let status = pod.status.clone().unwrap_or_default();
    let containers = status.init_container_statuses.into_iter().chain(status.container_statuses).flatten();
    let mut ends = containers.filter_map(|container| Some((container.name, container.state?.terminated?)));
    match ends.find(|(_, end)| end.exit_code != 0) {
        Some((name, end)) => match given(&end.message).or(given(&status.message)) {
            Some(message) => format!("{name}: {}", message.trim()),
            None => format!("{name}: exit code {}", end.exit_code),
        },
        None => status.message.unwrap_or_else(|| format!("the pod ended in phase {}", pods::phase(pod))),
    }
}
