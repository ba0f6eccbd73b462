//! When a plan fails, when it is inconclusive, and when a search shows nothing.

use std::{
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    time::Duration,
};

use kube::{
    Api,
    api::{ApiResource, DynamicObject, GroupVersionKind, Patch},
};
use rstest::rstest;
use serde_json::{Value, json};
use tokio::time::sleep;
use understudy_harness::{
    Harness, World,
    internal::{
        outcome::{Exploration, FailureKind},
        report::CaseResult,
    },
};

use crate::{
    exploring::{explore, passes},
    write,
};

/// The objects of one core kind, each request tried once.
struct Objects(Api<DynamicObject>);

impl Objects {
    fn of(world: &World, kind: &str) -> Self {
        let resource = ApiResource::from_gvk(&GroupVersionKind::gvk("", "v1", kind));
        Self(Api::default_namespaced_with(world.client(), &resource))
    }

    async fn exists(&self, name: &str) -> bool {
        self.0.get(name).await.is_ok()
    }

    async fn create(&self, name: &str, mut object: Value) -> bool {
        object["metadata"]["name"] = name.into();
        self.0
            .create(
                &Default::default(),
                &serde_json::from_value(object).unwrap(),
            )
            .await
            .is_ok()
    }

    async fn ensure(&self, name: &str, object: Value) {
        while !self.exists(name).await && !self.create(name, object.clone()).await {}
    }

    async fn patch_surely(&self, name: &str, patch: Value) {
        while self
            .0
            .patch(name, &Default::default(), &Patch::Merge(&patch))
            .await
            .is_err()
        {}
    }
}

/// What exploring a scenario with these keys finds, and the report.
fn search(harness: &Harness, keys: &str) -> (Exploration, String) {
    let written = write(harness, &format!("{{description: A., {keys}}}"));
    let found = explore(harness, &written, |_| {});
    (found.clone(), written.report(CaseResult::Explored(found)))
}

#[track_caller]
fn fails_saying(harness: &Harness, keys: &str, part: &str) {
    let (found, report) = search(harness, keys);
    assert!(
        !found.findings.is_empty() && report.contains(part),
        "{report}"
    );
    assert!(
        found.findings.iter().all(|finding| finding.is_confirmed),
        "{report}"
    );
}

#[track_caller]
fn raises_no_alarm(harness: &Harness, keys: &str) {
    let written = write(harness, &format!("{{description: A., {keys}}}"));
    passes(&written, explore(harness, &written, |_| {}));
}

async fn tries_once(world: World) {
    Objects::of(&world, "ConfigMap")
        .create("a", json!({}))
        .await;
}

#[rstest]
#[case::last("{expect: cm/a}")]
#[case::before_time_passes("{expect: cm/a}, {advance: 1s}, {absent: cm/b}")]
#[case::before_a_change("{expect: cm/a}, {delete: cm/a}, {absent: cm/a}")]
#[case::as_the_target_of_a_step("{delete: cm/a}, {absent: cm/a}")]
#[case::as_what_is_remembered("{remember: cm/a, as: a}, {delete: cm/a}, {absent: cm/a}")]
fn a_state_that_is_kept_and_never_reached_fails_the_plan(#[case] steps: &str) {
    fails_saying(
        &Harness::new(tries_once),
        &format!("steps: [{steps}]"),
        "configmap/a does not exist",
    );
}

/// Tries once to make `a` in its first phase. A second later it makes sure of the second phase, and
/// of `b` if `sound`.
async fn passes_through(world: World, sound: bool) {
    let configs = Objects::of(&world, "ConfigMap");
    let began =
        configs.create("a", json!({"data": {"phase": "one"}})).await || configs.exists("a").await;
    sleep(Duration::from_secs(1)).await;
    configs.ensure("a", json!({"data": {"phase": "two"}})).await;
    configs
        .patch_surely("a", json!({"data": {"phase": "two"}}))
        .await;
    if began || sound {
        configs.ensure("b", json!({})).await;
    }
}

const FIRST_PHASE: &str = "{expect: cm/a, to: {data: {phase: one}}}";

#[rstest]
#[case::last("")]
#[case::before_another(", {expect: cm/b}")]
#[case::before_a_change(", {apply: a.yaml}, {expect: cm/b}")]
fn a_state_that_is_only_passed_through_is_inconclusive(#[case] later: &str) {
    let harness = Harness::new(|world| passes_through(world, true));
    let (found, report) = search(&harness, &format!("steps: [{FIRST_PHASE}{later}]"));
    assert!(
        found.verdict().word() == "passed" && !found.inconclusive.is_empty(),
        "{report}"
    );
}

#[test]
fn a_plan_that_skips_a_state_must_go_on_to_where_the_run_without_faults_goes() {
    let harness = Harness::new(|world| passes_through(world, false));
    fails_saying(
        &harness,
        &format!("steps: [{FIRST_PHASE}, {{delete: cm/a}}, {{absent: cm/c}}]"),
        "does not match",
    );
}

#[test]
fn a_search_without_a_plan_does_not_pass() {
    let (found, report) = search(&Harness::without_operator(), "steps: [{absent: cm/a}]");
    assert_eq!(
        found.verdict().failure().map(|failure| failure.kind),
        Some(FailureKind::Unexplored),
        "{report}"
    );
}

