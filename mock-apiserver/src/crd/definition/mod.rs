//! The rules of the CustomResourceDefinition kind itself.
//!
//! Follows `k8s.io/apiextensions-apiserver/pkg/registry/customresourcedefinition/strategy.go`.

mod declared;
mod defaults;
mod expressions;
mod keywords;
mod names;
mod quoted;
mod spec;
mod structure;

use std::sync::Arc;

pub(crate) use names::establish;
use serde_json::{Value, json};

use crate::kinds::metadata;
use crate::meta::formats;
use crate::meta::json::Json;
use crate::meta::status::{FieldError, Result, quote};
use crate::strategy::{Context, Rules};

struct Definitions;

pub(crate) fn rules() -> Arc<dyn Rules> {
    Arc::new(Definitions)
}

impl Rules for Definitions {
    fn default(&self, definition: &mut Value) {
        let kind = definition.str("spec.names.kind").to_owned();
        if !kind.is_empty() {
            definition.fill_zero("spec.names.singular", kind.to_lowercase());
            definition.fill_zero("spec.names.listKind", kind + "List");
        }
        definition.fill("spec.conversion", json!({"strategy": "None"}));
        if let Some(service) = definition.at_mut("spec.conversion.webhook.clientConfig.service") {
            service.fill("port", 443);
        }
        if definition.list("status.storedVersions").is_empty() {
            note_storage_version(definition);
        }
    }

    fn prepare_create(&self, _: &Context<'_>, definition: &mut Value) -> Result<()> {
        definition.remove("status");
        definition.put("metadata.generation", 1);
        note_storage_version(definition);
        Ok(())
    }

    fn prepare_update(&self, cx: &Context<'_>, definition: &mut Value, old: &Value) -> Result<()> {
        if cx.subresource == "status" {
            definition.copy_from(old, "spec");
            return Ok(());
        }
        definition.copy_from(old, "status");
        if definition["spec"] != old["spec"] {
            definition.put("metadata.generation", old.int("metadata.generation") + 1);
        }
        note_storage_version(definition);
        Ok(())
    }

    fn validate_create(&self, _: &Context<'_>, definition: &Value) -> Vec<FieldError> {
        let mut errors =
            metadata::validate_named(definition, false, crate::meta::names::dns_subdomain);
        let wanted = format!(
            "{}.{}",
            definition.str("spec.names.plural"),
            definition.str("spec.group")
        );
        for path in ["metadata.generateName", "metadata.name"] {
            if definition.has(path) && definition.str(path) != wanted {
                errors.push(FieldError::invalid(
                    path,
                    definition.str(path),
                    r#"must be spec.names.plural+"."+spec.group"#,
                ));
            }
        }
        errors.extend(spec::validate(definition, None));
        errors
    }

    fn validate_update(
        &self,
        cx: &Context<'_>,
        definition: &Value,
        old: &Value,
    ) -> Vec<FieldError> {
        let mut errors = metadata::validate_update(definition, old);
        errors.extend(match cx.subresource {
            "status" => names::validate(
                definition.at("status.acceptedNames"),
                "status.acceptedNames",
            ),
            _ => spec::validate(definition, Some(old)),
        });
        errors
    }

    fn warnings(&self, _: &Context<'_>, definition: &Value, old: Option<&Value>) -> Vec<String> {
        let known = old.map(unrecognized_formats).unwrap_or_default();
        let added = unrecognized_formats(definition)
            .into_iter()
            .filter(|format| !known.contains(format));
        added
            .map(|format| format!("unrecognized format {}", quote(format)))
            .collect()
    }

    fn allows_unconditional_update(&self) -> bool {
        false
    }

    fn reset_fields(&self, subresource: &str) -> &[&str] {
        if subresource == "status" {
            &["metadata", "spec"]
        } else {
            &["status"]
        }
    }
}

fn note_storage_version(definition: &mut Value) {
    let storage = definition
        .list("spec.versions")
        .iter()
        .find(|version| version.flag("storage"));
    if let Some(name) = storage.map(|version| version["name"].clone())
        && !definition.list("status.storedVersions").contains(&name)
    {
        definition.push("status.storedVersions", name);
    }
}

fn unrecognized_formats(definition: &Value) -> Vec<&str> {
    let mut pending: Vec<&Value> = definition
        .list("spec.versions")
        .iter()
        .map(|version| version.at("schema.openAPIV3Schema"))
        .collect();
    let mut found = Vec::new();
    while let Some(schema) = pending.pop() {
        if schema["type"] == "string"
            && schema.has("format")
            && !formats::is_known(schema.str("format"))
        {
            found.push(schema.str("format"));
        }
        pending.extend(
            schema
                .map("properties")
                .values()
                .chain(schema.get("items"))
                .chain(schema.get("additionalProperties")),
        );
    }
    found
}
