//! A DaemonSet's pods, and the Nodes that they belong on.
//!
//! Follows `k8s.io/kubernetes/pkg/controller/daemon/util/daemonset_util.go`.

use serde_json::{Value, json};

use crate::controllers::STAND_IN_LABEL;
use crate::controllers::object::Object;
use crate::controllers::revisions::REVISION_LABEL;
use crate::controllers::selector::{admits_node, has_all, tolerates};
use crate::controllers::workload;
use crate::meta::json::Json;

pub(super) const GENERATION_LABEL: &str = "pod-template-generation";
const REQUIRED: &str = "affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution";

/// The troubles of a Node that every daemon pod tolerates.
const TOLERATED: [(&str, &str); 6] = [
    ("not-ready", "NoExecute"),
    ("unreachable", "NoExecute"),
    ("disk-pressure", "NoSchedule"),
    ("memory-pressure", "NoSchedule"),
    ("pid-pressure", "NoSchedule"),
    ("unschedulable", "NoSchedule"),
];

/// How a Node stands to a DaemonSet.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::controllers) enum Fit {
    Wanted,
    /// A pod that is there may stay, but the Node gets no new one.
    Tolerated,
    Unwanted,
}

/// The spec of the set's pods, before each is tied to its Node.
pub(in crate::controllers) fn pod_spec(set: &Object) -> Value {
    let mut spec = set.spec()["template"]["spec"].clone();
    let network = spec
        .flag("hostNetwork")
        .then_some(("network-unavailable", "NoSchedule"));
    for (trouble, effect) in TOLERATED.into_iter().chain(network) {
        let key = format!("node.kubernetes.io/{trouble}");
        let toleration = json!({"key": key, "operator": "Exists", "effect": effect});
        let is_alike = |old: &Value| {
            ["key", "operator", "effect"]
                .iter()
                .all(|field| old[field] == toleration[field])
        };
        match spec.list("tolerations").iter().position(is_alike) {
            Some(index) => spec["tolerations"][index] = toleration,
            None => spec.push("tolerations", toleration),
        }
    }
    spec
}

pub(in crate::controllers) fn fit(spec: &Value, node: &Object) -> Fit {
    let (name, labels) = (&node.meta.name, &node.meta.labels);
    let repels = |effect: &str| {
        node.spec().list("taints").iter().any(|taint| {
            taint["effect"] == effect && taint["key"] != STAND_IN_LABEL && !tolerates(spec, taint)
        })
    };
    let is_selected = (!spec.has("nodeName") || spec["nodeName"] == *name)
        && has_all(&spec["nodeSelector"], labels)
        && admits_node(spec.at(REQUIRED), name, labels);
    if !is_selected || repels("NoExecute") {
        Fit::Unwanted
    } else if repels("NoSchedule") {
        Fit::Tolerated
    } else {
        Fit::Wanted
    }
}

/// The number that the server raises with each change to the set's template.
pub(super) fn template_generation(set: &Object) -> &Value {
    &set.body()["metadata"]["annotations"]["deprecated.daemonset.template.generation"]
}

pub(super) fn new_pod(set: &Object, spec: &Value, hash: &str, node: &str) -> Value {
    let mut pod = workload::pod_from(&set.spec()["template"], set);
    pod["metadata"]["labels"][REVISION_LABEL] = hash.into();
    pod["metadata"]["labels"][GENERATION_LABEL] = template_generation(set).clone();
    pod["spec"] = spec.clone();
    let term =
        json!({"matchFields": [{"key": "metadata.name", "operator": "In", "values": [node]}]});
    pod["spec"].put(REQUIRED, json!({"nodeSelectorTerms": [term]}));
    pod
}

/// The Node that a daemon pod is on, or is tied to.
pub(in crate::controllers) fn target_node(pod: &Object) -> Option<String> {
    if !pod.pod.node.is_empty() {
        return Some(pod.pod.node.clone());
    }
    let body = pod.to_value();
    let terms = body["spec"].at(REQUIRED).list("nodeSelectorTerms").iter();
    let mut fields = terms.flat_map(|term| term.list("matchFields"));
    let field = fields.find(|it| it["key"] == "metadata.name" && it["operator"] == "In")?;
    Some(field["values"][0].as_str()?.to_owned())
}
