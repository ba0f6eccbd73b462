//! The next step of a restore that has begun. Each step is one write, after which everything is
//! read again.

pub(super) mod admit;
pub(super) mod seed;
#[cfg(test)]
mod tests;

use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod, Service};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::{Resource, ResourceExt};
use serde_json::{Value, json};

use super::resource::{FINALIZER, Phase, Restore, SavedCluster, Status};
use crate::etcd_cluster::{Cluster, RESTORED_BY, given};
use crate::kit::owner::{self, is_deleting, is_owned_by};
use crate::kit::{Next, Policy, merge, pods};

/// How often to look for what the old cluster left. Leftovers are found by owner, and one that has
/// lost its labels is in no watch.
const LEFTOVER_POLL: Next = Next::After(Duration::from_secs(5));
const REPLACED: &str = "cluster was replaced during restore";

/// What a step follows from, all read live.
pub(super) struct Observed {
    pub restore: Restore,
    /// Whatever holds the cluster's name.
    pub cluster: Option<Cluster>,
    /// The pods of the whole namespace, as far as the phase depends on them.
    pub pods: Vec<Pod>,
    pub services: Vec<Service>,
    pub claims: Vec<PersistentVolumeClaim>,
    pub namespace_is_terminating: bool,
    /// Whether this reconcile has proven the backup. An earlier reconcile's proof may be of any
    /// age.
    pub has_read_backup: bool,
    pub now: Timestamp,
    pub seed_retry_delay: Duration,
    pub seed_time_limit: Duration,
    pub curl_image: String,
}

#[derive(Debug, PartialEq)]
pub(super) enum Step<'a> {
    Wait(Next),
    AddFinalizer,
    /// Settle the kept claims, and remove the finalizer.
    Release,
    SetStatus(Box<Status>),
    /// Read the backup through, for a restore that has none in its status or is about to delete the
    /// cluster.
    Prove,
    KeepClaim(&'a PersistentVolumeClaim),
    DeleteCluster,
    /// Delete these pods and Services with no grace period.
    Delete {
        pods: Vec<&'a Pod>,
        services: Vec<&'a Service>,
    },
    CreateCluster(Value),
    CreateSeed(String),
    Unpause,
}

/// What becomes of the claims that a restore kept.
#[derive(Debug, PartialEq)]
pub(super) enum ClaimDisposal {
    /// Delete the claims, as the new cluster has a ready member.
    Delete,
    /// Give the claims back, as the old cluster was not deleted after all.
    ReturnTo(OwnerReference),
    Keep,
}

/// The controller's retry policy. The wait stops growing at that of the fifteenth retry.
pub(super) fn policy() -> Policy {
    Policy {
        longest_retry: Duration::from_millis(81_920),
        ..Policy::default()
    }
}

/// Whether a restore is past the checks of [`admit`], and not finished.
pub(super) fn is_under_way(status: &Status) -> bool {
    !status.is_finished()
        && matches!(
            status.phase,
            Some(Phase::Replacing | Phase::Seeding | Phase::Seeded)
        )
}

pub(super) fn has_finalizer(restore: &Restore) -> bool {
    restore
        .finalizers()
        .iter()
        .any(|finalizer| finalizer == FINALIZER)
}

/// The copy of a cluster from which it is made again.
pub(super) fn saved(cluster: &Cluster) -> SavedCluster {
    SavedCluster {
        uid: cluster.uid(),
        labels: cluster.metadata.labels.clone(),
        annotations: cluster.metadata.annotations.clone(),
        owner_references: cluster.metadata.owner_references.clone(),
        spec: Some(cluster.raw_spec()).filter(|spec| !spec.is_null()),
    }
}

/// What becomes of the claims of a restore that has finished or is being deleted. `cluster` is
/// whatever holds its name.
pub(super) fn claim_disposal(
    restore: &Restore,
    cluster: Option<&Cluster>,
    pods: &[Pod],
) -> ClaimDisposal {
    let status = &restore.status;
    let Some(cluster) = cluster.filter(|cluster| !is_deleting(*cluster)) else {
        return ClaimDisposal::Keep;
    };
    let uid = cluster.uid().unwrap_or_default();
    let has_a_member = pods
        .iter()
        .any(|pod| is_owned_by(pod, &uid) && pods::is_ready(pod) && !is_deleting(pod));
    if status
        .saved_cluster
        .as_ref()
        .is_some_and(|saved| saved.uid == cluster.uid())
    {
        ClaimDisposal::ReturnTo(owner::reference(cluster))
    } else if status.succeeded == Some(true) && status.restored_uid == cluster.uid() && has_a_member
    {
        ClaimDisposal::Delete
    } else {
        ClaimDisposal::Keep
    }
}

pub(super) fn failed(status: &Status, reason: String) -> Status {
    Status {
        phase: Some(Phase::Failed),
        succeeded: Some(false),
        reason: Some(reason),
        ..status.clone()
    }
}

/// The next step of a restore that [`is_under_way`].
pub(super) fn decide(observed: &Observed) -> Step<'_> {
    let restore = &observed.restore;
    match (is_deleting(restore), has_finalizer(restore)) {
        (true, false) => Step::Wait(Next::Idle),
        (true, true) if !observed.owes_the_user_a_cluster() => Step::Release,
        (false, false) => Step::AddFinalizer,
        _ if restore.status.phase == Some(Phase::Replacing) => observed.replace(),
        _ => match observed.restored() {
            None => observed.fail(REPLACED),
            Some(cluster) if restore.status.phase == Some(Phase::Seeded) => {
                observed.complete(cluster)
            }
            Some(cluster) => observed.seed(cluster),
        },
    }
}

