//! The member replacement controller: builds a `ScyllaCluster`'s racks, takes members out when a rack shrinks, and
//! replaces a member on request.
//!
//! Caches say where there may be work. Whatever cannot be undone is decided again from live reads.

mod access;
mod decide;
mod marks;
mod members;
mod racks;
mod resource;
pub mod sidecar;
mod turn;

use k8s_openapi::api::apps::v1::StatefulSet;
use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod, Service, ServiceAccount};
use k8s_openapi::api::policy::v1::PodDisruptionBudget;
use k8s_openapi::api::rbac::v1::{Role, RoleBinding};
use kube::core::PartialObjectMeta;

use self::decide::Owned;
use self::decide::spec::Desired;
pub(crate) use self::resource::ScyllaCluster;
use self::resource::{CLUSTER, Cluster};
use self::turn::Turn;
use crate::kit::{Cache, Context, Event, Key, Next, Policy, Result, Watches, Where, owner};

const SIDECAR_IMAGE: &str = concat!("understudy-operator:", env!("CARGO_PKG_VERSION"));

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
    let labelled = Where::labelled(CLUSTER);
    watches.related::<PartialObjectMeta<PersistentVolumeClaim>>(labelled, owner::by_label(CLUSTER));
    let caches = Caches {
        // Not by label: a Service that has lost its labels is still ours.
        services: watches.related(Where::default(), decide::concerned_clusters),
        sets: watches.related(Where::default(), decide::concerned_clusters),
        pods: watches.related(labelled, owner::by_label(CLUSTER)),
        accounts: watches.related(Where::default(), decide::concerned_clusters),
        roles: watches.related(labelled, owner::by_label(CLUSTER)),
        bindings: watches.related(labelled, owner::by_label(CLUSTER)),
        // The counts in a budget's status follow the pods, which are watched already.
        budgets: watches.related_unless(labelled, owner::by_label(CLUSTER), |old: &PodDisruptionBudget, new| {
            old.spec == new.spec && old.metadata.labels == new.metadata.labels && old.metadata.uid == new.metadata.uid
        }),
    };
    watches.run(Policy::default(), move |item| pass(context.clone(), caches.clone(), item.key)).await;
}

async fn pass(context: Context, caches: Caches, key: Key) -> Result<Next> {
    // Live, because a copy that predates an entry would start a successor as a brand-new node.
    let Some(cluster) = context.kube.get::<Cluster>(&key).await? else { return Ok(Next::Idle) };
    let uid = cluster.metadata.uid.as_deref().unwrap_or_default();
    let owned = Owned::among(uid, caches.services.related(&key), caches.sets.related(&key));
    let desired = Desired::of(&cluster, &owned, context.settings.sidecar_image.as_deref().unwrap_or(SIDECAR_IMAGE));
    let mut turn = Turn::new(&context, &caches, &desired, cluster, owned);
    if owner::is_deleting(&turn.cluster) {
        return match turn.write_status(turn.cluster.status.clone()).await {
            Err(error) if !error.is_not_found() => Err(error),
            _ => Ok(Next::Idle),
        };
    }
    if turn.cluster.status.observed_generation != turn.cluster.metadata.generation {
        remark_on_spec(&context, &turn.cluster, &desired).await;
    }

    // Pruning comes first, so that a quota on Services cannot block it.
    turn.prune().await;
    turn.apply_services().await;
    turn.apply_access().await;
    turn.apply_racks().await;
    turn.restart_stuck_pods().await;
    turn.replace_members().await;
    turn.start_sources().await;
    turn.finish().await
}

async fn remark_on_spec(context: &Context, cluster: &Cluster, desired: &Desired) {
    if let Some(event) = cluster.spec.as_ref().ok().and_then(|spec| Event::ignored_fields(&spec.ignored())) {
        context.event_once(cluster, event).await;
    }
    if desired.sidecar.is_none() {
        let text = "The members were made without the sidecar, so they are separate databases unless their image joins \
                    them. Copy their data to a new ScyllaCluster to get one ring.";
        context.event_once(cluster, Event::warning("NoSidecar", text)).await;
    }
}
