//! Publishes the addresses of a Service's pods, as Endpoints and as EndpointSlices.
//!
//! Follows `k8s.io/endpointslice/util/controller_utils.go` and
//! `k8s.io/endpointslice/util/trigger_time_tracker.go`.

mod filling;
mod hints;
pub(super) mod mirror;
pub(super) mod slices;
pub(super) mod subsets;

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;
use md5::{Digest, Md5};
use serde_json::{Value, json};

use super::conditions::stamp;
use super::context::Context;
use super::object::{Object, POD};
use super::queue::Worker;
use crate::meta::json::{Json, without_empty};
use crate::schema::spew;

const HEADLESS: &str = "service.kubernetes.io/headless";
const TRIGGER_TIME: &str = "endpoints.kubernetes.io/last-change-trigger-time";

/// Whether the cluster keeps a Service's endpoints, and not its user.
fn has_selector(service: &Object) -> bool {
    service.spec().has("selector") && service.spec()["type"] != "ExternalName"
}

/// The Service's pods that have an address and have not finished, in the order of their addresses,
/// and the time of the change that the worker has been woken by, if it can tell.
fn backends(
    cx: &mut Context,
    worker: Worker,
    service: &Object,
) -> (Vec<Arc<Object>>, Option<Timestamp>) {
    let selector = json!({"matchLabels": service.spec()["selector"]});
    let mut pods = cx.cache.select(&POD, &service.meta.namespace, &selector);
    let trigger = trigger_time(cx, worker, service, &pods);
    pods.retain(|pod| pod.pod.ip.contains('.') && !pod.pod.finished());
    pods.sort_by(|one, other| (&one.pod.ip, &one.meta.uid).cmp(&(&other.pod.ip, &other.meta.uid)));
    (pods, trigger)
}

/// The earliest change to a pod's readiness since the worker last looked. A first look, which may
/// have been put off, is due to the last of those changes or to the Service's creation.
fn trigger_time(
    cx: &mut Context,
    worker: Worker,
    service: &Object,
    pods: &[Arc<Object>],
) -> Option<Timestamp> {
    let changes = pods
        .iter()
        .filter_map(|pod| Some((pod.meta.name.clone(), pod.pod.ready_changed?)));
    let changes = Arc::new(BTreeMap::from_iter(changes));
    let memory = cx.memory.services.entry(service.meta.uid.clone());
    let Some(known) = memory
        .or_default()
        .readiness
        .insert(worker, changes.clone())
    else {
        let past = changes.values().copied().filter(|time| *time <= cx.now);
        return past.chain(service.meta.creation_timestamp).max();
    };
    let news = changes
        .iter()
        .filter(|(pod, time)| known.get(*pod) < Some(time));
    news.map(|(_, time)| *time).min()
}

/// Sets or removes the annotation that says when the change behind a write happened.
fn note_trigger(object: &mut Value, time: Option<Timestamp>) {
    let annotations = &mut object["metadata"]["annotations"];
    match (time, annotations.as_object_mut()) {
        (Some(time), _) => annotations[TRIGGER_TIME] = stamp(time),
        (None, Some(annotations)) => drop(annotations.remove(TRIGGER_TIME)),
        (None, None) => {}
    }
}

/// Puts values of a built-in struct in the order of their hashes, as the real controllers do.
fn sort_by_hash(of: &str, values: &mut [Value]) {
    values.sort_by_cached_key(|value| <[u8; 16]>::from(Md5::digest(spew::dump(of, value))));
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
