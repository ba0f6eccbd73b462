//! Makes one life of a command run as the container of its pod would.

use std::{
    fs, io,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
    process::Command,
    sync::LazyLock,
};

use understudy_supervisor::{Clock, Layout, Mount, Sandbox};

use super::{certificates, environment::Variables};

pub(super) const ACCOUNT_FOLDER: &str = "/var/run/secrets/kubernetes.io/serviceaccount";

/// What a cluster's DNS says of the API's Service. Operators ask it to learn the cluster's domain.
const API_HOSTS: &str =
    "10.96.0.1\tkubernetes.default.svc.cluster.local kubernetes.default.svc kubernetes.default";

/// Variables of a pod that would lead the command away from this machine's programs, or from its
/// cluster.
const NOT_PASSED_ON: [&str; 4] = [
    "PATH",
    "KUBECONFIG",
    "KUBERNETES_SERVICE_HOST",
    "KUBERNETES_SERVICE_PORT",
];

/// What a pod gives one life of the operator.
pub(crate) struct Container {
    pub namespace: String,
    pub(super) arguments: Vec<String>,
    pub(super) variables: Variables,
    pub(super) layout: Layout,
    /// The run's own folder.
    pub(super) folder: PathBuf,
}

/// How a pod reaches its cluster.
pub(crate) struct Credentials<'a> {
    /// A loopback port that speaks TLS.
    pub port: u16,
    pub token: &'a str,
}

/// Why commands cannot have files of their own on this machine, if they cannot.
pub(crate) fn sandbox_obstacle() -> Option<&'static str> {
    static OBSTACLE: LazyLock<Option<String>> = LazyLock::new(|| {
        let stage = tempfile::tempdir().ok()?;
        let layout = Layout {
            hostname: "probe".into(),
            stage: stage.path().canonicalize().ok()?,
            ..Layout::default()
        };
        Sandbox::open(&layout, None)
            .err()
            .map(|why| why.to_string())
    });
    OBSTACLE.as_deref()
}

impl Container {
    /// Gives a shell the pod's environment and files. Returns the script to run in place of
    /// `command`, and the sandbox, which must last as long as the life.
    pub fn apply(
        &self,
        shell: &mut Command,
        command: &str,
        credentials: &Credentials<'_>,
        clock: Option<&Clock>,
    ) -> io::Result<(String, Option<Sandbox>)> {
        let is_enclosed = sandbox_obstacle().is_none();
        let place = |text: &String| {
            if is_enclosed {
                text.clone()
            } else {
                self.relocated(text)
            }
        };
        shell.env("HOSTNAME", &self.layout.hostname);
        for (name, value) in &self.variables {
            if !NOT_PASSED_ON.contains(&name.as_str()) {
                shell.env(name, place(value));
            }
        }
        let script = script(command, self.arguments.iter().map(place));
        if !is_enclosed {
            shell.env("TMPDIR", self.temporary_folder()?);
            return Ok((script, None));
        }
        let port = credentials.port.to_string();
        shell.envs([
            ("KUBERNETES_SERVICE_HOST", "127.0.0.1"),
            ("KUBERNETES_SERVICE_PORT", &port),
            ("KUBERNETES_SERVICE_PORT_HTTPS", &port),
        ]);
        // A pod's temporary folder is `/tmp`, where controller-runtime looks for its certificate.
        if !self.variables.contains_key("TMPDIR") {
            shell.env_remove("TMPDIR");
        }
        let mut layout = self.layout.clone();
        layout.mounts.extend(self.kubelet_files(credentials)?);
        let sandbox = Sandbox::open(&layout, clock).map_err(io::Error::other)?;
        sandbox.enclose(shell)?;
        Ok((script, Some(sandbox)))
    }

    /// Writes the files that the kubelet gives every pod.
    fn kubelet_files(&self, credentials: &Credentials<'_>) -> io::Result<[Mount; 2]> {
        let account = self.folder.join("account");
        fs::create_dir_all(&account)?;
        fs::write(account.join("token"), credentials.token)?;
        fs::write(
            account.join("ca.crt"),
            certificates::authority_pem().map_err(io::Error::other)?,
        )?;
        fs::write(account.join("namespace"), &self.namespace)?;
        let hosts = self.folder.join("hosts");
        let known = fs::read_to_string("/etc/hosts").unwrap_or_default();
        let name = &self.layout.hostname;
        fs::write(&hosts, format!("{known}\n127.0.0.1\t{name}\n{API_HOSTS}\n"))?;
        let files = [(account, ACCOUNT_FOLDER), (hosts, "/etc/hosts")];
        Ok(files.map(|(source, target)| Mount {
            source,
            target: target.into(),
            is_read_only: true,
        }))
    }

    /// Without a sandbox: a value, or the value of a `--flag=`, with the path of a volume replaced
    /// by where that volume is.
    fn relocated(&self, text: &str) -> String {
        let start = text.find("=/").map_or(0, |equals| equals + 1);
        let (flag, path) = text.split_at(start);
        let mounts = self.layout.mounts.iter();
        let within = mounts.filter_map(|mount| {
            let rest = Path::new(path).strip_prefix(&mount.target).ok()?;
            Some((&mount.target, mount.source.join(rest)))
        });
        within.max().map_or(text.to_owned(), |(_, path)| {
            format!("{flag}{}", path.components().as_path().display())
        })
    }

