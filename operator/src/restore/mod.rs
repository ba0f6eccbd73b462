//! Replaces an `EtcdCluster` with one that starts from a backup. See `docs/flows/restore.md`.
//!
//! A restore destroys data, and is rare. So the caches only say when to look: every step reads
//! live.

mod backup;
mod begin;
mod claims;
mod credentials;
mod decide;
mod endpoint;
mod reconcile;
mod resource;
mod snapshot;

use std::collections::BTreeMap;
use std::sync::Arc;

use k8s_openapi::api::core::v1::{Pod, Service};
use parking_lot::Mutex;

use self::decide::admit::Retries;
pub use self::endpoint::BackupEndpoint;
pub(crate) use self::resource::EtcdRestore;
use self::resource::Restore;
use crate::etcd_cluster::{Cluster, SELECTOR};
use crate::kit::{Cache, Context, Key, Scope, Watches, owner};

pub(crate) async fn run(context: Context) {
    let mut watches = Watches::new(&context, "restore");
    let restores = watches.items();
    let clusters = watches.related(Scope::default(), |cluster: &Cluster| vec![Key::of(cluster)]);
    watches.related::<Pod>(Scope::labelled(SELECTOR), owner::by_label("etcd_cluster"));
    watches.related::<Service>(Scope::labelled(SELECTOR), owner::by_label("etcd_cluster"));
    let reconciler = Arc::new(Reconciler {
        context,
        restores,
        clusters,
        retries: Mutex::default(),
    });
    watches
        .run(decide::policy(), move |request| {
            reconciler.clone().reconcile(request.key)
        })
        .await;
}

/// What all reconciles of this controller share.
struct Reconciler {
    context: Context,
    restores: Cache<Restore>,
    clusters: Cache<Cluster>,
    /// The failed checks of each restore, by its key and uid.
    retries: Mutex<BTreeMap<(Key, Option<String>), Retries>>,
}
