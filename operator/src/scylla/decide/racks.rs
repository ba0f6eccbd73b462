//! Which StatefulSets to make, change or remove, and who leaves the ring next.

use std::sync::Arc;

use k8s_openapi::api::apps::v1::StatefulSet;
use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod, Service};
use kube::ResourceExt;
use serde_json::{Value, json};

use super::spec::{Desired, Rack};
use super::{Owned, is_being_replaced, roll, stateful_set};
use crate::kit::{owner, pods, workload};
use crate::scylla::marks::{annotation, has_left, is_decommissioning, is_leaving, label};
use crate::scylla::resource::{RACK, RING_STATE, Status};

#[derive(Debug, PartialEq)]
pub(in crate::scylla) enum Move {
    Create(Box<StatefulSet>),
    Patch(Arc<StatefulSet>, Value),
    Remove(Arc<StatefulSet>),
    /// Ask this member to leave the ring.
    Decommission(Arc<Service>),
    /// Withdraw the request to leave.
    CancelDecommission(Arc<Service>),
}

/// The next moves, at most one for each rack. Some cannot be undone, so make them only from live
/// reads.
pub(in crate::scylla) fn moves(
    desired: &Desired,
    owned: &Owned,
    pods: &[Arc<Pod>],
    status: &Status,
) -> Vec<Move> {
    if let Some(service) = wanted_again(desired, owned) {
        return vec![Move::CancelDecommission(service)];
    }
    let frozen = owned
        .services
        .values()
        .any(|service| is_decommissioning(service));
    let mut moves = Vec::new();
    for rack in &desired.racks {
        match owned.sets.get(&rack.set) {
            None => {
                let set = stateful_set::build(desired, rack, first_replicas(rack, owned, status));
                moves.extend(set.map(|set| Move::Create(Box::new(set))));
            }
            Some(set) if owner::is_deleting(&**set) => {}
            // A roll would interrupt the decommission, but a rack that is down may need the edit
            // before that can end.
            Some(set) if frozen && roll::first_unready(set, pods).is_none() => {}
            Some(set) => {
                let mut patch = stateful_set::correction(desired, rack, set);
                if let Some(replicas) =
                    resize(rack, workload::replicas(set), owned).filter(|_| !frozen)
                {
                    patch.get_or_insert(json!({}))["spec"]["replicas"] = replicas.into();
                }
                moves.extend(patch.map(|patch| Move::Patch(set.clone(), patch)));
            }
        }
    }
    if !frozen {
        moves.extend(next_to_leave(desired, owned, status).map(Move::Decommission));
    }
    let empty =
        dropped(desired, owned).filter(|set| is_empty(set, owned) && !owner::is_deleting(&***set));
    moves.extend(empty.cloned().map(Move::Remove));
    moves
}

/// The cluster's last member, if it was asked to leave and the spec calls for it again. Scylla
/// refuses to decommission a ring's last node, so it is still whole.
fn wanted_again(desired: &Desired, owned: &Owned) -> Option<Arc<Service>> {
    let running: i32 = owned.sets.values().map(|set| workload::replicas(set)).sum();
    let is_wanted = |rack: &&Rack| {
        rack.capacity.is_some() && rack.members > 0 && owned.replicas(&rack.set) == Some(1)
    };
    let rack = desired
        .racks
        .iter()
        .find(is_wanted)
        .filter(|_| running == 1)?;
    let is_whole = desired
        .racks
        .iter()
        .all(|rack| owned.sets.contains_key(&rack.set) || rack.members == 0);
    highest(rack, 1, owned)
        .filter(|service| is_whole && is_decommissioning(service))
        .cloned()
}

/// Whether a member that is to leave has never run, so that it has nothing to hand over and no
/// sidecar to say so. The sidecar marks the Service before it starts Scylla, so a write to the
/// Service as it was read settles a race.
pub(in crate::scylla) fn never_ran(
    service: &Service,
    pod: Option<&Pod>,
    claim: Option<&PersistentVolumeClaim>,
) -> bool {
    let has_volume = claim
        .and_then(|claim| claim.spec.as_ref()?.volume_name.as_ref())
        .is_some();
    annotation(service, RING_STATE).is_none()
        && !has_volume
        && pod.is_none_or(|pod| pods::phase(pod) == "Pending")
}

