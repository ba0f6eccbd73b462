//! HorizontalPodAutoscalers, which are stored as `autoscaling/v2`.
//!
//! Follows `k8s.io/kubernetes/pkg/apis/autoscaling/validation/validation.go`.

mod v1;

use serde_json::{Value, json};

use super::field::Field;
use super::kind::{Conversion, Kind, Revalidation, SentStatus};
use crate::meta::json::Json;
use crate::meta::names;

/// Each `type` of metric, and the field that holds it.
const SOURCES: [(&str, &str); 5] = [
    ("Object", "object"),
    ("External", "external"),
    ("Pods", "pods"),
    ("Resource", "resource"),
    ("ContainerResource", "containerResource"),
];

pub(super) static V2: Kind = Kind {
    default: |scaler| {
        default(scaler);
        v1::take_annotations(scaler);
    },
    // The feature gate of `tolerance` is off.
    prepare: |_, scaler, _| {
        scaler.unset("spec.behavior.scaleUp.tolerance");
        scaler.unset("spec.behavior.scaleDown.tolerance");
        Ok(())
    },
    ..AUTOSCALER
};

pub(super) static V1: Kind = Kind {
    default: v1::default,
    prepare: v1::prepare,
    conversion: Some(Conversion {
        from_storage: v1::from_storage,
        to_storage: v1::to_storage,
    }),
    ..AUTOSCALER
};

const AUTOSCALER: Kind = Kind {
    status: SentStatus::Ignored,
    validate: |scaler| spec(scaler.child("spec")),
    revalidation: Revalidation::Never,
    validate_update: |scaler, _| spec(scaler.child("spec")),
    validate_status: |scaler, _| {
        scaler.child("status.currentReplicas").non_negative();
        scaler.child("status.desiredReplicas").non_negative();
    },
    ..Kind::PLAIN
};

fn cpu_metric(utilization: i64) -> Value {
    let target = json!({"type": "Utilization", "averageUtilization": utilization});
    json!({"type": "Resource", "resource": {"name": "cpu", "target": target}})
}

fn default(scaler: &mut Value) {
    let spec = scaler.slot("spec");
    spec.fill("minReplicas", 1);
    spec.fill("metrics", json!([cpu_metric(80)]));
    let Some(behavior) = spec.at_mut("behavior") else {
        return;
    };
    let policy =
        |kind: &str, value: i64| json!({"type": kind, "value": value, "periodSeconds": 15});
    behavior.fill("scaleUp.stabilizationWindowSeconds", 0);
    behavior.fill(
        "scaleUp.policies",
        json!([policy("Pods", 4), policy("Percent", 100)]),
    );
    behavior.fill("scaleDown.policies", json!([policy("Percent", 100)]));
    for direction in ["scaleUp", "scaleDown"] {
        behavior[direction].fill("selectPolicy", "Max");
    }
}

fn spec(spec: Field) {
    spec.child("minReplicas")
        .at_least(1, "must be greater than or equal to 1");
    spec.child("maxReplicas")
        .at_least(1, "must be greater than 0");
    spec.child("maxReplicas").at_least(
        spec.int("minReplicas"),
        "must be greater than or equal to `minReplicas`",
    );
    let target = spec.child("scaleTargetRef");
    reference(target);
    if !target.str("apiVersion").contains('/') && target["kind"] != "ReplicationController" {
        target
            .child("apiVersion")
            .invalid("apiVersion must specify API group");
    }
    spec.each("metrics").for_each(metric);
    if spec["minReplicas"] == 0
        && !spec
            .list("metrics")
            .iter()
            .any(|metric| matches!(metric.str("type"), "Object" | "External"))
    {
        spec.child("metrics")
            .forbidden("must specify at least one Object or External metric to support scaling to zero replicas");
    }
    ["behavior.scaleUp", "behavior.scaleDown"]
        .into_iter()
        .filter_map(|path| spec.opt(path))
        .for_each(scaling_rules);
}

fn reference(reference: Field) {
    reference.child("kind").required_syntax(names::path_segment);
    reference.child("name").required_syntax(names::path_segment);
    let version = reference.child("apiVersion");
    if version.text().matches('/').count() > 1 {
        version.invalid(format_args!(
            "unexpected GroupVersion string: {}",
            version.text()
        ));
    }
}

