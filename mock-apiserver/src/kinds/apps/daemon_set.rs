//! DaemonSets.
//!
//! Follows `k8s.io/kubernetes/pkg/registry/apps/daemonset/strategy.go` and
//! `k8s.io/kubernetes/pkg/apis/apps/validation/validation.go`.

use serde_json::Value;

use super::{WORKLOAD, magnitude};
use crate::kinds::field::Field;
use crate::kinds::kind::Kind;
use crate::kinds::{internal_types, metadata, pod};
use crate::meta::json::{Json, same};
use crate::meta::status::{FieldError, Result};
use crate::strategy::Context;

const TEMPLATE_GENERATION: &str = "deprecated.daemonset.template.generation";

pub(in crate::kinds) static DAEMON_SET: Kind = Kind {
    default,
    prepare,
    validate: spec,
    validate_update: |set, old| {
        super::selector_is_immutable(set, old);
        spec(set);
    },
    validate_status: |set, old| {
        let names = "currentNumberScheduled numberMisscheduled desiredNumberScheduled numberReady observedGeneration \
                     updatedNumberScheduled numberAvailable numberUnavailable collisionCount";
        super::counters(set, names, &[]);
        super::collisions_only_grow(set, old);
    },
    ..WORKLOAD
};

fn default(set: &mut Value) {
    super::default_template(set);
    if set.at("metadata.annotations")[TEMPLATE_GENERATION].is_null() {
        set.put_key("metadata.annotations", TEMPLATE_GENERATION, "0");
    }
    let spec = set.slot("spec");
    spec.fill("revisionHistoryLimit", 10);
    spec.fill_zero("updateStrategy.type", "RollingUpdate");
    if spec.str("updateStrategy.type") == "RollingUpdate" {
        spec.fill("updateStrategy.rollingUpdate.maxUnavailable", 1);
        spec.fill("updateStrategy.rollingUpdate.maxSurge", 0);
    } else if let Some(rolling) = spec.at_mut("updateStrategy.rollingUpdate") {
        rolling.fill("maxUnavailable", 0);
        rolling.fill("maxSurge", 0);
    }
}

/// Prepares a DaemonSet, whose annotation counts the changes to its template.
fn prepare(_: &Context<'_>, set: &mut Value, old: Option<&Value>) -> Result<()> {
    pod::defaults::drop_gated(set.slot("spec.template.spec"));
    let count = |set: &Value| {
        set.at("metadata.annotations")[TEMPLATE_GENERATION]
            .str("")
            .parse()
            .unwrap_or(0_i64)
    };
    let count = match old {
        None => count(set).max(1),
        Some(old) => count(old)
            .saturating_add((!same(set.at("spec.template"), old.at("spec.template"))).into()),
    };
    set.put_key(
        "metadata.annotations",
        TEMPLATE_GENERATION,
        count.to_string(),
    );
    Ok(())
}

fn spec(set: Field) {
    let spec = set.child("spec");
    let selector = spec.child("selector");
    metadata::selector(selector);
    if metadata::is_valid_selector(&selector) {
        super::template_matches(spec, &selector);
    }
    if selector.is_object() && selector.is_zero() {
        selector.invalid("empty selector is invalid for daemonset");
    }
    pod::spec::template(spec.child("template"));
    super::runs_forever(spec, "DaemonSet");
    spec.child("minReadySeconds").non_negative();
    strategy(spec.child("updateStrategy"));
    spec.child("revisionHistoryLimit").non_negative();
}

fn strategy(strategy: Field) {
    match strategy.str("type") {
        "OnDelete" => {}
        "RollingUpdate" => {
            let unavailable = strategy.child("rollingUpdate.maxUnavailable");
            let surge = strategy.child("rollingUpdate.maxSurge");
            [unavailable, surge]
                .into_iter()
                .for_each(super::count_or_percentage);
            [unavailable, surge]
                .into_iter()
                .for_each(super::at_most_all);
            match (magnitude(&unavailable), magnitude(&surge)) {
                (0, 0) => unavailable.required("cannot be 0 when maxSurge is 0"),
                (0, _) | (_, 0) => {}
                _ => surge.invalid("may not be set when maxUnavailable is non-zero"),
            }
        }
        _ => {
            let error = FieldError::not_supported(strategy, "", &["RollingUpdate", "OnDelete"]);
            strategy.report(error.with_text(internal_types::dump("DeploymentStrategy", &strategy)));
        }
    }
}
