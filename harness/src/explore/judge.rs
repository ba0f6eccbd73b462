//! How a run under a plan keeps in step with its scenario, and how it is judged against the run without faults.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use super::{Probe, end_state::EndState, misses::Miss, plan::Kind};
use crate::{
    json,
    outcome::{Failure, FailureKind, Mismatch, Verdict},
    run::{Flow, Run},
    scenario::{Action, Condition, Scenario},
};

/// How much longer than the scenario allows an operator may take under a plan, on virtual time.
pub(super) const GRACE: Duration = Duration::from_secs(600);

/// The same for an operator that sends nothing for that long. Its resync may come hourly, and waiting costs nothing.
const LONG_GRACE: Duration = Duration::from_secs(2 * 3600);

/// How long a step that no expectation guards waits for the state that it met without faults.
const RESYNC: Duration = Duration::from_secs(60);

/// How long after the last fault its effects may still show, on virtual and on real time.
const AFTERMATH: [Duration; 2] = [Duration::from_secs(20), Duration::from_secs(2)];

/// What the run without faults did.
#[derive(Default)]
pub(super) struct Reference {
    /// Each in its own words, and with the random text in them masked.
    pub requests: Vec<(String, String)>,
    /// Whether the operator went on for [`GRACE`] without a request.
    is_quiet: bool,
    /// One for the start of each step, and one for the end.
    marks: Vec<Mark>,
    /// The state at the end, and those that follow if time goes on. A plan that fell behind may end in any of them.
    ends: Vec<EndState>,
    losses: BTreeMap<String, usize>,
    /// What went wrong when time went on, which is no fault of a plan's.
    late_failure: Option<Cause>,
}

struct Mark {
    at: Duration,
    holds_caught: usize,
    /// Only for a step that relies on the world having settled.
    state: Option<EndState>,
}

/// What failing plans are grouped by: the promise that broke, and where.
pub(super) type Cause = (FailureKind, String, String);

pub(super) fn cause(failure: &Failure) -> Cause {
    let detail = match failure.kind {
        FailureKind::EndState | FailureKind::Deletion => failure.mismatches.first().map(|first| first.path.clone()),
        // The place of a panic, without what it says.
        FailureKind::Died => failure.message.split(": ").next().map(str::to_owned),
        _ => None,
    };
    let anywhere = matches!(failure.kind, FailureKind::Died | FailureKind::Restless);
    (failure.kind, if anywhere { String::new() } else { failure.at.to_string() }, detail.unwrap_or_default())
}

/// What a run says about its plan.
pub(super) enum Judgement {
    Passed,
    Failed,
    Inconclusive(Box<Failure>),
}

pub(super) fn judge(scenario: &Scenario, verdict: &Verdict, probe: Option<&Probe>) -> Judgement {
    let doubt = |why: &str| Judgement::Inconclusive(Failure::new(FailureKind::Unfired, &scenario.at, why));
    let (failure, probe) = match (verdict, probe) {
        (Verdict::Skipped(reason), _) => return doubt(reason),
        (Verdict::Refused(failure), _) => return Judgement::Inconclusive(failure.clone()),
        (Verdict::Passed, Some(probe)) if !probe.waiting.is_empty() => return doubt("the run never came to the fault"),
        (Verdict::Passed, probe) => {
            let doubt = probe.and_then(|probe| probe.doubt.as_ref().or(probe.skipped_state.as_ref()));
            return doubt.cloned().map_or(Judgement::Passed, Judgement::Inconclusive);
        }
        (Verdict::Failed(_), None) => return Judgement::Failed,
        (Verdict::Failed(failure), Some(probe)) => (failure, probe),
    };
    match failure.kind {
        FailureKind::Randomness => Judgement::Failed,
        _ if breaks_an_invariant(scenario, failure) => Judgement::Failed,
        _ if probe.fired.is_empty() => Judgement::Inconclusive(failure.clone()),
        _ if probe.recreates() => Judgement::Passed,
        FailureKind::EndState | FailureKind::Deletion => Judgement::Failed,
        _ if probe.miss == Some(Miss::Decisive) => Judgement::Failed,
        _ => Judgement::Inconclusive(failure.clone()),
    }
}

