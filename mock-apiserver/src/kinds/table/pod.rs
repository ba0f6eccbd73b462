//! The columns of pods, whose status is summed up from their containers.
//!
//! Follows `k8s.io/kubernetes/pkg/printers/internalversion/printers.go`.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::age;
use super::column::{AGE, Column, NAME, NONE, computed, holds, or, timed};
use crate::meta::json::Json;

pub(super) const PODS: &[Column] = &[
    NAME,
    computed("Ready", |pod| {
        let sidecars = pod
            .list("spec.initContainers")
            .iter()
            .filter(|container| is_sidecar(container));
        format!(
            "{}/{}",
            Summary::of(pod).ready,
            pod.list("spec.containers").len() + sidecars.count()
        )
        .into()
    }),
    computed("Status", |pod| Summary::of(pod).reason.into()),
    timed("Restarts", |pod, now| Summary::of(pod).restarts.text(now)),
    AGE,
    or("IP", "status.podIP", NONE).wide(),
    or("Node", "spec.nodeName", NONE).wide(),
    or("Nominated Node", "status.nominatedNodeName", NONE).wide(),
    computed("Readiness Gates", readiness_gates).wide(),
];

/// What marks the row of a pod that has finished.
pub(super) fn row_conditions(pod: &Value) -> Value {
    let message = match pod.str("status.phase") {
        "Succeeded" => "The pod has completed successfully.",
        "Failed" => "The pod failed.",
        _ => return Value::Null,
    };
    json!([{"type": "Completed", "status": "True", "reason": pod.str("status.phase"), "message": message}])
}

fn readiness_gates(pod: &Value) -> Value {
    let gates = pod.list("spec.readinessGates");
    let open = gates
        .iter()
        .filter(|gate| holds(pod, gate.str("conditionType")))
        .count();
    if gates.is_empty() {
        NONE.into()
    } else {
        format!("{open}/{}", gates.len()).into()
    }
}

fn is_sidecar(container: &Value) -> bool {
    container["restartPolicy"] == "Always"
}

#[derive(Clone, Copy, Default)]
struct Restarts<'a> {
    count: i64,
    latest: &'a str,
}

impl<'a> Restarts<'a> {
    fn add(&mut self, container: &'a Value) {
        self.count = self.count.saturating_add(container.int("restartCount"));
        self.latest = self
            .latest
            .max(container.str("lastState.terminated.finishedAt"));
    }

    fn text(self, now: Timestamp) -> String {
        match self {
            Self { count: 0, .. } | Self { latest: "", .. } => self.count.to_string(),
            Self { count, latest } => format!("{count} ({} ago)", age(latest, now)),
        }
    }
}

struct Summary<'a> {
    ready: usize,
    reason: String,
    restarts: Restarts<'a>,
}

impl<'a> Summary<'a> {
    fn of(pod: &'a Value) -> Self {
        let gated =
            pod.find("status.conditions", "type", "PodScheduled")["reason"] == "SchedulingGated";
        let reason = match pod.str("status.reason") {
            _ if gated => "SchedulingGated",
            "" => pod.str("status.phase"),
            reason => reason,
        };
        let mut summary = Self {
            ready: 0,
            reason: reason.into(),
            restarts: Restarts::default(),
        };
        summary.add_init_containers(pod);
        if pod.has("metadata.deletionTimestamp") {
            if pod.str("status.reason") == "NodeLost" {
                summary.reason = "Unknown".into();
            } else if !matches!(pod.str("status.phase"), "Succeeded" | "Failed") {
                summary.reason = "Terminating".into();
            }
        }
        summary
    }

    /// Goes on to the ordinary containers, unless an init container holds them up.
    fn add_init_containers(&mut self, pod: &'a Value) {
        let mut of_sidecars = Restarts::default();
        for (index, status) in pod.list("status.initContainerStatuses").iter().enumerate() {
            let sidecar = is_sidecar(pod.find("spec.initContainers", "name", status.str("name")));
            self.restarts.add(status);
            if sidecar {
                of_sidecars.add(status);
            }
            if status.has("state.terminated") && status.int("state.terminated.exitCode") == 0 {
                continue;
            }
            if sidecar && status.flag("started") {
                self.ready += usize::from(status.flag("ready"));
                continue;
            }
            let progress = || format!("{index}/{}", pod.list("spec.initContainers").len());
            let container_reason =
                container_reason(status).filter(|reason| reason != "PodInitializing");
            self.reason = format!("Init:{}", container_reason.unwrap_or_else(progress));
            if !holds(pod, "Initialized") {
                return;
            }
            break;
        }
        self.restarts = of_sidecars;
        self.add_containers(pod);
    }

    fn add_containers(&mut self, pod: &'a Value) {
        let mut any_running = false;
        let mut failure = None;
        for status in pod.list("status.containerStatuses").iter().rev() {
            self.restarts.add(status);
            if let Some(reason) = container_reason(status) {
                if status.int("state.terminated.exitCode") != 0 {
                    failure = Some(reason.clone());
                }
                self.reason = reason;
            } else if status.flag("ready") && status.has("state.running") {
                any_running = true;
                self.ready += 1;
            }
        }
        if self.reason == "Completed" {
            match failure {
                _ if any_running && holds(pod, "Ready") => self.reason = "Running".into(),
                Some(failure) => self.reason = failure,
                None if any_running => self.reason = "NotReady".into(),
                None => {}
            }
        }
    }
}

/// Why a container waits, or how it ended.
fn container_reason(status: &Value) -> Option<String> {
    let ended = status.at("state.terminated");
    match (
        status.str("state.waiting.reason"),
        ended.str("reason"),
        ended.int("signal"),
    ) {
        ("", ..) if ended.is_null() => None,
        ("", "", 0) => Some(format!("ExitCode:{}", ended.int("exitCode"))),
        ("", "", signal) => Some(format!("Signal:{signal}")),
        ("", reason, _) | (reason, ..) => Some(reason.into()),
    }
}
