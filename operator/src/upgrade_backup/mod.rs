//! Backs up etcd when an OpenShift upgrade needs that. See `docs/flows/upgrade-backup.md`.
//!
//! There is one work item and a reconcile needs four objects, so the watches only say when to look:
//! every read is live.

mod decide;
mod nodes;
mod pod;
mod reconcile;
mod report;
mod resource;

use k8s_openapi::api::core::v1::Pod;

use self::pod::{NAME, NAMESPACE};
use self::reconcile::{ETCD, OPERATOR, VERSION, reconcile};
pub(crate) use self::resource::{ClusterOperator, ClusterVersion, Etcd};
use crate::kit::{Context, Custom, Key, Next, Policy, ReconcileRequest, Scope, Watches};

pub(crate) async fn run(context: Context) {
    fn item<K>(_: &K) -> Vec<Key> {
        vec![Key::cluster(NAME)]
    }
    let mut watches = Watches::new(&context, "upgrade-backup");
    watches.item(Key::cluster(NAME));
    let versions = watches.related::<Custom<ClusterVersion>>(Scope::singleton(VERSION), item);
    let operators = watches.related::<Custom<ClusterOperator>>(Scope::singleton(OPERATOR), item);
    let etcds = watches.related::<Custom<Etcd>>(Scope::singleton(ETCD), item);
    watches.related::<Pod>(
        Scope {
            namespace: Some(NAMESPACE),
            ..Scope::default()
        },
        item,
    );
    let policy = Policy {
        resync: Some(context.settings.upgrade_sync_period),
        ..Policy::default()
    };
    let members = context.etcd();
    let reconcile_on_openshift = move |request: ReconcileRequest| {
        // With none of the three objects this is not OpenShift, and there is nothing to read or to
        // warn of.
        let key = Key::cluster(NAME);
        let seen = versions.related(&key).len()
            + operators.related(&key).len()
            + etcds.related(&key).len();
        let work = reconcile(context.clone(), members.clone(), request.failures);
        async move {
            if seen == 0 {
                Ok(Next::Idle)
            } else {
                work.await
            }
        }
    };
    watches.run(policy, reconcile_on_openshift).await;
}
