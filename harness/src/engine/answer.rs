//! Gets the answer to a request from a cluster, a mock or a stand-in, or the answer that a fault
//! replaces it with.

use std::time::Duration;

use bytes::Bytes;
use futures::stream;
use http::{Request, Response};
use http_body::Frame;
use http_body_util::{BodyExt, StreamBody};
use understudy_apiserver::internal::Unanswered;

use super::{Engine, Flow, watches::replace_parameters};
use crate::{
    cluster::Caller,
    model::{
        Body, BoxError, Exchange, Fault, RequestSummary,
        body::{connection_closed, full},
        fault,
        outcome::{Actor, FailureKind},
        stand_in::{CallError, Trouble},
    },
    operator::gate::{Invocation, Reply},
    services::Answer,
};

/// How long a service stays silent under the fault `timeout` before the connection closes.
const TIMEOUT_DELAY: Duration = Duration::from_secs(60);

impl Engine<'_> {
    pub(super) fn answer_api(
        &mut self,
        mut exchange: Exchange,
        mut request: Request<Bytes>,
        reply: Reply,
    ) -> Flow<u16> {
        let summary = exchange.request.clone();
        let unreachable = |run: &Self, why| {
            run.failure(
                FailureKind::Setup,
                format!("the cluster did not answer: {why}"),
            )
        };
        if summary.verb == "watch" && exchange.fault.is_none() {
            let response = self
                .open_watch(&summary, request)
                .map_err(|why| unreachable(self, why))?;
            exchange.code = response.status().as_u16();
            let _ = reply.send(Ok(response));
            return self.record_answer(exchange, None);
        }
        if summary.verb == "list"
            && let Some(revision) = self
                .watches
                .relists
                .listed(summary.selection(&self.scenario.namespace), &summary.query)
        {
            let exact = format!("resourceVersion={revision}&resourceVersionMatch=Exact");
            replace_parameters(
                &mut request,
                &["resourceVersion", "resourceVersionMatch"],
                &exact,
            );
        }
        let response = match exchange.fault {
            Some(fault) if !fault.is_applied() || summary.verb == "watch" => {
                fault::response(fault, &summary)
            }
            _ if summary.reaches_a_container() => {
                let response = self.ask_container(&summary, request)?;
                exchange.code = response.status().as_u16();
                self.reply(reply, exchange.fault, Some(response), Duration::ZERO);
                return self.record_answer(exchange, None);
            }
            _ => {
                let answer = self.ask_cluster(summary.cluster, Caller::Operator, request)?;
                Some(answer.map_err(|why| unreachable(self, why))?)
            }
        };
        exchange.code = response
            .as_ref()
            .map_or(0, |response| response.status().as_u16());
        let answer = response.as_ref().map(|response| response.body().clone());
        self.reply(
            reply,
            exchange.fault,
            response.map(|response| response.map(full)),
            Duration::ZERO,
        );
        self.record_answer(exchange, answer)
    }

    pub(super) fn answer_http(
        &mut self,
        mut exchange: Exchange,
        request: Request<Bytes>,
        reply: Reply,
    ) -> Flow<u16> {
        let summary = exchange.request.clone();
        let fault = exchange.fault;
        let (response, delay) = match fault {
            Some(Fault::Timeout) => (None, TIMEOUT_DELAY),
            Some(fault) if !fault.is_applied() => {
                (fault::response(fault, &summary), Duration::ZERO)
            }
            _ => self
                .ask_service(&summary, request)
                .map(|(response, delay)| (Some(response), delay))?,
        };
        let trouble = response
            .as_ref()
            .and_then(|response| response.extensions().get::<Trouble>().copied());
        let response =
            response.filter(|_| !matches!(trouble, Some(Trouble::Hang | Trouble::Close)));
        exchange.code = response
            .as_ref()
            .map_or(0, |response| response.status().as_u16());
        let stream = |bytes| match trouble {
            Some(Trouble::BreakAfter(length)) => broken(&bytes, length),
            _ => full(bytes),
        };
        match trouble {
            Some(Trouble::Hang) => self.queue.hanging.push(Box::new(reply)),
            _ => self.reply(
                reply,
                fault,
                response.map(|response| response.map(stream)),
                delay,
            ),
        }
        self.record_answer(exchange, None)
    }

    fn ask_service(&mut self, summary: &RequestSummary, request: Request<Bytes>) -> Flow<Answer> {
        let service = summary.service.as_deref().unwrap_or_default();
        let asked = format!(
            "{} {}{}",
            summary.method,
            request.uri().host().unwrap_or_default(),
            summary.path
        );
        let failure = match self.services.answer(service, request) {
            Ok(Some(answer)) => return Ok(answer),
            Ok(None) => self
                .failure(FailureKind::Mock, format!("nothing answers the operator's request {asked}"))
                .with_help(format!("add a rule for it under `mocks: {{{service}: [...]}}`, or raise a rule's `times`")),
            Err(why) => self.failure(FailureKind::Died, format!("the service `{service}` failed on {asked}: {why}")),
        };
        Err(failure.into())
    }

    pub(super) fn answer_call(
        &mut self,
        mut exchange: Exchange,
        invocation: Invocation,
    ) -> Flow<u16> {
        let Invocation {
            service,
            action,
            reply,
            ..
        } = invocation;
        let fault = exchange.fault;
        let (mut result, code) = match fault.filter(|&fault| !fault.is_applied()) {
            None => (self.services.invoke(&service, action), 500),
            Some(fault) => match fault::refusal(fault, &exchange.request) {
                Some(status) => (Err(CallError::new(status.message)), status.code),
                None => (Err(CallError::new("timed out")), 0),
            },
        };
        let hangs = result.as_ref().is_err_and(|error| error.hangs);
        exchange.code = if result.is_ok() {
            200
        } else if hangs {
            0
        } else {
            code
        };
        let error = result
            .as_ref()
            .err()
            .map(|error| Bytes::from(error.to_string()));
        if fault == Some(Fault::LostReply) {
            result = Err(CallError::new("connection closed"));
        }
        if hangs {
            self.queue.hanging.push(Box::new(reply));
        } else {
            let delay = if fault == Some(Fault::Timeout) {
                TIMEOUT_DELAY
            } else {
                Duration::ZERO
            };
            self.send_later(fault, delay, Box::new(move || drop(reply.send(result))));
        }
        self.record_answer(exchange, error)
    }

    /// Records an exchange of the operator, and returns its status code.
    fn record_answer(&mut self, exchange: Exchange, answer: Option<Bytes>) -> Flow<u16> {
        let code = exchange.code;
        self.record(Actor::Operator, exchange, answer)
            .map(|()| code)
    }

    /// Sends `response` after `delay`. The connection closes instead if there is no response, the
    /// server withholds it or the fault loses it.
    fn reply(
        &mut self,
        reply: Reply,
        fault: Option<Fault>,
        response: Option<Response<Body>>,
        delay: Duration,
    ) {
        let answer = response.filter(|response| {
            fault != Some(Fault::LostReply) && response.extensions().get::<Unanswered>().is_none()
        });
        let answer =
            answer.ok_or_else(|| connection_closed("connection closed before message completed"));
        self.send_later(fault, delay, Box::new(move || drop(reply.send(answer))));
    }

    fn send_later(&mut self, fault: Option<Fault>, delay: Duration, send: Box<dyn FnOnce()>) {
        match fault {
            // A crashing operator gets no reply: on another thread, it could act even on a closed
            // connection.
            Some(Fault::Crash | Fault::CrashBefore) => self.queue.hanging.push(Box::new(send)),
            _ if delay.is_zero() => self.outbox.answer(send),
            _ => self
                .queue
                .delayed
                .push((self.now.saturating_add(delay), send)),
        }
    }
}

/// A body whose connection closes after `length` bytes.
fn broken(bytes: &Bytes, length: usize) -> Body {
    let start = Frame::data(bytes.slice(..length.min(bytes.len())));
    let frames: [Result<_, BoxError>; 2] = [
        Ok(start),
        Err(connection_closed("connection closed in mid-body")),
    ];
    StreamBody::new(stream::iter(frames)).boxed_unsync()
}
