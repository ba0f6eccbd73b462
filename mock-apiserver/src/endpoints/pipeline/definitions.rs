//! The life of a CustomResourceDefinition, which the API server itself looks after: serving it once
//! it is established, and deleting its objects before it goes.
//!
//! Follows `k8s.io/apiextensions-apiserver/pkg/controller/establish/establishing_controller.go` and
//! `k8s.io/apiextensions-apiserver/pkg/controller/finalizer/crd_finalizer.go`.

use std::sync::Arc;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::with_internal_operation;
use crate::cluster::Cluster;
use crate::cluster::registry::{DEFINITIONS, Definition, Target};
use crate::crd;
use crate::endpoints::request::options::DeleteOptions;
use crate::meta::clock::format_time;
use crate::meta::json::{Json, meta, set_meta};
use crate::meta::status::{Qualified, Result};
use crate::meta::version::version_rank;
use crate::schema::managed_fields::Writer;
use crate::store::{Collection, Mutation, Object};
use crate::strategy::Strategy;

const CLEANUP: &str = "customresourcecleanup.apiextensions.k8s.io";

/// Brings the registry in line with the definitions after a write. `written` is the name of the
/// object, or empty after the deletion of a collection.
pub(super) fn after_write(cluster: &Cluster, target: &Target, written: &str) {
    let terminating = |name| {
        cluster
            .state()
            .registry
            .stored(name)
            .is_some_and(|now| now.terminating)
    };
    let group = match target.storage.qualified() {
        DEFINITIONS => written.split_once('.').map(|(_, group)| group),
        name if target.storage.custom && terminating(name) => Some(name.group),
        _ => return,
    };
    let cluster = &cluster.within(None);
    let _guard = cluster.shared.defining.lock();
    // A definition that goes may free the names that another one waits for.
    while reconcile(cluster, &|name| {
        group.is_none_or(|group| group == name.group)
    }) {}
}

/// Serves the stored definitions of a cluster that was restored.
pub(crate) fn establish_definitions(cluster: &Cluster) {
    for definition in cluster.objects(DEFINITIONS, "") {
        _ = establish(cluster, &definition);
    }
}

/// Establishes and terminates definitions, and returns whether one went. An error means that a
/// request changed one meanwhile; that request will reconcile too.
fn reconcile(cluster: &Cluster, concerned: &dyn Fn(Qualified<'_>) -> bool) -> bool {
    withdraw_missing(cluster, concerned);
    let mut removed = false;
    for definition in cluster
        .objects(DEFINITIONS, "")
        .iter()
        .filter(|definition| concerned(defined_by(definition)))
    {
        let served = cluster
            .state()
            .registry
            .custom
            .get(defined_by(definition))
            .cloned();
        if served.is_none_or(|served| {
            served.storage.defined != definition.revision || !served.names_accepted
        }) {
            _ = establish(cluster, definition);
        }
        removed |= definition.deleting && terminate(cluster, definition).unwrap_or(false);
    }
    removed
}

fn defined_by(definition: &Object) -> Qualified<'_> {
    let (plural, group) = definition.name.split_once('.').unwrap_or_default();
    Qualified::new(group, plural)
}

fn withdraw_missing(cluster: &Cluster, concerned: &dyn Fn(Qualified<'_>) -> bool) {
    cluster.change(|state, wakers| {
        let served = state
            .registry
            .custom
            .values()
            .map(|definition| &definition.storage.resource);
        let missing = |name: Qualified<'_>| {
            concerned(name)
                && state
                    .store
                    .get(DEFINITIONS, "", &name.to_string())
                    .is_none()
        };
        for resource in served
            .filter(|resource| missing(resource.qualified()))
            .cloned()
            .collect::<Vec<_>>()
        {
            state.registry.custom.remove(resource.qualified());
            state.store.close_watches(resource.qualified(), wakers);
        }
    });
}

fn establish(cluster: &Cluster, stored: &Object) -> Result<()> {
    let name = defined_by(stored);
    let mut others = cluster.objects(DEFINITIONS, "");
    others.retain(|other| other.name != stored.name && defined_by(other).group == name.group);
    let others: Vec<Value> = others.iter().map(|other| other.value()).collect();
    let definition = write_status(cluster, stored, &|definition| {
        if let Some(status) = crd::establish(definition, &others, cluster.now()) {
            definition["status"] = status;
        }
    })?;
    let Some(served) = compile(&definition) else {
        return Ok(());
    };
    cluster.change(|state, wakers| {
        if state
            .registry
            .custom
            .get(name)
            .is_some_and(|old| old.generation != served.generation)
        {
            state.store.close_watches(name, wakers);
        }
        state.registry.custom.insert(name, Arc::new(served));
    });
    Ok(())
}

