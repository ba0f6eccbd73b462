//! The report files that a [`Harness`] writes.
//!
//! Tests have no `main` that could write a report at their end. So each file is written again
//! whenever a test has added to it, and always holds all that this process has run for it.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io,
    path::{self, Path, PathBuf},
};

use parking_lot::Mutex;

use super::Harness;
use crate::report::{self, Format, Results};

/// What this process has written to each report, by its absolute path.
static WRITTEN: Mutex<BTreeMap<PathBuf, (Format, Results)>> = Mutex::new(BTreeMap::new());

#[derive(Clone)]
pub(super) struct ReportFile {
    path: PathBuf,
    format: Format,
    render: fn(&Results) -> Result<String, String>,
}

impl Harness {
    /// Writes the HTML report to `path`, whether the scenarios pass or fail. All tests of one
    /// program that name the same path share the report.
    #[must_use]
    pub fn html(self, path: impl Into<PathBuf>) -> Self {
        self.reporting(path.into(), Format::Html, |all| Ok(report::html(all)))
    }

    /// Writes JUnit XML to `path`, on the terms of [`html`](Self::html).
    #[must_use]
    pub fn junit(self, path: impl Into<PathBuf>) -> Self {
        self.reporting(path.into(), Format::Junit, report::junit)
    }

    /// Writes the JSON report to `path`, on the terms of [`html`](Self::html).
    #[must_use]
    pub fn json(self, path: impl Into<PathBuf>) -> Self {
        self.reporting(path.into(), Format::Json, |all| Ok(report::json(all)))
    }

    fn reporting(
        mut self,
        path: PathBuf,
        format: Format,
        render: fn(&Results) -> Result<String, String>,
    ) -> Self {
        self.reports.retain(|file| file.format != format);
        self.reports.push(ReportFile {
            path,
            format,
            render,
        });
        self
    }

    /// Empties the reports that this process has not written yet, so that a bad path costs no run
    /// and no stale report survives.
    pub(super) fn open_reports(&self) -> Result<(), String> {
        let mut written = WRITTEN.lock();
        for file in &self.reports {
            let path = file.absolute()?;
            let shown = file.path.display();
            match written.get(&path) {
                Some((format, _)) if *format == file.format => continue,
                Some(_) => return Err(format!("{shown} is named for two reports")),
                None if file.holds_something_else() => {
                    return Err(format!(
                        "{shown} is not such a report, and would be overwritten"
                    ));
                }
                None => write(&path, "").map_err(|error| file.unwritable(&error))?,
            }
            written.insert(path, (file.format, Results::default()));
        }
        Ok(())
    }

    /// Adds `results` to the reports, which must have been opened.
    pub(super) fn add_to_reports(&self, results: &Results) -> Result<(), String> {
        let mut written = WRITTEN.lock();
        for file in &self.reports {
            let path = file.absolute()?;
            let Some((_, all)) = written.get_mut(&path) else {
                continue;
            };
            all.cases.extend_from_slice(&results.cases);
            // Tests end in any order.
            all.cases
                .sort_by_cached_key(|case| (case.name(), case.exploration().is_some()));
            all.problems.extend_from_slice(&results.problems);
            all.seed = results.seed;
            all.took += results.took;
            write(&path, &(file.render)(all)?).map_err(|error| file.unwritable(&error))?;
        }
        Ok(())
    }
}

impl ReportFile {
    fn absolute(&self) -> Result<PathBuf, String> {
        path::absolute(&self.path).map_err(|error| self.unwritable(&error))
    }

    fn holds_something_else(&self) -> bool {
        let metadata = self.path.metadata();
        metadata.is_ok_and(|metadata| metadata.is_file() && metadata.len() > 0)
            && !File::open(&self.path).is_ok_and(|file| self.format.recognizes(file))
    }

    fn unwritable(&self, error: &io::Error) -> String {
        format!("cannot write {}: {error}", self.path.display())
    }
}

fn write(path: &Path, text: &str) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    fs::write(path, text)
}
