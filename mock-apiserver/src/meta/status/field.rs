//! Errors about one field of an object, worded as Kubernetes' `field.Error` words them.
//!
//! Follows `k8s.io/apimachinery/pkg/util/validation/field/errors.go`.

use std::fmt::{self, Display};

use serde::Serialize;
use serde_json::Value;
use understudy_cel::scalars::go::{float_within, quote};

/// What is wrong with a field.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum FieldErrorKind {
    NotFound,
    Required,
    Duplicate,
    Invalid,
    NotSupported,
    Forbidden,
    TooLong,
    TooMany,
    Internal,
    TypeInvalid,
}

impl FieldErrorKind {
    /// The `reason` of a status cause.
    pub fn reason(self) -> &'static str {
        match self {
            Self::NotFound => "FieldValueNotFound",
            Self::Required => "FieldValueRequired",
            Self::Duplicate => "FieldValueDuplicate",
            Self::Invalid => "FieldValueInvalid",
            Self::NotSupported => "FieldValueNotSupported",
            Self::Forbidden => "FieldValueForbidden",
            Self::TooLong => "FieldValueTooLong",
            Self::TooMany => "FieldValueTooMany",
            Self::Internal => "InternalError",
            Self::TypeInvalid => "FieldValueTypeInvalid",
        }
    }

    fn phrase(self) -> &'static str {
        match self {
            Self::NotFound => "Not found",
            Self::Required => "Required value",
            Self::Duplicate => "Duplicate value",
            Self::Invalid | Self::TypeInvalid => "Invalid value",
            Self::NotSupported => "Unsupported value",
            Self::Forbidden => "Forbidden",
            Self::TooLong => "Too long",
            Self::TooMany => "Too many",
            Self::Internal => "Internal error",
        }
    }
}

/// One cause of a 422 answer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FieldError {
    pub kind: FieldErrorKind,
    /// The path, such as `spec.containers[0].name`.
    pub field: String,
    /// The offending value as it is printed, where the message shows one.
    pub value: Option<String>,
    pub detail: String,
}

impl FieldError {
    /// An error that shows no value.
    pub fn new(kind: FieldErrorKind, field: impl Display, detail: impl Display) -> Self {
        Self {
            kind,
            field: field.to_string(),
            value: None,
            detail: detail.to_string(),
        }
    }

    /// Shows `value` as Go does: a string quoted, anything else as JSON.
    pub fn with_value(self, value: impl Serialize) -> Self {
        self.with_text(render(&serde_json::to_value(value).unwrap_or_default()))
    }

    /// Shows `text` verbatim in place of the value.
    pub fn with_text(mut self, text: impl Into<String>) -> Self {
        self.value = Some(text.into());
        self
    }

    pub fn required(field: impl Display, detail: impl Display) -> Self {
        Self::new(FieldErrorKind::Required, field, detail)
    }

    pub fn forbidden(field: impl Display, detail: impl Display) -> Self {
        Self::new(FieldErrorKind::Forbidden, field, detail)
    }

    pub fn invalid(field: impl Display, value: impl Serialize, detail: impl Display) -> Self {
        Self::new(FieldErrorKind::Invalid, field, detail).with_value(value)
    }

    pub fn type_invalid(field: impl Display, value: impl Serialize, detail: impl Display) -> Self {
        Self::new(FieldErrorKind::TypeInvalid, field, detail).with_value(value)
    }

    pub fn duplicate(field: impl Display, value: impl Serialize) -> Self {
        Self::new(FieldErrorKind::Duplicate, field, "").with_value(value)
    }

    pub fn not_found(field: impl Display, value: impl Serialize) -> Self {
        Self::new(FieldErrorKind::NotFound, field, "").with_value(value)
    }

    pub fn not_supported(field: impl Display, value: impl Serialize, supported: &[&str]) -> Self {
        let quoted: Vec<String> = supported.iter().map(|value| quote(value)).collect();
        let detail = if quoted.is_empty() {
            String::new()
        } else {
            format!("supported values: {}", quoted.join(", "))
        };
        Self::new(FieldErrorKind::NotSupported, field, detail).with_value(value)
    }

    pub fn too_long(field: impl Display, limit: usize) -> Self {
        let unit = if limit == 1 { "byte" } else { "bytes" };
        Self::new(
            FieldErrorKind::TooLong,
            field,
            format!("may not be more than {limit} {unit}"),
        )
    }

    pub fn too_many(field: impl Display, actual: usize, limit: usize) -> Self {
        let unit = if limit == 1 { "item" } else { "items" };
        Self::new(
            FieldErrorKind::TooMany,
            field,
            format!("must have at most {limit} {unit}"),
        )
        .with_value(actual)
    }

    /// The message without the field's path.
    pub fn body(&self) -> String {
        let detail = Some(self.detail.as_str()).filter(|detail| !detail.is_empty());
        [Some(self.kind.phrase()), self.value.as_deref(), detail]
            .into_iter()
            .flatten()
            .collect::<Vec<_>>()
            .join(": ")
    }
}

impl Display for FieldError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.field, self.body())
    }
}

fn render(value: &Value) -> String {
    match value {
        Value::String(text) => quote(text),
        Value::Number(number) if number.is_f64() => {
            float_within(number.as_f64().unwrap_or_default(), 21)
        }
        other => other
            .to_string()
            .replace('<', "\\u003c")
            .replace('>', "\\u003e")
            .replace('&', "\\u0026"),
    }
}

/// Joins messages as Go's aggregate error does: each once, and in brackets if there are several.
pub fn aggregate(messages: impl IntoIterator<Item = impl Display>) -> String {
    let mut seen = std::collections::BTreeSet::new();
    let distinct: Vec<String> = messages
        .into_iter()
        .map(|message| message.to_string())
        .filter(|message| seen.insert(message.clone()))
        .collect();
    if distinct.len() > 1 {
        format!("[{}]", distinct.join(", "))
    } else {
        distinct.concat()
    }
}
