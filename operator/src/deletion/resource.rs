//! `BackupInfrastructure` and `Seed`.

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::kit::conditions::Condition;

pub(super) const FINALIZER: &str = "gardener";
/// A user sets this to `reconcile` to force a run.
pub(super) const OPERATION: &str = "backupinfrastructure.garden.sapcloud.io/operation";
/// `<seed>/<shootUID>` as first seen.
pub(super) const BOUND_TO: &str = "understudy.dev/bound-to";
/// Our note of S3's answer that the bucket is gone.
pub(super) const BUCKET_DELETED: &str = "understudy.dev/bucket-deleted";
/// The annotation of a namespace, and the tag of a bucket, that says whose it is.
pub(super) const OWNER: &str = "understudy.dev/owner";
pub(super) const ROLE_LABEL: &str = "garden.sapcloud.io/role";
pub(super) const ROLE: &str = "backup";

/// One cluster's backup bucket, and the namespace that goes with it.
#[derive(Clone, CustomResource, Debug, Deserialize, JsonSchema, Serialize)]
#[kube(
    group = "garden.sapcloud.io",
    version = "v1beta1",
    kind = "BackupInfrastructure",
    namespaced
)]
#[kube(
    status = "Status",
    doc = "One cluster's backup bucket, and the namespace that goes with it"
)]
#[kube(printcolumn(name = "Seed", type_ = "string", json_path = ".spec.seed"))]
#[kube(printcolumn(
    name = "Operation",
    type_ = "string",
    json_path = ".status.lastOperation.type"
))]
#[kube(printcolumn(
    name = "State",
    type_ = "string",
    json_path = ".status.lastOperation.state"
))]
#[kube(printcolumn(
    name = "Progress",
    type_ = "integer",
    json_path = ".status.lastOperation.progress"
))]
#[kube(printcolumn(
    name = "Age",
    type_ = "date",
    json_path = ".metadata.creationTimestamp"
))]
pub(crate) struct Spec {
    /// The Seed that gives the region and the credentials. It must not change.
    #[schemars(length(min = 1))]
    pub seed: String,
    /// The uid of the Shoot that is backed up. It must not change.
    #[serde(rename = "shootUID")]
    #[schemars(length(min = 1))]
    pub shoot_uid: String,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Status {
    /// The generation that the last operation acted on.
    pub observed_generation: Option<i64>,
    /// Present exactly when the last operation's state is `Error`.
    pub last_error: Option<LastError>,
    pub last_operation: Option<Operation>,
    /// Whether the bucket's name was free, or the bucket ours, when S3 last answered. It is stored before the bucket is
    /// made, and so proves that a bucket which has no tags yet is ours. Absent if that is not known.
    pub bucket_claimed: Option<bool>,
    /// The cluster of the backup namespace, stored before the namespace is made. Absent if that is not known.
    pub namespace_cluster: Option<NamespaceCluster>,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
pub(crate) enum NamespaceCluster {
    None,
    Garden,
    Seed,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
pub(crate) struct LastError {
    pub description: String,
    /// What kind of refusal came from S3, if any.
    pub codes: Option<Vec<String>>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Operation {
    pub r#type: Kind,
    pub state: State,
    #[schemars(range(min = 0, max = 100))]
    pub progress: Option<i32>,
    pub description: Option<String>,
    /// When this was written. Every wait is measured from it.
    pub last_update_time: Option<String>,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
pub(crate) enum Kind {
    Create,
    Reconcile,
    Delete,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
pub(crate) enum State {
    Pending,
    Processing,
    Succeeded,
    Error,
}

/// A cluster that hosts control planes. It is only read.
#[derive(Clone, CustomResource, Debug, Default, Deserialize, JsonSchema, Serialize)]
#[kube(
    group = "garden.sapcloud.io",
    version = "v1beta1",
    kind = "Seed",
    status = "SeedStatus"
)]
#[kube(doc = "A cluster that hosts control planes, with its cloud account")]
#[kube(printcolumn(name = "Region", type_ = "string", json_path = ".spec.cloud.region"))]
#[kube(printcolumn(
    name = "Age",
    type_ = "date",
    json_path = ".metadata.creationTimestamp"
))]
#[serde(rename_all = "camelCase")]
pub(crate) struct SeedSpec {
    pub cloud: Option<Cloud>,
    /// Holds `accessKeyID` and `secretAccessKey`, and may hold `sessionToken`, `kubeconfig` and `endpoint`.
    pub secret_ref: Option<SecretRef>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub(crate) struct Cloud {
    /// Where buckets are made.
    pub region: Option<String>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub(crate) struct SecretRef {
    pub name: String,
    pub namespace: String,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema, Serialize)]
pub(crate) struct SeedStatus {
    pub conditions: Option<Vec<Condition>>,
}
