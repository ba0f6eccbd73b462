//! Which controllers have to look at which objects after a commit.

use std::sync::Arc;

use super::cache::{Index, is_selectable};
use super::context::Context;
use super::namespace_defaults::{DEFAULT_ACCOUNT, ROOT_CA_MAP};
use super::object::{
    ACCOUNT, BUDGET, CLAIM, CLUSTER_ROLE, CONFIG_MAP, CRON_JOB, DAEMON_SET, DEFINITION, DEPLOYMENT,
    ENDPOINTS, JOB, Kind, NAMESPACE, NODE, Object, POD, QUOTA, REPLICA_SET, REVISION, SERVICE,
    SERVICE_NAME, SLICE, STATEFUL_SET, STORAGE_CLASS, VOLUME,
};
use super::queue::Worker;
use super::{Kubelet, garbage, job, quota};
use crate::meta::json::Json;

pub(super) fn changed(cx: &mut Context, old: Option<&Object>, new: Option<&Object>) {
    if let (Some(old), Some(new)) = (old, new)
        && old.meta.uid != new.meta.uid
    {
        changed(cx, Some(old), None);
        return changed(cx, None, Some(new));
    }
    let Some(object) = new.or(old) else { return };
    if cx.roles.control_plane {
        for_the_collector(cx, old, new);
        for_protection(cx, object, new.is_none());
        for_workloads(cx, object, old, new);
        for_endpoints(cx, object, old, new);
        for_upkeep(cx, object);
        for_quotas(cx, object, old, new);
        if new.is_none() {
            cx.memory.forget(&object.meta.uid);
        }
        if !object.meta.namespace.is_empty() && object.terminating() || new.is_none() {
            let namespace = cx.cache.get(&NAMESPACE, "", &object.meta.namespace);
            namespace
                .filter(|it| it.terminating())
                .inspect(|it| cx.queue.add(Worker::Namespace, &it.key));
        }
        if object.is(&NAMESPACE) && object.terminating() {
            cx.queue.add(Worker::Namespace, &object.key);
        }
    }
    if cx.roles.kubelet != Kubelet::Off {
        for_stand_ins(cx, object, old, new);
    }
}

fn wake(cx: &mut Context, worker: Worker, index: Index) {
    for object in cx.cache.find(index) {
        cx.queue.add(worker, &object.key);
    }
}

/// Wakes a worker for an object, if that exists.
fn wake_named(cx: &mut Context, worker: Worker, kind: &Kind, namespace: &str, name: &str) {
    if let Some(object) = cx.cache.get(kind, namespace, name) {
        cx.queue.add(worker, &object.key);
    }
}

fn for_upkeep(cx: &mut Context, object: &Object) {
    if object.is(&CLUSTER_ROLE) {
        wake(cx, Worker::Aggregation, Index::Aggregating);
    } else if object.is(&NAMESPACE) {
        cx.queue.add(Worker::Account, &object.key);
        cx.queue.add(Worker::RootCa, &object.key);
    } else if object.meta.name == DEFAULT_ACCOUNT && object.is(&ACCOUNT) {
        wake_named(cx, Worker::Account, &NAMESPACE, "", &object.meta.namespace);
    } else if object.meta.name == ROOT_CA_MAP && object.is(&CONFIG_MAP) {
        wake_named(
            cx,
            Worker::RootCaRepair,
            &NAMESPACE,
            "",
            &object.meta.namespace,
        );
    }
}

/// Admission adds to what a quota has used, so a recount is due only when that may have shrunk.
fn for_quotas(cx: &mut Context, object: &Object, old: Option<&Object>, new: Option<&Object>) {
    if object.is(&QUOTA) && new.is_some() {
        if old.is_none_or(|old| old.spec()["hard"] != object.spec()["hard"]) {
            cx.queue.add(Worker::Quota, &object.key);
        } else {
            cx.queue
                .add_at(Worker::Quota, &object.key, cx.after(quota::RESYNC));
        }
        return;
    }
    if object.is(&DEFINITION) {
        return wake(cx, Worker::Quota, Index::Quotas);
    }
    let may_shrink = match old {
        None => false,
        Some(_) if new.is_none() => true,
        Some(old) if object.is(&POD) => {
            old.active() != object.active()
                || old.pod.finished() != object.pod.finished()
                || old.meta.generation != object.meta.generation
        }
        Some(_) => object.is(&SERVICE) || object.is(&CLAIM),
    };
    if may_shrink {
        for quota in cx.cache.find(Index::Quotas) {
            if quota.meta.namespace == object.meta.namespace {
                cx.queue.add(Worker::Quota, &quota.key);
            }
        }
    }
}

