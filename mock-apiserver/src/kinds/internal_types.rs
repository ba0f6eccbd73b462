//! Values as the real server prints them in messages: as JSON of its internal Go types, alone or in
//! a diff.
//!
//! Follows `k8s.io/kubernetes/pkg/apis/core/types.go`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde_json::Value;

use super::field::{Field, IMMUTABLE};
use crate::meta::json::{Json, is_zero, same};

/// The layouts of Go's internal types, one to a line; the head of their file explains the notation.
static LAYOUTS: LazyLock<BTreeMap<&str, &str>> = LazyLock::new(|| {
    include_str!("internal_types.txt")
        .lines()
        .filter(|line| !line.starts_with('#'))
        .filter_map(|line| line.split_once(' '))
        .collect()
});

/// The settings for a pod's host namespaces, which Go keeps in its security context.
const HOST_SETTINGS: [&str; 5] = [
    "hostNetwork",
    "hostPID",
    "hostIPC",
    "shareProcessNamespace",
    "hostUsers",
];

/// JSON whose keys keep their order.
enum Node {
    Plain(String),
    List(Vec<Node>),
    Map(Vec<(String, Node)>),
}

impl Node {
    fn new(layout: &str, value: &Value) -> Self {
        match (value, LAYOUTS.get(layout)) {
            (Value::Array(items), _) => {
                Self::List(items.iter().map(|item| Self::new(layout, item)).collect())
            }
            (Value::Object(_), Some(fields)) if layout == "PodSpec" => {
                let mut spec = value.clone();
                drop_empty_volumes(&mut spec);
                HOST_SETTINGS
                    .iter()
                    .for_each(|name| spec.put_key("securityContext", name, value[name].clone()));
                Self::Map(Self::fields(fields, &spec))
            }
            (Value::Object(_), Some(fields)) => Self::Map(Self::fields(fields, value)),
            (Value::Object(_), None) => Self::Map(
                value
                    .sorted("")
                    .into_iter()
                    .map(|(key, value)| (key.into(), Self::new("", value)))
                    .collect(),
            ),
            _ => Self::Plain(
                value
                    .to_string()
                    .replace('<', "\\u003c")
                    .replace('>', "\\u003e")
                    .replace('&', "\\u0026"),
            ),
        }
    }

    fn fields(fields: &str, holder: &Value) -> Vec<(String, Self)> {
        let mut nodes = Vec::new();
        for field in fields.split(' ') {
            let (name, shape) = field.split_at(
                field
                    .find(['#', '!', '*', ':', '+', '='])
                    .unwrap_or(field.len()),
            );
            let (name, key) = name.split_once('/').unwrap_or((name, name));
            let found = holder
                .map("")
                .iter()
                .find(|(given, _)| given.eq_ignore_ascii_case(key))
                .map(|(_, value)| value);
            let value = found.unwrap_or(&Value::Null);
            let layout = shape.get(1..).unwrap_or_default();
            let node = match (shape.chars().next(), value) {
                (Some('+'), _) => {
                    let inner = if name.is_empty() { holder } else { value };
                    nodes.extend(Self::fields(LAYOUTS.get(layout).unwrap_or(&""), inner));
                    continue;
                }
                (Some('='), _) if is_zero(value) => Self::Plain(layout.into()),
                (Some('*'), Value::Bool(_)) => Self::new(layout, value),
                _ if name.is_empty() || name.starts_with(char::is_lowercase) && is_zero(value) => {
                    continue;
                }
                (None, Value::Null) => Self::Plain("\"\"".into()),
                (Some('#'), Value::Null) => Self::Plain("0".into()),
                (Some('!'), Value::Null) => Self::Plain("false".into()),
                (Some(':'), Value::Null) => Self::new(layout, &Value::Object(Default::default())),
                _ => Self::new(layout, value),
            };
            nodes.push((name.to_owned(), node));
        }
        nodes
    }

    /// The JSON text: on one line, or with `depth` as Go's `MarshalIndent` with one space.
    fn text(&self, depth: Option<usize>) -> String {
        let inner = depth.map(|depth| depth + 1);
        let colon = if depth.is_some() { ": " } else { ":" };
        let (open, close, items): (_, _, Vec<_>) = match self {
            Self::Plain(text) => return text.clone(),
            Self::List(items) => (
                '[',
                ']',
                items.iter().map(|item| item.text(inner)).collect(),
            ),
            Self::Map(fields) => (
                '{',
                '}',
                fields
                    .iter()
                    .map(|(key, node)| {
                        format!("{}{colon}{}", Value::from(&**key), node.text(inner))
                    })
                    .collect(),
            ),
        };
        let newline = |depth: Option<usize>| {
            depth
                .filter(|_| !items.is_empty())
                .map_or(String::new(), |depth| format!("\n{:depth$}", ""))
        };
        format!(
            "{open}{}{}{}{close}",
            newline(inner),
            items.join(&format!(",{}", newline(inner))),
            newline(depth)
        )
    }
}

/// The real server makes these lists anew, to leave out image volumes, and so has no empty ones.
fn drop_empty_volumes(spec: &mut Value) {
    let drop_empty = |holder: &mut Value, name: &str| {
        if holder.list(name).is_empty() {
            holder.remove(name);
        }
    };
    drop_empty(spec, "volumes");
    for list in ["containers", "initContainers", "ephemeralContainers"] {
        for container in spec.list_mut(list) {
            drop_empty(container, "volumeMounts");
        }
    }
}

/// `value`, or each of its items, as the type named `layout`.
pub(super) fn dump(layout: &str, value: &Value) -> String {
    Node::new(layout, value).text(None)
}

/// A unified diff without file names.
pub(super) fn diff(layout: &str, old: &Value, new: &Value) -> String {
    let [old, new] = [old, new].map(|value| Node::new(layout, value).text(Some(0)));
    super::diff::unified(&old, &new)
}

/// Requires a structure to be what it was, and shows it as the real server does if it is not.
pub(super) fn immutable(holder: Field, name: &str, old: &Value, layout: &str) {
    if !same(holder.at(name), old.at(name)) {
        let field = holder.child(name);
        field.invalid_text(dump(layout, &field.as_sent()), IMMUTABLE);
    }
}

/// A container's port as Go's `%+v` prints it.
pub(super) fn port_text(port: &Value) -> String {
    let name = port.str("name");
    let host = port.int("hostPort");
    let own = port.int("containerPort");
    format!(
        "{{Name:{name} HostPort:{host} ContainerPort:{own} Protocol:{} HostIP:{}}}",
        port.str("protocol"),
        port.str("hostIP")
    )
}
