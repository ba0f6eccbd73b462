//! Which files are scenarios, and which of them are to run.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs, io,
    num::NonZeroUsize,
    path::{Path, PathBuf},
    sync::Arc,
};

use understudy_yaml as yaml;

use super::in_order;
use crate::{
    model::{Location, Shard},
    scenario::{Loader, Problem, Project, Scenario, ids_in, missing, nearest, split_id},
    snapshot::snapshot_path,
};

const WHAT_IS_A_SCENARIO: &str = "a scenario is a .yaml, .yml or .json file that does not start with `_` or lie under `fixtures`";

/// Whether a file is a scenario: not a project file, nor one that starts with `_` or lies under
/// `fixtures`. Folders above a `scenarios` folder do not count.
pub fn is_scenario(path: &Path) -> bool {
    let mut folders = path
        .iter()
        .rev()
        .skip(1)
        .take_while(|name| *name != "scenarios" && *name != "..");
    may_be_scenario(path) && !folders.any(|name| name == "fixtures")
}

fn may_be_scenario(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default();
    let is_project =
        || Project::FILE_NAMES.iter().any(|project| name == *project) && !has_description(file);
    !name.as_encoded_bytes().starts_with(b"_") && !is_project()
}

/// Whether a file has a `description`, as every scenario and no project file does.
fn has_description(file: &Path) -> bool {
    let documents = yaml::read_text(file, yaml::MAX_FILE_BYTES)
        .ok()
        .and_then(|text| yaml::parse(&text).ok());
    documents
        .iter()
        .flatten()
        .any(|document| document.get("description").is_some())
}

/// The ids of the scenarios at some paths: in the order of the paths, sorted within a folder, each
/// once. A file with `cases` has an id for each, and a path may be one such id.
pub fn discover(paths: &[PathBuf]) -> Result<Vec<PathBuf>, Problem> {
    let mut files = Vec::new();
    let mut seen = BTreeSet::new();
    for id in paths {
        let (path, case) = split_id(id);
        if !path.exists() {
            let problem = missing(path, &Location::file(path));
            let is_default = path.ends_with("scenarios");
            return Err(if is_default {
                problem.help("`understudy new NAME` writes a first scenario")
            } else {
                problem
            });
        }
        if case.is_some() && is_scenario(path) {
            files.push(id.strip_prefix(".").unwrap_or(id).into());
        } else if path.is_dir() || is_scenario(path) {
            walk(path, &mut files, &mut seen)?;
        }
    }
    let mut cases = BTreeSet::new();
    files.retain(|id| match split_id(id) {
        (path, Some(case)) => cases.insert((path.canonicalize().ok(), case.to_owned())),
        (_, None) => true,
    });
    Ok(files)
}

fn walk(
    path: &Path,
    files: &mut Vec<PathBuf>,
    seen: &mut BTreeSet<PathBuf>,
) -> Result<(), Problem> {
    if !seen.insert(path.canonicalize().unwrap_or_else(|_| path.into())) {
        return Ok(());
    }
    if !path.is_dir() {
        files.extend(ids_in(path.strip_prefix(".").unwrap_or(path)));
        return Ok(());
    }
    let children: io::Result<BTreeSet<_>> =
        fs::read_dir(path).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let children = children.map_err(|error| {
        Problem::new(
            &Location::file(path),
            format!("cannot read {}: {error}", path.display()),
        )
    })?;
    for child in children {
        let name = child.file_name().unwrap_or_default();
        let is_wanted = if child.is_dir() {
            name != "fixtures" && !child.join("CACHEDIR.TAG").exists()
        } else {
            yaml::is_yaml(&child) && may_be_scenario(&child)
        };
        if is_wanted && !name.as_encoded_bytes().starts_with(b".") {
            walk(&child, files, seen)?;
        }
    }
    Ok(())
}

/// What the user asked to run.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// The files and folders to look for scenarios in.
    pub paths: Vec<PathBuf>,
    /// The tags to choose by. A scenario with any of them is chosen; if there are none, all are.
    pub tags: Vec<String>,
    /// The part of the chosen scenarios that is to run.
    pub shard: Option<Shard>,
    /// Files that this command uses otherwise, such as its project file, or a JSON report in a
    /// scenario folder.
    pub ignored: Vec<PathBuf>,
}

impl Selection {
    /// Loads every scenario at the paths, and returns the chosen ones. It is a problem if there is
    /// none.
    pub fn load(
        &self,
        loader: &Loader,
        jobs: NonZeroUsize,
    ) -> Result<Vec<Arc<Scenario>>, Vec<Problem>> {
        let ignored: Vec<_> = self
            .ignored
            .iter()
            .flat_map(|path| path.canonicalize())
            .collect();
        let mut files = discover(&self.paths).map_err(|problem| vec![problem])?;
        files.retain(|file| {
            ignored.is_empty()
                || !split_id(file)
                    .0
                    .canonicalize()
                    .is_ok_and(|file| ignored.contains(&file))
        });
        let mut scenarios = Vec::new();
        let mut problems = shared_snapshots(&files);
        let done = |loaded: Result<_, crate::scenario::Problems>| match loaded {
            Ok(scenario) => scenarios.push(scenario),
            // A problem in a shared file is reported once.
            Err(found) => problems.extend(
                found
                    .0
                    .into_iter()
                    .filter(|problem| !problems.contains(problem))
                    .collect::<Vec<_>>(),
            ),
        };
        in_order(&files, jobs.get(), |_, file| loader.load(file), done);
        if problems.is_empty() && !scenarios.is_empty() {
            let is_used = |path: &Path| {
                let path = path.canonicalize().unwrap_or_default();
                ignored.contains(&path) || scenarios.iter().any(|scenario| reads(scenario, &path))
            };
            let passed_over = self
                .paths
                .iter()
                .filter(|path| !path.is_dir() && !is_scenario(path) && !is_used(path));
            problems.extend(passed_over.map(|path| not_run(path)));
            problems.extend(
                self.idle_folders(&scenarios, &ignored)
                    .into_iter()
                    .map(no_scenario_in),
            );
        }
        if problems.is_empty() {
            self.choose(&scenarios).map_err(|problem| vec![problem])
        } else {
            Err(problems)
        }
    }

