//! Validation of Services.
//!
//! Follows `k8s.io/kubernetes/pkg/apis/core/validation/validation.go`.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{has_cluster_ip, has_health_check, is_balanced, is_external, is_headless};
use crate::kinds::field::{Field, IMMUTABLE};
use crate::kinds::{internal_types, metadata, net};
use crate::meta::json::Json;
use crate::meta::names;

const SOURCE_RANGES: &str = "service.beta.kubernetes.io/load-balancer-source-ranges";
const BALANCER_ONLY: &str = "may only be used when `type` is 'LoadBalancer'";
const SET_ONCE: &str = "may not change once set";

pub(super) fn service(service: Field) {
    const HINTS: &str = "service.kubernetes.io/topology-aware-hints";
    let mode = service.key(
        "metadata.annotations",
        "service.kubernetes.io/topology-mode",
    );
    let hints = &service.at("metadata.annotations")[HINTS];
    if !mode.is_null() && !hints.is_null() && mode.value != hints {
        mode.invalid(format_args!(
            "must match annotations[{HINTS}] when both are specified"
        ));
    }
    let spec = service.child("spec");
    if !spec.has("ports") && !is_headless(&spec) && has_cluster_ip(&spec) {
        spec.child("ports").required("");
    }
    for_type(spec);
    let mut port_names = BTreeSet::new();
    spec.each("ports")
        .for_each(|one| port(one, spec.list("ports").len() > 1, &mut port_names));
    metadata::labels(spec.child("selector"));
    spec.child("sessionAffinity").one_of(&["ClientIP", "None"]);
    if let Some(timeout) = spec.opt("sessionAffinityConfig.clientIP.timeoutSeconds")
        && !(1..=86400).contains(&timeout.number())
    {
        timeout.invalid("must be greater than 0 and less than 86400");
    }
    cluster_ips(spec);
    for ip in spec.each("externalIPs") {
        if net::parse_ip(ip.text()).is_some() {
            net::routable_ip(ip)
        } else {
            ip.syntax(net::ip)
        }
    }
    spec.child("type")
        .one_of(&["ClusterIP", "ExternalName", "LoadBalancer", "NodePort"]);
    distinct_ports(spec);
    balancer(service, spec);
    traffic(spec);
}

fn for_type(spec: Field) {
    match spec.str("type") {
        kind @ ("LoadBalancer" | "NodePort") if is_headless(&spec) => {
            spec.item("clusterIPs", 0)
                .invalid(format_args!("may not be set to 'None' for {kind} services"));
        }
        "ExternalName" => {
            for name in ["clusterIPs", "ipFamilies", "ipFamilyPolicy"] {
                spec.forbid(name, "may not be set for ExternalName services");
            }
            let name = spec.str("externalName");
            let name = name.strip_suffix('.').unwrap_or(name).into();
            spec.named("externalName", &name)
                .required_syntax(names::dns_subdomain);
        }
        _ => {}
    }
}

fn port(port: Field, needs_name: bool, seen: &mut BTreeSet<String>) {
    if let Some(name) = port.filled("name") {
        name.syntax(names::dns_label);
        name.unique(seen);
    } else if needs_name {
        port.child("name").required("");
    }
    net::port(port.child("port"));
    port.child("protocol").one_of(&net::PROTOCOLS);
    net::port_or_name(port.child("targetPort"));
    port.if_set("appProtocol", |protocol| {
        protocol.syntax(names::qualified_name)
    });
}

fn distinct_ports(spec: Field) {
    for port in spec.each("ports").filter(|_| spec["type"] == "ClusterIP") {
        port.forbid("nodePort", "may not be used when `type` is 'ClusterIP'");
    }
    let mut seen = BTreeSet::new();
    for port in spec.each("ports").filter(|port| port.has("nodePort")) {
        if !seen.insert((port.value.str("protocol"), port.int("nodePort"))) {
            port.child("nodePort").duplicate(port.int("nodePort"));
        }
    }
    seen.clear();
    for port in spec
        .each("ports")
        .filter(|port| !seen.insert((port.value.str("protocol"), port.int("port"))))
    {
        let key = serde_json::json!({"protocol": port["protocol"], "port": port["port"], "targetPort": 0});
        port.duplicate_text(internal_types::dump("ServicePort", &key));
    }
}

