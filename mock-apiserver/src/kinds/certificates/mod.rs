//! CertificateSigningRequests as objects. The fake signs none.
//!
//! Follows `k8s.io/kubernetes/pkg/apis/certificates/validation/validation.go` and
//! `k8s.io/kubernetes/pkg/registry/certificates/certificates/strategy.go`.

pub(super) mod x509;

use std::collections::BTreeSet;

use serde_json::Value;

use super::field::Field;
use super::kind::{Kind, SentStatus};
use crate::meta::clock::format_time;
use crate::meta::json::Json;
use crate::meta::names;
use crate::meta::settings::Plugin;
use crate::meta::status::{FieldError, Result, Status, quote};
use crate::strategy::Context;

const KEY_USAGES: &str = "any,cert sign,client auth,code signing,content commitment,crl sign,data encipherment,\
    decipher only,digital signature,email protection,encipher only,ipsec end system,ipsec tunnel,ipsec user,\
    key agreement,key encipherment,microsoft sgc,netscape sgc,ocsp signing,s/mime,server auth,signing,timestamping";

const DECISIONS: [&str; 2] = ["Approved", "Denied"];
/// The conditions that are always true and can never be removed.
const FINAL: [&str; 3] = ["Approved", "Denied", "Failed"];
const CONDITIONS: &str = "status.conditions";

pub(super) static SIGNING_REQUEST: Kind = Kind {
    status: SentStatus::Ignored,
    unowned: &[
        ("", &["spec", "status"]),
        ("status", &["spec", CONDITIONS]),
        ("approval", &["spec", "status.certificate"]),
    ],
    prepare,
    name: |_| Vec::new(),
    validate: |request| spec(request.child("spec")),
    validate_status: |request, old| status(request, old, false),
    validate_subresource: &[("approval", |request, old| status(request, old, true))],
    review,
    selectable: &[("spec.signerName", "spec.signerName", "")],
    ..Kind::PLAIN
};

fn prepare(cx: &Context<'_>, request: &mut Value, old: Option<&Value>) -> Result<()> {
    let Some(old) = old else {
        let user = cx.user.to_json();
        for name in ["username", "groups", "uid", "extra"] {
            request.slot("spec").copy_from(&user, name);
        }
        return Ok(());
    };
    request.copy_from(old, "spec");
    if cx.subresource == "approval" {
        request.copy_from(old, "status.certificate");
    } else {
        keep_decisions(request, old);
    }
    for condition in request.list_mut(CONDITIONS) {
        let before = old.find(CONDITIONS, "type", condition.str("type"));
        if before["status"] == condition["status"] {
            condition.fill("lastTransitionTime", before["lastTransitionTime"].clone());
        }
        condition.fill("lastUpdateTime", format_time(cx.now));
        condition.fill("lastTransitionTime", format_time(cx.now));
    }
    Ok(())
}

/// Undoes a change to a decision, which only the `approval` subresource may make.
fn keep_decisions(request: &mut Value, old: &Value) {
    for condition in request.list_mut(CONDITIONS) {
        let before = old.find(CONDITIONS, "type", condition.str("type"));
        if DECISIONS.contains(&before.str("type")) {
            condition.clone_from(before);
        }
    }
}

fn spec(spec: Field) {
    let request = spec.child("request");
    if let Err(why) = x509::request_organizations(&request) {
        request.invalid_as(request.value, why);
    }
    spec.child("usages").require();
    let known: Vec<&str> = KEY_USAGES.split(',').collect();
    spec.each("usages").for_each(|usage| usage.one_of(&known));
    let mut seen = BTreeSet::new();
    spec.each("usages")
        .for_each(|usage| usage.unique(&mut seen));
    signer(spec.child("signerName"));
    spec.if_set("expirationSeconds", |seconds| {
        seconds.at_least(
            600,
            "may not specify a duration less than 600 seconds (10 minutes)",
        )
    });
}

fn signer(signer: Field) {
    let (domain, path) = match signer.text().split('/').collect::<Vec<_>>()[..] {
        [""] => return signer.required(""),
        ["kubernetes.io", "legacy-unknown"] => {
            return signer.invalid("the legacy signerName is not allowed via this API version");
        }
        [domain, path] => (domain, path),
        _ => {
            return signer.invalid(
                "must be a fully qualified domain and path of the form 'example.com/signer-name'",
            );
        }
    };
    let check_labels = |part: &str, syntax: names::Syntax| {
        if let Some(label) = part.split('.').find(|label| !syntax(label).is_empty()) {
            for fault in syntax(label) {
                signer.invalid_as(
                    part,
                    format_args!("validating label {}: {fault}", quote(label)),
                );
            }
        }
    };
    if domain.len() > 253 {
        signer.report(FieldError::too_long(signer, 253));
    }
    check_labels(domain, names::dns_label);
    if !domain.contains('.') {
        signer.invalid_as(
            domain,
            "should be a domain with at least two segments separated by dots",
        );
    }
    check_labels(path, names::dns_subdomain);
    signer.at_most_bytes(571);
}

fn status(request: Field, old: &Value, may_decide: bool) {
    let conditions = request.child(CONDITIONS);
    let mut seen = BTreeSet::new();
    for condition in conditions.each("") {
        let kind = condition.child("type");
        kind.require();
        condition
            .child("status")
            .required_one_of(if FINAL.contains(&kind.text()) {
                &["True"]
            } else {
                &["False", "True", "Unknown"]
            });
        let opposed = |other: &&str| *other != kind.text() && seen.contains(*other);
        if DECISIONS.contains(&kind.text()) && DECISIONS.iter().any(opposed) {
            conditions.invalid_as(
                kind.text(),
                "Approved and Denied conditions are mutually exclusive",
            );
        }
        kind.unique(&mut seen);
    }
    let certificate = request.child("status.certificate");
    let issued = old.at("status.certificate");
    if let Some(why) = x509::chain_fault(&certificate).filter(|_| certificate.value != issued) {
        certificate.invalid_as("<certificate data>", why);
    }
    for kind in FINAL {
        if !seen.contains(kind) && !old.find(CONDITIONS, "type", kind).is_null() {
            conditions.forbidden(format_args!(
                "updates may not remove a condition of type \"{kind}\""
            ));
        }
    }
    for kind in DECISIONS.into_iter().filter(|_| !may_decide) {
        if seen.contains(kind) && old.find(CONDITIONS, "type", kind).is_null() {
            conditions.forbidden(format_args!(
                "updates may not add a condition of type \"{kind}\""
            ));
        }
    }
    if certificate.value != issued && !issued.is_null() {
        certificate.forbidden("updates may not modify existing certificate content");
    }
}

/// The CertificateSubjectRestriction plugin.
fn review(cx: &Context<'_>, request: &Value, old: Option<&Value>) -> Result<()> {
    const SIGNER: &str = "kubernetes.io/kube-apiserver-client";
    let is_master = |groups: Vec<String>| groups.iter().any(|group| group == "system:masters");
    if old.is_none()
        && cx.runs(Plugin::CertificateSubjectRestriction)
        && request.str("spec.signerName") == SIGNER
        && x509::request_organizations(request.at("spec.request")).is_ok_and(is_master)
    {
        return Err(Status::forbidden(
            cx.resource.qualified(),
            request.str("metadata.name"),
            format_args!("use of {SIGNER} signer with system:masters group is not allowed"),
        ));
    }
    Ok(())
}
