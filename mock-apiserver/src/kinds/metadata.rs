//! Validation of `metadata`, labels and label selectors.
//!
//! Follows `k8s.io/apimachinery/pkg/api/validation/objectmeta.go` and
//! `k8s.io/apimachinery/pkg/apis/meta/v1/validation/validation.go`.

use std::collections::BTreeSet;

use serde_json::Value;

use super::field::{Field, IMMUTABLE, errors};
use super::internal_types::dump;
use crate::meta::json::Json;
use crate::meta::names::{self, Syntax};
use crate::meta::status::{FieldError, quote};

const ANNOTATIONS_LIMIT: usize = 256 * 1024;
const STANDARD_FINALIZERS: [&str; 3] = ["kubernetes", "orphan", "foregroundDeletion"];

/// The checks that every object's metadata gets (`ValidateObjectMetaAccessor`). Any path segment is
/// a name.
pub(crate) fn validate(object: &Value, namespaced: bool) -> Vec<FieldError> {
    validate_named(object, namespaced, names::path_segment)
}

/// The checks that every object's metadata gets, with `syntax` as the rule for names.
pub(crate) fn validate_named(object: &Value, namespaced: bool, name: Syntax) -> Vec<FieldError> {
    errors(object, |object| {
        common(object.child("metadata"), namespaced, name)
    })
}

/// The checks that every update's metadata gets (`ValidateObjectMetaAccessorUpdate`).
pub(crate) fn validate_update(object: &Value, old: &Value) -> Vec<FieldError> {
    errors(object, |object| {
        common_update(object.child("metadata"), &old["metadata"])
    })
}

/// The check of the `labels` or `annotations` that a conversion webhook changed.
pub(crate) fn validate_converted(field: &str, map: &Value) -> Vec<FieldError> {
    // The real server spells the second path so.
    let object = serde_json::json!({"metadata": {"labels": map, "annotation": map}});
    errors(&object, |object| match field {
        "labels" => labels(object.child("metadata.labels")),
        _ => annotations(object.child("metadata.annotation")),
    })
}

/// A built-in kind's own check of its metadata. The pipeline has settled the namespace by then.
pub(super) fn check(object: Field, name: Syntax) {
    let metadata = object.child("metadata");
    common(metadata, metadata.has("namespace"), name);
    metadata.each("finalizers").for_each(finalizer_domain);
}

/// A built-in kind's own check of a change to its metadata.
pub(super) fn check_update(object: Field, old: &Value) {
    let metadata = object.child("metadata");
    common_update(metadata, &old["metadata"]);
    metadata.each("finalizers").for_each(finalizer_domain);
}

pub(super) fn finalizer_domain(finalizer: Field) {
    if !finalizer.text().contains('/') && !STANDARD_FINALIZERS.contains(&finalizer.text()) {
        finalizer.invalid("name is neither a standard finalizer name nor is it fully qualified");
    }
}

pub(super) fn common(metadata: Field, namespaced: bool, name: Syntax) {
    if let Some(prefix) = metadata.filled("generateName") {
        prefix.invalid_each(names::as_prefix(prefix.text(), name));
    }
    match metadata.filled("name") {
        Some(field) => field.syntax(name),
        None => metadata
            .child("name")
            .required("name or generateName is required"),
    }
    match metadata.child("namespace") {
        namespace if namespaced => namespace.required_syntax(names::dns_label),
        namespace if !namespace.is_zero() => namespace.forbidden("not allowed on this type"),
        _ => {}
    }
    metadata.child("generation").non_negative();
    changeable(metadata);
    let finalizers = metadata.child("finalizers");
    let held = finalizers.strs("");
    held.iter()
        .for_each(|finalizer| finalizers.syntax_of(finalizer, names::qualified_name));
    if held.contains(&"orphan") && held.contains(&"foregroundDeletion") {
        finalizers.invalid("finalizer orphan and foregroundDeletion cannot be both set");
    }
    managed_fields(metadata);
}

