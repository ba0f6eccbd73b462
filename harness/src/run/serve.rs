//! Takes the operator's requests through the same layers, one at a time: a plan's faults, holds, `never`, faults.

use std::{sync::Arc, time::Duration};

use bytes::Bytes;
use http::{HeaderValue, Request, header};
use serde_json::Value;

use super::{
    Exchange, Flow, Run,
    traffic::{Pending, Trap},
};
use crate::{
    election,
    explore::Interference,
    gate::{Arrival, Destination, Invocation, Summary, faults},
    json, memo,
    outcome::{Actor, EntryKind, FailureKind},
    scenario::{FaultKind, Kind},
};

/// Requests that follow one another more closely than this leave no rest between them.
const VIRTUAL_REST: Duration = Duration::from_millis(10);
const REAL_REST: Duration = Duration::from_millis(250);

impl<'a> Run<'a> {
    /// Serves the next request, and tells whether there was one.
    pub(super) fn serve_next(&mut self) -> Flow<bool> {
        let arrivals = self.life.as_ref().map(|world| world.gate.take()).unwrap_or_default();
        let batch = arrivals.into_iter().map(|arrival| self.read(arrival)).collect();
        self.traffic.admit(batch);
        let (group, life) = (self.traffic.next(), self.lives);
        let any = !group.is_empty();
        for pending in group {
            if self.lives == life {
                self.serve(pending)?;
            }
        }
        Ok(any)
    }

    fn read(&self, mut arrival: Arrival) -> Pending {
        let request = match &mut arrival {
            Arrival::Http { to: Destination::Cluster(index), request, .. } => {
                ask_for_json(request);
                self.summarize(*index, request)
            }
            Arrival::Http { request, .. } => {
                let (service, call) = self.services.route(request);
                Summary::of_call(service, call, Some(request)).into()
            }
            Arrival::Call(Invocation { service, call, .. }) => {
                Summary::of_call(service.clone(), std::mem::take(call), None).into()
            }
        };
        let detail = match &arrival {
            _ if request.is_event() && request.writes => json::event_gist(&request.body).to_string(),
            Arrival::Http { request: raw, .. } => match str::from_utf8(raw.body()) {
                Ok(body) => format!("{} {body}", raw.uri()),
                Err(_) => format!("{} {:?}", raw.uri(), raw.body()),
            },
            Arrival::Call(_) => request.body.to_string(),
        };
        let order = format!("{} {detail}", request.words(""));
        Pending { request, arrival, order, waited: false }
    }

    pub(super) fn summarize(&self, site: usize, request: &Request<Bytes>) -> Arc<Summary> {
        memo::summary(site, self.site_name(site), request)
    }

    fn serve(&mut self, mut pending: Pending) -> Flow {
        let request = pending.request.clone();
        if !std::mem::replace(&mut pending.waited, true) {
            self.count_request(&request)?;
            match self.probe_request(&request)? {
                Interference::None => {}
                Interference::Fault(kind) => return self.send_on(pending, Some(kind)),
                Interference::Wait => {
                    self.traffic.overtaken.push(pending);
                    return Ok(());
                }
            }
        }
        let hold = match self.traffic.holds.iter().position(|hold| hold.is_retried_by(&request)) {
            None => self.hold_for(&request)?,
            retried => retried,
        };
        let Some(index) = hold else { return self.send_on(pending, None) };
        self.note(Actor::Operator, EntryKind::Fault, format!("held: {}", request.words(&self.scenario.namespace)));
        self.traffic.holds[index].parked = Some(pending);
        Ok(())
    }

    /// The layers after the hold.
    pub(super) fn send_on(&mut self, pending: Pending, planned: Option<FaultKind>) -> Flow {
        let Pending { request, arrival, .. } = pending;
        self.check_never(&request)?;
        let old = if self.traffic.sent.is_some() { self.touched_by(&request)? } else { Vec::new() };
        if let Some(sent) = &mut self.traffic.sent {
            sent.push((request.clone(), old));
        }
        // A plan must not get a write through that the scenario refuses.
        let is_refused = |scripted: Option<FaultKind>| scripted.is_some_and(|fault| !faults::is_applied(fault));
        let fault = match planned {
            None => self.fault_for(&request)?,
            Some(FaultKind::Crash) if is_refused(self.fault_for(&request)?) => Some(FaultKind::CrashBefore),
            Some(FaultKind::LostReply) if is_refused(self.fault_for(&request)?) => Some(FaultKind::Timeout),
            Some(_) => planned,
        };
        if fault.is_some() {
            self.traffic.polls.forget();
        }
        let exchange = Exchange { request, code: 0, fault, change: None };
        match arrival {
            Arrival::Http { to: Destination::Cluster(_), request, reply } => self.answer_api(exchange, request, reply),
            Arrival::Http { request, reply, .. } => self.answer_http(exchange, request, reply),
            Arrival::Call(invocation) => self.answer_call(exchange, invocation),
        }?;
        if matches!(fault, Some(FaultKind::Crash | FaultKind::CrashBefore)) {
            self.stop_operator(planned.is_some());
            self.start_operator()?;
        }
        Ok(())
    }

