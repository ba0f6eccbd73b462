//! Prunes and replaces single members: the only code that deletes claims, pods and Services.

use std::sync::Arc;

use k8s_openapi::api::apps::v1::StatefulSet;
use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod, Service};
use kube::ResourceExt;

use super::decide::prune::{self, Recheck, Verdict};
use super::decide::replace::{self, Member, Step};
use super::resource::claim_name;
use super::turn::Turn;
use crate::kit::{Deletion, Error, Event, Key, Next, Result, owner};

/// The member's answer, or the user's change of mind, may land between the last read and the delete.
const UNCHANGED: Deletion = Deletion { grace_seconds: None, orphan: false, unchanged: true };
/// More than a whole replacement takes, so that only someone who undoes our writes gets that far.
const MOST_STEPS: usize = 8;

impl Turn<'_> {
    pub(super) async fn prune(&mut self) {
        for service in self.owned.services.clone().into_values() {
            match prune::verdict(self.desired, &self.owned, &service) {
                Verdict::Keep => {}
                Verdict::Refuse(cause) => self.refuse_to_prune(&service, cause).await,
                Verdict::Prune { set, ordinal } => {
                    let pruned = self.prune_member(&service, &set, ordinal).await;
                    self.note(pruned);
                }
            }
        }
    }

    async fn refuse_to_prune(&self, service: &Service, cause: String) {
        self.context.event_once(service, Event::warning("PruneRefused", cause)).await;
    }

    async fn prune_member(&mut self, judged: &Service, set: &str, ordinal: i32) -> Result<()> {
        let (kube, key) = (&self.context.kube, Key::of(judged));
        let claim = kube.get::<PersistentVolumeClaim>(&key.sibling(claim_name(&key.name))).await?;
        let Some(set) = kube.get::<StatefulSet>(&key.sibling(set)).await? else { return Ok(()) };
        let Some(service) = kube.get::<Service>(&key).await? else { return Ok(()) };
        let recheck = Recheck { claim: claim.as_ref(), set: &set, service: &service };
        if !recheck.confirms(self.desired, judged, ordinal) {
            return Ok(());
        }
        if let Some(cause) = recheck.refusal() {
            self.refuse_to_prune(&service, cause).await;
            return Ok(());
        }
        // The Service goes last, as it is the reminder that the claim must go.
        if let Some(claim) = claim.filter(|claim| !owner::is_deleting(claim)) {
            self.delete(&claim, Deletion::default()).await?;
        }
        self.delete(&service, UNCHANGED).await?;
        self.owned.services.remove(&key.name);
        Ok(())
    }

    pub(super) async fn replace_members(&mut self) {
        for service in self.owned.services.clone().into_values() {
            if replace::concerns(&service, &self.cluster.status) {
                let advanced = self.replace_member(&Key::of(&*service)).await;
                self.note(advanced);
            }
        }
    }

    async fn replace_member(&mut self, key: &Key) -> Result<()> {
        for _ in 0..MOST_STEPS {
            if !self.take_step(key).await? {
                return Ok(());
            }
        }
        Err(Error::new(format!("the replacement of {} does not come to rest", key.name)))
    }

    /// Takes one step from fresh reads, and tells whether another may follow.
    async fn take_step(&mut self, key: &Key) -> Result<bool> {
        let kube = &self.context.kube;
        let pod = kube.get::<Pod>(key).await?;
        let claim = kube.get::<PersistentVolumeClaim>(&key.sibling(claim_name(&key.name))).await?;
        let service = kube.get::<Service>(key).await?;
        let Some(service) = service.filter(|service| owner::is_controlled_by(service, &self.desired.owner.uid)) else {
            return Ok(false);
        };
        let service = Arc::new(service);
        self.owned.services.insert(key.name.clone(), service.clone());

        let rack = self.desired.member(&key.name).map(|(rack, _)| rack);
        let set = rack.and_then(|rack| self.owned.sets.get(&rack.set)).cloned();
        let mut status = self.cluster.status.clone();
        let old_address = status.old_address(&key.name).map(String::from);
        let member = Member {
            pod: pod.as_ref(),
            claim: claim.as_ref(),
            service: &service,
            set: set.as_deref(),
            old_address: old_address.as_deref(),
        };
        let now = self.context.now();
        match member.next(now) {
            Step::Mark(patch) => drop(self.update(&*service, patch).await?),
            Step::Entry(address) => {
                status.set_old_address(rack.map(|rack| rack.name.as_str()), &key.name, address);
                self.write_status(status).await?;
            }
            Step::DeleteClaim(claim) => self.delete(claim, Deletion::default()).await?,
            Step::DeletePod(pod) => self.delete(pod, Deletion::default()).await?,
            Step::DeleteService => {
                self.delete(&*service, UNCHANGED).await?;
                self.owned.services.remove(&key.name);
                return Ok(false);
            }
            Step::Finish(patch) => {
                // The event goes first, as no later pass would know to send it.
                let event = Event::normal("FinishedReplacingNode", format!("New pod {key} is ready."));
                self.context.event_once(&*service, event).await;
                let finished = self.update(&*service, patch).await?;
                self.owned.services.insert(finished.name_any(), finished);
                return Ok(false);
            }
            Step::Wait(due) => {
                self.come_back(due.map_or(Next::Idle, |due| Next::at(due, now)));
                return Ok(false);
            }
            Step::Blocked(cause) => {
                self.context.event_once(&*service, Event::warning("ReplaceBlocked", cause)).await;
                return Ok(false);
            }
        }
        Ok(true)
    }
}
