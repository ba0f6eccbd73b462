//! The volumes, which can only grow once they exist.

use std::sync::Arc;

use k8s_openapi::api::apps::v1::StatefulSet;
use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod};
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use kube::ResourceExt;

use super::ownership::{is_data_claim, is_ours};
use super::pods::node_name;
use super::spec::Desired;
use crate::kit::quantity::thousandths;
use crate::kit::{owner, workload};
use crate::postgres::resource::DATA;

type Claims = [Arc<PersistentVolumeClaim>];

fn ours<'a>(
    desired: &Desired,
    claims: &'a Claims,
) -> impl Iterator<Item = &'a PersistentVolumeClaim> {
    let all = claims.iter().map(|claim| &**claim);
    all.filter(|claim| is_data_claim(*claim, &desired.owner) && !owner::is_deleting(*claim))
}

/// Whether the claim has never had a volume, and asks for none that has data.
fn is_empty(claim: &PersistentVolumeClaim) -> bool {
    let is_pending = claim
        .status
        .as_ref()
        .is_some_and(|status| status.phase.as_deref() == Some("Pending"));
    let sources = claim.spec.as_ref().map(|it| {
        (
            &it.volume_name,
            &it.selector,
            &it.data_source,
            &it.data_source_ref,
        )
    });
    is_pending && matches!(sources, Some((None, None, None, None)))
}

fn sized<'a>(
    desired: &Desired,
    claims: &'a Claims,
) -> impl Iterator<Item = (&'a PersistentVolumeClaim, &'a Quantity)> {
    let filled = ours(desired, claims).filter(|claim| !is_empty(claim));
    filled.filter_map(|claim| Some((claim, workload::requested_size(claim)?)))
}

pub(in crate::postgres) fn template_size(set: &StatefulSet) -> Option<&Quantity> {
    workload::find_claim_template(set, DATA).and_then(workload::requested_size)
}

/// The size to keep, if the manifest asks for less. While the StatefulSet is away, its claims tell
/// what it was.
pub(in crate::postgres) fn kept_size(
    desired: &Desired,
    set: Option<&StatefulSet>,
    claims: &Claims,
) -> Option<Quantity> {
    let present = match set {
        Some(set) => template_size(set).filter(|_| sized(desired, claims).next().is_some()),
        None => sized(desired, claims)
            .map(|(_, size)| size)
            .min_by_key(|size| thousandths(size)),
    };
    present
        .filter(|size| thousandths(size) > thousandths(&desired.size))
        .cloned()
}

pub(in crate::postgres) fn too_small<'a>(
    desired: &Desired,
    claims: &'a Claims,
) -> Vec<&'a PersistentVolumeClaim> {
    let small =
        sized(desired, claims).filter(|(_, size)| thousandths(size) < thousandths(&desired.size));
    small.map(|(claim, _)| claim).collect()
}

/// The pods, left by a deleted StatefulSet, that wait for a volume which `wanted` no longer asks
/// for. Each comes with its empty claim, unless that has gone already. Both must go for the new
/// class or size to be tried.
pub(in crate::postgres) fn stranded<'a>(
    desired: &Desired,
    wanted: &StatefulSet,
    pods: &'a [Pod],
    claims: &'a Claims,
) -> Vec<(&'a Pod, Option<&'a PersistentVolumeClaim>)> {
    let request = |claim: &PersistentVolumeClaim| {
        (
            workload::requested_size(claim).map(thousandths),
            workload::storage_class(claim).map(String::from),
        )
    };
    let asked = workload::find_claim_template(wanted, DATA).map(request);
    let unplaced = pods
        .iter()
        .filter(|pod| node_name(pod).is_none() && is_ours(*pod, &desired.owner));
    let members =
        unplaced.filter(|pod| workload::ordinal(&pod.name_any(), &desired.key.name).is_some());
    let stranded = members
        .filter(|pod| !owner::is_deleting(*pod))
        .filter_map(|pod| {
            let name = format!("{DATA}-{}", pod.name_any());
            let claim = ours(desired, claims).find(|claim| claim.name_any() == name);
            claim
                .is_none_or(|claim| is_empty(claim) && Some(request(claim)) != asked)
                .then_some((pod, claim))
        });
    stranded.collect()
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::super::stateful_set::build;
    use super::super::testing::{controlled_by, desired, object, patched, software};
    use super::*;

    fn claim(ordinal: &str, size: &str, metadata: Value) -> Arc<PersistentVolumeClaim> {
        let mut claim = workload::claim_template(
            &format!("pgdata-acid-db-{ordinal}"),
            &Quantity(size.into()),
            None,
        );
        claim.metadata.labels = Some(desired(json!({})).selector(None));
        Arc::new(patched(&claim, json!({"metadata": metadata})))
    }

    #[test]
    fn only_our_own_smaller_claims_grow() {
        let claims = [
            claim("0", "1Gi", json!({})),
            claim("1", "2048Mi", json!({})),
            claim("2", "3Gi", json!({})),
            claim(
                "3",
                "1Gi",
                json!({"deletionTimestamp": "2030-01-01T00:00:00Z"}),
            ),
            claim(
                "4",
                "1Gi",
                json!({"ownerReferences": controlled_by("Other", "x", "x")}),
            ),
            claim("wal", "1Gi", json!({})),
        ];
        let names: Vec<_> = too_small(&desired(json!({})), &claims)
            .iter()
            .map(|claim| claim.name_any())
            .collect();
        assert_eq!(names, ["pgdata-acid-db-0"]);
    }

    #[test]
    fn only_a_claim_that_can_hold_no_data_is_made_anew() {
        let desired = desired(json!({}));
        let wanted = build(&desired, &software(&desired), &desired.size);
        let pod: Pod =
            object(json!({"metadata": {"name": "acid-db-0", "labels": desired.selector(None)}}));
        let pending: Value = patched(
            &*claim("0", "9Ti", json!({})),
            json!({"status": {"phase": "Pending"}}),
        );
        let goes = |pod: &Pod, patch| {
            let claims = [Arc::new(patched(&pending, patch))];
            !stranded(&desired, &wanted, std::slice::from_ref(pod), &claims).is_empty()
        };
        assert!(goes(&pod, json!({})));
        assert!(!goes(
            &patched(&pod, json!({"spec": {"nodeName": "a", "containers": []}})),
            json!({})
        ));
        for patch in [
            json!({"status": {"phase": "Bound"}}),
            json!({"spec": {"volumeName": "a"}}),
            json!({"spec": {"dataSource": {"kind": "VolumeSnapshot", "name": "a"}}}),
            json!({"spec": {"resources": {"requests": {"storage": "2Gi"}}}}),
        ] {
            assert!(!goes(&pod, patch.clone()), "{patch}");
        }
    }

    #[test]
    fn a_larger_size_is_kept() {
        let desired = desired(json!({}));
        let claims = [claim("0", "10Gi", json!({})), claim("1", "4Gi", json!({}))];
        let kept = |size: &str| {
            kept_size(
                &desired,
                Some(&build(
                    &desired,
                    &software(&desired),
                    &Quantity(size.into()),
                )),
                &claims,
            )
        };
        assert_eq!(
            ["1Gi", "2048Mi", "3Gi"].map(kept),
            [None, None, Some(Quantity("3Gi".into()))]
        );
        assert_eq!(
            kept_size(&desired, None, &claims),
            Some(Quantity("4Gi".into()))
        );
    }
}
