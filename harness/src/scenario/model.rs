//! A scenario after loading: includes merged, manifest files read, kinds resolved.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
    path::PathBuf,
    sync::Arc,
    time::Duration,
};

use regex::Regex;
use serde_json::Value;
use understudy_apiserver::internal::LabelSelector;

use super::{
    Action, ContainerRule, Content, Kind, Kinds, Reaction, Step, cases, context::Context,
    is_pattern, name_matches,
};
use crate::model::{
    Located, Location,
    json::{self, meta},
};

/// The source of a CEL expression that is known to parse.
pub type Cel = Located<String>;

/// One scenario file, or one of its cases, with all that it includes.
#[derive(Clone, Debug, Default)]
pub struct Scenario {
    /// The file, as the user named it.
    pub path: PathBuf,
    pub case: Option<ScenarioCase>,
    /// The place of the `description` key, for failures that belong to no step.
    pub at: Location,
    pub description: String,
    pub tags: Vec<String>,
    pub namespace: String,
    /// Names of further clusters.
    pub clusters: Vec<String>,
    /// The scenario's own CRDs, without the operator's.
    pub crds: Vec<Located<Value>>,
    /// Every kind that the scenario can name: built in, the operator's and its own.
    pub kinds: Arc<Kinds>,
    pub given: Vec<Given>,
    /// The operator's settings, as a map that is empty if the scenario has none.
    pub settings: Value,
    /// How many operators run at once.
    pub replicas: usize,
    pub kubelet: Kubelet,
    /// The rules of each mock, by service name. The first rule that matches and is not used up
    /// answers.
    pub mocks: BTreeMap<String, Vec<Mock>>,
    /// The starting state of stand-ins, by service name.
    pub services: BTreeMap<String, Located<Value>>,
    pub reactions: Vec<Reaction>,
    /// The answers to `exec` and `log`. The first rule that matches answers.
    pub containers: Vec<ContainerRule>,
    pub always: Vec<Cel>,
    pub never: Vec<Requests>,
    pub masks: Vec<Mask>,
    pub explore: Explore,
    /// The steps of included files, then the scenario's own.
    pub steps: Vec<Step>,
    /// The namespaces that checks name. A check says nothing about one that never exists.
    pub namespaces: Vec<NamedNamespace>,
    /// Every file that was read, the scenario's own included.
    pub files: BTreeSet<PathBuf>,
    pub(super) context: Arc<Context>,
}

impl Scenario {
    /// A scenario of which only what a report says is known. It has no steps.
    pub(crate) fn outline(id: &std::path::Path, description: &str, tags: &[String]) -> Self {
        let (path, case) = cases::split_id(id);
        Self {
            at: Location::file(path),
            path: path.into(),
            case: case.map(|name| ScenarioCase {
                name: name.into(),
                values: Value::Null,
                names: BTreeSet::new(),
            }),
            description: description.into(),
            tags: tags.into(),
            ..Self::default()
        }
    }

    /// What names the scenario in reports and on the command line: its path, and `#CASE` for a
    /// case.
    pub fn id(&self) -> PathBuf {
        match &self.case {
            Some(case) => cases::id(&self.path, &case.name),
            None => self.path.clone(),
        }
    }

    /// All that the reactions and the steps do or attempt.
    pub fn actions(&self) -> impl Iterator<Item = &Action> {
        let of_reactions = self.reactions.iter().flat_map(|reaction| &reaction.writes);
        of_reactions.chain(self.steps.iter().map(|step| step.action.attempt()))
    }
}

/// One entry of `cases`.
#[derive(Clone, Debug)]
pub struct ScenarioCase {
    pub name: String,
    /// The map that is `case` in CEL.
    pub values: Value,
    /// The variables of all cases of the file.
    pub(super) names: BTreeSet<String>,
}

/// A namespace, or a pattern of them, that a check names.
#[derive(Clone, Debug)]
pub struct NamedNamespace {
    pub name: Located<String>,
    /// The clusters in one of which the namespace must exist. `None` is the operator's own.
    pub clusters: Vec<Option<String>>,
}

/// An object to create, without the fields that a server sets (`uid`, `resourceVersion`,
/// `managedFields`, ...).
#[derive(Clone, Debug)]
pub struct Manifest {
    /// The object's kind, at its own `apiVersion`.
    pub kind: Kind,
    /// The object. Its namespace is as written, so it may be absent.
    pub object: Value,
    /// The `uid` that the file had, which owner references in other manifests may name.
    pub former_uid: Option<String>,
    pub at: Location,
}

/// An object that exists, with its status, before the operator starts.
#[derive(Clone, Debug)]
pub struct Given {
    pub manifest: Manifest,
    /// One of [`Scenario::clusters`]; `None` is the operator's own.
    pub cluster: Option<String>,
}

/// What moves pods.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Kubelet {
    /// The kubelet stand-in schedules pods and makes them ready.
    #[default]
    Auto,
    /// Only `pod` steps move pods.
    Manual,
    /// The cluster's own kubelet.
    Real,
}

