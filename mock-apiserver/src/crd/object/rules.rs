//! Running the CEL rules of `x-kubernetes-validations`.
//!
//! Follows `k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel/validation.go`.

use serde_json::Value;
use understudy_cel::{Failure, Program, Scope, Val};

use super::old::Old;
use crate::crd::field_path;
use crate::meta::base64::decode_base64;
use crate::meta::status::{FieldError, FieldErrorKind, quote};
use crate::meta::{formats, time};
use crate::schema::FieldPath;
use crate::schema::structural::{Node, Rule};

/// What one expression may cost, and all those of one write.
const CALL_LIMIT: u64 = 1_000_000;
const BUDGET: u64 = 10_000_000;
const LONGEST_MESSAGE: usize = 5 * 1024;

/// Adds the failures of an object's rules to `errors`, and returns those that are excused because
/// nothing changed.
pub(super) fn validate_object(
    root: &Node,
    object: &Value,
    old: Option<Old<'_>>,
    errors: &mut Vec<FieldError>,
) -> Vec<FieldError> {
    use FieldErrorKind::{NotSupported, Required, TooLong, TooMany, TypeInvalid};
    if errors.iter().any(|error| {
        matches!(
            error.kind,
            NotSupported | Required | TooLong | TooMany | TypeInvalid
        )
    }) {
        let why = "some validation rules were not checked because the object was invalid; \
                   correct the existing errors to complete validation";
        errors.push(FieldError::invalid("<nil>", Value::Null, why));
        return Vec::new();
    }
    let mut run = Evaluation {
        errors: Vec::new(),
        excused: Vec::new(),
        budget: BUDGET,
    };
    _ = run.walk(Place {
        node: root,
        value: object,
        old,
        nearest: old.map(|old| (old, object)),
        trail: &FieldPath::Root,
    });
    errors.append(&mut run.errors);
    run.excused
}

/// The failures of a schema's default, as its own successor and as a new value.
pub(in crate::crd) fn validate_default(
    node: &Node,
    value: &Value,
    trail: &FieldPath,
) -> Vec<FieldError> {
    let failures = |old| {
        let mut run = Evaluation {
            errors: Vec::new(),
            excused: Vec::new(),
            budget: BUDGET,
        };
        _ = run.walk(Place {
            node,
            value,
            old,
            nearest: None,
            trail,
        });
        run.errors
    };
    let errors = failures(Some(Old { node, value }));
    if errors.is_empty() {
        failures(None)
    } else {
        errors
    }
}

struct Evaluation {
    errors: Vec<FieldError>,
    excused: Vec<FieldError>,
    budget: u64,
}

/// The cost limit was reached, and no further rule runs.
struct BudgetSpent;

#[derive(Clone, Copy)]
struct Place<'a> {
    node: &'a Node,
    value: &'a Value,
    old: Option<Old<'a>>,
    /// The old and the new value of the nearest place that has both.
    nearest: Option<(Old<'a>, &'a Value)>,
    trail: &'a FieldPath<'a>,
}

impl<'a> Place<'a> {
    fn inner(
        self,
        node: &'a Node,
        value: &'a Value,
        old: Option<Old<'a>>,
        trail: &'a FieldPath<'a>,
    ) -> Place<'a> {
        Place {
            node,
            value,
            old,
            nearest: old.map(|old| (old, value)).or(self.nearest),
            trail,
        }
    }

    fn path(&self, within: &str) -> String {
        match (self.trail.bracketed(), within) {
            (path, "") if path.is_empty() => "<nil>".into(),
            (path, _) if path.is_empty() || within.is_empty() => path + within,
            (path, _) => format!("{path}.{within}"),
        }
    }

    fn invalid(&self, why: impl std::fmt::Display) -> FieldError {
        FieldError::invalid(self.path(""), &self.node.kind, why)
    }
}

struct Variables {
    new: Val,
    old: Option<Val>,
}

impl Scope for Variables {
    fn variable(&self, name: &str) -> Option<Val> {
        match name {
            "self" => Some(self.new.clone()),
            "oldSelf" => self.old.clone(),
            _ => None,
        }
    }
}

