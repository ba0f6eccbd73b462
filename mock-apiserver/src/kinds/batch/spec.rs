//! Validation of a Job's spec.
//!
//! Follows `k8s.io/kubernetes/pkg/apis/batch/validation/validation.go`.

use std::collections::BTreeSet;

use super::status::Indexes;
use crate::kinds::field::Field;
use crate::kinds::{apps, internal_types, metadata, pod};
use crate::meta::json::Json;
use crate::meta::names;

const INDEXED_ONLY: &str = "requires indexed completion mode";

pub(super) fn with_selector(spec: Field) {
    without_selector(spec);
    let selector = spec.child("selector");
    if selector.is_null() {
        selector.required("");
    }
    metadata::selector(selector);
    if metadata::is_valid_selector(&selector) {
        apps::template_matches(spec, &selector);
    }
}

pub(super) fn without_selector(spec: Field) {
    let counts = "parallelism completions activeDeadlineSeconds backoffLimit ttlSecondsAfterFinished \
                  backoffLimitPerIndex maxFailedIndexes";
    counts
        .split(' ')
        .for_each(|name| spec.child(name).non_negative());
    if spec.has("maxFailedIndexes") && !spec.has("backoffLimitPerIndex") {
        spec.child("backoffLimitPerIndex")
            .required("when maxFailedIndexes is specified");
    }
    if let Some(manager) = spec.opt("managedBy") {
        manager.domain_prefixed_path();
        manager.at_most_bytes(63);
    }
    spec.child("completionMode")
        .optional_one_of(&["NonIndexed", "Indexed"]);
    indexes(spec);
    if let Some(policy) = spec.opt("podFailurePolicy") {
        policy.child("rules").at_most_items(20);
        policy
            .each("rules")
            .for_each(|rule| failure_rule(spec, rule));
    }
    spec.if_set("successPolicy", |policy| success_policy(spec, policy));
    let replacements = if spec.has("podFailurePolicy") {
        &["Failed"][..]
    } else {
        &["Failed", "TerminatingOrFailed"]
    };
    spec.child("podReplacementPolicy")
        .optional_one_of(replacements);
    pod::spec::template(spec.child("template"));
    let restart = spec.child("template.spec.restartPolicy");
    if restart.text() == "Always" {
        restart.required("valid values: \"OnFailure\", \"Never\"");
    } else if restart.check_one_of(&["OnFailure", "Never"])
        && spec.has("podFailurePolicy")
        && restart.text() != "Never"
    {
        restart.invalid("only \"Never\" is supported when podFailurePolicy is specified");
    }
}

fn indexes(spec: Field) {
    if spec["completionMode"] != "Indexed" {
        if spec.has("completionMode") && spec["completionMode"] != "NonIndexed" {
            return;
        }
        let misplaced = ["backoffLimitPerIndex", "maxFailedIndexes"]
            .into_iter()
            .filter_map(|name| spec.opt(name));
        return misplaced.for_each(|field| field.invalid(INDEXED_ONLY));
    }
    if !spec.has("completions") {
        spec.child("completions")
            .required("when completion mode is Indexed");
    }
    if spec.int("parallelism") > 100_000 {
        spec.child("parallelism")
            .invalid("must be less than or equal to 100000 when completion mode is Indexed");
    }
    if spec.has("completions")
        && spec.has("maxFailedIndexes")
        && spec.int("maxFailedIndexes") > spec.int("completions")
    {
        spec.child("maxFailedIndexes")
            .invalid("must be less than or equal to completions");
    }
    if spec.int("maxFailedIndexes") > 100_000 {
        spec.child("maxFailedIndexes")
            .invalid("must be less than or equal to 100000");
    }
    if spec.int("completions") <= 100_000 || !spec.has("backoffLimitPerIndex") {
        return;
    }
    if !spec.has("maxFailedIndexes") {
        spec.child("maxFailedIndexes")
            .required("must be specified when completions is above 100000");
    }
    for name in ["parallelism", "maxFailedIndexes"] {
        if spec.int(name) > 10_000 {
            spec.child(name).invalid(
                "must be less than or equal to 10000 when completions are above 100000 and used with backoff limit per index",
            );
        }
    }
}

