//! What a request's method and URL ask for, in RBAC's terms.
//!
//! Follows `k8s.io/apiserver/pkg/endpoints/request/requestinfo.go`.

use http::{Method, Uri};
use percent_encoding::percent_decode_str;

use crate::meta::names;
use crate::meta::query::Query;
use crate::meta::selector::FieldSelector;
use crate::meta::status::Qualified;

/// The attributes of a request. For a path that names no resource, `resource` is empty and the verb
/// is the method.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RequestInfo {
    /// The path, percent-decoded and without the query.
    pub path: String,
    /// The verb: `get`, `list`, `watch`, `create`, `update`, `patch`, `delete` or
    /// `deletecollection`.
    pub verb: String,
    /// The API group, which is empty for the core group.
    pub group: String,
    /// The version within the group.
    pub version: String,
    /// The namespace; for a Namespace, its own name.
    pub namespace: String,
    /// The plural name of the resource.
    pub resource: String,
    /// The object's name, from the path or from the field selector of a list or watch.
    pub name: String,
    /// The subresource, which is empty for the resource itself.
    pub subresource: String,
    /// How many segments the path has from the resource on.
    pub(crate) depth: usize,
    /// Whether the path has the old `/watch/` prefix.
    pub(crate) watch_path: bool,
    /// Whether the resource comes after `/namespaces/NAME/`.
    pub(crate) nested: bool,
}

impl RequestInfo {
    /// Reads a method and a URL.
    pub fn new(method: &Method, uri: &Uri) -> Self {
        Self::with_query(method, uri, &Query::of(uri))
    }

    pub(crate) fn with_query(method: &Method, uri: &Uri, query: &Query<'_>) -> Self {
        let path = percent_decode_str(uri.path()).decode_utf8_lossy();
        let mut info = Self::default();
        let segments: Vec<&str> = path.trim_matches('/').split('/').collect();
        match segments[..] {
            ["api", version, _, ..] => info.read_resource("", version, &segments[2..]),
            ["apis", group, version, _, ..] => info.read_resource(group, version, &segments[3..]),
            _ => {}
        }
        info.verb = if info.resource.is_empty() {
            method.as_str().to_lowercase()
        } else {
            info.verb(method, query).into()
        };
        if info.depth == 1 && matches!(info.verb.as_str(), "list" | "watch") {
            let selector = FieldSelector::parse(query.text("fieldSelector")).unwrap_or_default();
            let name = selector
                .required("metadata.name")
                .filter(|name| names::path_segment(name).is_empty());
            info.name = name.unwrap_or_default().into();
        }
        info.path = path.into_owned();
        info
    }

    fn read_resource(&mut self, group: &str, version: &str, mut segments: &[&str]) {
        self.group = group.into();
        self.version = version.into();
        if let ["watch", rest @ ..] = segments {
            self.watch_path = true;
            segments = rest;
        }
        if let ["namespaces", namespace, rest @ ..] = segments {
            self.namespace = (*namespace).into();
            if !matches!(rest, [] | ["status" | "finalize", ..]) {
                self.nested = true;
                segments = rest;
            }
        }
        let segment = |index: usize| segments.get(index).copied().unwrap_or_default().to_owned();
        self.resource = segment(0);
        self.name = segment(1);
        self.subresource = segment(2);
        self.depth = segments.len();
    }

    fn verb(&self, method: &Method, query: &Query<'_>) -> &'static str {
        match (method.as_str(), self.name.is_empty()) {
            _ if self.watch_path => "watch",
            ("GET" | "HEAD", true) if query.flag("watch") == Some(true) => "watch",
            ("GET" | "HEAD", true) => "list",
            ("GET" | "HEAD", false) => "get",
            ("POST", _) => "create",
            ("PUT", _) => "update",
            ("PATCH", _) => "patch",
            ("DELETE", true) => "deletecollection",
            ("DELETE", false) => "delete",
            _ => "",
        }
    }

    /// The group and the resource.
    pub fn qualified(&self) -> Qualified<'_> {
        Qualified::new(&self.group, &self.resource)
    }
}
