//! The garbage collector: background and foreground deletion, and orphaning.
//!
//! Follows `k8s.io/kubernetes/pkg/controller/garbagecollector/garbagecollector.go`.

use std::sync::Arc;

use serde_json::json;

use super::cache::Index;
use super::context::{Context, Refusal, Result};
use super::object::{Kind, Object, Owner, api_root};
use crate::meta::json::Json;

const FOREGROUND: &str = "foregroundDeletion";
const ORPHAN: &str = "orphan";

#[derive(Clone, Copy, PartialEq, Eq)]
enum OwnerState {
    Present,
    /// The owner is being deleted in the foreground.
    Waiting,
    Gone,
    /// A namespaced owner of a cluster-scoped object, which the collector never resolves.
    OutOfScope,
}

pub(super) fn waits_for_dependents(object: &Object) -> bool {
    object.terminating() && object.has_finalizer(FOREGROUND)
}

/// Deletes an object whose owners have all gone, or drops its references to those that have.
pub(super) fn collect(cx: &mut Context, object: &Arc<Object>) -> Result {
    let owners = &object.meta.owner_references;
    if object.terminating() || owners.is_empty() {
        return Ok(());
    }
    let states = owners
        .iter()
        .map(|owner| owner_state(cx, object, owner))
        .collect::<Result<Vec<_>>>()?;
    if states.contains(&OwnerState::OutOfScope)
        || states.iter().all(|it| *it == OwnerState::Present)
    {
        return Ok(());
    }
    if states.contains(&OwnerState::Present) {
        let mut states = states.iter();
        return cx.edit_owners(object, |owners| {
            owners.retain("", |_| states.next() == Some(&OwnerState::Present))
        });
    }
    let dependents = dependents_of(cx, object);
    let policy = if states.contains(&OwnerState::Waiting) && !dependents.is_empty() {
        if dependents
            .iter()
            .any(|dependent| waits_for_dependents(dependent))
        {
            unblock_owners(cx, object)?;
        }
        "Foreground"
    } else if object.has_finalizer(ORPHAN) {
        "Orphan"
    } else if object.has_finalizer(FOREGROUND) {
        "Foreground"
    } else {
        "Background"
    };
    cx.delete_with(object, json!({"propagationPolicy": policy}))
}

/// Breaks a cycle of objects that wait for each other.
fn unblock_owners(cx: &mut Context, object: &Object) -> Result {
    cx.edit_owners(object, |owners| {
        for owner in owners
            .as_array_mut()
            .into_iter()
            .flatten()
            .filter(|owner| owner["blockOwnerDeletion"] == true)
        {
            owner["blockOwnerDeletion"] = false.into();
        }
    })
}

/// Removes the collector's finalizers from a deleted owner once its dependents are dealt with.
pub(super) fn release_owner(cx: &mut Context, owner: &Arc<Object>) -> Result {
    let uid = &owner.meta.uid;
    if owner.terminating() && owner.has_finalizer(ORPHAN) {
        for dependent in dependents_of(cx, owner) {
            cx.edit_owners(&dependent, |owners| {
                owners.retain("", |reference| reference["uid"] != *uid)
            })?;
        }
        return cx.set_finalizer(owner, ORPHAN, false);
    }
    let blocks = |dependent: &Arc<Object>| {
        dependent
            .meta
            .owner_references
            .iter()
            .any(|reference| reference.uid == *uid && reference.block_owner_deletion)
    };
    if waits_for_dependents(owner) && !cx.cache.find(Index::OwnedBy(uid)).any(blocks) {
        return cx.set_finalizer(owner, FOREGROUND, false);
    }
    Ok(())
}

fn dependents_of(cx: &Context, owner: &Object) -> Vec<Arc<Object>> {
    cx.cache
        .find(Index::OwnedBy(&owner.meta.uid))
        .cloned()
        .collect()
}

fn owner_state(cx: &mut Context, dependent: &Object, reference: &Owner) -> Result<OwnerState> {
    let namespace = dependent.meta.namespace.as_str();
    let owner = cx.cache.by_uid(&reference.uid).filter(|owner| {
        let in_reach = owner.meta.namespace.is_empty() || owner.meta.namespace == namespace;
        reference.is(&owner.kind) && owner.meta.name == reference.name && in_reach
    });
    let elsewhere = cx
        .cache
        .by_uid(&reference.uid)
        .filter(|owner| !owner.meta.namespace.is_empty() && owner.meta.namespace != namespace);
    if elsewhere.is_some() {
        let Owner {
            api_version,
            kind,
            name,
            uid,
            ..
        } = reference;
        let message = format!(
            "ownerRef [{api_version}/{kind}, namespace: {namespace}, name: {name}, uid: {uid}] does not exist in namespace {namespace:?}"
        );
        let source = "garbage-collector-controller";
        cx.warn(dependent, source, "OwnerRefInvalidNamespace", &message);
    }
    Ok(match owner {
        Some(owner) if waits_for_dependents(&owner) => OwnerState::Waiting,
        Some(_) => OwnerState::Present,
        // An owner that is not served might still exist, unless it was seen to go.
        None if cx.cache.saw_removal(&reference.uid) && !namespace.is_empty() => OwnerState::Gone,
        None if discover(cx, reference)?.1 && namespace.is_empty() => OwnerState::OutOfScope,
        None => OwnerState::Gone,
    })
}

/// The resource that an owner reference names, and whether it is namespaced.
pub(super) fn discover(cx: &mut Context, reference: &Owner) -> Result<(Kind, bool)> {
    let served = cx.read(&api_root(&reference.api_version))?;
    let mut resources = served.list("resources").iter();
    let resource = resources
        .find(|it| {
            it.str("kind").eq_ignore_ascii_case(&reference.kind) && !it.str("name").contains('/')
        })
        .ok_or_else(|| {
            Refusal::because(format!(
                "{} has no kind {}",
                reference.api_version, reference.kind
            ))
        })?;
    let kind = Kind {
        api_version: reference.api_version.clone().into(),
        name: reference.kind.clone().into(),
        plural: resource.str("name").to_owned().into(),
    };
    Ok((kind, resource["namespaced"] == true))
}
