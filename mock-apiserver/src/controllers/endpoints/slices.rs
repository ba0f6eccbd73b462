//! The EndpointSlices of a Service with a selector.
//!
//! Follows `k8s.io/endpointslice/reconciler.go` and `k8s.io/endpointslice/utils.go`.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::{Value, json};

use super::{backends, has_selector, identity, labels_of, ports_of};
use crate::controllers::cache::Index;
use crate::controllers::conditions::equivalent;
use crate::controllers::context::{Context, Result};
use crate::controllers::object::{NODE, Object, SERVICE_NAME, SLICE};
use crate::meta::json::Json;

const MANAGED_BY: &str = "endpointslice.kubernetes.io/managed-by";
const CONTROLLER: &str = "endpointslice-controller.k8s.io";
const SLICE_SIZE: usize = 100;

/// The slices that one controller wants for one Service.
pub(super) struct Slices<'a> {
    pub controller: &'static str,
    /// The Service or the Endpoints. It has the Service's name.
    pub owner: &'a Object,
    pub labels: Value,
    pub annotations: Value,
    /// The `addressType`, `ports` and `endpoints` of each slice.
    pub contents: Vec<Value>,
}

pub(in crate::controllers) fn sync(cx: &mut Context, service: &Arc<Object>) -> Result {
    if !has_selector(service) {
        return Ok(());
    }
    let takes_unready = service.spec().flag("publishNotReadyAddresses");
    let mut groups = Groups::default();
    for pod in backends(cx, service) {
        let node = cx.cache.get(&NODE, "", &pod.pod.node);
        if node.is_none() && !takes_unready {
            let of = format!("Service {}/{}", service.meta.namespace, service.meta.name);
            let message = format!(
                "Error updating Endpoint Slices for {of}: skipping Pod {} for {of}: Node {} Not Found",
                pod.meta.name, pod.pod.node
            );
            let reason = "FailedToUpdateEndpointSlices";
            cx.warn(service, "endpoint-slice-controller", reason, &message);
            continue;
        }
        let (serving, terminating) = (pod.pod.ready, pod.terminating());
        let mut endpoint = identity(service, &pod);
        endpoint["addresses"] = json!([pod.pod.ip]);
        endpoint["conditions"] = json!({
            "ready": takes_unready || serving && !terminating, "serving": serving, "terminating": terminating,
        });
        let zone = node
            .as_ref()
            .and_then(|it| it.label("topology.kubernetes.io/zone"));
        endpoint.put("zone", zone);
        groups.add("IPv4", ports_of(service, &pod), endpoint);
    }
    let mut contents = groups.into_slices(SLICE_SIZE);
    if contents.is_empty() {
        contents.push(json!({"addressType": "IPv4"}));
    }
    Slices {
        controller: CONTROLLER,
        owner: service,
        labels: labels_of(service),
        annotations: Value::Null,
        contents,
    }
    .write(cx)
}

/// Endpoints, by their address type and their ports.
#[derive(Default)]
pub(super) struct Groups(BTreeMap<(&'static str, String), (Value, Vec<Value>)>);

impl Groups {
    pub fn add(&mut self, family: &'static str, ports: Vec<Value>, endpoint: Value) {
        let ports = Value::from(ports);
        let group = self.0.entry((family, ports.to_string()));
        group.or_insert((ports, Vec::new())).1.push(endpoint);
    }

    pub fn into_slices(self, size: usize) -> Vec<Value> {
        let mut slices = Vec::new();
        for ((family, _), (ports, endpoints)) in self.0 {
            let slice =
                |part: &[Value]| json!({"addressType": family, "ports": ports, "endpoints": part});
            slices.extend(endpoints.chunks(size).map(slice));
        }
        slices
    }
}

impl Slices<'_> {
    /// Makes the controller's slices what they should be, reusing those that exist.
    pub fn write(mut self, cx: &mut Context) -> Result {
        let (namespace, name) = (&self.owner.meta.namespace, &self.owner.meta.name);
        if cx.setup.leaves_alone(&SLICE, name) {
            return Ok(());
        }
        self.labels[SERVICE_NAME] = name.as_str().into();
        self.labels[MANAGED_BY] = self.controller.into();
        let mut spare: Vec<_> = cx
            .cache
            .find(Index::SliceOf(namespace, name))
            .filter(|slice| slice.label(MANAGED_BY) == Some(self.controller))
            .filter(|slice| !slice.terminating())
            .cloned()
            .collect();
        let mut changed = Vec::new();
        for content in &self.contents {
            match spare.iter().position(|it| self.is_current(it, content)) {
                Some(index) => drop(spare.remove(index)),
                None => changed.push(content),
            }
        }
        for content in changed {
            let reusable = spare.iter().position(|slice| {
                self.owns(slice) && slice.body()["addressType"] == content["addressType"]
            });
            if let Some(index) = reusable {
                cx.update(&spare.remove(index), |slice| self.fill(slice, content))?;
            } else if !self.owner.terminating() && !cx.is_closing(namespace) {
                let owners = [self.owner.as_controller()];
                let mut slice = json!({"metadata": {"generateName": format!("{name}-"), "ownerReferences": owners}});
                self.fill(&mut slice, content);
                cx.create(&SLICE, namespace, slice)?;
            }
        }
        spare.iter().try_for_each(|slice| cx.delete(slice))
    }

    fn owns(&self, slice: &Object) -> bool {
        let mut owners = slice.meta.owner_references.iter();
        owners.any(|owner| owner.uid == self.owner.meta.uid)
    }

    fn is_current(&self, slice: &Object, content: &Value) -> bool {
        let body = slice.body();
        self.owns(slice)
            && body["metadata"]["labels"] == self.labels
            && (self.annotations.is_null()
                || equivalent(&body["metadata"]["annotations"], &self.annotations))
            && ["addressType", "ports", "endpoints"]
                .iter()
                .all(|field| equivalent(&body[field], &content[field]))
    }

    fn fill(&self, slice: &mut Value, content: &Value) {
        slice["metadata"]["labels"] = self.labels.clone();
        if !self.annotations.is_null() {
            slice["metadata"]["annotations"] = self.annotations.clone();
        }
        for field in ["addressType", "ports", "endpoints"] {
            slice[field] = content[field].clone();
        }
    }
}
