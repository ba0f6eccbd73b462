//! Matching a value against the partial one in a `to`.

use std::collections::{BTreeMap, VecDeque, btree_map::Entry};

use serde_json::Value;

use super::{
    name_matches,
    shape::{Shape, Type, is_zero, quantity},
};
use crate::model::json::{join, sorted, text};

/// A field of the pattern that the value does not satisfy.
#[derive(Debug, PartialEq)]
pub(crate) struct Miss<'v> {
    /// The field's path in the value, such as `status.conditions[2].reason`.
    pub path: String,
    /// The field's place in the pattern, as a JSON pointer.
    pub pointer: String,
    pub expected: &'v Value,
    pub actual: &'v Value,
}

/// Where in an object a pattern stands.
#[derive(Clone, Copy)]
struct Place<'a> {
    /// The key of the nearest field.
    key: &'a str,
    shape: &'a Shape,
}

impl<'a> Place<'a> {
    fn under(self, key: &'a str) -> Self {
        Self {
            key,
            shape: self.shape.under(key),
        }
    }

    fn inside(self) -> Self {
        Self {
            key: "",
            shape: self.shape.inside(),
        }
    }

    fn keeps_order(self) -> bool {
        matches!(self.key, "command" | "args")
    }

    /// Whether the keys here are the user's, so that `{}` asks for none. Elsewhere `{}` asks for
    /// the field to be there.
    fn is_a_map(self) -> bool {
        match self.shape {
            Shape::Any => matches!(self.key, "labels" | "matchLabels" | "annotations" | "data"),
            shape => shape
                .variants()
                .iter()
                .any(|variant| matches!(variant, Shape::Map(..))),
        }
    }
}

/// Whether `actual`, a value of this shape, satisfies a pattern. The rules are those of
/// docs/scenarios.md.
pub(crate) fn matches(pattern: &Value, actual: &Value, shape: &Shape) -> bool {
    matches_at(pattern, actual, Place { key: "", shape })
}

fn matches_at(pattern: &Value, actual: &Value, place: Place<'_>) -> bool {
    match (pattern, actual) {
        (Value::Object(fields), Value::Object(present)) if fields.is_empty() => {
            present.is_empty() || !place.is_a_map()
        }
        (Value::Object(fields), Value::Null) if fields.is_empty() => place.is_a_map(),
        (Value::Object(fields), Value::Object(_) | Value::Null) => fields
            .iter()
            .all(|(key, field)| matches_at(field, &actual[key], place.under(key))),
        (Value::Array(wanted), Value::Null) => wanted.is_empty(),
        (Value::Array(wanted), Value::Array(items)) if wanted.is_empty() => items.is_empty(),
        (Value::Array(wanted), Value::Array(items)) if place.keeps_order() => {
            follow_in_order(wanted, items, place.inside())
        }
        (Value::Array(wanted), Value::Array(items)) => {
            wanted.len() <= items.len()
                && pair(wanted, items, place.inside())
                    .iter()
                    .all(Option::is_some)
        }
        _ => is_same_scalar(pattern, actual, place.shape),
    }
}

/// Whether the arguments `wanted` stand among `items` in their order. A flag does not match one
/// that has another value.
fn follow_in_order(wanted: &[Value], items: &[Value], place: Place<'_>) -> bool {
    fn value_of_flag(words: &[Value], at: usize) -> Option<&str> {
        let flag = text(&words[at]);
        let takes_value = flag.starts_with('-') && flag != "--" && !flag.contains('=');
        words
            .get(at + 1)?
            .as_str()
            .filter(|next| takes_value && !next.starts_with('-'))
    }
    let mut rest = 0..items.len();
    (0..wanted.len()).all(|index| {
        rest.any(|at| {
            let values = value_of_flag(wanted, index).zip(value_of_flag(items, at));
            matches_at(&wanted[index], &items[at], place)
                && values.is_none_or(|(wanted, actual)| wanted == actual)
        })
    })
}

pub(crate) fn is_same_scalar(pattern: &Value, actual: &Value, shape: &Shape) -> bool {
    match (pattern, actual, shape.scalar()) {
        _ if pattern == actual => true,
        (_, Value::Null, scalar) => {
            scalar.is_some_and(|scalar| scalar.omits_zero) && is_zero(pattern)
        }
        (_, _, Some(scalar)) if matches!(scalar.of, Type::Quantity | Type::CanonicalQuantity) => {
            quantity(pattern).is_some_and(|amount| quantity(actual) == Some(amount))
        }
        (Value::String(pattern), _, Some(scalar))
            if matches!(scalar.of, Type::Name(_) | Type::Namespace) =>
        {
            name_matches(pattern, text(actual))
        }
        (Value::Number(a), Value::Number(b), _) => {
            (a.is_f64() || b.is_f64()) && a.as_f64() == b.as_f64()
        }
        _ => false,
    }
}

/// Gives as many of `wanted` as possible an item of their own: a maximum bipartite matching, by
/// augmenting paths.
fn pair(wanted: &[Value], items: &[Value], place: Place<'_>) -> Vec<Option<usize>> {
    let fitting = |wanted| {
        (0..items.len())
            .filter(|&item| matches_at(wanted, &items[item], place))
            .collect()
    };
    let candidates: Vec<Vec<usize>> = wanted.iter().map(fitting).collect();
    let mut partners = vec![None; wanted.len()];
    let mut takers: Vec<Option<usize>> = vec![None; items.len()];
    for start in 0..wanted.len() {
        // For each item that the search has reached, the wanted one that would take it.
        let mut claims = BTreeMap::new();
        let mut queue = VecDeque::from([start]);
        let mut free = None;
        while let (None, Some(seeker)) = (free, queue.pop_front()) {
            free = candidates[seeker]
                .iter()
                .copied()
                .find(|&item| takers[item].is_none());
            for &item in free
                .as_ref()
                .map_or(&candidates[seeker][..], std::slice::from_ref)
            {
                if let Entry::Vacant(claim) = claims.entry(item) {
                    claim.insert(seeker);
                    queue.extend(takers[item]);
                }
            }
        }
        while let Some(item) = free {
            takers[item] = Some(claims[&item]);
            free = partners[claims[&item]].replace(item);
        }
    }
    partners
}

