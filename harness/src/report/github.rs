//! Workflow commands that make GitHub Actions mark the failing line of a pull request.

use std::{env, path::Path};

use super::{Case, Results, printable};
use crate::model::{Location, outcome::Failure};

/// A line for each failure, problem and orphaned snapshot.
pub fn annotations(results: &Results) -> String {
    let problems = results
        .problems
        .iter()
        .map(super::snippet::without_secrets)
        .map(|problem| {
            let message = problem
                .help
                .as_ref()
                .map_or(problem.message.clone(), |help| {
                    format!("{}\n{help}", problem.message)
                });
            annotation("error", &problem.at, "Scenario refused", &message)
        });
    let failed = results.cases.iter().flat_map(failures);
    let orphans = results.orphans.iter().map(|path| {
        annotation(
            "warning",
            &Location::file(path),
            "Orphaned snapshot",
            "no scenario owns this snapshot",
        )
    });
    problems.chain(failed).chain(orphans).collect()
}

/// The annotations of a case: one if the baseline failed, and one for each finding.
fn failures(case: &Case) -> Vec<String> {
    let mut found = Vec::new();
    if let Some(failure) = case.baseline().verdict.failure() {
        found.push(failure_annotation(case, failure, &[]));
    }
    for finding in case
        .exploration()
        .iter()
        .flat_map(|exploration| &exploration.findings)
    {
        found.extend(
            finding
                .outcome
                .verdict
                .failure()
                .map(|failure| failure_annotation(case, failure, &finding.story)),
        );
    }
    found
}

fn failure_annotation(case: &Case, failure: &Failure, story: &[String]) -> String {
    let fields = failure.mismatches.iter().map(|field| {
        format!(
            "{}: expected {}, found {}",
            field.path, field.expected, field.actual
        )
    });
    let mut lines = vec![failure.message.clone()];
    lines.extend(
        fields
            .chain(story.iter().cloned())
            .chain(failure.help.clone()),
    );
    annotation("error", &failure.at, &case.name(), &lines.join("\n"))
}

fn annotation(level: &str, at: &Location, title: &str, message: &str) -> String {
    let file = property(&in_workspace(at.path()));
    let title = property(title);
    format!(
        "::{level} file={file},line={},col={},title={title}::{}\n",
        at.line(),
        at.column(),
        data(message)
    )
}

/// The path from the root of the checkout, which is where GitHub looks for a file wherever the step
/// ran.
fn in_workspace(path: &Path) -> String {
    let relative = || {
        Some(
            path.canonicalize()
                .ok()?
                .strip_prefix(env::var_os("GITHUB_WORKSPACE")?)
                .ok()?
                .to_owned(),
        )
    };
    relative()
        .as_deref()
        .unwrap_or(path)
        .to_string_lossy()
        .into()
}

fn data(text: &str) -> String {
    printable(text).replace('%', "%25").replace('\n', "%0A")
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_cannot_end_a_property_or_start_a_command() {
        assert_eq!(
            annotation(
                "error",
                &Location::file("a,b.yaml"),
                "t::",
                "100%\n::stop-commands::x"
            ),
            "::error file=a%2Cb.yaml,line=1,col=1,title=t%3A%3A::100%25%0A::stop-commands::x\n"
        );
    }
}
