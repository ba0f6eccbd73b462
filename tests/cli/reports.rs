//! What a failure looks like in each report, and that others' text stays text there.

use quick_xml::{Reader, events::Event};
use rstest::rstest;
use serde_json::{Value, json};

use crate::folder::{BINARY, Folder, PASSING, Ran, failing};

fn suite() -> Folder {
    Folder::new()
        .with(
            "scenarios/flow/a.yaml",
            format!("{PASSING}tags: [R10, R2]\n"),
        )
        .with(
            "scenarios/flow/b.yaml",
            format!("{}tags: [R2]\n", failing()),
        )
        .with(
            "scenarios/other/c.yaml",
            format!("{PASSING}tags: [D1]\nkubelet: real\n"),
        )
}

/// The names of the elements of a well-formed document.
fn elements(xml: &str) -> Vec<String> {
    let (mut reader, mut names) = (Reader::from_str(xml), Vec::new());
    loop {
        match reader.read_event().unwrap() {
            Event::Start(tag) | Event::Empty(tag) => {
                names.push(String::from_utf8_lossy(tag.name().as_ref()).into())
            }
            Event::Eof => return names,
            _ => {}
        }
    }
}

#[test]
fn a_failure_explains_itself() {
    let ran = Folder::new()
        .with("a.yaml", failing())
        .run("a.yaml --seed 3")
        .exits(1);
    let assigned = ["uid:", "resourceVersion:"];
    let lines = ran
        .stdout
        .lines()
        .skip(2)
        .filter(|line| !assigned.iter().any(|key| line.contains(key)));
    insta::assert_snapshot!(lines.collect::<Vec<_>>().join("\n"), @r#"
    ---- a.yaml ----
    # A config map is there.

    error: configmap/a does not match after 10s
     --> a.yaml:5:5
      |
    5 |   - expect: configmap/a
      |     ^^^^^^^^^^^^^^^^^^^
    6 |     to: {data: {colour: blue}}
      |                 ^^^^^^^^^^^^ found "red"
      |
      = note: step 1 of 1, expect: configmap/a

      differences in configmap/a
      | data.colour
      |   expected: "blue"
      |   actual:   "red"

      configmap/a
      | apiVersion: v1
      | data:
      |   colour: red
      | kind: ConfigMap
      | metadata:
      |   creationTimestamp: "2026-01-01T00:00:00Z"
      |   name: a
      |   namespace: default

      last writes
      |     0ms scenario create configmap/a
      |     0ms step 1   expect: configmap/a

      repeat with understudy run --operator none --seed 3 a.yaml

    0 passed, 1 failed, 0 skipped
    "#);
}

#[rstest]
#[case::name("{expect: cm/b}", "configmap/a, the nearest")]
#[case::key("{expect: cm/a, to: {data: {color: red}}}", "did you mean `colour`?")]
#[case::key_in_cel(
    "{expect: cm/a, cel: self.data.color == 'red'}",
    "did you mean `colour`?"
)]
#[case::quotes_where_no_schema_tells(
    "apply: {apiVersion: apps/v1, kind: ControllerRevision, metadata: {name: r}, revision: 1, data: {ready: 'True'}}
  - {expect: controllerrevision/r, to: {data: {ready: True}}}",
    "in quotes: \"True\""
)]
#[case::long_object(
    "{expect: pod/p, to: {status: {phase: Failed}}}",
    "pod/p (in part)\n  | status:"
)]
fn a_failure_points_at_the_slip(#[case] step: &str, #[case] hint: &str) {
    let pod = "{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {containers: [{name: c, image: a}]}}";
    Folder::new()
        .with("a.yaml", format!("{PASSING}  - apply: {pod}\n  - {step}\n"))
        .run("a.yaml")
        .exits(1)
        .says(hint);
}

#[test]
fn junit_has_a_case_for_each_scenario() {
    let folder = suite();
    folder.run("--junit out/junit.xml").exits(1);
    let xml = folder.read("out/junit.xml");
    let mut elements = elements(&xml);
    elements.retain(|name| !name.starts_with("propert"));
    assert_eq!(
        elements.join(" "),
        "testsuites testsuite testcase testcase failure testsuite testcase skipped"
    );
    assert!(xml.contains("scenarios/flow/b.yaml:5:"), "{xml}");
}

#[test]
fn json_has_the_failure_as_data() {
    let folder = suite();
    // The second run finds the first one's report among the scenarios.
    folder.run("--json scenarios/out.json").exits(1);
    folder.run("--json scenarios/out.json").exits(1);
    let report: Value = serde_json::from_str(&folder.read("scenarios/out.json")).unwrap();
    assert_eq!(
        [&report["passed"], &report["failed"], &report["skipped"]],
        [1, 1, 1]
    );
    let failure = &report["scenarios"][1]["failure"];
    assert_eq!(
        (&failure["file"], &failure["step"]),
        (&json!("scenarios/flow/b.yaml"), &json!(1))
    );
    assert_eq!(
        failure["differences"],
        json!([{"path": "data.colour", "expected": "\"blue\"", "actual": "\"red\""}])
    );
}

