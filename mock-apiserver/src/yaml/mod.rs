//! Reads YAML and JSON as kubectl does, and remembers where each value stood.
//!
//! Request bodies, manifest files and scenarios all come through here, so they share one set of scalars, encodings
//! and limits.

mod files;
mod node;
mod reader;
mod scalar;
#[cfg(test)]
mod tests;

use std::ops::Range;

pub use files::{FileError, MAX_FILE_BYTES, decode, is_yaml, manifest_files, read_objects, read_text};
pub use node::{Content, Entry, Node, objects, strip_server_fields};
pub use reader::{MAX_ALIASED_VALUES, MAX_DEPTH};
use serde_json::Value;

/// Why a text cannot be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {message}")]
pub struct Error {
    /// The cause.
    pub message: String,
    /// What to do about it.
    pub help: Option<String>,
    /// The bytes at fault.
    pub span: Range<usize>,
    /// The line of `span`, counted from 1.
    pub line: usize,
}

impl Error {
    fn new(text: &str, span: Range<usize>, message: impl Into<String>) -> Self {
        Self { message: message.into(), help: None, line: line_of(text, span.start), span }
    }

    fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }
}

fn line_of(text: &str, offset: usize) -> usize {
    text.bytes().take(offset).filter(|&byte| byte == b'\n').count() + 1
}

/// The documents of a text, without the empty ones. A key that is written twice is an error.
pub fn parse(text: &str) -> Result<Vec<Node>, Error> {
    let stream = reader::read(text)?;
    match stream.duplicates.into_iter().next() {
        Some(duplicate) => {
            let first = line_of(text, duplicate.first);
            Err(Error::new(text, duplicate.span, format!("duplicate key `{}`", duplicate.key))
                .help(format!("it is already set on line {first}; between two objects, a `---` may be missing")))
        }
        None => Ok(stream.documents),
    }
}

/// A request body.
#[derive(Debug)]
pub struct Body {
    /// The first document, or null.
    pub value: Value,
    /// Go's text for each key that was written twice. The later value is in `value`.
    pub duplicates: Vec<String>,
}

/// Reads a request body, in which it is for `fieldValidation` to decide about duplicate keys.
pub fn parse_body(bytes: &[u8]) -> Result<Body, Error> {
    const REPORTED: usize = 100;
    let text = decode(bytes).map_err(|message| Error::new("", 0..0, message))?;
    let stream = reader::read(&text)?;
    let describe = |duplicate: &reader::Duplicate| {
        format!("line {}: key {:?} already set in map", line_of(&text, duplicate.span.start), duplicate.key)
    };
    Ok(Body {
        value: stream.documents.first().map_or(Value::Null, Node::to_json),
        duplicates: stream.duplicates.iter().take(REPORTED).map(describe).collect(),
    })
}
