//! The cluster lifecycle controller: creates, updates, repairs and deletes what a `postgresql`
//! manifest describes.
//!
//! Every reconcile does the same work from the live manifest. The StatefulSet, the pods and the
//! Secrets are read live too, as restarts and passwords follow from them; caches serve for the
//! children that are only ever corrected.

mod children;
mod database;
mod decide;
mod patroni;
mod reconcile;
mod removal;
mod resource;
mod roll;
mod workload;

use k8s_openapi::api::apps::v1::StatefulSet;
use k8s_openapi::api::core::v1::{
    Endpoints, Node, PersistentVolumeClaim, Pod, Secret, Service, ServiceAccount,
};
use k8s_openapi::api::policy::v1::PodDisruptionBudget;
use k8s_openapi::api::rbac::v1::{Role, RoleBinding};
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::{
    CustomResourceDefinition, JSONSchemaProps,
};
use kube::core::PartialObjectMeta;
use kube::{CustomResourceExt, ResourceExt};

use self::decide::{account, ownership, pods, status};
use self::reconcile::reconcile;
use self::resource::{ACCOUNT, CLUSTER_NAME, Postgresql};
use crate::kit::{Cache, Context, Key, Object, Policy, Scope, Watches, owner};

const SPILO: Scope = Scope {
    namespace: None,
    labels: Some("application=spilo"),
    name: None,
};
const POD_ACCOUNTS: Scope = Scope {
    namespace: None,
    labels: None,
    name: Some(ACCOUNT),
};

/// The `postgresql` CRD. The spec's fields have no types in the schema, so that a wrong one is
/// reported in the status like any other fault.
pub(crate) fn crd() -> CustomResourceDefinition {
    fn accept_any_type(schema: &mut JSONSchemaProps) {
        for field in schema
            .properties
            .iter_mut()
            .flat_map(|fields| fields.values_mut())
        {
            accept_any_type(field);
            *field = JSONSchemaProps {
                description: field.description.take(),
                minimum: field.minimum,
                properties: field.properties.take(),
                x_kubernetes_preserve_unknown_fields: Some(true),
                ..Default::default()
            };
        }
    }
    let mut crd = Postgresql::crd();
    let roots = crd
        .spec
        .versions
        .iter_mut()
        .filter_map(|version| version.schema.as_mut()?.open_api_v3_schema.as_mut());
    roots
        .filter_map(|root| root.properties.as_mut()?.get_mut("spec"))
        .for_each(accept_any_type);
    crd
}

/// The watched objects that all reconciles of this controller share.
#[derive(Clone)]
struct Caches {
    endpoints: Cache<Endpoints>,
    services: Cache<Service>,
    budgets: Cache<PodDisruptionBudget>,
    claims: Cache<PersistentVolumeClaim>,
    accounts: Cache<ServiceAccount>,
    roles: Cache<Role>,
    bindings: Cache<RoleBinding>,
    /// The pods, indexed by their cluster and by their node.
    pods: Cache<Pod>,
    nodes: Cache<Node>,
}

fn is_cordoned(node: &Node) -> bool {
    node.spec
        .as_ref()
        .is_some_and(|spec| spec.unschedulable == Some(true))
}

/// Watches the pods, and the nodes so that a cordon triggers a reconcile of each cluster with a pod
/// there.
fn watch_pods_and_nodes(watches: &mut Watches) -> (Cache<Pod>, Cache<Node>) {
    let cluster_and_node = |pod: &Pod| {
        let mut keys = owner::by_label(CLUSTER_NAME)(pod);
        keys.extend(pods::node_name(pod).map(Key::cluster));
        keys
    };
    let pods = watches.related_unless(SPILO, cluster_and_node, ownership::pod_is_alike);
    let indexed = pods.clone();
    let clusters = move |node: &Node| {
        let on_node = indexed.related(&Key::cluster(node.name_any()));
        on_node
            .iter()
            .flat_map(|pod| owner::by_label(CLUSTER_NAME)(pod.as_ref()))
            .collect()
    };
    let everywhere = Scope {
        namespace: Some(""),
        ..Scope::default()
    };
    (
        pods,
        watches.related_unless(everywhere, clusters, |old, new| {
            is_cordoned(old) == is_cordoned(new)
        }),
    )
}

pub(crate) async fn run(context: Context) {
    fn labelled<K: Object>(watches: &mut Watches) -> Cache<K> {
        watches.related(SPILO, owner::by_label(CLUSTER_NAME))
    }
    let mut watches = Watches::new(&context, "cluster-lifecycle");
    watches.items_unless::<PartialObjectMeta<Postgresql>>(status::is_all_that_changed);
    labelled::<PartialObjectMeta<StatefulSet>>(&mut watches);
    let (pods, nodes) = watch_pods_and_nodes(&mut watches);
    labelled::<PartialObjectMeta<Secret>>(&mut watches);
    let caches = Caches {
        endpoints: watches.related_unless(
            SPILO,
            owner::by_label(CLUSTER_NAME),
            ownership::endpoints_are_alike,
        ),
        services: labelled(&mut watches),
        budgets: labelled(&mut watches),
        claims: labelled(&mut watches),
        accounts: watches.related_unless(POD_ACCOUNTS, account::owners, account::keeps_its_owners),
        roles: labelled(&mut watches),
        bindings: labelled(&mut watches),
        pods,
        nodes,
    };
    let settings = &context.settings;
    let policy = Policy {
        resync: Some(settings.postgres_resync),
        workers: settings.postgres_workers,
        ..Policy::default()
    };
    watches
        .run(policy, move |request| {
            reconcile(context.clone(), caches.clone(), request)
        })
        .await;
}
