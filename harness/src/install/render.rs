//! Turns a kustomization or a Helm chart into manifests, with the user's own tools.

use std::{
    env,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use crate::{model::Location, scenario::Problem};

const KUSTOMIZATIONS: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

/// What a folder's tool prints, if the folder is a kustomization or a chart.
pub(super) fn render(path: &Path) -> Result<Option<String>, Problem> {
    let problem = |message| Problem::new(&Location::file(""), message);
    let mut command = match command(path) {
        None => return Ok(None),
        Some(Ok(command)) => command,
        Some(Err(tools)) => {
            let message = format!("{} needs {tools} on PATH", path.display());
            return Err(problem(message)
                .help("install it, or give `--manifests` a file with the rendered objects"));
        }
    };
    let tool = Path::new(command.get_program()).file_name();
    let tool = tool.unwrap_or_default().to_string_lossy().into_owned();
    let failed = |why: &str| problem(format!("{tool} cannot render {}: {why}", path.display()));
    let output = command.stdin(Stdio::null()).output();
    let output = output.map_err(|error| failed(&error.to_string()))?;
    if !output.status.success() {
        return Err(failed(String::from_utf8_lossy(&output.stderr).trim()));
    }
    Ok(Some(String::from_utf8_lossy(&output.stdout).into_owned()))
}

/// The command that renders a folder. The error names the tools that would do.
fn command(path: &Path) -> Option<Result<Command, &'static str>> {
    // Neither tool must take the path for a flag or for a repository.
    let folder = Path::new(".").join(path);
    let with = |tool: &str, arguments: &[&str]| {
        let mut command = Command::new(on_path(tool)?);
        command.args(arguments).arg(&folder);
        Some(command)
    };
    if path.join("Chart.yaml").is_file() {
        let chart = std::fs::read_to_string(path.join("Chart.yaml")).unwrap_or_default();
        let chart = understudy_yaml::parse(&chart).unwrap_or_default();
        let name = chart.first().and_then(|chart| chart.get("name")?.as_str());
        let name = format!("--name-template={}", name.unwrap_or("operator"));
        let flags = [
            "--include-crds",
            "--namespace=default",
            "--kube-version=1.34",
        ];
        let arguments = [&["template", &name][..], &flags].concat();
        Some(with("helm", &arguments).ok_or("`helm`"))
    } else if KUSTOMIZATIONS.iter().any(|name| path.join(name).is_file()) {
        let command = with("kustomize", &["build"]).or_else(|| with("kubectl", &["kustomize"]));
        Some(command.ok_or("`kustomize` or `kubectl`"))
    } else {
        None
    }
}

fn on_path(tool: &str) -> Option<PathBuf> {
    env::split_paths(&env::var_os("PATH")?)
        .map(|folder| folder.join(tool))
        .find(|path| path.is_file())
}
