//! `cases`: one file as several scenarios.

use std::{fs, num::NonZeroUsize, path::PathBuf, sync::Arc};

use tempfile::TempDir;
use understudy_harness::internal::{
    options::{Options, Search, SnapshotMode},
    scenario::{Problem, Scenario},
    suite::{Selection, orphans},
};

use crate::mirror;

const SIZES: &str = r#"
description: A ${case.word} source is copied.
tags: [all, "${case.word}"]
cases:
  small: {word: few, n: 1, data: {a: "1"}, more: []}
  1.10: {word: many, n: 2, data: {a: "1", b: "2"}, more: [{apply: _secret.yaml}, {snapshot: mid}]}
include: [_shared.yaml]
always: ["size(objects('secrets')) < case.n"]
given:
  - apiVersion: v1
    kind: ConfigMap
    metadata: {name: "${case.word}", labels: {source: x}, annotations: {raw: "${HOME} $${case.n} ${case.n + 1}"}}
    data: ${case.data}
steps:
  - ${case.more}
  - expect: cm/${case.word}-copy
    to: {data: {stamp: "${case.word}"}}
    cel: size(self.data) == case.n + 1
  - {expect: secrets, count: "${case.n - 1}"}
  - expect: cm/${case.word}
    to: {metadata: {annotations: {raw: "$${HOME} $${case.n} ${case.n + size(objects('cm')) - 1}"}}}
"#;

fn folder(scenario: &str) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in [
        ("a.yaml", scenario),
        ("_shared.yaml", "settings: {stamp: '${case.word}'}"),
        ("_cases.yaml", "cases: {a: {}}"),
        (
            "_secret.yaml",
            "{apiVersion: v1, kind: Secret, metadata: {name: s}}",
        ),
    ] {
        fs::write(folder.path().join(name), text).unwrap();
    }
    folder
}

fn load(folder: &TempDir, paths: &[&str]) -> Result<Vec<Arc<Scenario>>, Vec<Problem>> {
    let selection = Selection {
        paths: paths.iter().map(|path| folder.path().join(path)).collect(),
        ..Selection::default()
    };
    selection.load(&mirror::harness().loader(), NonZeroUsize::MIN)
}

fn names(paths: impl IntoIterator<Item = PathBuf>) -> Vec<String> {
    let name = |path: PathBuf| path.file_name().unwrap().to_str().unwrap().to_owned();
    paths.into_iter().map(name).collect()
}

#[test]
fn each_case_is_a_scenario_with_snapshots_of_its_own() {
    let folder = folder(SIZES);
    let scenarios = load(&folder, &[""]).unwrap();
    assert_eq!(scenarios[1].description, "A many source is copied.");
    assert_eq!(scenarios[1].tags, ["all", "many"]);
    let mut options = Options::default();
    options.snapshots = SnapshotMode::Update;
    let snapshots = scenarios.iter().flat_map(|scenario| {
        let outcome = mirror::harness().run(scenario, &options);
        assert_eq!(outcome.verdict.word(), "passed", "{:?}", outcome.verdict);
        outcome.snapshots
    });
    assert_eq!(
        names(snapshots),
        ["a@small.snap", "a@1.10@mid.snap", "a@1.10.snap"]
    );

    let paths = [folder.path().to_owned()];
    assert_eq!(names(orphans(&paths, &[])), [""; 0]);
    fs::write(folder.path().join("a.yaml"), SIZES.replace("small", "tiny")).unwrap();
    assert_eq!(names(orphans(&paths, &[])), ["a@small.snap"]);
}

#[test]
fn a_case_is_chosen_by_its_name_and_runs_once() {
    let folder = folder(SIZES);
    let ids = |paths: &[&str]| names(load(&folder, paths).unwrap().iter().map(|it| it.id()));
    assert_eq!(ids(&["a.yaml#1.10"]), ["a.yaml#1.10"]);
    assert_eq!(ids(&["a.yaml#1.10", ""]), ["a.yaml#1.10", "a.yaml#small"]);
    let problems = load(&folder, &["a.yaml#smal"]).unwrap_err();
    assert_eq!(problems[0].help.as_deref(), Some("did you mean `small`?"));
}

#[test]
fn a_saved_plan_names_its_case() {
    let folder = folder(
        "
description: One of the cases forbids a second try.
cases: {lenient: {tries: 9}, strict: {tries: 1}}
never: [{verb: create, skip: '${case.tries}'}]
steps: [{apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: a, labels: {source: x}}}}]
",
    );
    let harness = mirror::harness();
    let search = Search {
        replays: folder.path().join("replays"),
        ..Search::default()
    };
    let strict = &load(&folder, &["a.yaml#strict"]).unwrap()[0];
    let found = harness.search(strict, &Options::default(), &search);
    let file = found.findings[0].replay.as_ref().unwrap();
    let (scenario, outcome) = harness.replay(file, &Options::default()).unwrap();
    assert_eq!(scenario.id(), strict.id());
    assert_eq!(outcome.verdict.word(), "failed");
}

#[test]
fn faulty_cases_are_refused_at_their_place() {
    let steps = "steps: [{absent: 'cm/${case.a}'}]";
    for (cases, rest, line, says) in [
        ("{}", steps, 2, "there is no case here"),
        ("[a]", steps, 2, "there is no case here"),
        ("{a/b: {a: x}}", steps, 2, "becomes a file name"),
        ("{x: 1}", steps, 2, "a map of variables"),
        ("{x: {a-b: x}}", steps, 2, "CEL cannot read `case.a-b`"),
        ("{x: {a: x, b: x}}", steps, 2, "nothing reads `b`"),
        ("{x: {a: x, case: x}}", steps, 2, "nothing reads `case`"),
        ("{x: {a: x}, z: {}}", steps, 3, "`a` (in the case `z`)"),
        ("{x: {a: x}, z: {a: B}}", steps, 3, "(in the case `z`)"),
        ("{x: {}, z: {}}", "steps: [{absent: pds}]", 3, "`pds`"),
        ("{x: {}}", "always: [has(case.b)]", 3, "unknown field `b`"),
        ("{x: {}}", "include: _cases.yaml", 1, "an included file"),
        ("{x: {}}", "settings: {a: '${case.a +}'}", 3, "as the file"),
        (
            "{x: {to: {spec: {nodename: a}}}}",
            "steps: [{expect: pods, to: '${case.to}'}]",
            2,
            "`spec.nodename`",
        ),
    ] {
        let folder = folder(&format!("description: x\ncases: {cases}\n{rest}"));
        let problems = load(&folder, &[""]).unwrap_err();
        assert!(
            matches!(&problems[..], [one] if one.at.line() == line && one.message.contains(says)),
            "{cases} {rest}: {problems:?}"
        );
    }
}
