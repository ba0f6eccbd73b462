//! Errors, with their place in the text.

use std::ops::Range;

/// Why a text cannot be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {message}")]
pub struct Error {
    /// The cause.
    pub message: String,
    /// What the writer can do about the error.
    pub help: Option<String>,
    /// The bytes at fault.
    pub span: Range<usize>,
    /// The line of `span`, counted from 1.
    pub line: usize,
}

impl Error {
    pub(crate) fn new(text: &str, span: Range<usize>, message: impl Into<String>) -> Self {
        Self {
            message: message.into(),
            help: None,
            line: line_of(text, span.start),
            span,
        }
    }

    pub(crate) fn help(self, help: impl Into<String>) -> Self {
        Self {
            help: Some(help.into()),
            ..self
        }
    }
}

/// The line that holds a byte of the text, counted from 1.
pub(crate) fn line_of(text: &str, offset: usize) -> usize {
    text.bytes()
        .take(offset)
        .filter(|&byte| byte == b'\n')
        .count()
        + 1
}
