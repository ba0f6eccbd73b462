//! Keeps a ReplicaSet's number of pods, and reports on them.
//!
//! Follows `k8s.io/kubernetes/pkg/controller/replicaset/replica_set.go`.

use std::sync::Arc;

use serde_json::json;

use super::conditions::{condition, new_condition, remove_condition};
use super::context::{Context, Result};
use super::object::{Object, POD};
use super::queue::Worker;
use super::selector::{has_all, selects};
use super::workload::{self, BURST, count};
use crate::meta::json::Json;

const FAILURE: &str = "ReplicaFailure";

pub(super) fn sync(cx: &mut Context, set: &Arc<Object>) -> Result {
    let selector = &set.spec()["selector"];
    // Finished pods are neither adopted nor released.
    let ours = |pod: &Object| pod.active() || pod.controller().is_some();
    let mut pods = workload::claim(cx, set, &POD, ours)?;
    pods.retain(|pod| pod.active());
    let wanted = usize::try_from(set.spec().int("replicas")).unwrap_or_default();
    let failure = if pods.len() < wanted {
        "FailedCreate"
    } else {
        "FailedDelete"
    };
    let outcome = if set.terminating() {
        Ok(())
    } else {
        scale(cx, set, pods, wanted)
    };

    let mut pods = workload::controlled(cx, set, &POD);
    pods.retain(|pod| pod.active() && selects(selector, &pod.meta.labels));
    let labels = &set.spec()["template"]["metadata"]["labels"];
    let mut status = json!({
        "replicas": pods.len(),
        "fullyLabeledReplicas": count(&pods, |pod| has_all(labels, &pod.meta.labels)),
        "readyReplicas": count(&pods, |pod| pod.pod.ready),
        "availableReplicas": count(&pods, |pod| workload::is_available(cx, pod, Worker::ReplicaSet, set)),
        "observedGeneration": set.meta.generation,
        "conditions": set.status()["conditions"],
    });
    match &outcome {
        Ok(()) => remove_condition(&mut status, FAILURE),
        Err(refusal) if condition(&status, FAILURE).is_none() => {
            status.push(
                "conditions",
                new_condition(FAILURE, "True", failure, &refusal.message, cx.now),
            );
        }
        Err(_) => {}
    }
    cx.set_status(set, status).and(outcome)
}

fn scale(cx: &mut Context, set: &Object, mut pods: Vec<Arc<Object>>, wanted: usize) -> Result {
    for _ in (pods.len()..wanted).take(BURST) {
        workload::create_pod(cx, set, workload::pod_from(&set.spec()["template"], set))?;
    }
    if pods.len() > wanted {
        workload::sort_for_deletion(&mut pods);
        pods.iter()
            .take((pods.len() - wanted).min(BURST))
            .try_for_each(|pod| workload::delete_pod(cx, set, pod))?;
    }
    Ok(())
}
