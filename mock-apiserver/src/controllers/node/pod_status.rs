//! The status that a kubelet would report for a pod in a given state.
//!
//! Follows `k8s.io/kubernetes/pkg/kubelet/status/generate.go`.

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::controllers::conditions::{
    condition, holds, new_condition, set_condition, stamp, truth,
};
use crate::controllers::{PodState, PodStep};
use crate::meta::json::Json;

/// The address of every Node. It is from the range kept for documentation, so that it is nobody's
/// host.
const HOST_IP: &str = "192.0.2.1";

pub(super) struct Report<'a> {
    pub pod: &'a Value,
    pub step: &'a PodStep,
    pub ip: &'a str,
    pub now: Timestamp,
}

#[derive(Clone, Copy)]
enum State {
    Waiting,
    Running { ready: bool },
    Exited(i32),
}

impl Report<'_> {
    pub fn status(&self) -> Result<Value, String> {
        let init = self.pod.list("spec.initContainers");
        let main = self.pod.list("spec.containers");
        let culprit = match &self.step.container {
            None => init.len(),
            Some(name) => init
                .iter()
                .chain(main)
                .position(|it| it["name"] == *name)
                .ok_or_else(|| {
                    let names: Vec<_> = init
                        .iter()
                        .chain(main)
                        .map(|container| container.str("name"))
                        .collect();
                    format!("it has no container {name:?}, only {}", names.join(", "))
                })?,
        };
        let troubled = matches!(self.step.becomes, PodState::Unready | PodState::Failed);
        let stuck_in_init = troubled && culprit < init.len();
        let mut statuses = init
            .iter()
            .chain(main)
            .enumerate()
            .map(|(index, container)| {
                let runs_on = index >= init.len() || container["restartPolicy"] == "Always";
                let state = match self.step.becomes {
                    PodState::Failed if index == culprit => State::Exited(1),
                    PodState::Unready if index == culprit => State::Running { ready: false },
                    _ if stuck_in_init && index > culprit => State::Waiting,
                    PodState::Ready | PodState::Unready if runs_on => {
                        State::Running { ready: true }
                    }
                    _ => State::Exited(0),
                };
                self.container_status(container, state, !runs_on, index == culprit)
            });

        let mut status = self.pod["status"].clone();
        status["initContainerStatuses"] = statuses.by_ref().take(init.len()).collect();
        status["containerStatuses"] = statuses.collect();
        status["phase"] = match self.step.becomes {
            PodState::Unready if stuck_in_init => "Pending",
            PodState::Ready | PodState::Unready => "Running",
            PodState::Succeeded => "Succeeded",
            PodState::Failed => "Failed",
        }
        .into();
        if status["startTime"].is_null() {
            status["startTime"] = stamp(self.now);
        }
        for (field, ip) in [("hostIP", HOST_IP), ("podIP", self.ip)] {
            if status[field].is_null() {
                status[field] = ip.into();
                status[format!("{field}s")] = json!([{"ip": ip}]);
            }
        }
        self.set_conditions(&mut status, stuck_in_init);
        Ok(status)
    }

    fn container_status(
        &self,
        container: &Value,
        state: State,
        is_init: bool,
        is_culprit: bool,
    ) -> Value {
        let statuses = ["initContainerStatuses", "containerStatuses"]
            .map(|list| self.pod["status"][list].list(""));
        let before = statuses
            .into_iter()
            .flatten()
            .find(|status| status["name"] == container["name"]);
        let before = before.unwrap_or(&Value::Null);
        let running = &before["state"]["running"];
        let ended = &before["state"]["terminated"];
        let started = stamp(
            running
                .time("startedAt")
                .or(ended.time("startedAt"))
                .unwrap_or(self.now),
        );
        let (ready, detail) = match state {
            State::Waiting => (false, json!({"waiting": {"reason": "PodInitializing"}})),
            State::Running { ready } => (ready, json!({"running": {"startedAt": started}})),
            State::Exited(code) => {
                let terminated = json!({
                    "exitCode": code, "reason": if code == 0 { "Completed" } else { "Error" },
                    "message": self.step.message.as_ref().filter(|_| is_culprit),
                    "startedAt": started, "finishedAt": stamp(ended.time("finishedAt").unwrap_or(self.now)),
                });
                (is_init && code == 0, json!({"terminated": terminated}))
            }
        };
        json!({
            "name": container["name"], "image": container["image"], "imageID": "", "ready": ready, "state": detail,
            "started": matches!(state, State::Running { .. }), "restartCount": before.int("restartCount"),
        })
    }

    fn set_conditions(&self, status: &mut Value, stuck_in_init: bool) {
        let names_of = |list: &str| {
            let unready = status[list]
                .list("")
                .iter()
                .filter(|container| container["ready"] != true);
            unready
                .map(|container| container.str("name"))
                .collect::<Vec<_>>()
                .join(" ")
        };
        let unready = || {
            format!(
                "containers with unready status: [{}]",
                names_of("containerStatuses")
            )
        };
        let (reason, message) = match self.step.becomes {
            PodState::Ready => ("", String::new()),
            PodState::Unready => (
                "ContainersNotReady",
                self.step.message.clone().unwrap_or_else(unready),
            ),
            PodState::Succeeded => ("PodCompleted", String::new()),
            PodState::Failed => ("PodFailed", String::new()),
        };
        let (init_reason, init_message) = if stuck_in_init {
            let names = names_of("initContainerStatuses");
            (
                "ContainersNotInitialized",
                format!("containers with incomplete status: [{names}]"),
            )
        } else {
            ("", String::new())
        };
        let running = matches!(self.step.becomes, PodState::Ready | PodState::Unready);
        let conditions = [
            ("PodScheduled", true, "", ""),
            ("PodReadyToStartContainers", running, "", ""),
            ("Initialized", !stuck_in_init, init_reason, &init_message),
            ("ContainersReady", reason.is_empty(), reason, &message),
        ];
        for (kind, holds, reason, message) in conditions {
            set_condition(
                status,
                new_condition(kind, truth(holds), reason, message, self.now),
            );
        }
        set_ready(&self.pod["spec"], status, self.now);
    }
}