pub(super) fn cluster_ips(spec: Field) {
    if !has_cluster_ip(&spec) {
        return;
    }
    let list = spec.child("clusterIPs");
    let ips = spec.strs("clusterIPs");
    match (spec.str("clusterIP"), ips.first()) {
        ("", None) => {}
        ("", Some(_)) => list.invalid("must be empty when `clusterIP` is not specified"),
        (_, None) => list.required(""),
        (ip, Some(first)) if ip != *first => list.invalid("first value must match `clusterIP`"),
        _ => {}
    }
    let mut seen = BTreeSet::new();
    for family in spec.each("ipFamilies") {
        family.one_of(&["IPv4", "IPv6"]);
        family.unique(&mut seen);
    }
    spec.child("ipFamilyPolicy").optional_one_of(&[
        "PreferDualStack",
        "RequireDualStack",
        "SingleStack",
    ]);
    let before = spec.error_count();
    let headless = ips.first() == Some(&"None");
    if headless && ips.len() > 1 {
        list.invalid("'None' must be the first and only value");
    }
    list.each("")
        .skip(headless.into())
        .for_each(|ip| ip.syntax(net::ip));
    let valid = spec.error_count() == before;
    if ips.len() > 2 {
        list.invalid("may only hold up to 2 values");
    }
    if !valid || headless {
        return;
    }
    if ips.len() > 1
        && ips
            .iter()
            .all(|ip| ip.contains(':') == ips[0].contains(':'))
    {
        list.invalid("may specify no more than one IP for each IP family");
    }
    for (index, (ip, family)) in list.each("").zip(spec.strs("ipFamilies")).enumerate() {
        if family
            == if ip.text().contains(':') {
                "IPv4"
            } else {
                "IPv6"
            }
        {
            ip.invalid(format_args!(
                "expected an {family} value as indicated by `ipFamilies[{index}]`"
            ));
        }
    }
}

fn balancer(service: Field, spec: Field) {
    let balanced = is_balanced(&spec);
    let annotation = service.key("metadata.annotations", SOURCE_RANGES);
    if spec.has("loadBalancerSourceRanges") {
        let ranges = spec.named(
            "LoadBalancerSourceRanges",
            &spec["loadBalancerSourceRanges"],
        );
        if !balanced {
            ranges.forbidden(BALANCER_ONLY);
        }
        ranges
            .each("")
            .for_each(|range| range.syntax_of(range.text().trim(), net::cidr));
    } else if !annotation.is_null() {
        if !balanced {
            annotation.forbidden(BALANCER_ONLY);
        }
        for range in annotation
            .text()
            .split(',')
            .filter(|_| !annotation.text().trim().is_empty())
        {
            annotation.syntax_of(range.trim(), net::cidr);
        }
    }
    if !balanced {
        spec.forbid("allocateLoadBalancerNodePorts", BALANCER_ONLY);
    }
    balancer_class(spec);
}

fn balancer_class(spec: Field) {
    if is_balanced(&spec) {
        spec.if_set("loadBalancerClass", |class| {
            class.syntax(names::qualified_name)
        });
    } else {
        spec.forbid("loadBalancerClass", BALANCER_ONLY);
    }
}

fn traffic(spec: Field) {
    if let Some(policy) = spec.opt("externalTrafficPolicy") {
        if is_external(&spec) {
            policy.one_of(&["Cluster", "Local"]);
        } else {
            policy.invalid("may only be set for externally-accessible services");
        }
    }
    if let Some(port) = spec
        .opt("healthCheckNodePort")
        .filter(|_| !has_health_check(&spec))
    {
        port.invalid(
            "may only be set when `type` is 'LoadBalancer' and `externalTrafficPolicy` is 'Local'",
        );
    }
    if has_health_check(&spec) {
        spec.if_set("healthCheckNodePort", net::port);
    }
    spec.child("internalTrafficPolicy")
        .optional_one_of(&["Cluster", "Local"]);
    spec.child("trafficDistribution").optional_one_of(&[
        "PreferClose",
        "PreferSameZone",
        "PreferSameNode",
    ]);
}

pub(super) fn update(service: Field, old: &Value) {
    let spec = service.child("spec");
    let old = &old["spec"];
    if has_cluster_ip(&spec) && has_cluster_ip(old) {
        let both_headless = is_headless(&spec) && is_headless(old);
        for list in ["clusterIPs", "ipFamilies"]
            .into_iter()
            .filter(|_| !both_headless)
        {
            if list == "ipFamilies" && is_headless(&spec) != is_headless(old) {
                continue;
            }
            for (item, _) in spec
                .each(list)
                .zip(old.list(list))
                .filter(|(item, old)| item.value != *old)
            {
                item.invalid_as(&spec[list], SET_ONCE);
            }
        }
    }
    if is_balanced(&spec)
        && is_balanced(old)
        && spec["loadBalancerClass"] != old["loadBalancerClass"]
    {
        spec.child("loadBalancerClass")
            .invalid_as(&spec["loadBalancerClass"], SET_ONCE);
    }
    balancer_class(spec);
    if has_health_check(&spec)
        && has_health_check(old)
        && spec["healthCheckNodePort"] != old["healthCheckNodePort"]
    {
        spec.child("healthCheckNodePort").forbidden(IMMUTABLE);
    }
}

pub(super) fn status(service: Field, _: &Value) {
    let balancer = service.child("status.loadBalancer");
    if !is_balanced(&service["spec"]) {
        return balancer.forbid(
            "ingress",
            "may only be used when `spec.type` is 'LoadBalancer'",
        );
    }
    for ingress in balancer.each("ingress") {
        ingress.child("ip").optional_syntax(net::ip);
        if ingress.has("ip") {
            ingress.child("ipMode").one_of(&["Proxy", "VIP"]);
        } else {
            ingress.forbid("ipMode", "may not be specified when `ip` is not set");
        }
        ingress.if_filled("hostname", net::host_name);
    }
}
