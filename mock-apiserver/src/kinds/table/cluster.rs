//! The columns of the kinds that configure the cluster and report on it.
//!
//! Follows `k8s.io/kubernetes/pkg/printers/internalversion/printers.go`.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde_json::Value;

use super::column::{AGE, Column, NAME, NONE, computed, holds, joined, number, or, text, timed};
use super::{age, duration};
use crate::meta::json::Json;

const UNKNOWN: &str = "<unknown>";

/// The columns of a kind that declares none.
pub(super) const PLAIN: &[Column] = &[
    NAME,
    text("Created At", "metadata.creationTimestamp").declared("date"),
];

pub(super) const NAME_AND_AGE: &[Column] = &[NAME, AGE];

pub(super) const NAMESPACES: &[Column] = &[NAME, text("Status", "status.phase"), AGE];

pub(super) const CONFIG_MAPS: &[Column] = &[
    NAME,
    computed("Data", |config| {
        (config.map("data").len() + config.map("binaryData").len()).into()
    }),
    AGE,
];

pub(super) const SECRETS: &[Column] = &[
    NAME,
    text("Type", "type"),
    computed("Data", |secret| secret.map("data").len().into()),
    AGE,
];

pub(super) const SERVICE_ACCOUNTS: &[Column] = &[
    NAME,
    computed("Secrets", |account| account.list("secrets").len().into()),
    AGE,
];

pub(super) const LEASES: &[Column] = &[NAME, text("Holder", "spec.holderIdentity"), AGE];

pub(super) const RUNTIME_CLASSES: &[Column] = &[NAME, text("Handler", "handler"), AGE];

pub(super) const QUOTAS: &[Column] = &[
    NAME,
    computed("Request", |quota| usage(quota, false)),
    computed("Limit", |quota| usage(quota, true)),
    AGE,
];

pub(super) const NODES: &[Column] = &[
    NAME,
    computed("Status", node_status),
    computed("Roles", node_roles),
    AGE,
    text("Version", "status.nodeInfo.kubeletVersion"),
    computed("Internal-IP", |node| node_address(node, "InternalIP")).wide(),
    computed("External-IP", |node| node_address(node, "ExternalIP")).wide(),
    or("OS-Image", "status.nodeInfo.osImage", UNKNOWN).wide(),
    or("Kernel-Version", "status.nodeInfo.kernelVersion", UNKNOWN).wide(),
    or(
        "Container-Runtime",
        "status.nodeInfo.containerRuntimeVersion",
        UNKNOWN,
    )
    .wide(),
];

pub(super) const EVENTS: &[Column] = &[
    timed("Last Seen", |event, now| {
        first_age(
            event,
            &[
                "series.lastObservedTime",
                "lastTimestamp",
                "firstTimestamp",
                "eventTime",
            ],
            now,
        )
    }),
    text("Type", "type"),
    text("Reason", "reason"),
    computed("Object", event_object),
    text("Subobject", "involvedObject.fieldPath").wide(),
    computed("Source", event_source).wide(),
    computed("Message", |event| event.str("message").trim().into()),
    timed("First Seen", |event, now| {
        first_age(event, &["firstTimestamp", "eventTime"], now)
    })
    .wide(),
    computed("Count", |event| {
        if event.has("series") {
            event.int("series.count")
        } else {
            event.int("count").max(1)
        }
        .into()
    })
    .wide(),
    NAME.wide(),
];

pub(super) const ROLE_BINDINGS: &[Column] = &[
    NAME,
    computed("Role", |binding| {
        format!(
            "{}/{}",
            binding.str("roleRef.kind"),
            binding.str("roleRef.name")
        )
        .into()
    }),
    AGE,
    computed("Users", |binding| subjects(binding, "User")).wide(),
    computed("Groups", |binding| subjects(binding, "Group")).wide(),
    computed("ServiceAccounts", |binding| {
        subjects(binding, "ServiceAccount")
    })
    .wide(),
];

pub(super) const WEBHOOK_CONFIGURATIONS: &[Column] = &[
    NAME,
    computed("Webhooks", |configuration| {
        configuration.list("webhooks").len().into()
    })
    .declared("integer"),
    AGE,
];

pub(super) const ADMISSION_POLICIES: &[Column] = &[
    NAME,
    computed("Validations", |policy| {
        policy.list("spec.validations").len().into()
    })
    .declared("integer"),
    computed("ParamKind", |policy| {
        path_of(
            policy.at("spec.paramKind"),
            ["apiVersion", "kind"],
            "<unset>",
        )
    }),
    AGE,
];

pub(super) const ADMISSION_POLICY_BINDINGS: &[Column] = &[
    NAME,
    text("PolicyName", "spec.policyName"),
    computed("ParamRef", |binding| {
        path_of(
            binding.at("spec.paramRef"),
            ["namespace", "name"],
            "<unset>",
        )
    }),
    AGE,
];

pub(super) const API_SERVICES: &[Column] = &[
    NAME,
    computed("Service", |api| {
        path_of(api.at("spec.service"), ["namespace", "name"], "Local")
    }),
    computed("Available", |api| {
        condition_status(api, "Available", "Unknown")
    }),
    AGE,
];

pub(super) const SIGNING_REQUESTS: &[Column] = &[
    NAME,
    AGE,
    or("SignerName", "spec.signerName", NONE),
    text("Requestor", "spec.username"),
    computed("RequestedDuration", |request| {
        joined(
            request.at("spec.expirationSeconds").as_i64().map(duration),
            NONE,
        )
    }),
    computed("Condition", signing_state),
];

