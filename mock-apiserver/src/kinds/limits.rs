//! ResourceQuotas and LimitRanges as objects. Their effect on other objects is in `admission`.
//!
//! Follows `k8s.io/kubernetes/pkg/apis/core/validation/validation.go`.

use std::collections::BTreeSet;

use serde_json::Value;

use super::field::Field;
use super::kind::{Kind, Revalidation, SentStatus};
use super::{internal_types, resources};
use crate::meta::json::Json;
use crate::meta::names;
use crate::meta::quantity::Quantity;

const SCOPES: [&str; 7] = [
    "Terminating",
    "NotTerminating",
    "BestEffort",
    "NotBestEffort",
    "PriorityClass",
    "CrossNamespacePodAffinity",
    "VolumeAttributesClass",
];
const MISFIT: &str = "unsupported scope applied to resource";
const BOUNDS: [&str; 5] = [
    "max",
    "min",
    "default",
    "defaultRequest",
    "maxLimitRequestRatio",
];

pub(super) static QUOTA: Kind = Kind {
    default: |quota| resources::round(quota, &["spec.hard", "status.hard", "status.used"]),
    status: SentStatus::Ignored,
    validate: |quota| quota_spec(quota.child("spec")),
    revalidation: Revalidation::Never,
    validate_update: |quota, old| {
        quota_spec(quota.child("spec"));
        if BTreeSet::from_iter(quota.strs("spec.scopes"))
            != BTreeSet::from_iter(old.strs("spec.scopes"))
        {
            quota.immutable("spec.scopes", old);
        }
    },
    validate_status: |quota, _| {
        ["status.hard", "status.used"]
            .iter()
            .for_each(|list| amounts(quota.child(list)))
    },
    warn: warn_of_quota,
    returns_deleted_object: true,
    ..Kind::PLAIN
};

pub(super) static RANGE: Kind = Kind {
    default: |range| {
        range
            .list_mut("spec.limits")
            .iter_mut()
            .for_each(default_item)
    },
    // A range without a name is given a UUID as one.
    prepare: |cx, range, _| {
        if range.str("metadata.name").is_empty() {
            let name = cx.cluster.random().uid(&["limit range name", cx.namespace]);
            range.put("metadata.name", name);
        }
        Ok(())
    },
    plain_metadata_update: Some(""),
    validate: |range| {
        let mut types = BTreeSet::new();
        range
            .each("spec.limits")
            .for_each(|one| item(one, &mut types));
    },
    creates_on_update: true,
    ..Kind::PLAIN
};

fn amounts(list: Field) {
    for (name, amount) in list.entries("") {
        resources::name(amount, name);
        if !name.contains('/') && !resources::is_standard_for_quota(name) {
            amount.invalid_as(name, "must be a standard resource for quota");
        }
        resources::amount(amount, name);
    }
}

fn fits_scope(scope: &str, resource: &str) -> bool {
    let compute = matches!(resource.rsplit('.').next(), Some("cpu" | "memory"));
    match scope {
        _ if !resources::is_standard_for_quota(resource) || !SCOPES.contains(&scope) => true,
        "BestEffort" => resource == "pods",
        "VolumeAttributesClass" => {
            matches!(resource, "persistentvolumeclaims" | "requests.storage")
        }
        _ => resource == "pods" || compute,
    }
}

fn quota_spec(spec: Field) {
    amounts(spec.child("hard"));
    let misfits = |scope: &str| {
        spec.map("hard")
            .keys()
            .filter(|resource| !fits_scope(scope, resource))
            .count()
    };
    let scopes = spec.child("scopes");
    for scope in scopes.strs("") {
        if !SCOPES.contains(&scope) {
            scopes.invalid("unsupported scope");
        }
        (0..misfits(scope)).for_each(|_| scopes.invalid(MISFIT));
    }
    conflicts(scopes, &scopes.strs(""));

    let Some(selector) = spec.opt("scopeSelector") else {
        return;
    };
    let list = selector.child("matchExpressions");
    let named: Vec<_> = list
        .list("")
        .iter()
        .map(|requirement| requirement.str("scopeName"))
        .collect();
    for (scope, requirement) in named.iter().zip(list.list("")) {
        if !SCOPES.contains(scope) {
            list.child("scopeName")
                .invalid_as(scope, "unsupported scope");
        }
        (0..misfits(scope)).for_each(|_| {
            list.invalid_text(internal_types::dump("ScopeSelector", &selector), MISFIT)
        });
        scope_requirement(list.holding(requirement));
    }
    conflicts(list.holding(&spec["scopes"]), &named);
}

fn conflicts(field: Field, scopes: &[&str]) {
    for pair in [
        ["BestEffort", "NotBestEffort"],
        ["Terminating", "NotTerminating"],
    ] {
        if pair.iter().all(|scope| scopes.contains(scope)) {
            field.invalid_as(field.value, "conflicting scopes");
        }
    }
}

