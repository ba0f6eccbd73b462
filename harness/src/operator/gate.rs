//! The gate: every request of the operator waits here until the engine takes it.
//!
//! # Guarantees
//!
//! - Nothing that the operator sends through a [`Transport`] or a `Service` reaches a cluster, a
//!   mock or a stand-in by another way. Faults therefore work alike on the fake, on a real cluster
//!   and for another process.
//! - The engine takes all waiting requests at once, when the operator is idle, and sorts them by
//!   their content. The order in which the operator's tasks happened to run is thereby forgotten,
//!   which is what makes a run repeat.
//! - Each life of the operator has a gate of its own. Once that is closed, the requests of that
//!   life get no answer and have no effect, whether they were waiting or arrive later.
//!
//! # Assumptions
//!
//! The driver can tell when the operator is idle. On real time it cannot, so requests are sorted
//! only with those that happen to wait beside them, and runs need not repeat.

use std::{
    any::Any,
    sync::Arc,
    task::{Context, Poll},
};

use bytes::Bytes;
use futures::future::BoxFuture;
use http::{Request, Response};
use http_body_util::BodyExt;
use parking_lot::Mutex;
use tokio::sync::oneshot;

use super::exec::Upgrade;
use crate::{
    model::{
        Body, BoxError,
        body::connection_closed,
        stand_in::{Call, CallError},
    },
    system::WakeUp,
};

pub(crate) type Reply = oneshot::Sender<Result<Response<Body>, BoxError>>;
pub(crate) type CallResult = Result<Box<dyn Any + Send>, CallError>;
pub(crate) type Action = Box<dyn FnOnce(&mut dyn Any) -> CallResult + Send>;

/// Something that the operator sent.
pub(crate) enum Arrival {
    Http {
        to: Destination,
        request: Request<Bytes>,
        reply: Reply,
    },
    Call(Invocation),
}

/// A call through [`crate::operator::Service`].
pub(crate) struct Invocation {
    pub service: Arc<str>,
    pub call: Call,
    pub action: Action,
    pub reply: oneshot::Sender<CallResult>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Destination {
    /// The cluster with this index; the scenario's own is 0.
    Cluster(usize),
    /// A mock or a stand-in, chosen by the request's host.
    Outside,
    /// An API server that the scenario does not have.
    Nowhere,
}

/// The gate of one life of the operator.
pub(crate) struct Gate {
    /// The requests that the engine has not taken yet, or `None` once the life has ended.
    waiting: Mutex<Option<Vec<Arrival>>>,
    wake_up: WakeUp,
}

impl Gate {
    pub fn new(wake_up: WakeUp) -> Arc<Self> {
        Arc::new(Self {
            waiting: Mutex::new(Some(Vec::new())),
            wake_up,
        })
    }

    pub fn arrive(&self, arrival: Arrival) {
        if let Some(waiting) = &mut *self.waiting.lock() {
            waiting.push(arrival);
        }
        self.wake_up.signal();
    }

    pub fn take(&self) -> Vec<Arrival> {
        self.waiting
            .lock()
            .as_mut()
            .map(std::mem::take)
            .unwrap_or_default()
    }

    /// Drops the waiting requests and all later ones, so that nothing that a dead operator sent
    /// takes effect.
    pub fn close(&self) {
        let unanswered = self.waiting.lock().take();
        drop(unanswered);
    }
}

/// A [`tower::Service`] whose requests pass the harness, where they are recorded and can meet
/// faults.
///
/// It never opens a connection to the host that a request names.
#[derive(Clone)]
pub struct Transport {
    pub(crate) gate: Arc<Gate>,
    pub(crate) to: Destination,
}

impl Transport {
    /// Sends a request whose body is at hand.
    pub async fn send(&self, mut request: Request<Bytes>) -> Result<Response<Body>, BoxError> {
        if self.to == Destination::Nowhere {
            return Err(Box::new(std::io::Error::from(
                std::io::ErrorKind::ConnectionRefused,
            )));
        }
        let upgrade = Upgrade::take(&mut request);
        let (reply, answer) = oneshot::channel();
        self.gate.arrive(Arrival::Http {
            to: self.to,
            request,
            reply,
        });
        let answer = answer
            .await
            .unwrap_or_else(|_| Err(connection_closed("connection closed")))?;
        match upgrade {
            Some(upgrade) => upgrade.answer(answer).await,
            None => Ok(answer),
        }
    }
}

impl<B> tower::Service<Request<B>> for Transport
where
    B: http_body::Body<Data: Send, Error: Into<BoxError>> + Send + 'static,
{
    type Response = Response<Body>;
    type Error = BoxError;
    type Future = BoxFuture<'static, Result<Response<Body>, BoxError>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), BoxError>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: Request<B>) -> Self::Future {
        let transport = self.clone();
        Box::pin(async move {
            let (parts, body) = request.into_parts();
            let body = body.collect().await.map_err(Into::into)?.to_bytes();
            transport.send(Request::from_parts(parts, body)).await
        })
    }
}
