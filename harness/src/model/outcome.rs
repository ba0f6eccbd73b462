//! What a run or an exploration found, for the suite and its reports. Nothing here holds a Secret's
//! values.
//!
//! # Verdicts
//!
//! A run ends with exactly one [`Verdict`]:
//!
//! - `Passed`: every step, invariant and final check held.
//! - `Failed`: a step, a check or a snapshot failed, or the operator died or never came to rest.
//! - `Skipped`: the scenario cannot run on this cluster or with this operator. That is decided
//!   before its first step.
//! - `Refused`: the run says nothing about the operator, because its input proved unusable or no
//!   plan came to a verdict.
//!
//! An exploration has the verdict of its first finding, or else that of its baseline. The contract
//! for the plans themselves is in `explore/judge.rs`.
#![allow(missing_docs, reason = "only the `internal` module exports these")]

use std::{collections::BTreeMap, path::PathBuf, sync::Arc, time::Duration};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Location, reach::Reach};

/// The result of one run of one scenario.
#[derive(Clone, Debug)]
pub struct Outcome {
    pub verdict: Verdict,
    /// Steps, writes, faults and restarts, in order.
    pub timeline: Vec<Entry>,
    /// The operator's last log lines, each with its time in the run.
    pub logs: Vec<(Duration, String)>,
    /// Kubernetes Events, oldest first, as `Warning Reason kind/name: message`.
    pub events: Vec<String>,
    /// The trace as JSON Lines, if it was asked for. Each line names its scenario.
    pub trace: String,
    /// Things to tell the user that fail nothing.
    pub notes: Vec<String>,
    /// The snapshot files that were compared or written.
    pub snapshots: Vec<PathBuf>,
    /// How long the run took, on its own clock.
    pub elapsed: Duration,
    /// What the run left untouched. For the baseline of an exploration, what all its runs did.
    pub reach: Reach,
}

impl From<Verdict> for Outcome {
    fn from(verdict: Verdict) -> Self {
        Self {
            verdict,
            timeline: Vec::new(),
            logs: Vec::new(),
            events: Vec::new(),
            trace: String::new(),
            notes: Vec::new(),
            snapshots: Vec::new(),
            elapsed: Duration::ZERO,
            reach: Reach::default(),
        }
    }
}

#[derive(Clone, Debug)]
pub enum Verdict {
    Passed,
    /// A step or a check failed. The exit code is 1.
    Failed(Box<Failure>),
    /// The scenario cannot run here, for this reason.
    Skipped(String),
    /// Unusable input that only showed once the run began, such as a `given` that the cluster
    /// rejects. Exit code 2.
    Refused(Box<Failure>),
}

#[derive(Clone, Debug)]
pub struct Failure {
    pub kind: FailureKind,
    /// What went wrong, in one line.
    pub message: String,
    /// The place that a report underlines.
    pub at: Location,
    /// The index of the step that was running.
    pub step: Option<usize>,
    /// The title of what was checked, such as `widget/a`.
    pub object: Option<String>,
    /// True when nothing matched, and `object` is the one that came nearest.
    pub nearest: bool,
    pub mismatches: Vec<Mismatch>,
    /// The object, state or answer that was checked.
    pub actual: Option<Value>,
    /// A unified diff, of snapshots or of end states.
    pub diff: Option<String>,
    /// Advice on how to fix the failure.
    pub help: Option<String>,
    pub cause: Cause,
}

/// What lies behind a failure, as far as code needs to tell beyond its kind.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Cause {
    #[default]
    Unspecified,
    /// Rust code panicked at this place in its source.
    Panic(String),
    /// A process logged a panic and went on.
    LoggedPanic,
    /// The operator's future ended with an error.
    Error,
    /// The operator's process exited with this status.
    Exit(i32),
    /// The operator's process was killed by this signal.
    Signal(i32),
    /// The operator's command cannot be kept on virtual time, for this reason.
    Untraceable(String),
    /// CEL selected this key from a map that lacks it.
    MissingKey(String),
}

/// How an operator or a stand-in ended by itself.
pub(crate) struct Death {
    pub cause: Cause,
    /// How it ended, as the rest of a sentence about the operator or stand-in, such as
    /// `exited with status 3`.
    pub words: String,
    pub help: Option<&'static str>,
}

impl Death {
    pub fn new(cause: Cause, words: impl Into<String>) -> Self {
        Self {
            cause,
            words: words.into(),
            help: None,
        }
    }

    pub fn of_error(error: &str) -> Self {
        Self::new(Cause::Error, format!("ended with an error: {error}"))
    }

    /// The failure that reports this death. `subject` names what ended, such as `the operator`.
    pub fn into_failure(self, subject: &str, at: &Location) -> Box<Failure> {
        let mut failure = Failure::new(FailureKind::Died, at, format!("{subject} {}", self.words));
        failure.cause = self.cause;
        failure.help = self.help.map(str::to_owned);
        failure
    }
}

impl Failure {
    pub fn new(kind: FailureKind, at: &Location, message: impl Into<String>) -> Box<Self> {
        Box::new(Self {
            kind,
            message: message.into(),
            at: at.clone(),
            step: None,
            object: None,
            nearest: false,
            mismatches: Vec::new(),
            actual: None,
            diff: None,
            help: None,
            cause: Cause::Unspecified,
        })
    }

