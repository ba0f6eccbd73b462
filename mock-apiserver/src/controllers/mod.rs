//! The cluster's own controllers, and stand-ins for its scheduler, kubelet and volume provisioner.
//!
//! They do no I/O and read no clock. Whoever drives a cluster lends them an [`Api`] and the time,
//! so the same code acts on the fake and on a real cluster, and outlives any crash of the operator
//! under test.

mod aggregation;
mod cache;
mod conditions;
mod context;
mod cronjob;
mod daemonset;
mod deferred;
mod deployment;
mod disruption;
mod endpoints;
mod garbage;
mod job;
mod memory;
mod namespace;
mod namespace_defaults;
mod node;
mod object;
mod protection;
mod queue;
mod quota;
mod replicaset;
mod revisions;
mod selector;
mod setup;
mod statefulset;
mod triggers;
mod workload;

use std::sync::Arc;

use bytes::Bytes;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};

pub use self::aggregation::AGGREGATION_MANAGER;
use self::cache::Cache;
use self::context::Context;
pub use self::deferred::Deferred;
use self::memory::Memory;
use self::object::{CLAIM, CRON_JOB, NAMESPACE, NODE, Object, POD, VOLUME};
use self::queue::{Queue, Worker};
pub use self::setup::{Scripted, Setup};

/// A run that has written this often leaves the rest for a second later, so that a set with a
/// billion replicas cannot hold up its caller.
const WRITES_PER_RUN: usize = 10_000;

/// The label on the Nodes and volumes that the stand-ins make for themselves.
pub const STAND_IN_LABEL: &str = "understudy.dev/stand-in";

/// How the names of the stand-in's Nodes begin.
pub const NODE_PREFIX: &str = "understudy-node-";

/// The `User-Agent` of the garbage collector's requests.
pub const COLLECTOR_AGENT: &str = "kube-controller-manager/generic-garbage-collector";

/// The `User-Agent` of the controllers that need to see more than workloads and their pods: those of
/// DaemonSets, endpoints, quotas, aggregated roles and what every namespace holds.
pub const UPKEEP_AGENT: &str = "kube-controller-manager/upkeep";

/// The cluster, as the controllers reach it.
pub trait Api {
    /// Answers a request as it would an administrator's. The `User-Agent` names the field manager.
    fn send(&mut self, request: http::Request<Bytes>) -> http::Response<Bytes>;

    /// The commits since the last call, oldest first. The first call also brings the objects that
    /// exist already. A write shows here as soon as [`send`](Self::send) has returned.
    fn changes(&mut self) -> Vec<Change>;

    /// The `apiVersion` that discovery prefers for a custom resource, which may not be the stored
    /// one.
    fn preferred_version(&self, _group: &str, _plural: &str) -> Option<String> {
        None
    }
}

/// One commit.
#[derive(Clone, Debug)]
pub struct Change {
    /// The plural name of the object's resource, such as `pods`.
    pub plural: String,
    /// The object, with its `apiVersion` and `kind`. The controllers keep these bytes, so share
    /// rather than copy them.
    pub json: Bytes,
    /// Whether the commit removed the object.
    pub deleted: bool,
}

/// How much the scheduler, kubelet and provisioner stand-ins do unasked.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Kubelet {
    /// The stand-ins do nothing.
    #[default]
    Off,
    /// The stand-ins let deleted pods go; only [`Controllers::set_pod`] starts one.
    Manual,
    /// Pods are scheduled, get their volumes and turn ready.
    Auto,
}

/// Which parts of a cluster to play.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Roles {
    /// Whether to do what kube-controller-manager does.
    pub control_plane: bool,
    /// How much the scheduler, kubelet and provisioner stand-ins do.
    pub kubelet: Kubelet,
}

/// A state to put a pod in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PodState {
    /// The pod is running and ready.
    Ready,
    /// The pod is running, but fails its readiness checks.
    Unready,
    /// Every container exited with 0.
    Succeeded,
    /// A container exited with an error.
    Failed,
    /// A container keeps exiting with an error, and is restarted after ever longer waits.
    CrashLooping,
    /// A container's image cannot be pulled.
    ImagePullFailed,
}

/// An order to the kubelet stand-in.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PodStep {
    /// The state, which holds until the next step for the same pod.
    pub becomes: PodState,
    /// The termination message, or why a container is not ready or its image cannot be pulled.
    pub message: Option<String>,
    /// The container or init container that fails or is not ready. By default, the first container.
    pub container: Option<String>,
}

