use k8s_openapi::api::apps::v1::StatefulSet;
use serde_json::{Value, json};

use super::super::testing::{at, desired, object, patched, pods, set};
use super::*;

/// A cluster of as many instances as it has pods, an hour after they were made.
struct Case {
    spec: Value,
    set: StatefulSet,
    pods: Vec<Pod>,
    sync: Option<Endpoints>,
    managed_config: Value,
    now: i64,
    is_overdue: bool,
}

fn case(described: &[&str]) -> Case {
    Case {
        spec: json!({"numberOfInstances": described.len()}),
        set: set(described.len().try_into().unwrap()),
        pods: pods(described),
        sync: None,
        managed_config: json!({"changed": true}),
        now: 3600,
        is_overdue: false,
    }
}

impl Case {
    fn step(self) -> String {
        let roll = Roll {
            desired: &desired(self.spec),
            pods: &Pods::of(&self.set, &self.pods),
            cordoned: ["cordoned"].into(),
            managed_config: object(self.managed_config),
            now: at(self.now),
            is_overdue: self.is_overdue,
            has_asked: true,
        };
        match roll.next() {
            Step::Done => "done".into(),
            Step::Fail(_) => "fail".into(),
            Step::Wait(_) | Step::AwaitStatefulSet => "wait".into(),
            Step::Replace(pod) => format!("replace {}", pod.name_any()),
            Step::Evict(pod) => format!("evict {}", pod.name_any()),
            Step::Restart(pod) => format!("restart {}", pod.name_any()),
            Step::Switch(master) => roll
                .successor(master, self.sync.as_ref())
                .map_or_else(|why| why, |pod| format!("switch to {}", pod.name_any())),
        }
    }
}

fn step(described: &[&str]) -> String {
    case(described).step()
}

#[test]
fn replicas_are_replaced_by_ordinal_and_the_master_hands_over() {
    assert_eq!(
        step(&["master old", "replica old", "replica old"]),
        "replace db-1"
    );
    assert_eq!(
        step(&["master old", "replica", "replica old"]),
        "replace db-2"
    );
    assert_eq!(step(&["master old", "starting", "replica old"]), "wait");
    assert_eq!(
        step(&["master old", "replica trailing", "replica"]),
        "switch to db-2"
    );
    assert_eq!(step(&["master old"]), "replace db-0");
    assert_eq!(
        step(&["master old unrecorded", "replica unrecorded"]),
        "replace db-0"
    );
    assert_eq!(
        step(&["master old", "master old", "starting old down"]),
        "fail"
    );
    assert_eq!(step(&["master", "replica"]), "done");
}

#[test]
fn a_roll_waits_for_the_stateful_set() {
    let with_surplus = |described| {
        Case {
            pods: pods(described),
            ..case(&["master"])
        }
        .step()
    };
    assert_eq!(with_surplus(&["master", "replica old"]), "done");
    assert_eq!(with_surplus(&["master old", "replica dying"]), "wait");
    let unobserved = patched(&set(1), json!({"metadata": {"generation": 3}}));
    assert_eq!(
        Case {
            set: unobserved,
            ..case(&["master old"])
        }
        .step(),
        "wait"
    );
}

#[test]
fn only_a_replica_that_has_caught_up_takes_over() {
    for (replica, why) in [
        ("replica lagging", "has not caught up"),
        ("replica cut-off", "is not streaming"),
        ("replica unrecorded", "is not streaming"),
        ("replica diverged", "is on another timeline"),
        ("replica barred", "has the tag nofailover"),
    ] {
        assert_eq!(
            step(&["master old", replica]),
            format!("no replica can take over from db-0, as db-1 {why}")
        );
    }
    assert_eq!(
        step(&["master old", "replica cut-off ancient"]),
        "switch to db-1"
    );
    let spec = json!({"patroni": {"maximum_lag_on_failover": 10}});
    assert!(
        Case {
            spec,
            ..case(&["master old", "replica trailing"])
        }
        .step()
        .ends_with("has not caught up")
    );
}

