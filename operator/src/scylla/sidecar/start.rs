//! The wait before Scylla starts.

use std::time::Duration;

use anyhow::{Context, Result};
use k8s_openapi::api::core::v1::{Pod, Service};
use serde_json::json;

use super::Sidecar;
use super::decide::{Launch, Observed, Step};
use super::disk::State;
use crate::scylla::marks::annotation;
use crate::scylla::resource::{CLUSTER, JOINER, RING_STATE};

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);

enum Progress {
    Admitted(Launch, Box<Service>),
    Waiting(String),
}

impl Sidecar {
    /// Returns once the member may start, with its Service. Trouble with the API server is waited
    /// out.
    pub(super) async fn await_turn(&self) -> Result<(Launch, Service)> {
        let disk = self.disk.state()?;
        let mut pause = FIRST_PAUSE;
        loop {
            match self.try_turn(disk).await {
                Ok(Progress::Admitted(launch, service)) => {
                    self.disk.reach(State::Joining)?;
                    return Ok((launch, *service));
                }
                Ok(Progress::Waiting(reason)) => self.health.waiting(reason),
                Err(error) => self.health.waiting(format!("{error:#}")),
            }
            tokio::time::sleep(pause).await;
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    }

    async fn try_turn(&self, disk: State) -> Result<Progress> {
        let cluster = &self.options.cluster;
        let selector = format!("{CLUSTER}={cluster}");
        let services = self
            .kube
            .list::<Service>(&self.key.namespace, &selector)
            .await
            .context("cannot list Services")?;
        let pods = self
            .kube
            .list::<Pod>(&self.key.namespace, &selector)
            .await
            .context("cannot list pods")?;
        let observed = Observed {
            cluster,
            member: &self.key.name,
            disk,
            services: &services,
            pods: &pods,
        };
        Ok(match observed.next() {
            Step::Wait(reason) => Progress::Waiting(reason),
            Step::SayLeft(service) => {
                self.say_left(service).await?;
                Progress::Waiting("the member has left the ring".into())
            }
            Step::TakeTurn(client) => {
                self.annotate(client, json!({JOINER: self.key.name}))
                    .await?;
                Progress::Waiting("it is the member's turn to join".into())
            }
            Step::Start(service, launch) => {
                // The mark goes first, so that nobody takes a member that may have data for one
                // that never ran.
                let service = match annotation(service, RING_STATE) {
                    None => {
                        self.annotate(
                            service,
                            json!({RING_STATE: disk.max(State::Joining).as_str()}),
                        )
                        .await?
                    }
                    Some(_) => service.clone(),
                };
                Progress::Admitted(launch, Box::new(service))
            }
        })
    }
}
