//! The columns of the kinds that run pods, and of those that scale and protect them.
//!
//! Follows `k8s.io/kubernetes/pkg/printers/internalversion/printers.go`.

use jiff::Timestamp;
use serde_json::Value;

use super::column::{
    AGE, Column, NAME, NONE, computed, flag, holds, joined, labels, number, or, plain, selector,
    text, timed,
};
use super::{age, duration};
use crate::meta::json::Json;

const CONTAINERS: Column = computed("Containers", |object| of_containers(object, "name"));
const IMAGES: Column = computed("Images", |object| of_containers(object, "image"));
const SELECTOR: Column = computed("Selector", |object| selector(object.at("spec.selector"))).wide();
const READY: Column = computed("Ready", |object| {
    format!(
        "{}/{}",
        object.int("status.readyReplicas"),
        object.int("spec.replicas")
    )
    .into()
});

pub(super) const DEPLOYMENTS: &[Column] = &[
    NAME,
    READY,
    number("Up-to-date", "status.updatedReplicas").declared("string"),
    number("Available", "status.availableReplicas").declared("string"),
    AGE,
    CONTAINERS.wide(),
    IMAGES.wide(),
    SELECTOR,
];

pub(super) const STATEFUL_SETS: &[Column] = &[NAME, READY, AGE, CONTAINERS.wide(), IMAGES.wide()];

pub(super) const REPLICA_SETS: &[Column] = &replicas(SELECTOR);

pub(super) const REPLICATION_CONTROLLERS: &[Column] = &replicas(
    computed("Selector", |controller| {
        labels(controller.at("spec.selector"))
    })
    .wide(),
);

const fn replicas(selector: Column) -> [Column; 8] {
    [
        NAME,
        number("Desired", "spec.replicas"),
        number("Current", "status.replicas"),
        number("Ready", "status.readyReplicas"),
        AGE,
        CONTAINERS.wide(),
        IMAGES.wide(),
        selector,
    ]
}

pub(super) const DAEMON_SETS: &[Column] = &[
    NAME,
    number("Desired", "status.desiredNumberScheduled"),
    number("Current", "status.currentNumberScheduled"),
    number("Ready", "status.numberReady"),
    number("Up-to-date", "status.updatedNumberScheduled"),
    number("Available", "status.numberAvailable"),
    computed("Node Selector", |set| {
        labels(set.at("spec.template.spec.nodeSelector"))
    }),
    AGE,
    CONTAINERS.wide(),
    IMAGES.wide(),
    SELECTOR,
];

pub(super) const POD_TEMPLATES: &[Column] = &[
    NAME,
    CONTAINERS,
    IMAGES,
    computed("Pod Labels", |object| {
        labels(object.at("template.metadata.labels"))
    }),
];

pub(super) const REVISIONS: &[Column] = &[
    NAME,
    computed("Controller", controller),
    number("Revision", "revision").declared("string"),
    AGE,
];

pub(super) const SCALES: &[Column] = &[
    NAME.format(""),
    number("Desired", "spec.replicas"),
    number("Available", "status.replicas"),
    AGE,
];

pub(super) const JOBS: &[Column] = &[
    NAME,
    computed("Status", job_status),
    computed("Completions", completions),
    timed("Duration", job_duration),
    AGE,
    CONTAINERS.wide(),
    IMAGES.wide(),
    SELECTOR,
];

pub(super) const CRON_JOBS: &[Column] = &[
    NAME,
    text("Schedule", "spec.schedule"),
    or("Timezone", "spec.timeZone", NONE),
    computed("Suspend", |cron| {
        if cron.flag("spec.suspend") {
            "True"
        } else {
            "False"
        }
        .into()
    })
    .declared("boolean"),
    computed("Active", |cron| cron.list("status.active").len().into()).declared("integer"),
    timed("Last Schedule", |cron, now| {
        cron.at("status.lastScheduleTime")
            .as_str()
            .map_or(NONE.into(), |time| age(time, now))
    }),
    AGE,
    CONTAINERS.wide(),
    IMAGES.wide(),
    SELECTOR,
];

pub(super) const BUDGETS: &[Column] = &[
    NAME,
    computed("Min Available", |budget| {
        bound(budget.at("spec.minAvailable"))
    }),
    computed("Max Unavailable", |budget| {
        bound(budget.at("spec.maxUnavailable"))
    }),
    number("Allowed Disruptions", "status.disruptionsAllowed"),
    AGE,
];

