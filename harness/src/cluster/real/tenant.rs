//! One run's share of a real cluster: it sees and changes what it made, and nothing else.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use bytes::Bytes;
use futures::{TryStreamExt, future::ready};
use http::{HeaderValue, Method, Request, Response, StatusCode, header};
use http_body::Frame;
use http_body_util::{BodyExt, StreamBody};
use parking_lot::Mutex;
use serde_json::{Value, json};
use understudy_apiserver::Status;
use understudy_apiserver::internal::{Qualified, schema};

use super::{
    collection::Collection,
    created::CreatedObjects,
    locks::{NameLock, NameLocks},
    mirror::Lines,
    names::Names,
};
use crate::{
    model::{
        Body, RequestSummary,
        json::{self, meta, text},
    },
    system::io::{poll, wait_for},
};

/// The namespaces that every cluster has, and so every run.
pub(super) const STANDARD_NAMESPACES: [&str; 4] =
    ["default", "kube-system", "kube-public", "kube-node-lease"];
/// The groups whose cluster-wide objects make up the cluster itself. A run may read others' objects
/// in these.
const SHARED_GROUPS: [&str; 5] = [
    "apiextensions.k8s.io",
    "apiregistration.k8s.io",
    "flowcontrol.apiserver.k8s.io",
    "rbac.authorization.k8s.io",
    "scheduling.k8s.io",
];
/// How long a run waits for the lock on a cluster-wide name that its scenario's manifests do not
/// hold.
const LOCK_TIMEOUT: Duration = Duration::from_secs(120);

pub(super) struct Tenant {
    pub names: Names,
    pub created: CreatedObjects,
    /// The resources that the run has written to.
    pub touched: Mutex<BTreeSet<Collection>>,
    pub held: Mutex<Vec<NameLock>>,
    pub locks: Arc<NameLocks>,
    /// Whether the cluster refuses pods until it has given their namespace a default
    /// ServiceAccount.
    pub makes_accounts: bool,
}

/// The name of the lock on a cluster-wide object.
pub(super) fn lock_name(collection: &Collection, name: &str) -> String {
    format!("{}/{name}", collection.id())
}

impl Tenant {
    pub fn owns_namespace(&self, name: &str) -> bool {
        name.starts_with(self.names.prefix())
            || self.names.runs_real_pods()
                && self
                    .created
                    .find(&Collection::core("namespaces"), name)
                    .is_some()
    }

    /// Whether an object, under its names in the cluster, is the run's.
    pub fn owns(&self, object: &Value) -> bool {
        match meta(object, "namespace") {
            "" => self.created.has_uid(meta(object, "uid")),
            // The complaints of the cluster's controllers about the harness's own policies are not
            // the scenario's.
            namespace => {
                self.owns_namespace(namespace)
                    && !text(&object["message"]).contains(super::policy::MARK)
            }
        }
    }

    fn sees(&self, collection: &Collection, object: &Value) -> bool {
        let hardware =
            ["nodes", "persistentvolumes", "storageclasses"].contains(&collection.plural.as_str());
        let public = SHARED_GROUPS.contains(&collection.group.as_str())
            || hardware && self.names.runs_real_pods();
        self.owns(object) || public && meta(object, "namespace").is_empty()
    }

    /// Makes one of the standard namespaces, when it is first needed.
    pub fn provide(&self, namespace: &str) -> Result<(), String> {
        let namespaces = Collection::core("namespaces");
        let name = self.names.namespace(namespace);
        if STANDARD_NAMESPACES.contains(&namespace)
            && self.created.find(&namespaces, &name).is_none()
        {
            self.created
                .create(&namespaces, &json!({"metadata": {"name": name}}))
                .map_err(|status| status.message)?;
            self.await_account(&name);
        }
        Ok(())
    }

    fn await_account(&self, namespace: &str) {
        let path = Collection::core("serviceaccounts").path(namespace, "default");
        poll(Duration::from_secs(10), || {
            !self.makes_accounts || self.created.connection.get(&path).is_ok()
        });
    }

