//! Writing JSON as the real server does: a struct's fields in Go's order, a map's by key, and with
//! what HTML would misread escaped. A custom resource is maps throughout.
//!
//! Follows `encoding/json/encode.go`, `encoding/json/indent.go` and
//! `sigs.k8s.io/structured-merge-diff/v6/fieldpath/serialize.go`.

use std::sync::LazyLock;

use serde_json::{Map, Value};

use super::types::{Scalar, Type};
use super::verbatim::Verbatim;
use super::{Schema, table};

pub(super) static JSON_SCHEMA: LazyLock<Type> = LazyLock::new(Type::json_schema);
static OBJECT_META: LazyLock<Type> = LazyLock::new(Type::object_meta);

/// A key of a map, with its value and the value's type.
pub(crate) type Entry<'a> = (&'a str, &'a Value, &'a Type);

/// JSON text in the making.
#[derive(Default)]
pub(crate) struct Encoder {
    pub json: Vec<u8>,
    /// The bytes that escaping for HTML has added.
    pub padding: usize,
    pub verbatim: Verbatim,
}

impl Schema {
    /// The type that orders the keys of this kind's objects.
    pub(crate) fn encoded_as(&self) -> &Type {
        if self.is_custom() {
            &Type::Deduced
        } else {
            self.root()
        }
    }
}

/// The text of an object of any kind. One that is no built-in kind has its keys sorted.
pub(crate) fn object(object: &Value) -> Vec<u8> {
    value(type_of(object), object)
}

/// The Go type of an answer. The core group's discovery documents have no `apiVersion`.
pub(crate) fn type_of(object: &Value) -> &'static Type {
    let api_version = object["apiVersion"].as_str().unwrap_or("v1");
    let kind = object["kind"].as_str().unwrap_or_default();
    let shared =
        || table::kind("meta.k8s.io/v1", kind).filter(|_| api_version == "meta.k8s.io/v1beta1");
    let named = table::kind(api_version, kind).or_else(shared);
    named.map_or(&Type::Deduced, |named| &named.reference)
}

pub(crate) fn metadata(metadata: &Value) -> Vec<u8> {
    value(&OBJECT_META, metadata)
}

pub(crate) fn value(of: &Type, value: &Value) -> Vec<u8> {
    let mut encoder = Encoder::default();
    encoder.value(of, value);
    encoder.json
}

/// The entries of a map, in the order in which they are written.
pub(crate) fn entries<'a>(of: &'a Type, map: &'a Map<String, Value>) -> Vec<Entry<'a>> {
    let of = match of {
        Type::Scalar(
            Scalar::SchemaOrSchemas | Scalar::SchemaOrBool | Scalar::SchemaOrStrings,
            _,
        ) => &JSON_SCHEMA,
        other => other,
    };
    let Some(object) = of.object().filter(|object| !object.fields.is_empty()) else {
        let inner = of
            .object()
            .and_then(|map| map.values.as_ref())
            .unwrap_or(of);
        let mut entries: Vec<_> = map
            .iter()
            .map(|(key, value)| (key.as_str(), value, inner))
            .collect();
        match of {
            Type::Scalar(Scalar::Fields, _)
                if map.len() > 1 && map.keys().any(|key| has_number(key)) =>
            {
                entries.sort_by_cached_key(|(key, ..)| padded(key));
            }
            // Another crate may have told serde_json to keep maps in the order of insertion.
            _ if map.len() > 1 => entries.sort_by_key(|(key, ..)| *key),
            _ => {}
        }
        return entries;
    };
    let mut found = Vec::with_capacity(map.len());
    for (key, value) in map {
        found.push((object.position(key).unwrap_or(usize::MAX), key, value));
    }
    found.sort_unstable_by_key(|(position, key, _)| (*position, *key));
    let typed = |(position, key, value): (usize, &'a String, &'a Value)| {
        let field = object.fields.get(position);
        (
            key.as_str(),
            value,
            field.map_or(&Type::Deduced, |field| &field.of),
        )
    };
    found.into_iter().map(typed).collect()
}

