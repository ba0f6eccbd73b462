//! Whether the cluster is ready, and which pod restarts next.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::apps::v1::StatefulSet;
use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;

use super::stateful_set::template_hash;
use crate::kit::{owner, workload};
use crate::postgres::resource::{ROLE, TEMPLATE_HASH};

/// A StatefulSet's pods, by ordinal.
pub(in crate::postgres) struct Pods<'a> {
    set: &'a StatefulSet,
    pods: BTreeMap<i32, &'a Pod>,
}

#[derive(Debug, PartialEq)]
pub(in crate::postgres) enum Readiness {
    Ready,
    /// A fault at once, since a write could go to the wrong one.
    SeveralMasters(String),
    /// Why not.
    NotReady(String),
}

#[derive(Debug, PartialEq)]
pub(in crate::postgres) enum Roll<'a> {
    Done,
    Restart(&'a Pod),
    /// A restart is due, but not safe yet. Says what for.
    Wait(&'static str),
}

fn role(pod: &Pod) -> Option<&str> {
    pod.labels().get(ROLE).map(String::as_str).filter(|role| ["master", "replica"].contains(role))
}

fn is_master(pod: &Pod) -> bool {
    role(pod) == Some("master")
}

/// Whether Postgres runs, or has run, in one of these.
pub(in crate::postgres) fn any_has_a_role(pods: &[Pod]) -> bool {
    pods.iter().any(|pod| role(pod).is_some())
}

impl<'a> Pods<'a> {
    /// A pod with no controller counts: the StatefulSet is about to adopt it.
    pub(in crate::postgres) fn of(set: &'a StatefulSet, labelled: &'a [Pod]) -> Self {
        let ours = labelled.iter().filter(|pod| !owner::belongs_elsewhere(*pod, set));
        Self {
            set,
            pods: ours.filter_map(|pod| Some((workload::ordinal(&pod.name_any(), &set.name_any())?, pod))).collect(),
        }
    }

    pub(in crate::postgres) fn readiness(&self) -> Readiness {
        let wanted = workload::replicas(self.set);
        let masters = self.pods.values().filter(|pod| is_master(pod) && !owner::is_deleting(**pod));
        let masters: Vec<_> = masters.map(|pod| pod.name_any()).collect();
        if masters.len() > 1 {
            return Readiness::SeveralMasters(format!("more than one pod claims to be master: {}", masters.join(", ")));
        }
        for ordinal in 0..wanted {
            let why = match self.pods.get(&ordinal) {
                None => "does not exist",
                Some(pod) if owner::is_deleting(*pod) => "is still terminating",
                Some(pod) if role(pod).is_none() => "has no role",
                Some(_) => continue,
            };
            return Readiness::NotReady(format!("pod {}-{ordinal} {why}", self.set.name_any()));
        }
        if wanted == 0 || self.pods.range(..wanted).any(|(_, pod)| is_master(pod)) {
            Readiness::Ready
        } else {
            Readiness::NotReady("no pod is master".into())
        }
    }

    pub(in crate::postgres) fn any_is_missing(&self) -> bool {
        (0..workload::replicas(self.set)).any(|ordinal| !self.pods.contains_key(&ordinal))
    }

    /// When the StatefulSet or a pod was last made, or a pod last told to go.
    pub(in crate::postgres) fn last_change(&self) -> Option<Timestamp> {
        let all = self.pods.values().map(|pod| &pod.metadata).chain([&self.set.metadata]);
        let changes = all.flat_map(|meta| {
            let grace = SignedDuration::from_secs(meta.deletion_grace_period_seconds.unwrap_or(0));
            let told_to_go = meta.deletion_timestamp.as_ref().and_then(|time| time.0.checked_sub(grace).ok());
            [meta.creation_timestamp.as_ref().map(|time| time.0), told_to_go]
        });
        changes.flatten().max()
    }

    /// For a cluster that is ready: replicas go by ordinal, and the master last.
    pub(in crate::postgres) fn roll(&self) -> Roll<'a> {
        let wanted = workload::replicas(self.set);
        let old = self.pods.range(..wanted).map(|(_, pod)| *pod);
        let old = old.filter(|pod| pod.annotations().get(TEMPLATE_HASH) != template_hash(self.set));
        match old.min_by_key(|pod| is_master(pod)) {
            None => Roll::Done,
            Some(_) if self.pods.range(wanted..).next().is_some() => Roll::Wait("a surplus pod has not gone"),
            // The pod would come back from the old template, and have to go again.
            Some(_) if workload::is_stale(self.set) => Roll::Wait("the StatefulSet's new template is not observed yet"),
            Some(pod) => Roll::Restart(pod),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::super::testing::{at, controlled_by, object, patched};
    use super::*;

    fn set(replicas: i32) -> StatefulSet {
        object(json!({
            "metadata": {"name": "db", "uid": "set", "generation": 2, "creationTimestamp": at(100)},
            "spec": {"replicas": replicas, "template": {"metadata": {"annotations": {TEMPLATE_HASH: "new"}}}},
            "status": {"observedGeneration": 2},
        }))
    }

    /// Each is a role, then maybe `old`, `dying` or `foreign`.
    fn pods(descriptions: &[&str]) -> Vec<Pod> {
        let pod = |(ordinal, text): (usize, &&str)| {
            let when = |word, value: Value| if text.contains(word) { value } else { Value::Null };
            object(json!({"metadata": {
                "name": format!("db-{ordinal}"),
                "labels": {ROLE: text.split(' ').next()},
                "annotations": {TEMPLATE_HASH: if text.contains("old") { "old" } else { "new" }},
                "deletionTimestamp": when("dying", json!(at(530))),
                "deletionGracePeriodSeconds": when("dying", json!(30)),
                "ownerReferences": when("foreign", controlled_by("StatefulSet", "db", "other")),
            }}))
        };
        descriptions.iter().enumerate().map(pod).collect()
    }

    #[test]
    fn ready_is_every_pod_with_a_role_and_one_master() {
        let not = |why: &str| Readiness::NotReady(why.into());
        for (replicas, described, expected) in [
            (2, &["replica", "master"][..], Readiness::Ready),
            (1, &["master", "master dying"], Readiness::Ready),
            (0, &[], Readiness::Ready),
            (2, &["master"], not("pod db-1 does not exist")),
            (2, &["master", "replica foreign"], not("pod db-1 does not exist")),
            (2, &["master", "replica dying"], not("pod db-1 is still terminating")),
            (2, &["master", "starting"], not("pod db-1 has no role")),
            (1, &["replica", "master"], not("no pod is master")),
            (
                3,
                &["master", "master"],
                Readiness::SeveralMasters("more than one pod claims to be master: db-0, db-1".into()),
            ),
        ] {
            assert_eq!(Pods::of(&set(replicas), &pods(described)).readiness(), expected, "{described:?}");
        }
        assert_eq!([1, 2].map(|replicas| Pods::of(&set(replicas), &pods(&["master"])).any_is_missing()), [false, true]);
        assert_eq!([&["starting"], &["replica"]].map(|described| any_has_a_role(&pods(described))), [false, true]);
    }

    #[test]
    fn replicas_restart_by_ordinal_and_the_master_last() {
        let next = |set: &StatefulSet, described: &[&str]| match Pods::of(set, &pods(described)).roll() {
            Roll::Done => "done".into(),
            Roll::Restart(pod) => pod.name_any(),
            Roll::Wait(_) => "wait".into(),
        };
        assert_eq!(next(&set(3), &["master old", "replica old", "replica old"]), "db-1");
        assert_eq!(next(&set(3), &["master old", "replica", "replica old"]), "db-2");
        assert_eq!(next(&set(3), &["master old", "replica", "replica"]), "db-0");
        assert_eq!(next(&set(1), &["master", "replica old"]), "done");
        assert_eq!(next(&set(1), &["master old", "replica dying"]), "wait");
        assert_eq!(next(&patched(&set(1), json!({"metadata": {"generation": 3}})), &["master old"]), "wait");
    }

    #[test]
    fn the_wait_counts_from_the_last_change() {
        let newer: Pod = patched(&pods(&["master"])[0], json!({"metadata": {"creationTimestamp": at(200)}}));
        let since = |pods: &[Pod]| Pods::of(&set(1), pods).last_change();
        assert_eq!(
            [since(&[]), since(&[newer]), since(&pods(&["master dying"]))],
            [100, 200, 500].map(|s| Some(at(s)))
        );
    }
}
