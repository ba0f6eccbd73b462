//! Replaces an `EtcdCluster` with one that starts from a backup. See `docs/flows/restore.md`.
//!
//! A restore destroys data, and is rare. So the caches only say when to look: every step reads live.

mod decide;
mod endpoint;
mod resource;

use std::collections::BTreeMap;
use std::sync::Arc;

use k8s_openapi::api::core::v1::{Namespace, Pod, Secret, Service};
use kube::ResourceExt;
use parking_lot::Mutex;
use serde_json::json;
use tokio::time::Instant;

use self::decide::admit::{self, Location, Refusal, Retries};
use self::decide::{Observed, Step, decide, has_finalizer, is_under_way};
pub use self::endpoint::BackupEndpoint;
pub(crate) use self::resource::EtcdRestore;
use self::resource::{FINALIZER, Phase, Restore, Status};
use crate::etcd_cluster::{self, Children, Cluster, SELECTOR, Start};
use crate::kit::{Cache, Context, Deletion, Error, Event, Key, Next, Result, Watches, Where, owner};
use crate::outside::store::Backup;

const AT_ONCE: Deletion = Deletion { grace_seconds: Some(0), orphan: false, unchanged: false };
const AS_SAVED: Deletion = Deletion { grace_seconds: None, orphan: false, unchanged: true };

pub(crate) async fn run(context: Context) {
    let mut watches = Watches::new(&context, "restore");
    let restores = watches.items();
    let clusters = watches.related(Where::default(), |cluster: &Cluster| vec![Key::of(cluster)]);
    watches.related::<Pod>(Where::labelled(SELECTOR), owner::by_label("etcd_cluster"));
    watches.related::<Service>(Where::labelled(SELECTOR), owner::by_label("etcd_cluster"));
    let controller = Arc::new(Controller { context, restores, clusters, retries: Mutex::default() });
    watches.run(decide::policy(), move |pass| controller.clone().pass(pass.key)).await;
}

struct Controller {
    context: Context,
    restores: Cache<Restore>,
    clusters: Cache<Cluster>,
    /// By the restore's key and uid.
    retries: Mutex<BTreeMap<(Key, Option<String>), Retries>>,
}

impl Controller {
    async fn pass(self: Arc<Self>, key: Key) -> Result<Next> {
        if self.restores.get(&key).is_none_or(|cached| cached.status.is_finished() && !has_finalizer(&cached)) {
            return Ok(Next::Idle);
        }
        while let Some(restore) = self.context.kube.get::<Restore>(&key).await? {
            let wait = if is_under_way(&restore.status) {
                let observed = self.observe(restore).await?;
                self.take(&observed, decide(&observed)).await?
            } else if restore.status.is_finished() || owner::is_deleting(&restore) {
                self.context.kube.remove_finalizer(&restore, FINALIZER).await?;
                Some(Next::Idle)
            } else {
                self.begin(&restore).await?
            };
            if let Some(next) = wait {
                return Ok(next);
            }
        }
        Ok(Next::Idle)
    }

    /// Checks a new restore, and saves its cluster or fails it. Returns how long to wait if it did neither.
    async fn begin(&self, restore: &Restore) -> Result<Option<Next>> {
        let slot = (Key::of(restore), restore.uid());
        let cluster_uid = self.clusters.get(&slot.0).and_then(|cluster| cluster.uid());
        let subject = format!("{:?}/{cluster_uid:?}", restore.metadata.generation);
        let last = self.retries.lock().get(&slot).cloned();
        if let Some(rest) = last.as_ref().and_then(|last| last.rest(&subject, Instant::now())) {
            return Ok(Some(Next::After(rest)));
        }
        match self.check(restore).await {
            Ok(cluster) => self.save(restore, &cluster).await?,
            Err(Refusal::Final(reason)) => self.set_status(restore, &decide::failed(&restore.status, reason)).await?,
            Err(Refusal::ForNow(reason)) => {
                let now = Instant::now();
                if let Some(retries) = Retries::after(last, subject, self.context.settings.restore_retries, now) {
                    tracing::warn!(restore = %slot.0, reason, "the restore cannot begin yet");
                    let wait = Next::After(retries.due - now);
                    let mut all = self.retries.lock();
                    all.retain(|(key, uid), _| self.restores.get(key).is_some_and(|cached| cached.uid() == *uid));
                    all.insert(slot, retries);
                    return Ok(Some(wait));
                }
                self.set_status(restore, &decide::failed(&restore.status, reason)).await?;
            }
        }
        self.retries.lock().remove(&slot);
        Ok(None)
    }

