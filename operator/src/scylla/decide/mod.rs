//! Every decision about a Scylla cluster, as functions of what was observed.

pub(super) mod access;
pub(super) mod peers;
mod pod;
pub(super) mod prune;
pub(super) mod racks;
pub(super) mod replace;
pub(super) mod roll;
pub(super) mod services;
pub(super) mod sources;
pub(super) mod spec;
pub(super) mod stateful_set;
pub(super) mod status;
#[cfg(test)]
mod testing;

use std::collections::BTreeMap;
use std::sync::Arc;

use k8s_openapi::api::apps::v1::StatefulSet;
use k8s_openapi::api::core::v1::Service;
use kube::ResourceExt;

use super::marks::predecessor;
use super::resource::{Cluster, OLD_CLAIM, Status};
use crate::kit::{Key, Object, owner, workload};

/// The Services and StatefulSets that the cluster's uid controls, by name.
#[derive(Clone, Default)]
pub(super) struct Owned {
    pub services: BTreeMap<String, Arc<Service>>,
    pub sets: BTreeMap<String, Arc<StatefulSet>>,
}

impl Owned {
    pub(super) fn among(
        uid: &str,
        services: Vec<Arc<Service>>,
        sets: Vec<Arc<StatefulSet>>,
    ) -> Self {
        fn by_name<K: Object>(uid: &str, objects: Vec<Arc<K>>) -> BTreeMap<String, Arc<K>> {
            let ours = objects
                .into_iter()
                .filter(|object| owner::is_controlled_by(&**object, uid));
            ours.map(|object| (object.name_any(), object)).collect()
        }
        Self {
            services: by_name(uid, services),
            sets: by_name(uid, sets),
        }
    }

    /// The Services of a StatefulSet's members, with their ordinals.
    fn members(&self, set: &str) -> impl Iterator<Item = (i32, &Service)> {
        self.services
            .iter()
            .filter_map(move |(name, service)| Some((workload::ordinal(name, set)?, &**service)))
    }

    fn replicas(&self, set: &str) -> Option<i32> {
        self.sets.get(set).map(|set| workload::replicas(set))
    }
}

/// The cluster that controls an object; if none does, every cluster that could be waiting for its
/// name.
pub(super) fn concerned_clusters<K: Object>(object: &K) -> Vec<Key> {
    let controllers = owner::by_controller::<Cluster, _>(object);
    if !controllers.is_empty() {
        return controllers;
    }
    let key = Key::of(object);
    key.name
        .match_indices('-')
        .map(|(at, _)| key.sibling(&key.name[..at]))
        .collect()
}

/// Whether a replacement is past the user's request.
fn is_being_replaced(service: &Service, status: &Status) -> bool {
    service.annotations().contains_key(OLD_CLAIM)
        || predecessor(service).is_some()
        || status.old_address(&service.name_any()).is_some()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::testing::{patched, running};
    use super::*;

    #[test]
    fn a_strangers_object_concerns_every_cluster_that_could_need_its_name() {
        let ours = &*running(&[("a", 1)]).services["db-dc-a-0"].clone();
        assert_eq!(concerned_clusters(ours), [Key::new("ns", "db")]);
        let theirs: Service = patched(ours, json!({"metadata": {"ownerReferences": null}}));
        assert_eq!(
            concerned_clusters(&theirs),
            ["db", "db-dc", "db-dc-a"].map(|name| Key::new("ns", name))
        );
        assert!(
            Owned::among("cluster", vec![Arc::new(theirs)], Vec::new())
                .services
                .is_empty()
        );
    }
}
