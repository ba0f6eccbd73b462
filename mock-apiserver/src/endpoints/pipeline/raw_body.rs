//! Writes that the real server takes for changes, though they store what it had.
//!
//! It compares Go values, in which `1.0` is not `1` and an empty list is not a missing one.
//! Decoding here drops both differences, so they are looked for in the body. An operator that sends
//! them can wake itself for ever.

use serde_json::Value;

use super::Operation;
use crate::meta::json::{Json, NULL};
use crate::meta::status::FieldError;
use crate::schema::Document;

const METADATA_COLLECTIONS: [&str; 4] = ["labels", "annotations", "finalizers", "ownerReferences"];

/// Compares a value as it was sent with what was kept of it.
type Differs = fn(&Value, &Value) -> bool;

/// The body of a write.
#[derive(Clone, Copy, Default)]
pub(super) struct RawBody<'a> {
    pub body: &'a [u8],
    /// Whether the write is a server-side apply.
    pub applies: bool,
}

impl RawBody<'_> {
    /// The parsed body, which is null unless it is JSON.
    fn value(&self) -> Value {
        Document::parse(self.body)
            .map(|document| document.value)
            .unwrap_or_default()
    }

    /// Whether anything differs under a top-level key that `counts`.
    fn differs(&self, object: &Value, counts: &dyn Fn(&str) -> bool, differs: Differs) -> bool {
        match self.value() {
            Value::Object(map) => map
                .iter()
                .any(|(key, sent)| counts(key) && anywhere(sent, &object[key], differs)),
            Value::Array(operations) => operations.iter().any(|operation| {
                let path = operation.str("path");
                operation.str("op") != "test"
                    && counts(path.split('/').nth(1).unwrap_or_default())
                    && anywhere(
                        &operation["value"],
                        object.pointer(path).unwrap_or(&NULL),
                        differs,
                    )
            }),
            _ => false,
        }
    }
}

fn anywhere(sent: &Value, kept: &Value, differs: Differs) -> bool {
    match (sent, kept) {
        (Value::Object(map), Value::Object(_)) => map
            .iter()
            .any(|(key, sent)| anywhere(sent, &kept[key], differs)),
        (Value::Array(items), Value::Array(others)) => items
            .iter()
            .zip(others)
            .any(|(sent, kept)| anywhere(sent, kept, differs)),
        _ => differs(sent, kept),
    }
}

fn is_whole_float(sent: &Value, kept: &Value) -> bool {
    sent.is_f64() && kept.is_i64()
}

/// Whether an empty list or map was sent and dropped. A patch that only removes keys leaves an
/// empty map too.
fn is_dropped_empty(sent: &Value, kept: &Value) -> bool {
    let is_empty_map = sent
        .as_object()
        .is_some_and(|map| map.values().all(Value::is_null));
    kept.is_null() && (is_empty_map || sent.as_array().is_some_and(Vec::is_empty))
}

/// Puts back the empty lists that were sent where the object now holds null.
fn restore_empty_lists(sent: &Value, kept: &mut Value) {
    match (sent, &mut *kept) {
        (Value::Object(sent), Value::Object(map)) => {
            for (key, kept) in map {
                restore_empty_lists(sent.get(key).unwrap_or(&NULL), kept);
            }
        }
        (Value::Array(sent), Value::Array(items)) => {
            for (sent, kept) in sent.iter().zip(items) {
                restore_empty_lists(sent, kept);
            }
        }
        (Value::Array(items), Value::Null) if items.is_empty() => kept.clone_from(sent),
        _ => {}
    }
}

impl Operation<'_> {
    /// A built-in object with the empty lists that its writer owns, if it may have any. They are
    /// those that Go writes even when they are empty, such as a Role's `rules`.
    pub(super) fn with_sent_empty_lists(&self, object: &Value) -> Option<Value> {
        if self.cx.resource.custom || !str::from_utf8(self.sent.body).ok()?.contains("[]") {
            return None;
        }
        let mut object = object.clone();
        restore_empty_lists(&self.sent.value(), &mut object);
        Some(object)
    }

    /// Whether an update raises the generation even if it leaves the spec as it was.
    pub(super) fn forces_generation(&self, object: &Value) -> bool {
        if !self.cx.subresource.is_empty() {
            return false;
        }
        if !self.cx.resource.custom {
            let exact = self.rules().compared_exactly();
            return !exact.is_empty()
                && self
                    .sent
                    .differs(object, &|key: &str| exact.contains(&key), is_dropped_empty);
        }
        let ignored = self.rules().reset_fields("");
        // The scan spares most bodies a second parse.
        !self.sent.applies
            && self
                .sent
                .body
                .windows(3)
                .any(|bytes| matches!(bytes, [b'.', b'0', b',' | b'}' | b']' | b' ' | b'\n']))
            && self.sent.differs(
                object,
                &|key: &str| key != "metadata" && !ignored.contains(&key),
                is_whole_float,
            )
    }

    /// The fault of an update that sends an empty map in place of an absent one that may not
    /// change.
    pub(super) fn frozen_map_fault(&self, object: &Value, old: &Value) -> Option<FieldError> {
        let (name, detail) = self.rules().frozen_map(old)?;
        let emptied = old[name].is_null()
            && self
                .sent
                .differs(object, &|key: &str| key == name, is_dropped_empty);
        emptied.then(|| FieldError::forbidden(name, detail))
    }

    /// The faults of the lists that were sent empty, and must not have got their defaults.
    pub(super) fn empty_list_faults(&self) -> Vec<FieldError> {
        let lists = self.rules().filled_lists().iter();
        let is_empty = |path: &str| {
            self.sent
                .value()
                .at(path)
                .as_array()
                .is_some_and(Vec::is_empty)
        };
        lists
            .filter(|(path, _)| self.cx.subresource.is_empty() && is_empty(path))
            .map(|(path, detail)| FieldError::required(path, detail))
            .collect()
    }

    /// Whether an apply stores an empty or null list or map in a custom resource's metadata, which
    /// no read then shows.
    pub(super) fn stores_empty_metadata(&self, object: &Value) -> bool {
        if !(self.sent.applies && self.cx.resource.custom && self.cx.subresource.is_empty()) {
            return false;
        }
        if !self.sent.body.windows(4).any(|bytes| {
            matches!(
                bytes,
                [b'{', b'}', ..] | [b'[', b']', ..] | [b'n', b'u', b'l', b'l']
            )
        }) {
            return false;
        }
        let sent = self.sent.value();
        let is_lost =
            |key: &str| sent["metadata"].get(key).is_some() && object["metadata"][key].is_null();
        METADATA_COLLECTIONS.into_iter().any(is_lost)
    }
}
