//! Checking an applied configuration against its schema, and merging it into the live object.
//!
//! Follows `sigs.k8s.io/structured-merge-diff/v6/typed/merge.go` and
//! `sigs.k8s.io/structured-merge-diff/v6/typed/validate.go`.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use understudy_cel::ListType;

use super::set::describe;
use super::walk::{Parts, identify, parts, type_of};
use crate::schema::go;
use crate::schema::types::{List, Scalar, Type};

/// Fails with all that the schema does not allow in a value.
pub(super) fn verdict(of: &Type, value: &Value) -> Result<(), String> {
    let mut errors = Vec::new();
    check(of, value, &mut Vec::new(), &mut errors);
    match &errors[..] {
        [] => Ok(()),
        [only] => Err(only.clone()),
        _ => Err(format!("errors:\n  {}", errors.join("\n  "))),
    }
}

/// Adds a `PATH: cause` to `errors` for each value that the schema does not allow.
pub(super) fn check(of: &Type, value: &Value, path: &mut Vec<String>, errors: &mut Vec<String>) {
    let problem = match (of, of.object(), value) {
        (_, _, Value::Null) | (Type::Deduced, ..) => return,
        (Type::Scalar(scalar, _), ..) => match check_scalar(*scalar, value) {
            Some(problem) => problem,
            None => return,
        },
        (Type::List(list), _, Value::Array(items)) => {
            return check_items(list, items, path, errors);
        }
        (Type::List(_), ..) => format!("expected list, got &{{{}}}", go::plain(value)),
        (_, Some(object), Value::Object(map)) => {
            for (name, value) in go::sorted(map) {
                path.push(super::set::field(name));
                match object.child(name) {
                    Some(of) => check(of, value, path, errors),
                    None => errors.push(at(path, "field not declared in schema")),
                }
                path.pop();
                if object.child(name).is_none() {
                    return;
                }
            }
            return;
        }
        _ => format!("expected map, got &{{{}}}", go::plain(value)),
    };
    errors.push(at(path, &problem));
}

fn at(path: &[String], problem: &str) -> String {
    format!(
        "{}: {problem}",
        path.iter()
            .map(|element| describe(element))
            .collect::<String>()
    )
}

fn check_scalar(scalar: Scalar, value: &Value) -> Option<String> {
    let is_scalar = !value.is_array() && !value.is_object();
    Some(match scalar {
        Scalar::Int32 | Scalar::Int64 | Scalar::Float if !value.is_number() => {
            format!(
                "expected numeric (int or float), got {}",
                go::type_name(value)
            )
        }
        Scalar::String | Scalar::Bytes if !value.is_string() => {
            format!(
                "expected string, got &value.valueUnstructured{{Value:{}}}",
                go::syntax(value)
            )
        }
        Scalar::Bool if !value.is_boolean() => {
            format!("expected boolean, got &{{{}}}", go::plain(value))
        }
        Scalar::Time | Scalar::MicroTime | Scalar::Quantity if !is_scalar => {
            format!("expected any scalar, got &{{{}}}", go::plain(value))
        }
        _ => return None,
    })
}

fn check_items(list: &List, items: &[Value], path: &mut Vec<String>, errors: &mut Vec<String>) {
    let mut seen = BTreeSet::new();
    for (index, item) in items.iter().enumerate() {
        let element = match list.list_type {
            ListType::Atomic => Ok(format!("i:{index}")),
            _ => identify(list, item),
        };
        let element = match element {
            Ok(element) => element,
            Err(why) => return errors.push(at(path, &format!("element {index}: {why}"))),
        };
        if !seen.insert(element.clone()) {
            errors.push(at(
                path,
                &format!("duplicate entries for key {}", describe(&element)),
            ));
        }
        path.push(element);
        check(&list.item, item, path, errors);
        path.pop();
    }
}

/// The live value with the applied one laid over it.
pub(super) fn merge(of: &Type, live: &Value, applied: &Value) -> Value {
    match (parts(of, live), parts(of, applied)) {
        (Parts::Fields(object, live), Parts::Fields(_, applied)) => {
            let kept = live
                .iter()
                .filter(|(name, _)| !applied.contains_key(*name))
                .map(|(name, value)| (name.clone(), value.clone()));
            let merged = applied.iter().map(|(name, value)| {
                (
                    name.clone(),
                    merge(
                        type_of(object, name),
                        live.get(name).unwrap_or(&Value::Null),
                        value,
                    ),
                )
            });
            kept.chain(merged).collect()
        }
        (Parts::Items(list, live), Parts::Items(_, applied)) => {
            merge_items(list, live, applied).into()
        }
        // A null claims the field but removes none of its parts.
        (Parts::Fields(_, map), _) if applied.is_null() && !map.is_empty() => live.clone(),
        (Parts::Items(_, items), _) if applied.is_null() && !items.is_empty() => live.clone(),
        _ => applied.clone(),
    }
}

/// Applied items take the applied order, and the others keep their places among them.
fn merge_items(list: &List, live: &[Value], applied: &[Value]) -> Vec<Value> {
    let identify = |items: &[Value]| {
        items
            .iter()
            .map(|item| identify(list, item).unwrap_or_default())
            .collect::<Vec<_>>()
    };
    let live_ids = identify(live);
    let applied_ids = identify(applied);
    let positions: BTreeMap<&String, usize> = applied_ids.iter().zip(0..).collect();
    // A repeated live item is replaced rather than merged.
    let mut counterparts: BTreeMap<&String, &Value> = BTreeMap::new();
    for (id, item) in live_ids.iter().zip(live) {
        counterparts
            .entry(id)
            .and_modify(|held| *held = &Value::Null)
            .or_insert(item);
    }
    let mut shared = applied_ids
        .iter()
        .filter(|id| counterparts.contains_key(id))
        .peekable();
    let mut l = 0;
    let mut r = 0;
    let mut merged = Vec::new();
    while l < live.len() || r < applied.len() {
        match live_ids.get(l).map(|id| (id, positions.get(id))) {
            Some((_, None)) => {
                merged.push(live[l].clone());
                l += 1;
                continue;
            }
            Some((_, Some(&position))) if position == r => l += 1,
            Some((id, _))
                if r == applied.len() || shared.peek().is_some_and(|next| *next != id) =>
            {
                l += 1;
                continue;
            }
            Some((_, Some(&position))) if position < r => l += 1,
            _ => {}
        }
        let id = &applied_ids[r];
        merged.push(merge(
            &list.item,
            counterparts.get(id).unwrap_or(&&Value::Null),
            &applied[r],
        ));
        shared.next_if_eq(&id);
        r += 1;
    }
    merged
}
