//! Validation by OpenAPI's keywords, with kube-openapi's texts.
//!
//! Follows `k8s.io/apiextensions-apiserver/pkg/apiserver/validation/validation.go` and
//! `k8s.io/kube-openapi/pkg/validation/validate/schema.go`.

use std::fmt::Display;

use serde_json::{Map, Number, Value};

use super::old::Old;
use crate::meta::formats;
use crate::meta::status::{FieldError, quote};
use crate::schema::structural::{Limits, Node};
use crate::schema::{FieldPath, go};

/// The faults of `value`, which lies at `base`. Those of a part that an update leaves unchanged are
/// excused.
pub(in crate::crd) fn validate(
    node: &Node,
    value: &Value,
    old: Option<Old<'_>>,
    base: &str,
) -> Vec<FieldError> {
    let mut validator = Validator {
        base,
        errors: Vec::new(),
        passed: 0,
    };
    validator.value(node, value, old, &FieldPath::Root);
    let mut seen = std::collections::BTreeSet::new();
    validator
        .errors
        .retain(|error| seen.insert(error.to_string()));
    validator.errors
}

/// Whether a float is an integer that JavaScript could hold.
fn is_whole_float(number: &Number) -> bool {
    let float = number.as_f64().filter(|_| number.is_f64());
    float.is_some_and(|float| float.fract() == 0.0 && float.abs() < 2_f64.powi(53))
}

struct Validator<'a> {
    base: &'a str,
    errors: Vec<FieldError>,
    /// How many values were looked at. Of failed alternatives, the one that got furthest is
    /// reported.
    passed: usize,
}

