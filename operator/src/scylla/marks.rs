//! What the labels of a member's Service say. The operator, the sidecar and users talk through
//! them.

use k8s_openapi::api::core::v1::Service;
use kube::ResourceExt;

use super::resource::{DECOMMISSIONED, REPLACE};

pub(super) fn label<'a>(service: &'a Service, key: &str) -> Option<&'a str> {
    service.labels().get(key).map(String::as_str)
}

pub(super) fn annotation<'a>(service: &'a Service, key: &str) -> Option<&'a str> {
    service.annotations().get(key).map(String::as_str)
}

/// The member's address in the ring.
pub(super) fn address(service: &Service) -> Option<&str> {
    service
        .spec
        .as_ref()?
        .cluster_ip
        .as_deref()
        .filter(|address| *address != "None")
}

/// Whether the member was asked to leave, whatever it has answered.
pub(super) fn is_leaving(service: &Service) -> bool {
    label(service, DECOMMISSIONED).is_some()
}

pub(super) fn is_decommissioning(service: &Service) -> bool {
    label(service, DECOMMISSIONED) == Some("false")
}

pub(super) fn has_left(service: &Service) -> bool {
    label(service, DECOMMISSIONED) == Some("true")
}

pub(super) fn asks_for_replacement(service: &Service) -> bool {
    label(service, REPLACE) == Some("")
}

/// The address whose data a successor takes over.
pub(super) fn predecessor(service: &Service) -> Option<&str> {
    label(service, REPLACE).filter(|address| !address.is_empty())
}
