//! The kinds that keep a number of pods running.
//!
//! Follows `k8s.io/kubernetes/pkg/apis/apps/validation/validation.go`.

pub(super) mod daemon_set;
pub(super) mod deployment;
pub(super) mod replica_set;
pub(super) mod stateful_set;

use serde_json::Value;

use super::field::{Field, NON_NEGATIVE};
use super::kind::{Kind, Revalidation};
use super::{internal_types, metadata, pod};
use crate::meta::json::Json;
use crate::meta::names;
use crate::meta::status::Result;
use crate::strategy::Context;

/// A kind whose spec has a pod template.
pub(super) const WORKLOAD: Kind = Kind {
    prepare: |_, object, _| {
        pod::defaults::drop_gated(object.slot("spec.template.spec"));
        Ok(())
    },
    revalidation: Revalidation::Never,
    warn: warn_of_template,
    review: super::admission::security::review_template,
    ..Kind::CONTROLLED
};

/// Prepares a Deployment or ReplicaSet, dropping the status field whose feature gate is off.
fn prepare_replicated(_: &Context<'_>, object: &mut Value, _: Option<&Value>) -> Result<()> {
    pod::defaults::drop_gated(object.slot("spec.template.spec"));
    object.remove("status.terminatingReplicas");
    Ok(())
}

pub(super) fn warn_of_template(object: Field, old: Option<&Value>) {
    if pod::is_new_generation(&object, old) {
        pod::warnings::template(object.child("spec.template"));
    }
}

pub(super) fn default_template(object: &mut Value) {
    pod::defaults::spec(object.slot("spec.template.spec"));
}

/// Validates a workload's selector, and tells whether it can be used. `what` is the kind, in lower
/// case.
fn selector(spec: Field, what: &str) -> bool {
    let selector = spec.child("selector");
    if selector.is_null() {
        selector.required("");
        return true;
    }
    metadata::selector(selector);
    let refuse = |detail: &str| {
        selector.invalid_text(internal_types::dump("LabelSelector", &selector), detail)
    };
    if selector.is_zero() {
        refuse(&format!("empty selector is invalid for {what}"));
    }
    let valid = metadata::is_valid_selector(&selector);
    if !valid {
        refuse(if what == "statefulset" {
            ""
        } else {
            "invalid label selector"
        });
    }
    valid
}

pub(super) fn template_matches(spec: Field, selector: &Value) {
    let labels = spec.child("template.metadata.labels");
    if !metadata::selects(selector, &labels) {
        labels.invalid_as(labels.value, "`selector` does not match template `labels`");
    }
}

/// Checks that pods which are meant to stay restart and have no deadline.
fn runs_forever(spec: Field, kind: &str) {
    let pod = spec.child("template.spec");
    pod.child("restartPolicy").one_of(&["Always"]);
    pod.forbid(
        "activeDeadlineSeconds",
        format_args!("activeDeadlineSeconds in {kind} is not Supported"),
    );
}

fn percentage(value: &Value) -> Option<i64> {
    value
        .as_str()
        .filter(|text| names::percent(text).is_empty())
        .map(|text| text.trim_end_matches('%').parse().unwrap_or(i64::MAX))
}

/// The number in a count, also one in quotes, or in a percentage.
fn magnitude(value: &Value) -> i64 {
    let spelt = || value.as_str()?.parse().ok();
    percentage(value).or_else(spelt).unwrap_or(value.int(""))
}

pub(super) fn count_or_percentage(field: Field) {
    if field.is_string() {
        field.syntax(names::percent)
    } else {
        field.non_negative()
    }
}

pub(super) fn at_most_all(field: Field) {
    if percentage(&field).is_some_and(|percent| percent > 100) {
        field.invalid("must not be greater than 100%");
    }
}

/// Checks that counters are not negative, and the order of those given as
/// `(smaller, larger, how the larger is cited)`.
fn counters(object: Field, names: &str, order: &[(&str, &str, &str)]) {
    let status = object.child("status");
    names
        .split_whitespace()
        .for_each(|name| status.child(name).at_least(0, NON_NEGATIVE));
    for (smaller, _, cited) in order
        .iter()
        .filter(|(smaller, larger, _)| status.int(smaller) > status.int(larger))
    {
        status.child(smaller).invalid_as(
            status.int(smaller),
            format_args!("cannot be greater than {cited}"),
        );
    }
}

fn collisions_only_grow(object: Field, old: &Value) {
    const PATH: &str = "status.collisionCount";
    if old.has(PATH) && (!object.has(PATH) || object.int(PATH) < old.int(PATH)) {
        object
            .child(PATH)
            .invalid_as(object.int(PATH), "cannot be decremented");
    }
}

fn selector_is_immutable(object: Field, old: &Value) {
    internal_types::immutable(object, "spec.selector", old, "LabelSelector");
}

pub(super) static REVISION: Kind = Kind {
    validate: |revision| {
        let data = revision.child("data");
        if data.is_null() {
            data.required("data is mandatory");
        } else if !data.is_object() {
            data.required("data must be a valid JSON object");
        }
        revision.child("revision").non_negative();
    },
    validate_update: |revision, old| revision.immutable("data", old),
    ..Kind::PLAIN
};
