//! Makes a `BackupInfrastructure`'s bucket and namespace, and removes them after a grace period.
//! `docs/flows/deletion.md` states the behaviour.

mod bucket;
mod decide;
mod provision;
mod reconcile;
mod resource;
mod seed;
mod teardown;

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::time::Instant;

pub(crate) use self::resource::{BackupInfrastructure, Seed};
use crate::kit::{Cache, Context, Custom, Key, Policy, Watches};

type Infrastructure = Custom<BackupInfrastructure>;

pub(crate) async fn run(context: Context) {
    let mut watches = Watches::new(&context, "deletion");
    let policy = Policy {
        first_retry: decide::RETRY,
        longest_retry: decide::RETRY,
        workers: context.settings.concurrent_syncs,
        ..Policy::default()
    };
    let reconciler = Arc::new(Reconciler {
        cache: watches.items(),
        context,
        pauses: Mutex::default(),
    });
    watches
        .run(policy, move |request| {
            reconciler.clone().reconcile(request.key)
        })
        .await;
}

/// What all reconciles of this controller share.
struct Reconciler {
    context: Context,
    cache: Cache<Infrastructure>,
    /// For each object, the resourceVersion at which a reconcile stopped, and when to go on. The
    /// echo of our own write would otherwise cut the wait short. Losing an entry costs one early
    /// try.
    pauses: Mutex<BTreeMap<Key, (Option<String>, Instant)>>,
}
