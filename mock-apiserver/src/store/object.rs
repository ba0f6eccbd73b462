//! A stored object: its JSON, serialized once, and the metadata that requests select by.

use bytes::Bytes;
use serde_json::Value;

/// One version of one object.
#[derive(Debug)]
pub struct Object {
    pub namespace: Box<str>,
    pub name: Box<str>,
    pub uid: Box<str>,
    /// The resourceVersion.
    pub revision: u64,
    /// Sorted by key.
    pub labels: Box<[(Box<str>, Box<str>)]>,
    /// Whether it has a deletionTimestamp.
    pub deleting: bool,
    /// In the storage version, with `apiVersion` and `kind`.
    pub json: Bytes,
}

impl Object {
    /// Parses the JSON.
    pub fn value(&self) -> Value {
        serde_json::from_slice(&self.json).unwrap_or_default()
    }

    pub fn label(&self, key: &str) -> Option<&str> {
        self.labels.iter().find(|(name, _)| **name == *key).map(|(_, value)| &**value)
    }
}
