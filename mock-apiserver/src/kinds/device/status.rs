//! The status of a ResourceClaim: its allocation, its consumers, and what drivers report.
//!
//! Follows `k8s.io/kubernetes/pkg/apis/resource/validation/validation.go` and
//! `k8s.io/kubernetes/pkg/registry/resource/resourceclaim/strategy.go`.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{ITEMS, claim, driver_name, list, pool_name, set};
use crate::kinds::field::Field;
use crate::kinds::pod::scheduling;
use crate::kinds::{internal_types, metadata, net};
use crate::meta::json::Json;
use crate::meta::names;

const RESULTS: &str = "status.allocation.devices.results";
/// How the real server prints any device's id, whose parts it has interned.
const PRINTED_ID: &str = r#"{"Driver":{},"Pool":{},"Device":{},"ShareID":{}}"#;

/// A device's full name.
fn id(device: &Value) -> String {
    ["driver", "pool", "device"]
        .map(|part| device.str(part))
        .join("/")
}

fn allocated(claim: &Value) -> BTreeSet<String> {
    claim.list(RESULTS).iter().map(id).collect()
}

/// Drops the fields whose feature gates are off, and the reports of devices that were given back.
pub(super) fn prepare(claim: &mut Value, old: &Value) {
    for result in claim.list_mut(RESULTS) {
        for name in [
            "shareID",
            "consumedCapacity",
            "bindingConditions",
            "bindingFailureConditions",
        ] {
            result.remove(name);
        }
        for toleration in result.list_mut("tolerations") {
            toleration.fill_zero("operator", "Equal");
        }
    }
    claim
        .list_mut("status.devices")
        .iter_mut()
        .for_each(|device| device.unset("shareID"));
    claim.remove("status.allocation.allocationTimestamp");
    let released = &allocated(old) - &allocated(claim);
    claim.retain("status.devices", |device| !released.contains(&id(device)));
}

pub(super) fn update(claim: Field, old: &Value) {
    let status = claim.child("status");
    let consumers = status.child("reservedFor");
    set(consumers, 256, "uid", |consumer| {
        consumer.require_all(&["resource", "name", "uid"])
    });
    let allocated = allocated(&claim);
    status
        .each("devices")
        .for_each(|device| report(device, &allocated));
    let mut seen = BTreeSet::new();
    for device in status
        .each("devices")
        .filter(|device| !seen.insert(id(device)))
    {
        device.child("deviceID").duplicate_text(PRINTED_ID.into());
    }
    let is_new = |consumer: &Value| !old.list("status.reservedFor").contains(consumer);
    if !consumers.is_null() && !status.has("allocation") {
        consumers.forbidden("may not be specified when `allocated` is not set");
    } else if claim.has("metadata.deletionTimestamp") && consumers.list("").iter().any(is_new) {
        consumers.forbidden(
            "new entries may not be added while `deallocationRequested` or `deletionTimestamp` are set",
        );
    }
    match status.opt("allocation") {
        Some(_) if old.has("status.allocation") => {
            internal_types::immutable(claim, "status.allocation", old, "Allocation")
        }
        Some(new) => allocation(new, &claim["spec"]),
        None => {}
    }
}

fn device_name(device: Field) {
    driver_name(device.child("driver"));
    pool_name(device.child("pool"));
    device.child("device").syntax(names::dns_label);
}

fn allocation(allocation: Field, spec: &Value) {
    list(allocation.child("devices.results"), ITEMS, |result| {
        claim::reference(result.child("request"), spec);
        device_name(result);
    });
    list(
        allocation.child("devices.config"),
        2 * ITEMS,
        |configuration| {
            configuration
                .child("source")
                .required_one_of(&["FromClaim", "FromClass"]);
            claim::references(configuration, spec);
            super::configuration(configuration);
        },
    );
    allocation.if_set("nodeSelector", scheduling::node_selector);
}

/// Validates what a driver reports of one device.
fn report(device: Field, allocated: &BTreeSet<String>) {
    device_name(device);
    if !allocated.contains(&id(&device)) {
        device.invalid_text(
            PRINTED_ID.into(),
            "must be an allocated device in the claim",
        );
    }
    device.child("conditions").at_most_items(8);
    metadata::conditions(device);
    device.if_set("data", super::driver_data);
    let network = device.child("networkData");
    network.child("interfaceName").at_most_bytes(256);
    network.child("hardwareAddress").at_most_bytes(128);
    set(network.child("ips"), 16, "", |ip| {
        ip.syntax(net::interface_address)
    });
}
