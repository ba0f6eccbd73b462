//! The verdict on a plan, as a function of how its run ended.
//!
//! # Contract
//!
//! - A plan **fails** if an invariant breaks, if the operator dies or never rests, if it misses a
//!   state that the baseline keeps, if it ends in another state, or if it deletes more. It also
//!   fails if the operator departs from the baseline before any fault has fired.
//! - A plan is **not reached** if it does not fail, and its run never came to one of its faults. It
//!   then counts as inconclusive.
//! - A plan is **inconclusive** if its run says nothing about the operator: it skipped a state that
//!   the baseline only passed through, or the scenario could not go on for another reason. On real
//!   time, so is a missed state while the operator has yet to try a failed request again.
//! - A plan that recreates an object is judged only by the invariants, and by whether the operator
//!   lives and rests.
//! - Any other plan **passes**.
//! - The verdict depends on the plan's own run and on runs without faults, never on another plan.

use std::time::Duration;

use super::fate::Miss;
use crate::{
    model::outcome::{Cause, Failure, FailureKind, Verdict},
    scenario::Scenario,
};

/// What happened in the run under a plan, beside its verdict.
#[derive(Default)]
pub(super) struct PlanRun {
    pub has_fired: bool,
    /// The first fault that never fired, in words.
    pub unfired: Option<String>,
    /// On real time, a request that met a fault and was not tried again, and how long that was
    /// waited for.
    pub unretried: Option<(String, Duration)>,
    pub has_recreated: bool,
    /// A missed expectation after which the run went on. It makes a plan that would pass
    /// inconclusive.
    pub doubt: Option<Box<Failure>>,
    /// What the miss means, if the run ended without reaching an expected state.
    pub miss: Option<Miss>,
}

/// What a run says about its plan.
pub(super) enum Judgement {
    Passed,
    Failed,
    Inconclusive(Box<Failure>),
}

impl Judgement {
    pub fn is_unreached(&self) -> bool {
        matches!(self, Self::Inconclusive(why) if why.kind == FailureKind::Unreached)
    }
}

/// Judges a plan by its run's verdict. `run` is `None` if the run never began or was aborted.
pub(super) fn judge(scenario: &Scenario, verdict: &Verdict, run: Option<&PlanRun>) -> Judgement {
    let judgement = judge_what_fired(scenario, verdict, run);
    let says_more =
        matches!(judgement, Judgement::Failed) || matches!(verdict, Verdict::Refused(_));
    match run.and_then(|run| run.unfired.as_ref()) {
        Some(fault) if !says_more => {
            let ended = verdict
                .failure()
                .map(|failure| format!("; it ended with: {}", failure.message));
            let message = format!(
                "the run never came to its fault: {fault}{}",
                ended.unwrap_or_default()
            );
            Judgement::Inconclusive(Failure::new(FailureKind::Unreached, &scenario.at, message))
        }
        _ => judgement,
    }
}

fn judge_what_fired(scenario: &Scenario, verdict: &Verdict, run: Option<&PlanRun>) -> Judgement {
    let doubt =
        |why: &str| Judgement::Inconclusive(Failure::new(FailureKind::Unfired, &scenario.at, why));
    let (failure, run) = match (verdict, run) {
        (Verdict::Skipped(reason), _) => return doubt(reason),
        (Verdict::Refused(failure), _) => return Judgement::Inconclusive(failure.clone()),
        (Verdict::Passed, run) => {
            return run
                .and_then(|run| run.doubt.clone())
                .map_or(Judgement::Passed, Judgement::Inconclusive);
        }
        (Verdict::Failed(_), None) => return Judgement::Failed,
        (Verdict::Failed(failure), Some(run)) => (failure, run),
    };
    match failure.kind {
        FailureKind::Randomness => Judgement::Failed,
        _ if breaks_an_invariant(scenario, failure) => Judgement::Failed,
        _ if !run.has_fired => Judgement::Inconclusive(failure.clone()),
        _ if run.has_recreated => Judgement::Passed,
        FailureKind::Deletion => Judgement::Failed,
        kind if kind == FailureKind::EndState || run.miss == Some(Miss::Decisive) => run
            .unretried
            .as_ref()
            .map_or(Judgement::Failed, |(request, waited)| {
                Judgement::Inconclusive(slow_to_retry(failure, request, *waited))
            }),
        _ => Judgement::Inconclusive(failure.clone()),
    }
}

/// The doubt for an operator that may have given up, or may be about to try again.
fn slow_to_retry(failure: &Failure, request: &str, waited: Duration) -> Box<Failure> {
    let message = format!(
        "the operator did not get `{request}` through again within {waited:.0?}, and {}",
        failure.message
    );
    let help = "real time cannot tell a slow retry from none: explore on virtual time, or raise \
        `--wait-limit` to three times the operator's retry delay";
    Box::new(Failure {
        message,
        ..failure.clone()
    })
    .with_help(help)
}

pub(super) fn breaks_an_invariant(scenario: &Scenario, failure: &Failure) -> bool {
    let mut invariants = scenario
        .always
        .iter()
        .chain(scenario.never.iter().filter_map(|never| never.cel.as_ref()));
    matches!(
        failure.kind,
        FailureKind::Always | FailureKind::Never | FailureKind::Died | FailureKind::Restless
    ) || invariants.any(|cel| cel.at == failure.at)
}

/// What failing plans are grouped by: the kind of failure, and where it occurred.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Signature {
    kind: FailureKind,
    /// The place in the scenario, unless the failure could have come at any step.
    at: Option<String>,
    /// The first field that differs from the run without faults.
    field: Option<String>,
    death: Option<Cause>,
}

impl Signature {
    pub fn of(failure: &Failure) -> Self {
        let kind = failure.kind;
        let is_a_difference = matches!(kind, FailureKind::EndState | FailureKind::Deletion);
        Self {
            kind,
            at: (!matches!(kind, FailureKind::Died | FailureKind::Restless))
                .then(|| failure.at.to_string()),
            field: failure
                .mismatches
                .first()
                .filter(|_| is_a_difference)
                .map(|first| first.path.clone()),
            death: (kind == FailureKind::Died).then(|| failure.cause.clone()),
        }
    }
}
