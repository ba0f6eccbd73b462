//! What the real server keeps of a write's body until it is stored, and decoding here drops.
//!
//! It compares Go values, in which `1.0` is not `1` and an empty list is not a missing one. So it
//! may take a write for a change though it stores what it had, and an operator that sends such
//! values can wake itself for ever.

use serde_json::Value;
use understudy_yaml as yaml;

use super::{Operation, patch};
use crate::endpoints::request::media::YAML;
use crate::meta::json::{Json, NULL, is_zero};
use crate::meta::status::FieldError;
use crate::schema::{Document, FieldPath, Segment};
use crate::store::Object;

/// The keys of an object's metadata that the server does not overwrite.
const OWN_METADATA: [&str; 5] = [
    "labels",
    "annotations",
    "finalizers",
    "ownerReferences",
    "generateName",
];

/// The body of a write.
#[derive(Clone, Copy, Default)]
pub(super) struct RawBody<'a> {
    pub body: &'a [u8],
    /// Whether the write is a server-side apply.
    pub applies: bool,
    pub media_type: &'a str,
    pub deletes_collection: bool,
}

impl RawBody<'_> {
    /// The parsed body, which is null unless it is JSON or YAML.
    fn value(&self) -> Value {
        match Document::parse(self.body) {
            Ok(document) => document.value,
            Err(_) if self.media_type.ends_with("yaml") => yaml::parse_body(self.body)
                .map(|body| body.value)
                .unwrap_or_default(),
            Err(_) => Value::Null,
        }
    }

    /// Puts the floats that the body or its patch sets in the place of the equal integers.
    fn restore_floats(&self, object: &mut Value) {
        let sent = self.value();
        let Value::Array(operations) = &sent else {
            return restore_floats(&sent, object);
        };
        for operation in operations.iter().filter(|it| it["op"] != "test") {
            let path = operation.str("path");
            let kept = match path.strip_suffix("/-") {
                Some(list) => object
                    .pointer_mut(list)
                    .and_then(|list| list.as_array_mut()?.last_mut()),
                None => object.pointer_mut(path),
            };
            if let Some(kept) = kept {
                restore_floats(&operation["value"], kept);
            }
        }
    }
}

/// Whether JSON text has a number with a fraction or an exponent. This spares most bodies a second
/// parse.
fn has_float(mut text: &[u8]) -> bool {
    let mut is_quoted = false;
    loop {
        text = match text {
            [b'\\', _, rest @ ..] => rest,
            [b'0'..=b'9', b'.' | b'e' | b'E', ..] if !is_quoted => return true,
            [byte, rest @ ..] => {
                is_quoted ^= *byte == b'"';
                rest
            }
            [] => return false,
        };
    }
}

fn restore_floats(sent: &Value, kept: &mut Value) {
    match (sent, &mut *kept) {
        (Value::Object(sent), Value::Object(map)) => {
            for (key, kept) in map {
                restore_floats(sent.get(key).unwrap_or(&NULL), kept);
            }
        }
        (Value::Array(sent), Value::Array(items)) => {
            for (sent, kept) in sent.iter().zip(items) {
                restore_floats(sent, kept);
            }
        }
        (_, kept) if sent.is_f64() && sent.as_f64() == kept.as_f64() => kept.clone_from(sent),
        _ => {}
    }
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
        (self.lost_metadata(object).iter()).any(|place| {
            matches!(place.first(), Some(Segment::Key(key)) if !ignored.contains(&key.as_str()))
        })
    }

    /// Makes floats again of the whole numbers that were sent as floats to a custom resource. They
    /// are stored as integers, but until then they differ from those and fail CEL's rules.
    pub(super) fn restore_floats(&self, object: &mut Value) {
        // YAML and applied bodies reach Go as JSON that has lost the difference.
        if self.cx.resource.custom
            && !self.sent.media_type.ends_with("yaml")
            && has_float(self.sent.body)
        {
            self.sent.restore_floats(object);
        }
    }

    /// The faults that `validate` finds. Where they quote the object, they show its empty lists and
    /// maps as they were sent.
    pub(super) fn faults(
        &self,
        object: &Value,
        validate: &dyn Fn(&Value) -> Vec<FieldError>,
    ) -> Vec<FieldError> {
        let mut faults = validate(object);
        let quotes = |fault: &FieldError| {
            fault.detail.contains("\n@@ ")
                || (fault.value.as_ref())
                    .is_some_and(|it| it == "null" || it.starts_with(['{', '[']))
        };
        if self.cx.emptied.borrow().is_empty() || !faults.iter().any(quotes) {
            return faults;
        }
        let mut as_sent = object.clone();
        self.cx.emptied.borrow().restore("", &mut as_sent);
        let mut quoting = validate(&as_sent);
        for fault in faults.iter_mut().filter(|fault| quotes(fault)) {
            let is_same = |other: &FieldError| {
                other.field == fault.field
                    && other.detail.lines().next() == fault.detail.lines().next()
            };
            if let Some(position) = quoting.iter().position(is_same) {
                *fault = quoting.remove(position);
            }
        }
        faults
    }

    /// The texts that a written object's raw fields come from. A merge patch sorts what it sets, and
    /// the other patches of maps sort all.
    pub(super) fn sources<'s>(&'s self, stored: Option<&'s Object>) -> [&'s [u8]; 2] {
        let stored = stored.map_or(&[][..], |stored| &stored.json);
        match self.sent.media_type {
            _ if !self.cx.subresource.is_empty() => [stored, self.sent.body],
            patch::MERGE => [stored, &[]],
            patch::STRATEGIC | patch::APPLY | YAML => [&[], &[]],
            _ => [self.sent.body, stored],
        }
    }

    /// Whether an apply stores metadata in a custom resource that no read then shows. A conversion
    /// to the stored version drops it.
    pub(super) fn stores_empty_metadata(&self, object: &Value) -> bool {
        self.cx.subresource.is_empty()
            && self.cx.resource.version == self.target.storage.version
            && !self.lost_metadata(object).is_empty()
    }

    /// The places of the resources, the object itself or embedded ones, whose applied metadata has
    /// an empty or null value that decoding drops.
    fn lost_metadata(&self, object: &Value) -> Vec<Vec<Segment>> {
        let mut places = Vec::new();
        let Some(root) = self
            .cx
            .resource
            .schema
            .structural()
            .filter(|_| self.sent.applies)
        else {
            return places;
        };
        let body = String::from_utf8_lossy(self.sent.body);
        if body.starts_with('{')
            && !["{}", "[]", "null", "\"\"", "{ ", "[ ", "{\n", "[\n"]
                .iter()
                .any(|it| body.contains(it))
        {
            return places;
        }
        root.visit(
            &self.sent.value(),
            &FieldPath::Root,
            &mut |node, sent, trail| {
                let is_root = matches!(trail, FieldPath::Root);
                let is_lost = |(key, value): (&String, &Value)| match is_root {
                    true => {
                        OWN_METADATA.contains(&key.as_str())
                            && is_zero(value)
                            && object["metadata"][key].is_null()
                    }
                    false => is_zero(value),
                };
                if (is_root || node.embedded) && sent.map("metadata").iter().any(is_lost) {
                    places.push(trail.segments());
                }
            },
        );
        places
    }
}
