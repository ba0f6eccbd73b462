//! Warnings about pods and pod templates that are valid but unlikely to do what was meant.
//!
//! Follows `k8s.io/kubernetes/pkg/api/pod/warnings.go`.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::annotations::{self, POD_SECCOMP};
use super::containers;
use super::scheduling::{PREFERRED, REQUIRED};
use crate::kinds::field::Field;
use crate::kinds::{internal_types, net, resources, storage};
use crate::meta::json::Json;
use crate::meta::names;
use crate::meta::status::quote;

const NO_SELECTOR: &str = "a null labelSelector results in matching no pod";
const OLD_ANNOTATIONS: [(&str, &str); 3] = [
    (
        "scheduler.alpha.kubernetes.io/critical-pod",
        "non-functional in v1.16+; use the \"priorityClassName\" field instead",
    ),
    (
        "security.alpha.kubernetes.io/sysctls",
        "non-functional in v1.11+; use the \"sysctls\" field instead",
    ),
    (
        "security.alpha.kubernetes.io/unsafe-sysctls",
        "non-functional in v1.11+; use the \"sysctls\" field instead",
    ),
];

/// Why a node label should no longer be used.
pub(in crate::kinds) fn old_node_label(key: &str) -> Option<&'static str> {
    Some(match key {
        "beta.kubernetes.io/arch" => r#"deprecated since v1.14; use "kubernetes.io/arch" instead"#,
        "beta.kubernetes.io/os" => r#"deprecated since v1.14; use "kubernetes.io/os" instead"#,
        "failure-domain.beta.kubernetes.io/region" => {
            r#"deprecated since v1.17; use "topology.kubernetes.io/region" instead"#
        }
        "failure-domain.beta.kubernetes.io/zone" => {
            r#"deprecated since v1.17; use "topology.kubernetes.io/zone" instead"#
        }
        "beta.kubernetes.io/instance-type" => {
            r#"deprecated since v1.17; use "node.kubernetes.io/instance-type" instead"#
        }
        "node-role.kubernetes.io/master" => {
            r#"use "node-role.kubernetes.io/control-plane" instead"#
        }
        _ => return None,
    })
}

pub(in crate::kinds) fn node_label_key(key: Field) {
    if let Some(why) = old_node_label(key.text()) {
        key.warn(format_args!("{} is {why}", key.text()));
    }
}

pub(in crate::kinds) fn node_term(term: Field) {
    term.each("matchExpressions")
        .for_each(|requirement| node_label_key(requirement.child("key")));
}

/// Warns of a pod or a pod template.
pub(in crate::kinds) fn template(pod: Field) {
    let spec = pod.child("spec");
    placement(spec);
    for (key, why) in OLD_ANNOTATIONS {
        let annotation = pod.key("metadata.annotations", key);
        if !annotation.is_null() {
            annotation.warn(why);
        }
    }
    for volume in spec.each("volumes") {
        storage::source::warn(volume, &[]);
        storage::claim::warn_of_spec(volume.child("ephemeral.volumeClaimTemplate.spec"));
    }
    spec.each("volumes").for_each(overlapping_paths);
    let mut ips = BTreeSet::new();
    for alias in spec
        .each("hostAliases")
        .filter(|alias| !ips.insert(alias.value.str("ip")))
    {
        alias
            .child("ip")
            .warn(format_args!("duplicate ip {}", quote(alias.str("ip"))));
    }
    let mut names = BTreeSet::new();
    for secret in spec.each("imagePullSecrets") {
        if !names.insert(secret.value.str("name")) {
            secret
                .child("name")
                .warn(format_args!("duplicate name {}", quote(secret.str("name"))));
        }
    }
    for secret in spec.each("imagePullSecrets") {
        if !secret.has("name") {
            secret.child("name").warn("invalid empty name \"\"");
        }
    }
    bytes(spec, "overhead");
    annotations::warn_of_seccomp(pod, &spec, POD_SECCOMP);
    for container in containers(&spec) {
        annotations::warn_of_container(pod, &container);
        bytes(container, "resources.limits");
        bytes(container, "resources.requests");
        hidden_variables(container);
    }
    ports(spec);
    port_names(spec);
    if spec.int("terminationGracePeriodSeconds") < 0 {
        spec.child("terminationGracePeriodSeconds")
            .warn("must be >= 0; negative values are invalid and will be treated as 1");
    }
    for side in [
        spec.child("affinity.podAffinity"),
        spec.child("affinity.podAntiAffinity"),
    ] {
        side.each(REQUIRED).for_each(null_selector);
        side.each(PREFERRED)
            .for_each(|term| null_selector(term.child("podAffinityTerm")));
    }
    spec.each("dnsConfig.nameservers").for_each(net::warn_of_ip);
    spec.each("hostAliases")
        .for_each(|alias| net::warn_of_ip(alias.child("ip")));
}

fn bytes(holder: Field, list: &str) {
    for name in ["memory", "ephemeral-storage"]
        .into_iter()
        .filter(|_| holder.has(list))
    {
        resources::warn_of_fractional_bytes(holder.key(list, name));
    }
}

