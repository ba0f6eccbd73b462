//! `run` and `explore`.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
    sync::Arc,
    time::{Instant, SystemTime},
};

use understudy_harness::internal::{
    options::{DEFAULT_SEED, Options, PauseAt, Search, SnapshotMode, Time},
    outcome::Verdict,
    report::{self, Case, CaseResult, Results, ShardSettings, shell_word},
    scenario::{Problem, Scenario},
    suite::{self, pause},
};

use super::{
    args::{ClusterArgs, Input, RunArgs, SearchArgs},
    console::{self, Progress},
    files::{Output, ReportFiles},
    interrupt, refusal,
    setup::{self, Setup},
    watch,
};

pub fn main(args: &RunArgs, search: Option<&SearchArgs>) -> Result<u8, Problem> {
    interrupt::install().map_err(|error| refusal(format!("cannot handle signals: {error}")))?;
    let mut session = Session {
        args,
        search,
        options: None,
        watched: BTreeSet::new(),
    };
    let mut began = SystemTime::now();
    let mut code = session.round(&BTreeSet::new())?;
    while args.watch && interrupt::exit_code().is_none() {
        let changed = watch::wait(
            &session.watched,
            &args.reports.paths().collect::<Vec<_>>(),
            began,
        );
        if !changed.is_empty() {
            began = SystemTime::now();
            code = session.round(&changed)?;
        }
    }
    if interrupt::exit_code().is_some() {
        suite::shut_down();
        interrupt::exit();
    }
    Ok(code)
}

struct Session<'a> {
    args: &'a RunArgs,
    search: Option<&'a SearchArgs>,
    /// The options. They are made for the first run and then kept, since a kind cluster is slow to
    /// start.
    options: Option<Options>,
    /// The files and folders that results have depended on.
    watched: BTreeSet<PathBuf>,
}

