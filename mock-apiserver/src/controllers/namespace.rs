//! Empties a deleted namespace, reports what holds it, and lets it go.
//!
//! Follows `k8s.io/kubernetes/pkg/controller/namespace/deletion/namespaced_resources_deleter.go`.

use std::collections::BTreeMap;
use std::sync::Arc;

use http::Method;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::conditions::{new_condition, set_condition};
use super::context::{Context, Result};
use super::object::{Object, POD};
use super::queue::Worker;
use crate::meta::json::Json;

/// How long the real controller waits, so that every API server has heard of a namespace's
/// deletion.
const HEAD_START_SECONDS: i64 = 5;
const FINALIZER: &str = "kubernetes";

pub(super) fn sync(cx: &mut Context, namespace: &Arc<Object>) -> Result {
    let Some(deleted) = namespace.meta.deletion_timestamp else {
        return Ok(());
    };
    let finalizers = namespace.spec().list("finalizers");
    if finalizers.is_empty()
        || !cx.waited(deleted, HEAD_START_SECONDS, Worker::Namespace, namespace)
    {
        return Ok(());
    }
    // Pods go first, so that none outlives the policies and credentials that it runs with.
    let name = &namespace.meta.name;
    let outcome = delete_all(cx, &cx.cache.list(&POD, name));
    let pods = cx.cache.list(&POD, name);
    if !pods.is_empty() {
        // The real controller reports no remaining content at this stage, only pods that are
        // overdue.
        let overdue = are_overdue(cx, &pods, namespace, deleted).then(|| {
            format!(
                "unexpected items still remain in namespace: {name} for gvr: /v1, Resource=pods"
            )
        });
        let failure = outcome
            .as_ref()
            .err()
            .map(|refusal| refusal.message.clone())
            .or(overdue);
        return cx
            .set_status(
                namespace,
                report(cx, namespace.status().clone(), &[], failure.as_deref()),
            )
            .and(outcome);
    }
    let outcome = delete_all(cx, &cx.cache.contents(name));
    let mut remaining = cx.cache.contents(name);
    if outcome.is_err() {
        // The real controller does not count the objects of a resource that it failed to delete.
        let standing = remaining.iter().filter(|object| !object.terminating());
        let failed: Vec<_> = standing.map(|object| object.kind.clone()).collect();
        remaining.retain(|object| !failed.iter().any(|kind| object.is(kind)));
    }
    let failure = outcome
        .as_ref()
        .err()
        .map(|refusal| refusal.message.as_str());
    cx.set_status(
        namespace,
        report(cx, namespace.status().clone(), &remaining, failure),
    )?;
    outcome?;
    if !remaining.is_empty() || !finalizers.iter().any(|finalizer| finalizer == FINALIZER) {
        return Ok(());
    }
    let mut emptied = cx.latest(namespace)?.to_value();
    emptied.retain("spec.finalizers", |finalizer| finalizer != FINALIZER);
    cx.write(Method::PUT, &(namespace.path() + "/finalize"), &emptied)
}

/// Whether pods that no finalizer holds have had their grace periods since `deleted`.
fn are_overdue(
    cx: &mut Context,
    pods: &[Arc<Object>],
    namespace: &Object,
    deleted: Timestamp,
) -> bool {
    let grace = pods
        .iter()
        .filter_map(|pod| pod.meta.deletion_grace_period_seconds)
        .max()
        .unwrap_or_default();
    pods.iter().all(|pod| pod.meta.finalizers.is_empty())
        && cx.waited(deleted, grace, Worker::Namespace, namespace)
}

/// Deletes the objects, carrying on past a refusal, and returns the first refusal.
fn delete_all(cx: &mut Context, objects: &[Arc<Object>]) -> Result {
    let standing = objects.iter().filter(|object| !object.terminating());
    standing
        .map(|object| cx.delete_with(object, json!({"propagationPolicy": "Background"})))
        .fold(Ok(()), Result::and)
}

fn report(
    cx: &Context,
    mut status: Value,
    remaining: &[Arc<Object>],
    failure: Option<&str>,
) -> Value {
    let resources = remaining
        .iter()
        .map(|object| format!("{}.{}", object.kind.plural, object.kind.group()));
    let resources =
        tally(resources, "has").map(|list| format!("Some resources are remaining: {list}"));
    let finalizers = tally(
        remaining
            .iter()
            .flat_map(|object| object.meta.finalizers.clone()),
        "in",
    )
    .map(|list| format!("Some content in the namespace has finalizers remaining: {list}"));
    let failure =
        failure.map(|cause| format!("Failed to delete all resource types, 1 remaining: {cause}"));
    let conditions = [
        (
            "NamespaceDeletionDiscoveryFailure",
            "ResourcesDiscovered",
            "All resources successfully discovered",
            None,
        ),
        (
            "NamespaceDeletionGroupVersionParsingFailure",
            "ParsedGroupVersions",
            "All legacy kube types successfully parsed",
            None,
        ),
        (
            "NamespaceDeletionContentFailure",
            "ContentDeleted",
            "All content successfully deleted, may be waiting on finalization",
            failure.map(|message| ("ContentDeletionFailed", message)),
        ),
        (
            "NamespaceContentRemaining",
            "ContentRemoved",
            "All content successfully removed",
            resources.map(|message| ("SomeResourcesRemain", message)),
        ),
        (
            "NamespaceFinalizersRemaining",
            "ContentHasNoFinalizers",
            "All content-preserving finalizers finished",
            finalizers.map(|message| ("SomeFinalizersRemain", message)),
        ),
    ];
    for (kind, reason, message, problem) in conditions {
        let condition = match problem {
            Some((reason, message)) => new_condition(kind, "True", reason, &message, cx.now),
            None => new_condition(kind, "False", reason, message, cx.now),
        };
        set_condition(&mut status, condition);
    }
    status
}

fn tally(names: impl Iterator<Item = String>, verb: &str) -> Option<String> {
    let mut counts = BTreeMap::<String, usize>::new();
    names.for_each(|name| *counts.entry(name).or_default() += 1);
    let parts: Vec<_> = counts
        .iter()
        .map(|(name, count)| format!("{name} {verb} {count} resource instances"))
        .collect();
    (!parts.is_empty()).then(|| parts.join(", "))
}
