//! What snapshots hold, when they are compared, and what must never reach them.

use std::fs;

use understudy_harness::{
    Harness,
    internal::{
        options::SnapshotMode::{self, Check, Update},
        report::CaseResult,
    },
};

use crate::{Written, mirror, write};

const STORY: &str = "
description: A story with all that snapshots mask or leave out.
given:
  - a.yaml
  - {apiVersion: v1, kind: Secret, metadata: {name: token}, stringData: {pin: '12'}}
  - {apiVersion: v1, kind: Pod, metadata: {generateName: web-}, spec: {containers: [{name: c, image: 'web:1'}]}}
steps:
  - snapshot: before
  - fault: error
    when: {verb: update}
  - patch: cm/a
    with: {data: {tick: '', tally: word}}
  - expect: cm/a-copy
    to: {data: {tally: word}}
";

fn run(written: &Written, harness: &Harness, mode: SnapshotMode, seed: u64) -> String {
    written.report(CaseResult::Plain(written.run(harness, |options| {
        (options.snapshots, options.seed) = (mode, seed)
    })))
}

#[test]
fn a_snapshot_has_the_writes_and_the_masked_objects() {
    let harness = mirror::harness();
    let written = write(&harness, STORY);
    run(&written, &harness, Update, 0);
    let read =
        |name| fs::read_to_string(written.folder.path().join("snapshots").join(name)).unwrap();
    assert!(!read("case@before.snap").contains("tally"));
    insta::assert_snapshot!(
        "story",
        read("case.snap")
            .strip_prefix("---\nsource: case.yaml\n---\n")
            .unwrap()
    );
}

#[test]
fn the_writes_are_compared_under_the_default_seed_alone() {
    let harness = mirror::harness();
    let written = write(&harness, STORY);
    assert!(run(&written, &harness, Check, 0).contains("does not exist"));
    run(&written, &harness, Update, 0);
    let path = written.folder.path().join("snapshots/case.snap");
    let accepted = fs::read_to_string(&path).unwrap();

    fs::write(
        &path,
        accepted.replace("create configmap", "invent configmap"),
    )
    .unwrap();
    assert!(run(&written, &harness, Check, 0).contains("-  invent configmap/a-copy"));
    assert_eq!(
        fs::read_to_string(path.with_extension("snap.new")).unwrap(),
        accepted
    );
    (1..6).for_each(|seed| assert!(run(&written, &harness, Check, seed).starts_with("PASS")));

    fs::write(&path, accepted.replace("ready: true", "ready: false")).unwrap();
    assert!(run(&written, &harness, Check, 1).contains("+    ready: true"));
}

#[test]
fn no_secret_or_credential_reaches_a_snapshot_a_trace_or_a_report() {
    let harness = mirror::harness();
    let written = write(
        &harness,
        "
description: The operator copies a password, logs it, and uses a signed URL.
given: [a.yaml, secret.yaml, signed.yaml]
mocks: {web: [{reply: {status: 403}}]}
steps:
  - patch: cm/a
    with: {data: {leak: token}}
  - snapshot: leaked
  - expect: cm/a-copy
    cel: self.data.leak == 'other'
",
    );
    let outcome = written.run(&harness, |options| {
        (options.snapshots, options.trace) = (Update, true)
    });
    let snapshot =
        fs::read_to_string(written.folder.path().join("snapshots/case@leaked.snap")).unwrap();
    let diffs: String = outcome.timeline.iter().map(|entry| entry.diff()).collect();
    for text in [
        snapshot,
        diffs,
        outcome.trace.clone(),
        written.report(CaseResult::Plain(outcome)),
    ] {
        assert!(text.contains("<secret>"), "{text}");
        for secret in ["correct-horse", "Y29ycmVjdC1ob3JzZQ", "hunter2", "5ec2e7"] {
            assert!(!text.contains(secret), "{secret} is in {text}");
        }
    }
}

#[test]
fn a_value_is_masked_in_the_trace_before_a_secret_holds_it() {
    let harness = Harness::without_operator();
    let written = write(
        &harness,
        "
description: The copy is written first.
steps:
  - apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {a: \"${'CANA' + 'RY-123'}\"}}
  - apply: {apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {a: \"${'CANA' + 'RY-123'}\"}}
  - expect: secret/a
",
    );
    let trace = written.run(&harness, |options| options.trace = true).trace;
    assert!(
        trace.contains("<secret>") && !trace.contains("CANARY"),
        "{trace}"
    );
}

#[test]
fn quoted_lines_hold_no_value_of_a_secret() {
    let harness = Harness::without_operator();
    for rest in [
        "given: [{apiVersion: v1, kind: Secret, metadata: {name: a}, data: {a: CANARY-1}}]\nsteps: [{absent: cm/a}]",
        "given: [secret.yaml]\nsteps: [{expect: secret/token, cel: self.type == 'correct-horse'}]",
    ] {
        let written = write(&harness, &format!("description: It fails.\n{rest}"));
        let report = written.report(CaseResult::Plain(written.run(&harness, |_| {})));
        assert!(
            report.contains("<secret>") && !report.contains("CANARY") && !report.contains("horse"),
            "{report}"
        );
    }
}
