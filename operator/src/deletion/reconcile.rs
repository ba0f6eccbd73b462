//! One reconcile of a `BackupInfrastructure`. Every write goes to the uid that it began with, or
//! ends it.
//!
//! A run is one attempt to provision or tear down. It spans several reconciles if a step has to
//! wait.

use std::sync::Arc;
use std::time::Duration;

use kube::ResourceExt;
use serde_json::json;
use tokio::time::Instant;

use super::decide::{self, Plan, ownership::Claims, status::Stage};
use super::resource::{BOUND_TO, FINALIZER, LastError};
use super::{Infrastructure, Reconciler, provision, teardown};
use crate::kit::{Context, Error, Event, Key, Next, Result, merge, owner, retry_conflicts};

/// The waits between tries of a write that meets conflicts, in milliseconds.
const CONFLICT_WAITS: [u64; 4] = [10; 4];

impl Reconciler {
    pub(super) async fn reconcile(self: Arc<Self>, key: Key) -> Result<Next> {
        let Some(cached) = self.cache.get(&key) else {
            return Ok(Next::Idle);
        };
        if let Plan::Rest(next) = self.plan(&cached) {
            return Ok(next);
        }
        let Some(object) = self.context.kube.get::<Infrastructure>(&key).await? else {
            return Ok(Next::Idle);
        };
        if let Some(left) = self.pause_left(&object) {
            return Ok(Next::After(left));
        }
        let mut reconcile = Reconcile::new(&self.context, object);
        match self.carry_out(&mut reconcile).await {
            Ok(next) => Ok(next),
            Err(Halt::Abandoned) => Ok(Next::Idle),
            Err(Halt::Wait(wait)) => Ok(self.pause(&reconcile.object, wait)),
            Err(Halt::Failed(failure)) => reconcile
                .fail(failure)
                .await
                .inspect_err(|_| _ = self.pause(&reconcile.object, decide::RETRY)),
            Err(Halt::Unrecorded(error)) => {
                self.pause(&reconcile.object, decide::RETRY);
                Err(error)
            }
        }
    }

    fn plan(&self, object: &Infrastructure) -> Plan {
        decide::plan(object, &self.context.settings, self.context.now())
    }

    async fn carry_out(&self, reconcile: &mut Reconcile<'_>) -> Result<Next, Halt> {
        loop {
            match self.plan(&reconcile.object) {
                Plan::Rest(next) => return Ok(next),
                Plan::Bind(binding) => reconcile.write(Change::Bind(binding)).await?,
                Plan::Schedule(deadline) => reconcile.report(Stage::Scheduled(deadline)).await?,
                Plan::Provision => {
                    provision::run(reconcile).await?;
                    // The echo of the closing write brings the reconcile that sets the exact timer.
                    return Ok(Next::After(self.context.settings.sync_period));
                }
                Plan::TearDown => teardown::run(reconcile).await?,
                Plan::Release => {
                    reconcile.write(Change::Release).await?;
                    return Ok(Next::Idle);
                }
            }
        }
    }

    fn pause(&self, object: &Infrastructure, wait: Duration) -> Next {
        let mut pauses = self.pauses.lock();
        let now = Instant::now();
        pauses.retain(|_, (_, until)| now < *until);
        pauses.insert(Key::of(object), (object.resource_version(), now + wait));
        Next::After(wait)
    }

    fn pause_left(&self, object: &Infrastructure) -> Option<Duration> {
        let (version, until) = self.pauses.lock().get(&Key::of(object))?.clone();
        Some(until - Instant::now())
            .filter(|left| version == object.resource_version() && !left.is_zero())
    }
}

/// Why a reconcile stopped early.
pub(super) enum Halt {
    /// A step is to be tried again within its time limit.
    Wait(Duration),
    /// A step failed, which the status is to say.
    Failed(LastError),
    /// The object itself cannot be read or written.
    Unrecorded(Error),
    /// The object is gone, is another one, or has begun its deletion. The watch brings what comes
    /// next.
    Abandoned,
}

impl From<LastError> for Halt {
    fn from(failure: LastError) -> Self {
        Self::Failed(failure)
    }
}

