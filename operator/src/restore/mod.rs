//! Replaces an `EtcdCluster` with one that starts from a backup. See `docs/flows/restore.md`.
//!
//! A restore destroys data, and is rare. So the caches only say when to look: every step reads live.

mod backup;
mod begin;
mod claims;
mod credentials;
mod decide;
mod endpoint;
mod resource;
mod snapshot;
mod steps;

use std::collections::BTreeMap;
use std::sync::Arc;

use k8s_openapi::api::core::v1::{Pod, Service};
use parking_lot::Mutex;

use self::decide::admit::Retries;
use self::decide::{has_finalizer, is_under_way};
pub use self::endpoint::BackupEndpoint;
pub(crate) use self::resource::EtcdRestore;
use self::resource::{Restore, Status};
use crate::etcd_cluster::{self, Cluster, SELECTOR};
use crate::kit::{Cache, Context, Event, Key, Next, Result, Watches, Where, owner};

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
        let mut has_read_backup = false;
        while let Some(restore) = self.context.kube.get::<Restore>(&key).await? {
            let wait = if is_under_way(&restore.status) {
                self.step(restore, &mut has_read_backup).await?
            } else if restore.status.is_finished() || owner::is_deleting(&restore) {
                self.let_go(&restore).await?;
                Some(Next::Idle)
            } else {
                has_read_backup = true;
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
