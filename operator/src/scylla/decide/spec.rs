//! Checks a spec, and works out what it calls for.

use k8s_openapi::api::apps::v1::StatefulSet;
use k8s_openapi::api::core::v1::{ResourceRequirements, Volume, VolumeMount};
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::ResourceExt;
use kube::api::ObjectMeta;
use serde::Deserialize;
use serde_json::json;

use super::Owned;
use crate::kit::workload::{self, Labels};
use crate::kit::{Key, owner, quantity};
use crate::scylla::resource::{
    self, CLUSTER, Cluster, DATACENTER, MOST_MEMBERS, Placement, RACK, RackSpec, Status,
};
use crate::scylla::resource::{INNER_PORTS, INSTALLER, PORTS, VERSION};

const REPOSITORY: &str = "docker.io/scylladb/scylla";
/// The longest name of a StatefulSet. Pods are labelled with their StatefulSet's name and a hash,
/// in 63 characters.
const LONGEST_SET_NAME: usize = 52;
/// The long spellings that Scylla's `alternator/executor.cc` accepts.
const WRITE_ISOLATIONS: [&str; 7] = [
    "always",
    "always_use_lwt",
    "forbid",
    "forbid_rmw",
    "only_rmw_uses_lwt",
    "unsafe",
    "unsafe_rmw",
];

/// What a spec calls for. Where it is unusable or silent, that is what already runs.
#[derive(Default)]
pub(in crate::scylla) struct Desired {
    pub key: Key,
    pub owner: OwnerReference,
    pub datacenter: String,
    pub version: String,
    pub image: String,
    /// The image that the sidecar is copied from. `None` for a cluster that was made without the
    /// sidecar.
    pub sidecar: Option<String>,
    pub developer_mode: bool,
    pub alternator: Option<i32>,
    pub write_isolation: String,
    /// The racks with usable names, in spec order, and then those that only run.
    pub racks: Vec<Rack>,
    /// What is wrong with the spec. Each names its field.
    pub faults: Vec<String>,
}

#[derive(Default)]
pub(in crate::scylla) struct Rack {
    pub name: String,
    /// The name of the rack's StatefulSet.
    pub set: String,
    /// The rack's place in the spec, as a field path.
    pub path: String,
    pub members: i32,
    /// The size of each disk. `None` if the rack is invalid or dropped: its StatefulSet is then not
    /// made, and only sheds members that left.
    pub capacity: Option<Quantity>,
    pub storage_class: Option<String>,
    pub pod: PodParts,
    /// Whether a usable spec no longer names the rack.
    pub is_dropped: bool,
}

/// The parts of a rack that go into its pods.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(in crate::scylla) struct PodParts {
    pub resources: Option<ResourceRequirements>,
    pub placement: Option<Placement>,
    pub volumes: Option<Vec<Volume>>,
    pub volume_mounts: Option<Vec<VolumeMount>>,
}

impl Desired {
    pub(in crate::scylla) fn of(cluster: &Cluster, owned: &Owned, sidecar_image: &str) -> Self {
        let read = Self::read(cluster);
        let is_usable = read.is_ok();
        let mut desired = read.unwrap_or_else(|fault| Self::as_built(cluster, owned, fault));
        desired.sidecar = has_sidecar(&cluster.status, owned).then(|| sidecar_image.into());
        for (set, object) in &owned.sets {
            let name = object.labels().get(RACK).cloned().unwrap_or_default();
            if desired.set_name(&name) == *set && desired.racks.iter().all(|rack| rack.name != name)
            {
                desired.racks.push(Rack {
                    name,
                    set: set.clone(),
                    is_dropped: is_usable,
                    ..Rack::default()
                });
            }
        }
        desired
    }

    /// Stands in for an unusable spec, so that the status stays current and what was begun is
    /// finished.
    fn as_built(cluster: &Cluster, owned: &Owned, fault: String) -> Self {
        let label = |key| {
            owned
                .sets
                .values()
                .find_map(|set| set.labels().get(key).cloned())
                .unwrap_or_default()
        };
        let mut ports = owned
            .services
            .values()
            .filter_map(|service| service.spec.as_ref()?.ports.as_ref())
            .flatten();
        Self {
            key: Key::of(cluster),
            owner: owner::reference(cluster),
            datacenter: label(DATACENTER),
            version: label(VERSION),
            alternator: ports
                .find(|port| port.name.as_deref() == Some("alternator"))
                .map(|port| port.port),
            faults: vec![fault],
            ..Self::default()
        }
    }

