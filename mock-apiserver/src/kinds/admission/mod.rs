//! What the built-in admission plugins do, where the cluster's settings have them on.
//!
//! Follows `k8s.io/kubernetes/pkg/kubeapiserver/options/plugins.go`.

mod limit_range;
pub(super) mod quota;
pub(super) mod security;
mod service_account;
mod standards;

use serde_json::{Value, json};

use super::network::ingress;
use super::storage;
use crate::meta::json::{Json, same};
use crate::meta::names;
use crate::meta::settings::Plugin;
use crate::meta::status::{Qualified, Result, Status, quote};
use crate::strategy::Context;

const PRIORITY_CLASSES: Qualified = Qualified::new("scheduling.k8s.io", "priorityclasses");
const STORAGE_CLASSES: Qualified = Qualified::new("storage.k8s.io", "storageclasses");

/// A plugin's refusal. An object that has no name yet is cited by its prefix.
fn forbid(cx: &Context<'_>, object: &Value, why: impl std::fmt::Display) -> Status {
    let name = ["metadata.name", "metadata.generateName"]
        .into_iter()
        .find(|path| object.has(path));
    Status::forbidden(
        cx.resource.qualified(),
        name.map_or("Unknown", |path| object.str(path)),
        why,
    )
}

/// The stored objects whose JSON has `text` in it. The others are not parsed.
fn mentioning(
    cx: &Context<'_>,
    resource: Qualified<'_>,
    text: &str,
) -> impl Iterator<Item = Value> {
    let mut objects = cx.list(resource, "");
    objects.retain(|object| str::from_utf8(&object.json).is_ok_and(|json| json.contains(text)));
    objects.into_iter().map(|object| object.value())
}

/// The name of the newest class that one of `annotations` marks as the default.
fn default_class(cx: &Context<'_>, resource: Qualified<'_>, annotations: &[&str]) -> Option<Value> {
    let marked = |class: &Value| {
        annotations
            .iter()
            .any(|key| class.at("metadata.annotations")[key] == "true")
    };
    let classes = mentioning(cx, resource, "is-default-class").filter(marked);
    let newest = classes.min_by(|one, other| {
        other
            .str("metadata.creationTimestamp")
            .cmp(one.str("metadata.creationTimestamp"))
    });
    newest.map(|class| class.at("metadata.name").clone())
}

pub(super) fn default_storage_class(cx: &Context<'_>, claim: &mut Value) {
    if storage::class_of(claim).is_none() && cx.runs(Plugin::DefaultStorageClass) {
        claim.put(
            "spec.storageClassName",
            default_class(cx, STORAGE_CLASSES, &storage::DEFAULT_CLASS_ANNOTATIONS),
        );
    }
}

pub(super) fn default_ingress_class(
    cx: &Context<'_>,
    ingress: &mut Value,
    old: Option<&Value>,
) -> Result<()> {
    if old.is_none()
        && cx.runs(Plugin::DefaultIngressClass)
        && !ingress
            .map("metadata.annotations")
            .contains_key(ingress::CLASS_ANNOTATION)
    {
        let classes = Qualified::new("networking.k8s.io", "ingressclasses");
        ingress.fill(
            "spec.ingressClassName",
            default_class(
                cx,
                classes,
                &["ingressclass.kubernetes.io/is-default-class"],
            ),
        );
    }
    Ok(())
}

pub(super) fn admit_pod(cx: &Context<'_>, pod: &mut Value, old: Option<&Value>) -> Result<()> {
    if !cx.subresource.is_empty() {
        return Ok(());
    }
    if old.is_none() {
        limit_range::apply_defaults(cx, pod)?;
        if cx.runs(Plugin::ServiceAccount) {
            service_account::admit(cx, pod)?;
        }
    }
    match old {
        _ if !cx.runs(Plugin::Priority) => {}
        None => priority(cx, pod)?,
        Some(old) => ["spec.priority", "spec.preemptionPolicy"]
            .iter()
            .for_each(|path| pod.fill(path, old.at(path).clone())),
    }
    if cx.runs(Plugin::DefaultTolerationSeconds) {
        default_tolerations(cx, pod);
    }
    if old.is_none() && cx.runs(Plugin::RuntimeClass) {
        runtime_class(cx, pod)?;
    }
    Ok(())
}

fn default_tolerations(cx: &Context<'_>, pod: &mut Value) {
    let settings = cx.cluster.settings();
    for (key, seconds) in [
        ("node.kubernetes.io/not-ready", settings.not_ready_seconds),
        (
            "node.kubernetes.io/unreachable",
            settings.unreachable_seconds,
        ),
    ] {
        let covers = |one: &Value| {
            [key, ""].contains(&one.str("key")) && ["NoExecute", ""].contains(&one.str("effect"))
        };
        if !pod.list("spec.tolerations").iter().any(covers) {
            pod.push(
                "spec.tolerations",
                json!({"key": key, "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": seconds}),
            );
        }
    }
}

fn global_default(cx: &Context<'_>) -> Option<Value> {
    let classes = mentioning(cx, PRIORITY_CLASSES, "\"globalDefault\":true")
        .filter(|class| class.flag("globalDefault"));
    classes.min_by_key(|class| class.int("value"))
}

