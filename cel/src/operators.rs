//! Operators, selection and indexing.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use super::Val;
use super::ast::Access;
use super::failure::{Failure, Outcome, fail, no_overload};
use super::value::{List, ListType};

/// Applies an operator. `None` if `name` is not one.
pub(super) fn apply(name: &str, arguments: &[Val]) -> Option<Outcome> {
    if !name.starts_with(['_', '@', '!', '-']) {
        return None;
    }
    let compare = |a: &Val, b: &Val, holds: fn(Ordering) -> bool| {
        a.order(b).map(|order| Ok(holds(order).into()))
    };
    let result = match (name, arguments) {
        ("_==_", [a, b]) if a == b => Some(Ok(true.into())),
        ("_==_", [a, b]) => Some(
            a.unreadable()
                .or(b.unreadable())
                .map_or(Ok(false.into()), fail),
        ),
        ("_!=_", [a, b]) => Some(Ok((a != b).into())),
        ("_<_", [a, b]) => compare(a, b, Ordering::is_lt),
        ("_<=_", [a, b]) => compare(a, b, Ordering::is_le),
        ("_>_", [a, b]) => compare(a, b, Ordering::is_gt),
        ("_>=_", [a, b]) => compare(a, b, Ordering::is_ge),
        ("@in", [item, Val::List(list)]) => Some(Ok(list.items.contains(item).into())),
        ("@in", [key, Val::Map(map)]) => Some(Ok(map.get(key).is_some().into())),
        ("_[_]" | "_[?_]", [operand, key]) => index(operand, key, name == "_[?_]"),
        ("!_", [Val::Bool(flag)]) => Some(Ok(Val::Bool(!flag))),
        ("-_", [Val::Int(number)]) => Some(checked(number.checked_neg().map(Val::Int))),
        ("-_", [Val::Double(number)]) => Some(Ok(Val::Double(-number))),
        ("-_", [Val::Duration(duration)]) => {
            Some(checked(duration.checked_neg().map(Val::Duration)))
        }
        (_, [a, b]) => arithmetic(name, a, b),
        _ => None,
    };
    Some(result.unwrap_or_else(|| Err(no_overload(name, arguments))))
}

fn checked(result: Option<Val>) -> Outcome {
    result.map_or_else(|| fail("integer overflow"), Ok)
}

fn arithmetic(name: &str, a: &Val, b: &Val) -> Option<Outcome> {
    let time = |result: Result<jiff::Timestamp, _>| {
        result
            .map(Val::Timestamp)
            .or_else(|_| fail("timestamp overflow"))
    };
    Some(match (name, a, b) {
        (_, Val::Int(_), Val::Int(_)) | (_, Val::Uint(_), Val::Uint(_)) => {
            let x = a.integer()?;
            let y = b.integer()?;
            let result = match (name, y) {
                ("_+_", _) => x.checked_add(y),
                ("_-_", _) => x.checked_sub(y),
                ("_*_", _) => x.checked_mul(y),
                ("_/_", 0) => return Some(fail("division by zero")),
                ("_%_", 0) => return Some(fail("modulus by zero")),
                ("_/_", _) => x.checked_div(y),
                ("_%_", _) => x.checked_rem(y),
                _ => return None,
            };
            match a {
                Val::Int(_) => checked(
                    result
                        .and_then(|result| result.try_into().ok())
                        .map(Val::Int),
                ),
                _ => checked(
                    result
                        .and_then(|result| result.try_into().ok())
                        .map(Val::Uint),
                )
                .or_else(|_| fail("unsigned integer overflow")),
            }
        }
        ("_+_", Val::Double(x), Val::Double(y)) => Ok(Val::Double(x + y)),
        ("_-_", Val::Double(x), Val::Double(y)) => Ok(Val::Double(x - y)),
        ("_*_", Val::Double(x), Val::Double(y)) => Ok(Val::Double(x * y)),
        ("_/_", Val::Double(x), Val::Double(y)) => Ok(Val::Double(x / y)),
        ("_+_", Val::String(x), Val::String(y)) => Ok(format!("{x}{y}").into()),
        ("_+_", Val::Bytes(x), Val::Bytes(y)) => Ok(Val::Bytes([&**x, &**y].concat().into())),
        ("_+_", Val::List(x), Val::List(y)) => Ok(concatenate(x, y)),
        ("_+_", Val::Duration(x), Val::Duration(y)) => {
            checked(x.checked_add(*y).map(Val::Duration))
        }
        ("_-_", Val::Duration(x), Val::Duration(y)) => {
            checked(x.checked_sub(*y).map(Val::Duration))
        }
        ("_+_", Val::Timestamp(x), Val::Duration(y))
        | ("_+_", Val::Duration(y), Val::Timestamp(x)) => time(x.checked_add(*y)),
        ("_-_", Val::Timestamp(x), Val::Duration(y)) => time(x.checked_sub(*y)),
        ("_-_", Val::Timestamp(x), Val::Timestamp(y)) => Ok(Val::Duration(x.duration_since(*y))),
        _ => return None,
    })
}

