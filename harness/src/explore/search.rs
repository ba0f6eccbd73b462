//! The search through plans, depth by depth, and what is made of those that fail.

use std::{
    collections::BTreeSet,
    hash::Hasher,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::Instant,
};

use parking_lot::Mutex;

use super::{
    Probe,
    judge::{Cause, Judgement, Reference, cause, judge},
    misses::{Fate, Fates, Miss},
    own_randomness,
    plan::{self, Fault, Replay},
    probe::{Candidate, PLANNED},
    quiet, randomness_note, repeated,
};
use crate::{
    options::Search,
    outcome::{Actor, Coverage, EntryKind, Exploration, Failure, FailureKind, Finding, Outcome, Verdict},
    run::{Job, execute},
};

/// The most plans that are kept for the next depth. Any more count as not reached.
const FRONTIER: usize = 500_000;

/// How many lines a story has before its middle is left out.
const STORY: usize = 16;

/// The faults of a plan that passed, and one more.
type Plan = (Arc<[Fault]>, Fault);

fn faults_of((earlier, last): &Plan) -> Vec<Fault> {
    earlier.iter().chain([last]).cloned().collect()
}

/// What one depth has come to.
#[derive(Default)]
struct Level {
    run: usize,
    /// By the plan's index.
    failed: Vec<(usize, Cause)>,
    /// The outcome of the first plan that failed for each cause.
    examples: Vec<(usize, Cause, Outcome)>,
    inconclusive: Vec<(usize, Box<Failure>)>,
    /// The plans that passed, each with its fingerprint and the faults that could follow it.
    passed: Vec<(usize, u64, Vec<Candidate>)>,
    kept: usize,
    dropped: usize,
}

pub(super) struct Explorer {
    job: Arc<Job>,
    reference: Arc<Reference>,
    fates: Fates,
}

impl Explorer {
    /// Runs without faults twice: to draw the plans of depth 1, and to see that a run can be judged against another.
    /// May also give a note for the user.
    pub fn new(job: &Job) -> Result<(Self, Vec<Candidate>, Option<String>), Box<Outcome>> {
        let traced = quiet(job, job.is_virtual());
        let (first, probe) = execute(&traced, Some(Probe::new(&[], None, true)));
        let (Verdict::Passed, Some(probe)) = (&first.verdict, probe) else { return Err(first.into()) };
        let reference = Arc::new(probe.seen);
        let (mut second, _) = execute(&traced, Some(Probe::new(&[], Some(reference.clone()), false)));
        match &mut second.verdict {
            Verdict::Passed => {
                let note = randomness_note(&first.trace, &second.trace);
                let explorer = Self { job: repeated(&quiet(job, false)), reference, fates: Fates::default() };
                return Ok((explorer, probe.candidates, note));
            }
            Verdict::Failed(failure) if failure.kind == FailureKind::EndState => {
                let told = own_randomness(&job.scenario, "two runs without faults end in different states");
                let help = told.help.map(|advice| format!("declare `masks` for what it draws at random, or {advice}"));
                (failure.kind, failure.message, failure.help) = (told.kind, told.message, help);
            }
            _ => {}
        }
        Err(second.into())
    }

    fn run(&self, faults: &[Fault], surveys: bool) -> (Judgement, Outcome, Option<Probe>) {
        // A run on virtual time can be repeated for its report.
        self.run_and_judge(&self.job, faults, surveys, !self.job.is_virtual())
    }

    fn run_for_report(&self, job: &Arc<Job>, faults: &[Fault]) -> (Judgement, Outcome) {
        let (judgement, outcome, _) = self.run_and_judge(job, faults, false, true);
        (judgement, outcome)
    }

    /// A run that ends at a miss is taken up again once the missed state turns out to be a passing one.
    fn run_and_judge(
        &self,
        job: &Arc<Job>,
        faults: &[Fault],
        surveys: bool,
        reports: bool,
    ) -> (Judgement, Outcome, Option<Probe>) {
        loop {
            let mut probe = self.probe(faults, surveys);
            probe.reports = reports;
            let (outcome, mut probe) = execute(job, Some(probe));
            if let Some(probe) = &mut probe
                && let Some(Miss::AwaitsFate(step)) = probe.miss
            {
                if !matches!(*self.fate_of(step), Fate::Kept) {
                    continue;
                }
                probe.miss = Some(Miss::Decisive);
            }
            return (judge(&job.scenario, &outcome.verdict, probe.as_ref()), outcome, probe);
        }
    }

