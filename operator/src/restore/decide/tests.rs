use rstest::rstest;
use tokio::time::Instant;

use super::admit::{Refusal, Retries};
use super::*;
use crate::etcd_cluster::first_member_name;
use crate::kit::testing::patched;
use crate::kit::{Error, Key};

const GOING: &str = "1970-01-01T00:00:01Z";

fn restore(changes: Value) -> Restore {
    let backup = json!({"source": {}, "size": 60 << 20, "hash": ""});
    let base = json!({
        "metadata": {"name": "db", "namespace": "ns", "uid": "r", "finalizers": [FINALIZER]},
        "spec": {"etcdCluster": {"name": "db"}, "backupStorageType": "S3", "s3": {"path": "b/k", "awsSecret": "aws"}},
        "status": {"savedCluster": {"uid": "old", "spec": {"size": 3}}, "restoredUID": "new", "backup": backup},
    });
    patched(&base, changes)
}

/// `old` is the saved cluster and `new` the restored one; any other uid is a stranger's.
fn cluster(uid: &str, changes: Value) -> Cluster {
    let annotations = (uid == "new").then(|| json!({RESTORED_BY: "r"}));
    patched(
        &json!({"metadata": {"name": "db", "uid": uid, "annotations": annotations}, "spec": {"size": 3}}),
        changes,
    )
}

fn going() -> Value {
    json!({"metadata": {"deletionTimestamp": GOING}})
}

fn paused() -> Value {
    json!({"spec": {"paused": true}})
}

fn owned_by(uid: &str) -> Value {
    json!({"ownerReferences": [{"apiVersion": "v", "kind": "EtcdCluster", "name": "db", "uid": uid}]})
}

fn observe(phase: &str, cluster: Option<Cluster>) -> Observed {
    Observed {
        restore: restore(json!({"status": {"phase": phase}})),
        cluster,
        pods: vec![],
        services: vec![],
        claims: vec![],
        namespace_is_terminating: false,
        has_read_backup: true,
        now: Timestamp::from_second(10).unwrap(),
        seed_retry_delay: Duration::from_secs(30),
        seed_time_limit: Duration::from_secs(60),
        curl_image: "curl".into(),
    }
}

fn tell(observed: &Observed) -> String {
    match decide(observed) {
        Step::SetStatus(status) => match (&status.reason, status.seed_attempt) {
            (Some(reason), _)
                if status.succeeded == Some(false) && status.phase == Some(Phase::Failed) =>
            {
                reason.clone()
            }
            (_, Some(attempt)) => format!("{:?} {attempt}", status.phase.unwrap()),
            _ => format!("{:?} {:?}", status.phase.unwrap(), status.succeeded),
        },
        Step::Delete { pods, services } => {
            let names = pods
                .iter()
                .map(|pod| pod.name_any())
                .chain(services.iter().map(|service| service.name_any()));
            format!("Delete {}", names.collect::<Vec<_>>().join(" "))
        }
        Step::KeepClaim(claim) => format!("Keep {}", claim.name_any()),
        Step::CreateCluster(_) => "CreateCluster".into(),
        Step::CreateSeed(_) => "CreateSeed".into(),
        step => format!("{step:?}"),
    }
}

