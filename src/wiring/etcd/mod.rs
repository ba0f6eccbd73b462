//! The `etcd` stand-in: the members of each `EtcdCluster`, and of an OpenShift control plane.
//!
//! It follows the pods, so a scenario needs no `services` entry unless etcd should disagree with
//! them.

mod client;
mod ensemble;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use understudy_harness::{CallError, Change, Description, StandIn};

pub(super) use self::client::Client;
use self::ensemble::{Ensemble, MemberPod};

const CONTROL_PLANE_NAMESPACE: &str = "openshift-etcd";

/// What a scenario can set and see.
#[derive(Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct State {
    #[serde(skip_serializing_if = "Option::is_none")]
    outage: Option<Outage>,
    clusters: BTreeMap<String, Ensemble>,
    control_plane: BTreeMap<String, Health>,
}

#[derive(Clone, Copy, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
enum Outage {
    Error,
    Silent,
}

/// The state of a control-plane node's member.
#[derive(Clone, Copy, Deserialize, Serialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Health {
    Healthy,
    Unhealthy,
    Unstarted,
    Silent,
    Absent,
}

#[derive(Default)]
pub(super) struct Etcd {
    state: State,
    /// The uid of each `EtcdCluster`. This map and the two of pods are keyed by `namespace/name`.
    cluster_uids: BTreeMap<String, String>,
    member_pods: BTreeMap<String, MemberPod>,
    /// The node of each control-plane pod, and the health that the pod suggests.
    control_plane_pods: BTreeMap<String, (String, Health)>,
    /// The URL that each added member was announced under, by its name.
    announced: BTreeMap<String, String>,
}

/// The types of [`State`].
fn schema() -> Value {
    let names = json!({"type": "array", "items": {"type": "string"}});
    let data = json!({"type": "string", "enum": ["empty", "backup"]});
    let ensemble = json!({"type": "object", "properties": {"data": data, "members": names, "unstarted": names}});
    json!({"type": "object", "properties": {
        "clusters": {"type": "object", "additionalProperties": ensemble},
        "controlPlane": {"type": "object", "additionalProperties": {"type": "string"}},
        "outage": {"type": "string"},
    }})
}

impl StandIn for Etcd {
    fn describe() -> Description {
        Description::new("The members of etcd clusters. A member runs while its pod is Running.")
            .state("clusters", "by NAMESPACE/NAME: `members`, those of them `unstarted`, and `data` (empty or backup)")
            .state("controlPlane", "by node: healthy, unhealthy, unstarted, silent or absent; else as its etcd pod is")
            .state("outage", "error: every call fails; silent: none is answered")
            .schema(schema())
            .without_http()
            .call("list-members", "lists the members of the cluster `name`")
            .call("add-member", "adds `request.body.member` to the cluster `name`; needs quorum")
            .call("remove-member", "removes `request.body.member` from the cluster `name`; needs quorum")
            .call("find-member", "finds the control-plane member `name`")
            .call("check-health", "reads through the control-plane member `name`")
    }

    fn start(state: &Value) -> Result<Self, String> {
        let mut state = State::deserialize(state).map_err(|error| error.to_string())?;
        if let Some(key) = state.clusters.keys().find(|key| !key.contains('/')) {
            return Err(format!("the cluster {key:?} must be named NAMESPACE/NAME"));
        }
        state.clusters.values_mut().for_each(Ensemble::seal);
        Ok(Self {
            state,
            ..Self::default()
        })
    }

    fn state(&self) -> Value {
        json!(self.state)
    }

    fn set(&mut self, with: &Value) -> Result<(), String> {
        let mut state = self.state();
        json_patch::merge(&mut state, with);
        self.state = Self::start(&state)?.state;
        Ok(())
    }

    fn snapshot(&self) -> Value {
        if self.state.clusters.is_empty() {
            json!({})
        } else {
            json!({"clusters": self.state.clusters})
        }
    }

    fn follows(&self, kind: &str) -> bool {
        matches!(kind, "EtcdCluster" | "Pod")
    }

