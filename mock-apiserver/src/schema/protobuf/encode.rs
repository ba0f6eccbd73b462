//! Writing answers, byte for byte as Go's generated code does: fields by number, maps by key, and
//! every field that is no pointer, even if it is zero.

use base64::Engine;
use jiff::Timestamp;
use serde_json::Value;

use super::MAGIC;
use crate::meta::base64::BASE64;
use crate::meta::json::{NULL, items, text};
use crate::schema::types::{Field, Object, Scalar, Type};
use crate::schema::verbatim::Verbatim;
use crate::schema::{encode, go};

const VARINT: u64 = 0;
const FIXED: u64 = 1;
const BYTES: u64 = 2;

/// The JSON of a built-in object, list or status as protobuf, in its envelope.
pub(crate) fn transcode(json: &[u8]) -> Vec<u8> {
    let parsed = str::from_utf8(json).ok().and_then(|text| text.parse().ok());
    let object: Value = parsed.unwrap_or_default();
    let of = encode::type_of(&object);
    let mut writer = Writer {
        bytes: Vec::with_capacity(json.len()),
        verbatim: Verbatim::of(of, &object, json),
    };
    writer.bytes.extend(MAGIC);
    writer.message(1, |writer| {
        writer.string(1, text(&object["apiVersion"]));
        writer.string(2, text(&object["kind"]));
    });
    writer.value(2, of, &object);
    writer.string(3, "");
    writer.string(4, "");
    writer.bytes
}

/// A watch event, after its length.
pub(crate) fn watch_frame(kind: &str, json: &[u8]) -> Vec<u8> {
    let mut writer = Writer::default();
    writer.bytes.extend([0; 4]);
    writer.string(1, kind);
    writer.message(2, |writer| writer.string(1, transcode(json)));
    let length = writer.bytes.len() as u32 - 4;
    writer.bytes[..4].copy_from_slice(&length.to_be_bytes());
    writer.bytes
}

/// A message in the making.
#[derive(Default)]
pub(crate) struct Writer {
    pub bytes: Vec<u8>,
    verbatim: Verbatim,
}

impl Writer {
    fn varint(&mut self, mut number: u64) {
        while number >= 0x80 {
            self.bytes.push(number as u8 | 0x80);
            number >>= 7;
        }
        self.bytes.push(number as u8);
    }

    pub fn integer(&mut self, number: u64, value: i64) {
        self.varint(number << 3 | VARINT);
        self.varint(value as u64);
    }

    pub fn float(&mut self, number: u64, value: f64) {
        self.varint(number << 3 | FIXED);
        self.bytes.extend(value.to_le_bytes());
    }

    pub fn string(&mut self, number: u64, content: impl AsRef<[u8]>) {
        self.varint(number << 3 | BYTES);
        self.varint(content.as_ref().len() as u64);
        self.bytes.extend_from_slice(content.as_ref());
    }

    pub fn message(&mut self, number: u64, write: impl FnOnce(&mut Self)) {
        self.varint(number << 3 | BYTES);
        let start = self.bytes.len();
        write(self);
        let end = self.bytes.len();
        self.varint((end - start) as u64);
        let width = self.bytes.len() - end;
        self.bytes[start..].rotate_right(width);
    }

    fn value(&mut self, number: u64, of: &Type, value: &Value) {
        match (of, of.object()) {
            (Type::Scalar(scalar, _), _) => self.scalar(number, *scalar, value),
            // This list alone is a message of its own.
            (Type::List(list), _) if list.go_name == "v1.Verbs" => {
                self.message(number, |writer| writer.repeated(1, &list.item, value));
            }
            (Type::List(list), _) => self.repeated(number, &list.item, value),
            (
                _,
                Some(Object {
                    values: Some(values),
                    ..
                }),
            ) => {
                for (key, value) in value.as_object().map(go::sorted).unwrap_or_default() {
                    self.message(number, |writer| writer.entry(key, values, value));
                }
            }
            (_, Some(object)) => self.message(number, |writer| {
                writer.fields(&object.fields, object.by_number(), 0, value);
            }),
            _ => {}
        }
    }

    fn repeated(&mut self, number: u64, of: &Type, list: &Value) {
        for item in items(list) {
            self.value(number, of, item);
        }
    }

    fn entry(&mut self, key: &str, of: &Type, value: &Value) {
        self.string(1, key);
        match of {
            Type::List(list) => self.message(2, |writer| writer.repeated(1, &list.item, value)),
            _ => self.value(2, of, value),
        }
    }

    /// Writes the fields at `positions`, which lie `depth` embedded structs deep.
    fn fields(&mut self, all: &[Field], positions: &[usize], depth: usize, holder: &Value) {
        for group in positions.chunk_by(|&a, &b| all[a].proto[depth] == all[b].proto[depth]) {
            let field = &all[group[0]];
            let number = field.proto[depth];
            if field.proto.len() > depth + 1 {
                self.message(number, |writer| {
                    writer.fields(all, group, depth + 1, holder)
                });
                continue;
            }
            let value = holder.get(&*field.name).unwrap_or(&NULL);
            if !(field.pointer && value.is_null()) {
                self.value(number, &field.of, value);
            }
        }
    }

    fn scalar(&mut self, number: u64, scalar: Scalar, value: &Value) {
        match scalar {
            Scalar::Bool => self.integer(number, (*value == true).into()),
            Scalar::Int32 | Scalar::Int64 => self.integer(number, value.as_i64().unwrap_or(0)),
            Scalar::Float => self.float(number, value.as_f64().unwrap_or(0.0)),
            Scalar::String => self.string(number, text(value)),
            Scalar::Bytes if value.is_null() => {}
            Scalar::Bytes => self.string(number, BASE64.decode(text(value)).unwrap_or_default()),
            _ => self.message(number, |writer| writer.special(scalar, value)),
        }
    }

    /// Writes the fields of a struct that is a scalar in JSON.
    fn special(&mut self, scalar: Scalar, value: &Value) {
        match (scalar, value) {
            (Scalar::Quantity, _) => self.string(1, value.as_str().unwrap_or("0")),
            (Scalar::IntOrString, _) => {
                self.integer(1, value.is_string().into());
                self.integer(2, value.as_i64().unwrap_or(0));
                self.string(3, text(value));
            }
            (_, Value::Null) => {}
            (Scalar::Time | Scalar::MicroTime, _) => {
                let time: Timestamp = text(value).parse().unwrap_or_default();
                self.integer(1, time.as_nanosecond().div_euclid(1_000_000_000) as i64);
                self.integer(2, time.as_nanosecond().rem_euclid(1_000_000_000) as i64);
            }
            (Scalar::Fields | Scalar::Raw | Scalar::Json, _) => match self.verbatim.get(value) {
                Some(text) => self.string(1, String::from(text)),
                None => self.string(1, encode::value(&Type::Scalar(scalar, ""), value)),
            },
            (Scalar::SchemaOrBool, _) => {
                self.integer(1, (*value != false).into());
                if value.is_object() {
                    self.value(2, &encode::JSON_SCHEMA, value);
                }
            }
            (_, Value::Object(_)) => self.value(1, &encode::JSON_SCHEMA, value),
            (Scalar::SchemaOrSchemas, _) => self.repeated(2, &encode::JSON_SCHEMA, value),
            _ => self.repeated(2, &Type::Scalar(Scalar::String, ""), value),
        }
    }
}
