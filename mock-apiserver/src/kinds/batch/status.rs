//! Validation of a Job's status.
//!
//! Follows `k8s.io/kubernetes/pkg/apis/batch/validation/validation.go`.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::kinds::field::{self, Field, IMMUTABLE};
use crate::kinds::internal_types;
use crate::meta::json::Json;
use crate::meta::status::quote;

/// Rising, disjoint intervals, written `1,3-5`.
pub(super) struct Indexes(Vec<(i64, i64)>);

impl Indexes {
    pub fn parse(text: &str, completions: i64) -> Result<Self, String> {
        let index = |part: &str| match part.parse::<i64>() {
            Err(_) => Err(format!(
                "cannot convert string to integer for index: {}",
                quote(part)
            )),
            Ok(index) if index >= completions => Err(format!("too large index: {}", quote(part))),
            Ok(index) => Ok(index),
        };
        let rising = |previous: i64, current: i64| {
            if previous < current {
                Ok(())
            } else {
                Err(format!(
                    "non-increasing order, previous: {previous}, current: {current}"
                ))
            }
        };
        let mut intervals: Vec<(i64, i64)> = Vec::new();
        for fragment in text.split(',').filter(|_| !text.is_empty()) {
            let (first, last) = match fragment.split('-').collect::<Vec<_>>()[..] {
                [only] => (index(only)?, index(only)?),
                [first, last] => {
                    rising(index(first)?, index(last)?).and(Ok((index(first)?, index(last)?)))?
                }
                _ => {
                    return Err(format!(
                        "the fragment {} violates the requirement that an index interval \
                         can have at most two parts separated by '-'",
                        quote(fragment)
                    ));
                }
            };
            rising(intervals.last().map_or(-1, |(_, last)| *last), first)?;
            intervals.push((first, last));
        }
        Ok(Self(intervals))
    }

    pub fn count(&self) -> i64 {
        self.0.iter().map(|(first, last)| last - first + 1).sum()
    }

    fn first_shared(&self, other: &Self) -> Option<i64> {
        let shared = |one: &(i64, i64)| {
            other
                .0
                .iter()
                .find(|two| one.0 <= two.1 && two.0 <= one.1)
                .map(|two| one.0.max(two.0))
        };
        self.0.iter().find_map(shared)
    }
}

fn holds(job: &Value, condition: &str) -> bool {
    job.list("status.conditions")
        .iter()
        .any(|one| one["type"] == condition && one["status"] == "True")
}

pub(super) fn update(job: Field, old: &Value) {
    // An inconsistency is refused only when this write brings it about.
    let inherited = field::errors(old, consistent);
    field::errors(&job, consistent)
        .into_iter()
        .filter(|error| !inherited.contains(error))
        .for_each(|error| job.report(error));
    let status = job.child("status");
    let spec = &job["spec"];
    let conditions = status.child("conditions");
    for name in ["Failed", "Complete", "FailureTarget"]
        .into_iter()
        .filter(|name| holds(old, name) && !holds(&job, name))
    {
        conditions.invalid_unshown(format_args!(
            "cannot disable the terminal {name}=True condition"
        ));
    }
    let elastic = spec["completionMode"] == "Indexed" && spec["completions"] == spec["parallelism"];
    for name in ["failed", "succeeded"]
        .into_iter()
        .filter(|name| status.int(name) < old["status"].int(name))
    {
        if name == "failed" || !elastic {
            status.child(name).invalid_as(
                status.int(name),
                format_args!("cannot decrease the {name} counter"),
            );
        }
    }
    let changed = |name: &str| old["status"].has(name) && status[name] != old["status"][name];
    if changed("completionTime") && status.has("completionTime") {
        status.child("completionTime").invalid(IMMUTABLE);
    }
    if changed("startTime") && !spec.flag("suspend") {
        status
            .child("startTime")
            .required("startTime cannot be removed for unsuspended job");
    }
    match (
        holds(old, "SuccessCriteriaMet"),
        holds(&job, "SuccessCriteriaMet"),
    ) {
        (true, false) => {
            conditions.invalid_unshown("cannot disable the SuccessCriteriaMet=True condition")
        }
        (false, true) if holds(old, "Complete") => {
            conditions.invalid_unshown(
                "cannot set SuccessCriteriaMet=True for Job already has Complete=true conditions",
            );
        }
        _ => {}
    }
}

