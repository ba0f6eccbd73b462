//! The interceptor of an exploration: it fires a plan's faults, and notes where further ones could
//! go.

use std::{
    cell::{Cell, RefCell},
    collections::{BTreeMap, BTreeSet},
    hash::{DefaultHasher, Hash, Hasher},
    rc::Rc,
    sync::Arc,
    time::Duration,
};

use super::{
    baseline::Baseline,
    end_state::{EndState, SecretValues},
    naming::{Namer, Place},
    plan::Injection,
    randomness,
    same_state::States,
    streams::Streams,
    transcript::Transcript,
};
use crate::{
    engine::{Decision, Engine, Flow, Interceptor},
    model::{
        Change, Exchange, Fault, RequestSummary, election,
        outcome::{Actor, EntryKind},
    },
    play::{Inspector, Player, Script},
    scenario::Target,
    services::Delivery,
};

/// A fault that could follow a plan.
pub(super) struct Candidate {
    pub injection: Injection,
    /// Whether another candidate of the same run is all but sure to have the same effect.
    pub redundant: bool,
    /// For a crash, the state that it leaves. Crashes of one run with one number have one sequel.
    pub state: Option<usize>,
    /// The kind of request that the fault meets, such as `create pods`.
    pub kind: Arc<str>,
}

impl Candidate {
    fn new(injection: Injection, kind: &Arc<str>) -> Self {
        Self {
            redundant: injection.fault == Fault::Throttle,
            injection,
            state: None,
            kind: kind.clone(),
        }
    }
}

/// The name by which plans refer to a request.
pub(super) struct RequestName {
    /// The request as [`RequestSummary::words`] describes it.
    words: String,
    /// `words`, with its random text masked.
    masked: String,
}

/// After so many tries of a request that met a fault, an operator is not slow to retry, whatever
/// the answers were.
const ENOUGH_TRIES: usize = 4;

/// The faults that could follow the plan, as they are found.
#[derive(Default)]
struct Survey {
    candidates: Vec<Candidate>,
    /// The reads that were surveyed, each with the version of the world and the step.
    reads: BTreeSet<(String, u64, Option<usize>)>,
    states: States,
    /// The index of the candidate that crashes after the write that is being served.
    crash_after: Option<usize>,
    /// A fault that becomes a candidate if the cluster's controllers act on the write that was just
    /// served.
    slow_cluster: Option<Candidate>,
}

#[derive(Default)]
pub(super) struct Injector {
    script: Rc<Script>,
    /// The baseline, or `None` in the run that records it.
    baseline: Option<Arc<Baseline>>,
    /// The faults that have yet to fire.
    pub waiting: RefCell<Vec<Injection>>,
    /// The faults that have fired, each with its time.
    pub fired: RefCell<Vec<(Fault, Duration)>>,
    /// Whether to collect candidates once the plan has fired in full.
    pub surveys: Cell<bool>,
    survey: RefCell<Survey>,
    /// The requests so far, in the run that records the baseline.
    pub names: RefCell<Vec<RequestName>>,
    request_count: Cell<usize>,
    /// How many requests there were of each masked name.
    counts: RefCell<BTreeMap<String, usize>>,
    pub namer: RefCell<Namer>,
    /// Whether the last step has run.
    pub is_at_the_end: Cell<bool>,
    /// On real time, the requests that met a fault and have not got through since, each with how
    /// often it was tried.
    unretried: RefCell<BTreeMap<String, usize>>,
    pub streams: RefCell<Streams>,
    /// The faults as steps, in the run that is made to write them down.
    pub transcript: RefCell<Option<Transcript>>,
    secret_values: RefCell<SecretValues>,
    fingerprint: RefCell<DefaultHasher>,
}

impl Injector {
    /// Prepares a player for a run of an exploration, and returns the injector that goes with it.
    pub fn new(
        player: &mut Player<'_>,
        plan: Vec<Injection>,
        baseline: Option<Arc<Baseline>>,
        surveys: bool,
    ) -> Rc<Self> {
        player.engine.services.delivery = Delivery::Direct;
        player
            .script
            .repeats_baseline
            .set(baseline.is_some() && player.engine.timing.repeats);
        let script = player.script.clone();
        if let Some(baseline) = &baseline {
            script.build_on(baseline.reach.clone());
        }
        Rc::new(Self {
            script,
            baseline,
            waiting: plan.into(),
            surveys: surveys.into(),
            ..Self::default()
        })
    }

