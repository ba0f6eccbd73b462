//! The `ScyllaCluster` resource, and the names of what belongs to one.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{NodeAffinity, PodAffinity, PodAntiAffinity, Toleration};
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::kit::{Custom, Opaque, Unmodelled};

pub(super) type Cluster = Custom<ScyllaCluster>;

pub(super) const CLUSTER: &str = "scylla/cluster";
pub(super) const DATACENTER: &str = "scylla/datacenter";
pub(super) const RACK: &str = "scylla/rack";
pub(super) const SEED: &str = "scylla/seed";
pub(super) const VERSION: &str = "scylla/scylla-version";
/// `"false"` asks a member to leave the ring, and the member answers `"true"`.
pub(super) const DECOMMISSIONED: &str = "scylla/decommissioned";
/// Empty to ask for a replacement; on the successor, the old address.
pub(super) const REPLACE: &str = "scylla/replace";
/// The claim and the pod that a replacement may delete. Empty if there was none.
pub(super) const OLD_CLAIM: &str = "understudy.dev/old-claim-uid";
pub(super) const OLD_POD: &str = "understudy.dev/old-pod-uid";
/// On a successor: the pod that started before its Service was there, and so has read the wrong labels.
pub(super) const EARLY_POD: &str = "understudy.dev/early-pod-uid";
/// Set by a user who works on a member by hand: it is then not ready, and is not restarted.
pub(super) const MAINTENANCE: &str = "scylla/node-maintenance";
/// Set by the sidecar on its member's Service: `joining` before Scylla first starts, and `joined` once it is in the ring.
pub(super) const RING_STATE: &str = "understudy.dev/ring-state";
/// Set by the sidecar on its member's Service: the addresses that the member knows in the ring, with commas between.
pub(super) const RING_ADDRESSES: &str = "understudy.dev/ring-addresses";
/// Set by a sidecar on the client Service: the member that last took the turn to found or join the ring.
pub(super) const JOINER: &str = "understudy.dev/joining-member";

pub(super) const CONTAINER: &str = "scylla";
pub(super) const DATA: &str = "data";
pub(super) const DATA_DIR: &str = "/var/lib/scylla";
/// The init container that copies the sidecar into a pod, and the volume that holds the copy.
pub(super) const INSTALLER: &str = "understudy-sidecar";
pub(super) const MOST_MEMBERS: i32 = 1000;

/// The ports of every member, besides that of Thrift or Alternator.
pub(super) const PORTS: [(&str, i32); 6] = [
    ("inter-node-communication", 7000),
    ("ssl-inter-node-communication", 7001),
    ("jmx-monitoring", 7199),
    ("cql", 9042),
    ("cql-ssl", 9142),
    ("agent-api", 10001),
];
pub(super) const PROBE_PORT: i32 = 9190;
/// Ports that a member listens on and its Service does not list: metrics, probes, the REST API and shard-aware CQL.
pub(super) const INNER_PORTS: [i32; 4] = [9180, PROBE_PORT, 10000, 19042];

/// A Scylla cluster: one datacenter of racks.
#[derive(Clone, CustomResource, Debug, Default, Deserialize, JsonSchema, Serialize)]
#[kube(
    group = "scylla.scylladb.com",
    version = "v1",
    kind = "ScyllaCluster",
    namespaced,
    status = "Status"
)]
#[kube(doc = "A Scylla cluster, whose members each have a Service and a disk of their own.")]
#[kube(printcolumn = r#"{"name": "Version", "type": "string", "jsonPath": ".spec.version"}"#)]
#[kube(
    printcolumn = r#"{"name": "Datacenter", "type": "string", "jsonPath": ".spec.datacenter.name"}"#
)]
#[kube(
    printcolumn = r#"{"name": "Message", "type": "string", "jsonPath": ".status.message", "priority": 1}"#
)]
#[kube(
    printcolumn = r#"{"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"}"#
)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Spec {
    /// The image's tag.
    pub version: Option<String>,
    /// The image without its tag; docker.io/scylladb/scylla unless given.
    pub repository: Option<String>,
    /// Whether Scylla skips its checks of the disk and the node.
    pub developer_mode: Option<bool>,
    pub alternator: Option<Alternator>,
    pub datacenter: Option<Datacenter>,
    #[serde(flatten)]
    #[schemars(skip)]
    pub other: Unmodelled,
}

/// The DynamoDB-compatible API.
#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Alternator {
    /// Served in place of Thrift, unless it is 0.
    #[schemars(range(min = 0, max = 65535))]
    pub port: Option<i32>,
    /// always, forbid_rmw, only_rmw_uses_lwt or unsafe_rmw; always unless given.
    pub write_isolation: Option<String>,
    #[serde(flatten)]
    #[schemars(skip)]
    pub other: Unmodelled,
}

/// The cluster's one datacenter.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, Serialize)]
pub(crate) struct Datacenter {
    /// Part of every member's name.
    pub name: Option<String>,
    /// Each rack is one StatefulSet.
    pub racks: Option<Vec<RackSpec>>,
    #[serde(flatten)]
    #[schemars(skip)]
    pub other: Unmodelled,
}

