//! Validation of a pod's spec, in a pod or in a template.
//!
//! Follows `k8s.io/kubernetes/pkg/apis/core/validation/validation.go`.

use std::collections::BTreeSet;

use super::{annotations, container, scheduling, security, volume, windows};
use crate::kinds::field::Field;
use crate::kinds::{internal_types, metadata, net, resources};
use crate::meta::json::Json;
use crate::meta::names;

/// Validates a `PodTemplateSpec`.
pub(in crate::kinds) fn template(template: Field) {
    template_metadata(template);
    let spec = template.child("spec");
    self::spec(spec, "");
    annotations::match_fields(template);
    if let Some(ephemeral) = spec.filled("ephemeralContainers") {
        ephemeral.forbidden("ephemeral containers not allowed in pod template");
    }
}

pub(in crate::kinds) fn template_metadata(template: Field) {
    let annotations = template.named("annotations", template.at("metadata.annotations"));
    metadata::labels(template.named("labels", template.at("metadata.labels")));
    metadata::annotations(annotations);
    annotations::check(annotations, template.child("spec"));
}

/// Validates what is checked of a pod both when it is made and when it is changed.
pub(super) fn pod(pod: Field) {
    let spec = pod.child("spec");
    annotations::check(pod.child("metadata.annotations"), spec);
    if pod
        .map("metadata.annotations")
        .contains_key(annotations::MIRROR)
    {
        for _ in spec.list("resourceClaims") {
            pod.rooted("[]")
                .forbidden("static pods do not support resource claims");
        }
    }
    self::spec(spec, pod.str("metadata.name"));
    for volume in spec
        .each("volumes")
        .filter(|_| !spec.has("serviceAccountName"))
    {
        for source in volume.each("projected.sources") {
            source.forbid(
                "serviceAccountToken",
                "must not be specified when serviceAccountName is not set",
            );
        }
    }
    spec.each("containers")
        .chain(spec.each("initContainers"))
        .for_each(container::unpadded_image);
}

fn spec(spec: Field, pod_name: &str) {
    let volumes = volume::all(spec, pod_name);
    resource_claims(spec);
    container::all(
        spec,
        &container::Pod {
            spec: spec.value,
            volumes,
        },
    );
    resources::pod_level(spec);
    host_network_ports(spec, !pod_name.is_empty());
    spec.child("restartPolicy")
        .one_of(&["Always", "OnFailure", "Never"]);
    spec.child("dnsPolicy")
        .one_of(&["ClusterFirstWithHostNet", "ClusterFirst", "Default", "None"]);
    metadata::labels(spec.child("nodeSelector"));
    security::pod(spec);
    spec.if_set("affinity", scheduling::affinity);
    dns(spec);
    spec.each("readinessGates")
        .for_each(|gate| gate.child("conditionType").syntax(names::qualified_name));
    let mut gates = BTreeSet::new();
    for gate in spec.each("schedulingGates") {
        gate.holding(&gate["name"]).syntax(names::qualified_name);
        gate.holding(&gate["name"]).unique(&mut gates);
    }
    scheduling::spread(spec);
    windows::host_process(spec);
    security::host_users(spec);
    spec.child("serviceAccountName")
        .optional_syntax(names::dns_subdomain);
    spec.child("nodeName").optional_syntax(names::dns_subdomain);
    spec.if_set("activeDeadlineSeconds", |seconds| {
        seconds.between(1, i32::MAX.into())
    });
    spec.child("hostname").optional_syntax(names::dns_label);
    spec.child("subdomain").optional_syntax(names::dns_label);
    scheduling::tolerations(spec.child("tolerations"));
    for alias in spec.each("hostAliases") {
        alias.child("ip").syntax(net::ip);
        alias
            .each("hostnames")
            .for_each(|name| name.syntax(names::dns_subdomain));
    }
    spec.child("priorityClassName")
        .optional_syntax(names::dns_subdomain);
    spec.if_set("runtimeClassName", |name| name.syntax(names::dns_subdomain));
    spec.if_set("preemptionPolicy", |policy| {
        policy.required_one_of(&["PreemptLowerPriority", "Never"])
    });
    spec.if_set("overhead", resources::overhead);
    security::operating_system(spec);
}

fn resource_claims(spec: Field) {
    let mut seen = BTreeSet::new();
    for claim in spec.each("resourceClaims") {
        claim.child("name").required_syntax(names::dns_label);
        claim.if_filled("name", |name| name.unique(&mut seen));
        let sources = ["resourceClaimName", "resourceClaimTemplateName"]
            .into_iter()
            .filter_map(|name| claim.opt(name));
        let refuse =
            |detail| claim.invalid_text(internal_types::dump("PodResourceClaim", &claim), detail);
        match sources.clone().count() {
            0 => refuse("must specify one of: `resourceClaimName`, `resourceClaimTemplateName`"),
            1 => {}
            _ => refuse(
                "at most one of `resourceClaimName` or `resourceClaimTemplateName` may be specified",
            ),
        }
        sources.for_each(|source| source.syntax(names::dns_subdomain));
    }
}

fn host_network_ports(spec: Field, is_pod: bool) {
    for container in spec.each("containers").filter(|_| spec.flag("hostNetwork")) {
        for port in container
            .each("ports")
            .filter(|port| port.int("hostPort") != port.int("containerPort"))
        {
            if is_pod || port.has("hostPort") {
                port.child("hostPort").invalid_as(
                    port.int("hostPort"),
                    "must match `containerPort` when `hostNetwork` is true",
                );
            }
        }
    }
}

fn dns(spec: Field) {
    let config = spec.child("dnsConfig");
    let servers = config.child("nameservers");
    let searches = config.child("searches");
    if spec.str("dnsPolicy") == "None" {
        if config.is_null() {
            return config.required("must provide `dnsConfig` when `dnsPolicy` is None");
        } else if servers.is_zero() {
            return servers
                .required("must provide at least one DNS nameserver when `dnsPolicy` is None");
        }
    }
    if servers.list("").len() > 3 {
        servers.invalid("must not have more than 3 nameservers");
    }
    servers.each("").for_each(|server| server.syntax(net::ip));
    if searches.list("").len() > 32 {
        searches.invalid("must not have more than 32 search paths");
    }
    if searches.strs("").join(" ").len() > 2048 {
        searches.invalid(
            "must not have more than 2048 characters (including spaces) in the search list",
        );
    }
    for search in searches.each("").filter(|search| search.text() != ".") {
        search.syntax_of(
            search.text().strip_suffix('.').unwrap_or(search.text()),
            names::subdomain_with_underscores,
        );
    }
    config
        .each("options")
        .filter(|option| !option.has("name"))
        .for_each(|option| option.required("must not be empty"));
}