fn for_endpoints(cx: &mut Context, object: &Object, old: Option<&Object>, new: Option<&Object>) {
    let (namespace, name) = (&object.meta.namespace, &object.meta.name);
    if object.is(&SERVICE) {
        cx.queue.add(Worker::Endpoints, &object.key);
        cx.queue.add(Worker::Slices, &object.key);
        wake_named(cx, Worker::Mirror, &ENDPOINTS, namespace, name);
        if new.is_none() {
            wake_named(cx, Worker::StrayEndpoints, &ENDPOINTS, namespace, name);
        }
    } else if object.is(&ENDPOINTS) {
        cx.queue.add(Worker::Mirror, &object.key);
        // The real controller does not notice an edit until the Service or a pod changes.
        if new.is_none() {
            wake_named(cx, Worker::Endpoints, &SERVICE, namespace, name);
        }
    } else if object.is(&SLICE) {
        for service in old
            .into_iter()
            .chain(new)
            .filter_map(|slice| slice.label(SERVICE_NAME))
        {
            wake_named(cx, Worker::Slices, &SERVICE, namespace, service);
            wake_named(cx, Worker::Mirror, &ENDPOINTS, namespace, service);
        }
    } else if object.is(&NODE) {
        wake(cx, Worker::Slices, Index::Balanced);
        if old.is_some() {
            return;
        }
        let pods = cx.cache.find(Index::OnNode(name));
        for selecting in pods.flat_map(|pod| cx.cache.selecting(pod)) {
            if selecting.is(&SERVICE) {
                cx.queue.add(Worker::Slices, &selecting.key);
            }
        }
    }
}

fn for_the_collector(cx: &mut Context, old: Option<&Object>, new: Option<&Object>) {
    let owners_before = old.map_or(&[][..], |old| &old.meta.owner_references);
    let owners_now = new.map_or(&[][..], |new| &new.meta.owner_references);
    if owners_before != owners_now {
        for owner in owners_before
            .iter()
            .filter_map(|owner| cx.cache.by_uid(&owner.uid))
        {
            if owner.terminating() {
                cx.queue.add(Worker::DeletedOwner, &owner.key);
            }
        }
    }
    let Some(new) = new else {
        let Some(gone) = old else { return };
        wake(cx, Worker::Collector, Index::OwnedBy(&gone.meta.uid));
        if let Some(set) = waiting_set(cx, gone, &POD) {
            wake(cx, Worker::Collector, Index::OwnedBy(&set.meta.uid));
        }
        return;
    };
    // The revision that a waiting set makes again stays until one of the set's pods goes.
    if owners_before != owners_now
        && !owners_now.is_empty()
        && waiting_set(cx, new, &REVISION).is_none()
    {
        cx.queue.add(Worker::Collector, &new.key);
    }
    if garbage::waits_for_dependents(new) && !old.is_some_and(garbage::waits_for_dependents) {
        wake(cx, Worker::Collector, Index::OwnedBy(&new.meta.uid));
    }
    if new.terminating() && !new.meta.finalizers.is_empty() {
        cx.queue.add(Worker::DeletedOwner, &new.key);
    }
}

/// The StatefulSet that controls an object of this kind, if it is being deleted in the foreground.
fn waiting_set(cx: &Context, object: &Object, kind: &Kind) -> Option<Arc<Object>> {
    let is_of_a_set = object.is(kind) && object.controller()?.is(&STATEFUL_SET);
    let set = is_of_a_set.then(|| cx.cache.controller_of(object))??;
    garbage::waits_for_dependents(&set).then_some(set)
}

fn for_protection(cx: &mut Context, object: &Object, gone: bool) {
    if object.is(&CLAIM) || object.is(&VOLUME) {
        cx.queue.add(Worker::Protection, &object.key);
    }
    if gone {
        for claim in &object.pod.claims {
            cx.queue.add(
                Worker::Protection,
                &CLAIM.key(&object.meta.namespace, claim).into(),
            );
        }
    }
}

fn worker_of(object: &Object) -> Option<Worker> {
    let workers = [
        (&STATEFUL_SET, Worker::StatefulSet),
        (&DEPLOYMENT, Worker::Deployment),
        (&REPLICA_SET, Worker::ReplicaSet),
        (&DAEMON_SET, Worker::DaemonSet),
        (&JOB, Worker::Job),
        (&CRON_JOB, Worker::CronJob),
        (&BUDGET, Worker::Budget),
    ];
    workers
        .into_iter()
        .find(|(kind, _)| object.is(kind))
        .map(|(_, worker)| worker)
}

