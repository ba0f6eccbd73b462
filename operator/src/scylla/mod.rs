//! The member replacement controller: builds a `ScyllaCluster`'s racks, takes members out when a
//! rack shrinks, and replaces a member on request.
//!
//! Caches say where there may be work. Whatever cannot be undone is decided again from live reads.

mod access;
mod decide;
mod marks;
mod members;
mod racks;
mod reconcile;
mod resource;
pub mod sidecar;

use k8s_openapi::api::apps::v1::StatefulSet;
use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod, Service, ServiceAccount};
use k8s_openapi::api::policy::v1::PodDisruptionBudget;
use k8s_openapi::api::rbac::v1::{Role, RoleBinding};
use kube::core::PartialObjectMeta;

use self::reconcile::reconcile;
use self::resource::CLUSTER;
pub(crate) use self::resource::ScyllaCluster;
use crate::kit::{Cache, Context, Policy, Scope, Watches, owner};

/// The watched objects that all reconciles of this controller share.
#[derive(Clone)]
struct Caches {
    services: Cache<Service>,
    sets: Cache<StatefulSet>,
    pods: Cache<Pod>,
    accounts: Cache<ServiceAccount>,
    roles: Cache<Role>,
    bindings: Cache<RoleBinding>,
    budgets: Cache<PodDisruptionBudget>,
}

pub(crate) async fn run(context: Context) {
    let mut watches = Watches::new(&context, "member-replacement");
    watches.items::<PartialObjectMeta<ScyllaCluster>>();
    let labelled = Scope::labelled(CLUSTER);
    watches.related::<PartialObjectMeta<PersistentVolumeClaim>>(labelled, owner::by_label(CLUSTER));
    let caches = Caches {
        // Services are not watched by label: a Service that has lost its labels is still ours.
        services: watches.related(Scope::default(), decide::concerned_clusters),
        sets: watches.related(Scope::default(), decide::concerned_clusters),
        pods: watches.related(labelled, owner::by_label(CLUSTER)),
        accounts: watches.related(Scope::default(), decide::concerned_clusters),
        roles: watches.related(labelled, owner::by_label(CLUSTER)),
        bindings: watches.related(labelled, owner::by_label(CLUSTER)),
        // The counts in a budget's status follow the pods, which are watched already.
        budgets: watches.related_unless(
            labelled,
            owner::by_label(CLUSTER),
            |old: &PodDisruptionBudget, new| {
                old.spec == new.spec
                    && old.metadata.labels == new.metadata.labels
                    && old.metadata.uid == new.metadata.uid
            },
        ),
    };
    watches
        .run(Policy::default(), move |request| {
            reconcile(context.clone(), caches.clone(), request.key)
        })
        .await;
}
