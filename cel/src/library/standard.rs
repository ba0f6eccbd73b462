//! CEL's standard functions, with those for optionals, lists, sets and regular expressions.
//!
//! Follows `github.com/google/cel-go/common/stdlib/standard.go` and
//! `k8s.io/apiserver/pkg/cel/library/lists.go`.

use std::cell::RefCell;
use std::collections::BTreeMap;

use jiff::tz::{Offset, TimeZone};
use jiff::{SignedDuration, Timestamp};
use regex::Regex;

use crate::failure::{Failure, Outcome, fail, no_overload};
use crate::operators::{self, sorted};
use crate::scalars::{pattern, time};
use crate::value::Val;

const CACHED_PATTERNS: usize = 256;

/// Calls a standard function. `None` if the call is not one.
pub(super) fn call(name: &str, arguments: &[Val]) -> Option<Outcome> {
    core(name, arguments).or_else(|| match arguments {
        [Val::List(list), rest @ ..] => of_list(name, &list.items, rest),
        [Val::Timestamp(time), zone @ ..] if name.starts_with("get") => of_time(name, *time, zone),
        [Val::Duration(duration)] if name.starts_with("get") => {
            of_duration(name, *duration).map(Ok)
        }
        [value] => convert(name, value),
        _ => None,
    })
}

fn core(name: &str, arguments: &[Val]) -> Option<Outcome> {
    Some(Ok(match (name, arguments) {
        ("size", [Val::String(text)]) => Val::Int(text.chars().count() as i64),
        ("size", [sized @ (Val::Bytes(_) | Val::List(_) | Val::Map(_))]) => {
            Val::Int(sized.length() as i64)
        }
        ("contains", [Val::String(text), Val::String(part)]) => text.contains(&**part).into(),
        ("startsWith", [Val::String(text), Val::String(part)]) => text.starts_with(&**part).into(),
        ("endsWith", [Val::String(text), Val::String(part)]) => text.ends_with(&**part).into(),
        ("matches" | "find" | "findAll", [Val::String(text), Val::String(source), limit @ ..]) => {
            return search(name, text, source, limit);
        }
        ("type", [value]) => Val::Type(value.type_name().into()),
        ("dyn", [value]) => value.clone(),
        ("optional.none", []) => Val::Optional(None),
        ("optional.of", [value]) => Val::optional(Some(value.clone())),
        ("optional.ofNonZeroValue", [value]) => {
            Val::optional((!is_zero(value)).then(|| value.clone()))
        }
        ("hasValue", [Val::Optional(value)]) => value.is_some().into(),
        ("value", [Val::Optional(Some(value))]) => Val::clone(value),
        ("value", [Val::Optional(None)]) => return Some(fail("optional.none() dereference")),
        ("or" | "orValue", [Val::Optional(None), other]) => other.clone(),
        _ => return None,
    }))
}

fn is_zero(value: &Val) -> bool {
    match value {
        Val::Duration(duration) => duration.is_zero(),
        _ => value.length() == 0 || [Val::Null, Val::Bool(false), Val::Int(0)].contains(value),
    }
}

fn search(name: &str, text: &str, source: &str, limit: &[Val]) -> Option<Outcome> {
    thread_local!(static PATTERNS: RefCell<BTreeMap<String, Result<Regex, String>>> = const { RefCell::new(BTreeMap::new()) });
    PATTERNS.with_borrow_mut(|patterns| {
        if patterns.len() == CACHED_PATTERNS {
            patterns.clear();
        }
        let regex = match patterns
            .entry(source.to_owned())
            .or_insert_with(|| pattern::compile(source))
        {
            Ok(regex) => regex,
            Err(error) => return Some(fail(error)),
        };
        let all = |limit: usize| {
            Val::list(
                regex
                    .find_iter(text)
                    .take(limit)
                    .map(|found| found.as_str().into()),
            )
        };
        Some(Ok(match (name, limit) {
            ("matches", []) => regex.is_match(text).into(),
            ("find", []) => regex.find(text).map_or("", |found| found.as_str()).into(),
            ("findAll", []) => all(usize::MAX),
            ("findAll", [Val::Int(limit)]) => all(usize::try_from(*limit).unwrap_or(usize::MAX)),
            _ => return None,
        }))
    })
}

