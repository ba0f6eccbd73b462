//! Compiling a schema's CEL rules, and refusing those that could cost too much.
//!
//! Follows `k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel/compilation.go` and
//! `k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/validation/cel_validation.go`.

use understudy_cel::{Checked, Environment, ListType, Type};

use super::declared;
use crate::meta::BODY_LIMIT;
use crate::meta::status::{FieldError, FieldErrorKind};
use crate::schema::go;
use crate::schema::structural::{Node, Rule};

const EXPRESSION_LIMIT: u64 = 10_000_000;
const SCHEMA_LIMIT: u64 = 100_000_000;
const BLAMED_RULES: usize = 4;

/// Validates a schema's rules. Rules are compiled only where the schema has no other `faults`.
/// Those of an `unchanged` schema may be costly.
pub(super) fn validate(
    root: &Node,
    path: &str,
    faults: &[FieldError],
    unchanged: bool,
) -> Vec<FieldError> {
    let mut compiler = Compiler {
        faults,
        unchanged,
        errors: Vec::new(),
        costs: Vec::new(),
    };
    compiler.walk(
        root,
        Place {
            path,
            resource: true,
            count: Some(1),
            unkeyed_list: None,
        },
    );
    let Compiler {
        mut errors,
        mut costs,
        ..
    } = compiler;
    let total = costs
        .iter()
        .map(|(cost, _)| *cost)
        .fold(0, u64::saturating_add);
    if total > SCHEMA_LIMIT {
        costs.sort_by_key(|(cost, _)| std::cmp::Reverse(*cost));
        let why = "contributed to estimated rule cost total exceeding cost limit for entire OpenAPIv3 schema";
        let blamed = costs
            .iter()
            .take(BLAMED_RULES)
            .filter(|(cost, _)| *cost >= SCHEMA_LIMIT / 100);
        errors.extend(blamed.map(|(_, path)| FieldError::forbidden(path, why)));
        let what = "x-kubernetes-validations estimated rule cost total for entire OpenAPIv3 schema";
        errors.push(over_budget(path, what, total, SCHEMA_LIMIT));
    }
    errors
}

fn over_budget(path: &str, what: &str, cost: u64, limit: u64) -> FieldError {
    let factor = match cost as f64 / limit as f64 {
        factor if factor > 100.0 => "more than 100".into(),
        factor if factor < 1.5 => format!("{factor:.6}"),
        factor => format!("{factor:.1}"),
    };
    let advice = "try simplifying the rule, or adding maxItems, maxProperties, and maxLength where arrays, maps, and strings are declared";
    FieldError::forbidden(
        path,
        format!("{what} exceeds budget by factor of {factor}x ({advice})"),
    )
}

struct Compiler<'a> {
    faults: &'a [FieldError],
    unchanged: bool,
    errors: Vec<FieldError>,
    /// The cost of each expression, with its path.
    costs: Vec<(u64, String)>,
}

#[derive(Clone, Copy)]
struct Place<'a> {
    path: &'a str,
    resource: bool,
    /// How many values of this schema one object can hold, if the schemas above say.
    count: Option<u64>,
    /// The outermost list above whose items cannot be matched with old ones.
    unkeyed_list: Option<&'a str>,
}

