//! The most that a call can cost and return, as cel-go and Kubernetes estimate it before a rule is
//! accepted.
//!
//! Follows `k8s.io/apiserver/pkg/cel/library/cost.go` and
//! `github.com/google/cel-go/checker/cost.go`.

use super::types::Type;

/// The cost of reading a string, which is a tenth for each byte.
fn scan(size: u64) -> u64 {
    size.div_ceil(10)
}

/// The cost of a call apart from its arguments, and `result` with the sizes that follow from
/// theirs.
pub(super) fn call(name: &str, arguments: &[Type], result: Type) -> (u64, Type) {
    let none = Type::named("dyn");
    let [first, second, third] = [0, 1, 2].map(|index| arguments.get(index).unwrap_or(&none));
    let on_text = [first, second]
        .iter()
        .any(|of| of.is("string") || of.is("bytes"));
    let both = first.size.saturating_add(second.size);
    let matching =
        |pattern: u64| scan(first.size.saturating_add(1)).saturating_mul(pattern.div_ceil(4));
    let sized = |size: u64| result.unbounded().within(size);
    let cost = match name {
        "_[_]" if !first.is("optional") => {
            return (1, first.parameters.last().cloned().unwrap_or(result));
        }
        "_+_" if on_text => return (scan(both), sized(both)),
        "_+_" if result.is("list") => return (1, result.within(both)),
        "bytes" if first.is("string") => {
            return (scan(first.size), sized(first.size.saturating_mul(4)));
        }
        "string" if first.is("bytes") || first.is("dyn") => {
            return (scan(first.size), sized(first.size));
        }
        "lowerAscii" | "upperAscii" | "substring" | "trim" | "url" => {
            return (scan(first.size), sized(first.size));
        }
        "find" | "findAll" => return (matching(second.size), sized(first.size)),
        "split" => return (scan(first.size.saturating_mul(2)), sized(first.size)),
        "replace" => {
            let replaced = if third.size <= 1 {
                first.size
            } else {
                first.size.saturating_mul(third.size)
            };
            return (scan(first.size.saturating_mul(2)), sized(replaced));
        }
        "join" => {
            let separators = if arguments.len() > 1 {
                first.size.saturating_sub(1).saturating_mul(second.size)
            } else {
                0
            };
            let length = first
                .size
                .saturating_mul(first.parameter(0).size)
                .saturating_add(separators);
            return (scan(length), sized(length));
        }
        "_==_" | "_!=_" if first.name.contains('.') => 1,
        "_==_" | "_!=_" => scan(first.size.min(second.size)),
        "_<_" | "_<=_" | "_>_" | "_>=_" if on_text => scan(first.size.min(second.size)),
        "@in" if second.is("list") => second.size,
        "startsWith" | "endsWith" => scan(second.size),
        "contains" => scan(first.size).saturating_mul(scan(second.size)),
        "matches" => matching(second.size),
        "validate" => scan(second.size).saturating_mul(32),
        "sets.contains" | "sets.intersects" => {
            first.size.saturating_mul(second.size).saturating_add(1)
        }
        "sets.equivalent" => first
            .size
            .saturating_mul(second.size)
            .saturating_mul(2)
            .saturating_add(1),
        "isSorted" | "sum" | "min" | "max" | "indexOf" | "lastIndexOf" if first.is("list") => {
            let item = first.parameter(0);
            first.size.saturating_mul(
                1 + if item.is("string") || item.is("bytes") {
                    scan(item.size)
                } else {
                    0
                },
            )
        }
        "indexOf" | "lastIndexOf" | "format" | "strings.quote" | "quantity" | "isQuantity"
        | "isIP" | "isCIDR" | "cidr" | "semver" | "isSemver" => scan(first.size),
        "ip" if first.is("string") => scan(first.size),
        _ => 1,
    };
    (cost, result.unbounded())
}
