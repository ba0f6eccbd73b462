//! Reads the files of scenarios, each shared one only once.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    sync::Arc,
};

use parking_lot::Mutex;
use understudy_yaml as yaml;
use understudy_yaml::Node;

use super::{Parsed, Problem, item::Item, nearest};
use crate::model::Location;

/// The largest scenario or included file.
const MAX_SCENARIO_BYTES: u64 = 2 << 20;

/// A parsed file.
#[derive(Debug)]
pub(super) struct File {
    pub start: Location,
    /// The file's documents. For manifests, lists are unwrapped.
    nodes: Vec<Node>,
}

impl File {
    pub fn items(&self) -> impl Iterator<Item = Item<'_>> {
        self.nodes.iter().map(|node| Item {
            node,
            file: &self.start,
        })
    }

    /// The same file with other content.
    pub fn with_documents(&self, nodes: Vec<Node>) -> Self {
        Self {
            start: self.start.clone(),
            nodes,
        }
    }

    /// Reads a scenario. A file that cannot be opened is reported at `named_at`.
    pub fn scenario(path: &Path, named_at: &Location) -> Parsed<Self> {
        Self::read(path, MAX_SCENARIO_BYTES, named_at)
    }

    fn read(path: &Path, limit: u64, named_at: &Location) -> Parsed<Self> {
        let text = yaml::read_text(path, limit).map_err(|error| unreadable(&error, named_at))?;
        Self::parse(path, text)
    }

    /// The same file with its lists unwrapped, as for manifests.
    pub fn into_objects(self) -> Self {
        Self {
            start: self.start,
            nodes: yaml::objects(self.nodes),
        }
    }

    pub fn parse(path: &Path, text: String) -> Parsed<Self> {
        let start = Location::start_of(path, text);
        match yaml::parse(start.file_text()) {
            Ok(nodes) => Ok(Self { start, nodes }),
            Err(error) => Err(Problem {
                message: error.message,
                at: start.with_range(error.span),
                help: error.help,
            }),
        }
    }
}

/// The shared files that have been read.
#[derive(Debug, Default)]
pub(super) struct Files {
    included: Cache,
    manifests: Cache,
}

#[derive(Debug, Default)]
struct Cache(Mutex<BTreeMap<PathBuf, Arc<File>>>);

impl Cache {
    fn get(&self, path: &Path, read: impl FnOnce() -> Parsed<File>) -> Parsed<Arc<File>> {
        if let Some(file) = self.0.lock().get(path) {
            return Ok(file.clone());
        }
        let file = Arc::new(read()?);
        self.0.lock().insert(path.into(), file.clone());
        Ok(file)
    }
}

impl Files {
    pub fn included(&self, item: Item<'_>) -> Parsed<Arc<File>> {
        let path = item.path()?;
        self.included
            .get(&path, || File::scenario(&path, &item.at()))
    }

    /// The objects that an item stands for: itself, its items, or those in the files that it names.
    pub fn objects(&self, item: Item<'_>) -> Parsed<Vec<Arc<File>>> {
        if item.is_map() {
            let nodes = yaml::objects(vec![item.node.clone()]);
            return Ok(vec![Arc::new(File {
                start: item.file.clone(),
                nodes,
            })]);
        }
        let path = item
            .path()
            .map_err(|_| item.expected("an object or the path of a manifest"))?;
        let files = self.manifests(&path, &item.at())?;
        if files.iter().all(|file| file.nodes.is_empty()) {
            return Err(item.problem(format!("there is no object in {}", path.display())));
        }
        Ok(files)
    }

    /// A manifest file, or those of a folder.
    pub fn manifests(&self, path: &Path, named_at: &Location) -> Parsed<Vec<Arc<File>>> {
        let read =
            |path: &Path| File::read(path, yaml::MAX_FILE_BYTES, named_at).map(File::into_objects);
        let paths = yaml::manifest_files(path).map_err(|error| unreadable(&error, named_at))?;
        paths
            .iter()
            .map(|path| self.manifests.get(path, || read(path)))
            .collect()
    }
}

fn unreadable(error: &yaml::FileError, named_at: &Location) -> Problem {
    if !error.path.exists() {
        return missing(&error.path, named_at);
    }
    Problem::new(
        named_at,
        format!("cannot read {}: {}", error.path.display(), error.message),
    )
}

/// The problem with a path that does not exist.
pub(crate) fn missing(path: &Path, named_at: &Location) -> Problem {
    let problem = Problem::new(
        named_at,
        format!("cannot read {}: no such file or folder", path.display()),
    );
    let siblings = Path::new(".")
        .join(path.parent().unwrap_or(path))
        .read_dir()
        .into_iter()
        .flatten()
        .flatten();
    let mut siblings: Vec<_> = siblings
        .filter_map(|entry| entry.file_name().into_string().ok())
        .collect();
    siblings.sort();
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    match nearest(&name, siblings.iter().map(String::as_str)).filter(|sibling| *sibling != name) {
        Some(sibling) => problem.help(format!("did you mean `{sibling}`?")),
        None if named_at.file_text().is_empty() => problem,
        None => problem.help("a path is relative to the file that names it"),
    }
}