fn consistent(job: Field) {
    let status = job.child("status");
    ["active", "succeeded", "failed", "ready", "terminating"]
        .iter()
        .for_each(|name| status.child(name).non_negative());
    let mut seen = BTreeSet::new();
    for uid in status
        .each("uncountedTerminatedPods.succeeded")
        .chain(status.each("uncountedTerminatedPods.failed"))
    {
        if uid.is_zero() {
            uid.invalid("must not be empty")
        } else {
            uid.unique(&mut seen)
        }
    }
    let complete = holds(&job, "Complete");
    let failed = holds(&job, "Failed");
    let doomed = holds(&job, "FailureTarget");
    let met = holds(&job, "SuccessCriteriaMet");
    let refuse = |broken: bool, detail: &str| {
        broken.then(|| {
            status
                .child("conditions")
                .invalid_unshown(format_args!("cannot set {detail}"))
        })
    };
    refuse(
        complete && failed,
        "Complete=True and Failed=true conditions",
    );
    refuse(
        complete && doomed,
        "Complete=True and FailureTarget=true conditions",
    );
    let start = status.child("startTime");
    let end = status.child("completionTime");
    match (complete, end.is_null()) {
        (false, false) => {
            end.invalid("cannot set completionTime when there is no Complete=True condition")
        }
        (true, true) => end.required("completionTime is required for Complete jobs"),
        _ => {}
    }
    if !end.is_null() && end.text() < start.text() {
        end.invalid("must be equal to or after `startTime`");
    }
    refuse(
        failed && !doomed,
        "Failed=True condition without the FailureTarget=true condition",
    );
    refuse(
        complete && !met,
        "Complete=True condition without the SuccessCriteriaMet=true condition",
    );
    if complete || failed {
        finished(job, status);
    }
    indexes(status, &job["spec"]);
    if status.has("ready") && status.int("ready") > status.int("active") {
        status
            .child("ready")
            .invalid("cannot set more ready pods than active");
    }
    refuse(
        met && failed,
        "SuccessCriteriaMet=True and Failed=true conditions",
    );
    refuse(
        met && doomed,
        "SuccessCriteriaMet=True and FailureTarget=true conditions",
    );
    refuse(
        job.has("spec.successPolicy") && complete && !met,
        "Complete=True for Job with SuccessPolicy unless SuccessCriteriaMet=True",
    );
}

fn finished(job: Field, status: Field) {
    if status.int("active") > 0 {
        status
            .child("active")
            .invalid("active>0 is invalid for finished job");
    }
    let never_starts = job.flag("spec.suspend") && job.at("spec.completions") == 0;
    if !status.has("startTime") && !never_starts {
        status
            .child("startTime")
            .required("startTime is required for finished job");
    }
    if let Some(uncounted) = status.filled("uncountedTerminatedPods") {
        uncounted.invalid_text(
            internal_types::dump("UncountedPods", &uncounted),
            "must be empty for finished job",
        );
    }
    if status.int("terminating") > 0 {
        status
            .child("terminating")
            .invalid("terminating>0 is invalid for finished job");
    }
}

fn indexes(status: Field, spec: &Value) {
    let completed = status.child("completedIndexes");
    let failed = status.child("failedIndexes");
    let parse = |field: Field, name: &str| {
        let parsed = Indexes::parse(field.text(), spec["completions"].as_i64()?);
        parsed
            .map_err(|why| field.invalid(format_args!("error parsing {name}: {why}")))
            .ok()
    };
    let done = parse(completed, "completedIndexes");
    let lost = if spec.has("backoffLimitPerIndex") {
        parse(failed, "failedIndexes")
    } else {
        None
    };
    if !completed.is_zero() && spec["completionMode"] != "Indexed" {
        completed.invalid("cannot set non-empty completedIndexes when non-indexed completion mode");
    }
    if !failed.is_null() && !spec.has("backoffLimitPerIndex") {
        failed.invalid("cannot set non-null failedIndexes when backoffLimitPerIndex is null");
    }
    if let Some(index) = done
        .zip(lost)
        .and_then(|(done, lost)| done.first_shared(&lost))
    {
        failed.invalid(format_args!(
            "failedIndexes and completedIndexes overlap at index: {index}"
        ));
    }
}
