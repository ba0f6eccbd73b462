//! The [`Cluster`] that one run gets on a real cluster.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::{Duration, Instant},
};

use bytes::Bytes;
use http::{Request, Response};
use jiff::Timestamp;
use serde_json::json;
use understudy_apiserver::internal::controllers::{Controllers, PodStep};

use super::{
    locks::{LEASES, keep_alive},
    pending_work::{self, Work},
    policy::Policy,
    view::View,
};
use crate::{
    cluster::{Caller, Cluster},
    model::{Body, Change, json::meta},
    system::{
        io::Task,
        undo::{self, Undo},
    },
};

/// How long kube-controller-manager gets for a write before the run stops expecting it.
const PATIENCE: Duration = Duration::from_secs(12);
/// How often a run checks whether kube-controller-manager has caught up.
const IDLE_CHECK_PERIOD: Duration = Duration::from_millis(500);

pub(super) struct Session {
    pub view: View,
    /// Who the operator's requests come from, if it has a role.
    pub operator: Option<String>,
    /// The controllers that the harness plays, or `None` where the cluster's own kubelet runs the
    /// pods.
    pub controllers: Option<Controllers>,
    pub manager: Option<Manager>,
    /// The policy that holds back kube-controller-manager until all `given` objects exist.
    pub setting_up: Option<Policy>,
    /// A heartbeat for each of the run's Nodes, on a cluster whose node controller would take
    /// silent Nodes for dead.
    pub heartbeats: Option<BTreeMap<String, Task>>,
    pub _node_policy: Option<Policy>,
    pub _undo: Undo,
}

/// The cluster's own kube-controller-manager.
pub(super) struct Manager {
    /// When the garbage collector, which looks for new CRDs only now and then, will know the run's.
    informed: Instant,
    /// The view's revision when the manager was last found idle, and when it next has work.
    idle: Option<(u64, Option<Timestamp>)>,
    /// Writes that were due, and that the manager would not or could not make.
    declined: BTreeSet<String>,
}

impl Manager {
    pub fn new(informed: Instant) -> Self {
        Self {
            informed,
            idle: None,
            declined: BTreeSet::new(),
        }
    }

    fn is_idle(&mut self, view: &mut View, waiting_since: Instant) -> bool {
        let unchanged = |(revision, next): (u64, Option<Timestamp>)| {
            revision == view.revision && next.is_none_or(|next| next > Timestamp::now())
        };
        if self.idle.is_some_and(unchanged) {
            return true;
        }
        let Work {
            due,
            collections,
            next,
        } = pending_work::outstanding(view);
        if !due.is_subset(&self.declined) && waiting_since.elapsed() < PATIENCE {
            if Instant::now() < self.informed && waiting_since.elapsed() >= IDLE_CHECK_PERIOD {
                // Waiting for the collector's next discovery would outlast the operator's timeouts.
                collections
                    .into_iter()
                    .for_each(|request| drop(view.request(request, None)));
            }
            return false;
        }
        self.declined.extend(due);
        self.idle = Some((view.revision, next));
        true
    }
}

impl Session {
    fn update_heartbeat(&mut self, change: &Change) {
        let Some(heartbeats) = &mut self.heartbeats else {
            return;
        };
        let node = change.object();
        let tenant = &self.view.tenant;
        let name = tenant.names.node(meta(node, "name"));
        if change.new.is_none() {
            heartbeats.remove(&name);
        } else if change.old.is_none() {
            let lease = json!({"metadata": {"name": name, "namespace": "kube-node-lease"}});
            let _ = tenant.created.create(&LEASES, &lease);
            let beat = keep_alive(
                tenant.created.connection.clone(),
                LEASES.path("kube-node-lease", &name),
            );
            heartbeats.insert(name, beat);
        }
    }
}

impl Cluster for Session {
    fn send(&mut self, caller: Caller, request: Request<Bytes>) -> Result<Response<Bytes>, String> {
        self.view.request(
            request,
            self.operator
                .as_deref()
                .filter(|_| caller == Caller::Operator),
        )
    }

    fn watch(&mut self, request: Request<Bytes>) -> Result<Response<Body>, String> {
        self.view
            .tenant
            .clone()
            .watch(request, self.operator.as_deref())
    }

    fn changes(&mut self) -> Vec<Change> {
        self.view.await_watches();
        self.view.catch_up();
        let changes = std::mem::take(&mut self.view.for_engine);
        for change in changes
            .iter()
            .filter(|change| change.kind() == "Node" && change.object()["apiVersion"] == "v1")
        {
            self.update_heartbeat(change);
        }
        changes
    }

    fn lost_track(&self) -> Option<String> {
        self.view.inbox.gap.get().cloned()
    }

    /// Runs the controllers, and returns only when the cluster's own have caught up too, as the
    /// fake's have.
    fn run_controllers(&mut self) -> Option<Timestamp> {
        self.setting_up = None;
        let start = Instant::now();
        while !undo::is_stopping() {
            if let Some(controllers) = &mut self.controllers {
                controllers.run(&mut self.view, Timestamp::now());
            } else {
                self.view.catch_up();
            }
            if self
                .manager
                .as_mut()
                .is_none_or(|manager| manager.is_idle(&mut self.view, start))
            {
                break;
            }
            self.view.inbox.wait(IDLE_CHECK_PERIOD);
        }
        self.controllers.as_ref()?.deadline()
    }

    fn move_pod(&mut self, namespace: &str, name: &str, step: &PodStep) -> Result<(), String> {
        let controllers = self
            .controllers
            .as_mut()
            .ok_or("with `kubelet: real`, only the kubelet moves pods")?;
        controllers.set_pod(&mut self.view, Timestamp::now(), namespace, name, step)
    }
}
