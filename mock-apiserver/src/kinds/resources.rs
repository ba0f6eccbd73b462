//! Compute resources: their names, requests and limits, and what a pod's add up to.
//!
//! Follows `k8s.io/kubernetes/pkg/apis/core/validation/validation.go` and
//! `k8s.io/kubernetes/pkg/apis/core/helper/qos/qos.go`.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::field::{Field, NON_NEGATIVE};
use crate::meta::json::Json;
use crate::meta::names;
use crate::meta::quantity::Quantity;
use crate::meta::status::FieldError;

/// Amounts by resource name.
pub(crate) type Amounts = BTreeMap<String, Quantity>;

const COMPUTE: [&str; 3] = ["cpu", "memory", "ephemeral-storage"];
const COUNTED: [&str; 9] = [
    "pods",
    "resourcequotas",
    "services",
    "replicationcontrollers",
    "secrets",
    "configmaps",
    "persistentvolumeclaims",
    "services.nodeports",
    "services.loadbalancers",
];

pub(super) fn amounts(list: &Value) -> Amounts {
    list.map("")
        .iter()
        .map(|(name, amount)| (name.clone(), amount.quantity("")))
        .collect()
}

pub(super) fn to_list(amounts: &Amounts) -> Value {
    amounts
        .iter()
        .map(|(name, amount)| (name.clone(), amount.to_string()))
        .collect()
}

/// Rounds each amount of the resource lists at `paths` up to thousandths.
pub(super) fn round(holder: &mut Value, paths: &[&str]) {
    for path in paths {
        for amount in holder
            .at_mut(path)
            .and_then(Value::as_object_mut)
            .into_iter()
            .flat_map(|list| list.values_mut())
        {
            if amount.str("").contains(['u', 'n', '.', '-', '+']) {
                let rounded = amount.quantity("").rounded_to_millis();
                if rounded != amount.quantity("") {
                    *amount = rounded.to_string().into();
                }
            }
        }
    }
}

pub(super) fn is_huge_pages(name: &str) -> bool {
    name.starts_with("hugepages-")
}

fn is_native(name: &str) -> bool {
    !name.contains('/') || name.contains("kubernetes.io/")
}

pub(super) fn is_extended(name: &str) -> bool {
    !is_native(name)
        && !name.starts_with("requests.")
        && names::qualified_name(&format!("requests.{name}")).is_empty()
}

pub(super) fn can_overcommit(name: &str) -> bool {
    is_native(name) && !is_huge_pages(name)
}

pub(super) fn is_pod_level(name: &str) -> bool {
    matches!(name, "cpu" | "memory") || is_huge_pages(name)
}

pub(super) fn is_standard_for_quota(name: &str) -> bool {
    let bare = name.strip_prefix("requests.").unwrap_or(name);
    COMPUTE.contains(&name.strip_prefix("limits.").unwrap_or(bare))
        || is_huge_pages(bare)
        || COUNTED.contains(&name)
        || name == "requests.storage"
}

/// Validates the name of any resource.
pub(super) fn name(field: Field, name: &str) {
    field.syntax_of(name, names::qualified_name);
    let standard = is_standard_for_quota(name) || name == "storage";
    if !name.contains('/') && !standard && names::qualified_name(name).is_empty() {
        field.invalid_as(name, "must be a standard resource type or fully qualified");
    }
}

pub(super) fn container_name(field: Field, resource: &str) {
    name(field, resource);
    if !resource.contains('/') {
        if !COMPUTE.contains(&resource) && !is_huge_pages(resource) {
            field.invalid_as(resource, "must be a standard resource for containers");
        }
    } else if !is_native(resource) && !is_extended(resource) {
        field.invalid_as(resource, "doesn't follow extended resource name standard");
    }
}

pub(super) fn amount(field: Field, name: &str) {
    let amount = field.quantity("");
    if amount.is_negative() {
        field.invalid_as(amount.to_string(), NON_NEGATIVE);
    }
    if amount.millis() % 1000 != 0 && (COUNTED.contains(&name) || is_extended(name)) {
        field.invalid("must be an integer");
    }
}

