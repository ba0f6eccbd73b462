//! StatefulSets: pods by ordinal, ordered scaling, rolling updates and status.
//!
//! Follows `k8s.io/kubernetes/pkg/controller/statefulset/stateful_set_control.go`.

mod claims;

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use serde_json::{Value, json};

use super::context::{Context, Refusal, Result};
use super::object::{Object, POD, Phase, REVISION};
use super::queue::Worker;
use super::revisions::{History, REVISION_LABEL};
use super::workload::{self, BURST, count};
use crate::meta::json::Json;

const NAME_LABEL: &str = "statefulset.kubernetes.io/pod-name";
const INDEX_LABEL: &str = "apps.kubernetes.io/pod-index";

/// Whether a reconcile may go on to its next stage.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Flow {
    Go,
    Wait,
}

struct Set<'a> {
    object: &'a Object,
    spec: &'a Value,
    history: History,
    ordinals: Range<i64>,
    /// Whether the set starts one pod at a time, each once the one before is available.
    ordered: bool,
}

pub(super) fn sync(cx: &mut Context, object: &Arc<Object>) -> Result {
    let spec = object.spec();
    if object.terminating() && has_orphaned_revisions(cx, object) {
        // The real controller fails to adopt them, and gets no further: the status stays as it is.
        return Ok(());
    }
    workload::claim(cx, object, &POD, |pod| ordinal(object, pod).is_some())?;
    let Some(history) = History::of(cx, object)? else {
        return status_without_revisions(cx, object);
    };
    let first = spec.int("ordinals.start");
    let set = Set {
        object,
        spec,
        history,
        ordinals: first..first + spec.int("replicas"),
        ordered: spec["podManagementPolicy"] != "Parallel",
    };
    let outcome = if object.terminating() {
        Ok(())
    } else {
        set.converge(cx)
    };
    let pods = set.pods(cx);
    let status = set.status(cx, &pods);
    cx.set_status(object, status)?;
    outcome?;
    set.history.truncate(cx, object, pods.values())
}

fn has_orphaned_revisions(cx: &Context, set: &Object) -> bool {
    let revisions = cx
        .cache
        .select(&REVISION, &set.meta.namespace, &set.spec()["selector"]);
    revisions
        .iter()
        .any(|revision| revision.controller().is_none())
}

/// The status of a set that is being deleted and has lost its revisions.
fn status_without_revisions(cx: &mut Context, set: &Object) -> Result {
    let pods = workload::controlled(cx, set, &POD);
    let mut status = set.status().clone();
    let standing = count(&pods, |pod| !pod.terminating());
    let ready = count(&pods, |pod| is_ready(pod));
    let limits = [
        ("currentReplicas", standing),
        ("updatedReplicas", standing),
        ("readyReplicas", ready),
        ("availableReplicas", ready),
    ];
    for (field, most) in limits {
        status[field] = status[field].int("").min(most).into();
    }
    status["replicas"] = pods.len().into();
    status["observedGeneration"] = set.meta.generation.into();
    cx.set_status(set, status)
}

fn ordinal(set: &Object, pod: &Object) -> Option<i64> {
    let digits = pod
        .meta
        .name
        .strip_prefix(&set.meta.name)?
        .strip_prefix('-')?;
    digits
        .bytes()
        .all(|byte| byte.is_ascii_digit())
        .then(|| digits.parse().ok())?
}

fn is_ready(pod: &Object) -> bool {
    pod.pod.phase == Phase::Running && pod.pod.ready
}

