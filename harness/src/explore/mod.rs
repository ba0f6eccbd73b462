//! Exploration: runs a scenario under each fault plan that can be drawn from its run without faults.

mod end_state;
mod judge;
mod misses;
mod plan;
mod probe;
mod search;
mod streams;

use std::{path::Path, sync::Arc};

use understudy_supervisor::OwnClusterHidden;

pub(crate) use self::probe::{Interference, Probe};
use self::{plan::Replay, search::Explorer};
use crate::{
    Harness,
    options::{Options, Search, SnapshotMode},
    outcome::{Exploration, Failure, FailureKind, Outcome, Verdict},
    rig::Operator,
    run::{Job, execute},
    scenario::{Loader, Scenario},
    simulated::Past,
};

const ADVICE: &str = "take the time from `world.clock()` and random numbers from `world.random()`, \
    iterate no `HashMap` or `HashSet`, and make `tokio::select!` `biased`";

impl Harness {
    /// Runs one scenario. Never panics, and may be called from any thread.
    #[doc(hidden)]
    pub fn run(&self, scenario: &Arc<Scenario>, options: &Options) -> Outcome {
        let _hidden = self.hide_own_cluster();
        let job = self.job(scenario, options);
        let (mut outcome, _) = execute(&job, None);
        // These rest on the run being repeatable, so they are worth the check.
        let relies_on_repeating = match &outcome.verdict {
            Verdict::Failed(failure) => failure.kind == FailureKind::Snapshot,
            Verdict::Passed => options.trace || options.snapshots == SnapshotMode::Update,
            _ => false,
        };
        if relies_on_repeating && job.is_virtual() && !matches!(self.operator, Operator::None) {
            let quiet = quiet(&job, true);
            let first = if options.trace { outcome.trace.clone() } else { execute(&quiet, None).0.trace };
            outcome.notes.extend(randomness_note(&first, &execute(&quiet, None).0.trace));
        }
        outcome
    }

    /// Runs one scenario without faults, then under each plan.
    #[doc(hidden)]
    pub fn search(&self, scenario: &Arc<Scenario>, options: &Options, search: &Search) -> Exploration {
        let deadline = search.budget.and_then(|budget| std::time::Instant::now().checked_add(budget));
        let _hidden = self.hide_own_cluster();
        let job = self.job(scenario, options);
        let baseline = execute(&job, None).0;
        let mut found =
            Exploration { baseline, plans: 0, findings: Vec::new(), inconclusive: Vec::new(), coverage: Vec::new() };
        if matches!(found.baseline.verdict, Verdict::Passed) {
            match Explorer::new(&job) {
                Ok((explorer, candidates, note)) => {
                    found.baseline.notes.extend(note);
                    explorer.search(candidates, search, deadline, &mut found);
                    if let Some(failure) = unexplored(scenario, &found) {
                        found.baseline.verdict = Verdict::Refused(failure);
                    }
                }
                Err(outcome) => found.baseline.verdict = outcome.verdict,
            }
        }
        found
    }

    /// Runs the plan in a replay file. The error says why the file or its scenario is unusable.
    #[doc(hidden)]
    pub fn replay(&self, file: &Path, options: &Options) -> Result<(Arc<Scenario>, Outcome), String> {
        let replay = Replay::load(file)?;
        let scenario = Loader::new(self).load(&replay.scenario).map_err(|problems| problems.to_string())?;
        let _hidden = self.hide_own_cluster();
        let job = self.job(&scenario, &Options { seed: replay.seed, ..options.clone() });
        let outcome =
            Explorer::new(&job).map_or_else(|outcome| *outcome, |(explorer, ..)| explorer.replay(&job, &replay.faults));
        Ok((scenario, outcome))
    }

    /// An operator in process that looks for its default cluster must not find the developer's.
    fn hide_own_cluster(&self) -> Option<OwnClusterHidden> {
        matches!(self.operator, Operator::InProcess(_)).then(OwnClusterHidden::hide)
    }

    fn job(&self, scenario: &Arc<Scenario>, options: &Options) -> Arc<Job> {
        let (harness, scenario, options) = (self.clone(), scenario.clone(), options.clone());
        Arc::new(Job { harness, scenario, options, origins: Vec::new() })
    }
}

/// Why a search shows nothing, if no plan of it came to a verdict.
fn unexplored(scenario: &Scenario, found: &Exploration) -> Option<Box<Failure>> {
    let is_cut_short = found.coverage.iter().any(|depth| depth.left > 0);
    let (message, help) = match found.plans {
        plans if plans > found.inconclusive.len() => return None,
        _ if is_cut_short => ("the budget ran out before any plan came to a verdict", "raise the budget"),
        0 => {
            ("there is no plan to run: the operator sent nothing that a fault can meet", "leave this scenario to `run`")
        }
        _ => ("every plan was inconclusive", "expect a state that lasts"),
    };
    Some(Failure::new(FailureKind::Unexplored, &scenario.at, message).with_help(help))
}

/// The same job with nothing for the user to see.
fn quiet(job: &Job, trace: bool) -> Arc<Job> {
    let options = Options { trace, snapshots: SnapshotMode::Skip, pause: None, ..job.options.clone() };
    Arc::new(Job { options, ..job.clone() })
}

/// The same job for many runs, which on virtual time share the fake's work.
fn repeated(job: &Job) -> Arc<Job> {
    let clusters = if job.is_virtual() { 1 + job.scenario.clusters.len() } else { 0 };
    Arc::new(Job { origins: std::iter::repeat_with(Past::unique).take(clusters).collect(), ..job.clone() })
}

fn own_randomness(scenario: &Scenario, difference: &str) -> Box<Failure> {
    let message = format!("the operator brings its own randomness: {difference}");
    Failure::new(FailureKind::Randomness, &scenario.at, message).with_help(ADVICE)
}

/// Says where two traces of one seed first differ, if they do.
fn randomness_note(one: &str, other: &str) -> Option<String> {
    let (position, (one, other)) = one.lines().zip(other.lines()).enumerate().find(|(_, (one, other))| one != other)?;
    let [one, other] = [one, other].map(|line| crate::json::parse(line.as_bytes()).unwrap_or_default());
    let mut fields = Vec::new();
    crate::json::differences("", &one, &other, &mut |path, _, _| fields.push(path.to_owned()));
    let request = ["verb", "resource", "name"].map(|key| crate::json::text(&one[key])).join(" ");
    Some(format!(
        "the operator brings its own randomness: two runs with one seed differ at request {} (`{}`), in `{}`; {ADVICE}",
        position + 1,
        request.trim(),
        fields.first()?,
    ))
}