fn huge_pages(field: Field, name: &str) {
    let Some(size) = name.strip_prefix("hugepages-") else {
        return;
    };
    let size = size
        .parse::<Quantity>()
        .ok()
        .filter(|size| size.units() > 0 && size.millis() % 1000 == 0);
    if size.is_none_or(|size| field.quantity("").units() % size.units() != 0) {
        field.invalid(format_args!(
            "{} is not positive integer multiple of {name}",
            field.text()
        ));
    }
}

/// Validates a `ResourceRequirements`. `claims` are the pod's.
pub(super) fn requirements(resources: Field, claims: &[Value], check_name: fn(Field, &str)) {
    let mut listed = Vec::new();
    for (name, limit) in resources.entries("limits") {
        check_name(limit, name);
        amount(limit, name);
        huge_pages(limit, name);
        listed.push(name);
    }
    for (name, request) in resources.entries("requests") {
        check_name(request, name);
        amount(request, name);
        let requests = resources.child("requests");
        let limit = &resources["limits"][name];
        if limit.is_null() {
            if !can_overcommit(name) {
                resources
                    .child("limits")
                    .required("Limit must be set for non overcommitable resources");
            }
        } else if !can_overcommit(name) && request.quantity("") != limit.quantity("") {
            requests.invalid_as(
                request.text(),
                format_args!("must be equal to {name} limit of {}", limit.str("")),
            );
        } else if request.quantity("") > limit.quantity("") {
            let detail = format_args!(
                "must be less than or equal to {name} limit of {}",
                limit.str("")
            );
            requests.invalid_as(request.text(), detail);
        }
        huge_pages(request, name);
        listed.push(name);
    }
    if listed.iter().any(|name| is_huge_pages(name))
        && !listed.iter().any(|name| matches!(*name, "cpu" | "memory"))
    {
        resources.forbidden("HugePages require cpu or memory");
    }
    claim_references(resources, claims);
}

fn claim_references(resources: Field, claims: &[Value]) {
    let mut seen = BTreeSet::<String>::new();
    for claim in resources.each("claims") {
        let name = claim.str("name");
        let request = claim.str("request");
        if name.is_empty() {
            claim.required("");
            continue;
        }
        let key = if request.is_empty() {
            name.to_owned()
        } else {
            format!("{name}/{request}")
        };
        if seen.contains(name)
            || request.is_empty() && seen.iter().any(|key| key.starts_with(&format!("{name}/")))
        {
            claim.duplicate(name);
        } else {
            claim.child("request").optional_syntax(names::dns_label);
            if !seen.insert(key.clone()) {
                claim.duplicate(key);
            }
        }
        if !claims.iter().any(|known| known.str("name") == name) {
            let known: BTreeSet<_> = claims
                .iter()
                .map(|known| known.str("name"))
                .filter(|name| !name.is_empty())
                .collect();
            let known = if known.is_empty() {
                " which is empty".into()
            } else {
                format!(": {}", Vec::from_iter(known).join(", "))
            };
            let mut error = FieldError::not_found(claim, name);
            error.detail = format!("must be one of the names in pod.spec.resourceClaims{known}");
            claim.report(error);
        }
    }
}

/// Validates the pod-level `resources` of a pod's spec.
pub(super) fn pod_level(spec: Field) {
    let Some(resources) = spec.opt("resources") else {
        return;
    };
    if spec.str("os.name") == "windows" {
        return resources.forbidden("may not be set for a windows pod");
    }
    let claims = resources.child("claims");
    if claims.is_sent() {
        claims.forbidden("claims may not be set for Resources at pod-level");
    }
    requirements(resources, spec.list("resourceClaims"), |field, resource| {
        let before = field.error_count();
        name(field, resource);
        if field.error_count() == before && !is_pod_level(resource) {
            field
                .holding(&resource.into())
                .one_of(&["cpu", "hugepages-", "memory"]);
        }
    });
    for (name, total) in total(&spec, "requests") {
        let request = resources.key("requests", &name);
        if !request.is_null() && total > request.quantity("") {
            request.invalid(format_args!(
                "must be greater than or equal to aggregate container requests of {total}"
            ));
        }
    }
    for container in resources.holding(&spec).each("containers") {
        for (name, limit) in container.sorted("resources.limits") {
            let ceiling = &resources["limits"][name];
            if !ceiling.is_null() && limit.quantity("") > ceiling.quantity("") {
                let detail = format!(
                    "must be less than or equal to pod limits of {}",
                    ceiling.str("")
                );
                container
                    .key("", name)
                    .child("limits")
                    .invalid_as(limit, detail);
            }
        }
    }
}

