//! What a controller works with: the cache, the queue, the time, and requests.

use std::sync::Arc;

use bytes::Bytes;
use http::Method;
use http::header::{CONTENT_TYPE, USER_AGENT};
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::cache::Cache;
use super::conditions::{equivalent, stamp};
use super::memory::Memory;
use super::node::{kubelet, nodes, scheduler, volumes};
use super::object::{EVENT, Key, Kind, NAMESPACE, Object};
use super::queue::{Queue, Worker};
use super::{
    Api, COLLECTOR_AGENT, CacheChange, Controllers, Roles, Setup, UPKEEP_AGENT, aggregation,
    cronjob, daemonset, deployment, disruption, endpoints, garbage, job, namespace,
    namespace_defaults, protection, quota, replicaset, statefulset, triggers, workload,
};
use crate::meta::json::Json;

const JSON: &str = "application/json";
/// How much of its subject's name fits into an Event's.
const LONGEST_EVENT_STEM: usize = 242;

/// Why a controller could not finish. It tries again later.
#[derive(Debug)]
pub(super) struct Refusal {
    pub code: u16,
    pub message: String,
}

impl Refusal {
    pub fn because(message: impl Into<String>) -> Self {
        Self {
            code: 0,
            message: message.into(),
        }
    }

    pub fn is_conflict(&self) -> bool {
        self.code == 409
    }
}

pub(super) type Result<T = ()> = std::result::Result<T, Refusal>;

/// What a controller works with during one run. After each write the cache holds its result.
pub(super) struct Context<'a> {
    pub roles: Roles,
    pub setup: &'a Setup,
    pub cache: &'a mut Cache,
    pub queue: &'a mut Queue,
    pub memory: &'a mut Memory,
    pub now: Timestamp,
    pub writes: usize,
    /// The field manager of the writes.
    pub manager: &'static str,
    api: &'a mut dyn Api,
    recorded: Option<&'a mut Vec<CacheChange>>,
}

impl<'a> Context<'a> {
    pub fn new(controllers: &'a mut Controllers, api: &'a mut dyn Api, now: Timestamp) -> Self {
        let Controllers {
            roles,
            setup,
            cache,
            queue,
            memory,
            recorded,
        } = controllers;
        let roles = *roles;
        let recorded = recorded.as_mut();
        let mut cx = Self {
            roles,
            setup,
            cache,
            queue,
            memory,
            now,
            writes: 0,
            manager: "kubelet",
            api,
            recorded,
        };
        cx.catch_up();
        cx
    }

    pub fn work(&mut self, worker: Worker, key: &Key) {
        self.manager = match worker {
            Worker::Scheduler => "kube-scheduler",
            Worker::Kubelet | Worker::DaemonNode => "kubelet",
            Worker::DaemonSet
            | Worker::Quota
            | Worker::Aggregation
            | Worker::Account
            | Worker::RootCa
            | Worker::RootCaRepair
            | Worker::StrayEndpoints
            | Worker::Endpoints
            | Worker::Slices
            | Worker::Mirror => UPKEEP_AGENT,
            Worker::Collector | Worker::DeletedOwner => COLLECTOR_AGENT,
            _ => "kube-controller-manager",
        };
        let reconcile = match worker {
            Worker::Collector => garbage::collect,
            Worker::DeletedOwner => garbage::release_owner,
            Worker::Namespace => namespace::sync,
            Worker::Protection => protection::sync,
            Worker::StatefulSet => statefulset::sync,
            Worker::Deployment => deployment::sync,
            Worker::ReplicaSet => replicaset::sync,
            Worker::Job => job::sync,
            Worker::JobPod => job::release_stray_pod,
            Worker::Budget => disruption::sync,
            Worker::DaemonSet => daemonset::sync,
            Worker::CronJob => cronjob::sync,
            Worker::JobTtl => job::ttl::sync,
            Worker::Quota => quota::sync,
            Worker::Aggregation => aggregation::sync,
            Worker::Account => namespace_defaults::ensure_account,
            Worker::RootCa | Worker::RootCaRepair => namespace_defaults::publish_root_ca,
            Worker::StrayEndpoints => endpoints::subsets::delete_stray,
            Worker::Endpoints => endpoints::subsets::sync,
            Worker::Slices => endpoints::slices::sync,
            Worker::Mirror => endpoints::mirror::sync,
            Worker::Node => nodes::sync,
            Worker::DaemonNode => scheduler::provide_node,
            Worker::Scheduler => scheduler::sync,
            Worker::Kubelet => kubelet::sync,
            Worker::Claim => volumes::sync_claim,
            Worker::Volume => volumes::sync_volume,
        };
        match self
            .cache
            .at(key)
            .map_or(Ok(()), |object| reconcile(self, &object))
        {
            Ok(()) => self.queue.succeeded(worker, key),
            Err(_) => {
                let delay = self.queue.failed(worker, key);
                self.queue.add_at(worker, key, self.after(delay));
            }
        }
    }

