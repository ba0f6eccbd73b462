//! Default classes act on the whole cluster, so the recorded cases, which share one real server,
//! cannot cover them.

use serde_json::{Value, json};
use understudy_apiserver::{ApiServer, Controllers, Method};

fn server() -> ApiServer {
    ApiServer::builder()
        .controllers(Controllers::None)
        .build()
        .unwrap()
}

fn create(server: &ApiServer, path: &str, object: &Value) -> Value {
    server.send(Method::POST, path, Some(object)).unwrap()
}

#[test]
fn a_claim_gets_the_default_class_unless_it_asks_for_none() {
    let server = server();
    let annotations = json!({"storageclass.kubernetes.io/is-default-class": "true"});
    let class =
        json!({"metadata": {"name": "fast", "annotations": annotations}, "provisioner": "a"});
    create(&server, "/apis/storage.k8s.io/v1/storageclasses", &class);
    for (name, asked, given) in [("a", Value::Null, "fast"), ("b", json!(""), "")] {
        let spec = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1"}}, "storageClassName": asked});
        let claim = json!({"metadata": {"name": name}, "spec": spec});
        let claim = create(
            &server,
            "/api/v1/namespaces/default/persistentvolumeclaims",
            &claim,
        );
        assert_eq!(claim["spec"]["storageClassName"], given);
    }
}

#[test]
fn one_priority_class_is_the_default() {
    const CLASSES: &str = "/apis/scheduling.k8s.io/v1/priorityclasses";
    let server = server();
    let class = |name: &str| json!({"metadata": {"name": name}, "value": 7, "globalDefault": true});
    create(&server, CLASSES, &class("usual"));
    assert_eq!(
        server
            .send(Method::POST, CLASSES, Some(&class("second")))
            .unwrap_err()
            .code,
        403
    );
    let pod =
        json!({"metadata": {"name": "a"}, "spec": {"containers": [{"name": "c", "image": "a"}]}});
    let spec = &create(&server, "/api/v1/namespaces/default/pods", &pod)["spec"];
    assert_eq!(
        (&spec["priorityClassName"], &spec["priority"]),
        (&json!("usual"), &json!(7))
    );
}
