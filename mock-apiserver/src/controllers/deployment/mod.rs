//! Deployments: a ReplicaSet for each template, and the rollout from one to the next.
//!
//! Follows `k8s.io/kubernetes/pkg/controller/deployment/deployment_controller.go` and
//! `k8s.io/kubernetes/pkg/controller/deployment/sync.go`.

mod scaling;
mod status;

use std::sync::Arc;

use http::Method;
use serde_json::{Value, json};

use super::conditions::{condition, equivalent};
use super::context::{Context, Refusal, Result};
use super::object::{Object, REPLICA_SET};
use super::workload;
use crate::meta::json::Json;

const HASH_LABEL: &str = "pod-template-hash";
const REVISION: &str = "deployment.kubernetes.io/revision";
const REVISION_HISTORY: &str = "deployment.kubernetes.io/revision-history";
const DESIRED: &str = "deployment.kubernetes.io/desired-replicas";
const MOST: &str = "deployment.kubernetes.io/max-replicas";
const NOT_COPIED: [&str; 6] = [
    REVISION,
    REVISION_HISTORY,
    DESIRED,
    MOST,
    "kubectl.kubernetes.io/last-applied-configuration",
    "deprecated.deployment.rollback.to",
];
const LONGEST_NAME: usize = 253;

/// One reconcile of a Deployment.
struct Rollout<'a> {
    object: &'a Object,
    spec: &'a Value,
    replicas: i64,
    /// The status as it will be written.
    status: Value,
    /// The ReplicaSet of the present template.
    new: Option<Arc<Object>>,
    /// The ReplicaSets of earlier templates, oldest first.
    old: Vec<Arc<Object>>,
}

pub(super) fn sync(cx: &mut Context, object: &Arc<Object>) -> Result {
    let spec = object.spec();
    let mut old = workload::claim(cx, object, &REPLICA_SET, |_| true)?;
    old.sort_by_key(|set| (set.meta.creation_timestamp, revision_of(set)));
    let template = without_hash(&spec["template"]);
    let new = old
        .iter()
        .position(|set| without_hash(&set.spec()["template"]) == template)
        .map(|it| old.remove(it));
    let status = object.status().clone();
    let mut rollout = Rollout {
        object,
        spec,
        replicas: spec.int("replicas"),
        status,
        new,
        old,
    };
    let outcome = rollout.advance(cx);
    rollout.save(cx).and(outcome)
}

fn without_hash(template: &Value) -> Value {
    let mut template = template.clone();
    template["metadata"]["labels"].unset(HASH_LABEL);
    template
}

fn annotation(set: &Object, name: &str) -> Option<i64> {
    set.body()["metadata"]["annotations"][name]
        .str("")
        .parse()
        .ok()
}

fn revision_of(set: &Object) -> i64 {
    annotation(set, REVISION).unwrap_or_default()
}

