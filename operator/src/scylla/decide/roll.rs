//! Gets a new template past a broken pod. A StatefulSet replaces no pod while one is not ready,
//! even if the new template is the repair.

use std::sync::Arc;

use k8s_openapi::api::apps::v1::StatefulSet;
use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;

use super::Owned;
use crate::kit::{owner, pods, workload};
use crate::scylla::marks::{has_left, label};
use crate::scylla::resource::MAINTENANCE;

/// The pod that the StatefulSet waits for, if that pod has an outdated template and would come back
/// with the new one.
pub(in crate::scylla) fn stuck<'a>(
    set: &StatefulSet,
    owned: &Owned,
    pods: &'a [Arc<Pod>],
) -> Option<&'a Pod> {
    let partition = set
        .spec
        .as_ref()?
        .update_strategy
        .as_ref()?
        .rolling_update
        .as_ref()?
        .partition?;
    let latest = set.status.as_ref()?.update_revision.as_ref()?;
    let (ordinal, pod) = first_unready(set, pods)?;
    let pod = pod.filter(|pod| !owner::is_deleting(*pod))?;
    let service = owned.services.get(&pod.name_any());
    let is_meant_to_be_down =
        service.is_some_and(|service| has_left(service) || label(service, MAINTENANCE).is_some());
    let is_outdated = pod
        .labels()
        .get("controller-revision-hash")
        .is_some_and(|revision| revision != latest);
    let can_roll = !workload::is_stale(set) && !owner::is_deleting(set) && ordinal >= partition;
    (can_roll && is_outdated && !is_meant_to_be_down).then_some(pod)
}

/// The lowest ordinal without a ready pod, and the pod that the StatefulSet has there.
pub(super) fn first_unready<'a>(
    set: &StatefulSet,
    pods: &'a [Arc<Pod>],
) -> Option<(i32, Option<&'a Pod>)> {
    let name = set.name_any();
    let uid = set.uid()?;
    let ours = || {
        pods.iter()
            .map(|pod| &**pod)
            .filter(|pod| owner::is_controlled_by(*pod, &uid))
    };
    let at =
        |ordinal| ours().find(|pod| workload::ordinal(&pod.name_any(), &name) == Some(ordinal));
    let mut members = (0..workload::replicas(set)).map(|ordinal| (ordinal, at(ordinal)));
    members.find(|(_, pod)| pod.is_none_or(|pod| !pods::is_ready(pod) || owner::is_deleting(pod)))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::super::testing::{member_pod, patched, running};
    use super::*;

    fn found(states: [(&str, &str); 2], owned: &Owned, change: Value) -> Option<String> {
        let set: Value = patched(
            &owned.sets["db-dc-a"],
            json!({"status": {"replicas": 2, "updateRevision": "new"}}),
        );
        let pod = |(ordinal, (state, revision))| {
            let labels = json!({"metadata": {"labels": {"controller-revision-hash": revision}}});
            patched(&member_pod(&format!("a-{ordinal}"), state), labels)
        };
        let pods: Vec<Arc<Pod>> = states.into_iter().enumerate().map(pod).collect();
        stuck(&patched(&set, change), owned, &pods).map(Pod::name_any)
    }

    #[test]
    fn only_the_lowest_unready_pod_goes_and_only_if_it_is_outdated() {
        let of = |states| found(states, &running(&[("a", 2)]), json!({}));
        assert_eq!(
            of([("Ready", "old"), ("Pending", "old")]).unwrap(),
            "db-dc-a-1"
        );
        assert_eq!(
            of([("Running", "old"), ("Running", "old")]).unwrap(),
            "db-dc-a-0"
        );
        assert_eq!(of([("Running", "new"), ("Running", "old")]), None);
        assert_eq!(of([("Ready", "old"), ("Ready", "old")]), None);
    }

    #[test]
    fn a_pod_stays_if_a_new_one_would_be_no_better() {
        let states = [("Ready", "old"), ("Running", "old")];
        let owned = || running(&[("a", 2)]);
        let maintained = owned().edit("a-1", json!({"metadata": {"labels": {MAINTENANCE: ""}}}));
        for (owned, change) in [
            (owned(), json!({"metadata": {"generation": 2}})),
            (
                owned(),
                json!({"spec": {"updateStrategy": {"rollingUpdate": null}}}),
            ),
            (
                owned(),
                json!({"spec": {"updateStrategy": {"rollingUpdate": {"partition": 2}}}}),
            ),
            (owned().says("a-1", "true"), json!({})),
            (maintained, json!({})),
        ] {
            assert_eq!(found(states, &owned, change), None);
        }
    }
}