/// All the controllers of one cluster.
#[derive(Clone, Debug)]
pub struct Controllers {
    roles: Roles,
    setup: Setup,
    cache: Cache,
    queue: Queue,
    memory: Memory,
    /// The changes to the cache, kept only during [`record`](Self::record).
    recorded: Option<Vec<CacheChange>>,
}

/// A change to the cache.
#[derive(Clone, Debug)]
enum CacheChange {
    Stored(cache::Entry),
    Gone(Arc<Object>),
}

/// What some work changed in the controllers: their cache, and what they have left to do.
pub struct ControllerDelta {
    recorded: Vec<CacheChange>,
    queue: Queue,
    memory: Memory,
}

impl Controllers {
    /// Controllers that have seen nothing yet.
    pub fn new(roles: Roles) -> Self {
        let (cache, queue, memory) = Default::default();
        Self {
            roles,
            setup: Setup::default(),
            cache,
            queue,
            memory,
            recorded: None,
        }
    }

    /// Changes the stand-ins' role and the setup. Stand-ins that were off take up what exists.
    pub fn configure(&mut self, kubelet: Kubelet, setup: Setup) {
        if self.roles.kubelet == Kubelet::Off && kubelet != Kubelet::Off {
            let duties = [
                (&NODE, Worker::Node),
                (&POD, Worker::Scheduler),
                (&POD, Worker::Kubelet),
                (&CLAIM, Worker::Claim),
                (&VOLUME, Worker::Volume),
            ];
            for (kind, worker) in duties {
                for object in self.cache.all().filter(|object| object.is(kind)) {
                    self.queue.add(worker, &object.key);
                }
            }
        }
        self.roles.kubelet = kubelet;
        self.setup = setup;
    }

    /// Publishes this PEM as the root CA of every namespace.
    pub fn set_root_ca(&mut self, pem: &str) {
        self.setup.root_ca = Some(pem.to_owned());
        for namespace in self.cache.list(&NAMESPACE, "") {
            self.queue.add(Worker::RootCa, &namespace.key);
        }
    }

    /// Reads the schedules that name no zone in this one.
    pub(crate) fn set_time_zone(&mut self, zone: TimeZone) {
        self.setup.time_zone = Some(zone);
        for schedule in self.cache.all().filter(|object| object.is(&CRON_JOB)) {
            self.queue.add(Worker::CronJob, &schedule.key);
        }
    }

    /// Does `work`, and notes what it changes in the controllers.
    pub fn record<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> (T, ControllerDelta) {
        self.recorded = Some(Vec::new());
        let result = work(self);
        let recorded = self.recorded.take().unwrap_or_default();
        (
            result,
            ControllerDelta {
                recorded,
                queue: self.queue.clone(),
                memory: self.memory.clone(),
            },
        )
    }

    /// Makes the same changes in controllers that have the history of those that recorded them.
    pub fn repeat(&mut self, delta: &ControllerDelta) {
        for change in &delta.recorded {
            match change {
                CacheChange::Stored(entry) => self.cache.enter(entry),
                CacheChange::Gone(object) => self.cache.remove(object),
            }
        }
        self.queue.clone_from(&delta.queue);
        self.memory.clone_from(&delta.memory);
    }

    /// Works until nothing is left to do at `now`. Returns whether anything was written.
    pub fn run(&mut self, api: &mut dyn Api, now: Timestamp) -> bool {
        self.queue.wake(now);
        let mut cx = Context::new(self, api, now);
        while let Some((worker, key)) = cx.queue.pop() {
            cx.work(worker, &key);
            if cx.writes >= WRITES_PER_RUN {
                cx.queue.put_off(cx.after(SignedDuration::from_secs(1)));
            }
        }
        cx.writes > 0
    }

    /// Whether [`run`](Self::run) has work at `now`, should nothing else be written.
    pub fn have_work(&self, now: Timestamp) -> bool {
        self.queue.has_work(now)
    }

    /// When [`run`](Self::run) next has work, should nothing else be written.
    pub fn deadline(&self) -> Option<Timestamp> {
        self.queue.deadline()
    }

    /// Puts a pod in a state, first scheduling it and binding its claims if need be. The error says
    /// why it cannot.
    pub fn set_pod(
        &mut self,
        api: &mut dyn Api,
        now: Timestamp,
        namespace: &str,
        name: &str,
        step: &PodStep,
    ) -> Result<(), String> {
        node::kubelet::apply_step(&mut Context::new(self, api, now), namespace, name, step)
            .map_err(|refusal| format!("pod {namespace}/{name}: {}", refusal.message))
    }
}
