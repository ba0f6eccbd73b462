//! Runs and explorations of a small operator, seen from outside the crate.

mod containers;
mod coverage;
mod exploring;
mod format;
mod in_process;
mod installed;
mod keeping;
mod meaning;
mod mirror;
mod naming;
mod own_cluster;
mod real_time;
mod refusing;
mod repeating;
mod reports;
mod shards;
mod snapshots;
mod stage;
mod variables;
mod verdicts;

use std::{fs, sync::Arc};

use tempfile::TempDir;
use understudy_harness::{
    Harness,
    internal::{
        options::Options,
        outcome::Outcome,
        report::{self, Case, CaseResult},
        scenario::Scenario,
    },
};

/// A scenario in a folder of its own, beside the files of `cases/fixtures`.
struct Written {
    folder: TempDir,
    scenario: Arc<Scenario>,
}

fn write(harness: &Harness, text: &str) -> Written {
    let folder = tempfile::tempdir().unwrap();
    for fixture in fs::read_dir("tests/runner/cases/fixtures")
        .unwrap()
        .map(Result::unwrap)
    {
        fs::copy(fixture.path(), folder.path().join(fixture.file_name())).unwrap();
    }
    let path = folder.path().join("case.yaml");
    fs::write(&path, text).unwrap();
    let scenario = harness
        .loader()
        .load(&path)
        .unwrap_or_else(|problems| panic!("{problems}"));
    Written { folder, scenario }
}

impl Written {
    fn run(&self, harness: &Harness, change: impl FnOnce(&mut Options)) -> Outcome {
        let mut options = Options::default();
        change(&mut options);
        harness.run(&self.scenario, &options)
    }

    /// What the terminal shows.
    fn report(&self, run: CaseResult) -> String {
        let case = Case::of(&self.scenario, || run);
        report::plain(&(report::line(&case) + &report::details(&case)))
    }
}
