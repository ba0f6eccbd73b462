//! Which Services, and which claims with them, may go.

use k8s_openapi::api::apps::v1::StatefulSet;
use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Service};
use kube::ResourceExt;

use super::Owned;
use super::spec::Desired;
use crate::kit::{owner, workload};
use crate::scylla::marks::{has_left, label};
use crate::scylla::resource::{DECOMMISSIONED, RACK};

#[derive(Debug, PartialEq)]
pub(in crate::scylla) enum Verdict {
    Keep,
    /// Keep the Service, and say why.
    Refuse(String),
    /// The Service may go, if live reads agree.
    Prune {
        set: String,
        ordinal: i32,
    },
}

pub(in crate::scylla) fn verdict(desired: &Desired, owned: &Owned, service: &Service) -> Verdict {
    let name = service.name_any();
    let called_for = desired
        .member(&name)
        .is_some_and(|(rack, ordinal)| ordinal < rack.members && !has_left(service));
    if called_for || name == desired.client_service() || owner::is_deleting(service) {
        return Verdict::Keep;
    }
    judge_surplus(desired, owned, service)
        .unwrap_or_else(|cause| Verdict::Refuse(format!("Not pruned: {cause}.")))
}

fn judge_surplus(desired: &Desired, owned: &Owned, service: &Service) -> Result<Verdict, String> {
    let name = service.name_any();
    let rack = label(service, RACK).ok_or(format!("Service {name} lacks the label {RACK}"))?;
    let is_number =
        |text: &&str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    let digits = name
        .rsplit_once('-')
        .map(|(_, digits)| digits)
        .filter(is_number);
    let digits = digits.ok_or(format!(
        "the name {name} does not end in an ordinal, -<number>"
    ))?;
    let ordinal = digits
        .parse()
        .map_err(|_| format!("the ordinal {digits} of {name} is too large to parse"))?;

    let set = desired.set_name(rack);
    let replicas = owned
        .replicas(&set)
        .ok_or(format!("StatefulSet {set} of Service {name} was not found"))?;
    if workload::ordinal(&name, &set).is_none() {
        Err(format!(
            "{name} is not the name of a member of StatefulSet {set}"
        ))
    } else if ordinal < replicas {
        Ok(Verdict::Keep)
    } else if has_left(service) {
        Ok(Verdict::Prune { set, ordinal })
    } else {
        Err(format!(
            "member {name} has not left the ring, as {DECOMMISSIONED} is not \"true\""
        ))
    }
}

/// What live reads found, in this order. A claim that is made after its read has another uid, and
/// so is safe.
pub(in crate::scylla) struct Recheck<'a> {
    pub claim: Option<&'a PersistentVolumeClaim>,
    pub set: &'a StatefulSet,
    pub service: &'a Service,
}

impl Recheck<'_> {
    /// Whether the Service that was judged has still left the ring and is still outside the replica
    /// count.
    pub(in crate::scylla) fn confirms(
        &self,
        desired: &Desired,
        judged: &Service,
        ordinal: i32,
    ) -> bool {
        let uid = &desired.owner.uid;
        owner::is_controlled_by(self.set, uid)
            && ordinal >= workload::replicas(self.set)
            && owner::is_controlled_by(self.service, uid)
            && self.service.uid() == judged.uid()
            && has_left(self.service)
            && !owner::is_deleting(self.service)
    }

    pub(in crate::scylla) fn refusal(&self) -> Option<String> {
        let foreign = self
            .claim
            .filter(|claim| owner::belongs_elsewhere(*claim, self.set))?;
        Some(format!(
            "Not pruned: another owner controls the claim {}.",
            foreign.name_any()
        ))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::super::testing::{desired, object, patched, running};
    use super::*;

    fn of(members: i32, owned: &Owned, metadata: Value) -> Verdict {
        let service = patched(&owned.services["db-dc-a-2"], json!({"metadata": metadata}));
        verdict(&desired(&[("a", members)]), owned, &service)
    }

    fn shed() -> Owned {
        running(&[("a", 3)]).says("a-2", "true").scaled("a", 2)
    }

    #[test]
    fn a_member_goes_once_it_has_left_and_no_longer_runs_whatever_the_spec_says() {
        for members in [2, 3] {
            assert_eq!(
                of(members, &shed(), json!({})),
                Verdict::Prune {
                    set: "db-dc-a".into(),
                    ordinal: 2
                }
            );
        }
        assert_eq!(of(2, &shed().scaled("a", 3), json!({})), Verdict::Keep);
        assert_eq!(
            of(
                2,
                &shed(),
                json!({"deletionTimestamp": "2030-01-01T00:00:00Z"})
            ),
            Verdict::Keep
        );
        assert_eq!(of(2, &shed(), json!({"name": "db-client"})), Verdict::Keep);
        assert_eq!(
            of(3, &shed(), json!({"labels": {DECOMMISSIONED: null}})),
            Verdict::Keep
        );
    }

    #[test]
    fn a_refusal_names_its_cause() {
        for (metadata, cause) in [
            (json!({"labels": {DECOMMISSIONED: "false"}}), "has not left"),
            (
                json!({"labels": {RACK: null}}),
                "lacks the label scylla/rack",
            ),
            (json!({"labels": {RACK: "z"}}), "StatefulSet db-dc-z"),
            (json!({"name": "db-dc-a-x"}), "does not end in an ordinal"),
            (json!({"name": "db-dc-a-99999999999"}), "too large"),
            (json!({"name": "other-2"}), "not the name of a member"),
        ] {
            let verdict = of(2, &shed(), metadata);
            assert!(
                matches!(&verdict, Verdict::Refuse(text) if text.contains(cause)),
                "{verdict:?}"
            );
        }
    }

    #[test]
    fn any_change_found_by_the_recheck_stops_the_pruning() {
        let owned = shed();
        let desired = desired(&[("a", 2)]);
        let set = &owned.sets["db-dc-a"];
        let judged = &owned.services["db-dc-a-2"];
        let confirms = |of_set, of_service| {
            let service = patched(judged, json!({"metadata": of_service}));
            Recheck {
                claim: None,
                set: &patched(set, of_set),
                service: &service,
            }
            .confirms(&desired, judged, 2)
        };
        assert!(confirms(json!({}), json!({})));
        assert!(!confirms(json!({"spec": {"replicas": 3}}), json!({})));
        assert!(!confirms(
            json!({"metadata": {"ownerReferences": null}}),
            json!({})
        ));
        for change in [
            json!({"uid": "another"}),
            json!({"ownerReferences": null}),
            json!({"labels": {DECOMMISSIONED: "false"}}),
            json!({"deletionTimestamp": "2030-01-01T00:00:00Z"}),
        ] {
            assert!(!confirms(json!({}), change));
        }
    }

    #[test]
    fn a_claim_of_another_owner_is_refused() {
        let owned = shed();
        let refused = |uid| {
            let claim = object(
                json!({"metadata": {"ownerReferences": [{"uid": uid, "controller": true}]}}),
            );
            Recheck {
                claim: Some(&claim),
                set: &owned.sets["db-dc-a"],
                service: &owned.services["db-dc-a-2"],
            }
            .refusal()
        };
        assert_eq!(refused("set"), None);
        assert!(refused("other").unwrap().contains("another owner"));
    }
}
