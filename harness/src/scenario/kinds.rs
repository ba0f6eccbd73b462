//! The kinds that a scenario can name, under every spelling that kubectl accepts.

use std::{
    cmp::Reverse,
    collections::BTreeSet,
    sync::{Arc, LazyLock, OnceLock},
};

use serde_json::Value;
use understudy_apiserver::internal::schema::{self, Schema};

use super::{
    Problem,
    endpoints::{Endpoint, VERBS},
    shape::{Shape, Side},
};
use crate::model::Location;

/// A resource at one version.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Kind {
    /// The API group, which is empty for the core group.
    pub group: String,
    pub version: String,
    pub kind: String,
    pub plural: String,
    pub namespaced: bool,
}

impl Kind {
    /// The kind's `apiVersion`, such as `v1` or `apps/v1`.
    pub fn api_version(&self) -> String {
        if self.group.is_empty() {
            self.version.clone()
        } else {
            format!("{}/{}", self.group, self.version)
        }
    }
}

/// A kind with its other spellings and its fields.
pub(super) struct Known {
    kind: Kind,
    singular: String,
    short_names: Vec<String>,
    /// For a custom kind, its CRD and the index of its version there.
    definition: Option<(Arc<Value>, usize)>,
    /// For a built-in kind, what discovery says of it.
    facts: Option<&'static schema::ResourceFacts>,
    schema: OnceLock<Option<Schema>>,
    /// The kind's shapes, indexed by [`Side`].
    shapes: [OnceLock<Shape>; 2],
}

static BUILT_IN: LazyLock<Vec<Known>> = LazyLock::new(|| {
    let known = |facts: &'static schema::ResourceFacts| Known {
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
        facts: Some(facts),
        shapes: Default::default(),
        schema: OnceLock::new(),
    };
    schema::resources().iter().map(known).collect()
});

impl Known {
    /// The versions that a CRD serves, the preferred one first.
    pub fn of_crd(crd: Value) -> Vec<Arc<Self>> {
        let crd = Arc::new(crd);
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let spec = &crd["spec"];
        let names = &spec["names"];
        let known = |(index, version): (usize, &Value)| Self {
            kind: Kind {
                group: text(&spec["group"]),
                version: text(&version["name"]),
                kind: text(&names["kind"]),
                plural: text(&names["plural"]),
                namespaced: spec["scope"] != "Cluster",
            },
            singular: text(&names["singular"]),
            short_names: names["shortNames"]
                .as_array()
                .into_iter()
                .flatten()
                .map(text)
                .collect(),
            definition: Some((crd.clone(), index)),
            facts: None,
            shapes: Default::default(),
            schema: OnceLock::new(),
        };
        let versions = spec["versions"]
            .as_array()
            .into_iter()
            .flatten()
            .enumerate();
        let mut served: Vec<_> = versions
            .filter(|(_, version)| version["served"] != false)
            .map(known)
            .map(Arc::new)
            .collect();
        served.sort_by_key(|known| Reverse(maturity(&known.kind.version)));
        served
    }

    fn declared(&self) -> Option<&Value> {
        let (crd, index) = self.definition.as_ref()?;
        crd["spec"]["versions"][index]["schema"].get("openAPIV3Schema")
    }

    fn shape(&self, side: Side) -> Shape {
        let read = || match self.declared() {
            Some(declared) => Shape::of_kind(&self.kind, declared, side),
            None => {
                let schema = Schema::builtin(&self.kind.api_version(), &self.kind.kind);
                Shape::of_kind(
                    &self.kind,
                    &schema
                        .and_then(|schema| schema.outline())
                        .unwrap_or_default(),
                    side,
                )
            }
        };
        self.shapes[side as usize].get_or_init(read).clone()
    }