    async fn check(&self, restore: &Restore) -> Result<Cluster, Refusal> {
        let key = Key::of(restore);
        let location = admit::location(restore).map_err(Refusal::Final)?;
        let cluster = admit::cluster(&key, self.context.kube.get(&key).await)?;
        let found = async { backup(&self.context, &key, &location).await?.check().await }.await;
        found.map_err(|error| Refusal::ForNow(unreadable(&location, &error)))?;
        Ok(cluster)
    }

    async fn save(&self, restore: &Restore, cluster: &Cluster) -> Result<()> {
        if let Some(warning) = restore.spec.as_ref().ok().and_then(|spec| Event::ignored_fields(&admit::ignored(spec)))
        {
            self.context.event_once(restore, warning).await;
        }
        let restore = self.context.kube.add_finalizer(restore, FINALIZER).await?;
        self.set_status(&restore, &decide::replacing(cluster)).await
    }

    async fn set_status(&self, restore: &Restore, status: &Status) -> Result<()> {
        self.context.kube.set_status(restore, status).await?;
        if let Some(reason) = etcd_cluster::given(&status.reason) {
            self.context.event(restore, Event::warning("RestoreFailed", reason)).await;
        }
        Ok(())
    }

    async fn observe(&self, restore: Restore) -> Result<Observed> {
        let (kube, key) = (&self.context.kube, Key::of(&restore));
        let cluster = kube.get(&key).await?;
        let is_clearing = restore.status.phase == Some(Phase::Replacing) && cluster.is_none();
        let is_seeding = restore.status.phase == Some(Phase::Seeding);
        Ok(Observed {
            pods: if is_clearing || is_seeding { kube.list(&key.namespace, "").await? } else { Vec::new() },
            services: if is_clearing { kube.list(&key.namespace, "").await? } else { Vec::new() },
            namespace_is_terminating: owner::is_deleting(&restore) && self.is_terminating(&key.namespace).await?,
            now: self.context.now(),
            seed_retry_delay: self.context.settings.seed_retry_delay,
            restore,
            cluster,
        })
    }

    async fn is_terminating(&self, namespace: &str) -> Result<bool> {
        let namespace = self.context.kube.get::<Namespace>(&Key::cluster(namespace)).await?;
        Ok(namespace.is_none_or(|namespace| owner::is_deleting(&namespace)))
    }

    /// Returns how long to wait, or `None` after a write.
    async fn take(&self, observed: &Observed, step: Step<'_>) -> Result<Option<Next>> {
        let (kube, restore) = (&self.context.kube, &observed.restore);
        let cluster = || observed.cluster.as_ref().ok_or_else(|| Error::new("the step needs a cluster"));
        match step {
            Step::Wait(next) => return Ok(Some(next)),
            Step::AddFinalizer => _ = kube.add_finalizer(restore, FINALIZER).await?,
            Step::RemoveFinalizer => kube.remove_finalizer(restore, FINALIZER).await?,
            Step::SetStatus(status) => self.set_status(restore, &status).await?,
            Step::DeleteCluster => _ = kube.delete(cluster()?, AS_SAVED).await?,
            Step::Delete { pods, services } => {
                for pod in pods {
                    kube.delete(pod, AT_ONCE).await?;
                }
                for service in services {
                    kube.delete(service, AT_ONCE).await?;
                }
            }
            // Whose cluster holds the name, if one does already, is for the next step to judge.
            Step::CreateCluster(new) => _ = kube.create_or_get::<Cluster>(&new).await?,
            Step::CreateSeed(name) => self.create_seed(restore, cluster()?, &name).await?,
            Step::Unpause => _ = kube.patch(cluster()?, json!({"spec": {"paused": false}})).await?,
        }
        Ok(None)
    }

    async fn create_seed(&self, restore: &Restore, cluster: &Cluster, name: &str) -> Result<()> {
        let settings = &self.context.settings;
        let spec = etcd_cluster::valid(cluster).map_err(|why| Error::new(why).during("invalid cluster spec"))?;
        let start = Start::Backup {
            url: endpoint::url(&settings.backup_endpoint, restore),
            token: restore.uid().unwrap_or_default(),
            curl_image: settings.curl_image.clone(),
        };
        Children::new(cluster, spec).launch(&self.context.kube, name, &start).await.map(drop)
    }
}

/// The backup of the restore at `key`, with the credentials in its secret.
async fn backup(context: &Context, key: &Key, location: &Location) -> Result<Backup> {
    let secret = match &location.secret {
        None => None,
        Some(name) => {
            let secret = context.kube.get::<Secret>(&key.sibling(name)).await?;
            Some(secret.ok_or_else(|| Error::new(format!("secret {name:?} not found")))?)
        }
    };
    Backup::new(context, &location.source, secret.as_ref())
}

fn unreadable(location: &Location, error: &Error) -> String {
    format!("failed to read backup file({}): {error}", location.path)
}
