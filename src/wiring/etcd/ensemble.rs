//! One etcd cluster's membership, under etcd's own rules of quorum.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use understudy_harness::CallError;

use super::text;

#[derive(Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Ensemble {
    data: Data,
    pub members: BTreeSet<String>,
    pub unstarted: BTreeSet<String>,
    /// Whether the members have been listed or set. Until then, the pods that a scenario gives are
    /// taken as members.
    #[serde(skip)]
    is_sealed: bool,
}

/// What the first member started with.
#[derive(Clone, Copy, Default, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
enum Data {
    #[default]
    Empty,
    Backup,
}

/// A pod that an `EtcdCluster` owns.
#[derive(Clone)]
pub(super) struct MemberPod {
    pub name: String,
    /// The owner's `namespace/name`. `owner` is its uid.
    pub cluster: String,
    pub owner: String,
    pub peer_url: Option<String>,
    is_running: bool,
    has_ended: bool,
    /// The data that the pod starts a new cluster with, if it starts one.
    founds: Option<Data>,
}

impl MemberPod {
    pub fn of(pod: &Value) -> Option<Self> {
        let metadata = &pod["metadata"];
        let owner =
            items(&metadata["ownerReferences"]).find(|owner| owner["kind"] == "EtcdCluster")?;
        let flag = |name| {
            items(&pod["spec"]["containers"][0]["command"])
                .find_map(|word| text(word).strip_prefix(name))
        };
        let restores = items(&pod["spec"]["initContainers"])
            .any(|container| container["name"] == "restore-datadir");
        let data = if restores { Data::Backup } else { Data::Empty };
        Some(Self {
            name: text(&metadata["name"]).into(),
            cluster: format!("{}/{}", text(&metadata["namespace"]), text(&owner["name"])),
            owner: text(&owner["uid"]).into(),
            peer_url: flag("--initial-advertise-peer-urls=").map(String::from),
            is_running: pod["status"]["phase"] == "Running",
            has_ended: matches!(text(&pod["status"]["phase"]), "Failed" | "Succeeded"),
            founds: (flag("--initial-cluster-state=") == Some("new")).then_some(data),
        })
    }
}

impl Ensemble {
    pub fn seal(&mut self) {
        self.members.extend(self.unstarted.iter().cloned());
        self.is_sealed = true;
    }

    pub fn is_unformed(&self) -> bool {
        self.members.is_empty()
    }

    /// Starts the members whose pods run.
    pub fn follow(&mut self, pods: &[MemberPod]) {
        for pod in pods {
            let is_new = !self.members.contains(&pod.name);
            match pod.founds {
                Some(data) if is_new && pod.is_running && self.running(pods) == 0 => {
                    *self = Self {
                        data,
                        members: [pod.name.clone()].into(),
                        ..Self::default()
                    };
                }
                _ if is_new
                    && !self.is_sealed
                    && (pod.is_running || pod.has_ended && pod.founds.is_none()) =>
                {
                    self.members.insert(pod.name.clone());
                }
                _ if pod.is_running => _ = self.unstarted.remove(&pod.name),
                _ => {}
            }
        }
    }

    pub fn running(&self, pods: &[MemberPod]) -> usize {
        pods.iter()
            .filter(|pod| pod.is_running && self.members.contains(&pod.name))
            .count()
    }

    pub fn add(&mut self, member: &str, pods: &[MemberPod]) -> Result<(), CallError> {
        self.require_quorum(pods)?;
        if !self.members.insert(member.into()) {
            return Err(CallError::new("etcdserver: Peer URLs already exists"));
        }
        self.unstarted.insert(member.into());
        Ok(())
    }

    pub fn remove(&mut self, member: &str, pods: &[MemberPod]) -> Result<(), CallError> {
        self.require_quorum(pods)?;
        self.members.remove(member);
        self.unstarted.remove(member);
        Ok(())
    }

    fn require_quorum(&self, pods: &[MemberPod]) -> Result<(), CallError> {
        if self.running(pods) > self.members.len() / 2 {
            Ok(())
        } else {
            Err(CallError::new("etcdserver: no leader"))
        }
    }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}
