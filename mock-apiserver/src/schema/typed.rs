//! A round trip through Go's types, done in place: what a built-in object looks like once stored.
//!
//! Follows `sigs.k8s.io/json/internal/golang/encoding/json/decode.go` and
//! `k8s.io/apimachinery/pkg/runtime/converter.go`.

use base64::Engine;
use serde_json::{Map, Value};

use super::document::{Document, MAX_STRICT_ERRORS, strict_message};
use super::path::{FieldPath, Segment};
use super::types::{Field, Object, Scalar, Type};
use super::{Emptied, UnknownField, go};
use crate::meta::base64::{BASE64, decode_base64};
use crate::meta::{quantity, time};

/// Reads one value, and keeps what was wrong with it.
#[derive(Default)]
pub(crate) struct Decoder {
    pub unknown: Vec<UnknownField>,
    pub emptied: Emptied,
    problems: Vec<Problem>,
    /// Whether to act as Go's converter from generic maps, which patches use. It is laxer about
    /// numbers and has other errors.
    unstructured: bool,
    suggesting: bool,
}

struct Problem {
    path: Vec<Segment>,
    fault: Fault,
    /// The struct that Go names in the error, as in `ServicePort.spec.ports.port`. It is filled in
    /// on the way out.
    holder: Option<&'static str>,
    fields: Vec<String>,
}

enum Fault {
    /// What was found, and the Go type that was wanted.
    Type(&'static str, String),
    /// A number that does not fit the Go type.
    Number(String, String),
    /// An error that Go notes before it reads on.
    Noted(String),
    /// A type's own parser failed, which hides every other problem.
    Fatal(String),
}

impl Decoder {
    pub(crate) fn json() -> Decoder {
        Decoder::default()
    }

    pub(crate) fn unstructured() -> Decoder {
        Decoder {
            unstructured: true,
            ..Decoder::default()
        }
    }

    /// A decoder that lists the known names beside each unknown one.
    pub(crate) fn suggesting(self) -> Decoder {
        Decoder {
            suggesting: true,
            ..self
        }
    }

    pub(crate) fn run(mut self, of: &Type, value: &mut Value) -> Decoder {
        self.value(of, value, &FieldPath::Root);
        self
    }

    /// The strict errors, or the error that Go would return, both by their order in the document.
    pub(crate) fn verdict(self, document: &Document) -> Result<Vec<String>, String> {
        let unknown = || self.unknown.iter().map(|field| &field.path);
        if self.problems.is_empty() && self.unknown.is_empty() && document.duplicates.is_empty() {
            return Ok(Vec::new());
        }
        let spans = document.locate(
            unknown()
                .chain(&document.duplicates)
                .chain(self.problems.iter().map(|p| &p.path)),
        );
        let start = |path: &Vec<Segment>| (spans.get(path).map(|span| span.start), path.clone());
        let first = self
            .problems
            .iter()
            .min_by_key(|p| (!matches!(p.fault, Fault::Fatal(_)), start(&p.path)));
        if let Some(problem) = first {
            return Err(problem.message(
                spans
                    .get(&problem.path)
                    .and_then(|span| document.excerpt(span)),
            ));
        }
        let read = document
            .duplicates
            .iter()
            .filter(|path| !unknown().any(|skipped| path.starts_with(skipped)));
        let mut strict: Vec<_> = unknown()
            .map(|path| ("unknown", path))
            .chain(read.map(|path| ("duplicate", path)))
            .collect();
        strict.sort_by_cached_key(|(_, path)| start(path));
        Ok(strict
            .into_iter()
            .take(MAX_STRICT_ERRORS)
            .map(|(adjective, path)| strict_message(adjective, path))
            .collect())
    }

    fn value(&mut self, of: &Type, value: &mut Value, trail: &FieldPath) {
        if value.is_null() {
            *value = zero(of);
            return;
        }
        let fault = match (of, of.object(), &mut *value) {
            (Type::Deduced, ..) => return,
            (Type::Scalar(scalar, _), ..) => match self.scalar(*scalar, of, value) {
                Ok(()) => return,
                Err(fault) => fault,
            },
            (Type::List(list), _, Value::Array(items)) => {
                for (index, item) in items.iter_mut().enumerate() {
                    self.value(&list.item, item, &FieldPath::Index(trail, index));
                }
                return;
            }
            (
                _,
                Some(Object {
                    values: Some(values),
                    ..
                }),
                Value::Object(map),
            ) => {
                for (key, entry) in map {
                    self.value(values, entry, &FieldPath::Key(trail, key));
                }
                return;
            }
            (_, Some(object), Value::Object(map)) => return self.structure(object, map, trail),
            _ => self.mismatch(of, value),
        };
        if self.problems.len() < MAX_STRICT_ERRORS {
            self.problems.push(Problem {
                path: trail.segments(),
                fault,
                holder: None,
                fields: Vec::new(),
            });
        }
    }

