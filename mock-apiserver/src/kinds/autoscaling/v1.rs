//! Conversion to and from `autoscaling/v1`, which has fields for CPU use alone and keeps the rest
//! in annotations.
//!
//! Follows `k8s.io/kubernetes/pkg/apis/autoscaling/v1/conversion.go`.

use serde_json::{Value, json};

use super::{SOURCES, cpu_metric};
use crate::kinds::internal_types;
use crate::meta::json::{Json, is_zero};
use crate::meta::status::Result;
use crate::strategy::Context;

const PREFIX: &str = "autoscaling.alpha.kubernetes.io/";

/// Where a metric's field lies in v2 and in v1: `(source, v2 path, v1 path)`.
const MOVES: [(&str, &str, &str); 24] = [
    ("object", "describedObject", "target"),
    ("object", "metric.name", "metricName"),
    ("object", "metric.selector", "selector"),
    ("object", "target.value", "targetValue"),
    ("object", "target.averageValue", "averageValue"),
    ("object", "current.value", "currentValue"),
    ("pods", "metric.name", "metricName"),
    ("pods", "metric.selector", "selector"),
    ("pods", "target.averageValue", "targetAverageValue"),
    ("pods", "current.averageValue", "currentAverageValue"),
    ("external", "metric.name", "metricName"),
    ("external", "metric.selector", "metricSelector"),
    ("external", "target.value", "targetValue"),
    ("external", "target.averageValue", "targetAverageValue"),
    ("external", "current.value", "currentValue"),
    ("external", "current.averageValue", "currentAverageValue"),
    ("resource", "name", "name"),
    ("resource", "container", "container"),
    (
        "resource",
        "target.averageUtilization",
        "targetAverageUtilization",
    ),
    ("resource", "target.averageValue", "targetAverageValue"),
    (
        "resource",
        "current.averageUtilization",
        "currentAverageUtilization",
    ),
    ("resource", "current.averageValue", "currentAverageValue"),
    ("object", "current.averageValue", "currentAverageValue"),
    ("pods", "current.value", "currentValue"),
];

pub(super) fn default(scaler: &mut Value) {
    scaler.fill("spec.minReplicas", 1);
    if scaler.at("metadata.annotations")[format!("{PREFIX}metrics")].is_null() {
        scaler.fill("spec.targetCPUUtilizationPercentage", 80);
    }
}

/// Treats the annotations as what they stand for: a write to the status keeps those of the spec,
/// and any other write those of the status.
pub(super) fn prepare(cx: &Context<'_>, scaler: &mut Value, old: Option<&Value>) -> Result<()> {
    let kept = match cx.subresource {
        "status" => ["metrics", "behavior"],
        _ => ["current-metrics", "conditions"],
    };
    for key in kept.map(|name| format!("{PREFIX}{name}")) {
        match old.and_then(|old| old.at("metadata.annotations").get(&key)) {
            Some(value) => scaler.put_key("metadata.annotations", &key, value.clone()),
            None if let Some(Value::Object(all)) = scaler.at_mut("metadata.annotations") => {
                all.remove(&key);
            }
            None => {}
        }
    }
    Ok(())
}

fn convert_metric(metric: &Value, to_v1: bool) -> Value {
    let mut converted = json!({"type": metric["type"]});
    for (_, name) in SOURCES.iter().filter(|(_, name)| metric.has(name)) {
        let family = if *name == "containerResource" {
            "resource"
        } else {
            name
        };
        let source = converted.slot(name);
        for (_, v2, v1) in MOVES.iter().filter(|(source, ..)| *source == family) {
            let (from, to) = if to_v1 { (v2, v1) } else { (v1, v2) };
            source.fill(to, metric[name].at(from).clone());
        }
        // Version 1 has no pointers for these amounts, so it shows them even if they are not set.
        match (to_v1, family, metric[name].has("current")) {
            (true, "resource" | "pods", true) => source.fill("currentAverageValue", "0"),
            (true, "object" | "external", true) => source.fill("currentValue", "0"),
            (true, "object", false) => source.fill("targetValue", "0"),
            (false, "pods", _) if !source.has("current") => source.fill("target.averageValue", "0"),
            (false, "object", _) if !source.has("current") => source.fill("target.value", "0"),
            _ => {}
        }
        if let Some(target) = source.at_mut("target").filter(|_| !to_v1) {
            let kinds = [
                ("averageUtilization", "Utilization"),
                ("averageValue", "AverageValue"),
            ];
            target.put(
                "type",
                kinds
                    .iter()
                    .find(|(field, _)| target.has(field))
                    .map_or("Value", |(_, kind)| kind),
            );
        }
    }
    converted
}

