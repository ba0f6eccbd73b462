//! What the runner stands on: a clock, settling, the operator's lifetime, and clusters.
//!
//! Each has a virtual and a real form. The runner is synchronous: it calls them from a thread of its own, outside
//! any runtime, and serves the operator's requests itself, one at a time.

use std::{sync::Arc, time::Duration};

use bytes::Bytes;
use futures::future::BoxFuture;
use http::{Request, Response};
use jiff::Timestamp;
use serde_json::Value;
use understudy_apiserver::ApiServer;
use understudy_apiserver::internal::controllers::PodStep;

use crate::{
    Body, Change, WallClock, World,
    gate::{Bell, Summary},
    scenario::Scenario,
};

/// Time, counted from the start of the run.
pub(crate) trait Clock {
    fn elapsed(&self) -> Duration;

    /// The time of day, for the operator and for a fake cluster.
    fn wall(&self) -> WallClock;

    /// Lets time pass until `elapsed()` is `until`, or the bell rings.
    fn wait(&mut self, until: Duration);

    /// The longest that a scenario may ask to wait before it is skipped. `None` means that time is virtual.
    fn wait_limit(&self) -> Option<Duration>;
}

/// Knowing when the operator has done all that it can without time passing.
pub(crate) trait Settling {
    /// Lets the operator run until each of its tasks waits. Where that cannot be known, returns at once.
    fn run_until_idle(&mut self) {}

    /// Called when the runner has no work. Blocks until the world counts as at rest (true) or the bell rings (false).
    fn at_rest(&mut self) -> bool;

    /// Something happened that is more than housekeeping: a Lease renewal, for one, does not count.
    fn stirred(&mut self) {}

    /// The operator sent this. On real time, that tells how far it has got with starting.
    fn heard(&mut self, _request: &Summary) {}
}

/// Starting and killing the operator.
pub(crate) trait Lifetime {
    /// Starts a life. Must not wait for the operator's first request to be answered: the runner does that.
    fn start(&mut self, world: World) -> Result<(), String>;

    /// Ends the life at once, with everything that it started. Does nothing when there is none.
    fn kill(&mut self);

    /// Why the operator ended by itself, if it has: its panic, its error or its exit status.
    fn died(&mut self) -> Option<String>;

    /// Whether the operator is a command that has never connected, so that its death says nothing of the scenario.
    fn is_unusable(&self) -> bool {
        false
    }

    /// The API server's URL in `kubeconfig(NAME)`. May be asked before the first start, and holds for every life.
    fn server_url(&mut self, cluster: &str) -> String {
        crate::world::server_url(cluster)
    }
}

/// The three interfaces of one run.
pub(crate) trait Driver: Clock + Settling + Lifetime {}

impl<T: Clock + Settling + Lifetime> Driver for T {}

/// Makes the future of one life. Call it inside the runtime that will poll that future.
pub(crate) type Launch = Arc<dyn Fn(World) -> BoxFuture<'static, Result<(), String>> + Send + Sync>;

/// The operator under test.
#[derive(Clone)]
pub(crate) enum Operator {
    None,
    InProcess(Launch),
    /// A shell command.
    Command(String),
}

/// On whose behalf a request is sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Caller {
    /// May do anything.
    Scenario,
    /// Has the harness's role, if there is one.
    Operator,
}

/// A cluster that has its CRDs and the operator's role, and is the scenario's until it is dropped.
pub(crate) trait Cluster {
    /// Sends a request with a relative URI, and blocks until the answer is whole.
    fn send(&mut self, caller: Caller, request: Request<Bytes>) -> Result<Response<Bytes>, String>;

    /// Opens a watch for the operator. The runner polls the body outside any runtime, with the bell as its waker.
    fn watch(&mut self, request: Request<Bytes>) -> Result<Response<Body>, String>;

    /// The changes since the last call, in order, to objects of every kind that are this run's.
    /// They include the effect of each write that `send` has answered. Later ones ring the bell.
    fn changes(&mut self) -> Vec<Change>;

    /// Why `changes` may have left some out, if it may. No verdict can rest on such a run.
    fn lost_track(&self) -> Option<String> {
        None
    }

    /// Lets the controllers that the harness plays act. Returns when they next have something to do unprompted.
    fn run_controllers(&mut self) -> Option<Timestamp>;

    /// Carries out a `pod` step.
    fn move_pod(&mut self, namespace: &str, name: &str, step: &PodStep) -> Result<(), String>;

    /// The fake behind this cluster, if it is one.
    fn fake(&self) -> Option<ApiServer> {
        None
    }
}

/// What a run needs of a cluster.
pub(crate) struct Needs<'a> {
    pub scenario: &'a Scenario,
    /// The operator's CRDs. The scenario has its own.
    pub crds: &'a [Value],
    /// The RBAC objects whose rules the operator runs under. Empty means no limits.
    pub role: &'a [Value],
    pub seed: u64,
    pub clock: WallClock,
    pub is_virtual: bool,
    pub bell: Bell,
}

/// Why a run does not take place.
pub(crate) enum Refusal {
    /// The scenario cannot run on this cluster, for this reason.
    Skip(String),
    /// The cluster cannot be used.
    Unusable(String),
}

/// A real cluster, shared by the runs of a suite.
pub(crate) trait Provider: Send + Sync {
    /// Waits for the run's turn, and prepares the cluster.
    fn open(&self, needs: &Needs<'_>) -> Result<Box<dyn Cluster>, Refusal>;
}
