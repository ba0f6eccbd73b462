//! Whether a Job has succeeded or failed, by its limits and policies.
//!
//! Follows `k8s.io/kubernetes/pkg/controller/job/pod_failure_policy.go` and
//! `k8s.io/kubernetes/pkg/controller/job/success_policy.go`.

use serde_json::Value;

use super::{Reconcile, indexes};
use crate::controllers::conditions::condition;
use crate::controllers::context::Context;
use crate::controllers::object::Object;
use crate::controllers::queue::Worker;
use crate::meta::json::Json;

pub(super) struct Verdict {
    pub success: bool,
    pub reason: String,
    pub message: String,
}

impl Verdict {
    fn new(success: bool, reason: &str, message: &str) -> Self {
        Self {
            success,
            reason: reason.to_owned(),
            message: message.to_owned(),
        }
    }

    /// The condition that announces how the Job ends.
    pub fn interim(&self) -> &'static str {
        if self.success {
            "SuccessCriteriaMet"
        } else {
            "FailureTarget"
        }
    }

    /// The condition that follows once every pod has ended.
    pub fn last(&self) -> &'static str {
        if self.success { "Complete" } else { "Failed" }
    }
}

/// What a `podFailurePolicy` makes of a failed pod.
#[derive(PartialEq, Eq)]
pub(super) enum Reaction {
    Count,
    Ignore,
    FailIndex,
    FailJob(String),
}

fn container_statuses(pod: &Value) -> impl Iterator<Item = &Value> {
    pod.list("status.containerStatuses")
        .iter()
        .chain(pod.list("status.initContainerStatuses"))
}

pub(super) fn react(policy: &Value, pod: &Object, body: &Value) -> Reaction {
    let name = format!("{}/{}", pod.meta.namespace, pod.meta.name);
    let mut rules = policy.list("rules").iter().enumerate();
    let Some((index, rule, cause)) =
        rules.find_map(|(index, rule)| Some((index, rule, cause(rule, &name, body)?)))
    else {
        return Reaction::Count;
    };
    match rule.str("action") {
        "Ignore" => Reaction::Ignore,
        "FailIndex" => Reaction::FailIndex,
        "FailJob" => Reaction::FailJob(format!("{cause} matching FailJob rule at index {index}")),
        _ => Reaction::Count,
    }
}

/// Why a rule matches a pod, if it does.
fn cause(rule: &Value, name: &str, pod: &Value) -> Option<String> {
    let codes = &rule["onExitCodes"];
    let by_exit_code = container_statuses(pod).find_map(|status| {
        let code = status["state"]["terminated"]["exitCode"]
            .as_i64()
            .filter(|code| *code != 0 && !codes.is_null())?;
        let concerned =
            codes["containerName"].is_null() || codes["containerName"] == status["name"];
        let listed = codes.list("values").iter().any(|value| *value == code);
        (concerned && listed == (codes["operator"] == "In")).then(|| {
            format!(
                "Container {} for pod {name} failed with exit code {code}",
                status.str("name")
            )
        })
    });
    by_exit_code.or_else(|| {
        let mut patterns = rule.list("onPodConditions").iter();
        let met = patterns.find(|it| {
            condition(&pod["status"], it.str("type"))
                .is_some_and(|has| has["status"] == it["status"])
        })?;
        Some(format!("Pod {name} has condition {}", met.str("type")))
    })
}

impl Reconcile<'_> {
    pub(super) fn verdict(&self, cx: &mut Context) -> Option<Verdict> {
        let announced = [("SuccessCriteriaMet", true), ("FailureTarget", false)]
            .into_iter()
            .find_map(|(kind, success)| {
                let announced =
                    condition(&self.status, kind).filter(|it| it["status"] == "True")?;
                Some(Verdict::new(
                    success,
                    announced.str("reason"),
                    announced.str("message"),
                ))
            });
        announced
            .or_else(|| self.failure(cx))
            .or_else(|| self.success())
    }

    fn failure(&self, cx: &mut Context) -> Option<Verdict> {
        let given_up = self.given_up.len() as i64;
        let (reason, message) = if let Some(message) = &self.fatal {
            ("PodFailurePolicy", message.as_str())
        } else if self.total("failed") > self.spec.int("backoffLimit") || self.restarted_too_often()
        {
            (
                "BackoffLimitExceeded",
                "Job has reached the specified backoff limit",
            )
        } else if self.is_overdue(cx) {
            (
                "DeadlineExceeded",
                "Job was active longer than specified deadline",
            )
        } else if self.spec["maxFailedIndexes"]
            .as_i64()
            .is_some_and(|most| given_up > most)
        {
            (
                "MaxFailedIndexesExceeded",
                "Job has exceeded the specified maximal number of failed indexes",
            )
        } else if given_up > 0
            && given_up + self.completed.len() as i64 >= self.spec.int("completions")
        {
            ("FailedIndexes", "Job has failed indexes")
        } else {
            return None;
        };
        Some(Verdict::new(false, reason, message))
    }

    fn restarted_too_often(&self) -> bool {
        if self.spec["template"]["spec"]["restartPolicy"] != "OnFailure" {
            return false;
        }
        let restarts_of = |pod: &Value| {
            container_statuses(pod)
                .map(|it| it.int("restartCount"))
                .sum::<i64>()
        };
        let running = self.pods.iter().filter(|pod| !pod.pod.finished());
        running.map(|pod| restarts_of(&pod.to_value())).sum::<i64>()
            >= self.spec.int("backoffLimit").max(1)
    }

    fn is_overdue(&self, cx: &mut Context) -> bool {
        let limit = self
            .status
            .time("startTime")
            .zip(self.spec["activeDeadlineSeconds"].as_i64());
        !self.is_suspended()
            && limit
                .is_some_and(|(start, seconds)| cx.waited(start, seconds, Worker::Job, self.job))
    }

    fn success(&self) -> Option<Verdict> {
        if let Some(index) = self
            .spec
            .list("successPolicy.rules")
            .iter()
            .position(|rule| self.meets(rule))
        {
            return Some(Verdict::new(
                true,
                "SuccessPolicy",
                &format!("Matched rules at index {index}"),
            ));
        }
        let enough = self.total("succeeded") >= self.spec["completions"].as_i64().unwrap_or(1);
        (enough && !self.pods.iter().any(|pod| pod.active())).then(|| {
            Verdict::new(
                true,
                "CompletionsReached",
                "Reached expected number of succeeded pods",
            )
        })
    }

    fn meets(&self, rule: &Value) -> bool {
        let named = rule["succeededIndexes"].as_str().map(indexes::parse);
        let done = named.as_ref().map_or(self.completed.len(), |named| {
            named.intersection(&self.completed).count()
        });
        let needed = rule["succeededCount"]
            .as_i64()
            .or(named.map(|named| named.len() as i64));
        done > 0 && needed.is_some_and(|needed| done as i64 >= needed)
    }
}