    fn probe(&self, faults: &[Fault], surveys: bool) -> Probe {
        let mut probe = Probe::new(faults, Some(self.reference.clone()), surveys);
        probe.fates = self.fates.clone();
        probe
    }

    fn fate_of(&self, step: usize) -> Arc<Fate> {
        if !self.fates.lock().contains_key(&step) {
            let mut probe = self.probe(&[], false);
            probe.seeks_fate_of = Some(step);
            execute(&self.job, Some(probe));
        }
        self.fates.lock().entry(step).or_insert_with(|| Fate::Unknown.into()).clone()
    }

    pub fn search(
        &self,
        candidates: Vec<Candidate>,
        search: &Search,
        deadline: Option<Instant>,
        found: &mut Exploration,
    ) {
        let root: Arc<[Fault]> = Arc::new([]);
        let mut plans: Vec<Plan> = candidates.into_iter().map(|candidate| (root.clone(), candidate.fault)).collect();
        let mut coverage = Coverage { depth: 1, ..Coverage::default() };
        let (mut causes, mut fingerprints) = (Vec::new(), BTreeSet::new());
        while coverage.depth <= search.depth {
            if deadline.is_some() || coverage.depth > 1 {
                // Whatever part of a depth the budget allows is then a fair sample of it.
                fastrand::Rng::with_seed(self.job.options.seed).shuffle(&mut plans);
            }
            let mut level = self.run_level(&plans, coverage.depth, search, deadline);
            found.plans += level.run;
            found.coverage.push(Coverage { run: level.run, left: coverage.left + plans.len() - level.run, ..coverage });
            let doubts = level.inconclusive.drain(..);
            found.inconclusive.extend(doubts.map(|(index, why)| (plan::words(&faults_of(&plans[index])), why)));
            for (index, cause, outcome) in level.examples {
                if !causes.contains(&cause) {
                    found.findings.push(self.report(faults_of(&plans[index]), &cause, outcome, search));
                    causes.push(cause);
                }
            }
            for (finding, cause) in found.findings.iter_mut().zip(&causes) {
                finding.plans += level.failed.iter().filter(|(_, failed)| failed == cause).count();
            }
            coverage = Coverage { depth: coverage.depth + 1, left: level.dropped, ..Coverage::default() };
            plans = extend(&plans, level.passed, &mut fingerprints, &mut coverage);
            if plans.is_empty() {
                break;
            }
        }
    }

