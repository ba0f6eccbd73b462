//! Discovery with one document for each group and version.
//!
//! Follows `k8s.io/apiserver/pkg/endpoints/discovery/group.go` and
//! `k8s.io/apiserver/pkg/endpoints/discovery/version.go`.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::cluster::registry::{Registry, Target};
use crate::meta::json::without_empty;
use crate::meta::version::{api_version, version_rank};
use crate::store::resource::Resource;

/// The named groups, the built-in ones first.
pub(super) fn names(registry: &Registry) -> Vec<&str> {
    let mut names: Vec<&str> = Vec::new();
    for group in registry.all().map(|target| target.resource.group.as_str()) {
        if !group.is_empty() && !names.contains(&group) {
            names.push(group);
        }
    }
    names
}

/// The versions of a group, the preferred one first.
pub(super) fn versions<'a>(registry: &'a Registry, group: &str) -> Vec<&'a str> {
    let mut versions: Vec<&str> = registry
        .in_group(group)
        .map(|target| target.resource.version.as_str())
        .collect();
    versions.sort_by_key(|version| version_rank(version));
    versions.dedup();
    versions
}

pub(super) fn resources<'a>(
    registry: &'a Registry,
    group: &str,
    version: &'a str,
) -> impl Iterator<Item = &'a Target> {
    registry
        .in_group(group)
        .filter(move |target| target.resource.version == version)
}

/// The verbs in the order in which the real server lists them.
pub(super) fn verbs(target: &Target) -> &'static [&'static str] {
    match (target.resource.custom, target.terminating) {
        (false, _) => target.resource.verbs,
        (true, false) => &[
            "delete",
            "deletecollection",
            "get",
            "list",
            "patch",
            "create",
            "update",
            "watch",
        ],
        (true, true) => &["delete", "deletecollection", "get", "list", "watch"],
    }
}

pub(super) fn group_list(registry: &Registry) -> Value {
    let groups: Vec<Value> = names(registry)
        .into_iter()
        .filter_map(|name| describe_group(registry, name))
        .collect();
    json!({"kind": "APIGroupList", "apiVersion": "v1", "groups": groups})
}

pub(super) fn group(registry: &Registry, name: &str) -> Option<Value> {
    let mut group = describe_group(registry, name)?;
    group["kind"] = "APIGroup".into();
    group["apiVersion"] = "v1".into();
    Some(group)
}

fn describe_group(registry: &Registry, name: &str) -> Option<Value> {
    let describe =
        |version| json!({"groupVersion": api_version(name, version), "version": version});
    let versions: Vec<Value> = versions(registry, name).into_iter().map(describe).collect();
    Some(json!({"name": name, "versions": versions, "preferredVersion": versions.first()?}))
}

pub(super) fn resource_list(registry: &Registry, group: &str, version: &str) -> Option<Value> {
    let mut entries = Vec::new();
    for target in resources(registry, group, version) {
        let resource = &target.resource;
        let mut entry = without_empty(json!({
            "name": resource.plural,
            "namespaced": resource.namespaced,
            "kind": resource.kind,
            "verbs": verbs(target),
            "shortNames": resource.short_names,
            "categories": resource.categories,
            "storageVersionHash": resource.verbs.contains(&"watch").then(|| storage_hash(&target.storage)),
        }));
        entry["singularName"] = resource.singular.as_str().into();
        entries.push(entry);
        entries.extend(subresources(resource));
    }
    (!entries.is_empty()).then(|| {
        without_empty(json!({
            "kind": "APIResourceList",
            "apiVersion": (!group.is_empty()).then_some("v1"),
            "groupVersion": api_version(group, version),
            "resources": entries,
        }))
    })
}

fn subresources(resource: &Resource) -> impl Iterator<Item = Value> {
    resource.subresources.iter().map(|subresource| {
        let (group, version, kind) = subresource.body.unwrap_or(("", "", &resource.kind));
        let foreign = group != resource.group;
        let mut entry = without_empty(json!({
            "name": format!("{}/{}", resource.plural, subresource.name),
            "namespaced": resource.namespaced,
            "group": foreign.then_some(group),
            "version": foreign.then_some(version),
            "kind": kind,
            "verbs": subresource.verbs,
        }));
        entry["singularName"] = "".into();
        entry
    })
}

/// The `storageVersionHash` of a resource. The real server stores a few kinds in a version that it
/// does not serve.
fn storage_hash(storage: &Resource) -> String {
    let version = match (storage.group.as_str(), storage.kind.as_str()) {
        ("apiextensions.k8s.io", _) | ("storage.k8s.io", "VolumeAttributesClass") => "v1beta1",
        ("resource.k8s.io", _) => "v1beta2",
        _ => storage.version.as_str(),
    };
    BASE64_STANDARD
        .encode(&Sha256::digest(format!("{}/{version}/{}", storage.group, storage.kind))[..8])
}
