//! Parts of a definition as errors quote them: as the JSON of the real server's internal types.
//!
//! Follows `k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/types.go` and
//! `k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/types_jsonschema.go`.

use serde_json::Value;

use self::Shape::{Choice, Flag, Nested, NestedMap, Number, Plain, Text};
use crate::meta::json::Json;
use crate::schema::go;

/// Writes a value that is not null, or an item of a list.
type Quote = fn(&Value) -> String;

/// How a field is written. An absent one is null, but for the first three.
#[derive(Clone, Copy)]
enum Shape {
    Text,
    Flag,
    Number,
    Plain,
    /// A struct, or a list of them.
    Nested(Quote),
    NestedMap(Quote),
    /// A struct whose fields are the types that the JSON may have.
    Choice(Quote),
}

/// Writes a struct. A field's key in the JSON is its name, without regard to case and to what
/// stands between words.
fn structure(value: &Value, fields: &[(&str, Shape)]) -> String {
    let field = |name: &str, shape: Shape| {
        let is_named = |key: &str| {
            let plain = key.replace("x-kubernetes-", "x").replace(['-', '$'], "");
            plain.eq_ignore_ascii_case(name)
        };
        let found = value.map("").iter().find(|(key, _)| is_named(key));
        match (shape, found.map_or(&Value::Null, |(_, value)| value)) {
            (Text, Value::Null) => r#""""#.into(),
            (Flag, Value::Null) => "false".into(),
            (Number, Value::Null) => "0".into(),
            (_, Value::Null) => "null".into(),
            (Nested(quote), value) => each(value, quote),
            (Choice(quote), value) => quote(value),
            (NestedMap(quote), map) => {
                go::marshal_entries(map.sorted("").into_iter().map(|(key, it)| (key, quote(it))))
            }
            (_, value) => go::marshal(value),
        }
    };
    go::marshal_entries(
        fields
            .iter()
            .map(|&(name, shape)| (name, field(name, shape))),
    )
}

fn each(value: &Value, quote: Quote) -> String {
    match value {
        Value::Null => "null".into(),
        Value::Array(items) => format!(
            "[{}]",
            items.iter().map(quote).collect::<Vec<_>>().join(",")
        ),
        _ => quote(value),
    }
}

/// The list of versions, from which the `shared` keys have moved up.
pub(super) fn versions(list: &Value, shared: &[&str]) -> String {
    let mut list = list.clone();
    for version in list.as_array_mut().into_iter().flatten() {
        shared.iter().for_each(|key| _ = version.remove(key));
    }
    each(&list, version)
}

fn version(value: &Value) -> String {
    let validation = |it: &Value| structure(it, &[("OpenAPIV3Schema", Nested(schema))]);
    let selectable = |it: &Value| structure(it, &[("JSONPath", Text)]);
    let fields = [
        ("Name", Text),
        ("Served", Flag),
        ("Storage", Flag),
        ("Deprecated", Flag),
        ("DeprecationWarning", Plain),
        ("Schema", Nested(validation)),
        ("Subresources", Nested(subresources)),
        ("AdditionalPrinterColumns", Nested(column)),
        ("SelectableFields", Nested(selectable)),
    ];
    structure(value, &fields)
}

fn subresources(value: &Value) -> String {
    let scale = |it: &Value| {
        let paths = [
            ("SpecReplicasPath", Text),
            ("StatusReplicasPath", Text),
            ("LabelSelectorPath", Plain),
        ];
        structure(it, &paths)
    };
    structure(value, &[("Status", Plain), ("Scale", Nested(scale))])
}

fn column(value: &Value) -> String {
    let fields = [
        ("Name", Text),
        ("Type", Text),
        ("Format", Text),
        ("Description", Text),
        ("Priority", Number),
        ("JSONPath", Text),
    ];
    structure(value, &fields)
}

pub(super) fn schema(value: &Value) -> String {
    let documentation = |it: &Value| structure(it, &[("Description", Text), ("URL", Text)]);
    let fields = [
        ("ID", Text),
        ("Schema", Text),
        ("Ref", Plain),
        ("Description", Text),
        ("Type", Text),
        ("Nullable", Flag),
        ("Format", Text),
        ("Title", Text),
        ("Default", Plain),
        ("Maximum", Plain),
        ("ExclusiveMaximum", Flag),
        ("Minimum", Plain),
        ("ExclusiveMinimum", Flag),
        ("MaxLength", Plain),
        ("MinLength", Plain),
        ("Pattern", Text),
        ("MaxItems", Plain),
        ("MinItems", Plain),
        ("UniqueItems", Flag),
        ("MultipleOf", Plain),
        ("Enum", Plain),
        ("MaxProperties", Plain),
        ("MinProperties", Plain),
        ("Required", Plain),
        ("Items", Choice(items)),
        ("AllOf", Nested(schema)),
        ("OneOf", Nested(schema)),
        ("AnyOf", Nested(schema)),
        ("Not", Nested(schema)),
        ("Properties", NestedMap(schema)),
        ("AdditionalProperties", Choice(schema_or_flag)),
        ("PatternProperties", NestedMap(schema)),
        ("Dependencies", NestedMap(dependency)),
        ("AdditionalItems", Choice(schema_or_flag)),
        ("Definitions", NestedMap(schema)),
        ("ExternalDocs", Nested(documentation)),
        ("Example", Plain),
        ("XPreserveUnknownFields", Plain),
        ("XEmbeddedResource", Flag),
        ("XIntOrString", Flag),
        ("XListMapKeys", Plain),
        ("XListType", Plain),
        ("XMapType", Plain),
        ("XValidations", Nested(rule)),
    ];
    structure(value, &fields)
}

pub(super) fn items(value: &Value) -> String {
    let list = if value.is_array() {
        value
    } else {
        &Value::Null
    };
    format!(
        r#"{{"Schema":{},"JSONSchemas":{}}}"#,
        only_schema(value),
        each(list, schema)
    )
}

fn schema_or_flag(value: &Value) -> String {
    format!(
        r#"{{"Allows":{},"Schema":{}}}"#,
        *value != false,
        only_schema(value)
    )
}

fn dependency(value: &Value) -> String {
    let names = if value.is_array() {
        value
    } else {
        &Value::Null
    };
    format!(
        r#"{{"Schema":{},"Property":{}}}"#,
        only_schema(value),
        go::marshal(names)
    )
}

fn only_schema(value: &Value) -> String {
    if value.is_object() {
        schema(value)
    } else {
        "null".into()
    }
}

fn rule(value: &Value) -> String {
    let fields = [
        ("Rule", Text),
        ("Message", Text),
        ("MessageExpression", Text),
        ("Reason", Plain),
        ("FieldPath", Text),
        ("OptionalOldSelf", Plain),
    ];
    structure(value, &fields)
}
