//! Takes the steps that `decide::roll` chooses, until the cluster is ready and every pod is as it
//! should be.

use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::api::apps::v1::StatefulSet;
use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;

use super::decide::dcs::ManagedConfig;
use super::decide::pods::{Pods, node_name};
use super::decide::roll::{Roll, Step};
use super::decide::status::Kind;
use super::reconcile::{Halt, Reconcile};
use super::resource::{GRACE_SECONDS, SYNC_SUFFIX};
use crate::kit::{Deletion, Event, Key, Next, stamp};

/// How often to look at Patroni's records once the time limit has passed. Their changes start no
/// reconcile.
const OVERDUE_CHECK: Duration = Duration::from_secs(30);

impl Reconcile<'_> {
    /// Moves the pods towards being ready and up to date. A reconcile takes one step at most.
    pub(super) async fn await_pods(
        &mut self,
        set: &StatefulSet,
        managed_config: ManagedConfig,
    ) -> Result<(), Halt> {
        let listed = self.list_pods().await?;
        let pods = Pods::of(set, &listed);
        self.lacks_master = self.desired.instances > 0 && pods.master().is_none();
        let since = self.start_of_wait(&pods).await?;
        let roll = Roll {
            desired: self.desired,
            pods: &pods,
            cordoned: listed
                .iter()
                .filter_map(node_name)
                .filter(|node| self.is_cordoned(node))
                .collect(),
            managed_config,
            now: self.context.now(),
            is_overdue: self
                .time_left(since, self.context.settings.postgres_ready_timeout)
                .is_none(),
            has_asked: self.manifest.status.waiting_for_patroni_since.is_some(),
        };
        let check = self.context.settings.postgres_ready_check;
        match roll.next() {
            Step::Fail(fault) => Err(Halt::Stuck(fault, Next::Idle)),
            Step::Wait(why) => Err(self.wait_for(&why, since)),
            Step::AwaitStatefulSet => Err(Halt::Wait(
                check,
                "the StatefulSet is not up to date yet".into(),
            )),
            Step::Replace(pod) => {
                self.announce_roll(true, "Performing rolling update")
                    .await?;
                Err(self.delete_pod(pod).await?)
            }
            Step::Evict(pod) => Err(self.delete_pod(pod).await?),
            Step::Switch(master) => {
                let since = since.max(self.start_of_patronis_work().await?);
                let sync = self
                    .read(&format!("{}{SYNC_SUFFIX}", self.desired.key.name))
                    .await?;
                let why = match roll.successor(master, sync.as_ref()) {
                    Ok(successor) => {
                        self.ask_for_switchover(master, successor).await?;
                        format!("Patroni has not switched over from {}", master.name_any())
                    }
                    Err(why) => why,
                };
                Err(self.wait_for_patroni(&why, since))
            }
            Step::Restart(pod) => {
                let since = since.max(self.start_of_patronis_work().await?);
                self.ask_for_restart(pod).await?;
                Err(self.wait_for_patroni(
                    &format!("Postgres in pod {} has not restarted", pod.name_any()),
                    since,
                ))
            }
            Step::Done => {
                self.record(|status| status.waiting_for_patroni_since = None)
                    .await?;
                self.announce_roll(false, "Rolling update done - pods have been recreated")
                    .await
            }
        }
    }

    pub(super) fn is_cordoned(&self, node: &str) -> bool {
        self.caches
            .nodes
            .get(&Key::cluster(node))
            .is_some_and(|node| super::is_cordoned(&node))
    }

    async fn start_of_wait(&mut self, pods: &Pods<'_>) -> Result<Option<Timestamp>, Halt> {
        // A pod that is not there has no time of its own, and in an old cluster every other time is
        // long past.
        let is_missing = pods.any_is_missing() && self.kind() != Kind::Create;
        let first_missed = self
            .manifest
            .status
            .pod_missing_since
            .clone()
            .unwrap_or_else(|| stamp(self.context.now()));
        self.record(|status| status.pod_missing_since = is_missing.then_some(first_missed))
            .await?;
        let status = &self.manifest.status;
        let recorded = [&status.pod_missing_since, &status.waiting_for_patroni_since]
            .into_iter()
            .flatten();
        Ok(recorded
            .filter_map(|time| time.parse().ok())
            .chain(pods.last_change())
            .max())
    }

    /// When Patroni's switchover or restart began. Either takes a pod's role away for a while, and
    /// leaves no time on the pod.
    async fn start_of_patronis_work(&mut self) -> Result<Option<Timestamp>, Halt> {
        let now = stamp(self.context.now());
        self.record(|status| _ = status.waiting_for_patroni_since.get_or_insert(now))
            .await?;
        Ok(self
            .manifest
            .status
            .waiting_for_patroni_since
            .as_ref()
            .and_then(|time| time.parse().ok()))
    }

    fn wait_for_patroni(&self, why: &str, since: Option<Timestamp>) -> Halt {
        match self.wait_for(why, since) {
            Halt::Stuck(fault, _) => Halt::Stuck(fault, Next::After(OVERDUE_CHECK)),
            halt => halt,
        }
    }

    async fn announce_roll(&mut self, is_rolling: bool, message: &str) -> Result<(), Halt> {
        if self.manifest.status.rolling_update.is_some() != is_rolling {
            self.record(|status| status.rolling_update = is_rolling.then(|| "true".into()))
                .await?;
            self.event(Event::normal("Update", message)).await;
        }
        Ok(())
    }

    /// Deletes a pod, and returns the wait that follows. A failover since the list changes the
    /// pod's role, and with it the resourceVersion. The grace is given here too, as an outdated pod
    /// may have less.
    async fn delete_pod(&self, pod: &Pod) -> Result<Halt, Halt> {
        let how = Deletion {
            unchanged: true,
            grace_seconds: Some(GRACE_SECONDS),
            ..Deletion::default()
        };
        let deleted = self.context.kube.delete(pod, how).await;
        deleted.map_err(|error| error.during(format!("cannot delete pod {}", pod.name_any())))?;
        let why = format!("pod {} is still terminating", pod.name_any());
        Ok(Halt::Wait(self.context.settings.postgres_ready_check, why))
    }
}
