//! Runs and judges one plan, and shrinks and saves one that fails.

use std::{collections::HashSet, rc::Rc, sync::Arc};

use parking_lot::Mutex;

use super::{
    Search,
    baseline::{self, Baseline},
    fate::{self, Fate, Fates, Miss},
    injector::{Candidate, Injector},
    judge::{Judgement, Signature, judge},
    keep, naming,
    plan::{self, Injection, Replay},
    quiet, randomness,
    recovery::Recovery,
    story::story,
    transcript::{Insertion, Transcript},
};
use crate::{
    cluster::HistoryId,
    job::Job,
    model::{
        outcome::{Failure, FailureKind, Finding, Outcome, Verdict},
        reach::Reach,
    },
    play::execute,
};

/// How often a search, and a replay, try to come to the faults of a plan if runs do not repeat.
const SEARCH_TRIES: usize = 3;
const REPLAY_TRIES: usize = 10;

/// How often a replay must pass if runs do not repeat, since a flaw need not show in each.
const REPLAY_PASSES: usize = 3;

/// A plan that has run.
pub(super) struct Tried {
    pub judgement: Judgement,
    pub outcome: Outcome,
    /// The run's fingerprint, and the faults that could follow the plan.
    pub follow_up: Option<(u64, Vec<Candidate>)>,
    /// The faults that fired, as steps, if the run kept its details.
    steps: Vec<Insertion>,
}

pub(super) struct Explorer {
    pub job: Arc<Job>,
    /// `job` with a runtime that has no I/O, until a run shows that the operator needs it.
    without_io: Mutex<Option<Arc<Job>>>,
    /// What all runs so far have left untouched.
    pub reach: Mutex<Reach>,
    baseline: Arc<Baseline>,
    /// Whether every run without faults does exactly the same.
    pub is_exact: bool,
    varying: Arc<naming::Varying>,
    fates: Fates,
}

impl Explorer {
    /// Runs without faults twice: to draw the plans of depth 1, and to see that a run can be judged
    /// against another. Also returns those plans, and a note for the user if the two runs differ.
    pub fn new(job: &Job) -> Result<(Self, Vec<Candidate>, Option<String>), Box<Outcome>> {
        let traced = quiet(job, job.timing().repeats);
        let (first, recorded) = baseline::record(&traced);
        let Some((baseline, mut candidates)) = recorded else {
            return Err(first.into());
        };
        let clusters = 0..=job.scenario.clusters.len();
        let cached_clusters = clusters.filter(|_| job.takes_shortcuts());
        let histories = cached_clusters.map(|_| HistoryId::unique()).collect();
        let cached = Arc::new(Job {
            histories,
            ..Job::clone(&quiet(job, false))
        });
        let without_io = job.takes_shortcuts().then(|| Job {
            has_io: false,
            ..Job::clone(&cached)
        });
        let mut explorer = Self {
            job: cached,
            without_io: Mutex::new(without_io.map(Arc::new)),
            reach: Mutex::new(first.reach.clone()),
            baseline: Arc::new(baseline),
            is_exact: false,
            varying: Arc::default(),
            fates: Fates::default(),
        };
        let (second, mut again) = explorer.survey(&traced)?;
        let varying = naming::varying(
            candidates.iter().map(|candidate| &candidate.injection),
            again.iter().map(|candidate| &candidate.injection),
        );
        if !varying.is_empty() {
            explorer.varying = varying.into();
            (_, candidates) = explorer.survey(&explorer.job)?;
            (_, again) = explorer.survey(&explorer.job)?;
        }
        if !job.timing().repeats {
            candidates = combined(candidates, again);
        }
        let note = randomness::note(&first.trace, &second.trace);
        explorer.is_exact = job.timing().repeats && note.is_none();
        Ok((explorer, candidates, note))
    }

