//! Kubernetes' functions of quantities.
//!
//! Follows `k8s.io/apiserver/pkg/cel/library/quantity.go`.

use crate::failure::{Outcome, fail};
use crate::opaque::Opaque;
use crate::scalars::quantity::ScaledQuantity;
use crate::value::Val;

/// Calls a function of quantities. `None` if the call is not one.
pub(super) fn call(name: &str, arguments: &[Val]) -> Option<Outcome> {
    match (name, arguments) {
        ("isQuantity", [Val::String(text)]) => Some(Ok(ScaledQuantity::parse(text).is_ok().into())),
        ("quantity", [Val::String(text)]) => {
            Some(ScaledQuantity::parse(text).map(wrap).or_else(fail))
        }
        (_, [one @ Val::Opaque(_)]) => of_one(name, &quantity(one)?),
        (_, [one @ Val::Opaque(_), other]) => {
            of_two(name, &quantity(one)?, &quantity(other)?).map(Ok)
        }
        _ => None,
    }
}

fn wrap(quantity: ScaledQuantity) -> Val {
    Opaque::Quantity(quantity).into()
}

fn quantity(value: &Val) -> Option<ScaledQuantity> {
    match value {
        Val::Int(units) => Some(ScaledQuantity::from_units(*units)),
        Val::Opaque(opaque) if let Opaque::Quantity(quantity) = &**opaque => Some(quantity.clone()),
        _ => None,
    }
}

fn of_one(name: &str, quantity: &ScaledQuantity) -> Option<Outcome> {
    Some(match name {
        "isInteger" => Ok(quantity.as_integer().is_some().into()),
        "asInteger" => quantity
            .as_integer()
            .map(Val::Int)
            .map_or_else(|| fail("cannot convert value to integer"), Ok),
        "asApproximateFloat" => Ok(Val::Double(quantity.amount.as_float())),
        "sign" => Ok(Val::Int(quantity.amount.signum())),
        _ => return None,
    })
}

fn of_two(name: &str, one: &ScaledQuantity, other: &ScaledQuantity) -> Option<Val> {
    match name {
        "add" => Some(wrap(one.combine(other, |one, other| one + other))),
        "sub" => Some(wrap(one.combine(other, |one, other| one - other))),
        _ => super::compare(name, one.amount.cmp(&other.amount)),
    }
}
