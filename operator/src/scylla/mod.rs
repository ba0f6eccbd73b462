//! The member replacement controller: builds a `ScyllaCluster`'s racks, takes members out when a rack shrinks, and
//! replaces a member on request.
//!
//! Caches say where there may be work. Whatever cannot be undone is decided again from live reads.

mod decide;
mod members;
mod racks;
mod resource;
mod turn;

use k8s_openapi::api::apps::v1::StatefulSet;
use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod, Service};
use kube::core::PartialObjectMeta;

use self::decide::spec::Desired;
pub(crate) use self::resource::ScyllaCluster;
use self::resource::{CLUSTER, Cluster};
use self::turn::Turn;
use crate::kit::{Cache, Context, Event, Key, Next, Policy, Result, Watches, Where, owner};

#[derive(Clone)]
struct Caches {
    services: Cache<Service>,
    sets: Cache<StatefulSet>,
    pods: Cache<Pod>,
}

pub(crate) async fn run(context: Context) {
    let mut watches = Watches::new(&context, "member-replacement");
    watches.items::<PartialObjectMeta<ScyllaCluster>>();
    watches.related::<PartialObjectMeta<PersistentVolumeClaim>>(Where::labelled(CLUSTER), owner::by_label(CLUSTER));
    let caches = Caches {
        // Not by label: a Service that has lost its labels is still ours.
        services: watches.related(Where::default(), decide::concerned_clusters),
        sets: watches.related(Where::default(), decide::concerned_clusters),
        pods: watches.related(Where::labelled(CLUSTER), owner::by_label(CLUSTER)),
    };
    watches.run(Policy::default(), move |item| pass(context.clone(), caches.clone(), item.key)).await;
}

async fn pass(context: Context, caches: Caches, key: Key) -> Result<Next> {
    // Live, because a copy that predates an entry would start a successor as a brand-new node.
    let Some(cluster) = context.kube.get::<Cluster>(&key).await?.filter(|cluster| !owner::is_deleting(cluster)) else {
        return Ok(Next::Idle);
    };
    let desired = match Desired::of(&cluster) {
        Ok(desired) => desired,
        Err(fault) => {
            context.event_once(&cluster, Event::warning("InvalidRack", &fault)).await;
            context.kube.set_status(&cluster, &decide::status::invalid(&cluster, &fault)).await?;
            return Ok(Next::Idle);
        }
    };
    if cluster.status.observed_generation != cluster.metadata.generation
        && let Some(event) = cluster.spec.as_ref().ok().and_then(|spec| Event::ignored_fields(&spec.ignored()))
    {
        context.event_once(&cluster, event).await;
    }

    let mut turn = Turn::new(&context, &caches, &desired, cluster);
    // Pruning comes first, so that a quota on Services cannot block it.
    turn.prune().await;
    turn.apply_services().await;
    turn.apply_racks().await;
    turn.replace_members().await;
    turn.finish().await
}
