//! Which pods a running Job makes and removes.
//!
//! Follows `k8s.io/kubernetes/pkg/controller/job/job_controller.go` and
//! `k8s.io/kubernetes/pkg/controller/job/backoff_utils.go`.

use std::collections::BTreeSet;
use std::sync::Arc;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::verdict::{self, Reaction};
use super::{Reconcile, TRACKING};
use crate::controllers::context::{Context, Result};
use crate::controllers::object::Object;
use crate::controllers::queue::Worker;
use crate::controllers::workload::{self, BURST, count};
use crate::meta::json::Json;

const INDEX: &str = "batch.kubernetes.io/job-completion-index";
const FAILURE_COUNT: &str = "batch.kubernetes.io/job-index-failure-count";
const IGNORED_COUNT: &str = "batch.kubernetes.io/job-index-ignored-failure-count";
const LONGEST_PREFIX: usize = 58;

fn backoff_seconds(failures: i64) -> i64 {
    (10 << (failures - 1).clamp(0, 6)).min(600)
}

/// When a pod ended, by the best evidence that it carries.
pub(super) fn finish_time(pod: &Object, body: &Value) -> Timestamp {
    let statuses = body.list("status.containerStatuses").iter();
    let exited = statuses
        .filter_map(|status| status.time("state.terminated.finishedAt"))
        .max();
    let grace =
        jiff::SignedDuration::from_secs(pod.meta.deletion_grace_period_seconds.unwrap_or_default());
    exited
        .or(pod.pod.ready_changed.filter(|_| !pod.pod.ready))
        .or(pod
            .meta
            .deletion_timestamp
            .and_then(|due| due.checked_sub(grace).ok()))
        .or(pod.meta.creation_timestamp)
        .unwrap_or_default()
}

/// How many pods of the same index failed before this one: those counted, and those ignored.
pub(super) fn earlier_failures(pod: &Value) -> (i64, i64) {
    let read = |name: &str| {
        pod["metadata"]["annotations"][name]
            .str("")
            .parse::<i32>()
            .map_or(0, i64::from)
    };
    (read(FAILURE_COUNT), read(IGNORED_COUNT))
}

