//! Roles and their bindings as objects. Authorization itself is the pipeline's.
//!
//! Follows `k8s.io/kubernetes/pkg/apis/rbac/validation/validation.go`.

use serde_json::Value;

use super::field::Field;
use super::kind::{Kind, Revalidation};
use super::{internal_types, metadata};
use crate::meta::json::Json;
use crate::meta::names;

const GROUP: &str = "rbac.authorization.k8s.io";
const RBAC: Kind = Kind {
    name: names::path_segment,
    revalidation: Revalidation::TwiceFirst,
    creates_on_update: true,
    ..Kind::PLAIN
};

pub(super) static ROLE: Kind = Kind {
    validate: role,
    ..RBAC
};

pub(super) static BINDING: Kind = Kind {
    default: default_binding,
    validate: binding,
    validate_update: |binding, old| {
        if binding["roleRef"] != old["roleRef"] {
            binding.child("roleRef").invalid_text(
                internal_types::dump("RoleRef", &binding["roleRef"]),
                "cannot change roleRef",
            );
        }
    },
    ..RBAC
};

fn role(role: Field) {
    role.each("rules")
        .for_each(|one| rule(one, role.has("metadata.namespace")));
    if let Some(aggregation) = role.opt("aggregationRule") {
        if !aggregation.has("clusterRoleSelectors") {
            aggregation.child("clusterRoleSelectors").required(
                "at least one clusterRoleSelector required if aggregationRule is non-nil",
            );
        }
        for selector in aggregation.each("clusterRoleSelectors") {
            metadata::selector(selector);
            if !metadata::is_valid_selector(&selector) {
                selector.invalid_as(Value::Null, "invalid label selector.");
            }
        }
    }
}

fn rule(rule: Field, namespaced: bool) {
    if rule.list("verbs").is_empty() {
        rule.child("verbs")
            .required("verbs must contain at least one value");
    }
    if let Some(urls) = rule.opt("nonResourceURLs") {
        if namespaced {
            urls.invalid("namespaced rules cannot apply to non-resource URLs");
        }
        if ["apiGroups", "resources", "resourceNames"]
            .iter()
            .any(|name| rule.has(name))
        {
            urls.invalid("rules cannot apply to both regular resources and non-resource URLs");
        }
        return;
    }
    for (name, what) in [("apiGroups", "api group"), ("resources", "resource")]
        .into_iter()
        .filter(|(name, _)| !rule.has(name))
    {
        rule.child(name).required(format_args!(
            "resource rules must supply at least one {what}"
        ));
    }
}

fn default_binding(binding: &mut Value) {
    binding.fill_zero("roleRef.apiGroup", GROUP);
    for subject in binding
        .list_mut("subjects")
        .iter_mut()
        .filter(|subject| matches!(subject.str("kind"), "User" | "Group"))
    {
        subject.fill_zero("apiGroup", GROUP);
    }
}

fn binding(binding: Field) {
    let namespaced = binding.has("metadata.namespace");
    binding.child("roleRef.apiGroup").one_of(&[GROUP]);
    binding.child("roleRef.kind").one_of(if namespaced {
        &["Role", "ClusterRole"]
    } else {
        &["ClusterRole"]
    });
    binding
        .child("roleRef.name")
        .required_syntax(names::path_segment);
    for subject in binding.each("subjects") {
        subject.child("name").require();
        if subject["kind"] == "ServiceAccount" {
            subject.child("name").optional_syntax(names::dns_subdomain);
            subject.child("apiGroup").one_of(&[""]);
            if !namespaced {
                subject.child("namespace").require();
            }
        } else if subject
            .child("kind")
            .check_one_of(&["ServiceAccount", "User", "Group"])
        {
            subject.child("apiGroup").one_of(&[GROUP]);
        }
    }
}