fn convert(name: &str, value: &Val) -> Option<Outcome> {
    let parsed = |result: Option<Val>, to: &str| {
        result.map_or_else(
            || fail(format!("type conversion error from 'string' to '{to}'")),
            Ok,
        )
    };
    let whole = |number: i128| match name {
        "int" => number
            .try_into()
            .map(Val::Int)
            .or_else(|_| fail("integer overflow")),
        _ => number
            .try_into()
            .map(Val::Uint)
            .or_else(|_| fail("unsigned integer overflow")),
    };
    Some(match (name, value) {
        ("int" | "uint", Val::Int(_) | Val::Uint(_)) => whole(value.integer()?),
        ("int" | "uint", Val::Double(number)) => whole(if number.is_nan() {
            i128::MAX
        } else {
            *number as i128
        }),
        ("int", Val::Timestamp(time)) => Ok(Val::Int(time.as_second())),
        ("int", Val::Duration(duration)) => whole(duration.as_nanos()),
        ("int", Val::String(text)) => parsed(text.parse().ok().map(Val::Int), name),
        ("uint", Val::String(text)) => parsed(text.parse().ok().map(Val::Uint), name),
        ("double", Val::String(text)) => parsed(text.parse().ok().map(Val::Double), name),
        ("double", Val::Int(_) | Val::Uint(_)) => Ok(Val::Double(value.integer()? as f64)),
        ("bool", Val::String(text)) => match &**text {
            "1" | "t" | "T" | "true" | "True" | "TRUE" => Ok(true.into()),
            "0" | "f" | "F" | "false" | "False" | "FALSE" => Ok(false.into()),
            _ => parsed(None, name),
        },
        ("bytes", Val::String(text)) => Ok(Val::Bytes(text.as_bytes().into())),
        ("string", Val::Bytes(bytes)) => str::from_utf8(bytes)
            .map(Val::from)
            .or_else(|_| fail("invalid UTF-8 in bytes, cannot convert to string")),
        ("string", Val::Null | Val::Map(_) | Val::Optional(_) | Val::Opaque(_)) => return None,
        ("string", _) => Ok(value.to_string().into()),
        ("timestamp", Val::String(text)) => parsed(
            time::timestamp(text).ok().map(Val::Timestamp),
            "google.protobuf.Timestamp",
        ),
        ("timestamp", Val::Int(seconds)) => Timestamp::from_second(*seconds)
            .map(Val::Timestamp)
            .or_else(|_| fail("timestamp overflow")),
        ("duration", Val::String(text)) => parsed(
            time::duration(text).map(Val::Duration),
            "google.protobuf.Duration",
        ),
        ("double", Val::Double(_)) | ("bool", Val::Bool(_)) | ("bytes", Val::Bytes(_)) => {
            Ok(value.clone())
        }
        ("timestamp", Val::Timestamp(_)) | ("duration", Val::Duration(_)) => Ok(value.clone()),
        _ => return None,
    })
}

