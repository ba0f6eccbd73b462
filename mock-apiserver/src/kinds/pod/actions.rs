//! Binding a pod to a node, and evicting it.
//!
//! Follows `k8s.io/kubernetes/pkg/registry/core/pod/storage/storage.go` and
//! `k8s.io/kubernetes/pkg/registry/core/pod/storage/eviction.go`.

use serde_json::{Value, json};

use super::{PODS, set_condition};
use crate::kinds::{field, metadata};
use crate::meta::clock::format_time;
use crate::meta::json::Json;
use crate::meta::status::{Qualified, Result, Status, aggregate, quote};
use crate::schema::Schema;
use crate::schema::managed_fields::Writer;
use crate::strategy::Context;

const BUDGETS: Qualified = Qualified::new("policy", "poddisruptionbudgets");
const VIOLATES: &str = "Cannot evict pod as it would violate the pod's disruption budget.";

pub(super) fn act(cx: &Context<'_>, body: &Value) -> Result<Value> {
    let name = body.str("metadata.name");
    match cx.subresource {
        "eviction" if name != cx.name => {
            return Err(Status::bad_request(
                "name in URL does not match name in Eviction object",
            ));
        }
        "binding" if name != cx.name => {
            return Err(Status::bad_request(
                "name in URL does not match name in Binding object",
            ));
        }
        "eviction" => evict(cx, body)?,
        "binding" | "" => bind(cx, body)?,
        other => return Err(Status::unimplemented(format!("pods/{other}"))),
    }
    Ok(
        json!({"kind": "Status", "apiVersion": "v1", "metadata": {}, "status": "Success", "code": 201}),
    )
}

fn bind(cx: &Context<'_>, binding: &Value) -> Result<()> {
    let errors = field::errors(binding, |binding| {
        if !matches!(binding.str("target.kind"), "" | "Node") {
            binding.child("target.kind").one_of(&["Node", "<empty>"]);
        }
        binding.child("target.name").require();
    });
    if !errors.is_empty() {
        return Err(Status::untyped(aggregate(errors)));
    }
    let name = binding.str("metadata.name");
    let conflict = |why: String| {
        Err(Status::conflict(
            Qualified::new("", "pods/binding"),
            name,
            why,
        ))
    };
    let mut assign = |pod: &mut Value| {
        for (path, label) in [
            ("metadata.uid", "UID"),
            ("metadata.resourceVersion", "ResourceVersion"),
        ] {
            let wanted = binding.str(path);
            let actual = pod.str(path);
            if !wanted.is_empty() && wanted != actual {
                let why = format_args!(
                    "Precondition failed: {label} in precondition: {wanted}, {label} in object meta: {actual}"
                );
                let key = format_args!("/registry/pods/{}/{name}", cx.namespace);
                let why = format!(
                    "StorageError: invalid object, Code: 4, Key: {key}, ResourceVersion: 0, AdditionalErrorMsg: {why}"
                );
                return Err(Status::conflict(PODS, name, why));
            }
        }
        if pod.has("metadata.deletionTimestamp") {
            return conflict(format!(
                "pod {name} is being deleted, cannot be assigned to a host"
            ));
        } else if pod.has("spec.nodeName") {
            return conflict(format!(
                "pod {name} is already assigned to node {}",
                quote(pod.str("spec.nodeName"))
            ));
        } else if pod.has("spec.schedulingGates") {
            return conflict(format!("pod {name} has non-empty .spec.schedulingGates"));
        }
        pod.put("spec.nodeName", binding.str("target.name"));
        for (key, value) in binding.map("metadata.annotations") {
            pod.put_key("metadata.annotations", key, value.clone());
        }
        set_condition(
            pod,
            json!({"type": "PodScheduled", "status": "True"}),
            cx.now,
        );
        Ok(())
    };
    cx.modify(PODS, cx.namespace, name, &mut assign).map(drop)
}

