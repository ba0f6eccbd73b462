//! DaemonSets: a pod on each Node that fits, rolling updates and status.
//!
//! Follows `k8s.io/kubernetes/pkg/controller/daemon/daemon_controller.go` and
//! `k8s.io/kubernetes/pkg/controller/daemon/update.go`.

pub(super) mod pods;
mod troubles;

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::{Value, json};

use self::pods::{Fit, GENERATION_LABEL};
use super::conditions::scaled;
use super::context::{Context, Result};
use super::object::{DAEMON_SET, NODE, Object, POD, Phase};
use super::queue::Worker;
use super::revisions::{History, REVISION_LABEL};
use super::workload::{self, BURST, count};

struct Set<'a> {
    object: &'a Object,
    pod_spec: Value,
    /// The hash of the present template.
    hash: &'a str,
}

/// A Node with the set's pods on it, the oldest first.
struct Placement {
    node: String,
    /// `None` if there is no such Node.
    fit: Option<Fit>,
    pods: Vec<Arc<Object>>,
}

/// The pods to delete, and the Nodes to make one for.
#[derive(Default)]
struct Changes<'a> {
    delete: Vec<&'a Arc<Object>>,
    create: Vec<&'a str>,
}

pub(super) fn sync(cx: &mut Context, object: &Arc<Object>) -> Result {
    if object.terminating() || cx.setup.leaves_alone(&DAEMON_SET, &object.meta.name) {
        return Ok(());
    }
    let pods = workload::claim(cx, object, &POD, |_| true)?;
    let Some(history) = History::of(cx, object)? else {
        return Ok(());
    };
    let set = Set {
        object,
        pod_spec: pods::pod_spec(object),
        hash: History::pod_label(object, &history.update),
    };
    let outcome = set.converge(cx);
    let mut status = set.status(cx);
    if history.collisions > 0 {
        status["collisionCount"] = history.collisions.into();
    }
    cx.set_status(object, status)?;
    outcome?;
    history.truncate(cx, object, pods.iter())
}

impl Placement {
    fn active(&self) -> impl Iterator<Item = &Arc<Object>> {
        self.pods.iter().filter(|pod| pod.active())
    }
}

