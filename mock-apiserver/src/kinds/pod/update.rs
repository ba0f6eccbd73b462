//! Validation of changes to a pod, through the pod itself and through its subresources.
//!
//! Follows `k8s.io/kubernetes/pkg/apis/core/validation/validation.go`.

use std::collections::BTreeSet;

use serde_json::Value;

use super::annotations::{self, APP_ARMOR_PREFIX, MIRROR};
use super::scheduling::{self, REQUIRED};
use super::security;
use super::spec;
use crate::kinds::field::Field;
use crate::kinds::{internal_types, metadata, net, resources};
use crate::meta::json::{Json, same};
use crate::meta::names;
use crate::meta::status::quote;

const CHANGEABLE: &str = "`spec.containers[*].image`,`spec.initContainers[*].image`,`spec.activeDeadlineSeconds`,\
    `spec.tolerations` (only additions to existing tolerations),\
    `spec.terminationGracePeriodSeconds` (allow it to be set to 1 if it was previously negative)";

pub(super) const CONTAINER_STATUSES: [&str; 3] = [
    "containerStatuses",
    "initContainerStatuses",
    "ephemeralContainerStatuses",
];

fn revalidation(pod: Field) {
    metadata::check(pod, names::dns_subdomain);
    spec::pod(pod);
}

pub(super) fn pod(pod: Field, old: &Value) {
    // Most updates change only metadata, and the stored spec is known to be valid.
    if pod["spec"] == old["spec"] && !pod.child("spec.resources.claims").is_sent() {
        metadata::check(pod, names::dns_subdomain);
        annotations::check(pod.child("metadata.annotations"), pod.child("spec"));
        return annotations(pod, old);
    }
    revalidation(pod);
    annotations(pod, old);
    let spec = pod.child("spec");
    let old = &old["spec"];
    if !images(spec, old, "containers") || !images(spec, old, "initContainers") {
        return;
    }
    if !deadline(
        spec.child("activeDeadlineSeconds"),
        old["activeDeadlineSeconds"].as_i64(),
    ) {
        return;
    }
    tolerations(spec, old);
    for gate in spec
        .each("schedulingGates")
        .filter(|gate| !old.list("schedulingGates").contains(gate))
    {
        let detail = format_args!(
            "only deletion is allowed, but found new scheduling gate '{}'",
            gate.str("name")
        );
        gate.child("name").forbidden(detail);
    }
    let mut rest = spec.value.clone();
    for list in ["containers", "initContainers"] {
        rest.list_mut(list)
            .iter_mut()
            .zip(old.list(list))
            .for_each(|(new, old)| new.copy_from(old, "image"));
    }
    ["activeDeadlineSeconds", "schedulingGates", "tolerations"]
        .into_iter()
        .for_each(|path| rest.copy_from(old, path));
    if old.has("schedulingGates") {
        narrow_placement(spec, old, &mut rest);
    }
    if !same(&rest, old) {
        // Defaulting makes a map of requests beside any map of limits, even an empty one.
        for list in ["containers", "initContainers"] {
            let containers = rest.list_mut(list).iter_mut();
            for container in containers.filter(|it| it.has("resources.limits")) {
                container.fill("resources.requests", Value::Object(Default::default()));
            }
        }
        let diff = internal_types::diff("PodSpec", old, &rest);
        spec.forbidden(format_args!(
            "pod updates may not change fields other than {CHANGEABLE}\n{diff}"
        ));
    }
}

/// Validates a change of images, and tells whether the list of containers has kept its length.
fn images(spec: Field, old: &Value, list: &str) -> bool {
    if spec.list(list).len() != old.list(list).len() {
        spec.child(list)
            .forbidden("pod updates may not add or remove containers");
        return false;
    }
    for container in spec.each(list) {
        container.child("image").require();
        super::container::unpadded_image(container);
    }
    true
}

/// Validates a change of `activeDeadlineSeconds`, and tells whether validation goes on.
fn deadline(seconds: Field, old: Option<i64>) -> bool {
    let before = seconds.error_count();
    match (seconds.as_i64(), old) {
        (Some(new), _) if !(0..=i32::MAX.into()).contains(&new) => {
            seconds.between(0, i32::MAX.into())
        }
        (Some(new), Some(old)) if new > old => {
            seconds.invalid("must be less than or equal to previous value")
        }
        (None, Some(_)) => {
            seconds.invalid_as(
                Value::Null,
                "must not update from a positive integer to nil value",
            );
            return true;
        }
        _ => {}
    }
    seconds.error_count() == before
}

fn tolerations(spec: Field, old: &Value) {
    let kept = |old: &Value| {
        let alike = |new: &Value| {
            ["key", "operator", "value", "effect"]
                .iter()
                .all(|key| new[key] == old[key])
        };
        spec.list("tolerations").iter().any(alike)
    };
    if !old.list("tolerations").iter().all(kept) {
        return spec
            .child("tolerations")
            .forbidden("existing toleration can not be modified except its tolerationSeconds");
    }
    scheduling::tolerations(spec.child("tolerations"));
}

