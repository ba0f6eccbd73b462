//! Reads YAML and JSON as kubectl does, and remembers where each value stood.
//!
//! Request bodies, manifest files and scenarios all come through here, so they share one set of
//! scalars, encodings and limits.

mod documents;
mod encoding;
mod error;
mod files;
mod node;
mod reader;
mod scalar;
#[cfg(test)]
mod tests;

pub use documents::{Body, parse, parse_body};
pub use encoding::decode;
pub use error::Error;
pub use files::{FileError, MAX_FILE_BYTES, is_yaml, manifest_files, read_objects, read_text};
pub use node::{Content, Entry, Node, objects, strip_server_fields};
pub use reader::{MAX_ALIASED_VALUES, MAX_DEPTH};
