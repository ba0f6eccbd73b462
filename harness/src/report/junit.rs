//! JUnit XML: a suite for each flow, a test case for each scenario.

use std::collections::BTreeMap;

use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use super::{Case, Results, details, one_line, plain, printable};
use crate::{model::outcome::Verdict, scenario::Problem};

/// The results as JUnit XML. A refused file is an `error`.
pub fn junit(results: &Results) -> Result<String, String> {
    let mut flows: BTreeMap<String, Vec<TestCase>> = BTreeMap::new();
    for case in &results.cases {
        flows.entry(case.flow()).or_default().push(test_case(case));
    }
    for problem in &results.problems {
        flows
            .entry("refused".into())
            .or_default()
            .push(refused(problem));
    }
    let mut report = Report::new("understudy");
    report.set_time(results.took);
    for (flow, cases) in flows {
        let mut suite = TestSuite::new(one_line(&flow));
        suite
            .set_time(cases.iter().filter_map(|case| case.time).sum())
            .add_test_cases(cases);
        report.add_test_suite(suite);
    }
    report.to_string().map_err(|error| error.to_string())
}

fn test_case(case: &Case) -> TestCase {
    let explained = |kind, message: &str| unsuccessful(kind, message, &details(case));
    let status = match case.verdict() {
        Verdict::Passed => TestCaseStatus::success(),
        Verdict::Failed(failure) => explained(NonSuccessKind::Failure, &failure.message),
        Verdict::Refused(failure) => explained(NonSuccessKind::Error, &failure.message),
        Verdict::Skipped(reason) => {
            let mut status = TestCaseStatus::skipped();
            status.set_message(one_line(reason));
            status
        }
    };
    let mut test = TestCase::new(one_line(&case.name()), status);
    test.set_classname(one_line(&case.flow()))
        .set_time(case.took);
    test.add_property(("description", &*printable(&case.scenario.description)));
    for tag in &case.scenario.tags {
        test.add_property(("tag", one_line(tag).as_str()));
    }
    test
}

fn refused(problem: &Problem) -> TestCase {
    let message = super::snippet::without_secrets(problem).message;
    let status = unsuccessful(NonSuccessKind::Error, &message, &super::problem(problem));
    let mut test = TestCase::new(one_line(&problem.at.to_string()), status);
    test.set_classname("refused");
    test
}

fn unsuccessful(kind: NonSuccessKind, message: &str, styled: &str) -> TestCaseStatus {
    let mut status = TestCaseStatus::non_success(kind);
    status
        .set_message(one_line(message))
        .set_description(plain(styled).trim());
    status
}
