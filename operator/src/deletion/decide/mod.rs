//! Every decision of the deletion controller, as pure functions of what was read and the time.

pub(super) mod ownership;
pub(super) mod status;

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use kube::ResourceExt;

use self::status::Stage;
use super::Infrastructure;
use super::resource::{BOUND_TO, FINALIZER, Kind, OPERATION, Operation, State};
use crate::Settings;
use crate::kit::Next;

/// The wait after a failed run.
pub(super) const RETRY: Duration = Duration::from_secs(15);
/// The wait between tries, or looks, within a step.
const POLL: Duration = Duration::from_secs(5);

/// What an object needs now.
#[derive(Debug, PartialEq)]
pub(super) enum Plan {
    Rest(Next),
    /// Store the finalizer and this value of `bound-to`.
    Bind(String),
    Provision,
    /// Announce when the grace period ends.
    Schedule(Timestamp),
    TearDown,
    /// Remove the finalizer.
    Release,
}

pub(super) fn plan(object: &Infrastructure, settings: &Settings, now: Timestamp) -> Plan {
    match &object.metadata.deletion_timestamp {
        Some(_) if !has_finalizer(object) => Plan::Rest(Next::Idle),
        Some(deleted) => plan_deletion(
            object,
            deadline(deleted.0, settings.deletion_grace_period_days),
            now,
        ),
        None => plan_upkeep(object, settings.sync_period, now),
    }
}

fn plan_upkeep(object: &Infrastructure, sync_period: Duration, now: Timestamp) -> Plan {
    let bound = object.annotations().get(BOUND_TO);
    if let Ok(binding) = ownership::Binding::of_spec(object) {
        // Nothing is made before the first status, so until then a note may be a copy of another
        // object's.
        let trusted = bound.filter(|_| object.status.last_operation.is_some());
        let note = trusted.cloned().unwrap_or_else(|| binding.to_string());
        if bound != Some(&note) || !has_finalizer(object) {
            return Plan::Bind(note);
        }
    }
    let is_edited = object
        .status
        .observed_generation
        .is_some_and(|seen| Some(seen) < object.metadata.generation);
    let is_asked = is_edited || is_forced(object) || ownership::check(object).is_err();
    match &object.status.last_operation {
        Some(last) if last.state == State::Error => when_due(last, RETRY, now, Plan::Provision),
        Some(last) if last.state == State::Succeeded && !is_asked => {
            when_due(last, sync_period, now, Plan::Provision)
        }
        _ => Plan::Provision,
    }
}

fn plan_deletion(object: &Infrastructure, deadline: Timestamp, now: Timestamp) -> Plan {
    let last = object
        .status
        .last_operation
        .as_ref()
        .filter(|last| last.r#type == Kind::Delete);
    match last {
        Some(last) if last.state == State::Succeeded => Plan::Release,
        _ if now < deadline && Stage::Scheduled(deadline).is_told(last) => {
            Plan::Rest(Next::at(deadline, now))
        }
        _ if now < deadline => Plan::Schedule(deadline),
        Some(last) if last.state == State::Error => when_due(last, RETRY, now, Plan::TearDown),
        _ => Plan::TearDown,
    }
}

fn deadline(deleted: Timestamp, grace_days: i32) -> Timestamp {
    deleted
        .checked_add(SignedDuration::from_hours(
            i64::from(grace_days.max(0)) * 24,
        ))
        .unwrap_or(Timestamp::MAX)
}

fn when_due(last: &Operation, period: Duration, now: Timestamp, plan: Plan) -> Plan {
    time_left(last, period, now).map_or(plan, |left| Plan::Rest(Next::After(left)))
}

/// What remains of `period` since the operation was written. An unreadable time counts as long ago.
fn time_left(last: &Operation, period: Duration, now: Timestamp) -> Option<Duration> {
    let end = last
        .last_update_time
        .as_ref()?
        .parse::<Timestamp>()
        .ok()?
        .checked_add(period)
        .ok()?;
    (now < end).then(|| end.duration_since(now).unsigned_abs())
}

/// When to try the present step again, or `None` once it has taken `limit`.
pub(super) fn next_try(
    object: &Infrastructure,
    limit: Duration,
    now: Timestamp,
) -> Option<Duration> {
    Some(time_left(object.status.last_operation.as_ref()?, limit, now)?.min(POLL))
}

pub(super) fn is_forced(object: &Infrastructure) -> bool {
    object
        .annotations()
        .get(OPERATION)
        .is_some_and(|value| value == "reconcile")
}

fn has_finalizer(object: &Infrastructure) -> bool {
    object
        .finalizers()
        .iter()
        .any(|finalizer| finalizer == FINALIZER)
}

/// Whether a run that began on `began` may go on, now that the object reads `fresh`.
pub(super) fn may_continue(began: &Infrastructure, fresh: &Infrastructure) -> bool {
    let facts = |object: &Infrastructure| {
        (
            object.uid(),
            object.metadata.deletion_timestamp.is_some(),
            has_finalizer(object),
        )
    };
    facts(began) == facts(fresh)
}

#[cfg(test)]
mod tests;