fn cpu_use(metric: &Value, side: &str) -> Option<i64> {
    metric["resource"][side]["averageUtilization"]
        .as_i64()
        .filter(|_| metric.str("resource.name") == "cpu")
}

pub(super) fn from_storage(scaler: &mut Value) {
    let metrics = scaler.remove("spec.metrics");
    let current = scaler.remove("status.currentMetrics");
    scaler.put(
        "spec.targetCPUUtilizationPercentage",
        metrics
            .list("")
            .iter()
            .find_map(|metric| cpu_use(metric, "target")),
    );
    scaler.put(
        "status.currentCPUUtilizationPercentage",
        current
            .list("")
            .iter()
            .find_map(|metric| cpu_use(metric, "current")),
    );
    scaler.fill("status.currentReplicas", 0);
    let others = metrics
        .list("")
        .iter()
        .filter(|metric| cpu_use(metric, "target").is_none());
    let annotations = [
        (
            "metrics",
            "MetricV1",
            others.map(|metric| convert_metric(metric, true)).collect(),
        ),
        (
            "current-metrics",
            "MetricV1",
            current
                .list("")
                .iter()
                .map(|metric| convert_metric(metric, true))
                .collect(),
        ),
        ("behavior", "Behavior", scaler.remove("spec.behavior")),
        (
            "conditions",
            "ScalerCondition",
            scaler.remove("status.conditions"),
        ),
    ];
    for (name, layout, value) in annotations.iter().filter(|(.., value)| !is_zero(value)) {
        scaler.put_key(
            "metadata.annotations",
            &format!("{PREFIX}{name}"),
            internal_types::dump(layout, value),
        );
    }
}

/// Removes and parses the annotations of the metrics, the current metrics, the behavior and the
/// conditions.
pub(super) fn take_annotations(scaler: &mut Value) -> [Value; 4] {
    let mut take = |name: &str| {
        let annotations = scaler
            .at_mut("metadata.annotations")
            .and_then(Value::as_object_mut);
        let text =
            annotations.and_then(|annotations| annotations.remove(&format!("{PREFIX}{name}")));
        text.and_then(|text| serde_json::from_str(text.str("")).ok())
            .unwrap_or(Value::Null)
    };
    let taken = ["metrics", "current-metrics", "behavior", "conditions"].map(&mut take);
    if scaler.map("metadata.annotations").is_empty() {
        scaler.remove("metadata.annotations");
    }
    taken
}

pub(super) fn to_storage(scaler: &mut Value) {
    let [metrics, current, behavior, conditions] = take_annotations(scaler);
    let convert = |metrics: &Value| -> Vec<_> {
        metrics
            .list("")
            .iter()
            .map(|metric| convert_metric(metric, false))
            .collect()
    };
    let mut metrics = convert(&metrics);
    let mut current = convert(&current);
    metrics.extend(
        scaler
            .remove("spec.targetCPUUtilizationPercentage")
            .as_i64()
            .map(cpu_metric),
    );
    if let Some(share) = scaler
        .remove("status.currentCPUUtilizationPercentage")
        .as_i64()
        .filter(|_| current.is_empty())
    {
        current
            .push(json!({"type": "Resource", "resource": {"name": "cpu", "current": {"averageUtilization": share}}}));
    }
    scaler.put("spec.metrics", Some(metrics).filter(|all| !all.is_empty()));
    scaler.put("spec.behavior", lower_keys(behavior));
    // The real server adds the defaults after validation, which refuses a direction without policies.
    if scaler
        .map("spec.behavior")
        .values()
        .all(|rules| rules.has("policies"))
    {
        super::default(scaler);
    }
    scaler.put("status.conditions", conditions.as_array().cloned());
    *scaler.slot("status.currentMetrics") = if current.is_empty() {
        Value::Null
    } else {
        current.into()
    };
    if scaler.int("status.currentReplicas") == 0 {
        scaler.remove("status.currentReplicas");
    }
}

/// Converts the keys of the behavior annotation. The behavior annotation spells its keys as Go's
/// fields, and lists the unset ones.
fn lower_keys(value: Value) -> Value {
    let lower = |key: &str| {
        key.chars()
            .enumerate()
            .map(|(at, c)| if at == 0 { c.to_ascii_lowercase() } else { c })
            .collect::<String>()
    };
    match value {
        Value::Array(items) => items.into_iter().map(lower_keys).collect(),
        Value::Object(entries) => entries
            .into_iter()
            .filter(|(_, value)| !value.is_null())
            .map(|(key, value)| (lower(&key), lower_keys(value)))
            .collect(),
        other => other,
    }
}
