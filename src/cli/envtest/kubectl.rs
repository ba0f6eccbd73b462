//! The `kubectl` of the assets. Only a suite that asks for it runs it, so it is the user's own,
//! found when it is needed.

use std::{env, ffi::OsString, os::unix::process::CommandExt, process::Command};

use anyhow::{Context, Result};

use super::assets::{Folder, KUBECTL};

pub fn main(folder: &Folder, arguments: Vec<OsString>) -> Result<()> {
    let path = env::var_os("PATH").unwrap_or_default();
    let former = folder.options()?.former_assets;
    let kubectl = former
        .into_iter()
        .chain(env::split_paths(&path))
        .map(|folder| folder.join(KUBECTL))
        .filter(|kubectl| kubectl.is_file())
        .find(|kubectl| !Folder::of(kubectl).is_ours())
        .context(
            "Understudy has none of its own; put one on PATH, or name it in TEST_ASSET_KUBECTL",
        )?;
    let failure = Command::new(&kubectl).args(arguments).exec();
    Err(failure).with_context(|| kubectl.display().to_string())
}