    pub fn has_fired(&self) -> bool {
        !self.fired.borrow().is_empty()
    }

    /// Whether a `recreate` fault has fired. The scenario's expectations then no longer apply, and
    /// only its invariants do.
    pub fn has_recreated(&self) -> bool {
        self.fired
            .borrow()
            .iter()
            .any(|(fault, _)| *fault == Fault::Recreate)
    }

    pub fn is_surveying(&self) -> bool {
        self.surveys.get() && self.waiting.borrow().is_empty()
    }

    /// The last step that changed something, counted from 1, or 0 before the first.
    pub fn since(&self, engine: &Engine<'_>) -> usize {
        let steps = &engine.scenario.steps;
        let begun = match engine.position.step {
            Some(index) => index + 1,
            None if self.is_at_the_end.get() => steps.len(),
            None => 0,
        };
        steps[..begun]
            .iter()
            .rposition(|step| step.action.changes_something())
            .map_or(0, |index| index + 1)
    }

    /// Whether the requests or events at `at` need their full names for now.
    pub fn needs_names(&self, at: &str, since: usize) -> bool {
        let is_there = |one: &Injection| one.at == at && one.since == Some(since);
        self.surveys.get() || self.waiting.borrow().iter().any(is_there)
    }

    /// A request that met a fault on real time, and that the operator has yet to try again.
    pub fn unretried(&self) -> Option<String> {
        self.unretried.borrow().keys().next().cloned()
    }

    fn note_try(&self, engine: &Engine<'_>, exchange: &Exchange) {
        let unretried = &mut *self.unretried.borrow_mut();
        if unretried.is_empty() {
            return;
        }
        let words = exchange.request.words(&engine.scenario.namespace);
        let at = engine.masker().blank(&words);
        let Some(tries) = unretried.get_mut(&at) else {
            return;
        };
        *tries += 1;
        let got_through =
            exchange.fault.is_none() && !matches!(exchange.code, 0 | 409 | 429 | 500..);
        if got_through || *tries >= ENOUGH_TRIES {
            unretried.remove(&at);
        }
    }

    /// Offers a fault of a watch.
    pub fn offer(&self, injection: Injection) {
        let object = injection.at.split(' ').next().unwrap_or_default();
        let kind = format!("watch {}", object.rsplit('/').next().unwrap_or_default());
        let candidate = Candidate::new(injection, &kind.into());
        self.survey.borrow_mut().candidates.push(candidate);
    }

    pub fn take_candidates(&self) -> Vec<Candidate> {
        self.survey.take().candidates
    }

    /// A number that is equal for two runs that wrote the same at the same times, and crashed at
    /// the same points.
    pub fn fingerprint(&self) -> u64 {
        self.fingerprint.borrow().finish()
    }

    pub fn end_state(&self, engine: &Engine<'_>) -> EndState {
        EndState::of(engine, &self.secret_values.borrow())
    }

    /// Whether one of `wanted`, which belongs to the baseline or to a fate, admits the present state.
    pub fn is_in_one_of(&self, engine: &Engine<'_>, wanted: &[EndState]) -> bool {
        let compare = || {
            let state = self.end_state(engine);
            wanted.iter().any(|wanted| wanted.admits(&state))
        };
        match &self.baseline {
            Some(baseline) if engine.job.takes_shortcuts() => {
                let secret_values = self.secret_values.borrow();
                baseline
                    .comparisons
                    .recall(engine, &secret_values, wanted, compare)
            }
            _ => compare(),
        }
    }

