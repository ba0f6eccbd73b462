//! Works out how many disruptions a PodDisruptionBudget allows.
//!
//! Follows `k8s.io/kubernetes/pkg/controller/disruption/disruption.go`.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::{Map, Value, json};

use super::conditions::{new_condition, scaled, set_condition, truth};
use super::context::{Context, Refusal, Result};
use super::garbage::discover;
use super::object::{DEPLOYMENT, Object, POD, REPLICA_SET, STATEFUL_SET};
use super::queue::Worker;
use super::workload::count;
use crate::meta::json::Json;

const SOURCE: &str = "controllermanager";
const ALLOWED: &str = "DisruptionAllowed";
/// How long an evicted pod that has not begun to terminate counts as disrupted.
const EVICTION_SECONDS: i64 = 120;

pub(super) fn sync(cx: &mut Context, budget: &Arc<Object>) -> Result {
    let pods = cx
        .cache
        .select(&POD, &budget.meta.namespace, &budget.spec()["selector"]);
    let (mut status, mut condition) = match expectations(cx, budget.spec(), &pods) {
        Ok((expected, desired)) => measure(cx, budget, &pods, expected, desired),
        Err(refusal) => {
            let message = format!(
                "Failed to calculate the number of expected pods: {}",
                refusal.message
            );
            cx.warn(budget, SOURCE, "CalculateExpectedPodCountFailed", &message);
            let mut status = budget.status().clone();
            status["disruptionsAllowed"] = 0.into();
            (
                status,
                new_condition(ALLOWED, "False", "SyncFailed", &refusal.message, cx.now),
            )
        }
    };
    condition["observedGeneration"] = status["observedGeneration"].clone();
    set_condition(&mut status, condition);
    cx.set_status(budget, status)
}

fn measure(
    cx: &mut Context,
    budget: &Object,
    pods: &[Arc<Object>],
    expected: i64,
    desired: i64,
) -> (Value, Value) {
    warn_of_unmanaged_pods(cx, budget, pods);
    let mut disrupted = Map::new();
    for pod in pods.iter().filter(|pod| !pod.terminating()) {
        let evicted = &budget.status()["disruptedPods"][&pod.meta.name];
        if evicted
            .time("")
            .is_some_and(|time| !cx.waited(time, EVICTION_SECONDS, Worker::Budget, budget))
        {
            disrupted.insert(pod.meta.name.clone(), evicted.clone());
        }
    }
    let healthy = count(pods, |pod| {
        pod.pod.ready && !pod.terminating() && !disrupted.contains_key(&pod.meta.name)
    });
    let allowed = if expected > 0 {
        (healthy - desired).max(0)
    } else {
        0
    };
    let status = json!({
        "currentHealthy": healthy, "desiredHealthy": desired, "expectedPods": expected, "disruptionsAllowed": allowed,
        "disruptedPods": disrupted, "observedGeneration": budget.meta.generation,
        "conditions": budget.status()["conditions"],
    });
    let reason = if allowed > 0 {
        "SufficientPods"
    } else {
        "InsufficientPods"
    };
    (
        status,
        new_condition(ALLOWED, truth(allowed > 0), reason, "", cx.now),
    )
}

/// Warns of pods without a controller, where the budget counts by their controllers' replicas.
fn warn_of_unmanaged_pods(cx: &mut Context, budget: &Object, pods: &[Arc<Object>]) {
    let spec = budget.spec();
    let counts_replicas = spec.has("maxUnavailable") || spec["minAvailable"].is_string();
    if !counts_replicas || pods.iter().all(|pod| pod.controller().is_some()) {
        return;
    }
    let selector = &spec["selector"];
    let labels = selector.sorted("matchLabels").into_iter();
    let labels: String = labels
        .map(|(key, value)| [key, ": ", value.str(""), ","].concat())
        .collect();
    let requirement = |it: &Value| {
        let (key, operator, values) = (
            it.str("key"),
            it.str("operator"),
            it.strs("values").join(" "),
        );
        format!("LabelSelectorRequirement{{Key:{key},Operator:{operator},Values:[{values}],}},")
    };
    let requirements: String = selector
        .list("matchExpressions")
        .iter()
        .map(requirement)
        .collect();
    let message = format!(
        "Pods selected by this PodDisruptionBudget (selector: &LabelSelector{{MatchLabels:map[string]string{{{labels}}},\
         MatchExpressions:[]LabelSelectorRequirement{{{requirements}}},}}) were found to be unmanaged. As a result, the \
         status of the PDB cannot be calculated correctly, which may result in undefined behavior. To account for \
         these pods please set \".spec.minAvailable\" field of the PDB to an integer value."
    );
    cx.warn(budget, SOURCE, "UnmanagedPods", &message);
}

/// How many pods there should be, and how many of them must be healthy.
fn expectations(cx: &mut Context, spec: &Value, pods: &[Arc<Object>]) -> Result<(i64, i64)> {
    Ok(match (&spec["maxUnavailable"], &spec["minAvailable"]) {
        (Value::Null, Value::Null) => (0, 0),
        (Value::Null, least @ Value::Number(_)) => (pods.len() as i64, least.int("")),
        (Value::Null, share) => {
            let expected = total_scale(cx, pods)?;
            (expected, scaled(share, expected, true))
        }
        (most, _) => {
            let expected = total_scale(cx, pods)?;
            (expected, (expected - scaled(most, expected, true)).max(0))
        }
    })
}

/// The replicas that the pods' controllers ask for, together.
fn total_scale(cx: &mut Context, pods: &[Arc<Object>]) -> Result<i64> {
    let mut scales = BTreeMap::new();
    for pod in pods {
        let Some(reference) = pod.controller().filter(|it| !scales.contains_key(&it.uid)) else {
            continue;
        };
        let Some(owner) = cx.cache.controller_of(pod) else {
            return Err(Refusal::because(format!(
                "found no controllers for pod {:?}",
                pod.meta.name
            )));
        };
        let above = cx
            .cache
            .controller_of(&owner)
            .filter(|above| owner.is(&REPLICA_SET) && above.is(&DEPLOYMENT));
        let owner = above.unwrap_or(owner);
        let replicas = if [&DEPLOYMENT, &REPLICA_SET, &STATEFUL_SET]
            .iter()
            .any(|kind| owner.is(kind))
        {
            owner.spec().int("replicas")
        } else {
            let (kind, _) = discover(cx, reference)?;
            let scale = cx
                .read(&(kind.path(&pod.meta.namespace, &reference.name) + "/scale"))
                .map_err(|_| {
                    let resource = format!("{}.{}", kind.plural, kind.group());
                    Refusal::because(format!(
                        "{} does not implement the scale subresource",
                        resource.trim_end_matches('.')
                    ))
                })?;
            scale.int("spec.replicas")
        };
        scales.insert(owner.meta.uid.clone(), replicas);
    }
    Ok(scales.values().sum())
}
