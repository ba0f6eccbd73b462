//! Gives every namespace its `default` ServiceAccount and the ConfigMap with the cluster's root CA.
//!
//! Follows `k8s.io/kubernetes/pkg/controller/serviceaccount/serviceaccounts_controller.go` and
//! `k8s.io/kubernetes/pkg/controller/certificates/rootcacertpublisher/publisher.go`.

use std::sync::Arc;

use serde_json::json;

use super::context::{Context, Result};
use super::object::{ACCOUNT, CONFIG_MAP, Object};

pub(super) const DEFAULT_ACCOUNT: &str = "default";
pub(super) const ROOT_CA_MAP: &str = "kube-root-ca.crt";
const DESCRIPTION: &str = "kubernetes.io/description";
const PURPOSE: &str = "Contains a CA bundle that can be used to verify the kube-apiserver when using internal \
                       endpoints such as the internal service IP or kubernetes.default.svc. No other usage is \
                       guaranteed across distributions of Kubernetes clusters.";
/// The root CA of a server that has no certificate. Its key was thrown away, so it vouches for
/// nothing.
const PLACEHOLDER_CA: &str = include_str!("root-ca.crt");

pub(super) fn ensure_account(cx: &mut Context, namespace: &Arc<Object>) -> Result {
    let name = &namespace.meta.name;
    if namespace.terminating() || cx.cache.get(&ACCOUNT, name, DEFAULT_ACCOUNT).is_some() {
        return Ok(());
    }
    cx.create(
        &ACCOUNT,
        name,
        json!({"metadata": {"name": DEFAULT_ACCOUNT}}),
    )
}

pub(super) fn publish_root_ca(cx: &mut Context, namespace: &Arc<Object>) -> Result {
    if namespace.terminating() || cx.setup.leaves_alone(&CONFIG_MAP, ROOT_CA_MAP) {
        return Ok(());
    }
    let namespace = &namespace.meta.name;
    let data = json!({"ca.crt": cx.setup.root_ca.as_deref().unwrap_or(PLACEHOLDER_CA)});
    let Some(map) = cx.cache.get(&CONFIG_MAP, namespace, ROOT_CA_MAP) else {
        let metadata = json!({"name": ROOT_CA_MAP, "annotations": {DESCRIPTION: PURPOSE}});
        return cx.create(
            &CONFIG_MAP,
            namespace,
            json!({"metadata": metadata, "data": data}),
        );
    };
    let is_intact = map.body()["data"] == data
        && map.body()["metadata"]["annotations"][DESCRIPTION].is_string();
    if is_intact {
        return Ok(());
    }
    cx.update(&map, |map| {
        map["data"] = data;
        map["metadata"]["annotations"][DESCRIPTION] = PURPOSE.into();
    })
    .map(drop)
}
