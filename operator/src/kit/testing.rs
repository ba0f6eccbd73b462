//! Builds objects for unit tests.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

pub(crate) fn object<K: DeserializeOwned>(value: Value) -> K {
    serde_json::from_value(value).unwrap()
}

/// `base` after a merge patch.
pub(crate) fn patched<K: DeserializeOwned>(base: &impl Serialize, patch: Value) -> K {
    let mut value = serde_json::to_value(base).unwrap();
    json_patch::merge(&mut value, &patch);
    object(value)
}
