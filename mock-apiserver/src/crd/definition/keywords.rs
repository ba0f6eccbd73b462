//! Which OpenAPI keywords a definition may use, and how Kubernetes' own must fit together.
//!
//! Follows `k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/validation/validation.go`.

use std::cell::LazyCell;
use std::ops::Deref;

use serde_json::Value;

use super::structure::{self, EMBEDDED, PRESERVES, wrong_type};
use super::{defaults, expressions, quoted};
use crate::crd::field_path;
use crate::meta::json::Json;
use crate::meta::status::FieldError;
use crate::schema::structural::Node;

const TYPES: [&str; 6] = ["array", "boolean", "integer", "number", "object", "string"];
const REASONS: [&str; 4] = [
    "FieldValueDuplicate",
    "FieldValueForbidden",
    "FieldValueInvalid",
    "FieldValueRequired",
];
const UNSUPPORTED: [&str; 6] = [
    "id",
    "additionalItems",
    "patternProperties",
    "definitions",
    "dependencies",
    "$ref",
];
/// The keywords that a root may have beside a status subresource, since they also hold for `status`
/// alone.
const BESIDE_STATUS: &str = "Description Type Format Title Maximum ExclusiveMaximum Minimum ExclusiveMinimum MaxLength \
    MinLength Pattern MaxItems MinItems UniqueItems MultipleOf Required Items Properties ExternalDocs Example \
    XPreserveUnknownFields XValidations";
const LIST_TYPE: &str = "x-kubernetes-list-type";
const LIST_KEYS: &str = "x-kubernetes-list-map-keys";
const MAP_TYPE: &str = "x-kubernetes-map-type";
const RULES: &str = "x-kubernetes-validations";

/// All the faults of an `openAPIV3Schema`. The rules of an `unchanged` one may stay as costly as
/// they are.
pub(super) fn validate(
    schema: &Value,
    path: &str,
    has_status: bool,
    unchanged: bool,
) -> Vec<FieldError> {
    let mut errors = Vec::new();
    errors.extend(if has_status {
        beside_status(schema, path)
    } else {
        None
    });
    if schema.flag("nullable") {
        errors.push(FieldError::forbidden(
            format!("{path}.nullable"),
            "nullable cannot be true at the root",
        ));
    }
    let mut walk = Walk {
        errors: Vec::new(),
        readable: true,
    };
    walk.schema(schema, path, Within::Root);
    if !walk.readable {
        errors.append(&mut walk.errors);
        return errors;
    }
    let root = Node::new(schema);
    let mut faults = structure::validate(schema, path);
    if faults.is_empty() {
        faults = defaults::validate(&root, path);
    }
    let sound = faults.is_empty();
    errors.extend(faults);
    let rules = if sound {
        expressions::validate(&root, path, &walk.errors, unchanged)
    } else {
        Vec::new()
    };
    errors.extend(walk.errors.into_iter().chain(rules));
    errors
}

