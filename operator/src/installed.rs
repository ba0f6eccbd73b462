//! The CRDs of each controller, and whether a cluster has them.

use std::time::Duration;

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::CustomResourceExt;

use crate::kit::{Kube, Result, keep_unknown_fields};
use crate::{ControllerName, deletion, etcd_cluster, postgres, restore, scylla, upgrade_backup};

const POLL: Duration = Duration::from_secs(10);

impl ControllerName {
    /// The definitions of the custom resources that this controller reads or writes.
    pub fn crds(self) -> Vec<CustomResourceDefinition> {
        let crds = match self {
            Self::Restore => vec![
                restore::EtcdRestore::crd(),
                etcd_cluster::EtcdCluster::crd(),
            ],
            Self::EtcdCluster => vec![etcd_cluster::EtcdCluster::crd()],
            Self::UpgradeBackup => vec![
                upgrade_backup::ClusterVersion::crd(),
                upgrade_backup::ClusterOperator::crd(),
                upgrade_backup::Etcd::crd(),
            ],
            Self::MemberReplacement => vec![scylla::ScyllaCluster::crd()],
            Self::ClusterLifecycle => vec![postgres::crd()],
            Self::Deletion => vec![deletion::BackupInfrastructure::crd(), deletion::Seed::crd()],
        };
        crds.into_iter().map(keep_unknown_fields).collect()
    }
}

/// The definitions of every custom resource that the controllers read or write, OpenShift's among
/// them.
pub fn crds() -> Vec<CustomResourceDefinition> {
    use ControllerName::{ClusterLifecycle, Deletion, MemberReplacement, Restore, UpgradeBackup};
    // The restore's definitions include those of `EtcdCluster`.
    [
        Restore,
        UpgradeBackup,
        MemberReplacement,
        ClusterLifecycle,
        Deletion,
    ]
    .into_iter()
    .flat_map(ControllerName::crds)
    .collect()
}

/// Asks discovery, which every account may read, whether a controller's resources are served.
pub(crate) struct Installed {
    kube: Kube,
    /// Each resource's API version and plural.
    resources: Vec<(String, String)>,
}

impl Installed {
    pub(crate) fn new(controller: ControllerName, kube: Kube) -> Self {
        let resource = |crd: CustomResourceDefinition| {
            (
                format!("{}/{}", crd.spec.group, crd.spec.versions[0].name),
                crd.spec.names.plural,
            )
        };
        Self {
            kube,
            resources: controller.crds().into_iter().map(resource).collect(),
        }
    }

    /// Waits until all the resources are served, or until one is not. A failed look counts as
    /// neither.
    pub(crate) async fn becomes(&self, wanted: bool) {
        loop {
            match self.is_served().await {
                Ok(is_served) if is_served == wanted => return,
                Ok(_) => {}
                Err(error) => tracing::warn!(%error, "cannot tell which CRDs exist"),
            }
            tokio::time::sleep(POLL).await;
        }
    }

    async fn is_served(&self) -> Result<bool> {
        for (api_version, plural) in &self.resources {
            if !self.kube.serves(api_version, plural).await? {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
