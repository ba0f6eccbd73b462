//! The status that a kubelet would report for a pod in a given state.
//!
//! Follows `k8s.io/kubernetes/pkg/kubelet/status/generate.go` and
//! `k8s.io/kubernetes/pkg/kubelet/kubelet_pods.go`.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::HOST_IP;
use super::containers::{Container, State};
use crate::controllers::conditions::{condition, new_condition, set_condition, stamp, truth};
use crate::controllers::{PodState, PodStep};
use crate::meta::json::Json;

/// The conditions that a kubelet owns, in its order. They follow all others.
const OWNED: [&str; 5] = [
    "PodReadyToStartContainers",
    "Initialized",
    "Ready",
    "ContainersReady",
    "PodScheduled",
];

pub(super) struct Report<'a> {
    pub pod: &'a Value,
    pub step: &'a PodStep,
    pub ip: &'a str,
    pub now: Timestamp,
}

/// A pod's init containers, and then its others.
pub(super) fn containers(pod: &Value) -> impl Iterator<Item = Container<'_>> {
    let init = pod.list("spec.initContainers").iter();
    let init = init.map(|spec| (spec, spec["restartPolicy"] != "Always"));
    let main = pod.list("spec.containers").iter().map(|spec| (spec, false));
    init.chain(main).map(move |(spec, runs_once)| Container {
        pod,
        spec,
        runs_once,
    })
}

impl Report<'_> {
    /// The index among [`containers`] of the one that the step is about.
    fn culprit(&self) -> Result<usize, String> {
        let Some(name) = &self.step.container else {
            return Ok(self.pod.list("spec.initContainers").len());
        };
        let names: Vec<_> = containers(self.pod).map(|it| it.spec.str("name")).collect();
        let index = names.iter().position(|known| known == name);
        index.ok_or_else(|| format!("it has no container {name:?}, only {}", names.join(", ")))
    }

    /// The state of the container that the step is about, if the step is one of trouble.
    fn trouble(&self) -> Option<State> {
        match self.step.becomes {
            PodState::Ready | PodState::Succeeded => None,
            PodState::Unready => Some(State::Running { ready: false }),
            PodState::Failed => Some(State::Exited(1)),
            PodState::CrashLooping => Some(State::CrashLooping),
            PodState::ImagePullFailed => Some(State::PullFailed),
        }
    }

    /// The reason and message of the warning that goes with the status.
    pub fn warning(&self) -> Option<(&'static str, String)> {
        let culprit = containers(self.pod).nth(self.culprit().ok()?)?;
        culprit.warning(self.trouble()?, self.step.message.as_deref())
    }

    pub fn status(&self) -> Result<Value, String> {
        let becomes = self.step.becomes;
        let init = self.pod.list("spec.initContainers").len();
        let culprit = self.culprit()?;
        let never_restarts = |container: Container<'_>| {
            let policy = container.spec.get("restartPolicy");
            policy.unwrap_or(&self.pod["spec"]["restartPolicy"]) == "Never"
        };
        if becomes == PodState::CrashLooping
            && containers(self.pod)
                .nth(culprit)
                .is_some_and(never_restarts)
        {
            return Err(
                "with `restartPolicy: Never` a container does not loop; the pod becomes `failed`"
                    .into(),
            );
        }
        let stuck_in_init = self.trouble().is_some() && culprit < init;
        let has_ended = matches!(becomes, PodState::Succeeded | PodState::Failed);
        let mut statuses = containers(self.pod).enumerate().map(|(index, container)| {
            let state = match self.trouble() {
                Some(trouble) if index == culprit => trouble,
                _ if stuck_in_init && index > culprit => State::Initializing,
                _ if has_ended || container.runs_once => State::Exited(0),
                _ => State::Running { ready: true },
            };
            let message = self.step.message.as_deref().filter(|_| index == culprit);
            container.status(state, message, self.now)
        });

        let mut status = self.pod["status"].clone();
        status["initContainerStatuses"] = statuses.by_ref().take(init).collect();
        status["containerStatuses"] = statuses.collect();
        status["phase"] = match becomes {
            PodState::Succeeded => "Succeeded",
            PodState::Failed => "Failed",
            _ if stuck_in_init || becomes == PodState::ImagePullFailed => "Pending",
            _ => "Running",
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
        self.set_conditions(&mut status, stuck_in_init, has_ended);
        Ok(status)
    }

    fn set_conditions(&self, status: &mut Value, stuck_in_init: bool, has_ended: bool) {
        let (reason, message) = match self.step.becomes {
            PodState::Ready => ("", String::new()),
            PodState::Succeeded => ("PodCompleted", String::new()),
            PodState::Failed => ("PodFailed", String::new()),
            becomes => {
                let given = self.step.message.clone();
                let given = given.filter(|_| becomes == PodState::Unready);
                let message = given.unwrap_or_else(|| unready_message(self.pod, status));
                ("ContainersNotReady", message)
            }
        };
        let (init_reason, init_message) = if stuck_in_init {
            let all = status.list("initContainerStatuses").iter();
            let incomplete = all.filter(|container| container["ready"] != true);
            let names: Vec<_> = incomplete.map(|container| container.str("name")).collect();
            (
                "ContainersNotInitialized",
                format!("containers with incomplete status: [{}]", names.join(" ")),
            )
        } else if self.step.becomes == PodState::Succeeded {
            (reason, String::new())
        } else {
            ("", String::new())
        };
        let conditions = [
            ("PodScheduled", true, "", ""),
            ("PodReadyToStartContainers", !has_ended, "", ""),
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
        status
            .list_mut("conditions")
            .sort_by_key(|condition| OWNED.iter().position(|kind| condition["type"] == *kind));
    }
}

