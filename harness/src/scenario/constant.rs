//! Finds the CEL that has the same value whatever the cluster holds.

use std::collections::BTreeMap;

use understudy_cel::ast::{Expr, Form, Kind};
use understudy_cel::{Program, Val};

/// The value that a condition always has, if it can be told.
pub(super) fn value(program: &Program) -> Option<bool> {
    // An expression that evaluates with no name defined has the same value in every cluster.
    program
        .eval(&BTreeMap::new())
        .ok()
        .and_then(|value| value.as_bool())
        .or_else(|| program.with_tree(by_form))
}

fn by_form(expr: &Expr) -> Option<bool> {
    match &expr.kind {
        Kind::Literal(literal) => literal.as_bool(),
        Kind::Logic { decisive, terms } => {
            let values: Vec<_> = terms.iter().map(by_form).collect();
            let has_opposites = terms
                .iter()
                .filter_map(negated)
                .any(|one| terms.iter().any(|term| is_same(one, term)));
            if has_opposites || values.contains(&Some(*decisive)) {
                Some(*decisive)
            } else {
                values.iter().all(Option::is_some).then_some(!decisive)
            }
        }
        Kind::Macro(call) if call.form == Form::All => by_form(&call.body).filter(|holds| *holds),
        Kind::Macro(call) if call.form == Form::Exists => {
            by_form(&call.body).filter(|holds| !holds)
        }
        Kind::Call {
            name, arguments, ..
        } => match (name.as_str(), &arguments[..]) {
            ("!_", [operand]) => by_form(operand).map(|value| !value),
            ("_==_" | "_<=_" | "_>=_", [a, b]) if is_same(a, b) => Some(true),
            ("_!=_" | "_<_" | "_>_", [a, b]) if is_same(a, b) => Some(false),
            ("_>=_", [size, bound]) | ("_<=_", [bound, size]) => {
                is_at_least(size, integer(bound)?).then_some(true)
            }
            ("_<_", [size, bound]) | ("_>_", [bound, size]) if integer(bound).is_some() => {
                is_at_least(size, integer(bound)?).then_some(false)
            }
            ("_>_", [size, bound]) | ("_<_", [bound, size]) => {
                is_at_least(size, integer(bound)?.saturating_add(1)).then_some(true)
            }
            _ => None,
        },
        _ => None,
    }
}

/// Whether an expression is a size, and no size is below `least`.
fn is_at_least(expr: &Expr, least: i64) -> bool {
    least <= 0 && matches!(&expr.kind, Kind::Call { name, .. } if name == "size")
}

fn integer(expr: &Expr) -> Option<i64> {
    if let Kind::Literal(Val::Int(number)) = expr.kind {
        Some(number)
    } else {
        None
    }
}

fn negated(expr: &Expr) -> Option<&Expr> {
    match &expr.kind {
        Kind::Call {
            name, arguments, ..
        } if name == "!_" => arguments.first(),
        _ => None,
    }
}

/// Whether two expressions without macros are written alike.
fn is_same(a: &Expr, b: &Expr) -> bool {
    match (&a.kind, &b.kind) {
        (Kind::Literal(a), Kind::Literal(b)) => a == b,
        (Kind::Ident(a), Kind::Ident(b)) => a == b,
        (
            Kind::Select {
                operand: a,
                field,
                access,
            },
            Kind::Select {
                operand: b,
                field: other,
                access: how,
            },
        ) => field == other && access == how && is_same(a, b),
        (
            Kind::Call {
                name, arguments: a, ..
            },
            Kind::Call {
                name: other,
                arguments: b,
                ..
            },
        ) => name == other && a.len() == b.len() && a.iter().zip(b).all(|(a, b)| is_same(a, b)),
        _ => false,
    }
}