pub(super) const FLOW_SCHEMAS: &[Column] = &[
    NAME,
    text("PriorityLevel", "spec.priorityLevelConfiguration.name"),
    number("MatchingPrecedence", "spec.matchingPrecedence").declared("string"),
    or("DistinguisherMethod", "spec.distinguisherMethod.type", NONE),
    AGE,
    computed("MissingPL", |schema| {
        condition_status(schema, "Dangling", "?")
    }),
];

pub(super) const PRIORITY_LEVELS: &[Column] = &[
    NAME,
    text("Type", "spec.type"),
    or(
        "NominalConcurrencyShares",
        "spec.limited.nominalConcurrencyShares",
        NONE,
    ),
    or("Queues", "spec.limited.limitResponse.queuing.queues", NONE),
    or(
        "HandSize",
        "spec.limited.limitResponse.queuing.handSize",
        NONE,
    ),
    or(
        "QueueLengthLimit",
        "spec.limited.limitResponse.queuing.queueLengthLimit",
        NONE,
    ),
    AGE,
];

pub(super) const RESOURCE_CLAIMS: &[Column] = &[
    NAME,
    computed("State", |claim| {
        let marks = [
            ("metadata.deletionTimestamp", "deleted"),
            ("status.allocation", "allocated"),
            ("status.reservedFor", "reserved"),
        ];
        joined(
            marks
                .into_iter()
                .filter(|(path, _)| claim.has(path))
                .map(|(_, state)| state),
            "pending",
        )
    }),
    AGE,
];

pub(super) const RESOURCE_SLICES: &[Column] = &[
    NAME,
    text("Node", "spec.nodeName"),
    text("Driver", "spec.driver"),
    text("Pool", "spec.pool.name"),
    AGE,
];

/// Two fields of a reference, with a slash between them.
fn path_of(reference: &Value, [first, second]: [&str; 2], absent: &str) -> Value {
    if reference.is_null() {
        absent.into()
    } else {
        format!("{}/{}", reference.str(first), reference.str(second)).into()
    }
}

fn condition_status(object: &Value, condition: &str, absent: &str) -> Value {
    object.find("status.conditions", "type", condition)["status"]
        .as_str()
        .unwrap_or(absent)
        .into()
}

fn usage(quota: &Value, of_limits: bool) -> Value {
    let hard = quota
        .sorted("status.hard")
        .into_iter()
        .filter(|(name, _)| name.starts_with("limits.") == of_limits);
    let used = |name: &str| quota.at("status.used")[name].quantity("");
    Vec::from_iter(hard.map(|(name, most)| format!("{name}: {}/{}", used(name), most.str(""))))
        .join(", ")
        .into()
}

fn node_status(node: &Value) -> Value {
    let state = match node.find("status.conditions", "type", "Ready") {
        Value::Null => "Unknown",
        _ if holds(node, "Ready") => "Ready",
        _ => "NotReady",
    };
    joined(
        [state].into_iter().chain(
            node.flag("spec.unschedulable")
                .then_some("SchedulingDisabled"),
        ),
        "",
    )
}

fn node_roles(node: &Value) -> Value {
    let labels = node.at("metadata.labels");
    let keyed = labels
        .map("")
        .keys()
        .filter_map(|key| key.strip_prefix("node-role.kubernetes.io/"));
    let roles: BTreeSet<_> = keyed
        .chain(labels["kubernetes.io/role"].as_str())
        .filter(|role| !role.is_empty())
        .collect();
    joined(roles, NONE)
}

fn node_address(node: &Value, kind: &str) -> Value {
    joined(
        node.find("status.addresses", "type", kind)["address"].as_str(),
        NONE,
    )
}

/// The age of the first of these times that is set.
fn first_age(event: &Value, paths: &[&str], now: Timestamp) -> String {
    age(
        paths
            .iter()
            .find_map(|path| event.at(path).as_str())
            .unwrap_or_default(),
        now,
    )
}

fn event_object(event: &Value) -> Value {
    let kind = event.str("involvedObject.kind").to_lowercase();
    match event.str("involvedObject.name") {
        "" => kind.into(),
        name => format!("{kind}/{name}").into(),
    }
}

fn event_source(event: &Value) -> Value {
    let either = |old: &str, new: &str| event.at(old).as_str().unwrap_or(event.str(new));
    match (
        either("source.component", "reportingComponent"),
        either("source.host", "reportingInstance"),
    ) {
        (component, "") => component.into(),
        (component, instance) => format!("{component}, {instance}").into(),
    }
}

fn subjects(binding: &Value, kind: &str) -> Value {
    let name = |subject: &Value| match kind {
        "ServiceAccount" => format!("{}/{}", subject.str("namespace"), subject.str("name")),
        _ => subject.str("name").to_owned(),
    };
    let subjects = binding
        .list("subjects")
        .iter()
        .filter(|subject| subject["kind"] == kind);
    Vec::from_iter(subjects.map(name)).join(", ").into()
}

fn signing_state(request: &Value) -> Value {
    let verdict = ["Denied", "Approved"]
        .into_iter()
        .find(|condition| holds(request, condition))
        .unwrap_or("Pending");
    let failed = holds(request, "Failed");
    let issued = request.has("status.certificate");
    joined(
        [
            Some(verdict),
            failed.then_some("Failed"),
            issued.then_some("Issued"),
        ]
        .into_iter()
        .flatten(),
        "",
    )
}
