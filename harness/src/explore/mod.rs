//! Exploration: runs a scenario under each fault plan that can be drawn from its run without
//! faults.
//!
//! `baseline` plays that run and keeps what it did. `injector` is the interceptor that fires a
//! plan's faults and notes where further ones could go, by the names that `naming` gives. `recovery` paces the run under a plan.
//! `judge` turns what happened into a verdict, and `search` runs one plan, and
//! `depths` goes through them all.

mod allowance;
mod baseline;
mod content;
mod depths;
mod drawn_fields;
mod end_state;
mod fate;
mod injector;
mod judge;
mod keep;
mod naming;
mod plan;
mod progress;
mod randomness;
mod recovery;
mod same_state;
mod search;
mod story;
mod streams;
mod transcript;

use std::{
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, Instant},
};

use understudy_supervisor::OwnClusterHidden;

pub(crate) use self::drawn_fields::allowances;
pub use self::progress::PlanCount;
use self::{plan::Replay, search::Explorer};
use crate::{
    job::{Job, Options, Wiring},
    model::{
        Shard,
        outcome::{Exploration, Failure, FailureKind, Outcome, Verdict},
    },
    operator::driver::Program,
    play::play,
    scenario::{Loader, Problems, Scenario},
    snapshot::SnapshotMode,
};

/// The note of a shard that leaves a scenario to the others.
pub(crate) const NO_VERDICT_HERE: &str =
    "no plan of this shard came to a verdict; `understudy merge` judges all shards together";

/// How far to explore a scenario.
#[derive(Clone, Debug)]
pub struct Search {
    /// The most faults in a plan.
    pub depth: usize,
    /// The real time for this scenario, after which no further plan starts.
    pub budget: Option<Duration>,
    /// Whether `budget` is a share of a budget for many scenarios. A share is extended until one
    /// plan has a verdict.
    pub is_share: bool,
    /// How many of this scenario's plans run at once.
    pub jobs: usize,
    /// The folder for the files of failing plans.
    pub replays: PathBuf,
    /// The part of the plans that is to run, if not all.
    pub shard: Option<Shard>,
    /// Where the search counts its plans as it goes.
    pub progress: Arc<PlanCount>,
}

impl Default for Search {
    fn default() -> Self {
        Self {
            depth: 1,
            budget: None,
            is_share: false,
            jobs: 1,
            replays: PathBuf::from("replays"),
            shard: None,
            progress: Arc::default(),
        }
    }
}

/// Why a saved plan cannot be run.
pub enum ReplayError {
    File(String),
    Scenario(Problems),
}

/// Runs one scenario. Never panics, and may be called from any thread.
pub(crate) fn run(job: &Arc<Job>) -> Outcome {
    job.on_best_time(run_once, |outcome| outcome)
}

fn run_once(job: &Arc<Job>) -> Outcome {
    let _hidden = hide_own_cluster(&job.wiring);
    let options = &job.options;
    let mut outcome = play(job);
    // Snapshots and traces rely on a repeatable run, so for them it is worth checking that the run
    // repeats.
    let relies_on_repeating = match &outcome.verdict {
        Verdict::Failed(failure) => failure.kind == FailureKind::Snapshot,
        Verdict::Passed => options.trace || options.snapshots == SnapshotMode::Update,
        _ => false,
    };
    if relies_on_repeating && job.timing().repeats && !matches!(job.wiring.program, Program::None) {
        let quiet = quiet(job, true);
        let first = if options.trace {
            outcome.trace.clone()
        } else {
            play(&quiet).trace
        };
        outcome
            .notes
            .extend(randomness::note(&first, &play(&quiet).trace));
    }
    outcome
}

/// Runs one scenario without faults, then under each plan.
pub(crate) fn search(job: &Arc<Job>, search: &Search) -> Exploration {
    job.on_best_time(|job| search_once(job, search), |found| &mut found.baseline)
}

fn search_once(job: &Arc<Job>, search: &Search) -> Exploration {
    let _hidden = hide_own_cluster(&job.wiring);
    let deadline = search
        .budget
        .and_then(|budget| Instant::now().checked_add(budget));
    let mut found = Exploration::of(play(job));
    let explorer = matches!(found.baseline.verdict, Verdict::Passed).then(|| Explorer::new(job));
    search.progress.add_scenario();
    if let Some(explorer) = explorer {
        match explorer {
            Ok((explorer, candidates, note)) => {
                found.baseline.notes.extend(note);
                explorer.search(candidates, search, deadline, &mut found);
                found.baseline.reach.add(&explorer.reach.lock());
                let first = found.coverage.first();
                let others_may_judge =
                    first.is_some_and(|depth| depth.elsewhere > 0 && depth.left == 0);
                match unexplored(&job.scenario, &found).filter(|_| found.findings.is_empty()) {
                    Some(_) if others_may_judge => {
                        found.baseline.notes.push(NO_VERDICT_HERE.into())
                    }
                    Some(failure) => found.baseline.verdict = Verdict::Refused(failure),
                    None => {}
                }
            }
            Err(outcome) => found.baseline.verdict = outcome.verdict,
        }
    }
    found
}

/// Runs the plan in a replay file.
pub(crate) fn replay(
    wiring: &Wiring,
    file: &Path,
    options: &Options,
) -> Result<(Arc<Scenario>, Outcome), ReplayError> {
    let _hidden = hide_own_cluster(wiring);
    let replay = Replay::load(file).map_err(ReplayError::File)?;
    let scenario = Loader::new(&wiring.catalogue)
        .load(&replay.scenario)
        .map_err(ReplayError::Scenario)?;
    let job = Job::new(
        wiring,
        &scenario,
        &Options {
            seed: replay.seed,
            ..options.clone()
        },
    );
    let run = |job: &Arc<Job>| {
        Explorer::new(job).map_or_else(
            |outcome| *outcome,
            |(explorer, ..)| explorer.replay(job, &replay.faults),
        )
    };
    let outcome = job.on_best_time(run, |outcome| outcome);
    Ok((scenario, outcome))
}

/// Hides the developer's own cluster from an operator in process, which might look for a default
/// one.
fn hide_own_cluster(wiring: &Wiring) -> Option<OwnClusterHidden> {
    matches!(wiring.program, Program::InProcess(_)).then(OwnClusterHidden::hide)
}

/// The failure for a search in which no plan came to a verdict.
pub(crate) fn unexplored(scenario: &Scenario, found: &Exploration) -> Option<Box<Failure>> {
    let is_cut_short = found.coverage.iter().any(|depth| depth.left > 0);
    let (message, help) = match found.plans {
        plans if plans > found.inconclusive.len() => return None,
        _ if is_cut_short => (
            "the budget ran out before any plan came to a verdict",
            "raise the budget",
        ),
        0 => (
            "there is no plan to run: the operator sent nothing that a fault can meet",
            "leave this scenario to `run`",
        ),
        plans if plans == found.unreached() => (
            "no run came to the fault of its plan",
            "declare `masks` for the names that the operator draws at random",
        ),
        _ => ("every plan was inconclusive", "expect a state that lasts"),
    };
    Some(Failure::new(FailureKind::Unexplored, &scenario.at, message).with_help(help))
}

/// A copy of `job` that takes no snapshots and never pauses.
fn quiet(job: &Job, trace: bool) -> Arc<Job> {
    let options = Options {
        trace,
        snapshots: SnapshotMode::Skip,
        pause: None,
        ..job.options.clone()
    };
    Arc::new(Job {
        options,
        ..job.clone()
    })
}
