//! The address of a resource.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::model::RequestSummary;

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.');

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Collection {
    pub group: String,
    pub version: String,
    pub plural: String,
}

impl Collection {
    pub fn new(api_version: &str, plural: &str) -> Self {
        let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
        Self {
            group: group.into(),
            version: version.into(),
            plural: plural.into(),
        }
    }

    pub fn core(plural: &str) -> Self {
        Self::new("v1", plural)
    }

    pub fn of(request: &RequestSummary) -> Self {
        Self {
            group: request.group.clone(),
            version: request.version.clone(),
            plural: request.resource.clone(),
        }
    }

    /// `plural.group`, which names the resource at every version.
    pub fn id(&self) -> String {
        format!("{}.{}", self.plural, self.group)
    }

    pub fn is_core(&self, plural: &str) -> bool {
        self.group.is_empty() && self.plural == plural
    }

    /// The path of an object, or of the collection if `name` is empty.
    pub fn path(&self, namespace: &str, name: &str) -> String {
        let root = if self.group.is_empty() {
            "/api".into()
        } else {
            format!("/apis/{}", self.group)
        };
        let scope = if namespace.is_empty() {
            String::new()
        } else {
            format!("/namespaces/{}", escape(namespace))
        };
        let name = if name.is_empty() {
            String::new()
        } else {
            format!("/{}", escape(name))
        };
        format!("{root}/{}{scope}/{}{name}", self.version, self.plural)
    }
}

fn escape(name: &str) -> impl std::fmt::Display {
    utf8_percent_encode(name, ESCAPED)
}

/// What kube-controller-manager and the stand-ins make or act on in a namespace.
pub(super) fn workloads() -> Vec<Collection> {
    let core = ["pods", "persistentvolumeclaims", "events"].map(Collection::core);
    let apps = [
        "statefulsets",
        "deployments",
        "replicasets",
        "controllerrevisions",
    ];
    core.into_iter()
        .chain(apps.map(|plural| Collection::new("apps/v1", plural)))
        .chain([
            Collection::new("batch/v1", "jobs"),
            Collection::new("discovery.k8s.io/v1", "endpointslices"),
        ])
        .collect()
}
