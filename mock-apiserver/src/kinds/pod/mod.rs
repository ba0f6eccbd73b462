//! Pods, and the pod templates of other kinds.
//!
//! Follows `k8s.io/kubernetes/pkg/registry/core/pod/strategy.go`.

mod actions;
pub(super) mod annotations;
mod container;
pub(super) mod defaults;
mod downward;
mod image;
pub(super) mod scheduling;
mod security;
pub(super) mod spec;
mod update;
mod volume;
pub(super) mod warnings;
mod windows;

use jiff::Timestamp;
use serde_json::{Value, json};

use self::scheduling::{PREFERRED, REQUIRED};
use super::field::Field;
use super::kind::{Kind, Revalidation, SentStatus};
use super::{admission, net, resources};
use crate::meta::clock::format_time;
use crate::meta::json::Json;
use crate::meta::names;
use crate::meta::status::{Qualified, Result};
use crate::strategy::Context;

pub(super) const PODS: Qualified = Qualified::new("", "pods");

pub(super) static POD: Kind = Kind {
    default: defaults::pod,
    admit: admission::admit_pod,
    // `prepare` resets all of a new pod's status but its class.
    status: SentStatus::KeptOnCreate,
    status_keeps: &[
        "spec",
        "metadata.deletionTimestamp",
        "metadata.ownerReferences",
    ],
    prepare,
    validate,
    revalidation: Revalidation::Never,
    validate_update: update::pod,
    validate_status: update::status,
    validate_subresource: &[
        ("ephemeralcontainers", update::ephemeral_containers),
        ("resize", update::resize),
    ],
    warn: |pod, old| {
        if old.is_none() {
            warn_of_name(pod, "the Pod's hostname");
            warnings::template(pod);
        }
    },
    warn_status: |pod| {
        pod.each("status.podIPs")
            .chain(pod.each("status.hostIPs"))
            .for_each(|address| net::warn_of_ip(address.child("ip")));
    },
    review: admission::review_pod,
    returns_deleted_object: true,
    grace_period,
    selectable: &[
        ("spec.nodeName", "spec.nodeName", ""),
        ("spec.host", "spec.nodeName", ""),
        ("spec.restartPolicy", "spec.restartPolicy", ""),
        ("spec.schedulerName", "spec.schedulerName", ""),
        ("spec.serviceAccountName", "spec.serviceAccountName", ""),
        ("spec.hostNetwork", "spec.hostNetwork", "false"),
        ("status.phase", "status.phase", ""),
        ("status.podIP", "status.podIP", ""),
        ("status.podIPs", "none", ""),
        ("status.nominatedNodeName", "status.nominatedNodeName", ""),
    ],
    act: Some(actions::act),
    ..Kind::CONTROLLED
};

pub(super) static BINDING: Kind = Kind {
    act: Some(actions::act),
    ..Kind::PLAIN
};

pub(super) static TEMPLATE: Kind = Kind {
    default: |object| defaults::spec(object.slot("template.spec")),
    generation: &["template"],
    prepare: |_, object, _| {
        defaults::drop_gated(object.slot("template.spec"));
        Ok(())
    },
    validate: |object| spec::template(object.child("template")),
    revalidation: Revalidation::Never,
    validate_update: |object, _| spec::template(object.child("template")),
    warn: |object, old| {
        if is_new_generation(&object, old) {
            warnings::template(object.child("template"));
        }
    },
    review: admission::security::review_template,
    returns_deleted_object: true,
    ..Kind::PLAIN
};

/// Whether a write may have changed the template. Only then is that warned of.
pub(super) fn is_new_generation(object: &Value, old: Option<&Value>) -> bool {
    old.is_none_or(|old| old.int("metadata.generation") != object.int("metadata.generation"))
}

/// Warns of a name that becomes part of a host name and is no DNS label.
pub(super) fn warn_of_name(object: Field, used_in: &str) {
    let faults = names::dns_label(object.str("metadata.name"));
    if !faults.is_empty() {
        object.child("metadata.name").warn(format_args!(
            "this is used in {used_in}, which can result in surprising behavior; a DNS label is recommended: [{}]",
            faults.join(" ")
        ));
    }
}

/// The init, ordinary and ephemeral containers of a spec.
pub(super) fn containers<'a>(spec: &'a Field<'a>) -> impl Iterator<Item = Field<'a>> {
    defaults::CONTAINER_LISTS
        .into_iter()
        .flat_map(|list| spec.each(list))
}

/// Refuses privileged containers, in a pod or a template of one, where the cluster allows none.
pub(super) fn check_privileges(cx: &Context<'_>, object: Field) {
    if cx.cluster.settings().allow_privileged || cx.subresource == "status" {
        return;
    }
    for path in [
        "spec",
        "template.spec",
        "spec.template.spec",
        "spec.jobTemplate.spec.template.spec",
    ] {
        let spec = object.child(path);
        for container in containers(&spec).filter(|it| it.flag("securityContext.privileged")) {
            container
                .child("securityContext.privileged")
                .forbidden("disallowed by cluster policy");
        }
    }
}

fn validate(pod: Field) {
    spec::pod(pod);
    pod.forbid("spec.ephemeralContainers", "cannot be set on create");
    if pod.has("spec.schedulingGates") {
        pod.forbid(
            "spec.nodeName",
            "cannot be set until all schedulingGates have been cleared",
        );
    }
    annotations::match_fields(pod);
}