impl Evaluation {
    fn walk(&mut self, place: Place<'_>) -> Result<(), BudgetSpent> {
        let Place {
            node,
            value,
            old,
            trail,
            ..
        } = place;
        if !node.has_rules || value.is_null() {
            return Ok(());
        }
        if !node.rules.is_empty() {
            self.check(place)?;
        }
        match (value, &node.items) {
            (Value::Object(fields), _) => {
                for (name, value) in fields {
                    let Some(child) = node.child(name) else {
                        continue;
                    };
                    let old = old.and_then(|old| old.field(name));
                    self.walk(place.inner(child, value, old, &node.step(trail, name)))?;
                }
            }
            (Value::Array(items), Some(child)) if child.has_rules => {
                let old = old.map(|old| old.items(items)).unwrap_or_default();
                for (index, item) in items.iter().enumerate() {
                    self.walk(place.inner(
                        child,
                        item,
                        old.get(index).copied().flatten(),
                        &FieldPath::Index(trail, index),
                    ))?;
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn check(&mut self, place: Place<'_>) -> Result<(), BudgetSpent> {
        let rules = &place.node.rules;
        let old = place
            .old
            .filter(|old| !old.value.is_null() && rules.iter().any(Rule::is_transition));
        let plain = Variables {
            new: typed(place.node, place.value),
            old: old.map(|old| typed(place.node, old.value)),
        };
        let optional = Variables {
            new: plain.new.clone(),
            old: Some(Val::optional(plain.old.clone())),
        };
        for rule in rules.iter().filter(|rule| {
            old.is_some() || rule.optional_old_self == Some(true) || !rule.is_transition()
        }) {
            // A definition is stored only if its rules compile.
            let Some(program) = rule.program() else {
                continue;
            };
            let outcome = self.evaluate(
                program,
                if rule.optional_old_self == Some(true) {
                    &optional
                } else {
                    &plain
                },
            );
            let name = if rule.message.is_empty() {
                rule.rule.trim()
            } else {
                rule.message.trim()
            };
            let (why, carry_on) = match outcome {
                Some(Ok(Val::Bool(true))) => continue,
                Some(Ok(_)) => {
                    self.report(place, rule, &plain)?;
                    continue;
                }
                None => {
                    let why = "validation failed due to running out of cost budget, no further validation rules will be run";
                    (why.into(), Err(BudgetSpent))
                }
                Some(Err(error @ Failure::TooCostly)) => {
                    let why = "no further validation rules will be run due to call cost exceeds limit for rule";
                    (format!("'{error}': {why}: {name}"), Err(BudgetSpent))
                }
                Some(Err(Failure::NoOverload(_))) => {
                    let why = "call arguments did not match a supported operator, function or macro signature for rule";
                    (format!("'no such overload': {why}: {name}"), Ok(()))
                }
                Some(Err(error)) => (format!("{error} evaluating rule: {name}"), Ok(())),
            };
            self.errors.push(place.invalid(why));
            carry_on?;
        }
        Ok(())
    }

    /// `None` once the budget is spent.
    fn evaluate(
        &mut self,
        program: &Program,
        variables: &Variables,
    ) -> Option<Result<Val, Failure>> {
        let (outcome, cost) = program.eval_within(variables, CALL_LIMIT);
        self.budget = self.budget.checked_sub(cost.min(CALL_LIMIT + 1))?;
        Some(outcome)
    }

    fn report(
        &mut self,
        place: Place<'_>,
        rule: &Rule,
        variables: &Variables,
    ) -> Result<(), BudgetSpent> {
        let within = field_path::resolve(place.node, &rule.field_path, true)
            .map(|(path, _)| path)
            .unwrap_or_default();
        let path = place.path(&within);
        let kind = &place.node.kind;
        let message = self.message(rule, variables);
        let error = match (&message, rule.reason.as_deref()) {
            (Ok(message), Some("FieldValueForbidden")) => FieldError::forbidden(path, message),
            (Ok(message), Some("FieldValueRequired")) => FieldError::required(path, message),
            (Ok(_), Some("FieldValueDuplicate")) => FieldError::duplicate(path, kind),
            (Ok(message) | Err(message), _) => FieldError::invalid(path, kind, message),
        };
        let excused = !rule.is_transition()
            && place
                .nearest
                .is_some_and(|(old, new)| old.is_unchanged(new));
        if excused {
            &mut self.excused
        } else {
            &mut self.errors
        }
        .push(error);
        message.map(drop).map_err(|_| BudgetSpent)
    }

    /// A `messageExpression` that fails, other than by its cost, gives way to the fixed message.
    fn message(&mut self, rule: &Rule, variables: &Variables) -> Result<String, String> {
        const STOPPED: &str = "no further validation rules will be run";
        let source = &rule.message_expression;
        match Program::compile(source).map(|program| self.evaluate(&program, variables)) {
            Ok(None) => Err(format!(
                "messageExpression evaluation failed due to running out of cost budget, {STOPPED}"
            )),
            Ok(Some(Err(Failure::TooCostly))) => Err(format!(
                "{STOPPED} due to call cost exceeds limit for messageExpression: {}",
                quote(source)
            )),
            Ok(Some(Ok(Val::String(text))))
                if (1..=LONGEST_MESSAGE).contains(&text.trim().len())
                    && !text.trim().contains('\n') =>
            {
                Ok(text.trim().into())
            }
            _ if rule.message.is_empty() => Ok(format!("failed rule: {}", rule.rule.trim())),
            _ => Ok(rule.message.trim().into()),
        }
    }
}

fn unreadable(expected: &str) -> Val {
    understudy_cel::Opaque::Unreadable(format!("invalid data, expected {expected}")).into()
}

/// A value with the CEL types that its schema gives it. A null field counts as absent.
fn typed(node: &Node, value: &Value) -> Val {
    let special = match value {
        Value::Object(fields) => {
            let present = fields
                .iter()
                .filter(|(_, value)| !value.is_null() || node.properties.is_empty());
            let field = |name: &str, value: &Value| {
                node.child(name)
                    .map_or_else(|| value.into(), |child| typed(child, value))
            };
            Some(Val::map(present.map(|(name, value)| {
                (name.as_str().into(), field(name, value))
            })))
        }
        Value::Array(items) => node.items.as_ref().map(|child| {
            Val::typed_list(
                items.iter().map(|item| typed(child, item)).collect(),
                node.list_type.clone(),
            )
        }),
        Value::Number(number) if node.kind == "number" => number.as_f64().map(Val::Double),
        Value::Number(number) if number.is_f64() && node.int_or_string => Some(unreadable(
            "XIntOrString value to be either a string or integer",
        )),
        Value::Number(number) if number.is_f64() && node.kind == "integer" => {
            Some(unreadable("int, got float64"))
        }
        Value::String(text) if node.kind == "string" => match node.format.as_str() {
            "duration" => formats::duration(text).map(Val::Duration),
            "date" => formats::date(text).map(Val::Timestamp),
            "date-time" => time::timestamp(text).ok().map(Val::Timestamp),
            "byte" => decode_base64(text)
                .ok()
                .map(|bytes| Val::Bytes(bytes.into())),
            _ => None,
        },
        _ => None,
    };
    special.unwrap_or_else(|| value.into())
}
