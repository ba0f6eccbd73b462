//! The LimitRanger plugin: a namespace's default and permitted amounts of resources.
//!
//! Follows `k8s.io/kubernetes/plugin/pkg/admission/limitranger/admission.go`.

use serde_json::{Value, json};

use super::forbid;
use crate::kinds::resources;
use crate::meta::json::Json;
use crate::meta::quantity::Quantity;
use crate::meta::settings::Plugin;
use crate::meta::status::{Qualified, Result, Status, aggregate};
use crate::schema::defaults::MAX_GROWTH;
use crate::strategy::Context;

fn ranges(cx: &Context<'_>) -> impl Iterator<Item = Value> {
    let is_on = cx.runs(Plugin::LimitRanger);
    cx.list(Qualified::new("", "limitranges"), cx.namespace)
        .into_iter()
        .filter(move |_| is_on)
        .map(|range| range.value())
}

pub(super) fn apply_defaults(cx: &Context<'_>, pod: &mut Value) -> Result<()> {
    let mut added = 0;
    for range in ranges(cx) {
        let item = range.find("spec.limits", "type", "Container");
        let mut notes = Vec::new();
        for (list, what) in [
            ("spec.containers", "container"),
            ("spec.initContainers", "init container"),
        ] {
            for container in pod.list_mut(list) {
                for (from, to, side) in [
                    ("defaultRequest", "resources.requests", "request"),
                    ("default", "resources.limits", "limit"),
                ] {
                    let mut missing = item.sorted(from);
                    missing.retain(|(name, _)| container.at(to)[name].is_null());
                    added += missing
                        .iter()
                        .map(|(name, amount)| name.len() + amount.to_string().len())
                        .sum::<usize>();
                    if added > MAX_GROWTH {
                        let why = format!(
                            "a LimitRange's defaults expand past the size limit of {MAX_GROWTH} bytes"
                        );
                        return Err(Status::too_large(why));
                    }
                    missing
                        .iter()
                        .for_each(|(name, amount)| container.put_key(to, name, (*amount).clone()));
                    if !missing.is_empty() {
                        let names: Vec<_> = missing.iter().map(|(name, _)| *name).collect();
                        notes.push(format!(
                            "{} {side} for {what} {}",
                            names.join(", "),
                            container.str("name")
                        ));
                    }
                }
            }
        }
        if !notes.is_empty() {
            pod.put_key(
                "metadata.annotations",
                "kubernetes.io/limit-ranger",
                format!("LimitRanger plugin set: {}", notes.join("; ")),
            );
        }
    }
    Ok(())
}

pub(super) fn review_pod(cx: &Context<'_>, pod: &Value) -> Result<()> {
    let spec = &pod["spec"];
    review(cx, pod, |item| match item.str("type") {
        "Container" => {
            let containers = spec
                .list("containers")
                .iter()
                .chain(spec.list("initContainers"));
            containers
                .flat_map(|container| faults(item, &container["resources"]))
                .collect()
        }
        "Pod" => {
            let total = |side: &str| {
                let mut total = resources::total(spec, side);
                total.extend(resources::amounts(&spec["resources"][side]));
                resources::to_list(&total)
            };
            faults(
                item,
                &json!({"requests": total("requests"), "limits": total("limits")}),
            )
        }
        _ => Vec::new(),
    })
}

pub(super) fn review_claim(cx: &Context<'_>, claim: &Value) -> Result<()> {
    review(cx, claim, |item| match item.str("type") {
        "PersistentVolumeClaim" => faults(
            item,
            &json!({"requests": claim.at("spec.resources.requests")}),
        ),
        _ => Vec::new(),
    })
}

fn review(cx: &Context<'_>, object: &Value, check: impl Fn(&Value) -> Vec<String>) -> Result<()> {
    for range in ranges(cx) {
        let faults: Vec<_> = range.list("spec.limits").iter().flat_map(&check).collect();
        if !faults.is_empty() {
            return Err(forbid(cx, object, aggregate(faults)));
        }
    }
    Ok(())
}

fn faults(item: &Value, resources: &Value) -> Vec<String> {
    let kind = item.str("type");
    let mut faults = Vec::new();
    for bound in ["min", "max", "maxLimitRequestRatio"] {
        for (name, enforced) in item.sorted(bound) {
            let amount = |side: &str| resources[side].get(name).map(|amount| amount.quantity(""));
            let request = amount("requests");
            let limit = amount("limits");
            let enforced = enforced.quantity("");
            let needs_limit = kind != "PersistentVolumeClaim";
            let zero = Quantity::default();
            let [requested, limited] = [&request, &limit].map(|it| it.as_ref().unwrap_or(&zero));
            let [requested, limited, bounded] =
                resources::comparable([requested, limited, &enforced]);
            let fault = match (bound, &request, &limit) {
                ("min", None, _) => ".  No request is specified".into(),
                ("min", Some(request), _) if requested < bounded => {
                    format!(", but request is {request}")
                }
                ("min", _, Some(limit)) if limited < bounded => format!(", but limit is {limit}"),
                ("max", _, None) if needs_limit => ".  No limit is specified".into(),
                ("max", _, Some(limit)) if limited > bounded => format!(", but limit is {limit}"),
                ("max", Some(request), _) if requested > bounded => {
                    format!(", but request is {request}")
                }
                ("min" | "max", ..) => continue,
                _ if requested == 0 => ", but no request is specified or request is 0".into(),
                _ if limited != 0 => {
                    let ratio = limited as f64 / requested as f64;
                    let [most, unit] = resources::comparable([&enforced, &Quantity::from_units(1)]);
                    if ratio * unit as f64 <= most as f64 {
                        continue;
                    }
                    format!(", but provided ratio is {ratio:.6}")
                }
                _ => ", but no limit is specified or limit is 0".into(),
            };
            faults.push(match bound {
                "maxLimitRequestRatio" => {
                    format!("{name} max limit to request ratio per {kind} is {enforced}{fault}")
                }
                _ => format!("{bound}imum {name} usage per {kind} is {enforced}{fault}"),
            });
        }
    }
    faults
}