/// Validates a change of placement. A pod behind a scheduling gate may be confined to fewer nodes.
fn narrow_placement(spec: Field, old: &Value, rest: &mut Value) {
    let selector = spec.child("nodeSelector");
    if old
        .map("nodeSelector")
        .iter()
        .any(|(key, value)| selector[key] != *value)
    {
        selector.invalid_as(
            selector.value,
            "only additions to spec.nodeSelector are allowed (no mutations or deletions)",
        );
    }
    rest.copy_from(old, "nodeSelector");
    let affinity = spec.child("affinity.nodeAffinity");
    let required = affinity.child(REQUIRED);
    let terms = required.child("nodeSelectorTerms");
    let old_terms = old.at("affinity.nodeAffinity")[REQUIRED].list("nodeSelectorTerms");
    if !old_terms.is_empty() && terms.list("").len() != old_terms.len() {
        let detail = "no additions/deletions to non-empty NodeSelectorTerms list are allowed";
        terms.invalid_text(internal_types::dump("NodeSelectorTerm", &terms), detail);
    } else {
        for (term, old) in terms.each("").zip(old_terms) {
            if !["matchExpressions", "matchFields"]
                .iter()
                .all(|list| term.list(list).starts_with(old.list(list)))
            {
                let detail = "only additions are allowed (no mutations or deletions)";
                term.invalid_text(internal_types::dump("NodeSelectorTerm", &term), detail);
            }
        }
    }
    rest.copy_from(old, "affinity.nodeAffinity");
    if rest.map("affinity").is_empty() && old.map("affinity").is_empty() {
        rest.copy_from(old, "affinity");
    }
}

fn annotations(pod: Field, old: &Value) {
    let annotations = pod.child("metadata.annotations");
    let old = old.at("metadata.annotations");
    let refuse = |key: &str, action: &str| match key {
        MIRROR => annotations
            .key("", key)
            .forbidden(format_args!("may not {action} mirror pod annotation")),
        _ if key.starts_with(APP_ARMOR_PREFIX) => {
            annotations
                .key("", key)
                .forbidden(format_args!("may not {action} AppArmor annotations"));
        }
        _ => {}
    };
    old.sorted("")
        .into_iter()
        .filter(|(key, value)| annotations[key] != **value)
        .for_each(|(key, _)| refuse(key, "remove or update"));
    annotations
        .sorted("")
        .into_iter()
        .filter(|(key, _)| old[key].is_null())
        .for_each(|(key, _)| refuse(key, "add"));
    annotations::check(annotations, pod.child("spec"));
}

pub(super) fn status(pod: Field, old: &Value) {
    annotations(pod, old);
    let status = pod.child("status");
    let spec = &old["spec"];
    for condition in status.each("conditions") {
        if !matches!(
            condition.str("type"),
            "PodScheduled" | "Ready" | "Initialized"
        ) {
            condition
                .named("Type", &condition["type"])
                .syntax(names::qualified_name);
        }
    }
    status
        .child("nominatedNodeName")
        .optional_syntax(names::dns_subdomain);
    status
        .child("observedGeneration")
        .at_least(0, "must be a non-negative integer");
    for condition in status.each("conditions") {
        condition
            .child("observedGeneration")
            .at_least(0, "must be a non-negative integer");
    }
    status.immutable_text("qosClass", &old["status"]);
    let restarts = |state: &Value| match spec.str("restartPolicy") {
        "OnFailure" => state.int("state.terminated.exitCode") != 0,
        policy => policy == "Always",
    };
    let sidecar = |state: &Value| {
        spec.find("initContainers", "name", state.str("name"))["restartPolicy"] == "Always"
    };
    stay_terminated(status, old, "containerStatuses", &restarts);
    stay_terminated(status, old, "initContainerStatuses", &|state| {
        restarts(state) || sidecar(state)
    });
    stay_terminated(status, old, "ephemeralContainerStatuses", &|_| false);
    claim_statuses(status, spec);
    addresses(status, "podIPs", "PodIP");
    if status
        .list("hostIPs")
        .first()
        .is_some_and(|first| first.str("ip") != status.str("hostIP"))
    {
        status
            .item("hostIPs", 0)
            .child("ip")
            .invalid("must be equal to `hostIP`");
    }
    addresses(status, "hostIPs", "HostIP");
    for container in CONTAINER_STATUSES
        .into_iter()
        .flat_map(|list| status.each(list))
    {
        let user = container.child("user.linux");
        [user.child("uid"), user.child("gid")]
            .into_iter()
            .chain(user.each("supplementalGroups"))
            .for_each(security::id);
    }
}

fn claim_statuses(status: Field, spec: &Value) {
    let mut seen = BTreeSet::new();
    for claim in status.each("resourceClaimStatuses") {
        let name = claim.child("name");
        if spec.find("resourceClaims", "name", name.text()).is_null() {
            name.invalid("must match the name of an entry in `spec.resourceClaims`");
        }
        name.unique(&mut seen);
        if let Some(generated) = claim["resourceClaimName"].as_str() {
            name.syntax_of(generated, names::dns_subdomain);
        }
    }
}

