//! Makes one life of a command run as the container of its pod would.

use std::{
    fs, io,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
    process::Command,
    sync::{Arc, LazyLock, OnceLock},
};

use understudy_supervisor::{Clock, Layout, Mount, Sandbox};

use super::{
    certificates,
    command_line::{script, with_variables},
    environment::Variables,
};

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
    pub(super) sandbox: KeptSandbox,
    /// The run's own folder.
    pub folder: PathBuf,
}

/// A sandbox that is opened by the first life that needs it.
pub(super) type KeptSandbox = Arc<OnceLock<Sandbox>>;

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
    /// `command`. The container must last as long as the life.
    pub fn apply(
        &self,
        shell: &mut Command,
        command: &str,
        credentials: &Credentials<'_>,
        clock: Option<&Clock>,
    ) -> io::Result<String> {
        let is_enclosed = sandbox_obstacle().is_none();
        let port = credentials.port.to_string();
        let service = [
            ("KUBERNETES_SERVICE_HOST", "127.0.0.1"),
            ("KUBERNETES_SERVICE_PORT", &port),
            ("KUBERNETES_SERVICE_PORT_HTTPS", &port),
        ];
        let place = |text: &String| {
            if is_enclosed {
                let expand = |text: String, (name, value): &(&str, &str)| {
                    text.replace(&format!("$({name})"), value)
                };
                service.iter().fold(text.clone(), expand)
            } else {
                self.relocated(text)
            }
        };
        shell.env("HOSTNAME", &self.layout.hostname);
        let mut unusual = Vec::new();
        for (name, value) in &self.variables {
            if !NOT_PASSED_ON.contains(&name.as_str()) {
                shell.env(name, place(value));
            }
            if !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
                unusual.push(format!("{name}={}", place(value)));
            }
        }
        let script = with_variables(script(command, self.arguments.iter().map(place)), &unusual);
        if !is_enclosed {
            shell.env("TMPDIR", self.temporary_folder()?);
            return Ok(script);
        }
        shell.envs(service);
        // A pod's temporary folder is `/tmp`, where controller-runtime looks for its certificate.
        if !self.variables.contains_key("TMPDIR") {
            shell.env_remove("TMPDIR");
        }
        let sandbox = match self.sandbox.get() {
            Some(kept) => kept,
            None => {
                let mut layout = self.layout.clone();
                layout.mounts.extend(self.kubelet_files(credentials)?);
                let sandbox = Sandbox::open(&layout, clock).map_err(io::Error::other)?;
                self.sandbox.get_or_init(|| sandbox)
            }
        };
        sandbox.enclose(shell)?;
        Ok(script)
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

#[cfg(test)]
mod tests {
    use super::*;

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
            sandbox: KeptSandbox::default(),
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