    fn observe(&mut self, change: &Change) {
        let object = change.object();
        let exists = change.new.is_some();
        let metadata = &object["metadata"];
        let key = format!(
            "{}/{}",
            text(&metadata["namespace"]),
            text(&metadata["name"])
        );
        match change.kind() {
            "EtcdCluster" => self.see_cluster(key, exists.then(|| text(&metadata["uid"]))),
            "Pod" => self.see_pod(key, exists.then_some(object)),
            _ => {}
        }
    }
}

impl Etcd {
    fn see_cluster(&mut self, key: String, uid: Option<&str>) {
        let earlier = match uid {
            Some(uid) => self.cluster_uids.insert(key.clone(), uid.into()),
            None => self.cluster_uids.remove(&key),
        };
        if earlier.is_some_and(|earlier| Some(earlier.as_str()) != uid) {
            self.state.clusters.remove(&key);
        }
        self.follow_pods(key);
    }

    fn see_pod(&mut self, key: String, pod: Option<&Value>) {
        self.member_pods.remove(&key);
        self.control_plane_pods.remove(&key);
        if let Some(member) = pod.and_then(MemberPod::of) {
            let cluster = member.cluster.clone();
            self.member_pods.insert(key, member);
            self.follow_pods(cluster);
        } else if let Some(member) = pod.and_then(control_plane_member) {
            self.control_plane_pods.insert(key, member);
        }
    }

    fn follow_pods(&mut self, key: String) {
        let mut ensemble = self.state.clusters.remove(&key).unwrap_or_default();
        ensemble.follow(&self.pods_of(&key));
        if !ensemble.is_unformed() {
            self.state.clusters.insert(key, ensemble);
        }
    }

    fn pods_of(&self, cluster: &str) -> Vec<MemberPod> {
        let uid = self.cluster_uids.get(cluster);
        self.member_pods
            .values()
            .filter(|pod| Some(&pod.owner) == uid)
            .cloned()
            .collect()
    }

    /// The cluster as a call reaches it, and its pods.
    fn reach(&mut self, key: &str) -> Result<(&mut Ensemble, Vec<MemberPod>), CallError> {
        self.answer()?;
        let pods = self.pods_of(key);
        let ensemble = self
            .state
            .clusters
            .get_mut(key)
            .filter(|ensemble| ensemble.running(&pods) > 0);
        let ensemble = ensemble.ok_or_else(|| CallError::new("connection refused"))?;
        ensemble.seal();
        Ok((ensemble, pods))
    }

    fn health(&self, node: &str) -> Result<Health, CallError> {
        self.answer()?;
        let by_pod = || {
            self.control_plane_pods
                .values()
                .find(|(its_node, _)| its_node == node)
                .map(|pod| pod.1)
        };
        Ok(self
            .state
            .control_plane
            .get(node)
            .copied()
            .or_else(by_pod)
            .unwrap_or(Health::Absent))
    }

    fn answer(&self) -> Result<(), CallError> {
        match self.state.outage {
            None => Ok(()),
            Some(Outage::Error) => Err(CallError::new("connection refused")),
            Some(Outage::Silent) => Err(CallError::hang()),
        }
    }
}

/// The node and the health of a control-plane etcd pod. A pod that no kubelet has moved yet counts
/// as healthy, so that `kubelet: manual` needs no steps for these pods.
fn control_plane_member(pod: &Value) -> Option<(String, Health)> {
    let node = pod["spec"]["nodeName"].as_str()?;
    let mut conditions = pod["status"]["conditions"].as_array().into_iter().flatten();
    let is_sick = match text(&pod["status"]["phase"]) {
        "Running" => conditions
            .any(|condition| condition["type"] == "Ready" && condition["status"] == "False"),
        phase => matches!(phase, "Failed" | "Succeeded" | "Unknown"),
    };
    let is_member = pod["metadata"]["namespace"] == CONTROL_PLANE_NAMESPACE
        && pod["metadata"]["labels"]["app"] == "etcd"
        && text(&pod["metadata"]["name"]).starts_with("etcd-");
    is_member.then(|| {
        (
            node.to_owned(),
            if is_sick {
                Health::Unhealthy
            } else {
                Health::Healthy
            },
        )
    })
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
