//! Binds pods to Nodes.
//!
//! Where the cluster has Nodes, pods go on those. Where it has none, the stand-in makes Nodes to
//! fit. It weighs no resources or preferences, and its choice does not depend on the order in which
//! pods arrive.

use std::sync::Arc;

use http::Method;
use serde_json::{Value, json};

use super::nodes::{self, NOT_READY};
use super::{HOSTNAME, is_down, volumes};
use crate::controllers::conditions::{new_condition, set_condition};
use crate::controllers::context::{Context, Refusal, Result};
use crate::controllers::daemonset::pods::{self as daemon_pods, Fit};
use crate::controllers::object::{CLAIM, DAEMON_SET, Labels, NODE, Object, POD};
use crate::controllers::selector::{admits_node, has_all, selects, tolerates};
use crate::controllers::{Kubelet, NODE_PREFIX, STAND_IN_LABEL};
use crate::meta::json::Json;

const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";

pub(in crate::controllers) fn sync(cx: &mut Context, pod: &Arc<Object>) -> Result {
    if cx.roles.kubelet != Kubelet::Auto || !pod.pod.node.is_empty() || !pod.active() {
        return Ok(());
    }
    let body = pod.to_value();
    let spec = &body["spec"];
    if spec["schedulerName"] != "default-scheduler" || !spec.list("schedulingGates").is_empty() {
        return Ok(());
    }
    let obstacle = match unusable_claim(cx, pod) {
        Some(obstacle) => obstacle,
        None => match (Request { pod, spec }).place(cx)? {
            Ok(node) => return bind(cx, pod, &node),
            Err(obstacle) => obstacle,
        },
    };
    let mut status = body["status"].clone();
    set_condition(
        &mut status,
        new_condition("PodScheduled", "False", "Unschedulable", &obstacle, cx.now),
    );
    cx.set_status(pod, status)?;
    cx.warn(pod, "default-scheduler", "FailedScheduling", &obstacle);
    Ok(())
}

/// Makes a Node for a DaemonSet that would have none, unless the cluster has Nodes of its own.
pub(in crate::controllers) fn provide_node(cx: &mut Context, set: &Arc<Object>) -> Result {
    let spec = daemon_pods::pod_spec(set);
    let is_needless = set.terminating()
        || spec.has("nodeName")
        || cx.setup.leaves_alone(&DAEMON_SET, &set.meta.name)
        || cx
            .cache
            .list(&NODE, "")
            .iter()
            .any(|node| daemon_pods::fit(&spec, node) == Fit::Wanted);
    if is_needless {
        return Ok(());
    }
    Request {
        pod: set,
        spec: &spec,
    }
    .place(cx)
    .map(drop)
}

/// Binds a pod that a step wants running: where it fits, or failing that to a Node of the
/// stand-in's own.
pub(super) fn force(cx: &mut Context, pod: &Object) -> Result {
    let body = pod.to_value();
    let node = match (Request {
        pod,
        spec: &body["spec"],
    })
    .place(cx)?
    {
        Ok(node) => node,
        Err(_) => {
            let name = format!("{NODE_PREFIX}1");
            if cx.cache.get(&NODE, "", &name).is_none() {
                nodes::register(cx, &name, &plain_labels(&name))?;
            }
            name
        }
    };
    bind(cx, pod, &node)
}

fn unusable_claim(cx: &Context, pod: &Object) -> Option<String> {
    pod.pod.claims.iter().find_map(
        |name| match cx.cache.get(&CLAIM, &pod.meta.namespace, name) {
            None => Some(format!("persistentvolumeclaim {name:?} not found")),
            Some(claim) if claim.terminating() => {
                Some(format!("persistentvolumeclaim {name:?} is being deleted"))
            }
            Some(_) => None,
        },
    )
}

fn bind(cx: &mut Context, pod: &Object, node: &str) -> Result {
    let binding = json!({
        "apiVersion": "v1", "kind": "Binding", "metadata": {"name": pod.meta.name, "uid": pod.meta.uid},
        "target": {"kind": "Node", "name": node},
    });
    cx.write(Method::POST, &(pod.path() + "/binding"), &binding)
}

fn plain_labels(name: &str) -> Labels {
    let labels = [
        (HOSTNAME, name),
        ("kubernetes.io/os", "linux"),
        ("kubernetes.io/arch", "amd64"),
        (STAND_IN_LABEL, "true"),
    ];
    labels
        .into_iter()
        .map(|(key, value)| (key.to_owned(), value.to_owned()))
        .collect()
}

struct Request<'a> {
    pod: &'a Object,
    spec: &'a Value,
}

