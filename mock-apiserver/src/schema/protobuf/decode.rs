//! Reading request bodies.

use base64::Engine;
use serde_json::{Map, Value, json};

use super::MAGIC;
use crate::meta::base64::BASE64;
use crate::schema::typed::zero;
use crate::schema::types::{List, Object, Scalar, Type};
use crate::schema::{Document, MAX_DEPTH, go, table};

const CUT_SHORT: &str = "unexpected EOF";
const TOO_DEEP: &str = "proto: exceeded max depth";

type Read<T = ()> = Result<T, String>;

/// Reads the kind that the envelope names, or `expected` if the table has no such kind.
pub(in crate::schema) fn decode(expected: &Type, body: &[u8]) -> Read<Value> {
    let envelope = match body.strip_prefix(MAGIC) {
        _ if body.is_empty() => return Err("empty data".into()),
        Some([]) => return Err("empty body".into()),
        Some(envelope) => Message(envelope),
        None => {
            return Err("provided data does not appear to be a protobuf message, expected prefix [107 56 115 0]".into());
        }
    };
    let type_meta = envelope.get(1)?.message()?;
    let api_version = type_meta.get(1)?.text()?;
    let kind = type_meta.get(2)?.text()?;
    let of = table::kind(&api_version, &kind).map_or(expected, |named| &named.reference);
    let mut object = Value::Null;
    merge(&mut object, of, envelope.get(2)?, 0)?;
    if go::height(&object) > MAX_DEPTH {
        return Err(TOO_DEEP.into());
    }
    object["apiVersion"] = api_version.into();
    object["kind"] = kind.into();
    Ok(object)
}

/// The fields of a body, at any depth, that look like JSON.
pub(in crate::schema) fn json_parts(body: &[u8]) -> Vec<String> {
    let mut parts = Vec::new();
    let mut unread = Vec::from_iter(body.strip_prefix(MAGIC));
    while let Some(bytes) = unread.pop() {
        match str::from_utf8(bytes) {
            Ok(text) if text.starts_with(['{', '[']) => parts.push(text.to_owned()),
            _ => {
                let fields = Message(bytes).map_while(Result::ok);
                unread.extend(fields.filter_map(|(_, wire)| Some(wire.message().ok()?.0)));
            }
        }
    }
    parts
}

/// Adds one occurrence of a field to what earlier ones left in `slot`.
fn merge(slot: &mut Value, of: &Type, wire: Wire<'_>, depth: usize) -> Read {
    if depth > MAX_DEPTH {
        return Err(TOO_DEEP.into());
    }
    match (of, of.object()) {
        (Type::Scalar(scalar, _), _) => *slot = self::scalar(*scalar, wire, depth)?,
        (Type::List(list), _) => append(slot, list, wire, depth + 1)?,
        (
            _,
            Some(Object {
                values: Some(values),
                ..
            }),
        ) => {
            let entry = wire.message()?;
            slot[entry.get(1)?.text()?] = map_value(values, entry.get(2)?, depth + 1)?;
        }
        (_, Some(object)) => {
            if slot.is_null() {
                *slot = Value::Object(Map::new());
            }
            fields(slot, object, &[], wire.message()?, depth + 1)?;
        }
        _ => {}
    }
    Ok(())
}

/// Reads the fields of a message. `within` numbers the embedded structs that lead to `message`.
/// JSON has their fields inline.
fn fields(
    slot: &mut Value,
    object: &Object,
    within: &[u64],
    message: Message<'_>,
    depth: usize,
) -> Read {
    for found in message {
        let (number, wire) = found?;
        let here = |numbers: &[u64]| {
            numbers.strip_prefix(within).and_then(<[u64]>::first) == Some(&number)
        };
        match object.fields.iter().find(|field| here(&field.proto)) {
            Some(field) if field.proto.len() == within.len() + 1 => {
                merge(&mut slot[&*field.name], &field.of, wire, depth)?
            }
            Some(field) => fields(
                slot,
                object,
                &field.proto[..=within.len()],
                wire.message()?,
                depth,
            )?,
            None => {}
        }
    }
    Ok(())
}

fn append(slot: &mut Value, list: &List, wire: Wire<'_>, depth: usize) -> Read {
    let mut items = if let Value::Array(items) = slot.take() {
        items
    } else {
        Vec::new()
    };
    match (&list.item, wire) {
        (Type::Scalar(number @ (Scalar::Int32 | Scalar::Int64), _), Wire::Bytes(packed)) => {
            let mut packed = Message(packed);
            while !packed.0.is_empty() {
                items.push(scalar(*number, Wire::Varint(packed.varint()?), depth)?);
            }
        }
        (of, _) => items.push(single(of, wire, depth)?),
    }
    *slot = items.into();
    Ok(())
}

fn single(of: &Type, wire: Wire<'_>, depth: usize) -> Read<Value> {
    let mut value = Value::Null;
    merge(&mut value, of, wire, depth)?;
    Ok(value)
}

/// Reads the value of a map's entry. A map cannot hold a list, so it holds a message whose first
/// field is one.
fn map_value(of: &Type, wire: Wire<'_>, depth: usize) -> Read<Value> {
    match of {
        Type::List(list) => wire.message()?.repeated(1, &list.item, depth + 1),
        _ => single(of, wire, depth),
    }
}

