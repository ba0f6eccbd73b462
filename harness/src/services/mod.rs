//! The outside systems of one run: mocks and stand-ins.

mod mocks;
mod wire;

use std::{cell::RefCell, collections::BTreeMap, sync::Arc, time::Duration};

use bytes::Bytes;
use http::{Request, Response};
use parking_lot::Mutex;
use serde_json::{Value, json};
use understudy_cel::Val;

use self::mocks::Rules;
pub(crate) use self::wire::Delivery;
use crate::{
    model::{
        Change,
        outcome::{Failure, FailureKind},
        stand_in::{Call, CallError, Running},
    },
    operator::gate::{Action, CallResult},
    scenario::Catalogue,
    scenario::{Mock, Scenario},
};

const DOMAIN: &str = ".mock.test";

struct Service {
    /// The stand-in, which is shared with the wiremock responder while a request is on the wire.
    stand_in: Option<Arc<Mutex<Box<dyn Running>>>>,
    /// The stand-in's snapshot when a scenario gives it no state.
    blank: Value,
    rules: Rules,
    seen: RefCell<Seen>,
}

/// A stand-in's state, cached from the last time that it was read.
#[derive(Default)]
struct Seen {
    /// Whether nothing has touched the stand-in since `state` was read.
    is_current: bool,
    state: Value,
    for_cel: Option<Val>,
    /// A counter that rises whenever the state has changed.
    version: u64,
}

/// A service's answer, and how long it takes on the run's clock.
pub(crate) type Answer = (Response<Bytes>, Duration);

pub(crate) struct Services {
    by_name: BTreeMap<Arc<str>, Service>,
    pub delivery: Delivery,
    /// Whether a mock's rule that is used up answers again, when nothing else would.
    pub reuses_rules: bool,
}

impl Services {
    pub fn start(catalogue: &Catalogue, scenario: &Scenario) -> Result<Self, Box<Failure>> {
        let mut services = Self {
            by_name: BTreeMap::new(),
            delivery: Delivery::Wiremock,
            reuses_rules: false,
        };
        for (name, registration) in catalogue.stand_ins.iter() {
            let given = scenario.services.get(name);
            let refuse = |why| {
                let at = given.map_or(&scenario.at, |state| &state.at);
                Failure::new(
                    FailureKind::Setup,
                    at,
                    format!("the stand-in `{name}` refuses its state: {why}"),
                )
            };
            let empty = (registration.start)(&json!({}));
            let blank = empty
                .as_ref()
                .map(|stand_in| stand_in.get().snapshot())
                .unwrap_or_default();
            let stand_in = given
                .map_or(empty, |state| (registration.start)(state))
                .map_err(refuse)?;
            let service = services.entry(name);
            service.stand_in = Some(Arc::new(Mutex::new(stand_in)));
            service.blank = blank;
        }
        for (name, mocks) in &scenario.mocks {
            services.set_mocks(name, mocks);
        }
        Ok(services)
    }

    fn entry(&mut self, name: &str) -> &mut Service {
        let new = || Service {
            stand_in: None,
            blank: Value::Null,
            rules: Rules::default(),
            seen: RefCell::default(),
        };
        self.by_name.entry(name.into()).or_insert_with(new)
    }

    pub fn names(&self) -> Arc<[String]> {
        self.by_name.keys().map(ToString::to_string).collect()
    }

    pub fn set_mocks(&mut self, name: &str, mocks: &[Mock]) {
        self.entry(name).rules.replace(mocks);
    }

    pub fn set_state(&mut self, name: &str, with: &Value) -> Result<(), String> {
        self.touch(name)
            .ok_or_else(|| no_stand_in(name))?
            .lock()
            .change(with)
    }

    fn touch(&mut self, name: &str) -> Option<&Arc<Mutex<Box<dyn Running>>>> {
        let service = self.by_name.get_mut(name)?;
        service.seen.get_mut().is_current = false;
        service.stand_in.as_ref()
    }

    fn look<T>(&self, name: &str, read: impl FnOnce(&mut Seen) -> T) -> Result<T, String> {
        let Some(Service {
            stand_in: Some(stand_in),
            seen,
            ..
        }) = self.by_name.get(name)
        else {
            return Err(no_stand_in(name));
        };
        let seen = &mut *seen.borrow_mut();
        if !std::mem::replace(&mut seen.is_current, true) {
            let state = stand_in.lock().get().state();
            if state != seen.state {
                seen.state = state;
                seen.for_cel = None;
                seen.version += 1;
            }
        }
        Ok(read(seen))
    }

