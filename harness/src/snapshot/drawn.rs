//! Which uids, names, hashes, addresses and ports the cluster generated, and which a client chose.
//!
//! The first object to hold a value decides. So a value stays the cluster's when an operator copies
//! it.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
    sync::Arc,
};

use serde_json::Value;

use super::supplied::Supplied;
use crate::model::json::{items, meta, text};

/// The characters of a generated name's suffix, from `k8s.io/apimachinery/pkg/util/rand`.
const GENERATED: &str = "bcdfghjklmnpqrstvwxz2456789";

pub(super) const TOKEN_VOLUME: &str = "kube-api-access-";

#[derive(Clone, Default)]
pub(crate) struct Drawn {
    pub supplied: Arc<Supplied>,
    uids: BTreeSet<String>,
    literals: BTreeMap<String, Literal>,
    /// The lengths of the literals, by their last word.
    lengths: BTreeMap<String, BTreeSet<usize>>,
    /// Whether each node port was chosen by a client.
    node_ports: BTreeMap<u64, bool>,
    /// The names, cluster IPs and node ports that requests have asked for.
    requested: BTreeSet<String>,
    /// The uids of the pods and Jobs that the cluster made for DaemonSets and CronJobs.
    scheduled: BTreeSet<String>,
}

#[derive(Clone, Copy)]
pub(super) struct Literal {
    pub label: &'static str,
    pub origin: Origin,
    /// The offset at which the literal's random part starts.
    random_from: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Origin {
    Cluster,
    Operator,
}

impl Drawn {
    pub fn new(supplied: Arc<Supplied>) -> Self {
        Self {
            supplied,
            ..Self::default()
        }
    }

    /// Notes the values that a write asks for. Call it before [`learn`](Self::learn) sees the
    /// result.
    pub fn learn_request(&mut self, body: &Value) {
        let name = meta(body, "name");
        if !name.is_empty() && !meta(body, "generateName").is_empty() {
            self.requested.insert(name.to_owned());
        }
        let spec = &body["spec"];
        let ports = items(&spec["ports"])
            .iter()
            .map(|port| &port["nodePort"])
            .chain([&spec["healthCheckNodePort"]]);
        self.requested
            .extend(ports.filter_map(Value::as_u64).map(|port| port.to_string()));
        self.requested.extend(
            items(&spec["clusterIPs"])
                .iter()
                .chain(spec.get("clusterIP"))
                .map(|ip| text(ip).into()),
        );
    }

    pub fn learn_uid(&mut self, object: &Value) {
        let uid = meta(object, "uid");
        if !self.uids.contains(uid) {
            self.uids.insert(uid.to_owned());
        }
    }

    pub fn learn(&mut self, object: &Value) {
        self.learn_uid(object);
        let kind = text(&object["kind"]);
        if kind != "Event" {
            self.learn_name(object);
        }
        self.learn_hashes(object);
        self.learn_owners(object);
        match kind {
            "Service" => self.learn_service(object),
            "Pod" => {
                for key in ["podIP", "hostIP"] {
                    self.add(key, text(&object["status"][key]), "ip", 0, Origin::Cluster);
                }
                let lists = ["initContainerStatuses", "containerStatuses"];
                for status in lists.iter().flat_map(|list| items(&object["status"][list])) {
                    let id = text(&status["containerID"]);
                    // Operators often keep the id without the runtime's name.
                    if let Some((_, id)) = id
                        .split_once("://")
                        .filter(|_| !self.supplied.has_field("containerID", id))
                    {
                        self.add("containerID", id, "container", 0, Origin::Cluster);
                    }
                }
            }
            _ => {}
        }
        let volumes = items(&object["spec"]["volumes"])
            .iter()
            .map(|volume| text(&volume["name"]));
        for name in volumes.filter(|name| name.starts_with(TOKEN_VOLUME)) {
            self.add("name", name, "name", TOKEN_VOLUME.len(), Origin::Cluster);
        }
    }

    fn learn_owners(&mut self, object: &Value) {
        let schedules = |owner: &Value| {
            let kind = (text(&owner["apiVersion"]), text(&owner["kind"]));
            matches!(kind, ("apps/v1", "DaemonSet") | ("batch/v1", "CronJob"))
                || self.scheduled.contains(text(&owner["uid"]))
        };
        if items(&object["metadata"]["ownerReferences"])
            .iter()
            .any(schedules)
            && managers(object, &[]).any(|it| it["manager"] == "kube-controller-manager")
        {
            self.scheduled.insert(meta(object, "uid").to_owned());
        }
    }

    /// Whether the cluster made the object for a DaemonSet or a CronJob. Such objects follow the
    /// cluster's Nodes and the time of day, so snapshots leave them out.
    pub fn is_scheduled(&self, object: &Value) -> bool {
        self.scheduled.contains(meta(object, "uid"))
    }

    fn learn_name(&mut self, object: &Value) {
        let name = meta(object, "name");
        let prefix = meta(object, "generateName");
        let Some((stem, suffix)) = name.split_at_checked(name.len().saturating_sub(5)) else {
            return;
        };
        if !prefix.is_empty() && (stem == prefix || (stem.len() > 50 && prefix.starts_with(stem))) {
            let is_drawn =
                suffix.chars().all(|c| GENERATED.contains(c)) && !self.requested.contains(name);
            self.add("name", name, "name", stem.len(), origin(is_drawn));
        }
    }

