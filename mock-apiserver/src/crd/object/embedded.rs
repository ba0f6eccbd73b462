//! The checks of a value marked `x-kubernetes-embedded-resource`.
//!
//! Follows `k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta/validation.go`.

use serde_json::{Value, json};

use crate::kinds::metadata;
use crate::meta::json::Json;
use crate::meta::names;
use crate::meta::status::FieldError;
use crate::schema::FieldPath;
use crate::schema::structural::Node;

/// Checks every embedded resource within `value`.
pub(in crate::crd) fn validate(
    node: &Node,
    value: &Value,
    trail: &FieldPath,
    errors: &mut Vec<FieldError>,
) {
    node.visit(value, trail, &mut |node, value, trail| {
        if node.embedded && value.is_object() {
            let place = |error: FieldError| FieldError {
                field: FieldPath::Field(trail, &error.field).bracketed(),
                ..error
            };
            errors.extend(resource(value).into_iter().map(place));
        }
    });
}

pub(in crate::crd) fn resource(resource: &Value) -> Vec<FieldError> {
    let check = |key: &str| {
        let Some(value) = resource.get(key) else {
            return Some(FieldError::required(key, ""));
        };
        let fault = match (key, value.as_str()) {
            (_, None) => "must be a string".into(),
            (_, Some("")) => "must not be empty".into(),
            ("kind", Some(kind)) => kind_fault(kind)?,
            (_, Some(text)) if text.matches('/').count() > 1 => {
                format!("unexpected GroupVersion string: {text}")
            }
            _ => return None,
        };
        Some(FieldError::invalid(key, value, fault))
    };
    let mut errors: Vec<FieldError> = ["apiVersion", "kind"]
        .into_iter()
        .filter_map(check)
        .collect();
    if resource.has("metadata") {
        // Unlike a stored object, an embedded one need not have a name.
        let mut named = json!({"metadata": resource["metadata"]});
        named.fill_zero("metadata.name", "name");
        errors.extend(metadata::validate(&named, named.has("metadata.namespace")));
    }
    errors
}

pub(in crate::crd) fn kind_fault(kind: &str) -> Option<String> {
    let faults = names::dns_1035_label(&kind.to_lowercase());
    (!faults.is_empty()).then(|| {
        format!(
            "may have mixed case, but should otherwise match: {}",
            faults.join(",")
        )
    })
}
