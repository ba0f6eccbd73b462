//! The `EtcdRestore` resource.
//!
//! Every field is optional and the schema sets no limits, so that an invalid object gets in and is
//! told why.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::etcd_cluster::given;
use crate::kit::{Custom, Opaque, Unmodelled};

pub(super) const FINALIZER: &str = "understudy.dev/restore";
/// The label of an old cluster's claim that a restore keeps: the restore's uid.
pub(super) const KEPT_BY: &str = "understudy.dev/kept-by";

pub(super) type Restore = Custom<EtcdRestore>;

/// Replaces the EtcdCluster of the same name with one that starts from a backup.
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema, CustomResource)]
#[kube(
    group = "etcd.database.coreos.com",
    version = "v1beta2",
    kind = "EtcdRestore",
    namespaced,
    status = "Status"
)]
#[kube(doc = "Replaces the EtcdCluster of the same name with one that starts from a backup.")]
#[kube(printcolumn(
    name = "Storage",
    type_ = "string",
    json_path = ".spec.backupStorageType"
))]
#[kube(printcolumn(name = "Phase", type_ = "string", json_path = ".status.phase"))]
#[kube(printcolumn(name = "Succeeded", type_ = "boolean", json_path = ".status.succeeded"))]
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
#[serde(rename_all = "camelCase")]
pub(crate) struct Spec {
    pub etcd_cluster: Option<ClusterReference>,
    /// S3, ABS, GCS or OSS: which of the blocks of those names is read.
    pub backup_storage_type: Option<String>,
    pub s3: Option<S3>,
    pub abs: Option<Abs>,
    pub gcs: Option<Gcs>,
    pub oss: Option<Oss>,
    #[serde(flatten)]
    #[schemars(skip)]
    pub other: Unmodelled,
}

/// The cluster to replace.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub(crate) struct ClusterReference {
    /// Must be the restore's own name.
    pub name: Option<String>,
}

/// A backup in S3.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct S3 {
    /// The bucket and the key, joined by a slash.
    pub path: Option<String>,
    /// The secret with the AWS files `credentials` and `config`.
    pub aws_secret: Option<String>,
    /// The URL of a store other than AWS.
    pub endpoint: Option<String>,
    /// Puts the bucket in the path, not in the host name.
    pub force_path_style: Option<bool>,
}

/// A backup in Azure Blob Storage.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Abs {
    /// The container and the blob, joined by a slash.
    pub path: Option<String>,
    /// The secret with `storage-account`, `storage-key` and, optionally, `cloud`.
    pub abs_secret: Option<String>,
}

/// A backup in Google Cloud Storage.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Gcs {
    /// The bucket and the object, joined by a slash.
    pub path: Option<String>,
    /// The secret with `access-token` or `credentials.json`. Optional.
    pub gcp_secret: Option<String>,
}

/// A backup in Alibaba Cloud OSS.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Oss {
    /// The bucket and the key, joined by a slash.
    pub path: Option<String>,
    /// The secret with `accessKeyID` and `accessKeySecret`.
    pub oss_secret: Option<String>,
    /// The URL of the region.
    pub endpoint: Option<String>,
}

/// How far the restore has come. It holds all that a restarted operator needs to go on.
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema, PartialEq)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Status {
    /// Unset until the restore has finished.
    pub succeeded: Option<bool>,
    /// Why it failed.
    pub reason: Option<String>,
    /// Replacing, Seeding, Seeded, Completed or Failed.
    #[schemars(with = "Option<String>")]
    pub phase: Option<Phase>,
    pub saved_cluster: Option<SavedCluster>,
    pub backup: Option<ProvenBackup>,
    /// The version that the old cluster ran, which the new one gets if its spec names none.
    pub etcd_version: Option<String>,
    /// The uid of the new cluster.
    #[serde(rename = "restoredUID")]
    pub restored_uid: Option<String>,
    /// Which seed pod is being tried, counted from 1.
    pub seed_attempt: Option<u32>,
}

#[derive(Clone, Copy, Debug, Deserialize, Serialize, PartialEq, Eq)]
pub(crate) enum Phase {
    Replacing,
    Seeding,
    Seeded,
    Completed,
    Failed,
    #[serde(other)]
    Unknown,
}

/// The backup as it was read through before anything was deleted. No other is given to a seed pod.
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema, PartialEq)]
pub(crate) struct ProvenBackup {
    /// The restore's spec at that time. Later edits have no effect.
    #[schemars(with = "Opaque")]
    pub source: Value,
    /// In bytes.
    pub size: u64,
    /// The SHA-256 that the snapshot ends with.
    pub hash: String,
}

/// The cluster as it was just before its deletion.
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema, PartialEq)]
#[serde(rename_all = "camelCase")]
pub(crate) struct SavedCluster {
    pub uid: Option<String>,
    pub labels: Option<BTreeMap<String, String>>,
    pub annotations: Option<BTreeMap<String, String>>,
    #[schemars(with = "Option<Vec<Opaque>>")]
    pub owner_references: Option<Vec<OwnerReference>>,
    /// Verbatim, with the fields that the operator does not know.
    #[schemars(with = "Option<Opaque>")]
    pub spec: Option<Value>,
}

impl Status {
    pub(super) fn is_finished(&self) -> bool {
        self.succeeded == Some(true)
            || given(&self.reason).is_some()
            || matches!(self.phase, Some(Phase::Completed | Phase::Failed))
    }
}