    /// Runs without faults once more, and returns the plans that this run offers.
    fn survey(&self, job: &Arc<Job>) -> Result<(Outcome, Vec<Candidate>), Box<Outcome>> {
        let Tried {
            outcome: mut second,
            follow_up,
            ..
        } = self.run_in(job, &[], true, true);
        match &mut second.verdict {
            Verdict::Passed => return Ok((second, follow_up.unwrap_or_default().1)),
            Verdict::Failed(failure) if failure.kind == FailureKind::EndState => {
                let told = randomness::failure(
                    &job.scenario,
                    "two runs without faults end in different states",
                );
                failure.kind = told.kind;
                failure.message = told.message;
                // The advice on making runs repeat is for an operator in process.
                let advice = told.help.filter(|_| job.timing().repeats);
                failure.help = advice.or(failure.help.take()).map(|advice| {
                    format!("declare `masks` for what it draws at random, or {advice}")
                });
            }
            _ => {}
        }
        Err(second.into())
    }

    pub fn run(&self, faults: &[Injection], surveys: bool) -> Tried {
        // A repeatable run needs no details now, since it can be made again for its report.
        let with_details = !self.job.timing().repeats;
        let run = |job| self.run_in(job, faults, surveys, with_details);
        let has_died = |tried: &Tried| {
            let failure = tried.outcome.verdict.failure();
            failure.is_some_and(|failure| failure.kind == FailureKind::Died)
        };
        let Some(without_io) = self.without_io.lock().clone() else {
            return self.until_reached(SEARCH_TRIES, || run(&self.job));
        };
        let tried = run(&without_io);
        if !has_died(&tried) {
            return tried;
        }
        let tried = run(&self.job);
        if !has_died(&tried) {
            self.without_io.lock().take();
        }
        tried
    }

    /// Makes a run up to `tries` times until it comes to its faults, or once if runs repeat.
    fn until_reached(&self, tries: usize, run: impl Fn() -> Tried) -> Tried {
        let mut tried = run();
        for _ in 1..tries {
            if self.job.timing().repeats || !tried.judgement.is_unreached() {
                break;
            }
            tried = run();
        }
        tried
    }

    /// Runs a plan and judges it. If the run ends at a miss whose fate is unknown, finds the fate,
    /// and runs the plan again unless the baseline keeps that state.
    fn run_in(
        &self,
        job: &Arc<Job>,
        faults: &[Injection],
        surveys: bool,
        with_details: bool,
    ) -> Tried {
        loop {
            let plan = faults.to_vec();
            let baseline = self.baseline.clone();
            let fates = self.fates.clone();
            let namer = naming::Namer::new(naming::Varying::clone(&self.varying), &plan);
            let (outcome, rest) = execute(job, move |mut player| {
                let injector = Injector::new(&mut player, plan, Some(baseline.clone()), surveys);
                injector.namer.replace(namer);
                injector
                    .transcript
                    .replace(with_details.then(Transcript::default));
                let recovery = Rc::new(Recovery::new(injector.clone(), baseline, fates));
                let outcome = player
                    .under(injector.clone(), recovery.clone())
                    .play(with_details);
                let follow_up = (injector.fingerprint(), injector.take_candidates());
                let steps = injector.transcript.take().unwrap_or_default().insertions;
                (outcome, ((recovery.take_run(), follow_up), steps))
            });
            let (rest, steps) = rest.unzip();
            self.reach.lock().add(&outcome.reach);
            let (mut run, follow_up) = rest.unzip();
            if let Some(run) = &mut run
                && let Some(Miss::AwaitsFate(step)) = run.miss
            {
                if !matches!(*self.fate_of(step), Fate::Kept) {
                    continue;
                }
                run.miss = Some(Miss::Decisive);
            }
            return Tried {
                judgement: judge(&job.scenario, &outcome.verdict, run.as_ref()),
                outcome,
                follow_up,
                steps: steps.unwrap_or_default(),
            };
        }
    }

    fn fate_of(&self, step: usize) -> Arc<Fate> {
        if let Some(known) = self.fates.lock().get(&step) {
            return known.clone();
        }
        let fate = fate::find(&self.job, self.baseline.clone(), step);
        self.fates.lock().entry(step).or_insert(fate.into()).clone()
    }