#[rstest]
#[case("Replacing", Some(cluster("old", json!({}))), "DeleteCluster", "Release")]
#[case("Replacing", Some(cluster("old", json!({"spec": {"size": 5}}))), "Replacing None", "Release")]
#[case("Replacing", Some(cluster("old", json!({"spec": {"size": 0}}))), "prepare seed failed: invalid cluster spec: spec.size must be at least 1", "Release")]
#[case("Replacing", Some(cluster("old", going())), "Wait(Idle)", "Wait(Idle)")]
#[case("Replacing", None, "CreateCluster", "CreateCluster")]
#[case("Replacing", Some(cluster("new", paused())), "Seeding 1", "Release")]
#[case("Replacing", Some(cluster("other", going())), REPLACED, "Release")]
#[case("Seeding", Some(cluster("new", paused())), "CreateSeed", "Release")]
#[case("Seeding", Some(cluster("new", going())), REPLACED, "Release")]
#[case("Seeding", None, REPLACED, "Release")]
#[case(
    "Seeded",
    Some(cluster("new", paused())),
    "Seeding None",
    "Seeding None"
)]
#[case("Seeded", Some(cluster("new", json!({}))), "Completed Some(true)", "Release")]
#[case("Seeded", Some(cluster("other", paused())), REPLACED, "Release")]
fn the_step_for_a_phase_and_a_cluster(
    #[case] phase: &str,
    #[case] cluster: Option<Cluster>,
    #[case] step: &str,
    #[case] once_deleted: &str,
) {
    let mut observed = observe(phase, cluster);
    assert_eq!(tell(&observed), step);
    observed.restore.metadata.deletion_timestamp = serde_json::from_value(json!(GOING)).unwrap();
    assert_eq!(tell(&observed), once_deleted);
    observed.namespace_is_terminating = true;
    assert_eq!(tell(&observed), "Release");
    observed.restore.metadata.finalizers = Some(vec!["other".into()]);
    assert_eq!(tell(&observed), "Wait(Idle)");
    observed.restore.metadata.deletion_timestamp = None;
    assert_eq!(tell(&observed), "AddFinalizer");
}

#[test]
fn the_new_cluster_is_the_saved_one_paused_and_marked() {
    let mut metadata = owned_by("parent");
    json_patch::merge(
        &mut metadata,
        &json!({"labels": {"l": "1"}, "annotations": {"a": "1", RESTORED_BY: "earlier"}}),
    );
    let mut old = cluster(
        "old",
        json!({"metadata": metadata, "spec": {"unknown": 1}, "status": {"phase": "Failed"}}),
    );
    old.metadata.finalizers = Some(vec!["f".into()]);
    let mut observed = observe("Replacing", None);
    observed.restore.status.saved_cluster = Some(saved(&old));
    assert!(observed.is_saved(&old) && is_under_way(&observed.restore.status));

    json_patch::merge(
        &mut metadata,
        &json!({"name": "db", "namespace": "ns", "annotations": {RESTORED_BY: "r"}}),
    );
    let expected = json!({"metadata": metadata, "spec": {"size": 3, "unknown": 1, "paused": true}});
    assert_eq!(decide(&observed), Step::CreateCluster(expected));
}

#[test]
fn without_a_saved_spec_nothing_is_deleted() {
    let mut observed = observe("Replacing", Some(cluster("old", json!({}))));
    observed.restore.status.saved_cluster.as_mut().unwrap().spec = None;
    assert_eq!(
        tell(&observed),
        "prepare seed failed: status.savedCluster is missing"
    );
}

#[test]
fn what_the_old_cluster_owned_goes_before_the_new_one_comes() {
    let pod = |name, owner, grace: Option<u32>| {
        pods::example(
            name,
            "Ready",
            patched(
                &owned_by(owner),
                json!({"deletionGracePeriodSeconds": grace}),
            ),
        )
    };
    let service = |name, owner, changes| {
        patched(
            &json!({"metadata": patched::<Value>(&owned_by(owner), json!({"name": name}))}),
            changes,
        )
    };
    let mut observed = observe("Replacing", None);
    observed.pods = vec![
        pod("theirs", "other", None),
        pod("cut", "old", Some(0)),
        pod("slow", "old", Some(30)),
    ];
    observed.services = vec![
        service("x", "other", json!({})),
        service("held", "old", going()),
        service("db", "old", json!({})),
    ];
    assert_eq!(tell(&observed), "Delete slow db");
    observed.pods.pop();
    assert_eq!(tell(&observed), "Delete db");
    observed.services.pop();
    assert_eq!(tell(&observed), "Wait(After(5s))");
    observed.pods.pop();
    assert_eq!(tell(&observed), "Wait(After(5s))");
    observed.services.pop();
    assert_eq!(tell(&observed), "CreateCluster");
}

fn seeding(attempt: u32, pod_of_attempt: u32, state: &str, metadata: Value) -> Observed {
    let mut observed = observe("Seeding", Some(cluster("new", paused())));
    observed.restore.status.seed_attempt = Some(attempt);
    observed.pods = vec![pods::example(
        &seed::name(&observed.restore, pod_of_attempt),
        state,
        metadata,
    )];
    observed
}

