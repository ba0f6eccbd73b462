//! Commands for writing scenarios: `new`, `check` and `stand-ins`.

use std::{
    fs::{self, File},
    io::Write,
    path::{Path, PathBuf},
    sync::Arc,
};

use understudy_apiserver::{ApiServer, Controllers};
use understudy_harness::{
    Harness,
    internal::{
        report::{self, counted, printable, shell_word},
        scenario::{Located, Location, Problem, Project, Scenario, read_crds},
        suite,
    },
};

use super::{
    UNUSABLE,
    args::Input,
    console,
    files::unwritable,
    refusal,
    setup::{DEFAULT_FOLDER, Setup},
};

const STARTER: &str = include_str!("starter.yaml");

pub fn new(name: &Path) -> Result<u8, Problem> {
    let path = new_path(name)?;
    if !suite::is_scenario(&path) {
        return Err(
            refusal(format!("{} would not be a scenario", path.display())).help(
                "a name that starts with `_`, and the folder `fixtures`, are for shared parts",
            ),
        );
    } else if path
        .file_name()
        .is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
    {
        return Err(refusal(format!(
            "{} would be hidden, and so not be run",
            path.display()
        )));
    } else if path.exists() {
        return Err(refusal(format!("{} exists already", path.display())));
    }
    let folder = path.parent().map_or(Ok(()), fs::create_dir_all);
    let written = folder.and_then(|()| File::create_new(&path)?.write_all(STARTER.as_bytes()));
    written.map_err(|error| unwritable(&path, &error))?;
    let path = path.to_string_lossy();
    console::out(&printable(&format!(
        "wrote {path}\nrun it with: understudy run {}\n",
        shell_word(&path)
    )));
    Ok(0)
}

/// A bare name goes into the project's folder of scenarios. A path is taken as it is.
fn new_path(name: &Path) -> Result<PathBuf, Problem> {
    if name.file_name().is_none() || name.as_os_str().as_encoded_bytes().ends_with(b"/") {
        return Err(refusal(format!(
            "`{}` does not name a file",
            name.display()
        )));
    } else if name
        .extension()
        .is_some_and(|extension| extension == "yaml" || extension == "yml")
    {
        return Ok(name.into());
    }
    let file = name.with_added_extension("yaml");
    let project = Project::find()?
        .as_deref()
        .map(Project::read)
        .transpose()?
        .unwrap_or_default();
    let folder = project.scenarios.iter().find(|path| path.is_dir()).cloned();
    let folder = folder.unwrap_or_else(|| project.folder.join(DEFAULT_FOLDER));
    let is_path = [folder.as_path(), Path::new("."), Path::new("..")]
        .iter()
        .any(|start| file.starts_with(start));
    Ok(if is_path { file } else { folder.join(file) })
}

pub fn check(input: &Input) -> Result<u8, Problem> {
    let setup = Setup::new(input)?;
    let loaded = setup.selection.load(&setup.harness.loader(), setup.jobs);
    match loaded.and_then(|scenarios| try_crds(&setup, &scenarios).map(|()| scenarios)) {
        Ok(scenarios) => {
            let orphans = suite::orphans(&setup.selection.paths, &[]);
            console::out(&report::notes(&report::Results {
                orphans,
                ..Default::default()
            }));
            console::out(&format!(
                "{} checked, no problems\n",
                counted(scenarios.len(), "scenario")
            ));
            Ok(0)
        }
        Err(problems) => {
            problems
                .iter()
                .for_each(|problem| console::err(&(report::problem(problem) + "\n")));
            console::err(&format!("{}\n", counted(problems.len(), "problem")));
            Ok(UNUSABLE)
        }
    }
}

/// Installs each CRD on a fake, as a run would.
fn try_crds(setup: &Setup, scenarios: &[Arc<Scenario>]) -> Result<(), Vec<Problem>> {
    let mut crds: Vec<Located<serde_json::Value>> = Vec::new();
    for path in &setup.crds {
        let values = read_crds(path).map_err(|problem| vec![problem])?;
        crds.extend(values.into_iter().map(|value| Located {
            value,
            at: Location::file(path),
        }));
    }
    for crd in scenarios.iter().flat_map(|scenario| &scenario.crds) {
        if !crds.iter().any(|known| known.value == crd.value) {
            crds.push(Located {
                value: crd.value.clone(),
                at: crd.at.clone(),
            });
        }
    }
    let mut problems = Vec::new();
    for Located { value, at } in crds {
        if let Err(status) = ApiServer::builder()
            .controllers(Controllers::None)
            .crd(value)
            .build()
        {
            problems.push(Problem::new(&at, status.message));
        }
    }
    if problems.is_empty() {
        Ok(())
    } else {
        Err(problems)
    }
}

pub fn stand_ins(harness: &Harness) -> String {
    let table = |title: &str, rows: &[(String, String)]| {
        let width = rows
            .iter()
            .map(|(name, _)| name.chars().count())
            .max()
            .unwrap_or_default();
        let rows: String = rows
            .iter()
            .map(|(name, meaning)| format!("    {name:width$}  {meaning}\n"))
            .collect();
        if rows.is_empty() {
            rows
        } else {
            format!("\n  {title}\n{rows}")
        }
    };
    let describe = |(name, description): (&str, &understudy_harness::Description)| {
        let state = table(
            &format!("State, for `services`, `set: {name}` and `expect: {name}`"),
            &description.state,
        );
        let calls = table(
            &format!("Calls, for `when: {{service: {name}, verb: …}}`"),
            &description.calls,
        );
        format!("{name}: {}\n{state}{calls}", description.summary)
    };
    harness
        .stand_ins()
        .map(describe)
        .collect::<Vec<_>>()
        .join("\n")
}
