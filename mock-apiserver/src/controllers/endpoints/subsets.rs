//! A Service's Endpoints.
//!
//! Follows `k8s.io/kubernetes/pkg/controller/endpoint/endpoints_controller.go` and
//! `k8s.io/kubernetes/pkg/api/v1/endpoints/util.go`.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::{Value, json};

use super::{backends, has_selector, identity, labels_of, note_trigger, ports_of, sort_by_hash};
use crate::controllers::conditions::equivalent;
use crate::controllers::context::{Context, Result};
use crate::controllers::object::{ENDPOINTS, Object, SERVICE};
use crate::controllers::queue::Worker;
use crate::meta::json::Json;

const MANAGED_BY: &str = "endpoints.kubernetes.io/managed-by";
const CONTROLLER: &str = "endpoint-controller";
const OVER_CAPACITY: &str = "endpoints.kubernetes.io/over-capacity";
const CAPACITY: usize = 1000;

pub(in crate::controllers) fn sync(cx: &mut Context, service: &Arc<Object>) -> Result {
    let (namespace, name) = (&service.meta.namespace, &service.meta.name);
    if !has_selector(service) || cx.setup.leaves_alone(&ENDPOINTS, name) {
        return Ok(());
    }
    let takes_unready = service.spec().flag("publishNotReadyAddresses");
    let (mut pods, trigger) = backends(cx, Worker::Endpoints, service);
    pods.retain(|pod| takes_unready || !pod.terminating());
    let is_truncated = pods.len() > CAPACITY;
    if is_truncated {
        pods.sort_by_key(|pod| !pod.pod.ready);
        pods.truncate(CAPACITY);
    }
    let subsets = subsets(service, &pods, takes_unready);
    let mut labels = labels_of(service);
    labels[MANAGED_BY] = CONTROLLER.into();
    let present = cx.cache.get(&ENDPOINTS, namespace, name);
    if present.as_ref().is_some_and(|it| {
        json!(it.meta.labels) == labels && equivalent(&it.body()["subsets"], &subsets)
    }) {
        return Ok(());
    }
    let fill = |endpoints: &mut Value| {
        endpoints["metadata"]["labels"] = labels;
        endpoints["subsets"] = subsets;
        note_trigger(endpoints, trigger);
        let annotations = &mut endpoints["metadata"]["annotations"];
        if is_truncated {
            annotations[OVER_CAPACITY] = "truncated".into();
        } else if let Some(annotations) = annotations.as_object_mut() {
            annotations.remove(OVER_CAPACITY);
        }
    };
    match present {
        Some(present) => cx.update(&present, fill).map(drop),
        None if cx.is_closing(namespace) => Ok(()),
        None => {
            let mut endpoints = json!({"metadata": {"name": name}});
            fill(&mut endpoints);
            cx.create(&ENDPOINTS, namespace, endpoints)
        }
    }
}

/// Deletes the Endpoints of a Service that has gone, whoever made them.
pub(in crate::controllers) fn delete_stray(cx: &mut Context, endpoints: &Arc<Object>) -> Result {
    let (namespace, name) = (&endpoints.meta.namespace, &endpoints.meta.name);
    if cx.cache.get(&SERVICE, namespace, name).is_some() || cx.setup.leaves_alone(&ENDPOINTS, name)
    {
        return Ok(());
    }
    cx.delete(endpoints)
}

/// One subset for each set of pods, with the ports that exactly those pods serve.
fn subsets(service: &Object, pods: &[Arc<Object>], takes_unready: bool) -> Value {
    let mut by_port = BTreeMap::<String, (Value, Vec<usize>)>::new();
    for (index, pod) in pods.iter().enumerate() {
        for port in ports_of(service, pod) {
            let entry = by_port.entry(port.to_string());
            entry.or_insert((port, Vec::new())).1.push(index);
        }
    }
    let mut by_pods = BTreeMap::<Vec<usize>, Vec<Value>>::new();
    for (port, serving) in by_port.into_values() {
        by_pods.entry(serving).or_default().push(port);
    }
    if service.spec().list("ports").is_empty() && !pods.is_empty() {
        by_pods.insert((0..pods.len()).collect(), Vec::new());
    }
    let subset = |(serving, mut ports): (Vec<usize>, Vec<Value>)| {
        sort_by_hash("core.v1.EndpointPort", &mut ports);
        let mut subset = json!({"ports": ports});
        for pod in serving.into_iter().map(|index| &pods[index]) {
            let mut address = identity(service, pod);
            address["ip"] = pod.pod.ip.as_str().into();
            address.fill("nodeName", "");
            let list = if takes_unready || pod.pod.ready {
                "addresses"
            } else {
                "notReadyAddresses"
            };
            subset.push(list, address);
        }
        subset
    };
    let mut subsets: Vec<_> = by_pods.into_iter().map(subset).collect();
    sort_by_hash("core.v1.EndpointSubset", &mut subsets);
    subsets.into()
}