#[rstest]
#[case(1, "Pending", 119, "Wait(After(1s))")]
#[case(
    1,
    "Pending",
    120,
    "seed member failed: the pod was not ready within 2 min: it is Pending"
)]
#[case(
    1,
    "Running",
    120,
    "seed member failed: the pod was not ready within 2 min: it is Running"
)]
#[case(1, "Ready", 120, "Seeded 1")]
#[case(2, "Ready", 0, "Seeded 2")]
#[case(1, "Failed", 29, "Wait(After(1s))")]
#[case(1, "Failed", 30, "Seeding 2")]
#[case(2, "Succeeded", 31, "Seeding 3")]
#[case(3, "Failed", 0, "seed member failed: the pod ended in phase Failed")]
fn the_step_for_a_seed_pod(
    #[case] attempt: u32,
    #[case] state: &str,
    #[case] age: i64,
    #[case] step: &str,
) {
    let now = Timestamp::from_second(age).unwrap();
    assert_eq!(
        tell(&Observed {
            now,
            ..seeding(attempt, attempt, state, owned_by("new"))
        }),
        step
    );
}

#[test]
fn only_our_own_seed_pods_are_believed_or_deleted() {
    assert!(tell(&seeding(2, 1, "Failed", owned_by("new"))).starts_with("Delete db-00"));
    assert_eq!(
        tell(&seeding(2, 1, "Failed", owned_by("other"))),
        "CreateSeed"
    );
    assert!(tell(&seeding(1, 1, "Ready", owned_by("other"))).ends_with("belongs to someone else"));
    let leaving = patched(&owned_by("new"), going()["metadata"].clone());
    assert_eq!(tell(&seeding(1, 1, "Ready", leaving)), "Wait(After(110s))");
}

#[test]
fn the_last_words_are_those_of_the_container_that_failed() {
    let ended = |name, code, message| json!({"name": name, "state": {"terminated": {"exitCode": code, "message": message}}});
    let words = |status| {
        seed::termination_message(&serde_json::from_value(json!({"status": status})).unwrap())
    };
    let init = [
        ended("check-dns", 0, "fine"),
        ended("fetch-backup", 1, "404\n"),
    ];
    assert_eq!(
        words(json!({"initContainerStatuses": init})),
        "fetch-backup: 404"
    );
    assert_eq!(
        words(json!({"containerStatuses": [ended("etcd", 2, "")]})),
        "etcd: exit code 2"
    );
    assert_eq!(words(json!({"message": "evicted"})), "evicted");
}

#[test]
fn a_restore_is_under_way_between_its_checks_and_its_end() {
    let under_way = |status| is_under_way(&restore(json!({"status": status})).status);
    assert!(under_way(
        json!({"phase": "Seeded", "succeeded": false, "reason": ""})
    ));
    for status in [
        json!({}),
        json!({"phase": "Seeded", "succeeded": true}),
        json!({"phase": "Seeded", "reason": "x"}),
    ] {
        assert!(!under_way(status));
    }
}

#[rstest]
#[case(json!({}), "b/k Some(\"aws\")")]
#[case(json!({"backupStorageType": "GCS", "gcs": {"path": "b/k/l", "gcpSecret": "gcp"}}), "b/k/l Some(\"gcp\")")]
#[case(json!({"backupStorageType": "ABS", "abs": {"path": "b/k", "absSecret": "abs"}}), "b/k Some(\"abs\")")]
#[case(json!({"backupStorageType": "OSS", "oss": {"path": "b/k", "ossSecret": "oss"}}), "b/k Some(\"oss\")")]
#[case(json!({"backupStorageType": "s3"}), "spec.backupStorageType must be S3, ABS, GCS or OSS, not \"s3\"")]
#[case(json!({"backupStorageType": "ABS"}), "spec.abs is required")]
#[case(json!({"s3": {"awsSecret": ""}}), "spec.s3.awsSecret is required")]
#[case(json!({"s3": {"path": null}}), "spec.s3.path is required")]
#[case(json!({"s3": {"path": "b"}}), "spec.s3.path must be <bucket>/<key>, not \"b\"")]
#[case(json!({"s3": {"path": "b/"}}), "spec.s3.path must be <bucket>/<key>, not \"b/\"")]
#[case(json!({"s3": {"path": "/k"}}), "spec.s3.path must be <bucket>/<key>, not \"/k\"")]
#[case(json!({"etcdCluster": null}), "failed to handle restore CR: EtcdRestore CR name(db) must be the same as EtcdCluster name()")]
fn the_location_of_a_backup(#[case] spec: Value, #[case] expected: &str) {
    let told = admit::location(&restore(json!({"spec": spec})))
        .map(|it| format!("{} {:?}", it.path, it.secret));
    assert_eq!(
        told.unwrap_or_else(|why| why.replace("invalid restore source: ", "")),
        expected
    );
}