fn metric(metric: Field) {
    let kind = metric.child("type");
    if kind.is_zero() {
        kind.required("must specify a metric source type");
    }
    kind.one_of(&[
        "ContainerResource",
        "External",
        "Object",
        "Pods",
        "Resource",
    ]);
    let given: Vec<_> = SOURCES
        .iter()
        .filter_map(|(_, name)| Some((*name, metric.opt(name)?)))
        .collect();
    if let Some((name, field)) = given.first() {
        source(name, *field);
    }
    let expected = SOURCES
        .iter()
        .find(|(known, _)| *known == kind.text())
        .map(|(_, name)| *name);
    match expected {
        Some(name) if !metric.has(name) => metric
            .child(name)
            .required("must populate information for the given metric source"),
        Some(_) => {}
        None => kind.one_of(&[
            "ContainerResource",
            "External",
            "Object",
            "Pods",
            "Resource",
        ]),
    }
    for (_, field) in given
        .iter()
        .filter(|(name, _)| given.len() != 1 && Some(*name) != expected)
    {
        field.forbidden("must populate the given metric source only");
    }
}

fn source(name: &str, source: Field) {
    if name == "object" {
        reference(source.child("describedObject"));
    }
    if matches!(name, "resource" | "containerResource") {
        if source.str("name").is_empty() {
            source
                .child("name")
                .required("must specify a resource name");
        } else if name == "containerResource" {
            super::resources::container_name(source.child("name"), source.str("name"));
        }
    } else if let Some(metric) = source.filled("metric.name") {
        metric.syntax(names::path_segment);
    } else {
        source
            .child("metric.name")
            .required("must specify a metric name");
    }
    if name == "containerResource" {
        match source.filled("container") {
            Some(container) => container.syntax(names::dns_label),
            None => source
                .child("container")
                .required("must specify a container"),
        }
    }
    target(name, source.child("target"));
}

fn target(source: &str, target: Field) {
    let kind = target.child("type");
    if kind.is_zero() {
        kind.required("must specify a metric target type");
    }
    if !matches!(kind.text(), "Utilization" | "Value" | "AverageValue") {
        kind.invalid("must be either Utilization, Value, or AverageValue");
    }
    for amount in ["value", "averageValue"]
        .into_iter()
        .filter_map(|name| target.opt(name))
    {
        if amount.quantity("").is_zero() || amount.quantity("").is_negative() {
            amount.invalid("must be positive");
        }
    }
    target.if_set("averageUtilization", |share| {
        share.at_least(1, "must be greater than 0")
    });
    let average = target.child("averageValue");
    match (
        source,
        target.has("value"),
        !average.is_null(),
        target.has("averageUtilization"),
    ) {
        ("object", false, false, _) => {
            average.required("must set either a target value or averageValue")
        }
        ("external", false, false, _) => {
            average.required("must set either a target value for metric or a per-pod target")
        }
        ("external", true, true, _) => target
            .child("value")
            .forbidden("may not set both a target value for metric and a per-pod target"),
        ("pods", _, false, _) => average.required("must specify a positive target averageValue"),
        ("resource" | "containerResource", _, false, false) => {
            target
                .child("averageUtilization")
                .required("must set either a target raw value or a target utilization");
        }
        ("resource" | "containerResource", _, true, true) => {
            average.forbidden("may not set both a target raw value and a target utilization")
        }
        _ => {}
    }
}

fn scaling_rules(rules: Field) {
    let at_most = |field: Field, most: i64| {
        if field.number() > most {
            field.invalid(format_args!("must be less than or equal to {most}"));
        }
    };
    rules
        .child("stabilizationWindowSeconds")
        .at_least(0, "must be greater than or equal to zero");
    at_most(rules.child("stabilizationWindowSeconds"), 3600);
    rules
        .child("selectPolicy")
        .optional_one_of(&["Disabled", "Max", "Min"]);
    let policies = rules.child("policies");
    // Only an absent list gets the default.
    if policies.is_null() || policies.sent_empty().is_some() {
        policies.required("must specify at least one Policy");
    }
    for policy in rules.each("policies") {
        policy.child("type").one_of(&["Percent", "Pods"]);
        policy
            .child("value")
            .at_least(1, "must be greater than zero");
        policy
            .child("periodSeconds")
            .at_least(1, "must be greater than zero");
        at_most(policy.child("periodSeconds"), 1800);
    }
}
