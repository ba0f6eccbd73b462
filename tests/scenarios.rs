//! One test for each file under `scenarios/`. The files are found when the tests start, so editing or adding one
//! compiles nothing.
//!
//! `UNDERSTUDY_CLUSTER=kind`, or the path of a kubeconfig, runs them on a real cluster.

mod libtest;

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
    process::ExitCode,
    sync::{Arc, LazyLock},
};

use libtest_mimic::{Completion, Failed, Trial};
use understudy_harness::{
    Harness,
    options::{Options, SnapshotMode},
    outcome::Verdict,
    report,
    scenario::Loader,
    suite::{self, Case, Run},
};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const FOLDER: &str = "scenarios";

static HARNESS: LazyLock<Harness> = LazyLock::new(understudy::harness);
static LOADER: LazyLock<Loader> = LazyLock::new(|| Loader::new(&HARNESS));

fn main() -> ExitCode {
    let command_line = libtest::CommandLine::parse(std::env::args_os());
    // Listing the tests should not start a cluster.
    let options = if command_line.arguments.list { Ok(Options::default()) } else { Options::from_env() };
    let mut options = options.unwrap_or_else(|error| panic!("{error}"));
    if options.snapshots == SnapshotMode::CheckExisting {
        options.snapshots = SnapshotMode::Check;
    }
    let options = Arc::new(options);
    let scenario = |path: PathBuf| {
        let options = options.clone();
        Trial::ignorable_test(path.display().to_string(), move || run(&path, &options))
    };
    let mut trials: Vec<_> = files(Path::new(FOLDER)).into_iter().map(scenario).collect();
    trials.push(Trial::test("documented_ids_and_scenario_tags_agree", documented_ids_and_scenario_tags_agree));
    trials.push(Trial::test("every_snapshot_has_a_scenario", every_snapshot_has_a_scenario));
    command_line.run(trials)
}

fn files(folder: &Path) -> Vec<PathBuf> {
    suite::discover(&[folder.into()]).unwrap_or_else(|problem| panic!("{}", problem.message))
}

fn run(path: &Path, options: &Options) -> Result<Completion, Failed> {
    let scenario = LOADER.load(path)?;
    let mut case = Case::of(&scenario, || Run::Plain(HARNESS.run(&scenario, options)));
    case.command = Some(format!("cargo run -- run --seed {}", options.seed));
    match case.verdict() {
        Verdict::Passed => Ok(Completion::Completed),
        Verdict::Failed(_) if case.awaits_review() => Ok(Completion::Completed),
        Verdict::Skipped(reason) => Ok(Completion::ignored_with(reason)),
        Verdict::Failed(_) | Verdict::Refused(_) => Err(report::plain(&report::details(&case)).into()),
    }
}

/// Each table row of `docs/flows/FLOW.md` that starts with an id has a scenario in `scenarios/FLOW` with that tag,
/// and no such tag is left out of the docs.
fn documented_ids_and_scenario_tags_agree() -> Result<(), Failed> {
    let (mut documented, mut tagged) = (BTreeSet::new(), BTreeSet::new());
    for page in fs::read_dir("docs/flows")? {
        let page = page?.path();
        let flow = page.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let text = fs::read_to_string(&page)?;
        let cells = text.lines().filter_map(|line| line.strip_prefix('|')?.split('|').next());
        documented.extend(cells.map(str::trim).filter(|cell| report::is_id(cell)).map(|id| format!("{flow} {id}")));
    }
    for file in files(Path::new(FOLDER)) {
        let flow = file.iter().nth(1).unwrap_or_default().to_string_lossy();
        tagged
            .extend(LOADER.load(&file)?.tags.iter().filter(|tag| report::is_id(tag)).map(|id| format!("{flow} {id}")));
    }
    assert!(!documented.is_empty(), "no id was found in docs/flows");
    let untested: Vec<_> = documented.difference(&tagged).collect();
    let undocumented: Vec<_> = tagged.difference(&documented).collect();
    assert!(untested.is_empty(), "documented, but no scenario has the tag: {untested:?}");
    assert!(undocumented.is_empty(), "a scenario has the tag, but docs/flows has no row: {undocumented:?}");
    Ok(())
}

fn every_snapshot_has_a_scenario() -> Result<(), Failed> {
    assert_eq!(suite::orphans(&[FOLDER.into()], &[]), [] as [PathBuf; 0]);
    Ok(())
}
