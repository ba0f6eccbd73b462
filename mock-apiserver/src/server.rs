//! The server's handle and its builder.
#![allow(unused_variables, unused_mut)]

use std::convert::Infallible;
use std::sync::Arc;
use std::task::{Context, Poll};

use bytes::Bytes;
use futures::future::BoxFuture;
use http::{Method, Request, Response};
use jiff::Timestamp;
use serde_json::Value;

use crate::error::{Qualified, Result, Status};
use crate::resource::Resource;
use crate::store::{Feed, Object};
use crate::{Body, Clock, User};

/// Which of a cluster's own controllers run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Controllers {
    /// The control plane's, and stand-ins for the scheduler, kubelet and volume provisioner.
    #[default]
    All,
    /// What kube-controller-manager does.
    ControlPlane,
    /// The API server alone.
    None,
}

/// Sets up an [`ApiServer`].
#[derive(Clone, Default)]
pub struct Builder {}

impl Builder {
    /// The seed of uids and generated names.
    pub fn seed(self, seed: u64) -> Self {
        self
    }

    /// The source of time; the system's unless set.
    pub fn clock(self, clock: impl Clock) -> Self {
        self
    }

    /// Which controllers run. They act before the request that gives them work is answered.
    pub fn controllers(self, controllers: Controllers) -> Self {
        self
    }

    /// Installs a CustomResourceDefinition.
    pub fn crd(self, definition: impl Into<Arc<Value>>) -> Self {
        self
    }

    /// Starts the server. Fails if a definition is refused.
    pub fn build(self) -> Result<ApiServer> {
        Ok(ApiServer {})
    }
}

/// A fake Kubernetes API server. Clones share one cluster.
#[derive(Clone)]
pub struct ApiServer {}

impl ApiServer {
    /// A builder.
    pub fn builder() -> Builder {
        Builder::default()
    }

    /// A handle whose requests come from `user`, under RBAC. A new server's handle is [`User::admin`].
    pub fn as_user(&self, user: User) -> Self {
        self.clone()
    }

    /// Answers a request at once, with no runtime.
    pub fn handle(&self, request: Request<Bytes>) -> Response<Body> {
        todo!()
    }

    /// Sends JSON and returns the JSON answer. A PATCH is a merge patch.
    pub fn send(&self, method: Method, path: &str, body: Option<&Value>) -> Result<Value> {
        Err(Status::unimplemented("send"))
    }

    /// Stores an object with its `status`, replacing one of the same name.
    pub fn load(&self, object: &Value) -> Result<Value> {
        Err(Status::unimplemented("load"))
    }

    /// The latest resourceVersion.
    pub fn revision(&self) -> u64 {
        0
    }

    /// Forgets all history: a watch or a page from before now gets 410.
    pub fn compact(&self) {}

    /// Lets the controllers do what is due, and returns when they next have work.
    pub fn tick(&self) -> Option<Timestamp> {
        None
    }
}

#[doc(hidden)]
impl ApiServer {
    pub fn now(&self) -> Timestamp {
        Timestamp::UNIX_EPOCH
    }

    /// A handle whose gets and lists see the cluster as it was at `revision`, and whose watches start there.
    pub fn as_of(&self, revision: u64) -> Self {
        self.clone()
    }

    /// Opens a feed of all later commits.
    pub fn feed(&self) -> Feed {
        Feed {}
    }

    /// Every served resource, the preferred version of each first.
    pub fn resources(&self) -> Vec<Arc<Resource>> {
        Vec::new()
    }

    pub fn resource_of(&self, api_version: &str, kind: &str) -> Option<Arc<Resource>> {
        None
    }

    /// A stored object. The namespace is empty for a cluster-scoped one.
    pub fn object(&self, resource: Qualified<'_>, namespace: &str, name: &str) -> Option<Arc<Object>> {
        None
    }

    /// The stored objects of a resource, by namespace and name. An empty namespace means all.
    pub fn objects(&self, resource: Qualified<'_>, namespace: &str) -> Vec<Arc<Object>> {
        Vec::new()
    }

    /// Every stored object, with its resource in the storage version.
    pub fn everything(&self) -> Vec<(Arc<Resource>, Arc<Object>)> {
        Vec::new()
    }
}

impl<B> tower::Service<Request<B>> for ApiServer
where
    B: http_body::Body<Data = Bytes> + Send + 'static,
    B::Error: std::fmt::Display,
{
    type Response = Response<Body>;
    type Error = Infallible;
    type Future = BoxFuture<'static, Result<Response<Body>, Infallible>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: Request<B>) -> Self::Future {
        todo!()
    }
}
