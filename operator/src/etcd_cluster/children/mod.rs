//! The services, claims and member pods of a valid cluster.

mod containers;
mod pod;
mod template;

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod, Service};
use kube::ResourceExt;
use serde_json::{Value, json};

pub(crate) use self::template::{awaits_another_curl_image, is_outdated, running_version};
use super::resource::{Cluster, PodPolicy, Spec, given};
use crate::kit::{Deletion, Error, Key, Kube, Result, owner};
use crate::outside::etcd;

pub(super) const CLIENT_PORT: i32 = 2379;
const PEER_PORT: i32 = 2380;
/// Selects the children of every cluster.
pub(crate) const SELECTOR: &str = "app=etcd,etcd_cluster";
/// The keys of a [`Download`]'s Secret.
pub(crate) const LOGIN_KEY: &str = "login";
pub(crate) const CERTIFICATE_KEY: &str = "tls.crt";

/// Where a member's data comes from.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Start {
    /// The member is the first, and has no data.
    Empty,
    /// The member joins these members, which include itself.
    Join(Vec<Peer>),
    /// The member is the first, and downloads a snapshot.
    Backup(Download),
}

/// How a first member gets its snapshot.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Download {
    pub url: String,
    /// The `HOST:PORT` to connect to, whatever the URL's host.
    pub address: String,
    /// The Secret with the `USER:PASSWORD` to log in with and the certificate to trust.
    pub secret: String,
    /// The token that sets the new cluster apart from the old one.
    pub cluster_token: String,
    pub curl_image: String,
}

/// A member as its peers know it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Peer {
    pub name: String,
    pub url: String,
}

/// Builds a cluster's children. Defaults are applied here and never written back.
pub(crate) struct Children<'a> {
    cluster: &'a Cluster,
    key: Key,
    spec: &'a Spec,
    policy: PodPolicy,
    version: &'a str,
}

impl<'a> Children<'a> {
    /// Prepares to build a cluster's children. `running` is the version that new members get if the
    /// spec names none.
    pub(crate) fn new(cluster: &'a Cluster, spec: &'a Spec, running: Option<&'a str>) -> Self {
        let policy = spec.pod.clone().unwrap_or_default();
        Self {
            cluster,
            key: Key::of(cluster),
            spec,
            policy,
            version: spec.version(running),
        }
    }

    /// Creates a member's claim, if it has one, and then its pod. Tells whether this call made the
    /// pod.
    pub(crate) async fn launch(&self, kube: &Kube, name: &str, start: &Start) -> Result<bool> {
        if let Some(claim) = self.claim(name) {
            self.provide_claim(kube, &claim).await?;
        }
        let (pod, created) = kube.create_or_get::<Pod>(&self.pod(name, start)).await?;
        owner::require(&pod, &self.cluster.uid().unwrap_or_default()).map(|()| created)
    }

    /// Fails until the claim is fit for a pod. One from an earlier spec that never got a volume
    /// holds no data, and is made again.
    async fn provide_claim(&self, kube: &Kube, wanted: &Value) -> Result<()> {
        let (claim, _) = kube.create_or_get::<PersistentVolumeClaim>(wanted).await?;
        owner::require(&claim, &self.cluster.uid().unwrap_or_default())?;
        if !owner::is_deleting(&claim) {
            let has_volume = claim
                .spec
                .as_ref()
                .is_some_and(|spec| given(&spec.volume_name).is_some());
            if has_volume || !is_outdated(self.cluster, &claim) {
                return Ok(());
            }
            kube.delete(
                &claim,
                Deletion {
                    unchanged: true,
                    ..Deletion::default()
                },
            )
            .await?;
        }
        Err(Error::new(format!(
            "the claim {} is being deleted",
            Key::of(&claim)
        )))
    }

    /// Creates one of the two services. One that holds the name already is left alone, whoever owns
    /// it.
    pub(super) async fn create_service(&self, kube: &Kube, name: &str) -> Result<()> {
        kube.create_or_get::<Service>(&self.service(name))
            .await
            .map(drop)
    }

    /// How to reach etcd through these members.
    pub(super) fn etcd(&self, members: &[String]) -> etcd::Cluster {
        etcd::Cluster {
            namespace: self.key.namespace.clone(),
            name: Some(self.key.name.clone()),
            endpoints: members
                .iter()
                .map(|name| self.client_url(&self.address(name)))
                .collect(),
            credentials: self
                .spec
                .operator_secret()
                .map(|name| etcd::Credentials::OperatorSecret(name.into())),
        }
    }

    pub(super) fn peer(&self, name: &str) -> Peer {
        Peer {
            name: name.into(),
            url: self.peer_url(&self.address(name)),
        }
    }

    fn address(&self, member: &str) -> String {
        let domain = given(&self.policy.cluster_domain).unwrap_or_default();
        format!(
            "{member}.{}.{}.svc{domain}",
            self.key.name, self.key.namespace
        )
    }

    fn peer_url(&self, host: &str) -> String {
        url(self.spec.peer_secret(), host, PEER_PORT)
    }

    fn client_url(&self, host: &str) -> String {
        url(self.spec.operator_secret(), host, CLIENT_PORT)
    }

    fn labels(&self) -> BTreeMap<String, String> {
        [
            ("app".into(), "etcd".into()),
            ("etcd_cluster".into(), self.key.name.clone()),
        ]
        .into()
    }

    fn metadata(&self, name: &str, labels: &BTreeMap<String, String>) -> Value {
        let owners = [owner::reference(self.cluster)];
        json!({"name": name, "namespace": self.key.namespace, "labels": labels, "ownerReferences": owners})
    }

    fn service(&self, name: &str) -> Value {
        let port = |name, port| json!({"name": name, "port": port, "targetPort": port});
        let mut spec = json!({"selector": self.labels(), "ports": [port("client", CLIENT_PORT)]});
        if name == self.key.name {
            spec["ports"] = json!([port("client", CLIENT_PORT), port("peer", PEER_PORT)]);
            spec["clusterIP"] = "None".into();
            // A member must find its own address before it can turn ready.
            spec["publishNotReadyAddresses"] = true.into();
        }
        json!({"metadata": self.metadata(name, &self.labels()), "spec": spec})
    }

    fn claim(&self, member: &str) -> Option<Value> {
        let spec = self.policy.persistent_volume_claim_spec.as_ref()?;
        let mut metadata = self.metadata(member, &self.labels());
        metadata["annotations"][template::HASH] = template::hash(self.spec).into();
        Some(json!({"metadata": metadata, "spec": spec}))
    }
}

/// The names of a cluster's client service and of its headless one.
pub(super) fn service_names(cluster: &str) -> [String; 2] {
    [format!("{cluster}-client"), cluster.to_owned()]
}

fn url(secret: Option<&str>, host: &str, port: i32) -> String {
    format!(
        "{}://{host}:{port}",
        if secret.is_some() { "https" } else { "http" }
    )
}

fn without_nulls(mut object: Value) -> Value {
    if let Some(fields) = object.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
    object
}
