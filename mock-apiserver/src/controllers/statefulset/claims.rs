//! The claims that a StatefulSet makes from its templates, and who owns them under its retention
//! policy.
//!
//! Follows `k8s.io/kubernetes/pkg/controller/statefulset/stateful_pod_control.go`.

use std::sync::Arc;

use serde_json::{Value, json};

use super::Set;
use crate::controllers::context::{Context, Refusal, Result};
use crate::controllers::object::{CLAIM, Object, POD};
use crate::meta::json::Json;

/// Each template, with the name of its claim for this ordinal.
fn templates<'a>(
    set: &Set<'a>,
    ordinal: i64,
) -> impl Iterator<Item = (&'a Value, String)> + use<'a> {
    let pod = set.pod_name(ordinal);
    let templates = set.spec.list("volumeClaimTemplates").iter();
    templates.map(move |template| (template, format!("{}-{pod}", template.str("metadata.name"))))
}

fn existing(cx: &Context, set: &Set, ordinal: i64) -> Vec<Arc<Object>> {
    templates(set, ordinal)
        .filter_map(|(_, name)| cx.cache.get(&CLAIM, &set.object.meta.namespace, &name))
        .collect()
}

fn deletes(set: &Set, when: &str) -> bool {
    set.spec["persistentVolumeClaimRetentionPolicy"][when] == "Delete"
}

/// A pod's volumes: its claims, then the template's volumes that they do not replace.
pub(super) fn volumes(set: &Set, ordinal: i64, others: &[Value]) -> Value {
    let claims: Vec<Value> = templates(set, ordinal)
        .map(|(it, claim)| json!({"name": it["metadata"]["name"], "persistentVolumeClaim": {"claimName": claim}}))
        .collect();
    let others = others
        .iter()
        .filter(|volume| claims.iter().all(|claim| claim["name"] != volume["name"]));
    claims.iter().chain(others).cloned().collect()
}

pub(super) fn create_missing(cx: &mut Context, set: &Set, ordinal: i64) -> Result {
    let namespace = &set.object.meta.namespace;
    for (template, name) in templates(set, ordinal) {
        match cx.cache.get(&CLAIM, namespace, &name) {
            Some(claim) if claim.terminating() => {
                return Err(Refusal::because(format!("pvc {name} is being deleted")));
            }
            Some(_) => continue,
            None => {}
        }
        let mut claim = template.clone();
        claim["metadata"]["name"] = name.into();
        claim["metadata"]["namespace"] = namespace.as_str().into();
        for (key, value) in set.spec.map("selector.matchLabels") {
            claim["metadata"]["labels"][key] = value.clone();
        }
        cx.create(&CLAIM, namespace, claim)?;
    }
    Ok(())
}

/// Whether a claim still belongs to an earlier pod of this ordinal, and is about to be collected.
pub(super) fn await_collection(cx: &Context, set: &Set, ordinal: i64) -> bool {
    let pod = set.pod_name(ordinal);
    let stale = |claim: &Arc<Object>| {
        claim
            .meta
            .owner_references
            .iter()
            .any(|it| it.is(&POD) && it.name == pod)
    };
    deletes(set, "whenScaled") && existing(cx, set, ordinal).iter().any(stale)
}

/// Hands a pod's claims to whoever they should be deleted with: the pod, the set, or nobody.
pub(super) fn apply_retention(cx: &mut Context, set: &Set, ordinal: i64, pod: &Object) -> Result {
    let candidates = [set.object, pod];
    let heir = if deletes(set, "whenScaled") && !set.ordinals.contains(&ordinal) {
        Some(pod)
    } else {
        deletes(set, "whenDeleted").then_some(set.object)
    };
    for claim in existing(cx, set, ordinal) {
        let (ours, others): (Vec<_>, Vec<_>) =
            claim.meta.owner_references.iter().partition(|owner| {
                candidates
                    .iter()
                    .any(|it| owner.is(&it.kind) && owner.name == it.meta.name)
            });
        if ours
            .iter()
            .any(|owner| candidates.iter().all(|it| owner.uid != it.meta.uid))
        {
            continue;
        }
        let heir = heir.filter(|_| !others.iter().any(|owner| owner.controller));
        let held = ours.iter().map(|owner| (&owner.uid, owner.controller));
        if !held.eq(heir.map(|heir| (&heir.meta.uid, true))) {
            cx.edit_owners(&claim, |owners| {
                owners.retain("", |owner| {
                    candidates.iter().all(|it| owner["uid"] != it.meta.uid)
                });
                heir.inspect(|heir| owners.push("", heir.as_controller()));
            })?;
        }
    }
    Ok(())
}
