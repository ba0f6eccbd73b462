//! What snapshots show of the status of a built-in kind, most of which differs between the fake and
//! a real cluster.

use serde_json::{Value, json};
use understudy_apiserver::internal::controllers::NODE_PREFIX;

use super::supplied::Supplied;
use crate::model::json::{items, meta, text};

/// The condition types that the cluster's own controllers and the kubelet set.
const CLUSTER_CONDITIONS: &[&str] = &[
    "AllContainersRestarting",
    "Available",
    "Complete",
    "ContainersReady",
    "ControllerResizeError",
    "DisruptionAllowed",
    "DisruptionTarget",
    "Established",
    "Failed",
    "FailureTarget",
    "FileSystemResizePending",
    "Initialized",
    "KubernetesAPIApprovalPolicyConformant",
    "ModifyVolumeError",
    "ModifyingVolume",
    "NamesAccepted",
    "NamespaceContentRemaining",
    "NamespaceDeletionContentFailure",
    "NamespaceDeletionDiscoveryFailure",
    "NamespaceDeletionGroupVersionParsingFailure",
    "NamespaceFinalizersRemaining",
    "NodeResizeError",
    "NonStructuralSchema",
    "PodReadyToStartContainers",
    "PodResizeInProgress",
    "PodResizePending",
    "PodScheduled",
    "Progressing",
    "Ready",
    "ReplicaFailure",
    "Resizing",
    "SuccessCriteriaMet",
    "Suspended",
    "Terminating",
];

/// Fields that show for as long as they hold what the scenario wrote.
const SHOWN_IF_WRITTEN: &[&str] = &[
    "capacity",
    "containerStatuses",
    "currentNumberScheduled",
    "desiredNumberScheduled",
    "initContainerStatuses",
    "numberAvailable",
    "numberMisscheduled",
    "numberReady",
    "numberUnavailable",
    "updatedNumberScheduled",
];

pub(super) fn of_built_in(object: &Value, supplied: &Supplied) -> Value {
    let status = &object["status"];
    let keep = |fields: &[&str]| -> Value {
        fields
            .iter()
            .filter(|field| status[**field] != 0)
            .map(|field| (*field, status[*field].clone()))
            .collect()
    };
    let mut shown = match text(&object["kind"]) {
        "Pod" => {
            let ready = items(&status["conditions"])
                .iter()
                .any(|one| one["type"] == "Ready" && one["status"] == "True");
            // When a terminating pod stops being ready is a matter of timing.
            let ready = meta(object, "deletionTimestamp")
                .is_empty()
                .then_some(ready);
            let mut shown = json!({"phase": status["phase"], "ready": ready});
            for key in ["hostIP", "message", "nominatedNodeName", "podIP", "reason"] {
                if status[key]
                    .as_str()
                    .is_some_and(|value| supplied.has_field(key, value))
                {
                    shown[key] = status[key].clone();
                }
            }
            shown
        }
        "Deployment" | "ReplicaSet" | "StatefulSet" => keep(&["replicas", "readyReplicas"]),
        "Job" => keep(&["active", "failed", "succeeded"]),
        "PersistentVolume" | "PersistentVolumeClaim" => keep(&["phase"]),
        "Node" if meta(object, "name").starts_with(NODE_PREFIX) => return Value::Null,
        "Node" => {
            let mut shown = keep(&["addresses", "allocatable", "capacity"]);
            let info = status["nodeInfo"]
                .as_object()
                .into_iter()
                .flatten()
                .filter(|(_, value)| *value != "");
            shown["nodeInfo"] = info
                .map(|(key, value)| (key.as_str(), value.clone()))
                .collect();
            // A real control plane adds these for a node that sends no heartbeat.
            shown["conditions"] = conditions(status, |one| {
                !text(&one["reason"]).starts_with("NodeStatus")
            });
            return shown;
        }
        "CustomResourceDefinition" | "DaemonSet" | "Namespace" | "PodDisruptionBudget" => json!({}),
        _ => return status.clone(),
    };
    for key in SHOWN_IF_WRITTEN.iter().filter(|key| !status[key].is_null()) {
        let mut written = supplied.written_to(object, "status", key);
        if let Some(value) = written.find(|value| **value != 0 && holds(&status[key], value)) {
            shown[key] = value.clone();
        }
    }
    shown["conditions"] = conditions(status, |one| {
        !CLUSTER_CONDITIONS.contains(&text(&one["type"]))
    });
    shown
}

/// Whether `stored` is `written`, but for fields that the server added.
fn holds(stored: &Value, written: &Value) -> bool {
    match (stored, written) {
        (_, Value::Object(fields)) => fields.iter().all(|(key, field)| holds(&stored[key], field)),
        (Value::Array(stored), Value::Array(written)) => {
            stored.len() == written.len()
                && stored
                    .iter()
                    .zip(written)
                    .all(|(stored, written)| holds(stored, written))
        }
        _ => stored == written,
    }
}

/// The conditions that `shows` admits, without their times, in the order of their types.
fn conditions(status: &Value, shows: impl Fn(&Value) -> bool) -> Value {
    let mut shown: Vec<_> = items(&status["conditions"])
        .iter()
        .filter(|one| shows(one))
        .collect();
    shown.sort_by_key(|one| text(&one["type"]));
    let gist = |one: &Value| {
        Value::from_iter(["type", "status", "reason", "message"].map(|key| (key, one[key].clone())))
    };
    shown.into_iter().map(gist).collect()
}
