//! Takes server defaults and bookkeeping out of an object, and what differs between a fake kubelet
//! and a real one.

use serde_json::{Value, json};
use understudy_apiserver::internal::controllers::AGGREGATION_MANAGER;

use super::{
    Drawn,
    drawn::{TOKEN_VOLUME, has_owner, managers},
    status,
};
use crate::model::{
    json::{self, items, meta, text},
    shapes::{self, Shape},
};

/// The API groups with a dot whose objects have Go types and server defaults. Other `k8s.io` groups
/// come from CRDs.
const BUILT_IN_GROUPS: &[&str] = &[
    "admissionregistration",
    "apiextensions",
    "apiregistration",
    "certificates",
    "coordination",
    "discovery",
    "events",
    "flowcontrol.apiserver",
    "internal.apiserver",
    "networking",
    "node",
    "rbac.authorization",
    "resource",
    "scheduling",
    "storage",
    "storagemigration",
];

/// Fields that are left out when they have the value that the server gives them, by the key that
/// they stand under.
const DEFAULTS: &[(&str, &[(&str, &str)])] = &[
    (
        "spec",
        &[
            // Pods
            ("dnsPolicy", "ClusterFirst"),
            ("enableServiceLinks", "true"),
            ("preemptionPolicy", "PreemptLowerPriority"),
            ("priority", "0"),
            ("restartPolicy", "Always"),
            ("schedulerName", "default-scheduler"),
            ("serviceAccountName", "default"),
            ("terminationGracePeriodSeconds", "30"),
            // Services
            ("externalTrafficPolicy", "Cluster"),
            ("internalTrafficPolicy", "Cluster"),
            ("allocateLoadBalancerNodePorts", "true"),
            ("sessionAffinity", "None"),
            ("type", "ClusterIP"),
            // Workloads
            ("backoffLimit", "6"),
            ("completionMode", "NonIndexed"),
            ("manualSelector", "false"),
            ("podManagementPolicy", "OrderedReady"),
            ("podReplacementPolicy", "TerminatingOrFailed"),
            ("progressDeadlineSeconds", "600"),
            ("revisionHistoryLimit", "10"),
            ("suspend", "false"),
            // Claims
            ("volumeMode", "Filesystem"),
        ],
    ),
    ("containers", CONTAINER),
    ("initContainers", CONTAINER),
    ("livenessProbe", PROBE),
    ("readinessProbe", PROBE),
    ("startupProbe", PROBE),
    ("httpGet", &[("scheme", "HTTP")]),
    ("ports", &[("protocol", "TCP")]),
    ("fieldRef", &[("apiVersion", "v1")]),
    ("hostPath", &[("type", "")]),
    ("configMap", VOLUME),
    ("downwardAPI", VOLUME),
    ("projected", VOLUME),
    ("secret", VOLUME),
    (
        "persistentVolumeClaimRetentionPolicy",
        &[("whenDeleted", "Retain"), ("whenScaled", "Retain")],
    ),
    (
        "rollingUpdate",
        &[
            ("partition", "0"),
            ("maxSurge", "25%"),
            ("maxUnavailable", "25%"),
        ],
    ),
    ("strategy", &[("type", "RollingUpdate")]),
    ("updateStrategy", &[("type", "RollingUpdate")]),
    (
        "volumeClaimTemplates",
        &[("apiVersion", "v1"), ("kind", "PersistentVolumeClaim")],
    ),
];
const CONTAINER: &[(&str, &str)] = &[
    ("terminationMessagePath", "/dev/termination-log"),
    ("terminationMessagePolicy", "File"),
];
const PROBE: &[(&str, &str)] = &[
    ("failureThreshold", "3"),
    ("periodSeconds", "10"),
    ("successThreshold", "1"),
    ("timeoutSeconds", "1"),
];
const VOLUME: &[(&str, &str)] = &[("defaultMode", "420")];

/// Fields of built-in kinds that are left out whatever they hold.
const FILLED_IN: &[(&str, &[&str])] = &[
    ("spec", &["serviceAccount"]),
    ("volumeClaimTemplates", &["status"]),
];

/// Fields of built-in kinds that say something else when they are empty than when they are absent.
const MEANT_WHEN_EMPTY: &[&str] = &[
    "aggregationRule",
    "clusterTrustBundle",
    "downwardAPI",
    "emptyDir",
    "labelSelector",
    "matchResources",
    "namespaceSelector",
    "nodeTopology",
    "podSelector",
    "projected",
    "selector",
    "serviceAccountToken",
    "sleep",
];

/// Fields of built-in kinds that hold what users wrote, and get no defaults.
const FREE_FORM: &[&str] = &[
    "annotations",
    "data",
    "labels",
    "openAPIV3Schema",
    "subresources",
];

