//! An object as the controllers remember it: its bytes, and the few facts that they look at often.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use jiff::Timestamp;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use serde::de::{self, Deserializer, IgnoredAny, MapAccess, Visitor};
use serde_json::{Value, json};

use super::Change;
use crate::meta::json::Json;

const ESCAPED_IN_PATHS: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.');

/// The label that ties an EndpointSlice to its Service.
pub(super) const SERVICE_NAME: &str = "kubernetes.io/service-name";

/// An object's key, `namespace/plural.group/name`. A namespace, and a resource within it, is a
/// range of keys.
pub(super) type Key = Arc<str>;
pub(super) type Labels = BTreeMap<String, String>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Kind {
    pub api_version: Cow<'static, str>,
    pub name: Cow<'static, str>,
    pub plural: Cow<'static, str>,
}

pub(super) static POD: Kind = Kind::of("v1", "Pod", "pods");
pub(super) static NODE: Kind = Kind::of("v1", "Node", "nodes");
pub(super) static EVENT: Kind = Kind::of("v1", "Event", "events");
pub(super) static NAMESPACE: Kind = Kind::of("v1", "Namespace", "namespaces");
pub(super) static CLAIM: Kind = Kind::of("v1", "PersistentVolumeClaim", "persistentvolumeclaims");
pub(super) static VOLUME: Kind = Kind::of("v1", "PersistentVolume", "persistentvolumes");
pub(super) static STORAGE_CLASS: Kind =
    Kind::of("storage.k8s.io/v1", "StorageClass", "storageclasses");
pub(super) static STATEFUL_SET: Kind = Kind::of("apps/v1", "StatefulSet", "statefulsets");
pub(super) static REVISION: Kind = Kind::of("apps/v1", "ControllerRevision", "controllerrevisions");
pub(super) static DEPLOYMENT: Kind = Kind::of("apps/v1", "Deployment", "deployments");
pub(super) static REPLICA_SET: Kind = Kind::of("apps/v1", "ReplicaSet", "replicasets");
pub(super) static JOB: Kind = Kind::of("batch/v1", "Job", "jobs");
pub(super) static BUDGET: Kind =
    Kind::of("policy/v1", "PodDisruptionBudget", "poddisruptionbudgets");
pub(super) static DAEMON_SET: Kind = Kind::of("apps/v1", "DaemonSet", "daemonsets");
pub(super) static CRON_JOB: Kind = Kind::of("batch/v1", "CronJob", "cronjobs");
pub(super) static SERVICE: Kind = Kind::of("v1", "Service", "services");
pub(super) static ENDPOINTS: Kind = Kind::of("v1", "Endpoints", "endpoints");
pub(super) static SLICE: Kind = Kind::of("discovery.k8s.io/v1", "EndpointSlice", "endpointslices");
pub(super) static ACCOUNT: Kind = Kind::of("v1", "ServiceAccount", "serviceaccounts");
pub(super) static CONFIG_MAP: Kind = Kind::of("v1", "ConfigMap", "configmaps");
pub(super) static QUOTA: Kind = Kind::of("v1", "ResourceQuota", "resourcequotas");
pub(super) static DEFINITION: Kind = Kind::of(
    "apiextensions.k8s.io/v1",
    "CustomResourceDefinition",
    "customresourcedefinitions",
);
pub(super) static CLUSTER_ROLE: Kind = Kind::of(
    "rbac.authorization.k8s.io/v1",
    "ClusterRole",
    "clusterroles",
);

pub(super) fn group_of(api_version: &str) -> &str {
    api_version.split_once('/').map_or("", |(group, _)| group)
}

pub(super) fn api_root(api_version: &str) -> String {
    format!(
        "/{}/{api_version}",
        if api_version.contains('/') {
            "apis"
        } else {
            "api"
        }
    )
}

impl Kind {
    const fn of(api_version: &'static str, name: &'static str, plural: &'static str) -> Self {
        Self {
            api_version: Cow::Borrowed(api_version),
            name: Cow::Borrowed(name),
            plural: Cow::Borrowed(plural),
        }
    }

    pub fn group(&self) -> &str {
        group_of(&self.api_version)
    }

    /// The key of an object. With an empty name, it is the prefix of every key of the kind in the
    /// namespace.
    pub fn key(&self, namespace: &str, name: &str) -> String {
        [namespace, "/", &self.plural, ".", self.group(), "/", name].concat()
    }

