//! A restore that is under way: one live look, one decision, one write.

use k8s_openapi::api::core::v1::Namespace;
use kube::ResourceExt;
use serde_json::json;

use super::decide::{Observed, Step, decide};
use super::resource::{FINALIZER, Phase, Restore};
use super::{Controller, endpoint};
use crate::etcd_cluster::{self, Children, Cluster, Start};
use crate::kit::{Deletion, Error, Key, Next, Result, owner};

const AT_ONCE: Deletion = Deletion { grace_seconds: Some(0), orphan: false, unchanged: false };
const AS_SAVED: Deletion = Deletion { grace_seconds: None, orphan: false, unchanged: true };

impl Controller {
    /// Returns how long to wait, or `None` after a write.
    pub(super) async fn step(&self, restore: Restore) -> Result<Option<Next>> {
        let observed = self.observe(restore).await?;
        let outcome = self.take(&observed, decide(&observed)).await;
        if let Some(warning) = outcome.as_ref().err().and_then(etcd_cluster::write_refused) {
            self.context.event_once(&observed.restore, warning).await;
        }
        outcome
    }

    async fn observe(&self, restore: Restore) -> Result<Observed> {
        let (kube, key) = (&self.context.kube, Key::of(&restore));
        let cluster = kube.get(&key).await?;
        let is_clearing = restore.status.phase == Some(Phase::Replacing) && cluster.is_none();
        let is_seeding = restore.status.phase == Some(Phase::Seeding);
        Ok(Observed {
            pods: if is_clearing || is_seeding { kube.list(&key.namespace, "").await? } else { Vec::new() },
            services: if is_clearing { kube.list(&key.namespace, "").await? } else { Vec::new() },
            namespace_is_terminating: owner::is_deleting(&restore) && self.is_terminating(&key.namespace).await?,
            now: self.context.now(),
            seed_retry_delay: self.context.settings.seed_retry_delay,
            restore,
            cluster,
        })
    }

    async fn is_terminating(&self, namespace: &str) -> Result<bool> {
        let namespace = self.context.kube.get::<Namespace>(&Key::cluster(namespace)).await?;
        Ok(namespace.is_none_or(|namespace| owner::is_deleting(&namespace)))
    }

    async fn take(&self, observed: &Observed, step: Step<'_>) -> Result<Option<Next>> {
        let (kube, restore) = (&self.context.kube, &observed.restore);
        let cluster = || observed.cluster.as_ref().ok_or_else(|| Error::new("the step needs a cluster"));
        match step {
            Step::Wait(next) => return Ok(Some(next)),
            Step::AddFinalizer => _ = kube.add_finalizer(restore, FINALIZER).await?,
            Step::RemoveFinalizer => kube.remove_finalizer(restore, FINALIZER).await?,
            Step::SetStatus(status) => self.set_status(restore, &status).await?,
            Step::DeleteCluster => _ = kube.delete(cluster()?, AS_SAVED).await?,
            Step::Delete { pods, services } => {
                for pod in pods {
                    kube.delete(pod, AT_ONCE).await?;
                }
                for service in services {
                    kube.delete(service, AT_ONCE).await?;
                }
            }
            // Whose cluster holds the name, if one does already, is for the next step to judge.
            Step::CreateCluster(new) => _ = kube.create_or_get::<Cluster>(&new).await?,
            Step::CreateSeed(name) => self.create_seed(restore, cluster()?, &name).await?,
            Step::Unpause => _ = kube.patch(cluster()?, json!({"spec": {"paused": false}})).await?,
        }
        Ok(None)
    }

    async fn create_seed(&self, restore: &Restore, cluster: &Cluster, name: &str) -> Result<()> {
        let settings = &self.context.settings;
        let spec = etcd_cluster::valid(cluster).map_err(|why| Error::new(why).during("invalid cluster spec"))?;
        let start = Start::Backup {
            url: endpoint::url(&settings.backup_endpoint, restore),
            token: restore.uid().unwrap_or_default(),
            curl_image: settings.curl_image.clone(),
        };
        Children::new(cluster, spec).launch(&self.context.kube, name, &start).await.map(drop)
    }
}
