//! Whether a schema is structural: every field has one type, given outside of `anyOf` and its like.
//!
//! Follows `k8s.io/apiextensions-apiserver/pkg/apiserver/schema/validation.go`.

use serde_json::{Value, json};

use crate::meta::json::Json;
use crate::meta::pattern;
use crate::meta::status::FieldError;

pub(super) const PRESERVES: &str = "x-kubernetes-preserve-unknown-fields";
pub(super) const EMBEDDED: &str = "x-kubernetes-embedded-resource";
const INT_OR_STRING: &str = "x-kubernetes-int-or-string";

/// What an alternative may not say, and the word for leaving it out.
const OUTER_KEYWORDS: [(&str, &str); 13] = [
    ("type", "empty"),
    ("additionalProperties", "undefined"),
    ("default", "undefined"),
    ("title", "empty"),
    ("description", "empty"),
    ("nullable", "false"),
    (PRESERVES, "false"),
    (EMBEDDED, "false"),
    (INT_OR_STRING, "false"),
    ("x-kubernetes-list-map-keys", "empty"),
    ("x-kubernetes-list-type", "undefined"),
    ("x-kubernetes-map-type", "undefined"),
    ("x-kubernetes-validations", "empty"),
];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Level {
    Root,
    Item,
    Field,
}

pub(super) fn validate(schema: &Value, path: &str) -> Vec<FieldError> {
    let mut errors = Vec::new();
    outer(schema, Level::Root, path, &mut errors);
    for (place, alternative) in alternatives(schema, path) {
        completeness(alternative, &place, schema, path, &mut errors);
    }
    errors.sort_by_cached_key(FieldError::to_string);
    errors
}

/// The schemas under `not`, `allOf`, `oneOf` and `anyOf`, with their paths.
pub(super) fn alternatives<'a>(schema: &'a Value, path: &str) -> Vec<(String, &'a Value)> {
    let listed = ["allOf", "oneOf", "anyOf"].into_iter().flat_map(|key| {
        schema
            .list(key)
            .iter()
            .enumerate()
            .map(move |(index, alternative)| (format!("{path}.{key}[{index}]"), alternative))
    });
    schema
        .get("not")
        .map(|not| (format!("{path}.not"), not))
        .into_iter()
        .chain(listed)
        .collect()
}

/// The error of a `type` that is missing or wrong.
pub(super) fn wrong_type(schema: &Value, path: &str, why: &str) -> FieldError {
    match schema.str("type") {
        "" => FieldError::required(format!("{path}.type"), why),
        given => FieldError::invalid(format!("{path}.type"), given, why),
    }
}

fn outer(schema: &Value, level: Level, path: &str, errors: &mut Vec<FieldError>) {
    let kind = schema.str("type");
    let at = |key: &str| format!("{path}.{key}");
    match schema.get("items") {
        Some(items) => outer(items, Level::Item, &at("items"), errors),
        None if kind == "array" => {
            errors.push(FieldError::required(at("items"), "must be specified"))
        }
        None => {}
    }
    for (name, property) in schema.map("properties") {
        outer(
            property,
            Level::Field,
            &format!("{path}.properties[{name}]"),
            errors,
        );
    }
    if schema["additionalProperties"].is_object() {
        outer(
            &schema["additionalProperties"],
            Level::Field,
            &at("additionalProperties"),
            errors,
        );
    }
    for key in [PRESERVES, EMBEDDED]
        .into_iter()
        .filter(|key| schema.flag(key) && schema.flag(INT_OR_STRING))
    {
        errors.push(FieldError::invalid(
            at(key),
            true,
            "must be false if x-kubernetes-int-or-string is true",
        ));
    }
    constraints(schema, path, true, errors);

    if schema.flag(EMBEDDED) && kind != "object" {
        errors.push(wrong_type(
            schema,
            path,
            "must be object if x-kubernetes-embedded-resource is true",
        ));
    } else if kind.is_empty() && !schema.flag(INT_OR_STRING) && !schema.flag(PRESERVES) {
        let place = match level {
            Level::Root => "at the root",
            Level::Item => "for specified array items",
            Level::Field => "for specified object fields",
        };
        errors.push(wrong_type(
            schema,
            path,
            &format!("must not be empty {place}"),
        ));
    }
    if level == Level::Root || schema.flag(EMBEDDED) {
        resource(schema, level == Level::Root, path, errors);
    }
}

