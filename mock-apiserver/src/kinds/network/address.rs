//! IPAddresses and ServiceCIDRs as objects.
//!
//! Follows `k8s.io/kubernetes/pkg/apis/networking/validation/validation.go`.

use serde_json::{Value, json};

use crate::kinds::field::{Field, IMMUTABLE};
use crate::kinds::kind::{Kind, Revalidation, SentStatus};
use crate::kinds::{internal_types, net};
use crate::meta::json::Json;
use crate::meta::names;

pub(in crate::kinds) static IP_ADDRESS: Kind = Kind {
    name: net::strict_ip,
    validate: |address| parent(address.child("spec.parentRef")),
    validate_update: |address, old| {
        internal_types::immutable(address, "spec.parentRef", old, "ParentReference")
    },
    ..Kind::PLAIN
};

pub(in crate::kinds) static SERVICE_CIDR: Kind = Kind {
    status: SentStatus::Ignored,
    validate: |range| networks(range.child("spec.cidrs")),
    revalidation: Revalidation::Never,
    validate_update: |range, old| {
        update_networks(range.child("spec.cidrs"), old.list("spec.cidrs"))
    },
    ..Kind::PLAIN
};

fn parent(parent: Field) {
    if parent.is_null() {
        return parent.required("");
    }
    parent.child("group").optional_syntax(names::dns_subdomain);
    parent
        .child("resource")
        .required_syntax(names::path_segment);
    parent.child("name").required_syntax(names::path_segment);
    parent
        .child("namespace")
        .optional_syntax(names::path_segment);
}

fn networks(cidrs: Field) {
    let all = cidrs.strs("");
    match all.len() {
        0 => return cidrs.required("at least one CIDR required"),
        1 | 2 => {}
        _ => return cidrs.invalid_as(json!({"CIDRs": all}), "may only hold up to 2 values"),
    }
    cidrs
        .each("")
        .for_each(|cidr| cidr.syntax(net::strict_cidr));
    let is_readable = all.iter().all(|cidr| net::Cidr::parse(cidr).is_some());
    if all.len() == 2 && is_readable && !net::is_dual_stack(&all) {
        cidrs.invalid(
            "may specify no more than one IP for each IP family, i.e 192.168.0.0/24 and 2001:db8::/64",
        );
    }
}

/// Validates a change of the networks, which may only gain one of the other family.
fn update_networks(cidrs: Field, old: &[Value]) {
    let count = cidrs.list("").len();
    let gains = (old.len(), count) == (1, 2);
    if count != old.len() && !gains {
        return cidrs.invalid_as(cidrs.value, IMMUTABLE);
    }
    for (cidr, _) in cidrs
        .each("")
        .zip(old)
        .filter(|(cidr, old)| cidr.value != *old)
    {
        cidr.invalid(IMMUTABLE);
    }
    if gains {
        networks(cidrs);
    }
}
