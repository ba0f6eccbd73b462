//! One reconcile of a cluster: what it knows so far, and its writes, each with its event.

use std::collections::BTreeSet;
use std::sync::Arc;

use kube::ResourceExt;
use parking_lot::Mutex;
use serde_json::Value;

use super::Caches;
use super::decide::spec::Desired;
use super::decide::{Owned, racks, status};
use super::resource::{CLUSTER, Cluster, Status};
use crate::kit::{Cache, Context, Deletion, Error, Event, Key, Next, Object, Result, owner};

const SIDECAR_IMAGE: &str = concat!("understudy-operator:", env!("CARGO_PKG_VERSION"));
/// How many obstacles the status names. A quota can refuse a thousand Services in one reconcile.
const MOST_OBSTACLES: usize = 5;

/// Brings the children of the cluster at `key` in line with its spec, and writes its status.
pub(super) async fn reconcile(context: Context, caches: Caches, key: Key) -> Result<Next> {
    // The cluster is read live, because a copy that predates an entry would start a successor as a
    // brand-new node.
    let Some(cluster) = context.kube.get::<Cluster>(&key).await? else {
        return Ok(Next::Idle);
    };
    let uid = cluster.metadata.uid.as_deref().unwrap_or_default();
    let owned = Owned::among(
        uid,
        caches.services.related(&key),
        caches.sets.related(&key),
    );
    let desired = Desired::of(
        &cluster,
        &owned,
        context
            .settings
            .sidecar_image
            .as_deref()
            .unwrap_or(SIDECAR_IMAGE),
    );
    let mut reconcile = Reconcile::new(&context, &caches, &desired, cluster, owned);
    if owner::is_deleting(&reconcile.cluster) {
        return match reconcile
            .write_status(reconcile.cluster.status.clone())
            .await
        {
            Err(error) if !error.is_not_found() => Err(error),
            _ => Ok(Next::Idle),
        };
    }
    if reconcile.cluster.status.observed_generation != reconcile.cluster.metadata.generation {
        warn_about_spec(&context, &reconcile.cluster, &desired).await;
    }

    // Pruning comes first, so that a quota on Services cannot block it.
    reconcile.prune().await;
    reconcile.apply_services().await;
    reconcile.apply_access().await;
    reconcile.apply_racks().await;
    reconcile.restart_stuck_pods().await;
    reconcile.replace_members().await;
    reconcile.start_sources().await;
    reconcile.finish().await
}

async fn warn_about_spec(context: &Context, cluster: &Cluster, desired: &Desired) {
    if let Some(event) = cluster
        .spec
        .as_ref()
        .ok()
        .and_then(|spec| Event::ignored_fields(&spec.ignored()))
    {
        context.event_once(cluster, event).await;
    }
    if desired.sidecar.is_none() {
        let text = "The members were made without the sidecar, so they are separate databases unless their image joins \
                    them. Copy their data to a new ScyllaCluster to get one ring.";
        context
            .event_once(cluster, Event::warning("NoSidecar", text))
            .await;
    }
}

/// The state of one reconcile of a cluster.
pub(super) struct Reconcile<'a> {
    pub context: &'a Context,
    pub caches: &'a Caches,
    pub desired: &'a Desired,
    pub cluster: Cluster,
    /// The cluster's Services and StatefulSets, from the caches or from live lists, with this
    /// reconcile's own writes on top.
    pub owned: Owned,
    is_live: bool,
    next: Next,
    /// The first failure. One member's trouble never holds up the others.
    failure: Option<Error>,
    obstacles: Mutex<Vec<String>>,
}

impl<'a> Reconcile<'a> {
    fn new(
        context: &'a Context,
        caches: &'a Caches,
        desired: &'a Desired,
        cluster: Cluster,
        owned: Owned,
    ) -> Self {
        let obstacles = Mutex::default();
        Self {
            context,
            caches,
            desired,
            cluster,
            owned,
            is_live: false,
            next: Next::Idle,
            failure: None,
            obstacles,
        }
    }

    /// Replaces the cached Services and StatefulSets with live ones, once in a reconcile.
    pub(super) async fn read_owned_live(&mut self) -> Result<()> {
        if !self.is_live {
            let services = self
                .read_live(self.owned.services.keys().cloned().collect())
                .await?;
            let sets = self
                .read_live(self.owned.sets.keys().cloned().collect())
                .await?;
            self.owned = Owned::among(&self.desired.owner.uid, services, sets);
            self.is_live = true;
        }
        Ok(())
    }

    /// Lists by label, so that other clusters cost nothing, and reads by name those `known` that
    /// may lack the label.
    pub(super) async fn read_live<K: Object>(&self, known: Vec<String>) -> Result<Vec<Arc<K>>> {
        let kube = &self.context.kube;
        let key = &self.desired.key;
        let mut live = kube
            .list::<K>(&key.namespace, &format!("{CLUSTER}={}", key.name))
            .await?;
        let listed: BTreeSet<_> = live.iter().map(K::name_any).collect();
        for name in known.into_iter().filter(|name| !listed.contains(name)) {
            live.extend(kube.get(&key.sibling(name)).await?);
        }
        Ok(live.into_iter().map(Arc::new).collect())
    }

