//! The search through plans, depth by depth, and the shrinking and saving of those that fail.

use std::{
    collections::BTreeSet,
    rc::Rc,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::Instant,
};

use parking_lot::Mutex;

use super::{
    Search,
    baseline::{self, Baseline},
    fate::{self, Fate, Fates, Miss},
    injector::{Candidate, Injector},
    judge::{Judgement, Signature, judge},
    plan::{self, Injection, Replay},
    quiet, randomness,
    recovery::Recovery,
    story::story,
};
use crate::{
    cluster::HistoryId,
    job::Job,
    model::outcome::{Coverage, Exploration, Failure, FailureKind, Finding, Outcome, Verdict},
    play::execute,
};

/// The most plans that are kept for the next depth. Any more count as not reached.
const MOST_KEPT_PLANS: usize = 500_000;

/// The faults of a plan that passed, and one more.
type Plan = (Arc<[Injection]>, Injection);

fn faults_of((earlier, last): &Plan) -> Vec<Injection> {
    earlier.iter().chain([last]).cloned().collect()
}

/// The results of the plans of one depth.
#[derive(Default)]
struct DepthResults {
    run: usize,
    /// The plans that failed, each as its index and its signature.
    failed: Vec<(usize, Signature)>,
    /// The outcome of the first plan that failed for each cause.
    examples: Vec<(usize, Signature, Outcome)>,
    inconclusive: Vec<(usize, Box<Failure>)>,
    /// The plans that passed, each with its fingerprint and the faults that could follow it.
    passed: Vec<(usize, u64, Vec<Candidate>)>,
    kept: usize,
    dropped: usize,
}

/// A plan that has run.
struct Tried {
    judgement: Judgement,
    outcome: Outcome,
    /// The run's fingerprint, and the faults that could follow the plan.
    follow_up: Option<(u64, Vec<Candidate>)>,
}

pub(super) struct Explorer {
    job: Arc<Job>,
    baseline: Arc<Baseline>,
    fates: Fates,
}

impl Explorer {
    /// Runs without faults twice: to draw the plans of depth 1, and to see that a run can be judged
    /// against another. Also returns those plans, and a note for the user if the two runs differ.
    pub fn new(job: &Job) -> Result<(Self, Vec<Candidate>, Option<String>), Box<Outcome>> {
        let traced = quiet(job, job.timing().repeats);
        let (first, recorded) = baseline::record(&traced);
        let Some((baseline, candidates)) = recorded else {
            return Err(first.into());
        };
        let clusters = if job.timing().repeats {
            1 + job.scenario.clusters.len()
        } else {
            0
        };
        let histories = std::iter::repeat_with(HistoryId::unique)
            .take(clusters)
            .collect();
        let cached = Arc::new(Job {
            histories,
            ..Job::clone(&quiet(job, false))
        });
        let explorer = Self {
            job: cached,
            baseline: Arc::new(baseline),
            fates: Fates::default(),
        };
        let mut second = explorer.run_in(&traced, &[], false, true).outcome;
        match &mut second.verdict {
            Verdict::Passed => {
                return Ok((
                    explorer,
                    candidates,
                    randomness::note(&first.trace, &second.trace),
                ));
            }
            Verdict::Failed(failure) if failure.kind == FailureKind::EndState => {
                let told = randomness::failure(
                    &job.scenario,
                    "two runs without faults end in different states",
                );
                failure.kind = told.kind;
                failure.message = told.message;
                failure.help = told.help.map(|advice| {
                    format!("declare `masks` for what it draws at random, or {advice}")
                });
            }
            _ => {}
        }
        Err(second.into())
    }

