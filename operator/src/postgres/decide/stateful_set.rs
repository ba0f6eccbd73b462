//! The StatefulSet, and how ours is laid over one that exists.

use k8s_openapi::api::apps::v1::{StatefulSet, StatefulSetSpec, StatefulSetUpdateStrategy};
use k8s_openapi::api::core::v1::{Container, PodSpec, PodTemplateSpec};
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use serde::Serialize;
use serde_json::json;

use super::children::Child;
use super::image::Software;
use super::spec::Desired;
use super::template::{self, OPTIONAL_PARTS, SHARED_MEMORY};
use crate::kit::merge;
use crate::kit::quantity::{self, thousandths};
use crate::kit::workload::{self, find_or_add};
use crate::postgres::resource::{CONTAINER, DATA, TEMPLATE_HASH};

/// What the API server gives a pod that names no grace period.
const DEFAULT_GRACE_SECONDS: i64 = 30;

/// Builds the StatefulSet. The volume's `size` is given apart, as the manifest's cannot always be
/// followed.
pub(in crate::postgres) fn build(
    desired: &Desired,
    software: &Software,
    size: &Quantity,
) -> StatefulSet {
    let class = desired
        .spec
        .volume
        .as_ref()
        .and_then(|volume| volume.storage_class.as_deref());
    let spec = StatefulSetSpec {
        replicas: Some(desired.instances),
        service_name: Some(desired.key.name.clone()),
        selector: LabelSelector {
            match_labels: Some(desired.selector(None)),
            match_expressions: None,
        },
        update_strategy: Some(StatefulSetUpdateStrategy {
            type_: Some("OnDelete".into()),
            rolling_update: None,
        }),
        template: template::build(desired, software),
        volume_claim_templates: Some(vec![workload::claim_template(
            DATA,
            size,
            class.filter(|class| !class.is_empty()),
        )]),
        ..Default::default()
    };
    StatefulSet {
        metadata: desired.metadata(&desired.key.name, None),
        spec: Some(spec),
        status: None,
    }
}

/// Whether the template has neither of the defaults that no manifest asks for: `/dev/shm` and the
/// long grace period. They are worth no restart and no write of their own, so such a template gets
/// them with its next change.
pub(in crate::postgres) fn lacks_defaults(set: &StatefulSet) -> bool {
    set.spec
        .as_ref()
        .and_then(|spec| spec.template.spec.as_ref())
        .is_some_and(|pod| {
            pod.termination_grace_period_seconds
                .is_none_or(|grace| grace == DEFAULT_GRACE_SECONDS)
                && !pod
                    .volumes
                    .iter()
                    .flatten()
                    .any(|volume| volume.name == SHARED_MEMORY)
        })
}

/// Other people's containers, variables, volumes, mounts, labels and annotations stay.
impl Child for StatefulSet {
    fn correct(&mut self, wanted: &Self) {
        if lacks_defaults(self) {
            let mut trial = self.clone();
            overlay(&mut trial, &without_defaults(wanted.clone()));
            if trial == *self {
                return;
            }
        }
        overlay(self, wanted);
    }
}

fn without_defaults(mut set: StatefulSet) -> StatefulSet {
    if let Some(pod) = set
        .spec
        .as_mut()
        .and_then(|spec| spec.template.spec.as_mut())
    {
        pod.termination_grace_period_seconds = None;
        remove_volume(pod, SHARED_MEMORY);
    }
    set
}

fn overlay(set: &mut StatefulSet, wanted: &StatefulSet) {
    let is_new_template = template_hash(set) != template_hash(wanted);
    let spec = set.spec.get_or_insert_default();
    let wanted = wanted.spec.clone().unwrap_or_default();
    spec.replicas = wanted.replicas;
    spec.update_strategy = wanted.update_strategy;
    if is_new_template {
        remove_optional_parts(&mut spec.template);
    }
    let metadata = spec.template.metadata.get_or_insert_default();
    let ours = wanted.template.metadata.unwrap_or_default();
    metadata
        .labels
        .get_or_insert_default()
        .extend(ours.labels.unwrap_or_default());
    metadata
        .annotations
        .get_or_insert_default()
        .extend(ours.annotations.unwrap_or_default());
    overlay_pod(
        spec.template.spec.get_or_insert_default(),
        wanted.template.spec.unwrap_or_default(),
    );
}