    /// Shrinks a failing plan to its fewest faults, runs it again without shortcuts, and
    /// saves it.
    pub fn report(
        &self,
        mut faults: Vec<Injection>,
        wanted: &Signature,
        mut outcome: Outcome,
        search: &Search,
    ) -> Finding {
        let mut index = 0;
        while index < faults.len() && faults.len() > 1 {
            let fewer = [&faults[..index], &faults[index + 1..]].concat();
            match self.run(&fewer, false) {
                Tried {
                    judgement: Judgement::Failed,
                    outcome: shorter,
                    ..
                } if signature_of(&shorter).as_ref() == Some(wanted) => {
                    faults = fewer;
                    outcome = shorter;
                    index = 0;
                }
                _ => index += 1,
            }
        }
        let afresh = Arc::new(self.job.without_shortcuts());
        let Tried {
            judgement,
            outcome: again,
            steps,
            ..
        } = self.until_reached(REPLAY_TRIES, || self.run_in(&afresh, &faults, false, true));
        let is_confirmed =
            matches!(judgement, Judgement::Failed) && signature_of(&again).as_ref() == Some(wanted);
        if is_confirmed {
            outcome = again;
        } else if let Verdict::Failed(failure) = &mut outcome.verdict {
            failure.message += " (a second run of the plan did not repeat this)";
        }
        let message = if let Verdict::Failed(failure) = &outcome.verdict {
            failure.message.as_str()
        } else {
            ""
        };
        let replay = Replay::new(
            &self.job.scenario.id(),
            self.job.options.seed,
            message,
            &faults,
        )
        .save(&search.replays);
        Finding {
            story: story(&faults, &outcome),
            steps: if is_confirmed {
                keep::instructions(&afresh, steps, &outcome)
            } else {
                Vec::new()
            },
            outcome,
            plans: 0,
            is_confirmed,
            replay,
        }
    }

    /// Runs one plan for `run --replay`. An inconclusive plan is refused.
    pub fn replay(&self, job: &Arc<Job>, faults: &[Injection]) -> Outcome {
        let run = || self.until_reached(REPLAY_TRIES, || self.run_in(job, faults, false, true));
        let mut tried = run();
        if !job.timing().repeats
            && job.options.pause.is_none()
            && matches!(tried.judgement, Judgement::Passed)
        {
            let mut further = (1..REPLAY_PASSES).map(|_| run());
            tried = further
                .find(|one| matches!(one.judgement, Judgement::Failed))
                .unwrap_or(tried);
        }
        let Tried {
            judgement,
            mut outcome,
            ..
        } = tried;
        match judgement {
            Judgement::Failed => {}
            Judgement::Passed => outcome.verdict = Verdict::Passed,
            Judgement::Inconclusive(why) => {
                let message = format!("the plan is inconclusive: {}", why.message);
                outcome.verdict = Verdict::Refused(
                    Failure {
                        kind: FailureKind::Unexplored,
                        message,
                        ..*why
                    }
                    .into(),
                );
            }
        }
        outcome.notes.push(format!("plan: {}", plan::words(faults)));
        outcome
    }
}

/// The plans of two runs of an operator that does not repeat. A write that is out of date in only
/// one of them lost a race, which a plan cannot count on.
fn combined(one: Vec<Candidate>, other: Vec<Candidate>) -> Vec<Candidate> {
    let faults = |run: &[Candidate]| -> HashSet<_> {
        run.iter()
            .map(|candidate| candidate.injection.clone())
            .collect()
    };
    let (in_one, in_other) = (faults(&one), faults(&other));
    let one = one
        .into_iter()
        .filter(|one| !one.injection.refused || in_other.contains(&one.injection));
    let other = other
        .into_iter()
        .filter(|other| !other.injection.refused && !in_one.contains(&other.injection));
    one.chain(other).collect()
}

pub(super) fn signature_of(outcome: &Outcome) -> Option<Signature> {
    if let Verdict::Failed(failure) = &outcome.verdict {
        Some(Signature::of(failure))
    } else {
        None
    }
}
