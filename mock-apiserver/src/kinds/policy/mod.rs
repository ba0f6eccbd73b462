//! ValidatingAdmissionPolicies and their bindings as objects.
//!
//! Follows `k8s.io/kubernetes/pkg/apis/admissionregistration/validation/validation.go`.

pub(super) mod expression;

use std::collections::{BTreeMap, BTreeSet};

use understudy_cel::{Program, Type};

use self::expression::Compiler;
use super::field::Field;
use super::kind::{Kind, MetadataRules};
use super::webhook::{default_matching, rule};
use super::{internal_types, metadata};
use crate::meta::json::Json;
use crate::meta::names;

pub(super) static POLICY: Kind = Kind {
    default: |policy| {
        policy.fill("spec.failurePolicy", "Fail");
        policy.edit("spec.matchConstraints", default_matching);
    },
    metadata: MetadataRules::Common,
    plain_metadata_update: Some(""),
    validate: |policy| policy_spec(policy.child("spec"), policy.str("metadata.name")),
    validate_status: |policy, _| {
        for warning in policy.each("status.typeChecking.expressionWarnings") {
            warning.require_all(&["warning", "fieldRef"]);
        }
        metadata::conditions(policy.child("status"));
    },
    unconditional_update: false,
    ..Kind::CONTROLLED
};

pub(super) static BINDING: Kind = Kind {
    default: |binding| binding.edit("spec.matchResources", default_matching),
    generation: &["spec"],
    metadata: MetadataRules::Common,
    plain_metadata_update: Some(""),
    validate: |binding| binding_spec(binding.child("spec")),
    unconditional_update: false,
    ..Kind::PLAIN
};

fn policy_spec(spec: Field, name: &str) {
    spec.child("failurePolicy").one_of(&["Fail", "Ignore"]);
    spec.if_set("paramKind", parameter_kind);
    match spec.opt("matchConstraints") {
        Some(constraints) => {
            matching(constraints);
            constraints.child("resourceRules").require();
        }
        None => spec.child("matchConstraints").required(""),
    }
    expression::match_conditions(spec, spec.has("paramKind"));
    let compiler = variables(spec);
    if spec.list("validations").is_empty() && spec.list("auditAnnotations").is_empty() {
        for name in ["validations", "auditAnnotations"] {
            spec.child(name)
                .required("validations or auditAnnotations must contain at least one item");
        }
    }
    spec.each("validations")
        .for_each(|one| validation(one, &compiler));
    let annotations = spec.child("auditAnnotations");
    if annotations.list("").len() > 20 {
        annotations.invalid_text(
            internal_types::dump("AuditAnnotation", &annotations),
            "must not have more than 20 auditAnnotations",
        );
    }
    let mut keys = BTreeSet::new();
    for annotation in annotations.each("") {
        audit_annotation(annotation, name, &compiler);
        annotation.child("key").unique(&mut keys);
    }
}

fn parameter_kind(reference: Field) {
    let refuse = |field: Field, shown: &str, intro: &str, faults: Vec<String>| {
        if !faults.is_empty() {
            field.invalid_as(shown, format_args!("{intro}{}", faults.join(",")));
        }
    };
    let api_version = reference.child("apiVersion");
    match api_version.text().split('/').collect::<Vec<_>>()[..] {
        [""] => api_version.required(""),
        [.., _, _, _] => api_version.invalid(format_args!(
            "unexpected GroupVersion string: {}",
            api_version.text()
        )),
        [ref group @ .., version] => {
            for group in group.iter().filter(|group| !group.is_empty()) {
                refuse(api_version, group, "", names::dns_subdomain(group));
            }
            match version {
                "" => api_version.invalid("version must be specified"),
                _ => refuse(api_version, version, "", names::dns_1035_label(version)),
            }
        }
        [] => {}
    }
    let kind = reference.child("kind");
    if kind.check_present() {
        let faults = names::dns_1035_label(&kind.text().to_lowercase());
        refuse(
            kind,
            kind.text(),
            "may have mixed case, but should otherwise match: ",
            faults,
        );
    }
}