    pub fn collection(&self, namespace: &str) -> String {
        let scope = if namespace.is_empty() {
            ""
        } else {
            "/namespaces/"
        };
        [
            &api_root(&self.api_version),
            scope,
            namespace,
            "/",
            &self.plural,
        ]
        .concat()
    }

    pub fn path(&self, namespace: &str, name: &str) -> String {
        format!(
            "{}/{}",
            self.collection(namespace),
            utf8_percent_encode(name, ESCAPED_IN_PATHS)
        )
    }
}

#[derive(Clone, Debug, Default, Deserialize, PartialEq, Eq)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Owner {
    pub api_version: String,
    pub kind: String,
    pub name: String,
    pub uid: String,
    pub controller: bool,
    pub block_owner_deletion: bool,
}

impl Owner {
    pub fn is(&self, kind: &Kind) -> bool {
        self.kind == kind.name && group_of(&self.api_version) == kind.group()
    }
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Meta {
    pub name: String,
    pub namespace: String,
    pub uid: String,
    pub resource_version: String,
    pub generation: i64,
    pub creation_timestamp: Option<Timestamp>,
    pub deletion_timestamp: Option<Timestamp>,
    pub deletion_grace_period_seconds: Option<i64>,
    pub labels: Labels,
    pub finalizers: Vec<String>,
    pub owner_references: Vec<Owner>,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Phase {
    #[default]
    Pending,
    Running,
    Succeeded,
    Failed,
    #[serde(other)]
    Unknown,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    node_name: String,
    hostname: String,
    subdomain: String,
    volumes: Vec<Volume>,
    readiness_gates: Vec<IgnoredAny>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Volume {
    persistent_volume_claim: Option<ClaimSource>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ClaimSource {
    claim_name: String,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    phase: Phase,
    conditions: Vec<Condition>,
    start_time: Option<IgnoredAny>,
    container_statuses: Vec<IgnoredAny>,
    init_container_statuses: Vec<IgnoredAny>,
    #[serde(rename = "podIP")]
    pod_ip: String,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Condition {
    r#type: String,
    status: String,
    last_transition_time: Option<Timestamp>,
}

/// What the controllers ask of every pod. For other kinds it is empty.
#[derive(Debug, Default)]
pub(super) struct PodFacts {
    pub node: String,
    pub hostname: String,
    pub subdomain: String,
    pub claims: Vec<String>,
    pub phase: Phase,
    pub ready: bool,
    pub ready_changed: Option<Timestamp>,
    /// Whether somebody has reported on the pod's containers, so that the kubelet stand-in does not
    /// start it.
    pub reported: bool,
    pub unschedulable: bool,
    pub gated: bool,
    pub ip: String,
}

impl PodFacts {
    fn new(spec: Spec, status: Status) -> Self {
        let find = |kind: &str| {
            status
                .conditions
                .iter()
                .find(|condition| condition.r#type == kind)
        };
        let claims = spec
            .volumes
            .into_iter()
            .filter_map(|volume| volume.persistent_volume_claim);
        Self {
            node: spec.node_name,
            hostname: spec.hostname,
            subdomain: spec.subdomain,
            claims: claims.map(|source| source.claim_name).collect(),
            phase: status.phase,
            ready: find("Ready").is_some_and(|ready| ready.status == "True"),
            ready_changed: find("Ready").and_then(|ready| ready.last_transition_time),
            reported: status.phase != Phase::Pending
                || status.start_time.is_some()
                || find("Ready").is_some()
                || !status.container_statuses.is_empty()
                || !status.init_container_statuses.is_empty(),
            unschedulable: find("PodScheduled")
                .is_some_and(|scheduled| scheduled.status == "False"),
            gated: !spec.readiness_gates.is_empty(),
            ip: status.pod_ip,
        }
    }

    pub fn finished(&self) -> bool {
        matches!(self.phase, Phase::Succeeded | Phase::Failed)
    }
}

/// Reads the top level of an object. It stops as soon as it has what it needs, since some objects
/// are very large.
#[derive(Default)]
struct Head {
    is_pod: bool,
    api_version: String,
    kind: String,
    meta: Option<Meta>,
    spec: Spec,
    status: Status,
}

impl<'de> Visitor<'de> for &mut Head {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a Kubernetes object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<(), A::Error> {
        while let Some(field) = fields.next_key::<String>()? {
            let is_pod = self.is_pod && !self.api_version.contains('/');
            match field.as_str() {
                "apiVersion" => self.api_version = fields.next_value()?,
                "kind" => self.kind = fields.next_value()?,
                "metadata" => self.meta = Some(fields.next_value()?),
                "spec" if is_pod => self.spec = fields.next_value()?,
                "status" if is_pod => self.status = fields.next_value()?,
                _ => drop(fields.next_value::<IgnoredAny>()?),
            }
            if !is_pod
                && self.meta.is_some()
                && !self.kind.is_empty()
                && !self.api_version.is_empty()
            {
                return Err(de::Error::custom("enough was read"));
            }
        }
        Ok(())
    }
}

#[derive(Debug)]
pub(super) struct Object {
    pub key: Key,
    pub kind: Kind,
    pub meta: Meta,
    pub pod: PodFacts,
    json: Bytes,
    body: OnceLock<Value>,
}

impl Object {
    pub fn read(change: Change) -> Option<Self> {
        let mut head = Head {
            is_pod: change.plural == POD.plural,
            ..Head::default()
        };
        // An error is how the visitor stops early; what it has gathered tells whether it was a real
        // one.
        let _ = serde_json::Deserializer::from_slice(&change.json).deserialize_map(&mut head);
        let meta = head.meta?;
        let kind = Kind {
            api_version: head.api_version.into(),
            name: head.kind.into(),
            plural: change.plural.into(),
        };
        Some(Self {
            key: kind.key(&meta.namespace, &meta.name).into(),
            kind: if kind == POD { POD.clone() } else { kind },
            meta,
            pod: PodFacts::new(head.spec, head.status),
            json: change.json,
            body: OnceLock::new(),
        })
    }

    pub fn is(&self, kind: &Kind) -> bool {
        self.kind.plural == kind.plural && self.kind.group() == kind.group()
    }

    /// A copy to edit and send back. It has no `managedFields`, which the server then keeps as they
    /// are.
    pub fn to_value(&self) -> Value {
        if let Some(body) = self.body.get() {
            return body.clone();
        }
        let mut value = serde_json::from_slice(&self.json).unwrap_or_else(|_| json!({}));
        value["metadata"].unset("managedFields");
        value
    }

    /// The whole object, parsed once and kept. For pods, which are many, use
    /// [`to_value`](Self::to_value).
    pub fn body(&self) -> &Value {
        if let Some(body) = self.body.get() {
            return body;
        }
        let value = self.to_value();
        self.body.get_or_init(|| value)
    }

    /// Whether the object's JSON holds this text. It is far cheaper than parsing the object.
    pub fn mentions(&self, text: &str) -> bool {
        str::from_utf8(&self.json).is_ok_and(|json| json.contains(text))
    }

    pub fn spec(&self) -> &Value {
        &self.body()["spec"]
    }

    pub fn status(&self) -> &Value {
        &self.body()["status"]
    }

    pub fn path(&self) -> String {
        self.kind.path(&self.meta.namespace, &self.meta.name)
    }

    pub fn label(&self, name: &str) -> Option<&str> {
        self.meta.labels.get(name).map(String::as_str)
    }

    pub fn terminating(&self) -> bool {
        self.meta.deletion_timestamp.is_some()
    }

    pub fn has_finalizer(&self, finalizer: &str) -> bool {
        self.meta.finalizers.iter().any(|held| held == finalizer)
    }

    pub fn controller(&self) -> Option<&Owner> {
        self.meta
            .owner_references
            .iter()
            .find(|owner| owner.controller)
    }

    /// Whether a pod is neither finished nor being deleted.
    pub fn active(&self) -> bool {
        !self.terminating() && !self.pod.finished()
    }

    /// Whether a Service asks for hints that share its endpoints out among the zones.
    pub fn wants_balanced_zones(&self) -> bool {
        let annotations = &self.body()["metadata"]["annotations"];
        let mode = annotations
            .get("service.kubernetes.io/topology-aware-hints")
            .or_else(|| annotations.get("service.kubernetes.io/topology-mode"));
        mode.is_some_and(|mode| mode == "Auto" || mode == "auto")
    }

    /// The reference by which this object controls another.
    pub fn as_controller(&self) -> Value {
        json!({
            "apiVersion": self.kind.api_version, "kind": self.kind.name, "name": self.meta.name, "uid": self.meta.uid,
            "controller": true, "blockOwnerDeletion": true,
        })
    }

    /// An `ObjectReference` to this object.
    pub fn reference(&self) -> Value {
        json!({
            "apiVersion": self.kind.api_version, "kind": self.kind.name, "namespace": self.meta.namespace,
            "name": self.meta.name, "uid": self.meta.uid, "resourceVersion": self.meta.resource_version,
        })
    }
}