    #[must_use]
    pub fn with_help(mut self: Box<Self>, help: impl Into<String>) -> Box<Self> {
        self.help = Some(help.into());
        self
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FailureKind {
    /// The cluster, the operator or a stand-in could not be set up.
    Setup,
    /// A step could not be carried out.
    Step,
    Expectation,
    Always,
    Never,
    /// CEL could not be evaluated.
    Cel,
    /// A `fault` or a `hold` that nothing met.
    Unfired,
    /// Unmet `calls`, or a request that no mock answers.
    Mock,
    /// The operator panicked or exited.
    Died,
    /// A hot loop, or an operator that never comes to rest.
    Restless,
    Snapshot,
    /// Two runs with one seed differed.
    Randomness,
    /// Under a plan: the end state differs from that of the run without faults.
    EndState,
    /// Under a plan: something was deleted that the run without faults left alone.
    Deletion,
    /// Under a plan: the run never came to one of its faults.
    Unreached,
    /// A search or a replay in which no plan came to a verdict.
    Unexplored,
}

/// A field that is not as expected. Values are written as JSON, or as `unset`.
#[derive(Clone, Debug)]
pub struct Mismatch {
    /// The field's path, such as `status.conditions[0].type`. For CEL, the part of the expression.
    pub path: String,
    pub expected: String,
    pub actual: String,
    pub at: Option<Location>,
}

/// One line of a run's timeline.
#[derive(Clone, Debug)]
pub struct Entry {
    /// When it happened, on the run's clock.
    pub at: Duration,
    /// The index of the step that was running; `None` before the first.
    pub step: Option<usize>,
    pub actor: Actor,
    pub kind: EntryKind,
    /// One short line, such as `create configmap/a-config`.
    pub text: String,
    /// For a write that changed an object, the object before and after.
    pub old: Option<Arc<Value>>,
    pub new: Option<Arc<Value>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Actor {
    Scenario,
    Operator,
    /// The garbage collector, the kubelet and the cluster's other controllers.
    Cluster,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EntryKind {
    /// A step began.
    Step,
    /// A write to a cluster, also a refused one.
    Write,
    /// A call to a mock or a stand-in.
    Call,
    Fault,
    /// A fault of a plan fired.
    Planned,
    /// The operator started or ended.
    Life,
}

/// The result of exploring one scenario.
#[derive(Clone, Debug)]
pub struct Exploration {
    /// The run without faults. Unless it passed, no plan ran.
    pub baseline: Outcome,
    /// How many plans were judged.
    pub plans: usize,
    /// One finding for each cause of failure.
    pub findings: Vec<Finding>,
    /// Each plan without a verdict, in words, with the reason.
    pub inconclusive: Vec<(String, Box<Failure>)>,
    /// The coverage of each depth that was begun.
    pub coverage: Vec<Coverage>,
    /// The plans by the name of their last fault.
    pub by_fault: BTreeMap<String, usize>,
    /// The plans by the kind of request that their last fault meets, such as `create pods`.
    pub by_request: BTreeMap<String, usize>,
}

impl Exploration {
    /// An exploration in which no plan has run yet.
    pub(crate) fn of(baseline: Outcome) -> Self {
        Self {
            baseline,
            plans: 0,
            findings: Vec::new(),
            inconclusive: Vec::new(),
            coverage: Vec::new(),
            by_fault: BTreeMap::new(),
            by_request: BTreeMap::new(),
        }
    }

    /// How many of the inconclusive plans never came to a fault.
    pub fn unreached(&self) -> usize {
        let is_unreached = |(_, why): &&(String, Box<Failure>)| why.kind == FailureKind::Unreached;
        self.inconclusive.iter().filter(is_unreached).count()
    }

    /// The baseline's verdict, or else the failure of the first finding.
    pub fn verdict(&self) -> &Verdict {
        self.findings
            .first()
            .map_or(&self.baseline.verdict, |finding| &finding.outcome.verdict)
    }
}

/// A failing plan, shrunk to its fewest faults.
#[derive(Clone, Debug)]
pub struct Finding {
    /// The faults and the writes that followed, a line each. What finally failed is in `outcome`.
    pub story: Vec<String>,
    pub outcome: Outcome,
    /// The YAML that makes a plain run fail in the same way, with comments that say where it goes.
    pub steps: Vec<String>,
    /// How many plans failed for this cause.
    pub plans: usize,
    /// Whether a second run of the plan failed for the same cause.
    pub is_confirmed: bool,
    /// The file for `run --replay`, or why it could not be written.
    pub replay: Result<PathBuf, String>,
}

/// How much of one depth was searched.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Coverage {
    pub depth: usize,
    /// How many plans were judged.
    pub run: usize,
    /// How many of those were judged by the run of another plan.
    pub shared: usize,
    /// How many plans were left out as equivalent to one that ran.
    pub equivalent: usize,
    /// How many known plans were not begun within the budget.
    pub left: usize,
    /// How many plans belong to other shards.
    pub elsewhere: usize,
    /// The sum of the digests of the plans that were judged, modulo [`Coverage::DIGESTS`].
    pub digest: u64,
    /// That sum for the plans of all shards, if every run of this search draws the same ones.
    pub drawn: Option<u64>,
}

impl Coverage {
    /// How many digests there are. A reader of JSON that takes numbers for floats keeps them exact.
    pub(crate) const DIGESTS: u64 = 1 << 52;
}

impl Verdict {
    /// Why the scenario failed or was refused.
    pub fn failure(&self) -> Option<&Failure> {
        match self {
            Self::Failed(failure) | Self::Refused(failure) => Some(failure),
            Self::Passed | Self::Skipped(_) => None,
        }
    }

    /// The verdict as reports name it.
    pub fn word(&self) -> &'static str {
        match self {
            Self::Passed => "passed",
            Self::Failed(_) => "failed",
            Self::Skipped(_) => "skipped",
            Self::Refused(_) => "refused",
        }
    }
}

impl From<Box<Failure>> for Verdict {
    fn from(failure: Box<Failure>) -> Self {
        Self::Failed(failure)
    }
}