    fn learn_hashes(&mut self, object: &Value) {
        let labels = &object["metadata"]["labels"];
        let key = "pod-template-hash";
        self.add(
            key,
            text(&labels[key]),
            "hash",
            0,
            origin(has_owner(object, &["Deployment", "ReplicaSet"])),
        );
        let key = if object["kind"] == "ControllerRevision" {
            "name"
        } else {
            "controller-revision-hash"
        };
        let revision = if key == "name" {
            meta(object, key)
        } else {
            text(&labels[key])
        };
        let random_from = revision.rfind('-').map_or(0, |dash| dash + 1);
        self.add(
            key,
            revision,
            "hash",
            random_from,
            origin(has_owner(object, &["DaemonSet", "StatefulSet"])),
        );
    }

    fn learn_service(&mut self, service: &Value) {
        let spec = &service["spec"];
        // The server allocates after it has recorded the managers, so a field that has one was sent
        // by a client. An apply may also own a field that it left empty.
        let is_chosen = |drawn: &Self, path: &[&str], value: &str| {
            drawn.requested.contains(value)
                || managers(service, path).any(|manager| manager["operation"] == "Update")
        };
        for address in items(&spec["clusterIPs"])
            .iter()
            .chain([&spec["clusterIP"]])
            .map(text)
        {
            let is_chosen = ["f:clusterIP", "f:clusterIPs"]
                .iter()
                .any(|key| is_chosen(self, &[key], address));
            self.add("clusterIP", address, "ip", 0, origin(!is_chosen));
        }
        let mut learn_port = |port: &Value, path: &[&str]| {
            if let Some(port) = port
                .as_u64()
                .filter(|port| !self.node_ports.contains_key(port))
            {
                self.node_ports
                    .insert(port, is_chosen(self, path, &port.to_string()));
            }
        };
        learn_port(&spec["healthCheckNodePort"], &["f:healthCheckNodePort"]);
        for port in items(&spec["ports"])
            .iter()
            .filter(|port| port["nodePort"].is_number())
        {
            let key = format!(
                r#"k:{{"port":{},"protocol":{}}}"#,
                port["port"], port["protocol"]
            );
            learn_port(&port["nodePort"], &["f:ports", &key, "f:nodePort"]);
        }
    }

    /// Adds the value of a field `key`, unless the scenario wrote it.
    fn add(
        &mut self,
        key: &str,
        literal: &str,
        label: &'static str,
        random_from: usize,
        origin: Origin,
    ) {
        if literal.len() < random_from + 5
            || self.literals.contains_key(literal)
            || self.supplied.has_field(key, literal)
        {
            return;
        }
        let Some(last) = words(literal).last() else {
            return;
        };
        self.lengths
            .entry(literal[last].to_owned())
            .or_default()
            .insert(literal.len());
        self.literals.insert(
            literal.to_owned(),
            Literal {
                label,
                origin,
                random_from,
            },
        );
    }

    pub(super) fn is_uid(&self, uuid: &str) -> bool {
        self.uids.contains(uuid)
    }

    pub(super) fn is_chosen_port(&self, port: &Value) -> bool {
        port.as_u64()
            .is_some_and(|port| self.node_ports.get(&port) == Some(&true))
    }

    /// The random parts of the literals that stand in `text` as whole words.
    pub(super) fn find_in(&self, text: &str) -> impl Iterator<Item = (Range<usize>, Literal)> {
        words(text)
            .take_while(|_| !self.literals.is_empty())
            .filter_map(move |word| {
                self.lengths
                    .get(&text[word.clone()])?
                    .iter()
                    .rev()
                    .find_map(|&length| {
                        let (before, candidate) =
                            text[..word.end].split_at_checked(word.end.checked_sub(length)?)?;
                        let literal = self.literals.get(candidate)?;
                        let is_whole = !before.ends_with(|c: char| c.is_ascii_alphanumeric());
                        is_whole.then(|| (before.len() + literal.random_from..word.end, *literal))
                    })
            })
    }
}

fn origin(is_drawn: bool) -> Origin {
    if is_drawn {
        Origin::Cluster
    } else {
        Origin::Operator
    }
}

/// Whether one of these kinds of the `apps` group owns the object.
pub(super) fn has_owner(object: &Value, kinds: &[&str]) -> bool {
    let owners = items(&object["metadata"]["ownerReferences"]);
    owners
        .iter()
        .any(|owner| owner["apiVersion"] == "apps/v1" && kinds.contains(&text(&owner["kind"])))
}

/// The entries of `managedFields` that own the field at `path` within `spec`.
pub(super) fn managers<'o>(object: &'o Value, path: &[&str]) -> impl Iterator<Item = &'o Value> {
    let owns = |manager: &&Value| {
        path.iter()
            .fold(&manager["fieldsV1"]["f:spec"], |set, key| &set[key])
            .is_object()
    };
    items(&object["metadata"]["managedFields"])
        .iter()
        .filter(owns)
}

/// Where the runs of letters and digits are.
fn words(text: &str) -> impl Iterator<Item = Range<usize>> {
    let mut start = 0;
    text.as_bytes()
        .split(|byte| !byte.is_ascii_alphanumeric())
        .filter_map(move |word| {
            let range = start..start + word.len();
            start = range.end + 1;
            (!word.is_empty()).then_some(range)
        })
}
