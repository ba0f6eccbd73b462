//! One reconcile of an `EtcdCluster`: observes it, decides, and carries the decision out.

use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::api::core::v1::Service;
use kube::ResourceExt;

use super::Reconciler;
use super::children::{self, Children};
use super::decide::validate::{self, valid};
use super::decide::{
    Action, Decision, Observed, decide, is_abandoned, lacks_a_reported_pod, needs_the_unlabelled,
    report,
};
use super::resource::{Cluster, Spec, Status};
use crate::kit::{
    Cache, Deletion, Error, Event, Key, Next, Object, ReconcileRequest, Result, hex, owner,
};
use crate::outside::etcd::within;

const ETCD_TIME_LIMIT: Duration = Duration::from_secs(5);
/// How many reconciles in a row may fail before the status is written from the caches.
const MOST_FAILURES: u32 = 3;
const POD_DELETION: Deletion = Deletion {
    grace_seconds: Some(5),
    orphan: false,
    unchanged: false,
};

/// Where a reconcile reads a cluster's children from.
#[derive(Clone, Copy, PartialEq)]
enum View {
    Cached,
    /// Live reads of what has the cluster's labels.
    Labelled,
    /// Live reads of the whole namespace, to find what has lost its labels. It costs as much as the
    /// namespace holds.
    Namespace,
}

impl Reconciler {
    pub(super) async fn reconcile(self: Arc<Self>, request: ReconcileRequest) -> Result<Next> {
        let Some(cached) = self.clusters.get(&request.key) else {
            return Ok(Next::Idle);
        };
        let Some(guess) = self.plan(&cached, View::Cached).await? else {
            return Ok(Next::Idle);
        };
        let planned = self.plan_live(&request.key).await;
        if planned.is_err() && request.failures >= MOST_FAILURES {
            // The phase decides whether an empty member is made, so it never comes from a cache.
            self.context
                .kube
                .set_status(
                    &*cached,
                    &Status {
                        phase: cached.status.phase,
                        ..guess.status
                    },
                )
                .await?;
        }
        let Some((cluster, decision)) = planned? else {
            return Ok(Next::Idle);
        };
        let outcome = self.apply(&cluster, decision).await;
        if let Some(warning) = outcome.as_ref().err().and_then(write_refused) {
            self.context.event_once(&cluster, warning).await;
        }
        outcome
    }

    async fn plan_live(&self, key: &Key) -> Result<Option<(Cluster, Decision)>> {
        let Some(cluster) = self.context.kube.get::<Cluster>(key).await? else {
            return Ok(None);
        };
        Ok(self
            .plan(&cluster, View::Labelled)
            .await?
            .map(|decision| (cluster, decision)))
    }

    /// Decides from `view`, and returns the decision if it calls for any write.
    async fn plan(&self, cluster: &Cluster, view: View) -> Result<Option<Decision>> {
        let (decision, warning) = match valid(cluster) {
            _ if is_abandoned(cluster) => (
                self.only_report(cluster, cluster.status.clone(), view)
                    .await?,
                None,
            ),
            Ok(spec) => {
                let mut observed = self.observe(cluster, spec, view).await?;
                if view == View::Labelled && needs_the_unlabelled(&observed) {
                    observed = self.observe(cluster, spec, View::Namespace).await?;
                }
                (
                    decide(&observed),
                    Event::ignored_fields(&validate::ignored(cluster, spec)),
                )
            }
            Err(why) => {
                let status = Status {
                    reason: Some(why.clone()),
                    ..cluster.status.clone()
                };
                (
                    self.only_report(cluster, status, view).await?,
                    Some(Event::warning("InvalidSpec", why)),
                )
            }
        };
        if let Some(warning) = warning.filter(|_| view == View::Cached) {
            self.context.event_once(cluster, warning).await;
        }
        Ok((decision.status != cluster.status || !decision.actions.is_empty()).then_some(decision))
    }

    /// The decision for a cluster that is not acted on.
    async fn only_report(&self, cluster: &Cluster, status: Status, view: View) -> Result<Decision> {
        let mut pods = self.owned(cluster, &self.pods, view).await?;
        if view == View::Labelled && lacks_a_reported_pod(cluster, &pods) {
            pods = self.owned(cluster, &self.pods, View::Namespace).await?;
        }
        Ok(Decision {
            status: report::from_pods(status, &pods, self.context.now()),
            actions: Vec::new(),
            version: None,
        })
    }

