//! Reading and changing objects by dotted path, with Go's zero values for what is absent.

use std::sync::LazyLock;

use jiff::Timestamp;
use serde_json::{Map, Value};

use super::quantity::Quantity;

pub(crate) static NULL: Value = Value::Null;
static NO_ENTRIES: LazyLock<Map<String, Value>> = LazyLock::new(Map::new);

/// Access to a JSON value by a dotted path such as `spec.replicas`. The empty path is the value
/// itself.
///
/// Write paths as literals, and reach a key that may hold dots by indexing.
pub trait Json {
    /// The value at a path, or null.
    fn at(&self, path: &str) -> &Value;

    /// The value at a path, to change it, unless it is absent or null.
    fn at_mut(&mut self, path: &str) -> Option<&mut Value>;

    /// The place of a value, made with its parents if need be.
    fn slot(&mut self, path: &str) -> &mut Value;

    /// Whether a path holds anything but null.
    fn has(&self, path: &str) -> bool {
        !self.at(path).is_null()
    }

    /// The string at a path, or the empty one.
    fn str(&self, path: &str) -> &str {
        text(self.at(path))
    }

    /// The integer at a path, or 0.
    fn int(&self, path: &str) -> i64 {
        self.at(path).as_i64().unwrap_or_default()
    }

    /// The boolean at a path, or false.
    fn flag(&self, path: &str) -> bool {
        self.at(path).as_bool().unwrap_or_default()
    }

    /// The quantity at a path, or 0.
    fn quantity(&self, path: &str) -> Quantity {
        self.str(path).parse().unwrap_or_default()
    }

    /// The time at a path, if there is one.
    fn time(&self, path: &str) -> Option<Timestamp> {
        self.at(path).as_str()?.parse().ok()
    }

    /// The items of the list at a path, or none.
    fn list(&self, path: &str) -> &[Value] {
        items(self.at(path))
    }

    /// The strings of the list at a path.
    fn strs(&self, path: &str) -> Vec<&str> {
        self.list(path).iter().map(|item| item.str("")).collect()
    }

    /// The entries of the map at a path, or none.
    fn map(&self, path: &str) -> &Map<String, Value> {
        self.at(path).as_object().unwrap_or(&NO_ENTRIES)
    }

    /// The entries of a map, by key.
    fn sorted(&self, path: &str) -> Vec<(&str, &Value)> {
        let mut entries: Vec<_> = self
            .map(path)
            .iter()
            .map(|(key, value)| (key.as_str(), value))
            .collect();
        entries.sort_by_key(|(key, _)| *key);
        entries
    }

    /// The first item of a list whose `key` is `wanted`, or null.
    fn find(&self, path: &str, key: &str, wanted: &str) -> &Value {
        self.list(path)
            .iter()
            .find(|item| item.str(key) == wanted)
            .unwrap_or(&NULL)
    }

    /// The items of the list at a path, to change them.
    fn list_mut(&mut self, path: &str) -> &mut [Value] {
        self.at_mut(path)
            .and_then(Value::as_array_mut)
            .map_or(&mut [], Vec::as_mut_slice)
    }

    /// Sets a value; null removes it.
    fn put(&mut self, path: &str, value: impl Into<Value>) {
        match value.into() {
            Value::Null => self.unset(path),
            value => *self.slot(path) = value,
        }
    }

    /// Sets a key, which may hold dots, of the map at `path`.
    fn put_key(&mut self, path: &str, key: &str, value: impl Into<Value>) {
        *entry(self.slot(path), key) = value.into();
    }

    /// Removes the value at a path.
    fn unset(&mut self, path: &str) {
        self.remove(path);
    }

    /// Removes the value at a path and returns it, or null.
    fn remove(&mut self, path: &str) -> Value {
        let (parent, key) = path.rsplit_once('.').unwrap_or(("", path));
        self.at_mut(parent)
            .and_then(Value::as_object_mut)
            .and_then(|map| map.remove(key))
            .unwrap_or_default()
    }

    /// Appends to the list at a path, making it if need be.
    fn push(&mut self, path: &str, item: impl Into<Value>) {
        match self.slot(path) {
            Value::Array(items) => items.push(item.into()),
            other => *other = Value::Array(vec![item.into()]),
        }
    }

    /// Keeps the items of the list at a path that `keep` accepts.
    fn retain(&mut self, path: &str, keep: impl FnMut(&Value) -> bool) {
        if let Some(Value::Array(items)) = self.at_mut(path) {
            items.retain(keep);
        }
    }

    /// Changes the value, unless it is absent.
    fn edit(&mut self, path: &str, change: impl FnOnce(&mut Value)) {
        if let Some(value) = self.at_mut(path) {
            change(value);
        }
    }

    /// Sets the default of a Go pointer field, which applies only where the field is absent.
    fn fill(&mut self, path: &str, value: impl Into<Value>) {
        if !self.has(path) {
            self.put(path, value);
        }
    }

