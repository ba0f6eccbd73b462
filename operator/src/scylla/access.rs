//! Applies the account, the role and the disruption budget of a cluster whose members run under the
//! sidecar.

use std::sync::Arc;

use k8s_openapi::api::core::v1::ServiceAccount;
use kube::ResourceExt;
use serde::Serialize;

use super::decide::{access, services};
use super::reconcile::Reconcile;
use crate::kit::{Cache, Key, Object, Result, merge, owner};

impl Reconcile<'_> {
    pub(super) async fn apply_access(&mut self) {
        let desired = self.desired;
        let caches = self.caches;
        let services: Vec<_> = services::needed(desired, &self.owned)
            .iter()
            .map(ResourceExt::name_any)
            .collect();
        if desired.sidecar.is_none() || services.is_empty() {
            return;
        }
        let account = self.apply_account().await;
        self.record_outcome(account);
        let role = access::role(desired, services);
        let role = self
            .apply(&role, &caches.roles, |stored| {
                stored.rules.clone_from(&role.rules)
            })
            .await;
        self.record_outcome(role);
        let binding = access::binding(desired);
        let binding = self
            .apply(&binding, &caches.bindings, |stored| {
                stored.subjects.clone_from(&binding.subjects)
            })
            .await;
        self.record_outcome(binding);
        let budget = access::budget(desired);
        let budget = self
            .apply(&budget, &caches.budgets, |stored| {
                stored.spec.clone_from(&budget.spec)
            })
            .await;
        self.record_outcome(budget);
    }

    /// Applies the members' account. One that the user made, for its pull secrets for example, is
    /// used as it is.
    async fn apply_account(&self) -> Result<()> {
        let wanted = access::account(self.desired);
        let key = Key::of(&wanted);
        let is_known = self.caches.accounts.get(&key).is_some();
        if !is_known
            && self
                .context
                .kube
                .get::<ServiceAccount>(&key)
                .await?
                .is_none()
        {
            self.create(&wanted, &self.caches.accounts).await?;
        }
        Ok(())
    }

    /// Creates `wanted`, or patches what `correct` changes in the stored object.
    async fn apply<K>(&self, wanted: &K, cache: &Cache<K>, correct: impl Fn(&mut K)) -> Result<()>
    where
        K: Object + Clone + PartialEq + Serialize,
    {
        let key = Key::of(wanted);
        let is_ours = |stored: &K| owner::is_controlled_by(stored, &self.desired.owner.uid);
        let correction = |stored: &K| {
            merge::edit(stored, |stored| {
                stored.labels_mut().extend(wanted.labels().clone());
                correct(stored);
            })
        };
        if cache
            .get(&key)
            .is_some_and(|cached| is_ours(&cached) && correction(&cached).is_none())
        {
            return Ok(());
        }
        let stored = match self.context.kube.get::<K>(&key).await? {
            Some(stored) if is_ours(&stored) => Arc::new(stored),
            Some(holder) => return Err(self.refuse(&holder).await),
            None => self.create(wanted, cache).await?,
        };
        if let Some(patch) = correction(&stored) {
            self.update(&*stored, patch).await?;
        }
        Ok(())
    }
}
