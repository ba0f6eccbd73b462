//! Whether a value can equal one of a shape.

use base64::{Engine, prelude::BASE64_STANDARD};
use regex::Regex;
use serde_json::Value;
use understudy_apiserver::internal::{Quantity, canonical_quantity};

use super::{Misfit, Scalar, Shape, Type};
use crate::scenario::NameRule;

/// Lists and maps inside one another are compared to this depth.
const DEPTH: usize = 3;

/// How a written value is compared with an actual one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Comparison {
    /// The comparison of `to`, where a name is a pattern and a quantity an amount.
    Matching,
    /// The comparison of CEL's `==`.
    Exact,
}

/// The amount that a text or a number stands for.
pub(crate) fn quantity(value: &Value) -> Option<Quantity> {
    match value {
        Value::String(text) => text.parse().ok(),
        Value::Number(number) => number.to_string().parse().ok(),
        _ => None,
    }
}

/// Whether a value is one that Go's `omitempty` leaves out.
pub(crate) fn is_zero(value: &Value) -> bool {
    *value == false || *value == "" || value.as_f64() == Some(0.0)
}

impl Shape {
    /// Whether a value of this shape can be the scalar `value`.
    pub fn admits(&self, value: &Value, comparison: Comparison) -> Result<(), Misfit> {
        let admitting = self.part(|variant| match variant {
            Self::Any => Ok(Self::Any),
            Self::Literal(literal) if is_same(literal, value) => Ok(Self::Any),
            Self::Scalar(scalar) if scalar.of.takes(value, comparison) => {
                scalar.admits(value, comparison).map(|()| Self::Any)
            }
            _ => Err(self.differs_from(&Self::Literal(value.clone()))),
        });
        admitting.map(drop)
    }

    /// Whether CEL's `==` can hold between values of the two shapes.
    pub fn can_equal(&self, other: &Self) -> Result<(), Misfit> {
        self.can_equal_within(other, DEPTH)
    }

    fn can_equal_within(&self, other: &Self, depth: usize) -> Result<(), Misfit> {
        let is_literal = |shape: &Self| {
            shape
                .variants()
                .iter()
                .all(|variant| matches!(variant, Self::Literal(_)))
        };
        if depth == 0 || (is_literal(self) && is_literal(other)) {
            return Ok(());
        }
        let pair = |ours: &Self, theirs: &Self| match (ours, theirs) {
            (Self::Any, _) | (_, Self::Any) => Ok(()),
            (Self::Optional(a), Self::Optional(b)) | (Self::List(a), Self::List(b)) => {
                a.can_equal_within(b, depth - 1)
            }
            (Self::Map(_, a), Self::Map(_, b)) => a.can_equal_within(b, depth - 1),
            (Self::Optional(_), _) | (_, Self::Optional(_)) => Err(self
                .differs_from(other)
                .help("take the value out with `.orValue(…)`, or ask `.hasValue()`")),
            (Self::Literal(Value::Null), _) | (_, Self::Literal(Value::Null)) => Ok(()),
            (Self::Literal(value), shape) | (shape, Self::Literal(value)) => {
                shape.admits(value, Comparison::Exact)
            }
            (Self::Map(..) | Self::Object(_), Self::Map(..) | Self::Object(_)) => Ok(()),
            (Self::Scalar(a), Self::Scalar(b)) if a.of.overlaps(b.of) => Ok(()),
            _ => Err(self.differs_from(other)),
        };
        self.part(|ours| other.part(|theirs| pair(ours, theirs).map(|()| Self::Any)))
            .map(drop)
    }

    fn differs_from(&self, other: &Self) -> Misfit {
        let misfit = Misfit::new(format!("{} never equals {}", self.noun(), other.noun()));
        let is_text = self
            .scalar()
            .is_some_and(|scalar| scalar.of.overlaps(Type::Text));
        match other {
            Self::Literal(Value::Bool(_) | Value::Number(_)) if is_text => {
                misfit.help("put the value in quotes")
            }
            _ => misfit,
        }
    }
}

impl Type {
    /// Whether `value` has this type in JSON.
    fn takes(self, value: &Value, comparison: Comparison) -> bool {
        match value {
            Value::Bool(_) => self == Self::Bool,
            Value::Number(_) if self == Self::CanonicalQuantity => {
                comparison == Comparison::Matching
            }
            Value::Number(_) => self.overlaps(Self::Number),
            _ => self.overlaps(Self::Text),
        }
    }

