//! From flags and the project file to a harness and a selection.

use std::{
    env, io,
    num::NonZeroUsize,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    thread,
};

use understudy_harness::{
    Harness,
    internal::{
        install::{Choice, Installation, Manifests},
        report::printable,
        scenario::{Problem, Project, read_crds},
        suite::Selection,
    },
};
use understudy_yaml as yaml;

use super::{args::Input, console, refusal};

pub const DEFAULT_FOLDER: &str = "scenarios";

pub struct Setup {
    pub harness: Harness,
    pub selection: Selection,
    pub project: Project,
    pub jobs: NonZeroUsize,
    /// The files and folders of the operator's CRDs.
    pub crds: Vec<PathBuf>,
    /// The operator's CRDs, with those of its manifests.
    pub definitions: Vec<serde_json::Value>,
    /// The one namespace that the operator's manifests confine it to, if they do.
    pub watched_namespace: Option<String>,
    lacks_operator: bool,
    /// Files that every scenario depends on: manifests, CRDs, roles, and those that the operator's
    /// command names.
    pub files: Vec<PathBuf>,
}

impl Setup {
    pub fn new(input: &Input) -> Result<Self, Problem> {
        check_variables()?;
        let (project_file, project) = project(input)?;
        let (operator, folder) = match &input.operator {
            Some(operator) => (operator.as_str(), Path::new("")),
            None => (
                project.operator.as_deref().unwrap_or("builtin"),
                project.folder.as_path(),
            ),
        };
        let mut harness = harness(operator, folder)?.sharing(&project);
        let manifests = if input.manifests.is_empty() {
            &project.manifests
        } else {
            &input.manifests
        };
        let mut definitions = Vec::new();
        let mut watched_namespace = None;
        if let Some(installation) = installation(manifests, input, &project)? {
            definitions = installation.crds().to_vec();
            watched_namespace = installation.watched_namespace().map(String::from);
            harness = harness.installed(installation);
        }
        let crds = [&project.crds[..], &input.crds].concat();
        let roles = if input.role.is_empty() {
            &project.role
        } else {
            &input.role
        };
        for path in &crds {
            for crd in read_crds(path)? {
                definitions.retain(|other| other["metadata"]["name"] != crd["metadata"]["name"]);
                definitions.push(crd.clone());
                harness = harness.crds([crd]);
            }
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
                .chain(manifests)
                .cloned()
                .chain(project_file)
                .chain(named)
                .collect(),
            lacks_operator: !manifests.is_empty()
                && input.operator.is_none()
                && project.operator.is_none(),
            crds,
            definitions,
            watched_namespace,
            project,
        })
    }

    /// Refuses to run the built-in operator with manifests that nobody said are its own.
    pub fn check_operator(&self) -> Result<(), Problem> {
        if self.lacks_operator {
            return Err(
                refusal("there are manifests, but no operator to run with them").help(
                    "give its command with `--operator`, or under `operator` in the project file",
                ),
            );
        }
        Ok(())
    }
}

/// The project file, if there is one, and its content.
fn project(input: &Input) -> Result<(Option<PathBuf>, Project), Problem> {
    let file = input
        .project
        .clone()
        .map_or_else(Project::find, |file| Ok(Some(file)))?;
    let project = file.as_deref().map(Project::read).transpose()?;
    Ok((file, project.unwrap_or_default()))
}

/// Runs the project's `build`, unless a flag names another operator.
pub fn build(input: &Input) -> Result<(), Problem> {
    let (_, project) = project(input)?;
    let Some(command) = project.build.filter(|_| input.operator.is_none()) else {
        return Ok(());
    };
    console::err(&printable(&format!("building: {}\n", command.value)));
    let status = Command::new("sh")
        .args(["-c", &command.value])
        .current_dir(Path::new(".").join(&project.folder))
        .stdin(Stdio::null())
        .stdout(io::stderr())
        .status();
    let why = match status {
        Ok(status) if status.success() => return Ok(()),
        Ok(status) => status.to_string(),
        Err(error) => error.to_string(),
    };
    Err(
        Problem::new(&command.at, format!("the build failed ({why})"))
            .help("to run a program that is built already, pass `--operator`"),
    )
}

fn installation(
    manifests: &[PathBuf],
    input: &Input,
    project: &Project,
) -> Result<Option<Installation>, Problem> {
    // The project's choices are among its own manifests.
    let own = Some(project).filter(|_| input.manifests.is_empty());
    let mut choice = Choice {
        deployment: (input.deployment.clone()).or_else(|| own?.deployment.clone()),
        skipped_webhooks: input.skipped_webhooks.clone(),
    };
    let skipped = own.iter().flat_map(|project| &project.skipped_webhooks);
    choice.skipped_webhooks.extend(skipped.cloned());
    if !manifests.is_empty() {
        Manifests::read(manifests)?.install(&choice).map(Some)
    } else if choice.deployment.is_some() || !choice.skipped_webhooks.is_empty() {
        Err(
            refusal("a Deployment or a webhook is named, but there are no manifests")
                .help("give them with `--manifests`"),
        )
    } else {
        Ok(None)
    }
}

/// Refuses an environment variable that the harness could not read, and would silently replace by
/// its default.
fn check_variables() -> Result<(), Problem> {
    for name in [
        "UNDERSTUDY_QUIET_MS",
        "UNDERSTUDY_CONNECT_SECONDS",
        "UNDERSTUDY_EXACT_WAKEUPS",
    ] {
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
        command => Harness::command_in(folder, command),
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
