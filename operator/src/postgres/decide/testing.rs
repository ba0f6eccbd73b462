//! Objects for the unit tests: the cluster `acid-db`.

use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::apps::v1::StatefulSet;
use k8s_openapi::api::core::v1::Pod;
use serde_json::{Value, json};

use super::image::Software;
use super::spec::Desired;
pub(super) use crate::kit::testing::{object, patched};
use crate::postgres::resource::{Manifest, ROLE, TEMPLATE_HASH};

pub(super) fn manifest(patch: Value) -> Manifest {
    let base = json!({
        "metadata": {"namespace": "ns", "name": "acid-db", "uid": "manifest", "generation": 2},
        "spec": {"teamId": "ACID", "numberOfInstances": 2, "postgresql": {"version": "14"}, "volume": {"size": "2Gi"}},
    });
    patched(&base, patch)
}

pub(super) fn desired(spec: Value) -> Desired {
    Desired::of(&manifest(json!({"spec": spec}))).unwrap()
}

/// What a new cluster runs.
pub(super) fn software(desired: &Desired) -> Software {
    Software::of(desired, &Default::default(), None).unwrap()
}

/// This many seconds after the epoch.
pub(super) fn at(seconds: i64) -> Timestamp {
    Timestamp::UNIX_EPOCH + SignedDuration::from_secs(seconds)
}

pub(super) fn controlled_by(kind: &str, name: &str, uid: &str) -> Value {
    json!([{"kind": kind, "name": name, "uid": uid, "controller": true}])
}

/// The StatefulSet `db`, whose template has the hash `new`.
pub(super) fn set(replicas: i32) -> StatefulSet {
    object(json!({
        "metadata": {"name": "db", "uid": "set", "generation": 2, "creationTimestamp": at(100)},
        "spec": {"replicas": replicas, "template": {"metadata": {"annotations": {TEMPLATE_HASH: "new"}}}},
        "status": {"observedGeneration": 2},
    }))
}

/// The pods of `db`. Each is described by its role, and then by words for how it differs from a
/// healthy one.
pub(super) fn pods(descriptions: &[&str]) -> Vec<Pod> {
    descriptions
        .iter()
        .enumerate()
        .map(|(ordinal, text)| pod(ordinal, text))
        .collect()
}

fn pod(ordinal: usize, description: &str) -> Pod {
    const POSITION: u64 = 1 << 30;
    let pending = |name: &str, new: &str| {
        let reason = json!({name: {"old_value": "100", "new_value": new}});
        json!({"pending_restart": true, "pending_restart_reason": reason})
    };
    let mut words = description.split(' ');
    let metadata = json!({"labels": {ROLE: words.next()}, "annotations": {TEMPLATE_HASH: "new"}});
    let mut pod = json!(crate::kit::pods::example(
        &format!("db-{ordinal}"),
        "Ready",
        metadata
    ));
    let mut record = json!({
        "state": "running", "version": "4.0.4", "timeline": 2, "xlog_location": POSITION,
        "replication_state": "streaming",
    });
    for word in words {
        match word {
            "old" => pod["metadata"]["annotations"][TEMPLATE_HASH] = "old".into(),
            "dying" => {
                let deletion =
                    json!({"deletionTimestamp": at(530), "deletionGracePeriodSeconds": 30});
                json_patch::merge(&mut pod["metadata"], &deletion);
            }
            "foreign" => {
                pod["metadata"]["ownerReferences"] = controlled_by("StatefulSet", "db", "other")
            }
            "down" => pod["status"]["conditions"] = json!([{"type": "Ready", "status": "False"}]),
            "cordoned" => pod["spec"] = json!({"nodeName": "cordoned", "containers": []}),
            "unrecorded" => record = Value::Null,
            "trailing" => record["xlog_location"] = (POSITION - (32 << 20)).into(),
            "lagging" => record["xlog_location"] = (POSITION - (32 << 20) - 1).into(),
            "cut-off" => record["replication_state"] = Value::Null,
            "ancient" => record["version"] = "2.1.4".into(),
            "diverged" => record["timeline"] = 1.into(),
            "barred" => record["tags"] = json!({"nofailover": true}),
            "pending" => record["pending_restart"] = true.into(),
            "raised" => json_patch::merge(&mut record, &pending("max_connections", "200")),
            "lowered" => json_patch::merge(&mut record, &pending("max_connections", "50")),
            "tuned" => json_patch::merge(&mut record, &pending("max_files_per_process", "200")),
            other => panic!("no pod is {other}"),
        }
    }
    if !record.is_null() {
        pod["metadata"]["annotations"]["status"] = record.to_string().into();
    }
    object(pod)
}
