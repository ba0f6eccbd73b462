//! Hands a seed pod its backup, so that the store's credentials never enter a pod.

use std::convert::Infallible;
use std::task::{self, Poll};
use std::time::Duration;

use futures::future::BoxFuture;
use http::header::{ALLOW, AUTHORIZATION, CONTENT_LENGTH, CONTENT_TYPE};
use http::request::Parts;
use http::{HeaderValue, Method, Request, Response, StatusCode, Uri};
use http_body_util::{BodyExt, Full};
use kube::ResourceExt;
use rustls::server::Acceptor;
use tokio::net::TcpStream;
use tokio_rustls::LazyConfigAcceptor;
use tokio_rustls::server::TlsStream;
use tower::BoxError;

use super::backup;
use super::credentials::{self, Credentials};
use super::resource::{Phase, Restore};
use crate::kit::{self, Context, Key};
use crate::outside::Body;

const PREFIX: &str = "/v1/backup/";
const HANDSHAKE_LIMIT: Duration = Duration::from_secs(30);

/// Serves `GET /v1/backup/NAME?namespace=NAMESPACE&uid=UID` to the holder of the seed pod's login,
/// for as long as that restore is seeding. Seed pods speak TLS, so a server passes each connection
/// through [`accept`](Self::accept) first.
///
/// The backup is streamed and never held in memory. If the store fails on the way, or gives other
/// bytes than those that were proven, the body ends with an error. It uses no cache, so a replica
/// that is not the leader can serve too.
#[derive(Clone)]
pub struct BackupEndpoint {
    context: Context,
}

impl BackupEndpoint {
    pub(crate) fn new(context: Context) -> Self {
        Self { context }
    }

    /// Performs the TLS handshake, with the certificate of the restore whose name the client asks
    /// for.
    pub async fn accept(&self, socket: TcpStream) -> Result<TlsStream<TcpStream>, BoxError> {
        let handshake = async {
            let start = LazyConfigAcceptor::new(Acceptor::default(), socket).await?;
            let key = start
                .client_hello()
                .server_name()
                .and_then(credentials::restore_of);
            let key = key.ok_or("the client names no restore")?;
            let restore = find(&self.context, &key)
                .await?
                .ok_or("the client names an unknown restore")?;
            let credentials = Credentials::read(&self.context, &restore)
                .await?
                .ok_or("the restore has no seed pod")?;
            let config = credentials.server_config()?;
            Ok::<_, BoxError>(start.into_stream(config.into()).await?)
        };
        tokio::time::timeout(HANDSHAKE_LIMIT, handshake).await?
    }
}

impl<B> tower::Service<Request<B>> for BackupEndpoint {
    type Response = Response<Body>;
    type Error = Infallible;
    type Future = BoxFuture<'static, Result<Response<Body>, Infallible>>;

    fn poll_ready(&mut self, _: &mut task::Context<'_>) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: Request<B>) -> Self::Future {
        let context = self.context.clone();
        let (head, _) = request.into_parts();
        Box::pin(async move { Ok(serve(&context, &head).await.unwrap_or_else(refusal)) })
    }
}

/// What the seed pod of `restore` asks for.
pub(super) fn url(port: u16, restore: &Restore) -> String {
    let key = Key::of(restore);
    let host = credentials::server_name(&key);
    let uid = restore.uid().unwrap_or_default();
    format!(
        "https://{host}:{port}{PREFIX}{}?namespace={}&uid={uid}",
        key.name, key.namespace
    )
}

/// The restore at `key`, if the operator serves its namespace.
async fn find(context: &Context, key: &Key) -> kit::Result<Option<Restore>> {
    let served = &context.settings.namespaces;
    if served.is_empty() || served.contains(&key.namespace) {
        context.kube.get(key).await
    } else {
        Ok(None)
    }
}

async fn serve(context: &Context, request: &Parts) -> Result<Response<Body>, (StatusCode, String)> {
    let Parts {
        method,
        uri,
        headers,
        ..
    } = request;
    let not_found = |why: &str| (StatusCode::NOT_FOUND, why.to_owned());
    let broken = |why: String| (StatusCode::INTERNAL_SERVER_ERROR, why);
    let name = uri
        .path()
        .strip_prefix(PREFIX)
        .filter(|name| !name.is_empty());
    let name = name.ok_or_else(|| {
        not_found("no restore name: ask for /v1/backup/NAME?namespace=NAMESPACE&uid=UID")
    })?;
    if method != Method::GET {
        return Err((
            StatusCode::METHOD_NOT_ALLOWED,
            "only GET is served".to_owned(),
        ));
    }

    // One answer for an unknown name and for a wrong uid, so that a caller cannot tell which
    // restores exist.
    let unknown = || not_found("no restore has this name, namespace and uid");
    let key = Key::new(parameter(uri, "namespace").ok_or_else(unknown)?, name);
    let restore = find(context, &key).await;
    let restore =
        restore.map_err(|error| broken(format!("failed to read the restore: {error}")))?;
    let restore = restore
        .filter(|restore| restore.uid() == parameter(uri, "uid"))
        .ok_or_else(unknown)?;
    if restore.status.is_finished() || restore.status.phase != Some(Phase::Seeding) {
        return Err(not_found("the restore is not seeding"));
    }

    let credentials = Credentials::read(context, &restore).await;
    let credentials = credentials
        .map_err(|error| broken(format!("failed to read the seed pod's secret: {error}")))?;
    if !credentials
        .zip(headers.get(AUTHORIZATION))
        .is_some_and(|(ours, shown)| ours.admits(shown.as_bytes()))
    {
        return Err((
            StatusCode::FORBIDDEN,
            "the backup is served only for the seed pod's login".to_owned(),
        ));
    }

    let proven = restore
        .status
        .backup
        .as_ref()
        .ok_or_else(|| not_found("the backup has not been checked"))?;
    let body = backup::open(context, &restore, proven)
        .await
        .map_err(broken)?;
    tracing::info!(restore = %key, length = proven.size, "serving a backup");
    let mut response = Response::new(body);
    response.headers_mut().insert(
        CONTENT_TYPE,
        HeaderValue::from_static("application/octet-stream"),
    );
    response
        .headers_mut()
        .insert(CONTENT_LENGTH, HeaderValue::from(proven.size));
    Ok(response)
}

fn parameter(uri: &Uri, name: &str) -> Option<String> {
    let mut pairs = form_urlencoded::parse(uri.query()?.as_bytes());
    pairs
        .find(|(key, value)| key == name && !value.is_empty())
        .map(|(_, value)| value.into_owned())
}

fn refusal((status, why): (StatusCode, String)) -> Response<Body> {
    tracing::warn!(%status, why, "a request for a backup was refused");
    let line = why.replace(['\r', '\n'], " ") + "\n";
    let mut response = Response::new(
        Full::from(line)
            .map_err(|never| match never {})
            .boxed_unsync(),
    );
    *response.status_mut() = status;
    response.headers_mut().insert(
        CONTENT_TYPE,
        HeaderValue::from_static("text/plain; charset=utf-8"),
    );
    if status == StatusCode::METHOD_NOT_ALLOWED {
        response
            .headers_mut()
            .insert(ALLOW, HeaderValue::from_static("GET"));
    }
    response
}
