//! Objects for the unit tests: the cluster `acid-db`.

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::spec::Desired;
pub(super) use crate::kit::testing::{object, patched};
use crate::postgres::resource::Manifest;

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

/// This many seconds after the epoch.
pub(super) fn at(seconds: i64) -> Timestamp {
    Timestamp::UNIX_EPOCH + SignedDuration::from_secs(seconds)
}

pub(super) fn controlled_by(kind: &str, name: &str, uid: &str) -> Value {
    json!([{"kind": kind, "name": name, "uid": uid, "controller": true}])
}
