//! The description of one served resource.

use std::fmt;
use std::sync::Arc;

use crate::error::Qualified;
use crate::rules::Rules;
use crate::schema::Schema;

/// The verbs of an ordinary stored resource.
pub const ALL_VERBS: &[&str] = &["create", "delete", "deletecollection", "get", "list", "patch", "update", "watch"];

/// One version of one resource, built-in or custom: what discovery says of it, and its rules.
#[derive(Clone)]
pub struct Resource {
    pub group: String,
    pub version: String,
    pub kind: String,
    pub list_kind: String,
    pub plural: String,
    pub singular: String,
    pub namespaced: bool,
    pub short_names: Vec<String>,
    pub categories: Vec<String>,
    pub verbs: &'static [&'static str],
    pub subresources: Vec<Subresource>,
    /// Whether a CustomResourceDefinition defines it.
    pub custom: bool,
    /// The version in which objects are stored.
    pub storage_version: String,
    /// The warning that every request for a deprecated version gets.
    pub deprecation: Option<String>,
    pub rules: Arc<dyn Rules>,
    pub schema: Schema,
}

/// A subresource, as discovery lists it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Subresource {
    pub name: &'static str,
    /// Group, version and kind of its bodies, where they are not the parent's.
    pub body: Option<(&'static str, &'static str, &'static str)>,
    pub verbs: &'static [&'static str],
}

impl Subresource {
    pub const STATUS: Self = Self { name: "status", body: None, verbs: &["get", "patch", "update"] };
    pub const SCALE: Self = Self { name: "scale", body: Some(("autoscaling", "v1", "Scale")), ..Self::STATUS };
}

impl Resource {
    /// A namespaced resource with every verb and no subresources.
    pub fn new(group: &str, version: &str, kind: &str, plural: &str, rules: Arc<dyn Rules>) -> Self {
        Self {
            group: group.into(),
            version: version.into(),
            kind: kind.into(),
            list_kind: format!("{kind}List"),
            plural: plural.into(),
            singular: kind.to_lowercase(),
            namespaced: true,
            short_names: Vec::new(),
            categories: Vec::new(),
            verbs: ALL_VERBS,
            subresources: Vec::new(),
            custom: false,
            storage_version: version.into(),
            deprecation: None,
            rules,
            schema: Schema::builtin(&api_version(group, version), kind).unwrap_or_else(Schema::open),
        }
    }

    pub fn api_version(&self) -> String {
        api_version(&self.group, &self.version)
    }

    /// The group and plural name, as most errors cite them.
    pub fn qualified(&self) -> Qualified<'_> {
        Qualified::new(&self.group, &self.plural)
    }

    /// The group and kind, as a 422 cites them.
    pub fn qualified_kind(&self) -> Qualified<'_> {
        Qualified::new(&self.group, &self.kind)
    }

    pub fn subresource(&self, name: &str) -> Option<&Subresource> {
        self.subresources.iter().find(|subresource| subresource.name == name)
    }

    /// The URL path of a collection, or of an object if `name` is not empty. An empty namespace means all.
    pub fn path(&self, namespace: &str, name: &str) -> String {
        let root = if self.group.is_empty() { "api" } else { "apis" };
        let scope =
            if self.namespaced && !namespace.is_empty() { format!("/namespaces/{namespace}") } else { "".into() };
        let slash = if name.is_empty() { "" } else { "/" };
        let name = percent_encoding::utf8_percent_encode(name, PATH_SEGMENT);
        format!("/{root}/{}{scope}/{}{slash}{name}", self.api_version(), self.plural)
    }
}

const PATH_SEGMENT: &percent_encoding::AsciiSet =
    &percent_encoding::NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b':');

pub fn api_version(group: &str, version: &str) -> String {
    if group.is_empty() { version.to_owned() } else { format!("{group}/{version}") }
}

/// The group and version of an `apiVersion`.
pub fn split_api_version(api_version: &str) -> (&str, &str) {
    api_version.split_once('/').unwrap_or(("", api_version))
}

impl fmt::Debug for Resource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.api_version(), self.plural)
    }
}
