//! The handle of a server, and the state that its clones share.

mod builder;
mod drive;
mod effects;
mod listener;
mod load;
mod origin;
mod service;

use std::sync::{Arc, OnceLock};
use std::task::Waker;

pub use builder::{Builder, Controllers};
use bytes::Bytes;
pub use drive::ControllerApi;
pub use effects::Effects;
use http::header::CONTENT_TYPE;
use http::{Method, Request, Response};
use jiff::Timestamp;
pub use listener::Listener;
use parking_lot::{Mutex, ReentrantMutex, RwLock, RwLockReadGuard};
use serde_json::Value;

use crate::auth::Tokens;
use crate::error::{Qualified, Result, Status};
use crate::random::Random;
use crate::registry::Registry;
use crate::resource::{Resource, split_api_version};
use crate::store::{Feed, Object, Store};
use crate::webhook::ServiceMap;
use crate::{Body, Clock, User, respond, router};

/// A fake Kubernetes API server. Clones are cheap and share one cluster.
///
/// It is a [`tower::Service`], so `kube::Client::new(server.clone(), "default")` reaches it with no socket.
/// [`send`](Self::send) needs no runtime at all, and [`listen`](Self::listen) serves it to other processes.
///
/// ```
/// use serde_json::json;
/// use understudy_apiserver::{ApiServer, Method};
///
/// let server = ApiServer::new();
/// let maps = "/api/v1/namespaces/default/configmaps";
/// server.send(Method::POST, maps, Some(&json!({"metadata": {"name": "a"}})))?;
///
/// let refusal = server.send(Method::POST, maps, Some(&json!({"metadata": {"name": "a"}}))).unwrap_err();
/// assert_eq!((refusal.code, refusal.reason.as_str()), (409, "AlreadyExists"));
/// # Ok::<(), understudy_apiserver::Status>(())
/// ```
#[derive(Clone)]
pub struct ApiServer {
    pub(crate) shared: Arc<Shared>,
    pub(crate) user: User,
    pub(crate) as_of: Option<u64>,
}

pub(crate) struct Shared {
    state: RwLock<State>,
    pub clock: Arc<dyn Clock>,
    pub random: Random,
    pub tokens: RwLock<Tokens>,
    /// Part of the key that signs service account tokens, once the server is open to other processes.
    pub secret: OnceLock<String>,
    pub services: ServiceMap,
    /// Held from allocation to commit by the kinds that allocate.
    pub allocating: ReentrantMutex<()>,
    /// Held while the registry is brought in line with the stored definitions.
    pub defining: Mutex<()>,
    driver: Option<drive::Driver>,
}

pub(crate) struct State {
    pub store: Store,
    pub registry: Registry,
}

impl Default for ApiServer {
    fn default() -> Self {
        Self::new()
    }
}

impl std::fmt::Debug for ApiServer {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("ApiServer").field("user", &self.user.name()).finish_non_exhaustive()
    }
}

impl ApiServer {
    /// A fresh cluster on the system's clock, with all controllers.
    pub fn new() -> Self {
        Self::builder().build().expect("only a definition can be refused, and there is none")
    }

    /// Sets up a cluster.
    pub fn builder() -> Builder {
        Builder::default()
    }

    /// A handle whose requests come from `user`, under RBAC. A new server's handle is [`User::admin`].
    ///
    /// ```
    /// use understudy_apiserver::{ApiServer, Method, User};
    ///
    /// let operator = ApiServer::new().as_user(User::service_account("default", "operator"));
    /// assert_eq!(operator.send(Method::GET, "/api/v1/secrets", None).unwrap_err().code, 403);
    /// ```
    pub fn as_user(&self, user: User) -> Self {
        Self { shared: self.shared.clone(), user, as_of: self.as_of }
    }

    /// Answers a request at once, with no runtime. It blocks only while an admission webhook is called.
    ///
    /// A request with no token acts as this handle's user. So unless that user is anonymous, a request gets 403 if its
    /// `Host` is not loopback or its `Origin` is not the server itself, which keeps web pages out.
    pub fn handle(&self, request: Request<Bytes>) -> Response<Body> {
        if !self.user.is_anonymous()
            && let Err(status) = origin::check(&request)
        {
            return respond::failure(&status);
        }
        self.catch_up();
        let response = router::answer(self, &request);
        if request.method() != Method::GET {
            self.drive();
        }
        response
    }

