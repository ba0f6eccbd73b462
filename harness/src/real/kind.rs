//! A one-node cluster in a container, made from a kind node image by the steps that `kind create cluster` takes.

use std::{sync::Arc, time::Duration};

use kube::config::Kubeconfig;
use serde_json::{Value, json};
use testcontainers::{
    ContainerAsync, GenericImage, ImageExt,
    bollard::{
        Docker,
        exec::{CreateExecOptions, StartExecResults},
        models::{HostConfig, PortBinding},
        query_parameters::RemoveContainerOptionsBuilder,
    },
    core::{CgroupnsMode, ExecCommand, IntoContainerPort, client::docker_client_instance},
    runners::AsyncRunner,
};
use tokio::{sync::Mutex, time::Instant};
use understudy_apiserver::yaml;

use super::{
    causes,
    io::{unique_name, wait_for},
    undo::{self, INTERRUPTED, Undo},
};

pub(super) const DEFAULT_IMAGE: &str = "kindest/node:v1.34.3";
const API_PORT: u16 = 6443;
const POD_SUBNET: &str = "10.244.0.0/16";
const KUBECTL: &str = "kubectl --kubeconfig=/etc/kubernetes/admin.conf";
const BOOT: Duration = Duration::from_secs(60);
const READINESS: Duration = Duration::from_secs(300);

/// Halts the node when its standard input closes, as it does however this process ends. Docker then removes it.
const LIFELINE: &str = "cat >/dev/null; systemctl --force --force halt || kill -s TERM 1";

/// What must last as long as the cluster.
#[derive(Default)]
struct Held {
    node: Option<Arc<Node>>,
    lifeline: Option<StartExecResults>,
}

struct Node(ContainerAsync<GenericImage>);

/// Returns the cluster's administrator kubeconfig, and what removes its container.
pub(super) fn start(image: &str) -> Result<(Kubeconfig, Undo), String> {
    let docker = wait_for(async {
        let docker = docker_client_instance().await.ok()?;
        tokio::time::timeout(Duration::from_secs(10), docker.ping()).await.ok()?.ok().map(|_| docker)
    });
    let docker = docker.ok_or("a kind cluster needs Docker, and no Docker engine answers: start it, or set DOCKER_HOST")?;
    let (name, held) = (format!("understudy-{}", unique_name()), Arc::<Mutex<Held>>::default());
    let removal = remove(docker.clone(), name.clone(), held.clone());
    let undo = Undo::new(move || wait_for(removal))?;
    let image = image.to_owned();
    let kubeconfig = wait_for(async move {
        let node = launch(&image, &name, &held).await?;
        node.await_boot().await?;
        let lifeline = attach_lifeline(&docker, &name).await.map_err(|error| causes(&error))?;
        held.lock().await.lifeline = Some(lifeline);
        node.set_up(&name).await.map_err(|cause| format!("kind did not start from {image}: {cause}"))
    })?;
    Ok((kubeconfig, undo))
}

