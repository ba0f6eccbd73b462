use rstest::rstest;
use serde_json::{Value, json};

use super::ownership::{Binding, Claims, Holdings, Owner};
use super::status::store_failure;
use super::*;
use crate::kit::Key;
use crate::store::StoreError;

fn at(second: i64) -> Timestamp {
    Timestamp::from_second(second).unwrap()
}

/// A bound object with `changes` merged in.
fn object(changes: Value) -> Infrastructure {
    let mut object = json!({
        "metadata": {"name": "abc", "uid": "u", "generation": 2, "finalizers": [FINALIZER], "annotations": {BOUND_TO: "aws/s"}},
        "spec": {"seed": "aws", "shootUID": "s"},
    });
    json_patch::merge(&mut object, &changes);
    serde_json::from_value(object).unwrap()
}

fn last(kind: &str, state: &str) -> Value {
    json!({"lastOperation": {"type": kind, "state": state, "lastUpdateTime": at(0)}})
}

fn wait(seconds: u64) -> Plan {
    Plan::Rest(Next::After(Duration::from_secs(seconds)))
}

#[rstest]
#[case("Succeeded", 86_399, wait(1))]
#[case("Succeeded", 86_400, Plan::Provision)]
#[case("Error", 14, wait(1))]
#[case("Error", 15, Plan::Provision)]
#[case("Processing", 0, Plan::Provision)]
fn a_run_is_due_by_the_stored_time(#[case] state: &str, #[case] now: i64, #[case] expected: Plan) {
    assert_eq!(
        plan(
            &object(json!({"status": last("Create", state)})),
            &Settings::default(),
            at(now)
        ),
        expected
    );
}

#[rstest]
#[case(1, Plan::Provision)]
#[case(2, wait(86_400))]
fn a_generation_that_was_never_seen_gets_a_run(#[case] seen: i64, #[case] expected: Plan) {
    let mut status = last("Create", "Succeeded");
    status["observedGeneration"] = seen.into();
    assert_eq!(
        plan(
            &object(json!({"status": status})),
            &Settings::default(),
            at(0)
        ),
        expected
    );
}

#[rstest]
#[case(json!({"metadata": {"finalizers": null}, "spec": {"seed": "edited"}, "status": last("Create", "Succeeded")}))]
#[case(json!({"metadata": {"annotations": {BOUND_TO: "copied/from-another"}}}))]
#[case(json!({"metadata": {"annotations": null}}))]
fn an_object_is_bound_to_the_spec_of_its_first_run(#[case] changes: Value) {
    assert_eq!(
        plan(&object(changes), &Settings::default(), at(0)),
        Plan::Bind("aws/s".into())
    );
}

#[rstest]
#[case(-3, 0, Plan::TearDown)]
#[case(1, 86_399, Plan::Schedule(at(86_400)))]
#[case(1, 86_400, Plan::TearDown)]
#[case(i32::MAX, 0, Plan::Schedule(Timestamp::MAX))]
fn the_grace_period_counts_from_the_deletion(
    #[case] days: i32,
    #[case] now: i64,
    #[case] expected: Plan,
) {
    let settings = Settings {
        deletion_grace_period_days: days,
        ..Settings::default()
    };
    let deleted = object(
        json!({"metadata": {"deletionTimestamp": at(0)}, "status": last("Create", "Error")}),
    );
    assert_eq!(plan(&deleted, &settings, at(now)), expected);
}

#[rstest]
#[case(json!({"metadata": {"labels": {"a": "b"}}}), true)]
#[case(json!({"metadata": {"uid": "other"}}), false)]
#[case(json!({"metadata": {"deletionTimestamp": at(0)}}), false)]
#[case(json!({"metadata": {"finalizers": null}}), false)]
fn a_run_ends_when_its_object_is_no_longer_the_same(
    #[case] changes: Value,
    #[case] expected: bool,
) {
    assert_eq!(may_continue(&object(json!({})), &object(changes)), expected);
}

#[rstest]
#[case(json!({"seed": ""}), "spec.seed is empty")]
#[case(json!({"seed": "a/b"}), "spec.seed is not")]
#[case(json!({"shootUID": ""}), "spec.shootUID is empty")]
#[case(json!({"seed": 3}), "spec.seed: invalid type")]
#[case(json!({"seed": "gcp"}), "spec.seed is immutable")]
#[case(json!({"shootUID": "t"}), "spec.shootUID is immutable")]
fn a_bad_spec_names_its_field(#[case] spec: Value, #[case] start: &str) {
    let why = ownership::check(&object(json!({"spec": spec}))).unwrap_err();
    assert!(why.starts_with(start), "{why}");
}

