//! Replaces an `EtcdCluster` with one that starts from a backup. See `docs/flows/restore.md`.
//!
//! A restore destroys data, and is rare. So the caches only say when to look: every step reads live.

mod begin;
mod decide;
mod endpoint;
mod resource;
mod steps;

use std::collections::BTreeMap;
use std::sync::Arc;

use k8s_openapi::api::core::v1::{Pod, Secret, Service};
use parking_lot::Mutex;

use self::decide::admit::{Location, Retries};
use self::decide::{has_finalizer, is_under_way};
pub use self::endpoint::BackupEndpoint;
pub(crate) use self::resource::EtcdRestore;
use self::resource::{FINALIZER, Restore, Status};
use crate::etcd_cluster::{self, Cluster, SELECTOR};
use crate::kit::{Cache, Context, Error, Event, Key, Next, Result, Watches, Where, owner};
use crate::outside::store::Backup;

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
                self.step(restore).await?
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

    async fn set_status(&self, restore: &Restore, status: &Status) -> Result<()> {
        self.context.kube.set_status(restore, status).await?;
        if let Some(reason) = etcd_cluster::given(&status.reason) {
            self.context.event(restore, Event::warning("RestoreFailed", reason)).await;
        }
        Ok(())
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