impl Compiler<'_> {
    fn walk(&mut self, node: &Node, place: Place<'_>) {
        if !node.has_rules {
            return;
        }
        let times =
            |most: Option<i64>| Some(place.count?.saturating_mul(most?.max(0).unsigned_abs()));
        let mut descend = |child: &Node, step: &str, count, unkeyed_list| {
            let path = &format!("{}.{step}", place.path);
            self.walk(
                child,
                Place {
                    path,
                    resource: child.embedded,
                    count,
                    unkeyed_list,
                },
            );
        };
        if let Some(values) = &node.values {
            descend(
                values,
                "additionalProperties",
                times(node.limits.properties.max),
                place.unkeyed_list,
            );
        }
        for (name, property) in &node.properties {
            descend(
                property,
                &format!("properties[{name}]"),
                place.count,
                place.unkeyed_list,
            );
        }
        if let Some(items) = &node.items {
            let unkeyed = (!matches!(node.list_type, ListType::Keyed(_))).then_some(place.path);
            descend(
                items,
                "items",
                times(node.limits.items.max),
                place.unkeyed_list.or(unkeyed),
            );
        }
        if node.rules.is_empty()
            || self
                .faults
                .iter()
                .any(|fault| fault.field.starts_with(place.path))
        {
            return;
        }
        let path = format!("{}.x-kubernetes-validations", place.path);
        let Some(of) = declared::of(node, place.resource) else {
            let why = "internal error: failed to construct type information for x-kubernetes-validations rules: \
                       unable to convert structural schema to CEL declarations";
            return self
                .errors
                .push(FieldError::new(FieldErrorKind::Internal, path, why));
        };
        let count = place
            .count
            .unwrap_or(BODY_LIMIT as u64 / (declared::least_bytes(node) + 1));
        for (index, rule) in node.rules.iter().enumerate() {
            self.rule(
                rule,
                &of,
                Place {
                    path: &format!("{path}[{index}]"),
                    count: Some(count),
                    ..place
                },
            );
        }
    }

    fn rule(&mut self, rule: &Rule, of: &Type, place: Place<'_>) {
        let at = |key: &str| format!("{}.{key}", place.path);
        let invalid = |key: &str, why: String| {
            FieldError::new(FieldErrorKind::Invalid, at(key), why).with_text(internal_form(rule))
        };
        let old = if rule.optional_old_self == Some(true) {
            Type::of("optional", vec![of.clone()])
        } else {
            of.clone()
        };
        let environment = Environment {
            variables: vec![("self", of.clone()), ("oldSelf", old)],
            bind: false,
        };
        let fault = match environment.compile(&rule.rule) {
            Ok(Checked { of, cost }) if of.is("bool") => {
                self.charge(
                    at("rule"),
                    "rule",
                    cost.saturating_mul(place.count.unwrap_or(1)),
                );
                None
            }
            Ok(_) => Some("cel expression must evaluate to a bool".into()),
            Err(why) => Some(why),
        };
        let compiles = fault.is_none();
        self.errors.extend(fault.map(|why| invalid("rule", why)));
        let key = "messageExpression";
        match (compiles && !rule.message_expression.is_empty())
            .then(|| environment.compile(&rule.message_expression))
        {
            Some(Ok(Checked { of, cost })) if of.is("string") => self.charge(at(key), key, cost),
            Some(Ok(_)) => self
                .errors
                .push(invalid(key, format!("{key} must evaluate to a string"))),
            Some(Err(why)) => self.errors.push(invalid(key, format!("{key} {why}"))),
            None => {}
        }
        match (
            compiles && rule.is_transition(),
            place.unkeyed_list,
            rule.optional_old_self,
        ) {
            (true, Some(list), _) => {
                let why = format!(
                    "oldSelf cannot be used on the uncorrelatable portion of the schema within {list}"
                );
                self.errors
                    .push(FieldError::invalid(at("rule"), &rule.rule, why));
            }
            (false, _, Some(given)) => {
                self.errors.push(FieldError::invalid(
                    at("optionalOldSelf"),
                    given,
                    "may not be set if oldSelf is not used in rule",
                ));
            }
            _ => {}
        }
    }

    fn charge(&mut self, path: String, what: &str, cost: u64) {
        if cost > EXPRESSION_LIMIT && !self.unchanged {
            self.errors.push(over_budget(
                &path,
                &format!("estimated {what} cost"),
                cost,
                EXPRESSION_LIMIT,
            ));
        }
        self.costs.push((cost, path));
    }
}

fn internal_form(rule: &Rule) -> String {
    let fields: [(&str, serde_json::Value); 6] = [
        ("Rule", rule.rule.as_str().into()),
        ("Message", rule.message.as_str().into()),
        ("MessageExpression", rule.message_expression.as_str().into()),
        ("Reason", rule.reason.as_deref().into()),
        ("FieldPath", rule.field_path.as_str().into()),
        ("OptionalOldSelf", rule.optional_old_self.into()),
    ];
    go::marshal_entries(
        fields
            .iter()
            .map(|(name, value)| (*name, go::marshal(value))),
    )
}
