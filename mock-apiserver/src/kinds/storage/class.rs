//! StorageClasses and the other kinds of `storage.k8s.io`.
//!
//! Follows `k8s.io/kubernetes/pkg/apis/storage/validation/validation.go`.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::kinds::field::Field;
use crate::kinds::internal_types;
use crate::kinds::kind::{Kind, SentStatus};
use crate::kinds::pod::warnings;
use crate::meta::json::Json;
use crate::meta::names;

pub(in crate::kinds) static CLASS: Kind = Kind {
    default: |class| {
        class.fill("reclaimPolicy", "Delete");
        class.fill("volumeBindingMode", "Immediate");
    },
    validate: class,
    validate_update: |class, old| {
        for name in ["parameters", "provisioner", "reclaimPolicy"]
            .into_iter()
            .filter(|name| class[name] != old[name])
        {
            class
                .child(name)
                .forbidden(format_args!("updates to {name} are forbidden."));
        }
        class.immutable("volumeBindingMode", old);
    },
    frozen_map: |_| Some(("parameters", "updates to parameters are forbidden.")),
    warn: |class, _| {
        for term in class.each("allowedTopologies") {
            for key in term.each("matchLabelExpressions") {
                if let Some(why) = warnings::old_node_label(key.str("key")) {
                    key.child("key").warn(why);
                }
            }
        }
    },
    returns_deleted_object: true,
    ..Kind::PLAIN
};

pub(in crate::kinds) static ATTRIBUTES_CLASS: Kind = Kind {
    admit: |cx, class, old| {
        if old.is_none() {
            super::add_finalizer(cx, class, "kubernetes.io/vac-protection");
        }
        Ok(())
    },
    validate: |class| {
        provisioner(class.child("driverName"));
        if !class.has("parameters") {
            class
                .child("parameters")
                .required("must contain at least one key/value pair");
        }
        parameters(class.child("parameters"));
    },
    validate_update: |class, old| {
        for name in ["driverName", "parameters"]
            .into_iter()
            .filter(|name| class[name] != old[name])
        {
            class
                .child(name)
                .forbidden(format_args!("updates to {name} are forbidden."));
        }
    },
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
        if let Some(old) = old.filter(|old| old["spec"] != driver["spec"]) {
            driver.put(
                "metadata.generation",
                old.int("metadata.generation").saturating_add(1),
            );
        }
        Ok(())
    },
    validate: |driver| {
        driver
            .child("spec.fsGroupPolicy")
            .one_of(&["File", "None", "ReadWriteOnceWithFSType"]);
        for mode in driver.list("spec.volumeLifecycleModes") {
            driver
                .named("spec.volumeLifecycleModes", mode)
                .one_of(&["Persistent", "Ephemeral"]);
        }
    },
    validate_update: |driver, old| {
        if driver.at("spec.attachRequired") != old.at("spec.attachRequired") {
            driver
                .named("spec.attachedRequired", driver.at("spec.attachRequired"))
                .invalid("field is immutable");
        }
        driver.immutable("spec.volumeLifecycleModes", old);
    },
    ..VERSIONED
};

pub(in crate::kinds) static ATTACHMENT: Kind = Kind {
    status: SentStatus::Ignored,
    validate: |attachment| {
        attachment.child("spec.attacher").require();
        attachment
            .child("spec.nodeName")
            .syntax(names::dns_subdomain);
    },
    validate_update: |attachment, old: &Value| {
        internal_types::immutable(attachment, "spec", old, "VolumeAttachmentSpec")
    },
    ..VERSIONED
};

pub(in crate::kinds) static CSI_NODE: Kind = VERSIONED;

pub(in crate::kinds) static CAPACITY: Kind = Kind {
    validate: |capacity| {
        capacity
            .child("storageClassName")
            .syntax(names::dns_subdomain)
    },
    validate_update: |capacity, old| capacity.immutable_text("storageClassName", old),
    returns_deleted_object: false,
    ..VERSIONED
};

const VERSIONED: Kind = Kind {
    unconditional_update: false,
    returns_deleted_object: true,
    ..Kind::PLAIN
};

fn provisioner(name: Field) {
    if name.check_present() {
        name.syntax_of(&name.text().to_lowercase(), names::qualified_name);
    }
}

fn parameters(parameters: Field) {
    if parameters.map("").contains_key("") {
        parameters.invalid_as("", "field can not be empty.");
    }
}

fn class(class: Field) {
    provisioner(class.child("provisioner"));
    parameters(class.child("parameters"));
    class.if_filled("reclaimPolicy", |policy| {
        policy.one_of(&["Delete", "Retain"])
    });
    class
        .child("volumeBindingMode")
        .one_of(&["Immediate", "WaitForFirstConsumer"]);
    let terms = class.list("allowedTopologies");
    for (index, term) in class.each("allowedTopologies").enumerate() {
        let mut keys = BTreeSet::new();
        for requirement in term.each("matchLabelExpressions") {
            requirement.child("values").require();
            let mut values = BTreeSet::new();
            requirement
                .each("values")
                .for_each(|value| value.unique(&mut values));
            requirement.child("key").syntax(names::qualified_name);
            requirement.child("key").unique(&mut keys);
        }
        if terms[..index].contains(&term) {
            term.child("matchLabelExpressions").duplicate("");
        }
    }
}