fn placement(spec: Field) {
    for (key, label) in spec.entries("nodeSelector") {
        if let Some(why) = old_node_label(key) {
            label.warn(why);
        }
    }
    let node = spec.child("affinity.nodeAffinity");
    node.child(REQUIRED)
        .each("nodeSelectorTerms")
        .for_each(node_term);
    for term in node.each(PREFERRED) {
        node_term(term.child("preference"));
        for requirement in term.each("preference.matchExpressions") {
            for value in requirement.each("values") {
                for fault in names::label_value(value.text()) {
                    value.warn(format_args!("{} is invalid, {fault}", value.text()));
                }
            }
        }
    }
    for constraint in spec.each("topologySpreadConstraints") {
        node_label_key(constraint.child("topologyKey"));
        null_selector(constraint);
    }
}

fn null_selector(term: Field) {
    if !term.has("labelSelector") {
        term.child("labelSelector").warn(NO_SELECTOR);
    }
}

fn hidden_variables(container: Field) {
    let mut seen = BTreeSet::new();
    for variable in container
        .each("env")
        .filter(|variable| !seen.insert(variable.value.str("name")))
    {
        let name = variable.str("name");
        let value = variable.str("value");
        let reference = format!("$({name})");
        if value == reference || !value.contains(&reference) {
            variable.warn(format_args!(
                "hides previous definition of {}, which may be dropped when using apply",
                quote(name)
            ));
        }
    }
}

fn ports(spec: Field) {
    let mut seen: Vec<(String, &Value)> = Vec::new();
    for container in containers(&spec) {
        for (port, value) in container.each("ports").zip(container.value.list("ports")) {
            if port.has("hostIP") && !port.has("hostPort") {
                port.warn(format_args!(
                    "hostIP set without hostPort: {}",
                    internal_types::port_text(value)
                ));
            }
            for (path, other) in &seen {
                let alike = |key: &str| value[key] == other[key];
                if !alike("containerPort") || !alike("protocol") {
                    continue;
                }
                if alike("hostIP") && alike("hostPort") {
                    port.warn(format_args!("duplicate port definition with {path}"));
                } else if !port.has("hostPort") || !other.has("hostPort") {
                    port.warn(format_args!("overlapping port definition with {path}"));
                } else if alike("hostPort") && port.has("hostIP") != other.has("hostIP") {
                    port.warn(format_args!(
                        "dangerously ambiguous port definition with {path}"
                    ));
                }
            }
            seen.push((port.to_string(), value));
        }
    }
}

fn port_names(spec: Field) {
    let mut first: BTreeMap<&str, String> = BTreeMap::new();
    for container in containers(&spec) {
        for (port, value) in container.each("ports").zip(container.value.list("ports")) {
            match first.get(value.str("name")) {
                _ if !port.has("name") => {}
                Some(path) => port.warn(format_args!(
                    "duplicate port name {} with {path}, services and probes that select ports by name will use {path}",
                    quote(port.str("name"))
                )),
                None => _ = first.insert(value.str("name"), port.to_string()),
            }
        }
    }
}

/// Warns of files of one volume that would be written over each other.
fn overlapping_paths(volume: Field) {
    let name = quote(volume.str("name"));
    let paths = |source: &Value| {
        source
            .list("items")
            .iter()
            .map(|item| {
                (
                    String::new(),
                    item.str("path").trim_end_matches('/').to_owned(),
                )
            })
            .collect()
    };
    let report = |what: String, paths: Vec<(String, String)>| {
        for (index, later) in paths.iter().enumerate() {
            let shown = |(source, path): &(String, String)| match source.as_str() {
                "" => quote(path),
                _ => format!("{} ({source})", quote(path)),
            };
            let within = |outer: &str, inner: &str| {
                inner
                    .strip_prefix(outer)
                    .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
            };
            for earlier in paths[..index]
                .iter()
                .filter(|(_, path)| within(path, &later.1) || within(&later.1, path))
            {
                volume.warn_plainly(format_args!(
                    "volume {name} ({what}): overlapping paths: {} with {}",
                    shown(later),
                    shown(earlier)
                ));
            }
        }
    };
    if let Some(source) = volume.opt("configMap") {
        report(
            format!("ConfigMap {}", quote(source.str("name"))),
            paths(&source),
        );
    } else if let Some(source) = volume.opt("secret") {
        report(
            format!("Secret {}", quote(source.str("secretName"))),
            paths(&source),
        );
    } else if let Some(source) = volume.opt("downwardAPI") {
        report("DownwardAPI".into(), paths(&source));
    } else if volume.has("projected") {
        let mut all = Vec::new();
        for source in volume.list("projected.sources") {
            let (label, files) = match source.map("").iter().next() {
                None => {
                    volume.warn_plainly(format_args!(
                        "volume {name} (Projected) has no sources provided"
                    ));
                    continue;
                }
                Some((kind, token)) if kind == "serviceAccountToken" => {
                    ("ServiceAccountToken".into(), std::slice::from_ref(token))
                }
                Some((kind, files)) if kind == "downwardAPI" => {
                    ("DownwardAPI".into(), files.list("items"))
                }
                Some((kind, files)) => {
                    let kind = if kind == "secret" {
                        "Secret"
                    } else {
                        "ConfigMap"
                    };
                    (
                        format!("{kind} {}", quote(files.str("name"))),
                        files.list("items"),
                    )
                }
            };
            all.extend(files.iter().map(|file| {
                (
                    label.clone(),
                    file.str("path").trim_end_matches('/').to_owned(),
                )
            }));
        }
        report("Projected".into(), all);
    }
}
