//! Jobs and CronJobs.
//!
//! Follows `k8s.io/kubernetes/pkg/registry/batch/job/strategy.go` and
//! `k8s.io/kubernetes/pkg/registry/batch/cronjob/strategy.go`.

mod spec;
mod status;

use serde_json::{Value, json};

use super::apps::{self, WORKLOAD};
use super::field::Field;
use super::kind::{Kind, Revalidation};
use super::{internal_types, metadata, pod};
use crate::meta::json::{Json, same};
use crate::meta::status::{FieldError, Result};
use crate::meta::{cron, names};
use crate::strategy::Context;

const TEMPLATE_LABELS: &str = "spec.template.metadata.labels";
const UID_LABEL: &str = "batch.kubernetes.io/controller-uid";

pub(super) static JOB: Kind = Kind {
    default,
    with_late_defaults: with_template_labels,
    prepare,
    validate,
    revalidation: Revalidation::First,
    validate_update: update,
    validate_status: status::update,
    warn: |job, old| {
        if old.is_none() {
            pod::warn_of_name(job, "Pod names and hostnames");
        }
        apps::warn_of_template(job, old);
    },
    orphans_by_default: true,
    selectable: &[("status.successful", "status.succeeded", "0")],
    ..WORKLOAD
};

pub(super) static CRON_JOB: Kind = Kind {
    default: |cron| {
        let spec = cron.slot("spec");
        spec.fill_zero("concurrencyPolicy", "Allow");
        spec.fill("suspend", false);
        spec.fill("successfulJobsHistoryLimit", 3);
        spec.fill("failedJobsHistoryLimit", 1);
        default_nested(spec.slot("jobTemplate"));
    },
    prepare: |_, cron, _| {
        pod::defaults::drop_gated(cron.slot("spec.jobTemplate.spec.template.spec"));
        Ok(())
    },
    plain_metadata_update: Some("status"),
    validate: |cron| {
        cron_spec(cron.child("spec"));
        if cron.str("metadata.name").len() > 52 {
            cron.child("metadata.name")
                .invalid("must be no more than 52 characters");
        }
    },
    validate_update: |cron, _| cron_spec(cron.child("spec")),
    warn: |cron, old| {
        if old.is_none() {
            pod::warn_of_name(cron, "Pod names and hostnames");
        }
        if pod::is_new_generation(&cron, old) {
            pod::warnings::template(cron.child("spec.jobTemplate.spec.template"));
        }
    },
    ..WORKLOAD
};

/// Fills in the defaults of a Job that a CronJob's template gets too.
fn default_nested(job: &mut Value) {
    apps::default_template(job);
    for rule in job.list_mut("spec.podFailurePolicy.rules") {
        rule.list_mut("onPodConditions")
            .iter_mut()
            .for_each(|pattern| pattern.fill_zero("status", "True"));
    }
}

fn default(job: &mut Value) {
    default_nested(job);
    let spec = job.slot("spec");
    if !spec.has("parallelism") {
        spec.fill("completions", 1);
    }
    spec.fill("parallelism", 1);
    spec.fill(
        "backoffLimit",
        if spec.has("backoffLimitPerIndex") {
            i32::MAX
        } else {
            6
        },
    );
    spec.fill("completionMode", "NonIndexed");
    spec.fill("suspend", false);
    spec.fill(
        "podReplacementPolicy",
        if spec.has("podFailurePolicy") {
            "Failed"
        } else {
            "TerminatingOrFailed"
        },
    );
    spec.fill("manualSelector", false);
}

fn with_template_labels(job: &Value) -> Option<Value> {
    if job.has("metadata.labels") || !job.has(TEMPLATE_LABELS) {
        return None;
    }
    let mut labelled = job.clone();
    labelled.copy_from(job.at("spec.template"), "metadata.labels");
    Some(labelled)
}

