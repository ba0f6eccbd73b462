//! What came of the scenarios of one command.

use std::{fmt, path::PathBuf, sync::Arc, time::Duration};

use crate::{
    model::{
        Shard,
        outcome::{Entry, Exploration, Failure, Outcome, Verdict},
    },
    scenario::{Problem, Scenario},
    snapshot,
};

/// One scenario and what came of it.
#[derive(Clone, Debug)]
pub struct Case {
    pub scenario: Arc<Scenario>,
    pub result: CaseResult,
    /// How long the case took, in real time.
    pub took: Duration,
    /// The command that repeats the run once it is given a path, such as `understudy run --seed 3`.
    pub command: Option<String>,
}

#[derive(Clone, Debug)]
pub enum CaseResult {
    Plain(Outcome),
    Explored(Exploration),
}

impl Case {
    /// Makes a case by calling `result` and timing it.
    pub fn of(scenario: &Arc<Scenario>, result: impl FnOnce() -> CaseResult) -> Self {
        let start = std::time::Instant::now();
        let result = result();
        Self {
            scenario: scenario.clone(),
            result,
            took: start.elapsed(),
            command: None,
        }
    }

    /// The scenario's id, with forward slashes.
    pub fn name(&self) -> String {
        self.scenario
            .id()
            .to_string_lossy()
            .replace(std::path::MAIN_SEPARATOR, "/")
    }

    /// The name of the scenario's folder.
    pub fn flow(&self) -> String {
        let path = std::path::absolute(&self.scenario.path).unwrap_or_default();
        path.parent()
            .and_then(|folder| folder.file_name())
            .unwrap_or_default()
            .to_string_lossy()
            .into()
    }

    pub fn exploration(&self) -> Option<&Exploration> {
        match &self.result {
            CaseResult::Plain(_) => None,
            CaseResult::Explored(exploration) => Some(exploration),
        }
    }

    /// The run without a fault plan.
    pub fn baseline(&self) -> &Outcome {
        match &self.result {
            CaseResult::Plain(outcome)
            | CaseResult::Explored(Exploration {
                baseline: outcome, ..
            }) => outcome,
        }
    }

    pub fn baseline_mut(&mut self) -> &mut Outcome {
        match &mut self.result {
            CaseResult::Plain(outcome)
            | CaseResult::Explored(Exploration {
                baseline: outcome, ..
            }) => outcome,
        }
    }

    /// The run that decides the verdict.
    pub fn outcome(&self) -> &Outcome {
        self.exploration()
            .and_then(|found| found.findings.first())
            .map_or(self.baseline(), |finding| &finding.outcome)
    }

    pub fn verdict(&self) -> &Verdict {
        &self.outcome().verdict
    }

    pub fn failure(&self) -> Option<&Failure> {
        self.verdict().failure()
    }
}

/// All that one command found.
#[derive(Debug, Default)]
pub struct Results {
    pub cases: Vec<Case>,
    /// Why nothing ran.
    pub problems: Vec<Problem>,
    /// Snapshots that no scenario owns.
    pub orphans: Vec<PathBuf>,
    pub seed: u64,
    pub took: Duration,
    /// Set if the results are those of one shard of an exploration.
    pub shard: Option<ShardSettings>,
}

/// Which shard of an exploration ran, and the settings that all of them must have in common.
#[derive(Clone, Copy, Debug)]
pub struct ShardSettings {
    pub shard: Shard,
    pub depth: usize,
    pub shortcuts: bool,
}

impl Results {
    pub fn tally(&self) -> Tally {
        Tally::of(&self.cases)
    }

    /// 0 when all passed, 1 when a scenario failed, 2 for unusable input or when nothing ran.
    pub fn exit_code(&self) -> u8 {
        let refused = self
            .cases
            .iter()
            .any(|case| matches!(case.verdict(), Verdict::Refused(_)));
        match self.tally() {
            _ if refused || !self.problems.is_empty() => 2,
            Tally { failed: 1.., .. } => 1,
            Tally { passed: 0, .. } => 2,
            _ => 0,
        }
    }
}

/// How many scenarios ended which way. One that was refused while it ran counts as failed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    pub passed: usize,
    pub failed: usize,
    pub skipped: usize,
}

impl Tally {
    pub fn of<'a>(cases: impl IntoIterator<Item = &'a Case>) -> Self {
        let mut tally = Self::default();
        for case in cases {
            match case.verdict() {
                Verdict::Passed => tally.passed += 1,
                Verdict::Failed(_) | Verdict::Refused(_) => tally.failed += 1,
                Verdict::Skipped(_) => tally.skipped += 1,
            }
        }
        tally
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} passed, {} failed, {} skipped",
            self.passed, self.failed, self.skipped
        )
    }
}

impl Entry {
    /// What a write changed, as a unified diff of YAML. It is empty when the write changed no
    /// object.
    pub fn diff(&self) -> String {
        snapshot::object_diff(self.old.as_deref(), self.new.as_deref())
    }
}
