//! The uniqueness that `x-kubernetes-list-type` asks for.
//!
//! Follows `k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype/validation.go`.

use std::collections::BTreeMap;

use serde_json::Value;
use understudy_cel::ListType;

use crate::meta::status::FieldError;
use crate::schema::structural::Node;
use crate::schema::{FieldPath, go};

pub(super) fn validate(root: &Node, object: &Value) -> Vec<FieldError> {
    let mut errors = Vec::new();
    root.visit(
        object,
        &FieldPath::Root,
        &mut |node, value, trail| match (&node.list_type, value) {
            (ListType::Set, Value::Array(items)) => {
                errors.extend(repeated(items.iter().cloned(), trail))
            }
            (ListType::Keyed(keys), Value::Array(items)) => {
                errors.extend(keyed(keys, items, trail))
            }
            _ => {}
        },
    );
    errors
}

fn keyed(keys: &[String], items: &[Value], trail: &FieldPath) -> Vec<FieldError> {
    if let Some(index) = items
        .iter()
        .position(|item| !item.is_object() && !item.is_null())
    {
        let path = FieldPath::Index(trail, index).bracketed();
        return vec![FieldError::invalid(
            path,
            &items[index],
            "must be an object for an array of list-type map",
        )];
    }
    let key = |item: &Value| {
        keys.iter()
            .filter_map(|key| Some((key.clone(), item.get(key)?.clone())))
            .collect()
    };
    repeated(items.iter().map(key), trail)
}

/// Reports the second appearance of each value.
fn repeated(values: impl ExactSizeIterator<Item = Value>, trail: &FieldPath) -> Vec<FieldError> {
    if values.len() < 2 {
        return Vec::new();
    }
    let mut counts: BTreeMap<String, usize> = BTreeMap::new();
    let second = values.enumerate().filter(|(_, value)| {
        let count = counts.entry(go::marshal(value)).or_default();
        *count += 1;
        *count == 2
    });
    second
        .map(|(index, value)| {
            FieldError::duplicate(FieldPath::Index(trail, index).bracketed(), value)
        })
        .collect()
}
