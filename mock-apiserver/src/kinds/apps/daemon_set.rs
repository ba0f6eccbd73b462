//! DaemonSets.

use serde_json::Value;

use super::{WORKLOAD, magnitude};
use crate::error::{FieldError, Result};
use crate::kinds::field::Field;
use crate::kinds::json::{Json, same};
use crate::kinds::kind::Kind;
use crate::kinds::{internal, metadata, pod};
use crate::rules::Context;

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

/// An annotation counts the changes to the template.
fn prepare(_: &Context<'_>, set: &mut Value, old: Option<&Value>) -> Result<()> {
    pod::defaults::drop_gated(set.slot("spec.template.spec"));
    let count = |set: &Value| set.at("metadata.annotations")[TEMPLATE_GENERATION].str("").parse().unwrap_or(0_i64);
    let count = match old {
        None => count(set).max(1),
        Some(old) => count(old).saturating_add((!same(set.at("spec.template"), old.at("spec.template"))).into()),
    };
    set.put_key("metadata.annotations", TEMPLATE_GENERATION, count.to_string());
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
            let (unavailable, surge) =
                (strategy.child("rollingUpdate.maxUnavailable"), strategy.child("rollingUpdate.maxSurge"));
            [unavailable, surge].into_iter().for_each(super::count_or_percentage);
            [unavailable, surge].into_iter().for_each(super::at_most_all);
            match (magnitude(&unavailable), magnitude(&surge)) {
                (0, 0) => unavailable.required("cannot be 0 when maxSurge is 0"),
                (0, _) | (_, 0) => {}
                _ => surge.invalid("may not be set when maxUnavailable is non-zero"),
            }
        }
        _ => {
            let error = FieldError::not_supported(strategy, "", &["RollingUpdate", "OnDelete"]);
            strategy.report(error.with_text(internal::dump("DeploymentStrategy", &strategy)));
        }
    }
}
