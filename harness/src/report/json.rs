//! The JSON report. Later releases may add keys; `version` changes only if one changes its meaning.

use serde_json::{Value, json};

use super::{Case, Results, conformance};
use crate::model::{
    Location,
    outcome::{Exploration, Failure, FailureKind, Finding, Verdict},
};

/// The results as JSON.
pub fn json(results: &Results) -> String {
    let tally = results.tally();
    let problems = results
        .problems
        .iter()
        .map(super::snippet::without_secrets)
        .map(|problem| {
            located(
                &problem.at,
                json!({ "message": problem.message, "help": problem.help }),
            )
        });
    let rows = conformance::rows(&results.cases).into_iter().map(|row| {
        let scenarios: Vec<_> = row.cases.iter().map(|case| case.name()).collect();
        json!({ "flow": row.flow, "id": row.id, "status": row.status(), "scenarios": scenarios })
    });
    let report = json!({
        "version": 1,
        "seed": results.seed,
        "seconds": results.took.as_secs_f64(),
        "passed": tally.passed,
        "failed": tally.failed,
        "skipped": tally.skipped,
        "scenarios": results.cases.iter().map(scenario).collect::<Value>(),
        "problems": problems.collect::<Value>(),
        "conformance": rows.collect::<Value>(),
        "orphanSnapshots": results.orphans.iter().map(|path| path.to_string_lossy()).collect::<Value>(),
    });
    format!("{report:#}\n")
}

fn scenario(case: &Case) -> Value {
    json!({
        "path": case.name(),
        "flow": case.flow(),
        "description": case.scenario.description,
        "tags": case.scenario.tags,
        "status": case.verdict().word(),
        "seconds": case.took.as_secs_f64(),
        "skipReason": if let Verdict::Skipped(reason) = case.verdict() { Some(reason) } else { None },
        "failure": case.failure().map(failure),
        "notes": case.baseline().notes,
        "exploration": case.exploration().map(exploration),
    })
}

fn failure(failure: &Failure) -> Value {
    let differences = failure.mismatches.iter().map(
        |field| json!({ "path": field.path, "expected": field.expected, "actual": field.actual }),
    );
    let details = json!({
        "kind": kind(failure.kind),
        "message": failure.message,
        "step": failure.step.map(|index| index + 1),
        "object": failure.object,
        "differences": differences.collect::<Value>(),
        "diff": failure.diff,
        "help": failure.help,
    });
    located(&failure.at, details)
}

fn kind(kind: FailureKind) -> &'static str {
    match kind {
        FailureKind::Setup => "setup",
        FailureKind::Step => "step",
        FailureKind::Expectation => "expectation",
        FailureKind::Always => "always",
        FailureKind::Never => "never",
        FailureKind::Cel => "cel",
        FailureKind::Unfired => "unfired",
        FailureKind::Mock => "mock",
        FailureKind::Died => "died",
        FailureKind::Restless => "restless",
        FailureKind::Snapshot => "snapshot",
        FailureKind::Randomness => "randomness",
        FailureKind::EndState => "end-state",
        FailureKind::Deletion => "deletion",
        FailureKind::Unreached => "unreached",
        FailureKind::Unexplored => "unexplored",
    }
}

fn exploration(exploration: &Exploration) -> Value {
    let finding = |finding: &Finding| {
        json!({
            "story": finding.story,
            "steps": finding.steps,
            "failure": finding.outcome.verdict.failure().map(failure),
            "plans": finding.plans,
            "confirmed": finding.is_confirmed,
            "replay": finding.replay.as_ref().ok().map(|path| path.to_string_lossy()),
        })
    };
    let inconclusive = exploration
        .inconclusive
        .iter()
        .map(|(plan, missed)| json!({ "plan": plan, "missed": failure(missed) }));
    let coverage = exploration.coverage.iter().map(
        |depth| json!({ "depth": depth.depth, "run": depth.run, "equivalent": depth.equivalent, "left": depth.left }),
    );
    json!({
        "plans": exploration.plans,
        "findings": exploration.findings.iter().map(finding).collect::<Value>(),
        "inconclusive": inconclusive.collect::<Value>(),
        "unreached": exploration.unreached(),
        "coverage": coverage.collect::<Value>(),
    })
}

fn located(at: &Location, mut object: Value) -> Value {
    object["file"] = at.path().to_string_lossy().into();
    object["line"] = at.line().into();
    object["column"] = at.column().into();
    object
}
