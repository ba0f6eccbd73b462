//! The description of one served resource.

use std::fmt;

use serde_json::Value;

use crate::meta::status::Qualified;
use crate::meta::version::api_version;
use crate::schema::Schema;

/// The verbs of an ordinary stored resource.
pub const ALL_VERBS: &[&str] = &[
    "create",
    "delete",
    "deletecollection",
    "get",
    "list",
    "patch",
    "update",
    "watch",
];

/// Lists the values, such as addresses and ports, that an object holds and no other may.
pub type Allocated = fn(&Value) -> Vec<String>;

/// One version of one resource, built-in or custom: what discovery says of it, and its schema.
#[derive(Clone)]
pub struct Resource {
    /// The API group, which is empty for the core group.
    pub group: String,
    /// The version within the group.
    pub version: String,
    /// The kind of the resource's objects.
    pub kind: String,
    /// The kind of a list of those objects.
    pub list_kind: String,
    /// The resource's name in URLs.
    pub plural: String,
    /// The singular of the resource's name.
    pub singular: String,
    /// Whether the resource's objects live in namespaces.
    pub namespaced: bool,
    /// The abbreviations that kubectl accepts.
    pub short_names: Vec<String>,
    /// The groupings, such as `all`, that the resource is in.
    pub categories: Vec<String>,
    /// The verbs that the resource serves.
    pub verbs: &'static [&'static str],
    /// The subresources, in discovery's order.
    pub subresources: Vec<Subresource>,
    /// Whether a CustomResourceDefinition defines the resource.
    pub custom: bool,
    /// The version in which objects are stored.
    pub storage_version: String,
    /// The warning that every request for a deprecated version gets.
    pub deprecation: Option<String>,
    /// For a resource that allocates, the values that an object holds. The store keeps an index of
    /// them.
    pub allocated: Option<Allocated>,
    /// The fields of the resource's objects.
    pub schema: Schema,
}

/// A subresource, as discovery lists it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Subresource {
    pub name: &'static str,
    /// The group, version and kind of the subresource's bodies, where they are not the parent's.
    pub body: Option<(&'static str, &'static str, &'static str)>,
    pub verbs: &'static [&'static str],
}

impl Subresource {
    pub const STATUS: Self = Self {
        name: "status",
        body: None,
        verbs: &["get", "patch", "update"],
    };
    pub const SCALE: Self = Self {
        name: "scale",
        body: Some(("autoscaling", "v1", "Scale")),
        ..Self::STATUS
    };
}

impl Resource {
    /// A namespaced resource with every verb and no subresources.
    pub fn new(group: &str, version: &str, kind: &str, plural: &str) -> Self {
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
            allocated: None,
            schema: Schema::builtin(&api_version(group, version), kind)
                .unwrap_or_else(Schema::open),
        }
    }

    /// The `apiVersion` of the resource's objects.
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

    /// The subresource of this name, if the resource has one.
    pub fn subresource(&self, name: &str) -> Option<&Subresource> {
        self.subresources
            .iter()
            .find(|subresource| subresource.name == name)
    }

    /// The URL path of a collection, or of an object if `name` is not empty. An empty namespace
    /// means all.
    pub fn path(&self, namespace: &str, name: &str) -> String {
        let root = if self.group.is_empty() { "api" } else { "apis" };
        let scope = if self.namespaced && !namespace.is_empty() {
            format!("/namespaces/{namespace}")
        } else {
            "".into()
        };
        let slash = if name.is_empty() { "" } else { "/" };
        let name = percent_encoding::utf8_percent_encode(name, PATH_SEGMENT);
        format!(
            "/{root}/{}{scope}/{}{slash}{name}",
            self.api_version(),
            self.plural
        )
    }
}

const PATH_SEGMENT: &percent_encoding::AsciiSet = &percent_encoding::NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b':');

impl fmt::Debug for Resource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.api_version(), self.plural)
    }
}
