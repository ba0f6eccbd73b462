//! A StatefulSet's pods, and whether the cluster is ready.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::apps::v1::StatefulSet;
use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;

use super::member::{self, Member, is_master, role};
use super::stateful_set::template_hash;
use crate::kit::{owner, workload};
use crate::postgres::resource::TEMPLATE_HASH;

/// A StatefulSet's pods, by ordinal.
pub(in crate::postgres) struct Pods<'a> {
    pub(super) set: &'a StatefulSet,
    pub(super) pods: BTreeMap<i32, &'a Pod>,
}

#[derive(Debug, PartialEq)]
pub(in crate::postgres) enum Readiness {
    Ready,
    /// Several pods say that they are master. That is a fault at once, since a write could go to
    /// the wrong one.
    SeveralMasters(String),
    /// The cluster is not ready, for the reason given.
    NotReady(String),
}

/// Whether Postgres runs, or has run, in one of the pods.
pub(in crate::postgres) fn any_has_a_role(pods: &[Pod]) -> bool {
    pods.iter().any(|pod| role(pod).is_some())
}

/// Whether one of the pods serves as master.
pub(in crate::postgres) fn any_is_master(pods: &[Arc<Pod>]) -> bool {
    pods.iter().any(|pod| is_master(pod))
}

pub(in crate::postgres) fn node_name(pod: &Pod) -> Option<&str> {
    pod.spec.as_ref()?.node_name.as_deref()
}

impl<'a> Pods<'a> {
    /// Picks the StatefulSet's pods from `labelled`. A pod with no controller counts: the
    /// StatefulSet is about to adopt it.
    pub(in crate::postgres) fn of(set: &'a StatefulSet, labelled: &'a [Pod]) -> Self {
        let ours = labelled
            .iter()
            .filter(|pod| !owner::belongs_elsewhere(*pod, set));
        Self {
            set,
            pods: ours
                .filter_map(|pod| Some((workload::ordinal(&pod.name_any(), &set.name_any())?, pod)))
                .collect(),
        }
    }

    /// The pods that the StatefulSet keeps.
    pub(super) fn kept(&self) -> impl Iterator<Item = &'a Pod> + Clone {
        self.pods
            .range(..workload::replicas(self.set))
            .map(|(_, pod)| *pod)
    }

    pub(in crate::postgres) fn master(&self) -> Option<&'a Pod> {
        self.kept().find(|pod| is_master(pod))
    }

    pub(super) fn is_outdated(&self, pod: &Pod) -> bool {
        pod.annotations().get(TEMPLATE_HASH) != template_hash(self.set)
    }

    pub(in crate::postgres) fn readiness(&self) -> Readiness {
        let wanted = workload::replicas(self.set);
        let masters: Vec<_> = self
            .pods
            .values()
            .filter(|pod| is_master(pod))
            .map(|pod| pod.name_any())
            .collect();
        if masters.len() > 1 {
            return Readiness::SeveralMasters(format!(
                "more than one pod claims to be master: {}",
                masters.join(", ")
            ));
        }
        for ordinal in 0..wanted {
            let why = match self.pods.get(&ordinal) {
                None => "does not exist",
                Some(pod) if owner::is_deleting(*pod) => "is still terminating",
                Some(pod) if role(pod).is_none() => "has no role",
                Some(pod) if member::is_down(pod) => "is not ready",
                Some(_) => continue,
            };
            return Readiness::NotReady(format!("pod {}-{ordinal} {why}", self.set.name_any()));
        }
        if wanted == 0 || self.master().is_some() {
            Readiness::Ready
        } else {
            Readiness::NotReady("no pod is master".into())
        }
    }

    pub(in crate::postgres) fn any_is_missing(&self) -> bool {
        (0..workload::replicas(self.set)).any(|ordinal| !self.pods.contains_key(&ordinal))
    }

    /// Whether shrinking to `instances` could stop the member with the newest data before another
    /// has taken over.
    pub(in crate::postgres) fn must_keep_surplus(&self, instances: i32) -> bool {
        instances > 0
            && self
                .pods
                .range(instances..)
                .any(|(_, pod)| Member::of(pod).is_some())
            && !self.pods.range(..instances).any(|(_, pod)| is_master(pod))
    }

    /// When the StatefulSet or a pod was last made, or a pod last told to go.
    pub(in crate::postgres) fn last_change(&self) -> Option<Timestamp> {
        let all = self
            .pods
            .values()
            .map(|pod| &pod.metadata)
            .chain([&self.set.metadata]);
        let changes = all.flat_map(|meta| {
            let grace = SignedDuration::from_secs(meta.deletion_grace_period_seconds.unwrap_or(0));
            let told_to_go = meta
                .deletion_timestamp
                .as_ref()
                .and_then(|time| time.0.checked_sub(grace).ok());
            [
                meta.creation_timestamp.as_ref().map(|time| time.0),
                told_to_go,
            ]
        });
        changes.flatten().max()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::super::testing::{at, patched, pods, set};
    use super::*;

    #[test]
    fn ready_is_every_pod_with_a_role_and_one_master() {
        let not = |why: &str| Readiness::NotReady(why.into());
        for (replicas, described, expected) in [
            (2, &["replica", "master"][..], Readiness::Ready),
            (1, &["master", "master dying"], Readiness::Ready),
            (0, &[], Readiness::Ready),
            (2, &["master"], not("pod db-1 does not exist")),
            (
                2,
                &["master", "replica foreign"],
                not("pod db-1 does not exist"),
            ),
            (
                2,
                &["master", "replica dying"],
                not("pod db-1 is still terminating"),
            ),
            (2, &["master", "starting"], not("pod db-1 has no role")),
            (2, &["master down", "master"], not("pod db-0 is not ready")),
            (1, &["replica", "master"], not("no pod is master")),
            (
                3,
                &["master", "master"],
                Readiness::SeveralMasters(
                    "more than one pod claims to be master: db-0, db-1".into(),
                ),
            ),
        ] {
            assert_eq!(
                Pods::of(&set(replicas), &pods(described)).readiness(),
                expected,
                "{described:?}"
            );
        }
        assert_eq!(
            [1, 2].map(|replicas| Pods::of(&set(replicas), &pods(&["master"])).any_is_missing()),
            [false, true]
        );
        assert_eq!(
            [&["starting"], &["replica"]].map(|described| any_has_a_role(&pods(described))),
            [false, true]
        );
    }

    #[test]
    fn surplus_members_stay_until_a_pod_that_remains_is_master() {
        let keeps = |instances, described: &[&str]| {
            Pods::of(&set(2), &pods(described)).must_keep_surplus(instances)
        };
        assert!(keeps(1, &["replica", "master"]) && keeps(1, &["replica", "stopping"]));
        assert!(!keeps(1, &["master", "replica"]) && !keeps(0, &["replica", "master"]));
        assert!(!keeps(1, &["starting", "starting unrecorded"]));
    }

    #[test]
    fn the_wait_counts_from_the_last_change() {
        let newer: Pod = patched(
            &pods(&["master"])[0],
            json!({"metadata": {"creationTimestamp": at(200)}}),
        );
        let since = |pods: &[Pod]| Pods::of(&set(1), pods).last_change();
        assert_eq!(
            [since(&[]), since(&[newer]), since(&pods(&["master dying"]))],
            [100, 200, 500].map(|s| Some(at(s)))
        );
    }
}
