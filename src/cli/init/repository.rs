//! The files of the operator's repository.

use std::{
    env, fs,
    path::{Path, PathBuf},
};

use serde_json::Value;
use understudy_yaml as yaml;

/// Folders of other people's code, of build output, and of Understudy's own files.
const NOT_SEARCHED: [&str; 10] = [
    "vendor",
    "node_modules",
    "third_party",
    "target",
    "venv",
    "site-packages",
    "testdata",
    "scenarios",
    "snapshots",
    "replays",
];
const DEEPEST: usize = 8;

pub struct Repository {
    /// The name of the folder.
    pub name: String,
    /// Every file that is not hidden, by depth and then by name.
    files: Vec<PathBuf>,
}

impl Repository {
    pub fn here() -> Self {
        let mut files = Vec::new();
        walk(Path::new(""), &mut files);
        files.sort_by_key(|path| (path.components().count(), path.clone()));
        let folder = env::current_dir().unwrap_or_default();
        let name = folder.file_name().unwrap_or_default().to_string_lossy();
        Self {
            name: name.to_lowercase(),
            files,
        }
    }

    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.files.iter().map(PathBuf::as_path)
    }

    /// The files with this extension in which `needle` occurs.
    pub fn containing(&self, extension: &str, needle: &str) -> impl Iterator<Item = &Path> {
        self.files().filter(move |path| {
            path.extension().is_some_and(|found| found == extension) && read(path).contains(needle)
        })
    }

    /// The objects of each file that has one of these kinds. Templates cannot be read, and so are
    /// left out.
    pub fn manifests_with(&self, kinds: &[&str]) -> Vec<(&Path, Vec<Value>)> {
        let is_likely = |path: &&Path| {
            let text = read(path);
            let mut lines = text.lines().filter(|line| line.contains("kind"));
            lines.any(|line| kinds.iter().any(|kind| line.contains(kind)))
        };
        let is_template = |path: &Path| path.iter().any(|part| part == "templates");
        self.files()
            .filter(|path| yaml::is_yaml(path) && !is_template(path))
            .filter(is_likely)
            .filter_map(|path| Some((path, yaml::read_objects(path).ok()?)))
            .filter(|(_, objects)| {
                let is_wanted = |object: &Value| kinds.iter().any(|kind| object["kind"] == *kind);
                objects.iter().any(is_wanted)
            })
            .collect()
    }

    /// How much a name sounds like that of the operator itself.
    pub fn likeness(&self, name: &str) -> u8 {
        let name = name.to_lowercase();
        let has = |words: &[&str]| words.iter().any(|word| name.contains(word));
        if has(&[
            "webhook",
            "admission",
            "test",
            "crd",
            "agent",
            "sidecar",
            "exporter",
        ]) {
            0
        } else {
            1 + u8::from(has(&["operator", "controller", "manager"]))
                + u8::from(name.contains(&self.name))
                + u8::from(name == self.name)
        }
    }
}

fn walk(folder: &Path, files: &mut Vec<PathBuf>) {
    for entry in Path::new(".")
        .join(folder)
        .read_dir()
        .into_iter()
        .flatten()
        .flatten()
    {
        let name = entry.file_name();
        let path = folder.join(&name);
        if name.as_encoded_bytes().starts_with(b".") {
            continue;
        } else if !entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            files.extend(path.is_file().then_some(path));
        } else if !NOT_SEARCHED.iter().any(|skipped| name == *skipped)
            && path.components().count() < DEEPEST
        {
            walk(&path, files);
        }
    }
}

/// A file's text, or none if it is huge or unreadable.
pub fn read(path: impl AsRef<Path>) -> String {
    let is_small = fs::metadata(&path).is_ok_and(|file| file.len() <= yaml::MAX_FILE_BYTES);
    let text = is_small.then(|| fs::read_to_string(path).ok());
    text.flatten().unwrap_or_default()
}

/// Whether a folder on a path has one of these words in its name.
pub fn is_under(path: &Path, words: &[&str]) -> bool {
    let folders = path
        .parent()
        .unwrap_or(path)
        .to_string_lossy()
        .to_lowercase();
    let mut parts = folders.split(['/', '-', '_']);
    parts.any(|part| words.contains(&part.trim_end_matches('s')))
}

/// Whether a file belongs to the tests, the samples or the documentation.
pub fn is_aside(path: &Path) -> bool {
    let names = [
        "test", "e2e", "hack", "example", "sample", "doc", "site", "website",
    ];
    let mut folders = path.parent().into_iter().flatten();
    folders.any(|folder| names.contains(&folder.to_string_lossy().trim_end_matches('s')))
}
