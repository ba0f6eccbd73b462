//! The admission plugins CertificateApproval and CertificateSigning.
//!
//! Follows `k8s.io/kubernetes/plugin/pkg/admission/certificates/approval/admission.go` and
//! `k8s.io/kubernetes/plugin/pkg/admission/certificates/signing/admission.go`.

use serde_json::Value;

use super::{Access, rbac};
use crate::cluster::Cluster;
use crate::meta::json::Json;
use crate::meta::settings::Plugin;
use crate::meta::status::{Qualified, Result, Status, quote};
use crate::strategy::Context;

const REQUESTS: Qualified = Qualified::new("certificates.k8s.io", "certificatesigningrequests");

/// Refuses to approve or sign a certificate request for a user who may not act for its signer.
pub(crate) fn check_signer(
    cluster: &Cluster,
    cx: &Context<'_>,
    request: &Value,
    old: Option<&Value>,
) -> Result<()> {
    let Some(old) = old.filter(|_| cx.resource.qualified() == REQUESTS) else {
        return Ok(());
    };
    let verb = match cx.subresource {
        "approval" if cx.runs(Plugin::CertificateApproval) => "approve",
        "status" if cx.runs(Plugin::CertificateSigning) && request["status"] != old["status"] => {
            "sign"
        }
        _ => return Ok(()),
    };
    let signer = old.str("spec.signerName");
    let domain = signer.split('/').next().unwrap_or_default();
    let allows = |name: &str| {
        let access = Access {
            verb,
            group: &cx.resource.group,
            resource: "signers",
            name,
            ..Access::default()
        };
        rbac::decide(&cluster.state().store, cx.user, &access).is_ok()
    };
    if allows(signer) || allows(&format!("{domain}/*")) {
        return Ok(());
    }
    Err(Status::forbidden(
        REQUESTS,
        cx.name,
        format_args!(
            "user not permitted to {verb} requests with signerName {}",
            quote(signer)
        ),
    ))
}