impl Validator<'_> {
    fn path(&self, trail: &FieldPath) -> String {
        match (self.base, trail.dotted()) {
            ("", path) if path.is_empty() => "<nil>".into(),
            ("", path) => path,
            (base, path) if path.is_empty() => base.into(),
            (base, path) => format!("{base}.{path}"),
        }
    }

    fn invalid(&mut self, trail: &FieldPath, value: impl serde::Serialize, why: impl Display) {
        self.errors.push(FieldError::invalid(
            self.path(trail),
            value,
            format!("{} in body {why}", trail.dotted()),
        ));
    }

    fn wrong_type(&mut self, trail: &FieldPath, wanted: &str, found: &str) {
        let why = format!(
            "{} in body must be of type {wanted}: {}",
            trail.dotted(),
            quote(found)
        );
        self.errors
            .push(FieldError::type_invalid(self.path(trail), found, why));
    }

    /// An error that kube-openapi ties to no field.
    fn general(&mut self, why: impl Display) {
        self.errors
            .push(FieldError::invalid(self.path(&FieldPath::Root), "", why));
    }

    fn value(&mut self, node: &Node, value: &Value, old: Option<Old<'_>>, trail: &FieldPath) {
        let before = self.errors.len();
        self.passed += 1;
        self.kind(node, value, trail);
        if !value.is_null() {
            self.alternatives(&node.limits, value, old, trail);
        }
        match value {
            Value::String(text) => self.string(node, text, trail),
            Value::Number(_) => self.number(node, value, trail),
            Value::Array(items) => self.array(node, items, old, trail),
            _ => {}
        }
        self.allowed(&node.limits.allowed, value, trail);
        if let Value::Object(fields) = value {
            self.object(node, fields, old, trail);
        }
        if self.errors.len() > before && old.is_some_and(|old| old.is_unchanged(value)) {
            self.errors.truncate(before);
        }
    }

    fn kind(&mut self, node: &Node, value: &Value, trail: &FieldPath) {
        let wanted = if node.int_or_string {
            "integer,string"
        } else {
            &node.kind
        };
        let (found, format) = match value {
            Value::Null if node.nullable => return,
            Value::Null => ("null", None),
            Value::Bool(_) => ("boolean", Some("")),
            Value::Number(number) if wanted.contains("integer") && is_whole_float(number) => return,
            Value::Number(number) if number.is_f64() => ("number", Some("float64")),
            Value::Number(_) if wanted == "number" => return,
            Value::Number(_) => ("integer", Some("int64")),
            Value::String(_) => ("string", None),
            Value::Array(_) => ("array", None),
            Value::Object(_) => ("object", Some("")),
        };
        if wanted.is_empty() || wanted.split(',').any(|wanted| wanted == found) {
            return;
        }
        match format {
            _ if !formats::is_known(&node.format) || value.is_null() => {
                self.wrong_type(trail, wanted, found)
            }
            Some(format) => self.wrong_type(trail, &node.format, format),
            None if wanted.contains("integer") || wanted == "number" => {
                self.wrong_type(trail, wanted, found)
            }
            None => {}
        }
    }

    fn alternatives(
        &mut self,
        limits: &Limits,
        value: &Value,
        old: Option<Old<'_>>,
        trail: &FieldPath,
    ) {
        let base = self.base;
        let attempt = |node: &Node| {
            let mut attempt = Validator {
                base,
                errors: Vec::new(),
                passed: 0,
            };
            attempt.value(node, value, old, trail);
            attempt
        };
        let failures = |nodes: &[Node]| {
            nodes
                .iter()
                .map(attempt)
                .filter(|tried| !tried.errors.is_empty())
                .collect()
        };
        let furthest = |failed: Vec<Validator<'_>>| {
            failed
                .into_iter()
                .rev()
                .max_by_key(|tried| tried.passed)
                .map(|tried| tried.errors)
                .unwrap_or_default()
        };
        let name = || quote(&trail.dotted());

        let failed: Vec<_> = failures(&limits.any_of);
        if !failed.is_empty() && failed.len() == limits.any_of.len() {
            self.general(format_args!(
                "{} must validate at least one schema (anyOf)",
                name()
            ));
            self.errors.extend(furthest(failed));
        }
        let failed: Vec<_> = failures(&limits.one_of);
        let valid = limits.one_of.len() - failed.len();
        if !limits.one_of.is_empty() && valid != 1 {
            let found = if valid == 0 {
                "none valid".into()
            } else {
                format!("{valid} valid alternatives")
            };
            self.general(format_args!(
                "{} must validate one and only one schema (oneOf). Found {found}",
                name()
            ));
            self.errors
                .extend(furthest(failed).into_iter().filter(|_| valid == 0));
        }
        let failed: Vec<_> = failures(&limits.all_of);
        if !failed.is_empty() {
            let none = if failed.len() == limits.all_of.len() {
                ". None validated"
            } else {
                ""
            };
            self.errors
                .extend(failed.into_iter().flat_map(|tried| tried.errors));
            self.general(format_args!(
                "{} must validate all the schemas (allOf){none}",
                name()
            ));
        }
        if limits
            .not
            .as_deref()
            .is_some_and(|node| attempt(node).errors.is_empty())
        {
            self.general(format_args!(
                "{} must not validate the schema (not)",
                name()
            ));
        }
    }

    fn string(&mut self, node: &Node, text: &str, trail: &FieldPath) {
        let limits = &node.limits;
        let length = || text.chars().count() as i64;
        if let Some(max) = limits.length.max.filter(|&max| length() > max) {
            self.errors
                .push(FieldError::too_long(self.path(trail), max.max(0) as usize));
        } else if let Some(min) = limits.length.min.filter(|&min| length() < min) {
            self.invalid(
                trail,
                text,
                format_args!("should be at least {min} chars long"),
            );
        } else if let Some(pattern) = &limits.pattern
            && !pattern.regex().is_ok_and(|regex| regex.is_match(text))
        {
            self.invalid(
                trail,
                text,
                format_args!("should match '{}'", pattern.source),
            );
        }
        if !formats::accepts(&node.format, text) {
            self.wrong_type(trail, &node.format, text);
        }
    }

    fn number(&mut self, node: &Node, value: &Value, trail: &FieldPath) {
        let limits = &node.limits;
        let number = value.as_f64().unwrap_or_default();
        // An integer is compared with the whole part of a bound.
        let bound = |bound: f64| if value.is_f64() { bound } else { bound.trunc() };
        if let Some(factor) = limits.multiple_of.map(bound) {
            let quotient = if factor < 1.0 {
                1.0 / factor * number
            } else {
                number / factor
            };
            if factor <= 0.0 {
                let why = format!(
                    "factor MultipleOf declared for {} must be positive: {factor}",
                    trail.dotted()
                );
                self.errors
                    .push(FieldError::invalid(self.path(trail), factor as i64, why));
            } else if (quotient - quotient.round()).abs()
                > if value.is_f64() {
                    1e-9 * quotient.abs()
                } else {
                    0.0
                }
            {
                self.invalid(
                    trail,
                    value,
                    format_args!("should be a multiple of {}", go::float(factor)),
                );
            }
        }
        let bounds = [
            (limits.minimum, limits.exclusive_minimum, "greater", 1.0),
            (limits.maximum, limits.exclusive_maximum, "less", -1.0),
        ];
        for (limit, exclusive, side, sign) in bounds {
            let Some(limit) = limit.map(bound) else {
                continue;
            };
            if (number - limit) * sign < 0.0 || (exclusive && number == limit) {
                let equal = if exclusive { "" } else { " or equal to" };
                self.invalid(
                    trail,
                    value,
                    format_args!("should be {side} than{equal} {}", go::float(limit)),
                );
            }
        }
    }

    fn array(&mut self, node: &Node, items: &[Value], old: Option<Old<'_>>, trail: &FieldPath) {
        if let Some(item_node) = &node.items {
            let old = old.map(|old| old.items(items)).unwrap_or_default();
            for (index, item) in items.iter().enumerate() {
                self.value(
                    item_node,
                    item,
                    old.get(index).copied().flatten(),
                    &FieldPath::Index(trail, index),
                );
            }
        }
        self.count(
            items.len(),
            node.limits.items.min,
            node.limits.items.max,
            "items",
            trail,
        );
    }

    fn count(
        &mut self,
        count: usize,
        min: Option<i64>,
        max: Option<i64>,
        of: &str,
        trail: &FieldPath,
    ) {
        if let Some(min) = min.filter(|&min| (count as i64) < min) {
            self.invalid(
                trail,
                count,
                format_args!("should have at least {min} {of}"),
            );
        }
        if let Some(max) = max.filter(|&max| count as i64 > max) {
            self.errors.push(FieldError::too_many(
                self.path(trail),
                count,
                max.max(0) as usize,
            ));
        }
    }

    fn allowed(&mut self, allowed: &[Value], value: &Value, trail: &FieldPath) {
        let is_equal = |choice: &Value| {
            choice == value || (value.is_f64() && choice.as_f64() == value.as_f64())
        };
        if !allowed.is_empty() && !allowed.iter().any(is_equal) {
            let text = |choice: &Value| {
                choice
                    .as_str()
                    .map_or_else(|| go::marshal(choice), str::to_owned)
            };
            let choices: Vec<String> = allowed.iter().map(text).collect();
            let choices: Vec<&str> = choices.iter().map(String::as_str).collect();
            self.errors
                .push(FieldError::not_supported(self.path(trail), value, &choices));
        }
    }

    fn object(
        &mut self,
        node: &Node,
        fields: &Map<String, Value>,
        old: Option<Old<'_>>,
        trail: &FieldPath,
    ) {
        self.count(
            fields.len(),
            node.limits.properties.min,
            node.limits.properties.max,
            "properties",
            trail,
        );
        for (name, value) in fields {
            if let Some(child) = node.child(name) {
                self.value(
                    child,
                    value,
                    old.and_then(|old| old.field(name)),
                    &FieldPath::Field(trail, name),
                );
            } else if node.allows_more == Some(false) {
                let why = format!("{}.{name} in body is a forbidden property", trail.dotted());
                self.errors
                    .push(FieldError::invalid(self.path(trail), name, why));
            }
        }
        for name in node
            .limits
            .required
            .iter()
            .filter(|&name| !fields.contains_key(name))
        {
            self.errors.push(FieldError::required(
                self.path(&FieldPath::Field(trail, name)),
                "",
            ));
        }
    }
}
