//! The text of answers, which recorded cases compare only as JSON. `ci/envtest` compares more of it
//! with the real server.

use serde_json::json;
use understudy_apiserver::ApiServer;

use crate::{MAPS, WIDGETS, api_only, get, post, raw, widget, widgets};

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