impl Session<'_> {
    /// Runs the scenarios that read a changed file, or all if the change concerns all or none.
    fn round(&mut self, changed: &BTreeSet<PathBuf>) -> Result<u8, Problem> {
        let start = Instant::now();
        let mut files = ReportFiles::create(&self.args.reports)?;
        let mut results = Results {
            seed: self.args.seed,
            shard: self
                .search
                .zip(self.args.input.shard)
                .map(|(search, shard)| ShardSettings {
                    shard,
                    depth: search.depth.get(),
                    shortcuts: !search.no_shortcuts,
                }),
            ..Results::default()
        };
        if let Err(problems) = self.fill(&mut results, changed, files.trace.as_mut()) {
            self.watched
                .extend(problems.iter().map(|problem| problem.at.path().into()));
            results.problems.extend(problems);
        }
        results.took = start.elapsed();
        if !self.args.watch {
            suite::shut_down();
            results.problems.extend(
                interrupt::exit_code()
                    .is_none()
                    .then(suite::take_leftovers)
                    .flatten()
                    .map(refusal),
            );
        }
        if let Some(code) = interrupt::exit_code() {
            return Ok(code);
        }
        let written = files.write(&results);
        console::print(&results, &self.args.reports, self.search.is_some());
        written.map(|()| results.exit_code())
    }

    fn fill(
        &mut self,
        results: &mut Results,
        changed: &BTreeSet<PathBuf>,
        trace: Option<&mut Output>,
    ) -> Result<(), Vec<Problem>> {
        // A build in a later round would write the program, and so set off the next.
        if changed.is_empty() {
            setup::build(&self.args.input).map_err(|problem| vec![problem])?;
        }
        let mut setup = Setup::new(&self.args.input).map_err(|problem| vec![problem])?;
        setup.check_operator().map_err(|problem| vec![problem])?;
        setup
            .selection
            .ignored
            .extend(self.args.reports.paths().cloned());
        self.watched
            .extend(setup.files.iter().chain(&setup.selection.paths).cloned());
        if let Some(file) = &self.args.replay {
            return self
                .replay(&setup, file, results, trace)
                .map_err(|problem| vec![problem]);
        }
        if self.search.is_some() {
            // Each shard of an exploration has a part of every scenario's plans.
            setup.selection.shard = None;
        }
        let mut scenarios = setup.selection.load(&setup.harness.loader(), setup.jobs)?;
        let paths: Vec<_> = scenarios.iter().map(|scenario| &scenario.path).collect();
        let snapshots = self.args.snapshots.unwrap_or_default().for_suite(&paths);
        self.watched.extend(
            scenarios
                .iter()
                .flat_map(|scenario| scenario.files.iter().cloned()),
        );
        if changed.iter().all(|file| {
            scenarios
                .iter()
                .any(|scenario| scenario.files.contains(file))
        }) {
            scenarios.retain(|scenario| changed.is_empty() || !scenario.files.is_disjoint(changed));
        }
        if let Some(PauseAt::Step(step)) = self.args.pause
            && scenarios.iter().all(|scenario| scenario.steps.len() < step)
        {
            return Err(vec![refusal(format!(
                "no scenario has a step {step} to pause after"
            ))]);
        }
        let mut options = self.options(&setup).map_err(|problem| vec![problem])?;
        options.snapshots = snapshots;
        let traced = self.run_all(&setup, &options, &scenarios, results, trace);
        results.orphans = suite::orphans(&setup.selection.paths, &results.cases);
        traced.map_err(|problem| vec![problem])
    }

    fn replay(
        &mut self,
        setup: &Setup,
        file: &Path,
        results: &mut Results,
        trace: Option<&mut Output>,
    ) -> Result<(), Problem> {
        if self.search.is_some() {
            return Err(refusal("`--replay` repeats one plan").help("use it with `run`"));
        }
        let unusable = |cause| refusal(format!("the plan cannot be replayed\n{cause}"));
        let options = self.options(setup)?;
        let start = Instant::now();
        let (scenario, outcome) = setup.harness.replay(file, &options).map_err(unusable)?;
        let traced = trace.map_or(Ok(()), |trace| trace.write(&outcome.trace));
        results
            .problems
            .extend(not_replayed(&self.args.input, &scenario));
        let case = Case {
            scenario,
            result: CaseResult::Plain(outcome),
            took: start.elapsed(),
            command: None,
        };
        results
            .cases
            .push(self.finish(case, |line| console::out(&format!("{line}\n"))));
        traced
    }

    fn options(&mut self, setup: &Setup) -> Result<Options, Problem> {
        if let Some(options) = &self.options {
            return Ok(options.clone());
        }
        let args = self.args;
        let mut options = Options::default();
        options.seed = args.seed;
        options.shortcuts = self.search.is_none_or(|search| !search.no_shortcuts);
        options.trace = args.reports.trace.is_some();
        options.describes_passes = args.reports.html.is_some() || self.search.is_some();
        options.time = args.cluster.time.or(setup.project.time);
        options.wait_limit = args
            .cluster
            .wait_limit
            .or(setup.project.wait_limit)
            .unwrap_or(options.wait_limit);
        options.pause = args.pause.map(pause::at_terminal);
        let ClusterArgs {
            cluster,
            kind_image,
            shared_cluster,
            ..
        } = &args.cluster;
        options
            .connect(cluster, kind_image.clone(), *shared_cluster)
            .map_err(refusal)?;
        Ok(self.options.insert(options).clone())
    }

    /// Runs the scenarios side by side. Fails only if the trace cannot be written.
    fn run_all(
        &self,
        setup: &Setup,
        options: &Options,
        scenarios: &[Arc<Scenario>],
        results: &mut Results,
        mut trace: Option<&mut Output>,
    ) -> Result<(), Problem> {
        let jobs = if self.args.pause.is_some() {
            1
        } else {
            setup.jobs.get()
        };
        let start = Instant::now();
        let mut traced = Ok(());
        let run = |index: usize, scenario, progress: &Progress| match self.search {
            Some(args) => CaseResult::Explored(setup.harness.search(
                scenario,
                options,
                &Search {
                    is_share: scenarios.len() > 1,
                    progress: progress.plans.clone(),
                    shard: self.args.input.shard,
                    ..share(args, start, jobs, scenarios.len() - index)
                },
            )),
            None => CaseResult::Plain(setup.harness.run(scenario, options)),
        };
        let budget = self.search.and_then(|search| search.budget);
        Progress::during(
            scenarios.len(),
            self.args.pause.is_some(),
            budget,
            |progress| {
                let work = |index, scenario: &Arc<Scenario>| {
                    let case = || Case::of(scenario, || run(index, &scenarios[index], progress));
                    interrupt::exit_code()
                        .is_none()
                        .then(|| progress.track(&scenario.id().to_string_lossy(), case))
                };
                suite::in_order(scenarios, jobs, work, |case| {
                    let Some(mut case) = case.filter(|_| interrupt::exit_code().is_none()) else {
                        return;
                    };
                    let lines = std::mem::take(&mut case.baseline_mut().trace);
                    if let (Some(trace), Ok(())) = (&mut trace, &traced) {
                        traced = trace.write(&lines);
                    }
                    results
                        .cases
                        .push(self.finish(case, |line| progress.println(line)));
                });
            },
        );
        traced
    }

    /// Prints a case's line, and drops what no report will ask for.
    fn finish(&self, mut case: Case, println: impl FnOnce(&str)) -> Case {
        let has_passed = matches!(case.verdict(), Verdict::Passed);
        if !(has_passed && self.args.reports.quiet) {
            println(&report::line(&case));
        }
        if has_passed && self.args.reports.html.is_none() {
            let outcome = case.baseline_mut();
            outcome.timeline = Vec::new();
            outcome.logs = Vec::new();
            outcome.events = Vec::new();
        }
        Case {
            command: Some(repeat_command(self.args)),
            ..case
        }
    }
}

