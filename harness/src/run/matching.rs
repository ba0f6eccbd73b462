//! Matching a value against the partial one in a `to`.

use serde_json::Value;

use crate::json::{join, sorted};

/// A field of the pattern that the value does not satisfy.
#[derive(Debug, PartialEq)]
pub(super) struct Miss<'v> {
    /// Where in the value, such as `status.conditions[2].reason`.
    pub path: String,
    /// Where in the pattern, as a JSON pointer.
    pub pointer: String,
    pub expected: &'v Value,
    pub actual: &'v Value,
}

/// `null` means unset, each listed item must match some item, and an empty list means an empty or unset one.
pub(super) fn matches(pattern: &Value, actual: &Value) -> bool {
    match (pattern, actual) {
        (Value::Object(fields), Value::Object(_)) => fields.iter().all(|(key, field)| matches(field, &actual[key])),
        (Value::Object(fields), Value::Null) => {
            !fields.is_empty() && fields.values().all(|field| matches(field, actual))
        }
        (Value::Array(wanted), Value::Null) => wanted.is_empty(),
        (Value::Array(wanted), Value::Array(items)) if wanted.is_empty() => items.is_empty(),
        (Value::Array(wanted), Value::Array(items)) => {
            wanted.iter().all(|wanted| items.iter().any(|item| matches(wanted, item)))
        }
        (Value::Number(a), Value::Number(b)) if a.is_f64() || b.is_f64() => a.as_f64() == b.as_f64(),
        _ => pattern == actual,
    }
}

/// Why `actual` does not match. A listed item is compared with the item that comes nearest.
pub(super) fn misses<'v>(pattern: &'v Value, actual: &'v Value) -> Vec<Miss<'v>> {
    misses_at(String::new(), String::new(), pattern, actual)
}

fn misses_at<'v>(path: String, pointer: String, expected: &'v Value, actual: &'v Value) -> Vec<Miss<'v>> {
    match (expected, actual) {
        _ if matches(expected, actual) => Vec::new(),
        (Value::Object(fields), Value::Object(_) | Value::Null) if !fields.is_empty() => {
            let field = |(key, field): (&String, &'v Value)| {
                let pointer = format!("{pointer}/{}", key.replace('~', "~0").replace('/', "~1"));
                misses_at(join(&path, key), pointer, field, &actual[key])
            };
            sorted(fields).into_iter().flat_map(field).collect()
        }
        (Value::Array(wanted), Value::Array(items)) if !wanted.is_empty() => {
            let item = |(index, wanted): (usize, &'v Value)| {
                let pointer = format!("{pointer}/{index}");
                let same =
                    |item: &Value| ["type", "name"].iter().all(|key| wanted[key].is_null() || wanted[key] == item[key]);
                let candidates = items.iter().enumerate().filter(|(_, item)| wanted.is_object() && same(item));
                let tries =
                    candidates.map(|(at, item)| misses_at(format!("{path}[{at}]"), pointer.clone(), wanted, item));
                let none =
                    || vec![Miss { path: format!("{path}[]"), pointer: pointer.clone(), expected: wanted, actual }];
                tries.min_by_key(Vec::len).unwrap_or_else(none)
            };
            let unmatched = wanted.iter().enumerate().filter(|(_, one)| !items.iter().any(|item| matches(one, item)));
            unmatched.flat_map(item).collect()
        }
        _ => vec![Miss { path, pointer, expected, actual }],
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn null_means_unset_even_when_the_parent_is() {
        assert!(matches(&json!({"status": {"reason": null}}), &json!({})));
        assert!(!matches(&json!({"status": {"reason": null}}), &json!({"status": {"reason": ""}})));
        assert!(!matches(&json!({"status": {}}), &json!({})));
    }

    #[test]
    fn listed_items_match_in_any_order_and_an_empty_list_wants_none() {
        assert!(matches(&json!([{"a": 2}, {"a": 1.0}]), &json!([{"a": 1, "b": 0}, {"a": 2}, {"a": 3}])));
        assert!(!matches(&json!([]), &json!([1])));
        assert!(matches(&json!({"finalizers": []}), &json!({})));
    }

    #[test]
    fn a_condition_is_compared_with_the_one_of_its_type() {
        let pattern = json!({"conditions": [{"type": "Ready", "status": "True"}]});
        let actual = json!({"conditions": [{"type": "Other", "status": "True"}, {"type": "Ready", "status": "False"}]});
        let found = misses(&pattern, &actual);
        assert_eq!((found.len(), &*found[0].path), (1, "conditions[1].status"));
        assert_eq!(found[0].pointer, "/conditions/0/status");
    }
}
