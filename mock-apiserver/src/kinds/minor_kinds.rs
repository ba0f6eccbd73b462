//! The kinds that operators seldom write. They get their lifecycle and main defaults, and little
//! validation.
//!
//! Follows `k8s.io/kubernetes/pkg/registry/certificates/certificates/strategy.go`,
//! `k8s.io/kubernetes/pkg/registry/flowcontrol/flowschema/strategy.go` and
//! `k8s.io/kubernetes/pkg/registry/resource/resourceclaim/strategy.go`.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};

use super::field::Field;
use super::kind::{Kind, SentStatus};
use super::{internal_types, net};
use crate::meta::clock::format_time;
use crate::meta::json::Json;
use crate::meta::names;
use crate::meta::status::{Result, quote};
use crate::strategy::Context;

pub(super) static SIGNING_REQUEST: Kind = Kind {
    status: SentStatus::Ignored,
    prepare: prepare_signing_request,
    name: |_| Vec::new(),
    validate: |request| signing_spec(request.child("spec")),
    validate_subresource: &[("approval", |_, _| {})],
    selectable: &[("spec.signerName", "spec.signerName", "")],
    ..Kind::PLAIN
};

const KEY_USAGES: &str = "any,cert sign,client auth,code signing,content commitment,crl sign,data encipherment,\
    decipher only,digital signature,email protection,encipher only,ipsec end system,ipsec tunnel,ipsec user,\
    key agreement,key encipherment,microsoft sgc,netscape sgc,ocsp signing,s/mime,server auth,signing,timestamping";

fn decoded(text: &str) -> Vec<u8> {
    BASE64_STANDARD.decode(text).unwrap_or_default()
}

/// Validates a signing request's spec. Its PEM block must be there, but is not read.
fn signing_spec(spec: Field) {
    if !String::from_utf8_lossy(&decoded(spec.str("request")))
        .contains("-----BEGIN CERTIFICATE REQUEST-----")
    {
        spec.child("request")
            .invalid("PEM block type must be CERTIFICATE REQUEST");
    }
    spec.child("usages").require();
    let known: Vec<&str> = KEY_USAGES.split(',').collect();
    spec.each("usages").for_each(|usage| usage.one_of(&known));
    let signer = spec.child("signerName");
    if signer.check_present() && signer.text().split('/').count() != 2 {
        signer.invalid(
            "must be a fully qualified domain and path of the form 'example.com/signer-name'",
        );
    }
    if let Some(seconds) = spec.opt("expirationSeconds") {
        seconds.at_least(
            600,
            "may not specify a duration less than 600 seconds (10 minutes)",
        );
    }
}

fn prepare_signing_request(
    cx: &Context<'_>,
    request: &mut Value,
    old: Option<&Value>,
) -> Result<()> {
    let Some(old) = old else {
        request.put("spec.username", cx.user.name());
        request.put("spec.groups", json!(cx.user.groups()));
        request.put(
            "spec.uid",
            Some(cx.user.0.uid.as_str()).filter(|uid| !uid.is_empty()),
        );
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
    prepare: prepare_api_service,
    name: names::path_segment,
    validate: api_service,
    unconditional_update: false,
    ..Kind::PLAIN
};

fn prepare_api_service(cx: &Context<'_>, service: &mut Value, old: Option<&Value>) -> Result<()> {
    if old.is_none() && !service.has("spec.service") {
        let available = json!({
            "type": "Available",
            "status": "True",
            "lastTransitionTime": format_time(cx.now),
            "reason": "Local",
            "message": "Local APIServices are always available",
        });
        service.push("status.conditions", available);
    }
    Ok(())
}

fn api_service(object: Field) {
    let spec = object.child("spec");
    let wanted = format!("{}.{}", spec.str("version"), spec.str("group"));
    if object.str("metadata.name") != wanted {
        let why = format!(
            "must be `spec.version+\".\"+spec.group`: {}",
            quote(&wanted)
        );
        object.child("metadata.name").invalid(why);
    }
    for (name, most) in [
        ("groupPriorityMinimum", 20_000_i64),
        ("versionPriority", 1000),
    ] {
        if !(1..=most).contains(&spec.int(name)) {
            spec.child(name).invalid_as(
                spec.int(name),
                format_args!("must be positive and less than {most}"),
            );
        }
    }
    let bundle = decoded(spec.str("caBundle")).len();
    let insecure = spec.flag("insecureSkipTLSVerify");
    let Some(service) = spec.opt("service") else {
        if bundle > 0 {
            spec.child("caBundle").invalid_as(
                format!("{bundle} bytes"),
                "local APIServices may not have a caBundle",
            );
        }
        if insecure {
            spec.child("insecureSkipTLSVerify")
                .invalid("local APIServices may not have insecureSkipTLSVerify");
        }
        return;
    };
    service.require_all(&["namespace", "name"]);
    if !(1..=65535).contains(&service.int("port")) {
        service
            .child("port")
            .invalid("port is not valid: must be between 1 and 65535, inclusive");
    }
    if insecure && bundle > 0 {
        spec.child("insecureSkipTLSVerify")
            .invalid("may not be true if caBundle is present");
    }
}

pub(super) static FLOW_SCHEMA: Kind = Kind {
    default: |schema| schema.fill_zero("spec.matchingPrecedence", 1000),
    ..Kind::CONTROLLED
};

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

pub(super) static IP_ADDRESS: Kind = Kind {
    name: net::ip,
    ..Kind::PLAIN
};

pub(super) static SERVICE_CIDR: Kind = Kind {
    status: SentStatus::Ignored,
    ..Kind::PLAIN
};

pub(super) static DEVICE_CLASS: Kind = Kind {
    generation: &["spec"],
    returns_deleted_object: true,
    ..Kind::PLAIN
};

pub(super) static RESOURCE_SLICE: Kind = Kind {
    generation: &["spec"],
    returns_deleted_object: true,
    selectable: &[
        ("spec.nodeName", "spec.nodeName", ""),
        ("spec.driver", "spec.driver", ""),
    ],
    ..Kind::PLAIN
};

pub(super) static RESOURCE_CLAIM: Kind = Kind {
    default: |claim| default_requests(claim.slot("spec")),
    status: SentStatus::Ignored,
    validate_update: |claim, old| internal_types::immutable(claim, "spec", old, "DeviceClaimSpec"),
    returns_deleted_object: true,
    ..Kind::PLAIN
};

pub(super) static RESOURCE_CLAIM_TEMPLATE: Kind = Kind {
    default: |template| default_requests(template.slot("spec.spec")),
    validate_update: |template, old| {
        internal_types::immutable(template, "spec", old, "DeviceClaimTemplate")
    },
    returns_deleted_object: true,
    ..Kind::PLAIN
};

fn default_requests(spec: &mut Value) {
    for request in spec
        .list_mut("devices.requests")
        .iter_mut()
        .filter_map(|request| request.at_mut("exactly"))
    {
        request.fill_zero("allocationMode", "ExactCount");
        if request["allocationMode"] == "ExactCount" {
            request.fill_zero("count", 1);
        }
    }
}
