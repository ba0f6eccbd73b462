//! Fills in the rules of the ClusterRoles that aggregate others.
//!
//! Follows
//! `k8s.io/kubernetes/pkg/controller/clusterroleaggregation/clusterroleaggregation_controller.go`.

use std::sync::Arc;

use serde_json::{Value, json};

use super::context::{Context, Result};
use super::object::{CLUSTER_ROLE, Object};
use super::selector::selects;
use crate::meta::json::Json;

/// The field manager of aggregated rules.
pub const AGGREGATION_MANAGER: &str = "clusterrole-aggregation-controller";

pub(super) fn sync(cx: &mut Context, role: &Arc<Object>) -> Result {
    let selectors = role.body().list("aggregationRule.clusterRoleSelectors");
    if selectors.is_empty() {
        return Ok(());
    }
    let all = cx.cache.list(&CLUSTER_ROLE, "");
    let parts = selectors.iter().flat_map(|selector| {
        all.iter()
            .filter(|part| part.key != role.key && selects(selector, &part.meta.labels))
    });
    let mut rules: Vec<&Value> = Vec::new();
    for rule in parts.flat_map(|part| part.body().list("rules")) {
        if !rules.contains(&rule) {
            rules.push(rule);
        }
    }
    // A new order alone is not written, so that roles which aggregate each other come to rest.
    let present = role.body().list("rules");
    if present.len() == rules.len() && rules.iter().all(|rule| present.contains(rule)) {
        return Ok(());
    }
    let fields = if rules.is_empty() {
        json!({})
    } else {
        json!({"rules": rules})
    };
    cx.apply(role, AGGREGATION_MANAGER, fields)
}
