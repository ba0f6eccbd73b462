//! Small helpers for objects held as JSON.

use serde_json::Value;
pub(crate) use understudy_apiserver::internal::json::{items, meta, text};

/// Parses JSON. `FromStr` is compiled in `serde_json` itself, so this is fast in a debug build too.
pub(crate) fn parse(bytes: &[u8]) -> Option<Value> {
    std::str::from_utf8(bytes).ok()?.parse().ok()
}

/// An object's API group.
pub(crate) fn group(object: &Value) -> &str {
    text(&object["apiVersion"])
        .split_once('/')
        .map_or("", |(group, _)| group)
}

/// An object as a scenario would name it: `kind/name`, with its namespace in front unless that is
/// `home`.
pub(crate) fn title(object: &Value, home: &str) -> String {
    qualified(
        &text(&object["kind"]).to_lowercase(),
        meta(object, "namespace"),
        meta(object, "name"),
        home,
    )
}

pub(crate) fn qualified(kind: &str, namespace: &str, name: &str, home: &str) -> String {
    let slash = if name.is_empty() { "" } else { "/" };
    if namespace.is_empty() || namespace == home {
        format!("{kind}{slash}{name}")
    } else {
        format!("{namespace}/{kind}{slash}{name}")
    }
}

/// A map's entries by key, whatever order the map keeps.
pub(crate) fn sorted(map: &serde_json::Map<String, Value>) -> Vec<(&String, &Value)> {
    let mut entries: Vec<_> = map.iter().collect();
    entries.sort_by_key(|(key, _)| *key);
    entries
}

/// Appends a key to a dotted path.
pub(crate) fn join(path: &str, key: &str) -> String {
    if path.is_empty() {
        key.to_owned()
    } else {
        format!("{path}.{key}")
    }
}

/// The bytes of a body: a string as it is, anything else as JSON.
pub(crate) fn body_bytes(body: Option<&Value>) -> bytes::Bytes {
    match body {
        None => bytes::Bytes::new(),
        Some(Value::String(text)) => text.clone().into(),
        Some(other) => other.to_string().into(),
    }
}

/// A body as CEL and the trace see it: JSON if it is a JSON map or list, otherwise text.
pub(crate) fn body_value(bytes: &[u8]) -> Value {
    match parse(bytes) {
        Some(value) if value.is_object() || value.is_array() => value,
        _ if bytes.is_empty() => Value::Null,
        _ => String::from_utf8_lossy(bytes).into(),
    }
}

/// Calls `found` with the path and both values of each field that differs. Lists of one length go
/// item by item.
pub(crate) fn differences(
    path: &str,
    old: &Value,
    new: &Value,
    found: &mut dyn FnMut(&str, &Value, &Value),
) {
    match (old, new) {
        _ if old == new => {}
        (Value::Object(map), Value::Null) | (Value::Null, Value::Object(map)) if map.is_empty() => {
            found(path, old, new)
        }
        (Value::Object(_) | Value::Null, Value::Object(_) | Value::Null) => {
            let keys = [old, new]
                .into_iter()
                .filter_map(Value::as_object)
                .flat_map(serde_json::Map::keys);
            for key in keys.collect::<std::collections::BTreeSet<_>>() {
                differences(&join(path, key), &old[key], &new[key], found);
            }
        }
        (Value::Array(before), Value::Array(after)) if before.len() == after.len() => {
            for (index, (old, new)) in before.iter().zip(after).enumerate() {
                differences(&format!("{path}[{index}]"), old, new, found);
            }
        }
        _ => found(path, old, new),
    }
}

/// A value for a message: JSON, or `unset`.
pub(crate) fn show(value: &Value) -> String {
    if value.is_null() {
        "unset".to_owned()
    } else {
        value.to_string()
    }
}

/// What an Event of either API says, without the parts that recorders take from the system clock.
pub(crate) fn event_gist(event: &Value) -> Value {
    let either = |a: &str, b: &str| {
        if event[a].is_null() {
            &event[b]
        } else {
            &event[a]
        }
    };
    let about = either("regarding", "involvedObject");
    let object = qualified(
        &text(&about["kind"]).to_lowercase(),
        "",
        text(&about["name"]),
        "",
    );
    let kind = &event["type"];
    let reason = &event["reason"];
    serde_json::json!({"message": either("note", "message"), "object": object, "reason": reason, "type": kind})
}
