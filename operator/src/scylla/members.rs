//! Prunes and replaces single members: the only code that deletes claims and Services.

use std::sync::Arc;

use k8s_openapi::api::apps::v1::StatefulSet;
use k8s_openapi::api::core::v1::{PersistentVolume, PersistentVolumeClaim, Pod, Service};
use kube::ResourceExt;
use serde_json::json;

use super::decide::peers::{Peers, Ring};
use super::decide::prune::{self, Recheck, Verdict};
use super::decide::replace::{self, Member, Step};
use super::marks::asks_for_replacement;
use super::reconcile::Reconcile;
use super::resource::claim_name;
use crate::kit::{Deletion, Error, Event, Key, Next, Result, owner};

/// Deletes an object only if it is unchanged. The member's answer, or the user's change of mind,
/// may land between the last read and the delete.
const UNCHANGED: Deletion = Deletion {
    grace_seconds: None,
    orphan: false,
    unchanged: true,
};
/// The most steps in one reconcile. It is more than a whole replacement takes, so that only someone
/// who undoes our writes gets that far.
const MOST_STEPS: usize = 8;

impl Reconcile<'_> {
    pub(super) async fn prune(&mut self) {
        for service in self.owned.services.clone().into_values() {
            match prune::verdict(self.desired, &self.owned, &service) {
                Verdict::Keep => {}
                Verdict::Refuse(cause) => self.refuse_to_prune(&service, cause).await,
                Verdict::Prune { set, ordinal } => {
                    let pruned = self.prune_member(&service, &set, ordinal).await;
                    self.record_outcome(pruned);
                }
            }
        }
    }

    async fn refuse_to_prune(&self, service: &Service, cause: String) {
        self.context
            .event_once(service, Event::warning("PruneRefused", cause))
            .await;
    }

    async fn prune_member(&mut self, judged: &Service, set: &str, ordinal: i32) -> Result<()> {
        let kube = &self.context.kube;
        let key = Key::of(judged);
        let claim = kube
            .get::<PersistentVolumeClaim>(&key.sibling(claim_name(&key.name)))
            .await?;
        let Some(set) = kube.get::<StatefulSet>(&key.sibling(set)).await? else {
            return Ok(());
        };
        let Some(service) = kube.get::<Service>(&key).await? else {
            return Ok(());
        };
        let recheck = Recheck {
            claim: claim.as_ref(),
            set: &set,
            service: &service,
        };
        if !recheck.confirms(self.desired, judged, ordinal) {
            return Ok(());
        }
        if let Some(cause) = recheck.refusal() {
            self.refuse_to_prune(&service, cause).await;
            return Ok(());
        }
        // The Service goes last, as it is the reminder that the claim must go.
        if let Some(claim) = claim.filter(|claim| !owner::is_deleting(claim)) {
            self.keep_volume(Some(&claim)).await?;
            self.delete(&claim, Deletion::default()).await?;
        }
        self.delete(&service, UNCHANGED).await?;
        self.owned.services.remove(&key.name);
        Ok(())
    }

    /// Retains the volume of a member without the sidecar, which may hold the only copy of its
    /// data.
    async fn keep_volume(&self, claim: Option<&PersistentVolumeClaim>) -> Result<()> {
        let name = claim.and_then(|claim| claim.spec.as_ref()?.volume_name.as_ref());
        let Some(name) = name.filter(|_| self.desired.sidecar.is_none()) else {
            return Ok(());
        };
        let Some(volume) = self
            .context
            .kube
            .get::<PersistentVolume>(&Key::cluster(name))
            .await?
        else {
            return Ok(());
        };
        if volume
            .spec
            .as_ref()
            .and_then(|spec| spec.persistent_volume_reclaim_policy.as_deref())
            != Some("Retain")
        {
            self.update(
                &volume,
                json!({"spec": {"persistentVolumeReclaimPolicy": "Retain"}}),
            )
            .await?;
        }
        Ok(())
    }

    pub(super) async fn replace_members(&mut self) {
        for service in self.owned.services.clone().into_values() {
            if replace::concerns(&service, &self.cluster.status) {
                let advanced = self.replace_member(&Key::of(&*service)).await;
                self.record_outcome(advanced);
            }
        }
    }

    async fn replace_member(&mut self, key: &Key) -> Result<()> {
        for _ in 0..MOST_STEPS {
            if !self.take_step(key).await? {
                return Ok(());
            }
        }
        Err(Error::new(format!(
            "the replacement of {} does not come to rest",
            key.name
        )))
    }

    async fn read_peers(&mut self, member: &str) -> Result<Peers> {
        self.read_owned_live().await?;
        let pods = self.read_live::<Pod>(Vec::new()).await?;
        let claims = self
            .read_live(pods.iter().map(|pod| claim_name(&pod.name_any())).collect())
            .await?;
        Ok(Ring {
            owned: &self.owned,
            status: &self.cluster.status,
            pods: &pods,
            claims: &claims,
        }
        .peers_of(member))
    }

    /// Takes one step from fresh reads, and tells whether another may follow.
    async fn take_step(&mut self, key: &Key) -> Result<bool> {
        let was_asked = self
            .owned
            .services
            .get(&key.name)
            .is_some_and(|service| asks_for_replacement(service));
        let peers = if was_asked {
            self.read_peers(&key.name).await?
        } else {
            Peers::default()
        };
        let kube = &self.context.kube;
        let pod = kube.get::<Pod>(key).await?;
        let claim = kube
            .get::<PersistentVolumeClaim>(&key.sibling(claim_name(&key.name)))
            .await?;
        let service = kube.get::<Service>(key).await?;
        let Some(service) =
            service.filter(|service| owner::is_controlled_by(service, &self.desired.owner.uid))
        else {
            return Ok(false);
        };
        let service = Arc::new(service);
        self.owned
            .services
            .insert(key.name.clone(), service.clone());
        if asks_for_replacement(&service) && !was_asked {
            return Ok(true);
        }

        let rack = self.desired.member(&key.name).map(|(rack, _)| rack);
        let set = rack
            .and_then(|rack| self.owned.sets.get(&rack.set))
            .cloned();
        let mut status = self.cluster.status.clone();
        let old_address = status.old_address(&key.name).map(String::from);
        let member = Member {
            pod: pod.as_ref(),
            claim: claim.as_ref(),
            service: &service,
            set: set.as_deref(),
            old_address: old_address.as_deref(),
            peers: &peers,
        };
        let now = self.context.now();
        match member.next(now) {
            Step::Mark(patch) => drop(self.update(&*service, patch).await?),
            Step::Entry(address) => {
                status.set_old_address(rack.map(|rack| rack.name.as_str()), &key.name, address);
                self.write_status(status).await?;
            }
            Step::DeleteClaim(claim) => {
                self.keep_volume(Some(claim)).await?;
                self.delete(claim, Deletion::default()).await?;
            }
            Step::DeletePod(pod) => {
                self.keep_volume(claim.as_ref().filter(|claim| owner::is_deleting(*claim)))
                    .await?;
                self.delete(pod, Deletion::default()).await?;
            }
            Step::DeleteService => {
                self.delete(&*service, UNCHANGED).await?;
                self.owned.services.remove(&key.name);
                return Ok(false);
            }
            Step::Finish(patch) => {
                // The event goes first, as no later reconcile would know to send it.
                let event =
                    Event::normal("FinishedReplacingNode", format!("New pod {key} is ready."));
                self.context.event_once(&*service, event).await;
                let finished = self.update(&*service, patch).await?;
                self.owned.services.insert(finished.name_any(), finished);
                return Ok(false);
            }
            Step::Wait(due) => {
                self.requeue(due.map_or(Next::Idle, |due| Next::at(due, now)));
                return Ok(false);
            }
            Step::Blocked(cause) => {
                self.report(cause.clone());
                self.context
                    .event_once(&*service, Event::warning("ReplaceBlocked", cause))
                    .await;
                return Ok(false);
            }
        }
        Ok(true)
    }
}