/// The replicas of a new StatefulSet. One that is made again must not shed the members that ran in
/// it and have not left.
fn first_replicas(rack: &Rack, owned: &Owned, status: &Status) -> i32 {
    let before = status
        .racks
        .get(&rack.name)
        .and_then(|rack| rack.members)
        .unwrap_or(0);
    let in_ring = owned.members(&rack.set).filter(|(ordinal, service)| {
        is_decommissioning(service) || (*ordinal < before && !has_left(service))
    });
    in_ring
        .map(|(ordinal, _)| ordinal.saturating_add(1))
        .fold(rack.members, i32::max)
}

fn highest<'a>(rack: &Rack, replicas: i32, owned: &'a Owned) -> Option<&'a Arc<Service>> {
    owned
        .services
        .get(&format!("{}-{}", rack.set, replicas - 1))
}

fn resize(rack: &Rack, replicas: i32, owned: &Owned) -> Option<i32> {
    if highest(rack, replicas, owned).is_some_and(|service| has_left(service)) {
        return Some(replicas - 1);
    }
    // A new member must not start on the disk of one that has left and is not pruned yet.
    let added = replicas..rack.members;
    let in_the_way = owned
        .members(&rack.set)
        .any(|(ordinal, service)| added.contains(&ordinal) && is_leaving(service));
    (rack.capacity.is_some() && !added.is_empty() && !in_the_way).then_some(rack.members)
}

/// The highest member of the first rack that is too large, once the last one to leave no longer
/// runs.
fn next_to_leave(desired: &Desired, owned: &Owned, status: &Status) -> Option<Arc<Service>> {
    let sized: Vec<_> = desired
        .racks
        .iter()
        .filter_map(|rack| Some((rack, owned.replicas(&rack.set)?)))
        .collect();
    let shrinking = |(rack, replicas): &(&Rack, i32)| {
        highest(rack, *replicas, owned).is_some_and(|s| has_left(s))
    };
    // A successor streams from the members that are there, and its own Service would forget a
    // request to leave.
    let replacing = owned
        .services
        .values()
        .any(|service| is_being_replaced(service, status));
    if replacing || sized.iter().any(shrinking) {
        return None;
    }
    let (rack, replicas) = sized
        .into_iter()
        .find(|(rack, replicas)| rack.capacity.is_some() && *replicas > rack.members)?;
    highest(rack, replicas, owned)
        .filter(|service| !owner::is_deleting(&***service))
        .cloned()
}

/// The StatefulSets of racks that the spec no longer names.
pub(super) fn dropped<'a>(
    desired: &Desired,
    owned: &'a Owned,
) -> impl Iterator<Item = &'a Arc<StatefulSet>> {
    let is_named = |set: &str| {
        desired
            .racks
            .iter()
            .any(|rack| rack.set == set && !rack.is_dropped)
    };
    owned
        .sets
        .iter()
        .filter(move |(name, _)| !is_named(name))
        .map(|(_, set)| set)
}

fn is_empty(set: &StatefulSet, owned: &Owned) -> bool {
    let rack = set.labels().get(RACK).map(String::as_str);
    workload::replicas(set) == 0
        && owned.members(&set.name_any()).next().is_none()
        && !owned
            .services
            .values()
            .any(|service| rack.is_some() && label(service, RACK) == rack)
}

