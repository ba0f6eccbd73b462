use rstest::rstest;
use serde_json::{Value, json};

use super::*;
use crate::etcd_cluster::resource::Members;
use crate::kit::testing::patched;

const GOING: &str = "1970-01-01T00:00:01Z";

/// A running cluster `db` of size 3, with `changes` merged in.
fn cluster(changes: Value) -> Cluster {
    let cluster = json!({
        "metadata": {"name": "db", "namespace": "ns", "uid": "uid"},
        "spec": {"size": 3},
        "status": {"phase": "Running"},
    });
    patched(&cluster, changes)
}

/// `pods` is as `a:Ready b:Failed`, with `:going` for one being deleted. In `members`, `c?` has not
/// started.
fn observe<'a>(cluster: &'a Cluster, pods: &str, members: &str) -> Observed<'a> {
    let pod = |text: &str| {
        let parts: Vec<_> = text.split(':').collect();
        let owners =
            [json!({"apiVersion": "v", "kind": "EtcdCluster", "name": "db", "uid": "uid"})];
        let metadata =
            json!({"deletionTimestamp": parts.get(2).map(|_| GOING), "ownerReferences": owners});
        Arc::new(pods::example(
            &format!("db-{}", parts[0]),
            parts[1],
            metadata,
        ))
    };
    let member = |(id, text): (u64, &str)| {
        let name = format!("db-{}", text.trim_end_matches('?'));
        let peer_urls = vec![format!("http://{name}.db.ns.svc:2380")];
        Member {
            id,
            name: if text.ends_with('?') {
                String::new()
            } else {
                name
            },
            peer_urls,
            client_urls: vec![],
        }
    };
    let mut observed = Observed {
        cluster,
        spec: cluster.spec.as_ref().unwrap(),
        pods: pods.split_whitespace().map(pod).collect(),
        claims: vec![],
        missing_services: vec![],
        members: None,
        now: Timestamp::UNIX_EPOCH,
        entropy: "abc".into(),
    };
    if !observed.whom_to_ask().is_empty() {
        observed.members = Some(Ok((1..)
            .zip(members.split_whitespace())
            .map(member)
            .collect()));
    }
    observed
}

fn actions(observed: &Observed<'_>) -> String {
    let tell = |action: &Action| match action {
        Action::CreateService(name) => format!("service {name}"),
        Action::Add { peer, via } => format!("add {} via {}", peer.url, via.join(",")),
        Action::Launch {
            name,
            start: Start::Join(peers),
        } => format!("{name} joins {}", peers.len()),
        Action::Launch { name, .. } => format!("{name} founds"),
        Action::Remove {
            id,
            name,
            dead,
            via,
        } => format!("remove {name} #{id} dead={dead} via {}", via.join(",")),
        Action::DeletePod(pod) => format!("delete {}", pod.name_any()),
        Action::WithdrawPod(pod) => format!("withdraw {}", pod.name_any()),
        Action::DeleteClaim(claim) => format!("delete claim {}", claim.name_any()),
    };
    decide(observed)
        .actions
        .iter()
        .map(tell)
        .collect::<Vec<_>>()
        .join("; ")
        .replace("db-", "")
}

fn reasons(status: &Status) -> Vec<String> {
    status
        .conditions
        .iter()
        .map(|it| format!("{} {}", it.status, it.reason.as_deref().unwrap()))
        .collect()
}

