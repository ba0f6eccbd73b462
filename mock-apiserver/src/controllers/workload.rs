//! What the workload controllers share: claiming objects by selector, and making and choosing pods.
//!
//! Follows `k8s.io/kubernetes/pkg/controller/controller_ref_manager.go` and
//! `k8s.io/kubernetes/pkg/controller/controller_utils.go`.

use std::cmp::Reverse;
use std::sync::Arc;

use serde_json::{Value, json};

use super::cache::Index;
use super::context::{Context, Result};
use super::object::{Kind, Object, POD, Phase};
use super::queue::Worker;
use super::selector::selects;
use crate::meta::json::Json;
use crate::schema::spew;

/// The most pods that one pass makes or deletes.
pub(super) const BURST: usize = 500;

/// Adopts the orphans that the owner's selector selects and `eligible` accepts, releases what no
/// longer matches, and returns what the owner then controls.
pub(super) fn claim(
    cx: &mut Context,
    owner: &Object,
    kind: &Kind,
    eligible: impl Fn(&Object) -> bool,
) -> Result<Vec<Arc<Object>>> {
    let selector = &owner.spec()["selector"];
    let matches = |object: &Object| selects(selector, &object.meta.labels) && eligible(object);
    if !owner.terminating() {
        for stray in controlled(cx, owner, kind)
            .iter()
            .filter(|object| !matches(object))
        {
            cx.edit_owners(stray, |owners| {
                owners.retain("", |reference| reference["uid"] != owner.meta.uid)
            })?;
        }
        let selected = cx.cache.select(kind, &owner.meta.namespace, selector);
        for orphan in selected
            .iter()
            .filter(|it| it.controller().is_none() && !it.terminating() && eligible(it))
        {
            cx.edit_owners(orphan, |owners| {
                owners.retain("", |reference| reference["uid"] != owner.meta.uid);
                owners.push("", owner.as_controller());
            })?;
        }
    }
    Ok(controlled(cx, owner, kind)
        .into_iter()
        .filter(|object| matches(object))
        .collect())
}

pub(super) fn controlled(cx: &Context, owner: &Object, kind: &Kind) -> Vec<Arc<Object>> {
    let is_ours = |object: &&Arc<Object>| {
        object.is(kind)
            && object.meta.namespace == owner.meta.namespace
            && object
                .controller()
                .is_some_and(|controller| controller.uid == owner.meta.uid)
    };
    cx.cache
        .find(Index::OwnedBy(&owner.meta.uid))
        .filter(is_ours)
        .cloned()
        .collect()
}

pub(super) fn pod_from(template: &Value, owner: &Object) -> Value {
    let meta = &template["metadata"];
    json!({
        "metadata": {
            "generateName": format!("{}-", owner.meta.name), "ownerReferences": [owner.as_controller()],
            "labels": meta["labels"], "annotations": meta["annotations"], "finalizers": meta["finalizers"],
        },
        "spec": template["spec"],
    })
}

/// Creates a pod, and tells of a refusal in an event on its owner.
pub(super) fn create_pod(cx: &mut Context, owner: &Object, pod: Value) -> Result {
    cx.create(&POD, &owner.meta.namespace, pod)
        .inspect_err(|refusal| {
            let message = format!("Error creating: {}", refusal.message);
            cx.warn(owner, &source_of(owner), "FailedCreate", &message);
        })
}

/// Deletes a pod, and tells of a refusal in an event on its owner.
pub(super) fn delete_pod(cx: &mut Context, owner: &Object, pod: &Object) -> Result {
    cx.delete(pod).inspect_err(|refusal| {
        let message = format!("Error deleting: {}", refusal.message);
        cx.warn(owner, &source_of(owner), "FailedDelete", &message);
    })
}

/// The name under which a workload's controller records events.
pub(super) fn source_of(owner: &Object) -> String {
    format!("{}-controller", owner.kind.name.to_lowercase())
}

/// Whether a pod has been ready for the owner's `minReadySeconds`. If it will be, the owner is
/// woken then.
pub(super) fn is_available(cx: &mut Context, pod: &Object, worker: Worker, owner: &Object) -> bool {
    let seconds = owner.spec().int("minReadySeconds");
    pod.pod.ready
        && (seconds == 0
            || pod
                .pod
                .ready_changed
                .is_some_and(|it| cx.waited(it, seconds, worker, owner)))
}

/// Puts the pods that are least missed first.
pub(super) fn sort_for_deletion(pods: &mut [Arc<Object>]) {
    pods.sort_by_cached_key(|pod| {
        let facts = &pod.pod;
        let body = pod.to_value();
        let cost =
            body["metadata"]["annotations"]["controller.kubernetes.io/pod-deletion-cost"].str("");
        let restarts = body
            .list("status.containerStatuses")
            .iter()
            .map(|it| it.int("restartCount"))
            .max();
        (
            !facts.node.is_empty(),
            [Phase::Pending, Phase::Unknown, Phase::Running]
                .iter()
                .position(|phase| *phase == facts.phase),
            facts.ready,
            cost.parse::<i32>().unwrap_or_default(),
            facts.ready_changed.filter(|_| facts.ready).map(Reverse),
            Reverse(restarts),
            Reverse(pod.meta.creation_timestamp),
        )
    });
}

/// 32-bit FNV-1.
pub(super) fn fnv(parts: &[&str]) -> u32 {
    let bytes = parts.iter().flat_map(|part| part.bytes());
    bytes.fold(0x811c_9dc5, |hash: u32, byte| {
        hash.wrapping_mul(0x0100_0193) ^ u32::from(byte)
    })
}

/// The hash in the name of a StatefulSet's revision or of an Event.
pub(super) fn hash(parts: &[&str]) -> String {
    spelt(fnv(parts))
}

/// The hash by which a Deployment or a DaemonSet knows a pod template. It is 32-bit FNV-1a.
pub(super) fn template_hash(template: &Value, collisions: Option<i64>) -> String {
    let text = spew::dump("core.v1.PodTemplateSpec", template);
    let count = collisions.into_iter().flat_map(i64::to_le_bytes);
    spelt(
        text.bytes()
            .chain(count)
            .fold(0x811c_9dc5, |hash: u32, byte| {
                (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193)
            }),
    )
}

/// A hash as Kubernetes spells those in names: its decimal digits, each turned into a safe
/// character.
fn spelt(hash: u32) -> String {
    hash.to_string()
        .bytes()
        .map(|digit| char::from(b"456789bcdf"[usize::from(digit - b'0')]))
        .collect()
}

pub(super) fn count<T>(items: impl IntoIterator<Item = T>, counts: impl FnMut(&T) -> bool) -> i64 {
    items.into_iter().filter(counts).count() as i64
}
