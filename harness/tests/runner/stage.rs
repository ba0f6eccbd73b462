//! Tests without YAML.

use std::time::Duration;

use k8s_openapi::api::core::v1::ConfigMap;
use kube::Api;
use serde_json::json;
use understudy_harness::{Fault, Stage};

fn config(name: &str) -> ConfigMap {
    serde_json::from_value(json!({"metadata": {"name": name}})).unwrap()
}

#[tokio::test(start_paused = true)]
async fn a_lost_reply_is_applied_and_the_user_meets_no_fault() {
    let stage = Stage::new();
    stage.fault(Fault::LostReply, "write", "configmaps");
    Api::default_namespaced(stage.user_client())
        .create(&Default::default(), &config("a"))
        .await
        .unwrap();
    let configs = Api::default_namespaced(stage.client());
    configs
        .create(&Default::default(), &config("b"))
        .await
        .unwrap_err();
    configs
        .create(&Default::default(), &config("b"))
        .await
        .unwrap_err();
    assert_eq!(
        stage.writes(),
        [
            "create configmaps/b (fault: lost-reply)",
            "create configmaps/b -> 409"
        ]
    );
}

#[tokio::test]
async fn the_clusters_own_timers_follow_virtual_time() {
    let stage = Stage::new();
    let pod =
        json!({"spec": {"restartPolicy": "Never", "containers": [{"name": "c", "image": "c:1"}]}});
    let spec = json!({"activeDeadlineSeconds": 600, "template": pod});
    stage.given(
        json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "a"}, "spec": spec}),
    );
    stage.advance(Duration::from_secs(590)).await;
    assert!(
        stage.snapshot().contains("active: 1"),
        "{}",
        stage.snapshot()
    );
    stage.advance(Duration::from_secs(60)).await;
    assert!(
        stage.snapshot().contains("failed: 1"),
        "{}",
        stage.snapshot()
    );
}

#[tokio::test]
#[should_panic(expected = "1000 requests for configmaps/a")]
async fn a_hot_loop_fails_the_test() {
    let stage = Stage::new();
    let configs = Api::<ConfigMap>::default_namespaced(stage.client());
    tokio::spawn(async move { while configs.get("a").await.is_err() {} });
    stage.advance(Duration::ZERO).await;
}

#[tokio::test]
async fn a_loop_that_a_short_timer_ends_is_not_hot() {
    let stage = Stage::new();
    let configs = Api::<ConfigMap>::default_namespaced(stage.client());
    let task = tokio::spawn(async move {
        let end = tokio::time::Instant::now() + Duration::from_secs(1);
        while tokio::time::Instant::now() < end {
            configs.get("a").await.unwrap_err();
        }
    });
    stage.advance(Duration::ZERO).await;
    assert!(task.is_finished());
}

#[tokio::test]
#[should_panic(expected = "never fired: no request was `create configmap`")]
async fn a_fault_that_never_fires_fails_the_test() {
    Stage::new().fault(Fault::Error, "create", "configmap");
}

#[tokio::test(flavor = "multi_thread")]
async fn real_time_is_the_systems() {
    let (before, stage) = (jiff::Timestamp::now(), Stage::real_time());
    let made = Api::default_namespaced(stage.client())
        .create(&Default::default(), &config("a"))
        .await
        .unwrap();
    assert!(made.metadata.creation_timestamp.unwrap().0.as_second() >= before.as_second());
}
