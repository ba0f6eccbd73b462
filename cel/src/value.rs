//! Values, their equality and their order.

use std::cmp::Ordering;
use std::fmt;
use std::sync::Arc;

use base64::Engine;
use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use crate::opaque::Opaque;
use crate::scalars::base64::BASE64;

const TYPES: [&str; 11] = [
    "bool",
    "int",
    "uint",
    "double",
    "string",
    "bytes",
    "list",
    "map",
    "null_type",
    "type",
    "optional_type",
];

/// A CEL value. Clones share their data.
#[derive(Clone)]
#[expect(missing_docs, reason = "the variants are CEL's types")]
pub enum Val {
    Null,
    Bool(bool),
    Int(i64),
    Uint(u64),
    Double(f64),
    String(Arc<str>),
    Bytes(Arc<[u8]>),
    List(Arc<List>),
    Map(Arc<Map>),
    Timestamp(Timestamp),
    Duration(SignedDuration),
    Type(Arc<str>),
    Optional(Option<Arc<Val>>),
    /// A quantity, URL or other value of Kubernetes' libraries.
    Opaque(Arc<Opaque>),
}

/// A list's `x-kubernetes-list-type`, which says when two of its items are the same one.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum ListType {
    /// Items are known by their position.
    #[default]
    Atomic,
    /// Items are known by their value.
    Set,
    /// Items are known by the values of these fields.
    Keyed(Vec<String>),
}

/// The items of a [`Val::List`].
pub struct List {
    /// The items, in order.
    pub items: Vec<Val>,
    /// How the items are told apart. Sets and keyed lists of a custom resource compare without
    /// regard to order.
    pub(super) list_type: ListType,
    weight: u64,
}

/// The entries of a [`Val::Map`].
pub struct Map {
    /// The entries, sorted by key.
    pub(super) entries: Vec<(Val, Val)>,
    weight: u64,
}

impl Val {
    /// A list.
    pub fn list(items: impl IntoIterator<Item = Val>) -> Val {
        Val::typed_list(items.into_iter().collect(), ListType::Atomic)
    }

    /// A list that compares and concatenates as its `x-kubernetes-list-type` says.
    pub fn typed_list(items: Vec<Val>, list_type: ListType) -> Val {
        let weight = items.iter().map(Val::weight).fold(1, u64::saturating_add);
        Val::List(Arc::new(List {
            items,
            list_type,
            weight,
        }))
    }

    /// A map. Of a repeated key, it keeps the first value.
    pub fn map(entries: impl IntoIterator<Item = (Val, Val)>) -> Val {
        let mut entries: Vec<_> = entries.into_iter().collect();
        entries.sort_by(|(a, _), (b, _)| key_order(a, b));
        entries.dedup_by(|(a, _), (b, _)| a == b);
        let weight = entries
            .iter()
            .map(|(_, value)| value.weight())
            .fold(1, u64::saturating_add);
        Val::Map(Arc::new(Map { entries, weight }))
    }

    /// An optional, which holds `value` or is empty.
    pub fn optional(value: Option<Val>) -> Val {
        Val::Optional(value.map(Arc::new))
    }

    pub(super) fn type_named(name: &str) -> Option<Val> {
        (TYPES.contains(&name)
            || matches!(
                name,
                "google.protobuf.Duration" | "google.protobuf.Timestamp"
            ))
        .then(|| Val::Type(name.into()))
    }

    /// The value of a boolean.
    pub fn as_bool(&self) -> Option<bool> {
        if let Val::Bool(flag) = self {
            Some(*flag)
        } else {
            None
        }
    }

    /// The text of a string.
    pub fn as_str(&self) -> Option<&str> {
        if let Val::String(text) = self {
            Some(text)
        } else {
            None
        }
    }

    /// A field, or the value of a string key.
    pub fn get(&self, name: &str) -> Option<&Val> {
        let Val::Map(map) = self else { return None };
        let found = map
            .entries
            .binary_search_by(|(key, _)| key.as_str().map_or(Ordering::Less, |key| key.cmp(name)));
        found.ok().map(|index| &map.entries[index].1)
    }

