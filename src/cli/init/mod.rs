//! `init`: a project file and first scenarios for the operator in the current folder.

mod installation;
mod program;
mod repository;
mod samples;
mod stories;

use std::{
    collections::BTreeSet,
    fs::{self, File},
    io::Write,
    path::{Path, PathBuf},
};

use serde_json::Value;
use understudy_harness::internal::{
    report::printable,
    scenario::{Problem, Project},
};

use self::{installation::Installed, program::Program, repository::Repository};
use super::{
    args::{InitArgs, Input},
    console,
    files::unwritable,
    interrupt, refusal,
    setup::{self, DEFAULT_FOLDER, Setup},
};

/// What `init` has written, and what is left to the user.
#[derive(Default)]
struct Account {
    doubts: Vec<String>,
    /// The names of the folders of scenarios.
    folders: BTreeSet<String>,
}

impl Account {
    fn doubt(&mut self, text: impl Into<String>) {
        self.doubts.push(text.into());
    }

    /// Writes a file, unless there is one.
    fn write(&self, path: &Path, text: &str) -> Result<(), Problem> {
        if path.symlink_metadata().is_ok() {
            say(&format!("kept {}, which exists", path.display()));
            return Ok(());
        }
        let folder = path.parent().map_or(Ok(()), fs::create_dir_all);
        let written = folder.and_then(|()| File::create_new(path)?.write_all(text.as_bytes()));
        written.map_err(|error| unwritable(path, &error))?;
        say(&format!("wrote {}", path.display()));
        Ok(())
    }
}

fn say(line: &str) {
    console::out(&printable(&format!("{line}\n")));
}

pub fn main(args: &InitArgs) -> Result<u8, Problem> {
    interrupt::install().map_err(|error| refusal(format!("cannot handle signals: {error}")))?;
    let repository = Repository::here();
    let mut account = Account::default();
    let mut names = Project::FILE_NAMES.iter().map(PathBuf::from);
    let project = match names.find(|path| path.symlink_metadata().is_ok()) {
        Some(path) => {
            account.write(&path, "")?;
            if !args.manifests.is_empty() || args.deployment.is_some() {
                account.doubt(
                    "`--manifests` and `--deployment` were not used: put them in the project file",
                );
            }
            // It names commands to run, so it must pass the check of its owner.
            Project::find()?.unwrap_or(path)
        }
        None => write_project(&repository, args, &mut account)?,
    };
    let input = Input {
        operator: args.operator.clone(),
        project: Some(project),
        ..Input::default()
    };
    let scenarios = write_scenarios(&repository, &input, args.no_run, &mut account);
    if !account.doubts.is_empty() {
        say("\nleft to you:");
        for doubt in &account.doubts {
            say(&format!("- {}", doubt.replace('\n', "\n  ")));
        }
    }
    scenarios?;
    say(if account.folders.is_empty() {
        "\nnext: understudy new NAME"
    } else {
        "\nnext: understudy run, then understudy explore"
    });
    Ok(0)
}

fn write_project(
    repository: &Repository,
    args: &InitArgs,
    account: &mut Account,
) -> Result<PathBuf, Problem> {
    let installed = Installed::find(repository, args, account)?;
    let program = match &args.operator {
        Some(command) => Some(Program::given(command)),
        None => Program::find(repository, &installed, account),
    };
    if program.is_none() && installed.manifests.is_empty() && installed.crds.is_empty() {
        let doubts = account.doubts.iter().map(|doubt| format!("\n{doubt}"));
        return Err(refusal(format!(
            "found no operator in this folder{}",
            doubts.collect::<String>()
        ))
        .help("run `init` at the top of a Kubebuilder, Operator SDK, Helm, kopf or Cargo project, or pass `--operator` and `--manifests`"));
    }
    let mut text = String::new();
    let mut key = |key: &str, values: &[String]| match values {
        [] => {}
        [only] => text += &format!("{key}: {}\n", scalar(only)),
        _ => {
            text += &format!("{key}:\n");
            text.extend(
                values
                    .iter()
                    .map(|value| format!("  - {}\n", scalar(value))),
            );
        }
    };
    let paths = |paths: &[PathBuf]| -> Vec<String> {
        let names = paths.iter().map(|path| path.display().to_string());
        names.collect()
    };
    if let Some(program) = &program {
        key("build", program.build.as_slice());
        key("operator", std::slice::from_ref(&program.command));
    }
    key("manifests", &paths(&installed.manifests));
    key("deployment", installed.choice.deployment.as_slice());
    key("skip-webhooks", &installed.choice.skipped_webhooks);
    key("crds", &paths(&installed.crds));
    key("role", &paths(&installed.role));
    match &program {
        Some(program) if program.command.contains(program::OWN_FOLDER) => {
            account.write(&Path::new(program::OWN_FOLDER).join(".gitignore"), "*\n")?;
        }
        Some(_) => {}
        None => {
            text.insert_str(0, "# operator: THE COMMAND THAT STARTS IT\n");
            account.doubt(
                "found no program to run: put its command under `operator` in the project file",
            );
        }
    }
    let path = PathBuf::from(Project::FILE_NAMES[0]);
    account.write(&path, &text)?;
    Ok(path)
}

fn write_scenarios(
    repository: &Repository,
    input: &Input,
    no_run: bool,
    account: &mut Account,
) -> Result<(), Problem> {
    let setup = Setup::new(input)?;
    let kinds = samples::find(repository, &setup.definitions, account);
    if kinds.is_empty() {
        return Ok(());
    }
    let has_operator = input.operator.is_some() || setup.project.operator.is_some();
    let obstacle = if no_run || !has_operator {
        Some("it was not run".to_owned())
    } else {
        let built = setup::build(input).err().map(|problem| problem.message);
        built.or_else(|| stories::obstacle(&setup))
    };
    let writer = stories::Writer::new(&setup, obstacle.is_none());
    if let Some(why) = obstacle {
        account.doubt(format!(
            "the scenarios expect nothing of the operator, because {why}\nonce it runs, delete them and run `understudy init` again"
        ));
    }
    let folder = setup.project.scenarios.iter().find(|path| !path.is_file());
    let folder = folder.cloned().unwrap_or(DEFAULT_FOLDER.into());
    for samples in &kinds {
        writer.write(samples, kinds.len() == 1, &folder, account)?;
    }
    Ok(())
}

/// Text as a YAML scalar, also within brackets.
fn scalar(text: &str) -> String {
    let reads_back = |document: String| {
        let nodes = understudy_yaml::parse(&document).unwrap_or_default();
        nodes.first().map(understudy_yaml::Node::to_json) == Some([text].into())
    };
    if reads_back(format!("[{text}]")) && reads_back(format!("- {text}")) {
        text.into()
    } else {
        Value::from(text).to_string()
    }
}
