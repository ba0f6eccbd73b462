//! The rules of a custom resource, which follow from one version of its definition.
//!
//! Follows `k8s.io/apiextensions-apiserver/pkg/registry/customresource/strategy.go` and
//! `k8s.io/apiextensions-apiserver/pkg/registry/customresource/validator.go`.

mod columns;
pub(super) mod embedded;
mod json_path;
mod lists;
mod old;
pub(super) mod openapi;
pub(super) mod rules;
mod scale;
mod versions;

use std::sync::Arc;

use jiff::Timestamp;
use serde_json::Value;

use self::old::Old;
use self::scale::Scale;
pub(crate) use self::versions::Versions;
use crate::kinds::{charge_quotas, metadata};
use crate::meta::json::Json;
use crate::meta::names;
use crate::meta::status::{FieldError, Result, Status, quote};
use crate::meta::version::api_version;
use crate::schema::{FieldPath, Schema};
use crate::store::resource::{ALL_VERBS, Resource, Subresource};
use crate::strategy::{Context, Rules, Strategy};

struct Custom {
    api_version: String,
    schema: Schema,
    has_status: bool,
    scale: Option<Scale>,
    selectable: Vec<String>,
    columns: Vec<Value>,
}

/// Every version of an established definition, served or not.
pub(crate) fn resources(definition: &Value) -> (Vec<Strategy>, Versions) {
    let spec = &definition["spec"];
    let accepted = definition.at("status.acceptedNames");
    let group = spec.str("group");
    let versions = spec.list("versions");
    let storage = versions
        .iter()
        .find(|version| version.flag("storage"))
        .map_or("", |version| version.str("name"));
    let shared = Versions::new(spec);
    let owned = |path: &str| accepted.strs(path).into_iter().map(str::to_owned).collect();
    let resource = |version: &Value| {
        let rules = Custom::new(&shared, api_version(group, version.str("name")), version);
        let subresources = [
            (rules.has_status, Subresource::STATUS),
            (rules.scale.is_some(), Subresource::SCALE),
        ];
        let resource = Resource {
            group: group.into(),
            version: version.str("name").into(),
            kind: accepted.str("kind").into(),
            list_kind: accepted.str("listKind").into(),
            plural: accepted.str("plural").into(),
            singular: accepted.str("singular").into(),
            namespaced: spec.str("scope") == "Namespaced",
            short_names: owned("shortNames"),
            categories: owned("categories"),
            verbs: ALL_VERBS,
            subresources: subresources
                .into_iter()
                .filter_map(|(served, which)| served.then_some(which))
                .collect(),
            custom: true,
            storage_version: storage.into(),
            deprecation: deprecation(spec, version),
            schema: rules.schema.clone(),
            allocated: None,
        };
        Strategy::new(resource, Arc::new(rules))
    };
    (versions.iter().map(resource).collect(), shared)
}

/// The warning for a deprecated version. Unless it has a warning of its own, a deprecated version
/// points to the best one that is not.
fn deprecation(spec: &Value, version: &Value) -> Option<String> {
    if !version.flag("deprecated") || version.has("deprecationWarning") {
        return version["deprecationWarning"].as_str().map(str::to_owned);
    }
    let named = |version: &Value| {
        format!(
            "{}/{} {}",
            spec.str("group"),
            version.str("name"),
            spec.str("names.kind")
        )
    };
    let rank = |version: &&Value| crate::meta::version::version_rank(version.str("name"));
    let current = spec
        .list("versions")
        .iter()
        .filter(|other| other.flag("served") && !other.flag("deprecated"));
    let better = current
        .min_by_key(rank)
        .filter(|best| rank(best) < rank(&version));
    Some(format!(
        "{} is deprecated{}",
        named(version),
        better.map_or("".into(), |best| format!("; use {}", named(best)))
    ))
}

impl Custom {
    fn new(shared: &Versions, api_version: String, version: &Value) -> Custom {
        let selectable = version.list("selectableFields").iter();
        Custom {
            schema: shared
                .schema(&api_version)
                .cloned()
                .unwrap_or_else(Schema::open),
            api_version,
            has_status: version.has("subresources.status"),
            scale: Scale::new(version.at("subresources.scale")),
            selectable: selectable
                .map(|field| field.str("jsonPath").trim_start_matches('.').to_owned())
                .collect(),
            columns: version.list("additionalPrinterColumns").to_vec(),
        }
    }

    fn validate(&self, cx: &Context<'_>, object: &Value, old: Option<&Value>) -> Vec<FieldError> {
        let Some(root) = self.schema.structural() else {
            return Vec::new();
        };
        let previous = old.map(|value| Old { node: root, value });
        let mut errors = self.check_type(cx, object);
        if errors.is_empty() {
            errors = match old {
                Some(old) => metadata::validate_update(object, old),
                None => {
                    metadata::validate_named(object, cx.resource.namespaced, names::dns_subdomain)
                }
            };
            if cx.subresource != "status" {
                errors.extend(openapi::validate(root, object, previous, ""));
                errors.extend(
                    self.scale
                        .iter()
                        .filter_map(|scale| scale.check_spec(object)),
                );
            } else if let Some((node, status)) =
                root.properties.get("status").zip(object.get("status"))
            {
                errors.extend(openapi::validate(
                    node,
                    status,
                    previous.and_then(|old| old.field("status")),
                    "status",
                ));
            }
            errors.extend(
                self.scale
                    .iter()
                    .flat_map(|scale| scale.check_status(object)),
            );
        }
        if cx.subresource != "status" {
            embedded::validate(root, object, &FieldPath::Root, &mut errors);
        }
        // One repeated key in the old object excuses all.
        let repeated = lists::validate(root, object);
        if !repeated.is_empty() && old.is_none_or(|old| lists::validate(root, old).is_empty()) {
            errors.extend(repeated);
        }
        if root.has_rules {
            let excused = rules::validate_object(root, object, previous, &mut errors);
            excused.iter().for_each(|error| cx.warn(error.to_string()));
        }
        errors
    }

