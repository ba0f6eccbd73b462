//! Whether a plan meets the place that it names, and what it says when it does not.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::Duration,
};

use k8s_openapi::api::core::v1::ConfigMap;
use kube::{Api, api::Patch};
use rstest::rstest;
use serde_json::{Value, json};
use understudy_harness::{
    Harness, World,
    internal::{
        options::Options,
        outcome::{FailureKind, Outcome},
        report::{self, Case, CaseResult, Results},
    },
};

use crate::{
    Written,
    exploring::{explore, passes},
    mirror, write,
};

const COUNTS: &str = "{description: It counts., given: [a.yaml], steps: [{expect: cm/a, to: {data: {last: end}}, within: 1s}]}";

async fn patch(world: &World, patch: Value) -> bool {
    Api::<ConfigMap>::default_namespaced(world.client())
        .patch("a", &Default::default(), &Patch::Merge(patch))
        .await
        .is_ok()
}

/// Sends `before`, then three patches to one object, and gives up if the second fails.
async fn counts(world: World, before: Vec<Value>) {
    for extra in before {
        patch(&world, extra).await;
    }
    while !patch(&world, json!({"data": {"first": "one"}})).await {}
    if patch(&world, json!({"data": {"second": "two"}})).await {
        while !patch(&world, json!({"data": {"last": "end"}})).await {}
    }
}

fn plan(written: &Written, version: u32, faults: &Value) -> PathBuf {
    let file = written.folder.path().join("plan.replay");
    let text = json!({"version": version, "scenario": "case.yaml", "seed": 0, "faults": faults});
    fs::write(&file, text.to_string()).unwrap();
    file
}

fn replay(harness: &Harness, file: &Path) -> Outcome {
    let mut options = Options::default();
    options.trace = true;
    options.wait_limit = Duration::from_secs(3);
    harness.replay(file, &options).unwrap().1
}

