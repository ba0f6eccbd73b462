//! Tells leader election from an operator's work.
//!
//! An election goes on for ever, so its traffic is left out of counts, plans, snapshots and the
//! test for rest. Any other use of a Lease, and any kind of another group that is called `Lease`,
//! is work like the rest.

use std::time::Duration;

use serde_json::Value;

use super::{
    Change, RequestSummary,
    json::{self, items, meta, text},
};

const GROUP: &str = "coordination.k8s.io";

/// Where kubelets keep their heartbeats.
const NODE_LEASES: &str = "kube-node-lease";

/// The fields in which a Lease records who leads, and until when.
const RECORD: [&str; 5] = [
    "holderIdentity",
    "leaseDurationSeconds",
    "acquireTime",
    "renewTime",
    "leaseTransitions",
];

/// Whether a request is for Leases, whatever they are used for.
pub(crate) fn is_for_leases(request: &RequestSummary) -> bool {
    request.resource == "leases" && request.group == GROUP
}

/// Whether a request reads one Lease, or takes, renews or gives up the lead.
pub(crate) fn is_request(request: &RequestSummary) -> bool {
    if !is_for_leases(request) || request.namespace == NODE_LEASES {
        return false;
    }
    let body = &request.body;
    match request.verb.as_str() {
        "get" => true,
        "list" | "watch" => request
            .parameter("fieldSelector")
            .is_some_and(|fields| fields.contains("metadata.name=")),
        "patch" if body.is_array() => items(body).iter().all(|operation| {
            let path = text(&operation["path"]);
            path.starts_with("/spec") || path == "/metadata/resourceVersion"
        }),
        // Some libraries make the Lease empty, and take the lead in a second write.
        "create"
            if ["labels", "ownerReferences"]
                .iter()
                .all(|field| body["metadata"][field].is_null()) =>
        {
            true
        }
        "create" | "update" | "patch" => records_a_leader(body),
        _ => false,
    }
}

/// Whether an object is the Lease of an election, or a kubelet's heartbeat, which is renewed as
/// endlessly.
pub(crate) fn is_lock(object: &Value) -> bool {
    object["kind"] == "Lease"
        && json::group(object) == GROUP
        && (records_a_leader(object) || meta(object, "namespace") == NODE_LEASES)
}

/// Whether a change makes or renews the Lease of an election or a heartbeat. A deletion is no part
/// of an election.
pub(crate) fn is_renewal(change: &Change) -> bool {
    change.new.as_deref().is_some_and(is_lock)
}

/// For how long a change to a Lease makes its holder the leader, if it has one.
pub(crate) fn term(change: &Change) -> Option<Duration> {
    let spec = &change.new.as_deref()?["spec"];
    let seconds = u32::try_from(spec["leaseDurationSeconds"].as_u64()?).ok()?;
    (!text(&spec["holderIdentity"]).is_empty()).then(|| Duration::from_secs(seconds.into()))
}

/// Whether a Lease names a leader. One that a controller owns is that controller's child, and does
/// not count.
fn records_a_leader(lease: &Value) -> bool {
    let is_child = items(&lease["metadata"]["ownerReferences"])
        .iter()
        .any(|owner| owner["controller"] == true);
    !is_child
        && RECORD
            .iter()
            .any(|field| lease["spec"].get(field).is_some())
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    const LEASES: &str = "/apis/coordination.k8s.io/v1/namespaces/default/leases";
    const HELD: &str = r#"{"spec": {"holderIdentity": "me"}}"#;
    const CHILD: &str = r#"{"metadata": {"ownerReferences": [{"controller": true}]}, "spec": {"holderIdentity": "a"}}"#;

    fn request(method: &str, uri: &str, body: &'static str) -> RequestSummary {
        RequestSummary::of_api(
            0,
            &http::Request::builder()
                .method(method)
                .uri(uri)
                .body(body.into())
                .unwrap(),
        )
    }

    #[rstest]
    #[case("GET", "/leader", "", true)]
    #[case("GET", "?watch=true&fieldSelector=metadata.name%3Dleader", "", true)]
    #[case("POST", "", HELD, true)]
    #[case("PUT", "/leader", HELD, true)]
    #[case(
        "PATCH",
        "/leader",
        r#"[{"op": "replace", "path": "/spec/renewTime"}]"#,
        true
    )]
    #[case("GET", "", "", false)]
    #[case("POST", "", r#"{"metadata": {"name": "bare"}}"#, true)]
    #[case("POST", "", r#"{"metadata": {"labels": {"app": "a"}}}"#, false)]
    #[case("POST", "", CHILD, false)]
    #[case("PATCH", "/leader", r#"{"metadata": {"labels": {"a": "b"}}}"#, false)]
    #[case("DELETE", "/leader", "", false)]
    #[case("DELETE", "", "", false)]
    fn only_the_traffic_of_an_election_is_one(
        #[case] method: &str,
        #[case] rest: &str,
        #[case] body: &'static str,
        #[case] expected: bool,
    ) {
        assert_eq!(
            is_request(&request(method, &format!("{LEASES}{rest}"), body)),
            expected
        );
    }

    #[test]
    fn a_custom_kind_called_lease_is_work() {
        assert!(!is_request(&request(
            "PUT",
            "/apis/dhcp.example.com/v1/namespaces/default/leases/a",
            HELD
        )));
        let lease = |version| serde_json::json!({"apiVersion": version, "kind": "Lease", "spec": {"renewTime": "now"}});
        assert!(is_lock(&lease("coordination.k8s.io/v1")));
        assert!(!is_lock(&lease("dhcp.example.com/v1")));
    }
}
