//! JSON as Go reads it: its syntax errors, its tolerance of bad Unicode, and repeated keys.
//!
//! Follows `sigs.k8s.io/json/internal/golang/encoding/json/scanner.go`.

use std::collections::BTreeMap;

use bytes::Bytes;
use serde_json::{Map, Number, Value};

use super::go;
use super::path::{FieldPath, Segment, dotted};

/// The deepest JSON that is read. Go allows 10,000. Every later walk of an object is recursive, and
/// this keeps them all within a thread's stack.
pub(crate) const MAX_DEPTH: usize = 120;
const TYPE_META: &str = r#"struct { APIVersion string "json:\"apiVersion,omitempty\""; Kind string "json:\"kind,omitempty\"" }"#;
/// The most strict errors that Go reports.
pub(super) const MAX_STRICT_ERRORS: usize = 100;

/// A request body that has been parsed, but not yet read as any kind.
#[derive(Clone, Debug, Default)]
pub struct Document {
    /// The parsed value. Of a repeated key, it holds the last value.
    pub value: Value,
    pub(crate) duplicates: Vec<Vec<Segment>>,
    /// The text, kept to report problems in its order and numbers in its spelling.
    source: Option<Bytes>,
}

/// Where each value lies in the text.
pub(super) type Spans = BTreeMap<Vec<Segment>, std::ops::Range<usize>>;

impl From<Value> for Document {
    fn from(value: Value) -> Document {
        Document {
            value,
            ..Document::default()
        }
    }
}

impl Document {
    /// Parses JSON. The error is Go's text, such as `unexpected end of JSON input`.
    pub fn parse(text: impl AsRef<[u8]>) -> Result<Document, String> {
        let text = text.as_ref();
        let mut parser = Parser {
            text,
            at: 0,
            duplicates: Vec::new(),
            wanted: None,
        };
        let value = parser.document()?;
        Ok(Document {
            value,
            duplicates: parser.duplicates,
            source: Some(Bytes::copy_from_slice(text)),
        })
    }

    /// Checks that an `apiVersion` and a `kind` could be read from the value.
    pub(crate) fn check_type_meta(&self) -> Result<(), String> {
        let value = &self.value;
        if !value.is_object() && !value.is_null() {
            return Err(format!(
                "json: cannot unmarshal {} into Go value of type {TYPE_META}",
                go::json_name(value)
            ));
        }
        match ["apiVersion", "kind"]
            .into_iter()
            .find(|key| !value[key].is_string() && !value[key].is_null())
        {
            Some(key) => Err(format!(
                "json: cannot unmarshal {} into Go struct field .{key} of type string",
                go::json_name(&value[key])
            )),
            None => Ok(()),
        }
    }

    pub(crate) fn duplicate_messages(&self) -> impl Iterator<Item = String> {
        self.duplicates
            .iter()
            .map(|path| strict_message("duplicate", path))
    }

    /// Finds the values at `paths` in the text, if there was one. A repeated key is found at its
    /// last place.
    pub(super) fn locate<'a>(&self, paths: impl Iterator<Item = &'a Vec<Segment>>) -> Spans {
        let Some(text) = &self.source else {
            return Spans::new();
        };
        let wanted = Some(paths.map(|path| (path.clone(), 0..0)).collect());
        let mut parser = Parser {
            text,
            at: 0,
            duplicates: Vec::new(),
            wanted,
        };
        let _ = parser.document();
        parser.wanted.unwrap_or_default()
    }

    pub(super) fn excerpt(&self, span: &std::ops::Range<usize>) -> Option<&str> {
        std::str::from_utf8(self.source.as_ref()?.get(span.clone())?).ok()
    }
}

pub(super) fn strict_message(adjective: &str, path: &[Segment]) -> String {
    format!(
        "{adjective} field {}",
        crate::meta::status::quote(&dotted(path))
    )
}

struct Parser<'a> {
    text: &'a [u8],
    at: usize,
    duplicates: Vec<Vec<Segment>>,
    wanted: Option<Spans>,
}