    /// Reads the spec. The error names the field that makes the whole spec unusable.
    fn read(cluster: &Cluster) -> Result<Self, String> {
        let spec = cluster.spec.as_ref()?;
        let datacenter = spec.datacenter.clone().unwrap_or_default();
        let version = spec.version.clone().unwrap_or_default();
        let repository = spec
            .repository
            .as_deref()
            .filter(|text| !text.is_empty())
            .unwrap_or(REPOSITORY);
        let isolation = spec
            .alternator
            .as_ref()
            .and_then(|alternator| alternator.write_isolation.as_deref());
        let mut desired = Self {
            key: Key::of(cluster),
            owner: owner::reference(cluster),
            datacenter: datacenter.name.unwrap_or_default(),
            image: format!("{repository}:{version}"),
            version,
            developer_mode: spec.developer_mode == Some(true),
            alternator: spec
                .alternator
                .as_ref()
                .and_then(|alternator| alternator.port)
                .filter(|port| *port != 0),
            write_isolation: isolation
                .filter(|text| !text.is_empty())
                .unwrap_or("always")
                .into(),
            ..Self::default()
        };
        if !workload::is_service_name(&desired.client_service()) {
            return Err(format!(
                "metadata.name: {:?} cannot be part of a Service's name",
                cluster.name_any()
            ));
        }
        if !workload::is_label_value(&desired.version) {
            return Err(format!(
                "spec.version: {:?} is not an image tag that fits in a label",
                desired.version
            ));
        }
        if !is_name_part(&desired.datacenter) {
            return Err(format!(
                "spec.datacenter.name: {:?} {NAME_RULE}",
                desired.datacenter
            ));
        }
        let is_taken =
            |port: &i32| INNER_PORTS.contains(port) || PORTS.iter().any(|(_, taken)| taken == port);
        if let Some(port) = desired
            .alternator
            .filter(|port| u16::try_from(*port).is_err() || is_taken(port))
        {
            return Err(format!(
                "spec.alternator.port: {port} is not a port that is free on a member"
            ));
        }
        if desired.alternator.is_some()
            && !WRITE_ISOLATIONS.contains(&desired.write_isolation.as_str())
        {
            let known = WRITE_ISOLATIONS.join(", ");
            return Err(format!(
                "spec.alternator.writeIsolation: {:?} is none of {known}",
                desired.write_isolation
            ));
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
            return Err(format!(
                "{path}.name: the StatefulSet name {set:?} is over {LONGEST_SET_NAME} characters"
            ));
        }
        if self.racks.iter().any(|rack| rack.name == name) {
            return Err(format!("{path}.name: there is already a rack {name:?}"));
        }
        let pod: PodParts = match serde_path_to_error::deserialize(json!(spec)) {
            Ok(pod) => pod,
            Err(error) => {
                let fault = format!(
                    "{path}.{}: {}, in rack {name:?}",
                    error.path(),
                    error.inner()
                );
                self.racks.push(Rack {
                    name,
                    set,
                    path,
                    ..Rack::default()
                });
                return Err(fault);
            }
        };
        let members = spec.members.unwrap_or(0);
        let in_range = (0..=MOST_MEMBERS).contains(&members);
        let capacity = Quantity(
            spec.storage
                .as_ref()
                .and_then(|storage| storage.capacity.clone())
                .unwrap_or_default(),
        );
        let capacity = if spec.members.is_none() {
            // Taken as 0, a misspelt key would decommission the rack.
            Err(format!("{path}.members: must be given, in rack {name:?}"))
        } else if !in_range {
            Err(format!(
                "{path}.members: {members} is not between 0 and {MOST_MEMBERS}, in rack {name:?}"
            ))
        } else if quantity::thousandths(&capacity).unwrap_or(0) == 0 {
            Err(format!(
                "{path}.storage.capacity: {:?} is not a quantity above zero, in rack {name:?}",
                capacity.0
            ))
        } else if let Some(fault) = pod.resources.as_ref().and_then(resources_fault) {
            Err(format!("{path}.resources.{fault}, in rack {name:?}"))
        } else if pod
            .volumes
            .iter()
            .flatten()
            .any(|volume| volume.name == INSTALLER)
        {
            Err(format!(
                "{path}.volumes: the name {INSTALLER:?} is taken, in rack {name:?}"
            ))
        } else {
            Ok(capacity)
        };
        self.racks.push(Rack {
            name,
            set,
            path,
            members: if in_range { members } else { 0 },
            capacity: capacity.clone().ok(),
            storage_class: spec.storage.and_then(|storage| storage.storage_class_name),
            pod,
            is_dropped: false,
        });
        capacity.map(drop)
    }

