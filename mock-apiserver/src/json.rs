//! Small helpers for objects held as JSON values.

use serde_json::Value;

/// A string field of `metadata`, or the empty string.
pub(crate) fn meta<'a>(object: &'a Value, key: &str) -> &'a str {
    object["metadata"][key].as_str().unwrap_or_default()
}

/// Sets a field of `metadata`; null removes it.
pub(crate) fn set_meta(object: &mut Value, key: &str, value: impl Into<Value>) {
    let Some(object) = object.as_object_mut() else { return };
    if !object.get("metadata").is_some_and(Value::is_object) {
        object.insert("metadata".into(), Value::Object(Default::default()));
    }
    let Some(Value::Object(metadata)) = object.get_mut("metadata") else { return };
    match (value.into(), metadata.get_mut(key)) {
        (Value::Null, _) => _ = metadata.remove(key),
        (value, Some(slot)) => *slot = value,
        (value, None) => _ = metadata.insert(key.into(), value),
    }
}

/// The items of a list; nothing for anything else.
pub(crate) fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

pub(crate) fn strings(list: &Value) -> impl Iterator<Item = &str> {
    items(list).iter().filter_map(Value::as_str)
}

pub(crate) fn is_deeper_than(value: &Value, levels: usize) -> bool {
    match value {
        Value::Object(map) => levels == 0 || map.values().any(|value| is_deeper_than(value, levels - 1)),
        Value::Array(list) => levels == 0 || list.iter().any(|value| is_deeper_than(value, levels - 1)),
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
        fields.retain(|_, value| !(value.is_null() || value == "" || value.as_array().is_some_and(Vec::is_empty)));
    }
    map
}
