//! Scenarios as Rust tests.

use std::{
    env,
    io::{self, Write},
    path::{Path, PathBuf},
    sync::Arc,
};

use super::{
    Case, Run, discover,
    select::{not_run, reads},
};
use crate::{
    Harness,
    options::{Options, Search, SnapshotMode},
    outcome::{FailureKind, Verdict},
    real, report,
    scenario::{Loader, Problems, Scenario},
};

impl Harness {
    /// Runs a scenario file, or all in a folder. A glob may also name the parts that those scenarios share.
    ///
    /// These environment variables do what the command's flags of the same name do: `UNDERSTUDY_SEED`,
    /// `UNDERSTUDY_SNAPSHOTS`, `UNDERSTUDY_CLUSTER` and `UNDERSTUDY_PAUSE`.
    ///
    /// # Panics
    /// If a scenario is refused or fails, if none ran, or if something is left in a real cluster, with the whole report as the message.
    #[track_caller]
    pub fn assert(&self, path: impl AsRef<Path>) {
        self.assert_each(path.as_ref(), &|scenario, options| Run::Plain(self.run(scenario, options)));
    }

    /// Does what [`assert`](Self::assert) does, then runs the scenario again under every plan of one fault.
    ///
    /// # Panics
    /// If no plan comes to a verdict, or if one fails, with its story as the message. That plan is saved in `replays/`, for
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
        let left = real::leftovers::take_abandoned().unwrap_or_default();
        assert!(matches!(case.verdict(), Verdict::Passed) && left.is_empty(), "\n{text}{left}");
    }

    #[track_caller]
    fn assert_each(&self, path: &Path, run: &dyn Fn(&Arc<Scenario>, &Options) -> Run) {
        let mut failures = self.failures(path, run).unwrap_or_else(|refusal| vec![refusal]);
        failures.extend(real::leftovers::take_abandoned());
        assert!(failures.is_empty(), "\n{}", failures.join("\n"));
    }

    fn failures(&self, path: &Path, run: &dyn Fn(&Arc<Scenario>, &Options) -> Run) -> Result<Vec<String>, String> {
        let loader = Loader::new(self);
        let files = discover(&[PathBuf::from(path)]).map_err(|problem| Problems::from(problem).to_string())?;
        if files.is_empty() {
            return match is_shared_part(path, &loader) {
                true => Ok(Vec::new()),
                false if path.is_dir() => Err(format!("there is no scenario in {}", path.display())),
                false => Err(Problems::from(not_run(path)).to_string()),
            };
        }
        let mut options = Options::from_env()?;
        options.snapshots = options.snapshots.for_suite(&files);
        let here = env::current_dir().unwrap_or_default();
        let mut failures = Vec::new();
        let mut skipped = Vec::new();
        for file in &files {
            let scenario =
                loader.load(file.strip_prefix(&here).unwrap_or(file)).map_err(|problems| problems.to_string())?;
            let case = Case::of(&scenario, || run(&scenario, &options));
            let text = report::plain(&report::details(&case));
            match case.verdict() {
                Verdict::Failed(_) if case.awaits_review() => println!("{text}"),
                Verdict::Failed(_) | Verdict::Refused(_) => failures.push(text),
                Verdict::Skipped(_) => skipped.push(report::plain(&report::line(&case))),
                Verdict::Passed => println!("{}\n{text}", report::plain(&report::line(&case))),
            }
        }
        if skipped.len() == files.len() {
            return Err(format!("nothing ran\n{}", skipped.join("\n")));
        }
        // libtest cannot skip a running test, and would hide `eprintln!`.
        skipped.iter().for_each(|line| drop(writeln!(io::stderr(), "{line}")));
        Ok(failures)
    }
}

/// Whether a file is part of a scenario beside or above it, and so runs with that one.
fn is_shared_part(path: &Path, loader: &Loader) -> bool {
    let Some(path) = path.canonicalize().ok().filter(|path| path.is_file()) else { return false };
    let folders = || path.ancestors().skip(1);
    let tree = folders().find(|folder| folder.ends_with("scenarios"));
    let above_fixtures = || folders().find(|folder| folder.ends_with("fixtures"))?.parent();
    let root = tree.or_else(above_fixtures).or(path.parent()).map(PathBuf::from);
    let files = discover(root.as_slice()).unwrap_or_default();
    files.iter().flat_map(|file| loader.load(file)).any(|scenario| reads(&scenario, &path))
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
