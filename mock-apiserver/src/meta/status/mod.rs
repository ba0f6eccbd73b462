//! Refusals as the API's `Status` objects, with the real server's codes, reasons and texts.
//!
//! Follows `k8s.io/apimachinery/pkg/api/errors/errors.go`.

mod field;

use std::fmt::{self, Display};

pub use field::{FieldError, FieldErrorKind, aggregate};
use serde_json::{Map, Value};
pub use understudy_cel::scalars::go::quote;

const PANIC: &str = "This request caused apiserver to panic. Look in the logs for details.";

/// The result of anything that the API may refuse.
pub type Result<T, E = Status> = std::result::Result<T, E>;

/// A failed request.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Status {
    /// The HTTP status code.
    pub code: u16,
    /// The machine-readable reason, such as `NotFound`; empty if the server gives none.
    pub reason: String,
    /// The text for people.
    pub message: String,
    #[doc(hidden)]
    pub details: Option<Box<Details>>,
    /// The continue token that a 410 for a page offers.
    pub(crate) next_page: Option<Box<str>>,
}

/// What a [`Status`] is about.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Details {
    pub name: String,
    pub group: String,
    /// The kind in a 422, the plural resource name elsewhere.
    pub kind: String,
    pub uid: String,
    pub causes: Vec<Cause>,
    pub retry_after_seconds: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Cause {
    pub reason: String,
    pub message: String,
    pub field: String,
}

/// A group with a plural resource name or a kind. Displays as `deployments.apps`, or `pods` in the
/// core group.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Qualified<'a> {
    /// The API group, which is empty for the core group.
    pub group: &'a str,
    /// The plural name of the resource, or the kind.
    pub name: &'a str,
}

impl<'a> Qualified<'a> {
    /// A resource or kind of a group.
    pub const fn new(group: &'a str, name: &'a str) -> Self {
        Self { group, name }
    }
}

impl Display for Qualified<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.group.is_empty() {
            f.write_str(self.name)
        } else {
            write!(f, "{}.{}", self.name, self.group)
        }
    }
}

#[doc(hidden)]
impl Status {
    pub fn new(code: u16, reason: &str, message: impl Display) -> Self {
        Self {
            code,
            reason: reason.to_owned(),
            message: message.to_string(),
            details: None,
            next_page: None,
        }
    }

    pub fn about(mut self, what: Qualified<'_>, name: &str) -> Self {
        let details = self.details.get_or_insert_default();
        details.group = what.group.into();
        details.kind = what.name.into();
        details.name = name.into();
        self
    }

    pub fn with_cause(mut self, reason: &str, message: impl Display, field: &str) -> Self {
        let cause = Cause {
            reason: reason.into(),
            message: message.to_string(),
            field: field.into(),
        };
        self.details.get_or_insert_default().causes.push(cause);
        self
    }

    pub fn retry_after(mut self, seconds: u32) -> Self {
        self.details.get_or_insert_default().retry_after_seconds = seconds;
        self
    }

    /// For a request on which the real server panics. It drops the connection, and so does a listener.
    pub(crate) fn panic() -> Self {
        Self::new(500, "InternalError", PANIC)
    }

    pub(crate) fn is_panic(&self) -> bool {
        self.code == 500 && self.message == PANIC
    }

    pub fn bad_request(message: impl Display) -> Self {
        Self::new(400, "BadRequest", message)
    }

    pub fn not_found(resource: Qualified<'_>, name: &str) -> Self {
        Self::new(
            404,
            "NotFound",
            format!("{resource} {} not found", quote(name)),
        )
        .about(resource, name)
    }

    pub fn already_exists(resource: Qualified<'_>, name: &str) -> Self {
        Self::new(
            409,
            "AlreadyExists",
            format!("{resource} {} already exists", quote(name)),
        )
        .about(resource, name)
    }

    pub fn conflict(resource: Qualified<'_>, name: &str, why: impl Display) -> Self {
        let message = format!(
            "Operation cannot be fulfilled on {resource} {}: {why}",
            quote(name)
        );
        Self::new(409, "Conflict", message).about(resource, name)
    }

    /// The conflict of a write that carries an old resourceVersion.
    pub fn modified(resource: Qualified<'_>, name: &str) -> Self {
        let why = "the object has been modified; please apply your changes to the latest version and try again";
        Self::conflict(resource, name, why)
    }

    pub fn forbidden(resource: Qualified<'_>, name: &str, why: impl Display) -> Self {
        let message = match (resource.name, name) {
            ("", _) => format!("forbidden: {why}"),
            (_, "") => format!("{resource} is forbidden: {why}"),
            _ => format!("{resource} {} is forbidden: {why}", quote(name)),
        };
        Self::new(403, "Forbidden", message).about(resource, name)
    }

    /// A 422. `kind` holds the kind (`Deployment`), not the resource.
    pub fn invalid(kind: Qualified<'_>, name: &str, errors: &[FieldError]) -> Self {
        let list = if errors.is_empty() {
            String::new()
        } else {
            format!(": {}", aggregate(errors))
        };
        let status = Self::new(
            422,
            "Invalid",
            format!("{kind} {} is invalid{list}", quote(name)),
        )
        .about(kind, name);
        errors.iter().fold(status, |status, error| {
            status.with_cause(error.kind.reason(), error.body(), &error.field)
        })
    }

