//! One model of fields for decoding, patching and field ownership.

use std::borrow::Cow;
use std::sync::OnceLock;

use serde_json::Value;
use understudy_cel::ListType;

use super::table::{self, Attributes};

pub(crate) enum Type {
    /// A scalar, with the name of its Go type where that is not the plain one.
    Scalar(Scalar, &'static str),
    List(Box<List>),
    /// A struct, a map, or in a custom resource both at once.
    Object(Box<Object>),
    /// A struct of the table, by position.
    Named(usize),
    /// A value of any type: its maps merge by key, and its lists are replaced.
    Deduced,
}

/// What is replaced whole, including the Go structs that write their own JSON.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Scalar {
    Bool,
    Int32,
    Int64,
    Float,
    String,
    Bytes,
    Time,
    MicroTime,
    Quantity,
    IntOrString,
    Fields,
    Raw,
    Json,
    SchemaOrSchemas,
    SchemaOrBool,
    SchemaOrStrings,
}

pub(crate) struct List {
    pub item: Type,
    pub list_type: ListType,
    pub go_name: &'static str,
}

pub(crate) struct Object {
    /// The fields, in Go's order.
    pub fields: Vec<Field>,
    /// The type of keys that are not fields.
    pub values: Option<Type>,
    pub atomic: bool,
    pub go_name: &'static str,
    /// The short name of the struct that this one copies, or empty.
    pub(super) overrides: &'static str,
    /// Positions in `fields`, sorted by name.
    pub(super) by_name: Vec<usize>,
    /// Positions of the fields that Go writes even when they are unset.
    pub(super) written: Vec<usize>,
    pub(super) by_number: OnceLock<Vec<usize>>,
}

pub(crate) struct Field {
    pub name: Cow<'static, str>,
    pub of: Type,
    /// The default that OpenAPI publishes. It completes the key of a list item; built-in kinds are
    /// defaulted by their rules.
    pub default: Option<Value>,
    pub pointer: bool,
    /// Whether Go always writes the field, which then has no `omitempty`.
    pub always: bool,
    pub omit_zero: bool,
    /// The field's protobuf number, after those of the embedded structs that hold it.
    pub proto: Vec<u64>,
    pub attributes: Attributes,
}

/// A struct of the table.
pub(crate) struct Named {
    pub name: &'static str,
    /// The struct's name in OpenAPI.
    pub published: &'static str,
    pub attributes: Attributes,
    pub reference: Type,
    pub(super) body: &'static str,
    pub(super) object: OnceLock<Object>,
}

impl Named {
    pub(crate) fn object(&self) -> &Object {
        self.object.get_or_init(|| table::compile(self))
    }

    /// The struct's name in Go, such as `Pod`.
    pub(crate) fn go_name(&self) -> &'static str {
        self.name.rsplit('.').next().unwrap_or(self.name)
    }

    /// The struct's name with its Go package, such as `v1.Pod`.
    pub(super) fn qualified_name(&self) -> &'static str {
        self.name
            .split_once('.')
            .map_or(self.name, |(_, rest)| rest)
    }
}

impl Type {
    /// A struct of the table that the server's own code relies on.
    pub(crate) fn well_known(name: &str) -> Type {
        match table::named(name).map(|named| &named.reference) {
            Some(Type::Named(index)) => Type::Named(*index),
            _ => panic!("types.txt has no type {name}"),
        }
    }

    pub(crate) fn object_meta() -> Type {
        Type::well_known("meta.v1.ObjectMeta")
    }

    pub(crate) fn json_schema() -> Type {
        Type::well_known("apiextensions.v1.JSONSchemaProps")
    }

    pub(crate) fn object(&self) -> Option<&Object> {
        match self {
            Type::Object(object) => Some(object),
            Type::Named(index) => Some(table::all()[*index].object()),
            _ => None,
        }
    }

