//! Asks the interceptors about each request of the operator in turn, and applies the faults that
//! they choose.

use std::sync::Arc;

use bytes::Bytes;
use http::{HeaderValue, Method, Request, header};
use serde_json::{Value, json};

use super::{Decision, Engine, Flow, HoldId, path_of, queue::Pending};
use crate::{
    model::{
        Exchange, Fault, RequestSummary, election, is_from_go, memo,
        outcome::{Actor, EntryKind, FailureKind},
    },
    operator::{
        driver::Sent,
        gate::{Arrival, Destination, Invocation},
    },
};

impl Engine<'_> {
    /// Queues the requests that wait at the gate, and returns whether there were any.
    pub(super) fn admit_arrivals(&mut self) -> bool {
        let mut batch = Vec::new();
        for world in self.lives.worlds() {
            let arrivals = world.gate.take().into_iter();
            batch.extend(arrivals.map(|arrival| self.to_pending(arrival, world.life)));
        }
        let any = !batch.is_empty();
        self.queue.admit(batch);
        any
    }

    /// Serves the next request, and returns whether there was one.
    pub(super) fn serve_next(&mut self) -> Flow<bool> {
        self.admit_arrivals();
        let group = self.queue.next();
        let any = !group.is_empty();
        for pending in group {
            if self.lives.replica_of(pending.life).is_some()
                && let Some(pending) = self.leadership.unless_stalled(pending)
            {
                self.serve(pending)?;
            }
        }
        Ok(any)
    }

    fn to_pending(&self, mut arrival: Arrival, life: u64) -> Pending {
        let request = match &mut arrival {
            Arrival::Http {
                to: Destination::Cluster(index),
                request,
                ..
            } => {
                ask_for_json(request);
                self.summarize(*index, request)
            }
            Arrival::Http { request, .. } => {
                let (service, call) = self.services.route(request);
                RequestSummary::of_call(service, call, Some(request)).into()
            }
            Arrival::Call(Invocation { service, call, .. }) => {
                RequestSummary::of_call(service.clone(), std::mem::take(call), None).into()
            }
        };
        Pending {
            request,
            arrival,
            life,
            is_late: false,
            asked: 0,
        }
    }

    pub(super) fn summarize(
        &self,
        cluster: usize,
        request: &Request<Bytes>,
    ) -> Arc<RequestSummary> {
        memo::summary(cluster, self.cluster_name(cluster), request)
    }

    pub(super) fn serve(&mut self, mut pending: Pending) -> Flow {
        self.lives.sender = pending.life;
        let request = pending.request.clone();
        let has_effect = request.writes && !request.resource.ends_with("reviews");
        if self.queue.only_admits && has_effect && !election::is_request(&request) {
            self.queue.hanging.push(Box::new(pending.arrival));
            return Ok(());
        }
        if pending.asked == 0 {
            self.count_request(&pending)?;
        }
        while let Some(interceptor) = self.interceptors.get(pending.asked).cloned() {
            pending.asked += 1;
            match interceptor.on_arrival(self, &request)? {
                Decision::Fault(fault) if fault.replaces_the_answer() => {
                    return self.send(pending, Some(fault));
                }
                Decision::Fault(Fault::Overtaken) => {
                    self.queue.overtaken.push(pending);
                    return Ok(());
                }
                Decision::Fault(Fault::Stall) => {
                    self.judge(&request)?;
                    self.stall(pending);
                    return Ok(());
                }
                Decision::Fault(Fault::SlowCluster) => self.queue.cluster_is_slow = true,
                Decision::Fault(Fault::ConcurrentWrite) => self.write_concurrently(&request)?,
                Decision::Fault(_) | Decision::Pass => {}
                Decision::Hold(id) => {
                    let words = request.words(&self.scenario.namespace);
                    self.note(Actor::Operator, EntryKind::Fault, format!("held: {words}"));
                    self.queue.held.insert(id, pending);
                    return Ok(());
                }
            }
        }
        self.send(pending, None)
    }

    /// Sends a held request, unless the operator that sent it has died.
    pub fn release(&mut self, id: HoldId) -> Flow {
        let Some(pending) = self.queue.held.remove(&id) else {
            return Ok(());
        };
        self.send(pending, None)?;
        self.catch_up().map(drop)
    }

    fn judge(&self, request: &Arc<RequestSummary>) -> Flow {
        let mut interceptors = self.interceptors.iter();
        interceptors.try_for_each(|interceptor| interceptor.judge(self, request))
    }

    fn send(&mut self, pending: Pending, mut fault: Option<Fault>) -> Flow {
        let Pending {
            request,
            arrival,
            life,
            is_late,
            ..
        } = pending;
        self.lives.sender = life;
        // A late request was judged as it was sent. Now it is wrong only if it takes effect.
        let objection = match self.judge(&request) {
            Err(verdict) if !is_late => return Err(verdict),
            judged => judged,
        };
        let before = objection.is_err().then(|| self.versions_for(&request));
        for interceptor in self.interceptors.iter() {
            fault = interceptor.on_send(self, &request, fault)?;
        }
        if fault.is_some() {
            self.driver.note_fault();
            if election::is_request(&request) {
                self.leadership.note_hindrance(life);
            }
        }
        let exchange = Exchange {
            request: request.clone(),
            code: 0,
            fault,
            change: None,
        };
        let code = match arrival {
            Arrival::Http {
                to: Destination::Cluster(_),
                request,
                reply,
            } => self.answer_api(exchange, request, reply),
            Arrival::Http { request, reply, .. } => self.answer_http(exchange, request, reply),
            Arrival::Call(invocation) => self.answer_call(exchange, invocation),
        }?;
        if before.is_some_and(|before| self.has_taken_effect(&request, code, before)) {
            objection?;
        }
        match self.lives.replica_of(life) {
            Some(replica) if fault.is_some_and(Fault::is_crash) => self.restart_replica(replica),
            _ => Ok(()),
        }
    }

    /// The version of the world, and that of the service which the request is for, if any.
    fn versions_for(&self, request: &RequestSummary) -> (u64, Option<u64>) {
        let service = request.service.as_ref();
        let state = service.map(|name| self.services.version(name));
        (self.history.version, state)
    }

    /// Whether a request that was just answered with `code` changed anything. A write to a service
    /// counts, unless the service refused it and has kept its state.
    fn has_taken_effect(
        &self,
        request: &RequestSummary,
        code: u16,
        before: (u64, Option<u64>),
    ) -> bool {
        let (world, service) = self.versions_for(request);
        let is_refused = service.is_some() && service == before.1 && (400..500).contains(&code);
        world != before.0 && !is_refused
    }

    /// Sets an annotation and takes it off again: the object gets a new resourceVersion, and ends
    /// up as it was.
    fn write_concurrently(&mut self, request: &RequestSummary) -> Flow {
        let Some(kind) = self.kind_of(request) else {
            return Ok(());
        };
        let path = path_of(kind, &request.namespace, &request.name);
        for value in [json!("true"), Value::Null] {
            let patch =
                json!({"metadata": {"annotations": {"understudy.dev/concurrent-write": value}}});
            self.write(request.cluster, Method::PATCH, &path, &patch)?
                .map_err(|status| self.refused(&status))?;
        }
        Ok(())
    }

    /// Tells the driver of a request, and fails the run if the operator is in a hot loop.
    fn count_request(&mut self, pending: &Pending) -> Flow {
        let request = &*pending.request;
        let Some(replica) = self.lives.replica_of(pending.life) else {
            return Ok(());
        };
        self.driver.of(replica).note_request(&Sent {
            request,
            version: self.history.version_without_election(),
            is_from_go: matches!(&pending.arrival, Arrival::Http { request, .. } if is_from_go(request)),
        });
        if election::is_request(request) {
            self.note_candidate(replica, pending.life);
            return Ok(());
        }
        if self.now
            >= std::mem::replace(&mut self.queue.last_request, self.now) + self.timing.shortest_rest
        {
            self.queue.hot_loop = Default::default();
        }
        let looping =
            self.queue
                .hot_loop
                .count(request, &self.scenario.namespace, self.history.made.len());
        // Requests take no virtual time, so a loop that lasts only while something is kept back
        // would never end.
        let is_long = self.queue.hot_loop.is_long();
        if is_long {
            self.release_deferred();
            self.watches.end_lags();
        }
        let grace = self.timing.loop_grace;
        if looping.is_some() || (is_long && grace.is_none()) {
            self.driver.of(replica).note_burst();
        }
        let confirm = |looping| self.queue.hot_loop.confirm(looping, grace.unwrap_or(0));
        let Some(looping) = looping.and_then(confirm) else {
            return Ok(());
        };
        let failure = self.failure(
            FailureKind::Restless,
            format!("the operator is in a hot loop: {looping} without a rest"),
        );
        Err(failure
            .with_help("a write that changes its object wakes the controller again: write only what differs")
            .into())
    }
}

/// Makes a request ask for uncompressed JSON, which the engine can read and every client accepts.
fn ask_for_json(request: &mut Request<Bytes>) {
    request.headers_mut().remove(header::ACCEPT_ENCODING);
    let accept = request
        .headers()
        .get(header::ACCEPT)
        .and_then(|value| value.to_str().ok())
        .unwrap_or_default();
    let binary = |kind: &str| kind.contains("vnd.kubernetes.protobuf") || kind.contains("cbor");
    if binary(accept) {
        let kinds: Vec<_> = accept
            .split(',')
            .filter(|kind| !binary(kind))
            .chain(["application/json"])
            .collect();
        if let Ok(value) = HeaderValue::try_from(kinds.join(",")) {
            request.headers_mut().insert(header::ACCEPT, value);
        }
    }
}
