//! The text of answers, which recorded cases compare only as JSON. `ci/envtest` compares more of it
//! with the real server.

use bytes::Bytes;
use http::Request;
use serde_json::json;
use understudy_apiserver::ApiServer;

use crate::{MAPS, WIDGETS, api_only, get, post, raw, widget, widgets};

const PROTOBUF: &str = "application/vnd.kubernetes.protobuf";

fn text(server: &ApiServer, path: &str) -> String {
    raw(server, "GET", path, "", "").1
}

fn assert_in_order(text: &str, parts: &[&str]) {
    parts.iter().fold(text, |rest, part| {
        let found = rest.split_once(part);
        found
            .unwrap_or_else(|| panic!("{part} is out of place in {text}"))
            .1
    });
}

#[test]
fn a_status_has_its_keys_in_gos_order() {
    assert_eq!(
        text(&api_only(), &format!("{MAPS}/a")),
        concat!(
            r#"{"kind":"Status","apiVersion":"v1","metadata":{},"status":"Failure","message":"configmaps \"a\" not found","#,
            r#""reason":"NotFound","details":{"name":"a","kind":"configmaps"},"code":404}"#,
            "\n"
        )
    );
}

#[test]
fn a_built_in_kind_has_its_keys_in_gos_order() {
    let server = api_only();
    let services = "/api/v1/namespaces/default/services";
    let ports = json!([{"name": "b", "port": 443}, {"name": "a", "port": 80}]);
    let metadata = json!({"name": "a", "annotations": {"z": "<\"[,\\", "a": ""}});
    post(
        &server,
        services,
        json!({"metadata": metadata, "spec": {"ports": ports}}),
    )
    .unwrap();
    let body = [
        r#""metadata":{"name":"a","namespace":"default","uid":"#,
        r#""resourceVersion":"#,
        r#""annotations":{"a":"","z":"\u003c\"[,\\"},"managedFields":[{"operation":"#,
        r#"k:{\"port\":80,"#,
        r#"k:{\"port\":443,"#,
        r#""spec":{"ports":[{"name":"b","protocol":"TCP","port":443,"targetPort":443},"#,
    ];
    let one = format!("{services}/a");
    assert!(text(&server, &one).starts_with(r#"{"kind":"Service","apiVersion":"v1","metadata""#));
    assert_in_order(&text(&server, &one), &body);
    assert_in_order(&text(&server, services), &body);
    assert_eq!(text(&server, services).lines().count(), 1);

    let pretty = format!("{one}?pretty=true");
    assert!(text(&server, &pretty).starts_with("{\n  \"kind\": \"Service\",\n  \"apiVersion\""));
    assert_eq!(get(&server, &pretty), get(&server, &one));
}

#[test]
fn a_custom_resource_and_its_list_have_their_keys_sorted() {
    let server = api_only();
    server.load(&widgets()).unwrap();
    let mut object = widget("a");
    object["action"] = 1.into();
    object["data"] = 2.into();
    post(&server, WIDGETS, object).unwrap();
    let parts = [
        r#"{"apiVersion":"example.com/v1","items":[{"action":1,"apiVersion":"example.com/v1","data":2,"kind":"Widget","#,
        r#""metadata":{"creationTimestamp":"#,
        r#""name":"a","namespace":"default","resourceVersion":"#,
        r#""uid":"#,
        r#"}}],"kind":"WidgetList","metadata":{"continue":"","resourceVersion":"#,
    ];
    assert_in_order(&text(&server, WIDGETS), &parts);
}

#[test]
fn escapes_do_not_count_towards_the_size_of_a_built_in_object() {
    let page = json!({"metadata": {"name": "a"}, "data": {"page": "<".repeat(400_000)}});
    assert_eq!(
        post(&api_only(), MAPS, page.clone()).unwrap()["data"],
        page["data"]
    );
}

fn in_protobuf(server: &ApiServer, path: &str) -> Bytes {
    let request = Request::get(path).header("accept", format!("{PROTOBUF}, application/json"));
    let response = server.handle(request.body(Bytes::new()).unwrap());
    assert_eq!(response.headers()["content-type"], PROTOBUF);
    response.body().bytes().unwrap().clone()
}

#[test]
fn a_status_in_protobuf_has_the_real_servers_bytes() {
    let expected = b"k8s\0\n\x0c\n\x02v1\x12\x06Status\x12\x49\n\x06\n\0\x12\0\x1a\0\x12\x07Failure\
        \x1a\x15secrets \"a\" not found\x22\x08NotFound\x2a\x12\n\x01a\x12\0\x1a\x07secrets\x28\0\x32\0\
        \x30\x94\x03\x1a\0\x22\0";
    assert_eq!(
        in_protobuf(&api_only(), "/api/v1/namespaces/default/secrets/a"),
        expected[..]
    );
}

#[test]
fn raw_json_keeps_its_order_through_protobuf_and_patches() {
    const REVISIONS: &str = "/apis/apps/v1/namespaces/default/controllerrevisions";
    const DATA: &str = r#""data":{"z":1.0,"a":2}"#;
    let path = format!("{REVISIONS}/a");
    let first = api_only();
    let body = format!(r#"{{"metadata":{{"name":"a"}},{DATA}}}"#);
    raw(&first, "POST", REVISIONS, "application/json", body);
    let (code, text) = raw(
        &first,
        "PATCH",
        &path,
        "application/merge-patch+json",
        r#"{"revision":2}"#,
    );
    assert!(code == 200 && text.contains(DATA), "{text}");
    let trial = format!("{REVISIONS}?dryRun=All");
    let (code, text) = raw(
        &api_only(),
        "POST",
        &trial,
        PROTOBUF,
        in_protobuf(&first, &path),
    );
    assert!(code == 201 && text.contains(DATA), "{text}");
}
