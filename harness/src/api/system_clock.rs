//! Tells the user that an operator in process reads the system clock, which virtual time does not
//! move.
//!
//! The reading itself cannot be seen, so the scenario is played again, decades later. An operator
//! that keeps to the run's clock then does the same as before, and sends no time near today's.

use std::{
    fs,
    sync::{Arc, LazyLock},
    time::Duration,
};

use jiff::Timestamp;
use regex::Regex;
use serde_json::Value;
use understudy_supervisor::OwnClusterHidden;

use crate::{
    job::{Job, Options},
    model::{
        json,
        outcome::{Actor, Failure, FailureKind, Finding, Outcome, Verdict},
    },
    operator::driver::{EPOCH, Program},
    play::{execute, play},
    report::CaseResult,
    scenario::Action,
    snapshot::SnapshotMode,
};

const DAY: u64 = 24 * 3600;

/// After 28 years, every date falls on the same day of the week again.
const CALENDAR_CYCLE: u64 = 10_227 * DAY;

/// A time within this many seconds of the system clock counts as worked out from it.
const NEAR: u64 = 35 * DAY;

const ADVICE: &str = "run its binary with `Harness::command`, where that clock is virtual too, or \
    take the time from `world.clock()`";

/// A time as RFC 3339, or as seconds, milliseconds, microseconds or nanoseconds since 1970.
static TIME: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r"[0-9]{4}-[0-9]{2}-[0-9]{2}[T ][0-9:]{8}|(?-u:\b)[0-9]{10}(?:[0-9]{3}){0,3}(?-u:\b)",
    )
    .expect("the pattern is valid")
});

static DATE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new("[0-9]{4}-[0-9]{2}-[0-9]{2}").expect("the pattern is valid"));

/// Adds what can be found out about the operator's clock to the failures of `result`, or to its
/// notes if it has none.
pub(super) fn explain(job: &Job, result: &mut CaseResult) {
    if !matches!(job.wiring.program, Program::InProcess(_)) || !job.timing().repeats {
        return;
    }
    let (baseline, findings) = match result {
        CaseResult::Plain(outcome) => (outcome, <&mut [Finding]>::default()),
        CaseResult::Explored(found) => (&mut found.baseline, &mut found.findings[..]),
    };
    let is_suspect = writes_a_time_near_today(baseline);
    let verdicts = std::iter::once(&mut baseline.verdict)
        .chain(findings.iter_mut().map(|found| &mut found.outcome.verdict));
    let failures: Vec<&mut Failure> = verdicts
        .filter_map(|verdict| match verdict {
            Verdict::Failed(failure) => Some(&mut **failure),
            _ => None,
        })
        .collect();
    // A run that never comes to rest is too costly to repeat.
    let is_restless = failures.iter().any(|it| it.kind == FailureKind::Restless);
    if is_restless || (failures.is_empty() && !is_suspect) {
        return;
    }
    let evidence = Evidence::gather(job, !failures.is_empty());
    if let (true, Some(sent)) = (failures.is_empty(), &evidence.sent) {
        let note = format!("the operator reads the system clock: {sent}; {ADVICE}");
        baseline.notes.push(note);
        return;
    }
    for failure in failures {
        if let Some(help) = evidence.help(job, failure) {
            let earlier = failure
                .help
                .take()
                .map(|help| format!(". Otherwise: {help}"));
            failure.help = Some(help + &earlier.unwrap_or_default());
        }
    }
}

/// What playing the scenario again has shown.
struct Evidence {
    /// A request that held the system's time, in words.
    sent: Option<String>,
    /// Whether the scenario fails, and ends otherwise on a later date.
    depends_on_the_date: bool,
}

impl Evidence {
    fn gather(job: &Job, has_failed: bool) -> Self {
        let _hidden = OwnClusterHidden::hide();
        let job = Arc::new(Job {
            options: Options {
                trace: true,
                snapshots: SnapshotMode::Skip,
                pause: None,
                ..job.options.clone()
            },
            ..job.clone()
        });
        let files = job.scenario.files.iter();
        let written: String = files.flat_map(fs::read_to_string).collect();
        let later = play_later(&job);
        // A scenario that names dates, and an operator that acts at random, may end otherwise too.
        let depends_on_the_date = has_failed && !DATE.is_match(&written) && {
            let usual = play(&job);
            ending(&usual).is_some()
                && ending(&usual) != ending(&later)
                && ending(&later) == ending(&play_later(&job))
                && (0..2).all(|_| {
                    let again = play(&job);
                    ending(&again) == ending(&usual) && requests(&again) == requests(&usual)
                })
        };
        Self {
            sent: sent_system_time(&later.trace, &written),
            depends_on_the_date,
        }
    }

