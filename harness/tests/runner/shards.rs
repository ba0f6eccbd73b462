//! Dividing the plans of a search, and joining the reports of its shards.

use std::{fs, path::PathBuf};

use rstest::rstest;
use serde_json::{Value, json};
use understudy_harness::{
    Harness,
    internal::{
        outcome::Exploration,
        report::{self, Case, CaseResult, Results, ShardSettings},
    },
};

use crate::{
    Written,
    exploring::{explore, impatient},
    write,
};

const THREE: &str = "{description: three, steps: [{expect: cm/c}]}";

/// Runs each of `total` shards, and returns the files of their reports.
fn reports(harness: &Harness, written: &Written, depth: usize, total: usize) -> Vec<PathBuf> {
    let report = |number| {
        let shard = format!("{number}/{total}").parse().unwrap();
        let found = explore(harness, written, |search| {
            search.depth = depth;
            search.shard = Some(shard);
        });
        let results = Results {
            cases: vec![Case::of(&written.scenario, || CaseResult::Explored(found))],
            shard: Some(ShardSettings {
                shard,
                depth,
                shortcuts: true,
            }),
            ..Results::default()
        };
        assert_ne!(results.exit_code(), 2, "shard {shard}");
        let file = written.folder.path().join(format!("{number}.json"));
        fs::write(&file, report::json(&results)).unwrap();
        file
    };
    (1..=total).map(report).collect()
}

#[rstest]
#[case::depth_1(1, 4, 0)]
#[case::depth_2(2, 4, 1)]
#[case::more_shards_than_plans(1, 16, 0)]
fn shards_together_cover_exactly_the_plans_of_one_run(
    #[case] depth: usize,
    #[case] total: usize,
    #[case] exit_code: u8,
) {
    let harness = Harness::new(impatient);
    let written = write(&harness, THREE);
    let whole = explore(&harness, &written, |search| search.depth = depth);
    let files = reports(&harness, &written, depth, total);
    let merged = report::merge(&files);
    assert_eq!(merged.exit_code(), exit_code, "{:?}", merged.problems);

    let found = merged.cases[0].exploration().unwrap();
    assert_eq!(
        (&found.coverage, found.coverage.len()),
        (&whole.coverage, depth)
    );
    assert_eq!(found.by_fault, whole.by_fault);
    let failed = |found: &Exploration| Vec::from_iter(found.findings.iter().map(|one| one.plans));
    assert_eq!(failed(found), failed(&whole));
    assert_eq!(found.baseline.notes, whole.baseline.notes);
    for file in files {
        let shard: Value = fs::read_to_string(file).unwrap().parse().unwrap();
        let plans = shard["scenarios"][0]["exploration"]["plans"]
            .as_u64()
            .unwrap();
        assert!(plans < whole.plans as u64);
    }
}

#[test]
fn shards_that_are_missing_doubled_or_of_another_search_are_refused() {
    let harness = Harness::new(impatient);
    let written = write(&harness, THREE);
    let files = reports(&harness, &written, 1, 2);
    let refuses = |files: &[PathBuf], why: &str| {
        let merged = report::merge(files);
        assert_eq!((merged.exit_code(), merged.cases.len()), (2, 0), "{why}");
        assert!(
            merged.problems[0].message.contains(why),
            "{:?}",
            merged.problems
        );
    };
    refuses(&files[..1], "no report of shard 2/2");
    refuses(
        &[&files[..], &files[1..]].concat(),
        "holds shard 2/2, and so does",
    );
    refuses(&["gone.json".into()], "gone.json cannot be read");

    let second: Value = fs::read_to_string(&files[1]).unwrap().parse().unwrap();
    let depth = "/scenarios/0/exploration/coverage/0";
    for (pointer, value, why) in [
        ("/shard", json!(null), "is not the report of a shard"),
        ("/shard/number", json!(3), "shard 3 of only 2"),
        ("/shard/total", json!(3), "the number of shards"),
        ("/shard/depth", json!(2), "`--depth`"),
        ("/shard/release", json!("9"), "the release"),
        ("/shard/scenarios/0", json!("0"), "the files of"),
        ("/seed", json!(1), "`--seed`"),
        ("/scenarios", json!([]), "the scenarios"),
        ("/problems", json!([{"message": "no CRD"}]), "no CRD"),
        (&format!("{depth}/drawn"), json!(1), "other plans"),
        (&format!("{depth}/digest"), json!(1), "other plans"),
    ] {
        let mut changed = second.clone();
        *changed.pointer_mut(pointer).unwrap() = value;
        fs::write(&files[1], changed.to_string()).unwrap();
        refuses(&files, why);
    }
}
