//! The life of a CustomResourceDefinition, which the API server itself looks after: serving it once it is
//! established, and deleting its objects before it goes.

use std::sync::Arc;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::internally;
use crate::clock::format_time;
use crate::error::{Qualified, Result};
use crate::fields::Writer;
use crate::json::{items, meta, set_meta, strings};
use crate::kinds::json::Json;
use crate::registry::{DEFINITIONS, Definition, Target, version_rank};
use crate::request::options::DeleteOptions;
use crate::resource::Resource;
use crate::store::{Collection, Object, Swap};
use crate::{ApiServer, crd};

const CLEANUP: &str = "customresourcecleanup.apiextensions.k8s.io";

/// `written` is the name of the object, or empty after the deletion of a collection.
pub(super) fn after_write(server: &ApiServer, target: &Target, written: &str) {
    let terminating = |name| server.state().registry.stored(name).is_some_and(|now| now.terminating);
    let group = match target.storage.qualified() {
        DEFINITIONS => written.split_once('.').map(|(_, group)| group),
        name if target.storage.custom && terminating(name) => Some(name.group),
        _ => return,
    };
    let _turn = server.shared.defining.lock();
    // A definition that goes may free the names that another one waits for.
    while reconcile(server, &|name| group.is_none_or(|group| group == name.group)) {}
}

/// Returns whether a definition went. Errors mean that a request changed one meanwhile, and will come here too.
fn reconcile(server: &ApiServer, concerned: &dyn Fn(Qualified<'_>) -> bool) -> bool {
    withdraw_missing(server, concerned);
    let mut removed = false;
    for definition in server.objects(DEFINITIONS, "").iter().filter(|definition| concerned(defined_by(definition))) {
        let served = server.state().registry.custom.get(defined_by(definition)).cloned();
        if served.is_none_or(|served| served.storage.defined != definition.revision || !served.names_accepted) {
            _ = establish(server, definition);
        }
        removed |= definition.deleting && terminate(server, definition).unwrap_or(false);
    }
    removed
}

fn defined_by(definition: &Object) -> Qualified<'_> {
    let (plural, group) = definition.name.split_once('.').unwrap_or_default();
    Qualified::new(group, plural)
}