    pub(in crate::scylla) fn set_name(&self, rack: &str) -> String {
        format!("{}-{}-{rack}", self.key.name, self.datacenter)
    }

    pub(super) fn client_service(&self) -> String {
        resource::client_service(&self.key.name)
    }

    pub(super) fn account(&self) -> String {
        format!("{}-member", self.key.name)
    }

    /// The rack and the ordinal that a member's name stands for.
    pub(in crate::scylla) fn member(&self, name: &str) -> Option<(&Rack, i32)> {
        self.racks
            .iter()
            .find_map(|rack| Some((rack, workload::ordinal(name, &rack.set)?)))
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
        labels.extend(workload::labels([
            (DATACENTER, &self.datacenter),
            (RACK, &rack.name),
        ]));
        labels
    }

    pub(super) fn metadata(&self, name: &str, labels: Labels) -> ObjectMeta {
        owner::child_metadata(&self.key.sibling(name), labels, &self.owner)
    }
}

/// Whether the cluster's members get the sidecar. Members that were made without the sidecar are
/// separate databases, whose disks record another cluster name and datacenter. They cannot be
/// joined into one ring, so their cluster never gets it.
fn has_sidecar(status: &Status, owned: &Owned) -> bool {
    let installs = |set: &StatefulSet| {
        let containers = set
            .spec
            .as_ref()
            .and_then(|spec| spec.template.spec.as_ref()?.init_containers.as_ref());
        containers
            .into_iter()
            .flatten()
            .any(|container| container.name == INSTALLER)
    };
    let is_new = owned.sets.is_empty()
        && status
            .racks
            .values()
            .all(|rack| rack.members.unwrap_or(0) == 0);
    status.sidecar == Some(true) || is_new || owned.sets.values().any(|set| installs(set))
}

/// What the API server would refuse in every pod, beginning with the field.
fn resources_fault(resources: &ResourceRequirements) -> Option<String> {
    let mut amounts = [
        ("requests", &resources.requests),
        ("limits", &resources.limits),
    ]
    .into_iter()
    .flat_map(|(part, amounts)| {
        amounts
            .iter()
            .flatten()
            .map(move |(name, amount)| (part, name, amount))
    });
    if let Some((part, name, amount)) =
        amounts.find(|(.., amount)| quantity::thousandths(amount).is_none())
    {
        return Some(format!("{part}.{name}: {:?} is not a quantity", amount.0));
    }
    let requested = |name| {
        resources
            .requests
            .as_ref()?
            .get(name)
            .and_then(quantity::thousandths)
    };
    let exceeded = resources
        .limits
        .iter()
        .flatten()
        .find(|(name, limit)| requested(*name) > quantity::thousandths(limit));
    exceeded.map(|(name, _)| format!("requests.{name}: is above its limit"))
}

const NAME_RULE: &str = "is not made of lower-case letters, digits and inner hyphens";

