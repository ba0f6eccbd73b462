//! Ownership of the replica count, as the `scale` subresource shows and changes it.
//!
//! Follows `k8s.io/apimachinery/pkg/util/managedfields/scalehandler.go`.

use serde_json::Value;

use super::managers::{self, Entry};
use super::set::Set;
use crate::meta::json::Json;

const REPLICAS: &str = "spec.replicas";

fn entries(object: &Value) -> Vec<Entry> {
    managers::read(&object["metadata"]["managedFields"]).unwrap_or_default()
}

fn owns(entry: &Entry, path: &str) -> bool {
    !entry.fields.intersection(&Set::path(path)).is_empty()
}

/// Gives `scale` the `managedFields` that its parent has for the replicas. `path_in` gives their
/// dotted path in the version of an `apiVersion`, if that can be scaled.
pub fn to_scale<'p>(parent: &Value, path_in: &dyn Fn(&str) -> Option<&'p str>, scale: &mut Value) {
    let mut shown = entries(parent);
    shown.retain(|entry| path_in(&entry.api_version).is_some_and(|path| owns(entry, path)));
    for entry in &mut shown {
        entry.fields = Set::path(REPLICAS);
        // Conflicts name an updater by the version in which it wrote.
        if entry.applies {
            entry.api_version = scale.str("apiVersion").into();
        }
    }
    managers::write(shown, scale);
}

/// Carries the `managedFields` of a written `scale` back to its parent.
pub fn from_scale<'p>(
    scale: &Value,
    path_in: &dyn Fn(&str) -> Option<&'p str>,
    parent: &mut Value,
) {
    let replicas = |api_version: &str| path_in(api_version).map(Set::path).unwrap_or_default();
    let mut all = entries(parent);
    let mut owners = entries(scale);
    owners.retain(|owner| owns(owner, REPLICAS));
    for entry in &mut all {
        // The real server recognizes only appliers. An updater's share comes back as an entry of
        // its own.
        if !entry.applies || managers::take(&mut owners, entry).is_none() {
            entry.fields.subtract(&replicas(&entry.api_version));
        }
    }
    let api_version = parent.str("apiVersion");
    all.extend(owners.into_iter().map(|owner| Entry {
        api_version: api_version.into(),
        fields: replicas(api_version),
        time: String::new(),
        ..owner
    }));
    managers::write(all, parent);
}