    fn help(&self, job: &Job, failure: &Failure) -> Option<String> {
        const CAUSE: &str = "the cause is that the operator reads the system clock, which is not \
            virtual in process";
        let lets_time_pass = || {
            let mut steps = job.scenario.steps.iter().take(failure.step.unwrap_or(0));
            steps.any(|step| matches!(step.action, Action::Advance(_)))
        };
        let finding = match &self.sent {
            _ if self.depends_on_the_date => {
                format!("{CAUSE}: the scenario ends otherwise when the run starts on another date")
            }
            Some(sent) if shows_system_time(failure) => format!("{CAUSE}: {sent}"),
            Some(sent) => format!(
                "the operator reads the system clock, which is not virtual in process and may be \
                the cause: {sent}"
            ),
            None if failure.kind == FailureKind::Expectation && lets_time_pass() => {
                return Some(format!(
                    "`advance` does not move the system clock in process, so if the operator \
                    waits by that clock, {ADVICE}"
                ));
            }
            None => return None,
        };
        Some(format!("{finding}; {ADVICE}"))
    }
}

/// Plays a job on a date that the system clock is years short of.
fn play_later(job: &Arc<Job>) -> Outcome {
    let behind = u64::try_from(Timestamp::now().as_second() - EPOCH.as_second()).unwrap_or(0);
    let shift = Duration::from_secs((behind + CALENDAR_CYCLE / 2).next_multiple_of(CALENDAR_CYCLE));
    let (outcome, _) = execute(job, move |mut player| {
        player.engine.driver.wait(shift);
        player.engine.now = shift;
        (player.play(true), ())
    });
    outcome
}

/// How and where a run failed, if it did.
fn ending(outcome: &Outcome) -> Option<(FailureKind, Option<usize>)> {
    let failure = outcome.verdict.failure()?;
    Some((failure.kind, failure.step))
}

fn requests(outcome: &Outcome) -> Vec<String> {
    operator_lines(&outcome.trace)
        .map(|line| words(&line))
        .collect()
}

fn operator_lines(trace: &str) -> impl Iterator<Item = Value> {
    let lines = trace
        .lines()
        .filter_map(|line| json::parse(line.as_bytes()));
    lines.filter(|line| line["actor"] == "operator")
}

fn words(line: &Value) -> String {
    let words = ["verb", "resource", "name"].map(|key| json::text(&line[key]));
    words.join(" ").trim().to_owned()
}

/// The first request of the operator with a time near today's that the scenario has not `written`.
fn sent_system_time(trace: &str, written: &str) -> Option<String> {
    operator_lines(trace).find_map(|line| {
        let body = line["request"].to_string();
        // The first ten characters are the date or the seconds.
        let time = times_near_today(&body).find(|time| !written.contains(&time[..10]))?;
        Some(format!("it sent `{time}` in `{}`", words(&line)))
    })
}

fn writes_a_time_near_today(outcome: &Outcome) -> bool {
    let entries = outcome.timeline.iter();
    entries
        .filter(|entry| entry.actor == Actor::Operator)
        .filter_map(|entry| entry.new.as_deref())
        .filter(|object| object["kind"] != "Event")
        .any(|object| times_near_today(&object.to_string()).next().is_some())
}

/// Whether a time near today's is part of what a failure reports as different.
fn shows_system_time(failure: &Failure) -> bool {
    let diff = failure.diff.iter().flat_map(|diff| diff.lines());
    diff.filter(|line| line.starts_with(['+', '-']))
        .chain(failure.mismatches.iter().map(|field| field.actual.as_str()))
        .chain([failure.message.as_str()])
        .any(|text| times_near_today(text).next().is_some())
}

fn times_near_today(text: &str) -> impl Iterator<Item = &str> {
    let now = Timestamp::now().as_second();
    let second = |time: &str| match time[..10].parse::<i64>() {
        Ok(second) => Some(second),
        Err(_) => Some(format!("{time}Z").parse::<Timestamp>().ok()?.as_second()),
    };
    TIME.find_iter(text)
        .map(|found| found.as_str())
        .filter(move |time| second(time).is_some_and(|second| second.abs_diff(now) <= NEAR))
}
