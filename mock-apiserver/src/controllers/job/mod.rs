//! Jobs: running pods until enough have succeeded or too many have failed.
//!
//! A finished pod is counted in three writes, as by the real controller: its uid goes into the
//! status, its finalizer is removed, and the uid becomes a count. So no pod is counted twice or
//! lost.
//!
//! Follows `k8s.io/kubernetes/pkg/controller/job/job_controller.go`.

mod indexes;
mod pods;
pub(super) mod ttl;
mod verdict;

use std::collections::BTreeSet;
use std::sync::Arc;

use jiff::Timestamp;
use serde_json::{Value, json};

use self::verdict::{Reaction, Verdict};
use super::conditions::{condition, holds, new_condition, set_condition, stamp, truth};
use super::context::{Context, Result};
use super::object::{JOB, Object, POD, Phase};
use super::workload::{self, count};
use crate::meta::json::Json;

pub(super) const TRACKING: &str = "batch.kubernetes.io/job-tracking";
const UNCOUNTED: &str = "uncountedTerminatedPods";

/// One reconcile of a Job.
struct Reconcile<'a> {
    job: &'a Object,
    spec: &'a Value,
    status: Value,
    pods: Vec<Arc<Object>>,
    completed: BTreeSet<i64>,
    given_up: BTreeSet<i64>,
    /// Why the Job fails, once a pod has matched a `FailJob` rule.
    fatal: Option<String>,
}

fn is_ours(job: &Object) -> bool {
    matches!(
        job.spec().str("managedBy"),
        "" | "kubernetes.io/job-controller"
    )
}

pub(super) fn is_finished(job: &Object) -> bool {
    holds(job.status(), "Complete") || holds(job.status(), "Failed")
}

/// Removes the tracking finalizer from a pod that no Job will count.
pub(super) fn release_stray_pod(cx: &mut Context, pod: &Arc<Object>) -> Result {
    let job = cx.cache.controller_of(pod).filter(|owner| owner.is(&JOB));
    let foreign = pod.controller().is_some_and(|owner| !owner.is(&JOB));
    if foreign || job.is_some_and(|job| !is_ours(&job) || !is_finished(&job)) {
        return Ok(());
    }
    cx.set_finalizer(pod, TRACKING, false)
}

pub(super) fn sync(cx: &mut Context, job: &Arc<Object>) -> Result {
    if !is_ours(job) || is_finished(job) {
        return Ok(());
    }
    let mut pass = Reconcile {
        job,
        spec: job.spec(),
        status: job.status().clone(),
        pods: claim_pods(cx, job)?,
        completed: indexes::parse(job.status().str("completedIndexes")),
        given_up: indexes::parse(job.status().str("failedIndexes")),
        fatal: None,
    };
    let mut countable = pass.count_finished_pods(cx);
    pass.note_suspension(cx.now);
    let verdict = pass.verdict(cx);
    let outcome = match &verdict {
        Some(verdict) => pass.stop_pods(cx, verdict, &mut countable),
        None if job.terminating() => {
            countable.clone_from(&pass.pods);
            Ok(())
        }
        None => pass.manage_pods(cx),
    };
    pass.report(cx, verdict.as_ref());
    let has_failed = holds(&pass.status, "Failed");
    cx.set_status(job, pass.status)?;
    if let Some(verdict) = verdict.filter(|_| has_failed) {
        cx.warn(
            job,
            &workload::source_of(job),
            &verdict.reason,
            &verdict.message,
        );
    }
    for pod in countable
        .iter()
        .filter_map(|pod| cx.latest(pod).ok())
        .collect::<Vec<_>>()
    {
        cx.set_finalizer(&pod, TRACKING, false)?;
    }
    outcome
}

/// Adopts and releases the Job's pods. One that is adopted gets the tracking finalizer.
fn claim_pods(cx: &mut Context, job: &Object) -> Result<Vec<Arc<Object>>> {
    let before: BTreeSet<_> = workload::controlled(cx, job, &POD)
        .iter()
        .map(|pod| pod.key.clone())
        .collect();
    for adopted in workload::claim(cx, job, &POD, |_| true)?
        .iter()
        .filter(|pod| !before.contains(&pod.key))
    {
        cx.set_finalizer(adopted, TRACKING, true)?;
    }
    Ok(workload::controlled(cx, job, &POD))
}

