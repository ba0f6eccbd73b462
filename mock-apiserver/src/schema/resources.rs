//! The built-in resources, as the real server's discovery lists them.

use std::sync::LazyLock;

use super::table::{Attributes, lines};

/// A built-in resource.
#[derive(Debug)]
pub struct ResourceFacts {
    /// Empty for the core group.
    pub group: &'static str,
    /// The version that serves it.
    pub version: &'static str,
    /// Its name in URLs.
    pub plural: &'static str,
    /// The singular of that name.
    pub singular: &'static str,
    /// The kind of its objects.
    pub kind: &'static str,
    /// Whether its objects live in namespaces.
    pub namespaced: bool,
    /// What can be done with it.
    pub verbs: Vec<&'static str>,
    /// Abbreviations that kubectl accepts.
    pub short_names: Vec<&'static str>,
    /// Groupings such as `all`.
    pub categories: Vec<&'static str>,
    /// Empty for a resource that is not stored.
    pub storage_version_hash: &'static str,
    /// In discovery's order.
    pub subresources: Vec<SubresourceFacts>,
}

/// A subresource of a built-in resource.
#[derive(Debug)]
pub struct SubresourceFacts {
    /// Without the resource: `status`.
    pub name: &'static str,
    /// Empty unless `version` is given.
    pub group: &'static str,
    /// Empty unless `kind` belongs to another group or version than the resource.
    pub version: &'static str,
    /// The kind of its bodies.
    pub kind: &'static str,
    /// What can be done with it.
    pub verbs: Vec<&'static str>,
}

/// Every built-in resource. Groups are in discovery's order, and a group's preferred version is first.
pub fn resources() -> &'static [ResourceFacts] {
    static RESOURCES: LazyLock<Vec<ResourceFacts>> = LazyLock::new(read);
    &RESOURCES
}

fn read() -> Vec<ResourceFacts> {
    let mut resources: Vec<ResourceFacts> = Vec::new();
    let (mut group, mut version) = ("", "");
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