fn scalar(scalar: Scalar, wire: Wire<'_>, depth: usize) -> Read<Value> {
    let part = |number| wire.message()?.get(number);
    let schema = |wire| single(&Type::json_schema(), wire, depth + 1);
    Ok(match scalar {
        Scalar::Bool => (wire.integer()? != 0).into(),
        Scalar::Int32 => (wire.integer()? as i32).into(),
        Scalar::Int64 => wire.integer()?.into(),
        Scalar::Float => wire.float()?.into(),
        Scalar::String => wire.text()?.into(),
        Scalar::Bytes => BASE64.encode(wire.message()?.0).into(),
        Scalar::Time | Scalar::MicroTime if wire.message()?.0.is_empty() => Value::Null,
        Scalar::Time | Scalar::MicroTime => {
            let time = jiff::Timestamp::new(part(1)?.integer()?, part(2)?.integer()? as i32);
            json!(format!("{:.6}", time.map_err(|error| error.to_string())?))
        }
        Scalar::Quantity if matches!(part(1)?, Wire::Absent) => zero(&Type::Scalar(scalar, "")),
        Scalar::Quantity => part(1)?.text()?.into(),
        Scalar::IntOrString if part(1)?.integer()? == 1 => part(3)?.text()?.into(),
        Scalar::IntOrString => (part(2)?.integer()? as i32).into(),
        Scalar::Fields | Scalar::Raw | Scalar::Json => match part(1)?.message()?.0 {
            [] => Value::Null,
            text => Document::parse(text)?.value,
        },
        Scalar::SchemaOrBool if matches!(part(2)?, Wire::Absent) => {
            (part(1)?.integer()? != 0).into()
        }
        Scalar::SchemaOrBool => schema(part(2)?)?,
        Scalar::SchemaOrSchemas | Scalar::SchemaOrStrings if !matches!(part(1)?, Wire::Absent) => {
            schema(part(1)?)?
        }
        Scalar::SchemaOrSchemas => wire
            .message()?
            .repeated(2, &Type::json_schema(), depth + 1)?,
        Scalar::SchemaOrStrings => {
            wire.message()?
                .repeated(2, &Type::Scalar(Scalar::String, ""), depth + 1)?
        }
    })
}

/// One field's value.
#[derive(Clone, Copy)]
enum Wire<'a> {
    /// A field that the message lacks, which reads as the zero of any type.
    Absent,
    Varint(u64),
    Fixed(&'a [u8]),
    Bytes(&'a [u8]),
}

impl<'a> Wire<'a> {
    fn mismatch<T>(self) -> Read<T> {
        let code = match self {
            Wire::Absent | Wire::Varint(_) => 0,
            Wire::Fixed([_, _, _, _]) => 5,
            Wire::Fixed(_) => 1,
            Wire::Bytes(_) => 2,
        };
        Err(format!("proto: wrong wireType = {code}"))
    }

    fn integer(self) -> Read<i64> {
        match self {
            Wire::Absent => Ok(0),
            Wire::Varint(number) => Ok(number as i64),
            _ => self.mismatch(),
        }
    }

    fn float(self) -> Read<f64> {
        match self {
            Wire::Fixed(bytes) => bytes
                .try_into()
                .map(f64::from_le_bytes)
                .or_else(|_| self.mismatch()),
            _ => self.mismatch(),
        }
    }

    fn message(self) -> Read<Message<'a>> {
        match self {
            Wire::Absent => Ok(Message(&[])),
            Wire::Bytes(bytes) => Ok(Message(bytes)),
            _ => self.mismatch(),
        }
    }

    fn text(self) -> Read<String> {
        Ok(String::from_utf8_lossy(self.message()?.0).into_owned())
    }
}

/// The unread fields of a message. Callers stop at the first error.
#[derive(Clone, Copy)]
struct Message<'a>(&'a [u8]);

impl<'a> Message<'a> {
    fn get(mut self, wanted: u64) -> Read<Wire<'a>> {
        self.try_fold(Wire::Absent, |last, found| {
            found.map(|(number, wire)| if number == wanted { wire } else { last })
        })
    }

    fn repeated(self, wanted: u64, of: &Type, depth: usize) -> Read<Value> {
        let matching =
            self.filter(|found| !found.as_ref().is_ok_and(|(number, _)| *number != wanted));
        matching
            .map(|found| single(of, found?.1, depth))
            .collect::<Read<Vec<_>>>()
            .map(Value::from)
    }

    fn varint(&mut self) -> Read<u64> {
        let mut number = 0;
        for shift in (0..64).step_by(7) {
            let byte = self.bytes(1)?[0];
            number |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok(number);
            }
        }
        Err("proto: integer overflow".into())
    }

    fn bytes(&mut self, length: u64) -> Read<&'a [u8]> {
        let length = usize::try_from(length).map_err(|_| CUT_SHORT)?;
        Ok(self.0.split_off(..length).ok_or(CUT_SHORT)?)
    }

    fn field(&mut self) -> Read<(u64, Wire<'a>)> {
        let tag = self.varint()?;
        let wire = match tag & 7 {
            code if tag >> 3 == 0 => {
                return Err(format!("proto: illegal tag 0 (wire type {code})"));
            }
            0 => Wire::Varint(self.varint()?),
            1 => Wire::Fixed(self.bytes(8)?),
            2 => Wire::Bytes(self.varint().and_then(|length| self.bytes(length))?),
            5 => Wire::Fixed(self.bytes(4)?),
            code => return Err(format!("proto: illegal wireType {code}")),
        };
        Ok((tag >> 3, wire))
    }
}

impl<'a> Iterator for Message<'a> {
    type Item = Read<(u64, Wire<'a>)>;

    fn next(&mut self) -> Option<Self::Item> {
        (!self.0.is_empty()).then(|| self.field())
    }
}
