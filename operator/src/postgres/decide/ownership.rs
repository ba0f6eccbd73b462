//! Which objects are a cluster's to change or delete.

use k8s_openapi::api::apps::v1::StatefulSet;
use k8s_openapi::api::core::v1::{Endpoints, Pod};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::{Resource, ResourceExt};

use super::dcs;
use super::member::{self, Member};
use crate::kit::{owner, pods, workload};
use crate::postgres::resource::{CLUSTER_NAME, DATA};

/// How an object that holds a child's name stands to the manifest.
#[derive(Debug, PartialEq)]
pub(in crate::postgres) enum Standing {
    Ours,
    /// The object is terminating, or the garbage collector will take it after an earlier manifest
    /// of this name.
    Departing,
    Foreign,
}

pub(in crate::postgres) fn standing(object: &impl Resource, manifest: &OwnerReference) -> Standing {
    let is_namesake =
        |other: &OwnerReference| other.kind == manifest.kind && other.name == manifest.name;
    if owner::is_deleting(object) {
        Standing::Departing
    } else if is_ours(object, manifest) {
        Standing::Ours
    } else if owner::controller(object).is_some_and(is_namesake) {
        Standing::Departing
    } else {
        Standing::Foreign
    }
}

/// Whether the manifest controls the object, or may adopt it: nobody does, and it has the cluster's
/// labels.
pub(in crate::postgres) fn is_ours(object: &impl Resource, manifest: &OwnerReference) -> bool {
    let has = |key: &str, value: &str| object.labels().get(key).is_some_and(|found| found == value);
    match owner::controller(object) {
        Some(controller) => controller.uid == manifest.uid,
        None => has("application", "spilo") && has(CLUSTER_NAME, &manifest.name),
    }
}

/// Whether two versions of a pod call for the same decisions. Patroni rewrites its record every few
/// seconds, and each reconcile costs a connection to Postgres.
pub(in crate::postgres) fn pod_is_alike(old: &Pod, new: &Pod) -> bool {
    let facts = |pod| {
        (
            pods::is_ready(pod),
            member::is_down(pod),
            Member::of(pod).is_some_and(|it| it.pending_restart),
        )
    };
    stands_alike(old, new) && facts(old) == facts(new)
}

/// Whether two versions of Endpoints call for the same decisions. Patroni renews its lock there
/// every few seconds.
pub(in crate::postgres) fn endpoints_are_alike(old: &Endpoints, new: &Endpoints) -> bool {
    stands_alike(old, new)
        && old.annotations().get(dcs::CONFIG) == new.annotations().get(dcs::CONFIG)
}

fn stands_alike<K: Resource>(old: &K, new: &K) -> bool {
    let [old, new] = [old, new].map(K::meta).map(|meta| {
        (
            &meta.uid,
            &meta.labels,
            &meta.owner_references,
            &meta.deletion_timestamp,
        )
    });
    old == new
}

/// Whether a claim is one that the cluster's StatefulSet made.
pub(super) fn is_data_claim(claim: &impl Resource, manifest: &OwnerReference) -> bool {
    workload::ordinal(&claim.name_any(), &format!("{DATA}-{}", manifest.name)).is_some()
        && is_ours(claim, manifest)
}

/// The cluster's labelled pods and its StatefulSet, as deletion finds them.
pub(in crate::postgres) struct Workload<'a> {
    pub manifest: &'a OwnerReference,
    pub set: Option<&'a StatefulSet>,
    pub pods: &'a [Pod],
}