/// After such a step, an earlier expectation need no longer be true.
fn moves_on(action: &Action) -> bool {
    action.changes_something() || matches!(action, Action::Advance(_))
}

pub(super) fn breaks_an_invariant(scenario: &Scenario, failure: &Failure) -> bool {
    let mut invariants = scenario.always.iter().chain(scenario.never.iter().filter_map(|never| never.cel.as_ref()));
    matches!(failure.kind, FailureKind::Always | FailureKind::Never | FailureKind::Died | FailureKind::Restless)
        || invariants.any(|cel| cel.at == failure.at)
}

/// Events and request counts differ whenever something is tried again.
fn survives_faults(condition: &Condition) -> bool {
    match condition {
        Condition::Requests { .. } => false,
        Condition::Objects { target, .. } | Condition::Absent(target) => target.kind.kind != "Event",
        Condition::Service { .. } => true,
    }
}

impl Probe {
    /// Such a plan changes the story, so it is judged by the invariants alone.
    pub(super) fn recreates(&self) -> bool {
        self.fired.iter().any(|fault| fault.kind == Kind::Recreate)
    }
}

impl Run<'_> {
    pub(super) fn grace(&self) -> Duration {
        match self.probe.as_ref().and_then(|probe| probe.reference.as_ref()) {
            _ if !self.job.is_virtual() => self.job.options.wait_limit / 3,
            Some(reference) if reference.is_quiet => LONG_GRACE,
            _ => GRACE,
        }
    }

    fn aftermath(&self) -> Duration {
        AFTERMATH[usize::from(!self.job.is_virtual())]
    }

    /// `within`, with time to recover once a plan's fault has fired.
    pub fn stretched(&self, within: Duration) -> Duration {
        match &self.probe {
            Some(probe) if probe.recreates() => within.saturating_add(self.aftermath()),
            Some(probe) if !probe.fired.is_empty() => within.saturating_add(self.grace()),
            _ => within,
        }
    }

    pub fn is_judged(&self, condition: &Condition) -> bool {
        !self.is_disturbed() || survives_faults(condition)
    }

    /// When the running step ended without faults, if this run is under a plan and times can be compared.
    fn due_end(&self) -> Option<Duration> {
        let reference =
            self.probe.as_ref().filter(|_| self.is_disturbed() && self.job.is_virtual())?.reference.as_ref()?;
        Some(reference.marks.get(self.step? + 1)?.at)
    }

    /// An `advance`, less the time that recovering has already taken: it must not carry the run past a deadline that
    /// the scenario stops short of.
    pub fn caught_up(&self, duration: Duration) -> Duration {
        self.due_end().map_or(duration, |end| duration.min(end.saturating_sub(self.now)))
    }

    /// A `for` that breaks later than the run without faults ever looked proves nothing.
    pub fn excuse_if_late(&mut self, broken: Flow) -> Flow {
        let late = self.due_end().is_some_and(|end| self.now > end);
        match (broken, &mut self.probe) {
            (Err(Verdict::Failed(failure)), Some(probe)) if late => {
                probe.doubt = probe.doubt.take().or(Some(failure)).filter(|_| !probe.recreates());
                Ok(())
            }
            (broken, _) => broken,
        }
    }

    /// Called before each step, and with the number of steps at the end.
    pub fn prepare_for_step(&mut self, index: usize) -> Flow {
        let Some(reference) = self.probe.as_ref().map(|probe| probe.reference.clone()) else { return Ok(()) };
        let action = self.scenario.steps.get(index).map(|step| &step.action);
        // A step that was written for a state that the plan skipped would tell another story.
        let skipped = self.probe.as_ref().and_then(|probe| probe.skipped_state.clone());
        if let Some(skipped) = skipped.filter(|_| action.is_some_and(Action::changes_something)) {
            return Err(skipped.into());
        }
        if action.is_none_or(Action::changes_something) {
            self.between_changes(index)?;
        }
        let Some(reference) = reference else {
            let state = self.relies_on_settling(index).then(|| self.end_state());
            let mark = Mark { at: self.now, holds_caught: self.traffic.caught(), state };
            self.probe.iter_mut().zip([mark]).for_each(|(probe, mark)| probe.seen.marks.push(mark));
            return Ok(());
        };
        match reference.marks.get(index) {
            Some(mark) if self.is_disturbed() && !self.probe.as_ref().is_some_and(Probe::recreates) => {
                self.reach(mark, action)
            }
            _ => Ok(()),
        }
    }

    /// Whether a step acts on the world without an expectation before it that says what the world must be by then.
    fn relies_on_settling(&self, index: usize) -> bool {
        let steps = &self.scenario.steps;
        let acts = |action: &Action| action.changes_something() || matches!(action, Action::Remember { .. });
        let is_guarded = steps[..index]
            .iter()
            .rev()
            .take_while(|step| !moves_on(&step.action))
            .any(|step| matches!(&step.action, Action::Expect(expect) if survives_faults(&expect.condition)));
        steps.get(index).is_some_and(|step| acts(&step.action)) && !is_guarded
    }

    /// Waits for what the step found in place without faults, and takes for granted.
    fn reach(&mut self, mark: &Mark, action: Option<&Action>) -> Flow {
        if action.is_some_and(Action::changes_something)
            && self.traffic.caught() < mark.holds_caught
            && !self.wait_for(self.grace(), &mut |run| Ok(run.traffic.caught() >= mark.holds_caught))?
        {
            return Err(self.failure(FailureKind::Unfired, "a `hold` has not caught its request by now").into());
        }
        let merges = self.watches.open.iter().any(|watch| watch.hindrance.is_some());
        if let Some(state) = mark.state.as_ref().filter(|_| !merges)
            && self.probe.as_mut().is_some_and(|probe| std::mem::take(&mut probe.shaken))
        {
            self.wait_for_state(RESYNC.min(self.grace() / 4), std::slice::from_ref(state))?;
        }
        Ok(())
    }

    /// Tells whether the state comes to be one that any of `wanted` admits.
    pub(super) fn wait_for_state(&mut self, limit: Duration, wanted: &[EndState]) -> Flow<bool> {
        let mut looked_at = None;
        self.wait_for(limit, &mut |run| {
            let state = (looked_at.replace(run.version) != Some(run.version)).then(|| run.end_state());
            Ok(state.is_some_and(|state| wanted.iter().any(|wanted| wanted.admits(&state))))
        })
    }

    /// Lets `time` pass. At each rest, adds the state to `states` if it is new, and calls `look`.
    pub(super) fn collect_states(
        &mut self,
        time: Duration,
        states: &mut Vec<EndState>,
        look: &mut dyn FnMut(&Self),
    ) -> Flow {
        let mut version = self.version;
        let waited = self.wait_for(time, &mut |run| {
            if std::mem::replace(&mut version, run.version) != run.version {
                states.extend(Some(run.end_state()).filter(|state| !states.contains(state)));
            }
            look(run);
            Ok(false)
        });
        waited.map(drop)
    }

    pub fn conclude_exploring(&mut self) -> Flow<Verdict> {
        self.step = None;
        self.prepare_for_step(self.scenario.steps.len())?;
        match self.probe.as_ref().and_then(|probe| probe.reference.clone()) {
            None => self.complete_the_reference(),
            Some(reference) => match self.compare_with(&reference) {
                Err(Verdict::Failed(failure)) if Some(cause(&failure)) == reference.late_failure => {}
                judged => judged?,
            },
        }
        Ok(Verdict::Passed)
    }

    /// Lets time go on without faults, for as long as a plan's run might.
    fn complete_the_reference(&mut self) {
        self.probe.iter_mut().for_each(|probe| probe.surveys = false);
        let mut ends = vec![self.end_state()];
        let mut go_on = |run: &mut Self, time| run.collect_states(time, &mut ends, &mut |_| {});
        let (ended, grace) = (self.now, if self.job.is_virtual() { GRACE } else { self.aftermath() });
        let went_on = go_on(self, grace);
        let is_quiet = self.job.is_virtual() && self.traffic.last_request <= ended;
        let went_on = went_on.and_then(|()| go_on(self, if is_quiet { LONG_GRACE * 2 } else { grace }));
        let losses = self.losses();
        let Some(probe) = &mut self.probe else { return };
        (probe.seen.ends, probe.seen.losses, probe.seen.is_quiet) = (ends, losses, is_quiet);
        if let Err(Verdict::Failed(failure)) = went_on {
            probe.seen.late_failure = Some(cause(&failure));
        }
    }

    fn losses(&self) -> BTreeMap<String, usize> {
        let (mut masker, mut losses) = (self.masker(), BTreeMap::new());
        for object in &self.history.losses {
            *losses.entry(masker.blank(&json::title(object, &self.scenario.namespace))).or_default() += 1;
        }
        losses
    }

    fn compare_with(&mut self, reference: &Arc<Reference>) -> Flow {
        self.let_the_last_fault_play_out()?;
        let Some(probe) = &mut self.probe else { return Ok(()) };
        probe.surveys = false;
        if probe.recreates() {
            return Ok(());
        }
        let converged = self.wait_for_state(self.stretched(Duration::ZERO), &reference.ends)?;
        self.check_losses(reference)?;
        if converged { Ok(()) } else { Err(self.different_end(reference).into()) }
    }

    /// The state may be right for now, and go wrong when the operator tries again.
    fn let_the_last_fault_play_out(&mut self) -> Flow {
        let Some((fault, at)) =
            self.probe.as_ref().and_then(|probe| Some((probe.fired.last()?.kind, probe.last_fired)))
        else {
            return Ok(());
        };
        self.pass_time((at + self.aftermath()).saturating_sub(self.now))?;
        let invites_a_retry =
            matches!(fault, Kind::Error | Kind::Throttle | Kind::LostReply | Kind::Timeout | Kind::ConcurrentWrite);
        if invites_a_retry && self.job.is_virtual() {
            self.wait_for(GRACE, &mut |run| Ok(run.traffic.last_request > at))?;
        }
        Ok(())
    }

    fn check_losses(&self, reference: &Reference) -> Flow {
        let allowed = |title: &str| {
            let mut whole = self.scenario.explore.allow.iter().filter(|allow| allow.path.is_none());
            whole.any(|allow| {
                self.history.losses.iter().any(|object| {
                    self.covers(allow, object)
                        && self.masker().blank(&json::title(object, &self.scenario.namespace)) == title
                })
            })
        };
        for (title, count) in self.losses() {
            let expected = reference.losses.get(&title).copied().unwrap_or_default();
            if count > expected && !allowed(&title) {
                let mut failure =
                    self.failure(FailureKind::Deletion, format!("{title} is deleted more often than without faults"));
                let (expected, actual) = (expected.to_string(), count.to_string());
                failure.mismatches.push(Mismatch { path: format!("deletions of {title}"), expected, actual, at: None });
                failure.object = Some(title);
                return Err(failure.into());
            }
        }
        Ok(())
    }

    fn different_end(&self, reference: &Reference) -> Box<Failure> {
        let state = self.end_state();
        let mut failure =
            self.failure(FailureKind::EndState, "the end state differs from that of the run without faults");
        let Some(nearest) = reference.ends.iter().min_by_key(|end| end.differences(&state).len()) else {
            return failure;
        };
        for (title, mismatch) in nearest.differences(&state).into_iter().take(10) {
            failure.mismatches.push(mismatch);
            failure.object.get_or_insert(title);
        }
        failure.diff = nearest.diff(&state);
        failure.with_help("if the difference is legitimate, name it under `explore: {allow: [{target, path, reason}]}`")
    }
}