    fn catch_up(&mut self) {
        for change in self.api.changes() {
            let deleted = change.deleted;
            let Some(object) = Object::read(change).map(Arc::new) else {
                continue;
            };
            if deleted {
                self.cache.remove(&object);
                if let Some(recorded) = &mut self.recorded {
                    recorded.push(CacheChange::Gone(object.clone()));
                }
                triggers::changed(self, Some(&object), None);
            } else {
                let old = self.cache.insert(object.clone());
                if let Some(recorded) = &mut self.recorded {
                    recorded.extend(self.cache.entry(&object.key).map(CacheChange::Stored));
                }
                triggers::changed(self, old.as_deref(), Some(&object));
            }
        }
    }

    pub fn after(&self, delay: SignedDuration) -> Timestamp {
        self.now.saturating_add(delay).unwrap_or(Timestamp::MAX)
    }

    /// Whether `seconds` have passed since `start`. If not, the worker is woken for `object` when
    /// they have.
    pub fn waited(
        &mut self,
        start: Timestamp,
        seconds: i64,
        worker: Worker,
        object: &Object,
    ) -> bool {
        let end = start
            .saturating_add(SignedDuration::from_secs(seconds))
            .unwrap_or(Timestamp::MAX);
        if end > self.now {
            self.queue.add_at(worker, &object.key, end);
        }
        end <= self.now
    }

    /// The present state of an object that may just have been written.
    pub fn latest(&self, object: &Object) -> Result<Arc<Object>> {
        let latest = self
            .cache
            .at(&object.key)
            .filter(|latest| latest.meta.uid == object.meta.uid);
        latest.ok_or_else(|| Refusal {
            code: 404,
            message: "it is gone".into(),
        })
    }

    /// Whether a namespace is being deleted, and so takes no new objects.
    pub fn is_closing(&self, namespace: &str) -> bool {
        let namespace = self.cache.get(&NAMESPACE, "", namespace);
        namespace.is_some_and(|namespace| namespace.terminating())
    }

    pub fn read(&mut self, path: &str) -> Result<Value> {
        let body = self.send(Method::GET, path, JSON, Bytes::new())?;
        serde_json::from_slice(&body).map_err(|error| Refusal::because(error.to_string()))
    }

    /// Sends a write. A PATCH is a merge patch.
    pub fn write(&mut self, method: Method, path: &str, body: &Value) -> Result {
        let content = if method == Method::PATCH {
            "application/merge-patch+json"
        } else {
            JSON
        };
        self.write_as(method, path, content, body)
    }

    /// Applies fields to a cluster-scoped object, and takes them from any other manager.
    pub fn apply(&mut self, object: &Object, manager: &str, mut fields: Value) -> Result {
        fields["apiVersion"] = object.kind.api_version.as_ref().into();
        fields["kind"] = object.kind.name.as_ref().into();
        fields["metadata"]["name"] = object.meta.name.as_str().into();
        let path = format!("{}?fieldManager={manager}&force=true", object.path());
        self.write_as(
            Method::PATCH,
            &path,
            "application/apply-patch+yaml",
            &fields,
        )
    }

    fn write_as(&mut self, method: Method, path: &str, content: &str, body: &Value) -> Result {
        let body = serde_json::to_vec(body).unwrap_or_default();
        let answer = self.send(method, path, content, body.into());
        self.writes += usize::from(answer.is_ok());
        self.catch_up();
        answer.map(drop)
    }

    fn send(&mut self, method: Method, path: &str, content: &str, body: Bytes) -> Result<Bytes> {
        let request = http::Request::builder().method(method).uri(path);
        let request = request
            .header(CONTENT_TYPE, content)
            .header(USER_AGENT, self.manager)
            .body(body);
        let response = self
            .api
            .send(request.map_err(|error| Refusal::because(error.to_string()))?);
        if response.status().is_success() {
            return Ok(response.into_body());
        }
        let status: Value = serde_json::from_slice(response.body()).unwrap_or_default();
        Err(Refusal {
            code: response.status().as_u16(),
            message: status.str("message").to_owned(),
        })
    }

