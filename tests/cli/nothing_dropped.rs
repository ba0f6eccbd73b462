//! What was asked for is run or refused, and what was there before is kept.

use rstest::rstest;

use crate::folder::{BINARY, Folder, PASSING, Ran, failing};

const INSTA_SNAPSHOT: &str = "---\nsource: tests/parser.rs\nexpression: tree\n---\nmine\n";

#[test]
fn a_glob_may_name_the_shared_parts_and_the_project_file() {
    let folder = Folder::new().with("a.yaml", format!("{PASSING}include: [_part.yaml]\n"));
    folder.write("_part.yaml", "tags: [shared]");
    folder.write("understudy.yaml", "operator: none");
    folder
        .understudy("run _part.yaml a.yaml understudy.yaml")
        .exits(0)
        .ends_with("1 passed, 0 failed, 0 skipped");
}

#[test]
fn a_project_file_may_end_in_yml() {
    let folder = Folder::new()
        .with("a.yaml", PASSING)
        .with("understudy.yml", "operator: exit 7");
    folder
        .understudy("run .")
        .exits(2)
        .says("status 7")
        .ends_with("0 passed, 1 failed, 0 skipped");
    folder.write("understudy.yaml", "operator: none");
    folder
        .understudy("run .")
        .exits(2)
        .says("both understudy.yaml and understudy.yml");
}

#[test]
fn a_scenario_with_the_name_of_a_project_file_is_run() {
    let folder = Folder::new()
        .with("scenarios/a.yaml", PASSING)
        .with("scenarios/b/understudy.yml", failing());
    folder.write("scenarios/c/understudy.yml", "operator: none");
    folder
        .run("")
        .exits(1)
        .ends_with("1 passed, 1 failed, 0 skipped");
}

#[test]
fn a_named_folder_without_a_scenario_is_refused() {
    let folder = Folder::new().with("a.yaml", format!("{PASSING}include: [parts/_part.yaml]\n"));
    folder.write("parts/_part.yaml", "tags: [shared]");
    folder.write("other/b.yaml.txt", PASSING);
    folder.run("a.yaml --snapshots update").exits(0);
    folder.run("a.yaml parts snapshots").exits(0);
    folder
        .run("a.yaml other")
        .exits(2)
        .says("there is no scenario in other");
}

#[rstest]
#[case::on_ci("true", 1)]
#[case::elsewhere("false", 0)]
fn on_ci_a_suite_that_keeps_snapshots_needs_them_all(#[case] ci: &str, #[case] code: i32) {
    let folder = Folder::new()
        .with("scenarios/old/a.yaml", PASSING)
        .with("snapshots/parser.snap", INSTA_SNAPSHOT);
    let run = |path: &str| {
        Ran::from(
            folder
                .command(BINARY)
                .args(["run", "--operator", "none", path])
                .env("CI", ci)
                .output()
                .unwrap(),
        )
    };
    run("scenarios").exits(0);
    folder.run("--snapshots update").exits(0);
    folder.write("scenarios/new/b.yaml", PASSING);
    run("scenarios/new/b.yaml").exits(code);
}

#[test]
fn a_replay_does_not_stand_in_for_another_scenario() {
    let plan = r#"{"version": 1, "scenario": "a.yaml", "seed": 0, "faults": [{"fault": "error", "at": "x", "nth": 1}]}"#;
    let folder = Folder::new()
        .with("a.yaml", PASSING)
        .with("b.yaml", PASSING)
        .with("a.replay", plan);
    folder
        .run("--replay a.replay")
        .exits(2)
        .says("inconclusive")
        .ends_with("0 passed, 1 failed, 0 skipped");
    folder
        .run("--replay a.replay b.yaml")
        .exits(2)
        .says("b.yaml was not run");
}

#[test]
fn a_report_replaces_only_one_of_its_own_kind() {
    let folder = Folder::new().with("scenarios/a.yaml", PASSING);
    let flags = ["junit", "json", "html", "conformance", "trace"];
    let all = flags.map(|flag| format!("--{flag} {flag}.out")).join(" ");
    folder.run(&all).exits(0);
    folder.run(&format!("{all} --snapshots update")).exits(0);
    for (flag, other) in flags.iter().zip(flags.iter().cycle().skip(1)) {
        folder
            .run(&format!("--{flag} {other}.out"))
            .exits(2)
            .says("would be overwritten");
        folder
            .run(&format!("--{flag} snapshots/a.snap"))
            .exits(2)
            .says("would be overwritten");
    }
}

#[test]
fn a_report_to_standard_output_is_added_to_its_log() {
    let folder = Folder::new()
        .with("scenarios/a.yaml", PASSING)
        .with("log", "earlier\n");
    let log = std::fs::File::options()
        .append(true)
        .open(folder.path("log"))
        .unwrap();
    let arguments = ["run", "--operator", "none", "--junit", "/dev/stdout"];
    Ran::from(
        folder
            .command(BINARY)
            .args(arguments)
            .stdout(log)
            .output()
            .unwrap(),
    )
    .exits(0);
    let log = folder.read("log");
    assert!(
        log.starts_with("earlier\n") && log.contains("<testsuite") && log.contains("1 passed"),
        "{log}"
    );
}

#[test]
fn an_update_leaves_the_snapshot_of_another_test_alone() {
    for other in [INSTA_SNAPSHOT, "exports[`renders`] = `<p/>`;\n"] {
        let folder = Folder::new()
            .with("scenarios/a.yaml", PASSING)
            .with("snapshots/a.snap", other);
        folder
            .run("--snapshots update")
            .exits(1)
            .says("the snapshot of another test");
        assert_eq!(folder.read("snapshots/a.snap"), other);
    }
}
