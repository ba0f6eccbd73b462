//! Paths within an object.

use std::fmt::Write;

/// One step into an object.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Segment {
    /// A field, or a key of a map.
    Key(String),
    /// An item of a list.
    Index(usize),
}

pub(crate) fn dotted(path: &[Segment]) -> String {
    let mut text = String::new();
    for (depth, segment) in path.iter().enumerate() {
        let _ = match segment {
            Segment::Key(key) if depth == 0 => write!(text, "{key}"),
            Segment::Key(key) => write!(text, ".{key}"),
            Segment::Index(index) => write!(text, "[{index}]"),
        };
    }
    text
}

/// A path kept on the stack of a recursive walk, so that it costs nothing until it is reported.
#[derive(Clone, Copy)]
pub(crate) enum FieldPath<'a> {
    Root,
    Field(&'a FieldPath<'a>, &'a str),
    Key(&'a FieldPath<'a>, &'a str),
    Index(&'a FieldPath<'a>, usize),
}

impl FieldPath<'_> {
    pub(crate) fn segments(&self) -> Vec<Segment> {
        let (parent, last) = match *self {
            FieldPath::Root => return Vec::new(),
            FieldPath::Field(parent, key) | FieldPath::Key(parent, key) => {
                (parent, Segment::Key(key.to_owned()))
            }
            FieldPath::Index(parent, index) => (parent, Segment::Index(index)),
        };
        let mut segments = parent.segments();
        segments.push(last);
        segments
    }

    /// The path as decoders and OpenAPI validation print it: `spec.map.key[0]`.
    pub(crate) fn dotted(&self) -> String {
        dotted(&self.segments())
    }

    /// The path as field errors print it: `spec.map[key][0]`.
    pub(crate) fn bracketed(&self) -> String {
        match *self {
            FieldPath::Root => String::new(),
            FieldPath::Field(FieldPath::Root, name) => name.to_owned(),
            FieldPath::Field(parent, name) => format!("{}.{name}", parent.bracketed()),
            FieldPath::Key(parent, key) => format!("{}[{key}]", parent.bracketed()),
            FieldPath::Index(parent, index) => format!("{}[{index}]", parent.bracketed()),
        }
    }
}
