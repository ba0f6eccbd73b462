//! The operator's binary, under the shipped role.

use std::process::Command;

use super::{Cluster, Process, eventually, free_ports, output, provided};

pub struct Operator {
    pub process: Process,
    health_port: u16,
    /// Where it serves backups, as `host:port`.
    pub backup_address: String,
}

impl Operator {
    /// Starts it on the cluster's namespace, with every log level on, and waits until it is ready.
    pub fn start(cluster: &Cluster, arguments: &[&str]) -> Self {
        let (folder, [health_port, backup_port]) = (tempfile::tempdir().unwrap(), free_ports());
        let kubeconfig = folder.path().join("kubeconfig");
        std::fs::write(&kubeconfig, cluster.operator_kubeconfig().to_string()).unwrap();
        let backup_address = format!("127.0.0.1:{backup_port}");
        let mut command = Command::new(provided("BACKENDS_OPERATOR"));
        command
            .env("KUBECONFIG", kubeconfig)
            .env("RUST_LOG", "debug")
            .args(arguments);
        command.args([
            "--namespaces",
            &cluster.namespace,
            "--backup-address",
            &backup_address,
        ]);
        command.args(["--health-address", &format!("127.0.0.1:{health_port}")]);
        let operator = Self {
            process: Process::start(&mut command, folder),
            health_port,
            backup_address,
        };
        eventually("the operator is ready", || operator.page("/readyz").is_ok());
        operator
    }

    pub fn page(&self, path: &str) -> Result<String, String> {
        output(
            Command::new("curl").args([
                "-fsS",
                "--noproxy",
                "*",
                &format!("http://127.0.0.1:{}{path}", self.health_port),
            ]),
            "",
        )
    }

    pub fn leads(&self) -> bool {
        self.page("/metrics")
            .unwrap()
            .contains("\nunderstudy_leader 1\n")
    }
}