    fn structure(&mut self, object: &Object, map: &mut Map<String, Value>, trail: &FieldPath) {
        map.retain(|name, value| {
            let trail = FieldPath::Field(trail, name);
            let Some(field) = object.field(name) else {
                self.note_unknown(object, &trail);
                return false;
            };
            if value.is_null() {
                return false;
            }
            let before = self.problems.len();
            self.value(&field.of, value, &trail);
            for problem in &mut self.problems[before..] {
                problem.within(object, field);
            }
            let is_dropped = is_unset(field, value);
            if is_dropped && (value.is_array() || value.is_object()) {
                self.emptied.add(&trail, value.take());
            }
            !is_dropped
        });
        fill(object, map);
    }

    fn note_unknown(&mut self, object: &Object, trail: &FieldPath) {
        if self.suggesting || self.unknown.len() < MAX_STRICT_ERRORS {
            let names = object
                .fields
                .iter()
                .filter(|_| self.suggesting)
                .map(|field| field.name.to_string());
            self.unknown.push(UnknownField {
                path: trail.segments(),
                known: names.collect(),
            });
        }
    }

    fn scalar(&self, scalar: Scalar, of: &Type, value: &mut Value) -> Result<(), Fault> {
        match (scalar, &mut *value) {
            (Scalar::Bool, Value::Bool(_))
            | (Scalar::String | Scalar::IntOrString, Value::String(_)) => {}
            (Scalar::Int32 | Scalar::Int64 | Scalar::IntOrString, Value::Number(number)) => {
                let lenient = self.unstructured || scalar == Scalar::Int64;
                let whole = number
                    .as_f64()
                    .filter(|float| self.unstructured && float.fract() == 0.0);
                match number.as_i64().or(whole.map(|float| float as i64)) {
                    Some(integer) if scalar == Scalar::Int64 || i32::try_from(integer).is_ok() => {
                        *value = integer.into()
                    }
                    Some(integer) if lenient && scalar == Scalar::Int32 => {
                        *value = (integer as i32).into()
                    }
                    _ if self.unstructured && scalar != Scalar::IntOrString => {
                        return Err(self.mismatch(of, value));
                    }
                    _ => return Err(Fault::Number(go::plain(value), of.go_name())),
                }
            }
            (Scalar::Float, Value::Number(_))
            | (Scalar::Fields | Scalar::Raw | Scalar::Json, _) => go::normalize_numbers(value),
            (Scalar::Bytes, Value::String(text)) => match decode_base64(text) {
                Ok(bytes) => *text = BASE64.encode(bytes),
                Err(error) if self.unstructured => {
                    return Err(Fault::Noted(format!("error decoding from json: {error}")));
                }
                Err(error) => return Err(Fault::Noted(error)),
            },
            (Scalar::Bytes, Value::Array(items)) => {
                let byte =
                    |item: &Value| item.as_u64().and_then(|number| u8::try_from(number).ok());
                let bytes = items.iter().map(|item| {
                    byte(item).ok_or_else(|| Fault::Type(go::json_name(item), "uint8".into()))
                });
                *value = BASE64.encode(bytes.collect::<Result<Vec<_>, _>>()?).into();
            }
            (Scalar::Time | Scalar::MicroTime, Value::String(text)) => {
                *value = time::canonical(text, scalar == Scalar::MicroTime)
                    .map_err(Fault::Fatal)?
                    .into();
            }
            (Scalar::Quantity, _) => {
                let canonical = match &*value {
                    Value::String(text) => quantity::canonical(text.trim()),
                    other => quantity::canonical(&other.to_string()),
                };
                *value = canonical
                    .map_err(|error| Fault::Fatal(error.to_string()))?
                    .into();
            }
            (Scalar::SchemaOrSchemas | Scalar::SchemaOrBool | Scalar::SchemaOrStrings, _) => {
                return nested_schema(scalar, value);
            }
            _ => return Err(self.mismatch(of, value)),
        }
        Ok(())
    }

