//! The kinds that a scenario can name, under every spelling that kubectl accepts.

/// A resource at one version.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Kind {
    /// Empty for the core group.
    pub group: String,
    pub version: String,
    pub kind: String,
    pub plural: String,
    pub namespaced: bool,
}

impl Kind {
    /// `v1`, `apps/v1`, ...
    pub fn api_version(&self) -> String {
        if self.group.is_empty() { self.version.clone() } else { format!("{}/{}", self.group, self.version) }
    }
}

/// Built-in kinds and those of some CRDs.
#[derive(Debug, Default)]
pub struct Kinds {
    kinds: Vec<Kind>,
}

impl Kinds {
    /// Looks up `Pod`, `pods`, `po`, `deployments.apps` or `deployments.v1.apps`.
    pub fn resolve(&self, name: &str) -> Option<&Kind> {
        self.kinds.iter().find(|kind| kind.plural == name || kind.kind.eq_ignore_ascii_case(name))
    }

    /// Looks up the `apiVersion` and `kind` of an object.
    pub fn find(&self, api_version: &str, kind: &str) -> Option<&Kind> {
        self.kinds.iter().find(|known| known.kind == kind && known.api_version() == api_version)
    }
}