fn failure_rule(spec: Field, rule: Field) {
    const ACTIONS: [&str; 4] = ["Count", "FailIndex", "FailJob", "Ignore"];
    let action = rule.child("action");
    match action.text() {
        "" => action.required(r#"valid values: ["Count" "FailIndex" "FailJob" "Ignore"]"#),
        "FailIndex" if !spec.has("backoffLimitPerIndex") => {
            action.invalid("requires the backoffLimitPerIndex to be set")
        }
        _ => action.one_of(&ACTIONS),
    }
    rule.if_set("onExitCodes", |codes| exit_codes(spec, codes));
    rule.child("onPodConditions").at_most_items(20);
    for pattern in rule.each("onPodConditions") {
        pattern.child("type").syntax(names::qualified_name);
        pattern
            .child("status")
            .one_of(&["False", "True", "Unknown"]);
    }
    match (rule.has("onExitCodes"), rule.has("onPodConditions")) {
        (true, true) => {
            rule.invalid_unshown("specifying both OnExitCodes and OnPodConditions is not supported")
        }
        (false, false) => {
            rule.invalid_unshown("specifying one of OnExitCodes and OnPodConditions is required")
        }
        _ => {}
    }
}

fn exit_codes(spec: Field, codes: Field) {
    match codes.filled("operator") {
        Some(operator) => operator.one_of(&["In", "NotIn"]),
        None => codes
            .child("operator")
            .required(r#"valid values: ["In" "NotIn"]"#),
    }
    let known = |name: &Field| {
        ["template.spec.containers", "template.spec.initContainers"]
            .iter()
            .any(|list| !spec.find(list, "name", name.text()).is_null())
    };
    if let Some(name) = codes.opt("containerName").filter(|name| !known(name)) {
        name.invalid("must be one of the container or initContainer names in the pod template");
    }
    let values = codes.child("values");
    if values.is_zero() {
        values.invalid_as(values.value, "at least one value is required");
    }
    values.at_most_items(255);
    let mut seen = BTreeSet::new();
    for value in values.each("") {
        if codes["operator"] == "In" && value.number() == 0 {
            value.invalid("must not be 0 for the In operator");
        }
        if !seen.insert(value.number()) {
            value.duplicate(value.number());
        }
    }
    if !values.list("").is_sorted_by_key(|value| value.int("")) {
        values.invalid("must be ordered");
    }
}

fn success_policy(spec: Field, policy: Field) {
    if spec["completionMode"] != "Indexed" {
        return policy.invalid_text(internal_types::dump("SuccessPolicy", &policy), INDEXED_ONLY);
    }
    if !policy.has("rules") {
        policy
            .child("rules")
            .required("at least one rules must be specified when the successPolicy is specified");
    }
    policy.child("rules").at_most_items(20);
    let completions = spec.int("completions");
    for rule in policy.each("rules") {
        if rule.is_zero() {
            rule.required("at least one of succeededCount or succeededIndexes must be specified");
        }
        let listed = rule.opt("succeededIndexes").map(|indexes| {
            let parsed = Indexes::parse(indexes.text(), completions);
            parsed
                .map_err(|why| {
                    indexes.invalid(format_args!("error parsing succeededIndexes: {why}"))
                })
                .map_or(0, |all| all.count())
        });
        let Some(count) = rule.opt("succeededCount") else {
            continue;
        };
        count.non_negative();
        if count.number() > completions {
            count.invalid(format_args!(
                "must be less than or equal to {completions} (the number of specified completions)"
            ));
        }
        if let Some(listed) = listed.filter(|listed| count.number() > *listed) {
            count.invalid(format_args!(
                "must be less than or equal to {listed} (the number of indexes in the specified succeededIndexes field)"
            ));
        }
    }
}