fn resource(schema: &Value, root: bool, path: &str, errors: &mut Vec<FieldError>) {
    if schema.has("additionalProperties") {
        let why = if root {
            "at the root"
        } else {
            "if x-kubernetes-embedded-resource is set"
        };
        errors.push(FieldError::forbidden(
            format!("{path}.additionalProperties"),
            format!("must not be used {why}"),
        ));
    }
    if root && !matches!(schema.str("type"), "" | "object") {
        errors.push(wrong_type(schema, path, "must be object at the root"));
    }
    for (name, wanted) in [
        ("kind", "string"),
        ("apiVersion", "string"),
        ("metadata", "object"),
    ] {
        if let Some(given) = schema["properties"]
            .get(name)
            .map(|property| property.str("type"))
            .filter(|&given| given != wanted)
        {
            errors.push(FieldError::invalid(
                format!("{path}.properties[{name}].type"),
                given,
                format!("must be {wanted}"),
            ));
        }
    }
    let metadata = schema.at("properties.metadata");
    let says_more = metadata.map("").keys().any(|key| {
        !matches!(
            &**key,
            "type" | "default" | "properties" | "example" | "externalDocs"
        )
    }) || metadata
        .map("properties")
        .keys()
        .any(|name| name != "name" && name != "generateName");
    if root && says_more {
        let why = "must not specify anything other than name and generateName, but metadata is implicitly specified";
        errors.push(FieldError::forbidden(
            format!("{path}.properties[metadata]"),
            why,
        ));
    }
    if schema.flag(EMBEDDED) && !schema.flag(PRESERVES) && !schema.has("properties") {
        let why = "must not be empty if x-kubernetes-embedded-resource is true without x-kubernetes-preserve-unknown-fields";
        errors.push(FieldError::required(format!("{path}.properties"), why));
    }
}

/// Checks a schema's alternatives and its pattern. `may_name_types` allows the two spellings of an
/// integer or a string.
fn constraints(schema: &Value, path: &str, may_name_types: bool, errors: &mut Vec<FieldError>) {
    let names_types = |schema: &Value| {
        may_name_types
            && schema.has("anyOf")
            && schema["anyOf"] == json!([{"type": "integer"}, {"type": "string"}])
    };
    for (place, alternative) in alternatives(schema, path) {
        let keyword = &place[path.len() + 1..];
        if keyword == "allOf[0]" && names_types(alternative) {
            let mut rest = alternative.clone();
            rest.remove("anyOf");
            inner(&rest, &place, errors);
        } else if !(keyword.starts_with("anyOf") && names_types(schema)) {
            inner(alternative, &place, errors);
        }
    }
    if let Some(source) = schema["pattern"].as_str()
        && let Err(why) = pattern::compile(source)
    {
        let why = format!("must be a valid regular expression, but isn't: {why}");
        errors.push(FieldError::invalid(format!("{path}.pattern"), source, why));
    }
}

fn inner(schema: &Value, path: &str, errors: &mut Vec<FieldError>) {
    constraints(schema, path, false, errors);
    if let Some(items) = schema.get("items") {
        inner(items, &format!("{path}.items"), errors);
    }
    for (name, property) in schema.map("properties") {
        inner(property, &format!("{path}.properties[{name}]"), errors);
    }
    for (key, absent) in OUTER_KEYWORDS
        .into_iter()
        .filter(|(key, _)| schema.has(key))
    {
        errors.push(FieldError::forbidden(
            format!("{path}.{key}"),
            format!("must be {absent} to be structural"),
        ));
    }
    if schema.has("properties.metadata") {
        errors.push(FieldError::forbidden(
            format!("{path}.properties[metadata]"),
            "must not be specified in a nested context",
        ));
    }
}

/// Checks that the root declares whatever one of its alternatives constrains.
fn completeness(
    alternative: &Value,
    place: &str,
    schema: &Value,
    path: &str,
    errors: &mut Vec<FieldError>,
) {
    if schema.is_null() {
        return errors.push(FieldError::required(
            path,
            format!("because it is defined in {place}"),
        ));
    }
    for (place, nested) in alternatives(alternative, place) {
        completeness(nested, &place, schema, path, errors);
    }
    if let Some(items) = alternative.get("items") {
        completeness(
            items,
            &format!("{place}.items"),
            &schema["items"],
            &format!("{path}.items"),
            errors,
        );
    }
    for (name, property) in alternative.map("properties") {
        let step = format!(".properties[{name}]");
        completeness(
            property,
            &format!("{place}{step}"),
            &schema["properties"][name],
            &format!("{path}{step}"),
            errors,
        );
    }
}
