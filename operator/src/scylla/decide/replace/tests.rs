use super::super::testing::{object, patched};
use super::*;
use crate::scylla::resource::DECOMMISSIONED;

const OWN: &str = "10.0.0.1";
const OLD: &str = "10.0.0.9";
const START: &str = "2030-01-01T00:00:00Z";

/// A healthy member that a user has just labelled.
fn asked() -> Value {
    json!({
        "service": {"metadata": {"name": "set-0", "labels": {REPLACE: ""}}, "spec": {"clusterIP": OWN}},
        "set": {"metadata": {"name": "set", "uid": "set"}, "spec": {"replicas": 1}},
        "claim": {"metadata": {"uid": "claim"}},
        "pod": {
            "metadata": {"uid": "pod", "creationTimestamp": START, "ownerReferences": [{"uid": "set", "controller": true}]},
            "status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]},
        },
        "seconds": 0,
    })
}

fn recorded() -> Value {
    patched(
        &asked(),
        json!({"entry": OWN, "service": {"metadata": {"annotations": {OLD_CLAIM: "claim", OLD_POD: "pod"}}}}),
    )
}

fn successor() -> Value {
    let metadata = json!({"labels": {REPLACE: OLD}, "annotations": {EARLY_POD: "early"}});
    patched(
        &asked(),
        json!({"entry": OLD, "service": {"metadata": metadata}}),
    )
}

fn dying() -> Value {
    json!({"metadata": {"deletionTimestamp": START}})
}

fn foreign() -> Value {
    json!({"metadata": {"ownerReferences": [{"uid": "other", "controller": true}]}})
}

fn labelled(key: &str, value: Option<&str>) -> Value {
    json!({"metadata": {"labels": {key: value}}})
}

/// Checks the step that follows each change to `base`.
fn check<const N: usize>(base: &Value, cases: [(Value, &str); N]) {
    for (change, expected) in cases {
        let world: Value = patched(base, change.clone());
        let pod: Option<Pod> = object(world["pod"].clone());
        let claim: Option<PersistentVolumeClaim> = object(world["claim"].clone());
        let service: Service = object(world["service"].clone());
        let set: Option<StatefulSet> = object(world["set"].clone());
        let peers = Peers {
            any_ready: world["peers"] != "down",
            any_source: world["peers"] != "down" && world["peers"] != "empty",
            refilling: world["refilling"].as_str().map(String::from),
        };
        let member = Member {
            peers: &peers,
            pod: pod.as_ref(),
            claim: claim.as_ref(),
            service: &service,
            set: set.as_ref(),
            old_address: world["entry"].as_str(),
        };
        let start: Timestamp = START.parse().unwrap();
        let step = match member
            .next(start + SignedDuration::from_secs(world["seconds"].as_i64().unwrap()))
        {
            Step::Mark(patch) => format!("mark {}", patch["metadata"])
                .replace("understudy.dev/", "")
                .replace('"', ""),
            Step::Entry(address) => format!("entry {}", address.unwrap_or("dropped")),
            Step::DeleteClaim(_) => "delete claim".into(),
            Step::DeletePod(_) => "delete pod".into(),
            Step::DeleteService => "delete service".into(),
            Step::Finish(_) => "finish".into(),
            Step::Wait(None) => "wait".into(),
            Step::Wait(Some(due)) => format!("until {}", due.duration_since(start).as_secs()),
            Step::Blocked(cause) => format!("blocked: {cause}"),
        };
        assert!(step.contains(expected), "after {change}: {step}");
    }
}

#[test]
fn uids_and_address_are_recorded_before_anything_is_deleted() {
    check(
        &asked(),
        [
            (json!({}), "old-claim-uid:claim,old-pod-uid:pod"),
            (
                json!({"claim": null, "pod": null}),
                "old-claim-uid:,old-pod-uid:}",
            ),
            (json!({"service": dying()}), "wait"),
        ],
    );
    check(
        &recorded(),
        [
            (json!({"entry": null}), "entry 10.0.0.1"),
            (json!({"entry": OLD}), "delete claim"),
        ],
    );
}

#[test]
fn only_the_noted_claim_and_pod_are_deleted_in_that_order() {
    let another = json!({"metadata": {"uid": "new", "deletionTimestamp": START}});
    check(
        &recorded(),
        [
            (json!({}), "delete claim"),
            (json!({"claim": dying(), "seconds": 9}), "until 10"),
            (json!({"claim": dying(), "seconds": 10}), "delete pod"),
            (json!({"claim": null}), "delete pod"),
            (json!({"claim": another}), "delete pod"),
            (json!({"claim": dying(), "pod": dying()}), "delete service"),
            (
                json!({"claim": {"metadata": {"uid": "new"}}, "pod": {"metadata": {"uid": "new"}}}),
                "delete service",
            ),
        ],
    );
}

