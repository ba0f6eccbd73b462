//! The hints that tell proxies which zone or Node an endpoint should serve.
//!
//! Follows `k8s.io/endpointslice/trafficdist/trafficdist.go` and
//! `k8s.io/endpointslice/topologycache/topologycache.go`.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::filling::Content;
use crate::controllers::conditions::holds;
use crate::controllers::context::Context;
use crate::controllers::object::{NODE, Object};
use crate::meta::json::{Json, without_empty};

pub(super) const ZONE: &str = "topology.kubernetes.io/zone";
/// How much more than its share of the traffic an endpoint may get.
const OVERLOAD: f64 = 0.2;

/// How many endpoints a zone should have.
struct Share {
    desired: f64,
    most: usize,
}

/// Gives the endpoints the hints that the Service asks for. Returns the warning, if there is one.
pub(super) fn set(cx: &mut Context, service: &Object, contents: &mut [Content]) -> Option<String> {
    let outcome = service
        .wants_balanced_zones()
        .then(|| balance(cx, contents));
    let memory = cx
        .memory
        .services
        .entry(service.meta.uid.clone())
        .or_default();
    let was_balanced = std::mem::replace(&mut memory.is_balanced, outcome == Some(Ok(())));
    let (distribution, warning) = match outcome {
        Some(Ok(())) => return None,
        Some(Err(why)) => ("", Some(why)),
        None => (
            service.spec().str("trafficDistribution"),
            was_balanced.then(|| "Topology Aware Hints has been disabled".to_owned()),
        ),
    };
    for content in contents {
        for endpoint in &mut content.endpoints {
            let hints = close_to(endpoint, distribution);
            content.is_changed |= endpoint["hints"] != hints;
            endpoint.put("hints", hints);
        }
    }
    warning.map(|why| format!("{why}, addressType: IPv4"))
}

fn is_ready(endpoint: &Value) -> bool {
    endpoint.flag("conditions.ready")
}

/// The hints of an endpoint under a `trafficDistribution`, or null.
fn close_to(endpoint: &Value, distribution: &str) -> Value {
    let named = |name: &Value| json!([{"name": name}]);
    let zones = endpoint.get("zone").map(named);
    let nodes = endpoint
        .get("nodeName")
        .filter(|_| distribution == "PreferSameNode")
        .map(named);
    if distribution.is_empty() || !is_ready(endpoint) || zones.is_none() && nodes.is_none() {
        return Value::Null;
    }
    without_empty(json!({"forZones": zones, "forNodes": nodes}))
}

fn hinted_zone(endpoint: &Value) -> &str {
    endpoint["hints"]["forZones"][0].str("name")
}

/// Shares the ready endpoints out among the zones by their processors. The error says why it cannot.
fn balance(cx: &Context, contents: &mut [Content]) -> Result<(), String> {
    let endpoints = contents.iter().flat_map(|content| &content.endpoints);
    let shares = shares(cx, endpoints.filter(|it| is_ready(it)).count())?;
    let mut counts = BTreeMap::<String, usize>::new();
    for content in contents.iter_mut().filter(|content| !content.is_changed) {
        let mut with_it = counts.clone();
        let mut ready = content.endpoints.iter().filter(|it| is_ready(it));
        content.is_changed = !ready.all(|endpoint| {
            let count = with_it.entry(hinted_zone(endpoint).to_owned()).or_default();
            *count += 1;
            shares
                .get(hinted_zone(endpoint))
                .is_some_and(|share| *count <= share.most)
        });
        if !content.is_changed {
            counts = with_it;
        }
    }
    let changed = contents.iter_mut().filter(|content| content.is_changed);
    let mut movable: Vec<_> = changed.flat_map(|content| &mut content.endpoints).collect();
    movable
        .iter_mut()
        .for_each(|endpoint| endpoint.put("hints", close_to(endpoint, "PreferSameZone")));
    movable.retain(|endpoint| is_ready(endpoint));
    for endpoint in &movable {
        if !endpoint.has("zone") {
            return Err("One or more endpoints do not have a zone specified".into());
        }
        *counts.entry(endpoint.str("zone").to_owned()).or_default() += 1;
    }
    for (from, to) in moves(&shares, &counts) {
        if let Some(index) = movable.iter().position(|endpoint| endpoint["zone"] == from) {
            movable
                .remove(index)
                .put("hints.forZones", json!([{"name": to}]));
        }
    }
    Ok(())
}

/// For each endpoint that should serve another zone: its own zone, and that one.
fn moves<'a>(
    shares: &'a BTreeMap<String, Share>,
    counts: &BTreeMap<String, usize>,
) -> Vec<(&'a str, &'a str)> {
    let surplus = |(zone, share): (&'a String, &Share)| {
        (
            counts.get(zone).copied().unwrap_or(0) as f64 - share.desired,
            zone.as_str(),
        )
    };
    let mut surpluses: Vec<_> = shares.iter().map(surplus).collect();
    let mut moves = Vec::new();
    loop {
        surpluses.sort_by(|one, other| one.0.total_cmp(&other.0));
        let [(lack, poorest), .., (spare, richest)] = &mut surpluses[..] else {
            return moves;
        };
        if spare.min(-*lack) < 0.5 || spare.max(-*lack) < 1.0 {
            return moves;
        }
        *lack += 1.0;
        *spare -= 1.0;
        moves.push((*richest, *poorest));
    }
}

fn shares(cx: &Context, endpoints: usize) -> Result<BTreeMap<String, Share>, String> {
    let processors = processors(cx).filter(|zones| zones.len() > 1).ok_or(
        "Insufficient Node information: allocatable CPU or zone not specified on one or more nodes",
    )?;
    let refusal = |why: &str| format!("{why} ({endpoints} endpoints, {} zones)", processors.len());
    if processors.len() > endpoints {
        return Err(refusal("Insufficient number of endpoints"));
    }
    let total: f64 = processors.values().sum();
    let desired = |own: f64| own / total * endpoints as f64;
    let least = |own: f64| (desired(own) * (1.0 / (1.0 + OVERLOAD))).ceil();
    let needed: f64 = processors.values().map(|own| least(*own)).sum();
    let spare = endpoints.checked_sub(needed as usize).ok_or_else(|| {
        refusal("Unable to allocate minimum required endpoints to each zone without exceeding overload threshold")
    })?;
    let share = |own: f64| Share {
        desired: desired(own).max(least(own)),
        most: least(own) as usize + spare,
    };
    Ok(processors
        .iter()
        .map(|(zone, own)| (zone.clone(), share(*own)))
        .collect())
}

/// The thousandths of processors in each zone. `None` if a ready worker lacks either.
fn processors(cx: &Context) -> Option<BTreeMap<String, f64>> {
    let mut zones = BTreeMap::new();
    for node in cx.cache.list(&NODE, "") {
        let has_role = |role: &str| {
            node.label(&format!("node-role.kubernetes.io/{role}"))
                .is_some()
        };
        if has_role("control-plane") || has_role("master") || !holds(node.status(), "Ready") {
            continue;
        }
        let amount = node.status().quantity("allocatable.cpu");
        let zone = node
            .label(ZONE)
            .filter(|zone| !zone.is_empty() && !amount.is_zero())?;
        *zones.entry(zone.to_owned()).or_default() += amount.millis() as f64;
    }
    Some(zones)
}