#[test]
fn s3_options_reach_the_store() {
    let restore =
        restore(json!({"spec": {"s3": {"endpoint": "http://s3", "forcePathStyle": true}}}));
    let path = "b/k".into();
    let endpoint = Some("http://s3".into());
    let expected = crate::store::Source::S3 {
        path,
        endpoint,
        force_path_style: true,
    };
    assert_eq!(admit::location(&restore).unwrap().source, expected);
}

#[test]
fn other_stores_and_unknown_fields_are_listed_as_ignored() {
    let restore = restore(json!({"spec": {"gcs": {}, "extra": 1}}));
    assert_eq!(
        admit::ignored(&restore.spec.unwrap()),
        ["spec.gcs", "spec.extra"]
    );
}

#[test]
fn only_an_invalid_cluster_is_refused_for_good() {
    let judge = |read| admit::cluster(&Key::new("ns", "db"), read).err();
    let for_now = |why| {
        Some(Refusal::Temporary(format!(
            "prepare seed failed: failed to get reference EtcdCluster(ns/db): {why}"
        )))
    };
    assert_eq!(
        judge(Ok(Some(cluster(
            "old",
            json!({"status": {"phase": "Failed"}})
        )))),
        None
    );
    assert_eq!(judge(Ok(None)), for_now("not found"));
    assert_eq!(
        judge(Ok(Some(cluster("old", going())))),
        for_now("it is being deleted")
    );
    assert_eq!(judge(Err(Error::new("busy"))), for_now("busy"));
    assert!(matches!(
        judge(Ok(Some(cluster("old", json!({"spec": {"size": 0}}))))),
        Some(Refusal::Final(_))
    ));
}

#[test]
fn fifteen_retries_take_164_seconds() {
    let start = Instant::now();
    let first = Retries::after(None, String::new(), 15, start);
    let all = std::iter::successors(first, |last| {
        Retries::after(Some(last.clone()), String::new(), 15, last.due)
    });
    let last = all.take(99).last().unwrap();
    assert_eq!(
        (last.failures, (last.due - start).as_millis()),
        (15, 163_835)
    );
}

#[test]
fn an_early_look_needs_a_reason_and_uses_up_no_retry() {
    let now = Instant::now();
    let wait = Duration::from_millis(5);
    let last = Retries::after(None, "a".into(), 1, now).unwrap();
    assert_eq!(
        [
            last.rest("a", now),
            last.rest("b", now),
            last.rest("a", now + wait)
        ],
        [Some(wait), None, None]
    );
    assert_eq!(
        Retries::after(Some(last.clone()), "b".into(), 1, now),
        Some(Retries {
            subject: "b".into(),
            ..last
        })
    );
}

#[test]
fn the_wait_stops_growing_at_that_of_the_fifteenth_retry() {
    assert_eq!(
        [13, 14, 15, 99].map(|failures| policy().backoff(failures).as_millis()),
        [40_960, 81_920, 81_920, 81_920]
    );
}

#[test]
fn a_failure_keeps_the_saved_cluster() {
    let before = observe("Seeding", None).restore.status;
    assert_eq!(
        failed(&before, "why".into()).saved_cluster,
        before.saved_cluster
    );
}

#[test]
fn a_cluster_that_is_going_is_saved_again_only_if_it_is_valid() {
    let going_with = |size| cluster("old", patched(&going(), json!({"spec": {"size": size}})));
    assert_eq!(
        tell(&observe("Replacing", Some(going_with(5)))),
        "Replacing None"
    );
    assert_eq!(
        tell(&observe("Replacing", Some(going_with(0)))),
        "Wait(Idle)"
    );
}

