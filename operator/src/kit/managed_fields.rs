//! Reads objects without their `managedFields`, which no controller uses and which are often half
//! of the text.

use std::fmt;

use serde::de::{Deserialize, Deserializer, IgnoredAny, MapAccess, Visitor};
use serde_json::{Map, Value};

/// Any object, read without its `managedFields`.
pub(super) struct WithoutManagedFields(pub Value);

struct Metadata(Value);

/// Visits the fields of an object, or of its metadata.
struct Fields {
    of_metadata: bool,
}

impl<'de> Deserialize<'de> for WithoutManagedFields {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer
            .deserialize_map(Fields { of_metadata: false })
            .map(Self)
    }
}

impl<'de> Deserialize<'de> for Metadata {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer
            .deserialize_map(Fields { of_metadata: true })
            .map(Self)
    }
}

/// The answer to a list request.
#[derive(serde::Deserialize)]
pub(super) struct List {
    pub items: Option<Vec<WithoutManagedFields>>,
}

impl<'de> Visitor<'de> for Fields {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        let mut fields = Map::new();
        while let Some(key) = access.next_key::<String>()? {
            let value = match (key.as_str(), self.of_metadata) {
                ("managedFields", true) => {
                    access.next_value::<IgnoredAny>()?;
                    continue;
                }
                ("metadata", false) => access.next_value::<Metadata>()?.0,
                _ => access.next_value()?,
            };
            fields.insert(key, value);
        }
        Ok(fields.into())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_the_objects_own_field_owners_are_left_out() {
        let spec = json!({"metadata": {"managedFields": 1}, "managedFields": 2});
        let object = json!({"metadata": {"name": "a", "managedFields": [{}]}, "spec": spec});
        let WithoutManagedFields(read) = serde_json::from_str(&object.to_string()).unwrap();
        assert_eq!(read, json!({"metadata": {"name": "a"}, "spec": spec}));
    }
}
