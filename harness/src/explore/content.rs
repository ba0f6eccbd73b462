//! What a write or a watch event changes, in words that are the same in every run.
//!
//! Each change is one short text, such as `status.phase=Ready`, `spec.image=#3fa2` or
//! `-metadata.finalizers[]`. Times, messages and the order of lists are left out. The texts go into
//! replay files, and a password may be sent before any Secret holds it, so a string is shown only
//! if it is a word in a status. Any other is masked and reduced to two bytes of a digest.

use std::collections::BTreeSet;

use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::{
    engine::Engine,
    model::{
        RequestSummary,
        json::{self, items, meta, text},
    },
    snapshot::Masker,
};

/// The most changes that name one write.
const MOST_CHANGES: usize = 24;

/// The length of the longest string whose value counts.
const LONGEST_VALUE: usize = 256;

/// A whole number from here on is taken for a time or a random number.
const LARGEST_NUMBER: u64 = 100_000;

/// The fields that a client sends back without meaning to change them.
const BOOKKEEPING: [&str; 9] = [
    "apiVersion",
    "kind",
    "metadata.creationTimestamp",
    "metadata.generation",
    "metadata.managedFields",
    "metadata.name",
    "metadata.namespace",
    "metadata.resourceVersion",
    "metadata.uid",
];

/// The path of a change, without its value.
pub(super) fn path_of(change: &str) -> &str {
    let path = change.strip_prefix('-').unwrap_or(change);
    path.split_once('=').map_or(path, |(path, _)| path)
}

/// Whether the server is about to refuse a write for the state of its object: the object exists
/// already, is gone, or has changed since the operator read it.
pub(super) fn is_out_of_date(engine: &Engine<'_>, request: &RequestSummary) -> bool {
    let is_known = request.service.is_none() && engine.kind_of(request).is_some();
    if !request.writes || !is_known || request.name.is_empty() || request.is_event() {
        return false;
    }
    let body = &request.body;
    let is_create = request.verb == "create" && request.subresource.is_empty();
    let Some(stored) = engine.stored_for(request) else {
        let is_apply = request.verb == "patch" && body["kind"].is_string();
        return !(is_create || (is_apply && request.subresource.is_empty()));
    };
    let is_stale = |field: &str| {
        let operations = items(body)
            .iter()
            .filter(|operation| text(&operation["path"]).strip_prefix("/metadata/") == Some(field));
        [&body["metadata"][field], &body["preconditions"][field]]
            .into_iter()
            .chain(operations.map(|operation| &operation["value"]))
            .any(|sent| !text(sent).is_empty() && text(sent) != meta(&stored, field))
    };
    is_create || is_stale("resourceVersion") || is_stale("uid")
}

/// What a write is about to change.
pub(super) fn of_write(engine: &Engine<'_>, request: &RequestSummary) -> BTreeSet<String> {
    let mut changes = Changes::new(engine, request.resource == "secrets");
    let body = &request.body;
    let stored = engine
        .stored_for(request)
        .filter(|_| request.service.is_none());
    let stored = stored.as_deref().unwrap_or(&Value::Null);
    match (request.verb.as_str(), request.subresource.as_str()) {
        _ if request.service.is_some() => changes.compare("", &Value::Null, body),
        _ if request.is_event() => {
            let gist = json::event_gist(if stored.is_null() { body } else { stored });
            for key in ["reason", "object"] {
                changes.compare(key, &Value::Null, &gist[key]);
            }
        }
        ("create", "") => {
            for key in ["generateName", "labels"] {
                let path = json::join("metadata", key);
                changes.compare(&path, &Value::Null, &body["metadata"][key]);
            }
        }
        ("update", "") => changes.compare("", stored, body),
        ("update", "status") => changes.compare("status", &stored["status"], &body["status"]),
        ("patch", _) if body.is_array() => changes.json_patch(stored, items(body)),
        ("patch" | "update", _) => changes.merge_patch("", stored, body),
        _ => {}
    }
    changes.found
}

/// What changed between two versions of an object.
pub(super) fn of_change(engine: &Engine<'_>, old: &Value, new: &Value) -> BTreeSet<String> {
    let mut changes = Changes::new(engine, new["kind"] == "Secret");
    changes.compare("", old, new);
    changes.found
}

/// The changes that name a write: the first of those that are not at a path in `varies`.
pub(super) fn without(changes: BTreeSet<String>, varies: &[String]) -> Vec<String> {
    changes
        .into_iter()
        .filter(|change| !varies.iter().any(|path| path == path_of(change)))
        .take(MOST_CHANGES)
        .collect()
}

struct Changes<'e> {
    engine: &'e Engine<'e>,
    masker: Masker<'e>,
    is_secret: bool,
    found: BTreeSet<String>,
}

impl<'e> Changes<'e> {
    fn new(engine: &'e Engine<'e>, is_secret: bool) -> Self {
        Self {
            engine,
            masker: engine.masker(),
            is_secret,
            found: BTreeSet::new(),
        }
    }