impl Request<'_> {
    /// The name of a Node for the pod, or why there is none.
    fn place(&self, cx: &mut Context) -> Result<std::result::Result<String, String>> {
        let is_daemon = self
            .pod
            .controller()
            .is_some_and(|owner| owner.is(&DAEMON_SET));
        if let Some(name) = is_daemon
            .then(|| daemon_pods::target_node(self.pod))
            .flatten()
        {
            return Ok(self.choose(cx, cx.cache.get(&NODE, "", &name).as_slice()));
        }
        let (own, given): (Vec<_>, Vec<_>) = cx
            .cache
            .list(&NODE, "")
            .into_iter()
            .partition(|node| node.label(STAND_IN_LABEL).is_some());
        if !given.is_empty() {
            return Ok(self.choose(cx, &given));
        }
        if let Some(node) = own
            .iter()
            .find(|node| self.placement_fault(cx, node).is_none())
        {
            return Ok(Ok(node.meta.name.clone()));
        }
        let mut names = (1..).map(|number| format!("{NODE_PREFIX}{number}"));
        let name = names.find(|name| own.iter().all(|node| node.meta.name != *name));
        let name = name.ok_or_else(|| Refusal::because("no name is free"))?;
        let labels = self.labels_to_fit(&name);
        match self.mismatch(cx, &name, &labels) {
            Some(obstacle) => Ok(Err(format!("no node is available: node(s) {obstacle}."))),
            None => nodes::register(cx, &name, &labels).map(|()| Ok(name)),
        }
    }

    /// Chooses among the Nodes that fit. The pods of a StatefulSet are dealt round the Nodes that
    /// fit; any other takes the first.
    fn choose(&self, cx: &Context, nodes: &[Arc<Object>]) -> std::result::Result<String, String> {
        let mut objections: Vec<_> = nodes
            .iter()
            .map(|node| self.placement_fault(cx, node))
            .collect();
        let fitting: Vec<_> = nodes
            .iter()
            .zip(&objections)
            .filter(|(_, placement_fault)| placement_fault.is_none())
            .collect();
        let ordinal = self
            .pod
            .label("apps.kubernetes.io/pod-index")
            .and_then(|index| index.parse::<usize>().ok());
        if let Some(turn) = ordinal.unwrap_or_default().checked_rem(fitting.len()) {
            return Ok(fitting[turn].0.meta.name.clone());
        }
        objections.sort();
        let counted = objections.chunk_by(PartialEq::eq);
        let counted: Vec<_> = counted
            .map(|same| format!("{} node(s) {}", same.len(), same[0].unwrap_or("")))
            .collect();
        Err(format!(
            "0/{} nodes are available: {}.",
            nodes.len(),
            counted.join(", ")
        ))
    }

    fn placement_fault(&self, cx: &Context, node: &Object) -> Option<&'static str> {
        let repels = |taint: &Value| {
            ![NOT_READY, STAND_IN_LABEL].contains(&taint.str("key"))
                && taint["effect"] != "PreferNoSchedule"
                && !tolerates(self.spec, taint)
        };
        let cordon = json!({"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"});
        if node.spec()["unschedulable"] == true && !tolerates(self.spec, &cordon) {
            Some("were unschedulable")
        } else if is_down(node) || node.terminating() {
            Some("were not ready")
        } else if node.spec().list("taints").iter().any(repels) {
            Some("had untolerated taint(s)")
        } else {
            self.mismatch(cx, &node.meta.name, &node.meta.labels)
        }
    }

    fn terms(&self, affinity: &str) -> &[Value] {
        self.spec["affinity"][affinity][REQUIRED].list("")
    }

    fn mismatch(&self, cx: &Context, name: &str, labels: &Labels) -> Option<&'static str> {
        let shares_domain = |term: &Value| {
            let domains = self.domains(cx, term);
            (
                labels
                    .get(term.str("topologyKey"))
                    .is_some_and(|domain| domains.contains(domain)),
                domains.is_empty(),
            )
        };
        let attracted = |term: &Value| match shares_domain(term) {
            (_, true) => selects(&term["labelSelector"], &self.pod.meta.labels),
            (shares, _) => shares,
        };
        let mut claims = self
            .pod
            .pod
            .claims
            .iter()
            .filter_map(|it| cx.cache.get(&CLAIM, &self.pod.meta.namespace, it));
        if !has_all(&self.spec["nodeSelector"], labels)
            || !admits_node(
                &self.spec["affinity"]["nodeAffinity"][REQUIRED],
                name,
                labels,
            )
        {
            Some("didn't match Pod's node affinity/selector")
        } else if !self.terms("podAffinity").iter().all(attracted) {
            Some("didn't match pod affinity rules")
        } else if self
            .terms("podAntiAffinity")
            .iter()
            .any(|term| shares_domain(term).0)
        {
            Some("didn't match pod anti-affinity rules")
        } else {
            claims.find_map(|claim| volumes::placement_fault(cx, &claim, (name, labels)))
        }
    }

    /// The values of a term's topology key on the Nodes that run the pods it selects.
    fn domains(&self, cx: &Context, term: &Value) -> Vec<String> {
        let named = term.strs("namespaces").into_iter();
        let namespaces = named.chain(
            term.list("namespaces")
                .is_empty()
                .then_some(self.pod.meta.namespace.as_str()),
        );
        namespaces
            .flat_map(|namespace| cx.cache.select(&POD, namespace, &term["labelSelector"]))
            .filter(|pod| !pod.pod.finished())
            .filter_map(|pod| cx.cache.get(&NODE, "", &pod.pod.node))
            .filter_map(|node| node.label(term.str("topologyKey")).map(str::to_owned))
            .collect()
    }

    /// The labels that a new Node needs to take the pod. Its host name is not for the pod to
    /// choose.
    fn labels_to_fit(&self, name: &str) -> Labels {
        let mut labels = plain_labels(name);
        for term in self
            .terms("podAffinity")
            .iter()
            .chain(self.terms("podAntiAffinity"))
        {
            labels.insert(term.str("topologyKey").to_owned(), name.to_owned());
        }
        let term = &self.spec["affinity"]["nodeAffinity"][REQUIRED]["nodeSelectorTerms"][0];
        for requirement in term.list("matchExpressions") {
            let first = requirement["values"][0].str("");
            let bound = first.parse::<i64>().unwrap_or_default();
            let value = match requirement.str("operator") {
                "In" | "Exists" => first.to_owned(),
                "Gt" => bound.saturating_add(1).to_string(),
                "Lt" => bound.saturating_sub(1).to_string(),
                _ => continue,
            };
            labels.insert(requirement.str("key").to_owned(), value);
        }
        labels.extend(
            self.spec
                .map("nodeSelector")
                .iter()
                .map(|(key, value)| (key.clone(), value.str("").to_owned())),
        );
        labels.insert(HOSTNAME.to_owned(), name.to_owned());
        labels
    }
}
