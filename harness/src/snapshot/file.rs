//! Snapshot files, in insta's format, so that `cargo insta review` can show and accept a
//! `.snap.new`.

use std::{
    fs,
    io::{self, Write},
    path::Path,
};

use super::{older, supplied::Supplied};
use crate::{
    model::{
        Location,
        outcome::{Failure, FailureKind},
    },
    scenario::Scenario,
};

const WRITES: &str = "# writes\n";
const OBJECTS: &str = "# objects\n";

/// Whether a file is no scenario's snapshot: insta wrote it for a test in Rust, or it has no part
/// of the format.
pub(crate) fn is_foreign(text: &str) -> bool {
    let mut header = text.lines().skip(1).take_while(|line| *line != "---");
    let has_no_format = !text.trim().is_empty()
        && !text
            .lines()
            .any(|line| line == "---" || line == OBJECTS.trim_end());
    has_no_format || header.any(|line| line.starts_with("source: ") && line.ends_with(".rs"))
}

/// What a run does with its snapshot files.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum SnapshotMode {
    /// As `Check`, but a scenario that has no snapshot yet passes, with a note.
    #[default]
    CheckExisting,
    /// A snapshot that differs or is missing fails, and is left as a `.snap.new` file for
    /// `cargo insta review`.
    Check,
    /// A snapshot that differs or is missing is written.
    Update,
    /// No snapshot is taken.
    Skip,
}

impl SnapshotMode {
    /// Reads the value of `--snapshots`.
    pub fn parse(text: &str) -> Result<Self, String> {
        match text {
            "check" => Ok(Self::Check),
            "update" => Ok(Self::Update),
            "skip" => Ok(Self::Skip),
            _ => Err("expected check, update or skip".into()),
        }
    }
}

/// The two parts of a snapshot.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Taken {
    /// The operator's writes, or `None` where a run does not repeat exactly.
    pub writes: Option<String>,
    pub objects: String,
}

impl Taken {
    /// Compares the snapshot with its file, or updates the file. May return a note for the user.
    pub fn settle(
        mut self,
        path: &Path,
        scenario: &Scenario,
        mode: SnapshotMode,
        at: &Location,
    ) -> Result<Option<String>, Box<Failure>> {
        let fail = |message: String| Failure::new(FailureKind::Snapshot, at, message);
        let unusable = |error: io::Error| fail(format!("{}: {error}", path.display()));
        let stored = match fs::read_to_string(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            Ok(text) if is_foreign(&text) => {
                let failure = fail(format!(
                    "{} is the snapshot of another test",
                    path.display()
                ));
                return Err(failure.with_help("rename the scenario"));
            }
            text => Some(Self::parse(&text.map_err(unusable)?)),
        };
        match &stored {
            Some(stored) if self.writes.is_none() => self.writes.clone_from(&stored.writes),
            // A snapshot from a real cluster says nothing about the writes.
            Some(Self { writes: None, .. }) if mode != SnapshotMode::Update => self.writes = None,
            _ => {}
        }
        let pending = path.with_extension("snap.new");
        let body = self.body();
        let is_older_form = |stored: &Self| {
            let upgraded = Self {
                objects: older::upgraded(&stored.objects, &Supplied::of(scenario)),
                writes: stored.writes.clone(),
            };
            older::without_cut_hashes(&upgraded.body()) == older::without_cut_hashes(&body)
        };
        let same = stored.as_ref().is_some_and(|stored| {
            stored.body() == body || mode != SnapshotMode::Update && is_older_form(stored)
        });
        if same || mode == SnapshotMode::Update {
            if !same {
                write_atomically(path, &with_header(&body, &scenario.path)).map_err(unusable)?;
            }
            let _ = fs::remove_file(pending);
            return Ok((!same).then(|| format!("wrote {}", path.display())));
        }
        let accept = "accept it with `--snapshots update` or `cargo insta review`";
        if stored.is_none() && mode == SnapshotMode::CheckExisting {
            return Ok(Some(
                "no snapshot yet: `--snapshots update` writes one".into(),
            ));
        }
        // A folder that cannot be written to still gets its diff.
        let _ = write_atomically(&pending, &with_header(&body, &scenario.path));
        let problem = if stored.is_some() {
            "differs from this run"
        } else {
            "does not exist"
        };
        let mut failure = fail(format!("the snapshot {} {problem}", path.display()));
        failure.diff = Some(super::diff(
            &stored.map(|stored| stored.body()).unwrap_or_default(),
            &body,
        ));
        Err(failure.with_help(format!("if the run is right, {accept}")))
    }