fn withdraw_missing(server: &ApiServer, concerned: &dyn Fn(Qualified<'_>) -> bool) {
    server.change(|state, wakers| {
        let served = state.registry.custom.values().map(|definition| &definition.storage.resource);
        let missing =
            |name: Qualified<'_>| concerned(name) && state.store.get(DEFINITIONS, "", &name.to_string()).is_none();
        for resource in served.filter(|resource| missing(resource.qualified())).cloned().collect::<Vec<_>>() {
            state.registry.custom.remove(resource.qualified());
            state.store.close_watches(resource.qualified(), wakers);
        }
    });
}

fn establish(server: &ApiServer, stored: &Object) -> Result<()> {
    let name = defined_by(stored);
    let mut others = server.objects(DEFINITIONS, "");
    others.retain(|other| other.name != stored.name && defined_by(other).group == name.group);
    let others: Vec<Value> = others.iter().map(|other| other.value()).collect();
    let definition = write_status(server, stored, &|definition| {
        if let Some(status) = crd::establish(definition, &others, server.now()) {
            definition["status"] = status;
        }
    })?;
    let Some(served) = compile(&definition) else { return Ok(()) };
    server.change(|state, wakers| {
        if state.registry.custom.get(name).is_some_and(|old| old.generation != served.generation) {
            state.store.close_watches(name, wakers);
        }
        state.registry.custom.insert(name, Arc::new(served));
    });
    Ok(())
}

/// Changes a definition as the API server's own controllers do.
fn write_status(server: &ApiServer, stored: &Object, change: &dyn Fn(&mut Value)) -> Result<Value> {
    internally(server, DEFINITIONS, ("", &stored.name), false, &mut |operation| {
        let writer =
            Writer { manager: "kube-apiserver", subresource: "status", ignored: &[], ..operation.field_writer() };
        let written = operation.modify(&mut |definition| {
            let old = definition.clone();
            change(definition);
            if *definition != old {
                writer.track(Some(&old), definition);
            }
            Ok(())
        })?;
        Ok(written.value())
    })
}

fn compile(definition: &Value) -> Option<Definition> {
    let holds = |condition| definition.find("status.conditions", "type", condition)["status"] == "True";
    if !holds("Established") {
        return None;
    }
    let resources: Vec<Arc<Resource>> = crd::resources(definition).into_iter().map(Arc::new).collect();
    let storage = resources.iter().find(|resource| resource.version == resource.storage_version)?;
    let target = |resource: &Arc<Resource>| Target {
        defined: meta(definition, "resourceVersion").parse().unwrap_or(0),
        terminating: !meta(definition, "deletionTimestamp").is_empty(),
        ..Target::new(resource.clone(), storage.clone())
    };
    let is_served =
        |resource: &&Arc<Resource>| definition.find("spec.versions", "name", &resource.version).flag("served");
    let mut served: Vec<Target> = resources.iter().filter(is_served).map(target).collect();
    served.sort_by_key(|target| version_rank(&target.resource.version));
    let (generation, names_accepted) = (definition.int("metadata.generation"), holds("NamesAccepted"));
    Some(Definition { served, storage: target(storage), generation, names_accepted })
}

pub(super) fn begin_termination(definition: &mut Value, now: Timestamp) {
    let mut finalizers = definition.strs("metadata.finalizers");
    if !finalizers.contains(&CLEANUP) {
        finalizers.push(CLEANUP);
    }
    let finalizers = Value::from(finalizers);
    set_meta(definition, "finalizers", finalizers);
    let message = "CustomResourceDefinition marked for deletion; CustomResource deletion will begin soon";
    set_terminating(definition, ("True", "InstanceDeletionPending", message), now);
}

fn set_terminating(definition: &mut Value, (status, reason, message): (&str, &str, &str), now: Timestamp) {
    let mut conditions = items(&definition["status"]["conditions"]).to_vec();
    let previous = conditions.extract_if(.., |condition| condition["type"] == "Terminating").last();
    let since =
        previous.filter(|previous| previous["status"] == status).map(|previous| previous["lastTransitionTime"].clone());
    let since = since.unwrap_or_else(|| format_time(now).into());
    conditions.push(
        json!({"type": "Terminating", "status": status, "reason": reason, "message": message, "lastTransitionTime": since}),
    );
    definition["status"]["conditions"] = conditions.into();
}

/// Deletes the definition's objects, and lets it go once none is left. Returns whether it went.
fn terminate(server: &ApiServer, stored: &Object) -> Result<bool> {
    let (name, now) = (defined_by(stored), server.now());
    if !stored.value().strs("metadata.finalizers").contains(&CLEANUP) {
        return Ok(false);
    }
    let progress = ("True", "InstanceDeletionInProgress", "CustomResource deletion is in progress");
    write_status(server, stored, &|definition| set_terminating(definition, progress, now))?;
    for object in server.objects(name, "").iter().filter(|object| !object.deleting) {
        _ = internally(server, name, (&object.namespace, &object.name), false, &mut |operation| {
            operation.delete_object(&DeleteOptions::default())
        });
    }
    if !server.state().store.collection(name).is_none_or(Collection::is_empty) {
        return Ok(false);
    }
    let removed = internally(server, DEFINITIONS, ("", &stored.name), false, &mut |operation| {
        let stored = operation.stored().ok_or_else(|| operation.not_found())?;
        Ok(stored.value().strs("metadata.finalizers") == [CLEANUP]
            && operation.commit(Swap::Delete(&stored))?.is_some())
    })?;
    if !removed {
        write_status(server, stored, &|definition| {
            set_terminating(definition, ("False", "InstanceDeletionCompleted", "removed all instances"), now);
            let others: Value =
                strings(&definition["metadata"]["finalizers"]).filter(|&name| name != CLEANUP).collect();
            set_meta(definition, "finalizers", others);
        })?;
    }
    Ok(removed)
}