// The parts that the CRD does not check are decoded rack by rack, so that a bad one spoils only its
// own rack.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct RackSpec {
    /// Part of each member's name.
    pub name: Option<String>,
    /// How many members it should have.
    #[schemars(range(min = 0, max = 1000))]
    pub members: Option<i32>,
    pub storage: Option<Storage>,
    /// The requests and limits of the container `scylla`.
    #[schemars(with = "Option<Opaque>")]
    pub resources: Option<Value>,
    /// nodeAffinity, podAffinity, podAntiAffinity and tolerations, as in a pod.
    #[schemars(with = "Option<Opaque>")]
    pub placement: Option<Value>,
    /// Further volumes, as in a pod.
    #[schemars(with = "Option<Vec<Opaque>>")]
    pub volumes: Option<Value>,
    /// Where the container `scylla` mounts them.
    #[schemars(with = "Option<Vec<Opaque>>")]
    pub volume_mounts: Option<Value>,
    #[serde(flatten)]
    #[schemars(skip)]
    pub other: Unmodelled,
}

/// Each member's disk. It cannot change once the rack exists.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Storage {
    /// A quantity, such as 500Gi.
    pub capacity: Option<String>,
    /// The cluster's default class unless given.
    pub storage_class_name: Option<String>,
    #[serde(flatten)]
    #[schemars(skip)]
    pub other: Unmodelled,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Placement {
    pub node_affinity: Option<NodeAffinity>,
    pub pod_affinity: Option<PodAffinity>,
    pub pod_anti_affinity: Option<PodAntiAffinity>,
    pub tolerations: Option<Vec<Toleration>>,
    #[serde(flatten)]
    pub other: Unmodelled,
}

impl Spec {
    /// The fields that are given and have no effect.
    pub(super) fn ignored(&self) -> Vec<String> {
        let mut paths: Vec<_> = self.other.paths("spec").collect();
        paths.extend(
            self.alternator
                .iter()
                .flat_map(|part| part.other.paths("spec.alternator")),
        );
        paths.extend(
            self.datacenter
                .iter()
                .flat_map(|part| part.other.paths("spec.datacenter")),
        );
        for (index, rack) in self
            .datacenter
            .iter()
            .flat_map(|part| part.racks.iter().flatten())
            .enumerate()
        {
            let [path, storage, placement] = ["", ".storage", ".placement"]
                .map(|part| format!("spec.datacenter.racks[{index}]{part}"));
            paths.extend(rack.other.paths(&path));
            paths.extend(
                rack.storage
                    .iter()
                    .flat_map(|part| part.other.paths(&storage)),
            );
            let decoded = rack
                .placement
                .as_ref()
                .and_then(|part| Placement::deserialize(part).ok());
            paths.extend(decoded.iter().flat_map(|part| part.other.paths(&placement)));
        }
        paths
    }
}

/// What the operator last saw.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Status {
    /// The generation of the spec that this status is about.
    pub observed_generation: Option<i64>,
    /// What is wrong with the spec, what the API server refuses, and what a replacement waits for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    /// True if the members run under the sidecar, which joins them in one ring. Absent if they were made without it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sidecar: Option<bool>,
    /// The racks, by name.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub racks: BTreeMap<String, RackStatus>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct RackStatus {
    /// The image tag of the first member's pod.
    pub version: Option<String>,
    /// The StatefulSet's replicas.
    pub members: Option<i32>,
    /// How many of them are ready.
    pub ready_members: Option<i32>,
    /// How many of them run the current template.
    pub updated_members: Option<i32>,
    /// Whether these counts predate the latest spec, of the cluster or of the StatefulSet.
    pub stale: Option<bool>,
    /// Those of MemberDecommissioning, MemberLeaving and MemberReplacing that apply.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
    /// The old address of each member that is being replaced, by the name of its Service.
    #[serde(
        default,
        rename = "replace_address_first_boot",
        skip_serializing_if = "BTreeMap::is_empty"
    )]
    pub old_addresses: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
pub(crate) struct Condition {
    /// What is going on.
    #[serde(rename = "type")]
    pub kind: String,
    /// Always "True".
    pub status: String,
}

impl Status {
    /// The entry of the member with this Service.
    pub(super) fn old_address(&self, service: &str) -> Option<&str> {
        self.racks
            .values()
            .find_map(|rack| rack.old_addresses.get(service))
            .map(String::as_str)
    }

    /// Stores the entry of a member of `rack`, or drops it.
    pub(super) fn set_old_address(
        &mut self,
        rack: Option<&str>,
        service: &str,
        address: Option<&str>,
    ) {
        self.racks
            .values_mut()
            .for_each(|rack| drop(rack.old_addresses.remove(service)));
        if let Some((rack, address)) = rack.zip(address) {
            self.racks
                .entry(rack.into())
                .or_default()
                .old_addresses
                .insert(service.into(), address.into());
        }
    }
}

pub(super) fn client_service(cluster: &str) -> String {
    format!("{cluster}-client")
}

pub(super) fn claim_name(member: &str) -> String {
    format!("{DATA}-{member}")
}
