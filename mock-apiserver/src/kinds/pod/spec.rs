//! Validation of a pod's spec, in a pod or in a template.
//!
//! Follows `k8s.io/kubernetes/pkg/apis/core/validation/validation.go`.

use std::collections::BTreeSet;

use super::{container, containers, scheduling, security, volume};
use crate::kinds::field::Field;
use crate::kinds::{internal_types, metadata, net, resources};
use crate::meta::json::Json;
use crate::meta::names;
use crate::meta::status::quote;

pub(super) const MIRROR: &str = "kubernetes.io/config.mirror";
pub(super) const APP_ARMOR_PREFIX: &str = "container.apparmor.security.beta.kubernetes.io/";
pub(super) const POD_SECCOMP: &str = "seccomp.security.alpha.kubernetes.io/pod";
pub(super) const SECCOMP_PREFIX: &str = "container.seccomp.security.alpha.kubernetes.io/";

/// Validates a `PodTemplateSpec`.
pub(in crate::kinds) fn template(template: Field) {
    template_metadata(template);
    let spec = template.child("spec");
    self::spec(spec, "");
    if let Some(ephemeral) = spec.filled("ephemeralContainers") {
        ephemeral.forbidden("ephemeral containers not allowed in pod template");
    }
}

pub(in crate::kinds) fn template_metadata(template: Field) {
    let annotations = template.named("annotations", template.at("metadata.annotations"));
    metadata::labels(template.named("labels", template.at("metadata.labels")));
    metadata::annotations(annotations);
    pod_annotations(annotations, template.child("spec"));
}

/// Validates what is checked of a pod both when it is made and when it is changed.
pub(super) fn pod(pod: Field) {
    let spec = pod.child("spec");
    pod_annotations(pod.child("metadata.annotations"), spec);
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

pub(super) fn pod_annotations(annotations: Field, spec: Field) {
    for (key, annotation) in annotations.entries("") {
        let value = annotation.text();
        if key == MIRROR && !spec.has("nodeName") {
            annotation.invalid("must set spec.nodeName if mirror pod annotation is set");
        } else if key == "controller.kubernetes.io/pod-deletion-cost" {
            if value.parse::<i32>().is_err()
                || value.starts_with('+')
                || value.starts_with('0') && value != "0"
            {
                annotation.invalid("must be a 32bit integer");
            }
        } else if key == POD_SECCOMP || key.starts_with(SECCOMP_PREFIX) {
            let field = annotations.named(key, &annotation);
            match value.strip_prefix("localhost/") {
                Some(path) => volume::descending_path(field.holding(&path.into())),
                None if ["runtime/default", "docker/default", "unconfined"].contains(&value) => {}
                None => field.invalid("must be a valid seccomp profile"),
            }
        } else if let Some(name) = key.strip_prefix(APP_ARMOR_PREFIX) {
            if !containers(&spec).any(|container| container.str("name") == name) {
                annotation.invalid_as(name, "container not found");
            }
            if !["", "runtime/default", "unconfined"].contains(&value)
                && !value.starts_with("localhost/")
            {
                annotation.invalid(format_args!(
                    "invalid AppArmor profile name: {}",
                    quote(value)
                ));
            }
        }
    }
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
    security::host_process(spec);
    security::host_users(spec);
    spec.child("serviceAccountName")
        .optional_syntax(names::dns_subdomain);
    spec.child("nodeName").optional_syntax(names::dns_subdomain);
    spec.if_set("activeDeadlineSeconds", |seconds| {
        seconds.between(1, i32::MAX.into())
    });
    spec.child("hostname").optional_syntax(names::dns_label);
    spec.child("subdomain").optional_syntax(names::dns_label);
    scheduling::tolerations(spec);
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
