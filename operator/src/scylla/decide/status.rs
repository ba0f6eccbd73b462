//! The cluster's status. Entries are carried over from the last one; the rest is derived afresh.

use std::sync::Arc;

use k8s_openapi::api::core::v1::{Pod, Service};
use kube::ResourceExt;

use super::spec::Desired;
use super::{Owned, racks, stateful_set};
use crate::kit::workload;
use crate::scylla::marks::{is_decommissioning, is_leaving, label};
use crate::scylla::resource::{CONTAINER, Condition, RACK, REPLACE, RackStatus, Status};

/// The cluster's status. `last` is the stored status, with any change to its entries already made.
/// `obstacles` are what else holds up the work, besides faults in the spec.
pub(in crate::scylla) fn of(
    generation: Option<i64>,
    desired: &Desired,
    owned: &Owned,
    pods: &[Arc<Pod>],
    last: &Status,
    obstacles: &[String],
) -> Status {
    let kept = racks::dropped(desired, owned)
        .filter_map(|set| Some((set.labels().get(RACK)?.clone(), set.name_any())));
    let named = desired
        .racks
        .iter()
        .filter(|rack| !rack.is_dropped)
        .map(|rack| (rack.name.clone(), rack.set.clone()));
    // Without its StatefulSet, a dropped rack's status is the only record of its size and its
    // entries.
    let remembered = last
        .racks
        .keys()
        .map(|name| (name.clone(), desired.set_name(name)));
    let is_unknown = desired.datacenter.is_empty();
    let remembered =
        remembered.filter(|(_, set)| is_unknown || owned.members(set).next().is_some());
    let racks = remembered.chain(kept).chain(named).map(|(name, set)| {
        let status = rack(
            desired,
            owned,
            pods,
            &set,
            last.racks.get(&name).cloned().unwrap_or_default(),
        );
        (name, status)
    });
    let faults = [&racks::faults(desired, owned), obstacles].concat();
    Status {
        observed_generation: generation,
        message: (!faults.is_empty()).then(|| faults.join("; ")),
        sidecar: desired.sidecar.is_some().then_some(true),
        racks: racks.collect(),
    }
}

fn rack(
    desired: &Desired,
    owned: &Owned,
    pods: &[Arc<Pod>],
    name: &str,
    last: RackStatus,
) -> RackStatus {
    let set = owned.sets.get(name);
    let counts = set.and_then(|set| set.status.as_ref());
    // While the StatefulSet is missing, this is the only record of how many members it had.
    let members = owned.replicas(name).or(last.members).unwrap_or(0);
    let first_pod = pods
        .iter()
        .find(|pod| workload::ordinal(&pod.name_any(), name) == Some(0));
    let version = if members == 0 {
        Some(desired.version.as_str())
    } else {
        first_pod.and_then(|pod| image_tag(pod))
    };

    let any = |test: fn(&Service) -> bool| owned.members(name).any(|(_, service)| test(service));
    let conditions = [
        ("MemberDecommissioning", any(is_decommissioning)),
        ("MemberLeaving", any(is_leaving)),
        (
            "MemberReplacing",
            any(|service| label(service, REPLACE).is_some()) || !last.old_addresses.is_empty(),
        ),
    ];
    let applying = conditions.into_iter().filter(|(_, applies)| *applies);
    let spec = desired.racks.iter().find(|rack| rack.set == name);
    let is_behind = spec
        .zip(set)
        .is_some_and(|(rack, set)| stateful_set::correction(desired, rack, set).is_some());
    RackStatus {
        version: Some(version.unwrap_or_default().into()),
        members: Some(members),
        ready_members: Some(counts.and_then(|counts| counts.ready_replicas).unwrap_or(0)),
        updated_members: Some(
            counts
                .and_then(|counts| counts.updated_replicas)
                .unwrap_or(0),
        ),
        stale: Some(is_behind || set.is_none_or(|set| workload::is_stale(set))),
        conditions: applying
            .map(|(kind, _)| Condition {
                kind: kind.into(),
                status: "True".into(),
            })
            .collect(),
        old_addresses: last.old_addresses,
    }
}

