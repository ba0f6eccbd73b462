//! Small inputs that describe huge objects are refused before they are expanded.

use serde_json::{Value, json};

use crate::{MAPS, WIDGETS, api_only, get, patch, post, raw, widget, widgets};

const ONE: &str = "/apis/example.com/v1/namespaces/default/widgets/a";

fn widgets_with(spec: Value) -> Value {
    let mut definition = widgets();
    definition["spec"]["versions"][0]["schema"]["openAPIV3Schema"] =
        json!({"type": "object", "properties": {"spec": spec}});
    definition
}

/// A schema whose defaults multiply by ten at each level.
fn nested_defaults(levels: usize) -> Value {
    (0..levels).fold(json!({"type": "object"}), |items, _| {
        json!({"type": "object", "properties": {"a": {"type": "array", "default": vec![json!({}); 10], "items": items}}})
    })
}

/// A list whose items each gain half a megabyte.
fn list_with_large_defaults() -> Value {
    let key = json!({"type": "string", "default": "x".repeat(500_000)});
    json!({"type": "array", "items": {"type": "object", "properties": {"key": key}}})
}

fn widget_with_items(name: &str, count: usize) -> Value {
    let mut widget = widget(name);
    widget["spec"] = vec![json!({}); count].into();
    widget
}

#[test]
fn a_definition_is_refused_if_one_default_expands_past_the_limit() {
    let server = api_only();
    for levels in [7, 30] {
        let refusal = server
            .load(&widgets_with(nested_defaults(levels)))
            .unwrap_err();
        assert_eq!(refusal.code, 422);
        assert!(
            refusal
                .message
                .contains("properties[a].default: Forbidden: the schema's defaults expand"),
            "{refusal}"
        );
    }
    server.load(&widgets_with(nested_defaults(3))).unwrap();
    let mut widget = widget("a");
    widget["spec"] = json!({});
    assert_eq!(
        post(&server, WIDGETS, widget).unwrap()["spec"]["a"][9]["a"][9]["a"][9],
        json!({})
    );
}

#[test]
fn no_write_expands_defaults_past_the_limit() {
    let server = api_only();
    let mut keyed = list_with_large_defaults();
    keyed["x-kubernetes-list-type"] = "map".into();
    keyed["x-kubernetes-list-map-keys"] = json!(["key"]);
    server.load(&widgets_with(keyed)).unwrap();
    post(&server, WIDGETS, widget_with_items("a", 1)).unwrap();
    let before = server.revision();
    let large = widget_with_items("a", 100_000);
    let writes = [
        ("POST", WIDGETS, "application/json", large.clone()),
        ("PUT", ONE, "application/json", large.clone()),
        ("PATCH", ONE, "application/merge-patch+json", large.clone()),
        ("PATCH", ONE, "application/apply-patch+yaml", large.clone()),
        (
            "PATCH",
            ONE,
            "application/json-patch+json",
            json!([{"op": "add", "path": "/spec", "value": large["spec"]}]),
        ),
    ];
    for (method, path, media_type, body) in writes {
        let (code, text) = raw(
            &server,
            method,
            &format!("{path}?fieldManager=me"),
            media_type,
            body.to_string(),
        );
        assert!(
            (400..500).contains(&code) && text.contains("defaults expand past"),
            "{method} {media_type}: {code}"
        );
    }
    assert_eq!(server.revision(), before);
}

#[test]
fn a_read_does_not_expand_the_defaults_of_a_later_definition_past_the_limit() {
    let server = api_only();
    let plain = widgets_with(json!({"type": "array", "items": {"type": "object"}}));
    server.load(&plain).unwrap();
    post(&server, WIDGETS, widget_with_items("a", 100_000)).unwrap();
    server
        .load(&widgets_with(list_with_large_defaults()))
        .unwrap();
    for answer in [
        get(&server, ONE),
        get(&server, WIDGETS),
        patch(&server, ONE, json!({})),
    ] {
        assert!(answer.unwrap_err().message.contains("defaults expand past"));
    }
    server.load(&plain).unwrap();
    assert_eq!(get(&server, ONE).unwrap()["spec"][0], json!({}));
}

#[test]
fn a_limit_range_does_not_expand_a_pod_past_the_limit() {
    let server = api_only();
    let amounts: Value = (0..500)
        .map(|number| (format!("example.com/{number:060}"), "1"))
        .collect();
    let range = json!({"metadata": {"name": "a"}, "spec": {"limits": [{"type": "Container", "default": amounts}]}});
    post(&server, "/api/v1/namespaces/default/limitranges", range).unwrap();
    let containers: Value = (0..5000)
        .map(|number| json!({"name": format!("c{number}"), "image": "i"}))
        .collect();
    let pod = json!({"metadata": {"name": "a"}, "spec": {"containers": containers}});
    assert_eq!(
        post(&server, "/api/v1/namespaces/default/pods", pod)
            .unwrap_err()
            .code,
        413
    );
}

#[test]
fn a_json_patch_cannot_double_an_object_again_and_again() {
    let server = api_only();
    server.load(&widgets()).unwrap();
    post(&server, WIDGETS, widget("a")).unwrap();
    let copies = (0..60).map(
        |number| json!({"op": "copy", "from": "/metadata", "path": format!("/metadata/{number}")}),
    );
    assert_eq!(
        raw(
            &server,
            "PATCH",
            ONE,
            "application/json-patch+json",
            copies.collect::<Value>().to_string()
        )
        .0,
        422
    );
}

#[test]
fn a_yaml_alias_bomb_is_refused() {
    let mut bomb = String::from("metadata: {name: a}\nx0: &x0 [a, a, a, a, a, a, a, a, a, a]\n");
    for level in 1..12 {
        bomb += &format!(
            "x{level}: &x{level} [{}]\n",
            vec![format!("*x{}", level - 1); 10].join(", ")
        );
    }
    let (code, text) = raw(&api_only(), "POST", MAPS, "application/yaml", bomb);
    assert_eq!(code, 400);
    assert!(text.contains("alias"), "{text}");
}
