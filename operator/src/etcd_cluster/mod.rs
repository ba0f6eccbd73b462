//! Grows an `EtcdCluster` to its size, and replaces members that die. See `docs/flows/restore.md`.
//!
//! A reconcile decides from the caches first. If that would write anything, it reads everything
//! live and decides again, so a lagging cache can delay a repair but never cause one.

mod children;
mod decide;
mod reconcile;
mod resource;

use std::sync::Arc;

use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod, Service};

pub(crate) use self::children::{
    CERTIFICATE_KEY, Children, Download, LOGIN_KEY, SELECTOR, Start, awaits_another_curl_image,
    is_outdated, running_version,
};
pub(crate) use self::decide::names::first as first_member_name;
pub(crate) use self::decide::validate::valid;
pub(crate) use self::reconcile::write_refused;
pub(crate) use self::resource::{Cluster, EtcdCluster, RESTORED_BY, Spec, given};
use crate::kit::{Cache, Context, Policy, Scope, Watches, owner};
use crate::outside::etcd::Etcd;

pub(crate) async fn run(context: Context) {
    let mut watches = Watches::new(&context, "etcd-cluster");
    let ours = Scope::labelled(SELECTOR);
    let policy = Policy {
        resync: Some(context.settings.etcd_sync_period),
        ..Policy::default()
    };
    let reconciler = Arc::new(Reconciler {
        clusters: watches.items(),
        pods: watches.related(ours, owner::by_label("etcd_cluster")),
        claims: watches.related(ours, owner::by_label("etcd_cluster")),
        services: watches.related(ours, owner::by_label("etcd_cluster")),
        etcd: context.etcd(),
        context,
    });
    watches
        .run(policy, move |request| reconciler.clone().reconcile(request))
        .await;
}

/// What all reconciles of this controller share.
struct Reconciler {
    context: Context,
    etcd: Arc<dyn Etcd>,
    clusters: Cache<Cluster>,
    pods: Cache<Pod>,
    claims: Cache<PersistentVolumeClaim>,
    services: Cache<Service>,
}
