//! Label selectors, node selectors and tolerations, in the structured form that objects carry.
//!
//! Follows `k8s.io/component-helpers/scheduling/corev1/nodeaffinity/nodeaffinity.go`.

use serde_json::Value;

use super::object::Labels;
use crate::meta::json::Json;

/// Whether a `LabelSelector` selects these labels. A missing selector selects nothing, an empty one
/// everything.
pub(super) fn selects(selector: &Value, labels: &Labels) -> bool {
    selector.is_object()
        && has_all(&selector["matchLabels"], labels)
        && meets(&selector["matchExpressions"], labels)
}

pub(super) fn has_all(wanted: &Value, labels: &Labels) -> bool {
    wanted
        .map("")
        .iter()
        .all(|(key, value)| labels.get(key).is_some_and(|label| value == label))
}

/// Whether a `NodeSelector` admits a node. A missing selector admits all.
pub(super) fn admits_node(selector: &Value, name: &str, labels: &Labels) -> bool {
    selector.is_null()
        || selector.list("nodeSelectorTerms").iter().any(|term| {
            let expressions = &term["matchExpressions"];
            let fields = term.list("matchFields");
            (!expressions.list("").is_empty() || !fields.is_empty())
                && meets(expressions, labels)
                && fields
                    .iter()
                    .all(|requirement| is_met(requirement, Some(name)))
        })
}

/// Whether a pod's spec tolerates a taint.
pub(super) fn tolerates(spec: &Value, taint: &Value) -> bool {
    spec.list("tolerations").iter().any(|toleration| {
        let covers =
            |field: &str| toleration[field].str("").is_empty() || toleration[field] == taint[field];
        let value_fits =
            toleration["operator"] == "Exists" || toleration.str("value") == taint.str("value");
        covers("key") && covers("effect") && value_fits
    })
}

fn meets(requirements: &Value, labels: &Labels) -> bool {
    let label = |requirement: &Value| labels.get(requirement.str("key")).map(String::as_str);
    requirements
        .list("")
        .iter()
        .all(|requirement| is_met(requirement, label(requirement)))
}

fn is_met(requirement: &Value, label: Option<&str>) -> bool {
    let listed = label.is_some_and(|label| {
        requirement
            .list("values")
            .iter()
            .any(|value| value == label)
    });
    let numbers = || {
        Some((
            label?.parse::<i64>().ok()?,
            requirement["values"][0].str("").parse::<i64>().ok()?,
        ))
    };
    match requirement.str("operator") {
        "In" => listed,
        "NotIn" => !listed,
        "Exists" => label.is_some(),
        "DoesNotExist" => label.is_none(),
        "Gt" => numbers().is_some_and(|(label, bound)| label > bound),
        "Lt" => numbers().is_some_and(|(label, bound)| label < bound),
        _ => false,
    }
}