    pub(super) fn record_outcome(&mut self, outcome: Result<()>) {
        if let Err(error) = &outcome
            && matches!(error.code(), Some(400 | 403 | 422))
        {
            self.report(error.to_string());
        }
        self.failure = self.failure.take().or(outcome.err());
    }

    /// Puts something that a retry will not cure into the status's message.
    pub(super) fn report(&self, obstacle: String) {
        let mut obstacles = self.obstacles.lock();
        if obstacles.len() < MOST_OBSTACLES {
            obstacles.push(obstacle);
        }
    }

    pub(super) fn requeue(&mut self, next: Next) {
        self.next = self.next.sooner(next);
    }

    async fn finish(mut self) -> Result<Next> {
        for fault in racks::faults(self.desired, &self.owned) {
            self.context
                .event_once(&self.cluster, Event::warning("InvalidRack", fault))
                .await;
        }
        let written = self.write_status(self.cluster.status.clone()).await;
        self.record_outcome(written);
        self.failure
            .map_or(Ok(self.next), |error| Err(error.retry_by(self.next)))
    }

    /// Writes the status as it is now, with the entries of `last`.
    pub(super) async fn write_status(&mut self, last: Status) -> Result<()> {
        let pods = self.caches.pods.related(&self.desired.key);
        let obstacles = self.obstacles.lock().clone();
        let status = status::of(
            self.cluster.metadata.generation,
            self.desired,
            &self.owned,
            &pods,
            &last,
            &obstacles,
        );
        self.cluster = self.context.kube.set_status(&self.cluster, &status).await?;
        Ok(())
    }

    /// Creates `wanted`. If that fails, an object of ours under the name is as good: the reply may
    /// have been lost.
    pub(super) async fn create<K: Object + serde::Serialize>(
        &self,
        wanted: &K,
        cache: &Cache<K>,
    ) -> Result<Arc<K>> {
        let kube = &self.context.kube;
        let key = Key::of(wanted);
        let is_ours = |object: &K| owner::is_controlled_by(object, &self.desired.owner.uid);
        if cache.get(&key).is_some_and(|holder| !is_ours(&holder))
            && let Some(holder) = kube.get::<K>(&key).await?.filter(|holder| !is_ours(holder))
        {
            return Err(self.refuse(&holder).await);
        }
        let created = match kube.create(wanted).await {
            Ok(created) => created,
            Err(error) => match kube.get::<K>(&key).await {
                Ok(Some(holder)) if !is_ours(&holder) => return Err(self.refuse(&holder).await),
                Ok(Some(ours)) if error.is_already_exists() => return Ok(Arc::new(ours)),
                Ok(Some(ours)) => ours,
                _ => return Err(self.failed("Create", wanted, error).await),
            },
        };
        self.done("Created", &created).await;
        Ok(Arc::new(created))
    }

    pub(super) async fn refuse(&self, holder: &impl Object) -> Error {
        let cause = format!(
            "it is not controlled by ScyllaCluster {}",
            self.desired.key.name
        );
        let error = self.failed("Update", holder, Error::new(cause)).await;
        self.report(error.to_string());
        error
    }

    pub(super) async fn update<K: Object>(&self, object: &K, patch: Value) -> Result<Arc<K>> {
        match self.context.kube.patch(object, patch).await {
            Ok(updated) => {
                self.done("Updated", &updated).await;
                Ok(Arc::new(updated))
            }
            Err(error) => Err(self.failed("Update", object, error).await),
        }
    }

    pub(super) async fn delete(&self, object: &impl Object, how: Deletion) -> Result<()> {
        match self.context.kube.delete(object, how).await {
            Ok(true) => self.done("Deleted", object).await,
            Ok(false) => {}
            Err(error) => return Err(self.failed("Delete", object, error).await),
        }
        Ok(())
    }

    async fn done<K: Object>(&self, participle: &str, object: &K) {
        let kind = K::kind(&());
        let message = format!("{kind} {} {}", Key::of(object), participle.to_lowercase());
        self.context
            .event(
                object,
                Event::normal(format!("{kind}{participle}"), message),
            )
            .await;
    }

    /// Warns of a failed write, and returns its error. A conflict gets no Warning: it only means
    /// that the next reconcile must decide afresh.
    async fn failed<K: Object>(&self, verb: &str, object: &K, error: Error) -> Error {
        let kind = K::kind(&());
        let error = error.during(format!(
            "cannot {} {kind} {}",
            verb.to_lowercase(),
            object.name_any()
        ));
        if !error.is_conflict() {
            self.context
                .event(
                    object,
                    Event::warning(format!("{verb}{kind}Failed"), error.to_string()),
                )
                .await;
        }
        error
    }
}