#[rstest]
#[case::full("a:Ready b:Running c:Ready", "c a b", "", &["True Cluster available"])]
#[case::short("00:Ready", "00", "add http://01ba7816bf.db.ns.svc:2380 via 00; 01ba7816bf joins 2", &["True Scaling up"])]
#[case::over("a:Ready b:Ready c:Ready d:Ready e:Ready", "e a b c d", "remove e #1 dead=false via a,b,c,d; delete e", &["True Scaling down"])]
#[case::pending("a:Ready b:Pending", "a", "", &[])]
#[case::unknown("a:Ready b:Ready c:Unknown", "a b c", "", &[])]
#[case::ended("a:Ready b:Failed c:Ready", "a b c", "remove b #2 dead=true via a,c; delete b", &[])]
#[case::gone("a:Ready c:Ready", "a b c", "remove b #2 dead=true via a,c", &[])]
#[case::going("a:Ready b:Pending:going c:Ready", "a b c", "remove b #2 dead=true via a,c", &[])]
#[case::minority("a:Ready b:Failed x:Ready", "a b c", "", &["False Quorum lost"])]
#[case::half("a:Ready b:Ready", "a b c d", "", &["False Quorum lost"])]
#[case::bare_majority("a:Ready b:Ready c:Ready", "a b c d e", "remove e #5 dead=false via a,b,c", &["True Scaling down"])]
#[case::no_ready_majority("a:Ready b:Running c:Failed x:Failed", "a b c", "", &[])]
#[case::over_and_unready("a:Ready b:Running c:Ready d:Ready", "a b c d", "remove b #2 dead=false via a,c,d; delete b", &["True Scaling down"])]
#[case::over_and_pending("a:Ready b:Ready c:Ready d:Pending", "a b c d?", "remove d #4 dead=false via a,b,c; delete d", &["True Scaling down"])]
#[case::none_runs("a:Succeeded", "a", "", &["False Quorum lost"])]
#[case::stray("a:Ready x:Ready y:Ready:going", "a", "delete x; add http://00ba7816bf.db.ns.svc:2380 via a; 00ba7816bf joins 2", &["True Scaling up"])]
#[case::pending_stray("a:Ready b:Ready c:Ready x:Pending", "a b c", "delete x", &["True Cluster available"])]
#[case::never_started("a:Ready", "a b?", "b joins 2", &["True Scaling up"])]
#[case::never_started_and_ended("a:Ready b:Failed", "a b?", "delete b", &["True Scaling up"])]
#[case::never_started_and_going("a:Ready b:Failed:going", "a b?", "", &["True Scaling up"])]
#[case::starting("a:Ready b:Running", "a b?", "", &["True Scaling up"])]
fn one_reconcile(
    #[case] pods: &str,
    #[case] members: &str,
    #[case] expected: &str,
    #[case] conditions: &[&str],
) {
    let cluster = cluster(json!({}));
    let observed = observe(&cluster, pods, members);
    assert_eq!(actions(&observed), expected);
    assert_eq!(reasons(&decide(&observed).status), conditions);
}

#[rstest]
#[case::full("a:Ready b:Ready c:Ready", "a b c", json!({"ready": ["db-a"], "unready": ["db-b"]}), false)]
#[case::growing("a:Ready", "a", json!(null), false)]
#[case::starting("a:Ready b:Pending", "a b?", json!({"ready": ["db-a"]}), false)]
#[case::no_pod("", "", json!(null), true)]
#[case::known_to_etcd("a:Ready", "a b c", json!(null), true)]
#[case::reported_ready("a:Pending", "", json!({"ready": ["db-b"]}), true)]
#[case::reported_unready("a:Pending", "", json!({"unready": ["db-b"]}), true)]
#[case::leaving("a:Ready b:Failed c:Ready", "a b c", json!(null), true)]
fn labels_are_trusted_only_while_every_member_has_its_pod_and_stays(
    #[case] pods: &str,
    #[case] members: &str,
    #[case] reported: Value,
    #[case] expected: bool,
) {
    let cluster = cluster(json!({"status": {"members": reported}}));
    assert_eq!(
        needs_the_unlabelled(&observe(&cluster, pods, members)),
        expected
    );
}

#[rstest]
#[case::new(json!(null), &["db"], false)]
#[case::begun(json!({"phase": "Creating"}), &["db"], true)]
#[case::lost_its_status(json!(null), &[], true)]
fn only_a_new_cluster_is_known_to_have_no_pod(
    #[case] status: Value,
    #[case] missing: &[&str],
    #[case] expected: bool,
) {
    let cluster = cluster(json!({"status": status}));
    let missing_services = missing.iter().map(ToString::to_string).collect();
    assert_eq!(
        needs_the_unlabelled(&Observed {
            missing_services,
            ..observe(&cluster, "", "")
        }),
        expected
    );
}

#[test]
fn an_unstarted_member_that_is_not_named_like_ours_is_removed() {
    let cluster = cluster(json!({}));
    let mut observed = observe(&cluster, "a:Ready b:Ready", "a b c?");
    observed.members.as_mut().unwrap().as_mut().unwrap()[2].peer_urls =
        vec!["http://elsewhere:2380".into()];
    assert_eq!(actions(&observed), "remove elsewhere #3 dead=true via a,b");
}

#[rstest]
#[case::new(json!({"status": null}), "", Phase::Creating, "FIRST founds")]
#[case::has_its_pod(json!({"status": {"phase": "Creating"}}), "a:Pending", Phase::Running, "")]
#[case::lost_its_pods(json!({}), "", Phase::Running, "")]
#[case::restored(json!({"status": null, "metadata": {"annotations": {RESTORED_BY: "r"}}}), "", Phase::Running, "")]
#[case::paused(json!({"status": null, "spec": {"paused": true}}), "", Phase::Creating, "")]
fn only_a_new_cluster_gets_an_empty_member(
    #[case] changes: Value,
    #[case] pods: &str,
    #[case] phase: Phase,
    #[case] expected: &str,
) {
    let cluster = cluster(changes);
    let observed = observe(&cluster, pods, "");
    let expected = expected.replace("FIRST", &names::first("db", "uid")[3..]);
    assert_eq!(
        (decide(&observed).status.phase, actions(&observed)),
        (Some(phase), expected)
    );
}

