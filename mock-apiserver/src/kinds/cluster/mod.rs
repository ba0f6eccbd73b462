//! Namespaces, Nodes, ServiceAccounts, Leases, and the classes of priority and runtime.
//!
//! Follows `k8s.io/kubernetes/pkg/registry/core/serviceaccount/strategy.go` and
//! `k8s.io/kubernetes/pkg/apis/coordination/validation/validation.go`.

pub(super) mod classes;
pub(super) mod namespace;
pub(super) mod node;

use super::field::Field;
use super::kind::{Kind, MetadataRules, Revalidation};
use crate::meta::json::Json;

pub(super) static SERVICE_ACCOUNT: Kind = Kind {
    prepare: |_, account, _| {
        for secret in account.list_mut("secrets") {
            if let Some(reference) = secret.as_object_mut() {
                reference.retain(|key, _| key == "name");
            }
        }
        Ok(())
    },
    warn: |account, old| {
        const KEY: &str = "kubernetes.io/enforce-mountable-secrets";
        let annotation = account.key("metadata.annotations", KEY);
        if !annotation.is_null()
            && old.is_none_or(|old| old.at("metadata.annotations")[KEY].is_null())
        {
            annotation.warn("deprecated in v1.32+; prefer separate namespaces to isolate access to mounted secrets");
        }
    },
    returns_deleted_object: true,
    ..Kind::PLAIN
};

pub(super) static LEASE: Kind = Kind {
    prepare: |_, lease, _| {
        lease.remove("spec.strategy");
        lease.remove("spec.preferredHolder");
        Ok(())
    },
    metadata: MetadataRules::Common,
    validate: lease,
    revalidation: Revalidation::Never,
    validate_update: |object, _| lease(object),
    creates_on_update: true,
    unconditional_update: false,
    ..Kind::PLAIN
};

fn lease(lease: Field) {
    lease.if_set("spec.leaseDurationSeconds", |seconds| {
        seconds.at_least(1, "must be greater than 0")
    });
    lease.child("spec.leaseTransitions").non_negative();
}
