//! Applies the StatefulSet and grows its claims.

use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::api::apps::v1::StatefulSet;
use k8s_openapi::api::core::v1::{PersistentVolumeClaim, PodSpec};
use kube::ResourceExt;
use serde_json::json;

use super::decide::image::Software;
use super::decide::pods::Pods;
use super::decide::status::Kind;
use super::decide::{ownership, stateful_set, storage};
use super::reconcile::{Halt, Reconcile};
use super::resource::selector;
use crate::kit::{Deletion, Error, Event, owner, workload};

/// How often to look whether a deleted StatefulSet has gone, and for how long.
const GONE_CHECK: Duration = Duration::from_secs(1);
const GONE_LIMIT: Duration = Duration::from_secs(30);
const GOING: &str = "the StatefulSet is being made anew";

impl Reconcile<'_> {
    pub(super) async fn apply_stateful_set(
        &mut self,
        software: &Software,
    ) -> Result<StatefulSet, Halt> {
        let desired = self.desired;
        let current = self.read::<StatefulSet>(&desired.key.name).await?;
        if let Some(current) = &current {
            self.await_departure(current)?;
            self.require_ours(current)?;
        }
        self.record_software(software).await?;
        self.apply_account(current.as_ref()).await?;

        let mut claims = self.caches.claims.related(&desired.key);
        let mut wanted = stateful_set::build(desired, software, &desired.size);
        if current
            .as_ref()
            .is_none_or(|current| stateful_set::must_be_recreated(current, &wanted))
            || !storage::too_small(desired, &claims).is_empty()
        {
            claims = self.list_claims().await?;
        }
        if let Some(kept) = storage::kept_size(desired, current.as_ref(), &claims) {
            self.faults.push(format!(
                "spec.volume.size: cannot shrink from {} to {}",
                kept.0, desired.size.0
            ));
            wanted = stateful_set::build(desired, software, &kept);
        }
        if !self.grow(&claims).await?
            && let Some(present) = current.as_ref().and_then(storage::template_size)
        {
            wanted = stateful_set::build(desired, software, present);
        }
        if let Some(current) = &current
            && let Some(kept) = self.kept_replicas(current).await?
        {
            // A StatefulSet that is made anew would have the manifest's replicas, so that waits
            // too.
            wanted.spec.get_or_insert_default().replicas = Some(kept);
            return self.apply(&wanted, Some(current.clone()), None).await;
        }

        if let Some(current) = current
            .as_ref()
            .filter(|current| stateful_set::must_be_recreated(current, &wanted))
        {
            let deleted = self
                .context
                .kube
                .delete(
                    current,
                    Deletion {
                        orphan: true,
                        ..Deletion::default()
                    },
                )
                .await;
            deleted.map_err(|error| {
                error.during(format!("cannot delete StatefulSet {}", desired.key.name))
            })?;
            return Err(Halt::Wait(GONE_CHECK, GOING.into()));
        }
        if current.is_none() {
            self.free_stranded_pods(&wanted, &claims).await?;
        }
        self.apply(&wanted, current, Some("StatefulSet")).await
    }

    /// Deletes the pods that wait for an outdated volume, with their claims. The claim goes first:
    /// a pod without one is still found after a crash. One that was bound meanwhile stays.
    async fn free_stranded_pods(
        &self,
        wanted: &StatefulSet,
        claims: &[Arc<PersistentVolumeClaim>],
    ) -> Result<(), Halt> {
        let kube = &self.context.kube;
        let unchanged = Deletion {
            unchanged: true,
            ..Deletion::default()
        };
        for (pod, claim) in
            storage::stranded(self.desired, wanted, &self.list_pods().await?, claims)
        {
            if let Some(claim) = claim {
                let deleted = kube.delete(claim, unchanged).await;
                deleted.map_err(|error| {
                    error.during(format!("cannot delete claim {}", claim.name_any()))
                })?;
            }
            let deleted = kube.delete(pod, unchanged).await;
            deleted
                .map_err(|error| error.during(format!("cannot delete pod {}", pod.name_any())))?;
        }
        Ok(())
    }

    fn await_departure(&self, set: &StatefulSet) -> Result<(), Halt> {
        let since = set
            .metadata
            .deletion_timestamp
            .as_ref()
            .filter(|_| ownership::is_ours(set, &self.desired.owner));
        match since.map(|since| self.time_left(Some(since.0), GONE_LIMIT)) {
            None => Ok(()),
            Some(Some(_)) => Err(Halt::Wait(GONE_CHECK, GOING.into())),
            Some(None) => {
                let fault = format!(
                    "StatefulSet {} has not gone {GONE_LIMIT:?} after its deletion",
                    set.name_any()
                );
                Err(Error::new(fault).into())
            }
        }
    }

    /// Works out the image and the version to run. Writes nothing, as it may find the manifest
    /// invalid.
    pub(super) async fn settle_software(&self) -> Result<Software, Halt> {
        let status = &self.manifest.status;
        let running = if Software::is_unsettled(status) {
            self.running_pod_spec().await?
        } else {
            None
        };
        Software::of(self.desired, status, running.as_ref()).map_err(Halt::Invalid)
    }

    /// The pod template of a cluster that exists. While the StatefulSet is away, a pod tells what
    /// it was.
    async fn running_pod_spec(&self) -> Result<Option<PodSpec>, Halt> {
        let is_ours = |set: &StatefulSet| ownership::is_ours(set, &self.desired.owner);
        if let Some(set) = self.read::<StatefulSet>(&self.desired.key.name).await? {
            return Ok(Some(set)
                .filter(is_ours)
                .and_then(|set| set.spec?.template.spec));
        }
        let mut orphans = self
            .list_pods()
            .await?
            .into_iter()
            .filter(|pod| !owner::is_deleting(pod));
        Ok(orphans
            .find(|pod| ownership::is_ours(pod, &self.desired.owner))
            .and_then(|pod| pod.spec))
    }

    async fn record_software(&mut self, software: &Software) -> Result<(), Halt> {
        let asked = &self.desired.version;
        let version = &software.version;
        self.record(|status| {
            status.postgres_version = Some(version.clone());
            status.default_image = Some(software.default_image.clone());
        })
        .await?;
        if version != asked && self.kind() != Kind::Sync {
            let message = format!(
                "spec.postgresql.version: cannot change from {version} to {asked}; keeping {version}"
            );
            self.event_once(Event::warning("Update", message)).await;
        }
        Ok(())
    }

    /// The replicas that a StatefulSet must keep for now, though the manifest asks for fewer.
    async fn kept_replicas(&self, set: &StatefulSet) -> Result<Option<i32>, Halt> {
        let present = workload::replicas(set);
        let instances = self.desired.instances;
        let must_keep = present > instances
            && Pods::of(set, &self.list_pods().await?).must_keep_surplus(instances);
        Ok(must_keep.then_some(present))
    }

    async fn list_claims(&self) -> Result<Vec<Arc<PersistentVolumeClaim>>, Halt> {
        let key = &self.desired.key;
        let claims = self
            .context
            .kube
            .list(&key.namespace, &selector(&key.name))
            .await;
        Ok(claims
            .map_err(|error| error.during("cannot list the claims"))?
            .into_iter()
            .map(Arc::new)
            .collect())
    }

    /// Grows the claims, and returns whether every claim has its size. One that cannot grow holds
    /// up neither the others nor the reconcile.
    async fn grow(&mut self, claims: &[Arc<PersistentVolumeClaim>]) -> Result<bool, Halt> {
        for claim in storage::too_small(self.desired, claims) {
            let patch =
                json!({"spec": {"resources": {"requests": {"storage": self.desired.size}}}});
            let Err(error) = self.context.kube.patch(claim, patch).await else {
                continue;
            };
            let error = error.during(format!(
                "spec.volume.size: cannot grow claim {}",
                claim.name_any()
            ));
            if error.is_conflict() {
                return Err(error.into());
            }
            self.postponed.get_or_insert(error);
        }
        Ok(self.postponed.is_none())
    }
}
