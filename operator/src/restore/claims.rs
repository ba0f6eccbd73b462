//! Keeps the old cluster's claims until the restore has succeeded. After a lost quorum they hold
//! the newest data.
//!
//! A kept claim has no owner, so it outlives the old cluster, and also a restore that is deleted to
//! be tried again.

use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod};
use kube::ResourceExt;
use serde_json::json;

use super::Reconciler;
use super::decide::{ClaimDisposal, claim_disposal, has_finalizer};
use super::resource::{FINALIZER, KEPT_BY, Restore};
use crate::etcd_cluster::{self, Cluster};
use crate::kit::{Deletion, Event, Key, Result, owner};

const UNCHANGED: Deletion = Deletion {
    grace_seconds: None,
    orphan: false,
    unchanged: true,
};

impl Reconciler {
    pub(super) async fn keep(
        &self,
        restore: &Restore,
        claim: &PersistentVolumeClaim,
    ) -> Result<()> {
        let metadata = json!({"ownerReferences": null, "labels": {KEPT_BY: restore.uid()}});
        self.context
            .kube
            .patch(claim, json!({"metadata": metadata}))
            .await
            .map(drop)
    }

    /// Settles the claims that a finished or deleted restore kept, and then removes its finalizer.
    pub(super) async fn release(&self, restore: &Restore) -> Result<()> {
        if !has_finalizer(restore) {
            return Ok(());
        }
        let selector = format!("{KEPT_BY}={}", restore.uid().unwrap_or_default());
        let mut claims: Vec<PersistentVolumeClaim> = self
            .context
            .kube
            .list(&Key::of(restore).namespace, &selector)
            .await?;
        claims.retain(|claim| !owner::is_deleting(claim) && claim.owner_references().is_empty());
        if !claims.is_empty() {
            self.settle(restore, &claims, &selector).await?;
        }
        self.context.kube.remove_finalizer(restore, FINALIZER).await
    }

    /// Settles the kept claims. A claim that the API server refuses to change stays as it is, and
    /// holds up neither the others nor the restore.
    async fn settle(
        &self,
        restore: &Restore,
        claims: &[PersistentVolumeClaim],
        selector: &str,
    ) -> Result<()> {
        let kube = &self.context.kube;
        let key = Key::of(restore);
        let cluster = kube.get::<Cluster>(&key).await?;
        let pods = kube.list::<Pod>(&key.namespace, "").await?;
        let disposal = claim_disposal(restore, cluster.as_ref(), &pods);
        let mut outcome = Ok(());
        for claim in claims {
            let written = match &disposal {
                ClaimDisposal::Delete => kube.delete(claim, UNCHANGED).await.map(drop),
                ClaimDisposal::ReturnTo(owner) => {
                    let metadata = json!({"ownerReferences": [owner], "labels": {KEPT_BY: null}});
                    kube.patch(claim, json!({"metadata": metadata}))
                        .await
                        .map(drop)
                }
                ClaimDisposal::Keep => Ok(()),
            };
            match written.as_ref().err().and_then(etcd_cluster::write_refused) {
                Some(warning) => self.context.event_once(restore, warning).await,
                None => outcome = outcome.and(written),
            }
        }
        if disposal == ClaimDisposal::Keep {
            let message = format!("The old cluster's claims are kept, with the label {selector}");
            self.context
                .event_once(restore, Event::normal("ClaimsKept", message))
                .await;
        }
        outcome
    }
}
