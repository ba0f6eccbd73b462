//! The holds and faults that a scenario's steps have set up. A request meets holds first, then
//! `never`, then faults.

use std::{
    cell::{Cell, OnceCell, Ref, RefCell},
    collections::BTreeMap,
    sync::Arc,
    time::Duration,
};

use serde_json::Value;
use understudy_cel::Val;

use super::{Inspector, invariants::Invariant, reactions::Reactions, watch_faults::Streams};
use crate::{
    engine::{Decision, Engine, Flow, HoldId, Interceptor},
    model::{
        Change, Exchange, Fault, Location, RequestSummary, json,
        outcome::{Actor, EntryKind, Failure, FailureKind, Verdict},
    },
    scenario::{Action, CASE, Condition, Requests, Scenario, Target},
};

/// A step's `when`, waiting for requests.
pub(super) struct Trigger {
    pub when: Requests,
    /// The step's `in`.
    pub cluster: Option<usize>,
    /// How many requests have matched.
    pub seen: Cell<usize>,
    pub at: Location,
}

/// What a `fault` step has set up.
pub(super) struct ArmedFault {
    pub trigger: Trigger,
    pub fault: Fault,
    pub times: usize,
    /// When the step's `for` ends.
    pub until: Option<Duration>,
    /// What a `recreate` deletes and makes again.
    pub target: Option<Box<Target>>,
    pub fired: Cell<usize>,
}

impl ArmedFault {
    pub fn is_armed(&self, now: Duration) -> bool {
        self.fired.get() < self.times && self.until.is_none_or(|until| now < until)
    }

    fn never_met(&self) -> Box<Failure> {
        let mut failure = self.trigger.never_met("fault");
        if self.fault.is_at_an_event() {
            failure.message = failure.message.replace("request", "watch event");
        } else if self.fault.precedes_the_request()
            && self.trigger.seen.get() > self.trigger.when.skip
        {
            failure.message += ", or its object did not exist";
        }
        failure
    }

    /// Counts a firing that shows in no answer, and notes it in the timeline.
    pub fn fire(&self, engine: &mut Engine<'_>, place: &str) {
        self.fired.update(|fired| fired + 1);
        let note = format!("{}: {place}", self.fault.word());
        engine.note(Actor::Operator, EntryKind::Fault, note);
    }
}

/// What a `hold` step has set up.
pub(super) struct Hold {
    pub trigger: Trigger,
    pub name: String,
    pub id: HoldId,
    pub has_caught: Cell<bool>,
}

/// A request, with the stored objects that it was for as they were when it was sent.
pub(super) type Sent = (Arc<RequestSummary>, Vec<Arc<Value>>);

#[derive(Default)]
pub(crate) struct Script {
    pub(super) faults: RefCell<Vec<ArmedFault>>,
    pub(super) holds: RefCell<Vec<Hold>>,
    /// Whether the scenario has an `expect: requests`, for which requests are kept in `sent`.
    counts_requests: bool,
    pub(super) sent: RefCell<Vec<Sent>>,
    /// Whether the scenario has an `expect: logs`, for which all of the output is kept.
    pub(super) reads_logs: bool,
    pub(super) reactions: RefCell<Reactions>,
    pub(super) streams: Streams,
    pub(super) occurred: RefCell<super::reach::Occurred>,
    /// How many requests have matched each `never`.
    pub(super) forbidden: Vec<Cell<usize>>,
    /// What `remember` steps kept, and `case`.
    pub(super) variables: RefCell<BTreeMap<String, Val>>,
    /// The `always` expressions. They are unset until all `given` objects exist.
    pub(super) invariants: OnceCell<Vec<Invariant>>,
    /// Why an invariant could not be evaluated while the operator's conversion webhook was down.
    pub(super) unjudged: RefCell<Option<Verdict>>,
    /// Whether the run still repeats the baseline, which kept its invariants, so that they need no
    /// check.
    pub repeats_baseline: Cell<bool>,
}

impl Script {
    pub(super) fn new(scenario: &Scenario) -> Self {
        let conditions = || {
            scenario.actions().filter_map(|action| match action {
                Action::Expect(expect) => Some(&expect.condition),
                _ => None,
            })
        };
        let case = scenario.case.iter();
        Self {
            counts_requests: conditions()
                .any(|it| matches!(it, Condition::Requests { .. } | Condition::Order(_))),
            reads_logs: conditions().any(|it| matches!(it, Condition::Logs { .. })),
            reactions: Reactions::new(scenario).into(),
            streams: Streams::new(scenario),
            variables: RefCell::new(
                case.map(|case| (CASE.to_owned(), Val::from(&case.values)))
                    .collect(),
            ),
            forbidden: vec![Cell::new(0); scenario.never.len()],
            ..Self::default()
        }
    }

