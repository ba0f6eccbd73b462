//! Scenarios as Rust tests.

use std::{
    env,
    io::{self, Write},
    path::{Path, PathBuf},
    sync::Arc,
    time::Instant,
};

use super::{Harness, system_clock};
use crate::{
    explore::{self, ReplayError, Search},
    job::{Job, Options},
    model::{
        Location,
        outcome::{FailureKind, Outcome, Verdict},
    },
    report::{self, Case, CaseResult, Results},
    scenario::{Loader, Problem, Problems, Scenario},
    suite::{discover, not_run, reads},
    system::leftovers,
};

impl Harness {
    /// Runs a scenario file, or all in a folder. A glob may also name the parts that those
    /// scenarios share.
    ///
    /// These environment variables do what the command's flags of the same name do:
    /// `UNDERSTUDY_SEED`, `UNDERSTUDY_SNAPSHOTS`, `UNDERSTUDY_TIME`, `UNDERSTUDY_CLUSTER` and
    /// `UNDERSTUDY_PAUSE`.
    ///
    /// # Panics
    /// If a scenario is refused or fails, if none ran, or if something is left in a real cluster,
    /// with the whole report as the message.
    #[track_caller]
    pub fn assert(&self, path: impl AsRef<Path>) {
        self.assert_each(path.as_ref(), &|job| CaseResult::Plain(explore::run(job)));
    }

    /// Does what [`assert`](Self::assert) does, then runs the scenario again under every plan of
    /// one fault.
    ///
    /// # Panics
    /// If no plan comes to a verdict, or if one fails, with its report as the message. That plan is
    /// saved in `replays/`, for [`assert_replay`](Self::assert_replay).
    #[track_caller]
    pub fn explore(&self, path: impl AsRef<Path>) {
        self.explore_to(path, 1, None);
    }

    /// Does what [`explore`](Self::explore) does with plans of up to `depth` faults, for at most
    /// `budget` per scenario.
    #[track_caller]
    pub fn explore_to(
        &self,
        path: impl AsRef<Path>,
        depth: usize,
        budget: Option<std::time::Duration>,
    ) {
        let search = Search {
            depth,
            budget,
            ..Search::default()
        };
        self.assert_each(path.as_ref(), &|job| {
            CaseResult::Explored(explore::search(job, &search))
        });
    }

    /// Runs the plan that an exploration saved.
    ///
    /// # Panics
    /// If the plan fails, if it is inconclusive, or if its file or its scenario is unusable.
    #[track_caller]
    pub fn assert_replay(&self, file: impl AsRef<Path>) {
        self.assert_reported(|results| {
            let options = Options::from_env().map_err(refusal)?;
            results.seed = options.seed;
            let began = Instant::now();
            let (scenario, outcome) = explore::replay(&self.wiring, file.as_ref(), &options)
                .map_err(|error| match error {
                    ReplayError::File(why) => refusal(why),
                    ReplayError::Scenario(problems) => problems,
                })?;
            let case = Case {
                took: began.elapsed(),
                ..Case::of(&scenario, || CaseResult::Plain(outcome))
            };
            let text = report::plain(&(report::line(&case) + "\n" + &report::details(&case)));
            let has_passed = matches!(case.verdict(), Verdict::Passed);
            results.cases.push(case);
            Ok(if has_passed { Vec::new() } else { vec![text] })
        });
    }

    /// Runs a saved plan. The error says why the file or its scenario is unusable.
    pub(crate) fn replay_file(
        &self,
        file: &Path,
        options: &Options,
    ) -> Result<(Arc<Scenario>, Outcome), String> {
        explore::replay(&self.wiring, file, options).map_err(|error| match error {
            ReplayError::File(why) => why,
            ReplayError::Scenario(problems) => problems.to_string(),
        })
    }

    #[track_caller]
    fn assert_each(&self, path: &Path, run: &dyn Fn(&Arc<Job>) -> CaseResult) {
        self.assert_reported(|results| self.failures(path, run, results));
    }

