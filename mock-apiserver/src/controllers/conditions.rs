//! Conditions, percentages and other parts of objects that several controllers handle.

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::meta::clock::format_time;
use crate::meta::json::Json;

pub(super) fn stamp(time: Timestamp) -> Value {
    format_time(time).into()
}

/// Whether two values are equal, taking a missing field and a zero one for the same.
pub(super) fn equivalent(left: &Value, right: &Value) -> bool {
    match (left, right) {
        (Value::Object(fields), Value::Object(others)) => {
            fields
                .iter()
                .all(|(name, value)| equivalent(value, &right[name]))
                && others
                    .iter()
                    .all(|(name, value)| fields.contains_key(name) || is_zero(value))
        }
        (Value::Array(items), Value::Array(others)) => {
            items.len() == others.len()
                && items
                    .iter()
                    .zip(others)
                    .all(|(item, other)| equivalent(item, other))
        }
        _ => left == right || is_zero(left) && is_zero(right),
    }
}

fn is_zero(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::Bool(flag) => !flag,
        Value::Number(number) => number.as_i64() == Some(0),
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.values().all(is_zero),
    }
}

pub(super) fn truth(holds: bool) -> &'static str {
    if holds { "True" } else { "False" }
}

pub(super) fn condition<'a>(status: &'a Value, kind: &str) -> Option<&'a Value> {
    status
        .list("conditions")
        .iter()
        .find(|condition| condition["type"] == kind)
}

pub(super) fn holds(status: &Value, kind: &str) -> bool {
    condition(status, kind).is_some_and(|condition| condition["status"] == "True")
}

pub(super) fn new_condition(
    kind: &str,
    status: &str,
    reason: &str,
    message: &str,
    now: Timestamp,
) -> Value {
    json!({"type": kind, "status": status, "reason": reason, "message": message, "lastTransitionTime": stamp(now)})
}

/// Replaces the condition of the same type where it stands, or appends it. The transition time
/// moves with the status.
pub(super) fn set_condition(status: &mut Value, mut new: Value) {
    match status
        .list("conditions")
        .iter()
        .position(|old| old["type"] == new["type"])
    {
        Some(index) => {
            let old = &mut status["conditions"][index];
            if old["status"] == new["status"] {
                new["lastTransitionTime"] = old["lastTransitionTime"].take();
            }
            *old = new;
        }
        None => status.push("conditions", new),
    }
}

pub(super) fn remove_condition(status: &mut Value, kind: &str) {
    status.retain("conditions", |condition| condition["type"] != kind);
}

/// A number, or a percentage of `total`.
pub(super) fn scaled(amount: &Value, total: i64, round_up: bool) -> i64 {
    match amount
        .str("")
        .strip_suffix('%')
        .and_then(|percent| percent.parse::<i64>().ok())
    {
        Some(percent) => {
            percent
                .saturating_mul(total)
                .saturating_add(if round_up { 99 } else { 0 })
                / 100
        }
        None => amount.int(""),
    }
}

/// JSON as Go's encoder writes a map: sorted keys, and the characters that matter to HTML escaped.
pub(super) fn go_json(value: &Value) -> String {
    let mut sorted = value.clone();
    sorted.sort_all_objects();
    ['<', '>', '&', '\u{2028}', '\u{2029}']
        .iter()
        .fold(sorted.to_string(), |text, &mark| {
            text.replace(mark, &format!("\\u{:04x}", u32::from(mark)))
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn missing_and_zero_fields_are_equivalent() {
        assert!(equivalent(
            &json!({"a": 0, "b": [], "c": 1}),
            &json!({"c": 1, "d": {"e": ""}})
        ));
        assert!(!equivalent(&json!({"a": 1}), &json!({})));
        assert!(!equivalent(&json!({}), &json!({"a": [0]})));
    }

    #[test]
    fn percentages_round_as_asked() {
        assert_eq!(scaled(&json!("25%"), 3, true), 1);
        assert_eq!(scaled(&json!("25%"), 3, false), 0);
        assert_eq!(scaled(&json!(2), 3, false), 2);
    }
}
