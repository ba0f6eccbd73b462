//! The ResourceQuota plugin. Like the real one it goes by a quota's `status`, which a controller or
//! a test fills in.
//!
//! Follows `k8s.io/apiserver/pkg/admission/plugin/resourcequota/controller.go`.

use serde_json::Value;

use super::forbid;
use crate::kinds::resources::{self, Amounts};
use crate::kinds::storage;
use crate::meta::json::Json;
use crate::meta::quantity::Quantity;
use crate::meta::settings::Plugin;
use crate::meta::status::{Qualified, Result};
use crate::strategy::Context;

const QUOTAS: Qualified = Qualified::new("", "resourcequotas");

/// Refuses a write that would exceed a quota, and else adds it to what each quota has used.
pub(crate) fn charge(cx: &Context<'_>, object: &Value, old: Option<&Value>) -> Result<()> {
    let grows = matches!(
        (&*cx.resource.plural, cx.subresource),
        ("services" | "persistentvolumeclaims", "") | ("pods", "resize")
    );
    if !cx.runs(Plugin::ResourceQuota) || cx.namespace.is_empty() || old.is_some() && !grows {
        return Ok(());
    }
    let quotas = cx
        .list(QUOTAS, cx.namespace)
        .into_iter()
        .map(|quota| quota.value());
    let quotas: Vec<_> = quotas.filter(|quota| in_scope(quota, object)).collect();
    if quotas.is_empty() {
        return Ok(());
    }
    let mut wanted = usage(cx, object);
    for (name, before) in old.map(|old| usage(cx, old)).unwrap_or_default() {
        wanted
            .entry(name)
            .and_modify(|amount| *amount = (*amount - before).max(Quantity::default()));
    }
    for quota in &quotas {
        add(cx, object, &mut quota.clone(), &wanted)?;
    }
    for quota in quotas.iter().filter(|quota| {
        wanted
            .keys()
            .any(|name| quota.map("status.hard").contains_key(name))
    }) {
        cx.modify(
            QUOTAS,
            cx.namespace,
            quota.str("metadata.name"),
            &mut |quota| add(cx, object, quota, &wanted),
        )?;
    }
    Ok(())
}

fn add(cx: &Context<'_>, object: &Value, quota: &mut Value, wanted: &Amounts) -> Result<()> {
    let name = quota.str("metadata.name").to_owned();
    let hard = resources::amounts(quota.at("status.hard"));
    let used = resources::amounts(quota.at("status.used"));
    if let Some(unstated) = unstated(object, &hard) {
        return Err(forbid(
            cx,
            object,
            format_args!("failed quota: {name}: must specify {unstated}"),
        ));
    }
    let limited: Vec<_> = wanted
        .keys()
        .filter(|resource| hard.contains_key(*resource))
        .map(String::as_str)
        .collect();
    if limited.iter().any(|resource| !used.contains_key(*resource)) {
        return Err(forbid(
            cx,
            object,
            format_args!(
                "status unknown for quota: {name}, resources: {}",
                limited.join(",")
            ),
        ));
    }
    let total = |resource: &str| used[resource] + wanted[resource];
    let exceeded: Vec<_> = limited
        .iter()
        .filter(|resource| !wanted[**resource].is_zero() && total(resource) > hard[**resource])
        .collect();
    if !exceeded.is_empty() {
        let shown = |amounts: &Amounts| {
            exceeded
                .iter()
                .map(|name| format!("{name}={}", amounts[**name]))
                .collect::<Vec<_>>()
                .join(",")
        };
        let why = format!(
            "exceeded quota: {name}, requested: {}, used: {}, limited: {}",
            shown(wanted),
            shown(&used),
            shown(&hard)
        );
        return Err(forbid(cx, object, why));
    }
    limited
        .iter()
        .for_each(|resource| quota.put_key("status.used", resource, total(resource).to_string()));
    Ok(())
}

/// The limited CPU and memory amounts that a pod's containers leave open.
fn unstated(pod: &Value, hard: &Amounts) -> Option<String> {
    if pod["kind"] != "Pod" || pod.has("spec.resources") {
        return None;
    }
    let open = hard.keys().filter_map(|resource| {
        let (side, name) = resource.split_once('.').unwrap_or(("requests", resource));
        let containers = pod
            .list("spec.containers")
            .iter()
            .chain(pod.list("spec.initContainers"));
        let mut names: Vec<_> = containers
            .filter(|one| one["resources"][side][name].is_null())
            .map(|one| one.str("name"))
            .collect();
        names.sort_unstable();
        (matches!(name, "cpu" | "memory") && !names.is_empty())
            .then(|| format!("{resource} for: {}", names.join(",")))
    });
    Some(open.collect::<Vec<_>>().join("; ")).filter(|open| !open.is_empty())
}

fn in_scope(quota: &Value, object: &Value) -> bool {
    let is_pod = object["kind"] == "Pod";
    let holds = |scope: &str, requirement: &Value| match scope {
        "Terminating" | "NotTerminating" => {
            is_pod && object.has("spec.activeDeadlineSeconds") == (scope == "Terminating")
        }
        "BestEffort" | "NotBestEffort" => {
            is_pod
                && (resources::qos_class(&object["spec"]) == "BestEffort")
                    == (scope == "BestEffort")
        }
        "PriorityClass" if is_pod => {
            let class = object.at("spec.priorityClassName");
            match requirement.str("operator") {
                "In" => requirement.list("values").contains(class),
                "NotIn" => !requirement.list("values").contains(class),
                operator => class.is_null() == (operator == "DoesNotExist"),
            }
        }
        _ => false,
    };
    quota.has("status.hard")
        && quota
            .strs("spec.scopes")
            .iter()
            .all(|scope| holds(scope, &Value::Null))
        && quota
            .list("spec.scopeSelector.matchExpressions")
            .iter()
            .all(|one| holds(one.str("scopeName"), one))
}

fn usage(cx: &Context<'_>, object: &Value) -> Amounts {
    let resource = cx.resource.qualified();
    let spec = &object["spec"];
    let one = Quantity::from_units(1);
    let mut usage = Amounts::from([(format!("count/{resource}"), one)]);
    if !resource.group.is_empty() {
        return usage;
    }
    usage.insert(resource.name.into(), one);
    match resource.name {
        "pods" => {
            for side in ["requests", "limits"] {
                let mut total = resources::total(spec, side);
                total.extend(resources::amounts(&spec["resources"][side]));
                resources::add(&mut total, &resources::amounts(&spec["overhead"]));
                usage.extend(
                    total
                        .iter()
                        .map(|(name, amount)| (format!("{side}.{name}"), *amount)),
                );
                usage.extend(
                    total
                        .into_iter()
                        .filter(|(name, _)| side == "requests" && !name.contains('/')),
                );
            }
        }
        "services" => {
            let ports = spec
                .list("ports")
                .iter()
                .filter(|port| port.has("nodePort"))
                .count();
            usage.insert(
                "services.nodeports".into(),
                Quantity::from_units(ports as i64),
            );
            usage.insert(
                "services.loadbalancers".into(),
                Quantity::from_units((spec["type"] == "LoadBalancer").into()),
            );
        }
        "persistentvolumeclaims" => {
            let size = spec.quantity("resources.requests.storage");
            usage.insert("requests.storage".into(), size);
            if let Some(class) = storage::class_of(object) {
                usage.insert(
                    format!("{class}.storageclass.storage.k8s.io/requests.storage"),
                    size,
                );
                usage.insert(
                    format!("{class}.storageclass.storage.k8s.io/persistentvolumeclaims"),
                    one,
                );
            }
        }
        _ => {}
    }
    usage
}