impl Reconcile<'_> {
    fn is_indexed(&self) -> bool {
        self.spec["completionMode"] == "Indexed"
    }

    fn is_suspended(&self) -> bool {
        self.spec["suspend"] == true
    }

    /// Whether a terminating pod keeps its place until it has finished.
    fn awaits_termination(&self) -> bool {
        self.spec["podReplacementPolicy"] == "Failed" || !self.spec["podFailurePolicy"].is_null()
    }

    fn has_failed(&self, pod: &Object) -> bool {
        let abandoned =
            pod.terminating() && pod.pod.phase != Phase::Succeeded && !self.awaits_termination();
        pod.pod.phase == Phase::Failed || abandoned
    }

    fn total(&self, outcome: &str) -> i64 {
        self.status[outcome].int("") + self.status[UNCOUNTED][outcome].list("").len() as i64
    }

    fn is_noted(&self, pod: &Object) -> bool {
        ["succeeded", "failed"]
            .iter()
            .flat_map(|it| self.status[UNCOUNTED][it].list(""))
            .any(|it| *it == pod.meta.uid)
    }

    fn note(&mut self, outcome: &str, pod: &Object) {
        self.status[UNCOUNTED][outcome].push("", pod.meta.uid.as_str());
    }

    /// Turns the uids of released pods into counts, notes the pods that have finished since, and
    /// returns those.
    fn count_finished_pods(&mut self, cx: &mut Context) -> Vec<Arc<Object>> {
        let tracked: Vec<_> = self
            .pods
            .iter()
            .filter(|pod| pod.has_finalizer(TRACKING))
            .cloned()
            .collect();
        for outcome in ["succeeded", "failed"] {
            let total = self.total(outcome);
            self.status[UNCOUNTED][outcome]
                .retain("", |uid| tracked.iter().any(|pod| *uid == pod.meta.uid));
            self.status[outcome] =
                (total - self.status[UNCOUNTED][outcome].list("").len() as i64).into();
        }
        let finished: Vec<_> = tracked
            .into_iter()
            .filter(|pod| pod.pod.phase == Phase::Succeeded || self.has_failed(pod))
            .collect();
        for pod in &finished {
            if self.is_noted(pod) || self.is_indexed() && self.index_of(pod).is_none() {
                continue;
            }
            if pod.pod.phase == Phase::Succeeded {
                self.count_success(cx, pod)
            } else {
                self.count_failure(cx, pod)
            }
        }
        if self.is_indexed() {
            let completions = self.spec.int("completions");
            self.completed.retain(|index| *index < completions);
            self.given_up
                .retain(|index| *index < completions && !self.completed.contains(index));
            self.status["succeeded"] = self.completed.len().into();
        }
        finished
    }

    fn count_success(&mut self, cx: &mut Context, pod: &Object) {
        cx.memory.job_failures.remove(&self.job.meta.uid);
        match self.index_of(pod) {
            Some(index) => drop(self.completed.insert(index)),
            None => self.note("succeeded", pod),
        }
    }

    fn count_failure(&mut self, cx: &mut Context, pod: &Object) {
        let body = pod.to_value();
        let failures = cx
            .memory
            .job_failures
            .entry(self.job.meta.uid.clone())
            .or_insert((0, Timestamp::MIN));
        *failures = (
            failures.0 + 1,
            failures.1.max(pods::finish_time(pod, &body)),
        );
        let reaction = verdict::react(&self.spec["podFailurePolicy"], pod, &body);
        if reaction == Reaction::Ignore {
            return;
        }
        self.note("failed", pod);
        if let (Some(index), Some(limit)) = (
            self.index_of(pod),
            self.spec["backoffLimitPerIndex"].as_i64(),
        ) && (reaction == Reaction::FailIndex || pods::earlier_failures(&body).0 >= limit)
        {
            self.given_up.insert(index);
        }
        if let Reaction::FailJob(message) = reaction {
            self.fatal.get_or_insert(message);
        }
    }

    fn set_condition(
        &mut self,
        kind: &str,
        holds: bool,
        reason: &str,
        message: &str,
        now: Timestamp,
    ) {
        if condition(&self.status, kind).is_none_or(|old| old["status"] != truth(holds)) {
            let mut new = new_condition(kind, truth(holds), reason, message, now);
            new["lastProbeTime"] = stamp(now);
            set_condition(&mut self.status, new);
        }
    }

    fn note_suspension(&mut self, now: Timestamp) {
        let resumed = !self.is_suspended() && holds(&self.status, "Suspended");
        if resumed {
            self.set_condition("Suspended", false, "JobResumed", "Job resumed", now);
        }
        if resumed || !self.is_suspended() && self.status["startTime"].is_null() {
            self.status["startTime"] = stamp(now);
        }
    }

    /// Stops the pods of a Job whose end is certain. Those of a failing Job count as failed.
    fn stop_pods(
        &mut self,
        cx: &mut Context,
        verdict: &Verdict,
        countable: &mut Vec<Arc<Object>>,
    ) -> Result {
        self.set_condition(
            verdict.interim(),
            true,
            &verdict.reason,
            &verdict.message,
            cx.now,
        );
        for pod in self
            .pods
            .clone()
            .into_iter()
            .filter(|pod| !pod.pod.finished())
        {
            if !pod.terminating() {
                workload::delete_pod(cx, self.job, &pod)?;
            }
            if pod.has_finalizer(TRACKING) && !self.has_failed(&pod) {
                if !verdict.success && !self.is_noted(&pod) {
                    self.note("failed", &pod);
                }
                countable.push(pod);
            }
        }
        Ok(())
    }

    fn report(&mut self, cx: &Context, verdict: Option<&Verdict>) {
        let pods = workload::controlled(cx, self.job, &POD);
        let unfinished = count(&pods, |pod| !pod.pod.finished());
        let active = count(&pods, |pod| pod.active());
        self.status["active"] = active.into();
        self.status["ready"] = count(&pods, |pod| pod.active() && pod.pod.ready).into();
        self.status["terminating"] = (unfinished - active).into();
        if self.is_indexed() {
            self.status["completedIndexes"] = indexes::print(&self.completed).into();
        }
        if !self.spec["backoffLimitPerIndex"].is_null() {
            self.status["failedIndexes"] = indexes::print(&self.given_up).into();
        }
        let all_counted = self.status[UNCOUNTED]
            .map("")
            .iter()
            .all(|(_, uids)| uids.list("").is_empty());
        if all_counted {
            self.status[UNCOUNTED] = json!({});
        }
        match verdict {
            Some(verdict) if all_counted && unfinished == 0 => {
                self.set_condition(
                    verdict.last(),
                    true,
                    &verdict.reason,
                    &verdict.message,
                    cx.now,
                );
                if verdict.success {
                    self.status["completionTime"] = stamp(cx.now);
                }
            }
            None if self.is_suspended() && !self.job.terminating() => {
                self.set_condition("Suspended", true, "JobSuspended", "Job suspended", cx.now);
            }
            _ => {}
        }
    }
}
