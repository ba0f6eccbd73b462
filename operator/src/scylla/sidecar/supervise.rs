//! What the sidecar does while Scylla runs: it records that the member has joined, and takes it out
//! when asked.

use std::pin::pin;
use std::time::Duration;

use anyhow::{Error, Result, anyhow};
use futures::future::OptionFuture;
use futures::{FutureExt, StreamExt};
use k8s_openapi::api::core::v1::Service;
use kube::Api;
use kube::runtime::{WatchStreamExt, watcher};
use serde_json::json;
use tokio::time::{MissedTickBehavior, interval};

use super::Sidecar;
use super::disk::State;
use super::rest::Mode;
use crate::scylla::marks::{address, annotation, is_decommissioning, label};
use crate::scylla::resource::{MAINTENANCE, RING_ADDRESSES, RING_STATE};

const LOOK_EVERY: Duration = Duration::from_secs(1);
const DECOMMISSION_RETRY: Duration = Duration::from_secs(10);

impl Sidecar {
    /// Follows the running member, and returns only with a reason to start again. `own_address` is
    /// the one that Scylla was started with.
    pub(super) async fn supervise(&self, mut service: Service, own_address: String) -> Error {
        let api = Api::<Service>::namespaced(self.client.clone(), &self.key.namespace);
        let config = watcher::Config::default().fields(&format!("metadata.name={}", self.key.name));
        let mut changes = pin!(watcher(api, config).default_backoff().applied_objects());
        let mut ticks = interval(LOOK_EVERY);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let mut decommission = None;
        loop {
            self.health.running(label(&service, MAINTENANCE).is_some());
            tokio::select! {
                Some(change) = changes.next() => match change {
                    Ok(changed) => service = changed,
                    Err(error) => tracing::warn!(%error, "cannot watch the member's Service"),
                },
                Some(()) = OptionFuture::from(decommission.as_mut()) => decommission = None,
                _ = ticks.tick() => {}
            }
            if let Some(new) = address(&service).filter(|new| *new != own_address) {
                return anyhow!("the member's address has changed from {own_address} to {new}");
            }
            let Ok(mode) = self.rest.mode().await else {
                continue;
            };
            if let Err(error) = self.record(mode, &service).await {
                tracing::warn!(
                    error = format!("{error:#}"),
                    "cannot record the member's state"
                );
            }
            if is_decommissioning(&service) && decommission.is_none() {
                if mode == Mode::Drained {
                    return anyhow!("a drained node must start again before it can leave the ring");
                }
                // The mode is NORMAL before the start is over, and clients are let in last.
                if mode == Mode::Normal && self.rest.serves_clients().await.unwrap_or(false) {
                    decommission = Some(self.decommission(service.clone()).boxed());
                }
            }
        }
    }

    /// Writes what the mode proves to the disk, and then to the Service.
    async fn record(&self, mode: Mode, service: &Service) -> Result<()> {
        match mode {
            Mode::Normal | Mode::Leaving => {
                self.disk.reach(State::Joined)?;
                let state = State::Joined.as_str();
                // A ring that cannot be read is published as unknown, and does not keep the member
                // from being ready.
                let ring = self
                    .rest
                    .ring()
                    .await
                    .ok()
                    .map(|addresses| addresses.join(","));
                if annotation(service, RING_STATE) != Some(state)
                    || annotation(service, RING_ADDRESSES) != ring.as_deref()
                {
                    self.annotate(service, json!({RING_STATE: state, RING_ADDRESSES: ring}))
                        .await?;
                }
                self.health.joined();
            }
            Mode::Decommissioned => {
                self.disk.reach(State::Left)?;
                if is_decommissioning(service) {
                    self.say_left(service).await?;
                }
            }
            Mode::Drained | Mode::Other => {}
        }
        Ok(())
    }

    /// Has Scylla leave the ring. Only the mode tells that it has left, since the answer to this
    /// call can be lost.
    async fn decommission(&self, service: Service) {
        let leave = async {
            // The watch may lag behind a withdrawn request. An empty patch succeeds only if the
            // Service is unchanged.
            self.annotate(&service, json!({})).await?;
            tracing::info!("leaving the ring");
            self.rest.decommission().await
        };
        if let Err(error) = leave.await {
            tracing::warn!(error = format!("{error:#}"), "Scylla has not left the ring");
            tokio::time::sleep(DECOMMISSION_RETRY).await;
        }
    }

    /// Prepares Scylla for its end. The image's supervisord would kill it ten seconds after asking
    /// it to stop.
    pub(super) async fn flush(&self) {
        self.health.waiting("the member is stopping".into());
        let flushed = match self.rest.mode().await {
            Ok(Mode::Normal) => self.rest.drain().await,
            Ok(Mode::Decommissioned) => self.disk.reach(State::Left),
            _ => Ok(()),
        };
        if let Err(error) = flushed {
            tracing::warn!(error = format!("{error:#}"), "stopping Scylla unprepared");
        }
    }
}