    /// The named folders that hold no file that this command uses. Output folders, which a glob may
    /// name, do not count.
    fn idle_folders(&self, scenarios: &[Arc<Scenario>], ignored: &[PathBuf]) -> Vec<&Path> {
        let holds_something = |folder: &Path| {
            let folder = folder.canonicalize().unwrap_or_default();
            let own = scenarios
                .iter()
                .map(|scenario| &scenario.path)
                .chain(ignored);
            let mut files = own.chain(scenarios.iter().flat_map(|scenario| &scenario.files));
            files.any(|file| {
                file.canonicalize()
                    .is_ok_and(|file| file.starts_with(&folder))
            })
        };
        let is_output =
            |folder: &Path| folder.ends_with("snapshots") || folder.ends_with("replays");
        let is_empty =
            |folder: &Path| discover(&[folder.into()]).is_ok_and(|files| files.is_empty());
        let folders = self
            .paths
            .iter()
            .map(PathBuf::as_path)
            .filter(|path| path.is_dir());
        folders
            .filter(|folder| !is_output(folder) && is_empty(folder) && !holds_something(folder))
            .collect()
    }

    fn choose(&self, scenarios: &[Arc<Scenario>]) -> Result<Vec<Arc<Scenario>>, Problem> {
        let nothing = |message: String| {
            Problem::new(
                &Location::file(self.paths.first().cloned().unwrap_or_default()),
                message,
            )
        };
        if scenarios.is_empty() {
            let paths: Vec<_> = self
                .paths
                .iter()
                .map(|path| path.display().to_string())
                .collect();
            return Err(
                nothing(format!("there is no scenario in {}", paths.join(", ")))
                    .help(WHAT_IS_A_SCENARIO),
            );
        }
        let is_wanted = |tag: &String| {
            self.tags
                .iter()
                .any(|wanted| wanted.eq_ignore_ascii_case(tag))
        };
        let tagged: Vec<_> = scenarios
            .iter()
            .filter(|scenario| self.tags.is_empty() || scenario.tags.iter().any(is_wanted))
            .collect();
        let known = || {
            scenarios
                .iter()
                .flat_map(|scenario| &scenario.tags)
                .map(String::as_str)
        };
        if let Some(tag) = self
            .tags
            .iter()
            .find(|tag| !known().any(|known| known.eq_ignore_ascii_case(tag)))
        {
            let problem = nothing(format!("no scenario has the tag `{tag}`"));
            return Err(match nearest(tag, known()) {
                Some(nearest) => problem.help(format!("did you mean `{nearest}`?")),
                None => problem,
            });
        }
        let Shard { number, total } = self.shard.unwrap_or(Shard {
            number: 1,
            total: 1,
        });
        if number > tagged.len() {
            return Err(nothing(format!(
                "shard {number}/{total} is empty: only {} selected",
                tagged.len()
            )));
        }
        Ok(tagged
            .into_iter()
            .skip(number - 1)
            .step_by(total)
            .cloned()
            .collect())
    }
}

/// Whether a scenario includes or gives the file with this canonical path.
pub(crate) fn reads(scenario: &Scenario, path: &Path) -> bool {
    let namesakes = scenario
        .files
        .iter()
        .filter(|file| file.is_symlink() || file.file_name() == path.file_name());
    namesakes
        .flat_map(|file| file.canonicalize())
        .any(|file| file == path)
}

/// The problem with a file that was named, but that is no scenario and no part of one.
pub(crate) fn not_run(path: &Path) -> Problem {
    Problem::new(
        &Location::file(path),
        format!(
            "{} is not a scenario, and no scenario uses it",
            path.display()
        ),
    )
    .help("a name that starts with `_`, and the folder `fixtures`, are for shared parts")
}

fn no_scenario_in(folder: &Path) -> Problem {
    Problem::new(
        &Location::file(folder),
        format!("there is no scenario in {}", folder.display()),
    )
    .help(WHAT_IS_A_SCENARIO)
}

/// Finds files such as `a.yaml` and `a.yml`, which would overwrite each other's snapshot.
fn shared_snapshots(files: &[PathBuf]) -> Vec<Problem> {
    let mut owners = BTreeMap::new();
    let clash = |file| {
        let other: &PathBuf = owners.insert(snapshot_path(Path::new(file)), file)?;
        let message = format!(
            "{} and {} would share one snapshot",
            other.display(),
            Path::new(file).display()
        );
        Some(Problem::new(&Location::file(file), message).help("rename one of them"))
    };
    files.iter().filter_map(clash).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shared_files_are_not_scenarios() {
        for path in [
            "a.yaml",
            "_dir/a.yaml",
            "tests/fixtures/scenarios/a.yaml",
            "fixtures/../a.yaml",
        ] {
            assert!(is_scenario(Path::new(path)), "{path}");
        }
        for path in [
            "_a.yaml",
            "scenarios/fixtures/deep/a.yaml",
            "fixtures/a.yaml",
            "understudy.yaml",
            "understudy.yml",
        ] {
            assert!(!is_scenario(Path::new(path)), "{path}");
        }
    }
}