fn evict(cx: &Context<'_>, eviction: &Value) -> Result<()> {
    let mut options = eviction
        .get("deleteOptions")
        .filter(|options| options.is_object())
        .cloned()
        .unwrap_or(json!({}));
    let cx = &Context {
        dry_run: cx.dry_run || !options.list("dryRun").is_empty(),
        ..*cx
    };
    if cx.dry_run {
        options.fill("dryRun", json!(["All"]));
    }
    let pod = cx
        .get(PODS, cx.namespace, cx.name)
        .ok_or_else(|| Status::not_found(PODS, cx.name))?
        .value();
    let at_rest = matches!(pod.str("status.phase"), "Succeeded" | "Failed" | "Pending");
    if !at_rest && !pod.has("metadata.deletionTimestamp") {
        consult_budget(cx, &pod)?;
    }
    let holds = |name: &str| {
        options["preconditions"][name]
            .as_str()
            .is_none_or(|wanted| wanted == pod["metadata"].str(name))
    };
    if holds("uid") && holds("resourceVersion") {
        let marked = cx.modify(PODS, cx.namespace, cx.name, &mut |pod| {
            let reason = "EvictionByEvictionAPI";
            let message = "Eviction API: evicting";
            let condition = json!({"type": "DisruptionTarget", "status": "True", "reason": reason, "message": message});
            set_condition(pod, condition, cx.now);
            Ok(())
        })?;
        if options.has("preconditions.resourceVersion") {
            options.put(
                "preconditions.resourceVersion",
                marked.str("metadata.resourceVersion"),
            );
        }
    }
    cx.delete(&options)
}

fn consult_budget(cx: &Context<'_>, pod: &Value) -> Result<()> {
    let budgets = cx
        .list(BUDGETS, cx.namespace)
        .into_iter()
        .map(|budget| budget.value());
    let budgets: Vec<_> = budgets
        .filter(|budget| metadata::selects(budget.at("spec.selector"), pod.at("metadata.labels")))
        .collect();
    let budget = match &budgets[..] {
        [] => return Ok(()),
        [budget] => budget,
        _ => {
            let why = "This pod has more than one PodDisruptionBudget, which the eviction subresource does not support.";
            return Err(Status::untyped(why));
        }
    };
    let healthy = budget.int("status.currentHealthy");
    let desired = budget.int("status.desiredHealthy");
    let always = budget.str("spec.unhealthyPodEvictionPolicy") == "AlwaysAllow";
    if pod.find("status.conditions", "type", "Ready")["status"] != "True"
        && (always || healthy >= desired && desired > 0)
    {
        return Ok(());
    }
    let api_version = "policy/v1";
    let kind = "PodDisruptionBudget";
    let schema = Schema::builtin(api_version, kind).unwrap_or_else(Schema::open);
    let manager = "kube-apiserver";
    let subresource = "status";
    let writer = Writer {
        schema: &schema,
        api_version,
        kind,
        manager,
        subresource,
        now: cx.now,
        ignored: &[],
        versions: None,
    };
    let mut charge = |budget: &mut Value| -> Result<()> {
        let old = budget.clone();
        spend(cx, budget)?;
        writer.track(Some(&old), budget);
        Ok(())
    };
    cx.modify(
        BUDGETS,
        cx.namespace,
        budget.str("metadata.name"),
        &mut charge,
    )
    .map(drop)
}

fn spend(cx: &Context<'_>, budget: &mut Value) -> Result<()> {
    let name = budget.str("metadata.name");
    let refusal = |why: String| {
        let cause = format!("The disruption budget {name} {why}");
        Status::new(429, "TooManyRequests", VIOLATES).with_cause("DisruptionBudget", cause, "")
    };
    let observed = budget.int("status.observedGeneration");
    let allowed = budget.int("status.disruptionsAllowed");
    if observed < budget.int("metadata.generation") {
        return Err(refusal("is still being processed by the server.".into()).retry_after(10));
    } else if allowed <= 0 {
        let healthy = budget.int("status.currentHealthy");
        let desired = budget.int("status.desiredHealthy");
        return Err(refusal(format!(
            "needs {desired} healthy pods and has {healthy} currently"
        )));
    }
    let now = format_time(cx.now);
    budget.put("status.disruptionsAllowed", allowed - 1);
    budget.put_key("status.disruptedPods", cx.name, now.as_str());
    if allowed == 1 {
        let old = budget.find("status.conditions", "type", "DisruptionAllowed");
        let since = if old["status"] == "False" {
            old.str("lastTransitionTime")
        } else {
            &now
        };
        let condition = json!({
            "type": "DisruptionAllowed",
            "status": "False",
            "observedGeneration": observed,
            "lastTransitionTime": since,
            "reason": "InsufficientPods",
            "message": "",
        });
        super::replace_condition(budget, condition);
    }
    Ok(())
}
