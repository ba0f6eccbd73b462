//! PodDisruptionBudgets.
//!
//! Follows `k8s.io/kubernetes/pkg/apis/policy/validation/validation.go`.

use super::field::Field;
use super::kind::{Kind, MetadataRules};
use super::{apps, internal_types, metadata};
use crate::meta::json::Json;

pub(super) static BUDGET: Kind = Kind {
    metadata: MetadataRules::None,
    validate: |budget| spec(budget.child("spec")),
    validate_status: |budget, _| {
        let status = budget.child("status");
        metadata::conditions(status);
        for name in [
            "disruptionsAllowed",
            "currentHealthy",
            "desiredHealthy",
            "expectedPods",
        ] {
            status.child(name).non_negative();
        }
    },
    unconditional_update: false,
    ..Kind::CONTROLLED
};

fn spec(spec: Field) {
    if spec.has("minAvailable") && spec.has("maxUnavailable") {
        spec.invalid_text(
            internal_types::dump("BudgetSpec", &spec),
            "minAvailable and maxUnavailable cannot be both set",
        );
    }
    for bound in [spec.child("minAvailable"), spec.child("maxUnavailable")] {
        apps::count_or_percentage(bound);
        apps::at_most_all(bound);
    }
    metadata::selector(spec.child("selector"));
    spec.child("unhealthyPodEvictionPolicy")
        .optional_one_of(&["AlwaysAllow", "IfHealthyBudget"]);
}