    /// The requests that `expect: requests` counts.
    pub(super) fn sent(&self) -> Ref<'_, Vec<Sent>> {
        self.sent.borrow()
    }

    /// Whether a request that changes nothing leaves no mark on the rest of the scenario: no fault,
    /// hold or `never` counts it, and no expectation that is yet to come looks at it.
    pub fn overlooks_requests(&self, engine: &Engine<'_>) -> bool {
        let scenario = engine.scenario;
        let (begun, next) = engine.position.step.map_or((0, 0), |step| (step, step + 1));
        let later = scenario.steps[next..]
            .iter()
            .take_while(|step| !step.action.changes_something());
        let looks_at_traffic = scenario.steps[begun..next].iter().chain(later).any(|step| {
            matches!(&step.action, Action::Expect(expect) if matches!(
                expect.condition,
                Condition::Requests { .. } | Condition::Order(_) | Condition::Logs { .. }
            ))
        });
        !looks_at_traffic
            && !self.streams.is_needed
            && self.holds.borrow().is_empty()
            && !self
                .faults
                .borrow()
                .iter()
                .any(|armed| armed.is_armed(engine.now))
            && scenario.never.iter().all(|never| never.skip == 0)
    }

    /// How many holds have caught their request.
    pub fn holds_caught(&self) -> usize {
        self.holds
            .borrow()
            .iter()
            .filter(|hold| hold.has_caught.get())
            .count()
    }

    /// Fires the earliest armed fault that comes before this request is served, if one is due.
    fn fault_before(&self, engine: &mut Engine<'_>, request: &RequestSummary) -> Flow<Decision> {
        let faults = self.faults.borrow();
        let inspector = Inspector {
            engine,
            script: self,
        };
        let mut due = None;
        for armed in faults.iter().filter(|it| it.fault.precedes_the_request()) {
            let cluster = armed.trigger.cluster.unwrap_or(0);
            if !armed.is_armed(engine.now)
                || !inspector.matches(&armed.trigger, request)?
                || !armed.trigger.count()
            {
                continue;
            }
            // A fault that would have no effect waits for the next request.
            let has_effect = match (armed.fault, &armed.target) {
                (Fault::ConcurrentWrite, _) => engine.stored_for(request).is_some(),
                (_, Some(target)) => !engine.select(target, cluster)?.is_empty(),
                _ => true,
            };
            due = due.or(has_effect.then_some((armed, cluster)));
        }
        let Some((armed, cluster)) = due else {
            return Ok(Decision::Pass);
        };
        armed.fire(engine, &request.words(&engine.scenario.namespace));
        if let Some(target) = &armed.target {
            engine.recreate(target, cluster)?;
        }
        Ok(Decision::Fault(armed.fault))
    }

    pub(super) fn check_all_fired(&self) -> Result<(), Box<Failure>> {
        if let Some(armed) = self
            .faults
            .borrow()
            .iter()
            .find(|armed| armed.fired.get() == 0)
        {
            return Err(armed.never_met());
        }
        let holds = self.holds.borrow();
        holds
            .iter()
            .find(|hold| !hold.has_caught.get())
            .map_or(Ok(()), |hold| Err(hold.trigger.never_met("hold")))
    }
}

impl Interceptor for Script {
    fn on_arrival(&self, engine: &mut Engine<'_>, request: &RequestSummary) -> Flow<Decision> {
        if super::rules::is_counted(engine.scenario, engine.position.step, request) {
            engine.driver.note_counted();
        }
        let holds = self.holds.borrow();
        if let Some(hold) = holds
            .iter()
            .find(|hold| engine.queue.is_retry_of(hold.id, request))
        {
            return Ok(Decision::Hold(hold.id));
        }
        let inspector = Inspector {
            engine,
            script: self,
        };
        for hold in holds.iter().filter(|hold| !hold.has_caught.get()) {
            if inspector.matches(&hold.trigger, request)? && hold.trigger.count() {
                hold.has_caught.set(true);
                return Ok(Decision::Hold(hold.id));
            }
        }
        self.fault_before(engine, request)
    }

    fn on_events(&self, engine: &mut Engine<'_>, watch: usize, fresh: usize) {
        self.see_events(engine, watch, fresh);
    }

    fn judge(&self, engine: &Engine<'_>, request: &Arc<RequestSummary>) -> Flow {
        self.occurred.borrow_mut().note_request(request);
        let inspector = Inspector {
            engine,
            script: self,
        };
        inspector.check_never(request)
    }

