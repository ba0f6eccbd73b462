//! Works out how the operator is built and started.

use std::{
    cmp::Reverse,
    env,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use serde_json::Value;
use understudy_apiserver::internal::json::{items, text};
use understudy_harness::internal::report::shell_word;

use super::{
    Account, Installed,
    repository::{Repository, is_aside, read},
};

/// Where a Go operator is built to, so that no file of the project is replaced.
pub const OWN_FOLDER: &str = ".understudy";

pub struct Program {
    pub build: Option<String>,
    pub command: String,
}

impl Program {
    pub fn given(command: &str) -> Self {
        Self {
            build: None,
            command: command.to_owned(),
        }
    }

    pub fn find(
        repository: &Repository,
        installed: &Installed,
        account: &mut Account,
    ) -> Option<Self> {
        let mut search = Search {
            repository,
            installed,
            account,
        };
        sdk_plugin()
            .or_else(|| search.go())
            .or_else(|| search.cargo())
            .or_else(|| search.kopf())
    }
}

/// The Operator SDK's own programs, which run a project's playbooks or charts.
fn sdk_plugin() -> Option<Program> {
    let project = read("PROJECT");
    let plugins = ["ansible", "helm"].into_iter();
    let mut used =
        plugins.filter(|name| project.contains(&format!("{name}.sdk.operatorframework.io")));
    let name = used.next().filter(|_| !Path::new("go.mod").exists())?;
    Some(Program::given(&format!(r#"{name}-operator run "$@""#)))
}

struct Search<'a> {
    repository: &'a Repository,
    installed: &'a Installed,
    account: &'a mut Account,
}

impl Search<'_> {
    /// The likeliest of some named programs. Says so if another is as likely.
    fn choose<T>(&mut self, mut programs: Vec<(String, T)>) -> Option<(String, T)> {
        let rank = |name: &str| {
            let mut hints = self.installed.program_names.iter();
            let hint = hints.position(|hint| hint == name);
            (
                hint.unwrap_or(usize::MAX),
                Reverse(self.repository.likeness(name)),
            )
        };
        programs.sort_by_key(|(name, _)| rank(name));
        if let [(first, _), (second, _), ..] = &programs[..]
            && rank(first) == rank(second)
        {
            self.account.doubt(format!(
                "took the program `{first}` for the operator, but it may be `{second}`: see `build` and `operator`"
            ));
        }
        programs.into_iter().next()
    }

    fn go(&mut self) -> Option<Program> {
        if !Path::new("go.mod").exists() && !Path::new("PROJECT").exists() {
            return None;
        }
        let has_go = env::split_paths(&env::var_os("PATH").unwrap_or_default())
            .any(|folder| folder.join("go").is_file());
        if !has_go && Path::new("bin/manager").is_file() {
            return Some(Program::given("bin/manager"));
        }
        let mains = self.repository.containing("go", "\nfunc main()");
        let mut folders: Vec<_> = (mains.filter(|path| !is_aside(path)))
            .filter_map(Path::parent)
            .collect();
        folders.dedup();
        // Kubebuilder keeps the manager at the top, or in `cmd` itself.
        let is_scaffolded =
            |folder: &&&Path| ["", "cmd"].iter().any(|at| **folder == Path::new(at));
        let scaffolded = folders.iter().find(is_scaffolded).copied();
        let folder = scaffolded.or_else(|| {
            let named = folders.iter().map(|folder| (file_name(folder), *folder));
            self.choose(named.collect()).map(|(_, folder)| folder)
        })?;
        let package: PathBuf = Path::new(".").join(folder).components().collect();
        let package = shell_word(&package.to_string_lossy());
        // Without manifests there is no certificate, and Kubebuilder's code then needs this.
        let needs_switch = self.installed.manifests.is_empty()
            && read(folder.join("main.go")).contains("ENABLE_WEBHOOKS");
        let switch = if needs_switch {
            "ENABLE_WEBHOOKS=false "
        } else {
            ""
        };
        Some(Program {
            build: Some(format!("go build -o {OWN_FOLDER}/operator {package}")),
            command: format!("{switch}{OWN_FOLDER}/operator"),
        })
    }

    fn cargo(&mut self) -> Option<Program> {
        if !Path::new("Cargo.toml").exists() {
            return None;
        }
        let metadata = match cargo_metadata() {
            Ok(metadata) => metadata,
            Err(why) => {
                self.account
                    .doubt(format!("cargo cannot read Cargo.toml: {why}"));
                return None;
            }
        };
        let packages = items(&metadata["packages"]);
        let uses_kube = |package: &Value| {
            let mut dependencies = items(&package["dependencies"]).iter();
            dependencies.any(|dependency| text(&dependency["name"]).starts_with("kube"))
        };
        let any_uses_kube = packages.iter().any(uses_kube);
        let mut programs = Vec::new();
        for package in packages
            .iter()
            .filter(|one| uses_kube(one) || !any_uses_kube)
        {
            let default = &package["default_run"];
            let targets = items(&package["targets"]).iter().filter(|target| {
                target["kind"][0] == "bin" && (default.is_null() || *default == target["name"])
            });
            programs.extend(
                targets.map(|target| (text(&target["name"]).to_owned(), (package, target))),
            );
        }
        let (name, (package, target)) = self.choose(programs)?;
        let mut build = vec!["cargo", "build", "--bin", &name];
        if packages.len() > 1 {
            build.extend(["--package", text(&package["name"])]);
        }
        for feature in items(&target["required-features"]) {
            build.extend(["--features", text(feature)]);
        }
        let program = Path::new(text(&metadata["target_directory"]))
            .join("debug")
            .join(&name);
        let here = env::current_dir().unwrap_or_default();
        let program = program.strip_prefix(here).unwrap_or(&program);
        Some(Program {
            build: Some(Vec::from_iter(build.into_iter().map(shell_word)).join(" ")),
            command: shell_word(&program.to_string_lossy()),
        })
    }

    fn kopf(&mut self) -> Option<Program> {
        let handlers = self.repository.containing("py", "@kopf.");
        let mut files: Vec<_> = handlers.filter(|path| !is_aside(path)).collect();
        if files.is_empty() {
            return None;
        }
        // The image's own entry point imports the other files, if it names one.
        let dockerfile = read("Dockerfile");
        let starts = dockerfile.lines().filter(|line| line.contains("kopf"));
        let words = starts.flat_map(|line| line.split([' ', '"', ',', '\'']));
        let named: Vec<_> = (words.filter(|word| word.ends_with(".py")))
            .filter_map(|word| {
                let mut all = self.repository.files().filter(|path| !is_aside(path));
                all.find(|path| path.file_name() == Path::new(word).file_name())
            })
            .collect();
        if !named.is_empty() {
            files = named;
        } else if files.len() > 1 {
            self.account
                .doubt("several files have kopf handlers, and all are loaded: see `operator`");
        }
        let mut programs = [".venv/bin/kopf", "venv/bin/kopf"].into_iter();
        let kopf = programs
            .find(|path| Path::new(path).exists())
            .unwrap_or("kopf");
        let files = files.iter().map(|path| {
            let path = path.to_string_lossy();
            let guard = if path.starts_with('-') { "./" } else { "" };
            shell_word(&format!("{guard}{path}"))
        });
        let files = Vec::from_iter(files).join(" ");
        let scope = match &self.installed.namespace {
            Some(namespace) => format!("--namespace {}", shell_word(namespace)),
            None => "--all-namespaces".to_owned(),
        };
        Some(Program::given(&format!(
            "{kopf} run --standalone {scope} {files}"
        )))
    }
}

fn file_name(path: &Path) -> String {
    path.file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned()
}

fn cargo_metadata() -> Result<Value, String> {
    let mut cargo = Command::new("cargo");
    cargo.args(["metadata", "--no-deps", "--offline", "--format-version=1"]);
    let output = cargo.stdin(Stdio::null()).output();
    let output = output.map_err(|error| error.to_string())?;
    serde_json::from_slice(&output.stdout)
        .map_err(|_| String::from_utf8_lossy(&output.stderr).trim().to_owned())
}
