//! Ingresses and NetworkPolicies.

pub(super) mod address;
pub(super) mod ingress;
pub(super) mod policy;
