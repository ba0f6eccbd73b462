//! Services, in a single-stack IPv4 cluster.
//!
//! Follows `k8s.io/kubernetes/pkg/registry/core/service/strategy.go` and
//! `k8s.io/kubernetes/pkg/registry/core/service/storage/storage.go`.

mod allocate;
pub(super) mod endpoints;
mod validate;

use serde_json::{Value, json};

use super::field::Field;
use super::kind::{Kind, Revalidation, SentStatus};
use super::net;
use crate::meta::json::Json;
use crate::meta::names;
use crate::meta::status::Result;
use crate::strategy::Context;

pub(super) static SERVICE: Kind = Kind {
    default,
    status: SentStatus::Ignored,
    prepare,
    name: names::dns_1035_label,
    validate: validate::service,
    revalidation: Revalidation::Never,
    validate_update: |service, old| {
        validate::update(service, old);
        validate::service(service);
    },
    validate_status: validate::status,
    warn,
    warn_status: |service| {
        service
            .each("status.loadBalancer.ingress")
            .for_each(|ingress| net::warn_of_ip(ingress.child("ip")))
    },
    creates_on_update: true,
    allocated: Some(allocate::held),
    returns_deleted_object: true,
    selectable: &[
        ("spec.clusterIP", "spec.clusterIP", ""),
        ("spec.type", "spec.type", ""),
    ],
    ..Kind::PLAIN
};

fn has_cluster_ip(spec: &Value) -> bool {
    spec["type"] != "ExternalName"
}

fn is_balanced(spec: &Value) -> bool {
    spec["type"] == "LoadBalancer"
}

fn has_node_ports(spec: &Value) -> bool {
    spec["type"] == "NodePort" || is_balanced(spec)
}

fn is_external(spec: &Value) -> bool {
    has_node_ports(spec) || spec["type"] == "ClusterIP" && spec.has("externalIPs")
}

fn has_health_check(spec: &Value) -> bool {
    is_balanced(spec) && spec["externalTrafficPolicy"] == "Local"
}

fn is_headless(spec: &Value) -> bool {
    spec.list("clusterIPs") == ["None"]
}

fn node_ports(spec: &Value) -> Vec<i64> {
    spec.list("ports")
        .iter()
        .map(|port| port.int("nodePort"))
        .filter(|port| *port != 0)
        .collect()
}

fn default(service: &mut Value) {
    let spec = service.slot("spec");
    spec.fill_zero("sessionAffinity", "None");
    match spec.str("sessionAffinity") {
        "None" => spec.unset("sessionAffinityConfig"),
        "ClientIP" => spec.fill("sessionAffinityConfig.clientIP.timeoutSeconds", 10800),
        _ => {}
    }
    spec.fill_zero("type", "ClusterIP");
    for port in spec.list_mut("ports") {
        port.fill_zero("protocol", "TCP");
        port.fill_zero("targetPort", port.int("port"));
    }
    if is_external(spec) {
        spec.fill_zero("externalTrafficPolicy", "Cluster");
    }
    if has_node_ports(spec) || spec["type"] == "ClusterIP" {
        spec.fill("internalTrafficPolicy", "Cluster");
    }
    if is_balanced(spec) {
        spec.fill("allocateLoadBalancerNodePorts", true);
        for ingress in service
            .list_mut("status.loadBalancer.ingress")
            .iter_mut()
            .filter(|ingress| ingress.has("ip"))
        {
            ingress.fill("ipMode", "VIP");
        }
    }
}

fn prepare(cx: &Context<'_>, service: &mut Value, old: Option<&Value>) -> Result<()> {
    if cx.subresource == "status" {
        return Ok(());
    }
    let old = old.map(|old| &old["spec"]);
    let spec = service.slot("spec");
    match old {
        Some(old) => {
            keep_allocated(spec, old);
            follow_cluster_ip(spec, old);
        }
        None if spec.has("clusterIP") => spec.fill("clusterIPs", json!([spec["clusterIP"]])),
        None => {}
    }
    allocate::all(cx, service, old)?;
    if let Some(old) = old {
        drop_for_type(service.slot("spec"), old);
    }
    if service.str("spec.type") == "ExternalName"
        && matches!(
            service.str("spec.internalTrafficPolicy"),
            "Cluster" | "Local"
        )
    {
        service.remove("spec.internalTrafficPolicy");
    }
    if !is_balanced(&service["spec"]) {
        service.put("status.loadBalancer", json!({}));
    }
    Ok(())
}