fn beside_status(schema: &Value, path: &str) -> Option<FieldError> {
    let is_allowed = |key: &String| {
        let name = key.replace("x-kubernetes-", "x").replace('-', "");
        BESIDE_STATUS
            .split(' ')
            .any(|allowed| allowed.eq_ignore_ascii_case(&name))
    };
    let condition = "at the root of the schema if the status subresource is enabled";
    if !matches!(schema.str("type"), "" | "object") {
        return Some(wrong_type(
            schema,
            path,
            &format!(r#"only "object" is allowed as the type {condition}"#),
        ));
    }
    let why = format!("only [{BESIDE_STATUS}] fields are allowed {condition}");
    (!schema.map("").keys().all(is_allowed))
        .then(|| FieldError::invalid(path, 0, why).with_text(quoted::schema(schema)))
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Within<'a> {
    Root,
    Body,
    /// The root's `apiVersion`, `kind` or `metadata`.
    RootMeta(&'a str),
    EmbeddedMeta,
}

struct Walk {
    errors: Vec<FieldError>,
    /// Whether the schema can be read as a structural one. It is false once a keyword is met that
    /// none can hold.
    readable: bool,
}

impl Walk {
    fn forbid(&mut self, path: &str, key: &str, why: impl std::fmt::Display) {
        self.errors
            .push(FieldError::forbidden(format!("{path}.{key}"), why));
    }

    fn invalid(&mut self, path: &str, key: &str, value: &Value, why: &str) {
        self.errors
            .push(FieldError::invalid(format!("{path}.{key}"), value, why));
    }

    fn require(&mut self, path: &str, key: &str, why: &str) {
        self.errors
            .push(FieldError::required(format!("{path}.{key}"), why));
    }

    fn choice(&mut self, holder: &Value, path: &str, key: &str, supported: &[&str]) {
        if let Some(given) = holder[key]
            .as_str()
            .filter(|given| !supported.contains(given))
        {
            self.errors.push(FieldError::not_supported(
                format!("{path}.{key}"),
                given,
                supported,
            ));
        }
    }

    fn schema(&mut self, schema: &Value, path: &str, within: Within<'_>) {
        self.support(schema, path, within);
        let below = if within == Within::Root {
            Within::Body
        } else {
            within
        };
        if let Some(values) = schema.get("additionalProperties") {
            if schema.has("properties") && values != true {
                self.forbid(
                    path,
                    "additionalProperties",
                    "additionalProperties and properties are mutual exclusive",
                );
            }
            self.schema(values, &format!("{path}.additionalProperties"), below);
        }
        for (name, property) in schema.map("properties") {
            let within = match (
                within,
                matches!(name.as_str(), "apiVersion" | "kind" | "metadata"),
            ) {
                (Within::Root, true) => Within::RootMeta(name),
                (Within::Body, true) if schema.flag(EMBEDDED) => Within::EmbeddedMeta,
                _ => below,
            };
            self.schema(property, &format!("{path}.properties[{name}]"), within);
        }
        for (path, alternative) in structure::alternatives(schema, path) {
            self.schema(alternative, &path, below);
        }
        if let Some(items) = schema.get("items") {
            self.schema(items, &format!("{path}.items"), below);
        }
        if schema[PRESERVES] == false {
            self.readable = false;
            self.invalid(
                path,
                PRESERVES,
                &schema[PRESERVES],
                "must be true or undefined",
            );
        }
        self.topology(schema, path);
        let node = LazyCell::new(|| Node::new(schema));
        for (index, rule) in schema.list(RULES).iter().enumerate() {
            self.rule(rule, &node, &format!("{path}.{RULES}[{index}]"));
        }
    }

    fn support(&mut self, schema: &Value, path: &str, within: Within<'_>) {
        self.choice(schema, path, "type", &TYPES);
        if let (Within::RootMeta(name), true) = (within, schema.has("default")) {
            self.forbid(
                path,
                "default",
                format_args!("must not be set in top-level {name}"),
            );
        }
        for key in UNSUPPORTED.into_iter().filter(|key| schema.has(key)) {
            self.readable = false;
            self.forbid(path, key, format_args!("{key} is not supported"));
        }
        if schema["type"] == "null" {
            self.forbid(
                path,
                "type",
                "type cannot be set to null, use nullable as an alternative",
            );
        }
        if schema["items"].is_array() {
            self.readable = false;
            self.forbid(
                path,
                "items",
                "items must be a schema object and not an array",
            );
        }
        if schema.flag(EMBEDDED) && !matches!(within, Within::Root | Within::Body) {
            self.forbid(path, EMBEDDED, "must not be used inside of resource meta");
        }
        if schema.flag("uniqueItems") {
            self.forbid(
                path,
                "uniqueItems",
                "uniqueItems cannot be set to true since the runtime complexity becomes quadratic",
            );
        }
    }

    /// Checks the keywords that say how maps and lists merge.
    fn topology(&mut self, schema: &Value, path: &str) {
        for (key, wanted, supported) in [
            (MAP_TYPE, "object", &["atomic", "granular"][..]),
            (LIST_TYPE, "array", &["atomic", "set", "map"]),
        ] {
            if schema.has(key) && schema["type"] != wanted {
                self.errors.push(wrong_type(
                    schema,
                    path,
                    &format!("must be {wanted} if {key} is specified"),
                ));
            }
            self.choice(schema, path, key, supported);
        }
        let list_type = schema.str(LIST_TYPE);
        let items = &schema["items"];
        let why = "must be map if x-kubernetes-list-map-keys is non-empty";
        match (list_type, schema.has(LIST_KEYS)) {
            ("map", _) => self.keyed_list(schema, path),
            ("", true) => self.require(path, LIST_TYPE, why),
            (_, true) => self.invalid(path, LIST_TYPE, &schema[LIST_TYPE], why),
            _ => {}
        }
        let granular = match items.str("type") {
            "array" => (!matches!(items.str(LIST_TYPE), "" | "atomic")).then_some(LIST_TYPE),
            "object" => (items[MAP_TYPE] != "atomic").then_some(MAP_TYPE),
            _ => None,
        };
        if let Some(key) = granular.filter(|_| list_type == "set") {
            let why = "must be atomic as item of a list with x-kubernetes-list-type=set";
            self.invalid(path, &format!("items.{key}"), &items[LIST_TYPE], why);
        }
        if matches!(list_type, "set" | "map") && items.flag("nullable") {
            self.forbid(
                path,
                "items.nullable",
                format_args!("cannot be nullable when {LIST_TYPE} is {list_type}"),
            );
        }
    }

    fn keyed_list(&mut self, schema: &Value, path: &str) {
        let keys = schema.strs(LIST_KEYS);
        let items = &schema["items"];
        if keys.is_empty() {
            self.require(
                path,
                LIST_KEYS,
                "must not be empty if x-kubernetes-list-type is map",
            );
        }
        if items.is_null() {
            return self.require(
                path,
                "items",
                "must have a schema if x-kubernetes-list-type is map",
            );
        }
        if items.is_array() {
            let why = "must only have a single schema if x-kubernetes-list-type is map";
            let error = FieldError::invalid(format!("{path}.items"), 0, why);
            return self.errors.push(error.with_text(quoted::items(items)));
        }
        if items["type"] != "object" {
            let why = "must be object if parent array's x-kubernetes-list-type is map";
            return self.invalid(path, "items.type", &items.str("type").into(), why);
        }
        for (index, &key) in keys.iter().enumerate() {
            let property = &items["properties"][key];
            let place = &format!("{path}.items.properties[{key}]");
            if property.is_null() {
                self.invalid(
                    path,
                    LIST_KEYS,
                    &schema[LIST_KEYS],
                    "entries must all be names of item properties",
                );
            } else if matches!(property.str("type"), "array" | "object") {
                let why = "must be a scalar type if parent array's x-kubernetes-list-type is map";
                self.invalid(place, "type", &items["type"], why);
            }
            if keys[..index].contains(&key) {
                self.invalid(
                    path,
                    LIST_KEYS,
                    &schema[LIST_KEYS],
                    "must not contain duplicate entries",
                );
            }
            let is_key = "this property is in x-kubernetes-list-map-keys, so it";
            if !property.is_null()
                && !property.has("default")
                && !items.strs("required").contains(&key)
            {
                self.require(
                    place,
                    "default",
                    &format!("{is_key} must have a default or be a required property"),
                );
            }
            if property.flag("nullable") {
                self.forbid(
                    place,
                    "nullable",
                    format_args!("{is_key} cannot be nullable"),
                );
            }
        }
    }

    /// Checks a rule in all but its compilation.
    fn rule(&mut self, rule: &Value, node: &impl Deref<Target = Node>, path: &str) {
        let is_blank = |key: &str| rule.has(key) && rule.str(key).trim().is_empty();
        let has_breaks = |key: &str| rule.str(key).trim().contains(['\n', '\r']);
        if is_blank("rule") {
            self.require(path, "rule", "rule is not specified");
        } else if is_blank("message") {
            self.invalid(
                path,
                "message",
                &rule["message"],
                "must be non-empty if specified",
            );
        } else if has_breaks("message") {
            self.invalid(
                path,
                "message",
                &rule["message"],
                "must not contain line breaks",
            );
        } else if has_breaks("rule") && !rule.has("message") {
            self.require(
                path,
                "message",
                "message must be specified if rule contains line breaks",
            );
        }
        if is_blank("messageExpression") {
            self.require(
                path,
                "messageExpression",
                "messageExpression must be non-empty if specified",
            );
        }
        self.choice(rule, path, "reason", &REASONS);
        if is_blank("fieldPath") {
            self.invalid(
                path,
                "fieldPath",
                &rule["fieldPath"],
                "must be non-empty if specified",
            );
        }
        if rule.has("fieldPath") && field_path::resolve(node, rule.str("fieldPath"), true).is_err()
        {
            self.invalid(
                path,
                "fieldPath",
                &rule["fieldPath"],
                "must be a valid path",
            );
        }
    }
}