    fn run(&self, faults: &[Injection], surveys: bool) -> Tried {
        // A repeatable run needs no details now, since it can be made again for its report.
        self.run_in(&self.job, faults, surveys, !self.job.timing().repeats)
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
            let (outcome, rest) = execute(job, move |mut player| {
                let injector = Injector::new(&mut player, plan, Some(baseline.clone()), surveys);
                let recovery = Rc::new(Recovery::new(injector.clone(), baseline, fates));
                let outcome = player
                    .under(injector.clone(), recovery.clone())
                    .play(with_details);
                (
                    outcome,
                    (
                        recovery.take_run(),
                        (injector.fingerprint(), injector.take_candidates()),
                    ),
                )
            });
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

    pub fn search(
        &self,
        candidates: Vec<Candidate>,
        search: &Search,
        deadline: Option<Instant>,
        found: &mut Exploration,
    ) {
        let root: Arc<[Injection]> = Arc::new([]);
        let mut plans: Vec<Plan> = candidates
            .into_iter()
            .map(|candidate| (root.clone(), candidate.injection))
            .collect();
        let mut coverage = Coverage {
            depth: 1,
            ..Coverage::default()
        };
        let mut causes = Vec::new();
        let mut fingerprints = BTreeSet::new();
        while coverage.depth <= search.depth {
            if deadline.is_some() || coverage.depth > 1 {
                // After shuffling, whatever part of a depth the budget allows is a fair sample of
                // it.
                fastrand::Rng::with_seed(self.job.options.seed).shuffle(&mut plans);
            }
            let mut level = self.run_level(&plans, coverage.depth, search, deadline);
            found.plans += level.run;
            found.coverage.push(Coverage {
                run: level.run,
                left: coverage.left + plans.len() - level.run,
                ..coverage
            });
            let doubts = level.inconclusive.drain(..);
            found
                .inconclusive
                .extend(doubts.map(|(index, why)| (plan::words(&faults_of(&plans[index])), why)));
            for (index, cause, outcome) in level.examples {
                if !causes.contains(&cause) {
                    found.findings.push(self.report(
                        faults_of(&plans[index]),
                        &cause,
                        outcome,
                        search,
                    ));
                    causes.push(cause);
                }
            }
            for (finding, cause) in found.findings.iter_mut().zip(&causes) {
                finding.plans += level
                    .failed
                    .iter()
                    .filter(|(_, failed)| failed == cause)
                    .count();
            }
            coverage = Coverage {
                depth: coverage.depth + 1,
                left: level.dropped,
                ..Coverage::default()
            };
            plans = extend(&plans, level.passed, &mut fingerprints, &mut coverage);
            if plans.is_empty() {
                break;
            }
        }
    }

    fn run_level(
        &self,
        plans: &[Plan],
        depth: usize,
        search: &Search,
        deadline: Option<Instant>,
    ) -> DepthResults {
        let surveys = depth < search.depth;
        let next = AtomicUsize::new(0);
        let level = Mutex::new(DepthResults::default());
        let owes_a_verdict = || search.is_share && depth == 1 && !level.lock().has_verdict();
        let work = || {
            while deadline.is_none_or(|deadline| Instant::now() < deadline) || owes_a_verdict() {
                let index = next.fetch_add(1, Relaxed);
                let Some(plan) = plans.get(index) else { return };
                let tried = self.run(&faults_of(plan), surveys);
                level.lock().add(index, tried);
            }
        };
        std::thread::scope(|scope| {
            (1..search.jobs.min(plans.len())).for_each(|_| drop(scope.spawn(work)));
            work();
        });
        let mut level = level.into_inner();
        level.examples.sort_by_key(|(index, ..)| *index);
        level.inconclusive.sort_by_key(|(index, _)| *index);
        level.passed.sort_by_key(|(index, ..)| *index);
        level
    }

    /// Shrinks a failing plan to its fewest faults, runs it again without the commit cache, and
    /// saves it.
    fn report(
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
        let afresh = Arc::new(Job {
            histories: Vec::new(),
            ..Job::clone(&self.job)
        });
        let Tried {
            judgement,
            outcome: again,
            ..
        } = self.run_in(&afresh, &faults, false, true);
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
            outcome,
            plans: 0,
            is_confirmed,
            replay,
        }
    }

    /// Runs one plan for `run --replay`. An inconclusive plan is refused.
    pub fn replay(&self, job: &Arc<Job>, faults: &[Injection]) -> Outcome {
        let Tried {
            judgement,
            mut outcome,
            ..
        } = self.run_in(job, faults, false, true);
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

impl DepthResults {
    fn has_verdict(&self) -> bool {
        self.run > self.inconclusive.len()
    }

    fn add(
        &mut self,
        index: usize,
        Tried {
            judgement,
            outcome,
            follow_up,
        }: Tried,
    ) {
        self.run += 1;
        match (judgement, follow_up) {
            (Judgement::Inconclusive(why), _) => self.inconclusive.push((index, why)),
            (Judgement::Failed, _) => {
                let Some(cause) = signature_of(&outcome) else {
                    return;
                };
                self.failed.push((index, cause.clone()));
                if !self
                    .examples
                    .iter()
                    .any(|(other, known, _)| *known == cause && *other < index)
                {
                    self.examples.retain(|(_, known, _)| *known != cause);
                    self.examples.push((index, cause, outcome));
                }
            }
            (Judgement::Passed, Some((fingerprint, candidates))) if self.kept < MOST_KEPT_PLANS => {
                self.kept += candidates.len();
                self.passed.push((index, fingerprint, candidates));
            }
            (Judgement::Passed, follow_up) => {
                self.dropped += follow_up.map_or(0, |(_, candidates)| candidates.len())
            }
        }
    }
}

/// The plans of the next depth. Of plans that made the same history, only the first is taken
/// further.
fn extend(
    plans: &[Plan],
    passed: Vec<(usize, u64, Vec<Candidate>)>,
    fingerprints: &mut BTreeSet<u64>,
    coverage: &mut Coverage,
) -> Vec<Plan> {
    let mut next = Vec::new();
    for (index, fingerprint, candidates) in passed {
        let is_new = fingerprints.insert(fingerprint);
        let earlier: Arc<[Injection]> = faults_of(&plans[index]).into();
        for Candidate {
            injection,
            redundant,
        } in candidates
        {
            if is_new && !redundant {
                next.push((earlier.clone(), injection))
            } else {
                coverage.equivalent += 1
            }
        }
    }
    next
}

fn signature_of(outcome: &Outcome) -> Option<Signature> {
    if let Verdict::Failed(failure) = &outcome.verdict {
        Some(Signature::of(failure))
    } else {
        None
    }
}
