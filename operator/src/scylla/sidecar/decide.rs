//! Whether a member may start, and with which seeds.
//!
//! An empty node that is its own seed founds a ring, and one with other seeds joins theirs
//! (`is_first_node` in Scylla's `service/storage_service.cc`). So exactly one member may ever be
//! given its own address on an empty disk. Scylla also refuses to bootstrap two nodes at once. Both
//! are settled by taking turns through an annotation on the client Service.

use k8s_openapi::api::core::v1::{Pod, Service};
use kube::ResourceExt;

use super::disk::State;
use crate::kit::{owner, pods};
use crate::scylla::marks::{
    address, annotation, asks_for_replacement, has_left, is_leaving, label, predecessor,
};
use crate::scylla::resource::{
    EARLY_POD, JOINER, RACK, RING_ADDRESSES, RING_STATE, client_service,
};

/// A member before it starts. The Services come from one list, so they are of one moment.
pub(super) struct Observed<'a> {
    pub cluster: &'a str,
    pub member: &'a str,
    pub disk: State,
    pub services: &'a [Service],
    pub pods: &'a [Pod],
}

#[derive(Debug, PartialEq)]
pub(super) enum Step<'a> {
    Wait(String),
    /// Answer the request to leave on this Service, without starting Scylla.
    SayLeft(&'a Service),
    /// Write the member's name on this client Service.
    TakeTurn(&'a Service),
    Start(&'a Service, Launch),
}

/// What Scylla is told about the ring.
#[derive(Debug, PartialEq)]
pub(super) struct Launch {
    pub address: String,
    pub seeds: Vec<String>,
    pub replaces: Option<String>,
}

fn wait<'a>(reason: &str) -> Step<'a> {
    Step::Wait(reason.into())
}

fn has_joined(service: &Service) -> bool {
    annotation(service, RING_STATE) == Some(State::Joined.as_str())
}

impl<'a> Observed<'a> {
    pub(super) fn next(&self) -> Step<'a> {
        let own = self
            .service(self.member)
            .filter(|service| !owner::is_deleting(*service));
        let Some((own, own_address)) = own.zip(own.and_then(address)) else {
            return wait("the member has no Service with a cluster IP");
        };
        let never_ran = self.disk == State::Empty
            && annotation(own, RING_STATE).is_none()
            && predecessor(own).is_none();
        if is_leaving(own) && !has_left(own) && (never_ran || self.disk == State::Left) {
            return Step::SayLeft(own);
        }
        if has_left(own) || self.disk == State::Left {
            return wait("the member has left the ring");
        }
        let pod_uid = self
            .pod(self.member)
            .and_then(|pod| pod.metadata.uid.as_deref());
        let is_early = pod_uid.is_some() && annotation(own, EARLY_POD) == pod_uid;
        if is_early || (asks_for_replacement(own) && self.disk == State::Empty) {
            return wait("the member is being replaced");
        }

        let start = |seeds: Vec<&str>, replaces: Option<&str>| {
            let seeds = seeds.into_iter().map(String::from).collect();
            Step::Start(
                own,
                Launch {
                    address: own_address.into(),
                    seeds,
                    replaces: replaces.map(String::from),
                },
            )
        };
        if self.disk == State::Joined {
            // It bootstraps no more, so it may start while all the others are down.
            return start(
                self.others()
                    .filter_map(address)
                    .chain([own_address])
                    .collect(),
                None,
            );
        }
        let ready: Vec<_> = self
            .others()
            .filter(|service| self.is_ready(service))
            .filter_map(address)
            .collect();
        let ring_exists = !ready.is_empty()
            || self
                .others()
                .any(|other| has_joined(other) || predecessor(other).is_some());
        let is_alone = self.others().next().is_none()
            && self.pods.iter().all(|pod| pod.name_any() == self.member);
        match predecessor(own).filter(|old| !is_alone && !self.is_unknown(old)) {
            Some(_) if ready.is_empty() => wait("no other member is ready to stream from"),
            Some(old) => start(ready, Some(old)),
            None if ring_exists && self.disk == State::Empty && has_joined(own) => wait(
                "the member has lost its data; label its Service scylla/replace=\"\" to refill it",
            ),
            None if ring_exists && ready.is_empty() => wait("no member of the ring is ready"),
            None => {
                let seeds = if ring_exists {
                    ready
                } else {
                    vec![own_address]
                };
                self.await_turn(ring_exists)
                    .unwrap_or_else(|| start(seeds, None))
            }
        }
    }

    /// Whether the ready members agree that the ring has no node at `old`, as when a member is
    /// replaced before it ever joined. Scylla refuses to replace such a node, so the successor
    /// joins as a new one.
    fn is_unknown(&self, old: &str) -> bool {
        let lacks = |ring: &str| ring.split(',').all(|address| address != old);
        let mut ready = self
            .others()
            .filter(|service| self.is_ready(service))
            .peekable();
        ready.peek().is_some()
            && ready.all(|service| annotation(service, RING_ADDRESSES).is_some_and(lacks))
    }

    /// The step towards this member's turn to join, or `None` if it has the turn. A founder keeps
    /// its turn even without a pod, as its disk may hold a ring.
    fn await_turn(&self, ring_exists: bool) -> Option<Step<'a>> {
        let Some(client) = self.service(&client_service(self.cluster)) else {
            return Some(wait("the cluster has no client Service"));
        };
        let holder = annotation(client, JOINER).unwrap_or_default();
        if holder == self.member {
            return None;
        }
        let is_joining = self
            .others()
            .any(|other| other.name_any() == holder && !has_joined(other));
        if is_joining && (!ring_exists || self.pod(holder).is_some()) {
            return Some(Step::Wait(format!("{holder} is joining the ring")));
        }
        Some(Step::TakeTurn(client))
    }

    fn service(&self, name: &str) -> Option<&'a Service> {
        self.services
            .iter()
            .find(|service| service.name_any() == name)
    }

    fn pod(&self, name: &str) -> Option<&'a Pod> {
        self.pods.iter().find(|pod| pod.name_any() == name)
    }

    /// The Services of the other members that have not left. Labels can be copied, so they must
    /// have this one's owner.
    fn others(&self) -> impl Iterator<Item = &'a Service> {
        let cluster = self
            .service(self.member)
            .and_then(owner::controller)
            .map(|owner| &owner.uid);
        self.services.iter().filter(move |service| {
            let is_member = label(service, RACK).is_some() && service.name_any() != self.member;
            is_member
                && !has_left(service)
                && cluster.is_some_and(|uid| owner::is_controlled_by(*service, uid))
        })
    }

    fn is_ready(&self, service: &Service) -> bool {
        self.pod(&service.name_any())
            .is_some_and(|pod| pods::is_ready(pod) && !owner::is_deleting(pod))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::kit::testing::patched;
    use crate::scylla::resource::{DECOMMISSIONED, REPLACE};

    /// The step of member `a`, in a new cluster of `a` and `b` whose Services and pods are changed
    /// by `change`.
    fn step(disk: State, change: &Value) -> String {
        let service = |(name, address): (&str, &str)| {
            let owners = json!([{"uid": "cluster", "controller": true}]);
            let labels = if name == "db-client" {
                json!({})
            } else {
                json!({RACK: "r"})
            };
            let metadata = json!({"name": name, "labels": labels, "ownerReferences": owners});
            let change = json!({"metadata": change.get(name).unwrap_or(&json!({}))});
            patched(
                &json!({"metadata": metadata, "spec": {"clusterIP": address}}),
                change,
            )
        };
        let services = [("a", "A"), ("b", "B"), ("db-client", "None")].map(service);
        let own = pods::example("a", "Running", json!({"uid": "pod"}));
        let other = change["pod"]
            .as_str()
            .map(|state| pods::example("b", state, json!({})));
        let pods: Vec<_> = other.into_iter().chain([own]).collect();
        match (Observed {
            cluster: "db",
            member: "a",
            disk,
            services: &services,
            pods: &pods,
        })
        .next()
        {
            Step::Wait(reason) => reason,
            Step::SayLeft(_) => "say left".into(),
            Step::TakeTurn(_) => "take turn".into(),
            Step::Start(_, launch) => format!(
                "seeds {} replaces {:?}",
                launch.seeds.join(","),
                launch.replaces
            ),
        }
    }

    fn check<const N: usize>(disk: State, cases: [(Value, &str); N]) {
        for (change, expected) in cases {
            let step = step(disk, &change);
            assert!(step.contains(expected), "{change}: {step}");
        }
    }

    fn turn(member: &str) -> Value {
        json!({"annotations": {JOINER: member}})
    }

    fn joined() -> Value {
        json!({"annotations": {RING_STATE: "joined"}})
    }

    fn labelled(key: &str, value: &str) -> Value {
        json!({"labels": {key: value}})
    }

    #[test]
    fn an_empty_member_seeds_itself_only_in_its_turn_and_only_if_there_is_no_ring() {
        check(
            State::Empty,
            [
                (json!({}), "take turn"),
                (json!({"db-client": turn("a")}), "seeds A replaces None"),
                (json!({"db-client": turn("b")}), "b is joining"),
                (json!({"db-client": turn("gone")}), "take turn"),
                (
                    json!({"db-client": turn("a"), "b": joined()}),
                    "no member of the ring is ready",
                ),
                (
                    json!({"db-client": turn("a"), "b": labelled(REPLACE, "X")}),
                    "no member of the ring is ready",
                ),
                (
                    json!({"db-client": turn("a"), "pod": "Ready"}),
                    "seeds B replaces None",
                ),
                (
                    json!({"db-client": turn("a"), "pod": "Ready", "b": {"ownerReferences": null}}),
                    "seeds A",
                ),
                (
                    json!({"db-client": turn("b"), "pod": "Ready", "b": joined()}),
                    "take turn",
                ),
                (
                    json!({"a": joined(), "b": joined(), "pod": "Ready"}),
                    "lost its data",
                ),
            ],
        );
    }

    #[test]
    fn a_successor_streams_from_a_ready_member_until_it_has_joined() {
        let successor = |pod| json!({"a": labelled(REPLACE, "X"), "pod": pod});
        for disk in [State::Empty, State::Joining] {
            check(
                disk,
                [
                    (successor("Running"), "no other member"),
                    (successor("Ready"), "seeds B replaces Some(\"X\")"),
                ],
            );
        }
        check(
            State::Joined,
            [(successor("Running"), "seeds B,A replaces None")],
        );
    }

    #[test]
    fn the_successor_of_a_node_that_the_ring_lacks_joins_as_a_new_one() {
        let knowing = |ring, pod| {
            let other = json!({"annotations": {RING_ADDRESSES: ring}});
            json!({"a": labelled(REPLACE, "X"), "b": other, "pod": pod, "db-client": turn("a")})
        };
        check(
            State::Empty,
            [
                (knowing("B,X", "Ready"), "seeds B replaces Some"),
                (knowing("B,XX", "Ready"), "seeds B replaces None"),
                (knowing("B", "Running"), "no other member"),
            ],
        );
    }

    #[test]
    fn only_the_old_disk_runs_while_a_replacement_is_asked_for() {
        let asked = json!({"a": labelled(REPLACE, "")});
        check(State::Empty, [(asked.clone(), "being replaced")]);
        check(
            State::Joined,
            [
                (asked, "seeds"),
                (
                    json!({"a": {"annotations": {EARLY_POD: "pod"}}}),
                    "being replaced",
                ),
            ],
        );
    }

    #[test]
    fn a_member_with_data_does_not_say_that_it_left() {
        let asked = || json!({"a": labelled(DECOMMISSIONED, "false")});
        let lost_disk = json!({"a": {"labels": {DECOMMISSIONED: "false"}, "annotations": {RING_STATE: "joined"}}, "b": joined()});
        check(
            State::Empty,
            [(asked(), "say left"), (lost_disk, "lost its data")],
        );
        check(State::Joining, [(asked(), "take turn")]);
        check(
            State::Joined,
            [
                (asked(), "seeds"),
                (json!({"a": labelled(DECOMMISSIONED, "true")}), "has left"),
            ],
        );
        check(
            State::Left,
            [(asked(), "say left"), (json!({}), "has left")],
        );
    }
}
