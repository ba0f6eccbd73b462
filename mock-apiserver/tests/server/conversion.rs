//! Conversion webhooks, in what `ci/envtest` cannot compare: controllers, Services and threads.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicI64, Ordering::SeqCst};

use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use serde_json::{Value, json};
use understudy_apiserver::{ApiServer, Controllers, Method, Timestamp};

use crate::webhooks::Webhook;
use crate::{MAPS, WIDGETS, get, named, patch, post, raw, widget, widgets};

const V2: &str = "/apis/example.com/v2/namespaces/default/widgets";
const DEFINITION: &str =
    "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/widgets.example.com";

/// Widgets that are stored as v1, whose `size` is `count` in v2.
struct Fixture {
    server: ApiServer,
    hook: Webhook,
    refuses: Arc<AtomicBool>,
    seconds: Arc<AtomicI64>,
}

impl Fixture {
    fn new() -> Self {
        let refuses = Arc::new(AtomicBool::new(false));
        let refusing = refuses.clone();
        let hook = Webhook::start(move |request| {
            let mut object = request["objects"][0].clone();
            let (from, to) = match request["desiredAPIVersion"].as_str() {
                Some("example.com/v2") => ("size", "count"),
                _ => ("count", "size"),
            };
            object["apiVersion"] = request["desiredAPIVersion"].clone();
            if let Some(number) = object.as_object_mut().unwrap().remove(from) {
                object[to] = number;
            }
            let status = if refusing.load(SeqCst) {
                "Failure"
            } else {
                "Success"
            };
            json!({"convertedObjects": [object], "result": {"status": status, "message": "not today"}})
        });
        let mut definition = widgets();
        let v1 = &definition["spec"]["versions"][0];
        let v2 = json!({"name": "v2", "served": true, "storage": false, "schema": v1["schema"]});
        definition["spec"]["versions"] = json!([v1, v2]);
        let service = json!({"namespace": "system", "name": "hooks", "path": "/review"});
        let client = json!({"service": service, "caBundle": hook.bundle});
        definition["spec"]["conversion"] = json!({"strategy": "Webhook", "webhook": {"clientConfig": client, "conversionReviewVersions": ["v1"]}});
        let seconds = Arc::new(AtomicI64::new(1_800_000_000));
        let clock = seconds.clone();
        let server = ApiServer::builder()
            .controllers(Controllers::ControlPlane)
            .clock(move || Timestamp::from_second(clock.load(SeqCst)).unwrap())
            .webhook_service("system", "hooks", hook.address)
            .crd(definition)
            .build()
            .unwrap();
        Self {
            server,
            hook,
            refuses,
            seconds,
        }
    }

    fn wait(&self, seconds: i64) {
        self.seconds.fetch_add(seconds, SeqCst);
        self.server.tick();
    }
}

fn sized(name: &str, size: i64) -> Value {
    let mut object = widget(name);
    object["size"] = size.into();
    object
}

#[test]
fn each_version_shows_its_own_fields_and_owners_conflict_across_them() {
    let Fixture { server, hook, .. } = Fixture::new();
    post(&server, WIDGETS, sized("a", 1)).unwrap();
    assert_eq!(hook.saw("/uid"), json!([]));
    assert_eq!(get(&server, V2).unwrap()["items"][0]["count"], 1);

    let applied = json!({"apiVersion": "example.com/v2", "kind": "Widget", "metadata": {"name": "a"}, "count": 2});
    let path = format!("{V2}/a?fieldManager=new");
    let (code, text) = raw(
        &server,
        "PATCH",
        &path,
        "application/apply-patch+yaml",
        applied.to_string(),
    );
    assert!(
        code == 409 && text.contains("using example.com/v1: .size"),
        "{text}"
    );

    patch(&server, &format!("{V2}/a"), json!({"count": 3})).unwrap();
    let stored = get(&server, &format!("{WIDGETS}/a")).unwrap();
    assert_eq!(
        (&stored["size"], &stored["count"]),
        (&json!(3), &Value::Null)
    );
}