    /// Sends JSON and returns the JSON answer. A PATCH is a merge patch.
    pub fn send(&self, method: Method, path: &str, body: Option<&Value>) -> Result<Value> {
        let media_type = if method == Method::PATCH { "application/merge-patch+json" } else { "application/json" };
        let body = body.map(|body| Bytes::from(body.to_string())).unwrap_or_default();
        let request = Request::builder().method(method).uri(path).header(CONTENT_TYPE, media_type).body(body);
        let response = self.handle(request.map_err(|error| Status::bad_request(format!("{path}: {error}")))?);
        let bytes = response.body().bytes().ok_or_else(|| Status::bad_request("a watch needs `handle`, not `send`"))?;
        let text = String::from_utf8_lossy(bytes);
        match (response.status().is_success(), text.parse::<Value>()) {
            (true, answer) => Ok(answer.unwrap_or_else(|_| text.into())),
            (false, Ok(status)) => Err(Status::from_json(&status)),
            (false, Err(_)) => Err(Status::generic(response.status().as_u16())),
        }
    }

    /// The latest resourceVersion.
    pub fn revision(&self) -> u64 {
        self.state().store.revision
    }

    /// Forgets all history: a watch or a page from before now gets 410.
    pub fn compact(&self) {
        self.change(|state, _| state.store.compact());
    }

    /// A client that reaches this server in process. Call it inside a tokio runtime.
    #[cfg(feature = "kube")]
    pub fn client(&self) -> kube::Client {
        kube::Client::new(self.clone(), "default")
    }

    pub(crate) fn state(&self) -> RwLockReadGuard<'_, State> {
        self.shared.state.read()
    }

    /// Changes the state, and wakes the collected watchers once the lock is free for them.
    pub(crate) fn change<T>(&self, change: impl FnOnce(&mut State, &mut Vec<Waker>) -> T) -> T {
        let mut wakers = Vec::new();
        let result = change(&mut self.shared.state.write(), &mut wakers);
        wakers.into_iter().for_each(Waker::wake);
        result
    }
}

#[doc(hidden)]
impl ApiServer {
    pub fn now(&self) -> Timestamp {
        self.shared.clock.now()
    }

    /// A handle whose gets and lists see the cluster as it was at `revision`, and whose watches start there.
    pub fn as_of(&self, revision: u64) -> Self {
        Self { as_of: Some(revision), ..self.clone() }
    }

    /// Opens a feed of all later commits.
    pub fn feed(&self) -> Feed {
        self.change(|state, _| state.store.feed())
    }

    /// Every served resource, the preferred version of each first.
    pub fn resources(&self) -> Vec<Arc<Resource>> {
        self.state().registry.all().map(|target| target.resource.clone()).collect()
    }

    pub fn resource_of(&self, api_version: &str, kind: &str) -> Option<Arc<Resource>> {
        let (group, version) = split_api_version(api_version);
        let state = self.state();
        let mut resources = state.registry.in_group(group).map(|target| &target.resource);
        resources.find(|resource| resource.version == version && resource.kind == kind).cloned()
    }

    /// A stored object. The namespace is empty for a cluster-scoped one.
    pub fn object(&self, resource: Qualified<'_>, namespace: &str, name: &str) -> Option<Arc<Object>> {
        self.state().store.get(stored_as(resource), namespace, name).cloned()
    }

    /// The stored objects of a resource, by namespace and name. An empty namespace means all.
    pub fn objects(&self, resource: Qualified<'_>, namespace: &str) -> Vec<Arc<Object>> {
        self.state().store.range(stored_as(resource), namespace).cloned().collect()
    }

    /// Every stored object, with its resource in the storage version.
    pub fn everything(&self) -> Vec<(Arc<Resource>, Arc<Object>)> {
        everything(&self.state().store)
    }
}

fn everything(store: &Store) -> Vec<(Arc<Resource>, Arc<Object>)> {
    let mut all = Vec::new();
    for collection in store.collections() {
        all.extend(collection.range("", "").map(|object| (collection.resource.clone(), object.clone())));
    }
    all
}

fn stored_as(resource: Qualified<'_>) -> Qualified<'_> {
    if resource.group == "events.k8s.io" { Qualified::new("", resource.name) } else { resource }
}
