//! What Patroni publishes about a pod: its role in a label, and its record in the annotation
//! `status`.
//!
//! The fields are those of `touch_member` in Patroni's `ha.py`.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use serde::Deserialize;
use serde_json::Value;

use super::dcs::{self, ManagedConfig};
use crate::kit::{owner, pods};
use crate::postgres::resource::ROLE;

/// The first Patroni to publish `replication_state`.
const TELLS_OF_STREAMING: [u32; 3] = [3, 0, 4];

pub(super) fn role(pod: &Pod) -> Option<&str> {
    pod.labels()
        .get(ROLE)
        .map(String::as_str)
        .filter(|role| ["master", "replica"].contains(role))
}

/// Whether Kubernetes says that the pod's containers do not all run. A Patroni that dies leaves its
/// label behind.
pub(super) fn is_down(pod: &Pod) -> bool {
    let mut conditions = pod
        .status
        .iter()
        .flat_map(|status| status.conditions.iter().flatten());
    pods::has_ended(pod)
        || conditions.any(|condition| condition.type_ == "Ready" && condition.status != "True")
}

/// Whether Postgres runs in the pod, and is there to stay.
pub(super) fn serves(pod: &Pod) -> bool {
    role(pod).is_some() && !is_down(pod) && !owner::is_deleting(pod)
}

pub(super) fn is_master(pod: &Pod) -> bool {
    serves(pod) && role(pod) == Some("master")
}

/// What Patroni publishes about one member.
#[derive(Debug, Default, Deserialize, PartialEq)]
#[serde(default)]
pub(in crate::postgres) struct Member {
    pub api_url: String,
    state: String,
    version: String,
    timeline: Option<u64>,
    /// The end of the WAL that the member has, in bytes.
    xlog_location: Option<u64>,
    replication_state: Option<String>,
    tags: BTreeMap<String, Value>,
    pub(super) pending_restart: bool,
    /// Why a restart is pending, by parameter. Older Patronis do not publish it.
    pending_restart_reason: BTreeMap<String, Change>,
}

#[derive(Debug, Default, Deserialize, PartialEq)]
#[serde(default)]
struct Change {
    old_value: String,
    new_value: String,
}

impl Member {
    /// Reads a pod's record. One that cannot be read counts as that of a member which is fit for
    /// nothing.
    pub(in crate::postgres) fn of(pod: &Pod) -> Option<Self> {
        pod.annotations()
            .get("status")
            .map(|text| serde_json::from_str(text).unwrap_or_default())
    }

    /// How many bytes the member is behind `master`, or why it cannot take over.
    pub(super) fn lag(&self, master: &Self) -> Result<u64, &'static str> {
        let version: Vec<u32> = self
            .version
            .split('.')
            .map_while(|part| part.parse().ok())
            .collect();
        let streams = match self.replication_state.as_deref() {
            Some(state) => state == "streaming",
            None => version.as_slice() < TELLS_OF_STREAMING.as_slice(),
        };
        let is_barred = self
            .tags
            .get("nofailover")
            .is_some_and(|tag| *tag == true || *tag == "true");
        if self.state != "running" || !streams {
            Err("is not streaming")
        } else if self.timeline != master.timeline {
            Err("is on another timeline")
        } else if is_barred {
            Err("has the tag nofailover")
        } else {
            let positions = master.xlog_location.zip(self.xlog_location);
            positions
                .map(|(master, own)| master.saturating_sub(own))
                .ok_or("has no known lag")
        }
    }

    /// Whether a parameter that we changed in the DCS waits for a restart.
    pub(super) fn needs_restart(&self, managed_config: &ManagedConfig) -> bool {
        let reasons = &self.pending_restart_reason;
        let is_ours = reasons.is_empty() || reasons.keys().any(|name| dcs::is_dcs_parameter(name));
        self.pending_restart && managed_config.changed && is_ours
    }

    /// Whether a restart of this replica would leave its restart pending. Patroni starts a replica
    /// with no lower limits than the master runs with.
    pub(super) fn waits_for_master(&self, managed_config: &ManagedConfig) -> bool {
        if self.pending_restart_reason.is_empty() {
            return managed_config.lowered;
        }
        self.pending_restart_reason.iter().all(|(name, change)| {
            dcs::is_limit(name)
                && change.new_value.parse::<i64>().ok() < change.old_value.parse().ok()
        })
    }
}
