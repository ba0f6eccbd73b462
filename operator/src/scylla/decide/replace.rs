//! The next step of one member's replacement.
//!
//! The Service and the entry in the cluster's status are the whole record. The Service is asked for
//! with an empty label, gets the uids of the claim and pod that may go, and is deleted after them;
//! its successor is created with the old address, and loses its marks once a new pod is ready.

use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::apps::v1::StatefulSet;
use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod, Service};
use kube::ResourceExt;
use serde_json::{Value, json};

use super::peers::Peers;
use crate::kit::owner::belongs_elsewhere;
use crate::kit::{Object, owner, pods, workload};
use crate::scylla::marks::{address, annotation, has_left, is_leaving, label};
use crate::scylla::resource::{EARLY_POD, OLD_CLAIM, OLD_POD, REPLACE, Status};

/// The time that other controllers get to see a claim's deletion, or to make a pod's claim.
const HEAD_START: SignedDuration = SignedDuration::from_secs(10);

/// One member, read live. The Service is read last, so that it is confirmed just before any delete.
pub(in crate::scylla) struct Member<'a> {
    pub pod: Option<&'a Pod>,
    pub claim: Option<&'a PersistentVolumeClaim>,
    pub service: &'a Service,
    /// The StatefulSet of the member's rack.
    pub set: Option<&'a StatefulSet>,
    /// The member's entry in the cluster's status.
    pub old_address: Option<&'a str>,
    pub peers: &'a Peers,
}