impl Set<'_> {
    fn placements(&self, cx: &Context) -> Vec<Placement> {
        let mut by_node = BTreeMap::<_, (_, Vec<_>)>::new();
        for node in cx.cache.list(&NODE, "") {
            let fit = pods::fit(&self.pod_spec, &node);
            by_node.insert(node.meta.name.clone(), (Some(fit), Vec::new()));
        }
        let mut pods = workload::controlled(cx, self.object, &POD);
        pods.retain(|pod| !(pod.terminating() && pod.pod.finished()));
        pods.sort_by_key(|pod| (pod.pod.node.is_empty(), pod.meta.creation_timestamp));
        for pod in pods {
            if let Some(node) = pods::target_node(&pod) {
                by_node.entry(node).or_default().1.push(pod);
            }
        }
        by_node
            .into_iter()
            .map(|(node, (fit, pods))| Placement { node, fit, pods })
            .collect()
    }

    fn is_updated(&self, pod: &Object) -> bool {
        pod.label(REVISION_LABEL) == Some(self.hash)
            || pod
                .label(GENERATION_LABEL)
                .is_some_and(|generation| pods::template_generation(self.object) == generation)
    }

    fn is_available(&self, cx: &mut Context, pod: &Object) -> bool {
        workload::is_available(cx, pod, Worker::DaemonSet, self.object)
    }

    /// A limit of the rolling update, where `wanted` Nodes should run a pod.
    fn limit(&self, name: &str, wanted: i64) -> i64 {
        let strategy = &self.object.spec()["updateStrategy"];
        if strategy["type"] == "RollingUpdate" {
            scaled(&strategy["rollingUpdate"][name], wanted, true)
        } else {
            0
        }
    }

    /// Makes and deletes pods until each Node has its own, and only then rolls the outdated ones.
    fn converge(&self, cx: &mut Context) -> Result {
        let placements = self.placements(cx);
        let on_lost_nodes = placements
            .iter()
            .filter(|it| it.fit.is_none())
            .flat_map(|it| &it.pods);
        let stranded: Vec<_> = on_lost_nodes
            .filter(|pod| !pod.pod.node.is_empty())
            .collect();
        troubles::collect(cx, self.object, &stranded)?;
        let mut changes = Changes::default();
        for placement in &placements {
            self.manage(cx, placement, &mut changes);
        }
        if changes.delete.is_empty()
            && changes.create.is_empty()
            && self.object.spec()["updateStrategy"]["type"] == "RollingUpdate"
        {
            changes = self.roll(cx, &placements);
        }
        for pod in changes.delete.into_iter().take(BURST) {
            workload::delete_pod(cx, self.object, pod)?;
        }
        for node in changes.create.into_iter().take(BURST) {
            let pod = pods::new_pod(self.object, &self.pod_spec, self.hash, node);
            workload::create_pod(cx, self.object, pod)?;
        }
        Ok(())
    }

    fn manage<'p>(&self, cx: &mut Context, placement: &'p Placement, changes: &mut Changes<'p>) {
        let standing = placement.pods.iter().filter(|pod| !pod.terminating());
        match placement.fit {
            None => {
                return changes
                    .delete
                    .extend(standing.filter(|pod| pod.pod.node.is_empty()));
            }
            Some(Fit::Unwanted) => return changes.delete.extend(standing),
            Some(_) => {}
        }
        for pod in standing.filter(|pod| pod.pod.finished()) {
            if pod.pod.phase == Phase::Failed {
                if !troubles::may_replace(cx, self.object, &placement.node) {
                    continue;
                }
                let message = format!(
                    "Found failed daemon pod {}/{} on node {}, will try to kill it",
                    pod.meta.namespace, pod.meta.name, placement.node
                );
                let source = workload::source_of(self.object);
                cx.warn(self.object, &source, "FailedDaemonPod", &message);
            }
            changes.delete.push(pod);
        }
        let surges = self.limit("maxSurge", 100) > 0;
        let is_vacant = placement.pods.is_empty() || surges && placement.active().next().is_none();
        if is_vacant && placement.fit == Some(Fit::Wanted) {
            changes.create.push(&placement.node);
        }
        if !surges {
            return changes.delete.extend(placement.active().skip(1));
        }
        let (new, old): (Vec<_>, Vec<_>) = placement.active().partition(|pod| self.is_updated(pod));
        if let (Some(new), Some(old)) = (new.first(), old.first())
            && (!old.pod.ready || self.is_available(cx, new))
        {
            changes.delete.push(old);
        }
        let doubles = new.into_iter().skip(1).chain(old.into_iter().skip(1));
        changes.delete.extend(doubles);
    }

    /// Replaces outdated pods: those that are unavailable at once, and the others within the limits.
    fn roll<'p>(&self, cx: &mut Context, placements: &'p [Placement]) -> Changes<'p> {
        let wanted = count(placements, |it| it.fit == Some(Fit::Wanted));
        let surge = self.limit("maxSurge", wanted);
        let mut room = match surge {
            0 => self.limit("maxUnavailable", wanted).max(1),
            surge => surge,
        };
        let mut due = Vec::new();
        let mut candidates = Vec::new();
        let concerned = placements
            .iter()
            .filter(|it| it.fit == Some(Fit::Wanted) || it.fit.is_some() && !it.pods.is_empty());
        for placement in concerned {
            let new = placement.active().find(|pod| self.is_updated(pod));
            let old = placement.active().find(|pod| !self.is_updated(pod));
            match (new, old) {
                (None, Some(old)) if self.is_available(cx, old) => {
                    candidates.push((placement, old))
                }
                (None, Some(old)) => {
                    room -= i64::from(surge == 0);
                    due.push((placement, old));
                }
                (Some(_), Some(_)) => room -= 1,
                (new, None) => {
                    let is_served = new.is_some_and(|new| self.is_available(cx, new));
                    room -= i64::from(surge == 0 && !is_served);
                }
            }
        }
        candidates.truncate(usize::try_from(room).unwrap_or_default());
        let mut changes = Changes::default();
        for (placement, old) in due.into_iter().chain(candidates) {
            if surge > 0 && placement.fit == Some(Fit::Wanted) {
                changes.create.push(&placement.node);
            } else {
                changes.delete.push(old);
            }
        }
        changes
    }

    fn status(&self, cx: &mut Context) -> Value {
        let (wanted, others): (Vec<_>, Vec<_>) = self
            .placements(cx)
            .into_iter()
            .partition(|it| it.fit == Some(Fit::Wanted));
        let oldest: Vec<_> = wanted.iter().filter_map(|it| it.pods.first()).collect();
        let available = count(&oldest, |pod| self.is_available(cx, pod));
        json!({
            "observedGeneration": self.object.meta.generation,
            "desiredNumberScheduled": wanted.len(), "currentNumberScheduled": oldest.len(),
            "numberMisscheduled": count(&others, |it| it.fit.is_some() && !it.pods.is_empty()),
            "updatedNumberScheduled": count(&oldest, |pod| self.is_updated(pod)),
            "numberReady": count(&oldest, |pod| pod.pod.ready),
            "numberAvailable": available, "numberUnavailable": wanted.len() as i64 - available,
            "conditions": self.object.status()["conditions"],
        })
    }
}
