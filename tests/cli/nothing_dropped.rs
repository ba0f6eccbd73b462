//! What was asked for is run or refused, and what was there before is kept.

use rstest::rstest;

use crate::folder::{BINARY, Folder, PASSING, Ran};

const INSTA_SNAPSHOT: &str = "---\nsource: tests/parser.rs\nexpression: tree\n---\nmine\n";

#[test]
fn a_glob_may_name_the_shared_parts_and_the_project_file() {
    let folder = Folder::new().with("a.yaml", format!("{PASSING}include: [_part.yaml]\n"));
    folder.write("_part.yaml", "tags: [shared]");
    folder.write("understudy.yaml", "operator: none");
    folder.understudy("run _part.yaml a.yaml understudy.yaml").exits(0).ends_with("1 passed, 0 failed, 0 skipped");
}

#[test]
fn a_project_file_may_end_in_yml() {
    let folder = Folder::new().with("a.yaml", PASSING).with("understudy.yml", "operator: exit 7");
    folder.understudy("run .").exits(2).says("status 7").ends_with("0 passed, 1 failed, 0 skipped");
    folder.write("understudy.yaml", "operator: none");
    folder.understudy("run .").exits(2).says("both understudy.yaml and understudy.yml");
}

#[rstest]
#[case::on_ci("true", 1)]
#[case::elsewhere("false", 0)]
fn on_ci_a_suite_that_keeps_snapshots_needs_them_all(#[case] ci: &str, #[case] code: i32) {
    let folder = Folder::new().with("scenarios/old/a.yaml", PASSING).with("snapshots/parser.snap", INSTA_SNAPSHOT);
    let run = |path: &str| {
        Ran::from(folder.command(BINARY).args(["run", "--operator", "none", path]).env("CI", ci).output().unwrap())
    };
    run("scenarios").exits(0);
    folder.run("--snapshots update").exits(0);
    folder.write("scenarios/new/b.yaml", PASSING);
    run("scenarios/new/b.yaml").exits(code);
}

#[test]
fn a_replay_does_not_stand_in_for_another_scenario() {
    let plan =
        r#"{"version": 1, "scenario": "a.yaml", "seed": 0, "faults": [{"fault": "error", "at": "x", "nth": 1}]}"#;
    let folder = Folder::new().with("a.yaml", PASSING).with("b.yaml", PASSING).with("a.replay", plan);
    folder.run("--replay a.replay").exits(2).says("inconclusive").ends_with("0 passed, 1 failed, 0 skipped");
    folder.run("--replay a.replay b.yaml").exits(2).says("b.yaml was not run");
}

#[test]
fn a_report_replaces_only_one_of_its_own_kind() {
    let folder = Folder::new().with("scenarios/a.yaml", PASSING);
    let flags = ["junit", "json", "html", "conformance", "trace"];
    let all = flags.map(|flag| format!("--{flag} {flag}.out")).join(" ");
    folder.run(&all).exits(0);
    folder.run(&format!("{all} --snapshots update")).exits(0);
    for (flag, other) in flags.iter().zip(flags.iter().cycle().skip(1)) {
        folder.run(&format!("--{flag} {other}.out")).exits(2).says("would be overwritten");
        folder.run(&format!("--{flag} snapshots/a.snap")).exits(2).says("would be overwritten");
    }
}

#[test]
fn an_update_leaves_the_snapshot_of_another_test_alone() {
    let folder = Folder::new().with("scenarios/a.yaml", PASSING).with("snapshots/a.snap", INSTA_SNAPSHOT);
    folder.run("--snapshots update").exits(1).says("the snapshot of another test");
    assert_eq!(folder.read("snapshots/a.snap"), INSTA_SNAPSHOT);
}