pub(super) fn common_update(metadata: Field, old: &Value) {
    if old.has("deletionTimestamp") {
        let held = old.strs("finalizers");
        let mut added: Vec<_> = metadata
            .strs("finalizers")
            .into_iter()
            .filter(|name| !held.contains(name))
            .collect();
        added.sort_unstable();
        added.dedup();
        if !added.is_empty() {
            let added = added.into_iter().map(quote).collect::<Vec<_>>().join(", ");
            metadata.child("finalizers").forbidden(format_args!(
                "no new finalizers can be added if the object is being deleted, found new finalizers []string{{{added}}}"
            ));
        }
    }
    if metadata.str("resourceVersion").is_empty() {
        metadata
            .child("resourceVersion")
            .invalid("must be specified for an update");
    }
    if metadata.int("generation") < old.int("generation") {
        metadata
            .child("generation")
            .invalid_as(metadata.int("generation"), "must not be decremented");
    }
    for name in ["name", "namespace", "uid"] {
        metadata.immutable_text(name, old);
    }
    for name in [
        "creationTimestamp",
        "deletionTimestamp",
        "deletionGracePeriodSeconds",
    ] {
        if metadata[name] != old[name] {
            metadata.child(name).invalid_as(&metadata[name], IMMUTABLE);
        }
    }
    changeable(metadata);
    managed_fields(metadata);
}

fn changeable(metadata: Field) {
    labels(metadata.child("labels"));
    annotations(metadata.child("annotations"));
    owners(metadata.child("ownerReferences"));
}

/// Metadata as the real server prints it in a message.
pub(crate) fn printed(metadata: &Value) -> String {
    dump("ObjectMeta", metadata)
}

/// Validates the metadata of a claim's template, which may hold only labels and annotations.
pub(super) fn of_template(metadata: Field) {
    const OTHERS: &str = "name generateName namespace selfLink uid resourceVersion generation creationTimestamp \
        deletionTimestamp deletionGracePeriodSeconds ownerReferences finalizers managedFields";
    annotations(metadata.child("annotations"));
    labels(metadata.child("labels"));
    for name in OTHERS
        .split(' ')
        .filter(|name| metadata.child(name).is_sent())
    {
        metadata
            .child(if name == "uid" { "uID" } else { name })
            .forbidden("cannot be set");
    }
}

pub(super) fn labels(labels: Field) {
    for (key, value) in labels.sorted("") {
        labels.syntax_of(key, names::qualified_name);
        labels.syntax_of(value.str(""), names::label_value);
    }
}

pub(super) fn annotations(annotations: Field) {
    let mut size = 0;
    for (key, value) in annotations.sorted("") {
        names::qualified_name(&key.to_ascii_lowercase())
            .into_iter()
            .for_each(|fault| annotations.invalid_as(key, fault));
        size += key.len() + value.str("").len();
    }
    if size > ANNOTATIONS_LIMIT {
        annotations.report(FieldError::too_long(annotations, ANNOTATIONS_LIMIT));
    }
}

fn owners(owners: Field) {
    let mut controller = None;
    for owner in owners.list("") {
        let api_version = owner.str("apiVersion");
        if api_version.is_empty()
            || api_version.ends_with('/')
            || api_version.matches('/').count() > 1
        {
            owners
                .child("apiVersion")
                .invalid_as(api_version, "version must not be empty");
        }
        for name in ["kind", "name", "uid"]
            .into_iter()
            .filter(|name| owner.str(name).is_empty())
        {
            owners.child(name).invalid("must not be empty");
        }
        if (api_version, owner.str("kind")) == ("v1", "Event") {
            owners.invalid_text(
                dump("OwnerReference", owner),
                "/v1, Kind=Event is disallowed from being an owner",
            );
        }
        if !owner.flag("controller") {
            continue;
        }
        let this = format!("{}/{}", owner.str("kind"), owner.str("name"));
        match &controller {
            None => controller = Some(this),
            Some(first) => owners.invalid_text(
                dump("OwnerReference", &owners),
                format_args!(
                    "Only one reference can have Controller set to true. \
                     Found \"true\" in references for {first} and {this}"
                ),
            ),
        }
    }
}

