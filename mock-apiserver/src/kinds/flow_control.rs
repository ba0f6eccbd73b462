//! FlowSchemas and priority levels as objects. The fake limits no request by them.
//!
//! Follows `k8s.io/kubernetes/pkg/apis/flowcontrol/validation/validation.go`.

use std::collections::BTreeSet;

use serde_json::Value;

use super::field::Field;
use super::internal_types::dump;
use super::kind::{Kind, SPEC_AND_METADATA};
use crate::meta::json::Json;
use crate::meta::names;
use crate::meta::status::FieldError;

const VERBS: [&str; 9] = [
    "create",
    "delete",
    "deletecollection",
    "get",
    "list",
    "patch",
    "proxy",
    "update",
    "watch",
];
/// Each kind of subject, and the field that holds it.
const SUBJECTS: [(&str, &str); 3] = [
    ("ServiceAccount", "serviceAccount"),
    ("User", "user"),
    ("Group", "group"),
];
const NON_NEGATIVE: &str = "must be a non-negative integer";
const POSITIVE: &str = "must be positive";

pub(super) static SCHEMA: Kind = Kind {
    default: |schema| schema.fill_zero("spec.matchingPrecedence", 1000),
    validate: schema,
    validate_update: |schema, old| mandatory(schema, old, "FlowSchemaSpec"),
    ..FLOW_CONTROL
};

pub(super) static LEVEL: Kind = Kind {
    default: default_level,
    validate: level,
    validate_update: |level, old| mandatory(level, old, "LevelSpec"),
    ..FLOW_CONTROL
};

const FLOW_CONTROL: Kind = Kind {
    plain_metadata_update: Some(""),
    status_keeps: SPEC_AND_METADATA,
    validate_status: |object, _| {
        let mut seen = BTreeSet::new();
        for condition in object.each("status.conditions") {
            condition.child("type").unique(&mut seen);
            condition.child("type").require();
        }
    },
    ..Kind::CONTROLLED
};

/// Refuses a change to one of the objects that every cluster must have.
fn mandatory(object: Field, old: &Value, layout: &str) {
    let name = object.str("metadata.name");
    let spec = object.child("spec");
    let mut fixed = old["spec"].clone();
    let is_tunable = fixed.has("exempt");
    if is_tunable {
        fixed.copy_from(&spec, "exempt");
    }
    if matches!(name, "exempt" | "catch-all") && fixed != *spec {
        let except = if is_tunable {
            " except the 'spec.exempt' field"
        } else {
            ""
        };
        spec.invalid_text(
            dump(layout, &spec),
            format_args!("spec of '{name}'{except} must equal the fixed value"),
        );
    }
}

fn schema(schema: Field) {
    let spec = schema.child("spec");
    let precedence = spec.child("matchingPrecedence");
    match precedence.number() {
        ..=0 => precedence.invalid("must be a positive value"),
        1 if schema.str("metadata.name") != "exempt" => {
            precedence.invalid("only the schema named 'exempt' may have matchingPrecedence 1")
        }
        10_001.. => precedence.invalid("must not be greater than 10000"),
        _ => {}
    }
    const METHODS: [&str; 2] = ["ByNamespace", "ByUser"];
    if let Some(method) = spec.opt("distinguisherMethod")
        && !METHODS.contains(&method.str("type"))
    {
        let error = FieldError::not_supported(method.child("type"), "", &METHODS);
        method.report(error.with_text(dump("FlowDistinguisher", &method)));
    }
    match spec.child("priorityLevelConfiguration.name") {
        name if name.is_zero() => name.required("must reference a priority level"),
        name => name.syntax(names::dns_subdomain),
    }
    for rule in spec.each("rules") {
        rule.each("subjects").for_each(subject);
        if !rule.has("subjects") {
            rule.child("subjects")
                .required("subjects must contain at least one value");
        }
        if !rule.has("resourceRules") && !rule.has("nonResourceRules") {
            rule.required("at least one of resourceRules and nonResourceRules has to be non-empty");
        }
        rule.each("resourceRules").for_each(resource_rule);
        rule.each("nonResourceRules").for_each(url_rule);
    }
}

fn subject(subject: Field) {
    let Some((kind, name)) = SUBJECTS.iter().find(|(kind, _)| subject["kind"] == *kind) else {
        return subject
            .child("kind")
            .one_of(&["Group", "ServiceAccount", "User"]);
    };
    let holder = subject.child(name);
    if holder.is_null() {
        holder.required(format_args!(
            "{name} is required when subject kind is '{kind}'"
        ));
    } else if *kind == "ServiceAccount" {
        if holder["name"] != "*" {
            holder.child("name").required_syntax(names::dns_subdomain);
        }
        match holder.child("namespace") {
            namespace if namespace.is_zero() => {
                namespace.required("must specify namespace for service account")
            }
            namespace => namespace.syntax(names::dns_label),
        }
    } else {
        holder.child("name").require();
    }
    for (kind, other) in SUBJECTS.iter().filter(|(_, other)| other != name) {
        subject.forbid(
            other,
            format_args!("{other} is forbidden when subject kind is not '{kind}'"),
        );
    }
}

