//! What the operator's wiring gets each time the operator starts.

use std::{collections::BTreeMap, sync::Arc};

use bytes::Bytes;
use futures::{FutureExt, future::BoxFuture};
use http::{Request, Response};
use http_body_util::BodyExt;
use parking_lot::Mutex;
use serde_json::Value;
use tokio::runtime::Handle;

use super::{
    Service, Transport,
    gate::{Destination, Gate},
    logs::Logs,
    termination::Termination,
};
use crate::model::{Body, BoxError, WallClock, stand_in::StandIn};

type Handler = Arc<dyn Fn(Request<Bytes>) -> BoxFuture<'static, Response<Body>> + Send + Sync>;

/// An endpoint of the operator, with the runtime that serves it.
#[derive(Clone)]
pub(crate) struct Endpoint {
    pub runtime: Handle,
    pub handler: Handler,
}

/// Everything outside the operator, for one of its lives. After a crash, the operator gets a new
/// one.
#[derive(Clone)]
pub struct World {
    pub(crate) gate: Arc<Gate>,
    /// The number of this life among all of the run, from 1.
    pub(crate) life: u64,
    pub(crate) replica: Option<usize>,
    pub(crate) namespace: String,
    /// What a command that has manifests gets from its pod.
    pub(crate) container: Option<Arc<crate::install::Container>>,
    pub(crate) settings: Arc<Value>,
    pub(crate) clock: WallClock,
    pub(crate) random: Random,
    /// The names of the scenario's further clusters. The first of them has index 1.
    pub(crate) clusters: Arc<[String]>,
    /// The names of the mocks and stand-ins.
    pub(crate) services: Arc<[String]>,
    pub(crate) endpoints: Arc<Mutex<BTreeMap<String, Endpoint>>>,
    pub(crate) logs: Logs,
    /// The shell command that a step has put in place of the operator's own.
    pub(crate) command: Option<Arc<str>>,
    pub(crate) termination: Termination,
}

impl World {
    /// A client for the cluster, whose default namespace is the scenario's.
    #[cfg(feature = "kube")]
    pub fn client(&self) -> kube::Client {
        kube::Client::new(self.api(), self.namespace())
    }

    /// A client for the API server at `server`, a URL from one of CEL's `kubeconfig(NAME)`.
    /// With any other URL, every request fails to connect.
    #[cfg(feature = "kube")]
    pub fn client_for(&self, server: &str) -> kube::Client {
        kube::Client::new(self.api_for(server), "default")
    }

    /// The cluster as a tower service, from which any version of kube makes a client:
    /// `Client::new(world.api(), world.namespace())`.
    pub fn api(&self) -> Transport {
        self.transport(Destination::Cluster(0))
    }

    /// The scenario's namespace.
    pub fn namespace(&self) -> &str {
        &self.namespace
    }

    /// The API server at `server`, a URL from one of CEL's `kubeconfig(NAME)`, as a tower service.
    /// With any other URL, every request fails to connect.
    pub fn api_for(&self, server: &str) -> Transport {
        let known = self
            .clusters
            .iter()
            .position(|name| server_url(name) == server.trim_end_matches('/'));
        let to = known.map_or(Destination::Nowhere, |index| {
            Destination::Cluster(index + 1)
        });
        self.transport(to)
    }

    /// The scenario's `settings`, or the `with` of the step that started the operator. `{}` when
    /// there are none.
    pub fn settings(&self) -> &Value {
        &self.settings
    }

    /// Which replica this is, from 1, if the scenario has `replicas: 2`. The operator must then
    /// elect a leader on a Lease, and end with an error when it loses the lead.
    pub fn replica(&self) -> Option<usize> {
        self.replica
    }

    /// The time of day, which follows virtual time.
    pub fn clock(&self) -> WallClock {
        self.clock.clone()
    }

    /// Random numbers that follow from the seed, and differ in each life of the operator.
    pub fn random(&self) -> Random {
        self.random.clone()
    }

    /// A future that completes when a step stops the operator with `signal: term`. An operator that
    /// has asked for it gets 30 s to end by itself. Any other is ended at once.
    pub fn terminated(&self) -> impl Future<Output = ()> + Send + Sync + use<> {
        self.termination.handle()
    }

    /// An HTTP transport to the mocks and stand-ins, each at `http://NAME.mock.test`.
    pub fn http(&self) -> Transport {
        self.transport(Destination::Outside)
    }

    /// A handle to the stand-in that was registered under `name` with
    /// [`Harness::stand_in`](crate::api::Harness::stand_in).
    pub fn service<S: StandIn>(&self, name: &str) -> Service<S> {
        Service::new(name, self.gate.clone())
    }

    /// Offers an HTTP endpoint to `call: NAME` steps, for as long as this life of the operator
    /// lasts.
    ///
    /// # Panics
    /// Outside the operator's runtime.
    pub fn serve<F, B>(
        &self,
        name: &str,
        handler: impl Fn(Request<Bytes>) -> F + Send + Sync + 'static,
    ) where
        F: Future<Output = Response<B>> + Send + 'static,
        B: http_body::Body<Data = Bytes, Error: Into<BoxError>> + Send + 'static,
    {
        let boxed =
            |response: Response<B>| response.map(|body| body.map_err(Into::into).boxed_unsync());
        let handler: Handler = Arc::new(move |request| handler(request).map(boxed).boxed());
        self.endpoints.lock().insert(
            name.to_owned(),
            Endpoint {
                runtime: Handle::current(),
                handler,
            },
        );
    }

    pub(crate) fn transport(&self, to: Destination) -> Transport {
        Transport {
            gate: self.gate.clone(),
            to,
        }
    }
}

/// Where an in-process operator finds a further cluster.
pub(crate) fn server_url(cluster: &str) -> String {
    format!("https://{cluster}.cluster.test")
}

/// Where an in-process operator finds a mock or a stand-in.
pub(crate) fn service_url(service: &str) -> String {
    format!("http://{service}.mock.test")
}

/// A seeded source of random numbers. Its clones draw from one sequence.
#[derive(Clone)]
pub struct Random(Arc<Mutex<fastrand::Rng>>);

impl Random {
    pub(crate) fn with_seed(seed: u64) -> Self {
        Self(Arc::new(Mutex::new(fastrand::Rng::with_seed(seed))))
    }

    /// The next number.
    pub fn u64(&self) -> u64 {
        self.0.lock().u64(..)
    }

    /// Fills `bytes` with the next numbers.
    pub fn fill(&self, bytes: &mut [u8]) {
        self.0.lock().fill(bytes);
    }
}