fn scope_requirement(requirement: Field) {
    let scope = requirement.str("scopeName");
    let takes_values = matches!(scope, "PriorityClass" | "VolumeAttributesClass");
    if SCOPES.contains(&scope) && !takes_values && requirement["operator"] != "Exists" {
        requirement.child("operator").invalid(
            "must be 'Exists' when scope is any of ResourceQuotaScopeTerminating, ResourceQuotaScopeNotTerminating, \
             ResourceQuotaScopeBestEffort, ResourceQuotaScopeNotBestEffort or \
             ResourceQuotaScopeCrossNamespacePodAffinity",
        );
    }
    let values = requirement.child("values");
    match requirement.str("operator") {
        "In" | "NotIn" if values.is_zero() => {
            values.required(
                "must be at least one value when `operator` is 'In' or 'NotIn' for scope selector",
            );
        }
        "Exists" | "DoesNotExist" if !values.is_zero() => {
            values.invalid(
                "must be no value when `operator` is 'Exist' or 'DoesNotExist' for scope selector",
            );
        }
        "In" | "NotIn" | "Exists" | "DoesNotExist" => {}
        _ => requirement
            .child("operator")
            .invalid("not a valid selector operator"),
    }
}

fn warn_of_quota(quota: Field, old: Option<&Value>) {
    let hard = quota.at("spec.hard");
    for name in ["cpu", "memory", "storage", "ephemeral-storage"]
        .into_iter()
        .filter(|_| old.is_none())
    {
        let prefixed = format!("requests.{name}");
        let limit = format!("limits.{name}");
        let request = if hard[&prefixed].is_null() && matches!(name, "cpu" | "memory") {
            name
        } else {
            &prefixed
        };
        if !hard[&limit].is_null() && hard[request].quantity("") > hard[&limit].quantity("") {
            let more = hard[request].str("");
            let less = hard[&limit].str("");
            quota.warn_plainly(format_args!(
                "ResourceQuota {request} ({more}) should be less than {limit} ({less})"
            ));
        }
    }
}

fn default_item(item: &mut Value) {
    resources::round(item, &BOUNDS);
    if item["type"] != "Container" {
        return;
    }
    for (from, to) in [
        ("max", "default"),
        ("default", "defaultRequest"),
        ("min", "defaultRequest"),
    ] {
        for (name, amount) in item.map(from).clone() {
            if item[to][&name].is_null() {
                item.put_key(to, &name, amount);
            }
        }
    }
}

fn item(item: Field, types: &mut BTreeSet<String>) {
    let kind = item.child("type");
    kind.syntax(names::qualified_name);
    let standard = matches!(kind.text(), "Pod" | "Container" | "PersistentVolumeClaim");
    if !standard && !kind.text().contains('/') && names::qualified_name(kind.text()).is_empty() {
        kind.invalid("must be a standard limit type or fully qualified");
    }
    kind.unique(types);
    let mut listed = BTreeSet::new();
    for bound in BOUNDS {
        if kind.text() == "Pod" && bound.starts_with("default") {
            item.forbid(bound, "may not be specified when `type` is 'Pod'");
            continue;
        }
        for (name, amount) in item.entries(bound) {
            if matches!(kind.text(), "Pod" | "Container") {
                resources::container_name(amount, name)
            } else {
                resources::name(amount, name)
            }
            listed.insert(name);
        }
    }
    if kind.text() == "PersistentVolumeClaim"
        && !item.has("min.storage")
        && !item.has("max.storage")
    {
        item.child("limits").required(
            "either minimum or maximum storage value is required, but neither was provided",
        );
    }
    listed.into_iter().for_each(|name| ordered(item, name));
}

fn ordered(item: Field, name: &str) {
    let amount = |bound: &str| {
        let ignored = item["type"] == "Pod" && bound.starts_with("default");
        item[bound]
            .get(name)
            .filter(|_| !ignored)
            .map(|amount| amount.quantity(""))
    };
    let exceeds = |cited: &str, (low, low_name): (&str, &str), (high, high_name): (&str, &str)| {
        if let Some((low, high)) = amount(low)
            .zip(amount(high))
            .filter(|(low, high)| low > high)
        {
            let shown = match (cited, low_name, high_name) {
                ("default", _, "max") => &high,
                ("default", "min", _) => &low,
                _ => &item[cited][name].quantity(""),
            };
            item.key(cited, name).invalid_as(
                shown.to_string(),
                format_args!("{low_name} value {low} is greater than {high_name} value {high}"),
            );
        }
    };
    let min = ("min", "min");
    let max = ("max", "max");
    let request = ("defaultRequest", "default request");
    exceeds("min", min, max);
    exceeds("defaultRequest", min, request);
    exceeds("defaultRequest", request, max);
    exceeds("defaultRequest", request, ("default", "default limit"));
    exceeds("default", min, ("default", "default"));
    exceeds("default", ("default", "default"), max);
    if let Some(ratio) = amount("maxLimitRequestRatio") {
        let field = item.key("maxLimitRequestRatio", name);
        if ratio < Quantity::from_units(1) {
            field.invalid(format_args!("ratio {ratio} is less than 1"));
        }
        let widest = amount("max").zip(amount("min")).and_then(|(max, min)| {
            let [max, min, ratio, unit] =
                resources::comparable([&max, &min, &ratio, &Quantity::from_units(1)]);
            let widest = max as f64 / min as f64;
            (ratio as f64 > widest * unit as f64).then_some(widest)
        });
        if let Some(widest) = widest {
            field.invalid(format_args!(
                "ratio {ratio} is greater than max/min = {widest:.6}"
            ));
        }
    }
    let differ = amount("default")
        .zip(amount("defaultRequest"))
        .filter(|(limit, request)| limit != request);
    if let Some((limit, request)) = differ.filter(|_| !resources::can_overcommit(name)) {
        let detail = format_args!(
            "default value {limit} must equal to defaultRequest value {request} in {name}"
        );
        item.key("defaultRequest", name).invalid(detail);
    }
}
