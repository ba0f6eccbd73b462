//! A small leader election, for the scenarios that have two replicas.

use std::time::Duration;

use k8s_openapi::{api::coordination::v1::Lease, apimachinery::pkg::apis::meta::v1::MicroTime};
use kube::{Api, ResourceExt};
use serde_json::json;
use tokio::time::{Instant, sleep, timeout};
use understudy_harness::World;

use crate::kit::{Result, ensure};

const TERM: Duration = Duration::from_secs(120);
const RETRY: Duration = Duration::from_secs(40);

/// Does `work` as the leader, and fails as soon as a renewal does.
pub async fn lead(world: &World, work: impl Future<Output = ()>) -> Result<(), &'static str> {
    let mut candidate = Candidate {
        world,
        identity: world.random().u64().to_string(),
        seen: (None, Instant::now()),
    };
    while !candidate.leads().await {
        sleep(RETRY).await;
    }
    let renew = async {
        while candidate.leads().await {
            sleep(RETRY).await;
        }
    };
    tokio::select! {
        biased;
        () = renew => Err("the lead is lost"),
        () = work => Ok(()),
    }
}

struct Candidate<'w> {
    world: &'w World,
    identity: String,
    /// The Lease's resourceVersion, and since when it has been seen.
    seen: (Option<String>, Instant),
}

impl Candidate<'_> {
    async fn leads(&mut self) -> bool {
        matches!(timeout(RETRY, self.claim()).await, Ok(Ok(true)))
    }

    /// Takes or renews the Lease, unless another's term has yet to run out.
    async fn claim(&mut self) -> Result<bool> {
        let leases = Api::<Lease>::default_namespaced(self.world.client());
        let mut lease = ensure(&leases, json!({"metadata": {"name": "gallery"}})).await?;
        if self.seen.0 != lease.resource_version() {
            self.seen = (lease.resource_version(), Instant::now());
        }
        let spec = lease.spec.get_or_insert_default();
        let holder = spec.holder_identity.replace(self.identity.clone());
        if holder.is_some_and(|holder| holder != self.identity) && self.seen.1.elapsed() < TERM {
            return Ok(false);
        }
        spec.lease_duration_seconds = TERM.as_secs().try_into().ok();
        spec.renew_time = Some(MicroTime(self.world.clock().now()));
        let replaced = leases.replace("gallery", &Default::default(), &lease).await;
        replaced.map(|_| true)
    }
}