/// Validates a policy's variables, each of which sees those before it. Returns the compiler that
/// knows them all.
fn variables(spec: Field) -> Compiler {
    let mut compiler = Compiler {
        has_params: spec.has("paramKind"),
        has_authorizer: true,
        variables: spec.has("variables").then(BTreeMap::new),
    };
    for variable in spec.each("variables") {
        let name = variable.str("name");
        let is_identifier = || {
            names::c_identifier(name).is_empty()
                && !matches!(name, "true" | "false" | "null")
                && Program::compile(name).is_ok()
        };
        if check_specified(variable, "name") && !is_identifier() {
            variable
                .child("name")
                .invalid("must be a valid CEL identifier");
        }
        if check_specified(variable, "expression") {
            let of = compiler.check(variable.child("expression"), &[]);
            let of = of.map_or(Type::named("dyn"), |of| of.declared());
            compiler
                .variables
                .get_or_insert_default()
                .insert(name.into(), of);
        }
    }
    compiler
}

fn validation(validation: Field, compiler: &Compiler) {
    if check_specified(validation, "expression") {
        compiler.check(validation.child("expression"), &["bool"]);
    }
    validation.if_filled("messageExpression", |message| {
        if message.text().trim().is_empty() {
            return message.invalid("must be non-empty if specified");
        }
        let compiler = Compiler {
            has_authorizer: false,
            ..compiler.clone()
        };
        compiler.check(message, &["string"]);
    });
    validation.if_filled("message", |message| match message.text().trim() {
        "" => message.invalid("must be non-empty if specified"),
        text if text.contains(['\n', '\r']) => message.invalid("must not contain line breaks"),
        _ => {}
    });
    // The message leaves out one reason that is accepted.
    if validation.str("reason") != "Unauthorized" {
        validation.child("reason").optional_one_of(&[
            "Forbidden",
            "Invalid",
            "RequestEntityTooLarge",
        ]);
    }
}

fn audit_annotation(annotation: Field, policy: &str, compiler: &Compiler) {
    let key = annotation.child("key");
    match policy {
        "" => key.invalid("requires metadata.name be non-empty"),
        _ => key.syntax_of(&format!("{policy}/{}", key.text()), names::qualified_name),
    }
    let value = annotation.child("valueExpression");
    if value.text().trim().len() > 5120 {
        value.required("must not exceed 5120 bytes in length");
    } else if check_specified(annotation, "valueExpression") {
        compiler.check_source(value, value.text().trim(), &["string", "null_type"]);
    }
}

/// Requires a text that is not blank, and tells whether there is one.
fn check_specified(holder: Field, name: &str) -> bool {
    let is_blank = holder.str(name).trim().is_empty();
    if is_blank {
        holder
            .child(name)
            .required(format_args!("{name} is not specified"));
    }
    !is_blank
}

fn matching(matching: Field) {
    matching
        .child("matchPolicy")
        .one_of(&["Equivalent", "Exact"]);
    metadata::selector(matching.child("namespaceSelector"));
    metadata::selector(matching.child("objectSelector"));
    for one in matching
        .each("resourceRules")
        .chain(matching.each("excludeResourceRules"))
    {
        let mut seen = BTreeSet::new();
        for name in one.each("resourceNames") {
            name.syntax(names::path_segment);
            name.unique(&mut seen);
        }
        rule(one);
    }
}

fn binding_spec(spec: Field) {
    spec.child("policyName")
        .required_syntax(names::dns_subdomain);
    spec.if_set("paramRef", parameters);
    spec.if_set("matchResources", matching);
    let actions = spec.child("validationActions");
    let mut seen = BTreeSet::new();
    for action in actions.each("") {
        action.one_of(&["Audit", "Deny", "Warn"]);
        action.unique(&mut seen);
    }
    if seen.contains("Deny") && seen.contains("Warn") {
        actions.invalid(
            "must not contain both Deny and Warn (repeating the same validation failure information in the API \
             response and headers serves no purpose)",
        );
    }
    if seen.is_empty() {
        actions.required("at least one validation action is required");
    }
}

fn parameters(reference: Field) {
    const EXCLUSIVE: &str = "name and selector are mutually exclusive";
    reference.child("name").optional_syntax(names::path_segment);
    if reference.has("selector") {
        reference.forbid("name", EXCLUSIVE);
        metadata::selector(reference.child("selector"));
    }
    if reference.has("name") {
        reference.forbid("selector", EXCLUSIVE);
    } else if !reference.has("selector") {
        reference.required("one of name or selector must be specified");
    }
    reference
        .child("parameterNotFoundAction")
        .required_one_of(&["Deny", "Allow"]);
}
