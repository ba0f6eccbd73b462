//! Leader election on a Lease.
//!
//! A candidate takes the Lease once it has seen it unchanged for its whole duration, by its own
//! clock, so clocks need not agree. A leader stops after two thirds of that time without a renewal,
//! before anyone else can begin.

use std::time::Duration;

use anyhow::{Result, anyhow};
use jiff::Timestamp;
use k8s_openapi::api::coordination::v1::{Lease, LeaseSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use kube::api::{Api, ObjectMeta, PostParams};
use tokio::time::{Instant, sleep, timeout, timeout_at};

use crate::outside::Clock;

/// One replica's part in the election of a leader.
pub struct Election {
    clock: Clock,
    leases: Api<Lease>,
    name: String,
    identity: String,
    seconds: u16,
    /// The last resourceVersion read, and when it was first read.
    seen: Option<(Option<String>, Instant)>,
    /// When the last successful write was sent.
    renewed: Instant,
}

impl Election {
    /// A candidate for the Lease called `name`, whose term lasts `seconds`. No other candidate may
    /// have its `identity`.
    pub fn new(
        leases: Api<Lease>,
        name: String,
        identity: String,
        seconds: u16,
        clock: Clock,
    ) -> Self {
        Self {
            clock,
            leases,
            name,
            identity,
            seconds,
            seen: None,
            renewed: Instant::now(),
        }
    }

    /// Does `work` once this replica leads.
    ///
    /// # Errors
    /// When the lead is lost. `work` has been dropped by then.
    pub async fn lead(&mut self, work: impl Future<Output = ()>) -> Result<()> {
        self.win().await;
        tokio::select! {
            biased;
            lost = self.hold() => Err(lost),
            () = work => Ok(()),
        }
    }

    /// Returns once this process leads.
    async fn win(&mut self) {
        while !matches!(timeout(self.share(3), self.claim()).await, Ok(Some(true))) {
            sleep(self.share(8)).await;
        }
        tracing::info!(identity = self.identity, "leading");
    }

    /// Renews the Lease, and returns once the work must stop.
    async fn hold(&mut self) -> anyhow::Error {
        loop {
            let deadline = self.renewed + self.share(3) * 2;
            let pause = self.share(8);
            let limit = self.share(4);
            let renewal = async {
                sleep(pause).await;
                timeout(limit, self.claim()).await
            };
            match timeout_at(deadline, renewal).await {
                Err(_) => return anyhow!("the lease could not be renewed in time"),
                Ok(Ok(Some(false))) => return anyhow!("another process holds the lease"),
                Ok(_) => {}
            }
        }
    }

    /// Frees the Lease if it is ours.
    pub async fn resign(&mut self) {
        let release = async {
            let Some(mut lease) = self.leases.get_opt(&self.name).await? else {
                return Ok(());
            };
            if lease
                .spec
                .get_or_insert_default()
                .holder_identity
                .take()
                .as_ref()
                == Some(&self.identity)
            {
                self.leases
                    .replace(&self.name, &PostParams::default(), &lease)
                    .await?;
            }
            Ok::<_, kube::Error>(())
        };
        if !matches!(timeout(self.share(3), release).await, Ok(Ok(()))) {
            tracing::warn!("the lease was not released and will run out");
        }
    }

    fn share(&self, parts: u32) -> Duration {
        Duration::from_secs(self.seconds.into()) / parts
    }

    /// Whether the Lease is ours now, or `None` if that could not be learnt.
    async fn claim(&mut self) -> Option<bool> {
        self.try_claim()
            .await
            .inspect_err(|error| tracing::warn!(%error, "cannot claim the lease"))
            .ok()
    }

    async fn try_claim(&mut self) -> Result<bool> {
        let began = Instant::now();
        let stored = self.leases.get_opt(&self.name).await?;
        let metadata = ObjectMeta {
            name: Some(self.name.clone()),
            ..ObjectMeta::default()
        };
        let mut lease = stored.clone().unwrap_or(Lease {
            metadata,
            spec: None,
        });

        let version = lease.metadata.resource_version.clone();
        let since = self
            .seen
            .take()
            .filter(|(seen, _)| *seen == version)
            .map_or_else(Instant::now, |(_, since)| since);
        self.seen = Some((version, since));
        let spec = lease.spec.unwrap_or_default();
        lease.spec = claimed(
            spec,
            since.elapsed(),
            &self.identity,
            self.seconds,
            (self.clock)(),
        );
        if lease.spec.is_none() {
            return Ok(false);
        }
        match stored {
            Some(_) => {
                self.leases
                    .replace(&self.name, &PostParams::default(), &lease)
                    .await?
            }
            None => self.leases.create(&PostParams::default(), &lease).await?,
        };
        self.renewed = began;
        Ok(true)
    }
}

/// The Lease in the hands of `identity`, unless another holder's time has yet to run out.
fn claimed(
    mut spec: LeaseSpec,
    unchanged: Duration,
    identity: &str,
    seconds: u16,
    now: Timestamp,
) -> Option<LeaseSpec> {
    let holder = spec.holder_identity.as_deref().unwrap_or_default();
    if holder != identity {
        let term = spec
            .lease_duration_seconds
            .and_then(|term| u64::try_from(term).ok())
            .unwrap_or(seconds.into());
        if !holder.is_empty() && unchanged < Duration::from_secs(term) {
            return None;
        }
        spec.lease_transitions = Some(
            spec.lease_transitions
                .map_or(0, |count| count.saturating_add(1)),
        );
        spec.acquire_time = Some(MicroTime(now));
        spec.holder_identity = Some(identity.into());
    }
    Some(LeaseSpec {
        renew_time: Some(MicroTime(now)),
        lease_duration_seconds: Some(seconds.into()),
        ..spec
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lease_passes_on_only_after_its_holders_own_term() {
        let claim = |spec: &LeaseSpec, unchanged, who, term| {
            claimed(
                spec.clone(),
                Duration::from_secs(unchanged),
                who,
                term,
                Timestamp::UNIX_EPOCH,
            )
        };
        let held = claim(&LeaseSpec::default(), 0, "a", 15).unwrap();
        assert_eq!(claim(&held, 0, "a", 15), Some(held.clone()));
        assert_eq!(claim(&held, 14, "b", 1), None);
        let taken = claim(&held, 15, "b", 1).unwrap();
        assert_eq!(
            (taken.holder_identity.as_deref(), taken.lease_transitions),
            (Some("b"), Some(1))
        );
    }
}
