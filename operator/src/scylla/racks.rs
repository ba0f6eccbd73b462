//! Applies the Services and the StatefulSets, and keeps their rolls moving.

use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod, Service};
use kube::ResourceExt;
use serde_json::json;

use super::decide::racks::{self, Move};
use super::decide::{roll, services, sources};
use super::reconcile::Reconcile;
use super::resource::{DECOMMISSIONED, claim_name};
use crate::kit::{Deletion, Key, Result, owner};

impl Reconcile<'_> {
    pub(super) async fn apply_services(&mut self) {
        // A stale replica count would bring back the Service of a member that was pruned.
        let needed = services::needed(self.desired, &self.owned);
        if needed
            .iter()
            .any(|service| !self.owned.services.contains_key(&service.name_any()))
            && let Err(error) = self.read_owned_live().await
        {
            return self.record_outcome(Err(error));
        }
        for wanted in services::needed(self.desired, &self.owned) {
            let applied = self.apply_service(wanted).await;
            self.record_outcome(applied);
        }
    }

    async fn apply_service(&mut self, mut wanted: Service) -> Result<()> {
        let name = wanted.name_any();
        let applied = match self.owned.services.get(&name) {
            Some(current) => match services::correction(current, &wanted) {
                Some(patch) if !owner::is_deleting(&**current) => {
                    self.update(&**current, patch).await?
                }
                _ => return Ok(()),
            },
            None => {
                if let Some(address) = self.cluster.status.old_address(&name) {
                    let pod = self.context.kube.get::<Pod>(&Key::of(&wanted)).await?;
                    services::succeed(&mut wanted, address, pod.as_ref());
                }
                self.create(&wanted, &self.caches.services).await?
            }
        };
        self.owned.services.insert(name, applied);
        Ok(())
    }

    pub(super) async fn apply_racks(&mut self) {
        let pods = self.caches.pods.related(&self.desired.key);
        if racks::moves(self.desired, &self.owned, &pods, &self.cluster.status).is_empty() {
            return;
        }
        if let Err(error) = self.read_owned_live().await {
            return self.record_outcome(Err(error));
        }
        for step in racks::moves(self.desired, &self.owned, &pods, &self.cluster.status) {
            let made = self.make(step).await;
            self.record_outcome(made);
        }
    }

    async fn make(&mut self, step: Move) -> Result<()> {
        match step {
            Move::Create(set) => {
                let created = self.create(&*set, &self.caches.sets).await?;
                self.owned.sets.insert(set.name_any(), created);
            }
            Move::Patch(set, patch) => {
                let updated = self.update(&*set, patch).await?;
                self.owned.sets.insert(set.name_any(), updated);
            }
            Move::Remove(set) => {
                self.delete(
                    &*set,
                    Deletion {
                        unchanged: true,
                        ..Deletion::default()
                    },
                )
                .await?;
                self.owned.sets.remove(&set.name_any());
            }
            Move::Decommission(service) => {
                let has_left = self.desired.sidecar.is_some() && self.never_ran(&service).await?;
                self.set_decommissioned(&service, Some(has_left)).await?;
            }
            Move::CancelDecommission(service) => self.set_decommissioned(&service, None).await?,
        }
        Ok(())
    }

    async fn never_ran(&self, service: &Service) -> Result<bool> {
        let key = Key::of(service);
        let pod = self.context.kube.get::<Pod>(&key).await?;
        let claim = self
            .context
            .kube
            .get(&key.sibling(claim_name(&key.name)))
            .await?;
        Ok(racks::never_ran(service, pod.as_ref(), claim.as_ref()))
    }

    async fn set_decommissioned(&mut self, service: &Service, value: Option<bool>) -> Result<()> {
        let labels = json!({DECOMMISSIONED: value.map(|value| value.to_string())});
        let updated = self
            .update(service, json!({"metadata": {"labels": labels}}))
            .await?;
        self.owned.services.insert(service.name_any(), updated);
        Ok(())
    }

    pub(super) async fn restart_stuck_pods(&mut self) {
        let pods = self.caches.pods.related(&self.desired.key);
        if self
            .owned
            .sets
            .values()
            .any(|set| roll::stuck(set, &self.owned, &pods).is_some())
        {
            let restarted = self.restart_from_live_reads().await;
            self.record_outcome(restarted);
        }
    }

    pub(super) async fn start_sources(&mut self) {
        let pods = self.caches.pods.related(&self.desired.key);
        if self
            .owned
            .sets
            .values()
            .any(|set| !sources::held_back(set, &self.owned, &pods).is_empty())
        {
            let started = self.start_from_live_reads().await;
            self.record_outcome(started);
        }
    }

    async fn start_from_live_reads(&mut self) -> Result<()> {
        self.read_owned_live().await?;
        let pods = self.read_live::<Pod>(Vec::new()).await?;
        let absent: Vec<_> = self
            .owned
            .sets
            .values()
            .flat_map(|set| sources::held_back(set, &self.owned, &pods))
            .collect();
        for pod in absent {
            let claim = self
                .context
                .kube
                .get(&Key::of(&pod).sibling(claim_name(&pod.name_any())))
                .await?;
            if claim.is_some_and(|claim| sources::has_disk(&claim)) {
                let created = self.context.kube.create_or_get::<Pod>(&pod).await;
                self.record_outcome(created.map(drop).map_err(|error| {
                    error.during(format!("cannot create Pod {}", pod.name_any()))
                }));
            }
        }
        Ok(())
    }

    async fn restart_from_live_reads(&mut self) -> Result<()> {
        self.read_owned_live().await?;
        let pods = self.read_live::<Pod>(Vec::new()).await?;
        for set in self.owned.sets.clone().into_values() {
            let Some(pod) = roll::stuck(&set, &self.owned, &pods) else {
                continue;
            };
            // A pod is the last hold on a claim that is terminating, and only a replacement may let
            // that go.
            let claim = Key::of(pod).sibling(claim_name(&pod.name_any()));
            if self
                .context
                .kube
                .get::<PersistentVolumeClaim>(&claim)
                .await?
                .is_none_or(|c| !owner::is_deleting(&c))
            {
                let deleted = self
                    .delete(
                        pod,
                        Deletion {
                            unchanged: true,
                            ..Deletion::default()
                        },
                    )
                    .await;
                self.record_outcome(deleted);
            }
        }
        Ok(())
    }
}