#[derive(Debug, PartialEq)]
pub(in crate::scylla) enum Step<'a> {
    /// Patch the Service's marks.
    Mark(Value),
    /// Store the entry, or drop it.
    Entry(Option<&'a str>),
    DeleteClaim(&'a PersistentVolumeClaim),
    DeletePod(&'a Pod),
    DeleteService,
    /// Patch the last marks away, and announce it.
    Finish(Value),
    /// Nothing to do before a change, or before this time.
    Wait(Option<Timestamp>),
    /// The replacement cannot go on, for this reason.
    Blocked(String),
}

/// Whether there is any trace of a replacement.
pub(in crate::scylla) fn concerns(service: &Service, status: &Status) -> bool {
    label(service, REPLACE).is_some()
        || [OLD_CLAIM, OLD_POD, EARLY_POD]
            .iter()
            .any(|key| service.annotations().contains_key(*key))
        || status.old_address(&service.name_any()).is_some()
}

fn marks(metadata: Value) -> Value {
    json!({"metadata": metadata})
}

impl<'a> Member<'a> {
    pub(in crate::scylla) fn next(&self, now: Timestamp) -> Step<'a> {
        if owner::is_deleting(self.service) {
            return Step::Wait(None);
        }
        if has_left(self.service) && self.old_address.is_some() {
            // Whoever gets this name next is a new member, not a successor.
            return Step::Entry(None);
        }
        match label(self.service, REPLACE) {
            Some("") => self
                .obstacle()
                .map_or_else(|| self.tear_down(now), Step::Blocked),
            Some(_) => self.await_successor(now),
            None if self.notes().is_some() => self.withdraw(),
            None if self.is_successor() => self.await_successor(now),
            None => self.forget(&[OLD_CLAIM, OLD_POD, EARLY_POD]),
        }
    }

    fn annotation(&self, key: &str) -> Option<&'a str> {
        annotation(self.service, key)
    }

    /// The uids of the claim and the pod that may be deleted.
    fn notes(&self) -> Option<(&'a str, &'a str)> {
        Some((
            self.annotation(OLD_CLAIM)?,
            self.annotation(OLD_POD).unwrap_or_default(),
        ))
    }

    fn address(&self) -> Option<&'a str> {
        address(self.service)
    }

    /// Whether the entry is the address of an earlier Service, which a new pod has yet to take
    /// over.
    fn is_successor(&self) -> bool {
        self.old_address.is_some() && self.old_address != self.address()
    }

    fn obstacle(&self) -> Option<String> {
        let name = self.service.name_any();
        let runs = |set: &&StatefulSet| {
            workload::ordinal(&name, &set.name_any())
                .is_some_and(|ordinal| ordinal < workload::replicas(set))
        };
        let cause = match self.set.filter(runs) {
            _ if is_leaving(self.service) => "it is leaving the ring",
            None => "it is not a member of any rack's StatefulSet",
            Some(set) if self.pod.is_some_and(|pod| belongs_elsewhere(pod, set)) => {
                "another owner controls its pod"
            }
            Some(set)
                if self
                    .claim
                    .is_some_and(|claim| belongs_elsewhere(claim, set)) =>
            {
                "another owner controls its claim"
            }
            Some(_) if self.address().is_none() => "it has no cluster IP",
            Some(_) => return None,
        };
        Some(format!("{name} is not replaced: {cause}."))
    }

    fn tear_down(&self, now: Timestamp) -> Step<'a> {
        let Some((claim_uid, pod_uid)) = self.notes() else {
            if let Some(wait) = self
                .keep_disk()
                .filter(|_| self.claim.is_some() && !self.peers.any_ready)
            {
                return wait;
            }
            let [claim, pod] = [
                self.claim.and_then(|c| c.uid()),
                self.pod.and_then(Pod::uid),
            ]
            .map(Option::unwrap_or_default);
            return Step::Mark(marks(
                json!({"annotations": {OLD_CLAIM: claim, OLD_POD: pod}}),
            ));
        };
        if self.old_address.is_none() {
            return Step::Entry(self.address());
        }
        // A claim that is terminating keeps its data for as long as a pod uses it.
        let in_use = self.pod.is_some_and(|pod| !owner::is_deleting(pod));
        let has_disk =
            noted(self.claim, claim_uid).is_some_and(|claim| in_use || !owner::is_deleting(claim));
        if let Some(wait) = self.keep_disk().filter(|_| has_disk) {
            return wait;
        }
        if let Some(claim) = untouched(self.claim, claim_uid) {
            return Step::DeleteClaim(claim);
        }
        let Some(pod) = untouched(self.pod, pod_uid) else {
            return Step::DeleteService;
        };
        let terminating = noted(self.claim, claim_uid)
            .and_then(|claim| claim.metadata.deletion_timestamp.as_ref());
        terminating.map_or(Step::DeletePod(pod), |since| {
            delete_after_head_start(pod, since.0, now)
        })
    }

    /// The wait for members that can refill the disk. A member that is down does not wait for
    /// another's successor, which the StatefulSet may be holding back for its sake.
    fn keep_disk(&self) -> Option<Step<'a>> {
        let is_serving = self.pod.is_some_and(pods::is_ready)
            && self.claim.is_some_and(|c| !owner::is_deleting(c));
        let cause = match &self.peers.refilling {
            Some(other) if is_serving => format!("the replacement of {other} must finish first"),
            _ if self.peers.any_source => return None,
            _ => "no other member is ready to refill its disk".into(),
        };
        Some(Step::Blocked(format!(
            "{} is not replaced yet: {cause}.",
            self.service.name_any()
        )))
    }

    /// The step after the user took the label away. That cancels the replacement only while nothing
    /// is lost.
    fn withdraw(&self) -> Step<'a> {
        let intact = match self.notes() {
            Some(("", "")) | None => true,
            Some(("", pod)) => untouched(self.pod, pod).is_some(),
            Some((claim, _)) => untouched(self.claim, claim).is_some(),
        };
        if intact {
            self.forget(&[OLD_CLAIM, OLD_POD])
        } else {
            Step::Mark(marks(json!({"labels": {REPLACE: ""}})))
        }
    }

    /// Drops the entry that this Service's own address made, and then these annotations.
    fn forget(&self, annotations: &[&str]) -> Step<'a> {
        let present = annotations
            .iter()
            .filter(|key| self.annotation(key).is_some());
        let removal: serde_json::Map<_, _> = present
            .map(|key| ((*key).to_owned(), Value::Null))
            .collect();
        if self.old_address.is_some() && !self.is_successor() {
            Step::Entry(None)
        } else if removal.is_empty() {
            Step::Wait(None)
        } else {
            Step::Mark(marks(json!({"annotations": removal})))
        }
    }

    fn await_successor(&self, now: Timestamp) -> Step<'a> {
        let Some(pod) = self.pod.filter(|pod| !owner::is_deleting(*pod)) else {
            return Step::Wait(None);
        };
        if !self
            .set
            .and_then(StatefulSet::uid)
            .is_some_and(|uid| owner::is_controlled_by(pod, &uid))
        {
            return Step::Blocked(format!(
                "Pod {} is not controlled by its rack's StatefulSet.",
                pod.name_any()
            ));
        }
        if self.annotation(EARLY_POD) == pod.metadata.uid.as_deref() {
            return Step::DeletePod(pod);
        }
        match (self.claim, &pod.metadata.creation_timestamp) {
            // The pod was made while the old claim lingered, and only a new pod brings a new claim.
            (None, Some(created)) if pods::phase(pod) == "Pending" => {
                delete_after_head_start(pod, created.0, now)
            }
            (Some(claim), _) if !owner::is_deleting(claim) && pods::is_ready(pod) => self.finish(),
            _ => Step::Wait(None),
        }
    }

    /// Ends a replacement. The entry goes first: a label without an entry only finishes again,
    /// which is harmless.
    fn finish(&self) -> Step<'a> {
        match self.old_address {
            Some(_) => Step::Entry(None),
            None => Step::Finish(marks(json!({
                "labels": {REPLACE: null},
                "annotations": {EARLY_POD: null, OLD_CLAIM: null, OLD_POD: null},
            }))),
        }
    }
}

fn delete_after_head_start(pod: &Pod, since: Timestamp, now: Timestamp) -> Step<'_> {
    let due = since.saturating_add(HEAD_START).unwrap_or(since);
    if now < due {
        Step::Wait(Some(due))
    } else {
        Step::DeletePod(pod)
    }
}

/// The object, if it is the one that was noted. Another uid under the name means that the noted one
/// is gone.
fn noted<'a, K: Object>(object: Option<&'a K>, uid: &str) -> Option<&'a K> {
    object.filter(|object| object.meta().uid.as_deref() == Some(uid))
}

fn untouched<'a, K: Object>(object: Option<&'a K>, uid: &str) -> Option<&'a K> {
    noted(object, uid).filter(|object| !owner::is_deleting(*object))
}

#[cfg(test)]
mod tests;
