//! Nodes as a kubelet registers them and the node controller leaves them.
//!
//! Follows `k8s.io/kubernetes/pkg/kubelet/nodestatus/setters.go` and
//! `k8s.io/kubernetes/pkg/controller/nodelifecycle/node_lifecycle_controller.go`.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{HOST_IP, is_down};
use crate::controllers::STAND_IN_LABEL;
use crate::controllers::conditions::{new_condition, stamp};
use crate::controllers::context::{Context, Result};
use crate::controllers::object::{Labels, NODE, Object};
use crate::meta::json::Json;

/// The taint that the server puts on every new Node.
pub(super) const NOT_READY: &str = "node.kubernetes.io/not-ready";

/// The type, status, reason and message of each condition of a healthy Node.
#[rustfmt::skip]
const HEALTHY: [[&str; 4]; 4] = [
    ["MemoryPressure", "False", "KubeletHasSufficientMemory", "kubelet has sufficient memory available"],
    ["DiskPressure", "False", "KubeletHasNoDiskPressure", "kubelet has no disk pressure"],
    ["PIDPressure", "False", "KubeletHasSufficientPID", "kubelet has sufficient PID available"],
    ["Ready", "True", "KubeletReady", "kubelet is posting ready status"],
];

/// Makes a Node of the stand-in's own.
pub(super) fn register(cx: &mut Context, name: &str, labels: &Labels) -> Result {
    let conditions = HEALTHY.map(|[kind, status, reason, message]| {
        let mut condition = new_condition(kind, status, reason, message, cx.now);
        condition["lastHeartbeatTime"] = stamp(cx.now);
        condition
    });
    let capacity = json!({
        "cpu": "64", "memory": "256Gi", "ephemeral-storage": "1Ti", "hugepages-1Gi": "0", "hugepages-2Mi": "0",
        "pods": "110",
    });
    let mut node = json!({
        "metadata": {"name": name, "labels": labels},
        "status": {
            "capacity": capacity, "allocatable": capacity, "conditions": conditions,
            "addresses": [{"type": "InternalIP", "address": HOST_IP}, {"type": "Hostname", "address": name}],
            "daemonEndpoints": {"kubeletEndpoint": {"Port": 10250}},
            "nodeInfo": {
                "architecture": labels.get("kubernetes.io/arch"), "operatingSystem": labels.get("kubernetes.io/os"),
                "kubeletVersion": "v1.34.3", "containerRuntimeVersion": "containerd://2.1.0",
                "kernelVersion": "6.12.0", "osImage": "Understudy stand-in",
            },
        },
    });
    if cx.setup.has_real_scheduler {
        node["spec"] = json!({"taints": [{"key": STAND_IN_LABEL, "effect": "NoSchedule"}]});
    }
    cx.create(&NODE, "", node)
}

/// Takes the server's taint off a Node that is up. Beside a real scheduler a given Node keeps it, so
/// that it gets nobody else's pods.
pub(in crate::controllers) fn sync(cx: &mut Context, node: &Arc<Object>) -> Result {
    let is_stale = |taint: &Value| taint["key"] == NOT_READY && taint["effect"] == "NoSchedule";
    let keeps_it = is_down(node)
        || cx.setup.leaves_alone(&NODE, &node.meta.name)
        || cx.setup.has_real_scheduler && node.label(STAND_IN_LABEL).is_none();
    if keeps_it || !node.spec().list("taints").iter().any(is_stale) {
        return Ok(());
    }
    cx.manager = "kube-controller-manager";
    cx.update(node, |node| {
        node.retain("spec.taints", |taint| !is_stale(taint))
    })
    .map(drop)
}
