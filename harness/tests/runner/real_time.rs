//! [`Harness::real_time`], with controllers that virtual time cannot serve.

use std::{
    net::{Ipv4Addr, SocketAddr, TcpListener},
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
    time::{Duration, Instant},
};

use futures::TryStreamExt;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::{
    Api,
    api::{Patch, PatchParams},
    runtime::{WatchStreamExt, watcher},
};
use parking_lot::Mutex;
use serde_json::json;
use understudy_harness::{BoxError, Harness, World};

const MARKED: &str = "\
description: A config map is marked, though the operator crashes before its first try.
steps:
  - {fault: crash-before, when: {verb: patch}}
  - apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: a}}
  - {expect: configmap/a, to: {data: {marked: 'true'}}}
";

fn assert(harness: &Harness, scenario: &str) {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("a.yaml"), scenario).unwrap();
    harness.assert(folder.path());
}

/// Listens on the same port in every life, and marks each config map after a pause on the system
/// clock.
async fn marker(world: World, address: Arc<Mutex<SocketAddr>>) -> Result<(), BoxError> {
    let wanted = *address.lock();
    let listener = tokio::net::TcpListener::bind(wanted).await?;
    *address.lock() = listener.local_addr()?;
    let api = Api::<ConfigMap>::default_namespaced(world.client());
    let mut maps = Box::pin(watcher(api.clone(), watcher::Config::default()).applied_objects());
    while let Some(map) = maps.try_next().await? {
        let (start, pause) = (Instant::now(), Duration::from_millis(20));
        tokio::time::sleep(pause).await;
        let patch =
            Patch::Merge(json!({"data": {"marked": (start.elapsed() >= pause).to_string()}}));
        api.patch(
            &map.metadata.name.unwrap_or_default(),
            &PatchParams::default(),
            &patch,
        )
        .await?;
    }
    Ok(())
}

#[test]
fn a_controller_has_sockets_and_the_system_clock_and_a_crash_closes_its_sockets() {
    let address = Arc::new(Mutex::new(SocketAddr::from((Ipv4Addr::LOCALHOST, 0))));
    let shared = address.clone();
    assert(
        &Harness::new(move |world| marker(world, shared.clone())).real_time(),
        MARKED,
    );
    assert!(TcpListener::bind(*address.lock()).is_ok());
}

#[test]
fn a_panic_in_any_task_fails_the_scenario() {
    let panics = Harness::new(|_| async {
        tokio::spawn(async { panic!("out of cheese") });
        std::future::pending::<()>().await;
    });
    let failure =
        catch_unwind(AssertUnwindSafe(|| assert(&panics.real_time(), MARKED))).unwrap_err();
    assert!(
        failure
            .downcast_ref::<String>()
            .unwrap()
            .contains("out of cheese")
    );
}