impl Observed {
    /// Whether letting a deleted restore go now would lose the spec, or leave a seeded cluster
    /// paused.
    fn owes_the_user_a_cluster(&self) -> bool {
        let is_unfinished = match self.restore.status.phase {
            Some(Phase::Replacing) => self
                .cluster
                .as_ref()
                .is_none_or(|it| self.is_saved(it) && is_deleting(it)),
            Some(Phase::Seeded) => self.restored().is_some_and(is_paused),
            _ => false,
        };
        is_unfinished && !self.namespace_is_terminating
    }

    fn replace(&self) -> Step<'_> {
        let Some(saved) = self
            .restore
            .status
            .saved_cluster
            .as_ref()
            .filter(|saved| saved.spec.is_some())
        else {
            return self.fail("prepare seed failed: status.savedCluster is missing");
        };
        match &self.cluster {
            Some(old) if self.is_saved(old) => self.retire(old),
            Some(new) if new.annotations().get(RESTORED_BY) == self.restore.uid().as_ref() => self
                .advance(|status| {
                    status.phase = Some(Phase::Seeding);
                    status.restored_uid = new.uid();
                    status.seed_attempt = Some(1);
                }),
            Some(_) => self.fail(REPLACED),
            None => {
                let step = self.keep_claims().or_else(|| self.clear(|_| false));
                step.unwrap_or_else(|| Step::CreateCluster(self.new_cluster(saved)))
            }
        }
    }

    fn retire(&self, old: &Cluster) -> Step<'_> {
        let status = &self.restore.status;
        let current = saved(old);
        let has_changed = merge::diff(&json!(status.saved_cluster), &json!(current)).is_some();
        match (admit::validate(old), is_deleting(old)) {
            (Ok(()), _) if has_changed => {
                self.advance(|status| status.saved_cluster = Some(current))
            }
            (_, true) => self.keep_claims().unwrap_or(Step::Wait(Next::Idle)),
            (Ok(()), false) if status.backup.is_none() || !self.has_read_backup => Step::Prove,
            (Ok(()), false) => self.keep_claims().unwrap_or(Step::DeleteCluster),
            (Err(why), false) => self.fail(why),
        }
    }

    /// Takes the claims that garbage collection would delete with the old cluster. `None` if there
    /// are none.
    fn keep_claims(&self) -> Option<Step<'_>> {
        let is_doomed = |claim: &&PersistentVolumeClaim| {
            matches!(claim.owner_references(), [only] if Some(only.uid.as_str()) == self.saved_uid())
                && !is_deleting(*claim)
        };
        self.claims.iter().find(is_doomed).map(Step::KeepClaim)
    }

    /// Deletes, or waits for, what the old cluster owned and the pods that `is_stale` picks. `None`
    /// if all are gone.
    fn clear(&self, is_stale: impl Fn(&Pod) -> bool) -> Option<Step<'_>> {
        let old = self.saved_uid().unwrap_or_default();
        let mut pods: Vec<_> = self
            .pods
            .iter()
            .filter(|pod| is_owned_by(*pod, old) || is_stale(pod))
            .collect();
        let mut services: Vec<_> = self
            .services
            .iter()
            .filter(|service| is_owned_by(*service, old))
            .collect();
        if pods.is_empty() && services.is_empty() {
            return None;
        }
        // Garbage collection gives pods their full grace period; a second delete cuts it short.
        pods.retain(|pod| pod.meta().deletion_grace_period_seconds != Some(0));
        services.retain(|service| !is_deleting(*service));
        let is_all_going = pods.is_empty() && services.is_empty();
        Some(if is_all_going {
            Step::Wait(LEFTOVER_POLL)
        } else {
            Step::Delete { pods, services }
        })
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

    /// A seed that has died before the cluster was handed over is a failed attempt, not a success.
    fn complete(&self, cluster: &Cluster) -> Step<'_> {
        if !is_paused(cluster) {
            return self.advance(|status| {
                status.phase = Some(Phase::Completed);
                status.succeeded = Some(true);
            });
        }
        let has_died = match self.seed_pod() {
            Some(pod) => pods::has_ended(pod) || is_deleting(pod),
            None => self.restore.status.backup.is_some(),
        };
        if has_died {
            self.advance(|status| status.phase = Some(Phase::Seeding))
        } else {
            Step::Unpause
        }
    }

    fn saved_uid(&self) -> Option<&str> {
        given(&self.restore.status.saved_cluster.as_ref()?.uid)
    }

    fn is_saved(&self, cluster: &Cluster) -> bool {
        cluster.metadata.uid.as_deref() == self.saved_uid()
    }

    /// The cluster that this restore made, unless it is gone or going.
    fn restored(&self) -> Option<&Cluster> {
        self.cluster.as_ref().filter(|cluster| {
            cluster.uid() == self.restore.status.restored_uid && !is_deleting(*cluster)
        })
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
    cluster.raw_spec()["paused"] == true
}
