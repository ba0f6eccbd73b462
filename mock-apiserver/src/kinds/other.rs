//! The kinds that operators seldom write. They get their lifecycle and main defaults, and little validation.

use serde_json::{Value, json};

use super::json::Json;
use super::kind::{Kind, SentStatus};
use super::{names, net};
use crate::clock::format_time;
use crate::error::Result;
use crate::rules::Context;

pub(super) static SIGNING_REQUEST: Kind = Kind {
    status: SentStatus::Ignored,
    prepare: prepare_signing_request,
    name: |_| Vec::new(),
    validate: |request| request.child("spec").require_all(&["usages", "signerName"]),
    validate_subresource: &[("approval", |_, _| {})],
    selectable: &[("spec.signerName", "spec.signerName", "")],
    ..Kind::PLAIN
};

fn prepare_signing_request(cx: &Context<'_>, request: &mut Value, old: Option<&Value>) -> Result<()> {
    let Some(old) = old else {
        request.put("spec.username", cx.user.name());
        request.put("spec.groups", json!(cx.user.groups()));
        request.put("spec.uid", Some(cx.user.0.uid.as_str()).filter(|uid| !uid.is_empty()));
        request.remove("spec.extra");
        return Ok(());
    };
    request.copy_from(old, "spec");
    if cx.subresource == "approval" {
        request.copy_from(old, "status.certificate");
    }
    for condition in request.list_mut("status.conditions") {
        condition.fill("lastUpdateTime", format_time(cx.now));
        condition.fill("lastTransitionTime", format_time(cx.now));
    }
    Ok(())
}

pub(super) static API_SERVICE: Kind = Kind {
    default: |service| service.edit("spec.service", |reference| reference.fill("port", 443)),
    status: SentStatus::Ignored,
    name: names::path_segment,
    unconditional_update: false,
    ..Kind::PLAIN
};

pub(super) static FLOW_SCHEMA: Kind =
    Kind { default: |schema| schema.fill_zero("spec.matchingPrecedence", 1000), ..Kind::CONTROLLED };

pub(super) static PRIORITY_LEVEL: Kind = Kind {
    default: |level| {
        if let Some(limited) = level.at_mut("spec.limited") {
            limited.fill("nominalConcurrencyShares", 30);
            limited.fill("lendablePercent", 0);
        }
        if let Some(queuing) = level.at_mut("spec.limited.limitResponse.queuing") {
            [("handSize", 8), ("queues", 64), ("queueLengthLimit", 50)]
                .iter()
                .for_each(|(name, value)| queuing.fill_zero(name, *value));
        }
    },
    ..Kind::CONTROLLED
};

pub(super) static IP_ADDRESS: Kind = Kind { name: net::ip, ..Kind::PLAIN };

pub(super) static SERVICE_CIDR: Kind = Kind { status: SentStatus::Ignored, ..Kind::PLAIN };

pub(super) static DEVICE_CLASS: Kind = Kind { generation: &["spec"], returns_deleted_object: true, ..Kind::PLAIN };

pub(super) static RESOURCE_SLICE: Kind = Kind {
    generation: &["spec"],
    returns_deleted_object: true,
    selectable: &[("spec.nodeName", "spec.nodeName", ""), ("spec.driver", "spec.driver", "")],
    ..Kind::PLAIN
};

pub(super) static RESOURCE_CLAIM: Kind = Kind {
    default: |claim| default_requests(claim.slot("spec")),
    status: SentStatus::Ignored,
    returns_deleted_object: true,
    ..Kind::PLAIN
};

pub(super) static RESOURCE_CLAIM_TEMPLATE: Kind = Kind {
    default: |template| default_requests(template.slot("spec.spec")),
    returns_deleted_object: true,
    ..Kind::PLAIN
};

fn default_requests(spec: &mut Value) {
    for request in spec.list_mut("devices.requests").iter_mut().filter_map(|request| request.at_mut("exactly")) {
        request.fill_zero("allocationMode", "ExactCount");
        if request["allocationMode"] == "ExactCount" {
            request.fill_zero("count", 1);
        }
    }
}
