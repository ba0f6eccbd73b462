//! Checks a spec, and works out what it calls for.

use k8s_openapi::api::core::v1::ResourceRequirements;
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::ResourceExt;
use kube::api::ObjectMeta;

use super::services::PORTS;
use crate::kit::workload::{self, Labels};
use crate::kit::{Key, owner, quantity};
use crate::scylla::resource::{CLUSTER, Cluster, DATACENTER, MOST_MEMBERS, RACK, RackSpec};

const REPOSITORY: &str = "docker.io/scylladb/scylla";
/// Pods are labelled with their StatefulSet's name and a hash, in 63 characters.
const LONGEST_SET_NAME: usize = 52;

/// What a usable spec calls for.
pub(in crate::scylla) struct Desired {
    pub key: Key,
    pub owner: OwnerReference,
    pub datacenter: String,
    pub version: String,
    pub image: String,
    pub alternator: Option<i32>,
    /// The racks with usable names, in spec order.
    pub racks: Vec<Rack>,
    /// What is wrong with single racks. Each names its field.
    pub faults: Vec<String>,
}

pub(in crate::scylla) struct Rack {
    pub name: String,
    /// The name of its StatefulSet.
    pub set: String,
    /// Its place in the spec, as a field path.
    pub path: String,
    pub members: i32,
    /// `None` if the rack is invalid: its StatefulSet is then neither made nor changed.
    pub capacity: Option<Quantity>,
    pub spec: RackSpec,
}

impl Desired {
    /// The error names the field that makes the whole spec unusable.
    pub(in crate::scylla) fn of(cluster: &Cluster) -> Result<Self, String> {
        let spec = cluster.spec.as_ref()?;
        let datacenter = spec.datacenter.clone().unwrap_or_default();
        let version = spec.version.clone().unwrap_or_default();
        let repository = spec.repository.as_deref().filter(|text| !text.is_empty()).unwrap_or(REPOSITORY);
        let mut desired = Self {
            key: Key::of(cluster),
            owner: owner::reference(cluster),
            datacenter: datacenter.name.unwrap_or_default(),
            image: format!("{repository}:{version}"),
            version,
            alternator: spec.alternator.as_ref().and_then(|alternator| alternator.port).filter(|port| *port != 0),
            racks: Vec::new(),
            faults: Vec::new(),
        };
        if !workload::is_service_name(&desired.client_service()) {
            return Err(format!("metadata.name: {:?} cannot be part of a Service's name", cluster.name_any()));
        }
        if !workload::is_label_value(&desired.version) {
            return Err(format!("spec.version: {:?} is not an image tag that fits in a label", desired.version));
        }
        if !is_name_part(&desired.datacenter) {
            return Err(format!("spec.datacenter.name: {:?} {NAME_RULE}", desired.datacenter));
        }
        let is_unusable = |port: &i32| u16::try_from(*port).is_err() || PORTS.iter().any(|(_, taken)| taken == port);
        if let Some(port) = desired.alternator.filter(is_unusable) {
            return Err(format!("spec.alternator.port: {port} is not a port that is free on a member"));
        }
        for (index, rack) in datacenter.racks.into_iter().flatten().enumerate() {
            if let Err(fault) = desired.add(format!("spec.datacenter.racks[{index}]"), rack) {
                desired.faults.push(fault);
            }
        }
        Ok(desired)
    }

    fn add(&mut self, path: String, spec: RackSpec) -> Result<(), String> {
        let name = spec.name.clone().unwrap_or_default();
        let set = self.set_name(&name);
        if !is_name_part(&name) {
            return Err(format!("{path}.name: {name:?} {NAME_RULE}"));
        }
        if set.len() > LONGEST_SET_NAME {
            return Err(format!("{path}.name: the StatefulSet name {set:?} is over {LONGEST_SET_NAME} characters"));
        }
        if self.racks.iter().any(|rack| rack.name == name) {
            return Err(format!("{path}.name: there is already a rack {name:?}"));
        }
        let members = spec.members.unwrap_or(0);
        let in_range = (0..=MOST_MEMBERS).contains(&members);
        let capacity = Quantity(spec.storage.as_ref().and_then(|storage| storage.capacity.clone()).unwrap_or_default());
        let capacity = if spec.members.is_none() {
            // Taken as 0, a misspelt key would decommission the rack.
            Err(format!("{path}.members: must be given, in rack {name:?}"))
        } else if !in_range {
            Err(format!("{path}.members: {members} is not between 0 and {MOST_MEMBERS}, in rack {name:?}"))
        } else if quantity::thousandths(&capacity).unwrap_or(0) == 0 {
            Err(format!("{path}.storage.capacity: {:?} is not a quantity above zero, in rack {name:?}", capacity.0))
        } else if let Some(fault) = spec.resources.as_ref().and_then(resources_fault) {
            Err(format!("{path}.resources.{fault}, in rack {name:?}"))
        } else {
            Ok(capacity)
        };
        let members = if in_range { members } else { 0 };
        self.racks.push(Rack { name, set, path, members, capacity: capacity.clone().ok(), spec });
        capacity.map(drop)
    }

    pub(in crate::scylla) fn set_name(&self, rack: &str) -> String {
        format!("{}-{}-{rack}", self.key.name, self.datacenter)
    }

    pub(super) fn client_service(&self) -> String {
        format!("{}-client", self.key.name)
    }