    /// The request under the cluster's names, in JSON, without the caller's own credentials.
    fn translate(
        &self,
        asked: &RequestSummary,
        request: Request<Bytes>,
        user: Option<&str>,
    ) -> Result<Request<Bytes>, String> {
        let collection = Collection::of(asked);
        let (mut parts, mut body) = request.into_parts();
        if !asked.resource.is_empty() {
            self.provide(if collection.is_core("namespaces") {
                &asked.name
            } else {
                &asked.namespace
            })?;
            let in_path = if asked.verb == "create" && asked.subresource.is_empty() {
                ""
            } else {
                &asked.name
            };
            let name = self.names.object(&collection, in_path);
            let mut target = collection.path(&self.names.namespace(&asked.namespace), &name);
            if !asked.subresource.is_empty() {
                target = format!("{target}/{}", asked.subresource);
            }
            let target = format!("{target}?{}", self.names.query(&collection, &asked.query));
            parts.uri = target
                .parse()
                .map_err(|error| format!("{target}: {error}"))?;
            let accepted = parts
                .headers
                .get(header::ACCEPT)
                .and_then(|it| it.to_str().ok())
                .unwrap_or_default();
            let accepted = accepted
                .split(',')
                .map(str::trim)
                .filter(|it| it.starts_with("application/json"));
            let accepted = accepted
                .chain(["application/json"])
                .collect::<Vec<_>>()
                .join(",");
            parts
                .headers
                .insert(header::ACCEPT, header_value(&accepted)?);
        }
        if asked.body.is_object() || asked.body.is_array() {
            let mut value = asked.body.clone();
            let built_in = schema::resources()
                .iter()
                .any(|known| known.group == asked.group);
            if asked.is_event() && asked.verb == "create" {
                place_subject(&mut value, &asked.namespace);
            }
            self.names.body(&collection, built_in, &mut value);
            body = value.to_string().into();
            if parts.method != Method::PATCH {
                parts.headers.insert(
                    header::CONTENT_TYPE,
                    HeaderValue::from_static("application/json"),
                );
            }
        }
        let passed_on = [header::ACCEPT, header::CONTENT_TYPE, header::USER_AGENT];
        let kept = passed_on
            .into_iter()
            .filter_map(|name| Some((name.clone(), parts.headers.get(name)?.clone())));
        parts.headers = kept.collect();
        if let Some(user) = user {
            parts
                .headers
                .insert("impersonate-user", header_value(user)?);
        }
        Ok(Request::from_parts(parts, body))
    }

    /// The answer to a write that would touch a cluster-wide object of somebody else's.
    fn refuse_foreign_write(&self, asked: &RequestSummary) -> Result<Option<Status>, String> {
        let collection = Collection::of(asked);
        let name = self.names.object(&collection, &asked.name);
        let resource = Qualified::new(&asked.group, &asked.resource);
        if !asked.writes || !asked.namespace.is_empty() || asked.resource.is_empty() {
            return Ok(None);
        }
        if asked.verb == "deletecollection" {
            return Ok(Some(Status::unimplemented(
                "deleting a cluster-wide collection on a real cluster",
            )));
        }
        if name.is_empty() || self.created.find(&collection, &name).is_some() {
            return Ok(None);
        }
        let wants = [(
            lock_name(&collection, &name),
            self.names.prefix().to_owned(),
        )];
        let turn = self.locks.take(wants.into(), LOCK_TIMEOUT);
        let present = self
            .created
            .connection
            .find(&collection.path("", &name))
            .map_err(|status| status.message)?;
        let free = turn.is_some() && present.is_none();
        self.held.lock().extend(turn);
        Ok((!free).then(|| match asked.verb.as_str() {
            "create" => Status::already_exists(resource, &asked.name),
            _ => Status::forbidden(
                resource,
                &asked.name,
                "it is not this run's, so Understudy leaves it alone",
            ),
        }))
    }