#[test]
fn the_conformance_table_is_by_flow_and_id() {
    let folder = suite();
    folder.run("--conformance table.md").exits(1);
    insta::assert_snapshot!(folder.read("table.md"), @r"
    | Flow | Id | Result | Scenarios |
    |---|---|---|---|
    | flow | R2 | failed | a, b |
    | flow | R10 | passed | a |
    | other | D1 | skipped | c |
    ");
}

#[test]
fn a_refused_file_reaches_every_report() {
    let folder = Folder::new().with("a.yaml", format!("{PASSING}setps: []\n"));
    folder
        .run("a.yaml --github --junit j --json o --html h")
        .exits(2)
        .says("::error file=a.yaml,line=7,col=1,");
    for report in ["j", "o", "h"] {
        assert!(
            folder.read(report).contains("unknown key `setps`"),
            "{report}"
        );
    }
}

#[test]
fn annotations_and_colour_follow_the_environment() {
    let folder = suite();
    let with = |variables: &[&str]| {
        let variables = variables.iter().map(|name| (name, "true"));
        Ran::from(
            folder
                .command(BINARY)
                .args(["run", "--operator", "none"])
                .envs(variables)
                .output()
                .unwrap(),
        )
    };
    with(&[]).never_says("::error").never_says("\x1b");
    with(&["GITHUB_ACTIONS"])
        .says("\n::error file=scenarios/flow/b.yaml,line=")
        .ends_with("1 passed, 1 failed, 1 skipped");
    with(&["CLICOLOR_FORCE"]).says("\x1b[");
    with(&["CLICOLOR_FORCE", "NO_COLOR"]).never_says("\x1b");
}

#[test]
fn object_text_stays_text() {
    let text = r#""</pre><img src=x onerror=alert(1)>]]>\e[2J\0\n::warning::x""#;
    let scenario = failing()
        .replace("A config map is there.", text)
        .replace("colour: red", &format!("colour: {text}"));
    let steps = format!(
        "steps:\n  - {{patch: cm/a, with: {{data: {{more: {text}}}}}, description: {text}}}\n"
    );
    let folder = Folder::new().with(
        "<img>.yaml",
        scenario.replace("steps:\n", &steps) + &format!("tags: [{text}]\n"),
    );
    let arguments = [
        "run",
        ".",
        "--operator",
        "none",
        "--github",
        "--junit",
        "j",
        "--html",
        "h",
    ];
    let ran = Ran::from(
        folder
            .command(BINARY)
            .args(arguments)
            .env("CLICOLOR_FORCE", "1")
            .output()
            .unwrap(),
    )
    .exits(1);
    assert!(
        !ran.text
            .lines()
            .any(|line| line.trim_start().starts_with("::warning")),
        "{}",
        ran.text
    );
    ran.says("<img src=x")
        .never_says("\x1b[2J")
        .never_says("\0");

    let (xml, html) = (folder.read("j"), folder.read("h"));
    assert!(
        !elements(&xml).contains(&"img".into()) && !xml.contains(['\x1b', '\0']),
        "{xml}"
    );
    assert!(
        html.contains("&lt;img src=x") && !html.contains("<img") && !html.contains(['\x1b', '\0']),
        "{html}"
    );
}

#[test]
fn the_page_shows_each_write_with_its_diff_and_loads_nothing() {
    let steps = "steps:\n  - {patch: cm/a, with: {data: {colour: green}}}\n";
    let folder = Folder::new().with("a.yaml", failing().replace("steps:\n", steps));
    folder.run("a.yaml --html page.html").exits(1);
    let page = folder.read("page.html");
    for part in [
        "<del>-  colour: red</del>",
        "<ins>+  colour: green</ins>",
        "step failing",
    ] {
        assert!(page.contains(part), "{part} is not in:\n{page}");
    }
    assert!(
        ["src=", "href=", "url(", "@import"]
            .iter()
            .all(|reference| !page.contains(reference))
    );
}

#[test]
fn a_message_is_no_command_to_a_ci_system() {
    let folder = Folder::new().with(
        "a.yaml",
        format!("{PASSING}\"a\\n::warning::b ##[error]c ##vso[d]\": 1\n"),
    );
    let ran = folder
        .run("a.yaml")
        .exits(2)
        .says("unknown key")
        .never_says("##[")
        .never_says("##vso[");
    assert!(
        !ran.text
            .lines()
            .any(|line| line.trim_start().starts_with("::")),
        "{}",
        ran.text
    );
}

#[test]
fn the_repeat_skips_snapshots_if_the_run_did() {
    Folder::new()
        .with("a.yaml", failing())
        .run("a.yaml --snapshots skip")
        .exits(1)
        .says("--snapshots skip a.yaml");
}