    /// Takes the first waiting fault that `is_due`, and writes it into the history.
    pub fn fire(
        &self,
        engine: &mut Engine<'_>,
        is_due: impl Fn(&Engine<'_>, &Injection) -> bool,
    ) -> Option<Injection> {
        let index = self
            .waiting
            .borrow()
            .iter()
            .position(|one| is_due(engine, one))?;
        let injection = self.waiting.borrow_mut().remove(index);
        if !injection.fault.replaces_the_answer() {
            injection.hash(&mut *self.fingerprint.borrow_mut());
        }
        self.fired.borrow_mut().push((injection.fault, engine.now));
        if engine.timing.wait_limit.is_some() && injection.fault.invites_a_retry() {
            self.unretried.borrow_mut().insert(injection.at.clone(), 0);
        }
        self.script.repeats_baseline.set(false);
        // A request that is tried again must not find the mock's answer used up.
        engine.services.reuses_rules = true;
        engine.note(Actor::Scenario, EntryKind::Planned, injection.to_string());
        Some(injection)
    }

    /// Returns the masked name of a request, and its number among the requests of that name.
    ///
    /// Fails if, before any fault has fired, the operator sends something else than in the
    /// baseline.
    fn name(&self, engine: &Engine<'_>, request: &RequestSummary) -> Flow<(String, usize)> {
        let words = request.words(&engine.scenario.namespace);
        let position = self.request_count.replace(self.request_count.get() + 1);
        let retraced = self
            .baseline
            .as_ref()
            .filter(|_| self.script.repeats_baseline.get());
        let masked = match retraced.and_then(|baseline| baseline.requests.get(position)) {
            Some(before) if before.words == words => before.masked.clone(),
            before => {
                let masked = engine.masker().blank(&words);
                if let Some(before) = before.filter(|before| before.masked != masked) {
                    let difference = format!(
                        "it sent `{}` in one run where it sent `{masked}` in another",
                        before.masked
                    );
                    return Err(randomness::failure(engine.scenario, &difference).into());
                }
                masked
            }
        };
        if self.baseline.is_none() {
            self.names.borrow_mut().push(RequestName {
                words,
                masked: masked.clone(),
            });
        }
        let count = *self
            .counts
            .borrow_mut()
            .entry(masked.clone())
            .and_modify(|count| *count += 1)
            .or_insert(1);
        Ok((masked, count))
    }

    fn survey_request(
        &self,
        engine: &Engine<'_>,
        request: &RequestSummary,
        at: &str,
        place: &Place,
    ) {
        let survey = &mut *self.survey.borrow_mut();
        let kind = kind_of(request).into();
        let candidate = |fault| Candidate::new(place.injection(fault), &kind);
        let candidates = &mut survey.candidates;
        let step = engine.position.step;
        if request.writes {
            candidates.push(Candidate {
                state: survey.states.present(),
                ..candidate(Fault::CrashBefore)
            });
            candidates.push(candidate(Fault::Throttle));
            survey.crash_after = Some(candidates.len());
            candidates.extend([Fault::Crash, Fault::Error, Fault::LostReply].map(candidate));
            survey.slow_cluster = Some(candidate(Fault::SlowCluster));
        } else if !survey.reads.insert((
            at.to_owned(),
            engine.history.version_without_election(),
            step,
        )) {
            // A repeated read of an unchanged world is polling, and gives no new candidate.
            return;
        } else if request.service.is_some() {
            candidates.push(candidate(Fault::Error));
        }
        let extras = [
            (Fault::Timeout, request.service.is_some()),
            (
                Fault::ConcurrentWrite,
                request.carries_resource_version() && engine.stored_for(request).is_some(),
            ),
            (Fault::Stall, request.writes && engine.serves_a_leader()),
            (Fault::Overtaken, engine.queue.has_waiting_work()),
        ];
        for (fault, _) in extras.into_iter().filter(|(_, applies)| *applies) {
            candidates.push(candidate(fault));
        }
        let targets = engine
            .scenario
            .explore
            .recreate
            .iter()
            .filter(|_| request.writes && !request.is_event());
        for target in targets.filter(|target| exists(engine, target)) {
            let mut recreate = candidate(Fault::Recreate);
            recreate.injection.object = Some(target.to_string());
            candidates.push(recreate);
        }
    }
}

impl Interceptor for Injector {
    fn on_arrival(&self, engine: &mut Engine<'_>, request: &RequestSummary) -> Flow<Decision> {
        if self.surveys.get() {
            let survey = &mut *self.survey.borrow_mut();
            survey.states.on_arrival(engine, &self.script);
            survey.crash_after = None;
        }
        let is_done = !self.surveys.get() && self.has_fired() && self.waiting.borrow().is_empty();
        if is_done || election::is_request(request) {
            return Ok(Decision::Pass);
        }
        let (at, total) = self.name(engine, request)?;
        let since = self.since(engine);
        let place = self
            .needs_names(&at, since)
            .then(|| self.namer.borrow_mut().request(engine, request, &at, since));
        // No fault is offered for a request that the scenario holds, since applying it would defeat
        // the hold.
        if let Some(place) = &place
            && self.is_surveying()
            && !(Inspector {
                engine,
                script: &self.script,
            })
            .is_to_be_held(request)?
        {
            self.survey_request(engine, request, &at, place);
        }
        // A fault that would have no effect here has not been reached.
        let is_due = |engine: &Engine<'_>, one: &Injection| {
            one.is_at(&at, total, place.as_ref())
                && match one.fault {
                    Fault::Recreate => target_of(engine, one).is_some(),
                    Fault::ConcurrentWrite => engine.stored_for(request).is_some(),
                    Fault::Stall => engine.serves_a_leader(),
                    fault => !fault.is_of_a_watch(),
                }
        };
        let Some(injection) = self.fire(engine, is_due) else {
            return Ok(Decision::Pass);
        };
        self.transcribe(engine, |it| it.fault_at_request(&injection, request));
        if injection.fault == Fault::Recreate
            && let Some(target) = target_of(engine, &injection)
        {
            engine.recreate(target, 0)?;
        }
        Ok(Decision::Fault(injection.fault))
    }

