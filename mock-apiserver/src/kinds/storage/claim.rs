//! PersistentVolumeClaims.
//!
//! Follows `k8s.io/kubernetes/pkg/registry/core/persistentvolumeclaim/strategy.go` and
//! `k8s.io/kubernetes/pkg/apis/core/validation/validation.go`.

use serde_json::{Value, json};

use super::{CLASS_ANNOTATION, VOLUME_MODES};
use crate::kinds::field::Field;
use crate::kinds::kind::{Kind, Revalidation, SentStatus};
use crate::kinds::{admission, internal_types, metadata, resources};
use crate::meta::json::{Json, same};
use crate::meta::names;
use crate::meta::status::{FieldError, Result};
use crate::strategy::Context;

pub(in crate::kinds) static CLAIM: Kind = Kind {
    default,
    admit: |cx, claim, old| {
        if old.is_none() {
            admission::default_storage_class(cx, claim);
            super::add_finalizer(cx, claim, "kubernetes.io/pvc-protection");
        }
        Ok(())
    },
    status: SentStatus::Ignored,
    prepare,
    validate: |claim| check_spec(claim.child("spec")),
    revalidation: Revalidation::TwiceFirst,
    validate_update: update,
    validate_status: status,
    warn: |claim, _| {
        super::warn_of_class_annotation(claim);
        warn_of_spec(claim.child("spec"));
    },
    review: admission::review_claim,
    // The default that a stored claim lacks is its phase.
    stored_incomplete: |_| true,
    returns_deleted_object: true,
    ..Kind::PLAIN
};

pub(in crate::kinds) fn default(claim: &mut Value) {
    default_spec(claim.slot("spec"));
    claim.fill_zero("status.phase", "Pending");
    resources::round(claim, &["status.capacity", "status.allocatedResources"]);
}

pub(in crate::kinds) fn default_spec(spec: &mut Value) {
    spec.fill("volumeMode", "Filesystem");
    resources::round(spec, &["resources.limits", "resources.requests"]);
}

/// Keeps `dataSource` and `dataSourceRef` in step. Alone, `dataSource` may only name a claim or a
/// snapshot.
fn prepare(cx: &Context<'_>, claim: &mut Value, old: Option<&Value>) -> Result<()> {
    if old.is_none() {
        claim.put("status", json!({"phase": "Pending"}));
    }
    if cx.subresource == "status" {
        return Ok(());
    }
    let spec = claim.slot("spec");
    let had_reference = old.is_some_and(|old| old.has("spec.dataSourceRef"));
    if !spec.str("dataSourceRef.namespace").is_empty() && !had_reference {
        spec.remove("dataSourceRef");
    }
    let source = (spec.str("dataSource.apiGroup"), spec.str("dataSource.kind"));
    let known = matches!(
        source,
        ("", "PersistentVolumeClaim") | ("snapshot.storage.k8s.io", "VolumeSnapshot")
    );
    if !known && !spec.has("dataSourceRef") && !old.is_some_and(|old| old.has("spec.dataSource")) {
        spec.remove("dataSource");
    }
    spec.fill("dataSourceRef", spec.at("dataSource").clone());
    if !spec.has("dataSource") && spec.str("dataSourceRef.namespace").is_empty() {
        spec.put("dataSource", spec.at("dataSourceRef").clone());
        spec.remove("dataSource.namespace");
    }
    Ok(())
}

pub(in crate::kinds) fn check_spec(spec: Field) {
    if !spec.has("accessModes") {
        spec.child("accessModes")
            .required("at least 1 access mode is required");
    }
    metadata::selector(spec.child("selector"));
    super::access_modes(spec);
    let size = spec
        .key("resources", "storage")
        .holding(spec.value.at("resources.requests.storage"));
    if size.check_present() {
        super::positive(size);
    }
    spec.child("storageClassName")
        .optional_syntax(names::dns_subdomain);
    spec.child("volumeMode").optional_one_of(&VOLUME_MODES);
    for source in ["dataSource", "dataSourceRef"]
        .into_iter()
        .filter_map(|name| spec.opt(name))
    {
        source.require_all(&["name", "kind"]);
        if source.str("apiGroup").is_empty() && source["kind"] != "PersistentVolumeClaim" {
            source.invalid_as(
                source.str("kind"),
                "must be 'PersistentVolumeClaim' when referencing the default apiGroup",
            );
        }
        source.if_filled("apiGroup", |group| group.syntax(names::dns_subdomain));
        source.child("namespace").optional_syntax(names::dns_label);
    }
    let differs = |key: &&str| spec["dataSource"][key] != spec["dataSourceRef"][key];
    if spec.has("dataSource") && !spec.str("dataSourceRef.namespace").is_empty() {
        spec.invalid_as(
            json!({}),
            "may not be specified when dataSourceRef.namespace is specified",
        );
    } else if spec.has("dataSource")
        && spec.has("dataSourceRef")
        && ["apiGroup", "kind", "name"].iter().any(differs)
    {
        spec.invalid_as(json!({}), "must match dataSourceRef");
    }
    spec.child("volumeAttributesClassName")
        .optional_syntax(names::dns_subdomain);
}

