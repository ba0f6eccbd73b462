//! Fails a step whose write the cluster answers with success, and ignores in whole or in part.

use serde_json::Value;

use crate::{
    engine::{Engine, Flow},
    model::{
        Location,
        json::{self, join, sorted, text},
        outcome::{Failure, FailureKind},
    },
    scenario::{
        Kind,
        matching::is_same_scalar,
        shape::{Shape, Side, Type, is_zero},
    },
};

/// The fields that identify an object, or that the server moves elsewhere.
const UNCOMPARED: [&str; 6] = [
    "apiVersion",
    "kind",
    "metadata.namespace",
    "metadata.resourceVersion",
    "metadata.managedFields",
    "stringData",
];

/// The fields that the server keeps even when it is asked to remove them.
const IRREMOVABLE: [&str; 4] = [
    "metadata.creationTimestamp",
    "metadata.deletionTimestamp",
    "metadata.generation",
    "metadata.uid",
];

/// A write of the scenario that the cluster took.
pub(super) struct Write<'a> {
    pub kind: &'a Kind,
    pub cluster: usize,
    pub asked: &'a Value,
    /// Whether `asked` is a merge patch, and not a manifest.
    pub is_patch: bool,
    /// The object before the write; null for a create.
    pub before: &'a Value,
    pub after: &'a Value,
}

impl Write<'_> {
    /// Fails if the cluster ignored a field of a write. A write that asks for what is already there
    /// passes.
    pub(super) fn check_effect(&self, engine: &Engine<'_>, at: &Location) -> Flow {
        let shape = engine.scenario.kinds.shape(self.kind, Side::Stored);
        let Some((path, asked)) =
            self.first_ignored("", [self.asked, self.before, self.after], &shape)
        else {
            return Ok(());
        };
        let is_status = is_in_status(&path);
        // A mutating webhook or policy may undo on purpose what a user asks for.
        if !is_status
            && engine.clusters[self.cluster]
                .objects()
                .any(|object| text(&object["kind"]).starts_with("Mutating"))
        {
            return Ok(());
        }
        let title = json::title(self.after, &engine.scenario.namespace);
        let message = format!("the cluster ignored `{path}` in this write to {title}");
        let help = if asked.is_object() {
            "an empty map in a merge patch changes nothing; `null` removes a field"
        } else if is_status {
            "a status is written by a `status` step, or stands under `given`"
        } else {
            "the server sets or drops this field itself"
        };
        Err(Failure::new(FailureKind::Step, at, message)
            .with_help(help)
            .into())
    }

    /// The path of the first field that did not become what was asked, and what that was.
    ///
    /// The server may amend a value, so only a field that stays as it was counts, or the status
    /// that a new object gets.
    fn first_ignored<'v>(
        &self,
        path: &str,
        [asked, before, after]: [&'v Value; 3],
        shape: &Shape,
    ) -> Option<(String, &'v Value)> {
        if let Value::Object(fields) = asked {
            let means_to_clear = self.is_patch
                && fields.is_empty()
                && (path == "status" || matches!(shape, Shape::Map(..)));
            if means_to_clear && after.as_object().is_some_and(|kept| !kept.is_empty()) {
                return Some((path.to_owned(), asked));
            }
            let is_overridden =
                |key: &str| path == "data" && !self.asked["stringData"][key].is_null();
            return sorted(fields)
                .into_iter()
                .filter(|(key, _)| !is_overridden(key))
                .find_map(|(key, field)| {
                    let path = Some(join(path, key))
                        .filter(|path| !UNCOMPARED.contains(&path.as_str()))?;
                    self.first_ignored(&path, [field, &before[key], &after[key]], shape.under(key))
                });
        }
        let is_unmoved = before == after || (is_in_status(path) && before.is_null());
        // An empty value mostly asks for the default, and generated manifests carry a status full
        // of them.
        let is_ignored = if is_empty(asked) {
            let is_finalizing = self.kind.kind == "Namespace" && path == "spec.finalizers";
            let is_meant = is_finalizing
                || IRREMOVABLE.contains(&path)
                || (is_in_status(path) && *asked == false);
            is_meant && before == after && !is_empty(after)
        } else {
            is_unmoved && !is_kept(asked, after, shape)
        };
        is_ignored.then(|| (path.to_owned(), asked))
    }
}

fn is_in_status(path: &str) -> bool {
    path.split('.').next() == Some("status")
}

/// The fields of a manifest that the `last` one for its object did not ask for already.
pub(super) fn newly_asked(manifest: &Value, last: &Value) -> Value {
    let Value::Object(fields) = manifest else {
        return manifest.clone();
    };
    let changed = fields.iter().filter(|(key, field)| last[key] != **field);
    changed
        .map(|(key, field)| (key.as_str(), newly_asked(field, &last[key])))
        .collect()
}

fn is_empty(value: &Value) -> bool {
    value.is_null() || is_zero(value) || value.as_array().is_some_and(Vec::is_empty)
}

/// Whether `stored` is `asked`, in the server's spelling and with its defaults.
fn is_kept(asked: &Value, stored: &Value, shape: &Shape) -> bool {
    match (asked, stored) {
        (Value::Object(fields), _) => fields
            .iter()
            .all(|(key, field)| is_kept(field, &stored[key], shape.under(key))),
        (Value::Array(wanted), _) => {
            let items = json::items(stored);
            let may_grow = wanted.iter().all(Value::is_object);
            let is_there = |(at, wanted)| {
                items
                    .get(at)
                    .into_iter()
                    .chain(items)
                    .any(|item| is_kept(wanted, item, shape.inside()))
            };
            (may_grow || items.len() <= wanted.len()) && wanted.iter().enumerate().all(is_there)
        }
        _ if asked.is_null() || is_zero(asked) => true,
        (Value::String(asked), Value::String(stored)) if asked != stored => {
            match shape.scalar().map(|scalar| scalar.of) {
                Some(Type::Time) => second(asked).is_some_and(|time| second(stored) == Some(time)),
                Some(Type::Base64) => asked.replace(['\r', '\n'], "") == *stored,
                _ => is_same_scalar(&asked.as_str().into(), &stored.as_str().into(), shape),
            }
        }
        _ => is_same_scalar(asked, stored, shape),
    }
}

fn second(time: &str) -> Option<i64> {
    time.parse::<jiff::Timestamp>()
        .ok()
        .map(jiff::Timestamp::as_second)
}