    fn on_events(&self, engine: &mut Engine<'_>, watch: usize, fresh: usize) {
        self.handle_events(engine, watch, fresh);
    }

    fn on_exchange(&self, engine: &Engine<'_>, actor: Actor, exchange: &Exchange) -> Flow {
        let Exchange { request, fault, .. } = exchange;
        if self.surveys.get() {
            let survey = &mut *self.survey.borrow_mut();
            survey.states.on_exchange(engine, actor, exchange);
            if let Some(index) = survey
                .crash_after
                .take()
                .filter(|_| actor == Actor::Operator)
            {
                survey.candidates[index].state = survey.states.present();
            }
        }
        if actor == Actor::Operator {
            self.namer.borrow_mut().answered(exchange);
            self.note_try(engine, exchange);
            self.transcribe(engine, |it| it.sent(request));
        }
        let fingerprint = &mut *self.fingerprint.borrow_mut();
        if actor == Actor::Operator
            && (request.writes || fault.is_some())
            && *fault != Some(Fault::CrashBefore)
        {
            let name = if request.is_event() {
                ""
            } else {
                &request.name
            };
            let answered = exchange.succeeded() && *fault != Some(Fault::LostReply);
            (
                &request.verb,
                &request.resource,
                name,
                exchange.succeeded(),
                answered,
                engine.now,
            )
                .hash(fingerprint);
        }
        if fault.is_some_and(Fault::is_crash) {
            ("crash", engine.now).hash(fingerprint);
        }
        Ok(())
    }

    fn on_change(&self, _: &Engine<'_>, actor: Actor, change: &Change) -> Flow {
        self.secret_values
            .borrow_mut()
            .observe(change, actor == Actor::Scenario);
        Ok(())
    }

    fn on_controllers_ran(&self, changed: bool) {
        let survey = &mut *self.survey.borrow_mut();
        survey
            .candidates
            .extend(survey.slow_cluster.take().filter(|_| changed));
    }

    fn on_rest(&self, _: &mut Engine<'_>) -> Flow<bool> {
        self.survey.borrow_mut().states.move_on();
        Ok(false)
    }
}

/// The kind of a request for the counts of a report, such as `patch widgets/status` or `s3 put`.
fn kind_of(request: &RequestSummary) -> String {
    match (&request.service, request.subresource.as_str()) {
        (Some(service), _) => format!("{service} {}", request.verb),
        _ if request.resource.is_empty() => "discovery".to_owned(),
        (None, "") => format!("{} {}", request.verb, request.resource),
        (None, subresource) => format!("{} {}/{subresource}", request.verb, request.resource),
    }
}

fn exists(engine: &Engine<'_>, target: &Target) -> bool {
    engine
        .select(target, 0)
        .is_ok_and(|objects| !objects.is_empty())
}

/// The target of a `recreate`, if the scenario has it and it exists.
fn target_of<'a>(engine: &Engine<'a>, injection: &Injection) -> Option<&'a Target> {
    let mut targets = engine.scenario.explore.recreate.iter();
    targets.find(|target| Some(target.to_string()) == injection.object && exists(engine, target))
}
