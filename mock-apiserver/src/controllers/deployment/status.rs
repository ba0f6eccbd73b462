//! A Deployment's counts and conditions.
//!
//! Follows `k8s.io/kubernetes/pkg/controller/deployment/progress.go`.

use jiff::Timestamp;
use serde_json::Value;

use super::Rollout;
use crate::controllers::conditions::{condition, new_condition, remove_condition, stamp};
use crate::controllers::context::Context;
use crate::controllers::queue::Worker;
use crate::meta::json::Json;

pub(super) const PROGRESSING: &str = "Progressing";
const FAILURE: &str = "ReplicaFailure";
const DONE: &str = "NewReplicaSetAvailable";
const PAUSED: &str = "DeploymentPaused";
const TIMED_OUT: &str = "ProgressDeadlineExceeded";

impl Rollout<'_> {
    /// Moves a condition to the end of the list, unless its status and reason are as they were.
    fn set_condition(&mut self, mut new: Value) {
        let kind = new.str("type").to_owned();
        if let Some(old) =
            condition(&self.status, &kind).filter(|old| old["status"] == new["status"])
        {
            if old["reason"] == new["reason"] {
                return;
            }
            new["lastTransitionTime"] = old["lastTransitionTime"].clone();
        }
        remove_condition(&mut self.status, &kind);
        self.status.push("conditions", new);
    }

    fn note(&mut self, kind: &str, status: &str, reason: &str, message: &str, now: Timestamp) {
        let mut new = new_condition(kind, status, reason, message, now);
        new["lastUpdateTime"] = stamp(now);
        self.set_condition(new);
    }

    /// The progress deadline, unless it is the largest 32-bit number, which stands for none.
    fn deadline(&self) -> Option<i64> {
        self.spec["progressDeadlineSeconds"]
            .as_i64()
            .filter(|seconds| *seconds != i64::from(i32::MAX))
    }

    pub(super) fn set_progress(
        &mut self,
        status: &str,
        reason: &str,
        message: &str,
        now: Timestamp,
    ) {
        if self.deadline().is_some() {
            self.note(PROGRESSING, status, reason, message, now);
        }
    }

    fn progress_reason(&self) -> &str {
        condition(&self.status, PROGRESSING).map_or("", |progress| progress.str("reason"))
    }

    pub(super) fn note_pause(&mut self, now: Timestamp) {
        match (self.spec["paused"] == true, self.progress_reason()) {
            (_, TIMED_OUT) => {}
            (true, _) => self.set_progress("Unknown", PAUSED, "Deployment is paused", now),
            (false, PAUSED) => {
                self.set_progress("Unknown", "DeploymentResumed", "Deployment is resumed", now)
            }
            (false, _) => {}
        }
    }

    pub(super) fn count(&mut self, now: Timestamp) {
        for field in ["replicas", "readyReplicas", "availableReplicas"] {
            self.status[field] = self
                .sets()
                .map(|set| set.status()[field].int(""))
                .sum::<i64>()
                .into();
        }
        let available = self.status.int("availableReplicas");
        self.status["updatedReplicas"] = self
            .new
            .as_ref()
            .map_or(0, |set| set.status().int("replicas"))
            .into();
        self.status["unavailableReplicas"] = (self.total_size() - available).max(0).into();
        self.status["observedGeneration"] = self.object.meta.generation.into();
        if available >= self.least_available() {
            self.note(
                "Available",
                "True",
                "MinimumReplicasAvailable",
                "Deployment has minimum availability.",
                now,
            );
        } else {
            let message = "Deployment does not have minimum availability.";
            self.note(
                "Available",
                "False",
                "MinimumReplicasUnavailable",
                message,
                now,
            );
        }
    }

    pub(super) fn is_complete(&self) -> bool {
        ["replicas", "updatedReplicas", "availableReplicas"]
            .iter()
            .all(|it| self.status[it].int("") == self.replicas)
    }

    fn has_progressed(&self) -> bool {
        let before = self.object.status();
        let now = &self.status;
        let outdated = |status: &Value| status.int("replicas") - status.int("updatedReplicas");
        outdated(now) < outdated(before)
            || ["updatedReplicas", "readyReplicas", "availableReplicas"]
                .iter()
                .any(|it| now[it].int("") > before[it].int(""))
    }

    pub(super) fn report_progress(&mut self, cx: &mut Context) {
        self.count(cx.now);
        let settled = self.progress_reason() == DONE
            && self.status["replicas"] == self.status["updatedReplicas"];
        match self.deadline() {
            None => remove_condition(&mut self.status, PROGRESSING),
            Some(deadline) if !settled => self.judge_progress(cx, deadline),
            Some(_) => {}
        }
        let failure = self
            .new
            .iter()
            .chain(&self.old)
            .find_map(|set| condition(set.status(), FAILURE))
            .cloned();
        match failure {
            Some(mut failure) => {
                failure["lastUpdateTime"] = failure["lastTransitionTime"].clone();
                self.set_condition(failure);
            }
            None => remove_condition(&mut self.status, FAILURE),
        }
    }

    fn judge_progress(&mut self, cx: &mut Context, deadline: i64) {
        let subject = self.new.as_deref().unwrap_or(self.object);
        let subject = format!("{} {:?}", subject.kind.name, subject.meta.name);
        if self.is_complete() {
            return self.set_progress(
                "True",
                DONE,
                &format!("{subject} has successfully progressed."),
                cx.now,
            );
        }
        if self.has_progressed() {
            // Blank the reason, so that the update time moves with every step forward.
            let conditions = self.status["conditions"]
                .as_array_mut()
                .into_iter()
                .flatten();
            conditions
                .filter(|it| it["type"] == PROGRESSING)
                .for_each(|it| it.unset("reason"));
            self.set_progress(
                "True",
                "ReplicaSetUpdated",
                &format!("{subject} is progressing."),
                cx.now,
            );
        }
        let moved = condition(&self.status, PROGRESSING)
            .and_then(|progress| progress.time("lastUpdateTime"));
        if let Some(moved) = moved.filter(|_| ![DONE, TIMED_OUT].contains(&self.progress_reason()))
            && cx.waited(moved, deadline + 1, Worker::Deployment, self.object)
        {
            self.set_progress(
                "False",
                TIMED_OUT,
                &format!("{subject} has timed out progressing."),
                cx.now,
            );
        }
    }
}
