//! The size of the volumes, which can only grow.

use std::sync::Arc;

use k8s_openapi::api::apps::v1::StatefulSet;
use k8s_openapi::api::core::v1::PersistentVolumeClaim;
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;

use super::ownership::is_data_claim;
use super::spec::Desired;
use crate::kit::quantity::thousandths;
use crate::kit::{owner, workload};
use crate::postgres::resource::DATA;

type Claims = [Arc<PersistentVolumeClaim>];

fn sized<'a>(desired: &Desired, claims: &'a Claims) -> impl Iterator<Item = (&'a PersistentVolumeClaim, &'a Quantity)> {
    let ours = claims.iter().map(|claim| &**claim).filter(|claim| is_data_claim(*claim, &desired.owner));
    ours.filter(|claim| !owner::is_deleting(*claim)).filter_map(|claim| Some((claim, workload::requested_size(claim)?)))
}

/// The size to keep, if the manifest asks for less. While the StatefulSet is away, its claims tell what it was.
pub(in crate::postgres) fn kept_size(
    desired: &Desired,
    set: Option<&StatefulSet>,
    claims: &Claims,
) -> Option<Quantity> {
    let present = match set {
        Some(set) => workload::find_claim_template(set, DATA).and_then(workload::requested_size),
        None => sized(desired, claims).map(|(_, size)| size).min_by_key(|size| thousandths(size)),
    };
    present.filter(|size| thousandths(size) > thousandths(&desired.size)).cloned()
}

pub(in crate::postgres) fn too_small<'a>(desired: &Desired, claims: &'a Claims) -> Vec<&'a PersistentVolumeClaim> {
    let small = sized(desired, claims).filter(|(_, size)| thousandths(size) < thousandths(&desired.size));
    small.map(|(claim, _)| claim).collect()
}

#[cfg(test)]
mod tests {
    use kube::ResourceExt;
    use serde_json::{Value, json};

    use super::super::stateful_set::build;
    use super::super::testing::{controlled_by, desired, patched};
    use super::*;

    fn claim(ordinal: &str, size: &str, metadata: Value) -> Arc<PersistentVolumeClaim> {
        let mut claim = workload::claim_template(&format!("pgdata-acid-db-{ordinal}"), &Quantity(size.into()), None);
        claim.metadata.labels = Some(desired(json!({})).selector(None));
        Arc::new(patched(&claim, json!({"metadata": metadata})))
    }

    #[test]
    fn only_our_own_smaller_claims_grow() {
        let claims = [
            claim("0", "1Gi", json!({})),
            claim("1", "2048Mi", json!({})),
            claim("2", "3Gi", json!({})),
            claim("3", "1Gi", json!({"deletionTimestamp": "2030-01-01T00:00:00Z"})),
            claim("4", "1Gi", json!({"ownerReferences": controlled_by("Other", "x", "x")})),
            claim("wal", "1Gi", json!({})),
        ];
        let names: Vec<_> = too_small(&desired(json!({})), &claims).iter().map(|claim| claim.name_any()).collect();
        assert_eq!(names, ["pgdata-acid-db-0"]);
    }

    #[test]
    fn a_larger_size_is_kept() {
        let desired = desired(json!({}));
        let claims = [claim("0", "10Gi", json!({})), claim("1", "4Gi", json!({}))];
        let kept = |size: &str| kept_size(&desired, Some(&build(&desired, "14", &Quantity(size.into()))), &claims);
        assert_eq!(["1Gi", "2048Mi", "3Gi"].map(kept), [None, None, Some(Quantity("3Gi".into()))]);
        assert_eq!(kept_size(&desired, None, &claims), Some(Quantity("4Gi".into())));
    }
}