#[test]
fn a_late_pod_of_the_old_cluster_goes_before_the_seed_comes() {
    let mut observed = observe("Seeding", Some(cluster("new", paused())));
    observed.pods = vec![pods::example("late", "Pending", owned_by("old"))];
    assert_eq!(tell(&observed), "Delete late");
}

#[test]
fn a_seed_is_named_by_its_restore_and_its_attempt() {
    let mut observed = observe("Seeding", Some(cluster("new", paused())));
    observed.restore.status.seed_attempt = Some(2);
    assert_eq!(
        decide(&observed),
        Step::CreateSeed(first_member_name("db", "r/2"))
    );
}

#[test]
fn a_proof_of_an_earlier_reconcile_deletes_no_cluster() {
    let later = |cluster| {
        tell(&Observed {
            has_read_backup: false,
            ..observe("Replacing", cluster)
        })
    };
    assert_eq!(later(Some(cluster("old", json!({})))), "Prove");
    assert_eq!(later(Some(cluster("old", going()))), "Wait(Idle)");
    assert_eq!(later(None), "CreateCluster");
}

#[test]
fn without_a_proven_backup_nothing_is_deleted_or_seeded_and_no_pod_is_the_last() {
    let unproven = |mut observed: Observed| {
        observed.restore.status.backup = None;
        observed.now = Timestamp::from_second(60).unwrap();
        tell(&observed)
    };
    assert_eq!(
        unproven(observe("Replacing", Some(cluster("old", json!({}))))),
        "Prove"
    );
    assert_eq!(unproven(observe("Replacing", None)), "CreateCluster");
    assert_eq!(
        unproven(observe("Seeding", Some(cluster("new", paused())))),
        "Prove"
    );
    assert_eq!(
        unproven(seeding(3, 3, "Failed", owned_by("new"))),
        "Seeding 4"
    );
    assert_eq!(
        unproven(seeding(1, 1, "Pending", owned_by("new"))),
        "Seeding 2"
    );
    assert_eq!(
        unproven(observe("Seeded", Some(cluster("new", paused())))),
        "Unpause"
    );
}

#[rstest]
#[case("Ready", "Unpause")]
#[case("Running", "Unpause")]
#[case("Failed", "Seeding 1")]
fn only_a_seed_that_still_runs_is_handed_over(#[case] state: &str, #[case] step: &str) {
    let mut observed = seeding(1, 1, state, owned_by("new"));
    observed.restore.status.phase = Some(Phase::Seeded);
    assert_eq!(tell(&observed), step);
}

#[test]
fn the_claims_of_the_old_cluster_are_kept_before_it_is_deleted() {
    let claim = |name: &str, owner| {
        patched(
            &json!({"metadata": owned_by(owner)}),
            json!({"metadata": {"name": name}}),
        )
    };
    for old in [
        Some(cluster("old", json!({}))),
        Some(cluster("old", going())),
        None,
    ] {
        let mut observed = observe("Replacing", old);
        observed.claims = vec![claim("theirs", "other"), claim("ours", "old")];
        assert_eq!(tell(&observed), "Keep ours");
    }
}

#[test]
fn kept_claims_go_only_after_a_success_with_a_ready_member() {
    let disposal = |succeeded: bool, cluster: Option<Cluster>, state| {
        let restore = restore(json!({"status": {"succeeded": succeeded}}));
        claim_disposal(
            &restore,
            cluster.as_ref(),
            &[pods::example("db-00", state, owned_by("new"))],
        )
    };
    let living = |uid| Some(cluster(uid, json!({})));
    assert_eq!(
        disposal(true, living("new"), "Ready"),
        ClaimDisposal::Delete
    );
    assert_eq!(
        disposal(true, living("new"), "Running"),
        ClaimDisposal::Keep
    );
    assert_eq!(disposal(false, living("new"), "Ready"), ClaimDisposal::Keep);
    assert_eq!(
        disposal(true, living("other"), "Ready"),
        ClaimDisposal::Keep
    );
    assert_eq!(
        disposal(false, Some(cluster("old", going())), "Ready"),
        ClaimDisposal::Keep
    );
    assert!(
        matches!(disposal(false, living("old"), "Ready"), ClaimDisposal::ReturnTo(owner) if owner.uid == "old")
    );
}