#[rstest]
#[case("abc", true)]
#[case(&"a".repeat(55), true)]
#[case("ab", false)]
#[case(&"a".repeat(56), false)]
#[case("a.b.c", false)]
#[case("xn--abc", false)]
#[case("abc-s3alias", false)]
fn a_name_must_suit_both_a_bucket_and_a_namespace(#[case] name: &str, #[case] valid: bool) {
    let binding = Binding::bound(&object(json!({}))).unwrap();
    assert_eq!(Holdings::of(&Key::new("n", name), &binding).is_ok(), valid);
}

#[rstest]
#[case(json!({"understudy.dev/owner": "n/abc/s"}), false, "ours")]
#[case(json!({"Name": "abc", "kubernetes.io/cluster/abc": "1", "team": "a"}), false, "ours")]
#[case(json!({"Name": "abc", "kubernetes.io/cluster/abc": "1", "understudy.dev/owner": "m/abc/s"}), true, "other")]
#[case(json!({"Name": "abc"}), true, "other")]
#[case(json!({"kubernetes.io/cluster/abc": "1"}), true, "other")]
#[case(json!({"Name": "abc", "kubernetes.io/cluster/abc": "owned"}), true, "other")]
#[case(json!({"Name": "abc", "kubernetes.io/cluster/xyz": "1"}), true, "other")]
#[case(json!({}), false, "other")]
#[case(json!({}), true, "ours if empty")]
fn a_bucket_is_ours_only_by_proof(
    #[case] tags: Value,
    #[case] is_claimed: bool,
    #[case] expected: &str,
) {
    let holdings = Holdings::of(
        &Key::new("n", "abc"),
        &Binding::bound(&object(json!({}))).unwrap(),
    )
    .unwrap();
    let claims = Claims {
        bucket: Some(is_claimed),
        ..Claims::NOTHING
    };
    let owner = match holdings.owner_of_bucket(&serde_json::from_value(tags).unwrap(), claims) {
        Owner::Ours => "ours",
        Owner::OursIfEmpty => "ours if empty",
        Owner::Other(_) => "other",
    };
    assert_eq!(owner, expected);
}

#[rstest]
#[case(json!({}), Some(false))]
#[case(json!({"metadata": {"deletionTimestamp": at(0)}}), None)]
#[case(json!({"status": {"lastOperation": {"type": "Create", "state": "Error", "progress": 1}}}), None)]
#[case(json!({"status": {"lastOperation": {"type": "Create", "state": "Error", "progress": 50}}}), Some(true))]
#[case(json!({"status": {"lastOperation": {"type": "Delete", "state": "Error", "progress": 66}}}), None)]
#[case(
    json!({"status": {"bucketClaimed": false, "lastOperation": {"type": "Create", "state": "Error", "progress": 50}}}),
    Some(false)
)]
fn a_status_without_a_claim_is_read_by_its_last_operation(
    #[case] changes: Value,
    #[case] claim: Option<bool>,
) {
    assert_eq!(Claims::of(&object(changes)).bucket, claim);
}

#[rstest]
#[case("SignatureDoesNotMatch", "", Some("ERR_INFRA_UNAUTHORIZED"))]
#[case("AccessDenied", "over QUOTA", Some("ERR_INFRA_QUOTA_EXCEEDED"))]
#[case("Forbidden", "status 403", Some("ERR_INFRA_INSUFFICIENT_PRIVILEGES"))]
#[case("OptInRequired", "", Some("ERR_INFRA_DEPENDENCIES"))]
#[case("ExpiredToken", "", Some("ERR_INFRA_UNAUTHORIZED"))]
#[case("BucketNotEmpty", "", None)]
fn the_first_matching_class_gives_the_code(
    #[case] code: &str,
    #[case] message: &str,
    #[case] class: Option<&str>,
) {
    let error = store_failure(
        "delete bucket quota-conflict",
        &StoreError {
            code: code.into(),
            message: message.into(),
        },
    );
    assert_eq!(error.codes, class.map(|class| vec![class.to_owned()]));
}