#[test]
fn a_disk_goes_only_while_another_member_can_refill_it() {
    let down = json!({"status": {"conditions": null}});
    check(
        &asked(),
        [
            (json!({"peers": "down"}), "no other member is ready"),
            (json!({"peers": "down", "claim": null}), "old-claim-uid:,"),
            (json!({"peers": "empty"}), "old-claim-uid:claim"),
        ],
    );
    check(
        &recorded(),
        [
            (json!({"peers": "empty"}), "no other member is ready"),
            (
                json!({"peers": "down", "pod": null}),
                "no other member is ready",
            ),
            (
                json!({"peers": "down", "claim": dying(), "seconds": 10}),
                "no other member is ready",
            ),
            (
                json!({"peers": "down", "claim": dying(), "pod": dying()}),
                "delete service",
            ),
            (json!({"peers": "down", "claim": null}), "delete pod"),
            (json!({"refilling": "set-1"}), "set-1 must finish first"),
            (json!({"refilling": "set-1", "pod": down}), "delete claim"),
            (
                json!({"refilling": "set-1", "claim": dying(), "seconds": 10}),
                "delete pod",
            ),
        ],
    );
}

#[test]
fn what_is_not_ours_to_replace_is_blocked() {
    check(
        &asked(),
        [
            (
                json!({"service": labelled(DECOMMISSIONED, Some("false"))}),
                "it is leaving",
            ),
            (
                json!({"service": labelled(DECOMMISSIONED, Some("true"))}),
                "it is leaving",
            ),
            (
                json!({"service": labelled(DECOMMISSIONED, Some("true")), "entry": OWN}),
                "entry dropped",
            ),
            (json!({"set": null}), "not a member"),
            (json!({"set": {"spec": {"replicas": 0}}}), "not a member"),
            (json!({"pod": foreign()}), "controls its pod"),
            (json!({"claim": foreign()}), "controls its claim"),
            (
                json!({"service": {"spec": {"clusterIP": "None"}}}),
                "no cluster IP",
            ),
        ],
    );
}

#[test]
fn a_withdrawn_request_is_cancelled_only_while_nothing_is_lost() {
    let withdrawn: Value = patched(&recorded(), json!({"service": labelled(REPLACE, None)}));
    let noted = |claim, pod| json!({"metadata": {"annotations": {OLD_CLAIM: claim, OLD_POD: pod}}});
    check(
        &withdrawn,
        [
            (json!({}), "entry dropped"),
            (
                json!({"entry": null}),
                "old-claim-uid:null,old-pod-uid:null",
            ),
            (json!({"entry": OLD}), "old-claim-uid:null,old-pod-uid:null"),
            (json!({"claim": dying()}), "labels:{scylla/replace:}"),
            (json!({"service": noted("", "pod")}), "entry dropped"),
            (json!({"service": noted("", "")}), "entry dropped"),
            (
                json!({"service": noted("", "gone")}),
                "labels:{scylla/replace:}",
            ),
        ],
    );
}

#[test]
fn only_a_new_ready_pod_on_a_lasting_claim_ends_the_replacement() {
    let pending = json!({"status": {"phase": "Pending", "conditions": null}});
    check(
        &successor(),
        [
            (json!({}), "entry dropped"),
            (json!({"entry": null}), "finish"),
            (json!({"pod": null}), "wait"),
            (json!({"pod": dying()}), "wait"),
            (json!({"pod": pending, "seconds": 99}), "wait"),
            (json!({"claim": dying()}), "wait"),
            (json!({"claim": null, "seconds": 99}), "wait"),
            (json!({"pod": foreign()}), "not controlled"),
            (json!({"pod": {"metadata": {"uid": "early"}}}), "delete pod"),
            (
                json!({"pod": pending, "claim": null, "seconds": 9}),
                "until 10",
            ),
            (
                json!({"pod": pending, "claim": null, "seconds": 10}),
                "delete pod",
            ),
        ],
    );
}

#[test]
fn a_successor_that_lost_its_label_keeps_the_entry_until_it_is_ready() {
    let unlabelled: Value = patched(&successor(), json!({"service": labelled(REPLACE, None)}));
    check(
        &unlabelled,
        [
            (json!({"pod": null}), "wait"),
            (json!({"pod": foreign()}), "not controlled"),
            (json!({}), "entry dropped"),
            (json!({"entry": null}), "early-pod-uid:null"),
            (
                json!({"entry": null, "service": {"metadata": {"annotations": null}}}),
                "wait",
            ),
        ],
    );
}

#[test]
fn any_one_trace_is_of_concern() {
    let of = |metadata, status| concerns(&object(json!({"metadata": metadata})), &object(status));
    let entry = json!({"racks": {"a": {"replace_address_first_boot": {"set-0": OLD}}}});
    assert!(of(json!({"labels": {REPLACE: ""}}), json!({})));
    assert!(of(json!({"annotations": {EARLY_POD: "x"}}), json!({})));
    assert!(of(json!({"name": "set-0"}), entry.clone()));
    assert!(!of(json!({"name": "set-1"}), entry));
}
