//! The admission plugin ServiceAccount, which envtest turns off unless a suite asks for it.
//!
//! Follows `k8s.io/kubernetes/plugin/pkg/admission/serviceaccount/admission.go`.

use serde_json::{Value, json};

use super::forbid;
use crate::meta::json::Json;
use crate::meta::status::{Qualified, Result, Status};
use crate::strategy::Context;

const ACCOUNTS: Qualified = Qualified::new("", "serviceaccounts");
const VOLUME_PREFIX: &str = "kube-api-access-";
const MOUNT_PATH: &str = "/var/run/secrets/kubernetes.io/serviceaccount";

/// Gives a new pod its account, with the account's token and pull secrets.
pub(super) fn admit(cx: &Context<'_>, pod: &mut Value) -> Result<()> {
    if pod
        .map("metadata.annotations")
        .contains_key("kubernetes.io/config.mirror")
    {
        return Err(Status::unimplemented(
            "ServiceAccount admission of a mirror pod",
        ));
    }
    pod.fill("spec.serviceAccountName", "default");
    let name = pod.str("spec.serviceAccountName").to_owned();
    pod.put("spec.serviceAccount", name.as_str());
    let Some(account) = cx.get(ACCOUNTS, cx.namespace, &name) else {
        let why = format!(
            "error looking up service account {}/{name}: serviceaccount \"{name}\" not found",
            cx.namespace
        );
        return Err(forbid(cx, pod, why));
    };
    let account = account.value();
    if account.at("metadata.annotations")["kubernetes.io/enforce-mountable-secrets"] == "true" {
        return Err(Status::unimplemented(
            "the annotation kubernetes.io/enforce-mountable-secrets",
        ));
    }
    let wish = |object: &Value| object["automountServiceAccountToken"].as_bool();
    if wish(&pod["spec"]).or(wish(&account)).unwrap_or(true) {
        mount_token(cx, pod);
    }
    if pod.list("spec.imagePullSecrets").is_empty() {
        pod.put("spec.imagePullSecrets", account["imagePullSecrets"].clone());
    }
    Ok(())
}

fn mount_token(cx: &Context<'_>, pod: &mut Value) {
    let existing = pod
        .list("spec.volumes")
        .iter()
        .map(|volume| volume.str("name").to_owned())
        .find(|name| name.starts_with(VOLUME_PREFIX));
    let name = existing.clone().unwrap_or_else(|| {
        cx.cluster
            .random()
            .name("volumes", cx.namespace, VOLUME_PREFIX)
    });
    let mut is_mounted = false;
    for list in ["spec.initContainers", "spec.containers"] {
        for container in pod.list_mut(list) {
            if container
                .find("volumeMounts", "mountPath", MOUNT_PATH)
                .is_null()
            {
                let mount = json!({"name": name, "readOnly": true, "mountPath": MOUNT_PATH});
                container.push("volumeMounts", mount);
                is_mounted = true;
            }
        }
    }
    if is_mounted && existing.is_none() {
        let namespace = json!({"apiVersion": "v1", "fieldPath": "metadata.namespace"});
        let sources = json!([
            {"serviceAccountToken": {"expirationSeconds": 3607, "path": "token"}},
            {"configMap": {"name": "kube-root-ca.crt", "items": [{"key": "ca.crt", "path": "ca.crt"}]}},
            {"downwardAPI": {"items": [{"path": "namespace", "fieldRef": namespace}]}},
        ]);
        pod.push(
            "spec.volumes",
            json!({"name": name, "projected": {"defaultMode": 0o644, "sources": sources}}),
        );
    }
}
