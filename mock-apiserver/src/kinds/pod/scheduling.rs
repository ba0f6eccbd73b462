//! Validation of where a pod may run: affinity, spread and tolerations.
//!
//! Follows `k8s.io/kubernetes/pkg/apis/core/validation/validation.go`.

use crate::kinds::field::Field;
use crate::kinds::metadata;
use crate::meta::json::Json;
use crate::meta::names;
use crate::meta::status::FieldError;

pub(super) const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
pub(super) const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";
pub(in crate::kinds) const EFFECTS: [&str; 3] = ["NoSchedule", "PreferNoSchedule", "NoExecute"];

pub(super) fn affinity(affinity: Field) {
    let node = affinity.child("nodeAffinity");
    node.if_set(REQUIRED, node_selector);
    for term in node.each(PREFERRED) {
        weight(term);
        node_term(term.child("preference"), false);
    }
    for side in ["podAffinity", "podAntiAffinity"]
        .into_iter()
        .filter_map(|name| affinity.opt(name))
    {
        side.each(REQUIRED).for_each(pod_term);
        for term in side.each(PREFERRED) {
            weight(term);
            pod_term(term.child("podAffinityTerm"));
        }
    }
}

fn weight(term: Field) {
    if !(1..=100).contains(&term.int("weight")) {
        term.child("weight")
            .invalid_as(term.int("weight"), "must be in the range 1-100");
    }
}

pub(in crate::kinds) fn node_selector(selector: Field) {
    if selector.list("nodeSelectorTerms").is_empty() {
        selector
            .child("nodeSelectorTerms")
            .required("must have at least one node selector term");
    }
    selector
        .each("nodeSelectorTerms")
        .for_each(|term| node_term(term, true));
}

fn node_term(term: Field, check_values: bool) {
    for requirement in term.each("matchExpressions") {
        if !matches!(requirement.str("operator"), "Gt" | "Lt") {
            metadata::requirement_values(requirement, "not a valid selector operator");
        } else if requirement.list("values").len() != 1 {
            requirement
                .child("values")
                .required("must be specified single value when `operator` is 'Lt' or 'Gt'");
        }
        requirement.child("key").syntax(names::qualified_name);
        requirement
            .each("values")
            .filter(|_| check_values)
            .for_each(|value| value.syntax(names::label_value));
    }
    for requirement in term.each("matchFields") {
        if !matches!(requirement.str("operator"), "In" | "NotIn") {
            requirement
                .child("operator")
                .invalid("not a valid selector operator");
        } else if requirement.list("values").len() != 1 {
            let detail =
                "must be only one value when `operator` is 'In' or 'NotIn' for node field selector";
            requirement.child("values").required(detail);
        }
        if requirement.str("key") == "metadata.name" {
            requirement
                .each("values")
                .for_each(|value| value.syntax(names::dns_subdomain));
        } else {
            requirement
                .child("key")
                .invalid("not a valid field selector key");
        }
    }
}

fn pod_term(term: Field) {
    metadata::selector(term.child("labelSelector"));
    metadata::selector(term.child("namespaceSelector"));
    for name in term.strs("namespaces") {
        term.child("namespace").syntax_of(name, names::dns_label);
    }
    label_keys(term, "matchLabelKeys");
    label_keys(term, "mismatchLabelKeys");
    for key in term
        .each("matchLabelKeys")
        .filter(|key| term.list("mismatchLabelKeys").contains(key))
    {
        key.invalid("exists in both matchLabelKeys and mismatchLabelKeys");
    }
    if term.str("topologyKey").is_empty() {
        term.child("topologyKey").required("can not be empty");
    }
    term.child("topologyKey").syntax(names::qualified_name);
}

fn label_keys(term: Field, list: &str) {
    if !term.has("labelSelector") {
        return term.forbid(list, "must not be specified when labelSelector is not set");
    }
    term.each(list)
        .for_each(|key| key.syntax(names::qualified_name));
    if list != "matchLabelKeys" {
        return;
    }
    // A pod's keys have been merged into its selector by now, so only a second mention is the
    // user's.
    for (index, key) in term.strs(list).into_iter().enumerate() {
        let expressions = term
            .list("labelSelector.matchExpressions")
            .iter()
            .filter(|one| one.str("key") == key)
            .count();
        if expressions + usize::from(term.map("labelSelector.matchLabels").contains_key(key)) > 1 {
            let detail = "exists in both matchLabelKeys and labelSelector";
            term.report(FieldError::invalid(
                format_args!("{term}[{index}]"),
                key,
                detail,
            ));
        }
    }
}

pub(super) fn spread(spec: Field) {
    let all = spec.list("topologySpreadConstraints");
    for (index, constraint) in spec.each("topologySpreadConstraints").enumerate() {
        constraint
            .child("maxSkew")
            .at_least(1, "must be greater than zero");
        let key = constraint.str("topologyKey");
        let action = constraint.str("whenUnsatisfiable");
        if key.is_empty() {
            constraint.child("topologyKey").required("can not be empty");
        }
        constraint
            .child("whenUnsatisfiable")
            .one_of(&["DoNotSchedule", "ScheduleAnyway"]);
        if all[index + 1..].iter().any(|other| {
            (other.str("topologyKey"), other.str("whenUnsatisfiable")) == (key, action)
        }) {
            constraint
                .child("{topologyKey, whenUnsatisfiable}")
                .duplicate(format!("{{{key}, {action}}}"));
        }
        if let Some(domains) = constraint.opt("minDomains") {
            domains.at_least(1, "must be greater than zero");
            if action != "DoNotSchedule" {
                domains.invalid(format_args!(
                    "can only use minDomains if whenUnsatisfiable=DoNotSchedule, not {action}"
                ));
            }
        }
        constraint
            .child("nodeAffinityPolicy")
            .optional_one_of(&["Honor", "Ignore"]);
        constraint
            .child("nodeTaintsPolicy")
            .optional_one_of(&["Honor", "Ignore"]);
        label_keys(constraint, "matchLabelKeys");
        metadata::selector(constraint.child("labelSelector"));
    }
}

pub(in crate::kinds) fn tolerations(list: Field) {
    for toleration in list.each("") {
        let operator = toleration.child("operator");
        let effect = toleration.child("effect");
        toleration
            .child("key")
            .optional_syntax(names::qualified_name);
        if !toleration.has("key") && operator.text() != "Exists" {
            operator
                .invalid("operator must be Exists when `key` is empty, which means \"match all values and all keys\"");
        }
        if toleration.has("tolerationSeconds") && effect.text() != "NoExecute" {
            effect.invalid("effect must be 'NoExecute' when `tolerationSeconds` is set");
        }
        match operator.text() {
            "" | "Equal" => {
                let faults = names::label_value(toleration.str("value"));
                if !faults.is_empty() {
                    operator.invalid_as(toleration.str("value"), faults.join(";"));
                }
            }
            "Exists" if toleration.has("value") => {
                operator.invalid_as(
                    toleration.str("value"),
                    "value must be empty when `operator` is 'Exists'",
                );
            }
            _ => operator.one_of(&["Equal", "Exists"]),
        }
        effect.optional_one_of(&EFFECTS);
    }
}
