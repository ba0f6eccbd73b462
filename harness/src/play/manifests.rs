//! The scenario's writes of whole objects: `given` and `apply`.

use std::collections::BTreeMap;

use http::Method;
use serde_json::{Map, Value, json};
use understudy_apiserver::Status;

use super::{
    Player,
    ignored::{Write, newly_asked},
    writes::write_status,
};
use crate::{
    engine::{Engine, Flow, Written, path_of},
    model::{
        json::{self, items, meta, text},
        outcome::{Failure, FailureKind, Verdict},
    },
    scenario::{Given, Manifest},
};

impl Player<'_> {
    /// Makes the `given` objects, owners first. The cluster's controllers see none of them until
    /// all are there. If a webhook of the operator must see one, the operator is started for that.
    pub(super) fn load_given(&mut self) -> Flow {
        let refuse = |verdict| match verdict {
            Verdict::Failed(failure) => Verdict::Refused(Box::new(Failure {
                kind: FailureKind::Setup,
                ..*failure
            })),
            other => other,
        };
        let (first, rest): (Vec<_>, Vec<_>) =
            self.engine.scenario.given.iter().partition(|given| {
                matches!(
                    given.manifest.kind.plural.as_str(),
                    "namespaces" | "customresourcedefinitions"
                )
            });
        let mut uids = BTreeMap::new();
        let is_admitted = |engine: &Engine<'_>, given: &Given| {
            let kind = &given.manifest.kind;
            given.cluster.is_none() && engine.has_webhook_for(&kind.group, &kind.plural)
        };
        if self.engine.has_webhook_for("", "namespaces")
            || first.iter().any(|given| is_admitted(&self.engine, given))
        {
            self.engine.start_admitting()?;
        }
        first
            .into_iter()
            .try_for_each(|given| self.create_given(given, &mut uids))
            .map_err(refuse)?;
        for cluster in 0..self.engine.clusters.len() {
            self.ensure_namespace(cluster, &self.engine.scenario.namespace)
                .map_err(refuse)?;
        }
        for given in &rest {
            let namespace = self.namespace_for(&given.manifest).to_owned();
            self.ensure_namespace(
                self.engine.cluster_index(given.cluster.as_deref()),
                &namespace,
            )
            .map_err(refuse)?;
        }
        self.engine.catch_up()?;
        let mut rest = owners_first(&rest);
        if rest.iter().any(|given| is_admitted(&self.engine, given)) {
            // The operator may need these in order to start.
            let is_configuration = |given: &mut &Given| {
                ["secrets", "configmaps"].contains(&given.manifest.kind.plural.as_str())
                    && given.manifest.object["metadata"]["ownerReferences"].is_null()
                    && !is_admitted(&self.engine, given)
            };
            for given in Vec::from_iter(rest.extract_if(.., is_configuration)) {
                self.create_given(given, &mut uids).map_err(refuse)?;
            }
            self.engine.start_admitting()?;
        }
        for given in rest {
            self.create_given(given, &mut uids).map_err(refuse)?;
            self.engine.inform_admitter()?;
        }
        self.engine.stop_admitting();
        self.engine.catch_up().map(drop)
    }

    /// Creates one `given` object with its status. `uids` maps the uids in the files to those that
    /// the objects got.
    fn create_given(&mut self, given: &Given, uids: &mut BTreeMap<String, Value>) -> Flow {
        let manifest = &given.manifest;
        let cluster = self.engine.cluster_index(given.cluster.as_deref());
        let mut object = manifest.object.clone();
        for owner in owner_references(&mut object) {
            if let Some(uid) = uids.get(text(&owner["uid"])) {
                owner["uid"] = uid.clone();
            }
        }
        // A Job selects its pods by its uid, and operators note uids in annotations and in the
        // status.
        for pointer in ["/metadata/labels", "/metadata/annotations", "/status"] {
            if let Some(part) = object.pointer_mut(pointer) {
                replace_uids(part, uids);
            }
        }
        let status = &object["status"].clone();
        let deleting = object["metadata"]
            .as_object_mut()
            .and_then(|metadata| metadata.remove("deletionTimestamp"));
        let stored = self
            .put(manifest, object, cluster)?
            .map_err(|status| rejected(manifest, &status))?;
        uids.extend(
            manifest
                .former_uid
                .clone()
                .map(|former| (former, stored["metadata"]["uid"].clone())),
        );
        let path = path_of(
            &manifest.kind,
            meta(&stored, "namespace"),
            meta(&stored, "name"),
        );
        if !status.is_null() && !contains(&stored["status"], status) {
            write_status(&mut self.engine, cluster, &path, status)?
                .map_err(|status| rejected(manifest, &status))?;
        }
        if deleting.is_some_and(|time| !time.is_null()) {
            self.engine
                .write(cluster, Method::DELETE, &path, &json!({}))?
                .map_err(|status| rejected(manifest, &status))?;
        }
        Ok(())
    }

    /// Makes the namespace of a manifest if it is missing, and returns its name.
    pub(super) fn prepare_for(&mut self, manifest: &Manifest, cluster: usize) -> Flow<String> {
        let namespace = self.namespace_for(manifest).to_owned();
        if self.ensure_namespace(cluster, &namespace)? {
            self.engine.run_cluster_controllers()?;
        }
        Ok(namespace)
    }

    pub(super) fn apply(&mut self, manifest: &Manifest, cluster: usize) -> Flow {
        let namespace = self.prepare_for(manifest, cluster)?;
        let name = meta(&manifest.object, "name");
        let before = self.engine.clusters[cluster]
            .stored(&manifest.kind, &namespace, name)
            .cloned()
            .unwrap_or_default();
        let last = self
            .engine
            .history
            .manifests
            .get(&(cluster, path_of(&manifest.kind, &namespace, name)));
        let repeats_status = last.is_some_and(|last| last["status"] == manifest.object["status"]);
        // The server may have amended what the last manifest asked for, and then it stays as it is.
        let mut asked = newly_asked(
            &manifest.object,
            last.filter(|_| !before.is_null()).unwrap_or(&Value::Null),
        );
        let after = self
            .put(manifest, manifest.object.clone(), cluster)?
            .map_err(|status| rejected(manifest, &status))?;
        // A file saved from a cluster holds what that cluster wrote, beside what its user asks for.
        if manifest.former_uid.is_none() {
            for key in ["status", "stringData"] {
                asked[key] = manifest.object[key].clone();
            }
            // An edit of a `given` manifest carries its status along, and does not ask for it
            // again.
            if repeats_status && meta(&before, "resourceVersion") != meta(&after, "resourceVersion")
            {
                asked["status"] = json!({});
            }
            let write = Write {
                kind: &manifest.kind,
                cluster,
                asked: &asked,
                is_patch: false,
                before: &before,
                after: &after,
            };
            write.check_effect(&self.engine, &manifest.at)?;
        }
        if manifest.kind.plural == "namespaces" {
            // Pods that follow in the same step need its default service account.
            self.engine.run_cluster_controllers()?;
        }
        Ok(())
    }

    /// Creates the object, or else updates it as `kubectl apply` would.
    pub(super) fn put(
        &mut self,
        manifest: &Manifest,
        mut object: Value,
        cluster: usize,
    ) -> Written {
        let kind = &manifest.kind;
        let namespace = self.namespace_for(manifest).to_owned();
        if kind.namespaced {
            object["metadata"]["namespace"] = namespace.as_str().into();
        }
        self.resolve_owners(manifest, &mut object, cluster)?;
        let name = meta(&object, "name");
        let path = path_of(kind, &namespace, name);
        let live = if name.is_empty() {
            Ok(None)
        } else {
            self.engine.clusters[cluster].get(kind, &namespace, name)
        };
        let written = match live {
            // The read needs a conversion webhook, which may be down.
            Err(status) => Err(status),
            Ok(None) => self.engine.write(
                cluster,
                Method::POST,
                &path_of(kind, &namespace, ""),
                &object,
            )?,
            Ok(Some(live)) => {
                let last = self
                    .engine
                    .history
                    .manifests
                    .get(&(cluster, path.clone()))
                    .unwrap_or(&Value::Null);
                let patch = three_way(last, &object, &live);
                self.engine.write(cluster, Method::PATCH, &path, &patch)?
            }
        };
        let Ok(stored) = &written else {
            return Ok(written);
        };
        if kind.plural == "namespaces" {
            self.engine
                .history
                .namespaces
                .insert((cluster, name.to_owned()));
        }
        self.engine
            .history
            .made
            .insert(meta(stored, "uid").to_owned());
        self.engine
            .history
            .manifests
            .insert((cluster, path), object);
        Ok(written)
    }

    /// Gives each owner reference without a uid that of the object with its kind and name.
    fn resolve_owners(&self, manifest: &Manifest, object: &mut Value, cluster: usize) -> Flow {
        for owner in owner_references(object).filter(|owner| text(&owner["uid"]).is_empty()) {
            let kind = text(&owner["kind"]);
            let name = text(&owner["name"]);
            let kinds = &self.engine.scenario.kinds;
            let known = kinds
                .find(text(&owner["apiVersion"]), kind)
                .or_else(|| kinds.resolve(kind));
            let found = known.and_then(|kind| {
                self.engine.clusters[cluster]
                    .get(kind, self.namespace_for(manifest), name)
                    .ok()?
            });
            let missing = || {
                Failure::new(
                    FailureKind::Step,
                    &manifest.at,
                    format!("its owner {kind} `{name}` does not exist"),
                )
            };
            let found = found.ok_or_else(missing)?;
            owner["uid"] = found["metadata"]["uid"].clone();
            if owner["apiVersion"].is_null() {
                owner["apiVersion"] = found["apiVersion"].clone();
            }
        }
        Ok(())
    }

    fn namespace_for<'m>(&'m self, manifest: &'m Manifest) -> &'m str {
        match meta(&manifest.object, "namespace") {
            _ if !manifest.kind.namespaced => "",
            "" => &self.engine.scenario.namespace,
            named => named,
        }
    }

    /// Makes a namespace that the scenario uses and has not made. Returns whether it had to.
    fn ensure_namespace(&mut self, cluster: usize, name: &str) -> Flow<bool> {
        if name.is_empty()
            || !self
                .engine
                .history
                .namespaces
                .insert((cluster, name.to_owned()))
        {
            return Ok(false);
        }
        let namespace =
            json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}});
        match self.engine.clusters[cluster].send(
            Method::POST,
            "/api/v1/namespaces",
            Some(&namespace),
        ) {
            Ok(made) => Ok(self
                .engine
                .history
                .scaffolding
                .insert(meta(&made, "uid").to_owned())),
            Err(status) if status.code == 409 => Ok(false),
            Err(status) => Err(self.engine.refused(&status).into()),
        }
    }
}

