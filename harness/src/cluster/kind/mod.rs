//! A one-node cluster in a container, made from a kind node image by the steps that
//! `kind create cluster` takes.

mod config;
mod node;

use std::{sync::Arc, time::Duration};

use kube::config::Kubeconfig;
use testcontainers::{
    ContainerRequest, GenericImage, ImageExt,
    bollard::{
        Docker,
        errors::Error as DockerError,
        exec::{CreateExecOptions, StartExecResults},
        models::{HostConfig, PortBinding},
        query_parameters::RemoveContainerOptionsBuilder,
    },
    core::{CgroupnsMode, IntoContainerPort, client::docker_client_instance},
    runners::AsyncRunner,
};
use tokio::{sync::Mutex, time::Instant};

use self::node::Node;
use super::kubeconfig::causes;
use crate::system::{
    io::{unique_name, wait_for, wait_on_a_thread},
    leftovers,
    undo::{self, INTERRUPTED, Undo},
};

pub(super) const DEFAULT_IMAGE: &str = "kindest/node:v1.34.3";
const API_PORT: u16 = 6443;
/// An image on which this label is `none` holds a control plane alone, and runs without privileges.
const KUBELET_LABEL: &str = "understudy.dev/kubelet";
const REMOVAL: Duration = Duration::from_secs(60);

/// Halts the node when its standard input closes, as it does however this process ends. Docker then
/// removes it.
const LIFELINE: &str = "cat >/dev/null; systemctl --force --force halt || kill -s TERM 1";

/// What must last as long as the cluster.
#[derive(Default)]
struct Held {
    node: Option<Arc<Node>>,
    lifeline: Option<StartExecResults>,
}

/// Returns the cluster's administrator kubeconfig, and what removes its container.
pub(super) fn start(image: &str) -> Result<(Kubeconfig, Undo), String> {
    let docker = wait_for(engine()).ok_or(
        "a kind cluster needs Docker, and no Docker engine answers: start it, or set DOCKER_HOST",
    )?;
    eprintln!("starting a kind cluster from {image}");
    let name = format!("understudy-{}", unique_name());
    let held = Arc::<Mutex<Held>>::default();
    let removal = remove(docker.clone(), name.clone(), held.clone());
    let undo = Undo::new(move || wait_for(removal))?;
    leftovers::add(&container_title(&name));
    let kubeconfig = wait_on_a_thread(async || {
        let node = launch(&docker, image, &name, &held).await?;
        node.await_boot(&docker).await?;
        let lifeline = attach_lifeline(&docker, &name)
            .await
            .map_err(|error| causes(&error))?;
        held.lock().await.lifeline = Some(lifeline);
        node.set_up(&name).await
    });
    Ok((
        kubeconfig.map_err(|cause| format!("kind did not start from {image}: {cause}"))?,
        undo,
    ))
}

async fn engine() -> Option<Docker> {
    let docker = docker_client_instance().await.ok()?;
    tokio::time::timeout(Duration::from_secs(10), docker.ping())
        .await
        .ok()?
        .ok()
        .map(|_| docker)
}

fn container_title(name: &str) -> String {
    format!("the Docker container {name}")
}

/// Removes the container by its name, since one that was made but did not start has no handle.
async fn remove(docker: Docker, name: String, held: Arc<Mutex<Held>>) {
    let mut held = held.lock().await;
    let options = RemoveContainerOptionsBuilder::new()
        .force(true)
        .v(true)
        .build();
    let _ = docker.remove_container(&name, Some(options)).await;
    // Docker may already be removing the container by itself.
    let deadline = Instant::now() + REMOVAL;
    loop {
        match docker.inspect_container(&name, None).await {
            Err(DockerError::DockerResponseServerError {
                status_code: 404, ..
            }) => {
                break leftovers::remove(&container_title(&name));
            }
            _ if Instant::now() >= deadline => break leftovers::abandon(&container_title(&name)),
            _ => tokio::time::sleep(Duration::from_millis(100)).await,
        }
    }
    *held = Held::default();
}

async fn launch(
    docker: &Docker,
    image: &str,
    name: &str,
    held: &Mutex<Held>,
) -> Result<Arc<Node>, String> {
    let tagged = image.rsplit_once(':').filter(|(_, tag)| !tag.contains('/'));
    let (repository, tag) = tagged.unwrap_or((image, "latest"));
    let mut request = GenericImage::new(repository, tag)
        .with_exposed_port(API_PORT.tcp())
        .with_container_name(name)
        .with_hostname(name)
        .with_label("understudy.dev/cluster", name)
        .with_env_var("KUBECONFIG", "/etc/kubernetes/admin.conf");
    // The image is pulled before the lock is taken, so that Ctrl-C need not wait for it.
    if docker.inspect_image(image).await.is_err() {
        eprintln!("pulling {image}");
        request = request.pull_image().await.map_err(|error| causes(&error))?;
    }
    let config = docker
        .inspect_image(image)
        .await
        .map_err(|error| causes(&error))?
        .config;
    let has_kubelet = config
        .and_then(|config| config.labels?.remove(KUBELET_LABEL))
        .is_none_or(|it| it != "none");
    let request = if has_kubelet {
        as_kind_runs_it(request)
    } else {
        request.with_host_config_modifier(configure_host)
    };
    // The removal waits for this lock, so it cannot come between the container's making and its
    // start.
    let mut held = held.lock().await;
    if undo::is_stopping() {
        return Err(INTERRUPTED.into());
    }
    let hint = if has_kubelet {
        " (a node with a kubelet needs a privileged container)"
    } else {
        ""
    };
    let container = request
        .start()
        .await
        .map_err(|error| format!("{}{hint}", causes(&error)))?;
    Ok(held
        .node
        .insert(Arc::new(Node {
            container,
            has_kubelet,
        }))
        .clone())
}

/// Gives a container what systemd, containerd and a kubelet need.
fn as_kind_runs_it(request: ContainerRequest<GenericImage>) -> ContainerRequest<GenericImage> {
    request
        .with_privileged(true)
        .with_security_opt("seccomp=unconfined")
        .with_security_opt("apparmor=unconfined")
        .with_cgroupns_mode(CgroupnsMode::Private)
        .with_host_config_modifier(|host| {
            configure_host(host);
            host.binds
                .get_or_insert_default()
                .push("/lib/modules:/lib/modules:ro".into());
        })
}

fn configure_host(host: &mut HostConfig) {
    let loopback = PortBinding {
        host_ip: Some("127.0.0.1".into()),
        host_port: None,
    };
    host.port_bindings = Some([(format!("{API_PORT}/tcp"), Some(vec![loopback]))].into());
    host.publish_all_ports = Some(false);
    host.tmpfs = Some(
        [
            ("/tmp".into(), String::new()),
            ("/run".into(), String::new()),
        ]
        .into(),
    );
    host.binds = Some(vec!["/var".into()]);
    host.init = Some(false);
    host.auto_remove = Some(true);
}

async fn attach_lifeline(docker: &Docker, name: &str) -> Result<StartExecResults, DockerError> {
    let cmd = Some(vec!["sh", "-c", LIFELINE]);
    let options = CreateExecOptions {
        attach_stdin: Some(true),
        attach_stdout: Some(true),
        cmd,
        ..Default::default()
    };
    docker
        .start_exec(&docker.create_exec(name, options).await?.id, None)
        .await
}