/// The labels, annotations and finalizers of the cluster's own controllers.
const BOOKKEEPING: &[&str] = &[
    "kubernetes.io/metadata.name",
    "kubectl.kubernetes.io/last-applied-configuration",
    "kubernetes.io/pvc-protection",
    "kubernetes.io/pv-protection",
    "batch.kubernetes.io/job-tracking",
    "deployment.kubernetes.io/",
    "pv.kubernetes.io/",
    "volume.kubernetes.io/",
    "volume.beta.kubernetes.io/storage-provisioner",
    "endpoints.kubernetes.io/last-change-trigger-time",
];

/// The keys in [`BOOKKEEPING`] that steer the cluster when a user sets them.
const OPEN_TO_USERS: &[&str] = &[
    "pv.kubernetes.io/migrated-to",
    "pv.kubernetes.io/provisioned-by",
    "volume.kubernetes.io/selected-node",
];

/// The key of the taint that the server puts on every new Node.
pub(crate) const NOT_READY_TAINT: &str = "node.kubernetes.io/not-ready";

/// Whether snapshots leave out such an object unless the scenario made it.
pub(crate) fn is_bookkeeping(object: &Value) -> bool {
    match (json::group(object), text(&object["kind"])) {
        ("" | "events.k8s.io", "Event") => true,
        ("apps", "ControllerRevision") => {
            items(&object["metadata"]["ownerReferences"]).is_empty()
                || has_owner(object, &["DaemonSet", "StatefulSet"])
        }
        ("", "PersistentVolume") => meta(object, "name")
            .strip_prefix("pvc-")
            .is_some_and(|uid| shapes::find(uid).next() == Some((0..uid.len(), Shape::Uuid))),
        ("discovery.k8s.io", "EndpointSlice") => items(&object["metadata"]["ownerReferences"])
            .iter()
            .any(|owner| owner["kind"] == "Endpoints"),
        _ => crate::model::election::is_lock(object),
    }
}

/// The object without its type and name, which its title gives.
pub(super) fn object(object: &Value, drawn: &Drawn) -> Value {
    let fields = object.as_object().into_iter().flatten();
    let fields =
        fields.filter(|(key, _)| !matches!(key.as_str(), "apiVersion" | "kind" | "metadata"));
    let mut body = Value::Object(
        fields
            .map(|(key, field)| (key.clone(), field.clone()))
            .collect(),
    );
    let group = json::group(object);
    if !group.contains('.')
        || group
            .strip_suffix(".k8s.io")
            .is_some_and(|name| BUILT_IN_GROUPS.contains(&name))
    {
        built_in(object, &mut body, drawn);
        strip_defaults("", &mut body);
    }
    if let Some(status) = body.get_mut("status") {
        relate_generations(status, &object["metadata"]["generation"]);
    }
    let metadata = metadata(object, drawn);
    if !is_empty(&metadata) {
        body["metadata"] = metadata;
    }
    body
}

fn metadata(object: &Value, drawn: &Drawn) -> Value {
    let metadata = &object["metadata"];
    let is_ours = |name: &str| !BOOKKEEPING.iter().any(|prefix| name.starts_with(prefix));
    let map = |field: &str| {
        let entries = metadata[field].as_object().into_iter().flatten();
        let entries = entries.filter(|(key, value)| {
            is_ours(key)
                || drawn
                    .supplied
                    .written_to(object, field, key)
                    .any(|written| written == *value)
                || (OPEN_TO_USERS.contains(&key.as_str())
                    && drawn.supplied.has_field(key, text(value)))
        });
        entries
            .map(|(key, value)| (key.as_str(), value.clone()))
            .collect()
    };
    let owner = |owner: &Value| {
        let role = match (
            owner["controller"] == true,
            owner["blockOwnerDeletion"].as_bool(),
        ) {
            (true, Some(false)) => " (controller, not blocking)",
            (true, _) => " (controller)",
            (false, Some(true)) => " (blocking)",
            (false, _) => "",
        };
        Value::from(format!("{}{role}", text(&owner["uid"])))
    };
    let mut finalizers: Vec<_> = items(&metadata["finalizers"])
        .iter()
        .map(text)
        .filter(|name| is_ours(name))
        .collect();
    // The order of finalizers means nothing, and depends on which controller came first.
    finalizers.sort_unstable();
    let fields = [
        ("annotations", map("annotations")),
        ("deletionTimestamp", metadata["deletionTimestamp"].clone()),
        ("finalizers", finalizers.into()),
        ("labels", map("labels")),
        (
            "ownerReferences",
            items(&metadata["ownerReferences"])
                .iter()
                .map(owner)
                .collect(),
        ),
    ];
    fields
        .into_iter()
        .filter(|(_, value)| !is_empty(value))
        .collect()
}