fn generated_labels(job: &Value) -> [(&'static str, String); 4] {
    let uid = job.str("metadata.uid");
    let name = job.str("metadata.name");
    [
        ("controller-uid", uid),
        ("job-name", name),
        (UID_LABEL, uid),
        ("batch.kubernetes.io/job-name", name),
    ]
    .map(|(key, value)| (key, value.to_owned()))
}

/// Prepares a Job. A new one without labels takes those that its template came with. Whether the
/// generated ones join them follows from when the real server copies the object.
fn prepare(cx: &Context<'_>, job: &mut Value, old: Option<&Value>) -> Result<()> {
    pod::defaults::drop_gated(job.slot("spec.template.spec"));
    if old.is_some() {
        return Ok(());
    }
    let was_emptied = cx.emptied.borrow().at(TEMPLATE_LABELS).is_some();
    let had_labels = job.has(TEMPLATE_LABELS) || was_emptied && !job.has("metadata.generateName");
    if job.has("metadata.generateName") {
        job.fill("metadata.labels", job.at(TEMPLATE_LABELS).clone());
    }
    if !job.flag("spec.manualSelector") {
        for (key, value) in generated_labels(job) {
            if key == UID_LABEL && job.at("spec.selector.matchLabels")[key].is_null() {
                job.put_key("spec.selector.matchLabels", key, value.as_str());
            }
            if job.at(TEMPLATE_LABELS)[key].is_null() {
                job.put_key(TEMPLATE_LABELS, key, value);
            }
        }
    }
    if had_labels {
        job.fill("metadata.labels", job.at(TEMPLATE_LABELS).clone());
    }
    Ok(())
}

fn validate(job: Field) {
    let spec = job.child("spec");
    if !spec.flag("manualSelector") && spec.has("selector") {
        generated_selector(job);
    }
    spec::with_selector(spec);
    if spec["completionMode"] == "Indexed" && spec.int("completions") > 0 {
        let last = format!(
            "{}-{}",
            job.str("metadata.name"),
            spec.int("completions") - 1
        );
        if !names::dns_label(&last).is_empty() {
            job.child("metadata.name").invalid(format_args!(
                "will not able to create pod with invalid DNS label: {last}"
            ));
        }
    }
}

fn generated_selector(job: Field) {
    let generated = generated_labels(&job);
    for (key, value) in &generated {
        let label = job.key(TEMPLATE_LABELS, key);
        if label.is_null() {
            label.required(format_args!("must be '{value}'"));
        } else if label.text() != value {
            label.invalid_as(job.at(TEMPLATE_LABELS), format_args!("must be '{value}'"));
        }
    }
    let selector = job.child("spec.selector");
    if metadata::is_valid_selector(&selector)
        && !metadata::selects(&selector, &Value::from_iter(generated))
    {
        selector.invalid_text(
            internal_types::dump("LabelSelector", &selector),
            "`selector` not auto-generated",
        );
    }
}

fn update(job: Field, old: &Value) {
    let spec = job.child("spec");

    spec::with_selector(spec);
    let started = old.has("status.startTime");
    let old = &old["spec"];
    let completions = spec.child("completions");
    if spec["completionMode"] != "Indexed" {
        spec.immutable("completions", old);
    } else if !completions.is_null()
        && *completions != old["completions"]
        && *completions != spec["parallelism"]
    {
        completions.invalid("can only be modified in tandem with spec.parallelism");
    }
    internal_types::immutable(spec, "selector", old, "LabelSelector");
    template_update(
        spec.child("template"),
        &old["template"],
        old.flag("suspend") && !started,
    );
    spec.immutable("completionMode", old);
    internal_types::immutable(spec, "podFailurePolicy", old, "PodFailurePolicy");
    spec.immutable("backoffLimitPerIndex", old);
    spec.immutable("managedBy", old);
    internal_types::immutable(spec, "successPolicy", old, "SuccessPolicy");
}

/// Validates a change to a Job's template. One that has never run may still be told where to run.
fn template_update(template: Field, old: &Value, movable: bool) {
    let mut allowed = old.clone();
    if movable {
        let placement = [
            "spec.affinity.nodeAffinity",
            "spec.nodeSelector",
            "spec.tolerations",
            "spec.schedulingGates",
        ];
        for path in placement
            .into_iter()
            .chain(["metadata.annotations", "metadata.labels"])
        {
            allowed.copy_from(&template, path);
        }
        if allowed.at("spec.affinity") == &json!({}) {
            allowed.put(
                "spec.affinity",
                template.at("spec.affinity").as_object().map(|_| json!({})),
            );
        }
    }
    if !same(&template, &allowed) {
        // The real server makes the lists of volumes and mounts anew, and so loses empty ones.
        let mut shown = template.as_sent();
        shown.copy_from(&template, "spec.volumes");
        for list in ["spec.initContainers", "spec.containers"] {
            for (shown, kept) in shown.list_mut(list).iter_mut().zip(template.list(list)) {
                shown.copy_from(kept, "volumeMounts");
            }
        }
        template.invalid_text(
            internal_types::dump("PodTemplateSpec", &shown),
            super::field::IMMUTABLE,
        );
    }
}

fn cron_spec(spec: Field) {
    let schedule = spec.child("schedule");
    if schedule.check_present() {
        schedule.invalid_each(cron::Schedule::parse(schedule.text()).err());
        if schedule.text().contains("TZ") {
            schedule.invalid("cannot use TZ or CRON_TZ in schedule, use timeZone field instead");
        }
    }
    spec.child("startingDeadlineSeconds").non_negative();
    if let Some(zone) = spec.opt("timeZone") {
        zone.invalid_each(cron::zone_fault(zone.text()));
    }
    spec.child("concurrencyPolicy")
        .one_of(&["Allow", "Forbid", "Replace"]);
    let job = spec.child("jobTemplate.spec");
    spec::without_selector(job);
    if let Some(selector) = job.opt("selector") {
        selector.invalid_text(
            internal_types::dump("LabelSelector", &selector),
            "`selector` will be auto-generated",
        );
    }
    if let Some(manual) = job.filled("manualSelector") {
        manual.report(FieldError::not_supported(manual, true, &["nil", "false"]));
    }
    spec.child("successfulJobsHistoryLimit").non_negative();
    spec.child("failedJobsHistoryLimit").non_negative();
}
