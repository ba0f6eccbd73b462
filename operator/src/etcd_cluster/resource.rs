//! The `EtcdCluster` resource.
//!
//! Every field is optional and the schema sets no limits, so that an invalid object gets in and is
//! told why.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{
    Affinity, EnvVar, PersistentVolumeClaimSpec, PodSecurityContext, ResourceRequirements,
    Toleration,
};
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::kit::conditions::Condition;
use crate::kit::{Custom, Opaque, Unmodelled};

/// On a cluster that a restore made: the restore's uid. Such a cluster never gets an empty first member.
pub(crate) const RESTORED_BY: &str = "understudy.dev/restored-by";

const DEFAULT_VERSION: &str = "3.6.12";

pub(crate) type Cluster = Custom<EtcdCluster>;

/// An etcd cluster, with one pod for each member.
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema, CustomResource)]
#[kube(
    group = "etcd.database.coreos.com",
    version = "v1beta2",
    kind = "EtcdCluster",
    namespaced,
    status = "Status"
)]
#[kube(
    shortname = "etcd",
    shortname = "etcdclus",
    doc = "An etcd cluster, with one pod for each member."
)]
#[kube(printcolumn(name = "Phase", type_ = "string", json_path = ".status.phase"))]
#[kube(printcolumn(name = "Desired", type_ = "integer", json_path = ".spec.size"))]
#[kube(printcolumn(name = "Members", type_ = "integer", json_path = ".status.size"))]
#[kube(printcolumn(
    name = "Version",
    type_ = "string",
    json_path = ".status.currentVersion"
))]
#[kube(printcolumn(
    name = "Reason",
    type_ = "string",
    json_path = ".status.reason",
    priority = 1
))]
#[kube(printcolumn(
    name = "Age",
    type_ = "date",
    json_path = ".metadata.creationTimestamp"
))]
pub(crate) struct Spec {
    /// The number of members, at least 1.
    pub size: Option<i32>,
    /// The etcd version of new members. Unless given, that of the members that run, or 3.6.12 for a new cluster.
    pub version: Option<String>,
    /// The image without its tag; quay.io/coreos/etcd unless given.
    pub repository: Option<String>,
    /// While true, no pod, claim or member is touched.
    pub paused: Option<bool>,
    #[serde(rename = "TLS")]
    pub tls: Option<Tls>,
    pub pod: Option<PodPolicy>,
    #[serde(flatten)]
    #[schemars(skip)]
    pub other: Unmodelled,
}

/// How traffic is encrypted.
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
pub(crate) struct Tls {
    pub r#static: Option<StaticTls>,
    #[serde(flatten)]
    #[schemars(skip)]
    pub other: Unmodelled,
}

/// Certificates that are kept in secrets.
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct StaticTls {
    /// The secret with etcd-client.crt, etcd-client.key and etcd-client-ca.crt. Needs member.serverSecret.
    pub operator_secret: Option<String>,
    pub member: Option<MemberSecrets>,
}

/// The members' own certificates.
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct MemberSecrets {
    /// The secret with peer.crt, peer.key and peer-ca.crt.
    pub peer_secret: Option<String>,
    /// The secret with server.crt, server.key and server-ca.crt. Needs operatorSecret.
    pub server_secret: Option<String>,
}

/// Settings for the pods of new members.
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct PodPolicy {
    /// The key `app` and keys that start with `etcd_` are reserved.
    pub labels: Option<BTreeMap<String, String>>,
    pub annotations: Option<BTreeMap<String, String>>,
    pub node_selector: Option<BTreeMap<String, String>>,
    /// As in a pod.
    #[schemars(with = "Option<Opaque>")]
    pub affinity: Option<Affinity>,
    /// Keeps members on different nodes, unless `affinity` is given.
    pub anti_affinity: Option<bool>,
    /// As in a pod.
    #[schemars(with = "Option<Vec<Opaque>>")]
    pub tolerations: Option<Vec<Toleration>>,
    /// As in a container; it applies to each.
    #[schemars(with = "Option<Opaque>")]
    pub resources: Option<ResourceRequirements>,
    /// Further variables for the etcd container.
    #[schemars(with = "Option<Vec<Opaque>>")]
    pub etcd_env: Option<Vec<EnvVar>>,
    /// As in a pod.
    #[schemars(with = "Option<Opaque>")]
    pub security_context: Option<PodSecurityContext>,
    /// The image that waits for DNS; busybox:1.28.0-glibc unless given.
    pub busybox_image: Option<String>,
    /// Gives each member a claim with this spec, in place of an emptyDir.
    #[schemars(with = "Option<Opaque>")]
    pub persistent_volume_claim_spec: Option<PersistentVolumeClaimSpec>,
    /// How long a member waits for its own DNS name; 0 is for ever.
    #[serde(rename = "DNSTimeoutInSecond")]
    pub dns_timeout_in_second: Option<i64>,
    /// What follows `.svc` in a member's address, such as `.cluster.local`.
    #[serde(rename = "ClusterDomain")]
    pub cluster_domain: Option<String>,
    #[serde(flatten)]
    #[schemars(skip)]
    pub other: Unmodelled,
}

/// What the operator last saw.
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema, PartialEq)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Status {
    /// Creating, Running or Failed.
    #[schemars(with = "Option<String>")]
    pub phase: Option<Phase>,
    /// Why the spec is invalid, or why etcd gave no member list.
    pub reason: Option<String>,
    pub control_paused: Option<bool>,
    /// The number of members that etcd lists.
    pub size: Option<usize>,
    pub service_name: Option<String>,
    pub client_port: Option<i32>,
    pub members: Option<Members>,
    pub current_version: Option<String>,
    /// Never set: running members are not upgraded.
    pub target_version: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
}

#[derive(Clone, Copy, Debug, Deserialize, Serialize, PartialEq, Eq)]
pub(crate) enum Phase {
    Creating,
    Running,
    Failed,
    #[serde(other)]
    Unknown,
}

/// The members' names, sorted.
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema, PartialEq)]
pub(crate) struct Members {
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ready: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unready: Vec<String>,
}

/// As upstream, an empty string is the same as none.
pub(crate) fn given(text: &Option<String>) -> Option<&str> {
    text.as_deref().filter(|text| !text.is_empty())
}

impl Spec {
    pub(crate) fn is_paused(&self) -> bool {
        self.paused == Some(true)
    }

    pub(super) fn size(&self) -> usize {
        usize::try_from(self.size.unwrap_or(1)).unwrap_or(1)
    }

    /// The version of a new member, in a cluster whose members run `running`.
    pub(super) fn version<'a>(&'a self, running: Option<&'a str>) -> &'a str {
        let version = given(&self.version).or(running).unwrap_or(DEFAULT_VERSION);
        version.strip_prefix('v').unwrap_or(version)
    }

    pub(super) fn image(&self, version: &str) -> String {
        format!(
            "{}:v{version}",
            given(&self.repository).unwrap_or("quay.io/coreos/etcd")
        )
    }

    pub(super) fn operator_secret(&self) -> Option<&str> {
        given(&self.static_tls()?.operator_secret)
    }

    pub(super) fn peer_secret(&self) -> Option<&str> {
        given(&self.static_tls()?.member.as_ref()?.peer_secret)
    }

    pub(super) fn server_secret(&self) -> Option<&str> {
        given(&self.static_tls()?.member.as_ref()?.server_secret)
    }

    fn static_tls(&self) -> Option<&StaticTls> {
        self.tls.as_ref()?.r#static.as_ref()
    }
}
