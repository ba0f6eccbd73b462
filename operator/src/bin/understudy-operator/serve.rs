//! The operator's listeners, and its health and metrics pages.

use std::convert::Infallible;
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Context, Result};
use bytes::Bytes;
use futures::future::{BoxFuture, FutureExt};
use http::{HeaderValue, Request, Response, StatusCode, header::CONTENT_TYPE};
use hyper::{body::Incoming, server::conn::http1};
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tower::{BoxError, Service, ServiceExt, service_fn, util::BoxCloneSyncService};
use understudy_operator::{BackupEndpoint, Operator};

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// Binds `address`, and serves it in the background.
pub async fn start<S, B>(address: SocketAddr, what: &'static str, service: S) -> Result<()>
where
    S: Service<Request<Incoming>, Response = Response<B>, Error: Into<BoxError>, Future: Send>
        + Clone
        + Send
        + 'static,
    B: http_body::Body<Data = Bytes, Error: Into<BoxError>> + Send + 'static,
{
    listen(address, what, move |socket| {
        serve_connection(socket, service.clone())
    })
    .await
}

/// Binds `address`, and serves backups there over TLS in the background.
pub async fn start_backups(address: SocketAddr, endpoint: BackupEndpoint) -> Result<()> {
    let connection = move |socket| {
        let endpoint = endpoint.clone();
        async move {
            match endpoint.accept(socket).await {
                Ok(stream) => serve_connection(stream, endpoint).await,
                Err(error) => tracing::warn!(%error, "a connection for a backup was refused"),
            }
        }
        .boxed()
    };
    listen(address, "backups", connection).await
}

async fn listen(
    address: SocketAddr,
    what: &'static str,
    connection: impl Fn(TcpStream) -> BoxFuture<'static, ()> + Send + 'static,
) -> Result<()> {
    let listener = TcpListener::bind(address)
        .await
        .with_context(|| format!("cannot serve {what} on {address}"))?;
    tracing::info!(what, address = %listener.local_addr()?, "listening");
    tokio::spawn(async move {
        loop {
            let Ok((socket, _)) = listener.accept().await else {
                // Out of descriptors, most likely; some will be freed.
                tokio::time::sleep(Duration::from_millis(100)).await;
                continue;
            };
            tokio::spawn(connection(socket));
        }
    });
    Ok(())
}

/// Answers the HTTP requests of one connection.
fn serve_connection<S, B>(
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    service: S,
) -> BoxFuture<'static, ()>
where
    S: Service<Request<Incoming>, Response = Response<B>, Error: Into<BoxError>, Future: Send>
        + Clone
        + Send
        + 'static,
    B: http_body::Body<Data = Bytes, Error: Into<BoxError>> + Send + 'static,
{
    let service = hyper::service::service_fn(move |request| service.clone().oneshot(request));
    let connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .serve_connection(TokioIo::new(stream), service);
    connection
        .map(|outcome| outcome.unwrap_or_else(|error| tracing::warn!(?error, "a connection broke")))
        .boxed()
}

/// What the health and metrics pages answer from. A replica is ready once it has reached the
/// cluster, leader or not: each one can serve backups.
pub struct Health {
    operator: Operator,
    client: kube::Client,
    ready: AtomicBool,
    leading: AtomicBool,
}

impl Health {
    pub fn new(operator: Operator, client: kube::Client) -> Self {
        Self {
            operator,
            client,
            ready: false.into(),
            leading: false.into(),
        }
    }

    pub fn set_leading(&self) {
        self.leading.store(true, Ordering::Relaxed);
    }

    pub fn service(
        self: Arc<Self>,
    ) -> BoxCloneSyncService<Request<Incoming>, Response<String>, Infallible> {
        BoxCloneSyncService::new(service_fn(move |request: Request<Incoming>| {
            let health = self.clone();
            let uri = request.uri().clone();
            async move { Ok(health.page(uri.path()).await) }
        }))
    }

    async fn page(&self, path: &str) -> Response<String> {
        let (status, text) = match path {
            "/metrics" => return self.metrics(),
            "/readyz" if !self.is_ready().await => (
                StatusCode::SERVICE_UNAVAILABLE,
                "the cluster has not answered\n",
            ),
            "/healthz" | "/readyz" => (StatusCode::OK, "ok\n"),
            _ => (StatusCode::NOT_FOUND, "try /healthz, /readyz or /metrics\n"),
        };
        let mut response = Response::new(text.into());
        *response.status_mut() = status;
        response
    }

    async fn is_ready(&self) -> bool {
        if !self.ready.load(Ordering::Relaxed) {
            let answer =
                tokio::time::timeout(Duration::from_secs(2), self.client.apiserver_version()).await;
            self.ready
                .fetch_or(matches!(answer, Ok(Ok(_))), Ordering::Relaxed);
        }
        self.ready.load(Ordering::Relaxed)
    }

    fn metrics(&self) -> Response<String> {
        let leading = u8::from(self.leading.load(Ordering::Relaxed));
        let mut response = Response::new(format!(
            "# HELP understudy_leader Whether this replica runs the controllers.\n\
             # TYPE understudy_leader gauge\nunderstudy_leader {leading}\n{}",
            self.operator.metrics()
        ));
        response
            .headers_mut()
            .insert(CONTENT_TYPE, HeaderValue::from_static(OPEN_METRICS));
        response
    }
}