impl Set<'_> {
    fn pods(&self, cx: &Context) -> BTreeMap<i64, Arc<Object>> {
        let pods = workload::controlled(cx, self.object, &POD).into_iter();
        pods.filter_map(|pod| Some((ordinal(self.object, &pod)?, pod)))
            .collect()
    }

    fn is_available(&self, cx: &mut Context, pod: &Object) -> bool {
        is_ready(pod) && workload::is_available(cx, pod, Worker::StatefulSet, self.object)
    }

    fn is_healthy(&self, cx: &mut Context, pod: &Object) -> bool {
        !pod.terminating() && self.is_available(cx, pod)
    }

    fn converge(&self, cx: &mut Context) -> Result {
        let pods = self.pods(cx);
        let budget = cx.writes + BURST;
        let mut outcome = Ok(());
        for ordinal in self.ordinals.clone() {
            let flow = match pods.get(&ordinal) {
                Some(pod) => self.reconcile_pod(cx, ordinal, pod),
                None => self.create(cx, ordinal).map(|()| Flow::Wait),
            };
            match flow {
                Ok(Flow::Wait) if self.ordered => return Ok(()),
                Err(refusal) if self.ordered || !refusal.is_conflict() => return Err(refusal),
                other => outcome = outcome.and(other.map(drop)),
            }
            if cx.writes > budget {
                return outcome;
            }
        }
        outcome?;
        if self.scale_down(cx, &pods)? == Flow::Go
            && self.spec["updateStrategy"]["type"] != "OnDelete"
        {
            self.roll(cx, &pods)?;
        }
        Ok(())
    }

    fn create(&self, cx: &mut Context, ordinal: i64) -> Result {
        if claims::await_collection(cx, self, ordinal) {
            return Ok(());
        }
        let pod = self.new_pod(ordinal);
        let name = pod.str("metadata.name").to_owned();
        let made = claims::create_missing(cx, self, ordinal);
        made.and_then(|()| cx.create(&POD, &self.object.meta.namespace, pod))
            .inspect_err(|refusal| {
                self.warn(cx, "FailedCreate", &format!("create Pod {name}"), refusal)
            })
    }

    fn delete(&self, cx: &mut Context, pod: &Object) -> Result {
        cx.delete(pod).inspect_err(|refusal| {
            self.warn(
                cx,
                "FailedDelete",
                &format!("delete Pod {}", pod.meta.name),
                refusal,
            )
        })
    }

    fn warn(&self, cx: &mut Context, reason: &str, attempt: &str, refusal: &Refusal) {
        if !refusal.is_conflict() {
            let (set, cause) = (&self.object.meta.name, &refusal.message);
            let message = format!("{attempt} in StatefulSet {set} failed error: {cause}");
            cx.warn(self.object, "statefulset-controller", reason, &message);
        }
    }

    /// Reconciles one of the pods that the set wants.
    fn reconcile_pod(&self, cx: &mut Context, ordinal: i64, pod: &Object) -> Result<Flow> {
        if pod.pod.finished() {
            return if pod.terminating() {
                Ok(())
            } else {
                self.delete(cx, pod)
            }
            .map(|()| Flow::Wait);
        }
        if pod.pod.phase == Phase::Pending {
            claims::create_missing(cx, self, ordinal)?;
        }
        claims::apply_retention(cx, self, ordinal, pod)?;
        if self.ordered && !self.is_healthy(cx, pod) {
            return Ok(Flow::Wait);
        }
        if pod.label(NAME_LABEL) != Some(&pod.meta.name) {
            cx.set_metadata(
                pod,
                "labels",
                json!({NAME_LABEL: pod.meta.name, INDEX_LABEL: ordinal.to_string()}),
            )?;
        }
        Ok(Flow::Go)
    }

    fn scale_down(&self, cx: &mut Context, pods: &BTreeMap<i64, Arc<Object>>) -> Result<Flow> {
        let surplus: Vec<_> = pods
            .iter()
            .filter(|(ordinal, _)| !self.ordinals.contains(ordinal))
            .collect();
        for (ordinal, pod) in &surplus {
            claims::apply_retention(cx, self, **ordinal, pod)?;
        }
        if !self.ordered {
            let mut standing = surplus.iter().rev().filter(|(_, pod)| !pod.terminating());
            return standing
                .try_for_each(|(_, pod)| self.delete(cx, pod))
                .map(|()| Flow::Go);
        }
        let Some(((_, last), lower)) = surplus.split_last() else {
            return Ok(Flow::Go);
        };
        // An unavailable pod goes only if it is the first such.
        let may_go =
            self.is_available(cx, last) || lower.iter().all(|(_, pod)| self.is_healthy(cx, pod));
        if may_go && !last.terminating() {
            self.delete(cx, last)?;
        }
        Ok(Flow::Wait)
    }

    /// Replaces the highest outdated pod, once those above it are available.
    fn roll(&self, cx: &mut Context, pods: &BTreeMap<i64, Arc<Object>>) -> Result {
        let partition = self.spec.int("updateStrategy.rollingUpdate.partition");
        for ordinal in (self.ordinals.start + partition..self.ordinals.end).rev() {
            let Some(pod) = pods.get(&ordinal).filter(|pod| pod.active()) else {
                break;
            };
            if pod.label(REVISION_LABEL) != Some(&self.history.update.meta.name) {
                return self.delete(cx, pod);
            }
            if !self.is_healthy(cx, pod) {
                break;
            }
        }
        Ok(())
    }

    fn pod_name(&self, ordinal: i64) -> String {
        format!("{}-{ordinal}", self.object.meta.name)
    }

    fn new_pod(&self, ordinal: i64) -> Value {
        let strategy = &self.spec["updateStrategy"];
        let held_back = match &strategy["rollingUpdate"] {
            Value::Null if strategy["type"] == "RollingUpdate" => {
                self.object.status().int("currentReplicas")
            }
            rolling => rolling.int("partition"),
        };
        let History {
            current, update, ..
        } = &self.history;
        let revision = if ordinal < self.ordinals.start + held_back {
            current
        } else {
            update
        };
        let name = self.pod_name(ordinal);
        let mut pod = workload::pod_from(&revision.body()["data"]["spec"]["template"], self.object);
        pod["metadata"]["name"] = name.as_str().into();
        let labels = &mut pod["metadata"]["labels"];
        labels[NAME_LABEL] = name.as_str().into();
        labels[INDEX_LABEL] = ordinal.to_string().into();
        labels[REVISION_LABEL] = revision.meta.name.as_str().into();
        pod["spec"]["hostname"] = name.into();
        pod["spec"]["subdomain"] = self.spec["serviceName"].clone();
        pod["spec"]["volumes"] = claims::volumes(self, ordinal, pod.list("spec.volumes"));
        pod
    }

    fn status(&self, cx: &mut Context, pods: &BTreeMap<i64, Arc<Object>>) -> Value {
        let at = |revision: &Object| {
            count(pods.values(), |pod| {
                !pod.terminating() && pod.label(REVISION_LABEL) == Some(&revision.meta.name)
            })
        };
        let History {
            current,
            update,
            collisions,
            ..
        } = &self.history;
        let replicas = pods.len() as i64;
        let ready = count(pods.values(), |pod| is_ready(pod));
        let rolled_out = self.spec["updateStrategy"]["type"] == "RollingUpdate"
            && [at(update), ready, replicas] == [self.spec.int("replicas"); 3];
        let current = if rolled_out { update } else { current };
        json!({
            "observedGeneration": self.object.meta.generation, "collisionCount": collisions,
            "replicas": replicas, "readyReplicas": ready,
            "availableReplicas": count(pods.values(), |pod| self.is_available(cx, pod)),
            "currentRevision": current.meta.name, "currentReplicas": at(current),
            "updateRevision": update.meta.name, "updatedReplicas": at(update),
        })
    }
}