fn stay_terminated(status: Field, old: &Value, list: &str, may_restart: &dyn Fn(&Value) -> bool) {
    for (index, state) in old["status"].list(list).iter().enumerate() {
        let new = status.find(list, "name", state.str("name"));
        if state.has("state.terminated")
            && !may_restart(state)
            && !new.is_null()
            && !new.has("state.terminated")
        {
            status
                .item(list, index)
                .child("state")
                .forbidden("may not be transitioned to non-terminated state");
        }
    }
}

fn addresses(status: Field, list: &str, layout: &str) {
    status
        .each(list)
        .for_each(|address| address.holding(&address["ip"]).syntax(net::ip));
    let ips: Vec<_> = status
        .list(list)
        .iter()
        .map(|address| address.str("ip"))
        .collect();
    if ips.len() < 2 {
        return;
    }
    let unreadable = ips.iter().position(|ip| net::parse_ip(ip).is_none());
    if let Some(index) = unreadable {
        status.child(list).internal(format_args!(
            "failed to check for dual stack with error:invalid IP[{index}]: {}",
            ips[index]
        ));
    }
    if unreadable.is_some() || !net::is_dual_stack(&ips) {
        let shown = internal_types::dump(layout, &status[list]);
        status
            .child(list)
            .invalid_text(shown, "may specify no more than one IP for each IP family");
    }
}

pub(super) fn ephemeral_containers(pod: Field, old: &Value) {
    revalidation(pod);
    annotations(pod, old);
    let list = pod.child("spec.ephemeralContainers");
    if pod.map("metadata.annotations").contains_key(MIRROR) {
        return pod
            .child("")
            .forbidden("static pods do not support ephemeral containers");
    }
    for old in old.list("spec.ephemeralContainers") {
        let name = quote(old.str("name"));
        let new = list.find("", "name", old.str("name"));
        if new.is_null() {
            list.forbidden(format_args!(
                "existing ephemeral containers {name} may not be removed\n"
            ));
        } else if !same(new, old) {
            let diff = internal_types::diff("EphemeralContainer", old, new);
            list.forbidden(format_args!(
                "existing ephemeral containers {name} may not be changed\n{diff}"
            ));
        }
    }
}

pub(super) fn resize(pod: Field, old: &Value) {
    let fixed = [
        (
            old.map("metadata.annotations").contains_key(MIRROR),
            "static pods",
        ),
        (old.str("spec.os.name") == "windows", "windows pods"),
        (old.has("spec.resources"), "pods with pod-level resources"),
    ];
    if let Some((_, pods)) = fixed.iter().find(|(applies, _)| *applies) {
        return pod
            .rooted("[]")
            .forbidden(format_args!("{pods} cannot be resized"));
    }
    revalidation(pod);
    let spec = pod.child("spec");
    if old.str("status.qosClass") != resources::qos_class(&spec) {
        spec.invalid_as(
            pod.str("status.qosClass"),
            "Pod QOS Class may not change as a result of resizing",
        );
    }
    let running = old
        .list("status.containerStatuses")
        .iter()
        .find(|state| state.has("state.running"));
    if running.is_some_and(|state| !state.has("resources")) {
        spec.forbidden("Pod running on node without support for resize");
    }
    let old = &old["spec"];
    for list in ["containers", "initContainers"] {
        if spec.list(list).len() != old.list(list).len() {
            spec.child(list)
                .forbidden(format_args!("{list} may not be added or removed on resize"));
            continue;
        }
        for (container, old) in spec.each(list).zip(old.list(list)) {
            if container["name"] != old["name"] {
                container.child("name").forbidden(format_args!(
                    "{list} may not be renamed or reordered on resize"
                ));
            } else if list == "containers" || container.str("restartPolicy") == "Always" {
                resize_container(spec, container, old);
            } else if !same(&container["resources"], &old["resources"]) {
                spec.forbidden("resources for non-sidecar init containers are immutable");
            }
        }
    }
}

fn resize_container(spec: Field, container: Field, old: &Value) {
    let mut others = [container["resources"].clone(), old["resources"].clone()];
    for side in ["requests", "limits"] {
        if old["resources"]
            .map(side)
            .keys()
            .any(|name| container["resources"][side][name].is_null())
        {
            container
                .child("resources")
                .child(side)
                .forbidden(format_args!("resource {side} cannot be removed"));
        }
        for resources in &mut others {
            resources.put_key(side, "cpu", "0");
            resources.put_key(side, "memory", "0");
        }
    }
    // The real server loses the new claims before it compares, so a container that has any cannot
    // be resized.
    others[0].remove("claims");
    if !same(&others[0], &others[1]) {
        let whose = if container.has("restartPolicy") {
            " for sidecar containers"
        } else {
            ""
        };
        spec.forbidden(format_args!(
            "only cpu and memory resources{whose} are mutable"
        ));
    }
}
