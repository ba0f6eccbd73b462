//! Reading files and folders of manifests.

use std::{
    fs::{self, File},
    io::{self, Read},
    path::{Path, PathBuf},
};

use serde_json::Value;

use crate::documents::parse;
use crate::encoding::decode;
use crate::error::line_of;
use crate::node::{Node, objects, strip_server_fields};

/// The largest manifest file.
pub const MAX_FILE_BYTES: u64 = 32 << 20;

/// Why a file cannot be used.
#[derive(Debug, thiserror::Error)]
#[error("{}{}: {message}", path.display(), line.map(|line| format!(":{line}")).unwrap_or_default())]
pub struct FileError {
    /// The file or folder.
    pub path: PathBuf,
    /// The line at fault, if one is.
    pub line: Option<usize>,
    /// The cause.
    pub message: String,
}

impl FileError {
    fn new(path: &Path, message: impl Into<String>) -> Self {
        Self {
            path: path.into(),
            line: None,
            message: message.into(),
        }
    }

    fn io(path: &Path, error: &io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::NotFound => Self::new(path, "no such file or folder"),
            _ => Self::new(path, error.to_string()),
        }
    }
}

/// Reads and [`decode`]s a file, without reading more than `limit` bytes of it.
pub fn read_text(path: &Path, limit: u64) -> Result<String, FileError> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(limit + 1).read_to_end(&mut bytes))
        .map_err(|error| FileError::io(path, &error))?;
    if bytes.len() as u64 > limit {
        return Err(FileError::new(
            path,
            format!(
                "the file is larger than the size limit of {} MiB",
                limit >> 20
            ),
        ));
    }
    decode(&bytes).map_err(|message| FileError::new(path, message))
}

/// Whether a name ends in `.yaml`, `.yml` or `.json`.
pub fn is_yaml(path: &Path) -> bool {
    path.extension().is_some_and(|found| {
        ["yaml", "yml", "json"]
            .iter()
            .any(|known| found.eq_ignore_ascii_case(known))
    })
}

/// The file itself, or the YAML and JSON files in and below a folder, sorted. Hidden files and
/// kustomize's own are left out, and links to folders are not followed.
pub fn manifest_files(path: &Path) -> Result<Vec<PathBuf>, FileError> {
    let failed = |error| FileError::io(path, &error);
    if !fs::metadata(path).map_err(failed)?.is_dir() {
        return Ok(vec![path.into()]);
    }
    let mut files = Vec::new();
    for entry in fs::read_dir(path).map_err(failed)? {
        let entry = entry.map_err(failed)?;
        let path = entry.path();
        let name = entry.file_name().to_string_lossy().to_lowercase();
        if name.starts_with('.')
            || name.starts_with("kustomization.")
            || name.starts_with("kustomizeconfig.")
        {
            continue;
        }
        if entry.file_type().map_err(failed)?.is_dir() {
            files.extend(manifest_files(&path)?);
        } else if is_yaml(&path) {
            files.push(path);
        }
    }
    files.sort();
    Ok(files)
}

/// The Kubernetes objects in a file or folder, ready to be created.
pub fn read_objects(path: &Path) -> Result<Vec<Value>, FileError> {
    let mut found = Vec::new();
    for file in manifest_files(path)? {
        let text = read_text(&file, MAX_FILE_BYTES)?;
        let fault = |line, message| FileError {
            path: file.clone(),
            line: Some(line),
            message,
        };
        for node in objects(parse(&text).map_err(|error| fault(error.line, error.message))?) {
            if let Some(key) = ["apiVersion", "kind"]
                .iter()
                .find(|key| node.get(key).and_then(Node::as_str).is_none())
            {
                return Err(fault(
                    line_of(&text, node.span.start),
                    format!("the object has no `{key}`"),
                ));
            }
            let mut object = node.to_json();
            strip_server_fields(&mut object);
            found.push(object);
        }
    }
    Ok(found)
}