#[test]
fn a_full_cluster_reports_its_members_and_the_version_that_they_run() {
    let scaling = json!([{"type": "Scaling", "status": "True", "reason": "Scaling up"}]);
    let status = json!({"reason": "invalid", "controlPaused": true, "conditions": scaling});
    let cluster = cluster(json!({"spec": {"version": "v3.5.0"}, "status": status}));
    let mut observed = observe(&cluster, "a:Ready b:Running c:Ready", "c b a");
    let epoch = "1970-01-01T00:00:00Z";
    let expected = json!({
        "phase": "Running", "size": 3, "serviceName": "db-client", "clientPort": 2379, "currentVersion": "3.5.0",
        "members": {"ready": ["db-a", "db-c"], "unready": ["db-b"]},
        "conditions": [{
            "type": "Available", "status": "True", "reason": "Cluster available",
            "lastUpdateTime": epoch, "lastTransitionTime": epoch,
        }],
    });
    assert_eq!(
        decide(&observed).status,
        serde_json::from_value(expected).unwrap()
    );

    Arc::make_mut(&mut observed.pods[0])
        .annotations_mut()
        .insert("etcd.version".into(), "3.4.0".into());
    assert_eq!(decide(&observed).status.current_version.unwrap(), "3.4.0");
}

#[test]
fn a_paused_cluster_gets_only_its_services() {
    let cluster = cluster(json!({"spec": {"paused": true}}));
    let mut observed = observe(&cluster, "a:Ready b:Failed c:Ready", "a b c");
    observed.missing_services = vec!["db".into()];
    assert_eq!(
        (actions(&observed), decide(&observed).status.control_paused),
        ("service db".into(), Some(true))
    );
    assert_eq!(observed.whom_to_ask(), [""; 0]);
}

#[test]
fn while_a_pod_is_pending_the_pods_are_reported_as_the_members() {
    let cluster = cluster(json!({}));
    let Status { members, size, .. } =
        decide(&observe(&cluster, "a:Ready b:Pending c:Ready:going", "")).status;
    assert_eq!(size, Some(2));
    assert_eq!(
        members,
        Some(Members {
            ready: vec!["db-a".into()],
            unready: vec!["db-b".into()]
        })
    );
}

#[rstest]
#[case("a:Ready b:Ready c:Running", "Unknown Member list failed", 2)]
#[case("a:Ready b:Running", "False Member list failed", 1)]
fn when_etcd_does_not_answer_the_status_says_so(
    #[case] pods: &str,
    #[case] condition: &str,
    #[case] ready: usize,
) {
    let cluster = cluster(json!({"status": {"size": 3}}));
    let observed = Observed {
        members: Some(Err("silence".into())),
        ..observe(&cluster, pods, "")
    };
    let Decision {
        status, actions, ..
    } = decide(&observed);
    assert_eq!(reasons(&status), [condition]);
    assert_eq!(status.reason.unwrap(), "failed to list members: silence");
    assert_eq!(
        (status.members.unwrap().ready.len(), actions),
        (ready, vec![])
    );
}

#[rstest]
#[case::pending(json!({}), "Pending", true)]
#[case::ended(json!({}), "Failed", true)]
#[case::unknown(json!({}), "Unknown", false)]
#[case::unedited(json!({"metadata": {"generation": 1}}), "Failed", false)]
#[case::once_complete(json!({"status": {"currentVersion": "3.5.0"}}), "Failed", false)]
#[case::once_growing(json!({"status": {"conditions": [{"type": "Scaling"}]}}), "Failed", false)]
#[case::paused(json!({"spec": {"paused": true}}), "Pending", false)]
fn a_first_member_starts_again_only_if_it_never_answered(
    #[case] changes: Value,
    #[case] state: &str,
    #[case] again: bool,
) {
    let cluster = cluster(patched(&json!({"metadata": {"generation": 2}}), changes));
    let first = &names::first("db", "uid")[3..];
    let observed = observe(&cluster, &format!("{first}:{state}"), "");
    assert_eq!(
        actions(&observed),
        if again {
            format!("withdraw {first}")
        } else {
            String::new()
        }
    );
    assert_eq!(
        decide(&observed).status.phase,
        Some(if again {
            Phase::Creating
        } else {
            Phase::Running
        })
    );
}