#[test]
fn in_synchronous_mode_only_a_synchronous_standby_takes_over() {
    let sync = Some(object(
        json!({"metadata": {"annotations": {"leader": "db-0", "sync_standby": "db-2,db-3"}}}),
    ));
    assert_eq!(
        Case {
            sync,
            ..case(&["master old", "replica", "replica trailing"])
        }
        .step(),
        "switch to db-2"
    );
    let spec = json!({"patroni": {"synchronous_mode": true}});
    assert!(
        Case {
            spec,
            ..case(&["master old", "replica"])
        }
        .step()
        .ends_with("is not a synchronous standby")
    );
}

#[test]
fn a_master_leaves_a_cordoned_node_for_one_that_is_not() {
    assert_eq!(
        step(&[
            "master cordoned",
            "replica cordoned",
            "replica trailing",
            "starting"
        ]),
        "switch to db-2"
    );
    assert!(
        step(&["master cordoned", "replica cordoned", "replica lagging"]).starts_with("no replica")
    );
    assert_eq!(step(&["master cordoned", "replica cordoned"]), "done");
    assert_eq!(step(&["master cordoned"]), "done");
    assert_eq!(
        step(&["master cordoned unrecorded", "replica unrecorded"]),
        "evict db-0"
    );
}

#[test]
fn a_surplus_master_hands_over_to_a_pod_that_remains() {
    let shrinking = |described| {
        Case {
            spec: json!({"numberOfInstances": 1}),
            ..case(described)
        }
        .step()
    };
    assert_eq!(
        shrinking(&["replica trailing", "replica", "master"]),
        "switch to db-0"
    );
    assert_eq!(shrinking(&["master", "replica"]), "wait");
}

#[test]
fn an_outdated_pod_that_does_not_serve_is_replaced() {
    assert_eq!(step(&["master", "starting old"]), "replace db-1");
    assert_eq!(step(&["starting old", "starting old"]), "replace db-0");
    assert_eq!(
        step(&["master old down", "replica old down"]),
        "replace db-1"
    );
    assert_eq!(step(&["master old down", "master old"]), "replace db-0");
    assert_eq!(step(&["master", "starting down"]), "wait");
    assert_eq!(step(&["master", "starting old dying"]), "wait");
    assert_eq!(
        Case {
            now: 29,
            ..case(&["master", "starting old"])
        }
        .step(),
        "wait"
    );
    assert_eq!(
        Case {
            now: 0,
            ..case(&["master", "starting old down"])
        }
        .step(),
        "replace db-1"
    );
}

#[test]
fn a_pod_that_may_yet_recover_outlasts_an_election_and_an_unproven_template() {
    for described in [["stopping old", "replica"], ["starting old", "starting"]] {
        assert_eq!(step(&described), "wait");
        assert_eq!(
            Case {
                is_overdue: true,
                ..case(&described)
            }
            .step(),
            "replace db-0"
        );
    }
}

#[test]
fn replicas_restart_first_unless_a_limit_is_lowered() {
    assert_eq!(step(&["master raised", "replica raised"]), "restart db-1");
    assert_eq!(step(&["master raised", "replica"]), "restart db-0");
    assert_eq!(step(&["replica lowered", "master lowered"]), "restart db-1");
    assert_eq!(step(&["replica lowered", "master"]), "restart db-0");
    assert_eq!(step(&["master pending", "replica pending"]), "restart db-1");
    assert_eq!(
        Case {
            is_overdue: true,
            ..case(&["master pending", "replica pending"])
        }
        .step(),
        "restart db-0"
    );
    let managed_config = json!({"changed": true, "lowered": true});
    assert_eq!(
        Case {
            managed_config,
            ..case(&["master pending", "replica pending"])
        }
        .step(),
        "restart db-0"
    );
}

#[test]
fn a_restart_that_someone_else_made_pending_is_left_to_them() {
    assert_eq!(step(&["master tuned"]), "done");
    assert_eq!(
        Case {
            managed_config: json!({}),
            ..case(&["master raised"])
        }
        .step(),
        "done"
    );
}