fn grace_period(pod: &Value, requested: Option<i64>) -> Option<i64> {
    let runs =
        pod.has("spec.nodeName") && !matches!(pod.str("status.phase"), "Succeeded" | "Failed");
    let seconds = if runs {
        requested.unwrap_or(pod.int("spec.terminationGracePeriodSeconds"))
    } else {
        0
    };
    Some(if seconds < 0 { 1 } else { seconds })
}

fn prepare(cx: &Context<'_>, pod: &mut Value, old: Option<&Value>) -> Result<()> {
    match (cx.subresource, old) {
        (_, None) => {
            prepare_create(pod, cx.now);
            annotations::copy_app_armor(cx, pod);
        }
        ("status", Some(old)) => {
            prepare_status(pod.slot("status"), &old["status"]);
            return Ok(());
        }
        ("ephemeralcontainers", Some(old)) => {
            let added = pod.remove("spec.ephemeralContainers");
            restore(pod, old);
            pod.put("spec.ephemeralContainers", added);
        }
        ("resize", Some(old)) => prepare_resize(pod, old),
        _ => {}
    }
    defaults::drop_gated(pod.slot("spec"));
    Ok(())
}

fn prepare_create(pod: &mut Value, now: Timestamp) {
    let class = pod.remove("status.qosClass");
    pod.put("status", json!({"phase": "Pending", "qosClass": class}));
    pod.fill("status.qosClass", resources::qos_class(&pod["spec"]));
    if pod.has("spec.schedulingGates") {
        let message = "Scheduling is blocked due to non-empty scheduling gates";
        let condition = json!({"type": "PodScheduled", "status": "False", "reason": "SchedulingGated", "message": message});
        set_condition(pod, condition, now);
    }
    if pod.has("spec.affinity") || pod.has("spec.topologySpreadConstraints") {
        let labels = pod.at("metadata.labels").clone();
        for side in ["spec.affinity.podAffinity", "spec.affinity.podAntiAffinity"] {
            let Some(side) = pod.at_mut(side) else {
                continue;
            };
            side.list_mut(REQUIRED)
                .iter_mut()
                .for_each(|term| merge_label_keys(term, &labels));
            side.list_mut(PREFERRED)
                .iter_mut()
                .for_each(|term| merge_label_keys(term.slot("podAffinityTerm"), &labels));
        }
        pod.list_mut("spec.topologySpreadConstraints")
            .iter_mut()
            .for_each(|term| merge_label_keys(term, &labels));
    }
}

/// Turns `matchLabelKeys` and `mismatchLabelKeys` into requirements on the pod's own values.
fn merge_label_keys(term: &mut Value, labels: &Value) {
    for (list, operator) in [("matchLabelKeys", "In"), ("mismatchLabelKeys", "NotIn")] {
        for key in term.list(list).to_vec() {
            if let Some(value) = labels
                .get(key.str(""))
                .filter(|_| term.has("labelSelector"))
            {
                term.push(
                    "labelSelector.matchExpressions",
                    json!({"key": key, "operator": operator, "values": [value]}),
                );
            }
        }
    }
}

/// Prepares a pod's status. Older clients do not know the class and the observed generations, so
/// leaving them out keeps them.
fn prepare_status(status: &mut Value, old: &Value) {
    status.fill("qosClass", old["qosClass"].clone());
    status.fill("observedGeneration", old["observedGeneration"].clone());
    status.remove("extendedResourceClaimStatus");
    for list in update::CONTAINER_STATUSES {
        for container in status.list_mut(list) {
            container.remove("allocatedResourcesStatus");
        }
    }
    for condition in status.list_mut("conditions") {
        let before = old.find("conditions", "type", condition.str("type"));
        condition.fill("observedGeneration", before["observedGeneration"].clone());
    }
}

/// Undoes every change to the spec and to the metadata that clients write.
fn restore(pod: &mut Value, old: &Value) {
    for path in [
        "spec",
        "metadata.labels",
        "metadata.annotations",
        "metadata.finalizers",
        "metadata.ownerReferences",
        "metadata.deletionTimestamp",
    ] {
        pod.copy_from(old, path);
    }
}

fn prepare_resize(pod: &mut Value, old: &Value) {
    const LISTS: [&str; 2] = ["spec.containers", "spec.initContainers"];
    let names = |pod: &Value| {
        LISTS.map(|list| {
            pod.list(list)
                .iter()
                .map(|one| one["name"].clone())
                .collect::<Vec<_>>()
        })
    };
    if names(pod) != names(old) {
        return;
    }
    let sent = pod.clone();
    restore(pod, old);
    for list in LISTS {
        for (container, sent) in pod.list_mut(list).iter_mut().zip(sent.list(list)) {
            container.copy_from(sent, "resources");
            container.copy_from(sent, "resizePolicy");
        }
    }
}

/// Sets a pod's condition, whose transition time moves only if its status does.
fn set_condition(pod: &mut Value, mut condition: Value, now: Timestamp) {
    let old = pod.find("status.conditions", "type", condition.str("type"));
    let since = if old["status"] == condition["status"] {
        old["lastTransitionTime"].clone()
    } else {
        format_time(now).into()
    };
    condition["lastProbeTime"] = Value::Null;
    condition["lastTransitionTime"] = since;
    replace_condition(pod, condition);
}

fn replace_condition(object: &mut Value, condition: Value) {
    match object
        .list_mut("status.conditions")
        .iter_mut()
        .find(|old| old["type"] == condition["type"])
    {
        Some(old) => *old = condition,
        None => object.push("status.conditions", condition),
    }
}