    /// The struct of the table that this is, even where a field overrides how it merges.
    pub(crate) fn named(&self) -> Option<&'static Named> {
        match self {
            Type::Named(index) => Some(&table::all()[*index]),
            Type::Object(object) => table::named(object.overrides),
            _ => None,
        }
    }

    pub(crate) fn list(&self) -> Option<&List> {
        match self {
            Type::List(list) => Some(list),
            _ => None,
        }
    }

    /// The type as Go prints it in errors: `[]v1.Container`.
    pub(crate) fn go_name(&self) -> String {
        match (self, self.object()) {
            (Type::Scalar(scalar, ""), _) => scalar.go_name().into(),
            (Type::Scalar(_, name), _) => (*name).into(),
            (Type::List(list), _) if list.go_name.is_empty() => {
                format!("[]{}", list.item.go_name())
            }
            (Type::List(list), _) => list.go_name.into(),
            (
                _,
                Some(Object {
                    go_name: "",
                    values: Some(values),
                    ..
                }),
            ) => format!("map[string]{}", values.go_name()),
            (_, Some(object)) => object.go_name.into(),
            (_, None) => "interface {}".into(),
        }
    }
}

impl Scalar {
    /// The Go type that reads the scalar's JSON.
    pub(crate) fn go_name(self) -> &'static str {
        match self {
            Scalar::Bool => "bool",
            Scalar::Int32 | Scalar::IntOrString => "int32",
            Scalar::Int64 => "int64",
            Scalar::Float => "float64",
            Scalar::Bytes => "[]uint8",
            _ => "string",
        }
    }

    /// Whether the scalar is a struct in Go, which `omitempty` never leaves out.
    fn is_struct(self) -> bool {
        !matches!(
            self,
            Scalar::Bool
                | Scalar::Int32
                | Scalar::Int64
                | Scalar::Float
                | Scalar::String
                | Scalar::Bytes
        )
    }
}

impl Object {
    pub(crate) fn new(fields: Vec<Field>, values: Option<Type>, atomic: bool) -> Object {
        let mut by_name: Vec<usize> = (0..fields.len()).collect();
        by_name.sort_by_key(|&index| fields[index].search_key());
        let written = (0..fields.len())
            .filter(|&index| fields[index].is_written_when_unset())
            .collect();
        Object {
            fields,
            values,
            atomic,
            go_name: "",
            overrides: "",
            by_name,
            written,
            by_number: OnceLock::new(),
        }
    }

    /// Positions of the fields that protobuf has, sorted by their numbers.
    pub(super) fn by_number(&self) -> &[usize] {
        self.by_number.get_or_init(|| {
            let numbers = |index: &usize| &self.fields[*index].proto;
            let mut positions = Vec::from_iter(0..self.fields.len());
            positions.retain(|index| !numbers(index).is_empty());
            positions.sort_by_key(numbers);
            positions
        })
    }

    pub(crate) fn field(&self, name: &str) -> Option<&Field> {
        self.position(name).map(|index| &self.fields[index])
    }

    /// The index of a field in `fields`.
    pub(super) fn position(&self, name: &str) -> Option<usize> {
        let found = self
            .by_name
            .binary_search_by_key(&(name.len(), name), |&index| {
                self.fields[index].search_key()
            });
        found.ok().map(|position| self.by_name[position])
    }

    /// The type of a field or of a map's value.
    pub(crate) fn child(&self, name: &str) -> Option<&Type> {
        self.field(name)
            .map(|field| &field.of)
            .or(self.values.as_ref())
    }
}

impl Field {
    /// The key by which fields are searched. The length comes first, since that settles most
    /// comparisons without reading the name.
    fn search_key(&self) -> (usize, &str) {
        (self.name.len(), &self.name)
    }

    /// A field of a custom resource.
    pub(crate) fn custom(name: &str, of: Type, default: Option<Value>) -> Field {
        let name = name.to_owned().into();
        let attributes = Attributes::default();
        Field {
            name,
            of,
            default,
            pointer: true,
            always: false,
            omit_zero: false,
            proto: Vec::new(),
            attributes,
        }
    }

    pub(super) fn is_written_when_unset(&self) -> bool {
        let is_struct = match &self.of {
            Type::Scalar(scalar, _) => scalar.is_struct(),
            Type::Object(object) => object.values.is_none(),
            Type::Named(_) => true,
            Type::List(_) | Type::Deduced => false,
        };
        self.always || (is_struct && !self.pointer && !self.omit_zero)
    }
}
