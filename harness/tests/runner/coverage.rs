//! What reports say that a run reached, and the shortcuts of a search.

use k8s_openapi::api::core::v1::ConfigMap;
use kube::{Api, api::WatchParams};
use rstest::rstest;
use serde_json::{Value, json};
use understudy_harness::{
    Harness, World,
    internal::{
        options::{Options, Search},
        report::{self, Case, CaseResult, Results},
    },
};

use crate::{
    Written,
    exploring::{explore, impatient},
    mirror, write,
};

fn results(written: &Written, result: CaseResult) -> Results {
    Results {
        cases: vec![Case::of(&written.scenario, || result)],
        ..Results::default()
    }
}

fn coverage(results: &Results) -> Value {
    report::json(results).parse::<Value>().unwrap()["coverage"].take()
}

#[test]
fn plans_are_counted_and_a_permission_is_used_if_any_plan_uses_it() {
    let role = json!({"kind": "ClusterRole", "metadata": {"name": "r"}, "rules": [
        {"apiGroups": [""], "resources": ["configmaps"], "verbs": ["create", "get", "delete"]},
        {"apiGroups": ["apps"], "resources": ["deployments/scale"], "verbs": ["*"]},
    ]});
    let harness = Harness::new(impatient).role([role]);
    let written = write(&harness, "{description: three, steps: [{expect: cm/c}]}");
    let plain = results(&written, CaseResult::Plain(written.run(&harness, |_| {})));
    assert!(report::coverage(&plain, true).contains("configmaps: delete, get"));

    let explored = results(
        &written,
        CaseResult::Explored(explore(&harness, &written, |_| {})),
    );
    let found = coverage(&explored);
    let faults = json!({"crash": 3, "crash-before": 3, "error": 3, "lost-reply": 3, "throttle": 3});
    assert_eq!(found["plansByFault"], faults);
    assert_eq!(found["plansByRequest"], json!({"create configmaps": 15}));
    let unused = json!([
        {"group": "", "resource": "configmaps", "names": [], "verb": "delete"},
        {"group": "apps", "resource": "deployments/scale", "names": [], "verb": "*"},
    ]);
    assert_eq!(found["unusedPermissions"], unused);
    for text in [report::coverage(&explored, false), report::html(&explored)] {
        for part in ["lost-reply", "create configmaps", "deployments.apps/scale"] {
            assert!(text.contains(part), "{part}: {text}");
        }
    }
}

#[test]
fn a_streamed_list_uses_the_permission_to_list() {
    let rule =
        json!({"apiGroups": [""], "resources": ["configmaps"], "verbs": ["get", "list", "watch"]});
    let harness = Harness::new(|world: World| async move {
        let configs = Api::<ConfigMap>::default_namespaced(world.client());
        configs
            .watch(&WatchParams::streaming_lists(), "")
            .await
            .map(drop)
    })
    .role([json!({"kind": "ClusterRole", "metadata": {"name": "r"}, "rules": [rule]})]);
    let written = write(
        &harness,
        "{description: A., steps: [{expect: namespace/default}]}",
    );
    let results = results(&written, CaseResult::Plain(written.run(&harness, |_| {})));
    let unused = json!([{"group": "", "resource": "configmaps", "names": [], "verb": "get"}]);
    assert_eq!(coverage(&results)["unusedPermissions"], unused);
}

#[test]
fn a_check_that_met_nothing_like_it_is_listed_with_the_nearest_name() {
    let harness = mirror::harness();
    let written = write(
        &harness,
        "
description: Half of the checks are misspelt.
given: [a.yaml]
mocks: {web: [{when: {path: /helo}, reply: {body: a}}, {when: {path: /hello}, reply: {body: b}}]}
never:
  - {verb: delete, resource: configmaps, name: a-cpy}
  - {verb: delete, resource: configmaps, name: a}
steps:
  - {patch: cm/a, with: {data: {get: 'http://web.mock.test/hello'}}}
  - delete: cm/a
  - absent: cm/a-copy
  - absent: cm/a-coppy
",
    );
    let results = results(&written, CaseResult::Plain(written.run(&harness, |_| {})));
    let listed = |idle: &Value| json!([idle["line"], idle["check"], idle["nearest"]]);
    let found: Value = coverage(&results)["idleChecks"]
        .as_array()
        .unwrap()
        .iter()
        .map(listed)
        .collect();
    let expected = json!([
        [4, "mock web: /helo", "GET /hello"],
        [6, "never: configmaps a-cpy", "a-copy"],
        [12, "absent: configmap/a-coppy", "configmap/a-copy"],
    ]);
    assert_eq!(found, expected);
    assert!(report::coverage(&results, false).contains("the nearest is `a-copy`"));
}

#[test]
fn a_refused_write_shows_the_servers_message() {
    let harness = Harness::new(impatient);
    let written = write(
        &harness,
        "{description: A., given: [a.yaml], steps: [{absent: cm/c, within: 1s}]}",
    );
    let report = written.report(CaseResult::Plain(written.run(&harness, |_| {})));
    assert!(
        report.contains(r#"-> 409: configmaps "a" already exists"#),
        "{report}"
    );
}

#[rstest]
#[case::between_writes("steps: [{expect: cm/c}]", 2)]
#[case::across_a_refused_create("given: [a.yaml], steps: [{expect: cm/c}]", 2)]
#[case::counted_by_a_never(
    "never: [{verb: create, name: b, skip: 1}], steps: [{expect: cm/c}]",
    0
)]
#[case::counted_by_an_expectation("steps: [{expect: requests, when: {verb: create}, count: 3}]", 0)]
fn crashes_that_leave_the_same_state_share_a_run_and_no_verdict_changes(
    #[case] keys: &str,
    #[case] shared: usize,
) {
    let harness = Harness::new(impatient);
    let written = write(&harness, &format!("{{description: A., {keys}}}"));
    let [short, full] = [true, false].map(|shortcuts| {
        let mut options = Options::default();
        options.shortcuts = shortcuts;
        let search = Search {
            replays: written.folder.path().join("replays"),
            ..Search::default()
        };
        let found = harness.search(&written.scenario, &options, &search);
        let failed: Vec<_> = found.findings.iter().map(|one| one.plans).collect();
        let depth = found.coverage[0];
        (
            depth.shared,
            (depth.digest, failed, found.inconclusive.len()),
        )
    });
    assert_eq!((short.0, full.0), (shared, 0));
    assert_eq!(short.1, full.1);
}