    fn check_type(&self, cx: &Context<'_>, object: &Value) -> Vec<FieldError> {
        let wanted = [
            ("kind", &cx.resource.kind),
            ("apiVersion", &self.api_version),
        ];
        let wrong = wanted
            .into_iter()
            .filter(|(key, wanted)| object.str(key) != *wanted);
        wrong
            .map(|(key, wanted)| {
                FieldError::invalid(key, object.str(key), format!("must be {wanted}"))
            })
            .collect()
    }

    fn scale_paths(&self) -> Result<&Scale> {
        self.scale.as_ref().ok_or_else(|| Status::generic(404))
    }
}

impl Rules for Custom {
    fn prepare_create(&self, _: &Context<'_>, object: &mut Value) -> Result<()> {
        if self.has_status {
            object.remove("status");
        }
        object.put("metadata.generation", 1);
        Ok(())
    }

    fn prepare_update(&self, cx: &Context<'_>, object: &mut Value, old: &Value) -> Result<()> {
        if cx.subresource == "status" {
            let mut given = std::mem::replace(object, old.clone());
            if !old.has("status") && !given.has("status") {
                given.remove("status");
            }
            object.put(
                "metadata.managedFields",
                given.remove("metadata.managedFields"),
            );
            copy_status(object, &given);
            return Ok(());
        }
        if self.has_status {
            copy_status(object, old);
        }
        let mut keys = object.map("").keys().chain(old.map("").keys());
        if keys.any(|key| key != "metadata" && object.get(key) != old.get(key)) {
            object.put("metadata.generation", old.int("metadata.generation") + 1);
        }
        Ok(())
    }

    fn validate_create(&self, cx: &Context<'_>, object: &Value) -> Vec<FieldError> {
        self.validate(cx, object, None)
    }

    fn validate_update(&self, cx: &Context<'_>, object: &Value, old: &Value) -> Vec<FieldError> {
        self.validate(cx, object, Some(old))
    }

    fn warnings(&self, _: &Context<'_>, object: &Value, old: Option<&Value>) -> Vec<String> {
        let held = old
            .map(|old| old.strs("metadata.finalizers"))
            .unwrap_or_default();
        let unqualified = |name: &&str| {
            !name.contains('/') && !["kubernetes", "orphan", "foregroundDeletion"].contains(name)
        };
        let added = object
            .strs("metadata.finalizers")
            .into_iter()
            .filter(|name| !held.contains(name));
        let warning = |name: &str| {
            let path = if name.contains('.') {
                " including a path (/)"
            } else {
                ""
            };
            format!(
                "metadata.finalizers: {}: prefer a domain-qualified finalizer name{path} to avoid accidental conflicts \
                 with other finalizer writers",
                quote(name)
            )
        };
        added.filter(unqualified).map(warning).collect()
    }

    fn review(&self, cx: &Context<'_>, object: &Value, old: Option<&Value>) -> Result<()> {
        if old.is_some() {
            Ok(())
        } else {
            charge_quotas(cx, object, None)
        }
    }

    fn table(&self, objects: &[Value], now: Timestamp) -> Option<(Value, Vec<Value>)> {
        Some(columns::table(&self.columns, objects, now))
    }

    fn is_stored_incomplete(&self, _: &Value) -> bool {
        let status = self
            .schema
            .structural()
            .and_then(|root| root.properties.get("status"));
        self.has_status && status.is_some_and(|status| status.default.is_some())
    }

    fn allows_unconditional_update(&self) -> bool {
        false
    }

    fn reset_fields(&self, subresource: &str) -> &[&str] {
        match subresource {
            "status" => &["spec"],
            _ if self.has_status => &["status"],
            _ => &[],
        }
    }

    fn is_selectable(&self, label: &str) -> bool {
        self.selectable.iter().any(|field| field == label)
    }

    fn scale(&self, object: &Value) -> Result<Value> {
        self.scale_paths()?.read(object)
    }

    fn scale_for_update(&self, object: &Value) -> Result<Value> {
        self.scale_paths()?.read_for_update(object)
    }

    fn set_scale(&self, object: &mut Value, scale: &Value) -> Result<()> {
        self.scale_paths()?.write(object, scale)
    }
}

/// Copies the status of one object to another. A null status is not an absent one.
fn copy_status(object: &mut Value, from: &Value) {
    match from.get("status") {
        Some(status) => object["status"] = status.clone(),
        None => _ = object.remove("status"),
    }
}
