//! Goes through the plans depth by depth, on several threads and for one shard of them.
//!
//! A plan's shard follows from its own words, so shards need not talk to each other. The plans of a
//! depth are drawn from the runs of the depth before, so each shard runs all of those, and counts
//! only its own.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::Instant,
};

use parking_lot::Mutex;
use sha2::{Digest, Sha256};

use super::{
    Search,
    injector::Candidate,
    judge::{Judgement, Signature},
    plan::{self, Injection},
    search::{Explorer, Tried, signature_of},
};
use crate::model::outcome::{Coverage, Exploration, Failure, Outcome};

/// The most plans that are kept for the next depth. Any more count as left.
const MOST_KEPT_PLANS: usize = 500_000;

/// The faults of a plan that passed, and one more.
struct Plan {
    earlier: Arc<[Injection]>,
    last: Candidate,
    /// A number for the faults that is the same on every machine.
    digest: u64,
}

impl Plan {
    fn faults(&self) -> Vec<Injection> {
        self.earlier
            .iter()
            .chain([&self.last.injection])
            .cloned()
            .collect()
    }
}

/// Plans that have the same sequel. If the first passes, the others need no run.
type Batch = Vec<Plan>;

/// The index of a plan's batch, and its index there.
type Index = (usize, usize);

/// The plans that extend `earlier` by one of `candidates` each.
fn batches(earlier: &Arc<[Injection]>, candidates: Vec<Candidate>) -> Vec<Batch> {
    let start = Sha256::new_with_prefix(serde_json::json!(earlier).to_string());
    let mut batches = Vec::<Batch>::new();
    let mut by_state = BTreeMap::new();
    for last in candidates {
        let index = last.state.map_or(batches.len(), |state| {
            *by_state.entry(state).or_insert(batches.len())
        });
        let text = serde_json::to_string(&last.injection).unwrap_or_default();
        let bytes = start.clone().chain_update(text).finalize();
        let digest = bytes
            .iter()
            .take(8)
            .fold(0, |all, &byte| (all << 8) | u64::from(byte));
        batches.resize_with(batches.len().max(index + 1), Vec::new);
        batches[index].push(Plan {
            earlier: earlier.clone(),
            last,
            digest,
        });
    }
    batches
}

fn digest_of<'p>(plans: impl Iterator<Item = &'p Plan>) -> u64 {
    plans.fold(0, |sum, plan| {
        sum.wrapping_add(plan.digest) % Coverage::DIGESTS
    })
}

/// The results of the plans of one depth.
#[derive(Default)]
struct DepthResults {
    /// The plans that were judged.
    done: Vec<Index>,
    /// The batches whose first plan stood for the others.
    shared: Vec<usize>,
    failed: Vec<(Index, Signature)>,
    /// The outcome of the first plan that failed for each cause.
    examples: Vec<(Index, Signature, Outcome)>,
    inconclusive: Vec<(Index, Box<Failure>)>,
    /// The plans that passed, each with its fingerprint and the faults that could follow it.
    passed: Vec<(Index, u64, Vec<Candidate>)>,
    kept: usize,
    /// The plans that passed once no more could be kept, each with how many could follow it.
    dropped: Vec<(Index, usize)>,
}

/// The plans of one depth.
struct Depth<'s> {
    search: &'s Search,
    batches: Vec<Batch>,
    /// What is known before any plan runs.
    coverage: Coverage,
    /// Whether every run of this search would draw these very plans.
    is_exact: bool,
}

impl Explorer {
    /// Runs the plans that start with one of `candidates`, and adds what comes of them to `found`.
    pub fn search(
        &self,
        candidates: Vec<Candidate>,
        search: &Search,
        deadline: Option<Instant>,
        found: &mut Exploration,
    ) {
        let mut depth = Depth {
            search,
            batches: batches(&Arc::default(), candidates),
            coverage: Coverage {
                depth: 1,
                ..Coverage::default()
            },
            is_exact: self.is_exact,
        };
        let mut causes = Vec::new();
        let mut fingerprints = BTreeSet::new();
        while depth.coverage.depth <= search.depth {
            if deadline.is_some() || depth.coverage.depth > 1 {
                // After shuffling, whatever part of a depth the budget allows is a fair sample of
                // it.
                fastrand::Rng::with_seed(self.job.options.seed).shuffle(&mut depth.batches);
            }
            let mut results = depth.run(self, deadline);
            depth.count(&mut results, found);
            for (index, cause, outcome) in std::mem::take(&mut results.examples) {
                if !causes.contains(&cause) {
                    let faults = depth.plan(index).faults();
                    found
                        .findings
                        .push(self.report(faults, &cause, outcome, search));
                    causes.push(cause);
                }
            }
            for (finding, cause) in found.findings.iter_mut().zip(&causes) {
                let failed = results.failed.iter();
                finding.plans += failed
                    .filter(|(index, why)| why == cause && depth.owns(index.0))
                    .count();
            }
            depth = depth.next(results, self.job.options.shortcuts, &mut fingerprints);
            if depth.batches.is_empty() {
                break;
            }
        }
    }
}

