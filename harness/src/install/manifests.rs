//! Reads an operator's manifests, and sorts out what a cluster starts with.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
    sync::Arc,
};

use serde_json::{Value, json};
use understudy_apiserver::{ApiServer, Builder, Controllers};

use super::{Installation, Workload, certificates, render::render, webhooks};
use crate::{
    model::{
        Located, Location,
        json::{self, items, meta, text},
    },
    scenario::{self, Kinds, Problem},
};

/// Kinds that would run other programs than the operator, or lead to them.
const NOT_RUN: [(&str, &str); 9] = [
    ("", "Pod"),
    ("", "ReplicationController"),
    ("apiregistration.k8s.io", "APIService"),
    ("apps", "DaemonSet"),
    ("apps", "Deployment"),
    ("apps", "ReplicaSet"),
    ("apps", "StatefulSet"),
    ("batch", "CronJob"),
    ("batch", "Job"),
];

/// The groups without whose objects an operator would run unchecked, or not at all.
const ESSENTIAL_GROUPS: [&str; 2] = ["admissionregistration.k8s.io", "rbac.authorization.k8s.io"];

/// What the user has chosen among the manifests.
#[derive(Clone, Debug, Default)]
pub struct Choice {
    /// `NAME` or `NAME/CONTAINER`.
    pub deployment: Option<String>,
    /// Names of webhooks, of their configurations or of CRDs, in which `*` stands for any text.
    pub skipped_webhooks: Vec<String>,
}

/// The objects that an operator is installed with.
pub struct Manifests {
    objects: Vec<Located<Value>>,
    /// The paths, for messages.
    source: String,
}

impl Manifests {
    /// Reads files and folders, and renders kustomizations and charts. If an object occurs twice,
    /// the later one counts.
    pub fn read(paths: &[PathBuf]) -> Result<Self, Problem> {
        let mut objects = Vec::new();
        for path in paths {
            objects.extend(read(path)?);
        }
        let mut seen = BTreeSet::new();
        objects.reverse();
        objects.retain(|object| {
            seen.insert((json::group(object).to_owned(), json::title(object, "")))
        });
        objects.reverse();
        let source: Vec<_> = paths.iter().map(|path| path.to_string_lossy()).collect();
        Ok(Self {
            objects,
            source: source.join(", "),
        })
    }

    /// The objects of a kind.
    pub fn of_kind(&self, kind: &str) -> impl Iterator<Item = &Value> {
        let objects = self.objects.iter().map(|object| &object.value);
        objects.filter(move |object| object["kind"] == kind)
    }

    /// The webhooks that do not lead to the chosen Deployment, each with the reason.
    pub fn unserved_webhooks(&self, choice: &Choice) -> Result<Vec<(String, String)>, Problem> {
        let (objects, workload) = self.placed(choice)?;
        let routes = webhooks::routes(&objects, &workload);
        let unserved = routes.filter_map(Result::err);
        Ok(unserved.map(|hook| (hook.name, hook.why)).collect())
    }

    /// Works out what a cluster starts with, and refuses what no run could start with.
    pub fn install(&self, choice: &Choice) -> Result<Installation, Problem> {
        let (mut objects, workload) = self.placed(choice)?;
        webhooks::skip(&mut objects, &choice.skipped_webhooks)?;
        let webhooks = webhooks::routes(&objects, &workload)
            .collect::<Result<_, _>>()
            .map_err(webhooks::Unserved::into_problem)?;
        certificates::issue(&mut objects)?;

        let (crds, mut objects): (Vec<_>, Vec<_>) = objects.into_iter().partition(is_crd);
        let crds = scenario::checked_crds(crds)?;
        let kinds = Kinds::of_crds(&crds);
        objects.retain(|object| {
            let kind = (json::group(object), text(&object["kind"]));
            kinds.find(text(&object["apiVersion"]), kind.1).is_some() && !NOT_RUN.contains(&kind)
        });
        objects.push(workload.deployment.clone());
        add_namespaces(&mut objects);
        objects.sort_by_key(|object| {
            (
                object["kind"] != "Namespace",
                webhooks::is_configuration(object),
            )
        });
        try_to_store(&crds, &objects)?;
        let (configurations, objects): (Vec<_>, Vec<_>) = (objects.into_iter())
            .map(|object| object.value)
            .partition(webhooks::is_configuration);
        Ok(Installation {
            crds,
            objects: objects.into_iter().map(Arc::new).collect(),
            configurations,
            workload,
            webhooks,
        })
    }