    async fn observe<'a>(
        &self,
        cluster: &'a Cluster,
        spec: &'a Spec,
        view: View,
    ) -> Result<Observed<'a>> {
        let key = Key::of(cluster);
        let mut missing_services = Vec::new();
        for service in children::service_names(&key.name).map(|name| key.sibling(name)) {
            // One that cannot be read counts as missing: making it twice is harmless, and the
            // members must not wait.
            let is_missing = self.services.get(&service).is_none()
                && (view == View::Cached
                    || !matches!(
                        self.context.kube.get::<Service>(&service).await,
                        Ok(Some(_))
                    ));
            missing_services.extend(is_missing.then_some(service.name));
        }
        // Claims outlive the setting that made them, and one that only the cache still has must not
        // be deleted again.
        let wants_claims = spec
            .pod
            .as_ref()
            .is_some_and(|pod| pod.persistent_volume_claim_spec.is_some());
        let claims_view = if wants_claims || !self.claims.related(&key).is_empty() {
            view
        } else {
            View::Cached
        };
        let mut entropy = [0; 8];
        (self.context.services.random)(&mut entropy);
        let mut observed = Observed {
            cluster,
            spec,
            pods: self.owned(cluster, &self.pods, view).await?,
            claims: self.owned(cluster, &self.claims, claims_view).await?,
            missing_services,
            members: None,
            now: self.context.now(),
            entropy: hex(&entropy),
        };
        // etcd is asked after the pods were read: a member is added before its pod, so no new pod
        // can seem a stray.
        let running = observed.whom_to_ask();
        if !running.is_empty() {
            let etcd = Children::new(cluster, spec, None).etcd(&running);
            let answer = within(ETCD_TIME_LIMIT, self.etcd.members(&etcd))
                .await
                .map_err(|error| error.to_string());
            observed.members = Some(
                answer.inspect_err(|error| tracing::warn!(cluster = %key, error, "no member list")),
            );
        }
        Ok(observed)
    }

    /// The `K`s that the cluster's uid owns, in name order.
    async fn owned<K: Object>(
        &self,
        cluster: &Cluster,
        cache: &Cache<K>,
        view: View,
    ) -> Result<Vec<Arc<K>>> {
        let key = Key::of(cluster);
        let uid = cluster.uid().unwrap_or_default();
        let list = async |selector: &str| -> Result<Vec<_>> {
            Ok(self
                .context
                .kube
                .list(&key.namespace, selector)
                .await?
                .into_iter()
                .map(Arc::new)
                .collect())
        };
        let mut objects = match view {
            View::Cached => cache.related(&key),
            View::Labelled => list(&format!("app=etcd,etcd_cluster={}", key.name)).await?,
            View::Namespace => list("").await?,
        };
        objects.retain(|object| owner::is_owned_by(object.as_ref(), &uid));
        Ok(objects)
    }

    /// Writes the status and performs the actions. An action that fails stops only those that
    /// depend on it, so one object that cannot be written holds up no repair.
    async fn apply(
        &self,
        cluster: &Cluster,
        Decision {
            status,
            actions,
            version,
        }: Decision,
    ) -> Result<Next> {
        self.context.kube.set_status(cluster, &status).await?;
        let Ok(spec) = valid(cluster) else {
            return Ok(Next::Idle);
        };
        let children = Children::new(cluster, spec, version.as_deref());
        let mut outcome = Ok(if actions.is_empty() {
            Next::Idle
        } else {
            Next::After(Duration::ZERO)
        });
        for action in &actions {
            match self.perform(cluster, &children, action).await {
                Ok(Some(event)) => self.context.event(cluster, event).await,
                Ok(None) => {}
                // etcd refuses changes for some seconds after each one, so hurrying would gain
                // nothing.
                Err(error) if matches!(action, Action::Add { .. } | Action::Remove { .. }) => {
                    tracing::warn!(cluster = %Key::of(cluster), %error, "the membership did not change");
                    return outcome.and(Ok(Next::Idle));
                }
                Err(error) => outcome = outcome.and(Err(error)),
            }
        }
        outcome
    }

    /// Performs an action. Returns the event that tells of the action, if it deserves one.
    async fn perform(
        &self,
        cluster: &Cluster,
        children: &Children<'_>,
        action: &Action,
    ) -> Result<Option<Event>> {
        let kube = &self.context.kube;
        let etcd_error = |error: crate::outside::etcd::Error| Error::new(error.to_string());
        match action {
            Action::CreateService(name) => children.create_service(kube, name).await?,
            Action::Add { peer, via } => {
                let via = children.etcd(via);
                within(ETCD_TIME_LIMIT, self.etcd.add_member(&via, &peer.url))
                    .await
                    .map_err(etcd_error)?;
            }
            Action::Launch { name, start } => {
                let added = Event::normal(
                    "New Member Added",
                    format!("New member {name} added to cluster"),
                );
                return Ok(children.launch(kube, name, start).await?.then_some(added));
            }
            Action::Remove {
                id,
                name,
                dead,
                via,
            } => {
                if *dead {
                    let message = format!("The dead member {name} is being replaced");
                    self.context
                        .event_once(cluster, Event::normal("Replacing Dead Member", message))
                        .await;
                }
                let via = children.etcd(via);
                within(ETCD_TIME_LIMIT, self.etcd.remove_member(&via, *id))
                    .await
                    .map_err(etcd_error)?;
                let message = format!("Existing member {name} removed from the cluster");
                return Ok(Some(Event::normal("Member Removed", message)));
            }
            Action::DeletePod(pod) => _ = kube.delete(pod.as_ref(), POD_DELETION).await?,
            Action::WithdrawPod(pod) => {
                _ = kube
                    .delete(
                        pod.as_ref(),
                        Deletion {
                            unchanged: true,
                            ..POD_DELETION
                        },
                    )
                    .await?
            }
            Action::DeleteClaim(claim) => {
                _ = kube.delete(claim.as_ref(), Deletion::default()).await?
            }
        }
        Ok(None)
    }
}

/// The warning for a write that a quota, a policy or a bad value in the spec stops, which only a
/// person can mend.
pub(crate) fn write_refused(error: &Error) -> Option<Event> {
    matches!(error.code(), Some(403 | 422))
        .then(|| Event::warning("WriteRefused", error.to_string()))
}
