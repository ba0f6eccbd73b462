//! Validation of a definition's `spec`.
//!
//! The real server validates its internal form, in which what all versions share has moved up into
//! `spec`. Errors carry the paths of that form, such as `spec.validation.openAPIV3Schema`.
//!
//! Follows `k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/validation/validation.go`.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{keywords, names, quoted};
use crate::crd::field_path;
use crate::kinds::client_errors;
use crate::meta::json::Json;
use crate::meta::names::{dns_1035_label, dns_subdomain};
use crate::meta::status::FieldError;
use crate::schema::MAX_DEPTH;
use crate::schema::structural::Node;

const COLUMN_TYPES: [&str; 5] = ["boolean", "date", "integer", "number", "string"];
const COLUMN_FORMATS: [&str; 8] = [
    "byte",
    "date",
    "date-time",
    "double",
    "float",
    "int32",
    "int64",
    "password",
];
const MAX_SELECTABLE_FIELDS: usize = 8;
const NOT_A_PATH: &str = "must be a simple json path starting with .";

pub(super) fn validate(definition: &Value, old: Option<&Value>) -> Vec<FieldError> {
    let spec = &definition["spec"];
    let mut errors = Vec::new();
    group(spec.str("group"), &mut errors);
    one_of(
        "spec.scope",
        spec.str("scope"),
        &["Cluster", "Namespaced"],
        &mut errors,
    );
    versions(spec, old, &mut errors);
    let missing = ["plural", "singular", "kind", "listKind"]
        .into_iter()
        .filter(|key| spec["names"].str(key).is_empty());
    errors.extend(missing.map(|key| FieldError::required(format!("spec.names.{key}"), "")));
    errors.extend(names::validate(&spec["names"], "spec.names"));
    if let Some(first) = spec.list("versions").first() {
        let has_status = spec
            .list("versions")
            .iter()
            .any(|version| version.has("subresources.status"));
        let shared = Parts {
            version: first,
            path: "spec",
            schema_key: "validation",
            has_status,
            old,
        };
        shared.validate(&|key| is_shared(spec, key), &mut errors);
    }
    conversion(spec, &mut errors);
    if let Some(old) = old {
        let settled = if names::is_established(old) { 0 } else { 2 };
        let fixed = &[
            "spec.scope",
            "spec.names.kind",
            "spec.group",
            "spec.names.plural",
        ][settled..];
        let changed = fixed
            .iter()
            .filter(|path| definition.at(path) != old.at(path));
        errors.extend(
            changed
                .map(|path| FieldError::invalid(path, definition.at(path), "field is immutable")),
        );
    }
    stored_versions(definition, &mut errors);
    errors.extend(names::check_approval(definition));
    if spec.flag("preserveUnknownFields") {
        let why = "cannot set to true, set x-kubernetes-preserve-unknown-fields to true in spec.versions[*].schema instead";
        errors.push(FieldError::invalid("spec.preserveUnknownFields", true, why));
    }
    errors
}

fn group(group: &str, errors: &mut Vec<FieldError>) {
    let faults = dns_subdomain(group);
    if group.is_empty() {
        errors.push(FieldError::required("spec.group", ""));
    } else if !faults.is_empty() {
        errors.push(FieldError::invalid("spec.group", group, faults.join(",")));
    } else if !group.contains('.') {
        errors.push(FieldError::invalid(
            "spec.group",
            group,
            "should be a domain with at least one dot",
        ));
    }
}

fn one_of(path: &str, value: &str, supported: &[&str], errors: &mut Vec<FieldError>) {
    if value.is_empty() {
        errors.push(FieldError::required(path, ""));
    } else if !supported.contains(&value) {
        errors.push(FieldError::not_supported(path, value, supported));
    }
}

fn is_shared(spec: &Value, key: &str) -> bool {
    spec.list("versions")
        .windows(2)
        .all(|pair| pair[0][key] == pair[1][key])
}

fn versions(spec: &Value, old: Option<&Value>, errors: &mut Vec<FieldError>) {
    let versions = spec.list("versions");
    for (index, _) in versions
        .iter()
        .enumerate()
        .filter(|(_, version)| !version.has("schema.openAPIV3Schema"))
    {
        errors.push(FieldError::required(
            format!("spec.versions[{index}].schema.openAPIV3Schema"),
            "",
        ));
    }
    for (index, version) in versions.iter().enumerate() {
        let path = &format!("spec.versions[{index}]");
        errors.extend(names::label(&format!("{path}.name"), version.str("name")));
        if let Some(warning) = version["deprecationWarning"].as_str() {
            let fault = deprecation_fault(warning, version.flag("deprecated"));
            errors.extend(fault.map(|why| {
                FieldError::invalid(format!("{path}.deprecationWarning"), warning, why)
            }));
        }
        let own = Parts {
            version,
            path,
            schema_key: "schema",
            has_status: version.has("subresources.status"),
            old,
        };
        own.validate(&|key| !is_shared(spec, key), errors);
    }
    let mut invalid = |why: &str| {
        let parts = [
            "schema",
            "subresources",
            "additionalPrinterColumns",
            "selectableFields",
        ];
        let shared: Vec<_> = parts
            .into_iter()
            .filter(|key| is_shared(spec, key))
            .collect();
        let shown = quoted::versions(&spec["versions"], &shared);
        errors.push(FieldError::invalid("spec.versions", 0, why).with_text(shown));
    };
    if versions
        .iter()
        .map(|version| version.str("name"))
        .collect::<BTreeSet<_>>()
        .len()
        < versions.len()
    {
        invalid("must contain unique version names");
    }
    if versions
        .iter()
        .filter(|version| version.flag("storage"))
        .count()
        != 1
    {
        invalid("must have exactly one version marked as storage version");
    }
    let first = versions
        .first()
        .map(|version| version.str("name"))
        .filter(|name| !name.is_empty());
    errors.extend(first.and_then(|name| names::label("spec.version", name)));
}

