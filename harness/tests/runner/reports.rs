//! The report files of a [`Harness`].

use std::{
    fs,
    panic::{AssertUnwindSafe, catch_unwind},
};

use serde_json::{Value, json};
use understudy_harness::Harness;

const PASSES: &str = "{description: Passes., steps: [{expect: namespace/default}]}";

fn panic_of(test: impl FnOnce()) -> String {
    let panic = catch_unwind(AssertUnwindSafe(test)).unwrap_err();
    *panic.downcast::<String>().unwrap()
}

#[test]
fn tests_share_the_reports_whether_they_pass_fail_or_are_refused() {
    let folder = tempfile::tempdir().unwrap();
    let at = |name: &str| folder.path().join(name);
    fs::write(at("a.yaml"), PASSES).unwrap();
    fs::write(
        at("b.yaml"),
        "{description: Fails., steps: [{expect: cm/a}]}",
    )
    .unwrap();
    fs::write(at("c.yaml"), "{description: Refused., stepz: []}").unwrap();
    let harness = || {
        Harness::without_operator()
            .html(at("out/r.html"))
            .junit(at("out/r.xml"))
            .json(at("out/r.json"))
    };
    panic_of(|| harness().assert(at("b.yaml")));
    harness().assert(at("a.yaml"));
    panic_of(|| harness().assert(at("c.yaml")));

    let read = |name| fs::read_to_string(at(name)).unwrap();
    let report: Value = serde_json::from_str(&read("out/r.json")).unwrap();
    let statuses = [0, 1].map(|index| report["scenarios"][index]["status"].clone());
    assert_eq!(statuses, [json!("passed"), json!("failed")]);
    assert!(report["problems"].to_string().contains("stepz"));
    assert!(read("out/r.html").contains("<title>Understudy: 1 passed, 1 failed"));
    let xml = read("out/r.xml");
    assert!(xml.contains("<failure") && xml.contains("<error"), "{xml}");
}

#[test]
fn a_report_overwrites_no_other_file() {
    let folder = tempfile::tempdir().unwrap();
    let (scenario, report) = (folder.path().join("a.yaml"), folder.path().join("report"));
    fs::write(&scenario, PASSES).unwrap();

    let message = panic_of(|| {
        Harness::without_operator()
            .json(&scenario)
            .assert(&scenario)
    });
    assert!(message.contains("would be overwritten"), "{message}");
    assert_eq!(fs::read_to_string(&scenario).unwrap(), PASSES);

    let twice = Harness::without_operator().json(&report).html(&report);
    let message = panic_of(|| twice.assert(&scenario));
    assert!(message.contains("named for two reports"), "{message}");
}
