//! An object as the API server sent it, before it is decoded.
//!
//! It is kept as text, so that a kind is decoded in one pass and its large `Deserialize` is compiled
//! once. Its `managedFields` are cut out: no controller uses them, and they are often half of the text.

use std::borrow::Cow;

use kube::Resource;
use kube::api::{ApiResource, ObjectMeta};
use kube::core::DynamicResourceScope;
use serde::{Deserialize, Deserializer, de::Error as _};
use serde_json::value::RawValue;

use super::{Error, Object, Result};

/// Any object, with only what a watcher needs decoded.
#[derive(Clone, Debug)]
pub(super) struct Raw {
    meta: ObjectMeta,
    text: String,
}

#[derive(Deserialize)]
struct Outline<'t> {
    #[serde(borrow)]
    metadata: Metadata<'t>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Metadata<'t> {
    name: Option<String>,
    namespace: Option<String>,
    resource_version: Option<String>,
    #[serde(borrow)]
    managed_fields: Option<&'t RawValue>,
}

impl Raw {
    pub(super) fn parse(mut text: String) -> serde_json::Result<Self> {
        let Outline { metadata } = serde_json::from_str(&text)?;
        let meta = ObjectMeta {
            name: metadata.name,
            namespace: metadata.namespace,
            resource_version: metadata.resource_version,
            ..Default::default()
        };
        if let Some(owners) = metadata.managed_fields.map(RawValue::get) {
            let start = owners.as_ptr().addr() - text.as_ptr().addr();
            let range = start..start + owners.len();
            text.replace_range(range, "null");
        }
        Ok(Self { meta, text })
    }

    pub(super) fn decode<K: Object>(&self) -> Result<K> {
        serde_json::from_str(&self.text)
            .map_err(|error| Error::from(error).during(format!("cannot read a {}", K::kind(&()))))
    }
}

/// In a watch event, `type` must come before `object`, as the API server writes them.
impl<'de> Deserialize<'de> for Raw {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = Box::<str>::from(Box::<RawValue>::deserialize(deserializer)?);
        Self::parse(text.into()).map_err(D::Error::custom)
    }
}

impl Resource for Raw {
    type DynamicType = ApiResource;
    type Scope = DynamicResourceScope;

    fn kind(resource: &ApiResource) -> Cow<'_, str> {
        Cow::from(&resource.kind)
    }

    fn group(resource: &ApiResource) -> Cow<'_, str> {
        Cow::from(&resource.group)
    }

    fn version(resource: &ApiResource) -> Cow<'_, str> {
        Cow::from(&resource.version)
    }

    fn plural(resource: &ApiResource) -> Cow<'_, str> {
        Cow::from(&resource.plural)
    }

    fn meta(&self) -> &ObjectMeta {
        &self.meta
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        &mut self.meta
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn only_the_objects_own_field_owners_are_left_out() {
        let data = json!({"metadata": {"managedFields": 1}, "managedFields": 2});
        let object =
            |owners| json!({"data": data, "metadata": {"name": "é", "managedFields": owners}});
        let raw: Raw = serde_json::from_str(&format!("{:#}", object(json!([{}])))).unwrap();
        assert_eq!(raw.text.parse::<Value>().unwrap(), object(Value::Null));
        assert_eq!(raw.meta.name.unwrap(), "é");
    }
}
