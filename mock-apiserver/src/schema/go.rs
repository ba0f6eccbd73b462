//! Values as Go prints them in error messages.

use serde_json::{Map, Value};
use understudy_cel::scalars::go::float_within;

/// Go's `%v` of a `float64`.
pub(crate) fn float(number: f64) -> String {
    float_within(number, 21)
}

/// Go's `%v` of decoded JSON: `map[a:[1 2]]`.
pub(crate) fn plain(value: &Value) -> String {
    match value {
        Value::Null => "<nil>".into(),
        Value::String(text) => text.clone(),
        Value::Number(number) if number.is_f64() => float(number.as_f64().unwrap_or_default()),
        Value::Bool(_) | Value::Number(_) => value.to_string(),
        Value::Array(items) => format!(
            "[{}]",
            items.iter().map(plain).collect::<Vec<_>>().join(" ")
        ),
        Value::Object(map) => plain_map(map),
    }
}

pub(crate) fn plain_map(map: &Map<String, Value>) -> String {
    let entries: Vec<_> = sorted(map)
        .into_iter()
        .map(|(key, value)| format!("{key}:{}", plain(value)))
        .collect();
    format!("map[{}]", entries.join(" "))
}

/// Go's `%T` of decoded JSON.
pub(crate) fn type_name(value: &Value) -> &'static str {
    match value {
        Value::Null => "<nil>",
        Value::Bool(_) => "bool",
        Value::Number(number) if number.is_f64() => "float64",
        Value::Number(_) => "int64",
        Value::String(_) => "string",
        Value::Array(_) => "[]interface {}",
        Value::Object(_) => "map[string]interface {}",
    }
}

/// What `encoding/json` calls a value in its errors.
pub(crate) fn json_name(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "bool",
        Value::Number(_) => "number",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    }
}

/// A map's entries by key, whichever order `serde_json` was built to keep.
pub(crate) fn sorted(map: &Map<String, Value>) -> Vec<(&String, &Value)> {
    let mut entries: Vec<_> = map.iter().collect();
    entries.sort_by_key(|(key, _)| *key);
    entries
}

/// Makes integers of the floats that Go would write as integers, and floats of the integers it
/// could not hold.
pub(crate) fn normalize_numbers(value: &mut Value) {
    match value {
        Value::Number(number) if !number.is_i64() => {
            let float = number.as_f64().unwrap_or_default();
            let whole = float.fract() == 0.0 && float.abs() < i64::MAX as f64;
            *value = if whole {
                Value::from(float as i64)
            } else {
                Value::from(float)
            };
        }
        Value::Array(items) => items.iter_mut().for_each(normalize_numbers),
        Value::Object(map) => map.values_mut().for_each(normalize_numbers),
        _ => {}
    }
}

/// `json.Marshal` of decoded JSON: keys are sorted, and what HTML would misread is escaped.
pub(crate) fn marshal(value: &Value) -> String {
    match value {
        Value::Array(items) => format!(
            "[{}]",
            items.iter().map(marshal).collect::<Vec<_>>().join(",")
        ),
        Value::Object(map) => marshal_entries(
            sorted(map)
                .into_iter()
                .map(|(key, value)| (key.as_str(), marshal(value))),
        ),
        Value::String(text) if text.contains(['<', '>', '&']) => value
            .to_string()
            .replace('<', "\\u003c")
            .replace('>', "\\u003e")
            .replace('&', "\\u0026"),
        _ => value.to_string(),
    }
}

/// An object, from keys and values that are marshalled already.
pub(crate) fn marshal_entries<'a>(entries: impl Iterator<Item = (&'a str, String)>) -> String {
    let entries: Vec<_> = entries
        .map(|(key, value)| format!("{}:{value}", marshal(&key.into())))
        .collect();
    format!("{{{}}}", entries.join(","))
}

/// Go's `%#v` of decoded JSON.
pub(crate) fn syntax(value: &Value) -> String {
    let parts = match value {
        Value::Null => return "interface {}(nil)".into(),
        Value::String(text) => return crate::meta::status::quote(text),
        Value::Bool(_) | Value::Number(_) => return plain(value),
        Value::Array(items) => items.iter().map(syntax).collect::<Vec<_>>(),
        Value::Object(map) => sorted(map)
            .into_iter()
            .map(|(key, value)| format!("{}:{}", crate::meta::status::quote(key), syntax(value)))
            .collect(),
    };
    format!("{}{{{}}}", type_name(value), parts.join(", "))
}

/// How many lists and maps deep a value is.
pub(crate) fn height(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(height).max().unwrap_or(0),
        Value::Object(map) => 1 + map.values().map(height).max().unwrap_or(0),
        _ => 0,
    }
}
