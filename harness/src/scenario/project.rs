//! The project file, which holds what would otherwise be flags.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use super::{Location, Parsed, Problem, files::File, item::Item};

/// The content of `understudy.yaml`. Its paths are ready to use from the current folder.
#[derive(Clone, Debug, Default)]
pub struct Project {
    /// The file's folder, in which the operator's command runs. Empty for the current one.
    pub folder: PathBuf,
    pub operator: Option<String>,
    pub crds: Vec<PathBuf>,
    pub role: Vec<PathBuf>,
    pub scenarios: Vec<PathBuf>,
    pub wait_limit: Option<Duration>,
}

impl Project {
    pub const FILE_NAME: &str = "understudy.yaml";

    /// The project file in the current folder or the nearest above it, within the same Git repository.
    pub fn find() -> Option<PathBuf> {
        let mut relative = PathBuf::new();
        for folder in std::env::current_dir().ok()?.ancestors() {
            if folder.join(Self::FILE_NAME).is_file() {
                return Some(relative.join(Self::FILE_NAME));
            } else if folder.join(".git").exists() {
                break;
            }
            relative.push("..");
        }
        None
    }

    pub fn read(path: &Path) -> Result<Self, Problem> {
        let file = File::scenario(path, &Location::file(path))?;
        let folder = path.parent().unwrap_or(Path::new("")).into();
        let Some(root) = file.items().next() else { return Ok(Self { folder, ..Self::default() }) };
        root.with_keys(&["operator", "crds", "role", "scenarios", "wait-limit"])?;
        let paths = |key| root.list(key).map(existing).collect::<Parsed<_>>();
        Ok(Self {
            folder,
            operator: root.optional("operator", Item::text)?,
            crds: paths("crds")?,
            role: paths("role")?,
            scenarios: paths("scenarios")?,
            wait_limit: root.optional("wait-limit", Item::duration)?,
        })
    }
}

fn existing(item: Item<'_>) -> Parsed<PathBuf> {
    let path = item.path()?;
    if path.exists() { Ok(path) } else { Err(super::missing(&path, &item.at())) }
}
