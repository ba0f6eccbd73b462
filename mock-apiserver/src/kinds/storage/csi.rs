//! The kinds that CSI drivers and their sidecars write.
//!
//! Follows `k8s.io/kubernetes/pkg/apis/storage/validation/validation.go`.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{source, volume};
use crate::kinds::field::{Field, IMMUTABLE, NON_NEGATIVE};
use crate::kinds::kind::{Kind, Revalidation, SPEC_AND_METADATA, SentStatus};
use crate::kinds::pod::warnings;
use crate::kinds::{internal_types, metadata};
use crate::meta::json::Json;
use crate::meta::names;

const VERSIONED: Kind = Kind {
    unconditional_update: false,
    returns_deleted_object: true,
    ..Kind::PLAIN
};

pub(in crate::kinds) static DRIVER: Kind = Kind {
    default: |driver| {
        let spec = driver.slot("spec");
        spec.fill("attachRequired", true);
        [
            "podInfoOnMount",
            "storageCapacity",
            "requiresRepublish",
            "seLinuxMount",
        ]
        .iter()
        .for_each(|name| spec.fill(name, false));
        spec.fill("fsGroupPolicy", "ReadWriteOnceWithFSType");
        spec.fill("volumeLifecycleModes", json!(["Persistent"]));
    },
    prepare: |_, driver, old| {
        // The feature gate of this field is off.
        driver.remove("spec.nodeAllocatableUpdatePeriodSeconds");
        if let Some(old) = old.filter(|old| old["spec"] != driver["spec"]) {
            driver.put(
                "metadata.generation",
                old.int("metadata.generation").saturating_add(1),
            );
        }
        Ok(())
    },
    validate: |driver| driver_spec(driver.child("spec")),
    revalidation: Revalidation::Never,
    validate_update: |driver, old| {
        driver_spec(driver.child("spec"));
        if driver.at("spec.attachRequired") != old.at("spec.attachRequired") {
            driver
                .named("spec.attachedRequired", driver.at("spec.attachRequired"))
                .invalid(IMMUTABLE);
        }
        driver.immutable("spec.volumeLifecycleModes", old);
    },
    ..VERSIONED
};

pub(in crate::kinds) static ATTACHMENT: Kind = Kind {
    default: |attachment| attachment.edit("spec.source.inlineVolumeSpec", volume::default_sources),
    status: SentStatus::Ignored,
    status_keeps: SPEC_AND_METADATA,
    prepare: |_, attachment, _| {
        // The feature gate of these fields is off.
        attachment.remove("status.attachError.errorCode");
        attachment.remove("status.detachError.errorCode");
        Ok(())
    },
    validate: |attachment| {
        let spec = attachment.child("spec");
        attachment_spec(spec);
        source::driver_name(spec.child("attacher"));
        spec.if_set("source.persistentVolumeName", |name| {
            name.syntax(names::dns_subdomain)
        });
    },
    revalidation: Revalidation::Never,
    validate_update: |attachment, old| {
        // The real server checks the spec twice, and the names of a new one alone.
        (0..2).for_each(|_| attachment_spec(attachment.child("spec")));
        internal_types::immutable(attachment, "spec", old, "VolumeAttachmentSpec")
    },
    validate_status: |attachment, _| {
        let status = attachment.child("status");
        super::at_most_256_kib(status.child("attachmentMetadata"));
        status.child("attachError.message").at_most_bytes(1024);
        status.child("detachError.message").at_most_bytes(1024);
    },
    ..VERSIONED
};

pub(in crate::kinds) static NODE: Kind = Kind {
    validate: |node| {
        let mut seen = BTreeSet::new();
        node.each("spec.drivers")
            .for_each(|driver| node_driver(driver, &mut seen));
    },
    plain_metadata_update: Some(""),
    revalidation: Revalidation::TwiceFirst,
    validate_update: node_update,
    ..VERSIONED
};

pub(in crate::kinds) static CAPACITY: Kind = Kind {
    validate: |capacity| {
        metadata::selector(capacity.child("nodeTopology"));
        capacity
            .child("storageClassName")
            .syntax(names::dns_subdomain);
        if capacity.quantity("capacity").is_negative() {
            capacity.child("capacity").invalid(NON_NEGATIVE);
        }
    },
    validate_update: |capacity, old| {
        internal_types::immutable(capacity, "nodeTopology", old, "LabelSelector");
        capacity.immutable_text("storageClassName", old);
    },
    warn: |capacity, _| {
        let topology = capacity.child("nodeTopology");
        warnings::node_term(topology);
        for (key, _) in topology.sorted("matchLabels") {
            if let Some(why) = warnings::old_node_label(key) {
                topology.child("matchLabels").child(key).warn(why);
            }
        }
    },
    returns_deleted_object: false,
    ..VERSIONED
};

fn driver_spec(spec: Field) {
    spec.child("fsGroupPolicy")
        .one_of(&["File", "None", "ReadWriteOnceWithFSType"]);
    let mut audiences = BTreeSet::new();
    for request in spec.each("tokenRequests") {
        if audiences.insert(request.value.str("audience")) {
            request.if_set("expirationSeconds", source::token_lifetime);
        } else {
            request.child("audience").duplicate(request.str("audience"));
        }
    }
    for mode in spec.list("volumeLifecycleModes") {
        spec.named("volumeLifecycleModes", mode)
            .one_of(&["Persistent", "Ephemeral"]);
    }
}

fn attachment_spec(spec: Field) {
    const ONE: &str = "must specify exactly one of inlineVolumeSpec and persistentVolumeName";
    spec.child("attacher").require();
    let source = spec.child("source");
    match (
        source.opt("inlineVolumeSpec"),
        source.opt("persistentVolumeName"),
    ) {
        (None, None) => source.required(ONE),
        (Some(_), Some(_)) => source.forbidden(ONE),
        (Some(inline), None) => volume::inline_spec(inline),
        (None, Some(name)) if name.is_zero() => {
            name.required("must specify non empty persistentVolumeName")
        }
        (None, Some(_)) => {}
    }
    spec.child("nodeName").syntax(names::dns_subdomain);
}

fn node_driver(driver: Field, seen: &mut BTreeSet<String>) {
    source::driver_name(driver.child("name"));
    let id = driver.child("nodeID");
    id.require();
    if id.text().len() > 256 {
        id.invalid("must be 256 characters or less");
    }
    driver.child("allocatable.count").non_negative();
    driver.child("name").unique(seen);
    let mut keys = BTreeSet::new();
    for key in driver.list("topologyKeys") {
        let key = driver.holding(key);
        key.require();
        key.unique(&mut keys);
        key.syntax(names::qualified_name);
    }
}

/// Checks that drivers were only added and removed.
fn node_update(node: Field, old: &Value) {
    let drivers = node.child("spec.drivers");
    for before in old.list("spec.drivers") {
        for driver in drivers.list("") {
            if driver["name"] == before["name"] && driver != before {
                drivers.invalid_text(internal_types::dump("CsiNodeDriver", driver), IMMUTABLE);
            }
        }
    }
}