fn managed_fields(metadata: Field) {
    for entry in metadata.each("managedFields") {
        if !matches!(entry.str("operation"), "Apply" | "Update") {
            entry
                .child("operation")
                .invalid("must be `Apply` or `Update`");
        }
        if !matches!(entry.str("fieldsType"), "" | "FieldsV1") {
            entry.child("fieldsType").invalid("must be `FieldsV1`");
        }
        entry.child("manager").at_most_bytes(128);
        entry.child("subresource").at_most_bytes(256);
    }
}

/// Validates a `LabelSelector`, which may be absent.
pub(super) fn selector(selector: Field) {
    labels(selector.child("matchLabels"));
    for requirement in selector.each("matchExpressions") {
        requirement_values(requirement, "not a valid selector operator");
        requirement.child("key").syntax(names::qualified_name);
        requirement
            .each("values")
            .for_each(|value| value.syntax(names::label_value));
    }
}

/// Checks that a requirement's operator and its number of values go together.
pub(super) fn requirement_values(requirement: Field, unknown_operator: &str) {
    let values = requirement.child("values");
    match requirement.str("operator") {
        "In" | "NotIn" if values.is_zero() => {
            values.required("must be specified when `operator` is 'In' or 'NotIn'")
        }
        "Exists" | "DoesNotExist" if !values.is_zero() => {
            values.forbidden("may not be specified when `operator` is 'Exists' or 'DoesNotExist'");
        }
        "In" | "NotIn" | "Exists" | "DoesNotExist" => {}
        _ => requirement.child("operator").invalid(unknown_operator),
    }
}

pub(super) fn is_valid_selector(value: &Value) -> bool {
    errors(value, selector).is_empty()
}

/// Whether a `LabelSelector` matches a map of labels. An absent selector matches nothing, an empty
/// one everything.
pub(crate) fn selects(selector: &Value, labels: &Value) -> bool {
    let meets = |requirement: &Value| {
        let value = labels.get(requirement.str("key"));
        let listed = value.is_some_and(|value| requirement.list("values").contains(value));
        match requirement.str("operator") {
            "In" => listed,
            "NotIn" => !listed,
            "Exists" => value.is_some(),
            "DoesNotExist" => value.is_none(),
            _ => false,
        }
    };
    !selector.is_null()
        && selector
            .map("matchLabels")
            .iter()
            .all(|(key, value)| labels.get(key) == Some(value))
        && selector.list("matchExpressions").iter().all(meets)
}

/// A `LabelSelector` in the syntax of `?labelSelector=`.
pub(crate) fn selector_text(selector: &Value) -> String {
    let equalities = selector.sorted("matchLabels").into_iter();
    let mut terms: Vec<_> = equalities
        .map(|(key, value)| (key, format!("{key}={}", value.str(""))))
        .collect();
    for requirement in selector.list("matchExpressions") {
        let key = requirement.str("key");
        let mut values = requirement.strs("values");
        values.sort_unstable();
        terms.push(match requirement.str("operator") {
            "In" => (key, format!("{key} in ({})", values.join(","))),
            "NotIn" => (key, format!("{key} notin ({})", values.join(","))),
            "DoesNotExist" => (key, format!("!{key}")),
            _ => (key, key.to_owned()),
        });
    }
    terms.sort_by_key(|(key, _)| *key);
    terms
        .into_iter()
        .map(|(_, term)| term)
        .collect::<Vec<_>>()
        .join(",")
}

/// Validates a list of `metav1.Condition`s.
pub(super) fn conditions(status: Field) {
    let mut seen = BTreeSet::new();
    for condition in status.each("conditions") {
        condition.child("type").unique(&mut seen);
        condition.child("type").syntax(names::qualified_name);
        condition
            .child("status")
            .one_of(&["False", "True", "Unknown"]);
        condition
            .child("observedGeneration")
            .at_least(0, "must be greater than or equal to zero");
        condition.child("lastTransitionTime").require();
        condition
            .child("reason")
            .required_syntax(names::condition_reason);
        condition.child("reason").at_most_bytes(1024);
        condition.child("message").at_most_bytes(32 * 1024);
    }
}
