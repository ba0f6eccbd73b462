//! APIServices as objects. The fake passes no request on to one.
//!
//! Follows `k8s.io/kube-aggregator/pkg/apis/apiregistration/validation/validation.go`.

use serde_json::{Value, json};

use super::field::Field;
use super::kind::{Kind, MetadataRules, SentStatus};
use crate::meta::base64::decode_base64;
use crate::meta::clock::format_time;
use crate::meta::json::Json;
use crate::meta::names;
use crate::meta::status::{Result, quote};
use crate::strategy::Context;

pub(super) static API_SERVICE: Kind = Kind {
    default: |service| service.edit("spec.service", |reference| reference.fill("port", 443)),
    status: SentStatus::Ignored,
    prepare,
    name: names::path_segment,
    metadata: MetadataRules::Common,
    validate,
    validate_status: |service, _| {
        for condition in service.each("status.conditions") {
            condition
                .child("status")
                .one_of(&["True", "False", "Unknown"]);
        }
    },
    unconditional_update: false,
    ..Kind::PLAIN
};

fn prepare(cx: &Context<'_>, service: &mut Value, old: Option<&Value>) -> Result<()> {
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

fn validate(object: Field) {
    let spec = object.child("spec");
    let wanted = format!("{}.{}", spec.str("version"), spec.str("group"));
    let name = object.str("metadata.name");
    if name != wanted && !name.is_empty() && names::path_segment(name).is_empty() {
        let why = format!(
            "must be `spec.version+\".\"+spec.group`: {}",
            quote(&wanted)
        );
        object.child("metadata.name").invalid(why);
    }
    match spec.filled("group") {
        Some(group) => group.syntax(names::dns_subdomain),
        None if spec["version"] == "v1" => {}
        None => spec
            .child("group")
            .required("only v1 may have an empty group and it better be legacy kube"),
    }
    spec.child("version").syntax(names::dns_1035_label);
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
    let bundle = decode_base64(spec.str("caBundle")).map_or(0, |bytes| bytes.len());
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
