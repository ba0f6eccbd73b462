//! Namespaces, Nodes, ServiceAccounts, Leases, and the classes of priority and runtime.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::field::Field;
use super::json::Json;
use super::kind::{Kind, Recheck, SentStatus};
use super::pod::{self, scheduling};
use super::{admission, internal, metadata, names, net, resources};
use crate::error::Result;
use crate::rules::Context;

const NAME_LABEL: &str = "kubernetes.io/metadata.name";
const NOT_READY: &str = "node.kubernetes.io/not-ready";
const SYSTEM_PRIORITIES: [(&str, i64); 2] =
    [("system-node-critical", 2_000_001_000), ("system-cluster-critical", 2_000_000_000)];

pub(super) static NAMESPACE: Kind = Kind {
    default: |namespace| {
        label_with_name(namespace);
        namespace.fill_zero("status.phase", "Active");
    },
    status: SentStatus::Ignored,
    prepare: prepare_namespace,
    name: names::dns_label,
    validate: |namespace| {
        for finalizer in namespace.list("spec.finalizers") {
            namespace_finalizer(namespace.named("spec.finalizers", finalizer));
        }
    },
    validate_status: namespace_phase,
    validate_subresource: &[("finalize", |namespace, _| {
        namespace.each("spec.finalizers").for_each(namespace_finalizer)
    })],
    review: admission::security::review_namespace,
    returns_deleted_object: true,
    selectable: &[("status.phase", "status.phase", "")],
    ..Kind::PLAIN
};

fn label_with_name(namespace: &mut Value) {
    if let Some(name) = namespace["metadata"].get("name").cloned() {
        namespace.put_key("metadata.labels", NAME_LABEL, name);
    }
}

fn prepare_namespace(cx: &Context<'_>, namespace: &mut Value, old: Option<&Value>) -> Result<()> {
    label_with_name(namespace);
    match old {
        None => {
            namespace.put("status.phase", "Active");
            if !namespace.strs("spec.finalizers").contains(&"kubernetes") {
                namespace.push("spec.finalizers", "kubernetes");
            }
        }
        Some(old) if cx.subresource.is_empty() => namespace.copy_from(old, "spec"),
        Some(_) => {}
    }
    Ok(())
}

fn namespace_finalizer(finalizer: Field) {
    finalizer.syntax(names::qualified_name);
    metadata::finalizer_domain(finalizer);
}

fn namespace_phase(namespace: Field, _: &Value) {
    let phase = namespace.named("status.Phase", namespace.at("status.phase"));
    match (namespace.has("metadata.deletionTimestamp"), phase.text()) {
        (false, "Active") | (true, "Terminating") => {}
        (false, _) => phase.invalid("may only be 'Active' if `deletionTimestamp` is empty"),
        (true, _) => phase.invalid("may only be 'Terminating' if `deletionTimestamp` is not empty"),
    }
}

pub(super) static NODE: Kind = Kind {
    default: |node| {
        resources::round(node, &["status.capacity", "status.allocatable"]);
        node.fill("status.allocatable", node.at("status.capacity").clone());
        pod::defaults::first_of_list(node.slot("spec"), "podCIDR", "podCIDRs", |cidr| cidr.into(), "");
    },
    admit: |_, node, old| {
        let tainted =
            node.list("spec.taints").iter().any(|taint| taint["key"] == NOT_READY && taint["effect"] == "NoSchedule");
        if old.is_none() && !tainted {
            node.push("spec.taints", json!({"key": NOT_READY, "effect": "NoSchedule"}));
        }
        Ok(())
    },
    status: SentStatus::KeptOnCreate,
    prepare: |_, node, _| {
        node.remove("spec.configSource");
        node.remove("status.config");
        Ok(())
    },
    validate: node,
    recheck: Recheck::Twice,
    validate_update: node_update,
    validate_status: |status, old| {
        metadata::check(status, names::dns_subdomain);
        node(status);
        node_update(status, old);
    },
    warn: |node, _| {
        if node.has("spec.externalID") {
            node.child("spec.externalID").warn("this field is deprecated, and is unused by Kubernetes");
        }
        node.each("spec.podCIDRs").for_each(net::warn_of_cidr);
    },
    selectable: &[("spec.unschedulable", "spec.unschedulable", "false")],
    ..Kind::PLAIN
};

fn node(node: Field) {
    let mut seen = BTreeSet::new();
    for taint in node.named("metadata", &node["spec"]).each("taints") {
        taint.child("key").syntax(names::qualified_name);
        let faults = names::label_value(taint.str("value"));
        if !faults.is_empty() {
            taint.child("value").invalid(faults.join(";"));
        }
        taint.child("effect").required_one_of(&scheduling::EFFECTS);
        if !seen.insert((taint.str("key").to_owned(), taint.str("effect").to_owned())) {
            taint.duplicate_text(internal::dump("Taint", &taint) + ": taints must be unique by key and effect pair");
        }
    }
    for list in [node.child("status.capacity"), node.child("status.allocatable")] {
        list.sorted("").into_iter().for_each(|(name, amount)| resources::amount(list.named(name, amount), name));
    }
    let cidrs = node.child("spec.podCIDRs");
    cidrs.each("").for_each(|cidr| cidr.syntax(net::cidr));
    if cidrs.list("").len() > 1 && !net::is_dual_stack(&cidrs.strs("")) {
        cidrs.invalid("may specify no more than one CIDR for each IP family");
    }
}