    /// The rack and the ordinal that a member's name stands for.
    pub(in crate::scylla) fn member(&self, name: &str) -> Option<(&Rack, i32)> {
        self.racks.iter().find_map(|rack| Some((rack, workload::ordinal(name, &rack.set)?)))
    }

    pub(super) fn labels(&self) -> Labels {
        workload::labels([
            ("app", "scylla"),
            ("app.kubernetes.io/name", "scylla"),
            ("app.kubernetes.io/managed-by", "scylla-operator"),
            (CLUSTER, &self.key.name),
        ])
    }

    pub(super) fn rack_labels(&self, rack: &Rack) -> Labels {
        let mut labels = self.labels();
        labels.extend(workload::labels([(DATACENTER, &self.datacenter), (RACK, &rack.name)]));
        labels
    }

    pub(super) fn metadata(&self, name: &str, labels: Labels) -> ObjectMeta {
        owner::child_metadata(&self.key.sibling(name), labels, &self.owner)
    }
}

/// What the API server would refuse in every pod, beginning with the field.
fn resources_fault(resources: &ResourceRequirements) -> Option<String> {
    let mut amounts = [("requests", &resources.requests), ("limits", &resources.limits)]
        .into_iter()
        .flat_map(|(part, amounts)| amounts.iter().flatten().map(move |(name, amount)| (part, name, amount)));
    if let Some((part, name, amount)) = amounts.find(|(.., amount)| quantity::thousandths(amount).is_none()) {
        return Some(format!("{part}.{name}: {:?} is not a quantity", amount.0));
    }
    let requested = |name| resources.requests.as_ref()?.get(name).and_then(quantity::thousandths);
    let exceeded =
        resources.limits.iter().flatten().find(|(name, limit)| requested(*name) > quantity::thousandths(limit));
    exceeded.map(|(name, _)| format!("requests.{name}: is above its limit"))
}

const NAME_RULE: &str = "is not made of lower-case letters, digits and inner hyphens";

fn is_name_part(text: &str) -> bool {
    workload::is_label_value(text) && workload::is_service_name(&format!("a{text}"))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::super::testing::{cluster, object, rack};
    use super::*;

    fn with(patch: Value) -> Result<Desired, String> {
        Desired::of(&cluster(&[rack("a", 1)], patch))
    }

    #[test]
    fn the_image_has_a_default_repository() {
        assert_eq!(with(json!({"spec": {"repository": ""}})).unwrap().image, "docker.io/scylladb/scylla:4.4.2");
        assert_eq!(with(json!({"spec": {"repository": "mirror/db"}})).unwrap().image, "mirror/db:4.4.2");
    }

    #[test]
    fn port_zero_turns_alternator_off() {
        let port = |port| with(json!({"spec": {"alternator": {"port": port}}})).unwrap().alternator;
        assert_eq!([0, 8000].map(port), [None, Some(8000)]);
    }

    #[test]
    fn an_unusable_spec_names_its_field() {
        for (patch, field) in [
            (json!({"metadata": {"name": "a.b"}}), "metadata.name"),
            (json!({"spec": {"version": null}}), "spec.version"),
            (json!({"spec": {"alternator": {"port": 9042}}}), "spec.alternator.port"),
            (json!({"spec": {"alternator": {"port": 65536}}}), "spec.alternator.port"),
            (json!({"spec": {"datacenter": {"name": "East"}}}), "spec.datacenter.name"),
            (
                json!({"spec": {"datacenter": {"racks": [{"volumes": [{"name": 1}]}]}}}),
                "spec.datacenter.racks[0].volumes",
            ),
        ] {
            let fault = with(patch).err().unwrap();
            assert!(fault.starts_with(field), "{fault}");
        }
    }

    #[test]
    fn a_bad_rack_spoils_only_itself() {
        let longest = "r".repeat(LONGEST_SET_NAME - "db-dc-".len());
        let no_disk = json!({"name": "c", "members": 2, "storage": {"capacity": "0"}});
        let too_long = rack(&format!("{longest}r"), 1);
        let racks = [rack("a", 1), rack("a", 2), rack("-b", 1), no_disk, rack("d", -1), too_long, rack(&longest, 1000)];
        let desired = Desired::of(&cluster(&racks, json!({}))).unwrap();

        let fields: Vec<_> = desired
            .faults
            .iter()
            .map(|fault| &fault["spec.datacenter.racks".len()..fault.find(':').unwrap()])
            .collect();
        assert_eq!(fields, ["[1].name", "[2].name", "[3].storage.capacity", "[4].members", "[5].name"]);
        let kept: Vec<_> = desired.racks.iter().map(|rack| (rack.members, rack.capacity.is_some())).collect();
        assert_eq!(kept, [(1, true), (2, false), (0, false), (1000, true)]);
    }

    #[test]
    fn resources_are_quantities_within_their_limits() {
        let fault = |request: Value, limit: Value| {
            resources_fault(&object(json!({"requests": {"cpu": request}, "limits": {"cpu": limit, "memory": "1Gi"}})))
        };
        assert_eq!([json!("100m"), json!(1)].map(|request| fault(request, json!("1000m"))), [None, None]);
        assert_eq!(fault(json!(2), json!(1)).unwrap(), "requests.cpu: is above its limit");
        assert_eq!(fault(json!(1), json!("all")).unwrap(), "limits.cpu: \"all\" is not a quantity");
    }
}