impl Parser<'_> {
    fn document(&mut self) -> Result<Value, String> {
        let value = self.value(&FieldPath::Root, 0)?;
        match self.peek() {
            None => Ok(value),
            Some(_) => Err(self.unexpected("after top-level value")),
        }
    }

    /// The next byte that is not white space.
    fn peek(&mut self) -> Option<u8> {
        while let Some(b' ' | b'\t' | b'\r' | b'\n') = self.text.get(self.at) {
            self.at += 1;
        }
        self.text.get(self.at).copied()
    }

    fn take(&mut self, byte: u8) -> bool {
        let found = self.peek() == Some(byte);
        self.at += usize::from(found);
        found
    }

    fn unexpected(&self, context: &str) -> String {
        let shown = match self.text.get(self.at) {
            None => return "unexpected end of JSON input".into(),
            Some(b'\'') => r"\'".into(),
            Some(b'"') => "\"".into(),
            Some(&byte) => crate::meta::status::quote(&char::from(byte).to_string())
                .trim_matches('"')
                .to_owned(),
        };
        format!("invalid character '{shown}' {context}")
    }

    /// The error for an unexpected byte within a word or number, where Go meets the end of the text
    /// as a space.
    fn unexpected_in_literal(&self, context: &str) -> String {
        if self.at < self.text.len() {
            self.unexpected(context)
        } else {
            format!("invalid character ' ' {context}")
        }
    }

    fn value(&mut self, trail: &FieldPath, depth: usize) -> Result<Value, String> {
        let first = self.peek();
        let start = self.at;
        let value = match first {
            Some(b'{' | b'[') if depth == MAX_DEPTH => {
                return Err(self.unexpected("exceeded max depth"));
            }
            Some(b'{') => self.object(trail, depth + 1)?,
            Some(b'[') => self.array(trail, depth + 1)?,
            Some(b'"') => Value::String(self.string()?),
            Some(b'-' | b'0'..=b'9') => self.number()?,
            Some(b't') => self.word("true", Value::Bool(true))?,
            Some(b'f') => self.word("false", Value::Bool(false))?,
            Some(b'n') => self.word("null", Value::Null)?,
            _ => return Err(self.unexpected("looking for beginning of value")),
        };
        if let Some(span) = self
            .wanted
            .as_mut()
            .and_then(|wanted| wanted.get_mut(&trail.segments()))
        {
            *span = start..self.at;
        }
        Ok(value)
    }

    fn object(&mut self, trail: &FieldPath, depth: usize) -> Result<Value, String> {
        let mut object = Map::new();
        self.at += 1;
        if self.take(b'}') {
            return Ok(Value::Object(object));
        }
        loop {
            if self.peek() != Some(b'"') {
                return Err(self.unexpected("looking for beginning of object key string"));
            }
            let key = self.string()?;
            if !self.take(b':') {
                return Err(self.unexpected("after object key"));
            }
            let value = self.value(&FieldPath::Key(trail, &key), depth)?;
            match object.entry(key) {
                serde_json::map::Entry::Vacant(entry) => drop(entry.insert(value)),
                serde_json::map::Entry::Occupied(mut entry) => {
                    self.note_duplicate(&FieldPath::Key(trail, entry.key()));
                    entry.insert(value);
                }
            }
            if self.take(b'}') {
                return Ok(Value::Object(object));
            }
            if !self.take(b',') {
                return Err(self.unexpected("after object key:value pair"));
            }
        }
    }

    fn note_duplicate(&mut self, trail: &FieldPath) {
        let path = trail.segments();
        if self.duplicates.len() < MAX_STRICT_ERRORS && !self.duplicates.contains(&path) {
            self.duplicates.push(path);
        }
    }

    fn array(&mut self, trail: &FieldPath, depth: usize) -> Result<Value, String> {
        let mut items = Vec::new();
        self.at += 1;
        if self.take(b']') {
            return Ok(Value::Array(items));
        }
        loop {
            items.push(self.value(&FieldPath::Index(trail, items.len()), depth)?);
            if self.take(b']') {
                return Ok(Value::Array(items));
            }
            if !self.take(b',') {
                return Err(self.unexpected("after array element"));
            }
        }
    }

    fn word(&mut self, word: &str, value: Value) -> Result<Value, String> {
        for expected in word.chars() {
            if self.text.get(self.at).map(|&byte| char::from(byte)) != Some(expected) {
                return Err(self.unexpected_in_literal(&format!(
                    "in literal {word} (expecting '{expected}')"
                )));
            }
            self.at += 1;
        }
        Ok(value)
    }

    fn skip(&mut self, any_of: &[u8]) -> bool {
        let found = self
            .text
            .get(self.at)
            .is_some_and(|byte| any_of.contains(byte));
        self.at += usize::from(found);
        found
    }

    fn digits(&mut self, context: &str) -> Result<(), String> {
        let count = self.text[self.at..]
            .iter()
            .take_while(|byte| byte.is_ascii_digit())
            .count();
        self.at += count;
        if count == 0 {
            Err(self.unexpected_in_literal(context))
        } else {
            Ok(())
        }
    }

    fn number(&mut self) -> Result<Value, String> {
        let start = self.at;
        self.skip(b"-");
        if !self.skip(b"0") {
            self.digits("in numeric literal")?;
        }
        if self.skip(b".") {
            self.digits("after decimal point in numeric literal")?;
        }
        if self.skip(b"eE") {
            self.skip(b"+-");
            self.digits("in exponent of numeric literal")?;
        }
        let literal = String::from_utf8_lossy(&self.text[start..self.at]);
        let number = literal.parse::<i64>().ok().map(Number::from);
        let number = number.or_else(|| literal.parse().ok().and_then(Number::from_f64));
        number.map(Value::Number).ok_or_else(|| {
            format!("json: cannot unmarshal number {literal} into Go value of type float64")
        })
    }

    fn string(&mut self) -> Result<String, String> {
        let mut text = String::new();
        self.at += 1;
        loop {
            let rest = &self.text[self.at..];
            let plain = rest
                .iter()
                .position(|&byte| matches!(byte, b'"' | b'\\' | ..0x20))
                .unwrap_or(rest.len());
            text.push_str(&String::from_utf8_lossy(&rest[..plain]));
            self.at += plain;
            if self.skip(b"\"") {
                return Ok(text);
            }
            if !self.skip(b"\\") {
                return Err(self.unexpected("in string literal"));
            }
            text.push(self.escape()?);
        }
    }

    fn escape(&mut self) -> Result<char, String> {
        let escaped = match self.text.get(self.at) {
            Some(&byte @ (b'"' | b'\\' | b'/')) => char::from(byte),
            Some(b'b') => '\u{8}',
            Some(b'f') => '\u{c}',
            Some(b'n') => '\n',
            Some(b'r') => '\r',
            Some(b't') => '\t',
            Some(b'u') => return self.unicode(),
            _ => return Err(self.unexpected_in_literal("in string escape code")),
        };
        self.at += 1;
        Ok(escaped)
    }

    /// Reads a Unicode escape. Half of a surrogate pair becomes U+FFFD.
    fn unicode(&mut self) -> Result<char, String> {
        let high = self.code_unit()?;
        let after = self.at;
        if (0xD800..0xDC00).contains(&high) && self.text[after..].starts_with(b"\\u") {
            self.at += 1;
            if let Some(Ok(pair)) = char::decode_utf16([high, self.code_unit()?]).next() {
                return Ok(pair);
            }
            self.at = after;
        }
        Ok(char::from_u32(high.into()).unwrap_or(char::REPLACEMENT_CHARACTER))
    }

    /// Reads one `uXXXX` escape.
    fn code_unit(&mut self) -> Result<u16, String> {
        let mut unit = 0;
        for _ in 0..4 {
            self.at += 1;
            let digit = self
                .text
                .get(self.at)
                .and_then(|&byte| char::from(byte).to_digit(16));
            let digit = digit
                .ok_or_else(|| self.unexpected_in_literal("in \\u hexadecimal character escape"))?;
            unit = unit << 4 | digit as u16;
        }
        self.at += 1;
        Ok(unit)
    }
}
