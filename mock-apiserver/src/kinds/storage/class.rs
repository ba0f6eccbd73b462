//! StorageClasses and VolumeAttributesClasses.
//!
//! Follows `k8s.io/kubernetes/pkg/apis/storage/validation/validation.go`.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::kinds::field::Field;
use crate::kinds::kind::{Kind, Revalidation};
use crate::kinds::pod::warnings;
use crate::meta::json::Json;
use crate::meta::names;
use crate::meta::status::FieldError;

pub(in crate::kinds) static CLASS: Kind = Kind {
    default: |class| {
        class.fill("reclaimPolicy", "Delete");
        class.fill("volumeBindingMode", "Immediate");
    },
    validate: class,
    validate_update: |class, old| {
        for name in ["parameters", "provisioner", "reclaimPolicy"]
            .into_iter()
            .filter(|name| class.child(name).as_sent() != old[name])
        {
            class
                .child(name)
                .forbidden(format_args!("updates to {name} are forbidden."));
        }
        class.immutable("volumeBindingMode", old);
    },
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
    revalidation: Revalidation::FirstAndLast,
    validate_update: |class, old| {
        for name in ["driverName", "parameters"]
            .into_iter()
            .filter(|name| class.child(name).as_sent() != old[name])
        {
            class
                .child(name)
                .forbidden(format_args!("updates to {name} are forbidden."));
        }
    },
    returns_deleted_object: true,
    ..Kind::PLAIN
};

fn provisioner(name: Field) {
    if name.check_present() {
        name.syntax_of(&name.text().to_lowercase(), names::qualified_name);
    }
}

fn parameters(parameters: Field) {
    let entries = parameters.map("");
    if entries.len() > 512 {
        return parameters.report(FieldError::too_long(parameters, 512));
    }
    if entries.contains_key("") {
        parameters.invalid_as("", "field can not be empty.");
    }
    super::at_most_256_kib(parameters);
}

/// The values that a topology term allows for each key.
fn meaning(term: &Value) -> BTreeMap<&str, BTreeSet<&str>> {
    let requirements = term.list("matchLabelExpressions").iter();
    requirements
        .map(|it| (it.str("key"), BTreeSet::from_iter(it.strs("values"))))
        .collect()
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
        // A term without requirements also equals the blank that the real server holds for each term.
        let repeats = if term.is_zero() { terms.len() } else { 0 };
        let earlier = terms[..index]
            .iter()
            .filter(|other| meaning(other) == meaning(term.value));
        for _ in 0..earlier.count() + repeats {
            term.child("matchLabelExpressions").duplicate("");
        }
    }
}