fn built_in(object: &Value, body: &mut Value, drawn: &Drawn) {
    body["status"] = status::of_built_in(object, &drawn.supplied);
    match text(&object["kind"]) {
        "Pod" => admitted(&mut body["spec"], drawn),
        "Service" => allocated(object, &mut body["spec"], drawn),
        "PersistentVolumeClaim"
            if text(&body["spec"]["volumeName"]).strip_prefix("pvc-")
                == Some(meta(object, "uid")) =>
        {
            remove_path(body, "spec.volumeName");
        }
        "Node" if !drawn.supplied.has_field("key", NOT_READY_TAINT) => {
            retain(body.pointer_mut("/spec/taints"), |taint| {
                taint["key"] != NOT_READY_TAINT || taint["effect"] != "NoSchedule"
            });
        }
        "ClusterRole" if is_managed_by(object, AGGREGATION_MANAGER, "f:rules") => {
            remove_path(body, "rules")
        }
        "CronJob" | "ResourceQuota"
            if is_managed_by(object, "kube-controller-manager", "f:status") =>
        {
            remove_path(body, "status")
        }
        "Namespace" => retain(body.pointer_mut("/spec/finalizers"), |finalizer| {
            finalizer != "kubernetes"
        }),
        "Secret" => {
            crate::model::secrets::blank(body);
            if body["type"] == "Opaque" {
                remove_path(body, "type");
            }
        }
        _ => {}
    }
}

/// Whether this manager owns something within a top-level field.
fn is_managed_by(object: &Value, manager: &str, field: &str) -> bool {
    let mut entries = items(&object["metadata"]["managedFields"]).iter();
    entries.any(|entry| entry["manager"] == manager && entry["fieldsV1"][field].is_object())
}

fn retain(list: Option<&mut Value>, keep: impl Fn(&Value) -> bool) {
    list.and_then(Value::as_array_mut)
        .into_iter()
        .for_each(|list| list.retain(&keep));
}

/// Takes out what admission and the scheduler add to a pod.
fn admitted(spec: &mut Value, drawn: &Drawn) {
    let is_added = |item: &Value, key: &str, prefix: &str| {
        text(&item[key]).starts_with(prefix) && !drawn.supplied.has_field(key, text(&item[key]))
    };
    let is_not_token = |item: &Value| !is_added(item, "name", TOKEN_VOLUME);
    retain(spec.get_mut("volumes"), is_not_token);
    retain(spec.get_mut("tolerations"), |one| {
        let is_default_key = matches!(
            text(&one["key"]),
            "node.kubernetes.io/not-ready" | "node.kubernetes.io/unreachable"
        );
        !(is_default_key && one["operator"] == "Exists" && one["tolerationSeconds"] == 300)
    });
    for list in ["containers", "initContainers"] {
        for container in spec
            .get_mut(list)
            .and_then(Value::as_array_mut)
            .into_iter()
            .flatten()
        {
            retain(container.get_mut("volumeMounts"), is_not_token);
        }
    }
    if is_added(
        spec,
        "nodeName",
        understudy_apiserver::internal::controllers::NODE_PREFIX,
    ) {
        remove_path(spec, "nodeName");
    }
}

/// Takes out the ports, addresses and IP families that the server gave a Service.
fn allocated(service: &Value, spec: &mut Value, drawn: &Drawn) {
    for port in spec
        .get_mut("ports")
        .and_then(Value::as_array_mut)
        .into_iter()
        .flatten()
    {
        if !drawn.is_chosen_port(&port["nodePort"]) {
            remove_path(port, "nodePort");
        }
    }
    let is_sent = |key| managers(service, &[key]).next().is_some();
    let suits_any_family = spec["clusterIP"] == "None" && is_empty(&spec["selector"]);
    let default_policy = if suits_any_family {
        "RequireDualStack"
    } else {
        "SingleStack"
    };
    let has_usual_families =
        spec["ipFamilies"] == json!(["IPv4"]) || spec["ipFamilies"] == json!(["IPv4", "IPv6"]);
    let shown = [
        (
            "clusterIPs",
            is_sent("f:clusterIPs") && items(&spec["clusterIPs"]).len() > 1,
        ),
        (
            "healthCheckNodePort",
            drawn.is_chosen_port(&spec["healthCheckNodePort"]),
        ),
        ("ipFamilies", is_sent("f:ipFamilies") && !has_usual_families),
        ("ipFamilyPolicy", spec["ipFamilyPolicy"] != default_policy),
    ];
    shown
        .iter()
        .filter(|(_, shows)| !shows)
        .for_each(|(key, _)| remove_path(spec, key));
}