/// Whether an element of `fieldsV1` is a list item's key with a number in it, such as a port.
fn has_number(element: &str) -> bool {
    element.starts_with("k:") && element.split("\":").skip(1).any(starts_with_digit)
}

fn starts_with_digit(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_digit())
}

/// Such an element as text that sorts its numbers by size.
fn padded(element: &str) -> Vec<(usize, &str)> {
    let digits = |part: &str| part.bytes().take_while(u8::is_ascii_digit).count();
    element
        .split("\":")
        .map(|part| (digits(part), part))
        .collect()
}

impl Encoder {
    pub fn value(&mut self, of: &Type, value: &Value) {
        if let Type::Scalar(Scalar::Raw, _) = of
            && let Some(text) = self.verbatim.get(value)
        {
            return self.json.extend_from_slice(text.as_bytes());
        }
        match value {
            Value::String(text) => self.string(text),
            Value::Object(map) if map.is_empty() => self.json.extend_from_slice(b"{}"),
            Value::Object(map) => {
                self.json.push(b'{');
                for (key, value, of) in entries(of, map) {
                    self.key(key);
                    self.value(of, value);
                }
                self.json.push(b'}');
            }
            Value::Array(items) => {
                let of = of.list().map_or(of, |list| &list.item);
                self.json.push(b'[');
                for item in items {
                    self.value(of, item);
                    self.json.push(b',');
                }
                self.json.pop_if(|last| *last == b',');
                self.json.push(b']');
            }
            _ => _ = serde_json::to_writer(&mut self.json, value),
        }
    }

    /// Starts an entry of the map that is open.
    pub fn key(&mut self, key: &str) {
        if self.json.last() != Some(&b'{') {
            self.json.push(b',');
        }
        self.string(key);
        self.json.push(b':');
    }

    fn string(&mut self, text: &str) {
        if is_plain(text.as_bytes()) {
            self.json.push(b'"');
            self.json.extend_from_slice(text.as_bytes());
            self.json.push(b'"');
            return;
        }
        let mut quoted = Value::from(text).to_string();
        let length = quoted.len();
        for special in ['<', '>', '&', '\u{2028}', '\u{2029}'] {
            if quoted.contains(special) {
                quoted = quoted.replace(special, &format!("\\u{:04x}", u32::from(special)));
            }
        }
        self.padding += quoted.len() - length;
        self.json.extend_from_slice(quoted.as_bytes());
    }
}

/// Whether a string surely needs no escape. 0xe2 starts the line and paragraph separators.
fn is_plain(mut text: &[u8]) -> bool {
    while let [first, rest @ ..] = text {
        if matches!(first, ..0x20 | b'"' | b'\\' | b'<' | b'>' | b'&' | 0xe2) {
            return false;
        }
        text = rest;
    }
    true
}

/// Compact JSON with a line for each value, its keys in the same order, and no newline at the end.
pub(crate) fn indented(json: &[u8]) -> Vec<u8> {
    let mut text = Vec::with_capacity(json.len() * 2);
    let mut depth = 0_usize;
    let break_line = |text: &mut Vec<u8>, depth: usize| {
        text.push(b'\n');
        text.resize(text.len() + 2 * depth, b' ');
    };
    let mut bytes = json.trim_ascii_end().iter().copied().peekable();
    while let Some(byte) = bytes.next() {
        if matches!(byte, b'}' | b']') {
            depth = depth.saturating_sub(1);
            break_line(&mut text, depth);
        }
        text.push(byte);
        match byte {
            b'"' => {
                while let Some(inside) = bytes.next() {
                    text.push(inside);
                    match inside {
                        b'"' => break,
                        b'\\' => text.extend(bytes.next()),
                        _ => {}
                    }
                }
            }
            b'{' | b'[' => match bytes.next_if(|next| matches!(next, b'}' | b']')) {
                Some(end) => text.push(end),
                None => {
                    depth += 1;
                    break_line(&mut text, depth);
                }
            },
            b',' => break_line(&mut text, depth),
            b':' => text.push(b' '),
            _ => {}
        }
    }
    text
}
