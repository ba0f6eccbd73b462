//! Deployments.
//!
//! Follows `k8s.io/kubernetes/pkg/registry/apps/deployment/strategy.go` and
//! `k8s.io/kubernetes/pkg/apis/apps/validation/validation.go`.

use serde_json::Value;

use super::{WORKLOAD, magnitude, replica_set};
use crate::kinds::field::Field;
use crate::kinds::internal_types;
use crate::kinds::kind::Kind;
use crate::meta::json::Json;
use crate::meta::status::FieldError;

pub(in crate::kinds) static DEPLOYMENT: Kind = Kind {
    default,
    status_keeps: &["spec", "metadata.labels"],
    generation: &["spec", "metadata.annotations"],
    prepare: super::prepare_replicated,
    validate: spec,
    validate_update: |deployment, old| {
        spec(deployment);
        super::selector_is_immutable(deployment, old);
    },
    validate_status: status,
    warn: replica_set::warn,
    ..WORKLOAD
};

fn default(deployment: &mut Value) {
    super::default_template(deployment);
    let spec = deployment.slot("spec");
    spec.fill("replicas", 1);
    spec.fill("revisionHistoryLimit", 10);
    spec.fill("progressDeadlineSeconds", 600);
    spec.fill_zero("strategy.type", "RollingUpdate");
    if spec.str("strategy.type") == "RollingUpdate" {
        spec.fill("strategy.rollingUpdate.maxUnavailable", "25%");
        spec.fill("strategy.rollingUpdate.maxSurge", "25%");
    }
}

fn spec(deployment: Field) {
    let spec = deployment.child("spec");
    spec.child("replicas").non_negative();
    replica_set::selected_template(spec);
    strategy(spec.child("strategy"));
    for name in [
        "minReadySeconds",
        "revisionHistoryLimit",
        "progressDeadlineSeconds",
    ] {
        spec.child(name).non_negative();
    }
    if spec.int("progressDeadlineSeconds") <= spec.int("minReadySeconds") {
        spec.child("progressDeadlineSeconds")
            .invalid("must be greater than minReadySeconds");
    }
}

fn strategy(strategy: Field) {
    match strategy.str("type") {
        "Recreate" => strategy.forbid(
            "rollingUpdate",
            "may not be specified when strategy `type` is 'Recreate'",
        ),
        "RollingUpdate" => {
            let unavailable = strategy.child("rollingUpdate.maxUnavailable");
            let surge = strategy.child("rollingUpdate.maxSurge");
            super::count_or_percentage(unavailable);
            super::count_or_percentage(surge);
            if magnitude(&unavailable) == 0 && magnitude(&surge) == 0 {
                unavailable.invalid("may not be 0 when `maxSurge` is 0");
            }
            super::at_most_all(unavailable);
        }
        _ => {
            let error = FieldError::not_supported(strategy, "", &["Recreate", "RollingUpdate"]);
            strategy.report(error.with_text(internal_types::dump("DeploymentStrategy", &strategy)));
        }
    }
}

fn status(deployment: Field, old: &Value) {
    let names = "observedGeneration replicas updatedReplicas readyReplicas availableReplicas \
                 unavailableReplicas collisionCount";
    let order = [
        ("updatedReplicas", "replicas", "status.replicas"),
        ("readyReplicas", "replicas", "status.replicas"),
        ("availableReplicas", "replicas", "status.replicas"),
        ("availableReplicas", "readyReplicas", "readyReplicas"),
    ];
    super::counters(deployment, names, &order);
    super::collisions_only_grow(deployment, old);
}