    fn count_request(&mut self, request: &Summary) -> Flow {
        self.driver.heard(request);
        if election::is_request(request) {
            return Ok(());
        }
        if self.job.is_virtual() || !self.traffic.polls.repeats(request, (self.news(), self.lives), self.now) {
            self.driver.stirred();
        }
        let rest = if self.job.is_virtual() { VIRTUAL_REST } else { REAL_REST };
        if self.now >= std::mem::replace(&mut self.traffic.last_request, self.now) + rest {
            self.traffic.streak = Default::default();
        }
        let streak = self.traffic.streak.count(request, &self.scenario.namespace, self.history.made.len());
        self.relieve_streak();
        let Some(streak) = streak else { return Ok(()) };
        let failure =
            self.failure(FailureKind::Restless, format!("the operator is in a hot loop: {streak} without a rest"));
        Err(failure
            .with_help("a write that changes its object wakes the controller again: write only what differs")
            .into())
    }

    fn springs(&self, trap: &Trap, request: &Summary) -> Flow<bool> {
        Ok(trap.site.is_none_or(|site| site == request.cluster)
            && self.admits(&trap.when, request, || self.touched_by(request))?)
    }

    /// Whether one of the scenario's holds is about to take this request.
    pub fn is_to_be_held(&self, request: &Summary) -> Flow<bool> {
        for hold in self.traffic.holds.iter().filter(|hold| !hold.caught && hold.trap.seen >= hold.trap.when.skip) {
            if self.springs(&hold.trap, request)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn hold_for(&mut self, request: &Summary) -> Flow<Option<usize>> {
        for index in 0..self.traffic.holds.len() {
            if !self.traffic.holds[index].caught && self.springs(&self.traffic.holds[index].trap, request)? {
                let hold = &mut self.traffic.holds[index];
                hold.trap.seen += 1;
                hold.caught = hold.trap.seen > hold.trap.when.skip;
                if hold.caught {
                    return Ok(Some(index));
                }
            }
        }
        Ok(None)
    }

    /// The earliest armed fault that is due. Later ones count the request towards their `skip`.
    fn fault_for(&mut self, request: &Summary) -> Flow<Option<FaultKind>> {
        let mut fault = None;
        for index in 0..self.traffic.faults.len() {
            let armed = &self.traffic.faults[index];
            if armed.fired < armed.times && self.springs(&armed.trap, request)? {
                let armed = &mut self.traffic.faults[index];
                armed.trap.seen += 1;
                if fault.is_none() && armed.trap.seen > armed.trap.when.skip {
                    armed.fired += 1;
                    fault = Some(armed.kind);
                }
            }
        }
        Ok(fault)
    }

    pub fn kind_of(&self, request: &Summary) -> Option<&'a Kind> {
        self.scenario.kinds.of_resource(&request.group, &request.resource)
    }

    /// The object that a request names, as it is stored.
    pub fn stored_for(&self, request: &Summary) -> Option<Arc<Value>> {
        self.sites[request.cluster].stored(self.kind_of(request)?, &request.namespace, &request.name).cloned()
    }
}

/// The runner reads answers too, so they have to be plain JSON. Every client takes that.
fn ask_for_json(request: &mut Request<Bytes>) {
    request.headers_mut().remove(header::ACCEPT_ENCODING);
    let accept = request.headers().get(header::ACCEPT).and_then(|value| value.to_str().ok()).unwrap_or_default();
    let binary = |kind: &str| kind.contains("vnd.kubernetes.protobuf") || kind.contains("cbor");
    if binary(accept) {
        let kinds: Vec<_> = accept.split(',').filter(|kind| !binary(kind)).chain(["application/json"]).collect();
        if let Ok(value) = HeaderValue::try_from(kinds.join(",")) {
            request.headers_mut().insert(header::ACCEPT, value);
        }
    }
}
