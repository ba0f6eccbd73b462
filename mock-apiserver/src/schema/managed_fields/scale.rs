//! Ownership of the replica count, as the `scale` subresource shows and changes it.
//!
//! Follows `k8s.io/apimachinery/pkg/util/managedfields/scalehandler.go`.

use serde_json::Value;

use super::managers::{self, Entry};
use super::set::Set;

const REPLICAS: &str = "spec.replicas";

fn entries(object: &Value) -> Vec<Entry> {
    managers::read(&object["metadata"]["managedFields"]).unwrap_or_default()
}

/// The entries of `from` that own the path `own`, as owners of just the path `as_path` in `to`.
fn owners(from: &Value, own: &str, as_path: &str, to: &Value) -> Vec<Entry> {
    let api_version = to["apiVersion"].as_str().unwrap_or_default();
    let owners = entries(from)
        .into_iter()
        .filter(|entry| !entry.fields.intersection(&Set::path(own)).is_empty());
    owners
        .map(|entry| Entry {
            api_version: api_version.into(),
            fields: Set::path(as_path),
            ..entry
        })
        .collect()
}

/// Gives `scale` the `managedFields` that its parent has for the replicas.
pub fn to_scale(parent: &Value, replicas_path: &str, scale: &mut Value) {
    let mut shown = owners(parent, replicas_path, REPLICAS, scale);
    // Conflicts name an updater by the version in which it wrote.
    for entry in shown.iter_mut().filter(|entry| !entry.applies) {
        entry.api_version = parent["apiVersion"].as_str().unwrap_or_default().into();
    }
    managers::write(shown, scale);
}

/// Carries the `managedFields` of a written `scale` back to its parent.
pub fn from_scale(scale: &Value, replicas_path: &str, parent: &mut Value) {
    let mut all = entries(parent);
    let replicas = Set::path(replicas_path);
    let mut owners = owners(scale, REPLICAS, replicas_path, parent);
    for entry in &mut all {
        // The real server recognizes only appliers. An updater's share comes back as an entry of
        // its own.
        if !entry.applies || managers::take(&mut owners, entry).is_none() {
            entry.fields.subtract(&replicas);
        }
    }
    owners.iter_mut().for_each(|owner| owner.time.clear());
    all.extend(owners);
    managers::write(all, parent);
}