    pub fn state(&self, name: &str) -> Result<Value, String> {
        self.look(name, |seen| seen.state.clone())
    }

    pub fn for_cel(&self, name: &str) -> Result<Val, String> {
        self.look(name, |seen| {
            seen.for_cel
                .get_or_insert_with(|| Val::from(&seen.state))
                .clone()
        })
    }

    pub fn version(&self, name: &str) -> u64 {
        self.look(name, |seen| seen.version).unwrap_or_default()
    }

    /// The snapshots of the stand-ins that hold anything.
    pub fn snapshots(&self) -> Vec<(String, Value)> {
        let snapshot = |(name, service): (&Arc<str>, &Service)| {
            let state = service.stand_in.as_ref()?.lock().get().snapshot();
            (state != service.blank).then(|| (name.to_string(), state))
        };
        self.by_name.iter().filter_map(snapshot).collect()
    }

    pub fn observe(&mut self, change: &Change) {
        for service in self.by_name.values_mut() {
            if let Some(stand_in) = service
                .stand_in
                .as_ref()
                .filter(|one| one.lock().get().follows(change.kind()))
            {
                stand_in.lock().get_mut().observe(change);
                service.seen.get_mut().is_current = false;
            }
        }
    }

    /// The service that a request is for, and what that service calls it. An unknown host names
    /// itself.
    pub fn route(&self, request: &Request<Bytes>) -> (Arc<str>, Call) {
        let host = request.uri().host().unwrap_or_default();
        let label = host
            .strip_suffix(DOMAIN)
            .map(|rest| rest.rsplit('.').next().unwrap_or(rest));
        let claims = |service: &Service| {
            service
                .stand_in
                .as_ref()
                .is_some_and(|one| one.lock().get().serves(host))
        };
        let named = self
            .by_name
            .iter()
            .find(|(name, _)| label.is_some_and(|label| name.eq_ignore_ascii_case(label)));
        match named.or_else(|| self.by_name.iter().find(|(_, service)| claims(service))) {
            Some((
                name,
                Service {
                    stand_in: Some(one),
                    ..
                },
            )) => (name.clone(), one.lock().get().name_call(request)),
            Some((name, _)) => (name.clone(), Call::of_http(request)),
            None => (label.unwrap_or(host).into(), Call::of_http(request)),
        }
    }

    /// Answers by a mock's rule, or else by the stand-in. `None` means that nothing answers.
    pub fn answer(
        &mut self,
        name: &str,
        request: Request<Bytes>,
    ) -> Result<Option<Answer>, String> {
        let Some(service) = self.by_name.get_mut(name) else {
            return Ok(None);
        };
        if let Some(reply) = service
            .rules
            .take(&request, self.reuses_rules && service.stand_in.is_none())
        {
            let response = mocks::response(reply);
            let delay = reply.delay.unwrap_or_default();
            return self
                .delivery
                .exchange(request, move |_| response)
                .map(|response| Some((response, delay)));
        }
        let Some(stand_in) = self.touch(name).cloned() else {
            return Ok(None);
        };
        let response = self.delivery.exchange(request, move |request| {
            stand_in.lock().get_mut().respond(request)
        })?;
        Ok(Some((response, Duration::ZERO)))
    }

    pub fn invoke(&mut self, name: &str, action: Action) -> CallResult {
        action(
            self.touch(name)
                .ok_or_else(|| CallError::new(no_stand_in(name)))?
                .lock()
                .get_mut(),
        )
    }

    /// Every rule that a mock has had, with its service and whether it has answered.
    pub fn rules(&self) -> impl Iterator<Item = (&str, &Mock, bool)> {
        self.by_name.iter().flat_map(|(name, service)| {
            let rules = service.rules.all();
            rules.map(move |(mock, has_answered)| (&**name, mock, has_answered))
        })
    }

    /// Fails for the first rule whose `calls` was not met.
    pub fn check_calls(&self) -> Result<(), Box<Failure>> {
        self.by_name
            .iter()
            .try_for_each(|(name, service)| service.rules.check_calls(name))
    }
}

fn no_stand_in(name: &str) -> String {
    format!("no stand-in is registered as `{name}`")
}