/// A write to the object, as an intent that can be applied to a newer copy after a conflict.
pub(super) enum Change {
    Status(Stage),
    /// Sets or removes an annotation.
    Annotate(&'static str, Option<&'static str>),
    /// Stores the finalizer and `bound-to` together.
    Bind(String),
    Release,
}

/// The state of one reconcile.
pub(super) struct Reconcile<'a> {
    pub context: &'a Context,
    /// The object as last read or written.
    pub object: Infrastructure,
    /// What the next status will record. A claim must be reported before the thing is made.
    pub claims: Claims,
    /// The generation that the reconcile acts on, whatever a reread shows.
    generation: Option<i64>,
}

impl<'a> Reconcile<'a> {
    fn new(context: &'a Context, object: Infrastructure) -> Self {
        Self {
            context,
            claims: Claims::of(&object),
            generation: object.metadata.generation,
            object,
        }
    }

    /// Reads the object live. Call it before making or destroying anything.
    pub(super) async fn confirm(&self) -> Result<(), Halt> {
        self.reread()
            .await
            .map_err(Halt::Unrecorded)?
            .map(drop)
            .ok_or(Halt::Abandoned)
    }

    pub(super) async fn report(&mut self, stage: Stage) -> Result<(), Halt> {
        if stage.is_reached(&self.object) && self.claims == Claims::recorded(&self.object) {
            return Ok(());
        }
        self.write(Change::Status(stage)).await
    }

    async fn fail(&mut self, failure: LastError) -> Result<Next> {
        let reason = if owner::is_deleting(&self.object) {
            "DeleteError"
        } else {
            "ReconcileError"
        };
        let event = Event::warning(reason, &failure.description);
        let reported = self.report(Stage::Failed(failure)).await;
        if matches!(reported, Err(Halt::Abandoned)) {
            return Ok(Next::Idle);
        }
        self.context.event(&self.object, event).await;
        match reported {
            Err(Halt::Unrecorded(error)) => Err(error),
            _ => Ok(Next::After(decide::RETRY)),
        }
    }

    /// Waits for another try of the present step, or fails the run once the step has taken `limit`.
    pub(super) fn retry_within(&self, limit: Duration, failure: LastError) -> Halt {
        decide::next_try(&self.object, limit, self.context.now())
            .map_or(Halt::Failed(failure), Halt::Wait)
    }

    pub(super) async fn write(&mut self, change: Change) -> Result<(), Halt> {
        let mut is_retry = false;
        let written = retry_conflicts(&CONFLICT_WAITS, || {
            self.attempt(&change, std::mem::replace(&mut is_retry, true))
        });
        self.object = match written.await {
            Ok(Some(object)) => object,
            Err(error) if !error.is_not_found() => return Err(Halt::Unrecorded(error)),
            _ => return Err(Halt::Abandoned),
        };
        Ok(())
    }

    async fn attempt(&self, change: &Change, is_retry: bool) -> Result<Option<Infrastructure>> {
        let object = if is_retry {
            self.reread().await?
        } else {
            Some(self.object.clone())
        };
        let Some(object) = object else {
            return Ok(None);
        };
        let patch = match change {
            Change::Status(stage) => {
                let status =
                    stage.status(&object, self.generation, self.claims, self.context.now());
                return self
                    .context
                    .kube
                    .set_status(&object, &status)
                    .await
                    .map(Some);
            }
            Change::Annotate(key, value) => json!({"metadata": {"annotations": {*key: value}}}),
            Change::Bind(binding) => {
                let mut patch =
                    merge::add_finalizer(&object.metadata, FINALIZER).unwrap_or_default();
                patch["metadata"]["annotations"] = json!({BOUND_TO: binding});
                patch
            }
            Change::Release => {
                merge::remove_finalizer(&object.metadata, FINALIZER).unwrap_or_default()
            }
        };
        self.context.kube.patch(&object, patch).await.map(Some)
    }

    async fn reread(&self) -> Result<Option<Infrastructure>> {
        let fresh = self.context.kube.get(&Key::of(&self.object)).await?;
        Ok(fresh.filter(|fresh| decide::may_continue(&self.object, fresh)))
    }
}
