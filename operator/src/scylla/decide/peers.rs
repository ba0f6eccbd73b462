//! Whether the other members could refill a disk that a replacement is about to delete.

use std::sync::Arc;

use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod, Service};
use kube::ResourceExt;

use super::Owned;
use crate::kit::{Object, owner, pods, workload};
use crate::scylla::marks::{address, annotation, is_leaving, predecessor};
use crate::scylla::resource::{OLD_CLAIM, Status, claim_name};

/// A cluster's members, read live.
pub(in crate::scylla) struct Ring<'a> {
    pub owned: &'a Owned,
    pub status: &'a Status,
    pub pods: &'a [Arc<Pod>],
    pub claims: &'a [Arc<PersistentVolumeClaim>],
}

/// What the other members offer to one member.
#[derive(Clone, Debug, Default, PartialEq)]
pub(in crate::scylla) struct Peers {
    /// Whether another member is ready and is staying in the ring.
    pub any_ready: bool,
    /// Whether a member that is ready and staying also has its own data, on a disk that is staying.
    pub any_source: bool,
    /// A member that a replacement has taken the disk from, and whose successor is not ready yet.
    pub refilling: Option<String>,
}

impl Ring<'_> {
    pub(in crate::scylla) fn peers_of(&self, member: &str) -> Peers {
        let others = || {
            self.owned
                .services
                .iter()
                .filter(|(name, _)| *name != member)
                .map(|(_, service)| &**service)
        };
        let ready = || others().filter(|service| self.is_ready(service));
        let mut entries = self
            .status
            .racks
            .values()
            .flat_map(|rack| rack.old_addresses.keys());
        let between_services =
            entries.find(|name| *name != member && !self.owned.services.contains_key(*name));
        let refilling = others()
            .find(|service| self.is_refilling(service))
            .map(Service::name_any);
        Peers {
            any_ready: ready().next().is_some(),
            any_source: ready()
                .any(|service| self.disk(service).is_some() && !self.is_refilling(service)),
            refilling: refilling.or(between_services.cloned()),
        }
    }

    fn is_ready(&self, service: &Service) -> bool {
        let name = service.name_any();
        let Some(pod) = lasting(self.pods, &name).filter(|pod| pods::is_ready(pod)) else {
            return false;
        };
        let mut sets = self
            .owned
            .sets
            .values()
            .filter(|set| !owner::is_deleting(&***set));
        let is_kept = sets.any(|set| {
            workload::ordinal(&name, &set.name_any())
                .is_some_and(|ordinal| ordinal < workload::replicas(set))
                && set
                    .uid()
                    .is_some_and(|uid| owner::is_controlled_by(pod, &uid))
        });
        is_kept && !is_leaving(service) && !owner::is_deleting(service)
    }

    fn disk(&self, service: &Service) -> Option<&PersistentVolumeClaim> {
        lasting(self.claims, &claim_name(&service.name_any()))
    }

    fn is_refilling(&self, service: &Service) -> bool {
        let disk = self
            .disk(service)
            .and_then(|claim| claim.metadata.uid.as_deref());
        predecessor(service).is_some()
            || self
                .status
                .old_address(&service.name_any())
                .is_some_and(|old| Some(old) != address(service))
            || annotation(service, OLD_CLAIM).is_some_and(|noted| Some(noted) != disk)
    }
}

/// The object of this name, unless it is being deleted.
fn lasting<'a, K: Object>(objects: &'a [Arc<K>], name: &str) -> Option<&'a K> {
    objects
        .iter()
        .map(|object| &**object)
        .find(|object| object.name_any() == name && !owner::is_deleting(*object))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::super::testing::{member_pod, object, patched, running};
    use super::*;
    use crate::scylla::resource::{DECOMMISSIONED, REPLACE};

    /// What member 0 can count on, after a change to the `service`, `pod` or `claim` of member 1,
    /// or to the `status`.
    fn peers(change: Value) -> (bool, bool, bool) {
        let part = |name: &str| change.get(name).cloned().unwrap_or(json!({}));
        let owned = running(&[("a", 2)]).edit("a-1", part("service"));
        let pods = [
            member_pod("a-0", "Ready"),
            patched(&member_pod("a-1", "Ready"), part("pod")),
        ];
        let claims = [patched(
            &json!({"metadata": {"name": "data-db-dc-a-1", "uid": "claim"}}),
            part("claim"),
        )];
        let ring = Ring {
            owned: &owned,
            status: &object(part("status")),
            pods: &pods,
            claims: &claims,
        };
        let peers = ring.peers_of("db-dc-a-0");
        (peers.any_ready, peers.any_source, peers.refilling.is_some())
    }

    #[test]
    fn only_a_ready_member_that_stays_and_has_its_data_is_a_source() {
        let dying = json!({"metadata": {"deletionTimestamp": "2030-01-01T00:00:00Z"}});
        let noted =
            |uid| json!({"metadata": {"labels": {REPLACE: ""}, "annotations": {OLD_CLAIM: uid}}});
        let entry =
            json!({"racks": {"a": {"replace_address_first_boot": {"db-dc-a-1": "10.0.0.9"}}}});
        for (change, expected) in [
            (json!({}), (true, true, false)),
            (json!({"service": noted("claim")}), (true, true, false)),
            (
                json!({"pod": {"status": {"conditions": null}}}),
                (false, false, false),
            ),
            (json!({"pod": dying}), (false, false, false)),
            (
                json!({"pod": {"metadata": {"ownerReferences": null}}}),
                (false, false, false),
            ),
            (json!({"service": dying}), (false, false, false)),
            (
                json!({"service": {"metadata": {"labels": {DECOMMISSIONED: "false"}}}}),
                (false, false, false),
            ),
            (json!({"claim": dying}), (true, false, false)),
            (
                json!({"claim": dying, "service": noted("claim")}),
                (true, false, true),
            ),
            (json!({"service": noted("earlier")}), (true, false, true)),
            (
                json!({"service": {"metadata": {"labels": {REPLACE: "10.0.0.9"}}}}),
                (true, false, true),
            ),
            (json!({"status": entry}), (true, false, true)),
        ] {
            assert_eq!(peers(change.clone()), expected, "{change}");
        }
    }
}
