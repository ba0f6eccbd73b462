//! Which resources are served: the built-in ones, and those of a cluster's
//! CustomResourceDefinitions.

use std::sync::{Arc, LazyLock};

use serde_json::Value;

use crate::meta::status::Qualified;
use crate::store::resource::{Resource, Subresource};
use crate::store::{ByResource, Object};
use crate::strategy::{Rules, Strategy};
use crate::{crd, kinds, schema};

pub(crate) const DEFINITIONS: Qualified<'_> =
    Qualified::new("apiextensions.k8s.io", "customresourcedefinitions");
pub(crate) const NAMESPACES: Qualified<'_> = Qualified::new("", "namespaces");

/// A resource as one request sees it.
#[derive(Clone)]
pub(crate) struct Target {
    pub resource: Arc<Resource>,
    pub rules: Arc<dyn Rules>,
    /// The version of the resource in which objects are stored.
    pub storage: Arc<Resource>,
    /// The versions of a custom resource.
    pub versions: Option<Arc<crd::Versions>>,
    pub api_version: Arc<str>,
    /// The revision of the resource's definition. What was stored earlier may lack that
    /// definition's defaults.
    pub defined: u64,
    /// Whether the resource's definition is being deleted.
    pub terminating: bool,
}

impl Target {
    pub fn new(served: &Strategy, stored: &Strategy) -> Self {
        Self {
            resource: served.resource.clone(),
            rules: served.rules.clone(),
            storage: stored.resource.clone(),
            versions: None,
            api_version: served.resource.api_version().into(),
            defined: 0,
            terminating: false,
        }
    }

    /// Fills in the defaults of a decoded or edited object.
    pub fn default(&self, object: &mut Value) {
        self.rules.default(object);
        self.resource.schema.normalize(object);
    }

    /// Whether the object's JSON is what this version serves.
    pub fn serves_verbatim(&self, object: &Object) -> bool {
        let current = if self.resource.custom {
            object.revision > self.defined
        } else {
            !self.rules.converts()
        };
        (current || object.converted) && object.has_api_version(&self.api_version)
    }

    /// Whether a webhook converts the resource's objects. It may change their labels too.
    pub fn has_conversion_webhook(&self) -> bool {
        self.versions
            .as_ref()
            .is_some_and(|versions| versions.webhook.is_some())
    }
}

struct Builtins {
    /// Every built-in resource, in the order of discovery.
    all: Vec<Target>,
    versions: ByResource<Vec<Target>>,
}

static BUILTINS: LazyLock<Builtins> = LazyLock::new(|| {
    let strategies: Vec<Strategy> = schema::resources().iter().map(builtin).collect();
    let mut builtins = Builtins {
        all: Vec::new(),
        versions: ByResource::default(),
    };
    for strategy in &strategies {
        let resource = &strategy.resource;
        // Events of both groups are stored as core events; any other resource in its preferred
        // version.
        let group = if resource.group == "events.k8s.io" {
            ""
        } else {
            &resource.group
        };
        let storage = strategies.iter().find(|other| {
            other.resource.group == group && other.resource.plural == resource.plural
        });
        let target = Target::new(strategy, storage.unwrap_or(strategy));
        builtins.all.push(target.clone());
        match builtins.versions.get_mut(resource.qualified()) {
            Some(versions) => versions.push(target),
            None => builtins.versions.insert(resource.qualified(), vec![target]),
        }
    }
    builtins
});

fn builtin(facts: &'static schema::ResourceFacts) -> Strategy {
    let rules = match Qualified::new(facts.group, facts.plural) {
        DEFINITIONS => crd::rules(),
        _ => kinds::rules_for(facts.group, facts.version, facts.plural),
    };
    let owned = |names: &[&str]| names.iter().map(|&name| name.to_owned()).collect();
    let subresource = |sub: &'static schema::SubresourceFacts| {
        let (group, version) = if sub.version.is_empty() {
            (facts.group, facts.version)
        } else {
            (sub.group, sub.version)
        };
        Subresource {
            name: sub.name,
            body: (sub.kind != facts.kind).then_some((group, version, sub.kind)),
            verbs: &sub.verbs,
        }
    };
    let resource = Resource {
        singular: facts.singular.into(),
        namespaced: facts.namespaced,
        short_names: owned(&facts.short_names),
        categories: owned(&facts.categories),
        verbs: &facts.verbs,
        subresources: facts.subresources.iter().map(subresource).collect(),
        deprecation: deprecation(facts).map(str::to_owned),
        ..Resource::new(facts.group, facts.version, facts.kind, facts.plural)
    };
    Strategy::new(resource, rules)
}

fn deprecation(facts: &schema::ResourceFacts) -> Option<&'static str> {
    match (facts.group, facts.plural) {
        ("", "endpoints") => {
            Some("v1 Endpoints is deprecated in v1.33+; use discovery.k8s.io/v1 EndpointSlice")
        }
        ("", "componentstatuses") => Some("v1 ComponentStatus is deprecated in v1.19+"),
        _ => None,
    }
}

/// What one established CustomResourceDefinition serves.
pub(crate) struct Definition {
    /// The served versions, the preferred one first.
    pub served: Vec<Target>,
    pub storage: Target,
    pub generation: i64,
    /// Whether the definition has its names. It is false while one of them belongs to another
    /// definition.
    pub names_accepted: bool,
}

#[derive(Clone, Default)]
pub(crate) struct Registry {
    pub custom: ByResource<Arc<Definition>>,
}

impl Registry {
    pub fn builtins() -> &'static [Target] {
        &BUILTINS.all
    }

    /// The served versions of a resource, the preferred one first.
    pub fn versions(&self, resource: Qualified<'_>) -> &[Target] {
        let custom = || {
            self.custom
                .get(resource)
                .map(|definition| &definition.served)
        };
        BUILTINS
            .versions
            .get(resource)
            .or_else(custom)
            .map_or(&[], Vec::as_slice)
    }

    pub fn find(&self, resource: Qualified<'_>, version: &str) -> Option<&Target> {
        self.versions(resource)
            .iter()
            .find(|target| target.resource.version == version)
    }

    /// A resource in the version that is stored, served or not.
    pub fn stored(&self, resource: Qualified<'_>) -> Option<&Target> {
        let custom = || {
            self.custom
                .get(resource)
                .map(|definition| &definition.storage)
        };
        BUILTINS
            .versions
            .get(resource)
            .and_then(|versions| versions.first())
            .or_else(custom)
    }

    pub fn is_builtin_group(group: &str) -> bool {
        BUILTINS.versions.in_group(group).next().is_some()
    }

    /// Every version of every resource of a group.
    pub fn in_group(&self, group: &str) -> impl Iterator<Item = &Target> {
        let custom = self
            .custom
            .in_group(group)
            .flat_map(|definition| &definition.served);
        BUILTINS.versions.in_group(group).flatten().chain(custom)
    }

    pub fn all(&self) -> impl Iterator<Item = &Target> {
        BUILTINS.all.iter().chain(
            self.custom
                .values()
                .flat_map(|definition| &definition.served),
        )
    }
}
