//! Nodes.
//!
//! Follows `k8s.io/kubernetes/pkg/registry/core/node/strategy.go`.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::kinds::field::Field;
use crate::kinds::kind::{Kind, SentStatus};
use crate::kinds::pod::{self, scheduling};
use crate::kinds::{internal_types, net, resources};
use crate::meta::json::Json;
use crate::meta::names;
use crate::meta::settings::Plugin;
use crate::schema::Document;

const NOT_READY: &str = "node.kubernetes.io/not-ready";

pub(in crate::kinds) static NODE: Kind = Kind {
    default: |node| {
        resources::round(node, &["status.capacity", "status.allocatable"]);
        node.fill("status.allocatable", node.at("status.capacity").clone());
        pod::defaults::first_of_list(
            node.slot("spec"),
            "podCIDR",
            "podCIDRs",
            |cidr| cidr.into(),
            "",
        );
    },
    admit: |cx, node, old| {
        let tainted = node
            .list("spec.taints")
            .iter()
            .any(|taint| taint["key"] == NOT_READY && taint["effect"] == "NoSchedule");
        if old.is_none() && !tainted && cx.runs(Plugin::TaintNodesByCondition) {
            node.push(
                "spec.taints",
                json!({"key": NOT_READY, "effect": "NoSchedule"}),
            );
        }
        Ok(())
    },
    status: SentStatus::KeptOnCreate,
    prepare: |_, node, _| {
        node.remove("spec.configSource");
        node.remove("status.config");
        Ok(())
    },
    validate: |node| {
        validate(node);
        pod_cidrs(node.child("spec.podCIDRs"));
    },
    validate_update: update,
    validate_status: update,
    warn: |node, _| {
        if node.has("spec.externalID") {
            node.child("spec.externalID")
                .warn("this field is deprecated, and is unused by Kubernetes");
        }
        node.each("spec.podCIDRs").for_each(net::warn_of_cidr);
    },
    selectable: &[("spec.unschedulable", "spec.unschedulable", "false")],
    ..Kind::PLAIN
};

fn validate(node: Field) {
    let annotations = node.child("metadata.annotations");
    annotation(annotations, "scheduler.alpha.kubernetes.io/taints", taints);
    annotation(
        annotations,
        "scheduler.alpha.kubernetes.io/preferAvoidPods",
        avoided_pods,
    );
    taints(node.named("metadata.taints", node.at("spec.taints")));
    for list in [
        node.child("status.capacity"),
        node.child("status.allocatable"),
    ] {
        list.sorted("")
            .into_iter()
            .for_each(|(name, amount)| resources::amount(list.named(name, amount), name));
    }
}

fn pod_cidrs(cidrs: Field) {
    cidrs.each("").for_each(|cidr| cidr.syntax(net::cidr));
    let all = cidrs.strs("");
    if all.len() < 2 {
        return;
    }
    let unreadable = all.iter().position(|text| !net::cidr(text).is_empty());
    if let Some(index) = unreadable {
        cidrs.internal(format_args!(
            "invalid PodCIDRs. failed to check with dual stack with error:\
             invalid CIDR[{index}]: <nil> (invalid CIDR address: {})",
            all[index]
        ));
    }
    if unreadable.is_some() || !net::is_dual_stack(&all) {
        cidrs.invalid("may specify no more than one CIDR for each IP family");
    }
}

/// Validates the JSON in an annotation, unless that is empty.
fn annotation(annotations: Field, key: &str, check: fn(Field)) {
    let text = annotations[key].str("");
    match Document::parse(text.as_bytes()) {
        _ if text.is_empty() => {}
        Ok(parsed) => check(annotations.named(key, &parsed.value)),
        Err(why) => annotations.invalid_as(key, why),
    }
}

fn avoided_pods(annotation: Field) {
    for entry in annotation.holding(&annotation["preferAvoidPods"]).each("") {
        if !entry.has("podSignature.podController") {
            entry.child("PodSignature").required("");
        } else if !entry.flag("podSignature.podController.controller") {
            entry
                .child("PodSignature.PodController.Controller")
                .invalid_as(false, "must point to a controller");
        }
    }
}

fn taints(taints: Field) {
    let mut seen = BTreeSet::new();
    for taint in taints.each("") {
        taint.child("key").syntax(names::qualified_name);
        let faults = names::label_value(taint.str("value"));
        if !faults.is_empty() {
            taint.child("value").invalid(faults.join(";"));
        }
        taint.child("effect").required_one_of(&scheduling::EFFECTS);
        if !seen.insert((taint.str("key").to_owned(), taint.str("effect").to_owned())) {
            taint.duplicate_text(
                internal_types::dump("Taint", &taint)
                    + ": taints must be unique by key and effect pair",
            );
        }
    }
}

fn update(node: Field, old: &Value) {
    validate(node);
    let addresses = node.list("status.addresses");
    for (_, address) in node
        .each("status.addresses")
        .enumerate()
        .filter(|(at, one)| addresses[..*at].contains(one))
    {
        address.duplicate_text(internal_types::dump("NodeAddress", &address));
    }
    for (path, name) in [
        ("spec.podCIDRs", "podCIDR"),
        ("spec.providerID", "providerID"),
    ] {
        if old.has(path) && old.at(path) != node.at(path) {
            node.child(path).forbidden(format_args!(
                "node updates may not change {name} except from \"\" to valid"
            ));
        }
    }
    if node.at("spec.externalID") != old.at("spec.externalID") {
        node.child("spec.externalID")
            .forbidden("may not be updated");
    }
}
