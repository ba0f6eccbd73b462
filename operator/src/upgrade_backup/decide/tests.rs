use rstest::rstest;
use serde_json::{Value, json};

use super::*;
use crate::kit::{sha256, testing::patched};
use crate::upgrade_backup::pod::NAME;

fn request(changes: Value) -> Request {
    let history = [
        ("Partial", "4.10.0"),
        ("Completed", "4.9.1"),
        ("Completed", "4.9.0"),
    ];
    let version = json!({
        "metadata": {"uid": "uid"},
        "spec": {"desiredUpdate": {"image": "image", "version": "4.10.0"}},
        "status": {"history": history.map(|(state, version)| json!({"state": state, "version": version}))},
    });
    Request::of(&patched(&version, changes)).unwrap()
}

#[rstest]
#[case(json!({}), "uid/4.9.1/image")]
#[case(json!({"spec": {"desiredUpdate": {"image": ""}}}), "uid/4.9.1/4.10.0")]
#[case(json!({"spec": null, "status": null}), "uid/unknown/unknown")]
fn the_key_names_the_cluster_and_both_versions(#[case] changes: Value, #[case] hashed: &str) {
    assert_eq!(request(changes).key, sha256(hashed)[..12]);
}

#[rstest]
#[case("ReleaseAccepted", "False", "needs RecentBackup first", true)]
#[case("ReleaseAccepted", "False", "needs recentbackup first", false)]
#[case("ReleaseAccepted", "True", "RecentBackup", false)]
#[case("ReleaseAccepted", "Unknown", "RecentBackup", false)]
#[case("Failing", "False", "RecentBackup", false)]
fn one_condition_requires_a_backup(
    #[case] kind: &str,
    #[case] status: &str,
    #[case] message: &str,
    #[case] required: bool,
) {
    let conditions = [Condition::new(kind, status, "", message)];
    assert_eq!(
        request(json!({"status": {"conditions": conditions}})).is_required,
        required
    );
}

#[rstest]
#[case("4.14.9", json!({"version": "4.15.0"}), false)]
#[case("4.9.1", json!({"version": "4.15.0"}), false)]
#[case("4.15.0", json!({"version": "4.15.1"}), true)]
#[case("4.16.0-0.okd", json!({"image": "next"}), true)]
#[case("5.0.0", json!({"version": "5.0.0", "image": "next"}), true)]
#[case("4.15.0", json!({"version": "4.15.0"}), false)]
#[case("4.15.0", json!({"image": "running"}), false)]
#[case("4.15.0", json!({"architecture": "Multi"}), false)]
#[case("4.15.0", json!(null), false)]
fn from_4_15_asking_for_another_release_requires_a_backup(
    #[case] from: &str,
    #[case] update: Value,
    #[case] required: bool,
) {
    let version = json!({
        "metadata": {},
        "spec": {"desiredUpdate": update},
        "status": {"history": [{"state": "Completed", "version": from, "image": "running"}]},
    });
    let request = Request::of(&patched(&version, json!({}))).unwrap();
    assert_eq!([request.is_required, request.is_unheld], [required; 2]);
}

/// `pod` is as `Failed 30 KEY`: its phase, age and request, then `going` if it is being deleted,
/// and `recorded` if its node is the last that failed. The present request's key is `now`, and
/// another's pod has `none`.
fn tell(is_required: bool, condition: &Condition, pod: &str) -> String {
    let words: Vec<_> = pod.split_whitespace().collect();
    let pod = words.first().map(|phase| {
        let deleted = words.contains(&"going").then_some("1970-01-01T00:00:00Z");
        let metadata = json!({
            "annotations": {pod::REQUEST: Some(words[2]).filter(|key| *key != "none")},
            "deletionTimestamp": deleted,
            "deletionGracePeriodSeconds": words.contains(&"gracefully").then_some(30),
        });
        let spec =
            json!({"nodeName": "a", "containers": [{"env": [{"name": "CLUSTER_BACKUP_PATH", "value": "/dir"}]}]});
        Pod { spec: serde_json::from_value(spec).unwrap(), ..pods::example(NAME, phase, metadata) }
    });
    let request = Request {
        is_required,
        is_unheld: false,
        has_own_controller: true,
        from: "4.9".into(),
        key: "now".into(),
    };
    let settings = Settings::default();
    let Decision { condition, action } = decide(&Observed {
        request: &request,
        condition,
        pod: pod.as_ref(),
        last_failed_node: Some(if words.contains(&"recorded") {
            "a"
        } else {
            "b"
        }),
        now: Timestamp::from_second(words.get(1).map_or(0, |age| age.parse().unwrap())).unwrap(),
        settings: &settings,
    });
    let action = match action {
        Action::Wait(Next::Idle) => String::new(),
        Action::StandBy(_) => "StandBy".into(),
        Action::DeleteOutdated {
            grace_seconds: None,
            ..
        } => "DeleteOutdated".into(),
        Action::DeleteOutdated { .. } => "DeleteAtOnce".into(),
        Action::DeleteFailed { grace_seconds, .. } => format!("DeleteFailed({grace_seconds:?})"),
        other => format!("{other:?}"),
    };
    let condition =
        condition.map(|it| format!("{}: {}", it.status, it.message.or(it.reason).unwrap()));
    format!("{} {action}", condition.unwrap_or_default())
        .trim()
        .into()
}

