//! Validation of references to a pod's own fields and resources.
//!
//! Follows `k8s.io/kubernetes/pkg/apis/core/validation/validation.go`.

use crate::kinds::field::Field;
use crate::meta::json::Json;
use crate::meta::names;
use crate::meta::status::FieldError;

pub(super) const ENV_FIELDS: &[&str] = &[
    "metadata.name",
    "metadata.namespace",
    "metadata.uid",
    "spec.nodeName",
    "spec.serviceAccountName",
    "status.hostIP",
    "status.hostIPs",
    "status.podIP",
    "status.podIPs",
];
pub(super) const VOLUME_FIELDS: &[&str] = &[
    "metadata.annotations",
    "metadata.labels",
    "metadata.name",
    "metadata.namespace",
    "metadata.uid",
];
/// Fields that the server can name but no reference may use.
const OTHER_FIELDS: &[&str] = &["spec.restartPolicy", "spec.schedulerName", "status.phase"];
const RESOURCES: &[&str] = &[
    "limits.cpu",
    "limits.ephemeral-storage",
    "limits.memory",
    "requests.cpu",
    "requests.ephemeral-storage",
    "requests.memory",
];
const BYTE_DIVISORS: [&str; 13] = [
    "1", "1k", "1M", "1G", "1T", "1P", "1E", "1Ki", "1Mi", "1Gi", "1Ti", "1Pi", "1Ei",
];

pub(super) fn field(reference: Field, supported: &[&str]) {
    let path = reference.child("fieldPath");
    if !path.check_present() {
        return;
    }
    let refuse = |why: String| path.invalid(format_args!("error converting fieldPath: {why}"));
    if reference.str("apiVersion") != "v1" {
        return refuse(format!(
            "unsupported pod version: {}",
            reference.str("apiVersion")
        ));
    }
    let name = if path.text() == "spec.host" {
        "spec.nodeName"
    } else {
        path.text()
    };
    match name
        .strip_suffix("']")
        .and_then(|name| name.split_once("['"))
    {
        Some(("metadata.labels", key)) => reference.syntax_of(key, names::qualified_name),
        Some(("metadata.annotations", key)) => {
            names::qualified_name(&key.to_lowercase())
                .into_iter()
                .for_each(|fault| reference.invalid_as(key, fault));
        }
        Some(_) => refuse(format!("field label does not support subscript: {name}")),
        None if supported.contains(&name) => {}
        None if [ENV_FIELDS, VOLUME_FIELDS, OTHER_FIELDS]
            .iter()
            .any(|fields| fields.contains(&name)) =>
        {
            path.report(FieldError::not_supported(path, name, supported));
        }
        None => refuse(format!("field label not supported: {name}")),
    }
}

pub(super) fn resource(reference: Field, in_volume: bool) {
    let resource = reference.child("resource");
    let name = resource
        .text()
        .strip_prefix("limits.")
        .or(resource.text().strip_prefix("requests."))
        .unwrap_or_default();
    if in_volume && !reference.has("containerName") {
        reference.child("containerName").required("");
    } else if !name.starts_with("hugepages-") {
        resource.required_one_of(RESOURCES);
    }
    if reference.quantity("divisor").is_zero() {
        return;
    }
    let divisor = reference.quantity("divisor").to_string();
    let bytes = BYTE_DIVISORS.join(", ");
    let detail = match name {
        "cpu" if !["1m", "1"].contains(&&*divisor) => {
            "1m and 1 are supported with the cpu resource".into()
        }
        _ if BYTE_DIVISORS.contains(&&*divisor) => return,
        "memory" => format!("{bytes} are supported with the memory resource"),
        "ephemeral-storage" => {
            format!("{bytes} are supported with the local ephemeral storage resource")
        }
        _ if name.starts_with("hugepages-") => {
            format!("{bytes} are supported with the hugepages resource")
        }
        _ => return,
    };
    reference.child("divisor").invalid_as(
        resource.text(),
        format_args!("only divisor's values {detail}"),
    );
}
