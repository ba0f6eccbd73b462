//! The search through plans, depth by depth, and the shrinking and saving of those that fail.

use std::{
    collections::{BTreeSet, HashSet},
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
    model::outcome::{Coverage, Exploration, Failure, FailureKind, Finding, Outcome, Verdict},
    play::execute,
};

/// The most plans that are kept for the next depth. Any more count as not reached.
const MOST_KEPT_PLANS: usize = 500_000;

/// How often a search, and a replay, try to come to the faults of a plan if runs do not repeat.
const SEARCH_TRIES: usize = 3;
const REPLAY_TRIES: usize = 10;

/// How often a replay must pass if runs do not repeat, since a flaw need not show in each.
const REPLAY_PASSES: usize = 3;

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
    /// The faults that fired, as steps, if the run kept its details.
    steps: Vec<Insertion>,
}

pub(super) struct Explorer {
    job: Arc<Job>,
    baseline: Arc<Baseline>,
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
        let mut explorer = Self {
            job: cached,
            baseline: Arc::new(baseline),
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
        let with_details = !self.job.timing().repeats;
        self.reach(SEARCH_TRIES, || {
            self.run_in(&self.job, faults, surveys, with_details)
        })
    }

    /// Makes a run up to `tries` times until it comes to its faults, or once if runs repeat.
    fn reach(&self, tries: usize, run: impl Fn() -> Tried) -> Tried {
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
            search.progress.add_known(plans.len());
            let mut level = self.run_level(&plans, coverage.depth, search, deadline);
            search.progress.give_up(plans.len() - level.run);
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
                search.progress.add_done(1);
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
            steps,
            ..
        } = self.reach(REPLAY_TRIES, || self.run_in(&afresh, &faults, false, true));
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
        let run = || self.reach(REPLAY_TRIES, || self.run_in(job, faults, false, true));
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
            ..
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
