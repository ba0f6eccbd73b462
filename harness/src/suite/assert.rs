//! Scenarios as Rust tests.

use std::{
    env,
    io::{self, Write},
    path::{Path, PathBuf},
    sync::Arc,
};

use super::{Case, Run, discover, is_scenario};
use crate::{
    Harness,
    options::{Options, Search, SnapshotMode},
    outcome::{FailureKind, Verdict},
    real, report,
    scenario::{Loader, Problems, Scenario},
};

impl Harness {
    /// Runs a scenario file, or all in a folder. A file of shared parts is passed over, so a glob may name it.
    ///
    /// These environment variables do what the command's flags of the same name do: `UNDERSTUDY_SEED`,
    /// `UNDERSTUDY_SNAPSHOTS`, `UNDERSTUDY_CLUSTER` and `UNDERSTUDY_PAUSE`.
    ///
    /// # Panics
    /// If a scenario is refused or fails, with the whole report as the message.
    #[track_caller]
    pub fn assert(&self, path: impl AsRef<Path>) {
        self.assert_each(path.as_ref(), &|scenario, options| Run::Plain(self.run(scenario, options)));
    }

    /// Does what [`assert`](Self::assert) does, then runs the scenario again under every plan of one fault.
    ///
    /// # Panics
    /// If a plan fails, with its story as the message. The plan is saved in `replays/`, for
    /// [`assert_replay`](Self::assert_replay).
    #[track_caller]
    pub fn explore(&self, path: impl AsRef<Path>) {
        self.explore_to(path, 1, None);
    }

    /// Does what [`explore`](Self::explore) does with plans of up to `depth` faults, for at most `budget` per scenario.
    #[track_caller]
    pub fn explore_to(&self, path: impl AsRef<Path>, depth: usize, budget: Option<std::time::Duration>) {
        let search = Search { depth, budget, ..Search::default() };
        self.assert_each(path.as_ref(), &|scenario, options| Run::Explored(self.search(scenario, options, &search)));
    }

    /// Runs the plan that an exploration saved.
    ///
    /// # Panics
    /// If the plan fails, if it is inconclusive, or if its file or its scenario is unusable.
    #[track_caller]
    pub fn assert_replay(&self, file: impl AsRef<Path>) {
        let replayed = Options::from_env().and_then(|options| self.replay(file.as_ref(), &options));
        let (scenario, outcome) = replayed.unwrap_or_else(|refusal| panic!("\n{refusal}"));
        let case = Case::of(&scenario, || Run::Plain(outcome));
        let text = report::plain(&(report::line(&case) + "\n" + &report::details(&case)));
        assert!(matches!(case.verdict(), Verdict::Passed), "\n{text}");
    }

    #[track_caller]
    fn assert_each(&self, path: &Path, run: &dyn Fn(&Arc<Scenario>, &Options) -> Run) {
        let failures = match self.failures(path, run) {
            Ok(failures) => failures,
            Err(refusal) => panic!("\n{refusal}"),
        };
        assert!(failures.is_empty(), "\n{}", failures.join("\n"));
    }

    fn failures(&self, path: &Path, run: &dyn Fn(&Arc<Scenario>, &Options) -> Run) -> Result<Vec<String>, String> {
        let files = discover(&[PathBuf::from(path)]).map_err(|problem| Problems::from(problem).to_string())?;
        if files.is_empty() && (path.is_dir() || is_scenario(path)) {
            return Err(format!("there is no scenario in {}", path.display()));
        }
        let (loader, options, mut failures) = (Loader::new(self), Options::from_env()?, Vec::new());
        let here = env::current_dir().unwrap_or_default();
        for file in &files {
            let scenario =
                loader.load(file.strip_prefix(&here).unwrap_or(file)).map_err(|problems| problems.to_string())?;
            let case = Case::of(&scenario, || run(&scenario, &options));
            let text = report::plain(&report::details(&case));
            match case.verdict() {
                Verdict::Failed(_) if case.awaits_review() => println!("{text}"),
                Verdict::Failed(_) | Verdict::Refused(_) => failures.push(text),
                // libtest cannot skip a running test, and would hide `eprintln!`.
                Verdict::Skipped(_) => drop(writeln!(io::stderr(), "{}", report::plain(&report::line(&case)))),
                Verdict::Passed => println!("{}\n{text}", report::plain(&report::line(&case))),
            }
        }
        Ok(failures)
    }
}

impl Case {
    /// Whether only a snapshot differs, under `cargo insta test`, which reviews it only if the tests pass.
    pub fn awaits_review(&self) -> bool {
        env::var_os("INSTA_FORCE_PASS").is_some_and(|value| value == "1")
            && self.failure().is_some_and(|failure| failure.kind == FailureKind::Snapshot)
    }
}

impl SnapshotMode {
    /// Reads the value of `--snapshots`.
    pub fn parse(text: &str) -> Result<Self, String> {
        match text {
            "check" => Ok(Self::Check),
            "update" => Ok(Self::Update),
            "skip" => Ok(Self::Skip),
            _ => Err("expected check, update or skip".into()),
        }
    }
}

impl Options {
    /// The options of a test, which has no flags.
    pub fn from_env() -> Result<Self, String> {
        let mut options = Self::default();
        if let Some(seed) =
            variable("UNDERSTUDY_SEED", |text| text.parse().map_err(|_| "expected a whole number".into()))?
        {
            options.seed = seed;
        }
        options.snapshots = variable("UNDERSTUDY_SNAPSHOTS", SnapshotMode::parse)?.unwrap_or(options.snapshots);
        options.pause = variable("UNDERSTUDY_PAUSE", super::pause::parse)?.map(super::pause::at_terminal);
        options.cluster = variable("UNDERSTUDY_CLUSTER", real::connect_for_tests)?.flatten();
        Ok(options)
    }
}

fn variable<T>(name: &str, parse: impl FnOnce(&str) -> Result<T, String>) -> Result<Option<T>, String> {
    let text = env::var(name).ok().filter(|text| !text.is_empty());
    text.map(|text| parse(&text).map_err(|error| format!("{name}={text}: {error}"))).transpose()
}
