//! A cluster, with the engine's copy of the objects that the run has made in it.

use std::{
    cell::{OnceCell, RefCell, RefMut},
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use bytes::Bytes;
use http::{Method, Request};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;
use understudy_apiserver::Status;
use understudy_apiserver::internal::controllers::STAND_IN_LABEL;
use understudy_cel::Val;

use crate::{
    cluster::{Caller, Cluster},
    install::Installation,
    model::{
        Change,
        json::{self, meta, text},
        memo,
    },
    scenario::Kind,
};

/// The labels that mark the Endpoints, EndpointSlices, Nodes and volumes which a cluster makes by itself.
const MARKS: [&str; 4] = [
    "kubernetes.io/service-name",
    "endpoints.kubernetes.io/managed-by",
    "endpointslice.kubernetes.io/managed-by",
    STAND_IN_LABEL,
];

struct Stored {
    object: Arc<Value>,
    is_implicit: bool,
    for_cel: OnceCell<Val>,
}

/// The objects of one kind, by namespace and name.
#[derive(Default)]
struct KindIndex {
    version: u64,
    objects: BTreeMap<(String, String), Stored>,
    /// The change that `version` last rose for.
    last: Option<Change>,
    for_cel: OnceCell<Val>,
    /// The objects in other versions than the stored one, by `apiVersion`. They are kept until one
    /// changes, since their conversion webhook is down whenever the operator is.
    converted: RefCell<BTreeMap<String, Val>>,
}

pub(crate) struct TrackedCluster {
    cluster: RefCell<Box<dyn Cluster>>,
    /// The operator's installation, in the cluster that has it.
    installation: Option<Arc<Installation>>,
    /// The objects, by kind and group.
    by_kind: BTreeMap<(String, String), KindIndex>,
    /// Every namespace that has existed during the run, or has held an object.
    pub namespaces: BTreeSet<String>,
}

impl TrackedCluster {
    pub fn new(cluster: Box<dyn Cluster>, installation: Option<Arc<Installation>>) -> Self {
        Self {
            installation,
            cluster: RefCell::new(cluster),
            by_kind: BTreeMap::new(),
            namespaces: BTreeSet::new(),
        }
    }

    pub fn backend(&self) -> RefMut<'_, Box<dyn Cluster>> {
        self.cluster.borrow_mut()
    }

    /// Whether an object is no part of a scenario's result: the cluster made it by itself, or it
    /// only serves to run the operator.
    pub fn is_implicit(&self, object: &Value) -> bool {
        let installation = self.installation.as_ref();
        is_implicit(object) || installation.is_some_and(|installed| installed.is_plumbing(object))
    }

    /// Applies a change to the copy, and fills in `change.old`.
    pub fn apply(&mut self, change: &mut Change) {
        let object = change.object();
        let is_implicit = self.is_implicit(object);
        let index = self
            .by_kind
            .entry(kind_key(change.kind(), json::group(object)))
            .or_default();
        let key = (
            meta(object, "namespace").to_owned(),
            meta(object, "name").to_owned(),
        );
        let namespace = if change.kind() == "Namespace" {
            &key.1
        } else {
            &key.0
        };
        if !self.namespaces.contains(namespace) {
            self.namespaces.insert(namespace.clone());
        }
        index.version += 1;
        index.for_cel.take();
        index.converted.take();
        let old = match change.new.clone() {
            Some(object) => index.objects.insert(
                key,
                Stored {
                    is_implicit,
                    object,
                    for_cel: OnceCell::new(),
                },
            ),
            None => index.objects.remove(&key),
        };
        change.old = old.map(|stored| stored.object).or(change.old.take());
        index.last = Some(change.clone());
    }

    fn index(&self, kind: &Kind) -> Option<&KindIndex> {
        self.by_kind.get(&kind_key(&kind.kind, &kind.group))
    }

    /// A number that rises whenever an object of the kind changes.
    pub fn version(&self, kind: &Kind) -> u64 {
        self.index(kind).map_or(0, |index| index.version)
    }

    /// The latest change to an object of the kind.
    pub fn last_change(&self, kind: &Kind) -> Option<&Change> {
        self.index(kind)?.last.as_ref()
    }

    pub fn stored(&self, kind: &Kind, namespace: &str, name: &str) -> Option<&Arc<Value>> {
        Some(
            &self
                .index(kind)?
                .objects
                .get(&(namespace.to_owned(), name.to_owned()))?
                .object,
        )
    }

    /// The objects by kind, namespace and name, except those that a cluster makes by itself.
    pub fn objects(&self) -> impl Iterator<Item = &Arc<Value>> {
        let stored = self
            .by_kind
            .values()
            .flat_map(|index| index.objects.values());
        stored
            .filter(|stored| !stored.is_implicit)
            .map(|stored| &stored.object)
    }

    /// The value of CEL's `objects(kind)`.
    pub fn for_cel(&self, kind: &Kind) -> Result<Val, String> {
        let Some(index) = self.index(kind) else {
            return Ok(Val::list([]));
        };
        let stored = index.objects.values().filter(|stored| !stored.is_implicit);
        let api_version = kind.api_version();
        if stored
            .clone()
            .any(|stored| stored.object["apiVersion"] != api_version)
        {
            if let Some(objects) = index.converted.borrow().get(&api_version) {
                return Ok(objects.clone());
            }
            let listed = self.list(kind, "", None).map_err(|status| status.message)?;
            let objects = Val::list(listed.iter().map(memo::for_cel));
            index
                .converted
                .borrow_mut()
                .insert(api_version, objects.clone());
            return Ok(objects);
        }
        let items = stored.map(|stored| {
            stored
                .for_cel
                .get_or_init(|| memo::for_cel(&stored.object))
                .clone()
        });
        Ok(index.for_cel.get_or_init(|| Val::list(items)).clone())
    }

    /// Reads an object through the API.
    pub fn get(
        &self,
        kind: &Kind,
        namespace: &str,
        name: &str,
    ) -> Result<Option<Arc<Value>>, Status> {
        match self.send(Method::GET, &path_of(kind, namespace, name), None) {
            Err(status) if status.code == 404 => Ok(None),
            answer => answer.map(Some),
        }
    }

    /// Lists objects through the API. Those that a cluster makes by itself are left out, unless the
    /// selector names one of the labels that mark them.
    pub fn list(
        &self,
        kind: &Kind,
        namespace: &str,
        selector: Option<&str>,
    ) -> Result<Vec<Arc<Value>>, Status> {
        let wants_implicit =
            selector.is_some_and(|selector| MARKS.iter().any(|mark| selector.contains(mark)));
        let selector = utf8_percent_encode(selector.unwrap_or_default(), ESCAPED);
        let list = self.send(
            Method::GET,
            &format!("{}?labelSelector={selector}", path_of(kind, namespace, "")),
            None,
        )?;
        let api_version = kind.api_version();
        let typed = |item: &Value| {
            let stored = self.stored(kind, meta(item, "namespace"), meta(item, "name"));
            let is_current = |stored: &&Arc<Value>| {
                stored["apiVersion"] == api_version
                    && meta(stored, "resourceVersion") == meta(item, "resourceVersion")
            };
            if let Some(stored) = stored.filter(is_current) {
                return Some(stored.clone());
            } else if stored.is_none() && !wants_implicit {
                return None;
            }
            let mut item = item.clone();
            item["apiVersion"] = api_version.clone().into();
            item["kind"] = kind.kind.clone().into();
            Some(Arc::new(item))
        };
        Ok(json::items(&list["items"])
            .iter()
            .filter_map(typed)
            .filter(|item| wants_implicit || !self.is_implicit(item))
            .collect())
    }

    /// Sends a request as the scenario. A PATCH is a merge patch.
    pub fn send(
        &self,
        method: Method,
        path: &str,
        body: Option<&Value>,
    ) -> Result<Arc<Value>, Status> {
        let response = self
            .backend()
            .send(Caller::Scenario, request(method, path, body)?)
            .map_err(Status::untyped)?;
        let answer = memo::parsed(response.body());
        if !response.status().is_success() {
            return Err(failure(response.status().as_u16(), &answer));
        }
        if answer.is_object() {
            Ok(answer)
        } else {
            Err(Status::untyped("the answer is not a JSON object"))
        }
    }
}