#[test]
fn a_default_that_only_the_stored_version_has_leaves_a_repeated_update_a_no_op() {
    let Fixture {
        server,
        hook: _hook,
        ..
    } = Fixture::new();
    let mut versions = get(&server, DEFINITION).unwrap()["spec"]["versions"].take();
    versions[0]["schema"]["openAPIV3Schema"]["properties"] =
        json!({"colour": {"type": "string", "default": "red"}});
    versions[1]["schema"]["openAPIV3Schema"] = json!({"type": "object"});
    patch(&server, DEFINITION, json!({"spec": {"versions": versions}})).unwrap();
    let new = json!({"apiVersion": "example.com/v2", "kind": "Widget", "metadata": {"name": "a"}});
    let created = post(&server, V2, new).unwrap();
    assert_eq!(
        patch(&server, &format!("{V2}/a"), json!({})).unwrap(),
        created
    );
    assert_eq!(
        get(&server, &format!("{WIDGETS}/a")).unwrap()["colour"],
        "red"
    );
}

#[test]
fn dependents_are_collected_when_their_stored_version_is_not_served() {
    let Fixture {
        server,
        hook: _hook,
        ..
    } = Fixture::new();
    let uid = post(&server, MAPS, named("owner")).unwrap()["metadata"]["uid"].take();
    let mut dependent = sized("a", 1);
    dependent["metadata"]["ownerReferences"] =
        json!([{"apiVersion": "v1", "kind": "ConfigMap", "name": "owner", "uid": uid}]);
    post(&server, WIDGETS, dependent).unwrap();
    let mut versions = get(&server, DEFINITION).unwrap()["spec"]["versions"].take();
    versions[0]["served"] = false.into();
    patch(&server, DEFINITION, json!({"spec": {"versions": versions}})).unwrap();
    get(&server, &format!("{V2}/a")).unwrap();

    server
        .send(Method::DELETE, &format!("{MAPS}/owner"), None)
        .unwrap();
    assert_eq!(get(&server, V2).unwrap()["items"], json!([]));
}

#[test]
fn a_namespace_stays_while_its_content_cannot_be_converted() {
    let fixture = Fixture::new();
    let server = &fixture.server;
    let namespace = "/api/v1/namespaces/doomed";
    post(server, "/api/v1/namespaces", named("doomed")).unwrap();
    post(server, &WIDGETS.replace("default", "doomed"), sized("a", 1)).unwrap();
    fixture.refuses.store(true, SeqCst);
    server.send(Method::DELETE, namespace, None).unwrap();
    fixture.wait(10);
    let conditions = get(server, namespace).unwrap()["status"]["conditions"].to_string();
    let cause = "1 remaining: conversion webhook for example.com/v1, Kind=Widget failed: not today";
    assert!(conditions.contains(cause), "{conditions}");
    assert!(!conditions.contains("SomeResourcesRemain"), "{conditions}");

    fixture.refuses.store(false, SeqCst);
    fixture.wait(3600);
    assert_eq!(get(server, namespace).unwrap_err().code, 404);
}

#[test]
fn watches_share_a_conversion_and_leave_the_webhooks_runtime_free() {
    let Fixture {
        server,
        hook,
        refuses,
        ..
    } = Fixture::new();
    let first_event = || {
        let request = http::Request::get(format!("{V2}?watch=true")).body(Full::new(Bytes::new()));
        let response = tower::ServiceExt::oneshot(server.clone(), request.unwrap());
        let read = async move { response.await.unwrap().into_body().frame().await };
        let frame = hook.runtime.block_on(hook.runtime.spawn(read));
        let line = frame.unwrap().unwrap().unwrap().into_data().unwrap();
        serde_json::from_slice::<Value>(&line).unwrap()
    };
    post(&server, WIDGETS, sized("a", 1)).unwrap();
    assert_eq!(first_event()["object"]["count"], 1);
    assert_eq!(first_event()["object"]["count"], 1);
    assert_eq!(hook.saw("/objects/0/size"), json!([1]));

    refuses.store(true, SeqCst);
    patch(&server, &format!("{WIDGETS}/a"), json!({"size": 2})).unwrap();
    let event = first_event();
    assert_eq!(
        (&event["type"], &event["object"]["code"]),
        (&json!("ERROR"), &json!(500))
    );
}
