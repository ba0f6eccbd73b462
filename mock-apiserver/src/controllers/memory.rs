//! What the controllers remember beyond the objects themselves, as the real ones do in memory.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

use super::queue::Worker;

/// Each map is by the uid of the object that its entries are about.
#[derive(Clone, Debug, Default)]
pub(super) struct Memory {
    /// How many of a Job's pods have failed since one last succeeded, and when the last did.
    pub job_failures: BTreeMap<String, (u32, Timestamp)>,
    pub daemon_sets: BTreeMap<String, DaemonMemory>,
    pub services: BTreeMap<String, ServiceMemory>,
}

/// What has gone wrong on a DaemonSet's Nodes, by their names.
#[derive(Clone, Debug, Default)]
pub(super) struct DaemonMemory {
    pub back_offs: BTreeMap<String, BackOff>,
    /// When a Node that still has a pod was found to be gone.
    pub gone_since: BTreeMap<String, Timestamp>,
}

/// How long a Node's next failed pod stays.
#[derive(Clone, Copy, Debug)]
pub(super) struct BackOff {
    /// The set's observed generation. Another one starts afresh.
    pub generation: i64,
    /// When a failed pod was last deleted.
    pub since: Timestamp,
    pub delay: SignedDuration,
    /// When to look again at the pod that has failed since.
    pub retry: Option<Timestamp>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct ServiceMemory {
    /// When the readiness of each pod had last changed, as each worker last saw it.
    pub readiness: BTreeMap<Worker, Arc<BTreeMap<String, Timestamp>>>,
    /// Whether the slices have hints that balance the zones.
    pub is_balanced: bool,
}

impl Memory {
    pub fn forget(&mut self, uid: &str) {
        self.job_failures.remove(uid);
        self.daemon_sets.remove(uid);
        self.services.remove(uid);
    }
}