/// A file or a tag that was asked for beside `--replay`, and that is not of the plan's scenario.
fn not_replayed(input: &Input, scenario: &Scenario) -> Option<Problem> {
    let replayed = scenario.path.canonicalize().unwrap_or_default();
    let path = input.paths.iter().find(|path| {
        **path != scenario.id()
            && !path
                .canonicalize()
                .is_ok_and(|path| replayed.starts_with(path))
    });
    let tag = input.tags.iter().find(|tag| {
        !scenario
            .tags
            .iter()
            .any(|known| known.eq_ignore_ascii_case(tag))
    });
    let asked = path
        .map(|path| path.display().to_string())
        .or(tag.map(|tag| format!("the tag `{tag}`")))?;
    Some(refusal(format!(
        "{asked} was not run: the plan is for {}",
        scenario.id().display()
    )))
}

/// One scenario's part of the threads and of the time that is left, with `waiting` scenarios yet to
/// start.
fn share(args: &SearchArgs, start: Instant, jobs: usize, waiting: usize) -> Search {
    let part = (jobs as f64 / waiting as f64).min(1.0);
    Search {
        depth: args.depth.get(),
        budget: args
            .budget
            .map(|budget| budget.saturating_sub(start.elapsed()).mul_f64(part)),
        jobs: jobs.div_ceil(waiting),
        replays: args.replays.clone(),
        ..Search::default()
    }
}

/// `understudy run` with the flags that bear on a verdict.
fn repeat_command(args: &RunArgs) -> String {
    let mut command = String::from("understudy run");
    let mut flag = |name: &str, value: &str| command += &format!(" --{name} {}", shell_word(value));
    let input = &args.input;
    input
        .operator
        .iter()
        .for_each(|operator| flag("operator", operator));
    for (name, paths) in [
        ("project", input.project.as_slice()),
        ("manifests", &input.manifests),
        ("crds", &input.crds),
        ("role", &input.role),
    ] {
        paths
            .iter()
            .for_each(|path| flag(name, &path.to_string_lossy()));
    }
    (input.deployment.iter()).for_each(|name| flag("deployment", name));
    (input.skipped_webhooks.iter()).for_each(|name| flag("skip-webhook", name));
    if args.cluster.cluster != "fake" {
        flag("cluster", &args.cluster.cluster);
    }
    args.cluster
        .kind_image
        .iter()
        .for_each(|image| flag("kind-image", image));
    args.cluster
        .wait_limit
        .iter()
        .for_each(|limit| flag("wait-limit", &format!("{}s", limit.as_secs_f64())));
    match args.cluster.time {
        Some(Time::Virtual) => flag("time", "virtual"),
        Some(Time::Real) => flag("time", "real"),
        None => {}
    }
    if args.seed != DEFAULT_SEED {
        flag("seed", &args.seed.to_string());
    }
    match args.snapshots {
        Some(SnapshotMode::Check) => flag("snapshots", "check"),
        Some(SnapshotMode::Skip) => flag("snapshots", "skip"),
        _ => {}
    }
    args.replay
        .iter()
        .for_each(|file| flag("replay", &file.to_string_lossy()));
    command
        + if args.cluster.shared_cluster {
            " --shared-cluster"
        } else {
            ""
        }
}