    pub fn method_not_supported(resource: Qualified<'_>, action: &str) -> Self {
        let message = format!(
            "{action} is not supported on resources of kind {}",
            quote(&resource.to_string())
        );
        Self::new(405, "MethodNotAllowed", message).about(resource, "")
    }

    pub fn too_large(why: impl Display) -> Self {
        Self::new(
            413,
            "RequestEntityTooLarge",
            format!("Request entity too large: {why}"),
        )
    }

    pub fn expired(message: impl Display) -> Self {
        Self::new(410, "Expired", message)
    }

    /// Go's `NewInternalError`.
    pub fn internal(why: impl Display) -> Self {
        Self::new(
            500,
            "InternalError",
            format!("Internal error occurred: {why}"),
        )
        .with_cause("", why, "")
    }

    /// A Go error that is no status: a 500 without a reason.
    pub fn untyped(message: impl Display) -> Self {
        Self::new(500, "", message)
    }

    /// Go's `NewGenericServerResponse`: the stock text of a code, with empty details.
    pub fn generic(code: u16) -> Self {
        let (reason, message) = match code {
            400 => (
                "BadRequest",
                "the server rejected our request for an unknown reason",
            ),
            404 => (
                "NotFound",
                "the server could not find the requested resource",
            ),
            405 => (
                "MethodNotAllowed",
                "the server does not allow this method on the requested resource",
            ),
            415 => ("UnsupportedMediaType", "415: Unsupported Media Type"),
            422 => (
                "Invalid",
                "the server rejected our request due to an error in our request",
            ),
            503 => (
                "ServiceUnavailable",
                "the server is currently unable to handle the request",
            ),
            _ => ("", "the server could not complete the request"),
        };
        Self {
            details: Some(Box::default()),
            ..Self::new(code, reason, message)
        }
    }

    /// The refusal of something that the real server does and the fake does not.
    pub fn unimplemented(what: impl Display) -> Self {
        Self::new(
            501,
            "NotImplemented",
            format!("{what} is not implemented by this fake API server"),
        )
    }

    /// Reads a `Status` object.
    pub fn from_json(status: &Value) -> Self {
        let text = |value: &Value, key: &str| value[key].as_str().unwrap_or_default().to_owned();
        let cause = |c: &Value| Cause {
            reason: text(c, "reason"),
            message: text(c, "message"),
            field: text(c, "field"),
        };
        let details = status
            .get("details")
            .filter(|details| details.is_object())
            .map(|details| Details {
                name: text(details, "name"),
                group: text(details, "group"),
                kind: text(details, "kind"),
                uid: text(details, "uid"),
                causes: details["causes"]
                    .as_array()
                    .into_iter()
                    .flatten()
                    .map(cause)
                    .collect(),
                retry_after_seconds: details["retryAfterSeconds"]
                    .as_u64()
                    .and_then(|n| n.try_into().ok())
                    .unwrap_or(0),
            });
        Self {
            code: status["code"]
                .as_u64()
                .and_then(|code| code.try_into().ok())
                .unwrap_or(0),
            reason: text(status, "reason"),
            message: text(status, "message"),
            details: details.map(Box::new),
            next_page: status["metadata"]["continue"].as_str().map(Into::into),
        }
    }

    /// The `Status` object.
    pub fn to_json(&self) -> Value {
        let mut status = non_empty([
            ("kind", "Status"),
            ("apiVersion", "v1"),
            ("status", "Failure"),
        ]);
        status.insert(
            "metadata".into(),
            non_empty([("continue", self.next_page.as_deref().unwrap_or_default())]).into(),
        );
        status.extend(non_empty([
            ("message", &self.message),
            ("reason", &self.reason),
        ]));
        if let Some(details) = &self.details {
            status.insert("details".into(), details.to_json());
        }
        status.insert("code".into(), self.code.into());
        status.into()
    }
}

impl Details {
    pub fn to_json(&self) -> Value {
        let mut details = non_empty([
            ("name", &self.name),
            ("group", &self.group),
            ("kind", &self.kind),
            ("uid", &self.uid),
        ]);
        if !self.causes.is_empty() {
            let cause = |c: &Cause| {
                non_empty([
                    ("reason", &c.reason),
                    ("message", &c.message),
                    ("field", &c.field),
                ])
            };
            details.insert("causes".into(), self.causes.iter().map(cause).collect());
        }
        if self.retry_after_seconds > 0 {
            details.insert("retryAfterSeconds".into(), self.retry_after_seconds.into());
        }
        details.into()
    }
}

/// Escapes the parts of a request that some refusals repeat, as the real server does.
pub(crate) fn escape_html(text: &str) -> String {
    text.replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
}

fn non_empty<const N: usize>(fields: [(&str, &str); N]) -> Map<String, Value> {
    fields
        .into_iter()
        .filter(|(_, text)| !text.is_empty())
        .map(|(key, text)| (key.into(), text.into()))
        .collect()
}

impl Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Status {}
