//! Copies the Endpoints of a Service without a selector into EndpointSlices.
//!
//! Follows `k8s.io/kubernetes/pkg/controller/endpointslicemirroring/reconciler.go`.

use std::sync::Arc;

use serde_json::{Value, json};

use super::TRIGGER_TIME;
use super::filling::Groups;
use super::slices::Slices;
use crate::controllers::context::{Context, Result};
use crate::controllers::object::{Object, SERVICE, SLICE};
use crate::meta::json::{Json, without_empty};

const CONTROLLER: &str = "endpointslicemirroring-controller.k8s.io";
const SKIP: &str = "endpointslice.kubernetes.io/skip-mirror";
const LEADER: &str = "control-plane.alpha.kubernetes.io/leader";
const NOT_COPIED: [&str; 2] = [
    TRIGGER_TIME,
    "kubectl.kubernetes.io/last-applied-configuration",
];
const SLICE_SIZE: usize = 1000;

pub(in crate::controllers) fn sync(cx: &mut Context, endpoints: &Arc<Object>) -> Result {
    let meta = &endpoints.meta;
    if cx.setup.leaves_alone(&SLICE, &meta.name) {
        return Ok(());
    }
    let mut annotations = endpoints.body().map("metadata.annotations").clone();
    annotations.retain(|name, _| !NOT_COPIED.contains(&name.as_str()));
    let service = cx.cache.get(&SERVICE, &meta.namespace, &meta.name);
    let is_mirrored = service.is_some_and(|service| !service.spec().has("selector"))
        && endpoints.label(SKIP) != Some("true")
        && !annotations.contains_key(LEADER);
    let mut groups = Groups::default();
    let subsets = endpoints.body().list("subsets").iter();
    for subset in subsets.filter(|_| is_mirrored) {
        for (list, ready) in [("addresses", true), ("notReadyAddresses", false)] {
            for address in subset.list(list) {
                let family = if address.str("ip").contains(':') {
                    "IPv6"
                } else {
                    "IPv4"
                };
                let endpoint = without_empty(json!({
                    "addresses": [address["ip"]], "conditions": {"ready": ready}, "hostname": address["hostname"],
                    "nodeName": address["nodeName"], "targetRef": address["targetRef"],
                }));
                groups.add(family, subset.list("ports").to_vec(), Some(endpoint));
            }
        }
    }
    let mut slices = Slices::new(CONTROLLER, endpoints, json!(meta.labels));
    slices.annotations = Value::Object(annotations);
    let (contents, spare) = slices.plan(cx, groups, SLICE_SIZE);
    slices.write(cx, contents, spare)
}