fn node_update(node: Field, old: &Value) {
    let addresses = node.list("status.addresses");
    for (_, address) in node.each("status.addresses").enumerate().filter(|(at, one)| addresses[..*at].contains(one)) {
        address.duplicate_text(internal::dump("NodeAddress", &address));
    }
    for (path, name) in [("spec.podCIDRs", "podCIDR"), ("spec.providerID", "providerID")] {
        if old.has(path) && old.at(path) != node.at(path) {
            node.child(path).forbidden(format_args!("node updates may not change {name} except from \"\" to valid"));
        }
    }
    if node.at("spec.externalID") != old.at("spec.externalID") {
        node.child("spec.externalID").forbidden("may not be updated");
    }
}

pub(super) static SERVICE_ACCOUNT: Kind = Kind {
    prepare: |_, account, _| {
        for secret in account.list_mut("secrets") {
            secret.as_object_mut().into_iter().for_each(|reference| reference.retain(|key, _| key == "name"));
        }
        Ok(())
    },
    warn: |account, old| {
        const KEY: &str = "kubernetes.io/enforce-mountable-secrets";
        let annotation = account.key("metadata.annotations", KEY);
        if !annotation.is_null() && old.is_none_or(|old| old.at("metadata.annotations")[KEY].is_null()) {
            annotation.warn("deprecated in v1.32+; prefer separate namespaces to isolate access to mounted secrets");
        }
    },
    returns_deleted_object: true,
    ..Kind::PLAIN
};

pub(super) static LEASE: Kind = Kind {
    prepare: |_, lease, _| {
        lease.remove("spec.strategy");
        lease.remove("spec.preferredHolder");
        Ok(())
    },
    validate: lease,
    recheck: Recheck::Never,
    validate_update: |object, _| lease(object),
    creates_on_update: true,
    unconditional_update: false,
    ..Kind::PLAIN
};

fn lease(lease: Field) {
    lease.if_set("spec.leaseDurationSeconds", |seconds| seconds.at_least(1, "must be greater than 0"));
    lease.child("spec.leaseTransitions").non_negative();
}

pub(super) static PRIORITY_CLASS: Kind = Kind {
    default: |class| class.fill("preemptionPolicy", "PreemptLowerPriority"),
    prepare: |_, class, old| {
        if old.is_none() {
            class.put("metadata.generation", 1);
        }
        Ok(())
    },
    validate: priority_class,
    recheck: Recheck::Never,
    validate_update: |class, old| {
        if class["value"] != old["value"] {
            class.child("value").forbidden("may not be changed in an update.");
        }
        class.immutable("preemptionPolicy", old);
    },
    review: admission::review_priority_class,
    ..Kind::PLAIN
};

fn priority_class(class: Field) {
    let name = class.str("metadata.name");
    if name.starts_with("system-") {
        let why = match SYSTEM_PRIORITIES.iter().find(|(known, _)| *known == name) {
            None => Some(format!("{name} is not a known system priority class")),
            Some((_, value)) if class["value"] != *value => {
                Some(format!("value of {name} PriorityClass must be {value}"))
            }
            Some(_) => {
                class.flag("globalDefault").then(|| format!("globalDefault of {name} PriorityClass must be false"))
            }
        };
        if let Some(why) = why {
            let reserved = "priority class names with 'system-' prefix are reserved for system use only";
            class.child("metadata.name").forbidden(format_args!("{reserved}. error: {why}"));
        }
    } else if class.int("value") > 1_000_000_000 {
        class.child("value").forbidden("maximum allowed value of a user defined priority is 1000000000");
    }
    class.child("preemptionPolicy").required_one_of(&["PreemptLowerPriority", "Never"]);
}

pub(super) static RUNTIME_CLASS: Kind = Kind {
    validate: |class| {
        class.child("handler").syntax(names::dns_label);
        class.if_set("overhead", |overhead| resources::overhead(overhead.holding(&overhead["podFixed"])));
        metadata::labels(class.child("scheduling.nodeSelector"));
        let (scheduling, all) = (class.child("scheduling"), class.list("scheduling.tolerations"));
        scheduling::tolerations(scheduling.named("tolerations", &scheduling));
        for (index, toleration) in scheduling.each("tolerations").enumerate() {
            if all[..index].contains(&toleration) {
                toleration.duplicate_text(internal::dump("Toleration", &toleration));
            }
        }
    },
    validate_update: |class, old| class.immutable_text("handler", old),
    creates_on_update: true,
    unconditional_update: false,
    ..Kind::PLAIN
};
