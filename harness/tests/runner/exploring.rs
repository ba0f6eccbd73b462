//! Plans, verdicts, shrinking and replay files. The gallery in `examples/` shows what exploration
//! catches.

use std::{fs, time::Duration};

use k8s_openapi::api::{
    coordination::v1::Lease,
    core::v1::{ConfigMap, Pod},
};
use kube::{Api, api::Patch};
use serde_json::json;
use understudy_harness::{
    Harness, World,
    internal::{
        options::{Options, Search},
        outcome::{Exploration, FailureKind},
        report::CaseResult,
    },
};

use crate::{Written, mirror, write};

const EDITS: &str = "
description: Two sources, of which one changes twice.
explore: {recreate: [cm/a]}
mocks: {web: [{reply: {body: hello}}]}
steps:
  - apply: [a.yaml, {apiVersion: v1, kind: ConfigMap, metadata: {name: b, labels: {source: x}}}]
  - patch: cm/a
    with: {data: {get: 'http://web.mock.test/'}}
  - patch: cm/a
    with: {data: {tally: word}}
  - expect: cm/a-copy
    to: {data: {get: hello, tally: word}}
";

pub fn explore(
    harness: &Harness,
    written: &Written,
    change: impl FnOnce(&mut Search),
) -> Exploration {
    let mut search = Search {
        replays: written.folder.path().join("replays"),
        ..Search::default()
    };
    change(&mut search);
    harness.search(&written.scenario, &Options::default(), &search)
}

pub fn passes(written: &Written, found: Exploration) {
    assert!(
        found.plans > 0 && found.inconclusive.is_empty(),
        "{}",
        written.report(CaseResult::Explored(found))
    );
    assert_eq!(
        found.verdict().word(),
        "passed",
        "{}",
        written.report(CaseResult::Explored(found.clone()))
    );
}

#[test]
fn a_sound_operator_raises_no_alarm() {
    let harness = mirror::harness();
    let written = write(&harness, EDITS);
    passes(
        &written,
        explore(&harness, &written, |search| search.jobs = 2),
    );
}

