//! Places within an object.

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
pub(crate) enum Trail<'a> {
    Root,
    Field(&'a Trail<'a>, &'a str),
    Key(&'a Trail<'a>, &'a str),
    Index(&'a Trail<'a>, usize),
}

impl Trail<'_> {
    pub(crate) fn segments(&self) -> Vec<Segment> {
        let (parent, last) = match *self {
            Trail::Root => return Vec::new(),
            Trail::Field(parent, key) | Trail::Key(parent, key) => (parent, Segment::Key(key.to_owned())),
            Trail::Index(parent, index) => (parent, Segment::Index(index)),
        };
        let mut segments = parent.segments();
        segments.push(last);
        segments
    }

    /// `spec.map.key[0]`, as decoders and OpenAPI validation print it.
    pub(crate) fn dotted(&self) -> String {
        dotted(&self.segments())
    }

    /// `spec.map[key][0]`, as field errors print it.
    pub(crate) fn bracketed(&self) -> String {
        match *self {
            Trail::Root => String::new(),
            Trail::Field(Trail::Root, name) => name.to_owned(),
            Trail::Field(parent, name) => format!("{}.{name}", parent.bracketed()),
            Trail::Key(parent, key) => format!("{}[{key}]", parent.bracketed()),
            Trail::Index(parent, index) => format!("{}[{index}]", parent.bracketed()),
        }
    }
}
