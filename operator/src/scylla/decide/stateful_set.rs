//! A rack's StatefulSet.

use k8s_openapi::api::apps::v1::{
    RollingUpdateStatefulSetStrategy, StatefulSet, StatefulSetSpec, StatefulSetUpdateStrategy,
};
use k8s_openapi::api::core::v1::PodTemplateSpec;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use kube::ResourceExt;
use kube::api::ObjectMeta;
use serde_json::Value;

use super::pod;
use super::spec::{Desired, Rack};
use crate::kit::{merge, quantity, workload};
use crate::scylla::resource::{DATA, VERSION};

/// Builds a rack's StatefulSet, or `None` if the rack is invalid.
pub(in crate::scylla) fn build(
    desired: &Desired,
    rack: &Rack,
    replicas: i32,
) -> Option<StatefulSet> {
    let selector = desired.rack_labels(rack);
    let mut labels = selector.clone();
    labels.insert(VERSION.into(), desired.version.clone());
    let mut claim =
        workload::claim_template(DATA, rack.capacity.as_ref()?, rack.storage_class.as_deref());
    claim.metadata.labels = Some(selector.clone());
    let spec = StatefulSetSpec {
        replicas: Some(replicas),
        selector: LabelSelector {
            match_labels: Some(selector),
            match_expressions: None,
        },
        service_name: Some(desired.client_service()),
        pod_management_policy: Some("OrderedReady".into()),
        update_strategy: Some(update_strategy()),
        template: PodTemplateSpec {
            metadata: Some(ObjectMeta {
                labels: Some(labels.clone()),
                ..Default::default()
            }),
            spec: Some(pod::build(desired, rack)),
        },
        volume_claim_templates: Some(vec![claim]),
        ..Default::default()
    };
    Some(StatefulSet {
        metadata: desired.metadata(&rack.set, labels),
        spec: Some(spec),
        status: None,
    })
}

/// The update strategy. Without a partition, the StatefulSet controller makes a deleted pod again
/// from the template that it had before.
fn update_strategy() -> StatefulSetUpdateStrategy {
    let rolling = RollingUpdateStatefulSetStrategy {
        partition: Some(0),
        max_unavailable: None,
    };
    StatefulSetUpdateStrategy {
        type_: Some("RollingUpdate".into()),
        rolling_update: Some(rolling),
    }
}

/// The patch that brings the labels and the pod template in line with the spec. Replicas are not
/// its business, and other people's labels, annotations and containers stay.
pub(super) fn correction(desired: &Desired, rack: &Rack, current: &StatefulSet) -> Option<Value> {
    let wanted = build(desired, rack, 0)?;
    merge::edit(current, |set| {
        set.labels_mut().extend(wanted.labels().clone());
        let spec = set.spec.get_or_insert_default();
        let before = spec.template.clone();
        spec.template
            .metadata
            .get_or_insert_default()
            .labels
            .get_or_insert_default()
            .extend(wanted.labels().clone());
        pod::correct(
            spec.template.spec.get_or_insert_default(),
            pod::build(desired, rack),
        );

        let status = current.status.as_ref();
        let rolls = spec.template != before
            || status.is_some_and(|now| now.current_revision != now.update_revision);
        let without_partition = StatefulSetUpdateStrategy {
            rolling_update: None,
            ..update_strategy()
        };
        if rolls && spec.update_strategy == Some(without_partition) {
            spec.update_strategy = Some(update_strategy());
        }
    })
}

