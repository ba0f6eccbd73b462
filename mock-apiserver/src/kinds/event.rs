//! Events, which the core group and `events.k8s.io` serve from one store.
//!
//! Follows `k8s.io/kubernetes/pkg/apis/core/validation/events.go`.

use serde_json::Value;

use super::field::Field;
use super::kind::{Conversion, Kind, MetadataRules, Revalidation};
use super::{internal_types, metadata};
use crate::meta::json::Json;
use crate::meta::names;

/// Each field's name in `events.k8s.io`, and in the core group.
const RENAMED: [(&str, &str); 7] = [
    ("regarding", "involvedObject"),
    ("note", "message"),
    ("reportingController", "reportingComponent"),
    ("deprecatedSource", "source"),
    ("deprecatedFirstTimestamp", "firstTimestamp"),
    ("deprecatedLastTimestamp", "lastTimestamp"),
    ("deprecatedCount", "count"),
];

pub(super) static CORE: Kind = Kind {
    metadata: MetadataRules::None,
    validate: |event| lenient(event, "reportingComponent"),
    creates_on_update: true,
    selectable: &[
        ("involvedObject.kind", "involvedObject.kind", ""),
        ("involvedObject.namespace", "involvedObject.namespace", ""),
        ("involvedObject.name", "involvedObject.name", ""),
        ("involvedObject.uid", "involvedObject.uid", ""),
        ("involvedObject.apiVersion", "involvedObject.apiVersion", ""),
        (
            "involvedObject.resourceVersion",
            "involvedObject.resourceVersion",
            "",
        ),
        ("involvedObject.fieldPath", "involvedObject.fieldPath", ""),
        ("reason", "reason", ""),
        ("reportingComponent", "reportingComponent", ""),
        ("source", "source.component|reportingComponent", ""),
        ("type", "type", ""),
    ],
    ..Kind::PLAIN
};

pub(super) static GROUPED: Kind = Kind {
    metadata: MetadataRules::None,
    validate: strict,
    revalidation: Revalidation::Never,
    validate_update: strict_update,
    creates_on_update: true,
    selectable: &[
        ("regarding.kind", "involvedObject.kind", ""),
        ("regarding.namespace", "involvedObject.namespace", ""),
        ("regarding.name", "involvedObject.name", ""),
        ("regarding.uid", "involvedObject.uid", ""),
        ("regarding.apiVersion", "involvedObject.apiVersion", ""),
        (
            "regarding.resourceVersion",
            "involvedObject.resourceVersion",
            "",
        ),
        ("regarding.fieldPath", "involvedObject.fieldPath", ""),
        ("reason", "reason", ""),
        ("reportingController", "reportingComponent", ""),
        ("type", "type", ""),
    ],
    conversion: Some(Conversion {
        from_storage,
        to_storage,
    }),
    ..Kind::PLAIN
};

const ALWAYS_IN_CORE: [&str; 2] = ["reportingComponent", "reportingInstance"];

fn rename(event: &mut Value, from: &str, to: &str) {
    if let Some(value) = event.as_object_mut().and_then(|event| event.remove(from)) {
        event[to] = value;
    }
}

fn from_storage(event: &mut Value) {
    for name in ALWAYS_IN_CORE {
        if event[name] == "" {
            event.remove(name);
        }
    }
    RENAMED
        .iter()
        .for_each(|(grouped, core)| rename(event, core, grouped));
    if let Some(series) = event.at_mut("series") {
        series.fill("count", 0);
    }
}

fn to_storage(event: &mut Value) {
    RENAMED
        .iter()
        .for_each(|(grouped, core)| rename(event, grouped, core));
    ALWAYS_IN_CORE.iter().for_each(|name| event.fill(name, ""));
    if event.at("series.count") == 0 {
        event.remove("series.count");
    }
}

/// Runs the lenient validation of an Event. `controller` is what this API group calls the reporting
/// component.
fn lenient(event: Field, controller: &str) {
    let own = event.str("metadata.namespace");
    let about = event.child("involvedObject.namespace");
    let mismatch = || about.invalid("does not match event.namespace");
    if !event.has("eventTime") {
        if own
            != if about.is_zero() {
                "default"
            } else {
                about.text()
            }
        {
            mismatch();
        }
        return;
    }
    if about.is_zero() && !matches!(own, "default" | "kube-system") {
        mismatch();
    }
    let controller = event.named(controller, &event["reportingComponent"]);
    controller.require();
    controller.syntax(names::qualified_name);
    for name in ["reportingInstance", "action", "reason"] {
        event.child(name).require();
        at_most(event.child(name), 128);
    }
    at_most(event.child("message"), 1024);
}

fn at_most(field: Field, limit: usize) {
    if field.text().len() > limit {
        field.invalid_as("", format_args!("can have at most {limit} characters"));
    }
}

fn strict(event: Field) {
    lenient(event, "reportingController");
    metadata::check(event, names::dns_subdomain);
    series(event);
    event.child("eventTime").require();
    if !matches!(event.str("type"), "Normal" | "Warning") {
        event
            .child("type")
            .invalid_as("", format_args!("has invalid value: {}", event.str("type")));
    }
    for field in ["firstTimestamp", "lastTimestamp", "count", "source"]
        .into_iter()
        .filter_map(|name| event.filled(name))
    {
        field.invalid_as("", "needs to be unset");
    }
}

fn series(event: Field) {
    if let Some(series) = event.opt("series") {
        if series.int("count") < 2 {
            series.child("count").invalid_as("", "should be at least 2");
        }
        series.child("lastObservedTime").require();
    }
}

fn strict_update(event: Field, old: &Value) {
    lenient(event, "reportingController");
    metadata::check_update(event, old);
    if event["series"] != old["series"] {
        series(event);
    }
    internal_types::immutable(event, "involvedObject", old, "ObjectReference");
    event.immutable_text("reason", old);
    event.immutable_text("message", old);
    internal_types::immutable(event, "source", old, "EventSource");
    event.immutable("firstTimestamp", old);
    event.immutable("lastTimestamp", old);
    event.immutable_number("count", old);
    event.immutable_text("reason", old);
    event.immutable_text("type", old);
    event.immutable("eventTime", old);
    event.immutable_text("action", old);
    internal_types::immutable(event, "related", old, "ObjectReference");
    if event["reportingComponent"] != old["reportingComponent"] {
        event
            .named("reportingController", &event["reportingComponent"])
            .invalid(super::field::IMMUTABLE);
    }
    event.immutable_text("reportingInstance", old);
}
