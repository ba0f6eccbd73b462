//! Watches under a paused clock: bookmarks, timeouts, streaming lists and lost history.

use std::time::Duration;

use bytes::Bytes;
use http::Request;
use http_body_util::BodyExt;
use serde_json::{Value, json};
use tokio::time::Instant;
use understudy_apiserver::{ApiServer, Body, Controllers, Timestamp};

use crate::{MAPS, api_only, named, patch, post};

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

/// The reference server's etcd is too old to stream a list, so this follows Kubernetes'
/// documentation.
#[tokio::test(start_paused = true)]
async fn a_streaming_list_marks_the_end_of_the_current_state() {
    let server = on_tokio_time();
    post(&server, MAPS, named("a")).unwrap();
    let listed = server.revision().to_string();
    let mut watch = watch(
        &server,
        "sendInitialEvents=true&allowWatchBookmarks=true&resourceVersionMatch=NotOlderThan",
    );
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