/// The fault to report if the spec asks for other disks than the rack has, since claim templates
/// cannot change.
pub(super) fn storage_fault(rack: &Rack, current: &StatefulSet) -> Option<String> {
    let claim = workload::find_claim_template(current, DATA)?;
    let size = workload::requested_size(claim)?;
    let same = quantity::thousandths(size) == quantity::thousandths(rack.capacity.as_ref()?)
        && workload::storage_class(claim) == rack.storage_class.as_deref();
    (!same).then(|| {
        format!(
            "{}.storage: cannot change once rack {:?} exists",
            rack.path, rack.name
        )
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::super::Owned;
    use super::super::testing::{cluster, object, patched, rack};
    use super::*;
    use crate::scylla::resource::CONTAINER;

    fn under_sidecar(patch: Value) -> Desired {
        Desired::of(
            &cluster(&[patched(&rack("a", 2), patch)], json!({})),
            &Owned::default(),
            "operator:1",
        )
    }

    fn with(patch: Value) -> Desired {
        Desired {
            sidecar: None,
            ..under_sidecar(patch)
        }
    }

    fn built(desired: &Desired) -> StatefulSet {
        build(desired, &desired.racks[0], 2).unwrap()
    }

    fn extras() -> Value {
        json!({
            "resources": {"limits": {"memory": "1024Mi"}},
            "placement": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [{"topologyKey": "zone"}]}, "tolerations": [{"key": "db", "value": ""}]},
            "volumes": [{"name": "dumps", "hostPath": {"path": "/dumps"}}],
            "volumeMounts": [{"name": "dumps", "mountPath": "/dumps", "readOnly": false}],
        })
    }

    #[test]
    fn what_the_server_respells_or_fills_in_is_no_difference() {
        let desired = with(extras());
        let mounts = json!([{"name": DATA, "mountPath": "/var/lib/scylla"}, {"name": "dumps", "mountPath": "/dumps"}]);
        let pod = json!({
            "tolerations": [{"key": "db"}],
            "volumes": [{"name": "dumps", "hostPath": {"path": "/dumps", "type": "Directory"}}],
            "containers": [
                {"name": "theirs"},
                {"name": CONTAINER, "image": desired.image, "resources": {"limits": {"memory": "1Gi"}}, "volumeMounts": mounts},
            ],
        });
        let stored = patched(
            &built(&desired),
            json!({"spec": {"replicas": 9, "template": {"spec": pod}}}),
        );
        assert_eq!(correction(&desired, &desired.racks[0], &stored), None);
    }

    #[test]
    fn additions_and_removals_both_reach_the_template() {
        let plain = with(json!({}));
        let mut rich = with(extras());
        (rich.version, rich.image) = ("5".into(), "scylla:5".into());
        for (from, to) in [(&plain, &rich), (&rich, &plain)] {
            let patch = correction(to, &to.racks[0], &built(from)).unwrap();
            assert_eq!(patched::<StatefulSet>(&built(from), patch), built(to));
        }
        let pod = built(&rich).spec.unwrap().template.spec.unwrap();
        assert!(pod.affinity.is_some() && pod.tolerations.is_some() && pod.volumes.is_some());
        assert!(pod.containers[0].resources.is_some());
    }

    #[test]
    fn a_sidecar_that_was_edited_out_is_put_back() {
        let desired = under_sidecar(extras());
        let patch = correction(&desired, &desired.racks[0], &built(&with(extras()))).unwrap();
        assert_eq!(
            patched::<StatefulSet>(&built(&with(extras())), patch),
            built(&desired)
        );
    }

    #[test]
    fn a_missing_partition_is_added_only_for_a_roll() {
        let desired = with(json!({}));
        let bare: Value = patched(
            &built(&desired),
            json!({"spec": {"updateStrategy": {"rollingUpdate": null}}}),
        );
        let partition = |change| {
            let patch = correction(&desired, &desired.racks[0], &patched(&bare, change))?;
            patch["spec"]["updateStrategy"]["rollingUpdate"]["partition"].as_i64()
        };
        assert_eq!(partition(json!({})), None);
        assert_eq!(
            partition(json!({"spec": {"template": {"spec": {"serviceAccountName": "x"}}}})),
            Some(0)
        );
        assert_eq!(
            partition(
                json!({"status": {"replicas": 2, "currentRevision": "a", "updateRevision": "b"}})
            ),
            Some(0)
        );
    }

    #[test]
    fn a_change_of_disks_is_reported() {
        let current = built(&with(json!({})));
        let fault = |storage| storage_fault(&with(json!({"storage": storage})).racks[0], &current);
        assert_eq!(fault(json!({"capacity": "1024Mi"})), None);
        assert!(
            fault(json!({"capacity": "2Gi"}))
                .unwrap()
                .starts_with("spec.datacenter.racks[0].storage:")
        );
        assert!(fault(json!({"storageClassName": "fast"})).is_some());
    }

    #[test]
    fn a_rack_starts_its_members_in_order_each_on_its_own_disk() {
        let desired = with(json!({"storage": {"storageClassName": "fast"}}));
        let selector = json!(desired.rack_labels(&desired.racks[0]));
        let labels: Value = patched(&selector, json!({"scylla/scylla-version": "4.4.2"}));
        let mounts = json!([{"name": "data", "mountPath": "/var/lib/scylla"}]);
        let container = json!({"name": "scylla", "image": "docker.io/scylladb/scylla:4.4.2", "volumeMounts": mounts});
        let disk = json!({"accessModes": ["ReadWriteOnce"], "storageClassName": "fast", "resources": {"requests": {"storage": "1Gi"}}});
        let expected = json!({
            "replicas": 2,
            "serviceName": "db-client",
            "selector": {"matchLabels": selector},
            "podManagementPolicy": "OrderedReady",
            "updateStrategy": {"type": "RollingUpdate", "rollingUpdate": {"partition": 0}},
            "template": {"metadata": {"labels": labels}, "spec": {"serviceAccountName": "db-member", "containers": [container]}},
            "volumeClaimTemplates": [{"metadata": {"name": "data", "labels": selector}, "spec": disk}],
        });
        assert_eq!(built(&desired).spec, Some(object(expected)));
        assert_eq!(json!(built(&desired).labels()), labels);
    }
}