fn rejected(manifest: &Manifest, status: &Status) -> Box<Failure> {
    let message = format!(
        "the cluster refused {} ({}): {}",
        json::title(&manifest.object, ""),
        status.code,
        status.message
    );
    Failure::new(FailureKind::Step, &manifest.at, message)
}

/// Replaces each string that is a former uid.
fn replace_uids(value: &mut Value, uids: &BTreeMap<String, Value>) {
    if let Some(uid) = value.as_str().and_then(|former| uids.get(former)) {
        *value = uid.clone();
    } else if let Some(fields) = value.as_object_mut() {
        fields
            .values_mut()
            .for_each(|field| replace_uids(field, uids));
    } else if let Some(list) = value.as_array_mut() {
        list.iter_mut().for_each(|item| replace_uids(item, uids));
    }
}

fn owner_references(object: &mut Value) -> impl Iterator<Item = &mut Value> {
    let owners = object
        .pointer_mut("/metadata/ownerReferences")
        .and_then(Value::as_array_mut);
    owners
        .into_iter()
        .flatten()
        .filter(|owner| owner.is_object())
}

/// The objects in their order, but each after its owners.
fn owners_first<'g>(given: &[&'g Given]) -> Vec<&'g Given> {
    let mut by_name = BTreeMap::<_, Vec<usize>>::new();
    for (index, Given { manifest, .. }) in given.iter().enumerate() {
        by_name
            .entry((manifest.kind.kind.as_str(), meta(&manifest.object, "name")))
            .or_default()
            .push(index);
    }
    let mut ordered = Vec::new();
    let mut met = vec![false; given.len()];
    // Each entry is an object's index, and whether its owners have been placed.
    let mut stack: Vec<_> = (0..given.len()).rev().map(|index| (index, false)).collect();
    while let Some((index, is_free)) = stack.pop() {
        if is_free {
            ordered.push(given[index]);
        } else if !std::mem::replace(&mut met[index], true) {
            stack.push((index, true));
            let references = items(&given[index].manifest.object["metadata"]["ownerReferences"]);
            let owners = references
                .iter()
                .filter_map(|owner| by_name.get(&(text(&owner["kind"]), text(&owner["name"]))));
            stack.extend(owners.flatten().map(|&owner| (owner, false)));
        }
    }
    ordered
}

