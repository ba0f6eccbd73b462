//! Snapshots: the operator's writes and the resulting objects, written for a reviewer.
//!
//! The objects part is canonical. Two runs give the same one whenever they differ only in random
//! text, in times, and in what a server or a kubelet fills in. Exploration compares end states in
//! the same form.

mod clean;
mod clock;
pub(crate) mod describe;
mod diff;
mod drawn;
mod file;
mod mask;
mod older;
mod paths;
mod status;
pub(crate) mod supplied;
mod yaml;

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

pub use self::file::SnapshotMode;
pub(crate) use self::{
    clean::{NOT_READY_TAINT, is_bookkeeping, remove_path},
    clock::Clocks,
    diff::diff,
    drawn::Drawn,
    file::{Taken, is_foreign, write_atomically},
    mask::{Masker, Purpose},
    paths::{path, snapshot_folder, snapshot_path},
};
use crate::model::json::{self, meta};

/// An object or a stand-in, cleaned but not yet masked.
pub(crate) struct Document {
    title: String,
    /// The object's uid, or empty for a stand-in.
    uid: String,
    body: Value,
}

impl Document {
    /// The document of an object. `cluster` is empty for the scenario's own, and `home` is the
    /// scenario's namespace.
    pub fn of_object(cluster: &str, object: &Value, home: &str, drawn: &Drawn) -> Self {
        let mut title = json::title(object, home);
        if !cluster.is_empty() {
            title = format!("{title} in {cluster}");
        }
        Self {
            title,
            uid: meta(object, "uid").to_owned(),
            body: clean::object(object, drawn),
        }
    }

    pub fn of_service(name: &str, state: Value) -> Self {
        Self {
            title: format!("stand-in {name}"),
            uid: String::new(),
            body: state,
        }
    }

    /// Puts the lists whose order means nothing into one order.
    pub fn sort_keyed_lists(&mut self, schema: &understudy_apiserver::internal::schema::Schema) {
        schema.sort_keyed_lists(&mut self.body);
    }

    /// Takes out the fields at dotted paths. A `None` among them takes out the whole document.
    pub fn without<'p>(mut self, paths: impl Iterator<Item = Option<&'p str>>) -> Option<Self> {
        for path in paths {
            clean::remove_path(&mut self.body, path?);
        }
        Some(self)
    }
}

/// Masked documents, each with its title, in order.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct State(Vec<(String, Value)>);

impl State {
    pub fn to_yaml(&self) -> String {
        self.0
            .iter()
            .map(|(title, body)| yaml::entry(title, body))
            .collect::<Vec<_>>()
            .join("\n")
    }

    /// The state with the parts of each condition's `reason` and `message` in one order. An operator
    /// that sums up several conditions in one joins them in the order in which they arose.
    pub fn with_sorted_conditions(&self) -> Self {
        let mut sorted = self.clone();
        let lists = (sorted.0.iter_mut())
            .filter_map(|(_, body)| body.pointer_mut("/status/conditions")?.as_array_mut());
        for condition in lists.flatten() {
            for (field, separators) in [("reason", &[','][..]), ("message", &['\n', ';'])] {
                if let Some(Value::String(text)) = condition.get_mut(field) {
                    let mut parts: Vec<_> = text.split(separators).map(str::trim).collect();
                    parts.sort_unstable();
                    *text = parts.join("\n");
                }
            }
        }
        sorted
    }

    /// Each field that differs: its document's title, its path (empty for the whole document), and
    /// both values.
    pub fn differences(&self, other: &Self) -> Vec<(String, String, String, String)> {
        let sides =
            [self, other].map(|state| state.0.iter().rev().map(|(title, body)| (title, body)));
        let sides = sides.map(BTreeMap::from_iter);
        let titles: BTreeSet<_> = sides.iter().flat_map(BTreeMap::keys).copied().collect();
        let mut found = Vec::new();
        for title in titles {
            let mut report =
                |path: &str, old, new| found.push((title.clone(), path.to_owned(), old, new));
            match sides.each_ref().map(|bodies| bodies.get(title)) {
                [Some(old), Some(new)] => {
                    json::differences("", old, new, &mut |path, old, new| {
                        report(path, json::show(old), json::show(new))
                    });
                }
                [None, _] => report("", "absent".into(), "present".into()),
                [_, None] => report("", "present".into(), "absent".into()),
            }
        }
        found
    }
}

pub(crate) fn object_diff(old: Option<&Value>, new: Option<&Value>) -> String {
    let [old, new] = [old, new].map(|object| object.map(yaml::document).unwrap_or_default());
    diff(&old, &new)
}
