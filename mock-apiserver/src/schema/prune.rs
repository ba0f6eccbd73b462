//! What decoding does to a custom resource: pruning it and tidying its metadata.
//!
//! Follows `k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning/algorithm.go` and
//! `k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta/algorithm.go`.

use serde_json::{Map, Value};

use super::document::{Document, strict_message};
use super::path::{FieldPath, Segment};
use super::structural::Node;
use super::typed::Decoder;
use super::types::Type;
use super::{UnknownField, go};

/// What pruning an object found.
#[derive(Default)]
pub(crate) struct Pruner {
    pub unknown: Vec<UnknownField>,
    malformed: Option<String>,
    suggesting: bool,
    keeps_nulls: bool,
}

/// Drops the fields that `root` does not declare, and the nulls that it does not allow.
pub(crate) fn coerce(root: &Node, object: &mut Value, mut pruner: Pruner) -> Pruner {
    go::normalize_numbers(object);
    if let Value::Object(map) = object {
        pruner.metadata(map, &FieldPath::Root);
        let in_metadata = pruner.unknown.len();
        pruner.object(root, map, true, root.preserves_unknown, &FieldPath::Root);
        pruner.unknown[in_metadata..].sort_by_cached_key(UnknownField::dotted);
    }
    pruner
}

/// Prunes an object whose own metadata is known to be tidy, and tells whether it had unknown fields.
pub(crate) fn fields(root: &Node, object: &mut Value) -> bool {
    let mut pruner = Pruner::default();
    if let Value::Object(map) = object {
        pruner.object(root, map, true, root.preserves_unknown, &FieldPath::Root);
    }
    !pruner.unknown.is_empty()
}

/// Tidies an object's own metadata.
pub(crate) fn metadata(object: &mut Value) -> Result<(), String> {
    let mut pruner = Pruner::default();
    if let Value::Object(map) = object {
        pruner.metadata(map, &FieldPath::Root);
    }
    pruner.verdict().map(drop)
}

/// Whether pruning would leave a value of any schema as it is.
pub(crate) fn is_pruned(node: &Node, value: &Value, resource: bool) -> bool {
    let mut pruner = Pruner::default();
    match &mut value.clone() {
        Value::Object(map) if resource => {
            pruner.object(node, map, true, node.preserves_unknown, &FieldPath::Root)
        }
        value => pruner.value(node, value, false, &FieldPath::Root),
    }
    pruner.unknown.is_empty()
}

impl Pruner {
    /// A pruner that lists the known names beside each unknown one.
    pub(crate) fn suggesting() -> Pruner {
        Pruner {
            suggesting: true,
            ..Pruner::default()
        }
    }

    /// A pruner for the result of an apply, which is not decoded again, so that its nulls reach
    /// validation.
    pub(crate) fn keeping_nulls() -> Pruner {
        Pruner {
            keeps_nulls: true,
            ..Pruner::default()
        }
    }

    pub(crate) fn verdict(self) -> Result<Vec<String>, String> {
        match self.malformed {
            Some(message) => Err(message),
            None => Ok(self
                .unknown
                .iter()
                .map(|field| strict_message("unknown", &field.path))
                .collect()),
        }
    }

    /// Prunes a value. `preserved` carries `x-kubernetes-preserve-unknown-fields` from a list to
    /// its items.
    fn value(&mut self, node: &Node, value: &mut Value, preserved: bool, trail: &FieldPath) {
        let preserved = preserved || node.preserves_unknown;
        match value {
            Value::Object(map) => {
                if node.embedded {
                    self.type_meta(map, trail);
                    self.metadata(map, trail);
                }
                self.object(node, map, node.embedded, preserved, trail);
            }
            Value::Array(items) => {
                let untyped = Node::default();
                for (index, item) in items.iter_mut().enumerate() {
                    self.value(
                        node.items.as_deref().unwrap_or(&untyped),
                        item,
                        preserved,
                        &FieldPath::Index(trail, index),
                    );
                }
            }
            _ => {}
        }
    }

    fn object(
        &mut self,
        node: &Node,
        map: &mut Map<String, Value>,
        resource: bool,
        preserved: bool,
        trail: &FieldPath,
    ) {
        map.retain(|name, value| {
            let trail = FieldPath::Field(trail, name);
            match node.child(name) {
                _ if resource && matches!(name.as_str(), "apiVersion" | "kind" | "metadata") => {}
                Some(child) if value.is_null() => {
                    return self.keeps_nulls || child.nullable || child.default.is_some();
                }
                Some(child) => self.value(child, value, false, &trail),
                None if node.allows_more.is_some() => {
                    self.value(&Node::default(), value, false, &trail)
                }
                None if preserved => {}
                None => {
                    let implied = ["apiVersion", "kind", "metadata"]
                        .into_iter()
                        .filter(|_| resource);
                    let names = node.properties.keys().map(String::as_str).chain(implied);
                    let known = if self.suggesting {
                        names.map(str::to_owned).collect()
                    } else {
                        Vec::new()
                    };
                    self.unknown.push(UnknownField {
                        path: trail.segments(),
                        known,
                    });
                    return false;
                }
            }
            true
        });
    }

    fn type_meta(&mut self, resource: &Map<String, Value>, trail: &FieldPath) {
        for name in ["apiVersion", "kind"] {
            if let Some(value) = resource.get(name).filter(|value| !value.is_string()) {
                let path = FieldPath::Field(trail, name).bracketed();
                self.malformed
                    .get_or_insert(format!("{path}: Invalid value: {value}: must be a string"));
            }
        }
    }

    fn metadata(&mut self, resource: &mut Map<String, Value>, trail: &FieldPath) {
        let Some(metadata) = resource.get_mut("metadata") else {
            return;
        };
        let embedded = !matches!(trail, FieldPath::Root);
        let original = embedded.then(|| metadata.clone());
        let trail = FieldPath::Field(trail, "metadata");
        let decoder = if self.suggesting {
            Decoder::json().suggesting()
        } else {
            Decoder::json()
        };
        let mut decoder = decoder.run(&Type::object_meta(), metadata);
        for field in std::mem::take(&mut decoder.unknown) {
            let path: Vec<Segment> = trail.segments().into_iter().chain(field.path).collect();
            self.unknown.push(UnknownField { path, ..field });
        }
        if let Err(error) = decoder.verdict(&Document::default()) {
            self.malformed.get_or_insert(match original {
                Some(original) => {
                    format!("{}: Invalid value: {original}: {error}", trail.bracketed())
                }
                None => error,
            });
        }
    }
}