fn for_workloads(cx: &mut Context, object: &Object, old: Option<&Object>, new: Option<&Object>) {
    if let Some(worker) = worker_of(object) {
        cx.queue.add(worker, &object.key);
    }
    if object.is(&NODE) {
        wake(cx, Worker::DaemonSet, Index::DaemonSets);
    }
    if object.is(&JOB) {
        cx.queue.add(Worker::JobTtl, &object.key);
        let owners = old
            .into_iter()
            .chain(new)
            .filter_map(|job| cx.cache.controller_of(job));
        for owner in owners.filter(|owner| owner.is(&CRON_JOB)) {
            cx.queue.add(Worker::CronJob, &owner.key);
        }
    }
    if object.is(&JOB) && new.is_none() {
        wake(cx, Worker::JobPod, Index::OwnedBy(&object.meta.uid));
    }
    if object.is(&POD) && object.has_finalizer(job::TRACKING) {
        cx.queue.add(Worker::JobPod, &object.key);
    }
    if object.is(&CLAIM) && new.is_none() {
        for_sets_missing_a_claim(cx, object);
    }
    if !is_selectable(object) {
        return;
    }
    for state in old.into_iter().chain(new) {
        let controller = cx.cache.controller_of(state);
        // A Deployment that recreates its pods waits for the last of them to go.
        let above = controller
            .as_ref()
            .filter(|_| !object.active() || new.is_none());
        let above = above.and_then(|controller| cx.cache.controller_of(controller));
        let interested = |selecting: &&Arc<Object>| {
            selecting.is(&BUDGET) || selecting.is(&SERVICE) || state.controller().is_none()
        };
        for concerned in cx
            .cache
            .selecting(state)
            .filter(interested)
            .chain(&controller)
            .chain(&above)
        {
            worker_of(concerned).inspect(|worker| cx.queue.add(*worker, &concerned.key));
            if concerned.is(&SERVICE) && !state.pod.ip.is_empty() {
                cx.queue.add(Worker::Endpoints, &concerned.key);
                cx.queue.add(Worker::Slices, &concerned.key);
            }
        }
    }
}

fn for_sets_missing_a_claim(cx: &mut Context, claim: &Object) {
    let pods = cx
        .cache
        .find(Index::Mounting(&claim.meta.namespace, &claim.meta.name));
    for set in pods
        .filter_map(|pod| cx.cache.controller_of(pod))
        .filter(|owner| owner.is(&STATEFUL_SET))
    {
        cx.queue.add(Worker::StatefulSet, &set.key);
    }
    // A claim carries its set's selector as labels.
    for set in cx
        .cache
        .selecting(claim)
        .filter(|selecting| selecting.is(&STATEFUL_SET))
    {
        cx.queue.add(Worker::StatefulSet, &set.key);
    }
}

fn for_stand_ins(cx: &mut Context, object: &Object, old: Option<&Object>, new: Option<&Object>) {
    let namespace = object.meta.namespace.as_str();
    let name = object.meta.name.as_str();
    let mut frees_the_waiting = object.is(&NODE) || object.is(&STORAGE_CLASS);
    if object.is(&POD) {
        let unplaced = object.pod.node.is_empty();
        let edited = old.is_some_and(|old| old.meta.generation != object.meta.generation);
        // The kubelet stops a pod once, so that a later step on one that finalizers hold has effect.
        let was_stopped = old.is_some_and(|old| old.meta.deletion_grace_period_seconds == Some(0))
            && !object.has_finalizer(job::TRACKING);
        let is_to_stop = object.terminating() && !was_stopped;
        if unplaced {
            cx.queue.add(Worker::Scheduler, &object.key);
        } else if !object.pod.reported || is_to_stop || object.pod.gated || edited {
            cx.queue.add(Worker::Kubelet, &object.key);
        }
        frees_the_waiting =
            !unplaced && (new.is_none() || old.is_none_or(|old| old.pod.node.is_empty()));
    } else if object.is(&NODE) {
        cx.queue.add(Worker::Node, &object.key);
        wake(cx, Worker::Kubelet, Index::OnNode(name));
    } else if object.is(&DAEMON_SET) {
        if old.is_none_or(|old| old.meta.generation != object.meta.generation) {
            cx.queue.add(Worker::DaemonNode, &object.key);
        }
    } else if object.is(&CLAIM) {
        cx.queue.add(Worker::Claim, &object.key);
        wake(cx, Worker::Volume, Index::ReservedFor(namespace, name));
        wake(cx, Worker::Scheduler, Index::Mounting(namespace, name));
        wake(cx, Worker::Kubelet, Index::Mounting(namespace, name));
    } else if object.is(&VOLUME) {
        cx.queue.add(Worker::Volume, &object.key);
        frees_the_waiting = object.spec().str("claimRef.uid").is_empty();
    }
    if frees_the_waiting {
        for waiting in cx
            .cache
            .find(Index::Waiting)
            .filter(|waiting| waiting.is(&POD) || !object.is(&POD))
        {
            cx.queue.add(
                if waiting.is(&POD) {
                    Worker::Scheduler
                } else {
                    Worker::Claim
                },
                &waiting.key,
            );
        }
    }
}
