//! Clusters in process: their seeds, their independence, and clients.

use k8s_openapi::api::core::v1::ConfigMap;
use serde_json::json;
use understudy_apiserver::{ApiServer, Method, User};

use crate::{MAPS, Result, WIDGETS, get, named, post, widget, widgets};

#[test]
fn clusters_that_start_alike_share_nothing() {
    let start = || ApiServer::builder().crd(widgets()).build().unwrap();
    let one = start();
    let other = start();
    post(&one, WIDGETS, widget("a")).unwrap();
    one.send(
        Method::DELETE,
        "/apis/rbac.authorization.k8s.io/v1/clusterroles/view",
        None,
    )
    .unwrap();
    for server in [other, start()] {
        assert_eq!(get(&server, WIDGETS).unwrap()["items"], json!([]));
        get(
            &server,
            "/apis/rbac.authorization.k8s.io/v1/clusterroles/view",
        )
        .unwrap();
    }
}

#[test]
fn names_and_uids_follow_the_seed_and_not_other_objects() {
    let generated = |seed, others: &[&str]| {
        let server = ApiServer::builder().seed(seed).build().unwrap();
        for prefix in others {
            post(&server, MAPS, json!({"metadata": {"generateName": prefix}})).unwrap();
        }
        let object = post(&server, MAPS, json!({"metadata": {"generateName": "a-"}})).unwrap();
        [
            object["metadata"]["name"].clone(),
            object["metadata"]["uid"].clone(),
        ]
    };
    assert_eq!(generated(1, &[]), generated(1, &["b-", "c-"]));
    assert_ne!(generated(1, &[]), generated(2, &[]));
    assert_ne!(generated(1, &[]), generated(1, &["a-"]));
}

#[test]
fn a_refused_definition_fails_the_build() {
    let mut definition = widgets();
    definition["spec"]["scope"] = "Everywhere".into();
    let refusal = ApiServer::builder().crd(definition).build().unwrap_err();
    assert!(refusal.message.contains("spec.scope"), "{refusal}");
}

#[test]
fn a_page_from_before_compaction_offers_a_way_on() {
    let server = ApiServer::new();
    for name in ["a", "b"] {
        post(&server, MAPS, named(name)).unwrap();
    }
    let token = get(&server, &format!("{MAPS}?limit=1")).unwrap()["metadata"]["continue"].take();
    post(&server, MAPS, named("c")).unwrap();
    server.compact();
    let next = |token: &serde_json::Value| {
        get(
            &server,
            &format!("{MAPS}?limit=1&continue={}", token.as_str().unwrap()),
        )
    };
    let refusal = next(&token).unwrap_err();
    assert_eq!((refusal.code, refusal.reason.as_str()), (410, "Expired"));
    assert_eq!(
        next(&refusal.to_json()["metadata"]["continue"]).unwrap()["items"][0]["metadata"]["name"],
        "b"
    );
}

#[tokio::test]
async fn a_kube_client_acts_as_the_user_of_its_handle() -> Result {
    let server = ApiServer::new();
    post(&server, MAPS, named("a"))?;
    let operator = server.as_user(User::service_account("default", "operator"));
    let maps = kube::Api::<ConfigMap>::default_namespaced(kube::Client::new(operator, "default"));
    assert!(matches!(maps.get("a").await, Err(kube::Error::Api(refusal)) if refusal.code == 403));

    let rbac = "/apis/rbac.authorization.k8s.io/v1/namespaces/default";
    let rules = json!([{"apiGroups": [""], "resources": ["configmaps"], "verbs": ["get"]}]);
    post(
        &server,
        &format!("{rbac}/roles"),
        json!({"metadata": {"name": "r"}, "rules": rules}),
    )?;
    let role = json!({"kind": "Role", "name": "r"});
    let subject = json!({"kind": "ServiceAccount", "name": "operator"});
    post(
        &server,
        &format!("{rbac}/rolebindings"),
        json!({"metadata": {"name": "r"}, "roleRef": role, "subjects": [subject]}),
    )?;
    assert_eq!(maps.get("a").await?.metadata.name.as_deref(), Some("a"));
    Ok(())
}
