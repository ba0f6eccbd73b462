//! Objects for the unit tests: the cluster `db`, with the datacenter `dc`.

use std::sync::Arc;

use k8s_openapi::api::apps::v1::StatefulSet;
use k8s_openapi::api::core::v1::{Pod, Service};
use serde_json::{Value, json};

use super::spec::Desired;
use super::{Owned, services, stateful_set};
pub(super) use crate::kit::testing::{object, patched};
use crate::scylla::resource::{Cluster, DECOMMISSIONED};

pub(super) fn rack(name: &str, members: i32) -> Value {
    json!({"name": name, "members": members, "storage": {"capacity": "1Gi"}})
}

pub(super) fn cluster(racks: &[Value], patch: Value) -> Cluster {
    let base = json!({
        "metadata": {"namespace": "ns", "name": "db", "uid": "cluster", "generation": 7},
        "spec": {"version": "4.4.2", "datacenter": {"name": "dc", "racks": racks}},
    });
    patched(&base, patch)
}

pub(super) fn desired(racks: &[(&str, i32)]) -> Desired {
    let racks: Vec<_> = racks
        .iter()
        .map(|(name, members)| rack(name, *members))
        .collect();
    Desired::of(&cluster(&racks, json!({})), &Owned::default(), "operator:1")
}

/// The pod of a member such as `a-0`. `state` is a phase, or `Ready`.
pub(super) fn member_pod(member: &str, state: &str) -> Arc<Pod> {
    let owner = json!({"ownerReferences": [{"uid": "set", "controller": true}]});
    Arc::new(crate::kit::pods::example(
        &format!("db-dc-{member}"),
        state,
        owner,
    ))
}

/// Racks that run with these numbers of members.
pub(super) fn running(racks: &[(&str, i32)]) -> Owned {
    let desired = desired(racks);
    let set = |rack| {
        patched(
            &stateful_set::build(&desired, rack, rack.members).unwrap(),
            json!({"metadata": {"uid": "set"}}),
        )
    };
    let sets: Vec<Arc<StatefulSet>> = desired
        .racks
        .iter()
        .map(|rack: &super::spec::Rack| Arc::new(set(rack)))
        .collect();
    let services = services::needed(&desired, &Owned::default())
        .into_iter()
        .map(Arc::new)
        .collect();
    Owned::among("cluster", services, sets)
}

impl Owned {
    pub(super) fn edit(mut self, member: &str, patch: Value) -> Self {
        let name = format!("db-dc-{member}");
        let service: Service = patched(&self.services[&name], patch);
        self.services.insert(name, Arc::new(service));
        self
    }

    pub(super) fn says(self, member: &str, answer: &str) -> Self {
        self.edit(
            member,
            json!({"metadata": {"labels": {DECOMMISSIONED: answer}}}),
        )
    }

    pub(super) fn scaled(mut self, rack: &str, replicas: i32) -> Self {
        let name = format!("db-dc-{rack}");
        let set: StatefulSet = patched(&self.sets[&name], json!({"spec": {"replicas": replicas}}));
        self.sets.insert(name, Arc::new(set));
        self
    }
}