    fn mismatch(&self, of: &Type, found: &Value) -> Fault {
        let own_parser = matches!(
            of,
            Type::Scalar(Scalar::Time | Scalar::MicroTime | Scalar::IntOrString, _)
        );
        if !self.unstructured {
            return Fault::Type(go::json_name(found), of.go_name());
        }
        if own_parser {
            let found = go::json_name(found);
            let wanted = of.go_name();
            return Fault::Noted(format!(
                "json: cannot unmarshal {found} into Go value of type {wanted}"
            ));
        }
        let kind = match found {
            Value::Array(_) => "slice",
            Value::Object(_) => "map",
            _ => go::type_name(found),
        };
        Fault::Noted(match (of, kind) {
            (Type::List(_) | Type::Scalar(Scalar::Bytes, _), _) => {
                format!("cannot restore slice from {kind}")
            }
            (Type::Scalar(Scalar::String, _), "int64")
            | (Type::Scalar(Scalar::Int32 | Scalar::Int64, _), "float64") => {
                format!("cannot convert {kind} to {}", of.go_name())
            }
            (Type::Scalar(scalar, _), _) => format!("unrecognized type: {}", scalar.go_name()),
            _ if of.object().is_some_and(|object| object.values.is_some()) => {
                format!("cannot restore map from {kind}")
            }
            _ => format!("cannot restore struct from: {kind}"),
        })
    }
}

impl Problem {
    fn within(&mut self, object: &Object, field: &Field) {
        self.holder
            .get_or_insert(object.go_name.rsplit('.').next().unwrap_or_default());
        self.fields.insert(0, field.name.to_string());
    }

    fn message(&self, literal: Option<&str>) -> String {
        let (found, wanted) = match &self.fault {
            Fault::Noted(message) | Fault::Fatal(message) => return message.clone(),
            Fault::Type(found, wanted) => ((*found).to_owned(), wanted),
            Fault::Number(number, wanted) => {
                (format!("number {}", literal.unwrap_or(number)), wanted)
            }
        };
        let place = self.holder.map_or("value".into(), |holder| {
            format!("struct field {holder}.{}", self.fields.join("."))
        });
        format!("json: cannot unmarshal {found} into Go {place} of type {wanted}")
    }
}

/// Decodes the parts of a CRD's schema that parse themselves, and so report no unknown fields.
fn nested_schema(scalar: Scalar, value: &mut Value) -> Result<(), Fault> {
    let read = |schema: &mut Value| {
        let verdict = Decoder::json()
            .run(&Type::json_schema(), schema)
            .verdict(&Document::default());
        verdict.map(drop).map_err(Fault::Fatal)
    };
    match (scalar, &mut *value) {
        (_, Value::Object(_)) => read(value),
        (Scalar::SchemaOrSchemas, Value::Array(items)) if !items.is_empty() => {
            items.iter_mut().try_for_each(read)
        }
        (Scalar::SchemaOrBool, Value::Bool(_)) | (Scalar::SchemaOrStrings, Value::Array(_)) => {
            Ok(())
        }
        (Scalar::SchemaOrBool, _) => Err(Fault::Fatal("boolean or JSON schema expected".into())),
        _ => {
            *value = Value::Null;
            Ok(())
        }
    }
}

/// Whether Go holds the field's zero value. Storage does not tell an empty list or map from none.
fn is_unset(field: &Field, value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::Array(items) => items.is_empty() && field.of.list().is_some(),
        Value::Object(map) => {
            map.is_empty() && matches!(&field.of, Type::Object(object) if object.values.is_some())
        }
        _ if field.pointer => false,
        Value::String(text)
            if text.is_empty() && matches!(field.of, Type::Scalar(Scalar::Bytes, _)) =>
        {
            true
        }
        _ if field.is_written_when_unset() => false,
        Value::Bool(flag) => !flag,
        Value::Number(number) => number.as_i64() == Some(0),
        Value::String(text) => text.is_empty(),
    }
}

fn fill(object: &Object, map: &mut Map<String, Value>) {
    for field in object.written.iter().map(|&index| &object.fields[index]) {
        if !map.contains_key(&*field.name) {
            let nil = field.pointer || matches!(field.of, Type::Scalar(Scalar::Bytes, _));
            map.insert(
                field.name.to_string(),
                if nil { Value::Null } else { zero(&field.of) },
            );
        }
    }
}

/// The JSON of a type's zero value.
pub(crate) fn zero(of: &Type) -> Value {
    match (of, of.object()) {
        (Type::Scalar(Scalar::Bool, _), _) => false.into(),
        (
            Type::Scalar(Scalar::Int32 | Scalar::Int64 | Scalar::Float | Scalar::IntOrString, _),
            _,
        ) => 0.into(),
        (Type::Scalar(Scalar::String | Scalar::Bytes, _), _) => "".into(),
        (Type::Scalar(Scalar::Quantity, _), _) => "0".into(),
        (_, Some(object)) if object.values.is_none() => {
            let mut map = Map::new();
            fill(object, &mut map);
            Value::Object(map)
        }
        _ => Value::Null,
    }
}
