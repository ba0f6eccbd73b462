//! Field ownership: `managedFields` and server-side apply.
//!
//! Follows `k8s.io/apimachinery/pkg/util/managedfields/internal/fieldmanager.go` and
//! `sigs.k8s.io/structured-merge-diff/v6/merge/update.go`.

mod managers;
mod merge;
mod scale;
mod set;
mod versions;
mod walk;

use std::borrow::Cow;

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::meta::clock::format_time;
use crate::meta::status::{Result, Status};
use crate::meta::version::split_api_version;
use crate::schema::{Decoded, Emptied, Schema, go, typed};
use managers::Entry;
pub use managers::validate;
pub use scale::{from_scale, to_scale};
use set::Set;
use versions::Differences;
pub use versions::OtherVersions;
use walk::Difference;

const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";
/// The fields that the server manages, and so nobody owns.
const UNOWNED: [&str; 8] = [
    "name",
    "namespace",
    "creationTimestamp",
    "selfLink",
    "uid",
    "generation",
    "managedFields",
    "resourceVersion",
];

/// Who writes, and through what.
#[derive(Clone, Copy)]
pub struct Writer<'a> {
    pub schema: &'a Schema,
    pub api_version: &'a str,
    pub kind: &'a str,
    pub manager: &'a str,
    pub subresource: &'a str,
    pub now: Timestamp,
    /// Dotted paths that this write cannot change, and so does not come to own.
    pub ignored: &'a [&'a str],
    /// The versions of a custom resource, in which other owners may have written.
    pub versions: Option<&'a dyn OtherVersions>,
}