    /// Sends a request as `user`, or else as the kubeconfig's own.
    pub fn send(
        &self,
        asked: &RequestSummary,
        request: Request<Bytes>,
        user: Option<&str>,
    ) -> Result<Response<Bytes>, String> {
        let collection = Collection::of(asked);
        let request = self.translate(asked, request, user)?;
        if let Some(refusal) = self.refuse_foreign_write(asked)? {
            return Ok(crate::model::body::of_status(&refusal));
        }
        let response = self.created.guard(|| {
            let response = self.created.connection.send(request);
            let code = response
                .as_ref()
                .map_or(StatusCode::BAD_GATEWAY, Response::status);
            let is_real = asked.writes && asked.parameter("dryRun").is_none();
            if asked.writes && !asked.namespace.is_empty() {
                self.touched.lock().insert(collection.clone());
            } else if let Some(created) = response
                .as_ref()
                .ok()
                .filter(|_| is_real && code == StatusCode::CREATED)
            {
                self.note(
                    &collection,
                    &json::parse(created.body()).unwrap_or_default(),
                );
            } else if is_real && code.is_server_error() && !asked.name.is_empty() {
                let name = self.names.object(&collection, &asked.name);
                self.created
                    .note(&collection, &json!({"metadata": {"name": name}}));
            }
            response
        })??;
        let (mut parts, mut body) = response.into_parts();
        parts.headers.remove(header::CONTENT_LENGTH);
        parts.headers.remove(header::TRANSFER_ENCODING);
        let reads_objects =
            asked.method == "GET" && !asked.resource.is_empty() && parts.status.is_success();
        if reads_objects && let Some(mut found) = json::parse(&body) {
            if !self.hide_foreign(&collection, &mut found) {
                let resource = Qualified::new(&asked.group, &asked.resource);
                return Ok(crate::model::body::of_status(&Status::not_found(
                    resource,
                    &asked.name,
                )));
            }
            body = found.to_string().into();
        }
        Ok(Response::from_parts(parts, self.names.restore(body)))
    }

    fn note(&self, collection: &Collection, created: &Value) {
        if !meta(created, "uid").is_empty() {
            self.created.note(collection, created);
        }
        if collection.is_core("namespaces") {
            self.await_account(meta(created, "name"));
        }
    }

    /// Takes others' objects out of a list or a table. Returns false for a single object of
    /// somebody else's.
    fn hide_foreign(&self, collection: &Collection, answer: &mut Value) -> bool {
        let rows = if answer["kind"] == "Table" {
            "rows"
        } else {
            "items"
        };
        let is_list = meta(answer, "name").is_empty();
        let Some(objects) = answer
            .get_mut(rows)
            .and_then(Value::as_array_mut)
            .filter(|_| is_list)
        else {
            return is_list || self.sees(collection, answer);
        };
        objects.retain(|it| self.sees(collection, if rows == "rows" { &it["object"] } else { it }));
        answer["metadata"]
            .as_object_mut()
            .map(|metadata| metadata.remove("remainingItemCount"));
        true
    }

    pub fn watch(
        self: Arc<Self>,
        request: Request<Bytes>,
        user: Option<&str>,
    ) -> Result<Response<Body>, String> {
        let asked = RequestSummary::of_api(0, &request);
        let collection = Collection::of(&asked);
        let request = self.translate(&asked, request, user)?;
        let (mut parts, body) =
            wait_for(self.created.connection.clone().stream(request))?.into_parts();
        parts.headers.remove(header::CONTENT_LENGTH);
        parts.headers.remove(header::TRANSFER_ENCODING);
        let events = Lines::of(body).try_filter_map(move |line| {
            let mut event = json::parse(&line).unwrap_or_default();
            let shown = event
                .get_mut("object")
                .is_none_or(|object| self.hide_foreign(&collection, object));
            ready(Ok(shown.then(|| Frame::data(self.names.restore(line)))))
        });
        Ok(Response::from_parts(
            parts,
            StreamBody::new(events).boxed_unsync(),
        ))
    }
}

/// Puts the cluster-wide subject of an Event into the Event's namespace. The server takes an Event
/// about such a subject only in the true `default` or `kube-system`, which are not the run's.
fn place_subject(event: &mut Value, namespace: &str) {
    for field in ["involvedObject", "regarding"] {
        if matches!(namespace, "default" | "kube-system")
            && event[field].is_object()
            && text(&event[field]["namespace"]).is_empty()
        {
            event[field]["namespace"] = namespace.into();
        }
    }
}

fn header_value(text: &str) -> Result<HeaderValue, String> {
    HeaderValue::from_str(text).map_err(|error| error.to_string())
}
