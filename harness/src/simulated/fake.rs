//! The fake API as a run's cluster, with its controllers stepped by the runner.

use std::sync::Arc;

use bytes::Bytes;
use http::{Request, Response};
use http_body_util::BodyExt;
use jiff::Timestamp;
use serde_json::{Value, json};
use understudy_apiserver::{
    ApiServer, Builder, User,
    controllers::{self, Api, Controllers, PodStep, Roles},
    internal::{self, Commit, Feed},
};

use crate::{
    Body, BoxError, Change, WallClock,
    json::{self, meta},
    memo,
    rig::{Caller, Cluster, Needs},
    scenario::Kubelet,
};

const OPERATOR: &str = "operator";

pub(crate) struct Fake {
    server: ApiServer,
    as_operator: ApiServer,
    feed: Feed,
    controllers: Controllers,
    api: Box<dyn Api>,
    clock: WallClock,
}

impl Fake {
    /// `preloaded` is what the harness made of `needs.crds` and `needs.role`.
    pub fn open(needs: &Needs<'_>, preloaded: &[Arc<Value>]) -> Result<Self, String> {
        let clock = needs.clock.clone();
        let builder = ApiServer::builder().seed(needs.seed).clock(move || clock.now());
        let own_crds = needs.scenario.crds.iter().map(|crd| Arc::new(crd.value.clone()));
        let homeless = needs.role.iter().filter(|role| role["kind"] == "Role" && meta(role, "namespace").is_empty());
        let own_roles = homeless.flat_map(|role| grant(role, Some(&needs.scenario.namespace)));
        let builder = preloaded.iter().cloned().chain(own_crds).chain(own_roles).fold(builder, Builder::object);
        let server = builder.controllers(understudy_apiserver::Controllers::None).build();
        let server = server.map_err(|status| format!("a CRD or the role was refused: {}", status.message))?;
        let as_operator = if needs.role.is_empty() { server.clone() } else { server.as_user(User::new(OPERATOR, &[])) };
        let kubelet = match needs.scenario.kubelet {
            Kubelet::Manual => controllers::Kubelet::Manual,
            _ => controllers::Kubelet::Auto,
        };
        let mut controllers = Controllers::new(Roles { control_plane: true, kubelet });
        let mut api = Box::new(server.controller_api());
        controllers.run(&mut *api, needs.clock.now());
        Ok(Self { feed: server.feed(), server, as_operator, controllers, api, clock: needs.clock.clone() })
    }
}

/// The objects that bind a ClusterRole or a Role to the operator. A Role that names no namespace needs a `home`.
pub(crate) fn grant(role: &Value, home: Option<&str>) -> Vec<Arc<Value>> {
    const RBAC: &str = "rbac.authorization.k8s.io";
    let (kind, name) = (json::text(&role["kind"]), format!("{OPERATOR}:{}", meta(role, "name")));
    let (mut objects, mut metadata) = (Vec::new(), json!({"name": name}));
    if kind == "Role" {
        let Some(namespace) = Some(meta(role, "namespace")).filter(|name| !name.is_empty()).or(home) else {
            return Vec::new();
        };
        objects.push(json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}}));
        metadata["namespace"] = namespace.into();
    }
    let version = format!("{RBAC}/v1");
    objects.push(json!({"apiVersion": version, "kind": kind, "metadata": metadata, "rules": role["rules"]}));
    objects.push(json!({
        "apiVersion": version,
        "kind": format!("{kind}Binding"),
        "metadata": metadata,
        "roleRef": {"apiGroup": RBAC, "kind": kind, "name": name},
        "subjects": [{"apiGroup": RBAC, "kind": "User", "name": OPERATOR}],
    }));
    objects.into_iter().map(Arc::new).collect()
}

/// A commit as a change. The object before an update is left for the runner's copy to fill in.
pub(crate) fn change_of(commit: &Commit) -> Change {
    let object = memo::parsed(&commit.object);
    match commit.change {
        internal::Change::Deleted => Change::new(object, None, commit.time),
        _ => Change::new(None, object, commit.time),
    }
}

impl Cluster for Fake {
    fn send(&mut self, caller: Caller, request: Request<Bytes>) -> Result<Response<Bytes>, String> {
        let server = if caller == Caller::Operator { &self.as_operator } else { &self.server };
        Ok(server.handle(request).map(|body| body.bytes().cloned().unwrap_or_default()))
    }

    fn watch(&mut self, request: Request<Bytes>) -> Result<Response<Body>, String> {
        Ok(self.as_operator.handle(request).map(|body| body.map_err(BoxError::from).boxed_unsync()))
    }

    fn changes(&mut self) -> Vec<Change> {
        self.feed.take().iter().map(|commit| change_of(commit)).collect()
    }

    fn run_controllers(&mut self) -> Option<Timestamp> {
        self.controllers.run(&mut *self.api, self.clock.now());
        self.controllers.deadline()
    }

    fn move_pod(&mut self, namespace: &str, name: &str, step: &PodStep) -> Result<(), String> {
        self.controllers.set_pod(&mut *self.api, self.clock.now(), namespace, name, step)
    }

    fn fake(&self) -> Option<ApiServer> {
        Some(self.server.clone())
    }
}
