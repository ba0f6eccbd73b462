//! Publishes the addresses of a Service's pods, as Endpoints and as EndpointSlices.
//!
//! Follows `k8s.io/endpointslice/util/controller_utils.go`.

pub(super) mod mirror;
pub(super) mod slices;
pub(super) mod subsets;

use std::sync::Arc;

use serde_json::{Value, json};

use super::context::Context;
use super::object::{Object, POD};
use crate::meta::json::{Json, without_empty};

const HEADLESS: &str = "service.kubernetes.io/headless";

/// Whether the cluster keeps a Service's endpoints, and not its user.
fn has_selector(service: &Object) -> bool {
    service.spec().has("selector") && service.spec()["type"] != "ExternalName"
}

/// The Service's pods that have an address and have not finished, in the order of their addresses.
fn backends(cx: &Context, service: &Object) -> Vec<Arc<Object>> {
    let selector = json!({"matchLabels": service.spec()["selector"]});
    let mut pods = cx.cache.select(&POD, &service.meta.namespace, &selector);
    pods.retain(|pod| pod.pod.ip.contains('.') && !pod.pod.finished());
    pods.sort_by(|one, other| one.pod.ip.cmp(&other.pod.ip));
    pods
}

/// The Service's ports as one pod serves them. A named port that the pod lacks is left out.
fn ports_of(service: &Object, pod: &Object) -> Vec<Value> {
    let resolve = |port: &Value| {
        let target = &port["targetPort"];
        let number = if target.is_string() {
            let sidecars = pod.spec().list("initContainers").iter();
            let sidecars = sidecars.filter(|it| it["restartPolicy"] == "Always");
            let containers = pod.spec().list("containers").iter().chain(sidecars);
            let mut offered = containers.flat_map(|container| container.list("ports"));
            &offered.find(|it| it["name"] == *target && it["protocol"] == port["protocol"])?["containerPort"]
        } else {
            target
        };
        Some(without_empty(json!({
            "name": port["name"], "port": number, "protocol": port["protocol"], "appProtocol": port["appProtocol"],
        })))
    };
    let ports = service.spec().list("ports").iter();
    ports.filter_map(resolve).collect()
}

/// The fields that say which pod an address is of. Endpoints and slices spell them alike.
fn identity(service: &Object, pod: &Object) -> Value {
    let meta = &pod.meta;
    let hostname = Some(&pod.pod.hostname).filter(|_| pod.pod.subdomain == service.meta.name);
    without_empty(json!({
        "hostname": hostname, "nodeName": pod.pod.node,
        "targetRef": {"kind": "Pod", "namespace": meta.namespace, "name": meta.name, "uid": meta.uid},
    }))
}

/// The labels that a Service hands down.
fn labels_of(service: &Object) -> Value {
    let mut labels = service.meta.labels.clone();
    labels.remove(HEADLESS);
    if service.spec()["clusterIP"] == "None" {
        labels.insert(HEADLESS.to_owned(), String::new());
    }
    json!(labels)
}
