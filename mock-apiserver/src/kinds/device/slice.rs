//! ResourceSlices, in which drivers publish their devices.
//!
//! Follows `k8s.io/kubernetes/pkg/apis/resource/validation/validation.go` and
//! `k8s.io/kubernetes/pkg/registry/resource/resourceslice/strategy.go`.

use serde_json::Value;

use super::{ITEMS, RESOURCE, driver_name, pool_name, set};
use crate::kinds::field::Field;
use crate::kinds::internal_types;
use crate::kinds::kind::{self, Kind, Revalidation};
use crate::kinds::pod::scheduling;
use crate::meta::json::Json;
use crate::meta::{names, semver};

/// The fields of a device whose feature gates are off in a default cluster.
const GATED: &str = "taints consumesCounters nodeName nodeSelector allNodes bindsToNode bindingConditions \
    bindingFailureConditions allowMultipleAllocations";

pub(in crate::kinds) static SLICE: Kind = Kind {
    generation: &["spec"],
    prepare: |_, slice, old| {
        kind::raise_generation_for("spec", slice, old);
        drop_gated(slice.slot("spec"));
        Ok(())
    },
    validate: |slice| spec(slice.child("spec"), None),
    revalidation: Revalidation::Never,
    validate_update: |slice, old| spec(slice.child("spec"), Some(&old["spec"])),
    selectable: &[
        ("spec.nodeName", "spec.nodeName", ""),
        ("spec.driver", "spec.driver", ""),
    ],
    ..RESOURCE
};

fn drop_gated(spec: &mut Value) {
    spec.remove("sharedCounters");
    spec.remove("perDeviceNodeSelection");
    for device in spec.list_mut("devices") {
        GATED.split(' ').for_each(|name| device.unset(name));
        if let Some(Value::Object(capacities)) = device.at_mut("capacity") {
            capacities
                .values_mut()
                .for_each(|capacity| capacity.unset("requestPolicy"));
        }
    }
}

fn spec(spec: Field, old: Option<&Value>) {
    driver_name(spec.child("driver"));
    pool_name(spec.child("pool.name"));
    spec.child("pool.resourceSliceCount")
        .at_least(1, "must be greater than zero");
    spec.child("pool.generation")
        .at_least(0, "must be greater than or equal to zero");
    if let Some(old) = old {
        spec.immutable_text("pool.name", old);
        spec.immutable_text("driver", old);
        spec.immutable("nodeName", old);
    }
    nodes(spec);
    set(spec.child("devices"), 128, "name", device);
}

/// Validates which nodes can reach the devices.
fn nodes(spec: Field) {
    const ONE: &str = "exactly one of `nodeName`, `nodeSelector`, `allNodes`, `perDeviceNodeSelection` is required";
    let mut given = Vec::new();
    match spec.opt("nodeName") {
        Some(name) if name.is_zero() => {
            name.invalid("must be either unset or set to a non-empty string")
        }
        Some(name) => {
            given.push("`nodeName`");
            name.syntax(names::dns_subdomain);
        }
        None => {}
    }
    if let Some(selector) = spec.opt("nodeSelector") {
        given.push("`nodeSelector`");
        scheduling::node_selector(selector);
        let terms = selector.child("nodeSelectorTerms");
        if terms.list("").len() != 1 {
            terms.invalid_text(
                internal_types::dump("NodeSelectorTerm", &terms),
                "must have exactly one node selector term",
            );
        }
    }
    match spec.opt("allNodes") {
        Some(all) if all.is_zero() => all.invalid("must be either unset or set to true"),
        Some(_) => given.push("`allNodes`"),
        None => {}
    }
    match given.len() {
        0 => spec.required(ONE),
        1 => {}
        _ => spec.invalid_as(
            format!("{{{}}}", given.join(", ")),
            format_args!("{ONE}, but multiple fields are set"),
        ),
    }
}

fn device(device: Field) {
    device.child("name").syntax(names::dns_label);
    let count = device.map("attributes").len() + device.map("capacity").len();
    if count > ITEMS {
        device.invalid_as(
            count,
            format_args!("the total number of attributes and capacities must not exceed {ITEMS}"),
        );
    }
    for (name, entry) in device.entries("attributes") {
        super::qualified_name(entry.holding(&name.into()));
        attribute(entry);
    }
    for (name, entry) in device.entries("capacity") {
        super::qualified_name(entry.holding(&name.into()));
    }
}

fn attribute(attribute: Field) {
    const ONE: &str = "exactly one value must be specified";
    attribute.child("string").at_most_bytes(64);
    if let Some(version) = attribute.opt("version") {
        if semver::Version::parse(version.text()).is_err() {
            version.invalid("must be a string compatible with semver.org spec 2.0.0");
        }
        version.at_most_bytes(64);
    }
    match attribute.map("").len() {
        0 => attribute.required(ONE),
        1 => {}
        _ => attribute.invalid_text(internal_types::dump("DeviceAttribute", &attribute), ONE),
    }
}