    fn overlaps(self, other: Self) -> bool {
        let plain = |of: Self| match of {
            Self::Bool | Self::Quantity | Self::Cel(_) => of,
            Self::Integer | Self::Number => Self::Number,
            _ => Self::Text,
        };
        match (plain(self), plain(other)) {
            (Self::Quantity, Self::Number | Self::Text)
            | (Self::Number | Self::Text, Self::Quantity) => true,
            (ours, theirs) => ours == theirs,
        }
    }
}

impl Scalar {
    /// Judges a value of the right JSON type. Messages leave out base64, which may be a secret.
    fn admits(&self, value: &Value, comparison: Comparison) -> Result<(), Misfit> {
        let text = value.as_str().unwrap_or_default();
        if *value == "" || (self.omits_zero && is_zero(value)) {
            return Ok(());
        }
        if !self.allowed.is_empty() && !self.allowed.iter().any(|allowed| is_same(allowed, value)) {
            let known: Vec<_> = self.allowed.iter().filter_map(Value::as_str).collect();
            return Err(Misfit::new(format!("the value is never {value}")).suggest(text, &known));
        }
        let name = |rule: NameRule| match comparison {
            Comparison::Matching if rule.admits_pattern(text) => Ok(()),
            Comparison::Exact if rule.admits(text) => Ok(()),
            Comparison::Exact if rule.admits_pattern(text) => {
                Err(Misfit::new(format!("no name is {value}"))
                    .help("CEL has no `*`; use `startsWith` or `matches`"))
            }
            _ => Err(Misfit::new(format!("no name is {value}"))
                .help(format!("it is {}", rule.explanation()))),
        };
        match self.of {
            Type::Integer if value.as_f64().is_some_and(|number| number.fract() != 0.0) => {
                Err(Misfit::new(format!("an integer never equals {value}")))
            }
            Type::Base64
                if BASE64_STANDARD
                    .decode(text.replace(['\r', '\n'], ""))
                    .is_err() =>
            {
                Err(Misfit::new("the value is always base64, and this is not")
                    .help("in CEL, compare `string(base64.decode(…))`"))
            }
            Type::Time if text.parse::<jiff::Timestamp>().is_err() => {
                Err(Misfit::new(format!("a time never equals {value}"))
                    .help("write it as `2030-01-31T12:00:00Z`"))
            }
            Type::LabelValue
                if text.len() > 63
                    || !text
                        .chars()
                        .all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c)) =>
            {
                Err(Misfit::new(format!("no label's value is {value}"))
                    .help("it has up to 63 letters, digits, `-`, `_` and `.`"))
            }
            Type::Text => match self
                .pattern
                .as_deref()
                .filter(|pattern| rules_out(pattern, text))
            {
                Some(pattern) => Err(Misfit::new(format!("the value is never {value}"))
                    .help(format!("the schema says that it matches `{pattern}`"))),
                None => Ok(()),
            },
            Type::Name(rule) => name(rule),
            Type::Group if matches!(text, "core" | "v1") => {
                Err(Misfit::new(format!("no request's group is `{text}`"))
                    .help("the core group is the empty string"))
            }
            Type::Group => name(NameRule::Subdomain),
            Type::Namespace => name(NameRule::Label),
            Type::Quantity | Type::CanonicalQuantity if quantity(value).is_none() => {
                Err(Misfit::new(format!("a quantity never equals {value}")))
            }
            Type::CanonicalQuantity if comparison == Comparison::Exact => {
                match canonical_quantity(text) {
                    Ok(stored) if stored != text => Err(Misfit::new(format!(
                        "the server writes {value} as \"{stored}\""
                    ))
                    .help("compare amounts with `quantity(a) == quantity(b)`")),
                    _ => Ok(()),
                }
            }
            _ => Ok(()),
        }
    }
}

/// Whether a schema's pattern surely does not match. Go's patterns differ from Rust's beyond ASCII,
/// and in classes that hold `[`, `&&`, `--` or `~~`.
fn rules_out(pattern: &str, text: &str) -> bool {
    let is_nested = pattern.split(']').any(|part| part.matches('[').count() > 1);
    let reads_alike = !is_nested
        && !["&&", "--", "~~", r"\<", r"\>"]
            .iter()
            .any(|part| pattern.contains(part));
    text.is_ascii() && reads_alike && Regex::new(pattern).is_ok_and(|regex| !regex.is_match(text))
}

fn is_same(a: &Value, b: &Value) -> bool {
    a == b || (a.is_number() && a.as_f64() == b.as_f64())
}