fn priority(cx: &Context<'_>, pod: &mut Value) -> Result<()> {
    let class = match pod.str("spec.priorityClassName") {
        "" => global_default(cx).unwrap_or_default(),
        name => {
            let missing = || {
                forbid(
                    cx,
                    pod,
                    format_args!("no PriorityClass with name {name} was found"),
                )
            };
            cx.get(PRIORITY_CLASSES, "", name)
                .ok_or_else(missing)?
                .value()
        }
    };
    let value = class.int("value");
    let policy = class["preemptionPolicy"]
        .as_str()
        .unwrap_or("PreemptLowerPriority");
    let computed = "must not be provided in pod spec; priority admission controller computed";
    if let Some(given) = pod
        .at("spec.priority")
        .as_i64()
        .filter(|given| *given != value)
    {
        let why = format_args!(
            "the integer value of priority ({given}) {computed} {value} from the given PriorityClass name"
        );
        return Err(forbid(cx, pod, why));
    }
    if let Some(given) = pod
        .at("spec.preemptionPolicy")
        .as_str()
        .filter(|given| *given != policy)
    {
        let why = format_args!(
            "the string value of PreemptionPolicy ({given}) {computed} {policy} from the given PriorityClass name"
        );
        return Err(forbid(cx, pod, why));
    }
    pod.fill("spec.priorityClassName", class.at("metadata.name").clone());
    pod.put("spec.priority", value);
    pod.put("spec.preemptionPolicy", policy);
    Ok(())
}

fn runtime_class(cx: &Context<'_>, pod: &mut Value) -> Result<()> {
    let Some(name) = pod.at("spec.runtimeClassName").as_str() else {
        return Ok(());
    };
    // The real server asks for a class that it does not know with a client, which refuses such names.
    match &names::path_segment(name)[..] {
        _ if name.is_empty() => return Err(Status::untyped("resource name may not be empty")),
        [] => {}
        faults => {
            return Err(Status::untyped(format!(
                "invalid resource name {}: [{}]",
                quote(name),
                faults.join(" ")
            )));
        }
    }
    let missing = || {
        forbid(
            cx,
            pod,
            format_args!("pod rejected: RuntimeClass {} not found", quote(name)),
        )
    };
    let class = cx
        .get(Qualified::new("node.k8s.io", "runtimeclasses"), "", name)
        .ok_or_else(missing)?
        .value();
    if class.has("overhead.podFixed") {
        if pod.has("spec.overhead")
            && !same(
                &json!({"overhead": class.at("overhead.podFixed")}),
                &json!({"overhead": pod.at("spec.overhead")}),
            )
        {
            return Err(forbid(
                cx,
                pod,
                "pod rejected: Pod's Overhead doesn't match RuntimeClass's defined Overhead",
            ));
        }
        pod.put("spec.overhead", class.at("overhead.podFixed").clone());
    }
    for (key, value) in class.sorted("scheduling.nodeSelector") {
        if let Some(own) = pod
            .at("spec.nodeSelector")
            .get(key)
            .filter(|own| *own != value)
        {
            let ours = value.str("");
            let theirs = own.str("");
            let why = format_args!(
                "conflict: runtimeClass.scheduling.nodeSelector[{key}] = {ours}; pod.spec.nodeSelector[{key}] = {theirs}"
            );
            return Err(forbid(cx, pod, why));
        }
        pod.put_key("spec.nodeSelector", key, value.clone());
    }
    for toleration in class.list("scheduling.tolerations") {
        if !pod.list("spec.tolerations").contains(toleration) {
            pod.push("spec.tolerations", toleration.clone());
        }
    }
    Ok(())
}

pub(super) fn review_pod(cx: &Context<'_>, pod: &Value, old: Option<&Value>) -> Result<()> {
    if old.is_none() || cx.subresource == "resize" {
        limit_range::review_pod(cx, pod)?;
    }
    security::review_pod(cx, pod, old)?;
    let has_overhead =
        pod.has("spec.overhead") || cx.emptied.borrow().at("spec.overhead").is_some();
    if old.is_none() && has_overhead && cx.runs(Plugin::RuntimeClass) {
        let class = cx.get(
            Qualified::new("node.k8s.io", "runtimeclasses"),
            "",
            pod.str("spec.runtimeClassName"),
        );
        if !class.is_some_and(|class| class.value().has("overhead")) {
            return Err(forbid(
                cx,
                pod,
                "pod rejected: Pod Overhead set without corresponding RuntimeClass defined Overhead",
            ));
        }
    }
    Ok(())
}

pub(super) fn review_claim(cx: &Context<'_>, claim: &Value, old: Option<&Value>) -> Result<()> {
    const SIZE: &str = "spec.resources.requests.storage";
    if !cx.subresource.is_empty() {
        return Ok(());
    }
    if !claim.has("metadata.deletionTimestamp") {
        limit_range::review_claim(cx, claim)?;
    }
    let old = old.filter(|_| cx.runs(Plugin::PersistentVolumeClaimResize));
    let Some(old) = old.filter(|old| claim.quantity(SIZE) > old.quantity(SIZE)) else {
        return Ok(());
    };
    let class = storage::class_of(claim).filter(|class| Some(*class) == storage::class_of(old));
    let class = class.and_then(|class| cx.get(STORAGE_CLASSES, "", class));
    if class.is_some_and(|class| class.value().flag("allowVolumeExpansion")) {
        return Ok(());
    }
    Err(forbid(
        cx,
        claim,
        "only dynamically provisioned pvc can be resized and the storageclass that provisions the pvc must support resize",
    ))
}

pub(super) fn review_priority_class(
    cx: &Context<'_>,
    class: &Value,
    _: Option<&Value>,
) -> Result<()> {
    match global_default(cx).filter(|other| {
        cx.runs(Plugin::Priority)
            && class.flag("globalDefault")
            && other.at("metadata.name") != class.at("metadata.name")
    }) {
        Some(other) => {
            let name = other.str("metadata.name");
            Err(forbid(
                cx,
                class,
                format_args!(
                    "PriorityClass {name} is already marked as default. Only one default can exist"
                ),
            ))
        }
        None => Ok(()),
    }
}