#[test]
fn each_kind_of_fault_can_be_replayed_and_does_what_it_says() {
    let harness = mirror::harness();
    let written = write(&harness, EDITS);
    let (create, update, watch) = (
        "create configmaps/a-copy",
        "update configmaps/a-copy",
        "configmaps (source)",
    );
    for (fault, at, more, shows) in [
        (
            "crash-before",
            create,
            "",
            r#""code":0,"fault":"crash-before""#,
        ),
        ("crash", create, "", r#""code":201,"fault":"crash""#),
        ("error", create, "", r#""code":500"#),
        ("throttle", create, "", r#""code":429"#),
        (
            "lost-reply",
            create,
            "",
            r#""code":201,"fault":"lost-reply""#,
        ),
        ("timeout", "web get /", "", r#""code":0,"fault":"timeout""#),
        ("concurrent-write", update, "", r#""code":409"#),
        (
            "recreate",
            update,
            r#", "object": "configmap/a""#,
            r#""verb":"delete""#,
        ),
        ("overtaken", create, "", r#""name":"b-copy""#),
        ("delay", watch, "", r#""name":"a-copy""#),
        (
            "cut",
            watch,
            "",
            r#""step":1,"subresource":"","verb":"list""#,
        ),
        (
            "rewind",
            watch,
            r#", "step": 4"#,
            r#""step":0,"subresource":"","verb":"watch""#,
        ),
    ] {
        let file = written.folder.path().join("plan.replay");
        let faults = format!(r#"[{{"fault": "{fault}", "at": "{at}", "nth": 1{more}}}]"#);
        fs::write(
            &file,
            format!(r#"{{"version": 1, "scenario": "case.yaml", "seed": 0, "faults": {faults}}}"#),
        )
        .unwrap();
        let mut options = Options::default();
        options.trace = true;
        let (_, outcome) = harness.replay(&file, &options).unwrap();
        assert!(outcome.trace.contains(shows), "{fault}: {}", outcome.trace);
        assert_eq!(
            outcome.verdict.word(),
            "passed",
            "{fault}: {}",
            written.report(CaseResult::Plain(outcome.clone()))
        );
    }
}

/// Makes `a`, `b` and `c` in turn, and gives up at the second error.
pub async fn impatient(world: World) {
    let (configs, mut errors) = (Api::<ConfigMap>::default_namespaced(world.client()), 0);
    for name in ["a", "b", "c"] {
        let mut config = ConfigMap::default();
        config.metadata.name = Some(name.into());
        while errors < 2
            && configs.create(&Default::default(), &config).await.is_err()
            && configs.get(name).await.is_err()
        {
            errors += 1;
        }
    }
}

#[test]
fn a_flaw_that_takes_two_faults_is_found_at_depth_two_and_told_once() {
    let harness = Harness::new(impatient);
    let written = write(&harness, "{description: three, steps: [{expect: cm/c}]}");
    passes(&written, explore(&harness, &written, |_| {}));

    let found = explore(&harness, &written, |search| search.depth = 3);
    let [finding] = &found.findings[..] else {
        panic!("{}", written.report(CaseResult::Explored(found)))
    };
    assert!(
        finding.plans > 1 && found.coverage[1].equivalent > 0,
        "{:?}",
        found.coverage
    );
    let saved = fs::read_to_string(finding.replay.as_ref().unwrap()).unwrap();
    assert_eq!(saved.matches(r#""fault":"#).count(), 2, "{saved}");
}

#[test]
fn an_operator_that_dies_after_the_last_step_fails_without_a_plan() {
    let harness = Harness::new(|world| async {
        tells_its_tries(world).await;
        tokio::time::sleep(Duration::from_secs(15)).await;
        Err::<(), _>("too late")
    });
    let written = write(&harness, "{description: late, steps: [{expect: cm/a}]}");
    let found = explore(&harness, &written, |_| {});
    let verdict = found.verdict();
    let failure = verdict.failure().unwrap();
    assert_eq!((verdict.word(), found.plans), ("failed", 0));
    assert!(failure.message.contains("too late"), "{}", failure.message);
    assert!(failure.help.as_ref().unwrap().contains("`advance: 16s`"));
}

#[test]
fn a_lease_request_beside_another_yields_no_plan() {
    let plans = |leads: bool| {
        let harness = Harness::new(move |world: World| async move {
            let leases = Api::<Lease>::default_namespaced(world.client());
            let lead = async {
                if leads {
                    leases.get_opt("leader").await.unwrap();
                }
            };
            tokio::join!(impatient(world), lead);
        });
        explore(
            &harness,
            &write(&harness, "{description: three, steps: [{expect: cm/c}]}"),
            |_| {},
        )
        .plans
    };
    assert_ne!(plans(false), 0);
    assert_eq!(plans(true), plans(false));
}

#[test]
fn a_spent_budget_says_how_much_is_left() {
    let harness = mirror::harness();
    let found = explore(&harness, &write(&harness, EDITS), |search| {
        search.budget = Some(Duration::ZERO)
    });
    assert!(
        found.plans == 0 && found.coverage[0].left > 20,
        "{:?}",
        found.coverage
    );
    assert_eq!(
        found.verdict().failure().unwrap().kind,
        FailureKind::Unexplored
    );
}

#[test]
fn a_share_of_a_budget_lasts_until_the_first_verdict() {
    let harness = mirror::harness();
    let spent_share = |search: &mut Search| {
        search.budget = Some(Duration::ZERO);
        search.is_share = true;
    };
    let found = explore(&harness, &write(&harness, EDITS), spent_share);
    let runs = found.plans - found.coverage[0].shared;
    assert_eq!((found.verdict().word(), runs), ("passed", 1));
}

/// Makes `a`, and notes in it whether that took more than one try.
async fn tells_its_tries(world: World) {
    let configs = Api::<ConfigMap>::default_namespaced(world.client());
    for tries in 1.. {
        let mut config = ConfigMap {
            data: Some([("tries".into(), tries.to_string())].into()),
            ..ConfigMap::default()
        };
        config.metadata.name = Some("a".into());
        if configs.create(&Default::default(), &config).await.is_ok()
            || configs.get("a").await.is_ok()
        {
            return;
        }
    }
}

#[test]
fn a_plan_leaves_the_scenarios_own_faults_and_holds_alone() {
    let harness = mirror::harness();
    for steps in [
        "{fault: error, when: {verb: create}, times: 100000}, {apply: a.yaml}, {absent: cm/a-copy}",
        "{hold: it, when: {verb: create}}, {apply: a.yaml}, {absent: cm/a-copy}, {release: it}, {expect: cm/a-copy}",
        "{fault: error, when: {verb: create}}, {hold: retry, when: {verb: create, skip: 1}}, {apply: a.yaml}, \
         {absent: cm/a-copy, for: 20s}, {release: retry}, {expect: cm/a-copy}",
        "{hold: second, when: {verb: write, skip: 1}}, {apply: a.yaml}, {expect: cm/a-copy}, \
         {patch: cm/a, with: {data: {k: new}}}, {expect: cm/a-copy, cel: \"self.?data.k.orValue('') != 'new'\", for: 1s}, \
         {release: second}, {expect: cm/a-copy, to: {data: {k: new}}}",
    ] {
        let written = write(&harness, &format!("{{description: own, steps: [{steps}]}}"));
        passes(&written, explore(&harness, &written, |_| {}));
    }
}

#[test]
fn a_fault_that_fires_during_a_wait_stretches_it() {
    let harness = mirror::harness();
    let opening =
        "given: [a.yaml], mocks: {web: [{reply: {status: 503}, times: 1}, {reply: {body: late}}]}";
    let steps = "{patch: cm/a, with: {data: {get: 'http://web.mock.test/'}}}, {expect: cm/a-copy, to: {data: {get: late}}, within: 6s}";
    let written = write(
        &harness,
        &format!("{{description: late, {opening}, steps: [{steps}]}}"),
    );
    passes(&written, explore(&harness, &written, |_| {}));
}

#[test]
fn an_allow_covers_its_path_and_no_other() {
    let harness = Harness::new(tells_its_tries);
    let allowing = |path| {
        let allow = format!("{{target: cm/a, path: {path}, reason: it counts}}");
        write(
            &harness,
            &format!(
                "{{description: tries, explore: {{allow: [{allow}]}}, steps: [{{expect: cm/a}}]}}"
            ),
        )
    };
    let (right, wrong) = (allowing("data.tries"), allowing("data.other"));
    passes(&right, explore(&harness, &right, |_| {}));
    assert_eq!(
        explore(&harness, &wrong, |_| {})
            .verdict()
            .failure()
            .unwrap()
            .kind,
        FailureKind::EndState
    );
}

/// Makes the pod `a` with a condition whose parts are `first`, or `later` after a failed try.
async fn sums_up(world: World, first: [&str; 2], later: [&str; 2]) {
    let pods = Api::<Pod>::default_namespaced(world.client());
    let pod = json!({"metadata": {"name": "a"}, "spec": {"schedulerName": "none", "containers": [{"name": "c", "image": "i"}]}});
    let pod = serde_json::from_value(pod).unwrap();
    while pods.create(&Default::default(), &pod).await.is_err() && pods.get("a").await.is_err() {}
    for parts in [first, later] {
        let condition = json!({"type": "Sum", "status": "True", "reason": parts.join(","), "message": parts.join("\n")});
        let patch = Patch::Strategic(json!({"status": {"conditions": [condition]}}));
        if (pods.patch_status("a", &Default::default(), &patch).await).is_ok() {
            return;
        }
    }
}

#[test]
fn the_parts_of_a_condition_may_come_in_any_order() {
    let scenario = "{description: sum, kubelet: manual, steps: [{expect: pod/a}]}";
    let harness = Harness::new(|world| sums_up(world, ["A", "B"], ["B", "A"]));
    let written = write(&harness, scenario);
    passes(&written, explore(&harness, &written, |_| {}));

    let harness = Harness::new(|world| sums_up(world, ["B", "A"], ["B", "C"]));
    let found = explore(&harness, &write(&harness, scenario), |_| {});
    let verdict = found.verdict();
    let mismatch = &verdict.failure().unwrap().mismatches[0];
    assert_eq!(mismatch.expected, r#""B\nA""#);
}

#[test]
fn an_operator_with_its_own_randomness_needs_a_mask() {
    let harness = mirror::harness();
    let story = "description: guess, given: [a.yaml], steps: [{patch: cm/a, with: {data: {do: guess}}}, {expect: cm/a}]";
    let found = explore(&harness, &write(&harness, &format!("{{{story}}}")), |_| {});
    assert_eq!(
        found.verdict().failure().unwrap().kind,
        FailureKind::Randomness
    );

    let masked = write(
        &harness,
        &format!("{{{story}, masks: [{{pattern: 'guess([0-9]+)', as: guess}}]}}"),
    );
    passes(&masked, explore(&harness, &masked, |_| {}));
}

#[test]
fn an_unusable_replay_file_is_refused_with_the_cause() {
    let harness = mirror::harness();
    let file = tempfile::NamedTempFile::new().unwrap();
    let fault = r#"{"fault": "error", "at": "x", "nth": 1}"#;
    for (text, cause) in [
        ("steps: []".to_owned(), "not a replay file"),
        (r#"{"version": 3}"#.to_owned(), "needs a later release"),
        (
            r#"{"version": 1, "scenario": "a.yaml", "seed": 0, "faults": []}"#.to_owned(),
            "no faults",
        ),
        (
            format!(r#"{{"version": 1, "scenario": "gone.yaml", "seed": 0, "faults": [{fault}]}}"#),
            "gone.yaml is missing",
        ),
    ] {
        fs::write(&file, text).unwrap();
        let refusal = harness
            .replay(file.path(), &Options::default())
            .unwrap_err();
        assert!(refusal.contains(cause), "{refusal}");
    }
}

#[test]
fn reactions_go_on_acting_under_a_plan() {
    let harness = mirror::harness();
    let written = write(
        &harness,
        "
description: The source changes in answer to its copy, and each new check is made on the way.
reactions:
  - {to: cm/a-copy, after: 2s, patch: {metadata: {labels: {seen: x}}}}
  - to: cm/a
    cel: objects('cm').exists(c, 'seen' in c.metadata.labels)
    patch: {data: {n1: two}}
steps:
  - {fault: forbidden, when: {verb: create}, for: 3s}
  - apply: a.yaml
  - {expect: logs, contains: is forbidden, count: 1}
  - {expect: cm/a-copy, to: {data: {n1: two}}}
  - {expect: requests, inOrder: [{verb: create}, {verb: update}]}
  - {patch: cm/a, with: {data: {'a b': c}}, refused: {code: 422}}
",
    );
    passes(&written, explore(&harness, &written, |_| {}));
}

#[test]
fn a_miss_is_inconclusive_if_the_wait_for_recovery_made_a_held_request_time_out() {
    let harness = Harness::new(|world: World| async move {
        let api = kube::Api::<ConfigMap>::default_namespaced(world.client());
        let create = async |name: &str| {
            let map = serde_json::from_value(serde_json::json!({"metadata": {"name": name}}));
            api.create(&Default::default(), &map.unwrap()).await.is_ok()
        };
        let exists = async |name: &str| api.get_opt(name).await.unwrap().is_some();
        let second = std::time::Duration::from_secs(1);
        while !exists("go").await {
            tokio::time::sleep(second).await;
        }
        while !exists("a").await {
            if !create("a").await {
                create("trouble").await;
            }
        }
        while !exists("b").await {
            if tokio::time::timeout(30 * second, create("b"))
                .await
                .is_err()
            {
                create("gave-up").await;
                return;
            }
        }
        let _ = api.delete("trouble", &Default::default()).await;
    });
    let written = write(
        &harness,
        "
description: A request is held for a moment.
steps:
  - {hold: slow, when: {verb: create, resource: configmaps, name: b}}
  - apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: go}}
  - advance: 2s
  - release: slow
  - absent: cm/gave-up
",
    );
    let found = explore(&harness, &written, |_| {});
    assert!(found.findings.is_empty(), "{:?}", found.verdict());
    let mut doubts = found.inconclusive.iter().map(|(_, why)| &why.message);
    assert!(doubts.any(|why| why.contains("gave up a held request")));
}