    fn endpoints(&self) -> Vec<Endpoint> {
        if let Some(facts) = self.facts {
            let parts = facts.subresources.iter().map(|part| Endpoint {
                subresource: part.name,
                verbs: &part.verbs,
            });
            return parts
                .chain([Endpoint {
                    subresource: "",
                    verbs: &facts.verbs,
                }])
                .collect();
        }
        let is_declared = |name: &&str| {
            let definition = self.definition.as_ref();
            definition.is_some_and(|(crd, index)| {
                crd["spec"]["versions"][index]["subresources"][name].is_object()
            })
        };
        let parts = ["scale", "status"].into_iter().filter(is_declared);
        let parts = parts.map(|subresource| Endpoint {
            subresource,
            verbs: &["get", "patch", "update"],
        });
        parts
            .chain([Endpoint {
                subresource: "",
                verbs: &VERBS,
            }])
            .collect()
    }

    fn is_named(&self, name: &str) -> bool {
        name == self.kind.plural
            || name == self.singular
            || name.eq_ignore_ascii_case(&self.kind.kind)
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
    /// The names of the CRDs that a step applies, which then have several definitions in one run.
    pub(super) applied: BTreeSet<String>,
    /// Whether a step patches a CRD, after which no custom kind's schema is known.
    pub(super) is_patched: bool,
}

impl std::fmt::Debug for Kinds {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_list()
            .entries(self.custom.iter().map(|known| &known.kind))
            .finish_non_exhaustive()
    }
}

const CRD_HELP: &str = "a custom kind needs its CRD: list it under `crds`, or pass `--crds`";

impl Kinds {
    /// The built-in kinds, and those of some CRDs.
    pub(crate) fn of_crds(crds: &[Value]) -> Self {
        Self {
            custom: crds.iter().cloned().flat_map(Known::of_crd).collect(),
            ..Self::default()
        }
    }

    fn all(&self) -> impl Iterator<Item = &Known> + Clone {
        BUILT_IN.iter().chain(self.custom.iter().map(Arc::as_ref))
    }

    /// Looks up `Pod`, `pods`, `po`, `deployments.apps` or `deployments.v1.apps`.
    pub fn resolve(&self, name: &str) -> Option<&Kind> {
        let name = name.to_lowercase();
        let (name, qualifier) = name.split_once('.').unwrap_or((&name, ""));
        let candidates = self
            .all()
            .filter(|known| !name.is_empty() && known.is_in(qualifier));
        let exact_group = candidates
            .clone()
            .find(|known| known.kind.group == qualifier && known.is_named(name));
        let by_name = || candidates.clone().find(|known| known.is_named(name));
        let by_short_name = || {
            candidates
                .clone()
                .find(|known| known.short_names.iter().any(|short| short == name))
        };
        let named = exact_group.or_else(by_name);
        let found = match named {
            // One CRD's name may be another's short name, and the scenario means the one that it
            // has objects of.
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
        self.all()
            .map(|known| &known.kind)
            .find(|known| known.plural == plural && known.group == group)
    }

    /// Looks up the `apiVersion` and `kind` of an object.
    pub fn find(&self, api_version: &str, kind: &str) -> Option<&Kind> {
        self.all()
            .map(|known| &known.kind)
            .find(|known| known.kind == kind && known.api_version() == api_version)
    }

    pub(crate) fn schema(&self, kind: &Kind) -> Option<&Schema> {
        let known = self.all().find(|known| known.kind == *kind)?;
        let compile = || match &known.definition {
            Some(_) => known.declared().map(Schema::custom),
            None => Schema::builtin(&kind.api_version(), &kind.kind),
        };
        known.schema.get_or_init(compile).as_ref()
    }

    /// The definitions of a resource that are in force at some time of a run, in all their
    /// versions.
    fn definitions(&self, kind: &Kind) -> Vec<&Known> {
        let is_event = |kind: &Kind| {
            kind.plural == "events" && matches!(kind.group.as_str(), "" | "events.k8s.io")
        };
        let is_same = |other: &Kind| other.plural == kind.plural && other.group == kind.group;
        let same = self
            .all()
            .filter(|known| is_same(&known.kind) || (is_event(kind) && is_event(&known.kind)));
        let mut found: Vec<_> = same.collect();
        if !self
            .applied
            .contains(&format!("{}.{}", kind.plural, kind.group))
        {
            let mut met = BTreeSet::new();
            found.retain(|known| met.insert(&known.kind));
        }
        found
    }

    fn shape_of<'k>(&self, definitions: impl IntoIterator<Item = &'k Known>, side: Side) -> Shape {
        let is_known = |known: &Known| known.facts.is_some() || !self.is_patched;
        let shapes = definitions.into_iter().map(|known| {
            if is_known(known) {
                known.shape(side)
            } else {
                Shape::Any
            }
        });
        Some(Shape::one_of(shapes))
            .filter(|shape| !shape.variants().is_empty())
            .unwrap_or_default()
    }

