//! Hands a seed pod its backup, so that the store's credentials never enter a pod.

use std::convert::Infallible;
use std::task::{self, Poll};

use futures::future::BoxFuture;
use http::header::{ALLOW, CONTENT_LENGTH, CONTENT_TYPE};
use http::{HeaderValue, Method, Request, Response, StatusCode, Uri};
use http_body_util::{BodyExt, Full};
use kube::ResourceExt;

use super::decide::admit;
use super::resource::{Phase, Restore};
use crate::kit::{Context, Key};
use crate::outside::Body;

const PREFIX: &str = "/v1/backup/";

/// Serves `GET /v1/backup/NAME?namespace=NAMESPACE&uid=UID`, for as long as that restore is seeding.
///
/// The backup is streamed and never held in memory. If the store fails on the way, the body ends with an error.
/// It uses no cache, so a replica that is not the leader can serve it too.
#[derive(Clone)]
pub struct BackupEndpoint {
    context: Context,
}

impl BackupEndpoint {
    pub(crate) fn new(context: Context) -> Self {
        Self { context }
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
        let (context, (head, _)) = (self.context.clone(), request.into_parts());
        Box::pin(async move { Ok(serve(&context, &head.method, &head.uri).await.unwrap_or_else(refusal)) })
    }
}

/// Where the seed pod of `restore` finds its backup.
pub(super) fn url(base: &str, restore: &Restore) -> String {
    let (Key { namespace, name }, uid) = (Key::of(restore), restore.uid().unwrap_or_default());
    format!("{}{PREFIX}{name}?namespace={namespace}&uid={uid}", base.trim_end_matches('/'))
}

async fn serve(context: &Context, method: &Method, uri: &Uri) -> Result<Response<Body>, (StatusCode, String)> {
    let not_found = |why: &str| (StatusCode::NOT_FOUND, why.to_owned());
    let broken = |why: String| (StatusCode::INTERNAL_SERVER_ERROR, why);
    let name = uri.path().strip_prefix(PREFIX).filter(|name| !name.is_empty());
    let name = name.ok_or_else(|| not_found("no restore name: ask for /v1/backup/NAME?namespace=NAMESPACE&uid=UID"))?;
    if method != Method::GET {
        return Err((StatusCode::METHOD_NOT_ALLOWED, "only GET is served".to_owned()));
    }

    // One answer for an unknown name and for a wrong uid, so that a caller cannot tell which restores exist.
    let unknown = || not_found("no restore has this name, namespace and uid");
    let served = &context.settings.namespaces;
    let namespace = parameter(uri, "namespace").filter(|namespace| served.is_empty() || served.contains(namespace));
    let key = Key::new(namespace.ok_or_else(unknown)?, name);
    let restore = context.kube.get::<Restore>(&key).await;
    let restore = restore.map_err(|error| broken(format!("failed to read the restore: {error}")))?;
    let restore = restore.filter(|restore| restore.uid() == parameter(uri, "uid")).ok_or_else(unknown)?;
    if restore.status.is_finished() || restore.status.phase != Some(Phase::Seeding) {
        return Err(not_found("the restore is not seeding"));
    }

    let location = admit::location(&restore).map_err(broken)?;
    let opened = async { super::backup(context, &key, &location).await?.open().await }.await;
    let (length, body) = opened.map_err(|error| broken(super::unreadable(&location, &error)))?;
    tracing::info!(restore = %key, length, "serving a backup");
    let mut response = Response::new(body);
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/octet-stream"));
    response.headers_mut().extend(length.map(|length| (CONTENT_LENGTH, HeaderValue::from(length))));
    Ok(response)
}

fn parameter(uri: &Uri, name: &str) -> Option<String> {
    let mut pairs = form_urlencoded::parse(uri.query()?.as_bytes());
    pairs.find(|(key, value)| key == name && !value.is_empty()).map(|(_, value)| value.into_owned())
}

fn refusal((status, why): (StatusCode, String)) -> Response<Body> {
    tracing::warn!(%status, why, "a request for a backup was refused");
    let line = why.replace(['\r', '\n'], " ") + "\n";
    let mut response = Response::new(Full::from(line).map_err(|never| match never {}).boxed_unsync());
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("text/plain; charset=utf-8"));
    if status == StatusCode::METHOD_NOT_ALLOWED {
        response.headers_mut().insert(ALLOW, HeaderValue::from_static("GET"));
    }
    response
}
