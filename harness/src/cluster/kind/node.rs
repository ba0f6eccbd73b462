//! Takes a started container to a cluster that is ready.

use std::time::Duration;

use kube::config::Kubeconfig;
use testcontainers::{
    ContainerAsync, GenericImage,
    bollard::Docker,
    core::{ExecCommand, IntoContainerPort},
};
use tokio::time::Instant;

use super::{
    API_PORT,
    config::{documents, kubeadm_config, network_manifest},
};
use crate::cluster::kubeconfig::causes;

const KUBECTL: &str = "kubectl --kubeconfig=/etc/kubernetes/admin.conf";
const BOOT: Duration = Duration::from_secs(60);
const READINESS: &str = "--timeout=5m";

pub(super) struct Node {
    pub container: ContainerAsync<GenericImage>,
    pub has_kubelet: bool,
}

impl Node {
    /// Runs a shell script with `$1`, and returns what it printed.
    async fn run(&self, script: &str, argument: &str) -> Result<String, String> {
        let describe = |error| causes(&error);
        let command =
            ExecCommand::new(["sh", "-c", &format!("exec 2>&1; {script}"), "sh", argument]);
        let mut result = self.container.exec(command).await.map_err(describe)?;
        let output =
            String::from_utf8_lossy(&result.stdout_to_vec().await.map_err(describe)?).into_owned();
        let status = loop {
            match result.exit_code().await.map_err(describe)? {
                Some(status) => break status,
                None => tokio::time::sleep(Duration::from_millis(20)).await,
            }
        };
        let lines: Vec<_> = output.lines().collect();
        let tail = lines[lines.len().saturating_sub(20)..].join("\n");
        if status == 0 {
            Ok(output)
        } else {
            Err(format!("`{script}` exited with status {status}:\n{tail}"))
        }
    }

    /// Waits until the node has booted, without an `exec`: one before systemd has arranged its
    /// cgroups would break them.
    ///
    /// kind reads systemd's progress from a terminal, which testcontainers cannot attach. That
    /// containerd runs tells the same.
    pub async fn await_boot(&self, docker: &Docker) -> Result<(), String> {
        let container = &self.container;
        let deadline = Instant::now() + BOOT;
        let mut log = String::new();
        while Instant::now() < deadline && container.is_running().await.unwrap_or_default() {
            let table = docker
                .top_processes(container.id(), None)
                .await
                .ok()
                .and_then(|top| top.processes);
            if !self.has_kubelet
                || table
                    .iter()
                    .flatten()
                    .flatten()
                    .any(|cell| cell.ends_with("/containerd"))
            {
                return Ok(());
            }
            log = String::from_utf8_lossy(&container.stderr_to_vec().await.unwrap_or_default())
                .into_owned();
            tokio::time::sleep(Duration::from_millis(200)).await;
        }
        Err(format!("it does not boot as a kind node does\n{log}")
            .trim_end()
            .to_owned())
    }

    /// Runs `kubeadm init`, waits until the cluster is ready, and returns the administrator's
    /// kubeconfig.
    pub async fn set_up(&self, name: &str) -> Result<Kubeconfig, String> {
        let version = self.run("cat /kind/version", "").await?;
        let addresses = self.run("hostname -i", "").await?;
        let address = addresses
            .split_whitespace()
            .find(|it| it.contains('.'))
            .ok_or("it has no IPv4 address")?;
        let config = documents(&kubeadm_config(
            name,
            version.trim(),
            address,
            self.has_kubelet,
        ));
        self.run(r#"printf %s "$1" >/kind/kubeadm.conf"#, &config)
            .await?;
        self.run(
            "kubeadm init --config=/kind/kubeadm.conf --skip-token-print",
            "",
        )
        .await?;
        if self.has_kubelet {
            self.open_to_pods(address).await?;
        }
        self.run(
            &format!(
                "{KUBECTL} wait --for=create --namespace=default serviceaccount/default {READINESS}"
            ),
            "",
        )
        .await?;

        let admin = self.run("cat /etc/kubernetes/admin.conf", "").await?;
        let mut kubeconfig = Kubeconfig::from_yaml(&admin).map_err(|error| causes(&error))?;
        let port = self
            .container
            .get_host_port_ipv4(API_PORT.tcp())
            .await
            .map_err(|error| causes(&error))?;
        for cluster in kubeconfig
            .clusters
            .iter_mut()
            .filter_map(|named| named.cluster.as_mut())
        {
            cluster.server = Some(format!("https://127.0.0.1:{port}"));
        }
        Ok(kubeconfig)
    }

    /// Untaints the Node, installs the image's network and storage, and waits until the Node is
    /// ready.
    async fn open_to_pods(&self, address: &str) -> Result<(), String> {
        self.run(
            &format!("{KUBECTL} taint nodes --all node-role.kubernetes.io/control-plane-"),
            "",
        )
        .await?;
        self.run(&format!("{KUBECTL} label nodes --all node.kubernetes.io/exclude-from-external-load-balancers-"), "")
            .await?;
        let network = self.run("cat /kind/manifests/default-cni.yaml", "").await?;
        let network = documents(&network_manifest(
            &network,
            &format!("{address}:{API_PORT}"),
        )?);
        self.run(
            &format!(r#"printf %s "$1" | {KUBECTL} create -f -"#),
            &network,
        )
        .await?;
        self.run(
            &format!("{KUBECTL} apply -f /kind/manifests/default-storage.yaml"),
            "",
        )
        .await?;
        self.run(
            &format!("{KUBECTL} wait --for=condition=Ready nodes --all {READINESS}"),
            "",
        )
        .await
        .map(drop)
    }
}
