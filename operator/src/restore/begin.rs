//! A new restore: everything is checked, with retries, before the cluster is touched.

use kube::ResourceExt;
use tokio::time::Instant;

use super::decide::admit::{self, Refusal, Retries};
use super::resource::{FINALIZER, Restore};
use super::{Controller, backup, decide, unreadable};
use crate::etcd_cluster::Cluster;
use crate::kit::{Event, Key, Next, Result};

impl Controller {
    /// Checks a new restore, and saves its cluster or fails it. Returns how long to wait if it did neither.
    pub(super) async fn begin(&self, restore: &Restore) -> Result<Option<Next>> {
        let slot = (Key::of(restore), restore.uid());
        let cluster_uid = self.clusters.get(&slot.0).and_then(|cluster| cluster.uid());
        let subject = format!("{:?}/{cluster_uid:?}", restore.metadata.generation);
        let last = self.retries.lock().get(&slot).cloned();
        if let Some(rest) = last.as_ref().and_then(|last| last.rest(&subject, Instant::now())) {
            return Ok(Some(Next::After(rest)));
        }
        match self.check(restore).await {
            Ok(cluster) => self.save(restore, &cluster).await?,
            Err(Refusal::Final(reason)) => self.set_status(restore, &decide::failed(&restore.status, reason)).await?,
            Err(Refusal::ForNow(reason)) => {
                let now = Instant::now();
                if let Some(retries) = Retries::after(last, subject, self.context.settings.restore_retries, now) {
                    tracing::warn!(restore = %slot.0, reason, "the restore cannot begin yet");
                    let wait = Next::After(retries.due - now);
                    let mut all = self.retries.lock();
                    all.retain(|(key, uid), _| self.restores.get(key).is_some_and(|cached| cached.uid() == *uid));
                    all.insert(slot, retries);
                    return Ok(Some(wait));
                }
                self.set_status(restore, &decide::failed(&restore.status, reason)).await?;
            }
        }
        self.retries.lock().remove(&slot);
        Ok(None)
    }

    async fn check(&self, restore: &Restore) -> Result<Cluster, Refusal> {
        let key = Key::of(restore);
        let location = admit::location(restore).map_err(Refusal::Final)?;
        let cluster = admit::cluster(&key, self.context.kube.get(&key).await)?;
        let found = async { backup(&self.context, &key, &location).await?.check().await }.await;
        found.map_err(|error| Refusal::ForNow(unreadable(&location, &error)))?;
        Ok(cluster)
    }

    async fn save(&self, restore: &Restore, cluster: &Cluster) -> Result<()> {
        if let Some(warning) = restore.spec.as_ref().ok().and_then(|spec| Event::ignored_fields(&admit::ignored(spec)))
        {
            self.context.event_once(restore, warning).await;
        }
        let restore = self.context.kube.add_finalizer(restore, FINALIZER).await?;
        self.set_status(&restore, &decide::replacing(cluster)).await
    }
}
