//! The columns of claims, volumes and the kinds of `storage.k8s.io`.
//!
//! Follows `k8s.io/kubernetes/pkg/printers/internalversion/printers.go`.

use serde_json::Value;

use super::column::{AGE, Column, NAME, NONE, computed, flag, joined, or, text};
use crate::kinds::storage::{DEFAULT_CLASS_ANNOTATIONS, class_of};
use crate::meta::json::Json;

const STATUS: Column = computed("Status", |object| {
    if object.has("metadata.deletionTimestamp") {
        "Terminating"
    } else {
        object.str("status.phase")
    }
    .into()
});
const CLASS: Column = computed("StorageClass", |object| {
    class_of(object).unwrap_or_default().into()
});
const ATTRIBUTES_CLASS: Column = or(
    "VolumeAttributesClass",
    "spec.volumeAttributesClassName",
    "<unset>",
);
const VOLUME_MODE: Column = or("VolumeMode", "spec.volumeMode", "<unset>").wide();

pub(super) const CLAIMS: &[Column] = &[
    NAME,
    STATUS,
    text("Volume", "spec.volumeName"),
    computed("Capacity", |claim| {
        once_bound(
            claim,
            claim.quantity("status.capacity.storage").to_string().into(),
        )
    }),
    computed("Access Modes", |claim| {
        once_bound(claim, access_modes(&claim["status"]))
    }),
    CLASS,
    ATTRIBUTES_CLASS,
    AGE,
    VOLUME_MODE,
];

pub(super) const VOLUMES: &[Column] = &[
    NAME,
    text("Capacity", "spec.capacity.storage"),
    computed("Access Modes", |volume| access_modes(&volume["spec"])),
    text("Reclaim Policy", "spec.persistentVolumeReclaimPolicy"),
    STATUS,
    computed("Claim", |volume| {
        let claim = volume["spec"].get("claimRef");
        joined(
            claim.map(|claim| format!("{}/{}", claim.str("namespace"), claim.str("name"))),
            "",
        )
    }),
    CLASS,
    ATTRIBUTES_CLASS,
    text("Reason", "status.reason"),
    AGE,
    VOLUME_MODE,
];

pub(super) const CLASSES: &[Column] = &[
    computed("Name", class_name).format("name"),
    text("Provisioner", "provisioner"),
    text("ReclaimPolicy", "reclaimPolicy"),
    text("VolumeBindingMode", "volumeBindingMode"),
    flag("AllowVolumeExpansion", "allowVolumeExpansion").declared("string"),
    AGE,
];

pub(super) const ATTRIBUTES_CLASSES: &[Column] = &[NAME, text("DriverName", "driverName"), AGE];

pub(super) const DRIVERS: &[Column] = &[
    NAME,
    flag("AttachRequired", "spec.attachRequired"),
    flag("PodInfoOnMount", "spec.podInfoOnMount"),
    flag("StorageCapacity", "spec.storageCapacity"),
    computed("TokenRequests", |driver| {
        joined(
            driver
                .list("spec.tokenRequests")
                .iter()
                .map(|request| request.str("audience")),
            "<unset>",
        )
    }),
    flag("RequiresRepublish", "spec.requiresRepublish"),
    computed("Modes", |driver| {
        joined(driver.strs("spec.volumeLifecycleModes"), NONE)
    }),
    AGE,
];

pub(super) const CSI_NODES: &[Column] = &[
    NAME,
    computed("Drivers", |node| node.list("spec.drivers").len().into()).declared("integer"),
    AGE,
];

pub(super) const ATTACHMENTS: &[Column] = &[
    NAME,
    text("Attacher", "spec.attacher").format("name"),
    text("PV", "spec.source.persistentVolumeName"),
    text("Node", "spec.nodeName"),
    flag("Attached", "status.attached"),
    AGE,
];

fn once_bound(claim: &Value, cell: Value) -> Value {
    if claim.has("spec.volumeName") {
        cell
    } else {
        "".into()
    }
}

fn access_modes(holder: &Value) -> Value {
    let short = [
        ("ReadWriteOnce", "RWO"),
        ("ReadOnlyMany", "ROX"),
        ("ReadWriteMany", "RWX"),
        ("ReadWriteOncePod", "RWOP"),
    ];
    let modes = holder.strs("accessModes");
    joined(
        short
            .into_iter()
            .filter(|(mode, _)| modes.contains(mode))
            .map(|(_, short)| short),
        "",
    )
}

fn class_name(class: &Value) -> Value {
    let marked = |key: &&str| class.at("metadata.annotations")[key] == "true";
    let mark = if DEFAULT_CLASS_ANNOTATIONS.iter().any(marked) {
        " (default)"
    } else {
        ""
    };
    format!("{}{mark}", class.str("metadata.name")).into()
}
