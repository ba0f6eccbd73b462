//! One reconcile of the upgrade backup: reads the request and the pod, decides, and carries the
//! decision out.

use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;

use super::decide::{self, Action, Observed, Request, decide};
use super::pod::{self, NAME, NAMESPACE, SPARE_NAME};
use super::report::recent_backup;
use super::resource::{ClusterOperator, ClusterVersion, Etcd, EtcdSpec};
use crate::kit::{Context, Custom, Deletion, Error, Event, Key, Next, Object, Result};
use crate::outside::etcd;

/// The name of the one `ClusterVersion`.
pub(super) const VERSION: &str = "version";
/// The name of etcd's `ClusterOperator`.
pub(super) const OPERATOR: &str = "etcd";
/// The name of the one `Etcd`.
pub(super) const ETCD: &str = "cluster";

/// Takes the backup one step further, and reports whether the controller is degraded.
pub(super) async fn reconcile(
    context: Context,
    members: Arc<dyn etcd::Etcd>,
    failures: u32,
) -> Result<Next> {
    let etcd = context.kube.get(&Key::cluster(ETCD)).await;
    let reconcile = Reconcile {
        context,
        members,
        etcd,
        failures,
    };
    let operator = match reconcile.context.kube.get(&Key::cluster(OPERATOR)).await {
        Ok(operator) => operator.ok_or_else(|| not_found::<ClusterOperator>(OPERATOR))?,
        Err(error) => {
            reconcile
                .event(Event::warning(
                    "StatusFailed",
                    format!("cannot read the ClusterOperator: {error}"),
                ))
                .await;
            return Err(error);
        }
    };
    let outcome = reconcile.back_up(operator).await;
    let cause = match &outcome {
        Err(Setback::Degrading(error)) => Some(error),
        _ => None,
    };
    let reported = reconcile.report_degraded(cause).await;
    let next = outcome.map_err(Setback::into_error)?;
    reported
        .map(|()| next)
        .map_err(|setback| setback.into_error().retry_by(next))
}

/// Why a reconcile must be repeated.
pub(super) enum Setback {
    /// The reconcile could not do its work.
    Degrading(Error),
    /// What the reconcile saw is out of date, or `RecentBackup` or an event tells of the trouble.
    NotDegrading(Error),
}

impl Setback {
    fn into_error(self) -> Error {
        let (Self::Degrading(error) | Self::NotDegrading(error)) = self;
        error
    }
}

impl From<Error> for Setback {
    fn from(error: Error) -> Self {
        Self::Degrading(error)
    }
}

/// The state of one reconcile.
pub(super) struct Reconcile {
    pub context: Context,
    pub members: Arc<dyn etcd::Etcd>,
    /// The `Etcd` object. A failure to read it stops only the steps that need it.
    pub etcd: Result<Option<Custom<Etcd>>>,
    /// How many reconciles in a row have failed before this one.
    pub failures: u32,
}

impl Reconcile {
    async fn back_up(&self, operator: Custom<ClusterOperator>) -> Result<Next, Setback> {
        let condition = recent_backup(&operator)
            .cloned()
            .unwrap_or_else(decide::started);
        let started = self.report_started(operator).await;
        let request = self.request().await?;
        let (name, pod) = match self.backup_pod(&request).await {
            Ok(found) => found,
            Err(error) => {
                // An approval that outlived its request would let this upgrade go ahead without a
                // backup.
                if let (Ok(operator), Some(wanted)) =
                    (started, decide::revocation(&request, &condition))
                {
                    _ = self.report(operator, &wanted, &request).await;
                }
                return Err(error.into());
            }
        };
        // Only now, so that a refused write hides no cause of Degraded.
        let mut operator = started?;
        let decision = decide(&Observed {
            request: &request,
            condition: &condition,
            pod: pod.as_ref(),
            last_failed_node: self.last_failed_node().unwrap_or_default(),
            now: self.context.now(),
            settings: &self.context.settings,
        });
        if let Some(wanted) = &decision.condition {
            if wanted.status == "True" && pod.as_ref().and_then(pod::directory).is_none() {
                tracing::warn!("the backup pod does not say where it wrote the backup");
            }
            operator = self.report(operator, wanted, &request).await?;
        }
        match decision.action {
            Action::Wait(next) => return Ok(next),
            Action::Create => self.create(operator, &request, name).await?,
            Action::StandBy(pod) => {
                let message = decide::not_ours(pod).message.unwrap_or_default();
                self.event_once(Event::warning(decide::NOT_OURS, message))
                    .await;
                return Ok(Next::Idle);
            }
            Action::DeleteOutdated { pod, grace_seconds } => {
                self.confirm(&request).await?;
                let deleted = self
                    .context
                    .kube
                    .delete(
                        pod,
                        Deletion {
                            grace_seconds,
                            ..Deletion::default()
                        },
                    )
                    .await;
                deleted.map_err(|error| {
                    if error.is_conflict() {
                        Setback::NotDegrading(error)
                    } else {
                        undeleted(pod, error).into()
                    }
                })?;
            }
            Action::DeleteFailed { pod, grace_seconds } => {
                self.delete_failed(
                    operator,
                    &request,
                    pod,
                    Deletion {
                        grace_seconds,
                        ..Deletion::default()
                    },
                )
                .await?;
            }
        }
        // Not left to the watch, which may lag.
        Ok(Next::After(Duration::ZERO))
    }