    fn parse(file: &str) -> Self {
        let file = file.trim_start_matches('\u{feff}').replace("\r\n", "\n") + "\n";
        let body = file
            .strip_prefix("---\n")
            .and_then(|rest| rest.split_once("\n---\n"))
            .map_or(&*file, |(_, body)| body);
        let parts = body
            .strip_prefix(WRITES)
            .and_then(|rest| rest.split_once(&format!("\n{OBJECTS}")));
        match parts {
            Some((writes, objects)) => Self {
                writes: Some(writes.to_owned()),
                objects: objects.to_owned(),
            },
            None => Self {
                writes: None,
                objects: body.strip_prefix(OBJECTS).unwrap_or(body).to_owned(),
            },
        }
    }

    pub fn body(&self) -> String {
        let writes = self
            .writes
            .as_ref()
            .map(|writes| format!("{WRITES}{writes}\n"))
            .unwrap_or_default();
        format!("{writes}{OBJECTS}{}", self.objects)
            .trim_end()
            .to_owned()
            + "\n"
    }
}

/// Adds insta's header. Its source is the path from the `scenarios` folder, which is the same
/// wherever the run started.
fn with_header(body: &str, scenario: &Path) -> String {
    let parts: Vec<_> = scenario.iter().map(|part| part.to_string_lossy()).collect();
    let first = parts
        .iter()
        .rposition(|part| part == "scenarios")
        .unwrap_or(parts.len().saturating_sub(1));
    let source = parts[first..].join("/");
    format!(
        "---\n{}---\n{body}",
        super::yaml::entry("source", &source.into())
    )
}

/// Replaces a file in one step, so that an interruption leaves the old one or the new one.
pub(crate) fn write_atomically(path: &Path, text: &str) -> io::Result<()> {
    let folder = path
        .parent()
        .filter(|folder| !folder.as_os_str().is_empty())
        .unwrap_or(Path::new("."));
    fs::create_dir_all(folder)?;
    let mut file = tempfile::Builder::new().make_in(folder, |path| fs::File::create_new(path))?;
    file.write_all(text.as_bytes())?;
    file.persist(path).map(drop).map_err(|error| error.error)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn insta_reads_the_file_and_so_do_we_after_git_changed_its_line_ends() {
        for (writes, objects) in [
            (Some("start\n  create pod/a\n"), "pod/a: {}\n"),
            (Some(""), ""),
            (None, "a: 1\n"),
        ] {
            let taken = Taken {
                writes: writes.map(str::to_owned),
                objects: objects.to_owned(),
            };
            let text = with_header(&taken.body(), Path::new("/x/scenarios/é a.yaml"));
            assert_eq!(
                Taken::parse(&text.replace('\n', "\r\n")).body(),
                taken.body()
            );

            let folder = tempfile::tempdir().unwrap();
            write_atomically(&folder.path().join("a.snap"), &text).unwrap();
            let read = insta::Snapshot::from_file(&folder.path().join("a.snap")).unwrap();
            assert_eq!(read.metadata().source(), Some("scenarios/é a.yaml"));
            assert_eq!(read.as_text().unwrap().to_string(), taken.body().trim_end());
        }
    }
}
