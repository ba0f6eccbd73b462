//! Watches under a paused clock: bookmarks, timeouts, streaming lists and lost history.

use std::time::Duration;

use bytes::Bytes;
use http::Request;
use http_body_util::BodyExt;
use serde_json::{Value, json};
use tokio::time::Instant;
use understudy_apiserver::{ApiServer, Body, Controllers, Timestamp};

use crate::{MAPS, api_only, named, patch, post};

const STREAMING: &str =
    "sendInitialEvents=true&allowWatchBookmarks=true&resourceVersionMatch=NotOlderThan";

fn on_tokio_time() -> ApiServer {
    let start = Instant::now();
    ApiServer::builder()
        .controllers(Controllers::None)
        .clock(move || Timestamp::UNIX_EPOCH + start.elapsed())
        .build()
        .unwrap()
}

fn watch(server: &ApiServer, query: &str) -> Body {
    let response = server.handle(
        Request::get(format!("{MAPS}?watch=true&{query}"))
            .body(Bytes::new())
            .unwrap(),
    );
    assert_eq!(response.status(), 200);
    response.into_body()
}

async fn next(watch: &mut Body) -> Option<Value> {
    Some(serde_json::from_slice(watch.frame().await?.unwrap().data_ref()?).unwrap())
}

/// The etcd of the recorded cases is too old to stream a list. The streams here are those of
/// kube-apiserver 1.34.3 on etcd 3.6.4.
#[tokio::test(start_paused = true)]
async fn a_streaming_list_marks_the_end_of_the_current_state() {
    let server = on_tokio_time();
    post(&server, MAPS, named("a")).unwrap();
    let listed = server.revision().to_string();
    let mut watch = watch(&server, STREAMING);
    post(&server, MAPS, named("b")).unwrap();

    assert_eq!(
        next(&mut watch).await.unwrap()["object"]["metadata"]["name"],
        "a"
    );
    let metadata =
        json!({"resourceVersion": listed, "annotations": {"k8s.io/initial-events-end": "true"}});
    let end = json!({"type": "BOOKMARK", "object": {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata}});
    assert_eq!(next(&mut watch).await.unwrap(), end);
    assert_eq!(
        next(&mut watch).await.unwrap()["object"]["metadata"]["name"],
        "b"
    );
}

#[tokio::test(start_paused = true)]
async fn a_streaming_list_shows_the_present_whatever_version_it_names() {
    let server = on_tokio_time();
    let first = post(&server, MAPS, named("b")).unwrap()["metadata"]["resourceVersion"].take();
    post(&server, MAPS, named("a")).unwrap();
    for version in ["0", "1", first.as_str().unwrap()] {
        let mut watch = watch(
            &server,
            &format!("{STREAMING}&limit=1&resourceVersion={version}"),
        );
        for name in [json!("a"), json!("b"), Value::Null] {
            assert_eq!(
                next(&mut watch).await.unwrap()["object"]["metadata"]["name"],
                name
            );
        }
    }
    let mut watch = watch(&server, &format!("{STREAMING}&resourceVersion=99999"));
    let event = next(&mut watch).await.unwrap();
    assert_eq!(event["type"], "ERROR");
    assert_eq!(
        event["object"]["details"]["causes"][0]["reason"],
        "ResourceVersionTooLarge"
    );
}

#[tokio::test(start_paused = true)]
async fn a_bookmark_is_the_zero_object_of_its_kind() {
    let server = on_tokio_time();
    let bookmark = async |plural: &str| {
        let request = Request::get(format!("/apis/apps/v1/{plural}?watch=true&{STREAMING}"));
        let mut watch = server
            .handle(request.body(Bytes::new()).unwrap())
            .into_body();
        next(&mut watch).await.unwrap()["object"].take()
    };
    let template = json!({"metadata": {}, "spec": {"containers": null}});
    assert_eq!(
        bookmark("deployments").await["spec"],
        json!({"replicas": 0, "selector": null, "template": template, "strategy": {}})
    );
    assert_eq!(
        bookmark("daemonsets").await["metadata"]["annotations"],
        json!({"deprecated.daemonset.template.generation": "0", "k8s.io/initial-events-end": "true"})
    );
}

#[tokio::test(start_paused = true)]
async fn bookmarks_follow_other_writes_until_the_timeout() {
    let server = on_tokio_time();
    let began = Instant::now();
    let mut watch = watch(&server, "allowWatchBookmarks=true&timeoutSeconds=290");
    let secret = post(&server, "/api/v1/namespaces/default/secrets", named("a")).unwrap();
    for seconds in [60, 288] {
        let event = next(&mut watch).await.unwrap();
        assert_eq!(
            (&event["type"], began.elapsed()),
            (&json!("BOOKMARK"), Duration::from_secs(seconds))
        );
        assert_eq!(
            event["object"]["metadata"]["resourceVersion"],
            secret["metadata"]["resourceVersion"]
        );
    }
    assert_eq!(
        (next(&mut watch).await, began.elapsed().as_secs()),
        (None, 290)
    );
}

#[tokio::test]
async fn a_watch_from_before_compaction_gets_410_and_an_open_one_goes_on() {
    let server = api_only();
    let from = format!("resourceVersion={}", server.revision());
    let mut open = watch(&server, &from);
    post(&server, "/api/v1/namespaces/default/secrets", named("a")).unwrap();
    server.compact();

    let mut late = watch(&server, &from);
    let event = next(&mut late).await.unwrap();
    assert_eq!(
        (&event["type"], &event["object"]["code"]),
        (&json!("ERROR"), &json!(410))
    );
    assert_eq!(next(&mut late).await, None);
    post(&server, MAPS, named("a")).unwrap();
    assert_eq!(next(&mut open).await.unwrap()["type"], "ADDED");
}

#[tokio::test]
async fn a_watcher_that_stops_reading_is_dropped_without_a_gap() {
    let server = api_only();
    post(
        &server,
        MAPS,
        json!({"metadata": {"name": "a"}, "data": {"large": "x".repeat(900_000)}}),
    )
    .unwrap();
    let from = format!("resourceVersion={}", server.revision());
    let mut stalled = watch(&server, &from);
    // More than the history keeps.
    for write in 0..20 {
        patch(
            &server,
            &format!("{MAPS}/a"),
            json!({"data": {"write": write.to_string()}}),
        )
        .unwrap();
    }
    assert_eq!(next(&mut stalled).await, None);
    assert_eq!(
        next(&mut watch(&server, &from)).await.unwrap()["object"]["code"],
        410
    );
}
