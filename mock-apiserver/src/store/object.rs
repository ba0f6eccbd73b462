//! A stored object: its JSON, serialized once, and the metadata that requests select by.

use std::any::Any;
use std::io::Write;
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use serde_json::Value;

use crate::meta::json::{Json, set_meta};
use crate::schema::Schema;
use crate::schema::encode::{self, Encoder};
use crate::schema::verbatim::Verbatim;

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
    /// The object's JSON in the storage version, as the answer to a get: with `apiVersion` and
    /// `kind`, and a newline at the end.
    pub json: Bytes,
    /// Whether this is not the stored object, but what one version serves in its place.
    pub(crate) converted: bool,
    incomplete: bool,
    unstored_defaults: u32,
    layout: Layout,
    version_end: u32,
    derived: OnceLock<Box<dyn Any + Send + Sync>>,
}

/// Offsets into the JSON. All that they point at comes before the resourceVersion.
#[derive(Clone, Copy, Debug, Default)]
struct Layout {
    /// Where the value of `apiVersion` starts.
    api_version: u32,
    /// Where the value of `metadata` starts.
    metadata: u32,
    /// Where the resourceVersion is spliced in.
    version: u32,
    /// How many bytes of the metadata follow the resourceVersion.
    metadata_rest: u32,
}

const METADATA: &str = "\"metadata\":";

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
    /// Roughly the bytes that etcd would hold.
    pub size: usize,
    /// Whether the real server would store other bytes than a read shows. No write of or over such
    /// an object is a no-op.
    pub incomplete: bool,
    /// The bytes of defaults that the real server would not store, since the write came in another
    /// version. A write that leaves out as much can be a no-op.
    pub unstored_defaults: u32,
    layout: Layout,
}

impl Draft {
    pub fn new(schema: &Schema, object: &mut Value) -> Self {
        Self::from_sources(schema, object, &[])
    }

    /// A draft whose raw fields have the text that they have in `sources`.
    pub fn from_sources(schema: &Schema, object: &mut Value, sources: &[&[u8]]) -> Self {
        // The name comes first in either order, so the resourceVersion always follows a comma.
        object.fill("metadata.name", "");
        set_meta(object, "resourceVersion", "0");
        let mut layout = Layout::default();
        let mut encoder = Encoder {
            json: Vec::with_capacity(2048),
            padding: 0,
            verbatim: Verbatim::from_sources(schema.encoded_as(), object, sources),
        };
        let offset = |encoder: &Encoder| encoder.json.len() as u32;
        encoder.json.push(b'{');
        for (key, value, of) in encode::entries(schema.encoded_as(), object.map("")) {
            encoder.key(key);
            if key == "apiVersion" {
                layout.api_version = offset(&encoder);
            }
            if key != "metadata" {
                encoder.value(of, value);
                continue;
            }
            layout.metadata = offset(&encoder);
            encoder.json.push(b'{');
            for (key, value, of) in encode::entries(of, value.map("")) {
                if key == "resourceVersion" {
                    layout.version = offset(&encoder);
                } else {
                    encoder.key(key);
                    encoder.value(of, value);
                }
            }
            encoder.json.push(b'}');
            layout.metadata_rest = offset(&encoder) - layout.version;
        }
        encoder.json.extend(b"}\n");
        let Encoder { json, padding, .. } = encoder;

        let metadata = &object["metadata"];
        let text = |value: &Value| Box::from(value.as_str().unwrap_or_default());
        let labels = metadata["labels"].as_object().into_iter().flatten();
        let mut labels: Vec<_> = labels
            .map(|(key, value)| (Box::<str>::from(key.as_str()), text(value)))
            .collect();
        labels.sort();
        Self {
            // A built-in kind is stored as protobuf, which escapes nothing.
            size: json.len() - if schema.is_custom() { 0 } else { padding },
            namespace: text(&metadata["namespace"]),
            name: text(&metadata["name"]),
            uid: text(&metadata["uid"]),
            labels: labels.into(),
            deleting: metadata["deletionTimestamp"].is_string(),
            json,
            incomplete: false,
            unstored_defaults: 0,
            layout,
        }
    }

    pub fn key(&self) -> String {
        key(&self.namespace, &self.name)
    }

    /// Whether storing this would change nothing but the resourceVersion.
    pub fn repeats(&self, stored: &Object) -> bool {
        !self.incomplete
            && !stored.incomplete
            && self.unstored_defaults == stored.unstored_defaults
            && self.json.split_at(self.layout.version as usize) == stored.around_version()
    }

    /// The object under this resourceVersion; 0 leaves it without one.
    pub fn into_object(self, revision: u64) -> Object {
        let (json, version_end) =
            splice(self.json.split_at(self.layout.version as usize), revision);
        let Self {
            namespace,
            name,
            uid,
            labels,
            deleting,
            incomplete,
            unstored_defaults,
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
            converted: false,
            incomplete,
            unstored_defaults,
            layout,
            version_end,
            derived: OnceLock::new(),
        }
    }

    /// What is served in place of the stored object of this resourceVersion.
    pub fn into_converted(self, revision: u64) -> Object {
        Object {
            converted: true,
            ..self.into_object(revision)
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
        let end = self.version_end + self.layout.metadata_rest;
        &self.json[self.layout.metadata as usize..end as usize]
    }

    pub(crate) fn key(&self) -> String {
        key(&self.namespace, &self.name)
    }

    /// A built-in object's JSON after the opening brace, `kind` and `apiVersion`.
    pub(crate) fn untyped(&self) -> &[u8] {
        self.json[self.layout.metadata as usize - METADATA.len()..].trim_ascii_end()
    }

    pub(crate) fn has_api_version(&self, api_version: &str) -> bool {
        let stored = &self.json[self.layout.api_version as usize + 1..];
        stored
            .strip_prefix(api_version.as_bytes())
            .is_some_and(|rest| rest.starts_with(b"\""))
    }

    /// The same content under another resourceVersion.
    pub(crate) fn at(&self, revision: u64) -> Self {
        let (json, version_end) = splice(self.around_version(), revision);
        Self {
            namespace: self.namespace.clone(),
            name: self.name.clone(),
            uid: self.uid.clone(),
            labels: self.labels.clone(),
            derived: OnceLock::new(),
            revision,
            json,
            version_end,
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
            &self.json[self.version_end as usize..],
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

/// Puts a resourceVersion between two halves. Returns the JSON, and where the second half starts.
fn splice((head, tail): (&[u8], &[u8]), revision: u64) -> (Bytes, u32) {
    const FIELD: &str = ",\"resourceVersion\":\"";
    let version = revision
        .checked_ilog10()
        .map_or(0, |log| FIELD.len() + log as usize + 2);
    let mut json = Vec::with_capacity(head.len() + version + tail.len());
    json.extend(head);
    if revision > 0 {
        _ = write!(json, "{FIELD}{revision}\"");
    }
    let end = json.len() as u32;
    json.extend(tail);
    (json.into(), end)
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
        let object = Draft::new(&Schema::open(), &mut sample()).into_object(100);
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
        let stored = Draft::new(&Schema::open(), &mut sample())
            .into_object(9)
            .at(10);
        assert!(Draft::new(&Schema::open(), &mut sample()).repeats(&stored));
        let mut changed = sample();
        changed["data"]["k"] = "other".into();
        assert!(!Draft::new(&Schema::open(), &mut changed).repeats(&stored));
    }
}
