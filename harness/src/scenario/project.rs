//! The project file, which holds what would otherwise be flags.

use std::{
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use super::{
    Parsed, Problem, Problems, Scenario,
    context::Context,
    files::File,
    item::Item,
    sections::{allow, mask},
};
use crate::model::{Located, Location, Time};

/// The content of `understudy.yaml`. Its paths are ready to use from the current folder.
#[derive(Clone, Debug, Default)]
pub struct Project {
    /// The file's folder, in which the operator's command runs. Empty for the current one.
    pub folder: PathBuf,
    /// A shell command that builds the operator.
    pub build: Option<Located<String>>,
    pub operator: Option<String>,
    pub manifests: Vec<PathBuf>,
    pub deployment: Option<String>,
    pub skipped_webhooks: Vec<String>,
    pub crds: Vec<PathBuf>,
    pub role: Vec<PathBuf>,
    pub scenarios: Vec<PathBuf>,
    pub time: Option<Time>,
    pub wait_limit: Option<Duration>,
    pub shared: SharedKeys,
}

/// The `masks` and `explore.allow` of a project file. They are read with each scenario, whose kinds
/// they may name.
#[derive(Clone, Debug, Default)]
pub struct SharedKeys(Option<Arc<File>>);

impl SharedKeys {
    pub(super) fn add_to(
        &self,
        scenario: &mut Scenario,
        context: &Context,
        problems: &mut Problems,
    ) {
        let Some(root) = self.0.as_ref().and_then(|file| file.items().next()) else {
            return;
        };
        let masks = root.list("masks").map(mask);
        scenario
            .masks
            .extend(masks.filter_map(|mask| problems.keep(mask)));
        let allowed = root
            .get("explore")
            .into_iter()
            .flat_map(|explore| explore.list("allow"));
        let allowed = allowed.filter_map(|item| problems.keep(allow(item, context)));
        scenario.explore.allow.extend(allowed);
    }
}

impl Project {
    pub const FILE_NAMES: [&str; 2] = ["understudy.yaml", "understudy.yml"];

    /// The project file in the current folder or the nearest above it, within the same Git
    /// repository.
    pub fn find() -> Result<Option<PathBuf>, Problem> {
        let mut relative = PathBuf::new();
        for folder in std::env::current_dir().unwrap_or_default().ancestors() {
            let present = Self::FILE_NAMES.iter().map(|name| relative.join(name));
            match &present
                .filter(|path| path.symlink_metadata().is_ok())
                .collect::<Vec<_>>()[..]
            {
                [] if folder.join(".git").exists() => break,
                [] => relative.push(".."),
                [path] => return check_owner(path).map(|()| Some(path.clone())),
                [one, other, ..] => {
                    let message = format!(
                        "both {} and {} are project files",
                        one.display(),
                        other.display()
                    );
                    return Err(
                        Problem::new(&Location::file(other), message).help("remove one of them")
                    );
                }
            }
        }
        Ok(None)
    }

    pub fn read(path: &Path) -> Result<Self, Problem> {
        let file = Arc::new(File::scenario(path, &Location::file(path))?);
        let folder = path.parent().unwrap_or(Path::new("")).into();
        let Some(root) = file.items().next() else {
            return Ok(Self {
                folder,
                ..Self::default()
            });
        };
        root.with_keys(&[
            "build",
            "operator",
            "manifests",
            "deployment",
            "skip-webhooks",
            "crds",
            "role",
            "scenarios",
            "time",
            "wait-limit",
            "masks",
            "explore",
        ])?;
        root.optional("explore", |explore| explore.with_keys(&["allow"]))?;
        let paths = |key| root.list(key).map(existing).collect::<Parsed<_>>();
        Ok(Self {
            folder,
            build: root.optional("build", |item| Ok(item.located(item.text()?)))?,
            operator: root.optional("operator", Item::text)?,
            // The build may be what writes them.
            manifests: match root.get("build") {
                Some(_) => root
                    .list("manifests")
                    .map(Item::path)
                    .collect::<Parsed<_>>()?,
                None => paths("manifests")?,
            },
            deployment: root.optional("deployment", Item::text)?,
            skipped_webhooks: root
                .list("skip-webhooks")
                .map(Item::text)
                .collect::<Parsed<_>>()?,
            crds: paths("crds")?,
            role: paths("role")?,
            scenarios: paths("scenarios")?,
            time: root.optional("time", time)?,
            wait_limit: root.optional("wait-limit", Item::duration)?,
            shared: SharedKeys(Some(file.clone())),
        })
    }
}

/// Refuses another user's project file: it names a command to run, and anybody can put one in a
/// folder such as `/tmp`.
fn check_owner(path: &Path) -> Result<(), Problem> {
    let is_trusted = |owner: u32| owner == 0 || owner == rustix::process::geteuid().as_raw();
    if [path.symlink_metadata(), path.metadata()]
        .iter()
        .flatten()
        .all(|metadata| is_trusted(metadata.uid()))
    {
        return Ok(());
    }
    Err(Problem::new(
        &Location::file(path),
        format!(
            "the project file {} belongs to another user",
            path.display()
        ),
    )
    .help("if you trust it, name it with `--project`"))
}

fn time(item: Item<'_>) -> Parsed<Time> {
    Time::parse(&item.text()?).map_err(|why| Problem::new(&item.at(), why))
}

fn existing(item: Item<'_>) -> Parsed<PathBuf> {
    let path = item.path()?;
    if path.exists() {
        Ok(path)
    } else {
        Err(super::missing(&path, &item.at()))
    }
}
