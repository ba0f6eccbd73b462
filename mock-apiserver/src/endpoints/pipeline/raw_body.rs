//! Writes that the real server takes for changes, though they store what it had.
//!
//! It compares Go values, in which `1.0` is not `1` and an empty list is not a missing one.
//! Decoding here drops both differences, so they are looked for in the body
//! or among what decoding has dropped. An operator that sends
//! them can wake itself for ever.

use serde_json::Value;

use super::Operation;
use crate::meta::json::{Json, NULL};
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

impl Operation<'_> {
    /// A built-in object with the empty lists that its writer owns, if it may have any. They are
    /// those that Go writes even when they are empty, such as a Role's `rules`.
    pub(super) fn with_sent_empty_lists(&self, object: &Value) -> Option<Value> {
        let emptied = self.cx.emptied.borrow();
        let mut object = (!emptied.is_empty()).then(|| object.clone())?;
        emptied.restore_written(&mut object).then_some(object)
    }

    /// Whether an update raises the generation even if it leaves the spec as it was.
    pub(super) fn forces_generation(&self, object: &Value) -> bool {
        if !self.cx.subresource.is_empty() {
            return false;
        }
        if !self.cx.resource.custom {
            let emptied = self.cx.emptied.borrow();
            let has_empty = |key: &&str| {
                emptied.at(key).is_some() && object[key].is_null()
                    || emptied.restore(key, &mut object[key].clone())
            };
            return !emptied.is_empty() && self.rules().compared_exactly().iter().any(has_empty);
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
