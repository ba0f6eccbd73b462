//! OpenAPI v2, as JSON and in the protobuf form of the gnostic project, which is all that client-go
//! reads.

use serde_json::{Value, json};

use super::types::Components;
use crate::cluster::registry::Registry;
use crate::meta::json::Json;

pub(super) fn document() -> Value {
    let mut components = Components::v2();
    for target in Registry::builtins() {
        components.kind(&target.api_version, &target.resource.kind);
        components.kind(&target.api_version, &target.resource.list_kind);
    }
    json!({"swagger": "2.0", "info": super::info(), "paths": {}, "definitions": components.schemas})
}

/// The document in protobuf. The field numbers are those of gnostic's `OpenAPIv2.proto`.
pub(super) fn protobuf() -> Vec<u8> {
    let document = document();
    let info = [
        field(1, document.str("info.title")),
        field(2, document.str("info.version")),
    ]
    .concat();
    [
        field(1, document.str("swagger")),
        field(2, info),
        field(8, []),
        field(9, named_schemas(&document["definitions"])),
    ]
    .concat()
}

fn named_schemas(schemas: &Value) -> Vec<u8> {
    schemas
        .map("")
        .iter()
        .flat_map(|(name, value)| field(1, [field(1, name), field(2, schema(value))].concat()))
        .collect()
}

fn schema(schema: &Value) -> Vec<u8> {
    let keyword = |(key, value): (&String, &Value)| match key.as_str() {
        "$ref" => field(1, value.str("")),
        "format" => field(2, value.str("")),
        "required" => value
            .strs("")
            .into_iter()
            .flat_map(|name| field(19, name))
            .collect(),
        "additionalProperties" => field(21, field(1, self::schema(value))),
        "type" => field(22, field(1, value.str(""))),
        "items" => field(23, field(1, self::schema(value))),
        "properties" => field(25, named_schemas(value)),
        // An extension's value travels as YAML, which JSON is.
        _ => field(
            31,
            [field(1, key), field(2, field(2, value.to_string()))].concat(),
        ),
    };
    schema.map("").iter().flat_map(keyword).collect()
}

/// Encodes a protobuf field that holds a string or a message.
fn field(number: usize, content: impl AsRef<[u8]>) -> Vec<u8> {
    let content = content.as_ref();
    let mut bytes = Vec::with_capacity(content.len() + 6);
    for mut varint in [number << 3 | 2, content.len()] {
        while varint >= 0x80 {
            bytes.push(varint as u8 | 0x80);
            varint >>= 7;
        }
        bytes.push(varint as u8);
    }
    bytes.extend_from_slice(content);
    bytes
}