/// Sets a pod's readiness. It is ready when its containers are and its readiness gates are open.
fn set_ready(spec: &Value, status: &mut Value, now: Timestamp) {
    let Some(containers) = condition(status, "ContainersReady") else {
        return;
    };
    let mut gates = spec
        .list("readinessGates")
        .iter()
        .map(|gate| gate.str("conditionType"));
    let ready = match gates
        .find(|gate| !holds(status, gate))
        .filter(|_| containers["status"] == "True")
    {
        Some(gate) => {
            let message = format!("the status of pod readiness gate {gate:?} is not \"True\"");
            new_condition("Ready", "False", "ReadinessGatesNotReady", &message, now)
        }
        None => {
            let [holds, reason, message] =
                ["status", "reason", "message"].map(|field| containers[field].str(""));
            new_condition("Ready", holds, reason, message, now)
        }
    };
    set_condition(status, ready);
}

/// The status of a running pod after its images or its readiness gates have changed.
pub(super) fn follow(pod: &Value, now: Timestamp) -> Value {
    let mut status = pod["status"].clone();
    for container in status["containerStatuses"]
        .as_array_mut()
        .into_iter()
        .flatten()
    {
        let wanted = pod
            .list("spec.containers")
            .iter()
            .find(|wanted| wanted["name"] == container["name"]);
        if let Some(wanted) = wanted
            .filter(|it| it["image"] != container["image"] && pod["metadata"]["generation"] != 1)
        {
            container["image"] = wanted["image"].clone();
            container["restartCount"] = (container.int("restartCount") + 1).into();
        }
    }
    if !pod.list("spec.readinessGates").is_empty() {
        set_ready(&pod["spec"], &mut status, now);
    }
    status
}
