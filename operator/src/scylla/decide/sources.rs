//! Starts the members that a replacement streams from. A StatefulSet makes no pod while an earlier
//! one is not ready, and a successor is not ready before it has streamed from the others, so each
//! would wait for the other.

use std::sync::Arc;

use k8s_openapi::api::apps::v1::StatefulSet;
use k8s_openapi::api::core::v1::{
    PersistentVolumeClaim, PersistentVolumeClaimVolumeSource, Pod, Volume,
};
use kube::ResourceExt;

use super::{Owned, roll};
use crate::kit::{Key, owner, workload};
use crate::scylla::marks::{has_left, label};
use crate::scylla::resource::{DATA, REPLACE, claim_name};

/// The pods that `set` holds back behind a member that is being replaced.
pub(in crate::scylla) fn held_back(
    set: &StatefulSet,
    owned: &Owned,
    pods: &[Arc<Pod>],
) -> Vec<Pod> {
    let name = set.name_any();
    let Some((first, _)) = roll::first_unready(set, pods) else {
        return Vec::new();
    };
    let is_replaced = owned
        .members(&name)
        .any(|(at, service)| at == first && label(service, REPLACE).is_some());
    if !is_replaced || owner::is_deleting(set) || workload::is_stale(set) {
        return Vec::new();
    }
    let later = owned
        .members(&name)
        .filter(|(ordinal, _)| (first + 1..workload::replicas(set)).contains(ordinal));
    let staying =
        later.filter(|(_, service)| !has_left(service) && label(service, REPLACE).is_none());
    let absent = staying.filter(|(_, service)| {
        pods.iter()
            .all(|pod| pod.metadata.name != service.metadata.name)
    });
    absent
        .filter_map(|(ordinal, _)| pod(set, ordinal))
        .collect()
}

/// Whether a member with this claim may have data to stream.
pub(in crate::scylla) fn has_disk(claim: &PersistentVolumeClaim) -> bool {
    !owner::is_deleting(claim)
        && claim
            .spec
            .as_ref()
            .is_some_and(|spec| spec.volume_name.is_some())
}

/// The pod that the StatefulSet controller would make at `ordinal`, and will take for its own.
fn pod(set: &StatefulSet, ordinal: i32) -> Option<Pod> {
    let name = format!("{}-{ordinal}", set.name_any());
    let set_spec = set.spec.as_ref()?;
    let template = set_spec.template.metadata.clone().unwrap_or_default();
    let mut labels = template.labels.unwrap_or_default();
    labels.extend(workload::labels([
        ("apps.kubernetes.io/pod-index", &ordinal.to_string()),
        (
            "controller-revision-hash",
            set.status.as_ref()?.update_revision.as_ref()?,
        ),
        ("statefulset.kubernetes.io/pod-name", &name),
    ]));
    let mut metadata =
        owner::child_metadata(&Key::of(set).sibling(&name), labels, &owner::reference(set));
    metadata.annotations = template.annotations;

    let mut spec = set_spec.template.spec.clone()?;
    let claim = PersistentVolumeClaimVolumeSource {
        claim_name: claim_name(&name),
        read_only: None,
    };
    let data = Volume {
        name: DATA.into(),
        persistent_volume_claim: Some(claim),
        ..Default::default()
    };
    spec.volumes.get_or_insert_default().insert(0, data);
    spec.hostname = Some(name);
    spec.subdomain.clone_from(&set_spec.service_name);
    Some(Pod {
        metadata,
        spec: Some(spec),
        status: None,
    })
}
