//! Filling in a custom resource's defaults.
//!
//! A default is itself defaulted, so a small schema can describe a huge object. The growth is
//! therefore measured before anything is copied.
//!
//! Follows `k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting/algorithm.go`.

use serde_json::Value;

use super::structural::Node;

/// The most JSON that defaults may add to one object: as much as a request may carry.
pub(crate) const MAX_GROWTH: usize = 3 << 20;

/// Defaults would add more than [`MAX_GROWTH`] bytes.
#[derive(Debug, thiserror::Error)]
#[error("the schema's defaults expand past the size limit of {MAX_GROWTH} bytes")]
pub(crate) struct TooLarge;

/// Sets absent fields, and nulls that are not allowed, to their defaults. On an error `value` is
/// unchanged.
pub(crate) fn apply(node: &Node, value: &mut Value) -> Result<(), TooLarge> {
    if measure(node, value)? > 0 {
        fill(node, value);
    }
    Ok(())
}

/// The bytes of JSON that defaults would add to `value`.
pub(crate) fn measure(node: &Node, value: &Value) -> Result<usize, TooLarge> {
    Some(growth(node, value))
        .filter(|&bytes| bytes <= MAX_GROWTH)
        .ok_or(TooLarge)
}

/// The bytes of JSON in the default of `node` once that is defaulted too. The nodes below must know
/// theirs already.
pub(super) fn expanded_size(node: &Node) -> usize {
    node.default.as_ref().map_or(0, |default| {
        default
            .to_string()
            .len()
            .saturating_add(growth(node, default))
    })
}

fn growth(node: &Node, value: &Value) -> usize {
    if !node.has_defaults {
        return 0;
    }
    match (value, &node.items) {
        (Value::Null, _) if !node.nullable => node.default_size,
        (Value::Object(map), _) => {
            let defaulted = node
                .properties
                .iter()
                .filter(|(_, property)| property.default.is_some());
            let absent = defaulted.filter(|(name, _)| !map.contains_key(*name));
            let added = absent.map(|(name, property)| {
                property
                    .default_size
                    .saturating_add(name.len() + r#""":,"#.len())
            });
            let within = map
                .iter()
                .filter_map(|(name, value)| Some(growth(node.child(name)?, value)));
            sum(added.chain(within))
        }
        (Value::Array(items), Some(item)) => sum(items.iter().map(|value| growth(item, value))),
        _ => 0,
    }
}

/// Adds up sizes, and stops once the total is past the limit.
fn sum(mut sizes: impl Iterator<Item = usize>) -> usize {
    let add = |total: usize, size| total.checked_add(size).filter(|&total| total <= MAX_GROWTH);
    sizes.try_fold(0, add).unwrap_or(usize::MAX)
}

fn fill(node: &Node, value: &mut Value) {
    if !node.has_defaults {
        return;
    }
    if let Some(default) = node
        .default
        .as_ref()
        .filter(|_| value.is_null() && !node.nullable)
    {
        value.clone_from(default);
    }
    match value {
        Value::Object(map) => {
            for (name, property) in &node.properties {
                if let Some(default) = property
                    .default
                    .as_ref()
                    .filter(|_| !map.contains_key(name))
                {
                    map.insert(name.clone(), default.clone());
                }
            }
            for (name, value) in map {
                if let Some(child) = node.child(name) {
                    fill(child, value);
                }
            }
        }
        Value::Array(items) => {
            if let Some(item) = &node.items {
                items.iter_mut().for_each(|value| fill(item, value));
            }
        }
        _ => {}
    }
}
