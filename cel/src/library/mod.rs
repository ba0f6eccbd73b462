//! The functions of the language. To add one, declare it in `signatures.txt` and implement it in
//! one of these modules.

pub(crate) mod format;
mod named_formats;
mod network;
mod quantity;
mod scenario;
mod semver;
mod standard;
mod strings;
mod url;

use std::cmp::Ordering;

use crate::failure::{Outcome, fail, no_overload};
use crate::signatures;
use crate::value::Val;

/// A group of functions, which gives `None` for a call that is not its own.
type Library = fn(&str, &[Val]) -> Option<Outcome>;

const EXTENSIONS: [Library; 6] = [
    strings::call,
    network::call,
    quantity::call,
    semver::call,
    named_formats::call,
    scenario::call,
];

/// Calls a function. The receiver of a `member` call is its first argument.
pub(super) fn call(name: &str, member: bool, arguments: &[Val]) -> Outcome {
    if let Some(result) = standard::call(name, arguments).or_else(|| url::call(name, arguments)) {
        return result;
    }
    if !signatures::is_defined(name) {
        return fail(format!("undeclared reference to '{name}'"));
    }
    let libraries = if signatures::accepts(name, member, arguments) {
        &EXTENSIONS[..]
    } else {
        &[]
    };
    libraries
        .iter()
        .find_map(|call| call(name, arguments))
        .unwrap_or_else(|| Err(no_overload(name, arguments)))
}

/// The result of one of the comparing functions that quantities and versions share.
fn compare(name: &str, order: Ordering) -> Option<Val> {
    match name {
        "isLessThan" => Some(order.is_lt().into()),
        "isGreaterThan" => Some(order.is_gt().into()),
        "compareTo" => Some(Val::Int(order as i64)),
        _ => None,
    }
}

/// What a call costs. To cel-go's figure it adds a little for deep comparisons, which Go leaves to
/// a deadline.
pub(super) fn cost(name: &str, arguments: &[Val]) -> u64 {
    let length = |index: usize| arguments.get(index).map_or(1, Val::length);
    let weight = |index: usize| arguments.get(index).map_or(1, Val::weight);
    let scan = |length: u64| length.div_ceil(10);
    let on_text = matches!(arguments.first(), Some(Val::String(_) | Val::Bytes(_)));
    match name {
        "_==_" | "_!=_" | "_<_" | "_<=_" | "_>_" | "_>=_" => {
            scan(length(0).min(length(1))) + weight(0).min(weight(1)) / 50
        }
        "@in" if matches!(arguments.get(1), Some(Val::List(_))) => length(1) + weight(1) / 50,
        "_+_" if on_text => scan(length(0) + length(1)),
        "_+_" => 1 + (length(0) + length(1)) / 50,
        "size" => 1 + if on_text { length(0) / 1000 } else { 0 },
        "startsWith" | "endsWith" => scan(length(1)),
        "contains" => scan(length(0)).saturating_mul(scan(length(1))),
        "matches" | "find" | "findAll" => scan(length(0) + 1).saturating_mul(length(1).div_ceil(4)),
        "replace" => scan(length(0).saturating_mul(2 + length(2) / length(1).max(1))),
        "join" => weight(0) + scan(length(0).saturating_mul(length(1))),
        "format" => scan(length(0)) + weight(1),
        "sets.contains" | "sets.intersects" | "sets.equivalent" => {
            1 + weight(0).saturating_mul(length(1))
        }
        "check" => 350_000,
        "distinct" => weight(0).saturating_mul(length(0)),
        "isSorted" | "sum" | "min" | "max" | "indexOf" | "lastIndexOf" | "sort" | "flatten"
        | "reverse" | "slice"
            if !on_text =>
        {
            weight(0)
        }
        "lists.range" => arguments
            .first()
            .and_then(Val::integer)
            .map_or(1, |count| count.unsigned_abs() as u64),
        _ if on_text && !name.starts_with(['_', '@']) => scan(length(0)).max(1),
        _ => 1,
    }
}