pub(in crate::kinds) fn warn_of_spec(spec: Field) {
    for side in ["resources.requests", "resources.limits"] {
        resources::warn_of_fractional_bytes(spec.key(side, "storage"));
    }
}

fn update(claim: Field, old: &Value) {
    const SIZE: &str = "resources.requests.storage";
    const ATTRIBUTES: &str = "volumeAttributesClassName";
    let spec = claim.child("spec");
    let mut rest = spec.value.clone();
    let mut before = old["spec"].clone();
    before.fill("volumeName", spec["volumeName"].clone());
    let annotation = claim.key("metadata.annotations", CLASS_ANNOTATION);
    let old_annotation = &old.at("metadata.annotations")[CLASS_ANNOTATION];
    if !before.has("storageClassName")
        && spec.has("storageClassName")
        && (old_annotation.is_null() || *old_annotation == spec["storageClassName"])
    {
        before.copy_from(&spec, "storageClassName");
    } else if annotation.text() != old_annotation.str("") {
        claim
            .named(
                "metadata.annotations.volume.beta.kubernetes.io/storage-class",
                &annotation,
            )
            .invalid("field is immutable");
    }
    if claim.str("status.phase") == "Bound" {
        if rest.has("resources.requests") {
            rest.copy_from(&before, SIZE);
        }
        rest.copy_from(&before, ATTRIBUTES);
    }
    if !same(&rest, &before) {
        spec.forbidden(format_args!(
            "spec is immutable after creation except resources.requests and {ATTRIBUTES} for bound claims\n{}",
            internal_types::diff("ClaimSpec", &before, &rest)
        ));
    }
    if spec.quantity(SIZE) < before.quantity(SIZE)
        && spec.quantity(SIZE) <= old.quantity("status.capacity.storage")
    {
        spec.child(SIZE)
            .forbidden("field can not be less than status.capacity");
    }
    claim.holding(&spec).immutable("volumeMode", &before);
    if spec[ATTRIBUTES] != before[ATTRIBUTES]
        && old.has("status.currentVolumeAttributesClassName")
        && spec.str(ATTRIBUTES).is_empty()
    {
        let value = if spec.has(ATTRIBUTES) {
            "an empty string"
        } else {
            "nil"
        };
        spec.child(ATTRIBUTES).forbidden(format_args!(
            "update to {value} is forbidden when status.currentVolumeAttributesClassName is not nil"
        ));
    }
}

fn status(claim: Field, _: &Value) {
    const RESIZE_STATES: [&str; 5] = [
        "ControllerResizeInProgress",
        "ControllerResizeInfeasible",
        "NodeResizeInProgress",
        "NodeResizeInfeasible",
        "NodeResizePending",
    ];
    claim
        .entries("status.capacity")
        .for_each(|(_, amount)| super::non_negative(amount));
    let amounts = claim.child("status.allocatedResources");
    let states = claim.child("status.allocatedResourceStatuses");
    for (name, amount) in amounts.entries("") {
        let before = claim.error_count();
        resource_name(amounts, name);
        if claim.error_count() == before {
            super::non_negative(amount);
        }
    }
    for (name, state) in states.entries("") {
        resource_name(states, name);
        if !RESIZE_STATES.contains(&state.text()) {
            states.report(FieldError::not_supported(states, name, &RESIZE_STATES));
        }
    }
}

fn resource_name(map: Field, name: &str) {
    map.syntax_of(name, names::qualified_name);
    if names::qualified_name(name).is_empty() && !name.contains('/') {
        map.holding(&name.into()).one_of(&["storage"]);
    }
}