/// Keeps what the server allocated, where an update leaves it out.
fn keep_allocated(spec: &mut Value, old: &Value) {
    if has_cluster_ip(spec) && has_cluster_ip(old) {
        spec.fill("clusterIP", old["clusterIP"].clone());
        spec.fill("clusterIPs", old["clusterIPs"].clone());
    }
    let allocates = |spec: &Value| {
        has_node_ports(spec)
            && (!is_balanced(spec) || spec["allocateLoadBalancerNodePorts"] != false)
    };
    if allocates(spec) && allocates(old) {
        let named = node_ports(spec);
        for port in spec.list_mut("ports") {
            let before = old.find("ports", "name", port.str("name"));
            if !named.contains(&before.int("nodePort")) {
                port.fill("nodePort", before["nodePort"].clone());
            }
        }
    }
    if has_health_check(spec) && has_health_check(old) {
        spec.fill("healthCheckNodePort", old["healthCheckNodePort"].clone());
    }
}

/// Changes `clusterIPs` along with `clusterIP`, for a client that knows only the latter.
fn follow_cluster_ip(spec: &mut Value, old: &Value) {
    if spec["clusterIP"] == old["clusterIP"] {
        spec.fill("clusterIPs", old["clusterIPs"].clone());
    } else if spec["clusterIPs"] == old["clusterIPs"] {
        spec.put("clusterIPs", spec.get("clusterIP").map(|ip| json!([ip])));
    }
}

/// Clears the fields that a Service's new type lacks, unless the same write changes them.
fn drop_for_type(spec: &mut Value, old: &Value) {
    let mut clear = |applies: fn(&Value) -> bool, names: &[&str]| {
        if applies(old) && !applies(spec) && names.iter().all(|name| spec[name] == old[name]) {
            names.iter().for_each(|name| spec.unset(name));
        }
    };
    clear(has_cluster_ip, &["clusterIP", "clusterIPs"]);
    clear(has_cluster_ip, &["ipFamilies"]);
    clear(has_cluster_ip, &["ipFamilyPolicy"]);
    clear(has_cluster_ip, &["internalTrafficPolicy"]);
    clear(has_health_check, &["healthCheckNodePort"]);
    clear(is_balanced, &["allocateLoadBalancerNodePorts"]);
    clear(is_balanced, &["loadBalancerClass"]);
    clear(is_external, &["externalTrafficPolicy"]);
    if has_node_ports(old)
        && !has_node_ports(spec)
        && node_ports(spec)
            .iter()
            .all(|port| node_ports(old).contains(port))
    {
        spec.list_mut("ports")
            .iter_mut()
            .for_each(|port| port.unset("nodePort"));
    }
}

fn warn(service: Field, _: Option<&Value>) {
    let spec = service.child("spec");
    if service
        .map("metadata.annotations")
        .contains_key("service.kubernetes.io/topology-aware-hints")
    {
        service.warn_plainly(
            "annotation service.kubernetes.io/topology-aware-hints is deprecated, \
             please use service.kubernetes.io/topology-mode instead",
        );
    }
    if is_headless(&spec) {
        let set = [
            spec.has("loadBalancerIP"),
            spec.has("externalIPs"),
            spec["sessionAffinity"] != "None",
        ];
        for (name, _) in ["loadBalancerIP", "externalIPs", "SessionAffinity"]
            .iter()
            .zip(set)
            .filter(|(_, set)| *set)
        {
            spec.warn_plainly(format_args!("spec.{name} is ignored for headless services"));
        }
    }
    spec.each("clusterIPs")
        .chain(spec.each("externalIPs"))
        .chain(spec.opt("loadBalancerIP"))
        .for_each(net::warn_of_ip);
    spec.each("loadBalancerSourceRanges")
        .for_each(net::warn_of_cidr);
    if !has_cluster_ip(&spec) && spec.has("externalIPs") {
        spec.warn_plainly("spec.externalIPs is ignored when spec.type is \"ExternalName\"");
    }
    if has_cluster_ip(&spec) && spec.has("externalName") {
        spec.warn_plainly("spec.externalName is ignored when spec.type is not \"ExternalName\"");
    }
}
