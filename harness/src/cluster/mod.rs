//! The clusters that a scenario runs on: the fake, one that a kubeconfig names, and kind.

mod commit_cache;
mod connect;
mod fake;
#[cfg(feature = "kind")]
mod kind;
#[cfg(feature = "kube")]
mod kubeconfig;
#[cfg(feature = "kube")]
mod real;
mod scripted;
pub(crate) mod webhooks;

use std::sync::Arc;

use bytes::Bytes;
use http::{Request, Response};
use jiff::{Timestamp, Unit};
use serde_json::Value;
use understudy_apiserver::{ApiServer, internal::controllers::PodStep};

pub(crate) use self::{
    commit_cache::HistoryId,
    connect::{Settings, connect, connect_for_tests},
    fake::{Crew, Fake, change_of, grant},
};
use crate::{
    install::Installation,
    model::{Body, Change, WallClock},
    scenario::Scenario,
    system::WakeUp,
};

/// On whose behalf a request is sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Caller {
    /// The scenario, which may do anything.
    Scenario,
    /// The operator, which has the harness's role if there is one.
    Operator,
}

/// A cluster that has its CRDs and the operator's role, and is the scenario's until it is dropped.
pub(crate) trait Cluster {
    /// Sends a request with a relative URI, and blocks until the answer is whole.
    fn send(&mut self, caller: Caller, request: Request<Bytes>) -> Result<Response<Bytes>, String>;

    /// Opens a watch for the operator. The engine polls the body outside any runtime, with its
    /// [`WakeUp`] as the waker.
    fn watch(&mut self, request: Request<Bytes>) -> Result<Response<Body>, String>;

    /// The changes since the last call, in order, to objects of every kind that are this run's.
    /// They include the effect of each write that `send` has answered. A later change signals the
    /// [`WakeUp`].
    fn changes(&mut self) -> Vec<Change>;

    /// Why `changes` may be incomplete, if it may be. No verdict can rest on such a run.
    fn lost_track(&self) -> Option<String> {
        None
    }

    /// Runs the controllers that the harness plays. Returns when their next timer is due.
    fn run_controllers(&mut self) -> Option<Timestamp>;

    /// Carries out a `pod` step.
    fn move_pod(&mut self, namespace: &str, name: &str, step: &PodStep) -> Result<(), String>;

    /// A fake's server as the caller reaches it, for a request that another thread sends.
    fn server_for(&mut self, _caller: Caller) -> Option<ApiServer> {
        None
    }

    /// A fake's controllers and its time, if they have work, for another thread to run. None run
    /// here until they are returned.
    fn lend_controllers(&mut self) -> Option<(Crew, Timestamp)> {
        None
    }

    fn return_controllers(&mut self, _crew: Crew) {}

    /// The fake behind this cluster, if it is one.
    fn fake(&mut self) -> Option<ApiServer> {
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
    /// The cluster's number in its scenario, where the scenario's own is 0.
    pub index: usize,
    pub seed: u64,
    pub clock: WallClock,
    /// The steps in which a fake's clock moves.
    pub tick: Unit,
    pub wake_up: WakeUp,
    /// What the operator is installed with, beside its CRDs.
    pub installation: Option<&'a Installation>,
    pub webhooks: Option<Arc<webhooks::Webhooks>>,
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