fn image_tag(pod: &Pod) -> Option<&str> {
    let image = pod
        .spec
        .as_ref()?
        .containers
        .iter()
        .find(|container| container.name == CONTAINER)?
        .image
        .as_deref()?;
    let (_, tag) = image
        .split('@')
        .next()?
        .rsplit('/')
        .next()?
        .split_once(':')?;
    Some(tag)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::super::testing::{desired, object, running};
    use super::*;

    fn pod(name: &str, image: &str) -> Arc<Pod> {
        let containers =
            json!([{"name": "agent", "image": "agent:1"}, {"name": CONTAINER, "image": image}]);
        Arc::new(object(
            json!({"metadata": {"name": name}, "spec": {"containers": containers}}),
        ))
    }

    fn racks(owned: &Owned, pods: &[Arc<Pod>], last: Value) -> Value {
        json!(
            of(
                Some(7),
                &desired(&[("a", 2), ("b", 0)]),
                owned,
                pods,
                &object(last),
                &[]
            )
            .racks
        )
    }

    #[test]
    fn the_version_is_the_first_pods_tag() {
        let owned = running(&[("a", 2), ("b", 0)]);
        for (image, version) in [
            ("host:5000/db:4.1", "4.1"),
            ("db:4.1@sha256:00", "4.1"),
            ("host:5000/db", ""),
        ] {
            let status = racks(
                &owned,
                &[pod("db-dc-a-1", "db:9"), pod("db-dc-a-0", image)],
                json!({}),
            );
            assert_eq!(
                (&status["a"]["version"], &status["b"]["version"]),
                (&json!(version), &json!("4.4.2"))
            );
        }
        assert_eq!(racks(&owned, &[], json!({}))["a"]["version"], "");
    }

    #[test]
    fn conditions_stay_with_their_rack() {
        let kinds = |owned: Owned, last| {
            let status = racks(&owned, &[], last);
            assert!(status["b"]["conditions"].is_null());
            status["a"]["conditions"]
                .as_array()
                .into_iter()
                .flatten()
                .map(|c| c["type"].clone())
                .collect::<Vec<_>>()
        };
        let owned = || running(&[("a", 2), ("b", 0)]);
        assert!(kinds(owned(), json!({})).is_empty());
        assert_eq!(
            kinds(owned().says("a-1", "false"), json!({})),
            ["MemberDecommissioning", "MemberLeaving"]
        );
        assert_eq!(
            kinds(owned().says("a-1", "true"), json!({})),
            ["MemberLeaving"]
        );
        assert_eq!(
            kinds(
                owned().edit("a-0", json!({"metadata": {"labels": {REPLACE: ""}}})),
                json!({})
            ),
            ["MemberReplacing"]
        );
        assert_eq!(
            kinds(
                owned(),
                json!({"racks": {"a": {"replace_address_first_boot": {"x": "y"}}}})
            ),
            ["MemberReplacing"]
        );
    }

    #[test]
    fn a_missing_stateful_set_keeps_its_count_and_a_removed_rack_loses_its_status() {
        let status = racks(
            &running(&[("kept", 1)]),
            &[],
            json!({"racks": {"a": {"members": 3}, "gone": {}}}),
        );
        assert_eq!(
            status.as_object().unwrap().keys().collect::<Vec<_>>(),
            ["a", "b", "kept"]
        );
        assert_eq!(
            (&status["a"]["members"], &status["a"]["stale"]),
            (&json!(3), &json!(true))
        );
    }

    #[test]
    fn a_rack_is_stale_while_an_edit_has_not_reached_it() {
        let owned = running(&[("a", 1)]);
        let stale =
            |desired| of(None, &desired, &owned, &[], &Status::default(), &[]).racks["a"].stale;
        assert_eq!(stale(desired(&[("a", 1)])), Some(false));
        assert_eq!(
            stale(Desired {
                image: "scylla:5".into(),
                ..desired(&[("a", 1)])
            }),
            Some(true)
        );
    }

    #[test]
    fn there_is_a_message_only_while_there_is_a_fault() {
        let message = |owned| {
            of(
                None,
                &desired(&[("a", 1)]),
                &owned,
                &[],
                &Status::default(),
                &[],
            )
            .message
        };
        assert_eq!(message(running(&[("a", 1)])), None);
        assert!(
            message(running(&[("a", 1), ("b", 1)]))
                .unwrap()
                .contains("rack \"b\" is missing")
        );
    }
}
