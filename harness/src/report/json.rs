//! The JSON report. Later releases may add keys; `version` changes only if one changes its meaning.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{Case, Results, ShardSettings, conformance, coverage::SuiteCoverage};
use crate::model::{
    Location,
    outcome::{Exploration, Failure, Finding, Verdict},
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
        "coverage": SuiteCoverage::of(results).to_json(),
        "shard": results.shard.map(|settings| shard(settings, &results.cases)),
        "orphanSnapshots": results.orphans.iter().map(|path| path.to_string_lossy()).collect::<Value>(),
    });
    format!("{report:#}\n")
}

/// What `merge` needs to tell that shards are of one search.
fn shard(settings: ShardSettings, cases: &[Case]) -> Value {
    let digest = |case: &Case| {
        let files = case.scenario.files.iter();
        let digests = files.map(|file| Sha256::digest(std::fs::read(file).unwrap_or_default()));
        // The order of the files follows their paths, which differ between machines.
        let digest = digests.fold(0u64, |sum, digest| {
            sum.wrapping_add(
                digest
                    .iter()
                    .take(8)
                    .fold(0, |all, &byte| (all << 8) | u64::from(byte)),
            )
        });
        format!("{digest:016x}")
    };
    json!({
        "number": settings.shard.number,
        "total": settings.shard.total,
        "depth": settings.depth,
        "shortcuts": settings.shortcuts,
        "release": env!("CARGO_PKG_VERSION"),
        "scenarios": cases.iter().map(digest).collect::<Value>(),
    })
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
        "kind": failure.kind,
        "message": failure.message,
        "step": failure.step.map(|index| index + 1),
        "object": failure.object,
        "differences": differences.collect::<Value>(),
        "diff": failure.diff,
        "help": failure.help,
    });
    located(&failure.at, details)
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
    json!({
        "plans": exploration.plans,
        "findings": exploration.findings.iter().map(finding).collect::<Value>(),
        "inconclusive": inconclusive.collect::<Value>(),
        "unreached": exploration.unreached(),
        "coverage": exploration.coverage,
        "plansByFault": exploration.by_fault,
        "plansByRequest": exploration.by_request,
    })
}

pub(super) fn located(at: &Location, mut object: Value) -> Value {
    object["file"] = at.path().to_string_lossy().into();
    object["line"] = at.line().into();
    object["column"] = at.column().into();
    object
}
