//! Scylla's REST API, as `api/api-doc/storage_service.json` describes it.

use std::net::SocketAddr;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use http::{Method, Request, Response};
use http_body_util::{BodyExt, Empty};
use hyper_util::client::legacy::{Client, connect::HttpConnector};
use hyper_util::rt::TokioExecutor;
use serde::{Deserialize, de::DeserializeOwned};
use tokio::time::timeout;

/// The time limit of a read. Two reads fit in a probe's time limit.
const READ_LIMIT: Duration = Duration::from_secs(4);
/// The time limit of a drain, which leaves Scylla some of the pod's grace period to end in.
const DRAIN_LIMIT: Duration = Duration::from_mins(10);

/// A node's operation mode.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
#[serde(rename_all = "UPPERCASE")]
pub(super) enum Mode {
    Normal,
    Leaving,
    Decommissioned,
    Drained,
    /// Starting, joining and the like, whose names differ between versions.
    #[serde(other)]
    Other,
}

#[derive(Clone)]
pub(super) struct Rest {
    address: SocketAddr,
    client: Client<HttpConnector, Empty<Bytes>>,
}

impl Rest {
    pub(super) fn at(address: SocketAddr) -> Self {
        Self {
            address,
            client: Client::builder(TokioExecutor::new())
                .pool_max_idle_per_host(0)
                .build_http(),
        }
    }

    /// Whether the REST API gives any answer. Early in Scylla's start, the routes of the storage
    /// service are not there yet.
    pub(super) async fn answers(&self) -> bool {
        matches!(
            timeout(READ_LIMIT, self.send(Method::GET, "operation_mode")).await,
            Ok(Ok(_))
        )
    }

    pub(super) async fn mode(&self) -> Result<Mode> {
        self.read("operation_mode").await
    }

    pub(super) async fn serves_clients(&self) -> Result<bool> {
        self.read("native_transport").await
    }

    /// The addresses of the ring's nodes, up or down, in order.
    pub(super) async fn ring(&self) -> Result<Vec<String>> {
        #[derive(Deserialize)]
        struct Host {
            key: String,
        }
        let mut addresses: Vec<_> = self
            .read::<Vec<Host>>("host_id")
            .await?
            .into_iter()
            .map(|host| host.key)
            .collect();
        addresses.sort();
        Ok(addresses)
    }

    /// Takes the node out of the ring. Returns when all data has been streamed away, which can take
    /// days.
    pub(super) async fn decommission(&self) -> Result<()> {
        self.call(Method::POST, "decommission").await.map(drop)
    }

    pub(super) async fn drain(&self) -> Result<()> {
        timeout(DRAIN_LIMIT, self.call(Method::POST, "drain"))
            .await
            .context("the drain takes too long")?
            .map(drop)
    }

    async fn read<T: DeserializeOwned>(&self, route: &str) -> Result<T> {
        let body = timeout(READ_LIMIT, self.call(Method::GET, route))
            .await
            .context("Scylla does not answer")??;
        serde_json::from_slice(&body)
            .with_context(|| format!("cannot read Scylla's answer to {route}"))
    }

    async fn call(&self, method: Method, route: &str) -> Result<Bytes> {
        let (head, body) = self
            .send(method, route)
            .await
            .context("Scylla does not answer")?
            .into_parts();
        ensure!(
            head.status.is_success(),
            "Scylla answers {route} with {}: {}",
            head.status,
            String::from_utf8_lossy(&body)
        );
        Ok(body)
    }

    async fn send(&self, method: Method, route: &str) -> Result<Response<Bytes>> {
        let url = format!("http://{}/storage_service/{route}", self.address);
        let request = Request::builder()
            .method(method)
            .uri(url)
            .body(Empty::new())?;
        let (head, body) = self.client.request(request).await?.into_parts();
        Ok(Response::from_parts(head, body.collect().await?.to_bytes()))
    }
}
