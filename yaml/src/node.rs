//! The tree that the reader builds, and the Kubernetes objects in it.

use std::ops::Range;

use serde_json::{Number, Value};

/// A value and the bytes of the text that it came from.
#[derive(Clone, Debug)]
pub struct Node {
    /// The value.
    pub content: Content,
    /// Where the value stands in the text. What an alias brought in stands at its anchor.
    pub span: Range<usize>,
}

/// JSON's types, with map entries in the order of the text.
#[derive(Clone, Debug)]
#[expect(missing_docs, reason = "the variants are JSON's")]
pub enum Content {
    Null,
    Bool(bool),
    Number(Number),
    String(String),
    List(Vec<Node>),
    Map(Vec<Entry>),
}

/// A key of a map with its value.
#[derive(Clone, Debug)]
pub struct Entry {
    /// The key; one that is not a string is written as kubectl would write it.
    pub key: String,
    /// Where the key stands.
    pub key_span: Range<usize>,
    /// The value.
    pub value: Node,
}

impl Node {
    /// A tree for `value` in which everything stands at `span`.
    pub fn from_json(value: &Value, span: &Range<usize>) -> Self {
        let entry = |(key, value): (&String, _)| Entry {
            key: key.clone(),
            key_span: span.clone(),
            value: Self::from_json(value, span),
        };
        let content = match value {
            Value::Null => Content::Null,
            Value::Bool(value) => Content::Bool(*value),
            Value::Number(value) => Content::Number(value.clone()),
            Value::String(value) => Content::String(value.clone()),
            Value::Array(items) => Content::List(
                items
                    .iter()
                    .map(|item| Self::from_json(item, span))
                    .collect(),
            ),
            Value::Object(fields) => Content::Map(fields.iter().map(entry).collect()),
        };
        Self {
            content,
            span: span.clone(),
        }
    }

    /// The value without its places.
    pub fn to_json(&self) -> Value {
        match &self.content {
            Content::Null => Value::Null,
            Content::Bool(value) => Value::Bool(*value),
            Content::Number(value) => Value::Number(value.clone()),
            Content::String(value) => Value::String(value.clone()),
            Content::List(items) => items.iter().map(Self::to_json).collect(),
            Content::Map(entries) => Value::Object(
                entries
                    .iter()
                    .map(|entry| (entry.key.clone(), entry.value.to_json()))
                    .collect(),
            ),
        }
    }

    /// The entries of a map; none for anything else.
    pub fn entries(&self) -> &[Entry] {
        if let Content::Map(entries) = &self.content {
            entries
        } else {
            &[]
        }
    }

    /// The items of a list; none for anything else.
    pub fn items(&self) -> &[Node] {
        if let Content::List(items) = &self.content {
            items
        } else {
            &[]
        }
    }

    /// The entry under a key.
    pub fn entry(&self, key: &str) -> Option<&Entry> {
        self.entries().iter().find(|entry| entry.key == key)
    }

    /// The value under a key.
    pub fn get(&self, key: &str) -> Option<&Node> {
        self.entry(key).map(|entry| &entry.value)
    }

    /// The text of a string.
    pub fn as_str(&self) -> Option<&str> {
        if let Content::String(text) = &self.content {
            Some(text)
        } else {
            None
        }
    }
}

/// The objects in some documents: each document, or the items of one that is a `List`, a `PodList`
/// and so on.
pub fn objects(documents: Vec<Node>) -> Vec<Node> {
    documents.into_iter().flat_map(unwrap_list).collect()
}

fn unwrap_list(document: Node) -> Vec<Node> {
    let item_kind = document
        .get("kind")
        .and_then(Node::as_str)
        .and_then(|kind| kind.strip_suffix("List"));
    let (Some(item_kind), Some(items)) = (item_kind, document.get("items")) else {
        return vec![document];
    };
    if !matches!(items.content, Content::List(_) | Content::Null) {
        return vec![document];
    }
    let api_version = document
        .entry("apiVersion")
        .filter(|entry| entry.value.as_str().is_some_and(is_type_name));
    if !is_type_name(item_kind) {
        return vec![document];
    }
    let mut items = items.items().to_vec();
    // The items of a typed list, as the API returns it, leave their type to the list.
    for item in items
        .iter_mut()
        .filter(|item| !item_kind.is_empty() && item.get("kind").is_none())
    {
        if let Content::Map(entries) = &mut item.content {
            let value = Node::from_json(&item_kind.into(), &item.span);
            entries.push(Entry {
                key: "kind".into(),
                key_span: item.span.clone(),
                value,
            });
            entries.extend(api_version.cloned());
        }
    }
    objects(items)
}

/// Whether a `kind` or `apiVersion` is short enough to be one: a DNS subdomain, a slash and a DNS
/// label. Copying a longer text into every item of a list could fill the memory.
fn is_type_name(text: &str) -> bool {
    text.len() <= 253 + 1 + 63
}

/// Removes what a server wrote into an object, so that the output of `kubectl get -o yaml` can be
/// created again.
pub fn strip_server_fields(object: &mut Value) {
    const FIELDS: [&str; 6] = [
        "uid",
        "resourceVersion",
        "generation",
        "creationTimestamp",
        "managedFields",
        "selfLink",
    ];
    if object["metadata"]["uid"].is_string() && object["metadata"]["resourceVersion"].is_string() {
        strip_assigned_spec(object);
    }
    let Some(metadata) = object.get_mut("metadata").and_then(Value::as_object_mut) else {
        return;
    };
    metadata.retain(|key, _| !FIELDS.contains(&key.as_str()));
    if let Some(annotations) = metadata
        .get_mut("annotations")
        .and_then(Value::as_object_mut)
        && annotations
            .remove("kubectl.kubernetes.io/last-applied-configuration")
            .is_some()
        && annotations.is_empty()
    {
        metadata.remove("annotations");
    }
}

/// Removes the parts of a spec that fit only the cluster that assigned them.
fn strip_assigned_spec(object: &mut Value) {
    const UID_LABELS: [&str; 2] = ["controller-uid", "batch.kubernetes.io/controller-uid"];
    let is = |api_version: &str, kind: &str| {
        object["apiVersion"] == api_version && object["kind"] == kind
    };
    let assigned: &[(&str, &[&str])] =
        if is("v1", "Service") && object["spec"]["clusterIP"] != "None" {
            &[("/spec", &["clusterIP", "clusterIPs"])]
        } else if is("batch/v1", "Job") && object["spec"]["manualSelector"] != true {
            &[
                ("/spec", &["selector"]),
                ("/metadata/labels", &UID_LABELS),
                ("/spec/template/metadata/labels", &UID_LABELS),
            ]
        } else {
            &[]
        };
    for (pointer, keys) in assigned {
        if let Some(Value::Object(fields)) = object.pointer_mut(pointer) {
            fields.retain(|key, _| !keys.contains(&key.as_str()));
        }
    }
}
