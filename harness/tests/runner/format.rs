//! Every key and step of the scenario format, in passing and in failing use.
//!
//! A file in `cases/` holds scenarios between lines of `---`. Each must pass, unless it has
//! `x-fails`, `x-refused` or `x-skipped`: a list of texts that its report must hold. `x-notes` lists
//! all of its notes but that about its snapshot.

use rstest::rstest;
use understudy_harness::{internal::report::CaseResult, manifests};

use crate::{mirror, write};

#[rstest]
fn each_case_ends_as_it_says(
    #[values(
        "given",
        "writes",
        "matching",
        "expectations",
        "invariants",
        "faults",
        "operator",
        "services",
        "pods",
        "refusals",
        "traffic",
        "reactions"
    )]
    topic: &str,
) {
    let (harness, mut wrong) = (mirror::harness(), Vec::new());
    for text in std::fs::read_to_string(format!("tests/runner/cases/{topic}.yaml"))
        .unwrap()
        .split("\n---\n")
    {
        let (keys, written) = (manifests(text).unwrap().remove(0), write(&harness, text));
        let endings = [
            ("x-fails", "failed"),
            ("x-refused", "refused"),
            ("x-skipped", "skipped"),
        ];
        let (key, ending) = endings
            .into_iter()
            .find(|(key, _)| !keys[key].is_null())
            .unwrap_or(("", "passed"));
        let outcome = written.run(&harness, |_| {});
        if let Some(notes) = keys["x-notes"].as_array() {
            let own = outcome.notes.iter().filter(|it| !it.contains("snapshot"));
            assert_eq!(*notes, own.map(String::as_str).collect::<Vec<_>>());
        }
        let (word, report) = (
            outcome.verdict.word(),
            written.report(CaseResult::Plain(outcome)),
        );
        let texts = keys[key]
            .as_array()
            .into_iter()
            .flatten()
            .map(|text| text.as_str().unwrap());
        let missing: Vec<_> = texts.filter(|text| !report.contains(text)).collect();
        if word != ending || !missing.is_empty() {
            wrong.push(format!(
                "{}\nshould have {ending}; the report lacks {missing:?}\n{report}",
                keys["description"]
            ));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n\n"));
}

#[test]
#[ignore = "waits ten seconds; ci/repeat runs it"]
fn an_operator_that_never_waits_fails() {
    let harness = mirror::harness();
    let steps = "[{patch: cm/a, with: {data: {do: spin}}}, {expect: cm/a}]";
    let written = write(
        &harness,
        &format!("{{description: spin, given: [a.yaml], steps: {steps}}}"),
    );
    let report = written.report(CaseResult::Plain(written.run(&harness, |_| {})));
    assert!(report.contains("never comes to rest"), "{report}");
}
