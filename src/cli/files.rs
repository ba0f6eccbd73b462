//! The files that a run writes.

use std::{
    collections::BTreeSet,
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
};

use understudy_apiserver::yaml;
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
        check_paths(flags)?;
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

fn check_paths(flags: &Reports) -> Result<(), Problem> {
    let mut taken = BTreeSet::new();
    for path in flags.paths() {
        let is_device = path.exists() && !path.is_file();
        let slip = if path.as_os_str() == "-" {
            "is not a file, and standard output has the results"
        } else if is_input(path) {
            "is not a report, and would be overwritten"
        } else if !is_device && !taken.insert(path.canonicalize().or_else(|_| std::path::absolute(path)).ok()) {
            "is named for two reports"
        } else {
            continue;
        };
        return Err(refusal(format!("{} {slip}", path.display())).help("each flag takes the name of a file to write"));
    }
    Ok(())
}

/// Catches `run --json a.yaml`, from someone who takes `--json` for a switch. JSON and files without an extension
/// are told by the keys of a scenario, a manifest or kubeconfig, and a plan.
fn is_input(path: &Path) -> bool {
    if !path.is_file() {
        return false;
    } else if path.extension().is_some_and(|extension| extension == "yaml" || extension == "yml") {
        return true;
    }
    let text = yaml::read_text(path, 2 << 20).unwrap_or_default();
    let documents = yaml::parse(&text).unwrap_or_default();
    documents.iter().any(|root| ["description", "apiVersion", "faults"].iter().any(|key| root.get(key).is_some()))
}

impl Reports {
    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        [&self.junit, &self.json, &self.html, &self.conformance, &self.trace].into_iter().flatten()
    }
}