impl Writer<'_> {
    /// Records a create, update or patch in `new`'s `managedFields`. Call it after defaulting and
    /// before admission.
    pub fn track(&self, old: Option<&Value>, new: &mut Value) {
        let sent = managers::detach(new);
        let stored = old.map_or(&Value::Null, |old| &old["metadata"]["managedFields"]);
        let mut entries = match sent
            .as_array()
            .filter(|_| self.subresource.is_empty())
            .map(Vec::as_slice)
        {
            Some([]) => Vec::new(),
            Some([only]) if *only == json!({}) => Vec::new(),
            Some(_) => self
                .read(&sent)
                .or_else(|| self.read(stored))
                .unwrap_or_default(),
            None => self.read(stored).unwrap_or_default(),
        };
        // An object whose ownership was forgotten is not tracked again until someone applies to it.
        if old.is_none() || !entries.is_empty() {
            let is_untyped = self.ignores_wrong_type(old, new)
                || old.is_some_and(|old| {
                    !entries.is_empty() && self.check_live(old, &entries).is_err()
                });
            self.forget_other_group(&mut entries);
            let old = old.map_or_else(|| Cow::Owned(self.empty()), Cow::Borrowed);
            let differences = self
                .in_other_versions(&old, &entries)
                .and_then(|elsewhere| self.differences((&old, &elsewhere), new, &entries));
            match differences {
                Ok(differences) if !differences.own.unkeyed && !is_untyped => {
                    self.record_update(&mut entries, differences)
                }
                _ => entries.clear(),
            }
        }
        managers::write(entries, new);
    }

    /// Whether a part of a custom resource that the write ignores has a value of the wrong type.
    /// No validation sees it, but it keeps the real server from tracking the object.
    fn ignores_wrong_type(&self, old: Option<&Value>, new: &Value) -> bool {
        let Some(root) = self
            .schema
            .root()
            .object()
            .filter(|_| self.schema.is_custom())
        else {
            return false;
        };
        let mut errors = Vec::new();
        for &name in self.ignored.iter().filter(|name| **name != "metadata") {
            if let Some(of) = root
                .child(name)
                .filter(|_| old.is_none_or(|old| old[name] != new[name]))
            {
                merge::check(of, &new[name], &mut Vec::new(), &mut errors);
            }
        }
        errors.iter().any(|error| error.contains(": expected "))
    }

    /// Drops the owners that wrote an Event through its other API group. The real server takes
    /// their version for one that is gone.
    fn forget_other_group(&self, entries: &mut Vec<Entry>) {
        if self.kind == "Event" && !self.schema.is_custom() {
            entries.retain(|entry| entry.api_version == self.api_version);
        }
    }

    /// Merges an applied configuration into `live`. The result is decoded, but lacks the kind's
    /// defaults.
    pub fn apply(
        &self,
        live: Option<&Value>,
        mut applied: Value,
        force: bool,
    ) -> Result<(Value, Emptied)> {
        go::normalize_numbers(&mut applied);
        // Merging copies the defaults of list keys, long before the result is defaulted.
        if let Some(root) = self.schema.structural() {
            crate::schema::defaults::measure(root, &applied).map_err(Status::too_large)?;
        }
        self.check(&applied)?;
        let mut live = live.cloned().unwrap_or_else(|| self.empty());
        let mut entries = self.read(&managers::detach(&mut live)).unwrap_or_default();
        self.check_live(&live, &entries)?;
        if entries.is_empty() {
            let before = Entry {
                manager: "before-first-apply".into(),
                ..self.entry(false)
            };
            entries.push(Entry {
                fields: self.compare(&self.empty(), &live).changed,
                ..before
            });
        }
        self.forget_other_group(&mut entries);
        let elsewhere = self
            .in_other_versions(&live, &entries)
            .map_err(Status::untyped)?;
        let of = self.schema.root();
        let mut own = Entry {
            fields: walk::owned(of, &applied),
            ..self.entry(true)
        };
        self.ignored.iter().for_each(|path| own.fields.cut(path));
        let previous = managers::take(&mut entries, &own).unwrap_or_default();
        let mut merged = merge::merge(of, &live, &applied);
        if !previous.fields.is_empty() {
            merged = self
                .prune(&merged, &previous, entries.iter().chain([&own]))
                .map_err(|why| Status::untyped(format!("failed to prune fields: {why}")))?;
        }
        let differences = self
            .differences((&live, &elsewhere), &merged, &entries)
            .map_err(Status::untyped)?;
        if !force {
            self.refuse_conflicts(&entries, &differences, &live)?;
        }
        yield_fields(&mut entries, &differences);
        strip_unowned(&mut own.fields);
        entries.push(if merged == live {
            Entry {
                time: previous.time,
                ..own
            }
        } else {
            own
        });

        let Decoded {
            mut object,
            emptied,
            ..
        } = self
            .schema
            .convert(merged)
            .map_err(|why| self.unconvertible(&live, &applied, &why))?;
        if self.manager == "kubectl" {
            update_last_applied(&mut object, applied);
        }
        managers::write(entries, &mut object);
        Ok((object, emptied))
    }

    fn entry(&self, applies: bool) -> Entry {
        Entry {
            manager: self.manager.into(),
            applies,
            api_version: self.api_version.into(),
            subresource: self.subresource.into(),
            time: format_time(self.now),
            fields: Set::default(),
        }
    }

    fn read(&self, entries: &Value) -> Option<Vec<Entry>> {
        let mut entries = managers::read(entries)?;
        if self.schema.is_custom() {
            entries
                .iter_mut()
                .for_each(|entry| entry.fields.follow_schema(self.root(&entry.api_version)));
        }
        Some(entries)
    }

    /// The empty object that a create is compared with.
    fn empty(&self) -> Value {
        let mut empty = typed::zero(self.schema.root());
        empty["apiVersion"] = self.api_version.into();
        empty["kind"] = self.kind.into();
        empty
    }

    fn compare(&self, old: &Value, new: &Value) -> Difference {
        let mut difference = walk::compare(self.schema.root(), Some(old), Some(new));
        for set in [&mut difference.changed, &mut difference.removed] {
            self.ignored.iter().for_each(|path| set.cut(path));
            strip_unowned(set);
        }
        difference
    }

    fn record_update(&self, entries: &mut Vec<Entry>, differences: Differences) {
        yield_fields(entries, &differences);
        let difference = differences.own;
        if !difference.changed.is_empty() {
            let mut own = self.entry(false);
            own.fields = managers::take(entries, &own).unwrap_or_default().fields;
            own.fields.add(difference.changed);
            entries.push(own);
        }
        managers::cap_updaters(entries);
    }

    fn check(&self, applied: &Value) -> Result<()> {
        if applied["apiVersion"] != self.api_version || applied["kind"] != self.kind {
            return Err(Status::bad_request(format!(
                "invalid object type: {}",
                group_version_kind(applied)
            )));
        }
        if applied["metadata"]["managedFields"].is_array() {
            return Err(Status::bad_request("metadata.managedFields must be nil"));
        }
        merge::verdict(self.schema.root(), applied).map_err(|why| {
            Status::untyped(format!(
                "failed to create typed patch object ({}): {why}",
                identify(applied, applied)
            ))
        })
    }

    /// Fails on an object that has an item without keys. Only an apply of a null key stores one and
    /// leaves the owners in place.
    fn check_live(&self, live: &Value, entries: &[Entry]) -> Result<()> {
        let is_unowned = entries.is_empty();
        if !is_unowned
            && !entries
                .iter()
                .any(|entry| entry.applies && entry.fields.has_null_key())
        {
            return Ok(());
        }
        let mut errors = Vec::new();
        merge::check(self.schema.root(), live, &mut Vec::new(), &mut errors);
        let Some(why) = errors
            .iter()
            .find(|error| error.contains("omits all key fields"))
        else {
            return Ok(());
        };
        let object = identify(live, live);
        Err(Status::untyped(if is_unowned {
            format!(
                "failed to create manager for existing fields: failed to convert new object ({object}) to smd typed: {why}"
            )
        } else {
            format!("failed to create typed live object ({object}): {why}")
        }))
    }

    fn unconvertible(&self, live: &Value, applied: &Value, why: &str) -> Status {
        let object = identify(
            if applied["metadata"]["name"].is_string() {
                applied
            } else {
                live
            },
            applied,
        );
        let typed = format!(
            "unable to convert unstructured object to {}: ",
            group_version_kind(applied)
        );
        let step = if self.schema.is_custom() { "" } else { &typed };
        Status::untyped(format!(
            "failed to convert new object ({object}) to proper version: {step}{why}"
        ))
    }

    fn refuse_conflicts(
        &self,
        entries: &[Entry],
        differences: &Differences,
        live: &Value,
    ) -> Result<()> {
        let allowed = if self.manager == "kubectl" {
            self.applied_by_client(live)
        } else {
            None
        }
        .unwrap_or_default();
        let contested = |entry: &Entry| {
            let mut fields = entry
                .fields
                .intersection(&differences.seen_by(entry).changed);
            fields.subtract(&allowed);
            (!fields.is_empty()).then(|| Entry {
                fields,
                ..entry.clone()
            })
        };
        let conflicts: Vec<Entry> = entries.iter().filter_map(contested).collect();
        if conflicts.is_empty() {
            Ok(())
        } else {
            Err(managers::conflict(conflicts))
        }
    }

    /// What client-side `kubectl apply` set and nobody changed since: kubectl may take it without
    /// force.
    fn applied_by_client(&self, live: &Value) -> Option<Set> {
        let last: Value =
            serde_json::from_str(live["metadata"]["annotations"][LAST_APPLIED].as_str()?).ok()?;
        self.check(&last).ok()?;
        let mut fields = walk::owned(self.schema.root(), &last);
        let difference = walk::compare(self.schema.root(), Some(&last), Some(live));
        fields.subtract(&difference.changed);
        fields.subtract(&difference.removed);
        Some(fields)
    }
}