/// Names the containers, sidecars included, that are not ready in `status`.
fn unready_message(pod: &Value, status: &Value) -> String {
    let is_ready = |name: &&str| {
        ["initContainerStatuses", "containerStatuses"]
            .iter()
            .any(|list| status.find(list, "name", name)["ready"] == true)
    };
    let lasting = containers(pod).filter(|container| !container.runs_once);
    let names = lasting.map(|container| container.spec.str("name"));
    let names: Vec<_> = names.filter(|name| !is_ready(name)).collect();
    format!("containers with unready status: [{}]", names.join(" "))
}

/// Sets a pod's readiness. It is ready when its containers are and its readiness gates are open.
fn set_ready(spec: &Value, status: &mut Value, now: Timestamp) {
    let Some(containers) = condition(status, "ContainersReady") else {
        return;
    };
    let complaint = |gate: &Value| {
        let gate = gate.str("conditionType");
        match condition(status, gate).map(|condition| condition.str("status")) {
            Some("True") => None,
            Some(other) => Some(format!(
                "the status of pod readiness gate {gate:?} is not \"True\", but {other}"
            )),
            None => Some(format!(
                "corresponding condition of pod readiness gate {gate:?} does not exist."
            )),
        }
    };
    let gates = spec.list("readinessGates").iter();
    let closed: Vec<_> = gates.filter_map(complaint).collect();
    let ready = if closed.is_empty() || containers["status"] != "True" {
        let [holds, reason, message] =
            ["status", "reason", "message"].map(|field| containers[field].str(""));
        new_condition("Ready", holds, reason, message, now)
    } else {
        let message = closed.join(", ");
        new_condition("Ready", "False", "ReadinessGatesNotReady", &message, now)
    };
    set_condition(status, ready);
}

/// The status of a pod whose containers are shutting down, and so fail their readiness checks.
pub(super) fn stopping(pod: &Value, now: Timestamp) -> Value {
    let mut status = pod["status"].clone();
    for list in ["initContainerStatuses", "containerStatuses"] {
        for container in status.list_mut(list) {
            if !container.has("state.terminated") {
                container["ready"] = false.into();
            }
        }
    }
    let message = unready_message(pod, &status);
    for kind in ["Ready", "ContainersReady"] {
        let unready = new_condition(kind, "False", "ContainersNotReady", &message, now);
        set_condition(&mut status, unready);
    }
    status
}

/// The status of a running pod after its images or its readiness gates have changed.
pub(super) fn follow(pod: &Value, now: Timestamp) -> Value {
    let mut status = pod["status"].clone();
    let was_edited = pod["metadata"]["generation"] != 1;
    for reported in status.list_mut("containerStatuses") {
        let container = containers(pod).find(|it| it.spec["name"] == reported["name"]);
        let Some(container) =
            container.filter(|it| was_edited && it.spec["image"] != reported["image"])
        else {
            continue;
        };
        reported["image"] = container.spec["image"].clone();
        if !reported.has("state.waiting") {
            reported["restartCount"] = (reported.int("restartCount") + 1).into();
            container.set_ids(reported);
        }
    }
    if !pod.list("spec.readinessGates").is_empty() {
        set_ready(&pod["spec"], &mut status, now);
    }
    status
}
