//! Webhook configurations as objects.
//!
//! Follows `k8s.io/kubernetes/pkg/apis/admissionregistration/validation/validation.go`.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::field::{self, Field};
use super::kind::{Kind, MetadataRules};
use super::metadata;
use super::policy::expression;
use crate::meta::json::Json;
use crate::meta::names;
use crate::meta::status::{FieldError, quote};

const CONFIGURATION: Kind = Kind {
    generation: &["webhooks"],
    exact_generation: true,
    metadata: MetadataRules::Common,
    plain_metadata_update: Some(""),
    validate: |configuration| {
        let mut seen = BTreeSet::new();
        configuration
            .each("webhooks")
            .for_each(|one| webhook(one, &mut seen));
    },
    unconditional_update: false,
    ..Kind::PLAIN
};

pub(super) static VALIDATING: Kind = Kind {
    default: |configuration| {
        configuration
            .list_mut("webhooks")
            .iter_mut()
            .for_each(default)
    },
    ..CONFIGURATION
};

pub(super) static MUTATING: Kind = Kind {
    default: |configuration| {
        for webhook in configuration.list_mut("webhooks") {
            default(webhook);
            webhook.fill("reinvocationPolicy", "Never");
        }
    },
    ..CONFIGURATION
};

pub(super) fn default_matching(matching: &mut Value) {
    matching.fill("matchPolicy", "Equivalent");
    matching.fill("namespaceSelector", json!({}));
    matching.fill("objectSelector", json!({}));
    for list in ["rules", "resourceRules", "excludeResourceRules"] {
        matching
            .list_mut(list)
            .iter_mut()
            .for_each(|rule| rule.fill("scope", "*"));
    }
}

fn default(webhook: &mut Value) {
    default_matching(webhook);
    webhook.fill("failurePolicy", "Fail");
    webhook.fill("timeoutSeconds", 10);
    webhook.edit("clientConfig.service", |service| service.fill("port", 443));
}

fn webhook(webhook: Field, seen: &mut BTreeSet<String>) {
    let name = webhook.child("name");
    name.required_syntax(|name| match names::dns_subdomain(name) {
        faults if !faults.is_empty() => vec![faults.join(",")],
        _ if name.split('.').count() < 3 => {
            vec!["should be a domain with at least three segments separated by dots".into()]
        }
        _ => Vec::new(),
    });
    webhook.each("rules").for_each(rule);
    webhook.child("failurePolicy").one_of(&["Fail", "Ignore"]);
    webhook
        .child("matchPolicy")
        .one_of(&["Equivalent", "Exact"]);
    match webhook.opt("sideEffects") {
        Some(effects) => effects.one_of(&["None", "NoneOnDryRun"]),
        None => webhook
            .child("sideEffects")
            .required("must specify one of None, NoneOnDryRun"),
    }
    if !(1..=30).contains(&webhook.int("timeoutSeconds")) {
        webhook
            .child("timeoutSeconds")
            .invalid("the timeout value must be between 1 and 30 seconds");
    }
    metadata::selector(webhook.child("namespaceSelector"));
    metadata::selector(webhook.child("objectSelector"));
    webhook
        .child("reinvocationPolicy")
        .optional_one_of(&["IfNeeded", "Never"]);
    client(webhook.child("clientConfig"));
    expression::match_conditions(webhook, false);
    review_versions(webhook.child("admissionReviewVersions"));
    if !name.is_zero() {
        name.unique(seen);
    }
}

fn review_versions(versions: Field) {
    if versions.is_zero() {
        return versions.required("must specify one of v1, v1beta1");
    }
    let mut seen = BTreeSet::new();
    for version in versions.each("") {
        if seen.insert(version.text()) {
            version.syntax(names::dns_1035_label)
        } else {
            version.invalid("duplicate version")
        }
    }
    if !seen.contains("v1") && !seen.contains("v1beta1") {
        versions.invalid("must include at least one of v1, v1beta1");
    }
}

pub(super) fn rule(rule: Field) {
    for (name, what) in [
        ("operations", "operations"),
        ("apiGroups", "API groups"),
        ("apiVersions", "API versions"),
    ] {
        let list = rule.child(name);
        if list.check_present() && list.list("").len() > 1 && list.strs("").contains(&"*") {
            list.invalid(format_args!(
                "if '*' is present, must not specify other {what}"
            ));
        }
        match name {
            "operations" => list
                .each("")
                .for_each(|one| one.one_of(&["*", "CONNECT", "CREATE", "DELETE", "UPDATE"])),
            "apiVersions" => list.each("").for_each(|one| one.require()),
            _ => {}
        }
    }
    resources(rule.child("resources"));
    rule.child("scope").one_of(&["*", "Cluster", "Namespaced"]);
}