    fn run_level(&self, plans: &[Plan], depth: usize, search: &Search, deadline: Option<Instant>) -> Level {
        let surveys = depth < search.depth;
        let (next, level) = (AtomicUsize::new(0), Mutex::new(Level::default()));
        let owes_a_verdict = || search.is_share && depth == 1 && !level.lock().has_verdict();
        let work = || {
            while deadline.is_none_or(|deadline| Instant::now() < deadline) || owes_a_verdict() {
                let index = next.fetch_add(1, Relaxed);
                let Some(plan) = plans.get(index) else { return };
                let (judgement, outcome, probe) = self.run(&faults_of(plan), surveys);
                level.lock().add(index, judgement, outcome, probe);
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

    /// Shrinks a failing plan to its fewest faults, runs it again without the commit cache, and saves it.
    fn report(&self, mut faults: Vec<Fault>, wanted: &Cause, mut outcome: Outcome, search: &Search) -> Finding {
        let mut index = 0;
        while index < faults.len() && faults.len() > 1 {
            let fewer = [&faults[..index], &faults[index + 1..]].concat();
            match self.run(&fewer, false) {
                (Judgement::Failed, shorter, _) if cause_of(&shorter).as_ref() == Some(wanted) => {
                    (faults, outcome, index) = (fewer, shorter, 0);
                }
                _ => index += 1,
            }
        }
        let afresh = Arc::new(Job { origins: Vec::new(), ..Job::clone(&self.job) });
        let (judgement, again) = self.run_for_report(&afresh, &faults);
        let is_confirmed = matches!(judgement, Judgement::Failed) && cause_of(&again).as_ref() == Some(wanted);
        if is_confirmed {
            outcome = again;
        } else if let Verdict::Failed(failure) = &mut outcome.verdict {
            failure.message += " (a second run of the plan did not repeat this)";
        }
        let message = if let Verdict::Failed(failure) = &outcome.verdict { failure.message.as_str() } else { "" };
        let replay =
            Replay::new(&self.job.scenario.path, self.job.options.seed, message, &faults).save(&search.replays);
        Finding { story: story(&faults, &outcome), outcome, plans: 0, is_confirmed, replay }
    }

    /// Runs one plan for the user to see. An inconclusive one does not pass.
    pub fn replay(&self, job: &Arc<Job>, faults: &[Fault]) -> Outcome {
        let (judgement, mut outcome) = self.run_for_report(job, faults);
        match judgement {
            Judgement::Failed => {}
            Judgement::Passed => outcome.verdict = Verdict::Passed,
            Judgement::Inconclusive(why) => {
                let message = format!("the plan is inconclusive: {}", why.message);
                outcome.verdict = Verdict::Refused(Failure { kind: FailureKind::Unexplored, message, ..*why }.into());
            }
        }
        outcome.notes.push(format!("{PLANNED}{}", plan::words(faults)));
        outcome
    }
}

impl Level {
    fn has_verdict(&self) -> bool {
        self.run > self.inconclusive.len()
    }

    fn add(&mut self, index: usize, judgement: Judgement, outcome: Outcome, probe: Option<Probe>) {
        self.run += 1;
        match (judgement, probe) {
            (Judgement::Inconclusive(why), _) => self.inconclusive.push((index, why)),
            (Judgement::Failed, _) => {
                let Some(cause) = cause_of(&outcome) else { return };
                self.failed.push((index, cause.clone()));
                if !self.examples.iter().any(|(other, known, _)| *known == cause && *other < index) {
                    self.examples.retain(|(_, known, _)| *known != cause);
                    self.examples.push((index, cause, outcome));
                }
            }
            (Judgement::Passed, Some(probe)) if self.kept < FRONTIER => {
                self.kept += probe.candidates.len();
                self.passed.push((index, probe.fingerprint.finish(), probe.candidates));
            }
            (Judgement::Passed, probe) => self.dropped += probe.map_or(0, |probe| probe.candidates.len()),
        }
    }
}

/// The plans of the next depth. Of plans that made the same history, only the first is taken further.
fn extend(
    plans: &[Plan],
    passed: Vec<(usize, u64, Vec<Candidate>)>,
    fingerprints: &mut BTreeSet<u64>,
    coverage: &mut Coverage,
) -> Vec<Plan> {
    let mut next = Vec::new();
    for (index, fingerprint, candidates) in passed {
        let (is_new, earlier): (_, Arc<[Fault]>) = (fingerprints.insert(fingerprint), faults_of(&plans[index]).into());
        for Candidate { fault, redundant } in candidates {
            if is_new && !redundant { next.push((earlier.clone(), fault)) } else { coverage.equivalent += 1 }
        }
    }
    next
}

fn cause_of(outcome: &Outcome) -> Option<Cause> {
    if let Verdict::Failed(failure) = &outcome.verdict { Some(cause(failure)) } else { None }
}

/// The faults, and what the operator and the scenario did from the first of them on.
fn story(faults: &[Fault], outcome: &Outcome) -> Vec<String> {
    let entries = outcome.timeline.iter().skip_while(|entry| !entry.text.starts_with(PLANNED));
    let told = entries.filter_map(|entry| match (entry.text.strip_prefix(PLANNED), entry.actor, entry.kind) {
        (Some(fault), ..) => Some(fault.to_owned()),
        (_, Actor::Operator, _) => Some(format!("  {}", entry.text)),
        (_, _, EntryKind::Step) => Some(format!("  step {}: {}", entry.step? + 1, entry.text)),
        _ => None,
    });
    let fold =
        |same: &[String]| if let [line] = same { line.clone() } else { format!("{} ({} times)", same[0], same.len()) };
    let mut lines: Vec<_> = told.collect::<Vec<_>>().chunk_by(String::eq).map(fold).collect();
    if lines.len() > STORY {
        let middle = STORY / 2..lines.len() - STORY / 2;
        let later_faults = lines[middle.clone()].iter().filter(|line| !line.starts_with(' ')).cloned();
        let gap: Vec<_> = [format!("  ... {} lines left out", middle.len())].into_iter().chain(later_faults).collect();
        lines.splice(middle, gap);
    }
    if lines.is_empty() { vec![plan::words(faults)] } else { lines }
}
