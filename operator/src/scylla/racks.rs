//! Applies the Services and the StatefulSets.

use k8s_openapi::api::core::v1::{Pod, Service};
use kube::ResourceExt;
use serde_json::json;

use super::decide::racks::{self, Move};
use super::decide::services;
use super::resource::DECOMMISSIONED;
use super::turn::Turn;
use crate::kit::{Deletion, Key, Result, owner};

impl Turn<'_> {
    pub(super) async fn apply_services(&mut self) {
        // A stale replica count would bring back the Service of a member that was pruned.
        let needed = services::needed(self.desired, &self.owned);
        if needed.iter().any(|service| !self.owned.services.contains_key(&service.name_any()))
            && let Err(error) = self.look_live().await
        {
            return self.note(Err(error));
        }
        for wanted in services::needed(self.desired, &self.owned) {
            let applied = self.apply_service(wanted).await;
            self.note(applied);
        }
    }

    async fn apply_service(&mut self, mut wanted: Service) -> Result<()> {
        let name = wanted.name_any();
        let applied = match self.owned.services.get(&name) {
            Some(current) => match services::correction(current, &wanted) {
                Some(patch) if !owner::is_deleting(&**current) => self.update(&**current, patch).await?,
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
        if racks::moves(self.desired, &self.owned, &self.cluster.status).is_empty() {
            return;
        }
        if let Err(error) = self.look_live().await {
            return self.note(Err(error));
        }
        for step in racks::moves(self.desired, &self.owned, &self.cluster.status) {
            let made = self.make(step).await;
            self.note(made);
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
                self.delete(&*set, Deletion { unchanged: true, ..Deletion::default() }).await?;
                self.owned.sets.remove(&set.name_any());
            }
            Move::Dismiss(service) => {
                let updated =
                    self.update(&*service, json!({"metadata": {"labels": {DECOMMISSIONED: "false"}}})).await?;
                self.owned.services.insert(service.name_any(), updated);
            }
        }
        Ok(())
    }
}