    /// Reports what `run` has put in the results, then panics with the failures that it returns.
    #[track_caller]
    fn assert_reported(&self, run: impl FnOnce(&mut Results) -> Result<Vec<String>, Problems>) {
        if let Err(why) = self.open_reports() {
            panic!("\n{why}");
        }
        let began = Instant::now();
        let mut results = Results::default();
        let mut failures = run(&mut results).unwrap_or_else(|problems| {
            let text = problems.to_string();
            results.problems = problems.0;
            vec![text]
        });
        results.took = began.elapsed();
        print!("{}", report::plain(&report::notes(&results)));
        failures.extend(self.add_to_reports(&results).err());
        failures.extend(leftovers::take_abandoned());
        assert!(failures.is_empty(), "\n{}", failures.join("\n"));
    }

    /// Runs one scenario with `run`, and looks into whether its operator reads the system clock.
    pub(super) fn case(
        &self,
        scenario: &Arc<Scenario>,
        options: &Options,
        run: &dyn Fn(&Arc<Job>) -> CaseResult,
    ) -> Case {
        let job = Job::new(&self.wiring, scenario, options);
        let mut case = Case::of(scenario, || run(&job));
        system_clock::explain(&job, &mut case.result);
        case
    }

    fn failures(
        &self,
        path: &Path,
        run: &dyn Fn(&Arc<Job>) -> CaseResult,
        results: &mut Results,
    ) -> Result<Vec<String>, Problems> {
        let loader = Loader::new(&self.wiring.catalogue);
        let files = discover(&[PathBuf::from(path)])?;
        if files.is_empty() {
            return match is_shared_part(path, &loader) {
                true => Ok(Vec::new()),
                false if path.is_dir() => Err(refusal(format!(
                    "there is no scenario in {}",
                    path.display()
                ))),
                false => Err(not_run(path).into()),
            };
        }
        let mut options = Options::from_env().map_err(refusal)?;
        options.snapshots = options.snapshots.for_suite(&files);
        results.seed = options.seed;
        let here = env::current_dir().unwrap_or_default();
        let mut failures = Vec::new();
        let mut skipped = Vec::new();
        for file in &files {
            let scenario = loader.load(file.strip_prefix(&here).unwrap_or(file))?;
            let case = self.case(&scenario, &options, run);
            let text = report::plain(&report::details(&case));
            match case.verdict() {
                Verdict::Failed(_) if case.awaits_review() => println!("{text}"),
                Verdict::Failed(_) | Verdict::Refused(_) => failures.push(text),
                Verdict::Skipped(_) => skipped.push(report::plain(&report::line(&case))),
                Verdict::Passed => println!("{}\n{text}", report::plain(&report::line(&case))),
            }
            results.cases.push(case);
        }
        if skipped.len() == files.len() {
            return Ok(vec![format!("nothing ran\n{}", skipped.join("\n"))]);
        }
        // libtest cannot skip a running test, and would hide `eprintln!`.
        skipped
            .iter()
            .for_each(|line| drop(writeln!(io::stderr(), "{line}")));
        Ok(failures)
    }
}

/// Unusable input that has no place in a file.
fn refusal(message: String) -> Problems {
    Problem::new(&Location::file(""), message).into()
}

/// Whether a file is part of a scenario beside or above it, and so runs with that one.
fn is_shared_part(path: &Path, loader: &Loader) -> bool {
    let Some(path) = path.canonicalize().ok().filter(|path| path.is_file()) else {
        return false;
    };
    let folders = || path.ancestors().skip(1);
    let tree = folders().find(|folder| folder.ends_with("scenarios"));
    let above_fixtures = || {
        folders()
            .find(|folder| folder.ends_with("fixtures"))?
            .parent()
    };
    let root = tree
        .or_else(above_fixtures)
        .or(path.parent())
        .map(PathBuf::from);
    let files = discover(root.as_slice()).unwrap_or_default();
    files
        .iter()
        .flat_map(|file| loader.load(file))
        .any(|scenario| reads(&scenario, &path))
}

impl Case {
    /// Whether only a snapshot differs, under `cargo insta test`, which reviews it only if the
    /// tests pass.
    pub(super) fn awaits_review(&self) -> bool {
        env::var_os("INSTA_FORCE_PASS").is_some_and(|value| value == "1")
            && self
                .failure()
                .is_some_and(|failure| failure.kind == FailureKind::Snapshot)
    }
}
