//! Why a reconcile failed.

use std::error::Error as _;

use super::Next;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure whose text is fit for a status or an event: it never quotes an object's contents.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{message}")]
pub(crate) struct Error {
    message: String,
    /// The API server's code and reason, if it answered.
    refusal: Option<(u16, String)>,
    /// When the reconcile's other work is due again, whatever the back-off.
    pub(super) due: Next,
}

impl Error {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self {
            message: message.into(),
            refusal: None,
            due: Next::Idle,
        }
    }

    /// Names the step that failed, as `step: cause`.
    pub(crate) fn during(self, step: impl std::fmt::Display) -> Self {
        Self {
            message: format!("{step}: {}", self.message),
            ..self
        }
    }

    /// Keeps a long back-off from delaying other work of the same reconcile.
    pub(crate) fn retry_by(self, due: Next) -> Self {
        Self { due, ..self }
    }

    pub(crate) fn code(&self) -> Option<u16> {
        self.refusal.as_ref().map(|(code, _)| *code)
    }

    pub(crate) fn is_not_found(&self) -> bool {
        self.code() == Some(404)
    }

    pub(crate) fn is_already_exists(&self) -> bool {
        self.refusal
            .as_ref()
            .is_some_and(|(_, reason)| reason == "AlreadyExists")
    }

    /// A precondition failed: the object changed, or is another one.
    pub(crate) fn is_conflict(&self) -> bool {
        self.code() == Some(409) && !self.is_already_exists()
    }
}

impl From<kube::Error> for Error {
    fn from(error: kube::Error) -> Self {
        match error {
            kube::Error::Api(status) => Self {
                refusal: Some((status.code, status.reason)),
                ..Self::new(status.message)
            },
            other => Self::new(
                other
                    .source()
                    .map_or_else(|| other.to_string(), ToString::to_string),
            ),
        }
    }
}

impl From<kube::core::request::Error> for Error {
    fn from(error: kube::core::request::Error) -> Self {
        Self::new(error.to_string())
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::new(error.to_string())
    }
}
