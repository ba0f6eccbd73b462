//! Where a scenario's snapshots are kept.

use std::{
    env,
    path::{Path, PathBuf},
};

use crate::scenario::split_id;

/// The final snapshot of the scenario with this id. A case has `@CASE` before the `.snap`, and an
/// extra snapshot has `@NAME` after that.
pub fn snapshot_path(id: &Path) -> PathBuf {
    let (scenario, case) = split_id(id);
    let mut name = scenario.file_stem().unwrap_or_default().to_owned();
    if let Some(case) = case {
        name.push(format!("@{case}"));
    }
    name.push(".snap");
    snapshot_folder(scenario.parent().unwrap_or(Path::new(""))).join(name)
}

/// For a folder in a `scenarios` tree, its twin in the `snapshots` tree beside that. For any other,
/// its own `snapshots`.
pub(crate) fn snapshot_folder(folder: &Path) -> PathBuf {
    let folder = Path::new(".").join(folder);
    let folder = folder
        .canonicalize()
        .or_else(|_| std::path::absolute(&folder))
        .unwrap_or(folder);
    let twin = match folder
        .ancestors()
        .find(|ancestor| ancestor.ends_with("scenarios"))
    {
        Some(root) => root
            .with_file_name("snapshots")
            .join(folder.strip_prefix(root).unwrap_or(Path::new(""))),
        None => folder.join("snapshots"),
    };
    let here = env::current_dir()
        .ok()
        .filter(|here| here.parent().is_some());
    here.and_then(|here| twin.strip_prefix(here).ok().map(Into::into))
        .unwrap_or(twin)
}

/// The file of a scenario's last snapshot, or of the one that a step calls `name`.
pub(crate) fn path(scenario: &Path, name: Option<&str>) -> PathBuf {
    let path = snapshot_path(scenario);
    let Some(name) = name else { return path };
    let name = name.replace(|c: char| !c.is_alphanumeric() && !"-_.".contains(c), "-");
    path.with_file_name(format!(
        "{}@{name}.snap",
        path.file_stem().unwrap_or_default().to_string_lossy()
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn snapshots_mirror_a_scenarios_tree_or_lie_beside_the_file() {
        for (scenario, snapshot) in [
            (
                "/p/scenarios/restore/v1.2.yaml",
                "/p/snapshots/restore/v1.2.snap",
            ),
            ("/p/scenarios/a.json", "/p/snapshots/a.snap"),
            ("/p/other/a.yml", "/p/other/snapshots/a.snap"),
        ] {
            assert_eq!(snapshot_path(Path::new(scenario)), Path::new(snapshot));
        }
    }
}
