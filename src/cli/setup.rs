//! From flags and the project file to a harness and a selection.

use std::{
    env,
    num::NonZeroUsize,
    path::{Path, PathBuf},
    thread,
};

use understudy_harness::{
    Harness,
    internal::{
        report::shell_word,
        scenario::{Problem, Project, read_crds},
        suite::Selection,
    },
};
use understudy_yaml as yaml;

use super::{args::Input, refusal};

pub const DEFAULT_FOLDER: &str = "scenarios";

pub struct Setup {
    pub harness: Harness,
    pub selection: Selection,
    pub project: Project,
    pub jobs: NonZeroUsize,
    /// The files and folders of the operator's CRDs.
    pub crds: Vec<PathBuf>,
    /// Files that every scenario depends on: CRDs, roles, and those that the operator's command
    /// names.
    pub files: Vec<PathBuf>,
}

impl Setup {
    pub fn new(input: &Input) -> Result<Self, Problem> {
        check_variables()?;
        let project_file = if input.project.is_some() {
            input.project.clone()
        } else {
            Project::find()?
        };
        let project = project_file
            .as_deref()
            .map(Project::read)
            .transpose()?
            .unwrap_or_default();
        let (operator, folder) = match &input.operator {
            Some(operator) => (operator.as_str(), Path::new("")),
            None => (
                project.operator.as_deref().unwrap_or("builtin"),
                project.folder.as_path(),
            ),
        };
        let mut harness = harness(operator, folder)?;
        let crds = [&project.crds[..], &input.crds].concat();
        let roles = if input.role.is_empty() {
            &project.role
        } else {
            &input.role
        };
        for path in &crds {
            harness = harness.crds(read_crds(path)?);
        }
        for path in roles {
            harness = harness.role(read_roles(path)?);
        }
        let named = operator
            .split_whitespace()
            .map(|word| folder.join(word.trim_matches(['\'', '"'])))
            .filter(|path| path.is_file());
        Ok(Self {
            harness,
            selection: Selection {
                paths: paths(input, &project),
                tags: input.tags.clone(),
                shard: input.shard,
                ignored: project_file.iter().cloned().collect(),
            },
            jobs: input
                .jobs
                .or(thread::available_parallelism().ok())
                .unwrap_or(NonZeroUsize::MIN),
            files: crds
                .iter()
                .chain(roles)
                .cloned()
                .chain(project_file)
                .chain(named)
                .collect(),
            crds,
            project,
        })
    }
}

/// Refuses an environment variable that the harness could not read, and would silently replace by
/// its default.
fn check_variables() -> Result<(), Problem> {
    for name in ["UNDERSTUDY_QUIET_MS", "UNDERSTUDY_CONNECT_SECONDS"] {
        let value = env::var(name).unwrap_or_default();
        if !value.is_empty() && value.parse::<u32>().is_err() {
            return Err(refusal(format!("{name}={value}: expected a whole number")));
        }
    }
    Ok(())
}

fn harness(operator: &str, folder: &Path) -> Result<Harness, Problem> {
    Ok(match operator.trim() {
        "" => return Err(refusal("the operator's command is empty")),
        "builtin" => understudy::harness(),
        "none" => Harness::without_operator(),
        command if folder.as_os_str().is_empty() => Harness::command(command),
        command => Harness::command(format!(
            "cd {} || exit; {command}",
            shell_word(&Path::new(".").join(folder).to_string_lossy())
        )),
    })
}

fn paths(input: &Input, project: &Project) -> Vec<PathBuf> {
    let given = [&input.paths, &project.scenarios]
        .into_iter()
        .find(|paths| !paths.is_empty());
    given
        .cloned()
        .unwrap_or_else(|| vec![project.folder.join(DEFAULT_FOLDER)])
}

/// Reads roles, and refuses a file without one, which would leave the operator with no limits.
fn read_roles(path: &Path) -> Result<Vec<serde_json::Value>, Problem> {
    let objects =
        yaml::read_objects(path).map_err(|error| refusal(format!("cannot read {error}")))?;
    if !objects
        .iter()
        .any(|object| object["kind"] == "Role" || object["kind"] == "ClusterRole")
    {
        return Err(refusal(format!(
            "there is no Role or ClusterRole in {}",
            path.display()
        )));
    }
    Ok(objects)
}