impl Workload<'_> {
    fn foreign_set(&self) -> Option<&StatefulSet> {
        self.set.filter(|set| !is_ours(*set, self.manifest))
    }

    /// Whether a pod is the cluster's. A pod outlives its StatefulSet for a while, so its owner can
    /// only be told by name.
    pub(in crate::postgres) fn owns_pod(&self, pod: &Pod) -> bool {
        match owner::controller(pod) {
            Some(set) if set.kind == "StatefulSet" => {
                set.name == self.manifest.name && self.foreign_set().is_none()
            }
            _ => is_ours(pod, self.manifest),
        }
    }

    /// Whether a claim is the cluster's. Claims have no owner, so one that a stranger's StatefulSet
    /// would have made, or that a stranger's pod mounts, stays.
    pub(in crate::postgres) fn owns_claim(&self, claim: &impl Resource) -> bool {
        let selector = self
            .foreign_set()
            .and_then(|set| set.spec.as_ref()?.selector.match_labels.as_ref());
        let volumes = self
            .pods
            .iter()
            .filter(|pod| !self.owns_pod(pod))
            .filter_map(|pod| pod.spec.as_ref()?.volumes.as_ref());
        let mut mounted = volumes
            .flatten()
            .filter_map(|volume| volume.persistent_volume_claim.as_ref());
        let templates = self
            .foreign_set()
            .and_then(|set| set.spec.as_ref()?.volume_claim_templates.as_ref());
        let mut stems = templates
            .into_iter()
            .flatten()
            .map(|it| format!("{}-{}", it.name_any(), self.manifest.name));
        is_ours(claim, self.manifest)
            && !stems.any(|stem| workload::ordinal(&claim.name_any(), &stem).is_some())
            && selector
                .is_none_or(|selector| selector.get(CLUSTER_NAME) != Some(&self.manifest.name))
            && !mounted.any(|source| source.claim_name == claim.name_any())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::super::testing::{controlled_by, desired, patched};
    use super::*;

    fn labelled<K: serde::de::DeserializeOwned>(patch: Value) -> K {
        patched(
            &json!({"metadata": {"name": "pgdata-acid-db-0", "labels": desired(json!({})).selector(None)}}),
            patch,
        )
    }

    fn under(kind: &str, name: &str, uid: &str) -> Value {
        json!({"metadata": {"ownerReferences": controlled_by(kind, name, uid)}})
    }

    #[test]
    fn standing_goes_by_uid_and_only_then_by_labels() {
        for (patch, expected) in [
            (json!({}), Standing::Ours),
            (under("postgresql", "acid-db", "manifest"), Standing::Ours),
            (
                json!({"metadata": {"labels": {"application": null}}}),
                Standing::Foreign,
            ),
            (
                json!({"metadata": {"labels": {CLUSTER_NAME: "acid-other"}}}),
                Standing::Foreign,
            ),
            (
                under("postgresql", "acid-other", "other"),
                Standing::Foreign,
            ),
            (under("Deployment", "acid-db", "other"), Standing::Foreign),
            (
                under("postgresql", "acid-db", "earlier"),
                Standing::Departing,
            ),
            (
                json!({"metadata": {"deletionTimestamp": "2030-01-01T00:00:00Z"}}),
                Standing::Departing,
            ),
        ] {
            assert_eq!(
                standing(&labelled::<Pod>(patch.clone()), &desired(json!({})).owner),
                expected,
                "{patch}"
            );
        }
    }

    #[test]
    fn deletion_spares_the_pods_of_strangers() {
        let manifest = &desired(json!({})).owner;
        let ours = labelled(json!({}));
        let foreign = labelled(under("Other", "x", "x"));
        let owns = |set, patch| {
            Workload {
                manifest,
                set,
                pods: &[],
            }
            .owns_pod(&labelled(patch))
        };
        assert!(
            owns(None, json!({}))
                && owns(Some(&foreign), under("postgresql", "acid-db", "manifest"))
        );
        assert!(
            owns(None, under("StatefulSet", "acid-db", "set"))
                && owns(Some(&ours), under("StatefulSet", "acid-db", "set"))
        );
        assert!(!owns(
            Some(&foreign),
            under("StatefulSet", "acid-db", "set")
        ));
        assert!(
            !owns(None, under("StatefulSet", "other", "set"))
                && !owns(None, under("Job", "acid-db", "job"))
        );
    }

    #[test]
    fn deletion_spares_the_claims_of_strangers() {
        let manifest = &desired(json!({})).owner;
        let owns = |set: Option<&StatefulSet>, pods: &[Pod]| {
            Workload {
                manifest,
                set,
                pods,
            }
            .owns_claim(&labelled::<Pod>(json!({})))
        };
        let stranger = |spec| patched::<Value>(&under("Other", "x", "x"), json!({"spec": spec}));
        let selecting = |name| {
            labelled(stranger(
                json!({"selector": {"matchLabels": {CLUSTER_NAME: name}}}),
            ))
        };
        let mounting = |name| json!({"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": name}}]});

        assert!(owns(
            Some(&selecting("other")),
            &[labelled(stranger(mounting("other")))]
        ));
        assert!(owns(
            None,
            &[labelled(json!({"spec": mounting("pgdata-acid-db-0")}))]
        ));
        assert!(!owns(Some(&selecting("acid-db")), &[]));
        assert!(!owns(
            None,
            &[labelled(stranger(mounting("pgdata-acid-db-0")))]
        ));
        assert!(
            !Workload {
                manifest,
                set: None,
                pods: &[]
            }
            .owns_claim(&labelled::<Pod>(under("Other", "x", "x")))
        );
    }

    #[test]
    fn only_identity_labels_owners_and_deletion_are_news() {
        let alike = |metadata| {
            stands_alike::<Pod>(
                &labelled(json!({})),
                &labelled(json!({"metadata": metadata})),
            )
        };
        assert!(alike(
            json!({"annotations": {"status": "{}"}, "resourceVersion": "9"})
        ));
        for metadata in [
            json!({"uid": "another"}),
            json!({"labels": {"spilo-role": "master"}}),
            json!({"ownerReferences": controlled_by("Other", "x", "x")}),
            json!({"deletionTimestamp": "2030-01-01T00:00:00Z"}),
        ] {
            assert!(!alike(metadata));
        }
    }
}