/// Removes the fields that are empty or have their default. `parent` is the key that `value` stands
/// under.
fn strip_defaults(parent: &str, value: &mut Value) {
    let map = match value {
        Value::Object(map) if !FREE_FORM.contains(&parent) => map,
        Value::Array(items) => {
            return items
                .iter_mut()
                .for_each(|item| strip_defaults(parent, item));
        }
        _ => return,
    };
    let defaults = DEFAULTS
        .iter()
        .find(|(key, _)| *key == parent)
        .map_or(&[][..], |(_, defaults)| defaults);
    let filled_in = FILLED_IN
        .iter()
        .find(|(key, _)| *key == parent)
        .map_or(&[][..], |(_, fields)| fields);
    let pull_policy = map
        .get("image")
        .map(|image| default_pull_policy(text(image)));
    let port = map.get("port").filter(|_| parent == "ports").cloned();
    map.retain(|key, field| {
        strip_defaults(key, field);
        let is_default = match key.as_str() {
            "imagePullPolicy" => field.as_str() == pull_policy,
            "targetPort" => port.as_ref() == Some(field),
            key if field.is_object() && MEANT_WHEN_EMPTY.contains(&key) => false,
            _ => {
                is_empty(field)
                    || defaults
                        .iter()
                        .any(|(name, default)| name == key && is_spelled(field, default))
            }
        };
        !is_default && !filled_in.contains(&key.as_str())
    });
}

fn is_spelled(value: &Value, spelling: &str) -> bool {
    value.as_str().map_or_else(
        || {
            spelling
                .parse::<Value>()
                .is_ok_and(|parsed| parsed == *value)
        },
        |text| text == spelling,
    )
}

fn default_pull_policy(image: &str) -> &'static str {
    let name = image.rsplit('/').next().unwrap_or(image);
    if name.ends_with(":latest") || !name.contains(':') {
        "Always"
    } else {
        "IfNotPresent"
    }
}

/// Replaces each `observedGeneration` by whether it is current, since faults may add writes and so
/// change the number.
fn relate_generations(status: &mut Value, generation: &Value) {
    match status {
        Value::Array(items) => items
            .iter_mut()
            .for_each(|item| relate_generations(item, generation)),
        Value::Object(map) => map.iter_mut().for_each(|(key, field)| match key.as_str() {
            "observedGeneration" if field.is_number() => {
                *field = if field == generation {
                    "<current>"
                } else {
                    "<outdated>"
                }
                .into();
            }
            _ => relate_generations(field, generation),
        }),
        _ => {}
    }
}

fn is_empty(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.is_empty(),
        Value::Object(map) => map.is_empty(),
        other => other.is_null(),
    }
}

/// Removes the field at a dotted path, and the maps that this leaves empty. A key may hold dots,
/// `*` stands for any key, and in a list the path goes on in the item `[N]`, or else in every item.
pub(crate) fn remove_path(value: &mut Value, path: &str) {
    match value {
        Value::Object(map) => map.retain(|key, field| {
            match path.strip_prefix(key.as_str()).or(path.strip_prefix('*')) {
                Some("") => false,
                Some(rest) if rest.starts_with(['.', '[']) => {
                    remove_path(field, rest.trim_start_matches('.'));
                    !is_empty(field)
                }
                _ => true,
            }
        }),
        Value::Array(items) => {
            let (index, rest) = path
                .strip_prefix('[')
                .and_then(|rest| rest.split_once(']'))
                .unwrap_or(("*", path));
            let mut at = 0..;
            items.retain_mut(|item| {
                let chosen = at.next() == index.parse().ok() || matches!(index, "*" | "");
                if chosen {
                    remove_path(item, rest.trim_start_matches('.'));
                }
                !(chosen && rest.is_empty())
            });
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_that_is_not_the_default_stays() {
        let container = json!({"image": "a:1", "imagePullPolicy": "Always", "terminationMessagePolicy": "File"});
        let spec = json!({"containers": [container], "restartPolicy": "Never", "dnsPolicy": "ClusterFirst", "priority": 0});
        let cleaned = object(
            &json!({"apiVersion": "v1", "kind": "Pod", "spec": spec}),
            &Drawn::default(),
        );
        let container = json!({"image": "a:1", "imagePullPolicy": "Always"});
        assert_eq!(
            cleaned["spec"],
            json!({"containers": [container], "restartPolicy": "Never"})
        );
    }

    #[test]
    fn paths_reach_dotted_keys_and_list_items() {
        let mut value =
            json!({"a": {"x.io/y": 1}, "list": [{"m": 1, "n": 1}, {"m": 2, "n": 2}], "ab": 1});
        for path in ["a.x.io/y", "list.m", "list[1].n"] {
            remove_path(&mut value, path);
        }
        assert_eq!(value, json!({"list": [{"n": 1}, {}], "ab": 1}));
    }
}
