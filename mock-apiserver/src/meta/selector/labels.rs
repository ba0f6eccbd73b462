//! Label selectors, parsed with the grammar and the error texts of Kubernetes' `labels.Parse`.
//!
//! Follows `k8s.io/apimachinery/pkg/labels/selector.go`.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::meta::names;
use crate::meta::status::{FieldError, aggregate};

/// Requirements that must all hold. The default selects everything.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct LabelSelector(Vec<Requirement>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Requirement {
    key: String,
    operator: Operator,
    values: BTreeSet<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Operator {
    In,
    NotIn,
    Exists,
    DoesNotExist,
    Greater,
    Less,
}

impl LabelSelector {
    /// Reads the text of a `labelSelector` parameter.
    pub fn parse(text: &str) -> Result<Self, String> {
        let mut parser = Parser { rest: text };
        let mut requirements = Vec::new();
        match parser.peek() {
            "" => return Ok(Self::default()),
            token if starts_requirement(token) => {}
            token => {
                return Err(format!(
                    "found '{token}', expected: !, identifier, or 'end of string'"
                ));
            }
        }
        loop {
            requirements.push(
                parser
                    .requirement()
                    .map_err(|why| format!("unable to parse requirement: {why}"))?,
            );
            match (parser.take(), parser.peek()) {
                ("", _) => return Ok(Self(requirements)),
                (",", next) if starts_requirement(next) => {}
                (",", next) => {
                    return Err(format!("found '{next}', expected: identifier after ','"));
                }
                (token, _) => {
                    return Err(format!("found '{token}', expected: ',' or 'end of string'"));
                }
            }
        }
    }

    /// Reads a valid `{matchLabels, matchExpressions}`.
    pub fn from_json(selector: &Value) -> Self {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let labels = selector["matchLabels"]
            .as_object()
            .into_iter()
            .flatten()
            .map(|(key, value)| Requirement {
                key: key.clone(),
                operator: Operator::In,
                values: [text(value)].into(),
            });
        let expressions = selector["matchExpressions"]
            .as_array()
            .into_iter()
            .flatten()
            .map(|item| Requirement {
                key: text(&item["key"]),
                operator: match item["operator"].as_str() {
                    Some("NotIn") => Operator::NotIn,
                    Some("Exists") => Operator::Exists,
                    Some("DoesNotExist") => Operator::DoesNotExist,
                    _ => Operator::In,
                },
                values: item["values"]
                    .as_array()
                    .into_iter()
                    .flatten()
                    .map(text)
                    .collect(),
            });
        Self(labels.chain(expressions).collect())
    }

    /// Whether the selector selects everything.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The labels that every selected object has.
    pub(crate) fn required(&self) -> Vec<(&str, &str)> {
        let single = self
            .0
            .iter()
            .filter(|needed| needed.operator == Operator::In && needed.values.len() == 1);
        single
            .filter_map(|needed| Some((needed.key.as_str(), needed.values.first()?.as_str())))
            .collect()
    }

    /// Whether the labels that `label` looks up are selected.
    pub fn matches<'a>(&self, label: &dyn Fn(&str) -> Option<&'a str>) -> bool {
        self.0
            .iter()
            .all(|requirement| requirement.holds(label(&requirement.key)))
    }
}

impl Requirement {
    fn holds(&self, value: Option<&str>) -> bool {
        let numbers = || {
            Some((
                value?.parse::<i64>().ok()?,
                self.values.first()?.parse::<i64>().ok()?,
            ))
        };
        match self.operator {
            Operator::In => value.is_some_and(|value| self.values.contains(value)),
            Operator::NotIn => !value.is_some_and(|value| self.values.contains(value)),
            Operator::Exists => value.is_some(),
            Operator::DoesNotExist => value.is_none(),
            Operator::Greater => numbers().is_some_and(|(value, bound)| value > bound),
            Operator::Less => numbers().is_some_and(|(value, bound)| value < bound),
        }
    }

