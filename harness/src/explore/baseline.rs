//! The run without faults, which plans are drawn from and judged against.

use std::{cell::RefCell, collections::BTreeMap, mem::replace, rc::Rc, sync::Arc, time::Duration};

use serde_json::Value;

use super::{
    end_state::{Comparisons, EndState},
    injector::{Candidate, Injector, RequestName},
    judge::Signature,
};
use crate::{
    engine::{Engine, Flow},
    job::Job,
    model::{
        json,
        outcome::{FailureKind, Outcome, Verdict},
        reach::Reach,
    },
    play::{Inspector, Pacing, Player, execute},
    scenario::{Action, Condition, Step},
};

/// What the run without faults did.
#[derive(Default)]
pub(super) struct Baseline {
    pub requests: Vec<RequestName>,
    /// How much longer than the scenario allows a plan may take.
    pub recovery: Duration,
    /// A mark for the start of each step, and one for the end.
    pub marks: Vec<Mark>,
    /// The state at the end, and those that follow if time goes on. A plan that fell behind may end
    /// in any of them.
    pub ends: Vec<EndState>,
    /// How often each claim, Secret or object of the scenario was deleted, by its title.
    pub losses: BTreeMap<String, usize>,
    /// The rule of the scenario that broke when time went on after the last step, such as a mock
    /// that ran out. A plan is not blamed for the same one.
    pub late_failure: Option<Signature>,
    pub reach: Arc<Reach>,
    pub comparisons: Comparisons,
}

/// Where the run without faults was between two steps.
pub(super) struct Mark {
    pub at: Duration,
    pub holds_caught: usize,
    /// The state, if the next step relies on the run having settled.
    pub state: Option<EndState>,
}

/// Plays a job without faults. If the run passes, also returns the baseline and the plans of
/// depth 1.
pub(super) fn record(job: &Arc<Job>) -> (Outcome, Option<(Baseline, Vec<Candidate>)>) {
    let (outcome, recorded) = execute(job, |mut player| {
        let injector = Injector::new(&mut player, Vec::new(), None, true);
        let recorder = Rc::new(Recorder {
            injector: injector.clone(),
            baseline: RefCell::default(),
        });
        let outcome = player.under(injector.clone(), recorder.clone()).play(true);
        let baseline = Baseline {
            requests: injector.names.take(),
            reach: outcome.reach.clone().into(),
            ..recorder.baseline.take()
        };
        (outcome, (baseline, injector.take_candidates()))
    });
    let passed = matches!(outcome.verdict, Verdict::Passed);
    (outcome, recorded.filter(|_| passed))
}

/// The pacing that fills a [`Baseline`].
struct Recorder {
    injector: Rc<Injector>,
    baseline: RefCell<Baseline>,
}

impl Pacing for Recorder {
    fn before_step(&self, player: &mut Player<'_>, index: usize) -> Flow {
        let engine = &mut player.engine;
        let steps = &engine.scenario.steps;
        if steps
            .get(index)
            .is_none_or(|step| step.action.changes_something())
        {
            self.injector.between_changes(engine, index)?;
        }
        let state = relies_on_settling(steps, index).then(|| self.injector.end_state(engine));
        let mark = Mark {
            at: engine.now,
            holds_caught: player.script.holds_caught(),
            state,
        };
        self.baseline.borrow_mut().marks.push(mark);
        Ok(())
    }

    fn takes_snapshots(&self) -> bool {
        false
    }

    /// Lets time go on without faults, for as long as a plan's run might.
    fn conclude(&self, player: &mut Player<'_>) -> Flow {
        self.before_step(player, player.engine.scenario.steps.len())?;
        self.injector.surveys.set(false);
        let timing = player.engine.timing;
        let ended = player.engine.now;
        let mut ends = vec![self.injector.end_state(&player.engine)];
        let mut go_on = |player: &mut Player<'_>, time| {
            collect_states(player, &self.injector, time, &mut ends, &mut |_| {})
        };
        let went_on = go_on(player, timing.sequel);
        let idle_recovery = timing
            .idle_recovery
            .filter(|_| player.engine.queue.last_request <= ended);
        let went_on = went_on
            .and_then(|()| go_on(player, idle_recovery.map_or(timing.sequel, |time| time * 2)));
        let baseline = &mut *self.baseline.borrow_mut();
        baseline.ends = ends;
        baseline.losses = losses(&player.engine);
        baseline.recovery = idle_recovery.unwrap_or(timing.recovery);
        if let Err(Verdict::Failed(mut failure)) = went_on {
            // Unlike the scenario's rules, that the operator lives and rests holds at all times.
            if matches!(failure.kind, FailureKind::Died | FailureKind::Restless) {
                let later = player.engine.now.saturating_sub(ended).as_secs() + 1;
                failure.help = Some(format!(
                    "this came after the last step, without any fault; to see it with `run`, add `advance: {later}s`"
                ));
                return Err(failure.into());
            }
            baseline.late_failure = Some(Signature::of(&failure));
        }
        Ok(())
    }
}

/// Lets `time` pass. At each rest, adds the state to `states` if it is new, and calls `look`.
pub(super) fn collect_states(
    player: &mut Player<'_>,
    injector: &Injector,
    time: Duration,
    states: &mut Vec<EndState>,
    look: &mut dyn FnMut(Inspector<'_>),
) -> Flow {
    let mut version = player.engine.history.version;
    let mut digest = player.engine.digest_of_documents();
    let waited = player.wait_for(time, &mut |inspector| {
        let engine = inspector.engine;
        // Most changes of an idle run, such as the renewal of a Lease, show in no document.
        let is_new = replace(&mut version, engine.history.version) != version
            && replace(&mut digest, engine.digest_of_documents()) != digest;
        if is_new {
            states.extend(Some(injector.end_state(engine)).filter(|state| !states.contains(state)));
        }
        look(inspector);
        Ok(false)
    });
    waited.map(drop)
}

/// How often each claim, Secret or object of the scenario has been deleted, by its title.
pub(super) fn losses(engine: &Engine<'_>) -> BTreeMap<String, usize> {
    let mut losses = BTreeMap::new();
    for object in &engine.history.losses.objects {
        *losses.entry(masked_title(engine, object)).or_default() += 1;
    }
    losses
}

pub(super) fn masked_title(engine: &Engine<'_>, object: &Value) -> String {
    engine
        .masker()
        .blank(&json::title(object, &engine.scenario.namespace))
}

/// Whether a condition means the same under a plan. Events, requests and log lines differ whenever
/// something is tried again.
pub(super) fn survives_faults(condition: &Condition) -> bool {
    match condition {
        Condition::Requests { .. } | Condition::Order(_) | Condition::Logs { .. } => false,
        Condition::Objects { target, .. } | Condition::Absent(target) => {
            target.kind.kind != "Event"
        }
        Condition::Service { .. } => true,
    }
}

/// Whether a step acts on the world without an expectation before it that says what the world must
/// be by then.
fn relies_on_settling(steps: &[Step], index: usize) -> bool {
    let acts =
        |action: &Action| action.changes_something() || matches!(action, Action::Remember { .. });
    // After a step that changes something or lets time pass, an earlier expectation need no longer
    // be true.
    let moves_on =
        |action: &Action| action.changes_something() || matches!(action, Action::Advance(_));
    let is_guarded = steps[..index]
        .iter()
        .rev()
        .take_while(|step| !moves_on(&step.action))
        .any(|step| matches!(&step.action, Action::Expect(expect) if survives_faults(&expect.condition)));
    steps.get(index).is_some_and(|step| acts(&step.action)) && !is_guarded
}
