//! Matching the parts of an object with those of the one that it replaces, for transition rules and
//! ratcheting.
//!
//! Follows `k8s.io/apiserver/pkg/cel/common/equality.go`.

use std::collections::BTreeMap;

use serde_json::Value;
use understudy_cel::ListType;

use crate::schema::structural::Node;

/// What stood in the same place before an update.
#[derive(Clone, Copy)]
pub(in crate::crd) struct Old<'a> {
    pub node: &'a Node,
    pub value: &'a Value,
}

impl<'a> Old<'a> {
    pub(super) fn field(self, name: &str) -> Option<Old<'a>> {
        Some(Old {
            node: self.node.child(name)?,
            value: self.value.get(name)?,
        })
    }

    /// For each of `items`, the old item with its key. Only the items of a list of type `map` have
    /// keys.
    pub(super) fn items(self, items: &[Value]) -> Vec<Option<Old<'a>>> {
        let (ListType::Keyed(keys), Some(node), Value::Array(old)) =
            (&self.node.list_type, &self.node.items, self.value)
        else {
            return Vec::new();
        };
        let key =
            |item: &Value| Value::from_iter(keys.iter().map(|key| item[key].clone())).to_string();
        let by_key: BTreeMap<String, &Value> =
            old.iter().rev().map(|item| (key(item), item)).collect();
        items
            .iter()
            .map(|item| by_key.get(&key(item)).map(|&value| Old { node, value }))
            .collect()
    }

    /// Whether an update leaves a value as it was. As in the real server, an object with a field
    /// that its schema does not describe never counts as unchanged.
    pub(super) fn is_unchanged(self, new: &Value) -> bool {
        match (self.value, new) {
            (Value::Object(old), Value::Object(new)) => {
                old.len() == new.len()
                    && new.iter().all(|(name, value)| {
                        self.field(name).is_some_and(|old| old.is_unchanged(value))
                    })
            }
            (Value::Array(old), Value::Array(new))
                if matches!(self.node.list_type, ListType::Keyed(_)) =>
            {
                let unchanged =
                    |(old, new): (Option<Old<'_>>, _)| old.is_some_and(|old| old.is_unchanged(new));
                old.len() == new.len() && self.items(new).into_iter().zip(new).all(unchanged)
            }
            (old, new) => old == new,
        }
    }
}