    fn validated(self) -> Result<Self, String> {
        let mut errors = Vec::new();
        for (index, value) in self.values.iter().enumerate() {
            if matches!(self.operator, Operator::Greater | Operator::Less)
                && value.parse::<i64>().is_err()
            {
                let why = "for 'Gt', 'Lt' operators, the value must be an integer";
                errors.push(FieldError::invalid(
                    format_args!("values[{index}]"),
                    value,
                    why,
                ));
            }
            let faults = names::label_value(value);
            if !faults.is_empty() {
                errors.push(FieldError::invalid(
                    format_args!("values[{index}][{}]", self.key),
                    value,
                    faults.join("; "),
                ));
            }
        }
        if errors.is_empty() {
            Ok(self)
        } else {
            Err(aggregate(errors))
        }
    }
}

const SYMBOLS: [char; 7] = ['=', '!', '(', ')', ',', '>', '<'];
const SPACES: [char; 4] = [' ', '\t', '\r', '\n'];

fn is_identifier(token: &str) -> bool {
    !token.is_empty() && !token.starts_with(SYMBOLS)
}

fn starts_requirement(token: &str) -> bool {
    token == "!" || is_identifier(token)
}

/// A parser of label selectors. Its tokens are slices of the text, and the empty one is the end.
struct Parser<'a> {
    rest: &'a str,
}

impl<'a> Parser<'a> {
    fn peek(&self) -> &'a str {
        Parser { rest: self.rest }.take()
    }

    fn take(&mut self) -> &'a str {
        let text = self.rest.trim_start_matches(SPACES);
        let length = if text.starts_with("==") || text.starts_with("!=") {
            2
        } else if text.starts_with(SYMBOLS) {
            1
        } else {
            text.find(|c| SYMBOLS.contains(&c) || SPACES.contains(&c))
                .unwrap_or(text.len())
        };
        self.rest = &text[length..];
        &text[..length]
    }

    fn identifier(&mut self) -> Result<&'a str, String> {
        let token = self.take();
        if is_identifier(token) {
            Ok(token)
        } else {
            Err(format!("found '{token}', expected: identifier"))
        }
    }

    fn requirement(&mut self) -> Result<Requirement, String> {
        let negated = self.peek() == "!" && self.take() == "!";
        let key = self.identifier()?;
        let faults = names::qualified_name(key);
        if !faults.is_empty() {
            return Err(FieldError::invalid("<nil>", key, faults.join("; ")).to_string());
        }
        let (operator, values) = match self.peek() {
            _ if negated => (Operator::DoesNotExist, BTreeSet::new()),
            "" | "," => (Operator::Exists, BTreeSet::new()),
            _ => match self.take() {
                "in" => (Operator::In, self.set()?),
                "notin" => (Operator::NotIn, self.set()?),
                "=" | "==" => (Operator::In, self.single()?),
                "!=" => (Operator::NotIn, self.single()?),
                ">" => (Operator::Greater, self.single()?),
                "<" => (Operator::Less, self.single()?),
                token => {
                    return Err(format!(
                        "found '{token}', expected: in, notin, =, ==, !=, gt, lt"
                    ));
                }
            },
        };
        Requirement {
            key: key.into(),
            operator,
            values,
        }
        .validated()
    }

    fn single(&mut self) -> Result<BTreeSet<String>, String> {
        Ok([if matches!(self.peek(), "" | ",") {
            ""
        } else {
            self.identifier()?
        }
        .to_owned()]
        .into())
    }

    fn set(&mut self) -> Result<BTreeSet<String>, String> {
        match (self.take(), self.peek()) {
            ("(", ")") => return Ok([self.take()[..0].to_owned()].into()),
            ("(", next) if next == "," || is_identifier(next) => {}
            ("(", next) => return Err(format!("found '{next}', expected: ',', ')' or identifier")),
            (token, _) => return Err(format!("found '{token}' expected: '('")),
        }
        let mut values = BTreeSet::new();
        loop {
            match (self.take(), self.peek()) {
                (",", next) => {
                    if values.is_empty() || next == ")" || next == "," {
                        values.insert(String::new());
                    }
                    if next == "," {
                        self.take();
                    }
                    if next != ")" {
                        continue;
                    }
                }
                (token, next @ ("," | ")")) if is_identifier(token) => {
                    values.insert(token.to_owned());
                    if next == "," {
                        continue;
                    }
                }
                (token, next) if is_identifier(token) => {
                    return Err(format!("found '{next}', expected: ',' or ')'"));
                }
                (token, _) => return Err(format!("found '{token}', expected: ',', or identifier")),
            }
            self.take();
            return Ok(values);
        }
    }
}
