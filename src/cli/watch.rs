//! Waiting for files to change. Polling their times works alike on every file system, mounted ones
//! included.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
    thread,
    time::{Duration, SystemTime},
};

use understudy_yaml as yaml;

use super::{console, interrupt};

const PERIOD: Duration = Duration::from_millis(100);

type Stamps = BTreeMap<PathBuf, (Option<SystemTime>, u64)>;

/// The files at or below `paths` that have changed `since`, once they have stopped changing. None
/// after an interrupt.
pub fn wait(
    paths: &BTreeSet<PathBuf>,
    ignored: &[&PathBuf],
    since: SystemTime,
) -> BTreeSet<PathBuf> {
    let mut before = stamps(paths, ignored);
    let last_run = since..SystemTime::now();
    before.retain(|_, (modified, _)| !modified.is_some_and(|time| last_run.contains(&time)));
    console::err("\nwaiting for changes (Ctrl-C to stop)\n");
    let mut last = before.clone();
    while interrupt::exit_code().is_none() {
        thread::sleep(PERIOD);
        let now = stamps(paths, ignored);
        if now != before && now == last {
            return before
                .keys()
                .chain(now.keys())
                .filter(|file| before.get(*file) != now.get(*file))
                .cloned()
                .collect();
        }
        last = now;
    }
    BTreeSet::new()
}

fn stamps(paths: &BTreeSet<PathBuf>, ignored: &[&PathBuf]) -> Stamps {
    let stamp = |file: PathBuf| {
        let metadata = file.metadata().ok()?;
        Some((
            file.strip_prefix(Path::new(".")).unwrap_or(&file).into(),
            (metadata.modified().ok(), metadata.len()),
        ))
    };
    let files = paths
        .iter()
        .flat_map(|path| yaml::manifest_files(path))
        .flatten();
    files
        .filter(|file| !ignored.contains(&file))
        .filter_map(stamp)
        .collect()
}
