//! The CEL type of a schema. Where the schema sets no bound, the size of a request does.
//!
//! Follows `k8s.io/apiserver/pkg/cel/common/schemas.go`.

use std::collections::BTreeMap;

use understudy_cel::Type;

use crate::meta::BODY_LIMIT;
use crate::schema::structural::Node;

/// The bytes that a request has for a value, without the brackets or quotes around it.
const ROOM: u64 = BODY_LIMIT as u64 - 2;
const LONGEST_TIME: u64 = 32;

/// The CEL type of a schema. `None` for a value of no declared type, which rules cannot see.
pub(super) fn of(node: &Node, resource: bool) -> Option<Type> {
    let limits = &node.limits;
    let bound = |max: Option<i64>| max.map(|max| max.max(0).unsigned_abs());
    let characters = bound(limits.length.max).map(|length| length.saturating_mul(4));
    let plain = |name| Type::named(name).within(0);
    Some(match (node.kind.as_str(), node.format.as_str()) {
        _ if node.int_or_string => Type::named("dyn").within(characters.unwrap_or(ROOM)),
        ("boolean", _) => plain("bool"),
        ("integer", _) => plain("int"),
        ("number", _) => plain("double"),
        ("string", "byte") => Type::named("bytes").within(bound(limits.length.max).unwrap_or(ROOM)),
        ("string", "duration") => Type::named("duration").within(LONGEST_TIME),
        ("string", "date" | "date-time") => Type::named("timestamp").within(LONGEST_TIME),
        ("string", _) => {
            let longest = limits
                .allowed
                .iter()
                .filter_map(|choice| Some(choice.as_str()?.len() as u64))
                .max();
            Type::named("string").within(characters.or(longest).unwrap_or(ROOM))
        }
        ("array", _) => {
            let item = node.items.as_deref()?;
            let most = bound(limits.items.max).unwrap_or(ROOM / (least_bytes(item) + 1));
            Type::of("list", vec![of(item, item.embedded)?]).within(most)
        }
        ("object", _) if let Some(value) = node.values.as_deref() => {
            let most = bound(limits.properties.max).unwrap_or(ROOM / (least_bytes(value) + 6));
            Type::of("map", vec![plain("string"), of(value, value.embedded)?]).within(most)
        }
        ("object", _) => object(node, resource),
        _ => return None,
    })
}

/// The CEL type of an object. Of a resource's metadata, rules see only the names.
fn object(node: &Node, resource: bool) -> Type {
    let typed =
        |(name, property): (&String, &Node)| Some((name.clone(), of(property, property.embedded)?));
    let mut fields: BTreeMap<String, Type> = node.properties.iter().filter_map(typed).collect();
    let text = |name: &str| (name.to_owned(), Type::named("string").within(ROOM));
    let declares = |node: &Node, names: [&str; 2]| {
        names.iter().all(|name| node.properties.contains_key(*name))
    };
    let is_complete = declares(node, ["apiVersion", "kind"])
        && node
            .properties
            .get("metadata")
            .is_some_and(|metadata| declares(metadata, ["name", "generateName"]));
    if resource && !is_complete {
        let metadata = Type::object([text("name"), text("generateName")].into());
        fields.extend([
            text("apiVersion"),
            text("kind"),
            ("metadata".into(), metadata),
        ]);
    }
    Type::object(fields)
}

/// The length of the shortest JSON that fits the schema.
pub(super) fn least_bytes(node: &Node) -> u64 {
    match (node.kind.as_str(), node.format.as_str()) {
        ("boolean", _) => 4,
        ("string", "duration") => 3,
        ("string", "date") => 12,
        ("string", "date-time") => 21,
        ("string" | "array", _) => 2,
        ("object", _) => {
            let needed = node.properties.iter().filter(|(name, property)| {
                node.limits.required.contains(name) && property.default.is_none()
            });
            2 + needed
                .map(|(name, property)| name.len() as u64 + least_bytes(property) + 4)
                .sum::<u64>()
        }
        _ => 1,
    }
}