    /// Sets the default of a plain Go field, which also replaces the zero value.
    fn fill_zero(&mut self, path: &str, value: impl Into<Value>) {
        if is_zero(self.at(path)) {
            self.put(path, value);
        }
    }

    /// Makes `path` what it is in `other`.
    fn copy_from(&mut self, other: &Value, path: &str) {
        if self.at(path) != other.at(path) {
            self.put(path, other.at(path).clone());
        }
    }
}

impl Json for Value {
    fn at(&self, path: &str) -> &Value {
        let mut value = self;
        let mut rest = path;
        while !rest.is_empty() {
            let Value::Object(map) = value else {
                return &NULL;
            };
            let key;
            (key, rest) = first_key(rest);
            value = map.get(key).unwrap_or(&NULL);
        }
        value
    }

    fn at_mut(&mut self, path: &str) -> Option<&mut Value> {
        if path.is_empty() {
            return Some(self).filter(|value| !value.is_null());
        }
        let (key, rest) = first_key(path);
        self.as_object_mut()?.get_mut(key)?.at_mut(rest)
    }

    fn slot(&mut self, path: &str) -> &mut Value {
        if path.is_empty() {
            return self;
        }
        let (key, rest) = first_key(path);
        entry(self, key).slot(rest)
    }
}

fn first_key(path: &str) -> (&str, &str) {
    path.bytes()
        .position(|byte| byte == b'.')
        .map_or((path, ""), |dot| (&path[..dot], &path[dot + 1..]))
}

fn entry<'a>(value: &'a mut Value, key: &str) -> &'a mut Value {
    if !value.is_object() {
        *value = Value::Object(Map::new());
    }
    &mut value[key]
}

/// Whether `omitempty` would drop the value.
pub(crate) fn is_zero(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::Bool(flag) => !flag,
        Value::Number(number) => number.as_i64() == Some(0),
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(entries) => entries.is_empty(),
    }
}

/// Kubernetes' semantic equality: quantities are equal by amount, and an empty list equals an
/// absent one.
pub(crate) fn same(left: &Value, right: &Value) -> bool {
    left == right || equivalent(left, right, false)
}

fn equivalent(left: &Value, right: &Value, quantities: bool) -> bool {
    match (left, right) {
        (Value::Object(one), Value::Object(other)) => one.keys().chain(other.keys()).all(|key| {
            let holds_quantities = [
                "limits",
                "requests",
                "capacity",
                "overhead",
                "hard",
                "sizeLimit",
            ]
            .contains(&&**key);
            equivalent(&left[key], &right[key], quantities || holds_quantities)
        }),
        (Value::Array(one), Value::Array(other)) => {
            one.len() == other.len()
                && one
                    .iter()
                    .zip(other)
                    .all(|(one, other)| equivalent(one, other, false))
        }
        (Value::Array(items), Value::Null) | (Value::Null, Value::Array(items)) => items.is_empty(),
        (Value::String(one), Value::String(other)) if quantities && one != other => one
            .parse::<Quantity>()
            .is_ok_and(|one| other.parse() == Ok(one)),
        _ => left == right,
    }
}

/// A string field of `metadata`, or the empty string.
pub fn meta<'a>(object: &'a Value, key: &str) -> &'a str {
    text(&object["metadata"][key])
}

/// Sets a field of `metadata`; null removes it.
pub(crate) fn set_meta(object: &mut Value, key: &str, value: impl Into<Value>) {
    let Some(object) = object.as_object_mut() else {
        return;
    };
    if !object.get("metadata").is_some_and(Value::is_object) {
        object.insert("metadata".into(), Value::Object(Default::default()));
    }
    let Some(Value::Object(metadata)) = object.get_mut("metadata") else {
        return;
    };
    match (value.into(), metadata.get_mut(key)) {
        (Value::Null, _) => _ = metadata.remove(key),
        (value, Some(slot)) => *slot = value,
        (value, None) => _ = metadata.insert(key.into(), value),
    }
}

/// The text of a string; the empty one for anything else.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// The items of a list; nothing for anything else.
pub fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

pub(crate) fn is_deeper_than(value: &Value, levels: usize) -> bool {
    match value {
        Value::Object(map) => {
            levels == 0 || map.values().any(|value| is_deeper_than(value, levels - 1))
        }
        Value::Array(list) => {
            levels == 0 || list.iter().any(|value| is_deeper_than(value, levels - 1))
        }
        _ => false,
    }
}

pub(crate) fn without_nulls(mut map: Value) -> Value {
    if let Value::Object(fields) = &mut map {
        fields.retain(|_, value| !value.is_null());
    }
    map
}

/// As Go's `omitempty`: drops the null, empty-string and empty-list fields of a map.
pub(crate) fn without_empty(mut map: Value) -> Value {
    if let Value::Object(fields) = &mut map {
        fields.retain(|_, value| {
            !(value.is_null() || value == "" || value.as_array().is_some_and(Vec::is_empty))
        });
    }
    map
}
