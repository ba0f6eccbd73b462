//! The columns of Services, Ingresses and the other kinds of the network.
//!
//! Follows `k8s.io/kubernetes/pkg/printers/internalversion/printers.go`.

use std::collections::BTreeSet;

use serde_json::Value;

use super::column::{
    AGE, Column, NAME, NONE, abridged, computed, joined, labels, or, plain, selector, text,
};
use crate::meta::json::Json;

pub(super) const SERVICES: &[Column] = &[
    NAME,
    text("Type", "spec.type"),
    or("Cluster-IP", "spec.clusterIP", NONE),
    computed("External-IP", external_addresses),
    computed("Port(s)", |service| {
        joined(service.list("spec.ports").iter().map(service_port), NONE)
    }),
    AGE,
    computed("Selector", |service| labels(service.at("spec.selector"))).wide(),
];

pub(super) const ENDPOINTS: &[Column] = &[NAME, computed("Endpoints", endpoints), AGE];

pub(super) const ENDPOINT_SLICES: &[Column] = &[
    NAME,
    text("AddressType", "addressType"),
    computed("Ports", |slice| {
        let port = |port: &Value| {
            port.get("port")
                .or(port.get("name"))
                .map_or("*".into(), plain)
        };
        abridged(slice.list("ports").iter().map(port).collect(), "<unset>")
    }),
    computed("Endpoints", |slice| {
        let addresses = slice
            .list("endpoints")
            .iter()
            .flat_map(|endpoint| endpoint.list("addresses"));
        abridged(addresses.map(plain).collect(), "<unset>")
    }),
    AGE,
];

pub(super) const INGRESSES: &[Column] = &[
    NAME,
    or("Class", "spec.ingressClassName", NONE),
    computed("Hosts", |ingress| {
        abridged(
            ingress
                .list("spec.rules")
                .iter()
                .filter_map(|rule| rule.get("host"))
                .map(plain)
                .collect(),
            "*",
        )
    }),
    computed("Address", |ingress| joined(balancer_addresses(ingress), "")),
    computed("Ports", |ingress| {
        if ingress.has("spec.tls") {
            "80, 443"
        } else {
            "80"
        }
        .into()
    }),
    AGE,
];

pub(super) const INGRESS_CLASSES: &[Column] = &[
    NAME,
    text("Controller", "spec.controller"),
    computed("Parameters", class_parameters),
    AGE,
];

pub(super) const POLICIES: &[Column] = &[
    NAME,
    computed("Pod-Selector", |policy| {
        selector(policy.at("spec.podSelector"))
    }),
    AGE,
];

pub(super) const IP_ADDRESSES: &[Column] = &[NAME, computed("ParentRef", parent)];

pub(super) const SERVICE_CIDRS: &[Column] = &[
    NAME,
    computed("CIDRs", |range| joined(range.strs("spec.cidrs"), "")),
    AGE,
];

fn balancer_addresses(object: &Value) -> BTreeSet<&str> {
    let points = object.list("status.loadBalancer.ingress").iter();
    points
        .filter_map(|point| point["ip"].as_str().or(point["hostname"].as_str()))
        .collect()
}

fn external_addresses(service: &Value) -> Value {
    let listed = service.strs("spec.externalIPs");
    match service.str("spec.type") {
        "ExternalName" => service.str("spec.externalName").into(),
        "LoadBalancer" => joined(
            balancer_addresses(service).into_iter().chain(listed),
            "<pending>",
        ),
        _ => joined(listed, NONE),
    }
}

fn service_port(port: &Value) -> String {
    let node_port = port
        .get("nodePort")
        .map(|number| format!(":{number}"))
        .unwrap_or_default();
    format!("{}{node_port}/{}", port.int("port"), port.str("protocol"))
}

fn endpoints(endpoints: &Value) -> Value {
    let mut all = Vec::new();
    for subset in endpoints.list("subsets") {
        let ips = subset
            .list("addresses")
            .iter()
            .map(|address| address.str("ip"));
        if !subset.has("ports") {
            all.extend(ips.clone().map(str::to_owned));
        }
        for port in subset.list("ports").iter().map(|port| port.int("port")) {
            all.extend(ips.clone().map(|ip| {
                if ip.contains(':') {
                    format!("[{ip}]:{port}")
                } else {
                    format!("{ip}:{port}")
                }
            }));
        }
    }
    abridged(all, if endpoints.has("subsets") { "" } else { NONE })
}

fn class_parameters(class: &Value) -> Value {
    let Some(reference) = class["spec"].get("parameters") else {
        return NONE.into();
    };
    let group = reference["apiGroup"]
        .as_str()
        .map(|group| format!(".{group}"))
        .unwrap_or_default();
    format!("{}{group}/{}", reference.str("kind"), reference.str("name")).into()
}

fn parent(address: &Value) -> Value {
    let parent = address.at("spec.parentRef");
    let parts = |names: [&str; 2], separator| {
        Vec::from_iter(names.into_iter().filter_map(|name| parent[name].as_str())).join(separator)
    };
    format!(
        "{}/{}",
        parts(["resource", "group"], ".").to_lowercase(),
        parts(["namespace", "name"], "/")
    )
    .into()
}
