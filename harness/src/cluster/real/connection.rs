//! The connection to a real API server.

use std::time::Duration;

use bytes::Bytes;
use http::{Method, Request, Response};
use http_body_util::BodyExt;
use kube::config::{KubeConfigOptions, Kubeconfig};
use serde_json::Value;
use understudy_apiserver::Status;

use crate::{
    cluster::kubeconfig::causes,
    model::{Body, BoxError, json, json_request},
    system::io::wait_for,
};

/// The time limit of a request, which is a little more than the server's own.
const TIMEOUT: Duration = Duration::from_secs(70);

#[derive(Clone)]
pub(super) struct Connection(kube::Client);

impl Connection {
    /// Connects with the kubeconfig's current context, and takes nothing from the environment.
    pub fn open(kubeconfig: Kubeconfig) -> Result<Self, String> {
        let proxied = kubeconfig
            .clusters
            .iter()
            .filter_map(|it| it.cluster.as_ref())
            .any(|it| it.proxy_url.is_some());
        wait_for(async move {
            let config =
                kube::Config::from_custom_kubeconfig(kubeconfig, &KubeConfigOptions::default())
                    .await;
            let mut config = config.map_err(|error| causes(&error))?;
            config.proxy_url = config.proxy_url.filter(|_| proxied);
            // The operator must see each 429 and 503 for itself.
            config.default_retry = false;
            config.read_timeout = None;
            config.connect_timeout = Some(Duration::from_secs(10));
            kube::Client::try_from(config)
                .map(Self)
                .map_err(|error| causes(&error))
        })
    }

    pub async fn stream(self, request: Request<Bytes>) -> Result<Response<Body>, String> {
        let response = tokio::time::timeout(TIMEOUT, self.0.send(request.map(Into::into))).await;
        let response = response
            .map_err(|_| "the API server did not answer")?
            .map_err(|error| causes(&error))?;
        Ok(response.map(|body| body.map_err(BoxError::from).boxed_unsync()))
    }

    /// Sends a request and reads the whole answer. A 404 is passed on only if it is the API
    /// server's own.
    pub async fn fetch(self, request: Request<Bytes>) -> Result<Response<Bytes>, String> {
        let response = self.clone().exchange(request).await?;
        // The server answers for an unknown API group in plain text, and so does a proxy that has
        // lost its way to it.
        let is_plain =
            || json::parse(response.body()).is_none_or(|answer| answer["kind"] != "Status");
        if response.status() == 404 && is_plain() {
            let version = self
                .exchange(self::request(Method::GET, "/version", &Value::Null)?)
                .await?;
            if !version.status().is_success() {
                return Err("something other than the API server answered 404".into());
            }
        }
        Ok(response)
    }

    async fn exchange(self, request: Request<Bytes>) -> Result<Response<Bytes>, String> {
        let (parts, body) = self.stream(request).await?.into_parts();
        let body = tokio::time::timeout(TIMEOUT, body.collect())
            .await
            .map_err(|_| "the answer did not end")?;
        Ok(Response::from_parts(
            parts,
            body.map_err(|error| causes(error.as_ref()))?.to_bytes(),
        ))
    }

    pub fn send(&self, request: Request<Bytes>) -> Result<Response<Bytes>, String> {
        wait_for(self.clone().fetch(request))
    }

    /// Sends a request of the harness's own. A patch is a merge patch, and a failure to connect is
    /// a 503.
    pub fn call(&self, method: Method, path: &str, body: &Value) -> Result<Value, Status> {
        let response = request(method, path, body).and_then(|request| self.send(request));
        let response = response.map_err(|cause| Status::new(503, "ServiceUnavailable", cause))?;
        let answer = json::parse(response.body()).unwrap_or_default();
        match response.status() {
            status if status.is_success() && answer.is_object() => Ok(answer),
            status if status.is_success() => {
                Err(Status::untyped("the answer is not a JSON object"))
            }
            _ if answer["kind"] == "Status" => Err(Status::from_json(&answer)),
            status => Err(Status::generic(status.as_u16())),
        }
    }

    pub fn get(&self, path: &str) -> Result<Value, Status> {
        self.call(Method::GET, path, &Value::Null)
    }

    /// Does what [`call`](Self::call) does, but returns `None` for a 404.
    pub fn call_if_present(
        &self,
        method: Method,
        path: &str,
        body: &Value,
    ) -> Result<Option<Value>, Status> {
        match self.call(method, path, body) {
            Err(status) if status.code == 404 => Ok(None),
            answer => answer.map(Some),
        }
    }

    pub fn find(&self, path: &str) -> Result<Option<Value>, Status> {
        self.call_if_present(Method::GET, path, &Value::Null)
    }
}

pub(super) fn request(method: Method, path: &str, body: &Value) -> Result<Request<Bytes>, String> {
    let body = Some(body).filter(|body| !body.is_null());
    json_request("understudy", method, path, body).map_err(|error| error.to_string())
}
