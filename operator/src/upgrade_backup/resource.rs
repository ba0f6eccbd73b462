//! OpenShift's three resources, as far as this controller reads them.
//!
//! OpenShift installs its own definitions. Ours are for tests, are not installed with the operator,
//! and keep every other field.

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::kit::conditions::Condition;

/// The release that the cluster should run.
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema, CustomResource)]
#[kube(
    group = "config.openshift.io",
    version = "v1",
    kind = "ClusterVersion",
    status = "VersionStatus"
)]
#[kube(doc = "The release that an OpenShift cluster runs, and the one that it should.")]
#[kube(printcolumn(
    name = "Desired",
    type_ = "string",
    json_path = ".spec.desiredUpdate.version"
))]
#[kube(printcolumn(
    name = "Accepted",
    type_ = "string",
    json_path = r#".status.conditions[?(@.type=="ReleaseAccepted")].status"#
))]
#[serde(rename_all = "camelCase")]
pub(crate) struct VersionSpec {
    pub desired_update: Option<Release>,
}

/// A release, by its image or its version.
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
pub(crate) struct Release {
    pub image: Option<String>,
    pub version: Option<String>,
}

/// What the cluster version operator reports.
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
pub(crate) struct VersionStatus {
    pub conditions: Option<Vec<Condition>>,
    /// Newest first.
    pub history: Option<Vec<Update>>,
}

/// An upgrade that was begun.
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
pub(crate) struct Update {
    /// Partial or Completed.
    pub state: Option<String>,
    pub image: Option<String>,
    pub version: Option<String>,
}

/// Empty.
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema, CustomResource)]
#[kube(
    group = "config.openshift.io",
    version = "v1",
    kind = "ClusterOperator",
    status = "Report",
    shortname = "co"
)]
#[kube(doc = "What one of OpenShift's operators reports to the cluster version operator.")]
#[kube(printcolumn(
    name = "RecentBackup",
    type_ = "string",
    json_path = r#".status.conditions[?(@.type=="RecentBackup")].status"#
))]
#[schemars(extend("x-kubernetes-preserve-unknown-fields" = true))]
pub(crate) struct OperatorSpec {}

/// The settings of OpenShift's etcd operator.
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema, CustomResource)]
#[kube(
    group = "operator.openshift.io",
    version = "v1",
    kind = "Etcd",
    status = "Report",
    category = "coreoperators"
)]
#[kube(doc = "The settings and the state of OpenShift's etcd operator.")]
#[kube(printcolumn(
    name = "BackupDegraded",
    type_ = "string",
    json_path = r#".status.conditions[?(@.type=="UpgradeBackupControllerDegraded")].status"#
))]
#[serde(rename_all = "camelCase")]
pub(crate) struct EtcdSpec {
    /// Not consulted by the upgrade backup.
    pub management_state: Option<String>,
}

/// A status that many controllers share.
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
pub(crate) struct Report {
    pub conditions: Option<Vec<Condition>>,
}

impl Report {
    pub(super) fn conditions(&self) -> &[Condition] {
        self.conditions.as_deref().unwrap_or_default()
    }
}