#[test]
fn a_cluster_that_regains_quorum_says_so_before_it_is_full() {
    let lost = json!([{"type": "Available", "status": "False", "reason": "Quorum lost"}]);
    let cluster = cluster(json!({"status": {"conditions": lost, "currentVersion": "3.5.0"}}));
    let status = decide(&observe(&cluster, "a:Ready", "a")).status;
    assert_eq!(
        reasons(&status),
        ["True Cluster available", "True Scaling up"]
    );
    assert_eq!(
        status.conditions[1].message.as_deref(),
        Some("Current cluster size: 1, desired cluster size: 3")
    );
}

#[test]
fn a_claim_goes_with_its_member_or_for_want_of_one() {
    let claim = |name, going: Option<&str>| {
        Arc::new(
            serde_json::from_value(json!({"metadata": {"name": name, "deletionTimestamp": going}}))
                .unwrap(),
        )
    };
    let cluster = cluster(json!({}));
    let mut observed = observe(&cluster, "a:Ready b:Ready", "a b c");
    observed.claims = vec![
        claim("db-a", None),
        claim("db-c", None),
        claim("db-y", Some(GOING)),
    ];
    assert_eq!(
        actions(&observed),
        "remove c #3 dead=true via a,b; delete claim c"
    );
    observed.claims.push(claim("db-x", None));
    assert_eq!(
        actions(&observed),
        "delete claim x; remove c #3 dead=true via a,b; delete claim c"
    );
}

#[test]
fn a_failed_or_deleted_cluster_is_abandoned() {
    let changes = [
        json!({}),
        json!({"status": {"phase": "Failed"}}),
        json!({"metadata": {"deletionTimestamp": GOING}}),
    ];
    assert_eq!(
        changes.map(|changes| is_abandoned(&cluster(changes))),
        [false, true, true]
    );
}

#[rstest]
#[case(json!({"spec": {"pod": {"labels": {"app": "x"}}}}), "spec: pod labels contains reserved label")]
#[case(json!({"spec": {"pod": {"labels": {"etcd_x": "x"}}}}), "spec: pod labels contains reserved label")]
#[case(json!({"spec": {"TLS": {"static": {"operatorSecret": "o"}}}}), "operator secret set but member serverSecret not set")]
#[case(json!({"spec": {"TLS": {"static": {"member": {"serverSecret": "s"}}}}}), "member serverSecret set but operator secret not set")]
#[case(json!({"metadata": {"name": "x".repeat(53)}}), "metadata.name must be no more than 52 characters")]
#[case(json!({"metadata": {"name": "a.b"}}), "metadata.name must not contain dots, since it names a service")]
#[case(json!({"spec": {"size": 0}}), "spec.size must be at least 1")]
#[case(json!({"spec": {"size": null}}), "spec.size must be at least 1")]
#[case(json!({"spec": {"pod": {"tolerations": [{"key": 1}]}}}), "spec.pod.tolerations[0].key: invalid type: integer `1`, expected a string")]
#[case(json!({"metadata": {"name": "x".repeat(52)}, "spec": {"size": 1, "pod": {"labels": {"apple": "x"}}}}), "")]
#[case(json!({"spec": {"TLS": {"static": {"operatorSecret": "o", "member": {"serverSecret": "s"}}}}}), "")]
#[case(json!({"spec": {"TLS": {"static": {"operatorSecret": "", "member": {"peerSecret": "p"}}}}}), "")]
fn validity(#[case] changes: Value, #[case] why: &str) {
    assert_eq!(
        validate::valid(&cluster(changes)).err().unwrap_or_default(),
        why
    );
}

#[test]
fn fields_without_effect_are_listed() {
    let ignored = |changes| {
        let cluster = cluster(changes);
        validate::ignored(&cluster, cluster.spec.as_ref().unwrap()).join(", ")
    };
    assert_eq!(ignored(json!({"status": {"currentVersion": "3.2.13"}})), "");
    assert_eq!(
        ignored(json!({"spec": {"a": 1, "TLS": {"b": 1}, "pod": {"c": 1}}})),
        "spec.a, spec.TLS.b, spec.pod.c"
    );
    assert_eq!(
        ignored(json!({"spec": {"version": "3.5.0"}, "status": {"currentVersion": "3.1.0"}})),
        "spec.version (on members that already run)"
    );
    let scope = "etcd.database.coreos.com/scope";
    assert_eq!(
        ignored(json!({"metadata": {"annotations": {scope: "clusterwide"}}})),
        format!("the annotation {scope}")
    );
}
