//! The public handle of a server.

mod builder;
mod connection;
mod controller_loop;
#[cfg(feature = "internal")]
mod effects;
#[cfg(feature = "internal")]
mod internal;
mod latency;
mod listener;
mod load;
mod origin;
#[cfg(feature = "internal")]
mod saved;
mod service;

use std::sync::Arc;

pub use builder::{Builder, Controllers};
use bytes::Bytes;
pub use connection::BeforeHandshake;
#[cfg(feature = "internal")]
pub use controller_loop::ControllerApi;
use controller_loop::ControllerLoop;
#[cfg(feature = "internal")]
pub use effects::Effects;
use http::header::CONTENT_TYPE;
use http::{Method, Request, Response};
pub use listener::{Listener, Serving};
use serde_json::Value;

use crate::cluster::Cluster;
use crate::endpoints::body::Body;
use crate::endpoints::{respond, router};
use crate::meta::status::{Result, Status};
use crate::meta::user::User;

/// A fake Kubernetes API server. Clones are cheap and share one cluster.
///
/// It is a [`tower::Service`], so `kube::Client::new(server.clone(), "default")` reaches it with no
/// socket. [`send`](Self::send) needs no runtime at all, and [`listen`](Self::listen) serves it to
/// other processes.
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
    cluster: Cluster,
    /// The cluster's own controllers, if any run.
    driver: Option<Arc<ControllerLoop>>,
}

impl Default for ApiServer {
    fn default() -> Self {
        Self::new()
    }
}

impl std::fmt::Debug for ApiServer {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("ApiServer")
            .field("user", &self.cluster.user.name())
            .finish_non_exhaustive()
    }
}

impl ApiServer {
    /// A fresh cluster on the system's clock, with all controllers.
    pub fn new() -> Self {
        Self::builder()
            .build()
            .expect("only a definition can be refused, and there is none")
    }

    /// Sets up a cluster.
    pub fn builder() -> Builder {
        Builder::default()
    }

    /// A handle whose requests come from `user`, under RBAC. A new server's handle is
    /// [`User::admin`].
    ///
    /// ```
    /// use understudy_apiserver::{ApiServer, Method, User};
    ///
    /// let operator = ApiServer::new().as_user(User::service_account("default", "operator"));
    /// assert_eq!(operator.send(Method::GET, "/api/v1/secrets", None).unwrap_err().code, 403);
    /// ```
    pub fn as_user(&self, user: User) -> Self {
        Self {
            cluster: self.cluster.as_user(user),
            driver: self.driver.clone(),
        }
    }

    /// Answers a request at once, with no runtime. It blocks only while a webhook is called, and so
    /// does a poll of the watch that it returns.
    ///
    /// A request with no token acts as this handle's user. So unless that user is anonymous, a
    /// request gets 403 if its `Host` is not loopback or its `Origin` is not the server itself,
    /// which keeps web pages out.
    pub fn handle(&self, request: Request<Bytes>) -> Response<Body> {
        if !self.cluster.user.is_anonymous()
            && let Err(status) = origin::check(&request)
        {
            return respond::failure(&status);
        }
        self.catch_up();
        self.provide_for(request.uri());
        let response = router::answer(&self.cluster, &request);
        if request.method() != Method::GET {
            self.drive();
        }
        response
    }

    /// Sends JSON and returns the JSON answer. A PATCH is a merge patch.
    pub fn send(&self, method: Method, path: &str, body: Option<&Value>) -> Result<Value> {
        let media_type = if method == Method::PATCH {
            "application/merge-patch+json"
        } else {
            "application/json"
        };
        let body = body
            .map(|body| Bytes::from(body.to_string()))
            .unwrap_or_default();
        let request = Request::builder()
            .method(method)
            .uri(path)
            .header(CONTENT_TYPE, media_type)
            .body(body);
        let response =
            self.handle(request.map_err(|error| Status::bad_request(format!("{path}: {error}")))?);
        let bytes = response
            .body()
            .bytes()
            .ok_or_else(|| Status::bad_request("a watch needs `handle`, not `send`"))?;
        let text = String::from_utf8_lossy(bytes);
        match (response.status().is_success(), text.parse::<Value>()) {
            (true, answer) => Ok(answer.unwrap_or_else(|_| text.into())),
            (false, Ok(status)) => Err(Status::from_json(&status)),
            (false, Err(_)) => Err(Status::generic(response.status().as_u16())),
        }
    }

    /// The latest resourceVersion.
    pub fn revision(&self) -> u64 {
        self.cluster.state().store.revision
    }

    /// Forgets all history: a watch or a page from before now gets 410.
    pub fn compact(&self) {
        self.cluster.change(|state, _| state.store.compact());
    }

    /// A client that reaches this server in process. Call it inside a tokio runtime.
    #[cfg(feature = "kube")]
    pub fn client(&self) -> kube::Client {
        kube::Client::new(self.clone(), "default")
    }
}
