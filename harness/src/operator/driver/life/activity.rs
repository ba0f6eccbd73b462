//! Asks Linux's `/proc` whether threads have work. On other systems they always look idle.

use std::{
    fs,
    path::{Path, PathBuf},
};

/// The fields of a `stat` file from the state on; the name before it may hold anything.
fn stat(folder: &Path) -> Option<Vec<String>> {
    let text = fs::read_to_string(folder.join("stat")).ok()?;
    Some(
        text.rsplit_once(") ")?
            .1
            .split(' ')
            .map(str::to_owned)
            .collect(),
    )
}

fn numbered(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries
        .filter(|entry| {
            entry
                .file_name()
                .as_encoded_bytes()
                .iter()
                .all(u8::is_ascii_digit)
        })
        .map(|it| it.path())
}

/// The folders of a group's processes, each with its state.
fn members(group: i32) -> impl Iterator<Item = (PathBuf, String)> {
    let group = group.to_string();
    numbered(Path::new("/proc")).filter_map(move |process| {
        let mut fields = stat(&process).filter(|fields| fields.get(2) == Some(&group))?;
        Some((process, fields.swap_remove(0)))
    })
}

/// How many processes of the group have not ended.
pub(super) fn living(group: i32) -> usize {
    members(group).filter(|(_, state)| state != "Z").count()
}

/// Whether a thread of the group is running, waiting for a core, or waiting for the disk.
pub(super) fn is_working(group: i32) -> bool {
    members(group)
        .flat_map(|(process, _)| numbered(&process.join("task")))
        .any(|thread| has_work(&thread))
}

/// Whether the thread with this `/proc` folder is running, waiting for a core, or waiting for the
/// disk.
pub(super) fn has_work(thread: &Path) -> bool {
    stat(thread).is_some_and(|fields| fields[0] == "R" || fields[0] == "D")
}

/// The `/proc` folder of the calling thread.
pub(super) fn this_thread() -> Option<PathBuf> {
    fs::canonicalize("/proc/thread-self").ok()
}