impl Rollout<'_> {
    fn sets(&self) -> impl Iterator<Item = &Arc<Object>> {
        self.old.iter().chain(&self.new)
    }

    fn advance(&mut self, cx: &mut Context) -> Result {
        self.refresh_new_set(cx)?;
        if self.object.terminating() {
            self.count(cx.now);
            return Ok(());
        }
        self.note_pause(cx.now);
        let paused = self.spec["paused"] == true;
        if paused || self.was_rescaled() {
            self.rescale(cx)?;
            self.count(cx.now);
            return if paused { self.prune(cx) } else { Ok(()) };
        }
        if self.spec["strategy"]["type"] == "Recreate" {
            self.recreate(cx)
        } else {
            self.roll(cx)
        }?;
        self.report_progress(cx);
        if self.is_complete() {
            self.prune(cx)
        } else {
            Ok(())
        }
    }

    /// The new set's annotations: the Deployment's own, and the highest revision.
    fn annotate(&self, annotations: &mut Value) {
        for (name, value) in self.object.body().map("metadata.annotations") {
            if !NOT_COPIED.contains(&name.as_str()) {
                annotations[name] = value.clone();
            }
        }
        let next = self
            .old
            .iter()
            .map(|set| revision_of(set))
            .max()
            .unwrap_or_default()
            .saturating_add(1);
        let earlier = annotations[REVISION].str("").parse::<i64>().ok();
        if earlier.is_none_or(|earlier| earlier < next) {
            annotations[REVISION] = next.to_string().into();
            if let Some(earlier) = earlier {
                let history = format!("{},{earlier}", annotations[REVISION_HISTORY].str(""));
                annotations[REVISION_HISTORY] = history.trim_start_matches(',').into();
            }
        }
    }

    fn refresh_new_set(&mut self, cx: &mut Context) -> Result {
        let Some(set) = self.new.clone() else {
            return Ok(());
        };
        let mut annotations = set.body()["metadata"]["annotations"].clone();
        self.annotate(&mut annotations);
        let min_ready = self.spec.int("minReadySeconds");
        if annotations != set.body()["metadata"]["annotations"]
            || set.spec().int("minReadySeconds") != min_ready
        {
            self.new = Some(cx.update(&set, |set| {
                set["metadata"]["annotations"] = annotations;
                set["spec"]["minReadySeconds"] = min_ready.into();
            })?);
        }
        if condition(&self.status, status::PROGRESSING).is_none() {
            let message = format!("Found new replica set {:?}", set.meta.name);
            self.set_progress("True", "FoundNewReplicaSet", &message, cx.now);
        }
        Ok(())
    }

    fn ensure_new_set(&mut self, cx: &mut Context) -> Result<Arc<Object>> {
        if let Some(set) = &self.new {
            return Ok(set.clone());
        }
        let namespace = &self.object.meta.namespace;
        let (name, hash) = loop {
            let collisions = self.status["collisionCount"].as_i64();
            let hash = workload::template_hash(&self.spec["template"], collisions);
            let name = &self.object.meta.name;
            let name = format!(
                "{}-{hash}",
                name.get(..LONGEST_NAME - 1 - hash.len()).unwrap_or(name)
            );
            if cx.cache.get(&REPLICA_SET, namespace, &name).is_none() {
                break (name, hash);
            }
            self.status["collisionCount"] = (collisions.unwrap_or_default() + 1).into();
        };
        if let Err(refusal) = cx.create(&REPLICA_SET, namespace, self.new_set(&name, &hash)) {
            let message = format!(
                "Failed to create new replica set {name:?}: {}",
                refusal.message
            );
            self.set_progress("False", "ReplicaSetCreateError", &message, cx.now);
            let source = workload::source_of(self.object);
            cx.warn(self.object, &source, "ReplicaSetCreateError", &message);
            return Err(refusal);
        }
        self.set_progress(
            "True",
            "NewReplicaSetCreated",
            &format!("Created new replica set {name:?}"),
            cx.now,
        );
        self.new = cx.cache.get(&REPLICA_SET, namespace, &name);
        self.new
            .clone()
            .ok_or_else(|| Refusal::because("it is gone"))
    }

    fn new_set(&self, name: &str, hash: &str) -> Value {
        let mut template = self.spec["template"].clone();
        let mut selector = self.spec["selector"].clone();
        template["metadata"]["labels"][HASH_LABEL] = hash.into();
        selector["matchLabels"][HASH_LABEL] = hash.into();
        let mut annotations = json!({});
        self.annotate(&mut annotations);
        self.note_size(&mut annotations);
        json!({
            "metadata": {
                "name": name, "labels": template["metadata"]["labels"], "annotations": annotations,
                "ownerReferences": [self.object.as_controller()],
            },
            "spec": {
                "replicas": self.next_size(0), "minReadySeconds": self.spec.int("minReadySeconds"),
                "selector": selector, "template": template,
            },
        })
    }

    /// Deletes the oldest empty sets beyond the history limit.
    fn prune(&self, cx: &mut Context) -> Result {
        let mut old: Vec<_> = self.old.iter().filter(|set| !set.terminating()).collect();
        old.sort_by_key(|set| revision_of(set));
        let limit = usize::try_from(self.spec.int("revisionHistoryLimit")).unwrap_or(usize::MAX);
        let is_empty = |set: &&&Arc<Object>| {
            let seen = set.status().int("observedGeneration") >= set.meta.generation;
            seen && set.spec().int("replicas") == 0 && set.status().int("replicas") == 0
        };
        old.iter()
            .take(old.len().saturating_sub(limit))
            .filter(is_empty)
            .try_for_each(|set| cx.delete(set))
    }

    /// Writes the status. The revision annotation travels with it, so that it does not raise the
    /// generation.
    fn save(self, cx: &mut Context) -> Result {
        let mut value = self.object.to_value();
        if let Some(set) = &self.new {
            value["metadata"]["annotations"][REVISION] = revision_of(set).to_string().into();
        }
        value["status"] = self.status;
        if equivalent(&value, self.object.body()) {
            return Ok(());
        }
        cx.write(Method::PUT, &(self.object.path() + "/status"), &value)
    }
}
