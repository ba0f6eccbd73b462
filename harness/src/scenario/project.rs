//! The project file, which holds what would otherwise be flags.

use std::{
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    time::Duration,
};

use super::{Parsed, Problem, files::File, item::Item};
use crate::model::{Location, Time};

/// The content of `understudy.yaml`. Its paths are ready to use from the current folder.
#[derive(Clone, Debug, Default)]
pub struct Project {
    /// The file's folder, in which the operator's command runs. Empty for the current one.
    pub folder: PathBuf,
    pub operator: Option<String>,
    pub crds: Vec<PathBuf>,
    pub role: Vec<PathBuf>,
    pub scenarios: Vec<PathBuf>,
    pub time: Option<Time>,
    pub wait_limit: Option<Duration>,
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
        let file = File::scenario(path, &Location::file(path))?;
        let folder = path.parent().unwrap_or(Path::new("")).into();
        let Some(root) = file.items().next() else {
            return Ok(Self {
                folder,
                ..Self::default()
            });
        };
        root.with_keys(&[
            "operator",
            "crds",
            "role",
            "scenarios",
            "time",
            "wait-limit",
        ])?;
        let paths = |key| root.list(key).map(existing).collect::<Parsed<_>>();
        Ok(Self {
            folder,
            operator: root.optional("operator", Item::text)?,
            crds: paths("crds")?,
            role: paths("role")?,
            scenarios: paths("scenarios")?,
            time: root.optional("time", time)?,
            wait_limit: root.optional("wait-limit", Item::duration)?,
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
