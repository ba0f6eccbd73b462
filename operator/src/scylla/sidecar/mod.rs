//! The program that runs Scylla in a member's pod, and joins it to the ring.
//!
//! It waits until the member may start, runs the image's entrypoint with the member's addresses,
//! answers the probes, and decommissions the member when its Service asks for that. It keeps
//! nothing that matters in memory: what it must remember is on the member's disk and on the
//! Services.

mod decide;
mod disk;
mod probes;
mod rest;
mod scylla;
mod start;
mod supervise;

use std::net::SocketAddr;
use std::path::PathBuf;
use std::pin::pin;
use std::sync::Arc;

use anyhow::{Context, Result};
use k8s_openapi::api::core::v1::Service;
use serde_json::{Value, json};

use self::disk::Disk;
use self::probes::Health;
pub use self::probes::Probes;
use self::rest::Rest;
use super::resource::{DATA_DIR, DECOMMISSIONED};
use crate::kit::{Key, Kube};

/// Which member this is, and where the parts of Scylla's image are.
#[derive(Clone, Debug, clap::Args)]
pub struct Options {
    /// The name of the member's pod and Service
    #[arg(long, env = "POD_NAME", value_name = "NAME")]
    member: String,
    /// The ScyllaCluster's name, which is also the ring's
    #[arg(long, value_name = "NAME")]
    cluster: String,
    /// The member's datacenter
    #[arg(long, value_name = "NAME")]
    datacenter: String,
    /// The member's rack
    #[arg(long, value_name = "NAME")]
    rack: String,
    /// The program that starts Scylla
    #[arg(long, default_value = "/docker-entrypoint.py", value_name = "FILE")]
    entrypoint: PathBuf,
    /// Where the member's disk is mounted
    #[arg(long, default_value = DATA_DIR, value_name = "FOLDER")]
    data_dir: PathBuf,
    /// The folder of Scylla's configuration
    #[arg(long, default_value = "/etc/scylla", value_name = "FOLDER")]
    config_dir: PathBuf,
    /// Where Scylla serves its REST API
    #[arg(long, default_value = "127.0.0.1:10000", value_name = "ADDRESS")]
    rest_address: SocketAddr,
    /// Further arguments for the entrypoint
    #[arg(last = true)]
    arguments: Vec<String>,
}

/// One member's sidecar.
pub struct Sidecar {
    options: Options,
    client: kube::Client,
    kube: Kube,
    key: Key,
    disk: Disk,
    rest: Rest,
    health: Arc<Health>,
}

impl Sidecar {
    /// Makes a member's sidecar. The member is looked for in the client's default namespace.
    pub fn new(client: kube::Client, options: Options) -> Self {
        Self {
            kube: Kube::new(client.clone()),
            key: Key::new(client.default_namespace(), &options.member),
            disk: Disk::at(&options.data_dir),
            rest: Rest::at(options.rest_address),
            health: Arc::default(),
            client,
            options,
        }
    }

    /// The HTTP service of `/healthz` and `/readyz`.
    pub fn probes(&self) -> Probes {
        probes::service(self.health.clone(), self.rest.clone())
    }

    /// Runs the member until `stop` completes and Scylla has ended. An error calls for a restart of
    /// the container.
    pub async fn run(self, stop: impl Future<Output = ()>) -> Result<()> {
        let mut stop = pin!(stop);
        let (launch, service) = tokio::select! {
            admitted = self.await_turn() => admitted?,
            () = &mut stop => return Ok(()),
        };
        let mut scylla = scylla::start(&self.options, &launch)?;
        let outcome = tokio::select! {
            biased;
            () = &mut stop => Ok(()),
            status = scylla.wait() => anyhow::bail!("{} ended with {}", self.options.entrypoint.display(), status?),
            reason = self.supervise(service, launch.address) => Err(reason),
        };
        self.flush().await;
        scylla::stop(scylla).await.context("cannot stop Scylla")?;
        outcome
    }

    async fn annotate(&self, service: &Service, annotations: Value) -> Result<Service> {
        let patch = json!({"metadata": {"annotations": annotations}});
        self.kube
            .patch(service, patch)
            .await
            .with_context(|| format!("cannot annotate Service {}", Key::of(service)))
    }

    async fn say_left(&self, service: &Service) -> Result<Service> {
        let patch = json!({"metadata": {"labels": {DECOMMISSIONED: "true"}}});
        self.kube
            .patch(service, patch)
            .await
            .context("cannot say that the member has left")
    }
}
