//! Gives the operator the harness's cluster, clock, randomness and stand-ins in place of the real
//! ones.

mod etcd;
#[cfg(test)]
mod scale;
mod sql;
mod store;

use std::sync::{Arc, LazyLock};

use anyhow::Context;
use futures::FutureExt;
use kube::config::Kubeconfig;
use serde::Deserialize;
use serde_json::json;
use tower::{BoxError, ServiceExt, util::BoxCloneSyncService};
use understudy_harness::{Harness, World, manifests};
use understudy_operator::{Election, Operator, ROLE, Services, Settings};

/// The harness for the built-in operator, which runs under the role that it is deployed with.
pub fn harness() -> Harness {
    static HARNESS: LazyLock<Harness> = LazyLock::new(|| {
        Harness::new(run)
            .crds(understudy_operator::crds().iter().map(|crd| json!(crd)))
            .role(manifests(ROLE).expect("the shipped role is valid YAML"))
            .settings::<Settings>()
            .mask("member", r"-[0-9][0-9a-z]([0-9a-f]{8})\b")
            .mask("request", r"(?:^|\(request )([0-9a-f]{12})(?:$|\))")
            .stand_in::<etcd::Etcd>("etcd")
            .stand_in::<sql::Postgres>("sql")
            .mask("deadline", r"scheduled for ([\d :-]+ \+0000 UTC)")
            .stand_in::<store::Store>("s3")
    });
    HARNESS.clone()
}

async fn run(world: World) -> anyhow::Result<()> {
    let settings = Settings::deserialize(world.settings()).context("settings")?;
    let operator = Operator::new(world.client(), settings, services(&world));
    let backups = operator.backup_endpoint();
    world.serve("backup", move |request| {
        backups
            .clone()
            .oneshot(request)
            .map(|Ok(response)| response)
    });
    if world.replica().is_some() {
        return election(&world).lead(operator.run()).await;
    }
    operator.run().await;
    Ok(())
}

/// The election as the operator is deployed with it.
fn election(world: &World) -> Election {
    let leases = kube::Api::namespaced(world.client(), "understudy-system");
    let identity = format!("{:016x}", world.random().u64());
    Election::new(
        leases,
        "understudy-operator".into(),
        identity,
        15,
        services(world).clock,
    )
}

/// The operator's outside services. Every one is replaced, so that no scenario can reach a network.
fn services(world: &World) -> Services {
    let mut services = Services::real();
    let clock = world.clock();
    let random = world.random();
    let clusters = world.clone();
    services.clock = Arc::new(move || clock.now());
    services.random = Arc::new(move |bytes| random.fill(bytes));
    let etcd = Arc::new(etcd::Client::new(world.service("etcd")));
    services.etcd = Arc::new(move |_| etcd.clone());
    services.sql = Arc::new(sql::Client::new(world));
    services.http = BoxCloneSyncService::new(world.http().map_request(
        |request: http::Request<bytes::Bytes>| request.map(http_body_util::Full::new),
    ));
    services.connect = Arc::new(move |kubeconfig| {
        Box::pin(std::future::ready(
            server(&kubeconfig).map(|server| clusters.client_for(server)),
        ))
    });
    services
}

fn server(kubeconfig: &Kubeconfig) -> Result<&str, BoxError> {
    let context = kubeconfig
        .contexts
        .iter()
        .find(|named| Some(&named.name) == kubeconfig.current_context.as_ref());
    let name = context
        .and_then(|named| named.context.as_ref())
        .map(|context| &context.cluster);
    let cluster = kubeconfig
        .clusters
        .iter()
        .find(|named| Some(&named.name) == name);
    cluster
        .and_then(|named| named.cluster.as_ref()?.server.as_deref())
        .ok_or_else(|| "no current cluster".into())
}
