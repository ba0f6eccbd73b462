//! A test program in which each scenario file is a test.

use std::{
    ffi::OsString,
    path::{Path, PathBuf},
    process::ExitCode,
    sync::Arc,
    time::Instant,
};

use clap::{ArgAction, CommandFactory, FromArgMatches};
use libtest_mimic::{Arguments, Completion, Failed, Trial};
use parking_lot::Mutex;

use super::Harness;
use crate::{
    explore,
    job::Options,
    model::outcome::Verdict,
    report::{self, CaseResult, Results},
    scenario::{Loader, Problems},
    snapshot::SnapshotMode,
    suite,
    system::leftovers,
};

/// Makes each scenario file in a folder a test of `cargo test`.
///
/// The files are found when the tests start, so editing or adding one compiles nothing. A scenario
/// that is skipped is reported as ignored, with its reason. The test needs `harness = false` in
/// `Cargo.toml`, and this crate's feature `test-runner`. It reads the same environment variables as
/// [`Harness::assert`].
///
/// ```no_run
/// use understudy_harness::{Harness, TestRunner};
///
/// fn main() -> std::process::ExitCode {
///     TestRunner::new(Harness::without_operator(), "scenarios").require_snapshots().run()
/// }
/// ```
#[must_use]
pub struct TestRunner {
    harness: Harness,
    folder: PathBuf,
    requires_snapshots: bool,
}

impl TestRunner {
    /// A runner for the scenarios in `folder` and below it.
    pub fn new(harness: Harness, folder: impl Into<PathBuf>) -> Self {
        Self {
            harness,
            folder: folder.into(),
            requires_snapshots: false,
        }
    }

    /// Fails a scenario that has no snapshot, and adds a test that every snapshot has a scenario.
    pub fn require_snapshots(self) -> Self {
        Self {
            requires_snapshots: true,
            ..self
        }
    }

    /// Runs the tests that the command line selects, and returns the exit code for `main`.
    pub fn run(self) -> ExitCode {
        let command_line = CommandLine::parse(std::env::args_os());
        // Listing the tests should not start a cluster.
        let options = if command_line.arguments.list {
            Ok(Options::default())
        } else {
            Options::from_env()
        };
        let concluded = options.and_then(|options| self.run_trials(&command_line, options));
        match (concluded, leftovers::take_all()) {
            (Ok(code), None) => code,
            (concluded, left) => {
                concluded
                    .err()
                    .iter()
                    .chain(&left)
                    .for_each(|message| eprintln!("error: {message}"));
                ExitCode::FAILURE
            }
        }
    }

    fn run_trials(
        mut self,
        command_line: &CommandLine,
        options: Options,
    ) -> Result<ExitCode, String> {
        if command_line.arguments.list {
            self.harness.reports.clear();
        }
        let harness = self.harness.clone();
        harness.open_reports()?;
        let began = Instant::now();
        let results = Arc::new(Mutex::new(Results {
            seed: options.seed,
            ..Results::default()
        }));
        let mut trials = self.trials(options, &results)?;
        trials.retain(|trial| command_line.selects(trial.name()));
        let code = libtest_mimic::run(&command_line.arguments, trials).exit_code();
        let mut results = results.lock();
        results.took = began.elapsed();
        eprint!("{}", report::plain(&report::notes(&results)));
        harness.add_to_reports(&results)?;
        Ok(code)
    }

    fn trials(
        self,
        mut options: Options,
        results: &Arc<Mutex<Results>>,
    ) -> Result<Vec<Trial>, String> {
        let paths = [self.folder];
        let files =
            suite::discover(&paths).map_err(|problem| Problems::from(problem).to_string())?;
        if files.is_empty() {
            return Err(format!("there is no scenario in {}", paths[0].display()));
        }
        options.snapshots = match options.snapshots {
            SnapshotMode::CheckExisting if self.requires_snapshots => SnapshotMode::Check,
            mode => mode.for_suite(&files),
        };
        let loader = Loader::new(&self.harness.wiring.catalogue);
        let shared = Arc::new(Shared {
            harness: self.harness,
            loader,
            options,
            results: results.clone(),
        });
        let trial = |file: PathBuf| {
            let shared = shared.clone();
            Trial::ignorable_test(file.display().to_string(), move || shared.test(&file))
        };
        let mut trials: Vec<_> = files.into_iter().map(trial).collect();
        if self.requires_snapshots {
            trials.push(Trial::test(
                "every_snapshot_has_a_scenario",
                move || match &suite::orphans(&paths, &[])[..] {
                    [] => Ok(()),
                    orphans => Err(format!("no scenario owns {orphans:?}").into()),
                },
            ));
        }
        Ok(trials)
    }
}

/// What the tests of one program have in common.
struct Shared {
    harness: Harness,
    loader: Loader,
    options: Options,
    results: Arc<Mutex<Results>>,
}

impl Shared {
    fn test(&self, file: &Path) -> Result<Completion, Failed> {
        let scenario = self.loader.load(file).inspect_err(|problems| {
            self.results.lock().problems.extend_from_slice(&problems.0);
        })?;
        let case = self.harness.case(&scenario, &self.options, &|job| {
            CaseResult::Plain(explore::run(job))
        });
        self.results.lock().cases.push(case.clone());
        match case.verdict() {
            Verdict::Passed => Ok(Completion::Completed),
            Verdict::Failed(_) if case.awaits_review() => Ok(Completion::Completed),
            Verdict::Skipped(reason) => Ok(Completion::ignored_with(reason)),
            Verdict::Failed(_) | Verdict::Refused(_) => {
                Err(report::plain(&report::details(&case)).into())
            }
        }
    }
}

/// The arguments that Rust's own test runner takes, since `cargo test` hands the same ones to every
/// test program. libtest-mimic alone refuses a second filter, and `--no-capture`.
struct CommandLine {
    arguments: Arguments,
    filters: Vec<String>,
}

impl CommandLine {
    fn parse(words: impl IntoIterator<Item = impl Into<OsString> + Clone>) -> Self {
        let matches = Arguments::command()
            .mut_arg("filter", |filter| filter.action(ArgAction::Append))
            .mut_arg("nocapture", |flag| flag.alias("no-capture"))
            .get_matches_from(words);
        let arguments = Arguments::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
        let filters = matches
            .get_many("filter")
            .into_iter()
            .flatten()
            .cloned()
            .collect();
        Self {
            arguments: Arguments {
                filter: None,
                ..arguments
            },
            filters,
        }
    }

    fn selects(&self, name: &str) -> bool {
        let matches = |filter: &String| {
            if self.arguments.exact {
                name == filter
            } else {
                name.contains(filter)
            }
        };
        self.filters.is_empty() || self.filters.iter().any(matches)
    }
}

#[cfg(test)]
mod tests {
    use super::CommandLine;

    #[test]
    fn any_of_several_filters_selects() {
        let selected = |line: &str| {
            ["one", "two", "three"].map(|name| CommandLine::parse(line.split(' ')).selects(name))
        };
        assert_eq!(selected("test"), [true, true, true]);
        assert_eq!(selected("test on --no-capture thr"), [true, false, true]);
        assert_eq!(selected("test --exact on two"), [false, true, false]);
    }
}
