//! What is too large, too deep or not implemented is refused, and changes nothing.

use serde_json::json;

use crate::{MAPS, WIDGETS, api_only, get, named, post, raw, widget, widgets};

const JSON: &str = "application/json";
const JSON_PATCH: &str = "application/json-patch+json";

fn nested(levels: usize) -> String {
    format!("{}1{}", r#"{"a":"#.repeat(levels), "}".repeat(levels))
}

#[test]
fn what_is_not_implemented_says_so() {
    let server = api_only();
    let pod = json!({"metadata": {"name": "a"}, "spec": {"nodeName": "n1", "containers": [{"name": "c", "image": "app"}]}});
    post(&server, "/api/v1/namespaces/default/pods", pod).unwrap();
    let paths = [
        "exec?command=ls",
        "attach",
        "portforward",
        "log",
        "proxy/index.html",
    ];
    let paths = paths.map(|action| format!("/api/v1/namespaces/default/pods/a/{action}"));
    let service = json!({"namespace": "default", "name": "a", "port": 443});
    let spec = json!({"group": "a.b", "version": "v1", "service": service, "groupPriorityMinimum": 1, "versionPriority": 1});
    post(
        &server,
        "/apis/apiregistration.k8s.io/v1/apiservices",
        json!({"metadata": {"name": "v1.a.b"}, "spec": spec}),
    )
    .unwrap();
    let others = [
        "/api/v1/namespaces/default/services/a/proxy",
        "/api/v1/nodes/a/proxy/x",
        "/metrics",
        "/apis/a.b/v1/pods",
    ];
    for path in paths.iter().map(String::as_str).chain(others) {
        let refusal = get(&server, path).unwrap_err();
        assert_eq!(refusal.code, 501, "{path}");
        assert!(
            refusal
                .message
                .ends_with("is not implemented by this fake API server"),
            "{refusal}"
        );
    }
}

#[test]
fn a_body_may_take_three_mebibytes_and_no_more() {
    let server = api_only();
    let padded = |size: usize| {
        let body = named("a").to_string();
        " ".repeat(size - body.len()) + &body
    };
    for (method, path) in [
        ("POST", MAPS.to_owned()),
        ("PUT", format!("{MAPS}/a")),
        ("DELETE", format!("{MAPS}/a")),
    ] {
        assert_eq!(
            raw(&server, method, &path, JSON, padded((3 << 20) + 1)).0,
            413,
            "{method}"
        );
    }
    assert_eq!(raw(&server, "POST", MAPS, JSON, padded(3 << 20)).0, 201);
}

#[test]
fn deep_nesting_is_refused_in_every_sort_of_body() {
    let server = api_only();
    post(&server, MAPS, named("a")).unwrap();
    let before = server.revision();
    let one = format!("{MAPS}/a?fieldManager=me");
    let sorts = [
        ("POST", MAPS, JSON),
        ("POST", MAPS, "application/yaml"),
        ("PATCH", &one, "application/merge-patch+json"),
        ("PATCH", &one, "application/strategic-merge-patch+json"),
        ("PATCH", &one, "application/apply-patch+yaml"),
        ("PATCH", &one, JSON_PATCH),
    ];
    for body in [nested(50_000), "[".repeat(50_000), "- ".repeat(50_000)] {
        for (method, path, media_type) in sorts {
            assert_eq!(
                raw(&server, method, path, media_type, body.clone()).0,
                400,
                "{media_type}"
            );
        }
    }
    assert_eq!(server.revision(), before);
}

#[test]
fn patches_cannot_build_an_object_too_deep_to_read() {
    let server = api_only();
    server.load(&widgets()).unwrap();
    post(&server, WIDGETS, widget("a")).unwrap();
    let add = |levels: usize| {
        let patch = format!(
            r#"[{{"op": "add", "path": "{}", "value": {}}}]"#,
            "/a".repeat(levels),
            nested(80)
        );
        raw(&server, "PATCH", &format!("{WIDGETS}/a"), JSON_PATCH, patch)
    };
    assert_eq!(add(1).0, 200);
    let (code, text) = add(80);
    assert!((400..500).contains(&code), "{code} {text}");
    assert_eq!(
        get(&server, WIDGETS).unwrap()["items"][0]["a"].to_string(),
        nested(80)
    );
}
