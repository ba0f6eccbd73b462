//! A stored object: its JSON, serialized once, and the metadata that requests select by.

use std::any::Any;
use std::io::Write;
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use serde_json::{Map, Value};

type Labels = Arc<[(Box<str>, Box<str>)]>;

/// One version of one object.
#[derive(Debug)]
pub struct Object {
    /// The namespace, which is empty for a cluster-scoped object.
    pub namespace: Box<str>,
    /// The object's name.
    pub name: Box<str>,
    /// The object's uid.
    pub uid: Box<str>,
    /// The resourceVersion.
    pub revision: u64,
    /// The labels, sorted by key.
    pub labels: Labels,
    /// Whether the object has a deletionTimestamp.
    pub deleting: bool,
    /// The object's JSON in the storage version, with `apiVersion` and `kind`.
    pub json: Bytes,
    incomplete: bool,
    layout: Layout,
    metadata_end: u32,
    derived: OnceLock<Box<dyn Any + Send + Sync>>,
}

/// Offsets into `{"apiVersion":…,"kind":…,"metadata":{…,"resourceVersion":…},…}`.
#[derive(Clone, Copy, Debug)]
struct Layout {
    /// Where `"metadata"` starts.
    metadata: u32,
    /// Where the resourceVersion is spliced in.
    version: u32,
}

const API_VERSION: &[u8] = b"{\"apiVersion\":";
const METADATA: &[u8] = b"\"metadata\":";

/// An object that is serialized but for its resourceVersion, so that the commit has only to copy
/// it.
#[derive(Debug)]
pub(crate) struct Draft {
    namespace: Box<str>,
    name: Box<str>,
    uid: Box<str>,
    labels: Labels,
    deleting: bool,
    json: Vec<u8>,
    /// Whether the real server would store other bytes than a read shows. No write of or over such
    /// an object is a no-op.
    pub incomplete: bool,
    layout: Layout,
}

impl Draft {
    pub fn new(object: &mut Value) -> Self {
        object.sort_all_objects();
        let metadata = &object["metadata"];
        let mut json = Vec::with_capacity(2048);
        json.extend(API_VERSION);
        push(&mut json, &object["apiVersion"]);
        json.extend(b",\"kind\":");
        push(&mut json, &object["kind"]);
        json.push(b',');
        let start = json.len() as u32;
        json.extend(METADATA);
        json.extend(b"{\"name\":");
        push(&mut json, &metadata["name"]);
        push_fields(
            &mut json,
            metadata.as_object(),
            &["name", "resourceVersion"],
        );
        let layout = Layout {
            metadata: start,
            version: json.len() as u32,
        };
        push_fields(
            &mut json,
            object.as_object(),
            &["apiVersion", "kind", "metadata"],
        );
        json.push(b'}');

        let text = |value: &Value| Box::from(value.as_str().unwrap_or_default());
        let labels = metadata["labels"].as_object().into_iter().flatten();
        Self {
            namespace: text(&metadata["namespace"]),
            name: text(&metadata["name"]),
            uid: text(&metadata["uid"]),
            labels: labels
                .map(|(key, value)| (key.as_str().into(), text(value)))
                .collect(),
            deleting: metadata["deletionTimestamp"].is_string(),
            json,
            incomplete: false,
            layout,
        }
    }

    pub fn key(&self) -> String {
        key(&self.namespace, &self.name)
    }

    pub fn size(&self) -> usize {
        self.json.len()
    }

    /// Whether storing this would change nothing but the resourceVersion.
    pub fn repeats(&self, stored: &Object) -> bool {
        !self.incomplete
            && !stored.incomplete
            && self.json.split_at(self.layout.version as usize) == stored.around_version()
    }

    /// The object under this resourceVersion; 0 leaves it without one.
    pub fn into_object(self, revision: u64) -> Object {
        let (json, metadata_end) =
            splice(self.json.split_at(self.layout.version as usize), revision);
        let Self {
            namespace,
            name,
            uid,
            labels,
            deleting,
            incomplete,
            layout,
            ..
        } = self;
        Object {
            namespace,
            name,
            uid,
            revision,
            labels,
            deleting,
            json,
            incomplete,
            layout,
            metadata_end,
            derived: OnceLock::new(),
        }
    }
}

impl Object {
    /// Parses the JSON.
    pub fn value(&self) -> Value {
        // `FromStr` is compiled inside serde_json, so it is optimized even in our debug builds.
        str::from_utf8(&self.json)
            .ok()
            .and_then(|text| text.parse().ok())
            .unwrap_or_default()
    }