/// Why `actual` does not match. A listed item is compared with the item that comes nearest.
pub(crate) fn misses<'v>(pattern: &'v Value, actual: &'v Value, shape: &Shape) -> Vec<Miss<'v>> {
    misses_at(
        Miss {
            path: String::new(),
            pointer: String::new(),
            expected: pattern,
            actual,
        },
        Place { key: "", shape },
    )
}

/// The fields of `whole` that are to blame.
fn misses_at<'v>(whole: Miss<'v>, place: Place<'_>) -> Vec<Miss<'v>> {
    let Miss {
        path,
        pointer,
        expected,
        actual,
    } = &whole;
    match (*expected, *actual) {
        _ if matches_at(expected, actual, place) => Vec::new(),
        (Value::Object(fields), actual @ (Value::Object(_) | Value::Null))
            if !fields.is_empty() =>
        {
            let field = |(key, expected): (&String, &'v Value)| {
                let pointer = format!("{pointer}/{}", key.replace('~', "~0").replace('/', "~1"));
                misses_at(
                    Miss {
                        path: join(path, key),
                        pointer,
                        expected,
                        actual: &actual[key],
                    },
                    place.under(key),
                )
            };
            sorted(fields).into_iter().flat_map(field).collect()
        }
        (Value::Array(wanted), actual @ Value::Array(items))
            if !wanted.is_empty() && !place.keeps_order() =>
        {
            let partners = pair(wanted, items, place.inside());
            let item = |(index, expected): (usize, &'v Value)| {
                let miss = |path, actual| Miss {
                    path,
                    pointer: format!("{pointer}/{index}"),
                    expected,
                    actual,
                };
                let is_kin = |item: &Value| {
                    ["type", "name"]
                        .iter()
                        .all(|key| expected[key].is_null() || expected[key] == item[key])
                };
                let spare = items
                    .iter()
                    .enumerate()
                    .filter(|(at, _)| !partners.contains(&Some(*at)));
                let tries = spare
                    .filter(|(_, item)| expected.is_object() && is_kin(item))
                    .map(|(at, item)| {
                        misses_at(miss(format!("{path}[{at}]"), item), place.inside())
                    });
                tries
                    .min_by_key(Vec::len)
                    .unwrap_or_else(|| vec![miss(format!("{path}[]"), actual)])
            };
            wanted
                .iter()
                .enumerate()
                .filter(|(index, _)| partners[*index].is_none())
                .flat_map(item)
                .collect()
        }
        _ => vec![whole],
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn matches(pattern: &Value, actual: &Value) -> bool {
        super::matches(pattern, actual, &Shape::Any)
    }

    #[test]
    fn an_item_makes_way_for_one_that_has_no_other_partner() {
        let items = json!([{"a": 1, "b": 1, "c": 1}, {"a": 1, "b": 1}, {"a": 1}]);
        assert!(matches(&json!([{"a": 1}, {"b": 1}, {"c": 1}]), &items));
        assert!(!matches(&json!([{"b": 1}, {"b": 1}, {"c": 1}]), &items));
    }

    #[test]
    fn a_flag_does_not_borrow_the_value_of_a_later_one() {
        let actual = json!({"args": ["-v", "--from", "a", "--to", "b", "--from", "c", "file"]});
        assert!(!matches(&json!({"args": ["--from", "b"]}), &actual));
        for args in [
            json!(["--from", "c"]),
            json!(["--from", "--to"]),
            json!(["-v", "file"]),
            json!(["a", "b"]),
        ] {
            assert!(matches(&json!({ "args": args }), &actual), "{args}");
        }
    }

    #[test]
    fn null_means_unset_even_when_the_parent_is() {
        assert!(matches(&json!({"status": {"reason": null}}), &json!({})));
        assert!(!matches(
            &json!({"status": {"reason": null}}),
            &json!({"status": {"reason": ""}})
        ));
        assert!(!matches(&json!({"status": {}}), &json!({})));
    }

    #[test]
    fn listed_items_match_in_any_order_and_an_empty_list_wants_none() {
        assert!(matches(
            &json!([{"a": 2}, {"a": 1.0}]),
            &json!([{"a": 1, "b": 0}, {"a": 2}, {"a": 3}])
        ));
        assert!(!matches(&json!([]), &json!([1])));
        assert!(matches(&json!({"finalizers": []}), &json!({})));
    }

    #[test]
    fn a_condition_is_compared_with_the_one_of_its_type() {
        let pattern = json!({"conditions": [{"type": "Ready", "status": "True"}]});
        let actual = json!({"conditions": [{"type": "Other", "status": "True"}, {"type": "Ready", "status": "False"}]});
        let found = misses(&pattern, &actual, &Shape::Any);
        assert_eq!((found.len(), &*found[0].path), (1, "conditions[1].status"));
        assert_eq!(found[0].pointer, "/conditions/0/status");
    }
}