fn approved(key: &str) -> Condition {
    Condition::new(
        RECENT_BACKUP,
        "True",
        "UpgradeBackupSuccessful",
        &format!("done (request {key})"),
    )
}

const SUCCESS: &str =
    r#"True: UpgradeBackup pre 4.9 located at path /dir on node "a" (request now)"#;
const RUNNING: &str = r#"Unknown: Backup pod phase: "Running""#;
const WITHDRAWN: &str = "Unknown: NoBackupRequested";
const STANDING_BY: &str =
    "Unknown: Pod openshift-etcd/cluster-backup is not this operator's, and is left alone StandBy";
const DELETED: &str = "False: Successful deletion of failed pod openshift-etcd/cluster-backup";

#[rstest]
#[case(started(), "", "Create", "")]
#[case(failure("(request now)"), "", "Create", WITHDRAWN)]
#[case(approved("now"), "", "", "")]
#[case(approved("now"), "Failed 99 old", "", "")]
#[case(
    approved("old"),
    "",
    "Unknown: UpgradeBackupInProgress Create",
    WITHDRAWN
)]
#[case(
    approved("old"),
    "Succeeded 0 old",
    "Unknown: UpgradeBackupInProgress DeleteOutdated",
    WITHDRAWN
)]
#[case(started(), "Succeeded 0 old going", "", "")]
#[case(started(), "Succeeded 9999 now", SUCCESS, SUCCESS)]
#[case(
    started(),
    "Running 899 now",
    r#"Unknown: Backup pod phase: "Running" Wait(After(1s))"#,
    RUNNING
)]
#[case(started(), "Running 900 now", "DeleteFailed(Some(0))", RUNNING)]
#[case(
    started(),
    "Failed 29 now",
    "False: pod failed within retry duration: delete skipped Wait(After(1s))",
    r#"False: Backup pod phase: "Failed""#
)]
#[case(
    started(),
    "Failed 30 now",
    "DeleteFailed(None)",
    r#"False: Backup pod phase: "Failed""#
)]
#[case(in_progress(""), "Succeeded 0 now going recorded", "", "")]
#[case(in_progress(""), "Failed 30 now going", "", "")]
#[case(in_progress(""), "Failed 30 now going recorded", DELETED, "")]
#[case(
    approved("old"),
    "Succeeded 0 now going",
    "Unknown: UpgradeBackupInProgress",
    WITHDRAWN
)]
#[case(
    in_progress("Running"),
    "",
    "Unknown: UpgradeBackupInProgress Create",
    WITHDRAWN
)]
#[case(
    not_requested(),
    "",
    "Unknown: UpgradeBackupInProgress Create",
    WITHDRAWN
)]
#[case(started(), "Running 899 old going gracefully", "", "")]
#[case(started(), "Running 900 old going gracefully", "DeleteAtOnce", "")]
#[case(started(), "Running 900 old going", "", "")]
#[case(started(), "Succeeded 0 none", STANDING_BY, "")]
#[case(
    approved("old"),
    "Running 900 none going gracefully",
    STANDING_BY,
    WITHDRAWN
)]
#[case(in_progress("OpenShift's report"), "Running 900 none", "StandBy", "")]
#[case(
    Condition::new(RECENT_BACKUP, "True", "Done", "OpenShift's report"),
    "Succeeded 0 none",
    "StandBy",
    ""
)]
fn one_reconcile(
    #[case] condition: Condition,
    #[case] pod: &str,
    #[case] if_required: &str,
    #[case] if_not: &str,
) {
    assert_eq!(
        [tell(true, &condition, pod), tell(false, &condition, pod)],
        [if_required, if_not]
    );
}

#[rstest]
#[case(None, "abc")]
#[case(Some("a"), "bca")]
#[case(Some("b"), "cab")]
#[case(Some("c"), "abc")]
#[case(Some("gone"), "abc")]
fn nodes_are_tried_in_pod_order_after_the_last_that_failed(
    #[case] last: Option<&str>,
    #[case] order: &str,
) {
    let all = [
        ("etcd-3", "c"),
        ("etcd-1", "a"),
        ("guard", "x"),
        ("etcd-0", ""),
        ("etcd-2", "b"),
    ];
    let pods =
        all.map(|(name, node)| json!({"metadata": {"name": name}, "spec": {"nodeName": node}}));
    let pods = candidates(serde_json::from_value(json!(pods)).unwrap(), last);
    assert_eq!(
        (pods.len(), pods.iter().map(pod::node).collect::<String>()),
        (3, order.into())
    );
}

#[test]
fn degraded_carries_every_failed_lookup() {
    let told = |condition: Condition| {
        (
            condition.status,
            condition.reason.unwrap(),
            condition.message.unwrap_or_default(),
        )
    };
    let texts = |status: &str, reason: &str, message: &str| {
        (status.to_owned(), reason.to_owned(), message.to_owned())
    };
    assert_eq!(
        told(degraded(Some(&no_node(&["a".into(), "b".into()])))),
        texts("True", "Error", "a; b")
    );
    assert_eq!(
        told(degraded(Some(&no_node(&[])))),
        texts(
            "True",
            "Error",
            "no valid node found to schedule backup pod"
        )
    );
    assert_eq!(told(degraded(None)), texts("False", "AsExpected", ""));
}
