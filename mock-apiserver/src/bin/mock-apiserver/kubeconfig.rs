//! Writing the kubeconfig without destroying anything else.

use std::fs::{self, Metadata};
use std::io::{ErrorKind, Write};
use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use serde_json::Value;
use understudy_yaml as yaml;

use crate::Result;

/// The name of the cluster, the user and the context in a kubeconfig of this program.
const NAME: &str = "mock-apiserver";

/// Writes a file that only its owner can read, whole or not at all, since its appearance tells
/// others that the server is ready. It replaces only an empty file or a kubeconfig of an earlier
/// run. No error quotes the file.
pub fn write(path: &Path, text: &str) -> Result<()> {
    match path.metadata() {
        Ok(file) if is_stream(&file) => return Ok(fs::write(path, text)?),
        Ok(file) if !file.is_file() => return Err("it is not a regular file".into()),
        Ok(_) => check_replaceable(path)?,
        Err(error) if error.kind() == ErrorKind::NotFound => {}
        Err(error) => return Err(error.into()),
    }
    let path = follow_links(path);
    let folder = path
        .parent()
        .filter(|folder| !folder.as_os_str().is_empty())
        .unwrap_or(Path::new("."));
    fs::create_dir_all(folder)?;
    // A temporary file has mode 0600, and keeps it when it takes the place of another file.
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(text.as_bytes())?;
    file.persist(&path)?;
    Ok(())
}

/// Whether a write replaces nothing, as with a pipe or a terminal.
#[cfg(unix)]
fn is_stream(file: &Metadata) -> bool {
    use std::os::unix::fs::FileTypeExt;
    file.file_type().is_fifo() || file.file_type().is_char_device()
}

#[cfg(not(unix))]
fn is_stream(_: &Metadata) -> bool {
    false
}

/// Where a chain of symbolic links ends, whether or not a file is there. The chain must not be a
/// loop.
fn follow_links(path: &Path) -> PathBuf {
    match path.read_link() {
        Ok(target) => follow_links(&path.with_file_name("").join(target)),
        Err(_) => path.into(),
    }
}

fn check_replaceable(path: &Path) -> Result<()> {
    let text = yaml::read_text(path, yaml::MAX_FILE_BYTES).ok();
    if text.as_ref().is_some_and(|text| text.trim().is_empty()) {
        return Ok(());
    }
    let documents = text
        .and_then(|text| yaml::parse(&text).ok())
        .unwrap_or_default();
    let what = match &documents
        .iter()
        .map(yaml::Node::to_json)
        .collect::<Vec<_>>()[..]
    {
        [config] if is_ours(config) => return Ok(()),
        [config] if config["clusters"].is_array() => "it holds other clusters, users or contexts",
        [first, ..] if first["kind"].is_string() && first["kind"] != "Config" => "it is a manifest",
        _ => "it is not a kubeconfig that mock-apiserver wrote",
    };
    Err(format!("{what}, and would be replaced; name a file of its own").into())
}

/// Whether a kubeconfig is that of an earlier run, which kubectl may have rewritten since.
fn is_ours(config: &Value) -> bool {
    let has_only_ours = |list| matches!(config[list].as_array().map(Vec::as_slice), Some([one]) if one["name"] == NAME);
    let url = config["clusters"][0]["cluster"]["server"]
        .as_str()
        .and_then(|url| url.split_once("://"));
    config["kind"] == "Config"
        && ["clusters", "users", "contexts"]
            .into_iter()
            .all(has_only_ours)
        && url.is_some_and(|(_, address)| address.parse::<SocketAddr>().is_ok())
        && config["users"][0]["user"]
            .as_object()
            .is_some_and(|user| user.keys().eq(["token"]))
}