    /// The value of a label.
    pub fn label(&self, key: &str) -> Option<&str> {
        self.labels
            .iter()
            .find(|(name, _)| **name == *key)
            .map(|(_, value)| &**value)
    }

    /// The JSON of `metadata`.
    pub fn metadata(&self) -> &[u8] {
        &self.json[self.layout.metadata as usize + METADATA.len()..self.metadata_end as usize]
    }

    pub(crate) fn key(&self) -> String {
        key(&self.namespace, &self.name)
    }

    /// The JSON after the opening brace, `apiVersion` and `kind`.
    pub(crate) fn untyped(&self) -> &[u8] {
        &self.json[self.layout.metadata as usize..]
    }

    pub(crate) fn has_api_version(&self, api_version: &str) -> bool {
        let stored = self.json.get(API_VERSION.len() + 1..).unwrap_or_default();
        stored
            .strip_prefix(api_version.as_bytes())
            .is_some_and(|rest| rest.starts_with(b"\""))
    }

    /// The same content under another resourceVersion.
    pub(crate) fn at(&self, revision: u64) -> Self {
        let (json, metadata_end) = splice(self.around_version(), revision);
        Self {
            namespace: self.namespace.clone(),
            name: self.name.clone(),
            uid: self.uid.clone(),
            labels: self.labels.clone(),
            derived: OnceLock::new(),
            revision,
            json,
            metadata_end,
            ..*self
        }
    }

    /// The object as a `T`, parsed once for all requests and clusters. Each resource has one such
    /// type.
    pub(crate) fn parsed<T: serde::de::DeserializeOwned + Any + Send + Sync>(&self) -> Option<&T> {
        let parsed = self
            .derived
            .get_or_init(|| Box::new(serde_json::from_slice::<T>(&self.json).ok()));
        parsed.downcast_ref::<Option<T>>()?.as_ref()
    }

    fn around_version(&self) -> (&[u8], &[u8]) {
        (
            &self.json[..self.layout.version as usize],
            &self.json[self.metadata_end as usize..],
        )
    }
}

/// The key by which etcd orders objects.
pub(crate) fn key(namespace: &str, name: &str) -> String {
    if namespace.is_empty() {
        name.to_owned()
    } else {
        [namespace, "/", name].concat()
    }
}

/// Closes the metadata with a resourceVersion. Returns the JSON, and where the metadata ends.
fn splice((head, tail): (&[u8], &[u8]), revision: u64) -> (Bytes, u32) {
    const FIELD: &str = ",\"resourceVersion\":\"";
    let version = revision
        .checked_ilog10()
        .map_or(0, |log| FIELD.len() + log as usize + 2);
    let mut json = Vec::with_capacity(head.len() + version + 1 + tail.len());
    json.extend(head);
    if revision > 0 {
        _ = write!(json, "{FIELD}{revision}\"");
    }
    json.push(b'}');
    let end = json.len() as u32;
    json.extend(tail);
    (json.into(), end)
}

fn push(json: &mut Vec<u8>, value: &Value) {
    _ = serde_json::to_writer(json, value);
}

fn push_fields(json: &mut Vec<u8>, fields: Option<&Map<String, Value>>, except: &[&str]) {
    for (key, value) in fields
        .into_iter()
        .flatten()
        .filter(|(key, _)| !except.contains(&key.as_str()))
    {
        json.push(b',');
        _ = serde_json::to_writer(&mut *json, key);
        json.push(b':');
        push(json, value);
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn sample() -> Value {
        json!({"apiVersion": "v1", "kind": "A", "data": {"k": "\"é"}, "metadata": {"name": "a", "resourceVersion": "3"}})
    }

    #[test]
    fn a_sealed_draft_is_the_object_under_the_new_version() {
        let object = Draft::new(&mut sample()).into_object(100);
        let mut expected = sample();
        expected["metadata"]["resourceVersion"] = "100".into();
        assert_eq!(object.value(), expected);
        assert_eq!(
            object.metadata(),
            br#"{"name":"a","resourceVersion":"100"}"#
        );
        assert_eq!(object.at(0).value()["metadata"], json!({"name": "a"}));
        assert!(object.has_api_version("v1") && !object.has_api_version("v"));
    }

    #[test]
    fn only_the_version_may_differ_in_a_repeat() {
        let stored = Draft::new(&mut sample()).into_object(9).at(10);
        assert!(Draft::new(&mut sample()).repeats(&stored));
        let mut changed = sample();
        changed["data"]["k"] = "other".into();
        assert!(!Draft::new(&mut changed).repeats(&stored));
    }
}