/// Takes out what the last manifest asked for, which leaves what other people added.
fn remove_optional_parts(template: &mut PodTemplateSpec) {
    let listed = template
        .metadata
        .as_mut()
        .and_then(|meta| meta.annotations.as_mut()?.remove(OPTIONAL_PARTS));
    let parts: Vec<String> = listed
        .and_then(|text| serde_json::from_str(&text).ok())
        .unwrap_or_default();
    let pod = template.spec.get_or_insert_default();
    for part in &parts {
        match part.split_once('/').unwrap_or((part, "")) {
            ("env", name) => {
                let lists = pod
                    .containers
                    .iter_mut()
                    .filter(|it| it.name == CONTAINER)
                    .flat_map(|it| &mut it.env);
                lists.for_each(|variables| variables.retain(|variable| variable.name != name));
            }
            ("volume", name) => remove_volume(pod, name),
            ("fsGroup", _) => pod
                .security_context
                .iter_mut()
                .for_each(|context| context.fs_group = None),
            ("nodeAffinity", _) => {
                pod.affinity
                    .iter_mut()
                    .for_each(|affinity| affinity.node_affinity = None);
                pod.affinity
                    .take_if(|affinity| *affinity == Default::default());
            }
            ("tolerations", _) => pod.tolerations = None,
            _ => {}
        }
    }
}

fn remove_volume(pod: &mut PodSpec, name: &str) {
    pod.volumes
        .iter_mut()
        .for_each(|volumes| volumes.retain(|volume| volume.name != name));
    let lists = pod
        .containers
        .iter_mut()
        .flat_map(|container| &mut container.volume_mounts);
    lists.for_each(|mounts| mounts.retain(|mount| mount.name != name));
}

fn overlay_pod(pod: &mut PodSpec, ours: PodSpec) {
    pod.service_account_name = ours.service_account_name;
    if ours.termination_grace_period_seconds.is_some() {
        pod.termination_grace_period_seconds = ours.termination_grace_period_seconds;
    }
    if ours.tolerations.is_some() {
        merge::replace_unless_alike(&mut pod.tolerations, ours.tolerations);
    }
    if let Some(ours) = ours.affinity {
        merge::replace_unless_alike(
            &mut pod.affinity.get_or_insert_default().node_affinity,
            ours.node_affinity,
        );
    }
    if let Some(ours) = ours.security_context {
        pod.security_context.get_or_insert_default().fs_group = ours.fs_group;
    }
    for ours in ours.volumes.iter().flatten() {
        restore(
            find_or_add(pod.volumes.get_or_insert_default(), ours, |volume| {
                volume.name == ours.name
            }),
            ours,
        );
    }
    for ours in ours.containers {
        overlay_container(
            find_or_add(&mut pod.containers, &ours, |container| {
                container.name == ours.name
            }),
            &ours,
        );
    }
}

fn overlay_container(container: &mut Container, ours: &Container) {
    container.image.clone_from(&ours.image);
    if !quantity::same_resources(container.resources.as_ref(), ours.resources.as_ref()) {
        container.resources.clone_from(&ours.resources);
    }
    for ours in ours.env.iter().flatten() {
        restore(
            find_or_add(container.env.get_or_insert_default(), ours, |variable| {
                variable.name == ours.name
            }),
            ours,
        );
    }
    for ours in ours.volume_mounts.iter().flatten() {
        let mounts = container.volume_mounts.get_or_insert_default();
        // A path can be mounted once, and someone's own /dev/shm does as well as ours.
        if ours.name != SHARED_MEMORY
            || mounts
                .iter()
                .all(|mount| mount.mount_path != ours.mount_path)
        {
            find_or_add(mounts, ours, |mount| mount.name == ours.name)
                .mount_path
                .clone_from(&ours.mount_path);
        }
    }
    for ours in ours.ports.iter().flatten() {
        find_or_add(container.ports.get_or_insert_default(), ours, |port| {
            port.container_port == ours.container_port
        });
    }
}

/// Makes `item` ours again, unless it differs only by what the API server fills in.
fn restore<T: Clone + Serialize>(item: &mut T, ours: &T) {
    if !merge::covers(&json!(item), &json!(ours)) {
        item.clone_from(ours);
    }
}

/// Whether a field that cannot change would have to.
pub(in crate::postgres) fn must_be_recreated(current: &StatefulSet, wanted: &StatefulSet) -> bool {
    let [current, wanted] = [current, wanted].map(|set| {
        let claim = workload::find_claim_template(set, DATA);
        let size = claim.and_then(workload::requested_size).map(thousandths);
        let identity = set
            .spec
            .as_ref()
            .map(|spec| (&spec.selector, &spec.service_name));
        (size, claim.and_then(workload::storage_class), identity)
    });
    current != wanted
}

/// The hash that up-to-date pods carry.
pub(super) fn template_hash(set: &StatefulSet) -> Option<&String> {
    set.spec
        .as_ref()?
        .template
        .metadata
        .as_ref()?
        .annotations
        .as_ref()?
        .get(TEMPLATE_HASH)
}

#[cfg(test)]
mod tests;
