//! The Services that a cluster needs.

use k8s_openapi::api::core::v1::{Pod, Service, ServiceSpec};
use kube::ResourceExt;
use serde_json::Value;

use super::Owned;
use super::spec::{Desired, Rack};
use crate::kit::merge;
use crate::kit::workload::{self, service_port};
use crate::scylla::resource::{EARLY_POD, MOST_MEMBERS, PORTS, REPLACE, SEED};

const SEEDS: i32 = 2;

/// The client Service, and one for each member that the spec calls for or that still runs. A
/// cluster whose faults leave it without a rack needs none.
pub(in crate::scylla) fn needed(desired: &Desired, owned: &Owned) -> Vec<Service> {
    let is_void = |rack: &Rack| rack.members == 0 && rack.capacity.is_none();
    if !desired.faults.is_empty() && owned.sets.is_empty() && desired.racks.iter().all(is_void) {
        return Vec::new();
    }
    let members = desired.racks.iter().flat_map(|rack| {
        let count = rack
            .members
            .max(owned.replicas(&rack.set).unwrap_or(0))
            .min(MOST_MEMBERS);
        (0..count).map(move |ordinal| member(desired, rack, ordinal))
    });
    [client(desired)].into_iter().chain(members).collect()
}

fn client(desired: &Desired) -> Service {
    let spec = ServiceSpec {
        type_: Some("ClusterIP".into()),
        cluster_ip: Some("None".into()),
        selector: Some(desired.labels()),
        ports: Some(vec![
            service_port("prometheus", 9180),
            service_port("agent-prometheus", 5090),
        ]),
        ..Default::default()
    };
    Service {
        metadata: desired.metadata(&desired.client_service(), desired.labels()),
        spec: Some(spec),
        status: None,
    }
}

fn member(desired: &Desired, rack: &Rack, ordinal: i32) -> Service {
    let name = format!("{}-{ordinal}", rack.set);
    let mut labels = desired.rack_labels(rack);
    if ordinal < SEEDS {
        labels.insert(SEED.into(), String::new());
    }
    let ports = PORTS.into_iter().chain([desired
        .alternator
        .map_or(("thrift", 9160), |port| ("alternator", port))]);
    let spec = ServiceSpec {
        type_: Some("ClusterIP".into()),
        selector: Some(workload::labels([(
            "statefulset.kubernetes.io/pod-name",
            &name,
        )])),
        ports: Some(ports.map(|(name, port)| service_port(name, port)).collect()),
        publish_not_ready_addresses: Some(true),
        ..Default::default()
    };
    Service {
        metadata: desired.metadata(&name, labels),
        spec: Some(spec),
        status: None,
    }
}

/// Marks a Service that is about to be created as the successor of `address`. `pod` is the member's
/// pod just now.
pub(in crate::scylla) fn succeed(service: &mut Service, address: &str, pod: Option<&Pod>) {
    service.labels_mut().insert(REPLACE.into(), address.into());
    if let Some(uid) = pod.and_then(Pod::uid) {
        service.annotations_mut().insert(EARLY_POD.into(), uid);
    }
}

/// The patch that restores our fields. It leaves the cluster IP, the marks and other people's
/// labels alone.
pub(in crate::scylla) fn correction(current: &Service, wanted: &Service) -> Option<Value> {
    let wanted_spec = wanted.spec.as_ref()?;
    merge::edit(current, |service| {
        service.labels_mut().extend(wanted.labels().clone());
        let spec = service.spec.get_or_insert_default();
        workload::correct_service(spec, wanted_spec);
        spec.publish_not_ready_addresses = wanted_spec
            .publish_not_ready_addresses
            .or(spec.publish_not_ready_addresses);
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::super::testing::{desired, object, patched, running};
    use super::*;

    #[test]
    fn a_member_keeps_its_service_for_as_long_as_it_runs() {
        let services = needed(&desired(&[("a", 1), ("b", 1)]), &running(&[("a", 3)]));
        let seeds: Vec<_> = services
            .iter()
            .map(|s| (s.name_any(), s.labels().contains_key(SEED)))
            .collect();
        let expected = [
            ("client", false),
            ("dc-a-0", true),
            ("dc-a-1", true),
            ("dc-a-2", false),
            ("dc-b-0", true),
        ];
        assert_eq!(
            seeds,
            expected.map(|(name, seed)| (format!("db-{name}"), seed))
        );
    }

    #[test]
    fn the_client_service_is_headless_and_selects_the_cluster() {
        let desired = desired(&[]);
        let expected = json!({
            "type": "ClusterIP",
            "clusterIP": "None",
            "selector": desired.labels(),
            "ports": [service_port("prometheus", 9180), service_port("agent-prometheus", 5090)],
        });
        assert_eq!(client(&desired).spec, Some(object(expected)));
    }

    #[test]
    fn a_correction_touches_only_our_fields() {
        let wanted = needed(&desired(&[("a", 1)]), &Owned::default()).remove(1);
        let theirs = json!({"metadata": {"labels": {REPLACE: "", "team": "x"}}, "spec": {"clusterIP": "10.0.0.9"}});
        let current: Service = patched(&wanted, theirs);
        assert_eq!(correction(&current, &wanted), None);

        let spec = json!({"type": "NodePort", "selector": null, "ports": [{"port": 1}], "publishNotReadyAddresses": null});
        let edited = patched(
            &current,
            json!({"metadata": {"labels": {"scylla/rack": null}}, "spec": spec}),
        );
        let patch = correction(&edited, &wanted).unwrap();
        assert_eq!(patch["spec"].as_object().unwrap().len(), 4);
        assert_eq!(patched::<Service>(&edited, patch), current);
    }

    #[test]
    fn a_successor_names_the_early_pod_only_if_there_is_one() {
        let mut service = Service::default();
        succeed(&mut service, "10.0.0.9", None);
        assert_eq!(
            json!(service.metadata),
            json!({"labels": {REPLACE: "10.0.0.9"}})
        );
        succeed(
            &mut service,
            "10.0.0.9",
            Some(&object(json!({"metadata": {"uid": "early"}}))),
        );
        assert_eq!(service.annotations()[EARLY_POD], "early");
    }

    #[test]
    fn a_members_service_selects_its_pod_even_before_it_is_ready() {
        let service = json!(needed(&desired(&[("a", 1)]), &Owned::default())[1]);
        let labels = json!({
            "app": "scylla", "app.kubernetes.io/name": "scylla", "app.kubernetes.io/managed-by": "scylla-operator",
            "scylla/cluster": "db", "scylla/datacenter": "dc", "scylla/rack": "a", "scylla/seed": "",
        });
        assert_eq!(service["metadata"]["labels"], labels);
        let ports = PORTS
            .into_iter()
            .chain([("thrift", 9160)])
            .map(|(name, port)| service_port(name, port));
        let spec = json!({
            "type": "ClusterIP",
            "selector": {"statefulset.kubernetes.io/pod-name": "db-dc-a-0"},
            "publishNotReadyAddresses": true,
            "ports": ports.collect::<Vec<_>>(),
        });
        assert_eq!(service["spec"], spec);
    }
}
