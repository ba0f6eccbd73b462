//! Joins the JSON reports of an exploration's shards into the results of one run.
//!
//! A set of shards is refused unless it is whole and all of them ran the same search. Where runs
//! repeat, that is checked down to the plans: the digests of those that the shards judged must add
//! up to the digest of those that each of them drew.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use serde::Deserialize;

use super::{Case, CaseResult, Results};
use crate::{
    explore,
    model::{
        Location,
        outcome::{
            Coverage, Exploration, Failure, FailureKind, Finding, Mismatch, Outcome, Verdict,
        },
        reach::{IdleCheck, Permission, Reach},
    },
    scenario::{Problem, Scenario},
};

#[derive(Deserialize)]
struct Report {
    #[serde(skip)]
    file: PathBuf,
    seed: u64,
    seconds: f64,
    shard: ShardKeys,
    scenarios: Vec<ScenarioKeys>,
    problems: Vec<ProblemKeys>,
    coverage: ReachKeys,
    #[serde(rename = "orphanSnapshots")]
    orphans: Vec<PathBuf>,
}

#[derive(Deserialize)]
struct ShardKeys {
    number: usize,
    total: usize,
    depth: usize,
    shortcuts: bool,
    release: String,
    /// A digest of each scenario's files.
    scenarios: Vec<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ScenarioKeys {
    path: PathBuf,
    description: String,
    tags: Vec<String>,
    status: Status,
    seconds: f64,
    skip_reason: Option<String>,
    failure: Option<FailureKeys>,
    notes: Vec<String>,
    exploration: ExplorationKeys,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Status {
    Passed,
    Failed,
    Skipped,
    Refused,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ExplorationKeys {
    findings: Vec<FindingKeys>,
    inconclusive: Vec<DoubtKeys>,
    coverage: Vec<Coverage>,
    plans_by_fault: BTreeMap<String, u32>,
    plans_by_request: BTreeMap<String, u32>,
}

#[derive(Deserialize)]
struct FindingKeys {
    story: Vec<String>,
    steps: Vec<String>,
    failure: FailureKeys,
    plans: u32,
    confirmed: bool,
    replay: Option<PathBuf>,
}

#[derive(Deserialize)]
struct DoubtKeys {
    plan: String,
    missed: FailureKeys,
}

#[derive(Deserialize)]
struct FailureKeys {
    kind: FailureKind,
    message: String,
    step: Option<usize>,
    object: Option<String>,
    differences: Vec<DifferenceKeys>,
    diff: Option<String>,
    help: Option<String>,
    #[serde(flatten)]
    at: PlaceKeys,
}

#[derive(Deserialize)]
struct DifferenceKeys {
    path: String,
    expected: String,
    actual: String,
}

#[derive(PartialEq, Deserialize)]
struct PlaceKeys {
    file: PathBuf,
    line: u32,
    column: u32,
}

#[derive(Deserialize)]
struct ProblemKeys {
    message: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ReachKeys {
    unused_permissions: Option<BTreeSet<Permission>>,
    idle_checks: Vec<IdleKeys>,
}

#[derive(Deserialize)]
struct IdleKeys {
    check: String,
    nearest: Option<String>,
    #[serde(flatten)]
    at: PlaceKeys,
}

/// The results of the shards whose reports are in `files`. If they cannot be joined, the results
/// hold only the problem.
pub fn merge(files: &[PathBuf]) -> Results {
    let reports: Result<Vec<_>, _> = files.iter().map(|file| read(file)).collect();
    reports.and_then(join).unwrap_or_else(|problem| Results {
        problems: vec![problem],
        ..Results::default()
    })
}

fn refusal(file: &Path, why: &str) -> Problem {
    Problem::new(&Location::file(file), format!("{} {why}", file.display()))
}

fn read(file: &Path) -> Result<Report, Problem> {
    let text = fs::read_to_string(file)
        .map_err(|error| refusal(file, &format!("cannot be read: {error}")))?;
    let report: Report = serde_json::from_str(&text).map_err(|error| {
        let whole = text.parse::<serde_json::Value>().unwrap_or_default();
        let why = match whole.get("shard") {
            Some(serde_json::Value::Null) => "it was written without `--shard`".to_owned(),
            _ => error.to_string(),
        };
        refusal(file, &format!("is not the report of a shard: {why}"))
            .help("write one with `understudy explore --shard K/N --json FILE`, and let it finish")
    })?;
    if let Some(problem) = report.problems.first() {
        return Err(refusal(
            file,
            &format!("reports a problem: {}", problem.message),
        ));
    }
    Ok(Report {
        file: file.into(),
        ..report
    })
}

fn join(mut reports: Vec<Report>) -> Result<Results, Problem> {
    reports.sort_by_key(|report| report.shard.number);
    let Some(first) = reports.first() else {
        return Err(Problem::new(
            &Location::file(""),
            "there is no report to merge",
        ));
    };
    for report in &reports {
        if let Some(what) = difference(first, report) {
            let why = format!(
                "is not of the same search as {}: they differ in {what}",
                first.file.display()
            );
            return Err(refusal(&report.file, &why)
                .help("run every shard on the same commit, with the same flags"));
        }
    }
    check_whole(&reports)?;
    let mut cases: Vec<_> = (0..first.scenarios.len())
        .map(|index| case(&reports, index))
        .collect::<Result<_, _>>()?;
    if let Some(case) = cases
        .iter_mut()
        .find(|case| matches!(case.baseline().verdict, Verdict::Passed))
    {
        case.baseline_mut().reach = reach(&reports);
    }
    Ok(Results {
        cases,
        orphans: first.orphans.clone(),
        seed: first.seed,
        took: longest(reports.iter().map(|report| report.seconds)),
        ..Results::default()
    })
}

/// What shows that two shards are not of one search.
fn difference(one: &Report, other: &Report) -> Option<String> {
    let (ours, theirs) = (&one.shard, &other.shard);
    let pairs = || one.scenarios.iter().zip(&other.scenarios);
    let same_paths = one.scenarios.len() == other.scenarios.len()
        && theirs.scenarios.len() == other.scenarios.len()
        && pairs().all(|(one, other)| one.path == other.path);
    let settings = [
        (ours.release == theirs.release, "the release of Understudy"),
        (ours.total == theirs.total, "the number of shards"),
        (one.seed == other.seed, "`--seed`"),
        (ours.depth == theirs.depth, "`--depth`"),
        (ours.shortcuts == theirs.shortcuts, "`--no-shortcuts`"),
        (same_paths, "the scenarios that they chose"),
    ];
    if let Some((_, what)) = settings.iter().find(|(is_same, _)| !is_same) {
        return Some((*what).to_owned());
    }
    let mut scenarios = pairs().zip(ours.scenarios.iter().zip(&theirs.scenarios));
    scenarios.find_map(|((one, other), (our_files, their_files))| {
        let path = one.path.display();
        if our_files != their_files {
            Some(format!("the files of {path}"))
        } else {
            ((one.status == Status::Skipped) != (other.status == Status::Skipped))
                .then(|| format!("whether they skipped {path}"))
        }
    })
}

/// Fails unless the reports, which are sorted, hold each shard once.
fn check_whole(reports: &[Report]) -> Result<(), Problem> {
    let total = reports[0].shard.total;
    if let Some([one, other]) = reports
        .windows(2)
        .find(|pair| pair[0].shard.number == pair[1].shard.number)
    {
        let why = format!(
            "holds shard {}/{total}, and so does {}",
            one.shard.number,
            one.file.display()
        );
        return Err(refusal(&other.file, &why));
    }
    if let Some(odd) = reports
        .iter()
        .find(|report| !(1..=total).contains(&report.shard.number))
    {
        return Err(refusal(
            &odd.file,
            &format!("holds shard {} of only {total}", odd.shard.number),
        ));
    }
    let missing =
        (1..=total).filter(|number| reports.iter().all(|report| report.shard.number != *number));
    let missing: Vec<_> = missing
        .take(20)
        .map(|number| format!("{number}/{total}"))
        .collect();
    if missing.is_empty() {
        return Ok(());
    }
    let message = format!("there is no report of shard {}", missing.join(", "));
    Err(Problem::new(&Location::file(""), message).help("a verdict needs every shard"))
}

/// The scenario with this index, with what all shards found.
fn case(reports: &[Report], index: usize) -> Result<Case, Problem> {
    let parts: Vec<_> = reports
        .iter()
        .map(|report| &report.scenarios[index])
        .collect();
    let ScenarioKeys {
        path,
        description,
        tags,
        ..
    } = parts[0];
    let scenario = Scenario::outline(path, description, tags);
    let verdict = parts.iter().find_map(|part| part.baseline_verdict());
    let mut found = Exploration::of(verdict.unwrap_or(Verdict::Passed).into());
    let notes: BTreeSet<_> = parts
        .iter()
        .flat_map(|part| &part.notes)
        .filter(|note| *note != explore::NO_VERDICT_HERE)
        .collect();
    found.baseline.notes = notes.into_iter().cloned().collect();
    let explorations = || parts.iter().map(|part| &part.exploration);
    for part in explorations() {
        let doubts = part
            .inconclusive
            .iter()
            .map(|doubt| (doubt.plan.clone(), doubt.missed.failure()));
        found.inconclusive.extend(doubts);
        for (sums, counts) in [
            (&mut found.by_fault, &part.plans_by_fault),
            (&mut found.by_request, &part.plans_by_request),
        ] {
            for (key, count) in counts {
                *sums.entry(key.clone()).or_default() += *count as usize;
            }
        }
    }
    found.findings = findings(explorations().flat_map(|part| &part.findings));
    for depth in 0..explorations()
        .map(|part| part.coverage.len())
        .max()
        .unwrap_or_default()
    {
        let shares: Vec<_> = explorations()
            .filter_map(|part| part.coverage.get(depth))
            .collect();
        let coverage = sum(&shares, shares.len() == parts.len()).ok_or_else(|| {
            let message = format!(
                "the shards are not of the same search: they drew other plans for {}",
                path.display()
            );
            Problem::new(&Location::file(path), message)
                .help("run every shard with the same build of the operator")
        })?;
        found.plans = found.plans.saturating_add(coverage.run);
        found.coverage.push(coverage);
    }
    if matches!(found.verdict(), Verdict::Passed)
        && let Some(failure) = explore::unexplored(&scenario, &found)
    {
        found.baseline.verdict = Verdict::Refused(failure);
    }
    Ok(Case {
        scenario: Arc::new(scenario),
        result: CaseResult::Explored(found),
        took: longest(parts.iter().map(|part| part.seconds)),
        command: None,
    })
}

/// The coverage of one depth, or `None` if the shards' plans do not fit together. `is_of_all` says
/// that every shard came to this depth.
fn sum(shares: &[&Coverage], is_of_all: bool) -> Option<Coverage> {
    let total = |count: fn(&Coverage) -> usize| {
        shares
            .iter()
            .map(|share| count(share))
            .fold(0, usize::saturating_add)
    };
    let drawn: BTreeSet<_> = shares.iter().filter_map(|share| share.drawn).collect();
    let coverage = Coverage {
        depth: shares[0].depth,
        run: total(|share| share.run),
        shared: total(|share| share.shared),
        equivalent: total(|share| share.equivalent),
        left: total(|share| share.left),
        elsewhere: 0,
        digest: shares.iter().fold(0, |sum, share| {
            sum.wrapping_add(share.digest) % Coverage::DIGESTS
        }),
        drawn: drawn.first().copied(),
    };
    let is_whole =
        is_of_all && coverage.left == 0 && shares.iter().all(|share| share.drawn.is_some());
    (drawn.len() <= 1 && (!is_whole || coverage.drawn == Some(coverage.digest))).then_some(coverage)
}

/// One finding for each cause, with the shortest story.
fn findings<'k>(all: impl Iterator<Item = &'k FindingKeys>) -> Vec<Finding> {
    let mut causes = Vec::<(&FindingKeys, usize)>::new();
    for finding in all {
        match causes
            .iter_mut()
            .find(|(known, _)| known.failure.has_the_cause_of(&finding.failure))
        {
            Some((known, plans)) => {
                *plans += finding.plans as usize;
                if (!finding.confirmed, finding.story.len()) < (!known.confirmed, known.story.len())
                {
                    *known = finding;
                }
            }
            None => causes.push((finding, finding.plans as usize)),
        }
    }
    let finding = |(keys, plans): (&FindingKeys, usize)| Finding {
        story: keys.story.clone(),
        steps: keys.steps.clone(),
        outcome: Outcome::from(Verdict::Failed(keys.failure.failure())),
        plans,
        is_confirmed: keys.confirmed,
        replay: keys
            .replay
            .clone()
            .ok_or_else(|| "its shard could not write the file".to_owned()),
    };
    causes.into_iter().map(finding).collect()
}

/// What no shard reached.
fn reach(reports: &[Report]) -> Reach {
    let all = || reports.iter().map(|report| &report.coverage);
    let unused = all()
        .filter_map(|one| one.unused_permissions.clone())
        .reduce(|one, other| &one & &other);
    let is_idle_in_all =
        |idle: &&IdleKeys| all().all(|one| one.idle_checks.iter().any(|other| other.at == idle.at));
    let idle = reports[0]
        .coverage
        .idle_checks
        .iter()
        .filter(is_idle_in_all)
        .map(|idle| IdleCheck {
            at: idle.at.location(),
            check: idle.check.clone(),
            nearest: idle.nearest.clone(),
        });
    Reach::reported(unused.unwrap_or_default(), idle.collect())
}

fn longest(seconds: impl Iterator<Item = f64>) -> Duration {
    Duration::try_from_secs_f64(seconds.fold(0.0, f64::max)).unwrap_or_default()
}

impl ScenarioKeys {
    /// The verdict of the run without faults, unless it passed. Whether any plan came to a verdict
    /// is a question for all shards together.
    fn baseline_verdict(&self) -> Option<Verdict> {
        let failure = || {
            let unknown = || {
                Failure::new(
                    FailureKind::Setup,
                    &Location::file(&self.path),
                    "a shard did not pass",
                )
            };
            self.failure
                .as_ref()
                .map_or_else(unknown, FailureKeys::failure)
        };
        match self.status {
            Status::Skipped => Some(Verdict::Skipped(
                self.skip_reason.clone().unwrap_or_default(),
            )),
            Status::Failed if self.exploration.findings.is_empty() => {
                Some(Verdict::Failed(failure()))
            }
            Status::Refused if failure().kind != FailureKind::Unexplored => {
                Some(Verdict::Refused(failure()))
            }
            _ => None,
        }
    }
}

impl FailureKeys {
    fn failure(&self) -> Box<Failure> {
        let mut failure = Failure::new(self.kind, &self.at.location(), &self.message);
        failure.step = self.step.and_then(|number| number.checked_sub(1));
        failure.object.clone_from(&self.object);
        failure.diff.clone_from(&self.diff);
        failure.help.clone_from(&self.help);
        failure
            .mismatches
            .extend(self.differences.iter().map(|field| Mismatch {
                path: field.path.clone(),
                expected: field.expected.clone(),
                actual: field.actual.clone(),
                at: None,
            }));
        failure
    }

    /// Whether one search would report the two failures as one finding.
    fn has_the_cause_of(&self, other: &Self) -> bool {
        let [field, other_field] =
            [self, other].map(|keys| keys.differences.first().map(|field| &field.path));
        self.kind == other.kind
            && match self.kind {
                FailureKind::Restless => true,
                FailureKind::Died => self.message == other.message,
                FailureKind::EndState | FailureKind::Deletion => field == other_field,
                _ => self.at == other.at,
            }
    }
}

impl PlaceKeys {
    fn location(&self) -> Location {
        Location::reported(&self.file, self.line, self.column)
    }
}