    fn on_send(
        &self,
        engine: &Engine<'_>,
        request: &Arc<RequestSummary>,
        fault: Option<Fault>,
    ) -> Flow<Option<Fault>> {
        let inspector = Inspector {
            engine,
            script: self,
        };
        if self.counts_requests {
            let touched = engine.touched_by(request)?;
            self.sent.borrow_mut().push((request.clone(), touched));
        }
        let Some(fault) = fault else {
            return inspector.scripted_fault(request);
        };
        // The scenario did not ask for this crash, so a hold that loses its request to it catches
        // another.
        for hold in self
            .holds
            .borrow()
            .iter()
            .filter(|hold| fault.is_crash() && engine.queue.is_holding(hold.id))
        {
            hold.has_caught.set(false);
        }
        if !fault.is_applied() {
            return Ok(Some(fault));
        }
        // Another interceptor's fault must not get a write through that the scenario refuses. The
        // scenario's own fault then stays armed for the next try.
        if inspector.is_to_be_refused(request)? {
            return Ok(Some(if fault.is_crash() {
                Fault::CrashBefore
            } else {
                Fault::Timeout
            }));
        }
        // The write takes effect, so it counts towards each `skip`.
        for hold in self
            .holds
            .borrow()
            .iter()
            .filter(|hold| !hold.trigger.is_due())
        {
            if inspector.matches(&hold.trigger, request)? {
                hold.trigger.count();
            }
        }
        inspector.scripted_fault(request)?;
        Ok(Some(fault))
    }

    fn on_exchange(&self, engine: &Engine<'_>, _: Actor, exchange: &Exchange) -> Flow {
        if exchange.request.service.is_none() {
            return Ok(());
        }
        Inspector {
            engine,
            script: self,
        }
        .check_invariants(|| format!("after `{}`", exchange.request.words("")))
    }

    fn on_change(&self, engine: &Engine<'_>, _: Actor, change: &Change) -> Flow {
        self.occurred.borrow_mut().note_change(change);
        let moment = || {
            format!(
                "after a write to {}",
                json::title(change.object(), &engine.scenario.namespace)
            )
        };
        let inspector = Inspector {
            engine,
            script: self,
        };
        inspector.check_invariants(moment)?;
        inspector.observe_for_reactions()
    }

    fn on_rest(&self, engine: &mut Engine<'_>) -> Flow<bool> {
        self.streams.check()?;
        if self.unjudged.borrow().is_some() && !engine.lacks_conversion() {
            let script = self;
            Inspector { engine, script }
                .check_invariants(|| "once the operator is up".to_owned())?;
        }
        self.react(engine)
    }

    fn next_due(&self) -> Option<Duration> {
        self.reactions.borrow().next_due()
    }
}

impl Inspector<'_> {
    pub(super) fn matches(&self, trigger: &Trigger, request: &RequestSummary) -> Flow<bool> {
        Ok(trigger
            .cluster
            .is_none_or(|cluster| cluster == request.cluster)
            && self.admits(&trigger.when, request, || self.engine.touched_by(request))?)
    }

    /// Whether one of the scenario's holds is about to take this request.
    pub fn is_to_be_held(&self, request: &RequestSummary) -> Flow<bool> {
        for Hold {
            trigger,
            has_caught,
            id,
            ..
        } in self.script.holds.borrow().iter()
        {
            let is_waiting = !has_caught.get() && trigger.is_due();
            if self.engine.queue.is_retry_of(*id, request)
                || (is_waiting && self.matches(trigger, request)?)
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether the scenario's next fault for this request is one that keeps it from being applied.
    fn is_to_be_refused(&self, request: &RequestSummary) -> Flow<bool> {
        for armed in
            self.script.faults.borrow().iter().filter(|armed| {
                armed.is_armed(self.engine.now) && armed.fault.replaces_the_answer()
            })
        {
            if armed.trigger.is_due() && self.matches(&armed.trigger, request)? {
                return Ok(!armed.fault.is_applied());
            }
        }
        Ok(false)
    }

    /// Fires the earliest armed fault that is due. Later ones count the request towards their
    /// `skip`.
    fn scripted_fault(&self, request: &RequestSummary) -> Flow<Option<Fault>> {
        let mut fault = None;
        for armed in
            self.script.faults.borrow().iter().filter(|armed| {
                armed.is_armed(self.engine.now) && armed.fault.replaces_the_answer()
            })
        {
            if self.matches(&armed.trigger, request)? && armed.trigger.count() && fault.is_none() {
                armed.fired.update(|fired| fired + 1);
                fault = Some(armed.fault);
            }
        }
        Ok(fault)
    }
}

impl Trigger {
    /// Whether `skip` is used up, so that the next matching request triggers.
    fn is_due(&self) -> bool {
        self.seen.get() >= self.when.skip
    }

    /// Counts a matching request, and returns whether it comes after those that `skip` lets pass.
    pub fn count(&self) -> bool {
        self.seen.update(|seen| seen + 1);
        self.seen.get() > self.when.skip
    }

    pub fn never_met(&self, what: &str) -> Box<Failure> {
        let why = match self.seen.get() {
            0 => "no request of the operator matched its `when`".to_owned(),
            seen if seen <= self.when.skip => {
                format!("{seen} requests matched, and it skips {}", self.when.skip)
            }
            _ => "an earlier fault took every request that matched".to_owned(),
        };
        Failure::new(FailureKind::Unfired, &self.at, format!("this {what} never fired: {why}"))
            .with_help("put it before the step that causes the request; `--trace FILE` lists what the operator sent")
    }
}