    /// What the objects of a kind can hold.
    pub(crate) fn shape(&self, kind: &Kind, side: Side) -> Shape {
        self.shape_of(
            self.definitions(kind)
                .into_iter()
                .filter(|known| known.kind == *kind),
            side,
        )
    }

    /// What the objects of a resource can hold, in whichever version the operator uses.
    pub(super) fn shape_in_any_version(&self, kind: &Kind, side: Side) -> Shape {
        self.shape_of(self.definitions(kind), side)
    }

    /// The endpoints of a resource, or of all resources.
    pub(super) fn endpoints(&self, kind: Option<&Kind>) -> Vec<Endpoint> {
        match kind.map(|kind| self.definitions(kind)) {
            Some(known) if !self.is_patched || known.iter().all(|known| known.facts.is_some()) => {
                known.into_iter().flat_map(Known::endpoints).collect()
            }
            _ => self.all().flat_map(Known::endpoints).collect(),
        }
    }

    pub(super) fn subresources(&self) -> BTreeSet<&'static str> {
        self.endpoints(None)
            .into_iter()
            .map(|endpoint| endpoint.subresource)
            .collect()
    }

    /// Whether the status of a kind is written through a subresource alone, all through the run.
    pub(super) fn keeps_status_apart(&self, kind: &Kind) -> bool {
        let keeps = |known: &Known| {
            (known.facts.is_some() || !self.is_patched)
                && known
                    .endpoints()
                    .iter()
                    .any(|endpoint| endpoint.subresource == "status")
        };
        let definitions: Vec<_> = self
            .definitions(kind)
            .into_iter()
            .filter(|known| known.kind == *kind)
            .collect();
        !definitions.is_empty() && definitions.into_iter().all(keeps)
    }

    /// The plural of the kind that `name` spells or nearly spells.
    pub(super) fn meant_plural(&self, name: &str) -> Option<&str> {
        let plurals = self.all().map(|known| known.kind.plural.as_str());
        let exact = plurals.clone().find(|plural| *plural == name);
        let near = || {
            plurals
                .clone()
                .find(|plural| strsim::osa_distance(plural, name) == 1)
        };
        exact
            .or_else(|| Some(&self.resolve(name)?.plural))
            .or_else(near)
    }

    /// The problem with a name that [`resolve`](Self::resolve) does not know.
    pub(super) fn unknown(&self, at: &Location, name: &str) -> Problem {
        let spellings = self
            .all()
            .flat_map(|known| [&known.singular, &known.kind.plural, &known.kind.kind]);
        Problem::unknown(at, "kind", name, spellings.map(String::as_str)).help(CRD_HELP)
    }

    /// The problem with an object that [`find`](Self::find) does not know.
    pub(super) fn unknown_object(&self, at: &Location, api_version: &str, kind: &str) -> Problem {
        match self.all().find(|known| known.kind.kind == kind) {
            Some(known) => Problem::new(at, format!("unknown kind `{kind}` in `{api_version}`"))
                .help(format!(
                    "did you mean `apiVersion: {}`?",
                    known.kind.api_version()
                )),
            None => Problem::unknown(
                at,
                "kind",
                kind,
                self.all().map(|known| known.kind.kind.as_str()),
            )
            .help(CRD_HELP),
        }
    }
}
