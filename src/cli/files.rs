//! The files that a run writes.

use std::{
    collections::BTreeSet,
    fs::{self, File},
    io::{self, Write},
    os::fd::AsFd,
    path::{Path, PathBuf},
};

use understudy_harness::internal::{
    report::{self, Format, Results},
    scenario::Problem,
};

use super::{args::Reports, refusal};

/// A file that is opened before anything runs, so that a bad path costs no run and no stale report
/// survives.
pub struct Output {
    path: PathBuf,
    file: File,
}

impl Output {
    pub fn create(path: &Path) -> Result<Self, Problem> {
        let create = || {
            path.parent()
                .map_or(Ok(()), fs::create_dir_all)
                .and_then(|()| File::create(path))
        };
        let file = standard_stream(path).unwrap_or_else(create);
        Ok(Self {
            path: path.into(),
            file: file.map_err(|error| unwritable(path, &error))?,
        })
    }

    pub fn write(&mut self, text: &str) -> Result<(), Problem> {
        self.file
            .write_all(text.as_bytes())
            .map_err(|error| unwritable(&self.path, &error))
    }
}

/// The stream that a path such as `/dev/stdout` names. To open that path would empty a log that the
/// stream goes to.
fn standard_stream(path: &Path) -> Option<io::Result<File>> {
    let stream = match path.to_str()? {
        "/dev/stdout" | "/dev/fd/1" | "/proc/self/fd/1" => {
            io::stdout().as_fd().try_clone_to_owned()
        }
        "/dev/stderr" | "/dev/fd/2" | "/proc/self/fd/2" => {
            io::stderr().as_fd().try_clone_to_owned()
        }
        _ => return None,
    };
    Some(stream.map(File::from))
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
            (&flags.conformance, |results| {
                Ok(report::conformance(results))
            }),
        ];
        let reports = kinds.into_iter().filter_map(|(path, render)| {
            Some(Output::create(path.as_ref()?).map(|output| (output, render)))
        });
        Ok(Self {
            reports: reports.collect::<Result<_, _>>()?,
            trace: flags.trace.as_deref().map(Output::create).transpose()?,
        })
    }

    pub fn write(self, results: &Results) -> Result<(), Problem> {
        self.reports
            .into_iter()
            .try_for_each(|(mut output, render)| output.write(&render(results).map_err(refusal)?))
    }
}

fn check_paths(flags: &Reports) -> Result<(), Problem> {
    let mut taken = BTreeSet::new();
    for (path, format) in flags.files() {
        let is_device = standard_stream(path).is_some() || path.exists() && !path.is_file();
        let slip = if path.as_os_str() == "-" {
            "is not a file, and standard output has the results"
        } else if !is_device
            && !taken.insert(
                path.canonicalize()
                    .or_else(|_| std::path::absolute(path))
                    .ok(),
            )
        {
            "is named for two reports"
        } else if !is_device && holds_something_else(path, format) {
            "is not such a report, and would be overwritten"
        } else {
            continue;
        };
        return Err(refusal(format!("{} {slip}", path.display()))
            .help("each flag takes the name of a file to write"));
    }
    Ok(())
}

/// Whether a file holds something else than a report of this format, as in `run --json a.yaml`.
fn holds_something_else(path: &Path, format: Format) -> bool {
    path.metadata()
        .is_ok_and(|metadata| metadata.is_file() && metadata.len() > 0)
        && !File::open(path).is_ok_and(|file| format.recognizes(file))
}

impl Reports {
    fn files(&self) -> impl Iterator<Item = (&PathBuf, Format)> {
        let flags = [
            (&self.junit, Format::Junit),
            (&self.json, Format::Json),
            (&self.html, Format::Html),
            (&self.conformance, Format::Conformance),
            (&self.trace, Format::Trace),
        ];
        flags
            .into_iter()
            .filter_map(|(path, format)| Some((path.as_ref()?, format)))
    }

    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.files().map(|(path, _)| path)
    }
}