    async fn request(&self) -> Result<Request> {
        let version = self.context.kube.get(&Key::cluster(VERSION)).await?;
        Request::of(&version.ok_or_else(|| not_found::<ClusterVersion>(VERSION))?)
            .map_err(Error::new)
    }

    /// The backup pod's name, and the pod that holds it. From 4.15, nothing removes a pod that
    /// OpenShift left under the usual name, so ours takes the spare one.
    async fn backup_pod(&self, request: &Request) -> Result<(&'static str, Option<Pod>)> {
        let usual = self.pod(NAME).await?;
        if request.has_own_controller {
            return Ok((NAME, usual));
        }
        let spare = self.pod(SPARE_NAME).await?;
        let is_taken = usual.as_ref().is_some_and(|pod| !pod::is_ours(pod));
        Ok(if is_taken || spare.as_ref().is_some_and(pod::is_ours) {
            (SPARE_NAME, spare)
        } else {
            (NAME, usual)
        })
    }

    async fn pod(&self, name: &str) -> Result<Option<Pod>> {
        self.context.kube.get(&Key::new(NAMESPACE, name)).await
    }

    /// Reads the request again, right before acting on it.
    pub(super) async fn confirm(&self, request: &Request) -> Result<(), Setback> {
        let is_same = self.request().await? == *request;
        if is_same {
            Ok(())
        } else {
            Err(Setback::NotDegrading(Error::new(
                "the upgrade request changed during the reconcile",
            )))
        }
    }

    async fn create(
        &self,
        operator: Custom<ClusterOperator>,
        request: &Request,
        name: &str,
    ) -> Result<(), Setback> {
        if request.is_unheld {
            let message = format!(
                "The update from {} cannot be held until etcd is backed up: OpenShift waits for no backup from 4.15 on",
                request.from
            );
            self.event_once(Event::warning("UpgradeNotHeld", message))
                .await;
        }
        let member = self.healthy_member().await?;
        let node = pod::node(&member);
        self.confirm(request).await?;
        let manifest = pod::build(
            &self.context.settings,
            name,
            &request.key,
            &member,
            self.context.now(),
        );
        match self.context.kube.create::<Pod>(&manifest).await {
            Ok(_) => {}
            // Whichever pod holds the name, the next reconcile reports from that.
            Err(error) if error.is_already_exists() || self.pod_exists(name).await => {
                return Err(Setback::NotDegrading(error));
            }
            Err(error) => {
                let error = error.during(format!("pod/{name}"));
                self.event(Event::warning("PodCreateFailed", error.to_string()))
                    .await;
                return Err(error.into());
            }
        }
        self.event(Event::normal(
            "PodCreated",
            format!("Created pod {NAMESPACE}/{name} on node {node}"),
        ))
        .await;
        let created = decide::in_progress(&format!("Upgrade backup pod created on node {node}"));
        self.report(operator, &created, request).await.map(drop)
    }

    /// Tells a create whose reply was lost from one that was refused.
    async fn pod_exists(&self, name: &str) -> bool {
        matches!(self.pod(name).await, Ok(Some(_)))
    }

    async fn delete_failed(
        &self,
        operator: Custom<ClusterOperator>,
        request: &Request,
        pod: &Pod,
        how: Deletion,
    ) -> Result<(), Setback> {
        // The node is recorded first: once the pod is gone, nothing else remembers it.
        let deleted = match self.unless_lasting(self.record_node(pod::node(pod)).await) {
            Ok(()) => {
                self.confirm(request).await?;
                self.context.kube.delete(pod, how).await
            }
            Err(error) => Err(error.during("cannot record its node")),
        };
        match deleted {
            Ok(_) => {
                let deleted = decide::deleted(pod);
                self.event(Event::normal(
                    decide::FAILED,
                    deleted.message.clone().unwrap_or_default(),
                ))
                .await;
                self.report(operator, &deleted, request).await.map(drop)
            }
            Err(error) if error.is_conflict() => Err(Setback::NotDegrading(error)),
            Err(error) => {
                let error = undeleted(pod, error);
                self.report(operator, &decide::failure(&error.to_string()), request)
                    .await?;
                Err(Setback::NotDegrading(error))
            }
        }
    }

    pub(super) async fn event(&self, event: Event) {
        match &self.etcd {
            Ok(Some(etcd)) => self.context.event(etcd, event).await,
            _ => {
                self.context
                    .event(&Etcd::new(ETCD, EtcdSpec::default()), event)
                    .await
            }
        }
    }

    async fn event_once(&self, event: Event) {
        match &self.etcd {
            Ok(Some(etcd)) => self.context.event_once(etcd, event).await,
            _ => {
                self.context
                    .event_once(&Etcd::new(ETCD, EtcdSpec::default()), event)
                    .await
            }
        }
    }
}

pub(super) fn not_found<K: Object>(name: &str) -> Error {
    Error::new(format!(
        "{}.{} {name:?} not found",
        K::plural(&()),
        K::group(&())
    ))
}

fn undeleted(pod: &Pod, error: Error) -> Error {
    error.during(format!(
        "failed to delete pod {NAMESPACE}/{}",
        pod.name_any()
    ))
}