impl Reconcile<'_> {
    pub(super) fn index_of(&self, pod: &Object) -> Option<i64> {
        let index = pod
            .label(INDEX)
            .filter(|_| self.is_indexed())?
            .parse()
            .ok()?;
        (0..self.spec.int("completions"))
            .contains(&index)
            .then_some(index)
    }

    fn wanted(&self, active: i64) -> i64 {
        let parallelism = self.spec.int("parallelism");
        let succeeded = self.total("succeeded");
        match self.spec["completions"].as_i64() {
            _ if self.is_suspended() => 0,
            Some(completions) => (completions - succeeded).clamp(0, parallelism),
            None if succeeded > 0 => active,
            None => parallelism,
        }
    }

    pub(super) fn manage_pods(&self, cx: &mut Context) -> Result {
        let active: Vec<_> = self
            .pods
            .iter()
            .filter(|pod| pod.active())
            .cloned()
            .collect();
        let wanted = self.wanted(active.len() as i64);
        let surplus = self.surplus(active, wanted);
        for pod in surplus.iter().take(BURST) {
            // Without the finalizer, the pod is not taken for a failure.
            cx.set_finalizer(pod, TRACKING, false)?;
            workload::delete_pod(cx, self.job, pod)?;
        }
        let in_place =
            |pod: &&Arc<Object>| pod.active() || self.awaits_termination() && !pod.pod.finished();
        let missing = usize::try_from(wanted - count(&self.pods, in_place))
            .unwrap_or_default()
            .min(BURST);
        if !surplus.is_empty() || missing == 0 || self.is_backing_off(cx) {
            return Ok(());
        }
        if !self.is_indexed() {
            return (0..missing)
                .try_for_each(|_| workload::create_pod(cx, self.job, self.new_pod()));
        }
        let taken: BTreeSet<_> = self
            .pods
            .iter()
            .filter(in_place)
            .filter_map(|pod| self.index_of(pod))
            .collect();
        let is_open = |index: &i64| {
            [&taken, &self.completed, &self.given_up]
                .iter()
                .all(|it| !it.contains(index))
        };
        for index in (0..self.spec.int("completions"))
            .filter(is_open)
            .take(missing)
        {
            if let Some(pod) = self.indexed_pod(cx, index) {
                workload::create_pod(cx, self.job, pod)?;
            }
        }
        Ok(())
    }

    /// The active pods beyond those wanted, and those whose index is invalid or taken.
    fn surplus(&self, mut active: Vec<Arc<Object>>, wanted: i64) -> Vec<Arc<Object>> {
        let mut surplus = Vec::new();
        if self.is_indexed() {
            let mut seen = BTreeSet::new();
            surplus.extend(active.extract_if(.., |pod| {
                self.index_of(pod).is_none_or(|index| !seen.insert(index))
            }));
        }
        let extra = active
            .len()
            .saturating_sub(usize::try_from(wanted).unwrap_or_default());
        if extra > 0 {
            workload::sort_for_deletion(&mut active);
            surplus.extend(active.drain(..extra));
        }
        surplus
    }

    fn is_backing_off(&self, cx: &mut Context) -> bool {
        let failures = cx.memory.job_failures.get(&self.job.meta.uid).copied();
        failures
            .filter(|_| self.spec["backoffLimitPerIndex"].is_null())
            .is_some_and(|(failures, last)| {
                !cx.waited(
                    last,
                    backoff_seconds(failures.into()),
                    Worker::Job,
                    self.job,
                )
            })
    }

    fn new_pod(&self) -> Value {
        let mut pod = workload::pod_from(&self.spec["template"], self.job);
        pod.retain("metadata.finalizers", |finalizer| finalizer != TRACKING);
        pod.push("metadata.finalizers", TRACKING);
        pod
    }

    /// The next pod of an index, unless that index is backing off.
    fn indexed_pod(&self, cx: &mut Context, index: i64) -> Option<Value> {
        let name = &self.job.meta.name;
        let mut pod = self.new_pod();
        let suffix = format!("-{index}-");
        let prefix = name.get(..LONGEST_PREFIX - suffix.len()).unwrap_or(name);
        pod["metadata"]["generateName"] = format!("{prefix}{suffix}").into();
        pod["metadata"]["annotations"][INDEX] = index.to_string().into();
        pod["metadata"]["labels"][INDEX] = index.to_string().into();
        pod["spec"]["hostname"] = format!("{name}-{index}").into();
        let source = json!({"fieldRef": {"fieldPath": format!("metadata.labels['{INDEX}']")}});
        for list in ["initContainers", "containers"] {
            for container in pod["spec"][list].as_array_mut().into_iter().flatten() {
                if container
                    .list("env")
                    .iter()
                    .all(|variable| variable["name"] != "JOB_COMPLETION_INDEX")
                {
                    container.push(
                        "env",
                        json!({"name": "JOB_COMPLETION_INDEX", "valueFrom": source}),
                    );
                }
            }
        }
        if !self.spec["backoffLimitPerIndex"].is_null() {
            let (counted, ignored) = self.failures_of(cx, index)?;
            pod["metadata"]["annotations"][FAILURE_COUNT] = counted.to_string().into();
            if ignored > 0 {
                pod["metadata"]["annotations"][IGNORED_COUNT] = ignored.to_string().into();
            }
        }
        Some(pod)
    }

    /// The counted and ignored failures of an index, once its back-off is over.
    fn failures_of(&self, cx: &mut Context, index: i64) -> Option<(i64, i64)> {
        let failed = self
            .pods
            .iter()
            .filter(|pod| self.index_of(pod) == Some(index) && self.has_failed(pod));
        let records = failed.map(|pod| {
            let body = pod.to_value();
            let (counted, ignored) = earlier_failures(&body);
            let forgiven = i64::from(
                verdict::react(&self.spec["podFailurePolicy"], pod, &body) == Reaction::Ignore,
            );
            (
                counted + 1 - forgiven,
                ignored + forgiven,
                finish_time(pod, &body),
            )
        });
        let Some((counted, ignored, last)) = records.max() else {
            return Some((0, 0));
        };
        cx.waited(
            last,
            backoff_seconds(counted + ignored),
            Worker::Job,
            self.job,
        )
        .then_some((counted, ignored))
    }
}
