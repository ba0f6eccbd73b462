//! A real etcd member.

use std::path::{Path, PathBuf};
use std::process::Command;

use super::{Process, eventually, free_ports, output, provided};

pub struct Etcd {
    pub name: String,
    pub client_url: String,
    pub peer_url: String,
}

impl Etcd {
    /// What `etcdctl get --prefix /fruit/` prints for the data of a [`snapshot`](Self::snapshot).
    pub const SNAPSHOT_KEYS: &str = "/fruit/apple\nred\n/fruit/lime\ngreen\n";

    /// Saves the snapshot of a small etcd in `folder`.
    pub fn snapshot(folder: &Path) -> PathBuf {
        let etcd = Self::new("source", "http");
        let path = folder.join("snapshot");
        let _process = etcd.start(&[], &[]);
        etcd.ctl(&["put", "/fruit/apple", "red"]);
        etcd.ctl(&["put", "/fruit/lime", "green"]);
        etcd.ctl(&["snapshot", "save", path.to_str().unwrap()]);
        path
    }

    /// Picks its ports. `scheme` is that of the client URL.
    pub fn new(name: &str, scheme: &str) -> Self {
        let [client, peer] = free_ports();
        let (client_url, peer_url) = (
            format!("{scheme}://127.0.0.1:{client}"),
            format!("http://127.0.0.1:{peer}"),
        );
        Self {
            name: name.into(),
            client_url,
            peer_url,
        }
    }

    /// Starts a cluster, or joins that of `others`.
    pub fn start(&self, others: &[&Self], flags: &[String]) -> Process {
        let peers: Vec<_> = others
            .iter()
            .chain([&self])
            .map(|it| format!("{}={}", it.name, it.peer_url))
            .collect();
        let mut command = Self::program("etcd");
        command
            .args(["--name", &self.name, "--initial-cluster", &peers.join(",")])
            .args(flags);
        command.args([
            "--initial-cluster-state",
            if others.is_empty() { "new" } else { "existing" },
        ]);
        command.args([
            "--listen-peer-urls",
            &self.peer_url,
            "--initial-advertise-peer-urls",
            &self.peer_url,
        ]);
        command.args([
            "--listen-client-urls",
            &self.client_url,
            "--advertise-client-urls",
            &self.client_url,
        ]);
        Process::start(&mut command, tempfile::tempdir().unwrap())
    }

    /// Runs `etcdctl`, once the member is healthy.
    #[track_caller]
    pub fn ctl(&self, arguments: &[&str]) -> String {
        let run = |arguments| {
            output(
                Self::program("etcdctl")
                    .arg("--endpoints")
                    .arg(&self.client_url)
                    .args(arguments),
                "",
            )
        };
        eventually("etcd is healthy", || {
            run(&["endpoint", "health"][..]).is_ok()
        });
        run(arguments).unwrap()
    }

    /// As in `3.4.16`.
    pub fn version() -> String {
        output(Self::program("etcd").arg("--version"), "")
            .unwrap()
            .split_whitespace()
            .nth(2)
            .unwrap()
            .into()
    }

    /// One of etcd's programs. The control plane may have an etcd of another version on the path.
    pub fn program(name: &str) -> Command {
        Command::new(format!("{}/{name}", provided("BACKENDS_BIN")))
    }
}
