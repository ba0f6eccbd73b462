//! The steps that a finding prints. The gallery's tests paste those of its findings into files.

use std::time::Duration;

use futures::{StreamExt, TryStreamExt};
use k8s_openapi::api::core::v1::ConfigMap;
use kube::{
    Api, ResourceExt,
    runtime::{WatchStreamExt, watcher},
};
use serde_json::json;
use understudy_harness::{Harness, World};

use crate::{exploring::explore, mirror, write};

/// The steps of each finding, with the scenario's path left out.
fn findings(harness: &Harness, scenario: &str) -> Vec<String> {
    let written = write(harness, scenario);
    let path = written.scenario.path.to_str().unwrap();
    let found = explore(harness, &written, |_| {});
    let steps = found.findings.iter().map(|it| it.steps.join("\n"));
    steps.map(|steps| steps.replace(path, "")).collect()
}

/// Copies each source once, waits a minute after an error, and notes its tries in the copy.
async fn counting(world: World) {
    let configs = Api::<ConfigMap>::default_namespaced(world.client());
    let config = watcher::Config::default().labels("source");
    let sources = watcher(configs.clone(), config).default_backoff();
    let mut sources = sources.applied_objects().into_stream().boxed();
    while let Some(source) = sources.next().await {
        let Ok(source) = source else { continue };
        for tries in 1.. {
            let name = format!("{}-copy", source.name_any());
            let copy = json!({"metadata": {"name": name}, "data": {"a.tries": tries.to_string()}});
            let copy = serde_json::from_value(copy).unwrap();
            match configs.create(&Default::default(), &copy).await {
                Err(kube::Error::Api(status)) if status.code >= 500 => {
                    tokio::time::sleep(Duration::from_secs(60)).await;
                }
                _ => break,
            }
        }
    }
}

#[test]
fn a_different_end_gets_a_check_and_what_faults_change_is_named() {
    let found = findings(
        &Harness::new(counting),
        "description: A copy is made.
steps:
  - apply: a.yaml
  - expect: cm/a-copy
  - {expect: requests, when: {verb: create}, count: 1}",
    );
    let expected = r#"# before the step at :3, add
- {fault: error, when: {verb: create, resource: configmaps, name: a-copy}}
# give the step at :4 time to recover: `within: 10m`
# remove the step at :5, since faults change what it counts
# after the last step, add
- {advance: 20s}
- {expect: configmap/a-copy, to: {"data":{"a.tries":"1"}}, within: 10m}"#;
    assert!(found.iter().any(|steps| steps == expected), "{found:#?}");
}

#[test]
fn the_steps_for_a_case_say_so() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.yaml");
    let source =
        "{apiVersion: v1, kind: ConfigMap, metadata: {name: '${case.name}', labels: {source: x}}}";
    let text = format!(
        "{{description: A., cases: {{one: {{name: a}}}}, steps: [{{apply: {source}}}, {{expect: cm/a-copy}}]}}"
    );
    std::fs::write(&path, text).unwrap();
    let harness = Harness::new(counting);
    let scenario = harness
        .loader()
        .load(&path.with_extension("yaml#one"))
        .unwrap();
    let found = explore(&harness, &crate::Written { folder, scenario }, |_| {});
    assert_eq!(
        found.findings[0].steps[0],
        "# in a copy that keeps only the case `one`:"
    );
}

#[test]
fn a_fault_before_the_scenarios_own_steps_is_armed_from_the_start() {
    let found = findings(
        &mirror::harness(),
        "description: The copy is made at the first try.
given: [a.yaml]
never: [{verb: create, skip: 1}]
steps: [{expect: cm/a-copy}]",
    );
    let [steps] = &found[..] else {
        panic!("{found:#?}")
    };
    assert!(
        steps.ends_with("name: a-copy}, fromStart: true}"),
        "{steps}"
    );
}

#[test]
fn a_fault_of_one_watch_is_told_from_the_others_of_its_kind() {
    let found = findings(
        &mirror::harness(),
        r#"description: The copies are not listed once time has passed.
never:
  - verb: list
    cel: request.query.labelSelector == 'copy' && now() > timestamp('2026-01-01T00:00:00.1Z')
steps: [{apply: a.yaml}, {expect: cm/a-copy}]"#,
    );
    let [steps] = &found[..] else {
        panic!("{found:#?}")
    };
    let step = r#"- {fault: cut, when: {resource: configmaps, name: a-copy, cel: "request.query.?labelSelector.orValue('') == 'copy'"}}"#;
    assert!(steps.contains(step), "{steps}");
    assert!(!steps.contains("not enough"), "{steps}");
}
