//! Starts pods, carries out `pod` steps, and lets deleted pods go.
//!
//! Unasked, it starts only a pod on which nobody has reported. So a state that a scenario gave or
//! set stays, except that a crash loop goes on counting restarts.

use std::sync::Arc;

use serde_json::json;

use super::pod_status::{self, Report};
use super::{is_down, scheduler, volumes};
use crate::controllers::cache::Index;
use crate::controllers::context::{Context, Refusal, Result};
use crate::controllers::object::{CLAIM, NODE, Object, POD};
use crate::controllers::queue::Worker;
use crate::controllers::workload::fnv;
use crate::controllers::{Kubelet, PodState, PodStep, job};
use crate::meta::json::Json;

/// How many addresses pods can get, in 10.244.0.0/14.
const ADDRESSES: u32 = 1 << 18;
/// How long a deleted pod that finalizers hold stays ready. Under a real kubelet, too, readiness
/// outlasts the deletion until the containers stop answering.
const SHUTDOWN_SECONDS: i64 = 5;

pub(in crate::controllers) fn sync(cx: &mut Context, pod: &Arc<Object>) -> Result {
    if pod.pod.node.is_empty()
        || cx
            .cache
            .get(&NODE, "", &pod.pod.node)
            .is_some_and(|node| is_down(&node))
    {
        return Ok(());
    }
    if pod.terminating() {
        return stop(cx, pod);
    }
    let auto = cx.roles.kubelet == Kubelet::Auto;
    if auto && !pod.pod.reported && mount(cx, pod)? {
        return report(
            cx,
            pod,
            &PodStep {
                becomes: PodState::Ready,
                message: None,
                container: None,
            },
        );
    }
    if !pod.pod.reported || pod.pod.finished() {
        return Ok(());
    }
    let body = pod.to_value();
    for container in pod_status::containers(&body) {
        if let Some((crashed, seconds)) = container.back_off()
            && cx.waited(crashed, seconds, Worker::Kubelet, pod)
        {
            let message = container.reported().at("lastState.terminated.message");
            let step = PodStep {
                becomes: PodState::CrashLooping,
                message: message.as_str().map(str::to_owned),
                container: Some(container.spec.str("name").to_owned()),
            };
            return report(cx, pod, &step);
        }
    }
    if auto {
        cx.set_status(pod, pod_status::follow(&body, cx.now))?;
    }
    Ok(())
}

pub(in crate::controllers) fn apply_step(
    cx: &mut Context,
    namespace: &str,
    name: &str,
    step: &PodStep,
) -> Result {
    let mut pod = cx
        .cache
        .get(&POD, namespace, name)
        .ok_or_else(|| Refusal::because("there is no such pod"))?;
    if pod.pod.node.is_empty() && !pod.terminating() {
        scheduler::force(cx, &pod)?;
        pod = cx.latest(&pod)?;
    }
    mount(cx, &pod)?;
    report(cx, &pod, step)
}

fn stop(cx: &mut Context, pod: &Object) -> Result {
    // A Job goes on waiting for a deleted pod until it has a final phase.
    if pod.has_finalizer(job::TRACKING) && !pod.pod.finished() {
        return report(
            cx,
            pod,
            &PodStep {
                becomes: PodState::Failed,
                message: None,
                container: None,
            },
        );
    }
    if pod.meta.deletion_grace_period_seconds != Some(0) {
        return cx.delete_with(pod, json!({"gracePeriodSeconds": 0}));
    }
    let deleted = pod.meta.deletion_timestamp.unwrap_or(cx.now);
    if pod.pod.ready && cx.waited(deleted, SHUTDOWN_SECONDS, Worker::Kubelet, pod) {
        cx.set_status(pod, pod_status::stopping(&pod.to_value(), cx.now))?;
    }
    Ok(())
}

/// Binds a pod's claims, and returns whether they all have volumes.
fn mount(cx: &mut Context, pod: &Object) -> Result<bool> {
    let mut mounted = true;
    for name in &pod.pod.claims {
        mounted &= match cx.cache.get(&CLAIM, &pod.meta.namespace, name) {
            Some(claim) => !claim.terminating() && volumes::bind(cx, &claim, Some(&pod.pod.node))?,
            None => false,
        };
    }
    Ok(mounted)
}

fn report(cx: &mut Context, pod: &Object, step: &PodStep) -> Result {
    let ip = if pod.pod.ip.is_empty() {
        free_address(cx, pod)
    } else {
        pod.pod.ip.clone()
    };
    let report = Report {
        pod: &pod.to_value(),
        step,
        ip: &ip,
        now: cx.now,
    };
    cx.set_status(pod, report.status().map_err(Refusal::because)?)?;
    if let Some((reason, message)) = report.warning() {
        cx.warn(pod, "kubelet", reason, &message);
    }
    if step.becomes == PodState::CrashLooping {
        cx.queue.add(Worker::Kubelet, &pod.key);
    }
    Ok(())
}

/// An unused address for a pod. It is drawn from the uid, so it does not depend on when other pods
/// were made.
fn free_address(cx: &Context, pod: &Object) -> String {
    let first = fnv(&[&pod.meta.uid]) % ADDRESSES;
    let mut addresses = (first..first + ADDRESSES)
        .map(|number| (number % ADDRESSES).to_be_bytes())
        .filter(|[.., last]| (2..255).contains(last))
        .map(|[_, block, third, last]| format!("10.{}.{third}.{last}", 244 + block));
    addresses
        .find(|ip| cx.cache.find(Index::PodIp(ip)).next().is_none())
        .unwrap_or_default()
}
