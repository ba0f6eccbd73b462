//! Binds claims to volumes, provisions and expands them, and reclaims those whose claim has gone.
//!
//! It provisions for any storage class, known or not, except one that says it has no provisioner.
//!
//! Follows `k8s.io/kubernetes/pkg/controller/volume/persistentvolume/pv_controller.go`.

use std::sync::Arc;

use serde_json::{Value, json};

use super::HOSTNAME;
use crate::controllers::cache::Index;
use crate::controllers::context::{Context, Refusal, Result};
use crate::controllers::object::{CLAIM, Labels, NODE, Object, STORAGE_CLASS, VOLUME};
use crate::controllers::queue::Worker;
use crate::controllers::selector::{admits_node, selects};
use crate::controllers::{Kubelet, STAND_IN_LABEL};
use crate::meta::json::Json;
use crate::meta::quantity::Quantity;

const DRIVER: &str = "stand-in.understudy.dev";

/// A Node's name and labels.
type Place<'a> = (&'a str, &'a Labels);

fn size(storage: &Value) -> Quantity {
    storage.str("storage").parse().unwrap_or_default()
}

fn requested(claim: &Object) -> &Value {
    &claim.spec()["resources"]["requests"]
}

fn is_bound(claim: &Object) -> bool {
    claim.status()["phase"] == "Bound"
}

fn class_of(cx: &Context, claim: &Object) -> Value {
    let class = cx
        .cache
        .get(&STORAGE_CLASS, "", claim.spec().str("storageClassName"));
    class.map(|class| class.to_value()).unwrap_or_default()
}

fn waits_for_a_pod(class: &Value) -> bool {
    class["volumeBindingMode"] == "WaitForFirstConsumer"
}

fn can_provision(cx: &Context, claim: &Object) -> bool {
    let spec = claim.spec();
    spec["storageClassName"] != ""
        && spec["volumeName"].is_null()
        && class_of(cx, claim)["provisioner"] != "kubernetes.io/no-provisioner"
}

fn reaches(volume: &Object, (name, labels): Place) -> bool {
    admits_node(&volume.spec()["nodeAffinity"]["required"], name, labels)
}

pub(in crate::controllers) fn sync_claim(cx: &mut Context, claim: &Arc<Object>) -> Result {
    if claim.terminating() {
        return Ok(());
    }
    let mut pods = cx
        .cache
        .find(Index::Mounting(&claim.meta.namespace, &claim.meta.name));
    let node = pods
        .find(|pod| !pod.pod.node.is_empty())
        .map(|pod| pod.pod.node.clone());
    drop(pods);
    let due = node.is_some()
        || !waits_for_a_pod(&class_of(cx, claim))
        || !claim.spec()["volumeName"].is_null();
    if is_bound(claim) {
        expand(cx, claim)
    } else if cx.roles.kubelet == Kubelet::Auto && due {
        bind(cx, claim, node.as_deref()).map(drop)
    } else {
        Ok(())
    }
}

/// Why a claim keeps its pod off a Node.
pub(super) fn placement_fault(cx: &Context, claim: &Object, node: Place) -> Option<&'static str> {
    if is_bound(claim) {
        let volume = cx.cache.get(&VOLUME, "", claim.spec().str("volumeName"))?;
        return (!reaches(&volume, node)).then_some("had volume node affinity conflict");
    }
    let possible = can_provision(cx, claim) || find_volume(cx, claim, Some(node)).is_some();
    (!possible).then_some("didn't find available persistent volumes to bind")
}

/// The volume that a claim names or is reserved for it; else the smallest free one that will do.
fn find_volume(cx: &Context, claim: &Object, node: Option<Place>) -> Option<Arc<Object>> {
    let meta = &claim.meta;
    let spec = claim.spec();
    let usable = |volume: &&Arc<Object>| {
        let holder = volume.spec().str("claimRef.uid");
        (holder.is_empty() || holder == meta.uid)
            && (spec["volumeName"].is_null() || spec["volumeName"] == volume.meta.name)
            && !volume.terminating()
            && node.is_none_or(|node| reaches(volume, node))
            && size(&volume.spec()["capacity"]) >= size(requested(claim))
    };
    let suits = |volume: &&Arc<Object>| {
        let offer = volume.spec();
        offer.str("storageClassName") == spec.str("storageClassName")
            && offer["volumeMode"] == spec["volumeMode"]
            && spec
                .list("accessModes")
                .iter()
                .all(|mode| offer.list("accessModes").contains(mode))
            && (spec["selector"].is_null() || selects(&spec["selector"], &volume.meta.labels))
    };
    let free = cx
        .cache
        .find(Index::ReservedFor("", ""))
        .filter(usable)
        .filter(suits);
    let mut reserved = cx
        .cache
        .find(Index::ReservedFor(&meta.namespace, &meta.name));
    reserved
        .find(usable)
        .or_else(|| free.min_by_key(|volume| size(&volume.spec()["capacity"])))
        .cloned()
}

