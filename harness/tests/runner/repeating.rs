//! A run is a function of its scenario and its seed.

use std::collections::BTreeSet;

use understudy_harness::internal::options::SnapshotMode;

use crate::{Written, mirror, write};

/// Five objects that are reconciled at once, and a crash in the middle.
fn crowd() -> Written {
    let source = |name| {
        format!(
            "{{apiVersion: v1, kind: ConfigMap, metadata: {{name: {name}, labels: {{source: x}}}}}}"
        )
    };
    let sources = ["a", "b", "c", "d", "e"].map(source).join(", ");
    let crash = "{fault: crash, when: {verb: create, skip: 2}}";
    let steps = format!("{{stop: operator}}, {crash}, {{apply: [{sources}]}}, {{start: operator}}");
    write(
        &mirror::harness(),
        &format!("{{description: crowd, steps: [{steps}, {{expect: cm, count: 10}}]}}"),
    )
}

#[test]
fn one_seed_gives_one_trace() {
    let (harness, written) = (mirror::harness(), crowd());
    for seed in [0, 7] {
        let trace = |_| {
            written
                .run(&harness, |options| {
                    (options.seed, options.trace) = (seed, true)
                })
                .trace
        };
        let traces: BTreeSet<_> = (0..5).map(trace).collect();
        assert_eq!(traces.len(), 1);
        assert!(traces.first().unwrap().contains(r#""fault":"crash""#));
    }
}

#[test]
fn other_seeds_give_other_orders_and_the_same_state() {
    let (harness, written) = (mirror::harness(), crowd());
    written.run(&harness, |options| options.snapshots = SnapshotMode::Update);
    let order = |seed| {
        let outcome = written.run(&harness, |options| {
            (options.seed, options.snapshots) = (seed, SnapshotMode::Check)
        });
        assert_eq!(outcome.verdict.word(), "passed");
        outcome
            .timeline
            .into_iter()
            .map(|entry| entry.text)
            .collect::<Vec<_>>()
    };
    assert!((0..8).map(order).collect::<BTreeSet<_>>().len() > 4);
}

#[test]
fn an_operator_with_its_own_randomness_is_told_so() {
    let harness = mirror::harness();
    let steps = "[{patch: cm/a, with: {data: {do: guess}}}, {expect: cm/a-copy}]";
    let written = write(
        &harness,
        &format!("{{description: guess, given: [a.yaml], steps: {steps}}}"),
    );
    let notes = written
        .run(&harness, |options| options.trace = true)
        .notes
        .join("\n");
    assert!(
        notes.contains("brings its own randomness") && notes.contains("request.data.do"),
        "{notes}"
    );
}
