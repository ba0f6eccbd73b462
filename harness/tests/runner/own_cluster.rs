//! An operator in process must not reach the cluster that the developer's environment names.

use std::{env, fs, net::Ipv4Addr, process::Command};

use k8s_openapi::api::core::v1::ConfigMap;
use kube::{Api, Client};
use understudy_apiserver::ApiServer;
use understudy_harness::{BoxError, Harness};

use crate::write;

/// Set in the second process, whose environment names a cluster.
const INSIDE: &str = "TEST_HAS_A_CLUSTER";

async fn writes_to_its_default_cluster() -> Result<(), BoxError> {
    let mut config = ConfigMap::default();
    config.metadata.name = Some("stray".into());
    Api::default_namespaced(Client::try_default().await?)
        .create(&Default::default(), &config)
        .await?;
    Ok(())
}

#[test]
fn an_operator_that_looks_for_its_default_cluster_finds_none() {
    if env::var_os(INSIDE).is_some() {
        let before = env::var_os("KUBECONFIG").unwrap_or_default();
        let harness = Harness::new(|_| writes_to_its_default_cluster()).real_time();
        let outcome =
            write(&harness, "{description: A., steps: [{absent: cm/a}]}").run(&harness, |_| {});
        assert!(
            outcome
                .verdict
                .failure()
                .unwrap()
                .message
                .contains("world.client()"),
            "{:?}",
            outcome.verdict
        );
        return assert_eq!(env::var_os("KUBECONFIG").unwrap_or_default(), before);
    }
    let server = ApiServer::new();
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let listener = runtime
        .block_on(server.listen((Ipv4Addr::LOCALHOST, 0).into()))
        .unwrap();
    let home = tempfile::tempdir().unwrap();
    let kubeconfig = home.path().join(".kube/config");
    fs::create_dir(home.path().join(".kube")).unwrap();
    fs::write(&kubeconfig, listener.kubeconfig()).unwrap();
    runtime.spawn(listener.serve());

    let revision = server.revision();
    for (variable, value) in [("KUBECONFIG", kubeconfig.as_path()), ("HOME", home.path())] {
        let mut test = Command::new(env::current_exe().unwrap());
        test.arg("own_cluster::")
            .env_remove("KUBECONFIG")
            .env(INSIDE, "1")
            .env(variable, value);
        let output = String::from_utf8(test.output().unwrap().stdout).unwrap();
        assert!(output.contains("ok. 1 passed"), "{output}");
    }
    assert_eq!(server.revision(), revision);
}
