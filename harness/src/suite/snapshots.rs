//! The snapshots of a whole suite: whether they are required, and which have no scenario.

use std::{
    collections::BTreeSet,
    env,
    ffi::OsStr,
    fs,
    path::{Path, PathBuf},
};

use understudy_yaml as yaml;

use crate::{
    model::outcome::Verdict,
    report::Case,
    scenario::ids_in,
    snapshot::{self, SnapshotMode, snapshot_folder, snapshot_path},
};

impl SnapshotMode {
    /// The mode for a suite of scenario files. On CI, a suite that keeps snapshots needs one for
    /// every scenario.
    #[must_use]
    pub fn for_suite(self, scenarios: &[impl AsRef<Path>]) -> Self {
        let is_ci = env::var_os("CI")
            .is_some_and(|value| !matches!(value.to_str(), Some("" | "0" | "false")));
        if self != Self::CheckExisting || !is_ci {
            return self;
        }
        let folders: BTreeSet<_> = scenarios
            .iter()
            .filter_map(|file| file.as_ref().parent())
            .collect();
        let tree = |folder: PathBuf| {
            folder
                .ancestors()
                .find(|it| it.ends_with("snapshots"))
                .map(PathBuf::from)
        };
        let trees: BTreeSet<_> = folders
            .into_iter()
            .map(snapshot_folder)
            .filter_map(tree)
            .collect();
        if trees.iter().any(|tree| holds_a_snapshot(tree)) {
            Self::Check
        } else {
            self
        }
    }
}

/// Whether a folder holds a scenario's snapshot. Those of other tests may lie there too, and do not
/// count.
fn holds_a_snapshot(folder: &Path) -> bool {
    children(folder).any(|path| match path.is_dir() {
        true => !path.is_symlink() && holds_a_snapshot(&path),
        false => {
            owners(&path).count() > 0
                && fs::read_to_string(&path).is_ok_and(|text| !snapshot::is_foreign(&text))
        }
    })
}

/// The snapshots for the folders among `paths` whose scenario is gone, and those that a passing
/// scenario no longer takes.
pub fn orphans(paths: &[PathBuf], cases: &[Case]) -> Vec<PathBuf> {
    let mut found = BTreeSet::new();
    for folder in paths.iter().filter(|path| path.is_dir()) {
        without_scenario(folder, &snapshot_folder(folder), &mut found);
    }
    let passed = cases.iter().filter(|case| {
        matches!(case.verdict(), Verdict::Passed) && !case.baseline().snapshots.is_empty()
    });
    let taken: BTreeSet<_> = passed.flat_map(|case| &case.baseline().snapshots).collect();
    let folders: BTreeSet<_> = taken.iter().filter_map(|file| file.parent()).collect();
    for file in folders
        .into_iter()
        .flat_map(children)
        .filter(|file| !taken.contains(file))
    {
        if owners(&file).any(|owner| taken.contains(&file.with_file_name(format!("{owner}.snap"))))
            && owners(&file).count() == 2
        {
            found.insert(file);
        }
    }
    found.into_iter().collect()
}

fn without_scenario(scenarios: &Path, snapshots: &Path, found: &mut BTreeSet<PathBuf>) {
    let files = children(scenarios).filter(|file| yaml::is_yaml(file));
    let stems: BTreeSet<_> = files
        .flat_map(|file| ids_in(&file))
        .filter_map(|id| Some(snapshot_path(&id).file_stem()?.to_str()?.to_owned()))
        .collect();
    for path in children(snapshots) {
        if path.is_dir() && !path.is_symlink() {
            without_scenario(
                &scenarios.join(path.file_name().unwrap_or_default()),
                &path,
                found,
            );
        } else if owners(&path).count() > 0 && !owners(&path).any(|owner| stems.contains(owner)) {
            found.insert(path);
        }
    }
}

/// The scenario names that a snapshot may belong to: `a@b` and `a` for `a@b.snap`.
fn owners(snapshot: &Path) -> impl Iterator<Item = &str> {
    let stem = snapshot
        .file_name()
        .and_then(OsStr::to_str)
        .and_then(|name| name.strip_suffix(".snap"));
    stem.into_iter()
        .chain(stem.and_then(|stem| Some(stem.rsplit_once('@')?.0)))
}

fn children(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    folder
        .read_dir()
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
}
