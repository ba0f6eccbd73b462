//! Writes our two conditions, in lists that other controllers write too.

use kube::core::object::{HasSpec, HasStatus};
use serde_json::json;

use super::decide::{self, RECENT_BACKUP, Request};
use super::reconcile::{Reconcile, Setback, not_found};
use super::resource::{ClusterOperator, Report};
use crate::kit::conditions::{self, Condition};
use crate::kit::{Custom, Error, Event, Key, Object, retry_conflicts};

/// The waits between tries of a status write that meets conflicts, in milliseconds.
const CONFLICT_WAITS: [u64; 3] = [10, 50, 250];

type Operator = Custom<ClusterOperator>;

pub(super) fn recent_backup(operator: &Operator) -> Option<&Condition> {
    conditions::find(operator.status.conditions(), RECENT_BACKUP)
}

impl Reconcile {
    /// Adds `RecentBackup` if it is absent.
    pub(super) async fn report_started(&self, operator: Operator) -> Result<Operator, Setback> {
        match recent_backup(&operator) {
            Some(_) => Ok(operator),
            None => self.set_condition(operator, &decide::started(), None).await,
        }
    }

    /// Sets `RecentBackup`. An approval is given or taken back only while `request` stands.
    pub(super) async fn report(
        &self,
        operator: Operator,
        wanted: &Condition,
        request: &Request,
    ) -> Result<Operator, Setback> {
        let is_approval = |condition: &Condition| condition.status == "True";
        let guard = (is_approval(wanted) || recent_backup(&operator).is_some_and(is_approval))
            .then_some(request);
        self.set_condition(operator, wanted, guard).await
    }

    pub(super) async fn report_degraded(&self, cause: Option<&Error>) -> Result<(), Setback> {
        match self.etcd.clone()? {
            Some(etcd) => self
                .set_condition(etcd, &decide::degraded(cause), None)
                .await
                .map(drop),
            None => Ok(()),
        }
    }

    /// Changes our entry alone, on a fresh copy, and returns the object as it then is.
    async fn set_condition<K>(
        &self,
        seen: Custom<K>,
        wanted: &Condition,
        guard: Option<&Request>,
    ) -> Result<Custom<K>, Setback>
    where
        K: HasSpec + HasStatus<Status = Report>,
        Custom<K>: Object,
    {
        let with_ours = |object: &Custom<K>| {
            let mut entries = object.status.conditions().to_vec();
            conditions::set(&mut entries, wanted.clone(), self.context.now()).then_some(entries)
        };
        if with_ours(&seen).is_none() {
            return Ok(seen);
        }
        let kube = &self.context.kube;
        let key = Key::of(&seen);
        // The outer error is the write's, and the inner one the guard's.
        let attempt = || async {
            let fresh = kube
                .get(&key)
                .await?
                .ok_or_else(|| not_found::<Custom<K>>(&key.name))?;
            let Some(entries) = with_ours(&fresh) else {
                return Ok(Ok(fresh));
            };
            if let Some(request) = guard
                && let Err(setback) = self.confirm(request).await
            {
                return Ok(Err(setback));
            }
            kube.patch_status(&fresh, json!({"conditions": entries}))
                .await
                .map(Ok)
        };
        match retry_conflicts(&CONFLICT_WAITS, attempt).await {
            Ok(written) => written,
            Err(error) => {
                let message = format!("cannot set the condition {}: {error}", wanted.r#type);
                self.event(Event::warning(
                    "ClusterBackupControllerUpdatingStatus",
                    message,
                ))
                .await;
                Err(Setback::NotDegrading(error))
            }
        }
    }
}
