//! CronJobs: a Job for each scheduled time, the concurrency policy, and the history limits.
//!
//! Follows `k8s.io/kubernetes/pkg/controller/cronjob/cronjob_controllerv2.go` and
//! `k8s.io/kubernetes/pkg/controller/cronjob/utils.go`.

use std::sync::Arc;

use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::conditions::{holds, stamp};
use super::context::{Context, Refusal, Result};
use super::job::is_finished;
use super::object::{CRON_JOB, JOB, Object};
use super::queue::Worker;
use super::workload;
use crate::meta::cron::Schedule;
use crate::meta::json::Json;
use crate::meta::time;

const SOURCE: &str = "cronjob-controller";
const SCHEDULED_AT: &str = "batch.kubernetes.io/cronjob-scheduled-timestamp";
/// More missed times than this are warned of.
const MOST_MISSED: i64 = 100;

/// One reconcile of a CronJob.
struct Reconcile<'a> {
    object: &'a Object,
    spec: &'a Value,
    status: Value,
}

pub(super) fn sync(cx: &mut Context, object: &Arc<Object>) -> Result {
    if cx.setup.leaves_alone(&CRON_JOB, &object.meta.name) {
        return Ok(());
    }
    let mut reconcile = Reconcile {
        object,
        spec: object.spec(),
        status: object.status().clone(),
    };
    let jobs = workload::controlled(cx, object, &JOB);
    reconcile.note_jobs(cx, &jobs);
    let pruned = reconcile.prune(cx, &jobs);
    let started = reconcile.start_due_job(cx);
    cx.set_status(object, reconcile.status)
        .and(pruned)
        .and(started)
}

fn delete_job(cx: &mut Context, job: &Object) -> Result {
    cx.delete_with(job, json!({"propagationPolicy": "Background"}))
}