fn of_list(name: &str, items: &[Val], rest: &[Val]) -> Option<Outcome> {
    let position = |found: Option<usize>| Val::Int(found.map_or(-1, |index| index as i64));
    let within = |part: &[Val], whole: &[Val]| part.iter().all(|item| whole.contains(item));
    let fold = |first: &Val, step: &dyn Fn(Val, &Val) -> Outcome| {
        items[1..].iter().try_fold(first.clone(), step)
    };
    let order = |a: &Val, b: &Val| {
        a.order(b)
            .ok_or_else(|| no_overload(name, &[a.clone(), b.clone()]))
    };
    Some(Ok(match (name, items.first(), rest) {
        ("indexOf", _, [wanted]) => position(items.iter().position(|item| item == wanted)),
        ("lastIndexOf", _, [wanted]) => position(items.iter().rposition(|item| item == wanted)),
        ("first", first, []) => Val::optional(first.cloned()),
        ("last", _, []) => Val::optional(items.last().cloned()),
        ("optional.unwrap" | "unwrapOpt", _, []) => {
            Val::list(items.iter().filter_map(|item| match item {
                Val::Optional(Some(value)) => Some(Val::clone(value)),
                _ => None,
            }))
        }
        ("reverse", _, []) => Val::list(items.iter().rev().cloned()),
        ("distinct", _, []) => Val::list(
            (0..)
                .zip(items)
                .filter(|(index, item)| !items[..*index].contains(item))
                .map(|(_, item)| item.clone()),
        ),
        ("sort", _, []) => {
            return Some(sorted(
                items
                    .iter()
                    .map(|item| (item.clone(), item.clone()))
                    .collect(),
            ));
        }
        ("isSorted", _, []) => items
            .is_sorted_by(|a, b| a.order(b).is_some_and(|order| order.is_le()))
            .into(),
        ("sum", None, []) => Val::Int(0),
        ("sum", Some(first), []) => {
            let add = |sum: Val, item: &Val| match sum {
                Val::String(_) | Val::Bytes(_) | Val::List(_) => Err(no_overload(name, &[sum])),
                _ => {
                    operators::apply("_+_", &[sum, item.clone()]).unwrap_or(Err(Failure::TooCostly))
                }
            };
            return Some(fold(first, &add));
        }
        ("min" | "max", None, []) => return Some(fail(format!("{name} called on empty list"))),
        ("min" | "max", Some(first), []) => {
            return Some(fold(first, &|best, item| {
                Ok(if order(item, &best)?.is_lt() == (name == "min") {
                    item.clone()
                } else {
                    best
                })
            }));
        }
        ("slice", _, [Val::Int(start), Val::Int(end)]) => {
            let part = usize::try_from(*start)
                .ok()
                .zip(usize::try_from(*end).ok())
                .and_then(|(start, end)| items.get(start..end));
            let refuse = || {
                fail(format!(
                    "cannot slice({start}, {end}), list is length {}",
                    items.len()
                ))
            };
            return Some(part.map_or_else(refuse, |part| Ok(Val::list(part.iter().cloned()))));
        }
        ("flatten", _, []) => Val::list(flatten(items, 1)),
        ("flatten", _, [Val::Int(depth @ 0..)]) => Val::list(flatten(items, *depth)),
        ("sets.contains", _, [Val::List(other)]) => within(&other.items, items).into(),
        ("sets.equivalent", _, [Val::List(other)]) => {
            (within(&other.items, items) && within(items, &other.items)).into()
        }
        ("sets.intersects", _, [Val::List(other)]) => {
            other.items.iter().any(|item| items.contains(item)).into()
        }
        _ => return None,
    }))
}

fn flatten(items: &[Val], depth: i64) -> Vec<Val> {
    let parts = items.iter().flat_map(|item| match item {
        Val::List(list) if depth > 0 => flatten(&list.items, depth - 1),
        _ => vec![item.clone()],
    });
    parts.collect()
}

fn of_time(name: &str, time: Timestamp, zone: &[Val]) -> Option<Outcome> {
    let zone = match zone {
        [] => TimeZone::UTC,
        [Val::String(name)] => match offset(name)
            .map(TimeZone::fixed)
            .or_else(|| time::zone(name))
        {
            Some(zone) => zone,
            None => return Some(fail(format!("unknown time zone {name}"))),
        },
        _ => return None,
    };
    let local = time.to_zoned(zone);
    Some(Ok(Val::Int(match name {
        "getFullYear" => local.year().into(),
        "getMonth" => i64::from(local.month()) - 1,
        "getDayOfYear" => i64::from(local.day_of_year()) - 1,
        "getDayOfMonth" => i64::from(local.day()) - 1,
        "getDate" => local.day().into(),
        "getDayOfWeek" => local.weekday().to_sunday_zero_offset().into(),
        "getHours" => local.hour().into(),
        "getMinutes" => local.minute().into(),
        "getSeconds" => local.second().into(),
        "getMilliseconds" => local.millisecond().into(),
        _ => return None,
    })))
}

fn offset(zone: &str) -> Option<Offset> {
    if matches!(zone, "" | "Local") {
        return Some(Offset::UTC);
    }
    let (hours, minutes) = zone.split_once(':')?;
    let seconds = i32::from(hours.parse::<i8>().ok()?).abs() * 3600
        + i32::from(minutes.parse::<u8>().ok()?) * 60;
    Offset::from_seconds(if zone.starts_with('-') {
        -seconds
    } else {
        seconds
    })
    .ok()
}

fn of_duration(name: &str, duration: SignedDuration) -> Option<Val> {
    Some(Val::Int(match name {
        "getHours" => duration.as_hours(),
        "getMinutes" => duration.as_mins(),
        "getSeconds" => duration.as_secs(),
        "getMilliseconds" => duration.as_millis().try_into().ok()?,
        _ => return None,
    }))
}