/// Concatenates lists. Adding to a set or keyed list replaces the items that it has already.
fn concatenate(left: &List, right: &List) -> Val {
    let mut items = left.items.clone();
    if left.list_type == ListType::Atomic {
        items.extend_from_slice(&right.items);
    } else {
        let mut places: BTreeMap<_, _> = items
            .iter()
            .map(|item| left.identity(item))
            .zip(0..)
            .collect();
        for item in &right.items {
            match *places.entry(left.identity(item)).or_insert(items.len()) {
                place if place < items.len() => items[place] = item.clone(),
                _ => items.push(item.clone()),
            }
        }
    }
    Val::typed_list(items, left.list_type.clone())
}

fn index(operand: &Val, key: &Val, optional: bool) -> Option<Outcome> {
    let found = match operand {
        Val::Optional(None) => return Some(Ok(operand.clone())),
        Val::Optional(Some(value)) => return index(value, key, true),
        Val::Map(map) => map.get(key),
        Val::List(list) => {
            let position = match key {
                Val::Double(number) if number.fract() == 0.0 => *number as i128,
                _ => key.integer()?,
            };
            usize::try_from(position)
                .ok()
                .and_then(|position| list.items.get(position))
        }
        _ => return None,
    };
    Some(match found {
        _ if optional => Ok(Val::optional(found.cloned())),
        Some(value) => Ok(value.clone()),
        None if matches!(operand, Val::Map(_)) => Err(Failure::MissingKey(key.to_string())),
        None => fail(format!("index out of bounds: {key}")),
    })
}

pub(super) fn select(operand: &Val, field: &str, access: Access) -> Outcome {
    let (holder, access) = match (operand, access) {
        (Val::Optional(value), Access::Test) => (value.as_deref(), access),
        (Val::Optional(value), _) => (value.as_deref(), Access::Optional),
        _ => (Some(operand), access),
    };
    let escaped = |holder: &'_ Val| {
        field
            .contains("__")
            .then(|| holder.get(&unescape(field)).cloned())
            .flatten()
    };
    let found = holder.and_then(|holder| holder.get(field).cloned().or_else(|| escaped(holder)));
    match access {
        Access::Test => Ok(found.is_some().into()),
        Access::Optional => Ok(Val::optional(found)),
        Access::Plain => found.ok_or_else(|| Failure::MissingKey(field.to_owned())),
    }
}

/// The name of the field that an identifier stands for. Kubernetes spells `a-b` as `a__dash__b`,
/// and the keyword `in` as `__in__`.
pub fn unescape(field: &str) -> String {
    let escapes = [
        ("__dot__", "."),
        ("__dash__", "-"),
        ("__slash__", "/"),
        ("__underscores__", "__"),
    ];
    let plain = escapes
        .iter()
        .fold(field.to_owned(), |text, (escape, meaning)| {
            text.replace(escape, meaning)
        });
    match field
        .strip_prefix("__")
        .and_then(|rest| rest.strip_suffix("__"))
    {
        Some(keyword) if plain == field => keyword.to_owned(),
        _ => plain,
    }
}

pub(super) fn map(entries: Vec<(Val, Val)>) -> Outcome {
    let count = entries.len() as u64;
    let is_key = |key: &Val| {
        matches!(
            key,
            Val::Bool(_) | Val::Int(_) | Val::Uint(_) | Val::String(_)
        )
    };
    if let Some((key, _)) = entries.iter().find(|(key, _)| !is_key(key)) {
        return fail(format!("unsupported key type: {}", key.type_name()));
    }
    let map = Val::map(entries);
    if map.length() == count {
        Ok(map)
    } else {
        fail("insert failed: key already exists")
    }
}

/// The items of `(item, key)` pairs, by key.
pub(super) fn sorted(mut pairs: Vec<(Val, Val)>) -> Outcome {
    let alike = |a: &Val, b: &Val| a.type_name() == b.type_name() && a.order(b).is_some();
    if !pairs.iter().all(|(_, key)| alike(key, &pairs[0].1)) {
        return fail("list elements must be comparable and of one type");
    }
    pairs.sort_by(|(_, a), (_, b)| a.order(b).unwrap_or(Ordering::Equal));
    Ok(Val::list(pairs.into_iter().map(|(item, _)| item)))
}
