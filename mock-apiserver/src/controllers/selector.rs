//! Label and node selectors, in the structured form that objects carry.

use serde_json::Value;

use super::json::Json;
use super::object::Labels;

/// Whether a `LabelSelector` selects these labels. A missing selector selects nothing, an empty one everything.
pub(super) fn selects(selector: &Value, labels: &Labels) -> bool {
    selector.is_object() && has_all(&selector["matchLabels"], labels) && meets(&selector["matchExpressions"], labels)
}

pub(super) fn has_all(wanted: &Value, labels: &Labels) -> bool {
    wanted.entries().all(|(key, value)| labels.get(key).is_some_and(|label| value == label))
}

/// Whether a `NodeSelector` admits a node. A missing selector admits all.
pub(super) fn admits_node(selector: &Value, name: &str, labels: &Labels) -> bool {
    selector.is_null()
        || selector["nodeSelectorTerms"].items().iter().any(|term| {
            let (expressions, fields) = (&term["matchExpressions"], term["matchFields"].items());
            (!expressions.items().is_empty() || !fields.is_empty())
                && meets(expressions, labels)
                && fields.iter().all(|requirement| is_met(requirement, Some(name)))
        })
}

fn meets(requirements: &Value, labels: &Labels) -> bool {
    let label = |requirement: &Value| labels.get(requirement["key"].text()).map(String::as_str);
    requirements.items().iter().all(|requirement| is_met(requirement, label(requirement)))
}

fn is_met(requirement: &Value, label: Option<&str>) -> bool {
    let listed = label.is_some_and(|label| requirement["values"].items().iter().any(|value| value == label));
    let numbers = || Some((label?.parse::<i64>().ok()?, requirement["values"][0].text().parse::<i64>().ok()?));
    match requirement["operator"].text() {
        "In" => listed,
        "NotIn" => !listed,
        "Exists" => label.is_some(),
        "DoesNotExist" => label.is_none(),
        "Gt" => numbers().is_some_and(|(label, bound)| label > bound),
        "Lt" => numbers().is_some_and(|(label, bound)| label < bound),
        _ => false,
    }
}