fn deprecation_fault(warning: &str, deprecated: bool) -> Option<String> {
    Some(
        match warning.find(|c: char| c.is_control() || (c.is_whitespace() && c != ' ')) {
            _ if !deprecated => "can only be set for deprecated versions".into(),
            _ if warning.len() > 256 => "must be <= 256 characters long".into(),
            _ if warning.is_empty() => "must not be an empty string".into(),
            at => format!(
                "must only contain printable UTF-8 characters; non-printable character found at index {}",
                at?
            ),
        },
    )
}

/// The parts of a version that can be shared, and where errors place them.
struct Parts<'a> {
    version: &'a Value,
    path: &'a str,
    schema_key: &'a str,
    has_status: bool,
    old: Option<&'a Value>,
}

impl Parts<'_> {
    fn validate(&self, is_here: &dyn Fn(&str) -> bool, errors: &mut Vec<FieldError>) {
        let version = self.version;
        let path = self.path;
        let schema = version.at("schema.openAPIV3Schema");
        if is_here("schema") && schema.is_object() {
            let before = self
                .old
                .map(|old| old.find("spec.versions", "name", version.str("name")));
            let unchanged = before.is_some_and(|before| before["schema"] == version["schema"]);
            let path = format!("{path}.{}.openAPIV3Schema", self.schema_key);
            errors.extend(keywords::validate(
                schema,
                &path,
                self.has_status,
                unchanged,
            ));
        }
        if is_here("subresources") && version.has("subresources.scale") {
            scale(
                version.at("subresources.scale"),
                &format!("{path}.subresources.scale"),
                errors,
            );
        }
        if is_here("additionalPrinterColumns") {
            for (index, given) in version.list("additionalPrinterColumns").iter().enumerate() {
                column(
                    given,
                    &format!("{path}.additionalPrinterColumns[{index}]"),
                    errors,
                );
            }
        }
        if is_here("selectableFields") && version.has("selectableFields") {
            let path = format!("{path}.selectableFields");
            if is_here("schema") && schema.is_object() {
                selectable_fields(
                    version.list("selectableFields"),
                    &Node::new(schema),
                    &path,
                    errors,
                );
            } else if self.path == "spec" {
                errors.push(FieldError::invalid(
                    path,
                    "",
                    "may only be set when validations.schema is included",
                ));
            } else {
                let why = "may only be set when `version.schema.openAPIV3Schema` is not included";
                errors.push(FieldError::invalid(path, "", why));
            }
        }
    }
}

fn scale(scale: &Value, path: &str, errors: &mut Vec<FieldError>) {
    for (key, roots, under) in [
        ("specReplicasPath", &[".spec."][..], ".spec"),
        ("statusReplicasPath", &[".status."], ".status"),
        (
            "labelSelectorPath",
            &[".spec.", ".status."],
            "either .spec or .status",
        ),
    ] {
        let path = format!("{path}.{key}");
        errors.push(match scale.str(key) {
            "" if key == "labelSelectorPath" => continue,
            "" => FieldError::required(path, ""),
            given if !given.starts_with('.') => FieldError::invalid(path, given, NOT_A_PATH),
            given if given.matches('.').count() > MAX_DEPTH => FieldError::forbidden(
                path,
                format!("this fake API server stores nothing deeper than {MAX_DEPTH} levels"),
            ),
            given if roots.iter().any(|root| given.starts_with(root)) => continue,
            given => {
                FieldError::invalid(path, given, format!("should be a json path under {under}"))
            }
        });
    }
}

