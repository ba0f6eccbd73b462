//! The commands that run in a Scylla member's pod, and the image that the pod gets them from.

use std::net::SocketAddr;
use std::path::Path;

use anyhow::{Context, Result};
use k8s_openapi::api::core::v1::Pod;
use tokio::signal::unix::{SignalKind, signal};
use understudy_operator::sidecar::{Options, Sidecar};

use crate::serve;

#[derive(clap::Args)]
#[command(args_override_self = true)]
pub struct Flags {
    #[command(flatten)]
    options: Options,
    /// Where /healthz and /readyz are served
    #[arg(long, default_value = "127.0.0.1:9190", value_name = "ADDRESS")]
    probe_address: SocketAddr,
}

pub async fn run(flags: &Flags) -> Result<()> {
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    let client = kube::Client::try_default()
        .await
        .context("cannot find a cluster")?;
    let sidecar = Sidecar::new(client, flags.options.clone());
    serve::start(flags.probe_address, "probes", sidecar.probes()).await?;
    let stop = async {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    };
    sidecar.run(stop).await
}

/// Copies this program into `folder`. A copy that is running is replaced, not written over.
pub fn install(folder: &Path) -> Result<()> {
    let program = std::env::current_exe().context("cannot find this program")?;
    let copy = folder.join("understudy-operator");
    let draft = copy.with_extension("new");
    let copied = std::fs::copy(program, &draft).and_then(|_| std::fs::rename(&draft, &copy));
    copied.with_context(|| format!("cannot write {}", copy.display()))
}

/// The image of the operator's own pod, if `POD_NAME` names one, so that an install names its image
/// only once.
pub async fn own_image(client: &kube::Client) -> Result<Option<String>> {
    let Ok(name) = std::env::var("POD_NAME") else {
        return Ok(None);
    };
    let pod = kube::Api::<Pod>::default_namespaced(client.clone())
        .get(&name)
        .await;
    let pod =
        pod.with_context(|| format!("cannot read the pod {name} for its image; set sidecarImage"))?;
    let mut containers = pod.spec.into_iter().flat_map(|spec| spec.containers);
    let image = containers
        .find(|container| container.name == "operator")
        .and_then(|container| container.image);
    image.map(Some).with_context(|| {
        format!("the pod {name} has no container named operator; set sidecarImage")
    })
}
