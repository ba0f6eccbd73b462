//! Parsing whole texts: the documents of a file, or the body of a request.

use serde_json::Value;

use crate::encoding::decode;
use crate::error::{Error, line_of};
use crate::node::Node;
use crate::reader;

/// The documents of a text, without the empty ones. A key that is written twice is an error.
pub fn parse(text: &str) -> Result<Vec<Node>, Error> {
    let stream = reader::read(text)?;
    match stream.duplicates.into_iter().next() {
        Some(duplicate) => {
            let first = line_of(text, duplicate.first);
            Err(Error::new(
                text,
                duplicate.span,
                format!("duplicate key `{}`", duplicate.key),
            )
            .help(format!(
                "it is already set on line {first}; between two objects, a `---` may be missing"
            )))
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
        format!(
            "line {}: key {:?} already set in map",
            line_of(&text, duplicate.span.start),
            duplicate.key
        )
    };
    Ok(Body {
        value: stream.documents.first().map_or(Value::Null, Node::to_json),
        duplicates: stream
            .duplicates
            .iter()
            .take(REPORTED)
            .map(describe)
            .collect(),
    })
}
