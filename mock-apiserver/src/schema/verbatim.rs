//! The fields that Go holds as unparsed JSON, such as a ControllerRevision's `data`. They keep the
//! order of keys and the spelling in which they were sent.
//!
//! Follows `k8s.io/apimachinery/pkg/runtime/extension.go`.

use std::collections::HashMap;

use serde_json::Value;

use super::path::{FieldPath, Segment};
use super::types::{Scalar, Type};
use super::{Document, go, protobuf};
use crate::meta::json::Json;

/// The texts that are written in place of parts of one value, which must not change meanwhile.
#[derive(Default)]
pub(crate) struct Verbatim(Option<HashMap<usize, String>>);

impl Verbatim {
    /// The texts of the raw fields of `object`, in the JSON that it was parsed from.
    pub fn of(of: &Type, object: &Value, json: &[u8]) -> Self {
        let mut verbatim = Self::default();
        if has_raw_fields(of)
            && let Ok(document) = Document::parse(json)
        {
            let found = raw_fields(of, object, &FieldPath::Root);
            for (value, text) in excerpts(&document, found) {
                verbatim.insert(value, text);
            }
        }
        verbatim
    }

    /// For each raw field of `object`, the first text that means the same in `sources`. These are
    /// objects in JSON or protobuf, or JSON patches.
    pub fn from_sources(of: &Type, object: &Value, sources: &[&[u8]]) -> Self {
        let mut verbatim = Self::default();
        if !has_raw_fields(of) {
            return verbatim;
        }
        let meaning = |text: String| {
            let mut value = Document::parse(&text).ok()?.value;
            go::normalize_numbers(&mut value);
            Some((value, text))
        };
        let texts = sources.iter().flat_map(|source| raw_texts(of, source));
        let known: Vec<_> = texts.filter_map(meaning).collect();
        for (_, value) in raw_fields(of, object, &FieldPath::Root) {
            if let Some((_, text)) = known.iter().find(|(meant, _)| meant == value) {
                verbatim.insert(value, compact(text));
            }
        }
        verbatim
    }

    pub fn insert(&mut self, value: &Value, text: String) {
        self.0.get_or_insert_default().insert(address(value), text);
    }

    pub fn get(&self, value: &Value) -> Option<&str> {
        self.0.as_ref()?.get(&address(value)).map(String::as_str)
    }
}

fn address(value: &Value) -> usize {
    std::ptr::from_ref(value).addr()
}

/// Gives the numbers in the raw fields of a stored object the form that decoding gives them.
pub(crate) fn normalize(of: &Type, object: &mut Value) {
    if has_raw_fields(of) {
        go::normalize_numbers(object);
    }
}

/// Whether a stored kind or its list may have raw fields. This spares all others the search.
fn has_raw_fields(of: &Type) -> bool {
    of.named().is_some_and(|named| {
        named.name.starts_with("resource.") || named.name.starts_with("apps.v1.ControllerRevision")
    })
}

type Place<'a> = (Vec<Segment>, &'a Value);

fn raw_fields<'a>(of: &Type, value: &'a Value, trail: &FieldPath) -> Vec<Place<'a>> {
    match (of, value) {
        (Type::Scalar(Scalar::Raw, _), _) => vec![(trail.segments(), value)],
        (Type::List(list), Value::Array(items)) => (items.iter().enumerate())
            .flat_map(|(index, item)| raw_fields(&list.item, item, &FieldPath::Index(trail, index)))
            .collect(),
        (_, Value::Object(map)) => (map.iter())
            .filter_map(|(key, value)| Some((key, of.object()?.child(key)?, value)))
            .flat_map(|(key, of, value)| raw_fields(of, value, &FieldPath::Field(trail, key)))
            .collect(),
        _ => Vec::new(),
    }
}

fn excerpts<'a>(document: &Document, places: Vec<Place<'a>>) -> Vec<(&'a Value, String)> {
    let spans = document.locate(places.iter().map(|(path, _)| path));
    let excerpt =
        |(path, value): Place<'a>| Some((value, document.excerpt(spans.get(&path)?)?.to_owned()));
    places.into_iter().filter_map(excerpt).collect()
}

fn raw_texts(of: &Type, source: &[u8]) -> Vec<String> {
    let Ok(document) = Document::parse(source) else {
        return protobuf::json_parts(source);
    };
    let mut places = raw_fields(of, &document.value, &FieldPath::Root);
    for (index, operation) in document.value.list("").iter().enumerate() {
        let trail = FieldPath::Index(&FieldPath::Root, index);
        let mut steps = operation.str("path").split('/').skip(1);
        let target = steps.try_fold(of, |of, step| match of.list() {
            Some(list) => Some(&list.item),
            None => of.object()?.child(step),
        });
        let trail = FieldPath::Field(&trail, "value");
        places.extend(target.map_or(Vec::new(), |of| raw_fields(of, &operation["value"], &trail)));
    }
    let texts = excerpts(&document, places).into_iter();
    texts.map(|(_, text)| text).collect()
}

/// JSON without white space, and with what HTML would misread escaped.
fn compact(json: &str) -> String {
    let mut text = String::with_capacity(json.len());
    let mut is_quoted = false;
    let mut letters = json.chars();
    while let Some(letter) = letters.next() {
        is_quoted ^= letter == '"';
        match letter {
            '\\' => text.extend([letter].into_iter().chain(letters.next())),
            '<' | '>' | '&' | '\u{2028}' | '\u{2029}' => {
                text += &format!("\\u{:04x}", u32::from(letter));
            }
            _ if letter.is_ascii_whitespace() && !is_quoted => {}
            _ => text.push(letter),
        }
    }
    text
}