impl Depth<'_> {
    fn plan(&self, (batch, member): Index) -> &Plan {
        &self.batches[batch][member]
    }

    fn owns(&self, batch: usize) -> bool {
        self.search
            .shard
            .is_none_or(|shard| shard.owns(self.batches[batch][0].digest))
    }

    fn size(&self) -> usize {
        self.batches.iter().map(Vec::len).sum()
    }

    fn run(&self, explorer: &Explorer, deadline: Option<Instant>) -> DepthResults {
        let Search {
            progress,
            is_share,
            jobs,
            ..
        } = self.search;
        let surveys = self.coverage.depth < self.search.depth;
        let (mut due, others): (Vec<_>, Vec<_>) =
            (0..self.batches.len()).partition(|&batch| self.owns(batch));
        due.extend(others.into_iter().filter(|_| surveys));
        let known = due.iter().map(|&batch| self.batches[batch].len()).sum();
        progress.add_known(known);
        let next = AtomicUsize::new(0);
        let results = Mutex::new(DepthResults::default());
        let owes_a_verdict =
            || *is_share && self.coverage.depth == 1 && !results.lock().has_verdict();
        let work = || {
            while deadline.is_none_or(|deadline| Instant::now() < deadline) || owes_a_verdict() {
                let Some(&batch) = due.get(next.fetch_add(1, Relaxed)) else {
                    return;
                };
                let plans = &self.batches[batch];
                for (member, plan) in plans.iter().enumerate() {
                    let tried = explorer.run(&plan.faults(), surveys);
                    let stands_for_all =
                        member == 0 && matches!(tried.judgement, Judgement::Passed);
                    let results = &mut *results.lock();
                    results.add((batch, member), tried);
                    if stands_for_all {
                        results.shared.push(batch);
                        results
                            .done
                            .extend((1..plans.len()).map(|member| (batch, member)));
                        break;
                    }
                }
                progress.add_done(plans.len());
            }
        };
        std::thread::scope(|scope| {
            (1..due.len().min(*jobs)).for_each(|_| drop(scope.spawn(work)));
            work();
        });
        let mut results = results.into_inner();
        progress.give_up(known - results.done.len());
        results.examples.sort_by_key(|(index, ..)| *index);
        results.inconclusive.sort_by_key(|(index, _)| *index);
        results.passed.sort_by_key(|(index, ..)| *index);
        results
    }

    /// Adds this shard's plans to the counts of `found`.
    fn count(&self, results: &mut DepthResults, found: &mut Exploration) {
        let done = results.done.iter().filter(|(batch, _)| self.owns(*batch));
        let done: Vec<_> = done.map(|&index| self.plan(index)).collect();
        for Plan { last, .. } in &done {
            *found
                .by_fault
                .entry(last.injection.fault.name())
                .or_default() += 1;
            *found.by_request.entry(last.kind.to_string()).or_default() += 1;
        }
        let owned = (0..self.batches.len()).filter(|&batch| self.owns(batch));
        let owned: usize = owned.map(|batch| self.batches[batch].len()).sum();
        let shared = results.shared.iter().filter(|&&batch| self.owns(batch));
        found.plans += done.len();
        found.coverage.push(Coverage {
            run: done.len(),
            shared: shared.map(|&batch| self.batches[batch].len() - 1).sum(),
            left: self.coverage.left + owned - done.len(),
            elsewhere: self.size() - owned,
            digest: digest_of(done.into_iter()),
            drawn: self
                .is_exact
                .then(|| digest_of(self.batches.iter().flatten())),
            ..self.coverage
        });
        let doubts = results
            .inconclusive
            .drain(..)
            .filter(|(index, _)| self.owns(index.0));
        found
            .inconclusive
            .extend(doubts.map(|(index, why)| (plan::words(&self.plan(index).faults()), why)));
    }

    /// The next depth. With `shortcuts`, of plans that made the same history only the first is taken
    /// further.
    fn next(
        &self,
        results: DepthResults,
        shortcuts: bool,
        fingerprints: &mut BTreeSet<u64>,
    ) -> Self {
        let dropped = results
            .dropped
            .iter()
            .filter(|(index, _)| self.owns(index.0));
        let mut next = Self {
            search: self.search,
            batches: Vec::new(),
            coverage: Coverage {
                depth: self.coverage.depth + 1,
                left: dropped.map(|(_, plans)| plans).sum(),
                ..Coverage::default()
            },
            is_exact: self.is_exact
                && results.done.len() == self.size()
                && results.dropped.is_empty(),
        };
        for (index, fingerprint, mut candidates) in results.passed {
            let is_new = fingerprints.insert(fingerprint);
            let stood_for = if index.1 == 0 {
                self.batches[index.0].len()
            } else {
                1
            };
            let offered = candidates.len() * stood_for;
            candidates.retain(|candidate| !shortcuts || (is_new && !candidate.redundant));
            if self.owns(index.0) {
                next.coverage.equivalent += offered - candidates.len();
            }
            if !candidates.is_empty() {
                next.batches
                    .extend(batches(&self.plan(index).faults().into(), candidates));
            }
        }
        next
    }
}

impl DepthResults {
    fn has_verdict(&self) -> bool {
        self.done.len() > self.inconclusive.len()
    }

    fn add(&mut self, index: Index, tried: Tried) {
        self.done.push(index);
        match (tried.judgement, tried.follow_up) {
            (Judgement::Inconclusive(why), _) => self.inconclusive.push((index, why)),
            (Judgement::Failed, _) => {
                let Some(cause) = signature_of(&tried.outcome) else {
                    return;
                };
                self.failed.push((index, cause.clone()));
                if !self
                    .examples
                    .iter()
                    .any(|(other, known, _)| *known == cause && *other < index)
                {
                    self.examples.retain(|(_, known, _)| *known != cause);
                    self.examples.push((index, cause, tried.outcome));
                }
            }
            (Judgement::Passed, Some((fingerprint, candidates))) if self.kept < MOST_KEPT_PLANS => {
                self.kept += candidates.len();
                self.passed.push((index, fingerprint, candidates));
            }
            (Judgement::Passed, follow_up) => {
                self.dropped
                    .extend(follow_up.map(|(_, candidates)| (index, candidates.len())));
            }
        }
    }
}
