//! Claims, volumes and storage classes.
//!
//! Follows `k8s.io/kubernetes/pkg/apis/core/validation/validation.go`.

pub(super) mod claim;
pub(super) mod class;
pub(super) mod csi;
pub(super) mod plugins;
pub(super) mod source;
pub(super) mod volume;

use serde_json::Value;

use super::field::Field;
use crate::meta::json::Json;
use crate::meta::settings::Plugin;
use crate::meta::status::FieldError;
use crate::strategy::Context;

const VOLUME_MODES: [&str; 2] = ["Block", "Filesystem"];

fn access_modes(spec: Field) {
    const MODES: [&str; 4] = [
        "ReadOnlyMany",
        "ReadWriteMany",
        "ReadWriteOnce",
        "ReadWriteOncePod",
    ];
    let known: Vec<_> = spec
        .list("accessModes")
        .iter()
        .filter(|mode| spec.named("accessModes", mode).check_one_of(&MODES))
        .collect();
    if known.iter().any(|mode| *mode == "ReadWriteOncePod")
        && known.iter().any(|mode| *mode != "ReadWriteOncePod")
    {
        spec.child("accessModes")
            .forbidden("may not use ReadWriteOncePod with other access modes");
    }
}

fn positive(amount: Field) {
    if amount.quantity("").signum() <= 0 {
        amount.invalid("must be greater than zero");
    }
}

fn non_negative(amount: Field) {
    if amount.quantity("").is_negative() {
        amount.invalid_as(
            amount.quantity("").units(),
            "must be a valid resource quantity",
        );
    }
}

/// Limits the size of a map's keys and values together.
fn at_most_256_kib(map: Field) {
    const LIMIT: usize = 256 * 1024;
    let sizes = map
        .map("")
        .iter()
        .map(|(key, value)| key.len() + value.str("").len());
    if sizes.sum::<usize>() > LIMIT {
        map.report(FieldError::too_long(map, LIMIT));
    }
}

fn add_finalizer(cx: &Context<'_>, object: &mut Value, finalizer: &str) {
    if cx.runs(Plugin::StorageObjectInUseProtection)
        && !object.strs("metadata.finalizers").contains(&finalizer)
    {
        object.push("metadata.finalizers", finalizer);
    }
}

pub(super) const DEFAULT_CLASS_ANNOTATIONS: [&str; 2] = [
    "storageclass.kubernetes.io/is-default-class",
    "storageclass.beta.kubernetes.io/is-default-class",
];
const CLASS_ANNOTATION: &str = "volume.beta.kubernetes.io/storage-class";

/// The storage class of a claim or a volume. The old annotation wins over the field.
pub(super) fn class_of(object: &Value) -> Option<&str> {
    object.at("metadata.annotations")[CLASS_ANNOTATION]
        .as_str()
        .or(object.at("spec.storageClassName").as_str())
}

fn warn_of_class_annotation(object: Field) {
    let annotation = object.key("metadata.annotations", CLASS_ANNOTATION);
    if !annotation.is_null() {
        annotation.warn("deprecated since v1.8; use \"storageClassName\" attribute instead");
    }
}
