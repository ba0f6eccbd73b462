//! The server as a tower service.

use std::convert::Infallible;
use std::fmt::Display;
use std::pin::pin;
use std::task::{Context, Poll};

use bytes::Bytes;
use futures::channel::oneshot;
use futures::future::BoxFuture;
use http::{Method, Request, Response};
use http_body_util::BodyExt;

use super::ApiServer;
use crate::admission;
use crate::endpoints::body::Body;
use crate::endpoints::respond;
use crate::meta::BODY_LIMIT;
use crate::meta::status::{Result, Status};

/// How much of an oversize body is read and thrown away, so that a client that sends it all first
/// gets the answer.
const DRAIN_LIMIT: usize = 64 << 20;

impl<B> tower::Service<Request<B>> for ApiServer
where
    B: http_body::Body<Data = Bytes> + Send + 'static,
    B::Error: Display,
{
    type Response = Response<Body>;
    type Error = Infallible;
    type Future = BoxFuture<'static, Result<Response<Body>, Infallible>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: Request<B>) -> Self::Future {
        let server = self.clone();
        Box::pin(async move { Ok(server.answer(request).await) })
    }
}

impl ApiServer {
    pub(crate) async fn answer<B>(self, request: Request<B>) -> Response<Body>
    where
        B: http_body::Body<Data = Bytes>,
        B::Error: Display,
    {
        let (head, body) = request.into_parts();
        let request = match read(body).await {
            Ok(body) => Request::from_parts(head, body),
            Err(status) => return respond::failure(&status),
        };
        // A webhook may be served by the runtime that polls this future, so it must not be waited
        // for here. Nor must a slow commit, whose watch events that runtime sends.
        if !self.may_call_webhook(&request) && self.cluster.commit_delay.is_none() {
            return self.handle(request);
        }
        let answer = off_thread(move || self.handle(request).map(Body::never_blocking)).await;
        answer.unwrap_or_else(|| {
            respond::failure(&Status::internal(
                "the request's thread ended without an answer",
            ))
        })
    }

    fn may_call_webhook(&self, request: &Request<Bytes>) -> bool {
        let writes = request.method() != Method::GET;
        if writes && admission::any_configured(&self.cluster) {
            return true;
        }
        let group = request.uri().path().split('/').nth(2);
        let state = self.cluster.state();
        let mut definitions = state.registry.custom.values();
        // Any write may wake a controller that deletes a custom resource.
        definitions.any(|definition| {
            let target = &definition.storage;
            target.has_conversion_webhook() && (writes || group == Some(&target.storage.group))
        })
    }
}

/// Reads a body up to just past the limit; the pipeline refuses it in its turn.
async fn read<B>(body: B) -> Result<Bytes>
where
    B: http_body::Body<Data = Bytes>,
    B::Error: Display,
{
    let mut body = pin!(body);
    let mut chunks = Vec::new();
    let mut size = 0;
    while size <= DRAIN_LIMIT {
        let Some(frame) = body.frame().await else {
            break;
        };
        let frame = frame
            .map_err(|error| Status::bad_request(format!("the body cannot be read: {error}")))?;
        let chunk = frame.into_data().unwrap_or_default();
        let kept = size <= BODY_LIMIT;
        size += chunk.len();
        chunks.extend(kept.then_some(chunk));
    }
    Ok(if chunks.len() == 1 {
        chunks.swap_remove(0)
    } else {
        chunks.concat().into()
    })
}

/// Runs blocking work on a thread of its own, whatever the runtime. `None` if it panics.
pub(super) async fn off_thread<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Option<T> {
    let (sender, receiver) = oneshot::channel();
    std::thread::Builder::new()
        .stack_size(8 << 20)
        .spawn(move || _ = sender.send(work()))
        .ok()?;
    receiver.await.ok()
}
