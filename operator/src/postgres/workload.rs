//! Applies the StatefulSet, grows its claims and restarts its pods.

use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::api::apps::v1::StatefulSet;
use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod};
use kube::ResourceExt;
use serde_json::json;

use super::decide::pods::{Pods, Readiness, Roll};
use super::decide::status::Kind;
use super::decide::{ownership, stateful_set, storage};
use super::resource::selector;
use super::turn::{Halt, Turn};
use crate::kit::{Deletion, Error, Event, Next, owner, stamp};

/// How often to look whether a deleted StatefulSet has gone, and for how long.
const GONE_CHECK: Duration = Duration::from_secs(1);
const GONE_LIMIT: Duration = Duration::from_secs(30);

impl Turn<'_> {
    pub(super) async fn apply_stateful_set(&mut self) -> Result<StatefulSet, Halt> {
        let desired = self.desired;
        let current = self.read::<StatefulSet>(&desired.key.name).await?;
        if let Some(current) = &current {
            self.await_departure(current)?;
            self.require_ours(current)?;
        }
        let version = self.settle_version(current.as_ref()).await?;

        let mut claims = self.caches.claims.related(&desired.key);
        let as_asked = stateful_set::build(desired, &version, &desired.size);
        if current.as_ref().is_none_or(|current| stateful_set::must_be_recreated(current, &as_asked))
            || !storage::too_small(desired, &claims).is_empty()
        {
            claims = self.list_claims().await?;
        }
        let wanted = match storage::kept_size(desired, current.as_ref(), &claims) {
            Some(kept) => {
                self.faults.push(format!("spec.volume.size: cannot shrink from {} to {}", kept.0, desired.size.0));
                stateful_set::build(desired, &version, &kept)
            }
            None => as_asked,
        };
        self.grow(&claims).await?;

        if let Some(current) = current.as_ref().filter(|current| stateful_set::must_be_recreated(current, &wanted)) {
            let deleted = self.context.kube.delete(current, Deletion { orphan: true, ..Deletion::default() }).await;
            deleted.map_err(|error| error.during(format!("cannot delete StatefulSet {}", desired.key.name)))?;
            return Err(Halt::Wait(GONE_CHECK));
        }
        self.apply(&wanted, current, Some("StatefulSet")).await
    }

    fn await_departure(&self, set: &StatefulSet) -> Result<(), Halt> {
        let since = set.metadata.deletion_timestamp.as_ref().filter(|_| ownership::is_ours(set, &self.desired.owner));
        match since.map(|since| self.time_left(Some(since.0), GONE_LIMIT)) {
            None => Ok(()),
            Some(Some(_)) => Err(Halt::Wait(GONE_CHECK)),
            Some(None) => {
                let fault = format!("StatefulSet {} has not gone {GONE_LIMIT:?} after its deletion", set.name_any());
                Err(Error::new(fault).into())
            }
        }
    }

    /// The version that the data is in. It is stored before there can be any data.
    async fn settle_version(&mut self, current: Option<&StatefulSet>) -> Result<String, Halt> {
        let asked = &self.desired.version;
        let stored = self.manifest.status.postgres_version.as_deref();
        let version = stored.or(current.and_then(stateful_set::version)).unwrap_or(asked).to_owned();
        self.record(|status| status.postgres_version = Some(version.clone())).await?;
        if version != *asked && self.kind() != Kind::Sync {
            let message =
                format!("spec.postgresql.version: cannot change from {version} to {asked}; keeping {version}");
            self.tell_once(Event::warning("Update", message)).await;
        }
        Ok(version)
    }

    async fn list_claims(&self) -> Result<Vec<Arc<PersistentVolumeClaim>>, Halt> {
        let key = &self.desired.key;
        let claims = self.context.kube.list(&key.namespace, &selector(&key.name)).await;
        Ok(claims.map_err(|error| error.during("cannot list the claims"))?.into_iter().map(Arc::new).collect())
    }

    async fn grow(&self, claims: &[Arc<PersistentVolumeClaim>]) -> Result<(), Halt> {
        for claim in storage::too_small(self.desired, claims) {
            let patch = json!({"spec": {"resources": {"requests": {"storage": self.desired.size}}}});
            let grown = self.context.kube.patch(claim, patch).await;
            grown.map_err(|error| error.during(format!("spec.volume.size: cannot grow claim {}", claim.name_any())))?;
        }
        Ok(())
    }

    /// Returns once the cluster is ready and every pod is up to date. A pass restarts one pod at most.
    pub(super) async fn await_pods(&mut self, set: &StatefulSet) -> Result<(), Halt> {
        let listed = self.list_pods().await?;
        let pods = Pods::of(set, &listed);
        // A pod that is not there has no time of its own, and in an old cluster every other time is long past.
        let is_missing = pods.any_is_missing() && self.kind() != Kind::Create;
        let first_missed = self.manifest.status.pod_missing_since.clone().unwrap_or_else(|| stamp(self.context.now()));
        let since = pods.last_change().max(first_missed.parse().ok().filter(|_| is_missing));
        self.record(|status| status.pod_missing_since = is_missing.then_some(first_missed)).await?;

        match pods.readiness() {
            Readiness::SeveralMasters(fault) => return Err(Halt::Stuck(fault, Next::Idle)),
            Readiness::NotReady(why) => return Err(self.wait_for(&why, since)),
            Readiness::Ready => {}
        }
        match pods.roll() {
            Roll::Wait(why) if listed.iter().any(owner::is_deleting) => Err(self.wait_for(why, since)),
            Roll::Wait(_) => Err(Halt::Wait(self.context.settings.postgres_ready_check)),
            Roll::Restart(pod) => {
                self.announce_roll(true, "Performing rolling update").await?;
                self.restart(pod).await?;
                Err(Halt::Wait(self.context.settings.postgres_ready_check))
            }
            Roll::Done => self.announce_roll(false, "Rolling update done - pods have been recreated").await,
        }
    }

    async fn announce_roll(&mut self, is_rolling: bool, message: &str) -> Result<(), Halt> {
        if self.manifest.status.rolling_update.is_some() != is_rolling {
            self.record(|status| status.rolling_update = is_rolling.then(|| "true".into())).await?;
            self.tell(Event::normal("Update", message)).await;
        }
        Ok(())
    }

    /// A failover since the list changes the pod's role, and with it the resourceVersion.
    async fn restart(&self, pod: &Pod) -> Result<(), Halt> {
        let deleted = self.context.kube.delete(pod, Deletion { unchanged: true, ..Deletion::default() }).await;
        deleted.map_err(|error| error.during(format!("cannot delete pod {}", pod.name_any())))?;
        Ok(())
    }
}
