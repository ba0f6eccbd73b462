//! `Harness::manifests`, for an operator in process.

use std::{
    fs,
    panic::{AssertUnwindSafe, catch_unwind},
};

use k8s_openapi::api::core::v1::{ConfigMap, Secret};
use kube::{Api, api::Patch};
use serde_json::json;
use understudy_harness::{BoxError, Harness, World};

use crate::write;

const MANIFESTS: &str = "
apiVersion: apps/v1
kind: Deployment
metadata: {name: main, namespace: system}
spec:
  selector: {matchLabels: {app: main}}
  template:
    metadata: {labels: {app: main}}
    spec: {containers: [{name: a, image: a}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: console, namespace: system}
spec:
  selector: {matchLabels: {app: console}}
  template:
    metadata: {labels: {app: console}}
    spec: {containers: [{name: a, image: a}]}
---
{apiVersion: v1, kind: Service, metadata: {name: hook}, spec: {selector: {app: main}, ports: [{port: 443}]}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: checks}
webhooks:
  - name: maps.example.com
    clientConfig: {service: {namespace: system, name: hook}}
    rules: [{apiGroups: [''], apiVersions: [v1], resources: [configmaps], operations: ['*']}]
    admissionReviewVersions: [v1]
    sideEffects: None
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: main}
rules: [{apiGroups: [''], resources: [configmaps], verbs: [patch]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: main}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: main}
subjects: [{kind: ServiceAccount, name: default, namespace: system}]
";

/// Writes down what the cluster says when it asks for Secrets.
async fn prober(world: World) -> Result<(), BoxError> {
    let secrets = Api::<Secret>::default_namespaced(world.client());
    let answer = secrets.list(&Default::default()).await.map(drop);
    let patch = Patch::Merge(json!({"data": {"answer": format!("{answer:?}")}}));
    let maps = Api::<ConfigMap>::default_namespaced(world.client());
    maps.patch("seen", &Default::default(), &patch).await?;
    Ok(())
}

/// The harness, or the message with which making it panics.
fn install(deployment: Option<&str>, skipped_webhooks: &[&str]) -> Result<Harness, String> {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("all.yaml"), MANIFESTS).unwrap();
    let make = || Harness::new(prober).manifests_with(folder.path(), deployment, skipped_webhooks);
    catch_unwind(AssertUnwindSafe(make)).map_err(|panic| *panic.downcast().unwrap())
}

#[test]
fn the_operator_has_the_rights_of_its_service_account() {
    let harness = install(Some("main"), &["*"]).unwrap();
    let scenario = r#"
description: It may patch config maps, and no more.
given: [{apiVersion: v1, kind: ConfigMap, metadata: {name: seen}}]
steps:
  - expect: cm/seen
    cel: self.data.answer.matches('system:serviceaccount:system:default.* cannot list')
"#;
    let outcome = write(&harness, scenario).run(&harness, |_| {});
    assert_eq!(outcome.verdict.word(), "passed", "{:?}", outcome.verdict);
}

#[test]
fn a_choice_that_is_missing_names_the_method_that_makes_it() {
    for (deployment, cause) in [(None, "console"), (Some("main"), "maps.example.com")] {
        let message = install(deployment, &[]).err().unwrap();
        assert!(
            message.contains(cause) && message.contains("`Harness::manifests_with`"),
            "{message}"
        );
    }
}
