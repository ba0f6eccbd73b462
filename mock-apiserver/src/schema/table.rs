//! Reads `types.txt`: an index on first use, and each type's fields when they are first needed.
//!
//! A type is a line `SHORT-NAME OPENAPI-NAME ATTRIBUTES`, then an indented line
//! `NAME TYPE ATTRIBUTES` for each field, in Go's order. Types are sorted by short name.

use std::sync::{LazyLock, OnceLock};

use understudy_cel::ListType;

use super::types::{Field, List, Named, Object, Scalar, Type};

static TYPES: LazyLock<Vec<Named>> = LazyLock::new(|| {
    let text = include_str!("types.txt");
    let mut types: Vec<Named> = Vec::new();
    let mut rest = text.split_once('\n').map_or("", |(_heading, rest)| rest);
    // The generator ends each type with an empty line.
    while let Some((block, after)) = rest.split_once("\n\n") {
        let (header, body) = block.split_once('\n').unwrap_or((block, ""));
        let (name, published, attributes) = Attributes::split(header);
        let reference = Type::Named(types.len());
        types.push(Named {
            name,
            published,
            attributes,
            body,
            reference,
            object: OnceLock::new(),
        });
        rest = after;
    }
    types
});

pub(super) fn all() -> &'static [Named] {
    &TYPES
}

/// The struct of a short name such as `meta.v1.ObjectMeta`.
pub(super) fn named(name: &str) -> Option<&'static Named> {
    TYPES
        .binary_search_by_key(&name, |named| named.name)
        .ok()
        .map(|index| &TYPES[index])
}

pub(super) fn kind(api_version: &str, kind: &str) -> Option<&'static Named> {
    static KINDS: LazyLock<Vec<((&str, &str), &Named)>> = LazyLock::new(|| {
        let kinds = TYPES
            .iter()
            .map(|named| ((named.go_name(), named.attributes.text("kind")), named));
        let mut kinds: Vec<_> = kinds
            .filter(|((_, api_version), _)| !api_version.is_empty())
            .collect();
        kinds.sort_unstable_by_key(|(key, _)| *key);
        kinds
    });
    KINDS
        .binary_search_by(|(key, _)| key.cmp(&(kind, api_version)))
        .ok()
        .map(|index| KINDS[index].1)
}

pub(super) fn lines(table: &'static str) -> impl Iterator<Item = &'static str> {
    table.lines().filter(|line| !line.starts_with('#'))
}

/// Words of the form `flag` or `key=value`.
#[derive(Clone, Copy, Default)]
pub(crate) struct Attributes(&'static str);

impl Attributes {
    /// A line's first two words, and the rest.
    pub(super) fn split(line: &'static str) -> (&'static str, &'static str, Attributes) {
        let mut words = line.trim_start().splitn(3, ' ');
        let mut next = || words.next().unwrap_or_default();
        (next(), next(), Attributes(next()))
    }

    pub(crate) fn flag(self, name: &str) -> bool {
        self.0.split(' ').any(|word| word == name)
    }

    pub(crate) fn text(self, key: &str) -> &'static str {
        self.0
            .split(' ')
            .find_map(|word| word.strip_prefix(key)?.strip_prefix('='))
            .unwrap_or_default()
    }

    pub(crate) fn list(self, key: &str) -> impl Iterator<Item = &'static str> + use<> {
        self.text(key).split(',').filter(|item| !item.is_empty())
    }
}

pub(super) fn compile(named: &Named) -> Object {
    let fields = named.body.lines().map(field).collect();
    Object {
        go_name: named.qualified_name(),
        ..Object::new(fields, None, named.attributes.text("map") == "atomic")
    }
}

fn field(line: &'static str) -> Field {
    let (name, of, has) = Attributes::split(line);
    Field {
        name: name.into(),
        of: expression(of, has),
        default: serde_json::from_str(has.text("default")).ok(),
        pointer: has.flag("pointer"),
        always: has.flag("always"),
        omit_zero: has.flag("omitzero"),
        proto: has
            .list("proto")
            .filter_map(|number| number.parse().ok())
            .collect(),
        attributes: has,
    }
}

fn expression(text: &'static str, has: Attributes) -> Type {
    let (head, inner) = text.split_once('/').unwrap_or((text, ""));
    let (shape, go_name) = head.split_once(':').unwrap_or((head, ""));
    let inner = || expression(inner, Attributes::default());
    let scalar = match shape {
        "list" => {
            let list_type = match has.text("list") {
                "set" => ListType::Set,
                "map" => ListType::Keyed(has.list("keys").map(str::to_owned).collect()),
                _ => ListType::Atomic,
            };
            return Type::List(Box::new(List {
                item: inner(),
                list_type,
                go_name,
            }));
        }
        "map" => {
            let map = Object::new(Vec::new(), Some(inner()), has.text("map") == "atomic");
            return Type::Object(Box::new(Object { go_name, ..map }));
        }
        "interface" => return Type::Deduced,
        "bool" => Scalar::Bool,
        "int32" => Scalar::Int32,
        "int64" => Scalar::Int64,
        "float64" => Scalar::Float,
        "string" => Scalar::String,
        "bytes" => Scalar::Bytes,
        "time" => Scalar::Time,
        "micro-time" => Scalar::MicroTime,
        "quantity" => Scalar::Quantity,
        "int-or-string" => Scalar::IntOrString,
        "fields" => Scalar::Fields,
        "raw" => Scalar::Raw,
        "json" => Scalar::Json,
        "schema-or-schemas" => Scalar::SchemaOrSchemas,
        "schema-or-bool" => Scalar::SchemaOrBool,
        "schema-or-strings" => Scalar::SchemaOrStrings,
        _ => {
            let target =
                named(&shape[1..]).unwrap_or_else(|| panic!("types.txt has no type {shape}"));
            // A field can override how its struct merges.
            return match (has.text("map"), &target.reference) {
                ("", Type::Named(index)) => Type::Named(*index),
                (list_type, _) => Type::Object(Box::new(Object {
                    atomic: list_type == "atomic",
                    overrides: target.name,
                    ..compile(target)
                })),
            };
        }
    };
    Type::Scalar(scalar, go_name)
}