/// Gives a claim a volume, within reach of `node` if there is one. Returns whether the claim is
/// then bound.
pub(super) fn bind(cx: &mut Context, claim: &Arc<Object>, node: Option<&str>) -> Result<bool> {
    if is_bound(claim) {
        return Ok(true);
    }
    let node = node.and_then(|name| cx.cache.get(&NODE, "", name));
    let mut volume = match find_volume(
        cx,
        claim,
        node.as_ref()
            .map(|it| (it.meta.name.as_str(), &it.meta.labels)),
    ) {
        Some(volume) => volume,
        None if can_provision(cx, claim) => provision(cx, claim, node.as_deref())?,
        None => return Ok(false),
    };
    if volume.spec()["claimRef"]["uid"] != claim.meta.uid {
        volume = cx.update(&volume, |volume| {
            volume["spec"]["claimRef"] = claim.reference()
        })?;
    }
    set_phase(cx, &volume, "Bound")?;
    let claim = cx.update(claim, |claim| {
        claim["metadata"]["annotations"]["pv.kubernetes.io/bind-completed"] = "yes".into();
        claim["spec"]["volumeName"] = volume.meta.name.as_str().into();
    })?;
    let offer = volume.spec();
    cx.set_status(
        &claim,
        json!({"phase": "Bound", "accessModes": offer["accessModes"], "capacity": offer["capacity"]}),
    )?;
    Ok(true)
}

/// Makes a volume for a claim. The volume of a class that waits for a pod is local to that pod's
/// Node.
fn provision(cx: &mut Context, claim: &Object, node: Option<&Object>) -> Result<Arc<Object>> {
    let name = format!("pvc-{}", claim.meta.uid);
    let class = class_of(cx, claim);
    let wanted = claim.spec();
    let mut spec = json!({
        "capacity": {"storage": requested(claim)["storage"]}, "accessModes": wanted["accessModes"],
        "volumeMode": wanted["volumeMode"], "storageClassName": wanted["storageClassName"],
        "persistentVolumeReclaimPolicy": class["reclaimPolicy"].as_str().unwrap_or("Delete"),
        "claimRef": claim.reference(), "csi": {"driver": DRIVER, "volumeHandle": name},
    });
    if let Some(node) = node.filter(|_| waits_for_a_pod(&class)) {
        let term = match node.label(HOSTNAME) {
            Some(host) => {
                json!({"matchExpressions": [{"key": HOSTNAME, "operator": "In", "values": [host]}]})
            }
            None => {
                json!({"matchFields": [{"key": "metadata.name", "operator": "In", "values": [node.meta.name]}]})
            }
        };
        spec["nodeAffinity"] = json!({"required": {"nodeSelectorTerms": [term]}});
    }
    let metadata = json!({
        "name": name, "labels": {STAND_IN_LABEL: "true"}, "annotations": {"pv.kubernetes.io/provisioned-by": DRIVER},
    });
    cx.create(&VOLUME, "", json!({"metadata": metadata, "spec": spec}))?;
    cx.cache
        .get(&VOLUME, "", &name)
        .ok_or_else(|| Refusal::because("its volume is gone"))
}

fn expand(cx: &mut Context, claim: &Object) -> Result {
    let capacity = &claim.status()["capacity"];
    if capacity.is_null() || size(capacity) >= size(requested(claim)) {
        return Ok(());
    }
    let storage = &requested(claim)["storage"];
    if let Some(volume) = cx.cache.get(&VOLUME, "", claim.spec().str("volumeName")) {
        cx.update(&volume, |volume| {
            volume["spec"]["capacity"]["storage"] = storage.clone()
        })?;
    }
    let mut status = claim.status().clone();
    status["capacity"]["storage"] = storage.clone();
    cx.set_status(claim, status)
}

pub(in crate::controllers) fn sync_volume(cx: &mut Context, volume: &Arc<Object>) -> Result {
    let holder = &volume.spec()["claimRef"];
    let claim = cx
        .cache
        .get(&CLAIM, holder.str("namespace"), holder.str("name"));
    if holder["uid"].is_null() {
        claim.inspect(|claim| cx.queue.add(Worker::Claim, &claim.key));
        let unused = matches!(volume.status().str("phase"), "Pending" | "Released");
        return if unused {
            set_phase(cx, volume, "Available")
        } else {
            Ok(())
        };
    }
    if claim.is_some_and(|claim| holder["uid"] == claim.meta.uid) {
        return Ok(());
    }
    set_phase(cx, volume, "Released")?;
    let ours = volume.label(STAND_IN_LABEL).is_some()
        && volume.spec()["persistentVolumeReclaimPolicy"] == "Delete";
    if ours && !volume.terminating() {
        cx.delete(volume)
    } else {
        Ok(())
    }
}

fn set_phase(cx: &mut Context, volume: &Object, phase: &str) -> Result {
    if volume.status()["phase"] == phase {
        Ok(())
    } else {
        cx.set_status(volume, json!({"phase": phase}))
    }
}
