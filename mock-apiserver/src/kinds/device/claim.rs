//! ResourceClaims and their templates.
//!
//! Follows `k8s.io/kubernetes/pkg/apis/resource/validation/validation.go` and
//! `k8s.io/kubernetes/pkg/registry/resource/utils.go`.

use serde_json::Value;

use super::{ITEMS, RESOURCE, list, set, status};
use crate::kinds::field::Field;
use crate::kinds::kind::{Kind, SPEC_AND_METADATA, SentStatus};
use crate::kinds::{internal_types, metadata};
use crate::meta::json::Json;
use crate::meta::names;
use crate::meta::status::Qualified;
use crate::strategy::Context;

pub(in crate::kinds) static CLAIM: Kind = Kind {
    default: |claim| default(claim.slot("spec")),
    status: SentStatus::Ignored,
    status_keeps: SPEC_AND_METADATA,
    prepare: |_, claim, old| {
        drop_gated(claim.slot("spec"));
        old.into_iter().for_each(|old| status::prepare(claim, old));
        Ok(())
    },
    validate_in_cluster: |cx, claim, old| match old {
        None => admin_requests(cx, claim.child("spec")),
        Some(old) if cx.subresource == "status" && !old.has("status.allocation") => {
            let results = claim.each("status.allocation.devices.results");
            admin_access(cx, results, "adminAccess");
        }
        Some(_) => {}
    },
    validate: |claim| spec(claim.child("spec")),
    validate_update: |claim, old| {
        internal_types::immutable(claim, "spec", old, "DeviceClaimSpec");
        spec(claim.child("spec"));
    },
    validate_status: status::update,
    ..RESOURCE
};

pub(in crate::kinds) static TEMPLATE: Kind = Kind {
    default: |template| default(template.slot("spec.spec")),
    prepare: |_, template, _| {
        drop_gated(template.slot("spec.spec"));
        Ok(())
    },
    validate_in_cluster: |cx, template, old| {
        if old.is_none() {
            admin_requests(cx, template.child("spec.spec").rooted("spec"));
        }
    },
    validate: template,
    validate_update: |new, old| {
        internal_types::immutable(new, "spec", old, "DeviceClaimTemplate");
        template(new);
    },
    ..RESOURCE
};

/// Changes each exact request, and each alternative of the others.
fn edit_requests(spec: &mut Value, change: fn(&mut Value)) {
    for request in spec.list_mut("devices.requests") {
        request.edit("exactly", change);
        request
            .list_mut("firstAvailable")
            .iter_mut()
            .for_each(change);
    }
}

fn default(spec: &mut Value) {
    edit_requests(spec, |request| {
        request.fill_zero("allocationMode", "ExactCount");
        if request["allocationMode"] == "ExactCount" {
            request.fill_zero("count", 1);
        }
        for toleration in request.list_mut("tolerations") {
            toleration.fill_zero("operator", "Equal");
        }
    });
}

/// Removes the field whose feature gate is off. The real server keeps the other gated ones.
fn drop_gated(spec: &mut Value) {
    edit_requests(spec, |request| request.unset("capacity"));
}

fn admin_requests(cx: &Context<'_>, spec: Field) {
    admin_access(cx, spec.each("devices.requests"), "exactly.adminAccess");
}

/// Refuses the first item that has the flag for admin access, unless its namespace allows that.
fn admin_access<'a>(cx: &Context<'_>, mut items: impl Iterator<Item = Field<'a>>, flag: &str) {
    const LABEL: &str = "resource.kubernetes.io/admin-access";
    let Some(item) = items.find(|item| item.flag(flag)) else {
        return;
    };
    let namespace = cx.get(Qualified::new("", "namespaces"), "", cx.namespace);
    if namespace.is_none_or(|namespace| namespace.label(LABEL) != Some("true")) {
        item.child("adminAccess").forbidden(format_args!(
            "admin access to devices requires the `{LABEL}: true` label on the containing namespace"
        ));
    }
}

fn template(template: Field) {
    metadata::of_template(template.child("spec.metadata"));
    spec(template.child("spec.spec"));
}

fn spec(spec: Field) {
    let devices = spec.child("devices");
    set(devices.child("requests"), ITEMS, "name", request);
    list(devices.child("constraints"), ITEMS, |constraint| {
        references(constraint, &spec);
        let Some(name) = constraint
            .opt("matchAttribute")
            .or(constraint.opt("distinctAttribute"))
        else {
            return constraint.child("matchAttribute").required("");
        };
        super::qualified_name(name);
        if !name.is_zero() && !name.text().contains('/') {
            name.invalid("must include a domain");
        }
    });
    list(devices.child("config"), ITEMS, |configuration| {
        references(configuration, &spec);
        super::configuration(configuration);
    });
}

fn request(request: Field) {
    const ONE: &str = "exactly one of `exactly` or `firstAvailable` is required";
    request.child("name").syntax(names::dns_label);
    set(request.child("firstAvailable"), 8, "name", |alternative| {
        alternative.child("name").syntax(names::dns_label);
        devices(alternative);
    });
    request.if_set("exactly", devices);
    match (request.has("exactly"), request.has("firstAvailable")) {
        (false, false) => request.required(ONE),
        (true, true) => request.invalid_as(
            Value::Null,
            format_args!("{ONE}, but multiple fields are set"),
        ),
        _ => {}
    }
}

/// Validates which devices a request is for, and how many.
fn devices(request: Field) {
    request
        .child("deviceClassName")
        .required_syntax(names::dns_subdomain);
    list(request.child("selectors"), ITEMS, super::selector);
    let count = request.child("count");
    match request.str("allocationMode") {
        "All" if !count.is_zero() => {
            count.invalid("must not be specified when allocationMode is 'All'")
        }
        "ExactCount" => count.at_least(1, "must be greater than zero"),
        _ => request
            .child("allocationMode")
            .one_of(&["All", "ExactCount"]),
    }
    for toleration in request.each("tolerations") {
        toleration
            .child("key")
            .optional_syntax(names::qualified_name);
        let value = toleration.child("value");
        match toleration.str("operator") {
            "Exists" if !value.is_zero() => value.invalid("must be empty for operator `Exists`"),
            "Equal" => value.syntax(names::label_value),
            _ => toleration.child("operator").one_of(&["Equal", "Exists"]),
        }
        toleration
            .child("effect")
            .optional_one_of(&["NoExecute", "NoSchedule"]);
    }
}

/// Validates the `requests` that a part of a claim applies to.
pub(super) fn references(holder: Field, spec: &Value) {
    set(holder.child("requests"), ITEMS, "", |name| {
        reference(name, spec)
    });
}

/// Requires the name of one of a claim's requests, or of an alternative within one.
pub(super) fn reference(name: Field, spec: &Value) {
    let parts: Vec<&str> = name.text().split('/').collect();
    let request = spec.find("devices.requests", "name", parts[0]);
    let found = match parts[1..] {
        [] => request,
        [alternative] => request.find("firstAvailable", "name", alternative),
        _ => &Value::Null,
    };
    if parts.len() <= 2 {
        parts
            .iter()
            .for_each(|part| name.syntax_of(part, names::dns_label));
    }
    if found.is_null() {
        name.invalid(
            "must be the name of a request in the claim or the name of a request and a subrequest separated by '/'",
        );
    }
}