pub(super) fn failure(code: u16, answer: &Value) -> Status {
    if answer["kind"] == "Status" {
        Status::from_json(answer)
    } else {
        Status::generic(code)
    }
}

pub(super) fn request(
    method: Method,
    path: &str,
    body: Option<&Value>,
) -> Result<Request<Bytes>, Status> {
    crate::model::json_request("scenario", method, path, body).map_err(Status::bad_request)
}

/// The key of a kind's index. Both APIs for Events share one, since they serve the same objects.
fn kind_key(kind: &str, group: &str) -> (String, String) {
    (
        kind.to_owned(),
        if group == "events.k8s.io" { "" } else { group }.to_owned(),
    )
}

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b':');

/// The path of an object, or of a collection if `name` is empty. An empty namespace means all.
pub(crate) fn path_of(kind: &Kind, namespace: &str, name: &str) -> String {
    let root = if kind.group.is_empty() { "api" } else { "apis" };
    let mut path = format!("/{root}/{}", kind.api_version());
    if kind.namespaced && !namespace.is_empty() {
        path = format!(
            "{path}/namespaces/{}",
            utf8_percent_encode(namespace, ESCAPED)
        );
    }
    let slash = if name.is_empty() { "" } else { "/" };
    format!(
        "{path}/{}{slash}{}",
        kind.plural,
        utf8_percent_encode(name, ESCAPED)
    )
}

/// Whether a cluster makes this object by itself, as it does a namespace's default ServiceAccount.
pub(crate) fn is_implicit(object: &Value) -> bool {
    let labels = &object["metadata"]["labels"];
    match text(&object["kind"]) {
        "ConfigMap" => meta(object, "name") == "kube-root-ca.crt",
        "ServiceAccount" => meta(object, "name") == "default",
        "Endpoints" => labels["endpoints.kubernetes.io/managed-by"] == "endpoint-controller",
        "EndpointSlice" => {
            text(&labels["endpointslice.kubernetes.io/managed-by"]).ends_with("-controller.k8s.io")
        }
        "IPAddress" => true,
        _ => !labels[STAND_IN_LABEL].is_null(),
    }
}