    /// The name of the value's type, as `type()` gives it.
    pub fn type_name(&self) -> &str {
        if let Val::Opaque(opaque) = self {
            opaque.type_name()
        } else {
            self.plain_type_name()
        }
    }

    pub(super) fn plain_type_name(&self) -> &'static str {
        match self {
            Val::Null => "null_type",
            Val::Bool(_) => "bool",
            Val::Int(_) => "int",
            Val::Uint(_) => "uint",
            Val::Double(_) => "double",
            Val::String(_) => "string",
            Val::Bytes(_) => "bytes",
            Val::List(_) => "list",
            Val::Map(_) => "map",
            Val::Timestamp(_) => "google.protobuf.Timestamp",
            Val::Duration(_) => "google.protobuf.Duration",
            Val::Type(_) => "type",
            Val::Optional(_) => "optional_type",
            Val::Opaque(_) => "dyn",
        }
    }

    /// The value as JSON. Bytes become base64, times RFC 3339, durations seconds (`90s`), and an
    /// empty optional null.
    pub fn to_json(&self) -> Value {
        match self {
            Val::Null | Val::Optional(None) => Value::Null,
            Val::Bool(flag) => (*flag).into(),
            Val::Int(number) => (*number).into(),
            Val::Uint(number) => (*number).into(),
            Val::Double(number) => (*number).into(),
            Val::Bytes(bytes) => BASE64.encode(bytes).into(),
            Val::List(list) => list.items.iter().map(Val::to_json).collect(),
            Val::Map(map) => map
                .entries
                .iter()
                .map(|(key, value)| (key.to_string(), value.to_json()))
                .collect(),
            Val::Optional(Some(value)) => value.to_json(),
            _ => self.to_string().into(),
        }
    }

    /// Why the value, or a part of it, cannot be used.
    pub(super) fn unreadable(&self) -> Option<&str> {
        match self {
            Val::Opaque(opaque) => match &**opaque {
                Opaque::Unreadable(why) => Some(why),
                _ => None,
            },
            Val::List(list) => list.items.iter().find_map(Val::unreadable),
            Val::Map(map) => map.entries.iter().find_map(|(_, value)| value.unreadable()),
            Val::Optional(value) => value.as_ref()?.unreadable(),
            _ => None,
        }
    }

    /// Roughly the work of visiting the whole value. Shared parts count each time.
    pub(super) fn weight(&self) -> u64 {
        match self {
            Val::String(text) => 1 + text.len() as u64 / 64,
            Val::Bytes(bytes) => 1 + bytes.len() as u64 / 64,
            Val::List(list) => list.weight,
            Val::Map(map) => map.weight,
            Val::Optional(Some(value)) => value.weight(),
            _ => 1,
        }
    }

    /// The number of bytes, items or entries, to which CEL's costs are proportional.
    pub(super) fn length(&self) -> u64 {
        (match self {
            Val::String(text) => text.len(),
            Val::Bytes(bytes) => bytes.len(),
            Val::List(list) => list.items.len(),
            Val::Map(map) => map.entries.len(),
            _ => 1,
        }) as u64
    }

    pub(super) fn integer(&self) -> Option<i128> {
        match self {
            Val::Int(number) => Some((*number).into()),
            Val::Uint(number) => Some((*number).into()),
            _ => None,
        }
    }

    /// The order of two values. `None` if `<` cannot compare them.
    pub(super) fn order(&self, other: &Val) -> Option<Ordering> {
        match (self, other) {
            (Val::Bool(a), Val::Bool(b)) => Some(a.cmp(b)),
            (Val::String(a), Val::String(b)) => Some(a.cmp(b)),
            (Val::Bytes(a), Val::Bytes(b)) => Some(a.cmp(b)),
            (Val::Timestamp(a), Val::Timestamp(b)) => Some(a.cmp(b)),
            (Val::Duration(a), Val::Duration(b)) => Some(a.cmp(b)),
            (Val::Double(a), Val::Double(b)) => a.partial_cmp(b),
            (Val::Double(a), b) => a.partial_cmp(&(b.integer()? as f64)),
            (a, Val::Double(b)) => (a.integer()? as f64).partial_cmp(b),
            (a, b) => Some(a.integer()?.cmp(&b.integer()?)),
        }
    }
}

