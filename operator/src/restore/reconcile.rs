//! One reconcile of a restore. It repeats a step until it must wait: one live read, one decision,
//! one write.

use std::sync::Arc;

use k8s_openapi::api::core::v1::Namespace;
use kube::ResourceExt;
use serde_json::json;

use super::credentials::Credentials;
use super::decide::{Observed, Step, decide, has_finalizer, is_under_way};
use super::resource::{FINALIZER, Phase, Restore, Status};
use super::{Reconciler, endpoint};
use crate::etcd_cluster::{self, Children, Cluster, Download, Start};
use crate::kit::{Deletion, Error, Event, Key, Next, Result, owner};

const AT_ONCE: Deletion = Deletion {
    grace_seconds: Some(0),
    orphan: false,
    unchanged: false,
};
const AS_SAVED: Deletion = Deletion {
    grace_seconds: None,
    orphan: false,
    unchanged: true,
};

impl Reconciler {
    pub(super) async fn reconcile(self: Arc<Self>, key: Key) -> Result<Next> {
        if self
            .restores
            .get(&key)
            .is_none_or(|cached| cached.status.is_finished() && !has_finalizer(&cached))
        {
            return Ok(Next::Idle);
        }
        let mut has_read_backup = false;
        while let Some(restore) = self.context.kube.get::<Restore>(&key).await? {
            let wait = if is_under_way(&restore.status) {
                self.step(restore, &mut has_read_backup).await?
            } else if restore.status.is_finished() || owner::is_deleting(&restore) {
                self.release(&restore).await?;
                Some(Next::Idle)
            } else {
                has_read_backup = true;
                self.begin(&restore).await?
            };
            if let Some(next) = wait {
                return Ok(next);
            }
        }
        Ok(Next::Idle)
    }

    pub(super) async fn set_status(&self, restore: &Restore, status: &Status) -> Result<()> {
        self.context.kube.set_status(restore, status).await?;
        if let Some(reason) = etcd_cluster::given(&status.reason) {
            self.context
                .event(restore, Event::warning("RestoreFailed", reason))
                .await;
        }
        Ok(())
    }

    /// Takes one step of a restore that is under way. Returns how long to wait, or `None` after a
    /// write. `has_read_backup` lasts for one reconcile, which a reading that neither proves the
    /// backup nor fails the restore ends.
    async fn step(&self, restore: Restore, has_read_backup: &mut bool) -> Result<Option<Next>> {
        let observed = self.observe(restore, *has_read_backup).await?;
        let step = decide(&observed);
        *has_read_backup |= step == Step::Prove;
        let outcome = self.take(&observed, step).await;
        let refused = outcome.as_ref().err().and_then(etcd_cluster::write_refused);
        if let Some(warning) = refused.or_else(|| observed.seed_warning()) {
            self.context.event_once(&observed.restore, warning).await;
        }
        outcome
    }

    async fn observe(&self, restore: Restore, has_read_backup: bool) -> Result<Observed> {
        let kube = &self.context.kube;
        let key = Key::of(&restore);
        let cluster = kube.get(&key).await?;
        let is_replacing = restore.status.phase == Some(Phase::Replacing);
        let is_clearing = is_replacing && cluster.is_none();
        Ok(Observed {
            pods: if is_clearing || !is_replacing {
                kube.list(&key.namespace, "").await?
            } else {
                Vec::new()
            },
            services: if is_clearing {
                kube.list(&key.namespace, "").await?
            } else {
                Vec::new()
            },
            claims: if is_replacing {
                kube.list(&key.namespace, "").await?
            } else {
                Vec::new()
            },
            namespace_is_terminating: owner::is_deleting(&restore)
                && self.is_terminating(&key.namespace).await?,
            now: self.context.now(),
            seed_retry_delay: self.context.settings.seed_retry_delay,
            seed_time_limit: self.context.settings.seed_time_limit,
            curl_image: self.context.settings.curl_image.clone(),
            has_read_backup,
            restore,
            cluster,
        })
    }

    async fn is_terminating(&self, namespace: &str) -> Result<bool> {
        let namespace = self
            .context
            .kube
            .get::<Namespace>(&Key::cluster(namespace))
            .await?;
        Ok(namespace.is_none_or(|namespace| owner::is_deleting(&namespace)))
    }

    async fn take(&self, observed: &Observed, step: Step<'_>) -> Result<Option<Next>> {
        let kube = &self.context.kube;
        let restore = &observed.restore;
        let cluster = || {
            observed
                .cluster
                .as_ref()
                .ok_or_else(|| Error::new("the step needs a cluster"))
        };
        match step {
            Step::Wait(next) => return Ok(Some(next)),
            Step::AddFinalizer => _ = kube.add_finalizer(restore, FINALIZER).await?,
            Step::Release => self.release(restore).await?,
            Step::Prove => return self.prove(restore, cluster()?).await,
            Step::KeepClaim(claim) => self.keep(restore, claim).await?,
            Step::SetStatus(status) => self.set_status(restore, &status).await?,
            Step::DeleteCluster => _ = kube.delete(cluster()?, AS_SAVED).await?,
            Step::Delete { pods, services } => {
                // One that cannot be deleted does not keep the others running.
                let mut outcome = Ok(true);
                for pod in pods {
                    outcome = outcome.and(kube.delete(pod, AT_ONCE).await);
                }
                for service in services {
                    outcome = outcome.and(kube.delete(service, AT_ONCE).await);
                }
                outcome?;
            }
            // Whose cluster holds the name, if one does already, is for the next step to judge.
            Step::CreateCluster(new) => _ = kube.create_or_get::<Cluster>(&new).await?,
            Step::CreateSeed(name) => self.create_seed(restore, cluster()?, &name).await?,
            Step::Unpause => {
                _ = kube
                    .patch(cluster()?, json!({"spec": {"paused": false}}))
                    .await?
            }
        }
        Ok(None)
    }

    async fn create_seed(&self, restore: &Restore, cluster: &Cluster, name: &str) -> Result<()> {
        let settings = &self.context.settings;
        let spec = etcd_cluster::valid(cluster)
            .map_err(|why| Error::new(why).during("invalid cluster spec"))?;
        Credentials::issue(&self.context, restore, name).await?;
        let start = Start::Backup(Download {
            url: endpoint::url(settings.backup_endpoint.port, restore),
            address: settings.backup_endpoint.to_string(),
            secret: name.to_owned(),
            cluster_token: restore.uid().unwrap_or_default(),
            curl_image: settings.curl_image.clone(),
        });
        let children = Children::new(cluster, spec, restore.status.etcd_version.as_deref());
        children
            .launch(&self.context.kube, name, &start)
            .await
            .map(drop)
    }
}