#[test]
#[should_panic(expected = "there is no plan to run")]
fn a_search_without_a_plan_fails_a_test() {
    let harness = Harness::without_operator();
    harness.explore(
        &write(&harness, "{description: A., steps: [{absent: cm/a}]}")
            .scenario
            .path,
    );
}

#[test]
#[should_panic(expected = "nothing ran")]
fn a_test_whose_scenarios_are_all_skipped_fails() {
    let harness = Harness::without_operator();
    harness.assert(
        &write(
            &harness,
            "{description: A., kubelet: real, steps: [{absent: cm/a}]}",
        )
        .scenario
        .path,
    );
}

#[test]
fn a_hot_loop_in_one_plan_does_not_condemn_hard_work_in_another() {
    let harness = Harness::new(|world| async move {
        let configs = Objects::of(&world, "ConfigMap");
        if !configs.create("a", json!({})).await && !configs.exists("a").await {
            // The plans of the first write loop for ever.
            loop {
                configs.exists("a").await;
            }
        }
        if !configs.create("b", json!({})).await {
            for _ in 0..300 {
                configs.exists("b").await;
            }
            configs.ensure("b", json!({})).await;
        }
    });
    let (found, report) = search(&harness, "steps: [{expect: cm/b}]");
    let [finding] = &found.findings[..] else {
        panic!("{report}")
    };
    assert_eq!(
        finding.plans, 2,
        "only the 500 and the 429 on `a`: {report}"
    );
}

#[test]
fn a_failure_that_a_second_run_does_not_repeat_says_so() {
    static HAS_FAILED: AtomicBool = AtomicBool::new(false);
    let harness = Harness::new(|world| async move {
        let configs = Objects::of(&world, "ConfigMap");
        if configs.create("a", json!({})).await || HAS_FAILED.swap(true, Relaxed) {
            configs.ensure("a", json!({})).await;
            configs.ensure("b", json!({})).await;
        }
    });
    let (found, report) = search(&harness, "steps: [{expect: cm/b}]");
    assert!(
        !found.findings[0].is_confirmed && report.contains("did not repeat"),
        "{report}"
    );
}

fn password(world: &World) -> Value {
    json!({"stringData": {"password": format!("drawn-{}", world.random().u64())}})
}

#[test]
fn a_password_that_is_drawn_once_is_no_difference() {
    let harness = Harness::new(|world| async move {
        Objects::of(&world, "Secret")
            .ensure("db", password(&world))
            .await
    });
    raises_no_alarm(&harness, "steps: [{expect: secret/db}]");
}

#[rstest]
fn a_placeholder_that_a_crash_leaves_for_a_password_is_a_difference(
    #[values("", "changeme")] first: &'static str,
) {
    let harness = Harness::new(move |world| async move {
        let secrets = Objects::of(&world, "Secret");
        if !secrets.exists("db").await {
            secrets
                .ensure("db", json!({"stringData": {"password": first}}))
                .await;
            secrets.patch_surely("db", password(&world)).await;
        }
    });
    fails_saying(
        &harness,
        "steps: [{expect: secret/db}]",
        "secret/db data.password",
    );
}

/// Draws a new password whenever it finds its Secret there already.
async fn redraws(world: World) {
    let secrets = Objects::of(&world, "Secret");
    if secrets.exists("db").await {
        secrets.patch_surely("db", password(&world)).await;
    }
    secrets.ensure("db", password(&world)).await;
}

#[test]
fn a_password_that_is_drawn_again_is_a_difference_unless_it_is_allowed() {
    let harness = Harness::new(redraws);
    let (_, report) = search(&harness, "steps: [{expect: secret/db}]");
    assert!(
        report.contains("changed from the value that it was given") && !report.contains("drawn-"),
        "{report}"
    );
    let allow = "{target: secret/db, path: data.password, reason: nothing keeps it}";
    raises_no_alarm(
        &harness,
        &format!("explore: {{allow: [{allow}]}}, steps: [{{expect: secret/db}}]"),
    );
}

#[test]
fn a_given_password_that_a_plan_replaces_is_a_difference() {
    let harness = Harness::new(|world| async move {
        let configs = Objects::of(&world, "ConfigMap");
        if !configs.create("a", json!({})).await {
            Objects::of(&world, "Secret")
                .patch_surely("db", password(&world))
                .await;
            configs.ensure("a", json!({})).await;
        }
    });
    let given = "{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {password: the-users-own}}";
    fails_saying(
        &harness,
        &format!("given: [{given}], steps: [{{expect: cm/a}}]"),
        "secret value 1 of the scenario",
    );
}

/// Makes a pod whose list `field` is in another order if its first try fails.
async fn reorders(world: World, field: &str, items: [Value; 2]) {
    let pod = |items: &[Value]| json!({"spec": {"containers": [{"name": "c", "image": "i", field: items}]}});
    let pods = Objects::of(&world, "Pod");
    if !pods.create("a", pod(&items)).await {
        pods.ensure("a", pod(&[items[1].clone(), items[0].clone()]))
            .await;
    }
}

#[test]
fn lists_with_keys_are_compared_by_key_and_others_by_position() {
    let keyed =
        Harness::new(|world| reorders(world, "env", [json!({"name": "A"}), json!({"name": "B"})]));
    raises_no_alarm(&keyed, "steps: [{expect: pod/a}]");
    let ordered = Harness::new(|world| reorders(world, "args", [json!("a"), json!("b")]));
    fails_saying(&ordered, "steps: [{expect: pod/a}]", "args[0]");
}