    /// The objects and the operator's Deployment, with a namespace wherever one is needed.
    fn placed(&self, choice: &Choice) -> Result<(Vec<Located<Value>>, Workload), Problem> {
        let wanted = choice.deployment.as_deref();
        let mut workload = Workload::choose(&self.objects, wanted, &self.source)?;
        let home = self.home(&workload).to_owned();
        workload.deployment.value["metadata"]["namespace"] = home.as_str().into();
        let crds: Vec<_> = self.of_kind("CustomResourceDefinition").cloned().collect();
        let kinds = Kinds::of_crds(&crds);
        let mut objects = self.objects.clone();
        (objects.iter()).try_for_each(|object| check_kind(object, &kinds))?;
        for Located { value, .. } in &mut objects {
            let kind = kinds.find(text(&value["apiVersion"]), text(&value["kind"]));
            if kind.is_some_and(|kind| !kind.namespaced) {
                let metadata = value["metadata"].as_object_mut();
                metadata.and_then(|metadata| metadata.remove("namespace"));
            } else if meta(value, "namespace").is_empty() {
                value["metadata"]["namespace"] = home.as_str().into();
            }
        }
        Ok((objects, workload))
    }

    /// The namespace of objects that name none. Helm leaves it out of most, but not of bindings.
    fn home<'a>(&'a self, workload: &'a Workload) -> &'a str {
        let subjects = (self.objects.iter()).flat_map(|object| items(&object["subjects"]));
        let bound = subjects
            .filter(|subject| {
                subject["kind"] == "ServiceAccount" && subject["name"] == workload.account()
            })
            .map(|subject| text(&subject["namespace"]));
        let mut names = [workload.namespace()].into_iter().chain(bound);
        names.find(|name| !name.is_empty()).unwrap_or("default")
    }
}

fn read(path: &Path) -> Result<Vec<Located<Value>>, Problem> {
    match render(path)? {
        Some(text) => scenario::parse_manifests(&path.join("(rendered)"), text),
        None => scenario::read_manifests(path),
    }
}

fn is_crd(object: &Located<Value>) -> bool {
    object["kind"] == "CustomResourceDefinition"
}

/// The place of an object's name.
pub(super) fn place(object: &Located<Value>) -> Location {
    object.at.narrow(meta(object, "name"))
}

/// Adds the namespaces that objects are in, and that the manifests do not make.
fn add_namespaces(objects: &mut Vec<Located<Value>>) {
    let made = objects
        .iter()
        .filter(|object| object["kind"] == "Namespace");
    let mut known: BTreeSet<_> = made.map(|namespace| meta(namespace, "name")).collect();
    known.extend(["", "default", "kube-system", "kube-public"]);
    let missing = objects.iter().filter_map(|object| {
        let name = meta(object, "namespace");
        known.insert(name).then(|| Located {
            value: json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}),
            at: object.at.clone(),
        })
    });
    let missing: Vec<_> = missing.collect();
    objects.extend(missing);
}

/// Refuses an essential object that would be left out for its kind or its version.
fn check_kind(object: &Located<Value>, kinds: &Kinds) -> Result<(), Problem> {
    let (version, kind) = (text(&object["apiVersion"]), text(&object["kind"]));
    let group = json::group(object);
    if !ESSENTIAL_GROUPS.contains(&group) || kinds.find(version, kind).is_some() {
        return Ok(());
    }
    let message = format!("the cluster has no kind {kind} in {version}");
    let problem = Problem::new(&place(object), message);
    Err(match kinds.resolve(&format!("{kind}.{group}")) {
        Some(known) => problem.help(format!("it has {} in {}", known.kind, known.api_version())),
        None => problem,
    })
}

/// Stores the objects in a fake, so that a refusal has its place in a file.
fn try_to_store(crds: &[Value], objects: &[Located<Value>]) -> Result<(), Problem> {
    let is_used = |crd: &&Value| {
        let kind = &crd["spec"]["names"]["kind"];
        objects.iter().any(|object| object["kind"] == *kind)
    };
    let used = crds.iter().filter(is_used).cloned().map(Arc::new);
    let builder = ApiServer::builder().controllers(Controllers::None);
    let server = used.fold(builder, Builder::object).build();
    let server = server.map_err(|status| Problem::new(&Location::file(""), status.message))?;
    for object in objects {
        if let Err(status) = server.load(object) {
            let title = json::title(object, "");
            let message = format!("the cluster refuses {title}: {}", status.message);
            return Err(Problem::new(&place(object), message));
        }
    }
    Ok(())
}
