//! When a DaemonSet's pod goes, after it has failed or its Node has gone.
//!
//! Follows `k8s.io/client-go/util/flowcontrol/backoff.go` and
//! `k8s.io/kubernetes/pkg/controller/podgc/gc_controller.go`.

use std::sync::Arc;

use jiff::SignedDuration;
use serde_json::json;

use crate::controllers::conditions::{new_condition, set_condition};
use crate::controllers::context::{Context, Result};
use crate::controllers::memory::BackOff;
use crate::controllers::object::Object;
use crate::controllers::queue::Worker;
use crate::meta::json::Json;

const FIRST_DELAY: SignedDuration = SignedDuration::from_secs(1);
const LONGEST_DELAY: SignedDuration = SignedDuration::from_mins(15);
/// For how many seconds a Node must be gone before its pods are collected.
const QUARANTINE: i64 = 40;

/// Whether the failed pod on a Node may go now. If not, the set is woken when it may.
pub(super) fn may_replace(cx: &mut Context, set: &Object, node: &str) -> bool {
    let (now, generation) = (cx.now, set.status().int("observedGeneration"));
    let memory = cx.memory.daemon_sets.entry(set.meta.uid.clone());
    let back_offs = &mut memory.or_default().back_offs;
    back_offs.retain(|_, it| {
        it.generation == generation && now.duration_since(it.since) <= LONGEST_DELAY * 2
    });
    let delay = match back_offs.get_mut(node) {
        Some(last) if now.duration_since(last.since) < last.delay => {
            let retry = last
                .retry
                .get_or_insert(now.saturating_add(last.delay).unwrap_or(now));
            cx.queue.add_at(Worker::DaemonSet, &set.key, *retry);
            return false;
        }
        Some(last) => LONGEST_DELAY.min(last.delay * 2),
        None => FIRST_DELAY,
    };
    back_offs.insert(
        node.to_owned(),
        BackOff {
            generation,
            since: now,
            delay,
            retry: None,
        },
    );
    true
}

/// Fails and deletes the set's pods that are bound to Nodes which have been gone for long enough.
/// `stranded` is all those whose Node is gone.
pub(super) fn collect(cx: &mut Context, set: &Object, stranded: &[&Arc<Object>]) -> Result {
    if let Some(memory) = cx.memory.daemon_sets.get_mut(&set.meta.uid) {
        memory
            .gone_since
            .retain(|node, _| stranded.iter().any(|pod| pod.pod.node == *node));
    }
    for pod in stranded {
        let memory = cx.memory.daemon_sets.entry(set.meta.uid.clone());
        let gone_since = &mut memory.or_default().gone_since;
        let since = *gone_since.entry(pod.pod.node.clone()).or_insert(cx.now);
        if !cx.waited(since, QUARANTINE, Worker::DaemonSet, set) {
            continue;
        }
        if !pod.pod.finished() {
            let mut status = pod.to_value()["status"].take();
            status["phase"] = "Failed".into();
            let why = "PodGC: node no longer exists";
            let mut target =
                new_condition("DisruptionTarget", "True", "DeletionByPodGC", why, cx.now);
            target["observedGeneration"] = pod.meta.generation.into();
            status["observedGeneration"] = pod.meta.generation.into();
            set_condition(&mut status, target);
            cx.set_status(pod, status)?;
        }
        cx.delete_with(pod, json!({"gracePeriodSeconds": 0}))?;
    }
    Ok(())
}
