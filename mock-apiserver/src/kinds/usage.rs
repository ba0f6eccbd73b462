//! What an object uses of a ResourceQuota. Admission and the quota controller count alike.
//!
//! Follows `k8s.io/kubernetes/pkg/quota/v1/evaluator/core/pods.go` and the evaluators beside it.

use jiff::Timestamp;
use serde_json::{Value, json};

pub(crate) use super::resources::Amounts;
use super::{resources, storage};
use crate::meta::json::Json;
use crate::meta::quantity::Quantity;
use crate::meta::status::Qualified;

const PODS: Qualified = Qualified::new("", "pods");
const SERVICES: Qualified = Qualified::new("", "services");
const CLAIMS: Qualified = Qualified::new("", "persistentvolumeclaims");
const DEVICE_CLAIMS: Qualified = Qualified::new("resource.k8s.io", "resourceclaims");
const OF_STORAGE_CLASS: &str = ".storageclass.storage.k8s.io/";
const OF_DEVICE_CLASS: &str = ".deviceclass.resource.k8s.io/devices";
/// The most devices that a claim can get, which is what a request for all of them counts as.
const ALL_DEVICES: i64 = 32;

/// The resource whose objects use what a quota limits under this name, if that is counted at all.
pub(crate) fn counted_by(name: &str) -> Option<Qualified<'_>> {
    if let Some(counted) = name.strip_prefix("count/") {
        let (plural, group) = counted.split_once('.').unwrap_or((counted, ""));
        let is_event = plural == "events" && matches!(group, "" | "events.k8s.io");
        return (!is_event).then_some(Qualified::new(group, plural));
    }
    let of_class = name.split_once(OF_STORAGE_CLASS).map(|(_, what)| what);
    let requested = name.strip_prefix("requests.");
    let compute = requested.or(name.strip_prefix("limits.")).unwrap_or(name);
    match of_class.unwrap_or(name) {
        "persistentvolumeclaims" | "requests.storage" => Some(CLAIMS),
        _ if of_class.is_some() => None,
        "services" | "services.loadbalancers" | "services.nodeports" => Some(SERVICES),
        "configmaps" | "pods" | "replicationcontrollers" | "resourcequotas" | "secrets" => {
            Some(Qualified::new("", name))
        }
        _ if name.ends_with(OF_DEVICE_CLASS) => Some(DEVICE_CLAIMS),
        _ => (matches!(compute, "cpu" | "memory" | "ephemeral-storage")
            || resources::is_huge_pages(requested.unwrap_or(name))
            || requested.is_some_and(resources::is_extended))
        .then_some(PODS),
    }
}

/// What an object uses, by the names that a quota has for it.
pub(crate) fn of(resource: Qualified<'_>, object: &Value, now: Timestamp) -> Amounts {
    let spec = &object["spec"];
    let one = Quantity::from_units(1);
    let mut usage = Amounts::from([(format!("count/{resource}"), one.clone())]);
    if resource != PODS || is_running(object, now) {
        usage.insert(resource.name.into(), one);
        match resource {
            PODS => usage.extend(of_pod(object)),
            SERVICES => usage.extend(of_service(spec)),
            CLAIMS => usage.extend(of_claim(object)),
            DEVICE_CLAIMS => usage.extend(of_device_claim(spec)),
            _ => {}
        }
    }
    usage.retain(|name, _| counted_by(name) == Some(resource));
    usage
}

/// Whether a pod uses its resources. One that outstays its deletion by a grace period does not.
pub(crate) fn is_running(pod: &Value, now: Timestamp) -> bool {
    let grace = pod.int("metadata.deletionGracePeriodSeconds");
    let deletion = pod.time("metadata.deletionTimestamp");
    !matches!(pod.str("status.phase"), "Succeeded" | "Failed")
        && deletion.is_none_or(|time| now.as_second() - time.as_second() <= grace)
}

fn of_pod(pod: &Value) -> Amounts {
    let spec = &pod["spec"];
    let mut usage = Amounts::new();
    for side in ["requests", "limits"] {
        let mut total = resources::total(&as_resized(pod, side), side);
        total.extend(resources::amounts(&spec["resources"][side]));
        let mut overhead = resources::amounts(&spec["overhead"]);
        overhead.retain(|name, _| {
            side == "requests" || total.get(name).is_some_and(|it| !it.is_zero())
        });
        resources::add(&mut total, &overhead);
        usage.extend(
            total
                .iter()
                .map(|(name, amount)| (format!("{side}.{name}"), amount.clone())),
        );
        if side == "requests" {
            usage.extend(total);
        }
    }
    usage
}

