//! Validation of a schema's defaults, which must be values that it accepts.
//!
//! Follows `k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting/validation.go`.

use serde_json::{Value, json};

use crate::crd::object::{embedded, openapi, rules};
use crate::meta::json::Json;
use crate::meta::status::{FieldError, aggregate};
use crate::schema::defaults::{MAX_GROWTH, TooLarge};
use crate::schema::structural::Node;
use crate::schema::{FieldPath, prune};

pub(super) fn validate(root: &Node, path: &str) -> Vec<FieldError> {
    let mut errors = Vec::new();
    walk(root, true, None, path, &mut errors);
    errors
}

/// Validates the defaults at and below `node`. `meta` is the way from the nearest resource to
/// `node`, if that leads through its type or metadata.
fn walk(
    node: &Node,
    resource: bool,
    meta: Option<&[&str]>,
    path: &str,
    errors: &mut Vec<FieldError>,
) {
    if !node.has_defaults {
        return;
    }
    if node.default_size > MAX_GROWTH {
        return errors.push(FieldError::forbidden(format!("{path}.default"), TooLarge));
    }
    if let Some(default) = &node.default {
        errors.extend(check(node, default, meta, &format!("{path}.default")));
    }
    if let Some(items) = &node.items {
        walk(
            items,
            items.embedded,
            None,
            &format!("{path}.items"),
            errors,
        );
    }
    for (name, property) in &node.properties {
        let is_meta = meta.is_some()
            || (resource && matches!(name.as_str(), "apiVersion" | "kind" | "metadata"));
        let way = [meta.unwrap_or_default(), &[name]].concat();
        walk(
            property,
            property.embedded,
            is_meta.then_some(&way),
            &format!("{path}.properties[{name}]"),
            errors,
        );
    }
}

fn check(node: &Node, default: &Value, meta: Option<&[&str]>, path: &str) -> Vec<FieldError> {
    let trail = &FieldPath::Field(&FieldPath::Root, path);
    let mut errors = Vec::new();
    if let Some(way) = meta {
        let mut resource = json!({"apiVersion": "validation/v1", "kind": "Validation"});
        *way.iter()
            .fold(&mut resource, |value, name| value.slot(name)) = default.clone();
        let faults = aggregate(embedded::resource(&resource));
        if !faults.is_empty() {
            return vec![FieldError::invalid(
                path,
                default,
                format!("must result in valid metadata: {faults}"),
            )];
        }
    } else if !prune::is_pruned(node, default, node.embedded) {
        errors.push(FieldError::invalid(
            path,
            default,
            "must not have unknown fields",
        ));
    }
    let before = errors.len();
    embedded::validate(node, default, trail, &mut errors);
    if errors.len() == before {
        errors.extend(openapi::validate(node, default, None, path));
    }
    if errors.len() == before {
        errors.extend(rules::validate_default(node, default, trail));
    }
    errors
}