fn is_name_part(text: &str) -> bool {
    workload::is_label_value(text) && workload::is_service_name(&format!("a{text}"))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::super::testing::{cluster, object, patched, rack, running};
    use super::*;

    fn with(patch: Value) -> Result<Desired, String> {
        Desired::read(&cluster(&[rack("a", 1)], patch))
    }

    #[test]
    fn the_image_has_a_default_repository() {
        assert_eq!(
            with(json!({"spec": {"repository": ""}})).unwrap().image,
            "docker.io/scylladb/scylla:4.4.2"
        );
        assert_eq!(
            with(json!({"spec": {"repository": "mirror/db"}}))
                .unwrap()
                .image,
            "mirror/db:4.4.2"
        );
    }

    #[test]
    fn port_zero_turns_alternator_off() {
        let port = |port| {
            with(json!({"spec": {"alternator": {"port": port}}}))
                .unwrap()
                .alternator
        };
        assert_eq!([0, 8000].map(port), [None, Some(8000)]);
    }

    #[test]
    fn an_unusable_spec_names_its_field() {
        for (patch, field) in [
            (json!({"metadata": {"name": "a.b"}}), "metadata.name"),
            (json!({"spec": {"version": null}}), "spec.version"),
            (
                json!({"spec": {"alternator": {"port": 9042}}}),
                "spec.alternator.port",
            ),
            (
                json!({"spec": {"alternator": {"port": 65536}}}),
                "spec.alternator.port",
            ),
            (
                json!({"spec": {"datacenter": {"name": "East"}}}),
                "spec.datacenter.name",
            ),
            (
                json!({"spec": {"alternator": {"port": 10000}}}),
                "spec.alternator.port",
            ),
            (
                json!({"spec": {"alternator": {"port": 1, "writeIsolation": "$(x)"}}}),
                "spec.alternator.writeIsolation",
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
        let racks = [
            rack("a", 1),
            rack("a", 2),
            rack("-b", 1),
            no_disk,
            rack("d", -1),
            too_long,
            rack(&longest, 1000),
        ];
        let desired = Desired::read(&cluster(&racks, json!({}))).unwrap();

        let fields: Vec<_> = desired
            .faults
            .iter()
            .map(|fault| &fault["spec.datacenter.racks".len()..fault.find(':').unwrap()])
            .collect();
        assert_eq!(
            fields,
            [
                "[1].name",
                "[2].name",
                "[3].storage.capacity",
                "[4].members",
                "[5].name"
            ]
        );
        let kept: Vec<_> = desired
            .racks
            .iter()
            .map(|rack| (rack.members, rack.capacity.is_some()))
            .collect();
        assert_eq!(kept, [(1, true), (2, false), (0, false), (1000, true)]);
    }

    #[test]
    fn a_part_that_cannot_be_decoded_spoils_only_its_rack() {
        for (part, field) in [
            (
                json!({"placement": {"tolerations": "all"}}),
                "placement.tolerations:",
            ),
            (json!({"volumes": [{"name": 1}]}), "volumes[0].name:"),
            (json!({"volumes": [{"name": INSTALLER}]}), "volumes:"),
            (
                json!({"volumeMounts": [{"readOnly": "yes"}]}),
                "volumeMounts[0].readOnly:",
            ),
            (json!({"resources": {"limits": 1}}), "resources.limits:"),
        ] {
            let desired = Desired::read(&cluster(
                &[patched(&rack("a", 1), part), rack("b", 1)],
                json!({}),
            ))
            .unwrap();
            assert!(
                desired.faults[0].starts_with(&format!("spec.datacenter.racks[0].{field}")),
                "{:?}",
                desired.faults
            );
            assert_eq!(
                desired
                    .racks
                    .iter()
                    .map(|rack| rack.capacity.is_some())
                    .collect::<Vec<_>>(),
                [false, true]
            );
        }
    }

    #[test]
    fn an_unusable_spec_holds_the_racks_that_run() {
        let spoilt = cluster(&[], json!({"spec": {"datacenter": {"name": "East"}}}));
        let desired = Desired::of(&spoilt, &running(&[("a", 2)]), "");
        let [rack] = &desired.racks[..] else {
            panic!("one rack runs")
        };
        assert_eq!(
            (rack.set.as_str(), &rack.capacity, rack.is_dropped),
            ("db-dc-a", &None, false)
        );
        assert_eq!(
            (desired.version.as_str(), desired.faults.len()),
            ("4.4.2", 1)
        );
    }

    #[test]
    fn only_a_cluster_that_ran_without_the_sidecar_goes_without() {
        let has = |status, owned: &Owned| has_sidecar(&object(status), owned);
        let ran = || json!({"racks": {"a": {"members": 2}}});
        let mut bare = running(&[("a", 2)]);
        assert!(has(ran(), &bare));
        let stripped = json!({"spec": {"template": {"spec": {"initContainers": null}}}});
        bare.sets
            .values_mut()
            .for_each(|set| *set = patched(set, stripped.clone()));
        assert!(!has(json!({}), &bare) && !has(ran(), &Owned::default()));
        assert!(
            has(json!({"sidecar": true}), &bare)
                && has(json!({"racks": {"a": {"members": 0}}}), &Owned::default())
        );
    }

    #[test]
    fn resources_are_quantities_within_their_limits() {
        let fault = |request: Value, limit: Value| {
            resources_fault(&object(
                json!({"requests": {"cpu": request}, "limits": {"cpu": limit, "memory": "1Gi"}}),
            ))
        };
        assert_eq!(
            [json!("100m"), json!(1)].map(|request| fault(request, json!("1000m"))),
            [None, None]
        );
        assert_eq!(
            fault(json!(2), json!(1)).unwrap(),
            "requests.cpu: is above its limit"
        );
        assert_eq!(
            fault(json!(1), json!("all")).unwrap(),
            "limits.cpu: \"all\" is not a quantity"
        );
    }
}