/// Takes changed and removed fields from their owners.
fn yield_fields(entries: &mut Vec<Entry>, differences: &Differences) {
    entries.retain_mut(|entry| {
        let difference = differences.seen_by(entry);
        entry.fields.subtract(&difference.changed);
        entry.fields.subtract(&difference.removed);
        !entry.fields.is_empty()
    });
}

fn strip_unowned(set: &mut Set) {
    set.member = false;
    set.cut("apiVersion");
    set.cut("kind");
    set.edit("f:metadata", |metadata| {
        metadata.member = false;
        UNOWNED.iter().for_each(|name| metadata.cut(name));
    });
}

fn group_version_kind(object: &Value) -> String {
    let (group, version) = split_api_version(object["apiVersion"].as_str().unwrap_or_default());
    format!(
        "{group}/{version}, Kind={}",
        object["kind"].as_str().unwrap_or_default()
    )
}

fn identify(named: &Value, typed: &Value) -> String {
    let text = |key: &str| named["metadata"][key].as_str().unwrap_or_default();
    format!(
        "{}/{}; {}",
        text("namespace"),
        text("name"),
        group_version_kind(typed)
    )
}

/// Keeps client-side apply's annotation current, so that a user can go back to it.
fn update_last_applied(object: &mut Value, mut applied: Value) {
    let Some(Value::String(last)) = object.pointer_mut(&format!(
        "/metadata/annotations/{}",
        LAST_APPLIED.replace('/', "~1")
    )) else {
        return;
    };
    if let Some(Value::Object(annotations)) = applied.pointer_mut("/metadata/annotations") {
        annotations.remove(LAST_APPLIED);
    }
    if !last.is_empty() {
        *last = go::marshal(&applied) + "\n";
    }
}

/// Puts the old times back into `new`'s `managedFields` if nothing else differs, so that the write
/// is a no-op.
pub fn keep_times(old: &Value, new: &mut Value) {
    let same_except = |a: &Value, b: &Value, key: &str| match (a, b) {
        (Value::Object(a), Value::Object(b)) => {
            let rest = |map: &serde_json::Map<_, _>| map.len() - usize::from(map.contains_key(key));
            rest(a) == rest(b)
                && a.iter()
                    .all(|(name, value)| name == key || b.get(name) == Some(value))
        }
        _ => false,
    };
    let before = &old["metadata"]["managedFields"];
    let after = &new["metadata"]["managedFields"];
    if let (Value::Array(old_entries), Value::Array(new_entries)) = (before, after)
        && old_entries.len() == new_entries.len()
        && same_except(old, new, "metadata")
        && same_except(&old["metadata"], &new["metadata"], "managedFields")
        && old_entries.iter().all(|entry| {
            new_entries
                .iter()
                .any(|other| same_except(entry, other, "time"))
        })
    {
        new["metadata"]["managedFields"] = before.clone();
    }
}