/// Whether `live` is `wanted`, but for fields that a server or a controller added.
fn contains(live: &Value, wanted: &Value) -> bool {
    match (live, wanted) {
        (Value::Object(_), Value::Object(fields)) => fields
            .iter()
            .all(|(key, field)| contains(&live[key], field)),
        (Value::Array(have), Value::Array(want)) => {
            let grown = have.len() > want.len() && want.first().is_some_and(Value::is_object);
            (grown || have.len() == want.len())
                && have
                    .iter()
                    .zip(want)
                    .all(|(live, wanted)| contains(live, wanted))
        }
        _ => live == wanted,
    }
}

/// The merge patch that sets what `wanted` says, and removes what only the `last` manifest said.
fn three_way(last: &Value, wanted: &Value, live: &Value) -> Value {
    let (Value::Object(fields), Value::Object(_)) = (wanted, live) else {
        return wanted.clone();
    };
    let mut patch = Map::new();
    for (key, field) in fields {
        if !contains(&live[key], field) || !(last[key].is_null() || last[key] == *field) {
            patch.insert(key.clone(), three_way(&last[key], field, &live[key]));
        }
    }
    // The `status` of a `given` object was never part of what a user applies.
    let dropped = last
        .as_object()
        .into_iter()
        .flat_map(Map::keys)
        .filter(|key| !fields.contains_key(*key));
    for key in dropped.filter(|key| *key != "status" || wanted["kind"].is_null()) {
        patch.insert(key.clone(), removal(&last[key], &live[key]));
    }
    patch.into()
}

/// The merge patch that removes `last` from `live`, and keeps the keys that others added.
fn removal(last: &Value, live: &Value) -> Value {
    match (last, live) {
        (Value::Object(ours), Value::Object(all))
            if all.keys().any(|key| !ours.contains_key(key)) =>
        {
            ours.keys().map(|key| (key.clone(), Value::Null)).collect()
        }
        _ => Value::Null,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn applying_removes_only_what_the_last_manifest_set() {
        let last = json!({"labels": {"mine": "1"}, "spec": {"size": 1, "paused": true, "ports": [{"port": 1}]}});
        let wanted = json!({"spec": {"size": 2, "ports": [{"port": 1}]}});
        let live = json!({
            "labels": {"mine": "1", "theirs": "1"},
            "spec": {"size": 1, "paused": true, "ports": [{"port": 1, "protocol": "TCP"}]},
        });
        let patch = json!({"labels": {"mine": null}, "spec": {"size": 2, "paused": null}});
        assert_eq!(three_way(&last, &wanted, &live), patch);
    }
}
