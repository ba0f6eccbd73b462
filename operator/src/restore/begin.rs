//! A new restore: everything is checked, with retries, before the cluster is touched.

use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use tokio::time::Instant;

use super::decide::admit::{self, Refusal, Retries};
use super::resource::{FINALIZER, Phase, Restore, Status};
use super::{Reconciler, backup, decide};
use crate::etcd_cluster::{Cluster, SELECTOR, running_version};
use crate::kit::{Event, Key, Next, Result};

/// The default version of the operator that began restores without proving their backups.
const FORMER_DEFAULT_VERSION: &str = "3.2.13";

impl Reconciler {
    /// Checks a new restore, and saves its cluster or fails it. Returns how long to wait if it did
    /// neither.
    pub(super) async fn begin(&self, restore: &Restore) -> Result<Option<Next>> {
        self.try_check(restore, self.admit(restore)).await
    }

    /// Proves the backup of a restore that is under way, or fails it. Returns how long to wait if
    /// it did neither.
    pub(super) async fn prove(&self, restore: &Restore, cluster: &Cluster) -> Result<Option<Next>> {
        let check = async {
            if let Some(proven) = &restore.status.backup {
                return backup::confirm(&self.context, restore, proven)
                    .await
                    .map(|()| restore.status.clone());
            }
            let location = admit::location(restore).map_err(Refusal::Final)?;
            let version = self
                .running_version(cluster)
                .await?
                .unwrap_or_else(|| FORMER_DEFAULT_VERSION.into());
            let backup =
                backup::prove(&self.context, restore, &location, self.failures(restore)).await?;
            Ok::<_, Refusal>(Status {
                backup: Some(backup),
                etcd_version: Some(version),
                ..restore.status.clone()
            })
        };
        self.try_check(restore, check).await
    }

    /// Runs `check` if a try is due, and writes the status that it gives.
    async fn try_check(
        &self,
        restore: &Restore,
        check: impl Future<Output = Result<Status, Refusal>>,
    ) -> Result<Option<Next>> {
        let slot = (Key::of(restore), restore.uid());
        let cluster_uid = self.clusters.get(&slot.0).and_then(|cluster| cluster.uid());
        let subject = format!("{:?}/{cluster_uid:?}", restore.metadata.generation);
        let last = self.retries.lock().get(&slot).cloned();
        if let Some(rest) = last
            .as_ref()
            .and_then(|last| last.rest(&subject, Instant::now()))
        {
            return Ok(Some(Next::After(rest)));
        }
        match check.await {
            Ok(status) => self.save(restore, &status).await?,
            Err(Refusal::Final(reason)) => {
                self.set_status(restore, &decide::failed(&restore.status, reason))
                    .await?
            }
            Err(Refusal::Temporary(reason)) => {
                let now = Instant::now();
                if let Some(retries) =
                    Retries::after(last, subject, self.context.settings.restore_retries, now)
                {
                    tracing::warn!(restore = %slot.0, reason, "the restore cannot begin yet");
                    let wait = Next::After(retries.due - now);
                    let mut all = self.retries.lock();
                    all.retain(|(key, uid), _| {
                        self.restores
                            .get(key)
                            .is_some_and(|cached| cached.uid() == *uid)
                    });
                    all.insert(slot, retries);
                    return Ok(Some(wait));
                }
                self.set_status(restore, &decide::failed(&restore.status, reason))
                    .await?;
            }
        }
        self.retries.lock().remove(&slot);
        Ok(None)
    }

    fn failures(&self, restore: &Restore) -> u32 {
        self.retries
            .lock()
            .get(&(Key::of(restore), restore.uid()))
            .map_or(0, |retries| retries.failures)
    }

    /// The status that begins `restore`.
    async fn admit(&self, restore: &Restore) -> Result<Status, Refusal> {
        let key = Key::of(restore);
        let location = admit::location(restore).map_err(Refusal::Final)?;
        let cluster = admit::cluster(&key, self.context.kube.get(&key).await)?;
        Ok(Status {
            phase: Some(Phase::Replacing),
            saved_cluster: Some(decide::saved(&cluster)),
            etcd_version: self.running_version(&cluster).await?,
            backup: Some(
                backup::prove(&self.context, restore, &location, self.failures(restore)).await?,
            ),
            ..Status::default()
        })
    }

    async fn running_version(&self, cluster: &Cluster) -> Result<Option<String>, Refusal> {
        let pods = self
            .context
            .kube
            .list::<Pod>(&Key::of(cluster).namespace, SELECTOR)
            .await;
        let pods = pods.map_err(|error| {
            Refusal::Temporary(format!("prepare seed failed: cannot list pods: {error}"))
        })?;
        Ok(running_version(cluster, &pods).map(String::from))
    }

    async fn save(&self, restore: &Restore, status: &Status) -> Result<()> {
        if let Some(warning) = restore
            .spec
            .as_ref()
            .ok()
            .and_then(|spec| Event::ignored_fields(&admit::ignored(spec)))
        {
            self.context.event_once(restore, warning).await;
        }
        let restore = self.context.kube.add_finalizer(restore, FINALIZER).await?;
        self.set_status(&restore, status).await
    }
}
