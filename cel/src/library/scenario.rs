//! The functions of cel-go's extensions that scenarios have and a CRD's rules do not.
//!
//! Follows `github.com/google/cel-go/ext/math.go` and `github.com/google/cel-go/ext/encoders.go`.

use std::cmp::Ordering;

use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD};

use crate::failure::{Outcome, fail, no_overload};
use crate::value::Val;

/// Calls a function that only scenarios have. `None` if the call is not one.
pub(super) fn call(name: &str, arguments: &[Val]) -> Option<Outcome> {
    Some(match (name, arguments) {
        ("reverse", [Val::String(text)]) => Ok(text.chars().rev().collect::<String>().into()),
        ("jsonpatch.escapeKey", [Val::String(key)]) => {
            Ok(key.replace('~', "~0").replace('/', "~1").into())
        }
        ("base64.encode", [Val::Bytes(bytes)]) => Ok(BASE64_STANDARD.encode(bytes).into()),
        ("base64.decode", [Val::String(text)]) => {
            let bytes = BASE64_STANDARD_NO_PAD.decode(text.trim_end_matches('='));
            bytes.map(|bytes| Val::Bytes(bytes.into())).or_else(fail)
        }
        ("lists.range", [Val::Int(..0)]) => fail("range argument must be non-negative"),
        ("lists.range", [Val::Int(count)]) => Ok(Val::list((0..*count).map(Val::Int))),
        ("math.greatest" | "math.least", [Val::List(list)]) => extreme(name, &list.items),
        ("math.greatest" | "math.least", _) => extreme(name, arguments),
        ("math.abs", [Val::Int(number)]) => number
            .checked_abs()
            .map(Val::Int)
            .map_or_else(|| fail("integer overflow"), Ok),
        ("math.abs", [unsigned @ Val::Uint(_)]) => Ok(unsigned.clone()),
        ("math.sign", [Val::Int(number)]) => Ok(Val::Int(number.signum())),
        ("math.sign", [Val::Uint(number)]) => Ok(Val::Uint((*number > 0).into())),
        (_, [Val::Double(number)]) => Ok(Val::Double(of_double(name, *number)?)),
        _ => return None,
    })
}

fn of_double(name: &str, number: f64) -> Option<f64> {
    Some(match name {
        "math.abs" => number.abs(),
        "math.ceil" => number.ceil(),
        "math.floor" => number.floor(),
        "math.round" => number.round(),
        "math.trunc" => number.trunc(),
        "math.sqrt" => number.sqrt(),
        "math.sign" if number == 0.0 => 0.0,
        "math.sign" => number.signum(),
        _ => return None,
    })
}

/// The greatest or least of some numbers, which may differ in type.
fn extreme(name: &str, numbers: &[Val]) -> Outcome {
    let Some(mut best) = numbers.first() else {
        return fail(format!("{name} called on empty list"));
    };
    let wanted = if name == "math.greatest" {
        Ordering::Greater
    } else {
        Ordering::Less
    };
    for number in numbers {
        if number.order(&Val::Int(0)).is_none() {
            return Err(no_overload(name, std::slice::from_ref(number)));
        }
        if number.order(best) == Some(wanted) {
            best = number;
        }
    }
    Ok(best.clone())
}
