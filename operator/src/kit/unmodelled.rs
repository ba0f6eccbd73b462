//! Parts of a custom resource that its Rust type or its schema does not spell out.

use std::borrow::Cow;
use std::collections::BTreeMap;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Event;

/// For `#[schemars(with)]`: any object. It keeps the large schemas of built-in types out of a CRD.
pub(crate) struct Opaque;

impl JsonSchema for Opaque {
    fn schema_name() -> Cow<'static, str> {
        "Opaque".into()
    }

    fn inline_schema() -> bool {
        true
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": "object", "x-kubernetes-preserve-unknown-fields": true})
    }
}

/// For `#[serde(flatten)]`: the fields that a struct does not name.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub(crate) struct Unmodelled(BTreeMap<String, Value>);

impl Unmodelled {
    /// The paths of the unmodelled fields, given the path of their struct.
    pub(crate) fn paths<'a>(&'a self, parent: &'a str) -> impl Iterator<Item = String> + 'a {
        self.0.keys().map(move |field| format!("{parent}.{field}"))
    }
}

impl Event {
    /// The notice that these fields are accepted but have no effect, if there are any.
    pub(crate) fn ignored_fields(paths: &[String]) -> Option<Self> {
        (!paths.is_empty())
            .then(|| Self::normal("IgnoredFields", format!("no effect: {}", paths.join(", "))))
    }
}
