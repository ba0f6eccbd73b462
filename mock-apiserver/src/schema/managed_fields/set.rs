//! Sets of paths into an object, as `fieldsV1` writes them.
//!
//! Follows `sigs.k8s.io/structured-merge-diff/v6/fieldpath/set.go`.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

use crate::meta::status::quote;
use crate::schema::go;
use crate::schema::types::Type;

/// A tree of paths. Its keys are `f:NAME`, `k:{KEYS}` and `v:VALUE`, and no child is empty.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Set {
    /// Whether the path to this node is itself in the set.
    pub member: bool,
    children: BTreeMap<String, Set>,
}

pub(super) fn field(name: &str) -> String {
    ["f:", name].concat()
}

impl Set {
    pub(super) const LEAF: Set = Set {
        member: true,
        children: BTreeMap::new(),
    };

    /// The set of one dotted path of fields.
    pub(super) fn path(dotted: &str) -> Set {
        dotted.rsplit('.').fold(Set::LEAF, |inner, name| Set {
            member: false,
            children: [(field(name), inner)].into(),
        })
    }

    pub(super) fn is_empty(&self) -> bool {
        !self.member && self.children.is_empty()
    }

    /// Whether a path may lead through a list item that has null for a key.
    pub(super) fn has_null_key(&self) -> bool {
        let mut children = self.children.iter();
        children.any(|(element, child)| element.contains(":null") || child.has_null_key())
    }

    pub(super) fn child(&self, element: &str) -> Option<&Set> {
        self.children.get(element)
    }

    pub(super) fn put(&mut self, element: impl FnOnce() -> String, child: Set) {
        if !child.is_empty() {
            self.children.insert(element(), child);
        }
    }

    pub(super) fn add(&mut self, other: Set) {
        self.member |= other.member;
        if self.children.is_empty() {
            self.children = other.children;
            return;
        }
        for (element, child) in other.children {
            self.children.entry(element).or_default().add(child);
        }
    }

    pub(super) fn subtract(&mut self, other: &Set) {
        self.member &= !other.member;
        for (element, theirs) in &other.children {
            self.edit(element, |ours| ours.subtract(theirs));
        }
    }

    /// Removes a dotted path and all below it.
    pub(super) fn cut(&mut self, dotted: &str) {
        match dotted.split_once('.') {
            Some((name, rest)) => self.edit(&field(name), |child| child.cut(rest)),
            None => drop(self.children.remove(&field(dotted))),
        }
    }

    pub(super) fn edit(&mut self, element: &str, change: impl FnOnce(&mut Set)) {
        if let Some(child) = self.children.get_mut(element) {
            change(child);
            if child.is_empty() {
                self.children.remove(element);
            }
        }
    }

    pub(super) fn intersection(&self, other: &Set) -> Set {
        let mut both = Set {
            member: self.member && other.member,
            children: BTreeMap::new(),
        };
        for (element, theirs) in &other.children {
            if let Some(ours) = self.child(element) {
                both.put(|| element.clone(), ours.intersection(theirs));
            }
        }
        both
    }

    /// This set, with each struct field that it holds a part of.
    pub(super) fn with_structs(mut self, of: &Type) -> Set {
        self.visit(of, &mut |set, _, is_field| set.member |= is_field);
        self
    }

    /// Makes the set hold whole what it held parts of before a CRD made that atomic.
    pub(super) fn follow_schema(&mut self, of: &Type) {
        self.visit(of, &mut |set, of, _| {
            if super::walk::is_atomic(of) {
                *set = Set::LEAF;
            }
        });
    }

    fn visit(&mut self, of: &Type, each: &mut dyn FnMut(&mut Set, &Type, bool)) {
        for (element, child) in &mut self.children {
            let (inner, is_field) = match (element.strip_prefix("f:"), of.object()) {
                (Some(name), Some(object)) => (object.child(name), object.field(name).is_some()),
                _ => (of.list().map(|list| &list.item), false),
            };
            if let Some(inner) = inner {
                each(child, inner, is_field);
                child.visit(inner, each);
            }
        }
    }

    /// The set's paths as conflicts cite them, a node's own members before what lies deeper.
    pub(super) fn paths(&self) -> Vec<String> {
        let members = self
            .children
            .iter()
            .filter(|(_, child)| child.member)
            .map(|(element, _)| describe(element));
        let deeper = self.children.iter().flat_map(|(element, child)| {
            child
                .paths()
                .into_iter()
                .map(|rest| describe(element) + &rest)
        });
        members.chain(deeper).collect()
    }

    /// Reads a `fieldsV1`. `None` if `fields` is not one.
    pub(super) fn from_json(fields: &Value) -> Option<Set> {
        let mut set = Set::default();
        for (element, inner) in fields.as_object()? {
            let (kind, text) = match element.split_at_checked(2) {
                _ if element == "." => {
                    set.member = true;
                    continue;
                }
                Some((kind, text)) if kind.ends_with(':') => (kind, text),
                _ => return None,
            };
            let element = match kind {
                "f:" | "i:" => element.clone(),
                "k:" | "v:" => kind.to_owned() + &go::marshal(&serde_json::from_str(text).ok()?),
                _ => continue,
            };
            let child = Set::from_json(inner)?;
            set.children
                .insert(element, if child.is_empty() { Set::LEAF } else { child });
        }
        Some(set)
    }

    pub(super) fn into_json(self) -> Value {
        let dot = (self.member && !self.children.is_empty()).then(|| (".".to_owned(), Set::LEAF));
        let mut map = Map::new();
        for (element, child) in dot.into_iter().chain(self.children) {
            map.insert(element, child.into_json());
        }
        Value::Object(map)
    }
}

/// A path element as conflicts cite it: `.name`, `[name="a"]` or `[="a"]`.
pub(super) fn describe(element: &str) -> String {
    let show = |value: &Value| value.as_str().map_or_else(|| go::marshal(value), quote);
    let (kind, text) = element.split_at(2);
    match (kind, serde_json::from_str(text)) {
        ("f:", _) => format!(".{text}"),
        ("k:", Ok(Value::Object(keys))) => {
            let keys: Vec<_> = go::sorted(&keys)
                .into_iter()
                .map(|(key, value)| format!("{key}={}", show(value)))
                .collect();
            format!("[{}]", keys.join(","))
        }
        ("v:", Ok(value)) => format!("[={}]", show(&value)),
        _ => format!("[{text}]"),
    }
}