fn resources(resources: Field) {
    resources.require();
    let all = resources.strs("");
    for (index, resource) in resources
        .each("")
        .enumerate()
        .filter(|(_, resource)| resource.check_present())
    {
        let Some((parent, subresource)) = resource.text().split_once('/') else {
            continue;
        };
        for wildcard in [format!("{parent}/*"), format!("*/{subresource}")]
            .iter()
            .filter(|one| all[..index].contains(&one.as_str()))
        {
            resource.invalid(format_args!(
                "if '{wildcard}' is present, must not specify {}",
                resource.text()
            ));
        }
    }
    if all.len() > 1 && all.contains(&"*/*") {
        resources.invalid("if '*/*' is present, must not specify other resources");
    }
    if all.contains(&"*")
        && all
            .iter()
            .rfind(|one| !one.is_empty() && !one.contains('/'))
            .is_some_and(|last| *last != "*")
    {
        resources
            .invalid("if '*' is present, must not specify other resources without subresources");
    }
}

/// The faults of a webhook's address, reported under `path`.
pub(crate) fn client_errors(config: &Value, path: &'static str) -> Vec<FieldError> {
    field::errors(config, |config| client(config.rooted(path)))
}

fn client(config: Field) {
    match (config.opt("url"), config.opt("service")) {
        (Some(address), None) => url(address),
        (None, Some(service)) => {
            // The real server names each of these for the other.
            service.named("name", &service["namespace"]).require();
            service.named("namespace", &service["name"]).require();
            if !(1..=65535).contains(&service.int("port")) {
                service
                    .child("port")
                    .invalid("port is not valid: must be between 1 and 65535, inclusive");
            }
            service
                .filled("path")
                .into_iter()
                .filter(|path| path.text() != "/")
                .for_each(service_path);
        }
        _ => config.required("exactly one of url or service is required"),
    }
}

fn service_path(path: Field) {
    if !path.text().starts_with('/') {
        path.invalid("must start with a '/'");
    }
    let steps = path.text().get(1..).unwrap_or_default();
    for (index, step) in steps
        .strip_suffix('/')
        .unwrap_or(steps)
        .split('/')
        .enumerate()
    {
        if step.is_empty() {
            path.invalid(format_args!("segment[{index}] may not be empty"));
        } else {
            names::dns_subdomain(step)
                .iter()
                .for_each(|fault| path.invalid(format_args!("segment[{index}]: {fault}")));
        }
    }
}

fn url(url: Field) {
    const FORM: &str = "; desired format: https://host[/path]";
    let (rest, fragment) = url.text().split_once('#').unwrap_or((url.text(), ""));
    let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (scheme, rest) = rest
        .split_once(':')
        .filter(|(scheme, _)| !scheme.contains('/'))
        .unwrap_or(("", rest));
    let authority = rest
        .strip_prefix("//")
        .and_then(|rest| rest.split('/').next());
    let parsed = match authority {
        _ if url.text().starts_with(':') => Err("missing protocol scheme".into()),
        Some(_) => crate::meta::url::parse(&format!("https:{rest}")).map(|parsed| parsed.host),
        None if scheme.is_empty() => {
            crate::meta::url::parse(&format!("/{rest}")).map(|parsed| parsed.host)
        }
        None => Ok(String::new()),
    };
    let host = match parsed {
        Ok(host) => host,
        Err(why) => {
            return url.required(format_args!(
                "url must be a valid URL: parse {}: {why}{FORM}",
                quote(url.text())
            ));
        }
    };
    if !scheme.eq_ignore_ascii_case("https") {
        url.invalid_as(
            scheme.to_lowercase(),
            format_args!("'https' is the only allowed URL scheme{FORM}"),
        );
    }
    if host.is_empty() {
        url.invalid_as("", format_args!("host must be specified{FORM}"));
    }
    if let Some((user, _)) = authority.and_then(|authority| authority.rsplit_once('@')) {
        url.invalid_as(user, "user information is not permitted in the URL");
    }
    for (part, what) in [(fragment, "fragments"), (query, "query parameters")] {
        if !part.is_empty() {
            url.invalid_as(part, format_args!("{what} are not permitted in the URL"));
        }
    }
}
