//! The ControllerRevisions that record the templates of a StatefulSet or a DaemonSet.
//!
//! Follows `k8s.io/kubernetes/pkg/controller/history/controller_history.go`.

use std::sync::Arc;

use serde_json::{Value, json};

use super::conditions::go_json;
use super::context::{Context, Refusal, Result};
use super::object::{DAEMON_SET, Object, POD, REVISION};
use super::{garbage, workload};
use crate::meta::json::Json;

pub(super) const REVISION_LABEL: &str = "controller-revision-hash";
const HASH_LABEL: &str = "controller.kubernetes.io/hash";
const LONGEST_PREFIX: usize = 223;

pub(super) struct History {
    /// The revision that the pods were made from before the update that is under way.
    pub current: Arc<Object>,
    /// The revision of the set's present template.
    pub update: Arc<Object>,
    pub collisions: i64,
    /// All the set's revisions, oldest first.
    all: Vec<Arc<Object>>,
}

fn number(revision: &Object) -> i64 {
    revision.body().int("revision")
}

impl History {
    /// Reads the history, making the present template its newest revision.
    ///
    /// `None` for a set that is about to go, and whose new revision would go with it at once.
    pub fn of(cx: &mut Context, set: &Object) -> Result<Option<Self>> {
        let mut all = workload::claim(cx, set, &REVISION, |_| true)?;
        all.sort_by_key(|revision| (number(revision), revision.meta.creation_timestamp));
        let next = all
            .last()
            .map_or(1, |newest| number(newest).saturating_add(1));
        let mut data = json!({"spec": {"template": set.spec()["template"]}});
        data["spec"]["template"]["$patch"] = "replace".into();
        let mut collisions = set.status().int("collisionCount");
        let update = match all
            .iter()
            .rposition(|revision| revision.body()["data"] == data)
        {
            Some(index) if index + 1 == all.len() => all[index].clone(),
            Some(index) => cx.update(&all[index], |revision| revision["revision"] = next.into())?,
            None if is_about_to_go(cx, set) => return Ok(None),
            None => record(cx, set, &data, next, &mut collisions)?,
        };
        let current = all
            .iter()
            .find(|revision| set.status()["currentRevision"] == revision.meta.name);
        Ok(Some(Self {
            current: current.unwrap_or(&update).clone(),
            update,
            collisions,
            all,
        }))
    }

    /// The [`REVISION_LABEL`] of the pods that a set makes from a revision.
    pub fn pod_label<'a>(set: &Object, revision: &'a Object) -> &'a str {
        let hash = revision
            .label(REVISION_LABEL)
            .filter(|_| set.is(&DAEMON_SET));
        hash.unwrap_or(&revision.meta.name)
    }

    /// Deletes the oldest unused revisions beyond the set's limit.
    pub fn truncate<'a>(
        &self,
        cx: &mut Context,
        set: &Object,
        pods: impl Iterator<Item = &'a Arc<Object>>,
    ) -> Result {
        let mut used: Vec<&str> = pods.filter_map(|pod| pod.label(REVISION_LABEL)).collect();
        used.extend([&self.current, &self.update].map(|it| Self::pod_label(set, it)));
        let unused: Vec<_> = self
            .all
            .iter()
            .filter(|revision| !used.contains(&Self::pod_label(set, revision)))
            .collect();
        let limit = usize::try_from(set.spec().int("revisionHistoryLimit")).unwrap_or(usize::MAX);
        // A DaemonSet's limit also counts the old revisions that are in use.
        let counted = if set.is(&DAEMON_SET) {
            self.all
                .iter()
                .filter(|it| it.key != self.update.key)
                .count()
        } else {
            unused.len()
        };
        let surplus = unused.iter().take(counted.saturating_sub(limit));
        surplus
            .filter(|revision| !revision.terminating())
            .try_for_each(|revision| cx.delete(revision))
    }
}

fn is_about_to_go(cx: &Context, set: &Object) -> bool {
    set.terminating() && cx.is_closing(&set.meta.namespace)
        || garbage::waits_for_dependents(set) && workload::controlled(cx, set, &POD).is_empty()
}

fn record(
    cx: &mut Context,
    set: &Object,
    data: &Value,
    number: i64,
    collisions: &mut i64,
) -> Result<Arc<Object>> {
    let namespace = &set.meta.namespace;
    let prefix = set
        .meta
        .name
        .get(..LONGEST_PREFIX)
        .unwrap_or(&set.meta.name);
    loop {
        let hash = if set.is(&DAEMON_SET) {
            let counted = *collisions > 0 || set.status().has("collisionCount");
            workload::template_hash(&set.spec()["template"], counted.then_some(*collisions))
        } else {
            workload::hash(&[&go_json(data), &collisions.to_string()])
        };
        let name = format!("{prefix}-{hash}");
        match cx.cache.get(&REVISION, namespace, &name) {
            Some(taken) if taken.body()["data"] == *data => return Ok(taken),
            Some(_) => *collisions += 1,
            None => {
                let mut labels = set.spec()["template"]["metadata"]["labels"].clone();
                let key = if set.is(&DAEMON_SET) {
                    REVISION_LABEL
                } else {
                    HASH_LABEL
                };
                labels[key] = hash.into();
                let metadata = json!({
                    "name": name, "labels": labels, "annotations": set.body()["metadata"]["annotations"],
                    "ownerReferences": [set.as_controller()],
                });
                cx.create(
                    &REVISION,
                    namespace,
                    json!({"metadata": metadata, "data": data, "revision": number}),
                )?;
                return cx
                    .cache
                    .get(&REVISION, namespace, &name)
                    .ok_or_else(|| Refusal::because("it is gone"));
            }
        }
    }
}