/// Everything in the spec that is not acted on, each naming its field.
pub(in crate::scylla) fn faults(desired: &Desired, owned: &Owned) -> Vec<String> {
    let storage = desired
        .racks
        .iter()
        .filter_map(|rack| stateful_set::storage_fault(rack, owned.sets.get(&rack.set)?));
    let kept = dropped(desired, owned).filter(|set| !is_empty(set, owned)).map(|set| {
        let name = set.name_any();
        let rack = set.labels().get(RACK).cloned().unwrap_or_default();
        format!("spec.datacenter.racks: rack {rack:?} is missing, but {name} still has members; set them to 0 first")
    });
    desired
        .faults
        .iter()
        .cloned()
        .chain(storage)
        .chain(kept)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::super::testing::{cluster, desired, member_pod, object, rack, running};
    use super::*;
    use crate::scylla::resource::{OLD_CLAIM, REPLACE};

    fn told(racks: &[(&str, i32)], owned: &Owned, status: Value) -> Vec<String> {
        let tell = |step| match step {
            Move::Create(set) => {
                format!("create {} at {}", set.name_any(), workload::replicas(&set))
            }
            Move::Patch(set, patch) => {
                format!("scale {} to {}", set.name_any(), patch["spec"]["replicas"])
            }
            Move::Remove(set) => format!("remove {}", set.name_any()),
            Move::Decommission(service) => format!("dismiss {}", service.name_any()),
            Move::CancelDecommission(service) => format!("recall {}", service.name_any()),
        };
        let racks: Vec<_> = racks
            .iter()
            .map(|(name, members)| rack(name, *members))
            .collect();
        moves(
            &Desired::of(&cluster(&racks, json!({})), owned, "operator:1"),
            owned,
            &[],
            &object(status),
        )
        .into_iter()
        .map(|step| tell(step).replace("db-dc-", ""))
        .collect()
    }

    fn plan(racks: &[(&str, i32)], owned: &Owned) -> Vec<String> {
        told(racks, owned, json!({}))
    }

    #[test]
    fn growth_is_one_step_and_shrinking_one_member_in_spec_order() {
        let owned = running(&[("a", 3), ("b", 3)]);
        assert!(plan(&[("a", 3), ("b", 3)], &owned).is_empty());
        assert_eq!(
            plan(&[("a", 5), ("b", 3), ("c", 2)], &owned),
            ["scale a to 5", "create c at 2"]
        );
        assert_eq!(plan(&[("b", 1), ("a", 1)], &owned), ["dismiss b-2"]);
    }

    #[test]
    fn nothing_scales_while_a_member_decommissions() {
        let owned = running(&[("a", 3), ("b", 1), ("c", 2)]).says("a-2", "false");
        assert!(plan(&[("c", 1), ("a", 2), ("b", 2)], &owned).is_empty());
    }

    #[test]
    fn a_member_that_left_is_shed_before_anything_follows() {
        let left = running(&[("a", 3), ("b", 2)]).says("a-2", "true");
        assert_eq!(plan(&[("b", 1), ("a", 4)], &left), ["scale a to 2"]);
        let shed = left.scaled("a", 2);
        assert_eq!(plan(&[("b", 1), ("a", 4)], &shed), ["dismiss b-1"]);
    }

    #[test]
    fn an_invalid_or_dropped_rack_still_sheds_a_member_that_left() {
        let left = running(&[("a", 3)]).says("a-2", "true");
        assert_eq!(plan(&[("a", -1)], &left), ["scale a to 2"]);
        assert_eq!(plan(&[], &left), ["scale a to 2"]);
    }

    #[test]
    fn only_the_clusters_last_member_is_recalled() {
        let last = running(&[("a", 1)]).says("a-0", "false");
        assert_eq!(plan(&[("a", 2)], &last), ["recall a-0"]);
        assert!(plan(&[("a", 0)], &last).is_empty());
        assert!(
            plan(
                &[("a", 1), ("b", 1)],
                &running(&[("a", 1), ("b", 1)]).says("a-0", "false")
            )
            .is_empty()
        );
    }

    #[test]
    fn during_a_decommission_an_edit_reaches_only_a_rack_that_is_down() {
        let owned = running(&[("a", 2)]).says("a-1", "false");
        let edited = Desired {
            image: "scylla:5".into(),
            ..desired(&[("a", 1)])
        };
        let count = |state| {
            moves(
                &edited,
                &owned,
                &[member_pod("a-0", "Ready"), member_pod("a-1", state)],
                &Status::default(),
            )
            .len()
        };
        assert_eq!(["Ready", "Running"].map(count), [0, 1]);
    }

    #[test]
    fn any_trace_of_a_start_means_that_a_member_must_answer_for_itself() {
        let plain = Service::default();
        let unbound = PersistentVolumeClaim::default();
        assert!(
            never_ran(&plain, None, None)
                && never_ran(&plain, Some(&member_pod("a-0", "Pending")), Some(&unbound))
        );
        assert!(!never_ran(
            &plain,
            Some(&member_pod("a-0", "Running")),
            None
        ));
        assert!(!never_ran(
            &plain,
            None,
            Some(&object(json!({"spec": {"volumeName": "disk"}})))
        ));
        assert!(!never_ran(
            &object(json!({"metadata": {"annotations": {RING_STATE: "joining"}}})),
            None,
            None
        ));
    }

    #[test]
    fn a_member_that_left_from_the_middle_holds_up_nothing() {
        let owned = running(&[("a", 3)]).says("a-1", "true");
        assert_eq!(plan(&[("a", 2)], &owned), ["dismiss a-2"]);
        assert_eq!(plan(&[("a", 4)], &owned), ["scale a to 4"]);
    }

    #[test]
    fn a_replacement_under_way_finishes_before_any_member_leaves() {
        let marked = |metadata| running(&[("a", 2)]).edit("a-1", json!({"metadata": metadata}));
        assert_eq!(
            plan(&[("a", 1)], &marked(json!({"labels": {REPLACE: ""}}))),
            ["dismiss a-1"]
        );
        for metadata in [
            json!({"labels": {REPLACE: "10.0.0.9"}}),
            json!({"annotations": {OLD_CLAIM: ""}}),
            json!({"deletionTimestamp": "2030-01-01T00:00:00Z"}),
        ] {
            assert!(plan(&[("a", 1)], &marked(metadata)).is_empty());
        }
        let entry =
            json!({"racks": {"a": {"replace_address_first_boot": {"db-dc-a-0": "10.0.0.9"}}}});
        assert!(told(&[("a", 1)], &running(&[("a", 2)]), entry).is_empty());
    }

    #[test]
    fn a_lost_stateful_set_comes_back_with_the_members_that_are_still_in_the_ring() {
        let lost = Owned {
            sets: Default::default(),
            ..running(&[("a", 4)])
        };
        let ran = |members| json!({"racks": {"a": {"members": members}}});
        assert_eq!(plan(&[("a", 1)], &lost), ["create a at 1"]);
        assert_eq!(told(&[("a", 1)], &lost, ran(3)), ["create a at 3"]);
        assert_eq!(
            told(&[("a", 1)], &lost.clone().says("a-2", "true"), ran(3)),
            ["create a at 2"]
        );
        assert_eq!(
            plan(&[("a", 1)], &lost.says("a-3", "false")),
            ["create a at 4"]
        );
    }

    #[test]
    fn a_dropped_rack_goes_only_when_it_is_empty() {
        let none = desired(&[]);
        let empty = running(&[("a", 0)]);
        assert_eq!(
            (plan(&[], &empty), faults(&none, &empty)),
            (vec!["remove a".into()], vec![])
        );

        let with_service = running(&[("a", 1)]).scaled("a", 0);
        let unlabelled = with_service
            .clone()
            .edit("a-0", json!({"metadata": {"labels": {RACK: null}}}));
        let mut misnamed = with_service;
        let service = misnamed.services.remove("db-dc-a-0").unwrap();
        misnamed.services.insert("other".into(), service);
        for owned in [empty.scaled("a", 1), unlabelled, misnamed] {
            assert!(plan(&[], &owned).is_empty());
            assert!(faults(&none, &owned)[0].contains("rack \"a\" is missing"));
        }
    }
}
