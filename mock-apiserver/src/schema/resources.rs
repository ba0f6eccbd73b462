//! The built-in resources, as the real server's discovery lists them.

use std::sync::LazyLock;

use super::table::{Attributes, lines};

/// A built-in resource.
#[derive(Debug)]
pub struct ResourceFacts {
    /// The API group, which is empty for the core group.
    pub group: &'static str,
    /// The version that serves the resource.
    pub version: &'static str,
    /// The resource's name in URLs.
    pub plural: &'static str,
    /// The singular of the resource's name.
    pub singular: &'static str,
    /// The kind of the resource's objects.
    pub kind: &'static str,
    /// Whether the resource's objects live in namespaces.
    pub namespaced: bool,
    /// The verbs that the resource serves.
    pub verbs: Vec<&'static str>,
    /// Abbreviations that kubectl accepts.
    pub short_names: Vec<&'static str>,
    /// Groupings such as `all`.
    pub categories: Vec<&'static str>,
    /// The hash of the storage version, which is empty for a resource that is not stored.
    pub storage_version_hash: &'static str,
    /// The subresources, in discovery's order.
    pub subresources: Vec<SubresourceFacts>,
}

/// A subresource of a built-in resource.
#[derive(Debug)]
pub struct SubresourceFacts {
    /// The name without the resource's, such as `status`.
    pub name: &'static str,
    /// The group of the subresource's bodies, which is empty unless `version` is given.
    pub group: &'static str,
    /// The version of the subresource's bodies, which is empty unless `kind` belongs to another
    /// group or version than the resource.
    pub version: &'static str,
    /// The kind of the subresource's bodies.
    pub kind: &'static str,
    /// The verbs that the subresource serves.
    pub verbs: Vec<&'static str>,
}

/// Every built-in resource. Groups are in discovery's order, and a group's preferred version is
/// first.
pub fn resources() -> &'static [ResourceFacts] {
    static RESOURCES: LazyLock<Vec<ResourceFacts>> = LazyLock::new(read);
    &RESOURCES
}

fn read() -> Vec<ResourceFacts> {
    let mut resources: Vec<ResourceFacts> = Vec::new();
    let mut group = "";
    let mut version = "";
    for line in lines(include_str!("resources.txt")) {
        if !line.starts_with(' ') {
            (group, version) = line.split_once('/').unwrap_or(("", line));
            continue;
        }
        let (name, kind, has) = Attributes::split(line);
        match (name.split_once('/'), resources.last_mut()) {
            (Some((_, name)), Some(parent)) => parent.subresources.push(SubresourceFacts {
                name,
                group: has.text("group"),
                version: has.text("version"),
                kind,
                verbs: has.list("verbs").collect(),
            }),
            _ => resources.push(ResourceFacts {
                group,
                version,
                plural: name,
                singular: has.text("singular"),
                kind,
                namespaced: has.flag("namespaced"),
                verbs: has.list("verbs").collect(),
                short_names: has.list("short").collect(),
                categories: has.list("categories").collect(),
                storage_version_hash: has.text("hash"),
                subresources: Vec::new(),
            }),
        }
    }
    resources
}