/// Changes a definition as the API server's own controllers do.
fn write_status(cluster: &Cluster, stored: &Object, change: &dyn Fn(&mut Value)) -> Result<Value> {
    with_internal_operation(
        cluster,
        DEFINITIONS,
        ("", &stored.name),
        false,
        &mut |operation| {
            let writer = Writer {
                manager: "kube-apiserver",
                subresource: "status",
                ignored: &[],
                ..operation.field_writer()
            };
            let written = operation.modify(&mut |definition| {
                let old = definition.clone();
                change(definition);
                if *definition != old {
                    writer.track(Some(&old), definition);
                }
                Ok(())
            })?;
            Ok(written.value())
        },
    )
}

fn compile(definition: &Value) -> Option<Definition> {
    let holds =
        |condition| definition.find("status.conditions", "type", condition)["status"] == "True";
    if !holds("Established") {
        return None;
    }
    let (versions, shared) = crd::resources(definition);
    let shared = Arc::new(shared);
    let storage = versions
        .iter()
        .find(|version| version.resource.version == version.resource.storage_version)?;
    let target = |version: &Strategy| Target {
        defined: meta(definition, "resourceVersion").parse().unwrap_or(0),
        terminating: !meta(definition, "deletionTimestamp").is_empty(),
        versions: Some(shared.clone()),
        ..Target::new(version, storage)
    };
    let is_served = |version: &&Strategy| {
        definition
            .find("spec.versions", "name", &version.resource.version)
            .flag("served")
    };
    let mut served: Vec<Target> = versions.iter().filter(is_served).map(target).collect();
    served.sort_by_key(|target| version_rank(&target.resource.version));
    let generation = definition.int("metadata.generation");
    let names_accepted = holds("NamesAccepted");
    Some(Definition {
        served,
        storage: target(storage),
        generation,
        names_accepted,
    })
}

pub(super) fn begin_termination(definition: &mut Value, now: Timestamp) {
    let mut finalizers = definition.strs("metadata.finalizers");
    if !finalizers.contains(&CLEANUP) {
        finalizers.push(CLEANUP);
    }
    let finalizers = Value::from(finalizers);
    set_meta(definition, "finalizers", finalizers);
    let message =
        "CustomResourceDefinition marked for deletion; CustomResource deletion will begin soon";
    set_terminating(
        definition,
        ("True", "InstanceDeletionPending", message),
        now,
    );
}

fn set_terminating(
    definition: &mut Value,
    (status, reason, message): (&str, &str, &str),
    now: Timestamp,
) {
    let mut conditions = definition.list("status.conditions").to_vec();
    let previous = conditions
        .extract_if(.., |condition| condition["type"] == "Terminating")
        .last();
    let since = previous
        .filter(|previous| previous["status"] == status)
        .map(|previous| previous["lastTransitionTime"].clone());
    let since = since.unwrap_or_else(|| format_time(now).into());
    conditions.push(
        json!({"type": "Terminating", "status": status, "reason": reason, "message": message, "lastTransitionTime": since}),
    );
    definition["status"]["conditions"] = conditions.into();
}

/// Deletes the definition's objects, and lets it go once none is left. Returns whether it went.
fn terminate(cluster: &Cluster, stored: &Object) -> Result<bool> {
    let name = defined_by(stored);
    let now = cluster.now();
    if !stored
        .value()
        .strs("metadata.finalizers")
        .contains(&CLEANUP)
    {
        return Ok(false);
    }
    let progress = (
        "True",
        "InstanceDeletionInProgress",
        "CustomResource deletion is in progress",
    );
    write_status(cluster, stored, &|definition| {
        set_terminating(definition, progress, now)
    })?;
    for object in cluster
        .objects(name, "")
        .iter()
        .filter(|object| !object.deleting)
    {
        _ = with_internal_operation(
            cluster,
            name,
            (&object.namespace, &object.name),
            false,
            &mut |operation| operation.delete_object(&DeleteOptions::default()),
        );
    }
    if !cluster
        .state()
        .store
        .collection(name)
        .is_none_or(Collection::is_empty)
    {
        return Ok(false);
    }
    let removed = with_internal_operation(
        cluster,
        DEFINITIONS,
        ("", &stored.name),
        false,
        &mut |operation| {
            let stored = operation.stored().ok_or_else(|| operation.not_found())?;
            Ok(stored.value().strs("metadata.finalizers") == [CLEANUP]
                && operation.commit(Mutation::Delete(&stored))?.is_some())
        },
    )?;
    if !removed {
        write_status(cluster, stored, &|definition| {
            set_terminating(
                definition,
                (
                    "False",
                    "InstanceDeletionCompleted",
                    "removed all instances",
                ),
                now,
            );
            let others: Value = definition
                .strs("metadata.finalizers")
                .into_iter()
                .filter(|&name| name != CLEANUP)
                .collect();
            set_meta(definition, "finalizers", others);
        })?;
    }
    Ok(removed)
}
