//! The entries of `metadata.managedFields`.
//!
//! Follows `k8s.io/apimachinery/pkg/util/managedfields/internal/managedfields.go`.

use serde_json::{Map, Value};

use super::set::Set;
use crate::meta::status::{Status, quote};

/// The most entries of updaters. Beyond it, the oldest are merged under [`ANCIENT`].
const MAX_UPDATERS: usize = 10;
const ANCIENT: &str = "ancient-changes";

/// One manager's share of an object.
#[derive(Clone, Default)]
pub(super) struct Entry {
    pub manager: String,
    pub applies: bool,
    pub api_version: String,
    pub subresource: String,
    /// The time of the last write: RFC 3339 in UTC, so that it sorts as text, or empty.
    pub time: String,
    pub fields: Set,
}

impl Entry {
    /// What tells one manager from another. An applier is one manager in every version; an updater
    /// is one in each.
    pub(super) fn identity(&self) -> (&str, bool, &str, &str) {
        (
            &self.manager,
            !self.applies,
            if self.applies { "" } else { &self.api_version },
            &self.subresource,
        )
    }

    fn from_json(entry: &Value) -> Option<Entry> {
        let text = |key: &str| entry[key].as_str().unwrap_or_default().to_owned();
        let applies = entry["operation"] == "Apply";
        let valid =
            (applies || entry["operation"] == "Update") && entry["fieldsType"] == "FieldsV1";
        let fields = entry
            .get("fieldsV1")
            .map_or(Some(Set::default()), Set::from_json)?;
        let manager = text("manager");
        let api_version = text("apiVersion");
        let subresource = text("subresource");
        let time = text("time");
        (valid && !api_version.is_empty()).then_some(Entry {
            manager,
            applies,
            api_version,
            subresource,
            time,
            fields,
        })
    }

    fn into_json(self) -> Value {
        let texts = [
            ("manager", self.manager),
            (
                "operation",
                if self.applies { "Apply" } else { "Update" }.into(),
            ),
            ("apiVersion", self.api_version),
            ("time", self.time),
            ("fieldsType", "FieldsV1".into()),
            ("subresource", self.subresource),
        ];
        let mut entry = Map::new();
        for (key, text) in texts.into_iter().filter(|(_, text)| !text.is_empty()) {
            entry.insert(key.into(), text.into());
        }
        entry.insert("fieldsV1".into(), self.fields.into_json());
        entry.into()
    }

    /// The manager, as a conflict names it.
    fn describe(&self) -> String {
        let mut text = quote(&self.manager);
        if !self.subresource.is_empty() {
            text += &format!(" with subresource {}", quote(&self.subresource));
        }
        if self.applies {
            text
        } else {
            format!("{text} using {}", self.api_version)
        }
    }
}

/// Reads a list of `managedFields`. `None` if any entry is malformed.
pub(super) fn read(entries: &Value) -> Option<Vec<Entry>> {
    let mut all: Vec<Entry> = Vec::new();
    for entry in entries.as_array().into_iter().flatten() {
        let entry = Entry::from_json(entry)?;
        take(&mut all, &entry);
        all.push(entry);
    }
    Some(all)
}

/// Checks a list of `managedFields`. The error is Go's text.
pub fn validate(entries: &Value) -> Result<(), String> {
    for (index, entry) in entries.as_array().into_iter().flatten().enumerate() {
        let text = |key: &str| entry[key].as_str().unwrap_or_default();
        return Err(match text("fieldsType") {
            _ if Entry::from_json(entry).is_some() => continue,
            _ if !matches!(text("operation"), "Apply" | "Update") => {
                "operation must be `Apply` or `Update`".into()
            }
            _ if text("apiVersion").is_empty() => "apiVersion must not be empty".into(),
            "" => format!("missing fieldsType in managed fields entry {index}"),
            "FieldsV1" => format!("error decoding versioned set from managed fields entry {index}"),
            other => format!(
                "invalid fieldsType {} in managed fields entry {index}",
                quote(other)
            ),
        });
    }
    Ok(())
}

/// Removes the entry of the same manager as `like`.
pub(super) fn take(entries: &mut Vec<Entry>, like: &Entry) -> Option<Entry> {
    entries
        .iter()
        .position(|entry| entry.identity() == like.identity())
        .map(|position| entries.remove(position))
}

pub(super) fn detach(object: &mut Value) -> Value {
    let metadata = object.get_mut("metadata").and_then(Value::as_object_mut);
    metadata
        .and_then(|metadata| metadata.remove("managedFields"))
        .unwrap_or_default()
}

/// Replaces an object's `managedFields`.
pub(super) fn write(mut entries: Vec<Entry>, object: &mut Value) {
    detach(object);
    entries.retain(|entry| !entry.fields.is_empty());
    entries.sort_by(|a, b| {
        (!a.applies, &a.time, a.identity()).cmp(&(!b.applies, &b.time, b.identity()))
    });
    if let (Value::Object(object), false) = (object, entries.is_empty())
        && let Value::Object(metadata) = object
            .entry("metadata")
            .or_insert_with(|| Map::new().into())
    {
        metadata.insert(
            "managedFields".into(),
            entries.into_iter().map(Entry::into_json).collect(),
        );
    }
}

pub(super) fn cap_updaters(entries: &mut Vec<Entry>) {
    let mut excess = entries
        .iter()
        .filter(|entry| !entry.applies)
        .count()
        .saturating_sub(MAX_UPDATERS);
    if excess == 0 {
        return;
    }
    entries.sort_by(|a, b| (&a.time, a.identity()).cmp(&(&b.time, b.identity())));
    let mut kept: Vec<Entry> = Vec::new();
    for entry in entries.drain(..) {
        let oldest = kept
            .iter_mut()
            .find(|older| !older.applies && older.api_version == entry.api_version);
        match oldest.filter(|_| excess > 0 && !entry.applies) {
            Some(bucket) => {
                bucket.manager = ANCIENT.into();
                bucket.subresource = String::new();
                bucket.time = entry.time;
                bucket.fields.add(entry.fields);
                excess -= 1;
            }
            None => kept.push(entry),
        }
    }
    for mut entry in kept {
        entry
            .fields
            .add(take(entries, &entry).unwrap_or_default().fields);
        entries.push(entry);
    }
}

/// The 409 for an apply that would change the fields of these entries.
pub(super) fn conflict(mut entries: Vec<Entry>) -> Status {
    entries.sort_by(|a, b| a.identity().cmp(&b.identity()));
    let all: Vec<_> = entries
        .iter()
        .map(|entry| (entry.describe(), entry.fields.paths()))
        .collect();
    let count: usize = all.iter().map(|(_, paths)| paths.len()).sum();
    let message = match &all[..] {
        [(manager, paths)] if count == 1 => {
            format!(
                "Apply failed with 1 conflict: conflict with {manager}: {}",
                paths[0]
            )
        }
        _ => {
            let lists = all.iter().map(|(manager, paths)| {
                format!("conflicts with {manager}:\n- {}", paths.join("\n- "))
            });
            format!(
                "Apply failed with {count} conflicts: {}",
                lists.collect::<Vec<_>>().join("\n")
            )
        }
    };
    let causes = all
        .iter()
        .flat_map(|(manager, paths)| paths.iter().map(move |path| (manager, path)));
    causes.fold(
        Status::new(409, "Conflict", message),
        |status, (manager, path)| {
            status.with_cause(
                "FieldManagerConflict",
                format!("conflict with {manager}"),
                path,
            )
        },
    )
}