/// The line of the trace for the request that met a fault.
fn faulted(outcome: &Outcome) -> &str {
    let mut lines = outcome.trace.lines();
    lines.find(|line| line.contains(r#""fault":"#)).unwrap()
}

#[rstest]
#[case::none(json!([]))]
#[case::stale(json!([{"metadata": {"resourceVersion": "1"}, "data": {"second": "two"}}]))]
#[case::invalid(json!([{"metadata": {"uid": null, "name": "b"}, "data": {"second": "two"}}]))]
#[case::without_effect(json!([{}, {}]))]
#[case::with_other_content(json!([{"data": {"second": "early"}}]))]
fn other_writes_to_the_object_do_not_shift_a_saved_fault(#[case] before: Value) {
    let harness = Harness::new(|world| counts(world, Vec::new()));
    let written = write(&harness, COUNTS);
    let found = explore(&harness, &written, |_| {});
    let file = found.findings[0].replay.as_ref().unwrap();
    let saved: Value = fs::read_to_string(file).unwrap().parse().unwrap();
    assert_eq!(saved["version"], 2);

    let before = before.as_array().unwrap().clone();
    let is_same_write = before.iter().any(|one| one["metadata"]["name"] == "b");
    let outcome = replay(
        &Harness::new(move |world| counts(world, before.clone())),
        file,
    );
    assert!(faulted(&outcome).contains(r#""second":"two""#));
    // A refusal that cannot be foreseen is a try of the same write, which may meet the fault.
    let verdict = if is_same_write { "passed" } else { "failed" };
    assert_eq!(outcome.verdict.word(), verdict, "{}", outcome.trace);
}

#[test]
fn version_1_counts_every_request_of_the_whole_run() {
    let stale = json!({"metadata": {"resourceVersion": "1"}});
    let harness = Harness::new(move |world| counts(world, vec![stale.clone()]));
    let written = write(&harness, COUNTS);
    let fault = json!([{"fault": "error", "at": "patch configmaps/a", "nth": 2}]);
    let outcome = replay(&harness, &plan(&written, 1, &fault));
    assert!(faulted(&outcome).contains(r#""first":"one""#));
}

#[rstest]
#[case::a_write(json!({"fault": "error", "at": "update configmaps/a-copy"}), r#""k":"last""#)]
#[case::an_event(
    json!({"fault": "cut", "at": "configmaps (source)", "event": "MODIFIED a"}),
    r#""step":4,"subresource":"","verb":"list""#
)]
fn a_fault_is_met_after_its_step(#[case] mut fault: Value, #[case] shows: &str) {
    let harness = mirror::harness();
    let steps = "{patch: cm/a, with: {data: {k: a1}}}, {patch: cm/a, with: {data: {k: a2}}}, \
        {patch: cm/a, with: {data: {k: last}}}, {expect: cm/a-copy, to: {data: {k: last}}}";
    let written = write(
        &harness,
        &format!("{{description: A., given: [a.yaml], steps: [{steps}]}}"),
    );
    fault["since"] = 3.into();
    fault["changes"] = json!(["data.k=#3547"]);
    fault["nth"] = 1.into();
    let outcome = replay(&harness, &plan(&written, 2, &json!([fault])));
    assert_eq!(outcome.verdict.word(), "passed", "{:?}", outcome.verdict);
    let seen = if fault["fault"] == "cut" {
        &outcome.trace
    } else {
        faulted(&outcome)
    };
    assert!(seen.contains(shows), "{seen}");
}

#[test]
fn a_field_that_is_filled_at_random_is_no_part_of_a_name() {
    static DRAWN: AtomicUsize = AtomicUsize::new(1);
    let harness = Harness::new(|world| async move {
        let token = "x".repeat(DRAWN.fetch_add(1, Relaxed));
        while !patch(&world, json!({"data": {"token": token}})).await {}
        while !patch(&world, json!({"data": {"token": null, "last": "end"}})).await {}
    });
    let written = write(&harness, COUNTS);
    passes(&written, explore(&harness, &written, |_| {}));
}

#[test]
fn a_password_that_no_secret_holds_yet_stays_out_of_a_saved_plan() {
    let harness = Harness::new(|world| async move {
        patch(
            &world,
            json!({"data": {"last": "end", "word": "Swordfish"}}),
        )
        .await;
    });
    let written = write(&harness, COUNTS);
    let found = explore(&harness, &written, |_| {});
    let saved = fs::read_to_string(found.findings[0].replay.as_ref().unwrap()).unwrap();
    assert!(
        saved.contains("data.word=#") && !saved.contains("Swordfish"),
        "{saved}"
    );
}

#[rstest]
#[case::no_such_request(json!([{"fault": "error", "at": "delete pods/a", "nth": 1}]))]
#[case::no_such_watch(json!([{"fault": "rewind", "at": "pods", "nth": 1, "step": 1}]))]
#[case::no_such_event(json!([{"fault": "rewind", "at": "configmaps (source)", "nth": 9, "step": 1}]))]
#[case::no_such_target(json!([{"fault": "recreate", "at": "create configmaps/a-copy", "nth": 1, "object": "pod/a"}]))]
#[case::only_the_first(json!([
    {"fault": "recreate", "at": "create configmaps/a-copy", "nth": 1, "object": "configmap/a"},
    {"fault": "error", "at": "delete pods/a", "nth": 1},
]))]
fn a_replay_that_does_not_come_to_its_fault_passes_in_no_report(#[case] faults: Value) {
    let harness = mirror::harness();
    let written = write(
        &harness,
        "{description: A., tags: [A1], given: [a.yaml], explore: {recreate: [cm/a]}, steps: [{expect: cm/a-copy}]}",
    );
    let outcome = replay(&harness, &plan(&written, 1, &faults));
    let case = Case::of(&written.scenario, || CaseResult::Plain(outcome));
    assert!(report::plain(&report::line(&case)).starts_with("FAIL"));
    let results = Results {
        cases: vec![case],
        ..Results::default()
    };
    assert_eq!(results.exit_code(), 2);
    let json: Value = report::json(&results).parse().unwrap();
    assert_eq!(json["passed"], 0);
    assert_ne!(json["conformance"][0]["status"], "passed");
    for text in [
        report::junit(&results).unwrap(),
        report::html(&results),
        report::annotations(&results),
    ] {
        assert!(text.contains("never came to its fault"), "{text}");
    }
}

#[test]
fn on_real_time_a_plan_is_tried_again_and_a_slow_retry_is_inconclusive() {
    let lives = Arc::new(AtomicUsize::new(0));
    let harness = Harness::new(move |world: World| {
        // Two lives make the baseline, and the first try of the plan misses its request too.
        let is_rare = lives.fetch_add(1, Relaxed) == 3;
        async move {
            let configs = Api::<ConfigMap>::default_namespaced(world.client());
            while is_rare && configs.get("a").await.is_err() {
                tokio::time::sleep(Duration::from_mins(5)).await;
            }
            patch(&world, json!({"data": {"last": "end"}})).await;
        }
    })
    .real_time();
    let written = write(&harness, COUNTS);
    let fault = json!([{"fault": "error", "at": "get configmaps/a", "since": 0, "nth": 1}]);
    let outcome = replay(&harness, &plan(&written, 2, &fault));
    let failure = outcome.verdict.failure().unwrap();
    assert_eq!(failure.kind, FailureKind::Unexplored, "{failure:?}");
    assert!(
        failure
            .help
            .as_ref()
            .is_some_and(|help| help.contains("slow retry")),
        "{failure:?}"
    );
}
