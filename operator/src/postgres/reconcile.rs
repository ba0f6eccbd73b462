//! One reconcile of a manifest, and the status that it ends in.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::apps::v1::StatefulSet;
use k8s_openapi::api::core::v1::Pod;
use kube::core::PartialObjectMeta;

use super::decide::image::Software;
use super::decide::pods;
use super::decide::spec::Desired;
use super::decide::sql::Passwords;
use super::decide::status::{self, Kind, Outcome};
use super::resource::{FINALIZER, Manifest, Postgresql, Status, selector};
use super::{Caches, removal};
use crate::kit::{Context, Error, Event, Next, ReconcileRequest, Result, owner};

/// How many reconciles in a row may fail before a conflict shows in the status. Until then it only
/// means that someone else wrote first.
const QUIET_CONFLICTS: u32 = 3;

/// Removes, rejects or applies the manifest that `request` names.
pub(super) async fn reconcile(
    context: Context,
    caches: Caches,
    request: ReconcileRequest,
) -> Result<Next> {
    let Some(manifest) = context.kube.get::<Manifest>(&request.key).await? else {
        return Ok(Next::Idle);
    };
    if owner::is_deleting(&manifest) {
        return removal::run(&context, &manifest).await;
    }
    match Desired::of(&manifest) {
        Ok(desired) => {
            Reconcile::new(&context, &caches, &desired, manifest)
                .run(request.failures)
                .await
        }
        Err(fault) => report(&context, &manifest, Outcome::Invalid(&fault))
            .await
            .map(|()| Next::Idle),
    }
}

/// Why a reconcile stopped short.
pub(super) enum Halt {
    /// Something is under way. Look again after this long, for this reason.
    Wait(Duration, String),
    /// A fault that hurried retries would not mend.
    Stuck(String, Next),
    /// Retried with back-off.
    Failed(Error),
    /// The manifest does not fit the cluster that exists.
    Invalid(String),
    /// What the reconcile began from has changed.
    Superseded,
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

/// The state of one reconcile of a valid manifest.
pub(super) struct Reconcile<'a> {
    pub context: &'a Context,
    pub caches: &'a Caches,
    pub desired: &'a Desired,
    pub manifest: Manifest,
    /// Faults that let the rest of the reconcile go on.
    pub faults: Vec<String>,
    /// The children that this reconcile created: the reason of their event, and their name.
    pub created: Vec<(&'static str, String)>,
    pub trusts_caches: bool,
    /// Whether no master serves: by the cache, until the pods are listed.
    pub lacks_master: bool,
    /// A failed write that let the rest of the reconcile go on, and is retried with back-off.
    pub postponed: Option<Error>,
}

impl<'a> Reconcile<'a> {
    fn new(
        context: &'a Context,
        caches: &'a Caches,
        desired: &'a Desired,
        manifest: Manifest,
    ) -> Self {
        Self {
            context,
            caches,
            desired,
            manifest,
            faults: Vec::new(),
            created: Vec::new(),
            trusts_caches: true,
            lacks_master: desired.instances > 0
                && !pods::any_is_master(&caches.pods.related(&desired.key)),
            postponed: None,
        }
    }

    async fn run(mut self, failures: u32) -> Result<Next> {
        let result = self.work().await;
        let (outcome, mut next) = match &result {
            Ok(()) => (Outcome::Done, Ok(Next::Idle)),
            Err(Halt::Wait(wait, why)) if self.lacks_master => {
                (Outcome::Unavailable(why), Ok(Next::After(*wait)))
            }
            Err(Halt::Wait(wait, why)) => (Outcome::Waiting(why), Ok(Next::After(*wait))),
            Err(Halt::Invalid(fault)) => (Outcome::Invalid(fault), Ok(Next::Idle)),
            Err(Halt::Superseded) => return Ok(Next::After(Duration::ZERO)),
            Err(Halt::Failed(error)) if error.is_conflict() && failures < QUIET_CONFLICTS => {
                return Err(error.clone());
            }
            Err(Halt::Failed(error)) => (Outcome::Failed(&error.to_string()), Err(error.clone())),
            Err(Halt::Stuck(fault, next)) => (Outcome::Failed(fault), Ok(*next)),
        };
        if let Some(error) = self.postponed {
            self.faults.push(error.to_string());
            next = next.and_then(|due| Err(error.retry_by(due)));
        }
        if let Outcome::Failed(fault) = outcome {
            self.faults.push(fault.into());
        }
        let faults = self.faults.join("; ");
        let outcome = if faults.is_empty() {
            outcome
        } else {
            Outcome::Failed(&faults)
        };
        report(self.context, &self.manifest, outcome).await?;
        next
    }

