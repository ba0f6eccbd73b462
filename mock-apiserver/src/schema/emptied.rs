//! The lists and maps that a write sent empty.
//!
//! Storage does not tell them from absent ones, so decoding drops them. Until an object is stored,
//! Go does, and a few defaults, checks and comparisons go by that.

use std::collections::BTreeMap;

use serde_json::Value;

use super::path::{FieldPath, Segment};

/// The empty values by their paths, such as `spec.containers[0].ports`.
#[derive(Clone, Debug, Default)]
pub struct Emptied(BTreeMap<String, (Vec<Segment>, Value)>);

impl Emptied {
    pub(super) fn add(&mut self, path: &FieldPath, empty: Value) {
        self.0.insert(path.bracketed(), (path.segments(), empty));
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The `[]` or `{}` that was sent at a path.
    pub(crate) fn at(&self, path: &str) -> Option<&Value> {
        self.0.get(path).map(|(_, empty)| empty)
    }

    /// Puts the empty values back into `value`, which stands at `path`, where nothing has taken
    /// their place. Returns whether there was any.
    pub(crate) fn restore(&self, path: &str, value: &mut Value) -> bool {
        self.restore_if(path, value, |held| held.is_none_or(Value::is_null))
    }

    /// Puts back into an object the lists that Go writes even when they are empty.
    pub(crate) fn restore_written(&self, object: &mut Value) -> bool {
        self.restore_if("", object, |held| held.is_some_and(Value::is_null))
    }

    fn restore_if(
        &self,
        path: &str,
        value: &mut Value,
        is_due: fn(Option<&Value>) -> bool,
    ) -> bool {
        let depth = path.matches(['.', '[']).count() + usize::from(!path.is_empty());
        let is_inside = |key: &str| {
            let rest = key.strip_prefix(path);
            path.is_empty() || rest.is_some_and(|rest| rest.starts_with(['.', '[']))
        };
        let mut found = false;
        for (_, (segments, empty)) in self.0.iter().filter(|(key, _)| is_inside(key)) {
            let Some([parents @ .., Segment::Key(name)]) = segments.get(depth..) else {
                continue;
            };
            let holder = parents
                .iter()
                .try_fold(&mut *value, |value, step| match step {
                    Segment::Key(key) => value.get_mut(key),
                    Segment::Index(index) => value.get_mut(index),
                });
            if let Some(Value::Object(holder)) = holder
                && is_due(holder.get(name))
            {
                holder.insert(name.clone(), empty.clone());
                found = true;
            }
        }
        found
    }
}