impl Reconcile<'_> {
    fn is_active(&self, job: &Object) -> bool {
        let mut active = self.status.list("active").iter();
        active.any(|it| it["uid"] == job.meta.uid)
    }

    /// Takes the Jobs that have finished or gone off the active list, and notes the last success.
    fn note_jobs(&mut self, cx: &mut Context, jobs: &[Arc<Object>]) {
        for job in jobs {
            if !is_finished(job) && !self.is_active(job) && !job.terminating() {
                let message = format!(
                    "Saw a job that the controller did not create or forgot: {}",
                    job.meta.name
                );
                cx.warn(self.object, SOURCE, "UnexpectedJob", &message);
            }
            let completed = job.status().time("completionTime");
            if holds(job.status(), "Complete") && completed > self.status.time("lastSuccessfulTime")
            {
                self.status["lastSuccessfulTime"] = job.status()["completionTime"].clone();
            }
        }
        let namespace = &self.object.meta.namespace;
        self.status.retain("active", |active| {
            let own = jobs.iter().find(|job| active["uid"] == job.meta.uid);
            own.map_or_else(
                || cx.cache.get(&JOB, namespace, active.str("name")).is_some(),
                |job| !is_finished(job),
            )
        });
    }

    /// Deletes the oldest finished Jobs beyond the history limits.
    fn prune(&self, cx: &mut Context, jobs: &[Arc<Object>]) -> Result {
        for (end, limit) in [
            ("Complete", "successfulJobsHistoryLimit"),
            ("Failed", "failedJobsHistoryLimit"),
        ] {
            let mut ended: Vec<_> = jobs.iter().filter(|job| holds(job.status(), end)).collect();
            ended.sort_by_key(|job| job.status().time("startTime").unwrap_or(Timestamp::MAX));
            let limit = usize::try_from(self.spec.int(limit)).unwrap_or(usize::MAX);
            let surplus = ended.iter().take(ended.len().saturating_sub(limit));
            surplus
                .filter(|job| !job.terminating())
                .try_for_each(|job| delete_job(cx, job))?;
        }
        Ok(())
    }

    fn start_due_job(&mut self, cx: &mut Context) -> Result {
        if self.object.terminating() || self.spec["suspend"] == true {
            return Ok(());
        }
        let Ok(mut schedule) = Schedule::parse(self.spec.str("schedule")) else {
            return Ok(());
        };
        let named = time::zone(self.spec.str("timeZone"));
        if let Some(zone) = named.clone().or_else(|| cx.setup.time_zone.clone()) {
            schedule.zone = zone;
        }
        let last = self.status.time("lastScheduleTime");
        let last = last
            .or(self.object.meta.creation_timestamp)
            .unwrap_or(cx.now);
        let too_late = self.spec["startingDeadlineSeconds"]
            .as_i64()
            .and_then(|seconds| cx.now.checked_sub(SignedDuration::from_secs(seconds)).ok());
        // The real controller looks a moment after each scheduled time, so a deadline of 0 is never
        // met.
        let since = too_late.map_or(last, |too_late| too_late.max(last));
        let passed = schedule.last_between(last, cx.now);
        if let Some(next) = schedule.next_after(passed.unwrap_or(last)) {
            cx.queue.add_at(Worker::CronJob, &self.object.key, next);
        }
        let Some(due) = passed.filter(|due| *due > since) else {
            return Ok(());
        };
        if has_missed_many(&schedule, since, cx.now) {
            let message = "too many missed start times. Set or decrease .spec.startingDeadlineSeconds or check clock skew";
            cx.warn(self.object, SOURCE, "TooManyMissedTimes", message);
        }
        self.start_job(cx, due, &named.unwrap_or(TimeZone::UTC))
    }

    fn start_job(&mut self, cx: &mut Context, due: Timestamp, zone: &TimeZone) -> Result {
        let namespace = &self.object.meta.namespace;
        let name = format!("{}-{}", self.object.meta.name, due.as_second() / 60);
        let active = self.status.list("active");
        let policy = self.spec.str("concurrencyPolicy");
        if active.iter().any(|it| it["name"] == name) || policy == "Forbid" && !active.is_empty() {
            return Ok(());
        }
        if policy == "Replace" {
            for running in self.status.remove("active").list("") {
                if let Some(job) = cx.cache.get(&JOB, namespace, running.str("name")) {
                    delete_job(cx, &job)?;
                }
            }
        }
        if cx.cache.get(&JOB, namespace, &name).is_none() {
            cx.create(&JOB, namespace, self.new_job(&name, due, zone))
                .inspect_err(|refusal| {
                    let message = format!("Error creating job: {}", refusal.message);
                    cx.warn(self.object, SOURCE, "FailedCreate", &message);
                })?;
        }
        let job = cx.cache.get(&JOB, namespace, &name);
        let job = job.ok_or_else(|| Refusal::because("its Job is gone"))?;
        if job
            .controller()
            .is_some_and(|it| it.uid == self.object.meta.uid)
        {
            self.status.push("active", job.reference());
            self.status["lastScheduleTime"] = stamp(due);
        }
        Ok(())
    }

    fn new_job(&self, name: &str, due: Timestamp, zone: &TimeZone) -> Value {
        let template = &self.spec["jobTemplate"];
        let offset = zone.to_offset(due);
        let mut annotations = template["metadata"]["annotations"].clone();
        annotations[SCHEDULED_AT] = match offset.seconds() {
            0 => stamp(due),
            _ => due.display_with_offset(offset).to_string().into(),
        };
        json!({
            "metadata": {
                "name": name, "labels": template["metadata"]["labels"], "annotations": annotations,
                "ownerReferences": [self.object.as_controller()],
            },
            "spec": template["spec"],
        })
    }
}

/// Estimates the missed times from the gap between the first two, as the real controller does.
fn has_missed_many(schedule: &Schedule, since: Timestamp, now: Timestamp) -> bool {
    let first = schedule.next_after(since);
    let second = first.and_then(|first| schedule.next_after(first));
    first.zip(second).is_some_and(|(first, second)| {
        let gap = second.duration_since(first).as_secs().max(1);
        now.duration_since(first).as_secs() / gap >= MOST_MISSED
    })
}
