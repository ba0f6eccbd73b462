//! The files that a run writes.

use std::{
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
};

use understudy_harness::{report, scenario::Problem, suite::Results};

use super::{args::Reports, refusal};

/// A file that is opened before anything runs, so that a bad path costs no run and no stale report survives.
pub struct Output {
    path: PathBuf,
    file: File,
}

impl Output {
    pub fn create(path: &Path) -> Result<Self, Problem> {
        let file = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| File::create(path));
        Ok(Self { path: path.into(), file: file.map_err(|error| unwritable(path, &error))? })
    }

    pub fn write(&mut self, text: &str) -> Result<(), Problem> {
        self.file.write_all(text.as_bytes()).map_err(|error| unwritable(&self.path, &error))
    }
}

pub fn unwritable(path: &Path, error: &io::Error) -> Problem {
    refusal(format!("cannot write {}: {error}", path.display()))
}

type Render = fn(&Results) -> Result<String, String>;

/// The reports that were asked for.
pub struct ReportFiles {
    reports: Vec<(Output, Render)>,
    pub trace: Option<Output>,
}

impl ReportFiles {
    pub fn create(flags: &Reports) -> Result<Self, Problem> {
        if let Some(path) = flags.paths().find(|path| is_input(path)) {
            return Err(refusal(format!("{} is not a report, and would be overwritten", path.display()))
                .help("the flag takes the name of the file to write"));
        }
        let kinds: [(_, Render); 4] = [
            (&flags.junit, report::junit),
            (&flags.json, |results| Ok(report::json(results))),
            (&flags.html, |results| Ok(report::html(results))),
            (&flags.conformance, |results| Ok(report::conformance(results))),
        ];
        let reports = kinds
            .into_iter()
            .filter_map(|(path, render)| Some(Output::create(path.as_ref()?).map(|output| (output, render))));
        Ok(Self {
            reports: reports.collect::<Result<_, _>>()?,
            trace: flags.trace.as_deref().map(Output::create).transpose()?,
        })
    }

    pub fn write(self, results: &Results) -> Result<(), Problem> {
        self.reports.into_iter().try_for_each(|(mut output, render)| output.write(&render(results).map_err(refusal)?))
    }
}

/// Catches `run --json a.yaml`, from someone who takes `--json` for a switch.
fn is_input(path: &Path) -> bool {
    path.is_file() && path.extension().is_some_and(|extension| extension == "yaml" || extension == "yml")
}

impl Reports {
    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        [&self.junit, &self.json, &self.html, &self.conformance, &self.trace].into_iter().flatten()
    }
}
