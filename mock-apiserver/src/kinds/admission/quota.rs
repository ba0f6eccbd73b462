//! The ResourceQuota plugin. Like the real one it goes by a quota's `status`, which the controller
//! or a test fills in.
//!
//! Follows `k8s.io/apiserver/pkg/admission/plugin/resourcequota/controller.go`.

use serde_json::Value;

use super::forbid;
use crate::kinds::resources::{self, Amounts};
use crate::kinds::usage;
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
    let resource = cx.resource.qualified();
    let quotas: Vec<_> = quotas
        .filter(|quota| quota.has("status.hard") && usage::is_in_scope(quota, resource, object))
        .collect();
    if quotas.is_empty() {
        return Ok(());
    }
    let usage = |object| usage::of(resource, object, cx.now);
    let mut wanted = usage(object);
    for (name, before) in old.map(usage).unwrap_or_default() {
        wanted
            .entry(name)
            .and_modify(|amount| *amount = (&*amount - &before).max(Quantity::default()));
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
    let total = |resource: &str| &used[resource] + &wanted[resource];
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
