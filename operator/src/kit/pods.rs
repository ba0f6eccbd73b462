//! What a pod's status says.

use k8s_openapi::api::core::v1::Pod;

/// The phase, which is empty before the API server sets one.
pub(crate) fn phase(pod: &Pod) -> &str {
    pod.status
        .as_ref()
        .and_then(|status| status.phase.as_deref())
        .unwrap_or_default()
}

pub(crate) fn is_running(pod: &Pod) -> bool {
    phase(pod) == "Running"
}

pub(crate) fn has_ended(pod: &Pod) -> bool {
    matches!(phase(pod), "Succeeded" | "Failed")
}

/// Whether the pod is Running and Ready.
pub(crate) fn is_ready(pod: &Pod) -> bool {
    let mut conditions = pod
        .status
        .iter()
        .flat_map(|status| status.conditions.iter().flatten());
    is_running(pod)
        && conditions.any(|condition| condition.type_ == "Ready" && condition.status == "True")
}

/// When the pod will be, or was, this old.
pub(crate) fn aged(pod: &Pod, age: std::time::Duration) -> jiff::Timestamp {
    let created = pod
        .metadata
        .creation_timestamp
        .as_ref()
        .map(|time| time.0)
        .unwrap_or_default();
    created.saturating_add(age).unwrap_or(jiff::Timestamp::MAX)
}

/// A pod made at the epoch. `state` is a phase, or `Ready`; `metadata` is merged in.
#[cfg(test)]
pub(crate) fn example(name: &str, state: &str, metadata: serde_json::Value) -> Pod {
    let (phase, ready) = if state == "Ready" {
        ("Running", "True")
    } else {
        (state, "False")
    };
    let conditions = [("Initialized", "True"), ("Ready", ready)];
    let mut pod = serde_json::json!({
        "metadata": {"name": name, "creationTimestamp": "1970-01-01T00:00:00Z"},
        "status": {
            "phase": phase,
            "conditions": conditions.map(|(kind, status)| serde_json::json!({"type": kind, "status": status})),
        },
    });
    json_patch::merge(&mut pod["metadata"], &metadata);
    serde_json::from_value(pod).unwrap()
}