    /// Without a sandbox: a folder to stand for `/tmp`, with links to the volumes below that.
    fn temporary_folder(&self) -> io::Result<PathBuf> {
        let folder = self.folder.join("tmp");
        let _ = fs::remove_dir_all(&folder);
        fs::create_dir(&folder)?;
        for mount in &self.layout.mounts {
            if let Ok(below) = mount.target.strip_prefix("/tmp") {
                let link = folder.join(below);
                fs::create_dir_all(link.parent().unwrap_or(&folder))?;
                // One volume may lie within another.
                let _ = symlink(&mount.source, link);
            }
        }
        Ok(folder)
    }
}

/// A script in which `"$@"` are the pod's arguments. They follow a command that has none.
fn script(command: &str, arguments: impl Iterator<Item = String>) -> String {
    let quoted: String = arguments
        .map(|word| format!(" '{}'", word.replace('\'', r"'\''")))
        .collect();
    let command = command.trim();
    let words = shlex::split(&command.replace([';', '\n'], " ; ")).unwrap_or_default();
    let last = words.rsplit(|word| word == ";" || word == "&&").next();
    let last = last.unwrap_or_default();
    let tail = match program_length(last) {
        Some(length) if length == last.len() && last.ends_with(&["--".into()]) => r#" "$@""#,
        Some(length) if length == last.len() && last.starts_with(&["cargo".into()]) => {
            r#" -- "$@""#
        }
        Some(length) if length == last.len() => r#" "$@""#,
        _ => "",
    };
    format!("set --{quoted}; {command}{tail}")
}

/// How many words of a command name the program, with its interpreter. It has no answer for a
/// script that is written out, as after `sh -c`.
pub(super) fn program_length(words: &[String]) -> Option<usize> {
    let is_prefix = |word: &&String| {
        let name = word.split_once('=').map(|(name, _)| name);
        let is_name = |name: &str| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        ["exec", "env"].contains(&word.as_str()) || name.is_some_and(is_name)
    };
    let start = words.iter().take_while(is_prefix).count();
    let (first, rest) = words[start..].split_first()?;
    let name = first.rsplit('/').next().unwrap_or_default();
    let name = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    let is_value = |word: &String| !word.starts_with('-');
    let own = match name {
        "sh" | "bash" | "python" | "node" | "ruby" | "perl" | "java" | "dotnet" => {
            let script = rest.iter().position(is_value)?;
            let is_written_out = |flag: &String| flag.len() <= 5 && flag.ends_with(['c', 'e']);
            if rest[..script].iter().any(is_written_out) {
                return None;
            }
            script + 1
        }
        "go" => rest.iter().skip(1).position(is_value)? + 2,
        "cargo" => (rest.iter().position(|word| word == "--")).map_or(rest.len(), |at| at + 1),
        _ => 0,
    };
    Some(start + 1 + own)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_command_without_arguments_gets_those_of_the_pod() {
        let tail = |command: &str| {
            let script = script(command, ["--a=it's".to_owned()].into_iter());
            let start = format!(r"set -- '--a=it'\''s'; {command}");
            script.strip_prefix(&start).unwrap().to_owned()
        };
        for command in [
            "./manager",
            "cd 'a b' || exit; LOG=1 exec bin/manager",
            "python3.12 -u operator.py",
            "python -m operator",
            "java -Xmx1g -jar operator.jar",
            "go run ./cmd",
            "cargo run --bin operator --",
        ] {
            assert_eq!(tail(command), r#" "$@""#, "{command}");
        }
        assert_eq!(tail("cargo run --release"), r#" -- "$@""#);
        for command in [
            "./manager --leader-elect=false",
            r#"./manager "$@" --verbose"#,
            "kopf run handlers.py",
            "python3 operator.py --fast",
            "sh -c manager",
            "./manager | tee",
            "./manager;",
        ] {
            assert_eq!(tail(command), "", "{command}");
        }
    }

    #[test]
    fn without_a_sandbox_paths_lead_to_where_the_volumes_are() {
        let mount = |source: &str, target: &str| Mount {
            source: source.into(),
            target: target.into(),
            is_read_only: true,
        };
        let container = Container {
            namespace: String::new(),
            arguments: Vec::new(),
            variables: Variables::new(),
            layout: Layout {
                mounts: vec![mount("/run/a", "/etc/app"), mount("/run/b", "/etc/app/tls")],
                ..Layout::default()
            },
            folder: PathBuf::new(),
        };
        for (given, moved) in [
            ("--config=/etc/app/a.yaml", "--config=/run/a/a.yaml"),
            ("/etc/app/tls", "/run/b"),
            ("/etc/apple", "/etc/apple"),
        ] {
            assert_eq!(container.relocated(given), moved);
        }
    }
}
