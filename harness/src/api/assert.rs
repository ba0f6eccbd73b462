//! Scenarios as Rust tests.

use std::{
    env,
    io::{self, Write},
    path::{Path, PathBuf},
    sync::Arc,
};

use super::Harness;
use crate::{
    explore::{self, ReplayError, Search},
    job::{Job, Options},
    model::outcome::{FailureKind, Outcome, Verdict},
    report::{self, Case, CaseResult},
    scenario::{Loader, Problems, Scenario},
    suite::{discover, not_run, reads},
    system::leftovers,
};

impl Harness {
    /// Runs a scenario file, or all in a folder. A glob may also name the parts that those
    /// scenarios share.
    ///
    /// These environment variables do what the command's flags of the same name do:
    /// `UNDERSTUDY_SEED`, `UNDERSTUDY_SNAPSHOTS`, `UNDERSTUDY_CLUSTER` and `UNDERSTUDY_PAUSE`.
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
        let replayed =
            Options::from_env().and_then(|options| self.replay_file(file.as_ref(), &options));
        let (scenario, outcome) = replayed.unwrap_or_else(|refusal| panic!("\n{refusal}"));
        let case = Case::of(&scenario, || CaseResult::Plain(outcome));
        let text = report::plain(&(report::line(&case) + "\n" + &report::details(&case)));
        let left = leftovers::take_abandoned().unwrap_or_default();
        assert!(
            matches!(case.verdict(), Verdict::Passed) && left.is_empty(),
            "\n{text}{left}"
        );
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
        let mut failures = self
            .failures(path, run)
            .unwrap_or_else(|refusal| vec![refusal]);
        failures.extend(leftovers::take_abandoned());
        assert!(failures.is_empty(), "\n{}", failures.join("\n"));
    }

    fn failures(
        &self,
        path: &Path,
        run: &dyn Fn(&Arc<Job>) -> CaseResult,
    ) -> Result<Vec<String>, String> {
        let loader = Loader::new(&self.wiring.catalogue);
        let files = discover(&[PathBuf::from(path)])
            .map_err(|problem| Problems::from(problem).to_string())?;
        if files.is_empty() {
            return match is_shared_part(path, &loader) {
                true => Ok(Vec::new()),
                false if path.is_dir() => {
                    Err(format!("there is no scenario in {}", path.display()))
                }
                false => Err(Problems::from(not_run(path)).to_string()),
            };
        }
        let mut options = Options::from_env()?;
        options.snapshots = options.snapshots.for_suite(&files);
        let here = env::current_dir().unwrap_or_default();
        let mut failures = Vec::new();
        let mut skipped = Vec::new();
        for file in &files {
            let scenario = loader
                .load(file.strip_prefix(&here).unwrap_or(file))
                .map_err(|problems| problems.to_string())?;
            let case = Case::of(&scenario, || {
                run(&Job::new(&self.wiring, &scenario, &options))
            });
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
        skipped
            .iter()
            .for_each(|line| drop(writeln!(io::stderr(), "{line}")));
        Ok(failures)
    }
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