/// A pod's containers, each with the greater of what it asks for and what it still has.
fn as_resized(pod: &Value, side: &str) -> Value {
    let resized = |list: &str, statuses: &str| -> Vec<Value> {
        let container = |container: &Value| {
            let status = pod["status"].find(statuses, "name", container.str("name"));
            let mut amounts = resources::amounts(&container["resources"][side]);
            resources::raise(&mut amounts, resources::amounts(&status["resources"][side]));
            json!({"restartPolicy": container["restartPolicy"], "resources": {side: resources::to_list(&amounts)}})
        };
        pod["spec"].list(list).iter().map(container).collect()
    };
    json!({
        "containers": resized("containers", "containerStatuses"),
        "initContainers": resized("initContainers", "initContainerStatuses"),
    })
}

fn of_service(spec: &Value) -> Amounts {
    let ports = spec.list("ports").iter();
    let ports = ports.filter(|port| port.has("nodePort")).count() as i64;
    let balancers = i64::from(spec["type"] == "LoadBalancer");
    [
        ("services.nodeports", ports),
        ("services.loadbalancers", balancers),
    ]
    .map(|(name, count)| (name.to_owned(), Quantity::from_units(count)))
    .into()
}

fn of_claim(claim: &Value) -> Amounts {
    let size = claim.quantity("status.allocatedResources.storage");
    let mut size = size.max(claim.quantity("spec.resources.requests.storage"));
    if size.millis() % 1000 != 0 {
        size = Quantity::from_units(size.units());
    }
    let mut usage = Amounts::from([("requests.storage".into(), size.clone())]);
    if let Some(class) = storage::class_of(claim) {
        let name = |what: &str| format!("{class}{OF_STORAGE_CLASS}{what}");
        usage.insert(name("requests.storage"), size);
        usage.insert(name("persistentvolumeclaims"), Quantity::from_units(1));
    }
    usage
}

/// The devices of each class that a claim may get. Of a request's alternatives, the largest counts.
fn of_device_claim(spec: &Value) -> Amounts {
    let mut usage = Amounts::new();
    for request in spec.list("devices.requests") {
        let mut most = Amounts::new();
        for choice in request
            .list("firstAvailable")
            .iter()
            .chain(request.get("exactly"))
        {
            let count = match choice.str("allocationMode") {
                "All" => ALL_DEVICES,
                _ => choice.int("count"),
            };
            let name = format!("{}{OF_DEVICE_CLASS}", choice.str("deviceClassName"));
            resources::raise(&mut most, [(name, Quantity::from_units(count))]);
        }
        resources::add(&mut usage, &most);
    }
    usage
}

/// Whether an object is in all of a quota's scopes.
pub(crate) fn is_in_scope(quota: &Value, resource: Qualified<'_>, object: &Value) -> bool {
    let spec = &object["spec"];
    let holds = |scope: &str, requirement: &Value| match (resource, scope) {
        (PODS, "Terminating") => spec.has("activeDeadlineSeconds"),
        (PODS, "NotTerminating") => !spec.has("activeDeadlineSeconds"),
        (PODS, "BestEffort") => resources::qos_class(spec) == "BestEffort",
        (PODS, "NotBestEffort") => resources::qos_class(spec) != "BestEffort",
        (PODS, "PriorityClass") => admits(requirement, &spec["priorityClassName"]),
        (PODS, "CrossNamespacePodAffinity") => looks_at_other_namespaces(&spec["affinity"]),
        (CLAIMS, "VolumeAttributesClass") => {
            let paths = [
                "spec.volumeAttributesClassName",
                "status.currentVolumeAttributesClassName",
                "status.modifyVolumeStatus.targetVolumeAttributesClassName",
            ];
            let classes = paths
                .into_iter()
                .filter(|path| !object.str(path).is_empty());
            let verdicts = classes.map(|path| admits(requirement, object.at(path)));
            verdicts
                .max()
                .unwrap_or_else(|| admits(requirement, &Value::Null))
        }
        _ => false,
    };
    let scopes = quota.strs("spec.scopes");
    let selected = quota.list("spec.scopeSelector.matchExpressions");
    scopes.iter().all(|scope| holds(scope, &Value::Null))
        && selected.iter().all(|one| holds(one.str("scopeName"), one))
}

/// Whether a class, or null for none, meets a requirement. A bare scope asks that there be one.
fn admits(requirement: &Value, class: &Value) -> bool {
    match requirement.str("operator") {
        "In" => requirement.list("values").contains(class),
        "NotIn" => !requirement.list("values").contains(class),
        operator => class.is_null() == (operator == "DoesNotExist"),
    }
}

fn looks_at_other_namespaces(affinity: &Value) -> bool {
    ["podAffinity", "podAntiAffinity"].iter().any(|sort| {
        let required = affinity[sort].list("requiredDuringSchedulingIgnoredDuringExecution");
        let preferred = affinity[sort].list("preferredDuringSchedulingIgnoredDuringExecution");
        let mut terms = required
            .iter()
            .chain(preferred.iter().map(|it| &it["podAffinityTerm"]));
        terms.any(|term| term.has("namespaces") || term.has("namespaceSelector"))
    })
}