/// Checks that a list is not empty and that a `*` stands alone. Tells whether it names its items.
fn check_explicit(list: Field, what: &str, if_empty: &str) -> bool {
    let all = list.strs("");
    if all.is_empty() {
        list.required(if_empty);
    } else if all.len() > 1 && all.contains(&"*") {
        list.invalid(format_args!(
            "if '*' is present, must not specify other {what}"
        ));
    }
    !all.contains(&"*")
}

fn verbs(verbs: Field) {
    if check_explicit(verbs, "verbs", "verbs must contain at least one value")
        && !verbs.strs("").iter().all(|verb| VERBS.contains(verb))
    {
        verbs.report(FieldError::not_supported(verbs, verbs.value, &VERBS));
    }
}

fn resource_rule(rule: Field) {
    verbs(rule.child("verbs"));
    check_explicit(
        rule.child("apiGroups"),
        "api groups",
        "resource rules must supply at least one api group",
    );
    check_explicit(
        rule.child("resources"),
        "resources",
        "resource rules must supply at least one resource",
    );
    let namespaces = rule.child("namespaces");
    let if_empty = "resource rules that are not cluster scoped must supply at least one namespace";
    if namespaces.is_null() && rule.flag("clusterScope")
        || !check_explicit(namespaces, "namespaces", if_empty)
    {
        return;
    }
    for namespace in namespaces.each("") {
        for fault in names::dns_label(namespace.text()) {
            namespace.invalid(format_args!(
                "each member of this list must be '*' or a DNS-1123 label; {fault}"
            ));
        }
    }
}

fn url_rule(rule: Field) {
    verbs(rule.child("verbs"));
    let urls = rule.child("nonResourceURLs");
    if !check_explicit(
        urls,
        "non-resource URLs",
        "nonResourceURLs must contain at least one value",
    ) {
        return;
    }
    for url in urls.each("") {
        url.invalid(match url.text() {
            "" => "must not be empty",
            path if !path.starts_with('/') => "must start with slash",
            path if path.contains(' ') => "must not contain white-space",
            path if path.contains("//") => "must not contain double slash",
            path if path.strip_suffix("/*").unwrap_or(path).contains('*') => {
                "wildcard can only do suffix matching"
            }
            _ => continue,
        });
    }
}

fn default_level(level: &mut Value) {
    for (path, shares) in [("spec.limited", 30), ("spec.exempt", 0)] {
        level.edit(path, |share| {
            share.fill("nominalConcurrencyShares", shares);
            share.fill("lendablePercent", 0);
        });
    }
    level.edit("spec.limited.limitResponse.queuing", |queuing| {
        queuing.fill_zero("handSize", 8);
        queuing.fill_zero("queues", 64);
        queuing.fill_zero("queueLengthLimit", 50);
    });
}

fn level(level: Field) {
    let spec = level.child("spec");
    let kind = spec.child("type");
    if (level.str("metadata.name") == "exempt") != (kind.text() == "Exempt") {
        kind.invalid("must be 'Exempt' if and only if `name` is 'exempt'");
    }
    match kind.text() {
        "Exempt" => {
            spec.forbid("limited", "must be nil if the type is not Limited");
            spec.if_set("exempt", shares);
        }
        "Limited" => {
            spec.forbid("exempt", "must be nil if the type is Limited");
            match spec.child("limited") {
                limited if limited.is_null() => {
                    limited.required("must not be empty when type is Limited")
                }
                limited => limits(limited),
            }
        }
        _ => kind.one_of(&["Exempt", "Limited"]),
    }
}

fn shares(holder: Field) {
    holder
        .child("nominalConcurrencyShares")
        .at_least(0, NON_NEGATIVE);
    holder.child("lendablePercent").between(0, 100);
}

fn limits(limited: Field) {
    shares(limited);
    limited
        .child("borrowingLimitPercent")
        .at_least(0, "if specified, must be a non-negative integer");
    let response = limited.child("limitResponse");
    match (response.str("type"), response.child("queuing")) {
        ("Reject", _) => response.forbid(
            "queuing",
            "must be nil if limited.limitResponse.type is not Limited",
        ),
        ("Queue", queuing) if queuing.is_null() => {
            queuing.required("must not be empty if limited.limitResponse.type is Limited")
        }
        ("Queue", queuing) => queues(queuing),
        _ => response.child("type").one_of(&["Queue", "Reject"]),
    }
}

fn queues(queuing: Field) {
    queuing.child("queueLengthLimit").at_least(1, POSITIVE);
    let queues = queuing.int("queues");
    queuing.child("queues").at_least(1, POSITIVE);
    if queues > 10_000_000 {
        queuing
            .child("queues")
            .invalid("must not be greater than 10000000");
    }
    let hand = queuing.child("handSize");
    match hand.number() {
        ..=0 => hand.invalid(POSITIVE),
        size if size > queues => hand.invalid(format_args!("should not be greater than queues ({queues})")),
        size if (queues as f64).log2() * size as f64 > 60.0 => hand.invalid(format_args!(
            "required entropy bits of deckSize {queues} and handSize {size} should not be greater than 60"
        )),
        _ => {}
    }
}