    async fn work(&mut self) -> Result<(), Halt> {
        let software = self.settle_software().await?;
        let added = self
            .context
            .kube
            .add_finalizer(&self.manifest, FINALIZER)
            .await;
        if added.as_ref().is_err_and(Error::is_not_found) {
            return Err(Halt::Superseded);
        }
        self.manifest = added.map_err(|error| error.during("cannot add the finalizer"))?;
        self.open().await?;

        let applied = self.apply_children(&software).await;
        self.announce_creations().await;
        let (passwords, set) = applied?;
        let managed_config = self.apply_dcs().await?;
        // Without its system users' Secrets a restarted pod would not come back, and we could not
        // log in.
        let Some(passwords) = passwords else {
            return Ok(());
        };
        self.await_pods(&set, managed_config).await?;
        if self.kind() != Kind::Sync {
            self.confirm_cached_children().await?;
            self.announce_creations().await;
        }
        self.apply_sql(&passwords, &software).await
    }

    async fn apply_children(
        &mut self,
        software: &Software,
    ) -> Result<(Option<Passwords>, StatefulSet), Halt> {
        self.apply_endpoints_and_services().await?;
        let passwords = self.apply_secrets().await?;
        self.apply_budget().await?;
        Ok((passwords, self.apply_stateful_set(software).await?))
    }

    async fn open(&mut self) -> Result<()> {
        let kind = self.kind();
        let at_start = status::at_start(&self.manifest);
        if kind == Kind::Create && at_start != self.manifest.status {
            self.event_once(Event::normal(
                "Create",
                "Started creation of new cluster resources",
            ))
            .await;
        }
        if kind != Kind::Sync
            && let Some(event) = Event::ignored_fields(&self.desired.ignored())
        {
            self.event_once(event).await;
        }
        self.record(|status| *status = at_start).await
    }

    pub(super) fn kind(&self) -> Kind {
        Kind::of(&self.manifest)
    }

    pub(super) async fn record(&mut self, change: impl FnOnce(&mut Status)) -> Result<()> {
        let mut status = self.manifest.status.clone();
        change(&mut status);
        let written = self.context.kube.set_status(&self.manifest, &status).await;
        self.manifest = written.map_err(|error| error.during("cannot write the status"))?;
        Ok(())
    }

    pub(super) async fn event(&self, event: Event) {
        self.context.event(&self.manifest, event).await;
    }

    pub(super) async fn event_once(&self, event: Event) {
        self.context.event_once(&self.manifest, event).await;
    }

    /// Checks the live manifest. Call it before every creation, so that no child is made for a
    /// manifest that is gone, going or edited.
    pub(super) async fn confirm_manifest(&self) -> Result<(), Halt> {
        let ours = &self.manifest.metadata;
        let live: Option<PartialObjectMeta<Postgresql>> =
            self.context.kube.get(&self.desired.key).await?;
        let same = live.filter(|live| {
            live.metadata.uid == ours.uid && live.metadata.generation == ours.generation
        });
        same.filter(|live| !owner::is_deleting(live))
            .map(drop)
            .ok_or(Halt::Superseded)
    }

    pub(super) async fn list_pods(&self) -> Result<Vec<Pod>> {
        let key = &self.desired.key;
        let pods = self
            .context
            .kube
            .list(&key.namespace, &selector(&key.name))
            .await;
        pods.map_err(|error| error.during("cannot list the pods"))
    }

    /// Waits for what began at `since`, and makes a fault of it once the time limit has passed.
    pub(super) fn wait_for(&self, why: &str, since: Option<Timestamp>) -> Halt {
        let every = self.context.settings.postgres_ready_check;
        let limit = self.context.settings.postgres_ready_timeout;
        match self.time_left(since, limit) {
            Some(left) => Halt::Wait(left.min(every), why.into()),
            None => {
                let limit = SignedDuration::try_from(limit).unwrap_or_default();
                Halt::Stuck(format!("not ready after {limit:#}: {why}"), Next::Idle)
            }
        }
    }

    pub(super) fn time_left(&self, since: Option<Timestamp>, limit: Duration) -> Option<Duration> {
        let waited =
            since.and_then(|since| self.context.now().duration_since(since).try_into().ok());
        limit
            .checked_sub(waited.unwrap_or_default())
            .filter(|left| !left.is_zero())
    }
}

/// Writes the status that a reconcile ends in. The Warning goes first, since it may be the status
/// that cannot be written.
async fn report(context: &Context, manifest: &Manifest, outcome: Outcome<'_>) -> Result<()> {
    let next = status::at_end(manifest, outcome);
    let is_a_wait = matches!(outcome, Outcome::Waiting(_) | Outcome::Unavailable(_));
    if let Some(fault) = status::warning(manifest, &next).filter(|_| !is_a_wait) {
        context
            .event(manifest, Event::warning(Kind::of(manifest).reason(), fault))
            .await;
    }
    context.kube.set_status(manifest, &next).await.map(drop)
}