    fn compare(&mut self, path: &str, old: &Value, new: &Value) {
        if old == new || BOOKKEEPING.contains(&path) {
            return;
        }
        match (old, new) {
            (_, Value::Object(_)) | (Value::Object(_), Value::Null) => {
                let maps = [old, new].into_iter().filter_map(Value::as_object);
                for key in maps.flat_map(|map| map.keys()).collect::<BTreeSet<_>>() {
                    self.compare(&json::join(path, key), &old[key], &new[key]);
                }
            }
            (_, Value::Array(_)) | (Value::Array(_), Value::Null) => {
                self.compare_items(path, items(old), items(new), true);
            }
            _ => self.note(path, old, new),
        }
    }

    /// Compares lists whatever their order. Unless `is_whole`, `new` is a patch that need not
    /// mention what stays.
    fn compare_items(&mut self, path: &str, old: &[Value], new: &[Value], is_whole: bool) {
        let place = |item: &Value| format!("{path}[{}]", key_of(item).unwrap_or_default());
        for item in new.iter().filter(|item| !old.contains(item)) {
            let before = namesake(item, old).unwrap_or(&Value::Null);
            if is_whole {
                self.compare(&place(item), before, item);
            } else {
                self.merge_patch(&place(item), before, item);
            }
        }
        for item in old.iter().filter(|item| is_whole || !item.is_object()) {
            if !new.contains(item) && namesake(item, new).is_none() {
                let place = self.masker.blank(&place(item));
                self.found.insert(format!("-{place}"));
            }
        }
    }

    /// Compares the fields that a merge patch, a strategic one or an apply mentions.
    fn merge_patch(&mut self, path: &str, old: &Value, patch: &Value) {
        match patch {
            _ if BOOKKEEPING.contains(&path) => {}
            Value::Object(fields) => {
                let is_order = |key: &str| key.starts_with("$setElementOrder/");
                for (key, field) in fields.iter().filter(|(key, _)| !is_order(key)) {
                    self.merge_patch(&json::join(path, key), &old[key], field);
                }
            }
            Value::Array(list) if !list.is_empty() => {
                self.compare_items(path, items(old), list, false);
            }
            _ => self.compare(path, old, patch),
        }
    }

    fn json_patch(&mut self, stored: &Value, operations: &[Value]) {
        for operation in operations.iter().filter(|one| one["op"] != "test") {
            let pointer = text(&operation["path"]);
            let mut path = String::new();
            for key in pointer.split('/').skip(1) {
                path = if key == "-" || key.parse::<usize>().is_ok() {
                    path + "[]"
                } else {
                    json::join(&path, &key.replace("~1", "/").replace("~0", "~"))
                };
            }
            let old = stored.pointer(pointer).unwrap_or(&Value::Null);
            self.compare(&path, old, &operation["value"]);
        }
    }

    /// Notes the change of one scalar, unless it may differ between runs that mean the same.
    fn note(&mut self, path: &str, old: &Value, new: &Value) {
        let key = path.rsplit('.').next().unwrap_or(path);
        if key.eq_ignore_ascii_case("message") {
            return;
        }
        let Some(value) = self.shown(path, key, if new.is_null() { old } else { new }) else {
            return;
        };
        let is_plain = |byte: u8| byte.is_ascii_alphabetic() || byte == b'.';
        let path = if path.bytes().all(is_plain) {
            self.engine.history.secrets.scrub(path).into_owned()
        } else {
            self.masker.blank(path).replace('=', "~")
        };
        self.found.insert(if new.is_null() {
            format!("-{path}")
        } else {
            format!("{path}={value}")
        });
    }

    /// A scalar as a change shows it, or `None` for a time.
    fn shown(&mut self, path: &str, key: &str, value: &Value) -> Option<String> {
        let string = match value {
            Value::String(string) if !self.is_secret && string.len() <= LONGEST_VALUE => string,
            Value::String(_) => return Some("#".into()),
            Value::Number(number) => {
                let whole = number.as_i64()?;
                return (whole.unsigned_abs() < LARGEST_NUMBER).then(|| whole.to_string());
            }
            other => return Some(other.to_string()),
        };
        let string = self.engine.history.secrets.scrub_field(key, string);
        let masked = self.masker.blank(&string);
        let is_word = masked.starts_with(|c: char| c.is_ascii_uppercase())
            && masked.bytes().all(|byte| byte.is_ascii_alphabetic());
        if masked == "<time>" {
            None
        } else if is_word && (path.starts_with("status.") || path == "reason") {
            Some(masked)
        } else {
            // Digits in text are mostly counts, durations and resourceVersions.
            let digest = Sha256::digest(masked.replace(|c: char| c.is_ascii_digit(), ""));
            Some(format!("#{:02x}{:02x}", digest[0], digest[1]))
        }
    }
}

/// What tells an item from the others of its list.
fn key_of(item: &Value) -> Option<&str> {
    item["name"].as_str().or(item["type"].as_str())
}

fn namesake<'v>(item: &Value, list: &'v [Value]) -> Option<&'v Value> {
    let key = key_of(item)?;
    list.iter().find(|other| key_of(other) == Some(key))
}