pub(super) const AUTOSCALERS: &[Column] = &[
    NAME,
    computed("Reference", |scaler| {
        format!(
            "{}/{}",
            scaler.str("spec.scaleTargetRef.kind"),
            scaler.str("spec.scaleTargetRef.name")
        )
        .into()
    }),
    computed("Targets", targets),
    computed("MinPods", |scaler| {
        scaler.int("spec.minReplicas").to_string().into()
    }),
    number("MaxPods", "spec.maxReplicas").declared("string"),
    number("Replicas", "status.currentReplicas").declared("string"),
    AGE,
];

pub(super) const PRIORITY_CLASSES: &[Column] = &[
    NAME,
    number("Value", "value"),
    flag("Global-Default", "globalDefault"),
    AGE,
    text("PreemptionPolicy", "preemptionPolicy"),
];

fn of_containers(object: &Value, field: &str) -> Value {
    let templates = [
        "spec.template",
        "spec.jobTemplate.spec.template",
        "template",
    ];
    let containers = templates
        .iter()
        .flat_map(|path| object.at(path).list("spec.containers"));
    joined(containers.map(|container| container.str(field)), "")
}

fn controller(revision: &Value) -> Value {
    let Some(owner) = revision
        .list("metadata.ownerReferences")
        .iter()
        .find(|owner| owner.flag("controller"))
    else {
        return NONE.into();
    };
    let group = owner
        .str("apiVersion")
        .split_once('/')
        .map(|(group, _)| format!(".{group}"))
        .unwrap_or_default();
    format!(
        "{}{group}/{}",
        owner.str("kind").to_lowercase(),
        owner.str("name")
    )
    .into()
}

fn job_status(job: &Value) -> Value {
    let first_of = |conditions: &[&'static str]| {
        conditions
            .iter()
            .copied()
            .find(|condition| holds(job, condition))
    };
    first_of(&["Complete", "Failed"])
        .or(job
            .has("metadata.deletionTimestamp")
            .then_some("Terminating"))
        .or(first_of(&[
            "Suspended",
            "FailureTarget",
            "SuccessCriteriaMet",
        ]))
        .unwrap_or("Running")
        .into()
}

fn completions(job: &Value) -> Value {
    let succeeded = job.int("status.succeeded");
    match (
        job.at("spec.completions").as_i64(),
        job.int("spec.parallelism"),
    ) {
        (Some(wanted), _) => format!("{succeeded}/{wanted}").into(),
        (None, parallelism @ 2..) => format!("{succeeded}/1 of {parallelism}").into(),
        (None, _) => format!("{succeeded}/1").into(),
    }
}

fn job_duration(job: &Value, now: Timestamp) -> String {
    let Ok(start) = job.str("status.startTime").parse() else {
        return String::new();
    };
    duration(
        job.str("status.completionTime")
            .parse()
            .unwrap_or(now)
            .duration_since(start)
            .as_secs(),
    )
}

fn bound(bound: &Value) -> Value {
    if bound.is_null() {
        "N/A".into()
    } else {
        plain(bound).into()
    }
}

fn targets(scaler: &Value) -> Value {
    let metrics = scaler.list("spec.metrics");
    let current = scaler.at("status.currentMetrics");
    let shown: Vec<_> = metrics
        .iter()
        .take(2)
        .enumerate()
        .map(|(index, one)| target(one, &current[index]))
        .collect();
    match metrics.len() {
        0 => NONE.into(),
        1 | 2 => shown.join(", ").into(),
        count => format!("{} + {} more...", shown.join(", "), count - 2).into(),
    }
}

/// A metric's current value beside its target.
fn target(metric: &Value, status: &Value) -> String {
    let Some((source, spec)) = metric.map("").iter().find(|(key, _)| *key != "type") else {
        return NONE.into();
    };
    let field = ["averageValue", "averageUtilization"]
        .into_iter()
        .find(|field| spec["target"].has(field));
    let field = field.unwrap_or("value");
    let unit = if field == "averageUtilization" {
        "%"
    } else {
        ""
    };
    let show = |amount: &Value| {
        if amount.is_null() {
            "<unknown>".into()
        } else {
            plain(amount) + unit
        }
    };
    let pair = format!(
        "{}/{}",
        show(&status[source]["current"][field]),
        show(&spec["target"][field])
    );
    match source.as_str() {
        "resource" | "containerResource" => format!("{}: {pair}", spec.str("name")),
        "external" | "object" if field == "averageValue" => format!("{pair} (avg)"),
        _ => pair,
    }
}
