//! Ingresses and NetworkPolicies.

pub(super) mod ingress;
pub(super) mod policy;