/// By name, since a container that was made but did not start has no handle.
async fn remove(docker: Docker, name: String, held: Arc<Mutex<Held>>) {
    let mut held = held.lock().await;
    let options = RemoveContainerOptionsBuilder::new().force(true).v(true).build();
    let _ = docker.remove_container(&name, Some(options)).await;
    // The engine may be removing it by itself already.
    let deadline = Instant::now() + BOOT;
    while docker.inspect_container(&name, None).await.is_ok() && Instant::now() < deadline {
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    *held = Held::default();
}

async fn launch(image: &str, name: &str, held: &Mutex<Held>) -> Result<Arc<Node>, String> {
    let tagged = image.rsplit_once(':').filter(|(_, tag)| !tag.contains('/'));
    let (repository, tag) = tagged.unwrap_or((image, "latest"));
    let request = GenericImage::new(repository, tag)
        .with_exposed_port(API_PORT.tcp())
        .with_container_name(name)
        .with_hostname(name)
        .with_label("understudy.dev/cluster", name)
        .with_privileged(true)
        .with_security_opt("seccomp=unconfined")
        .with_security_opt("apparmor=unconfined")
        .with_cgroupns_mode(CgroupnsMode::Private)
        .with_env_var("KUBECONFIG", "/etc/kubernetes/admin.conf")
        .with_host_config_modifier(configure_host);
    // The removal waits for this lock, so it cannot come between the container's making and its start.
    let mut held = held.lock().await;
    if undo::is_stopping() {
        return Err(INTERRUPTED.into());
    }
    let container = request.start().await.map_err(|error| format!("kind cannot start {image}: {}", causes(&error)))?;
    Ok(held.node.insert(Arc::new(Node(container))).clone())
}

fn configure_host(host: &mut HostConfig) {
    let loopback = PortBinding { host_ip: Some("127.0.0.1".into()), host_port: None };
    host.port_bindings = Some([(format!("{API_PORT}/tcp"), Some(vec![loopback]))].into());
    host.publish_all_ports = Some(false);
    host.tmpfs = Some([("/tmp".into(), String::new()), ("/run".into(), String::new())].into());
    host.binds = Some(vec!["/var".into(), "/lib/modules:/lib/modules:ro".into()]);
    host.init = Some(false);
    host.auto_remove = Some(true);
}

async fn attach_lifeline(docker: &Docker, name: &str) -> Result<StartExecResults, testcontainers::bollard::errors::Error> {
    let command = Some(vec!["sh", "-c", LIFELINE]);
    let options = CreateExecOptions { attach_stdin: Some(true), attach_stdout: Some(true), cmd: command, ..Default::default() };
    docker.start_exec(&docker.create_exec(name, options).await?.id, None).await
}

impl Node {
    /// Runs a shell script with `$1`, and returns what it printed.
    async fn run(&self, script: &str, argument: &str) -> Result<String, String> {
        let describe = |error| causes(&error);
        let command = ExecCommand::new(["sh", "-c", &format!("exec 2>&1; {script}"), "sh", argument]);
        let mut result = self.0.exec(command).await.map_err(describe)?;
        let output = String::from_utf8_lossy(&result.stdout_to_vec().await.map_err(describe)?).into_owned();
        let status = loop {
            match result.exit_code().await.map_err(describe)? {
                Some(status) => break status,
                None => tokio::time::sleep(Duration::from_millis(20)).await,
            }
        };
        let lines: Vec<_> = output.lines().collect();
        let tail = lines[lines.len().saturating_sub(20)..].join("\n");
        if status == 0 { Ok(output) } else { Err(format!("`{script}` exited with status {status}:\n{tail}")) }
    }

    /// On cgroup v2, an `exec` before systemd has arranged its cgroups would break them. So this reads the log.
    async fn await_boot(&self) -> Result<(), String> {
        let deadline = Instant::now() + BOOT;
        let mut log = String::new();
        while Instant::now() < deadline && self.0.is_running().await.unwrap_or_default() {
            let (out, err) = (self.0.stdout_to_vec().await, self.0.stderr_to_vec().await);
            log = String::from_utf8_lossy(&[out.unwrap_or_default(), err.unwrap_or_default()].concat()).into_owned();
            if log.contains("detected cgroup v1") || log.contains("Multi-User System") {
                return Ok(());
            }
            tokio::time::sleep(Duration::from_millis(200)).await;
        }
        Err(format!("the container did not boot as a kind node does. It printed:\n{log}"))
    }

    async fn set_up(&self, name: &str) -> Result<Kubeconfig, String> {
        let version = self.run("cat /kind/version", "").await?;
        let address = self.0.get_bridge_ip_address().await.map_err(|error| causes(&error))?.to_string();
        let config = documents(&kubeadm_config(name, version.trim(), &address));
        self.run(r#"printf %s "$1" >/kind/kubeadm.conf"#, &config).await?;
        self.run("kubeadm init --config=/kind/kubeadm.conf --skip-token-print", "").await?;
        self.run(&format!("{KUBECTL} taint nodes --all node-role.kubernetes.io/control-plane-"), "").await?;
        let network = self.run("cat /kind/manifests/default-cni.yaml", "").await?;
        let network = documents(&network_manifest(&network, &format!("{address}:{API_PORT}"))?);
        self.run(&format!(r#"printf %s "$1" | {KUBECTL} create -f -"#), &network).await?;
        self.run(&format!("{KUBECTL} apply -f /kind/manifests/default-storage.yaml"), "").await?;
        let seconds = READINESS.as_secs();
        self.run(&format!("{KUBECTL} wait --for=condition=Ready nodes --all --timeout={seconds}s"), "").await?;
        let account = "--for=create --namespace=default serviceaccount/default";
        self.run(&format!("{KUBECTL} wait {account} --timeout={seconds}s"), "").await?;

        let admin = self.run("cat /etc/kubernetes/admin.conf", "").await?;
        let mut kubeconfig = Kubeconfig::from_yaml(&admin).map_err(|error| causes(&error))?;
        let port = self.0.get_host_port_ipv4(API_PORT.tcp()).await.map_err(|error| causes(&error))?;
        for cluster in kubeconfig.clusters.iter_mut().filter_map(|named| named.cluster.as_mut()) {
            cluster.server = Some(format!("https://127.0.0.1:{port}"));
        }
        Ok(kubeconfig)
    }
}

fn documents(objects: &[Value]) -> String {
    objects.iter().map(|object| format!("---\n{object:#}\n")).collect()
}

/// For Kubernetes 1.31 and later. Preflight checks are skipped because they would pull images that the node has.
fn kubeadm_config(name: &str, version: &str, address: &str) -> [Value; 4] {
    [
        json!({
            "apiVersion": "kubeadm.k8s.io/v1beta4", "kind": "ClusterConfiguration",
            "kubernetesVersion": version, "clusterName": name, "controlPlaneEndpoint": format!("{address}:{API_PORT}"),
            "apiServer": {"certSANs": ["localhost", "127.0.0.1"]},
            "networking": {"podSubnet": POD_SUBNET, "serviceSubnet": "10.96.0.0/16"},
        }),
        json!({
            "apiVersion": "kubeadm.k8s.io/v1beta4", "kind": "InitConfiguration", "skipPhases": ["preflight"],
            "localAPIEndpoint": {"advertiseAddress": address, "bindPort": API_PORT},
            "nodeRegistration": {
                "criSocket": "unix:///run/containerd/containerd.sock",
                "kubeletExtraArgs": [{"name": "node-ip", "value": address}],
            },
        }),
        json!({
            "apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration",
            "cgroupDriver": "systemd", "cgroupRoot": "/kubelet", "failSwapOn": false,
            // The disk is the host's, which the kubelet should not try to free.
            "imageGCHighThresholdPercent": 100,
            "evictionHard": {"nodefs.available": "0%", "nodefs.inodesFree": "0%", "imagefs.available": "0%"},
        }),
        json!({
            "apiVersion": "kubeproxy.config.k8s.io/v1alpha1", "kind": "KubeProxyConfiguration",
            "mode": "iptables", "iptables": {"minSyncPeriod": "1s"},
            // The size of the connection table is shared with the host.
            "conntrack": {"maxPerCore": 0},
        }),
    ]
}

/// The image's network plug-in, with the two blanks that kind fills in.
fn network_manifest(template: &str, endpoint: &str) -> Result<Vec<Value>, String> {
    let text = template.replace("{{ .PodSubnet }}", POD_SUBNET).replace("{{.PodSubnet}}", POD_SUBNET);
    let nodes = yaml::parse(&text).map_err(|error| format!("the image's network manifest is unreadable: {error}"))?;
    let mut objects: Vec<_> = nodes.iter().map(|node| node.to_json()).filter(Value::is_object).collect();
    let patched = |object: &&mut Value| object["kind"] == "DaemonSet" && text.contains("would you kindly patch this file");
    for set in objects.iter_mut().filter(patched) {
        if let Some(Value::Array(variables)) = set.pointer_mut("/spec/template/spec/containers/0/env") {
            variables.push(json!({"name": "CONTROL_PLANE_ENDPOINT", "value": endpoint}));
        }
    }
    Ok(objects)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_network_manifest_gets_its_subnet_and_endpoint() {
        let template = "# would you kindly patch this file\n---\nkind: DaemonSet\nspec:\n  template:\n    spec:\n      \
                        containers:\n      - env:\n        - name: POD_SUBNET\n          value: {{ .PodSubnet }}\n";
        let objects = network_manifest(template, "172.17.0.2:6443").unwrap();
        assert_eq!(
            objects[0]["spec"]["template"]["spec"]["containers"][0]["env"],
            json!([
                {"name": "POD_SUBNET", "value": POD_SUBNET},
                {"name": "CONTROL_PLANE_ENDPOINT", "value": "172.17.0.2:6443"},
            ])
        );
    }
}