fn column(column: &Value, path: &str, errors: &mut Vec<FieldError>) {
    let at = |key: &str| format!("{path}.{key}");
    let choices = |choices: &[&str]| format!("must be one of {}", choices.join(","));
    if column.str("name").is_empty() {
        errors.push(FieldError::required(at("name"), ""));
    }
    match column.str("type") {
        "" => errors.push(FieldError::required(at("type"), choices(&COLUMN_TYPES))),
        given if COLUMN_TYPES.contains(&given) => {}
        given => errors.push(FieldError::invalid(
            at("type"),
            given,
            choices(&COLUMN_TYPES),
        )),
    }
    if column.has("format") && !COLUMN_FORMATS.contains(&column.str("format")) {
        errors.push(FieldError::invalid(
            at("format"),
            column.str("format"),
            choices(&COLUMN_FORMATS),
        ));
    }
    match column.str("jsonPath") {
        "" => errors.push(FieldError::required(at("JSONPath"), "")),
        given if given.starts_with('.') => {}
        given => errors.push(FieldError::invalid(at("JSONPath"), given, NOT_A_PATH)),
    }
}

fn selectable_fields(fields: &[Value], root: &Node, path: &str, errors: &mut Vec<FieldError>) {
    let mut seen = BTreeSet::new();
    for (index, given) in fields.iter().map(|field| field.str("jsonPath")).enumerate() {
        let path = format!("{path}[{index}].jsonPath");
        let invalid = |why: &str| FieldError::invalid(&path, given, why);
        match field_path::resolve(root, given, false) {
            _ if given.is_empty() => errors.push(FieldError::required(&path, "")),
            Err(why) => errors.push(invalid(&format!("is an invalid path: {why}"))),
            Ok((found, node)) => {
                if found.split('.').next() == Some("metadata") {
                    errors.push(invalid("must not point to fields in metadata"));
                }
                if !matches!(node.kind.as_str(), "string" | "boolean" | "integer") {
                    errors.push(invalid(
                        "must point to a field of type string, boolean or integer. \
                         Enum string fields and strings with formats are allowed.",
                    ));
                }
                if !seen.insert(found) {
                    errors.push(FieldError::duplicate(&path, given));
                }
            }
        }
    }
    if seen.len() > MAX_SELECTABLE_FIELDS {
        errors.push(FieldError::too_many(
            path,
            seen.len(),
            MAX_SELECTABLE_FIELDS,
        ));
    }
}

fn conversion(spec: &Value, errors: &mut Vec<FieldError>) {
    const CLIENT: &str = "spec.conversion.webhookClientConfig";
    const VERSIONS: &str = "spec.conversion.conversionReviewVersions";
    let strategy = spec.str("conversion.strategy");
    let webhook = spec.at("conversion.webhook");
    let client = &webhook["clientConfig"];
    let versions = webhook.strs("conversionReviewVersions");
    one_of(
        "spec.conversion.strategy",
        strategy,
        &["None", "Webhook"],
        errors,
    );
    if strategy != "Webhook" {
        let given = [
            (CLIENT, !client.is_null()),
            (VERSIONS, !versions.is_empty()),
        ]
        .into_iter()
        .filter(|(_, given)| *given);
        errors.extend(given.map(|(path, _)| {
            FieldError::forbidden(
                path,
                "should not be set when strategy is not set to Webhook",
            )
        }));
        return;
    }
    if client.is_null() {
        errors.push(FieldError::required(
            CLIENT,
            "required when strategy is set to Webhook",
        ));
    } else {
        errors.extend(client_errors(client, CLIENT));
    }
    for (index, version) in versions.iter().enumerate() {
        let faults = match versions[..index].contains(version) {
            true => vec!["duplicate version".into()],
            false => dns_1035_label(version),
        };
        let fault = |why| FieldError::invalid(format!("{VERSIONS}[{index}]"), version, why);
        errors.extend(faults.into_iter().map(fault));
    }
    if versions.is_empty() {
        errors.push(FieldError::required(VERSIONS, ""));
    } else if !versions.contains(&"v1") && !versions.contains(&"v1beta1") {
        errors.push(FieldError::invalid(
            VERSIONS,
            json!(versions),
            "must include at least one of v1, v1beta1",
        ));
    }
}

fn stored_versions(definition: &Value, errors: &mut Vec<FieldError>) {
    const PATH: &str = "status.storedVersions";
    let stored = definition.strs(PATH);
    if stored.is_empty() {
        return errors.push(FieldError::invalid(
            PATH,
            Value::Null,
            "must have at least one stored version",
        ));
    }
    for version in definition
        .list("spec.versions")
        .iter()
        .filter(|version| version.flag("storage"))
    {
        if !stored.contains(&version.str("name")) {
            errors.push(FieldError::invalid(
                PATH,
                &stored,
                format!("must have the storage version {}", version.str("name")),
            ));
        }
    }
    for (index, name) in stored
        .iter()
        .enumerate()
        .filter(|(_, name)| definition.find("spec.versions", "name", name).is_null())
    {
        let why = format!(
            "missing from spec.versions; {name} was previously a storage version, and must remain in spec.versions until a \
             storage migration ensures no data remains persisted in {name} and removes {name} from status.storedVersions"
        );
        errors.push(FieldError::invalid(format!("{PATH}[{index}]"), name, why));
    }
}