/// Validates a pod's or a runtime class's overhead.
pub(super) fn overhead(overhead: Field) {
    requirements(
        overhead.holding(&serde_json::json!({"limits": overhead.value})),
        &[],
        container_name,
    );
}

pub(super) fn add(sum: &mut Amounts, more: &Amounts) {
    for (name, amount) in more {
        let entry = sum.entry(name.clone()).or_default();
        *entry = &*entry + amount;
    }
}

/// The `requests` or `limits` of a pod's containers: the most that run at one time.
pub(super) fn total(spec: &Value, side: &str) -> Amounts {
    let of = |container: &Value| amounts(&container["resources"][side]);
    let mut running = Amounts::new();
    let mut sidecars = Amounts::new();
    let mut peaks = Vec::new();
    spec.list("containers")
        .iter()
        .for_each(|container| add(&mut running, &of(container)));
    for container in spec.list("initContainers") {
        let mut peak = of(container);
        if container.str("restartPolicy") == "Always" {
            add(&mut running, &peak);
            add(&mut sidecars, &peak);
        } else {
            add(&mut peak, &sidecars);
            peaks.extend(peak);
        }
    }
    raise(&mut running, peaks);
    running
}

/// Makes each amount the greater of itself and the other of its name.
pub(super) fn raise(amounts: &mut Amounts, others: impl IntoIterator<Item = (String, Quantity)>) {
    for (name, other) in others {
        if amounts.get(&name).is_none_or(|amount| other > *amount) {
            amounts.insert(name, other);
        }
    }
}

/// Amounts as the integers that Kubernetes compares: thousandths, unless one is too large for that.
pub(super) fn comparable<const N: usize>(amounts: [&Quantity; N]) -> [i64; N] {
    let fit = amounts.iter().all(|it| it.units() <= i64::MAX / 1000);
    amounts.map(if fit {
        Quantity::millis
    } else {
        Quantity::units
    })
}

/// A pod's quality of service class.
pub(super) fn qos_class(spec: &Value) -> &'static str {
    let sources: Vec<&Value> = if spec.has("resources") {
        vec![&spec["resources"]]
    } else {
        spec.list("containers")
            .iter()
            .chain(spec.list("initContainers"))
            .map(|one| &one["resources"])
            .collect()
    };
    const PATHS: [&str; 4] = [
        "requests.cpu",
        "requests.memory",
        "limits.cpu",
        "limits.memory",
    ];
    let positive = |source: &Value, path: &str| source.quantity(path).max(Quantity::default());
    let sums = PATHS.map(|path| {
        sources
            .iter()
            .map(|source| positive(source, path))
            .sum::<Quantity>()
    });
    let limited = |source: &&Value| {
        PATHS[2..]
            .iter()
            .all(|path| !positive(source, path).is_zero())
    };
    if sums.iter().all(Quantity::is_zero) {
        "BestEffort"
    } else if sources.iter().all(limited) && sums[..2] == sums[2..] {
        "Guaranteed"
    } else {
        "Burstable"
    }
}

pub(super) fn warn_of_fractional_bytes(amount: Field) {
    if amount.quantity("").millis() % 1000 != 0 {
        amount.warn(format_args!(
            "fractional byte value {} is invalid, must be an integer",
            amount.value
        ));
    }
}