    pub fn create(&mut self, kind: &Kind, namespace: &str, mut object: Value) -> Result {
        object["apiVersion"] = kind.api_version.as_ref().into();
        object["kind"] = kind.name.as_ref().into();
        self.write(Method::POST, &kind.collection(namespace), &object)
    }

    /// Edits an object on the condition that it has not changed, and returns its new state.
    pub fn update(
        &mut self,
        object: &Object,
        edit: impl FnOnce(&mut Value),
    ) -> Result<Arc<Object>> {
        let mut value = object.to_value();
        edit(&mut value);
        self.write(Method::PUT, &object.path(), &value)?;
        self.latest(object)
    }

    /// Writes a status unless the object has it already.
    pub fn set_status(&mut self, object: &Object, status: Value) -> Result {
        let mut value = object.to_value();
        if equivalent(&value["status"], &status) {
            return Ok(());
        }
        value["status"] = status;
        self.write(Method::PUT, &(object.path() + "/status"), &value)
    }

    /// The path of an object of any kind, in the version that the real controllers would use.
    fn served_path(&self, object: &Object) -> String {
        let mut kind = object.kind.clone();
        if let Some(preferred) = self.api.preferred_version(kind.group(), &kind.plural) {
            kind.api_version = preferred.into();
        }
        kind.path(&object.meta.namespace, &object.meta.name)
    }

    /// Replaces one field of the metadata, on the condition that the object has not changed.
    pub fn set_metadata(&mut self, object: &Object, field: &str, value: Value) -> Result {
        let patch =
            json!({"metadata": {"resourceVersion": object.meta.resource_version, field: value}});
        gone_is_fine(self.write(Method::PATCH, &self.served_path(object), &patch))
    }

    pub fn set_finalizer(&mut self, object: &Object, finalizer: &str, present: bool) -> Result {
        if object.has_finalizer(finalizer) == present {
            return Ok(());
        }
        let others = object
            .meta
            .finalizers
            .iter()
            .map(String::as_str)
            .filter(|held| *held != finalizer);
        self.set_metadata(
            object,
            "finalizers",
            others.chain(present.then_some(finalizer)).collect(),
        )
    }

    pub fn edit_owners(&mut self, object: &Object, edit: impl FnOnce(&mut Value)) -> Result {
        let mut owners = object.to_value()["metadata"]["ownerReferences"].take();
        edit(&mut owners);
        self.set_metadata(
            object,
            "ownerReferences",
            if owners.list("").is_empty() {
                Value::Null
            } else {
                owners
            },
        )
    }

    pub fn delete(&mut self, object: &Object) -> Result {
        self.delete_with(object, json!({}))
    }

    /// Deletes this very object, never a later one of its name.
    pub fn delete_with(&mut self, object: &Object, mut options: Value) -> Result {
        options["preconditions"] = json!({"uid": object.meta.uid});
        gone_is_fine(self.write(Method::DELETE, &self.served_path(object), &options))
    }

    /// Records a Warning event, once for each object, reason and message.
    pub fn warn(&mut self, object: &Object, source: &str, reason: &str, message: &str) {
        // Each refusal of a pod names another one, and the tries never end.
        let distinction = if reason == "FailedCreate" {
            ""
        } else {
            message
        };
        let hash = workload::hash(&[&object.meta.uid, reason, distinction]);
        let stem = object.meta.name.get(..LONGEST_EVENT_STEM);
        let name = format!(
            "{}.{hash}",
            stem.unwrap_or(&object.meta.name)
                .trim_end_matches(['.', '-'])
        );
        let namespace = match object.meta.namespace.as_str() {
            "" => "default",
            namespace => namespace,
        };
        if self.cache.get(&EVENT, namespace, &name).is_some() {
            return;
        }
        let event = json!({
            "metadata": {"name": name}, "involvedObject": object.reference(), "type": "Warning", "reason": reason,
            "message": message, "source": {"component": source}, "reportingComponent": source, "count": 1,
            "firstTimestamp": stamp(self.now), "lastTimestamp": stamp(self.now),
        });
        // Like the real controllers, carry on without an event that cannot be stored.
        let _ = self.create(&EVENT, namespace, event);
    }
}

fn gone_is_fine(result: Result) -> Result {
    result.or_else(|refusal| {
        if refusal.code == 404 {
            Ok(())
        } else {
            Err(refusal)
        }
    })
}