/// One object by name, or the objects of a kind.
#[derive(Clone, Debug)]
pub struct Target {
    pub kind: Kind,
    /// A name or a pattern; `None` stands for the scenario's namespace.
    pub namespace: Option<String>,
    /// A name or a pattern; `None` selects all objects of the kind that `selector` admits.
    pub name: Option<String>,
    /// A label selector in the API's syntax.
    pub selector: Option<String>,
    pub at: Location,
}

impl Target {
    /// Whether the target names a single object.
    pub fn is_one(&self) -> bool {
        self.name.is_some()
            && !self
                .name
                .iter()
                .chain(&self.namespace)
                .any(|name| is_pattern(name))
    }

    /// Whether the target admits an object of this name, its selector aside. `home` is the
    /// scenario's namespace.
    pub fn names(&self, namespace: &str, name: &str, home: &str) -> bool {
        (!self.kind.namespaced
            || name_matches(self.namespace.as_deref().unwrap_or(home), namespace))
            && self
                .name
                .as_deref()
                .is_none_or(|pattern| name_matches(pattern, name))
    }

    /// Whether the target selects this object, in whatever version it is.
    pub fn selects(&self, object: &Value, home: &str) -> bool {
        let labels = &object["metadata"]["labels"];
        let has_labels = |selector: &str| {
            LabelSelector::parse(selector)
                .is_ok_and(|selector| selector.matches(&|key| labels[key].as_str()))
        };
        object["kind"] == self.kind.kind
            // Two groups serve the same Events.
            && (json::group(object) == self.kind.group || self.kind.plural == "events")
            && self.names(meta(object, "namespace"), meta(object, "name"), home)
            && self.selector.as_deref().is_none_or(has_labels)
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(namespace) = &self.namespace {
            write!(f, "{namespace}/")?;
        }
        match (&self.name, &self.selector) {
            (Some(name), _) => write!(f, "{}/{name}", self.kind.kind.to_lowercase()),
            (None, Some(selector)) => write!(f, "{} with {selector}", self.kind.plural),
            (None, None) => f.write_str(&self.kind.plural),
        }
    }
}

/// The requests that a `never` or a `when` is about. A part that is left out matches anything.
#[derive(Clone, Debug)]
pub struct Requests {
    /// The verbs, any of which matches: RBAC verbs and `write`, or the names of a stand-in's calls.
    pub verbs: Vec<String>,
    /// The resource, of which only `group` and `plural` are compared.
    pub resource: Option<Kind>,
    /// The object's name. Here and in `namespace` and `path`, `*` stands for any text.
    pub name: Option<String>,
    pub namespace: Option<String>,
    /// The subresource. `Some("")` matches only requests for the object itself.
    pub subresource: Option<String>,
    /// A mock or a stand-in. Without it, only Kubernetes requests match.
    pub service: Option<String>,
    /// The method of a call to a service, in upper case.
    pub method: Option<String>,
    /// The path of a call to a service, without the query.
    pub path: Option<String>,
    pub content: Content,
    pub cel: Option<Cel>,
    /// How many matching requests pass first.
    pub skip: usize,
    pub at: Location,
}

/// One rule of a mocked HTTP service.
#[derive(Clone, Debug)]
pub struct Mock {
    /// The request's method, in upper case.
    pub method: Option<String>,
    /// The request's path, without the query.
    pub path: Option<String>,
    /// Parameters that the request must have.
    pub query: BTreeMap<String, String>,
    pub content: Content,
    pub reply: Reply,
    /// How many requests the rule answers before it is used up.
    pub times: Option<u64>,
    /// How many requests the rule must have answered by the end.
    pub calls: Option<Located<u64>>,
    pub at: Location,
}

/// A mock's answer.
#[derive(Clone, Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: BTreeMap<String, String>,
    /// The body. A string is sent as it is, anything else as JSON.
    pub body: Option<Value>,
    /// How long the answer takes, on the run's clock.
    pub delay: Option<Duration>,
}

/// Text that snapshots replace by a numbered label.
#[derive(Clone, Debug)]
pub struct Mask {
    /// The text to replace. If the pattern has a group, only the first group is replaced.
    pub pattern: Regex,
    pub label: String,
}

/// The `explore` key.
#[derive(Clone, Debug, Default)]
pub struct Explore {
    pub allow: Vec<Allow>,
    pub recreate: Vec<Target>,
}

/// A legitimate difference from the end state of the run without faults.
#[derive(Clone, Debug)]
pub struct Allow {
    pub target: Subject,
    /// A dotted field path such as `status.attempts`; `None` covers the whole object and its
    /// existence.
    pub path: Option<String>,
    pub reason: String,
    pub at: Location,
}

/// Objects, or the state of a stand-in.
#[derive(Clone, Debug)]
pub enum Subject {
    Objects(Box<Target>),
    Service(String),
}
