//! The kinds that a scenario can name, under every spelling that kubectl accepts.

use std::{
    cmp::Reverse,
    collections::BTreeSet,
    sync::{Arc, LazyLock, OnceLock},
};

use serde_json::Value;
use understudy_apiserver::schema::{self, Schema};

use super::{Location, Problem};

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

/// A kind with its other spellings and its fields.
pub(super) struct Known {
    kind: Kind,
    singular: String,
    short_names: Vec<String>,
    /// For a custom kind, its CRD and the index of its version there.
    definition: Option<(Arc<Value>, usize)>,
    schema: OnceLock<Option<Schema>>,
}

static BUILT_IN: LazyLock<Vec<Known>> = LazyLock::new(|| {
    let known = |facts: &schema::ResourceFacts| Known {
        kind: Kind {
            group: facts.group.into(),
            version: facts.version.into(),
            kind: facts.kind.into(),
            plural: facts.plural.into(),
            namespaced: facts.namespaced,
        },
        singular: facts.singular.into(),
        short_names: facts.short_names.iter().map(ToString::to_string).collect(),
        definition: None,
        schema: OnceLock::new(),
    };
    schema::resources().iter().map(known).collect()
});

impl Known {
    /// The versions that a CRD serves, the preferred one first.
    pub fn of_crd(crd: Value) -> Vec<Arc<Self>> {
        let crd = Arc::new(crd);
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let (spec, names) = (&crd["spec"], &crd["spec"]["names"]);
        let known = |(index, version): (usize, &Value)| Self {
            kind: Kind {
                group: text(&spec["group"]),
                version: text(&version["name"]),
                kind: text(&names["kind"]),
                plural: text(&names["plural"]),
                namespaced: spec["scope"] != "Cluster",
            },
            singular: text(&names["singular"]),
            short_names: names["shortNames"].as_array().into_iter().flatten().map(text).collect(),
            definition: Some((crd.clone(), index)),
            schema: OnceLock::new(),
        };
        let versions = spec["versions"].as_array().into_iter().flatten().enumerate();
        let mut served: Vec<_> =
            versions.filter(|(_, version)| version["served"] != false).map(known).map(Arc::new).collect();
        served.sort_by_key(|known| Reverse(maturity(&known.kind.version)));
        served
    }

    fn declared(&self) -> Option<&Value> {
        let (crd, index) = self.definition.as_ref()?;
        crd["spec"]["versions"][index]["schema"].get("openAPIV3Schema")
    }

    fn is_named(&self, name: &str) -> bool {
        name == self.kind.plural || name == self.singular || name.eq_ignore_ascii_case(&self.kind.kind)
    }

    /// Whether `qualifier` is the start of this kind's group, or its version and group.
    fn is_in(&self, qualifier: &str) -> bool {
        let Kind { group, version, .. } = &self.kind;
        qualifier.is_empty()
            || group.starts_with(qualifier)
            || qualifier.split_once('.').unwrap_or((qualifier, "")) == (version, group)
    }
}

/// Orders `v1alpha1` < `v2alpha1` < `v1beta1` < `v1` < `v2`, as Kubernetes does.
fn maturity(version: &str) -> Option<(u8, u32, u32)> {
    let version = version.strip_prefix('v')?;
    let (level, (major, minor)) = match (version.split_once("alpha"), version.split_once("beta")) {
        (Some(numbers), _) => (0, numbers),
        (_, Some(numbers)) => (1, numbers),
        _ => (2, (version, "0")),
    };
    Some((level, major.parse().ok()?, minor.parse().ok()?))
}

/// Built-in kinds and those of some CRDs.
#[derive(Default)]
pub struct Kinds {
    pub(super) custom: Vec<Arc<Known>>,
    /// The `apiVersion` of each object that the scenario gives or applies.
    pub(super) used: BTreeSet<String>,
}

impl std::fmt::Debug for Kinds {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_list().entries(self.custom.iter().map(|known| &known.kind)).finish_non_exhaustive()
    }
}

const CRD_HELP: &str = "a custom kind needs its CRD: list it under `crds`, or pass `--crds`";

impl Kinds {
    fn all(&self) -> impl Iterator<Item = &Known> + Clone {
        BUILT_IN.iter().chain(self.custom.iter().map(Arc::as_ref))
    }

    /// Looks up `Pod`, `pods`, `po`, `deployments.apps` or `deployments.v1.apps`.
    pub fn resolve(&self, name: &str) -> Option<&Kind> {
        let name = name.to_lowercase();
        let (name, qualifier) = name.split_once('.').unwrap_or((&name, ""));
        let candidates = self.all().filter(|known| !name.is_empty() && known.is_in(qualifier));
        let exact_group = candidates.clone().find(|known| known.kind.group == qualifier && known.is_named(name));
        let by_name = || candidates.clone().find(|known| known.is_named(name));
        let by_short_name = || candidates.clone().find(|known| known.short_names.iter().any(|short| short == name));
        let named = exact_group.or_else(by_name);
        let found = match named {
            // One CRD's name may be another's short name, and the scenario means the one that it has objects of.
            Some(known) if known.definition.is_some() && !self.uses(known) => {
                by_short_name().filter(|other| self.uses(other)).or(named)
            }
            _ => named.or_else(by_short_name),
        };
        found.map(|known| &known.kind)
    }

    fn uses(&self, known: &Known) -> bool {
        self.used.contains(&known.kind.api_version())
    }

    /// Looks up the group and the plural in a request's path.
    pub fn of_resource(&self, group: &str, plural: &str) -> Option<&Kind> {
        self.all().map(|known| &known.kind).find(|known| known.plural == plural && known.group == group)
    }

    /// Looks up the `apiVersion` and `kind` of an object.
    pub fn find(&self, api_version: &str, kind: &str) -> Option<&Kind> {
        self.all().map(|known| &known.kind).find(|known| known.kind == kind && known.api_version() == api_version)
    }

    pub(super) fn schema(&self, kind: &Kind) -> Option<&Schema> {
        let known = self.all().find(|known| known.kind == *kind)?;
        let compile = || match &known.definition {
            Some(_) => known.declared().map(Schema::custom),
            None => Schema::builtin(&kind.api_version(), &kind.kind),
        };
        known.schema.get_or_init(compile).as_ref()
    }

    /// The `openAPIV3Schema` of a custom kind.
    pub(super) fn declared(&self, kind: &Kind) -> Option<&Value> {
        self.all().find(|known| known.kind == *kind)?.declared()
    }

    /// The problem with a name that [`resolve`](Self::resolve) does not know.
    pub(super) fn unknown(&self, at: &Location, name: &str) -> Problem {
        let spellings = self.all().flat_map(|known| [&known.singular, &known.kind.plural, &known.kind.kind]);
        Problem::unknown(at, "kind", name, spellings.map(String::as_str)).help(CRD_HELP)
    }

    /// The problem with an object that [`find`](Self::find) does not know.
    pub(super) fn unknown_object(&self, at: &Location, api_version: &str, kind: &str) -> Problem {
        match self.all().find(|known| known.kind.kind == kind) {
            Some(known) => Problem::new(at, format!("unknown kind `{kind}` in `{api_version}`"))
                .help(format!("did you mean `apiVersion: {}`?", known.kind.api_version())),
            None => Problem::unknown(at, "kind", kind, self.all().map(|known| known.kind.kind.as_str())).help(CRD_HELP),
        }
    }
}