/// The order of a map's keys: booleans, then numbers, then strings.
fn key_order(a: &Val, b: &Val) -> Ordering {
    let rank = |key: &Val| (key.as_str().is_some(), key.as_bool().is_none());
    rank(a)
        .cmp(&rank(b))
        .then_with(|| a.order(b).unwrap_or(Ordering::Less))
}

impl Map {
    pub(super) fn get(&self, key: &Val) -> Option<&Val> {
        self.entries
            .binary_search_by(|(other, _)| key_order(other, key))
            .ok()
            .map(|index| &self.entries[index].1)
    }
}

impl List {
    /// A text that is equal for the items that a set or keyed list holds to be the same one.
    pub(super) fn identity(&self, item: &Val) -> String {
        match &self.list_type {
            ListType::Keyed(keys) => keys
                .iter()
                .map(|key| format!("{:?},", item.get(key)))
                .collect(),
            _ => format!("{item:?}"),
        }
    }

    fn equals(&self, other: &List) -> bool {
        let sorted = |list: &List| {
            let mut items = list.items.clone();
            items.sort_by_cached_key(|item| self.identity(item));
            items
        };
        self.items == other.items
            || (self.list_type != ListType::Atomic && sorted(self) == sorted(other))
    }
}

impl PartialEq for Val {
    fn eq(&self, other: &Val) -> bool {
        match (self, other) {
            (Val::Null, Val::Null) => true,
            (Val::List(a), Val::List(b)) => a.equals(b),
            (Val::Map(a), Val::Map(b)) => a.entries == b.entries,
            (Val::Type(a), Val::Type(b)) => a == b,
            (Val::Optional(a), Val::Optional(b)) => a == b,
            (Val::Opaque(a), Val::Opaque(b)) => a == b,
            _ => self.order(other) == Some(Ordering::Equal),
        }
    }
}

impl From<&Value> for Val {
    fn from(value: &Value) -> Val {
        match value {
            Value::Null => Val::Null,
            Value::Bool(flag) => Val::Bool(*flag),
            Value::Number(number) => number.as_i64().map_or_else(
                || Val::Double(number.as_f64().unwrap_or_default()),
                Val::Int,
            ),
            Value::String(text) => text.as_str().into(),
            Value::Array(items) => Val::list(items.iter().map(Val::from)),
            Value::Object(map) => Val::map(
                map.iter()
                    .map(|(key, value)| (key.as_str().into(), value.into())),
            ),
        }
    }
}

impl From<&str> for Val {
    fn from(text: &str) -> Val {
        Val::String(text.into())
    }
}

impl From<String> for Val {
    fn from(text: String) -> Val {
        Val::String(text.into())
    }
}

impl From<Opaque> for Val {
    fn from(opaque: Opaque) -> Val {
        Val::Opaque(Arc::new(opaque))
    }
}

impl From<bool> for Val {
    fn from(flag: bool) -> Val {
        Val::Bool(flag)
    }
}

impl From<Timestamp> for Val {
    fn from(time: Timestamp) -> Val {
        Val::Timestamp(time)
    }
}

/// Writes a value as `string()` converts it, and lists and maps as JSON.
impl fmt::Display for Val {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Val::String(text) | Val::Type(text) => f.write_str(text),
            Val::Double(number) => f.write_str(&crate::scalars::go::float_within(*number, 6)),
            Val::Bytes(bytes) => f.write_str(&String::from_utf8_lossy(bytes)),
            Val::Timestamp(time) => write!(f, "{time}"),
            Val::Duration(duration) => write!(f, "{}s", duration.as_secs_f64()),
            Val::Opaque(opaque) => write!(f, "{opaque}"),
            _ => write!(f, "{}", self.to_json()),
        }
    }
}

impl fmt::Debug for Val {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.to_json())
    }
}
