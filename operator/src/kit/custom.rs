//! Custom resources that can always be read, so that one bad object never poisons a list or a
//! watch.

use std::borrow::Cow;
use std::sync::Arc;

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::{
    CustomResourceDefinition, JSONSchemaProps, JSONSchemaPropsOrArray,
};
use kube::Resource;
use kube::api::ObjectMeta;
use kube::core::object::{HasSpec, HasStatus};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use serde_json::value::RawValue;

/// A `K` whose spec may be undecodable.
pub(crate) struct Custom<K: HasSpec + HasStatus> {
    pub metadata: ObjectMeta,
    /// The spec, or an error that names the field, as in
    /// `spec.size: invalid type: string "x", expected i32`.
    pub spec: Result<K::Spec, String>,
    /// The status, or the default if it is absent or undecodable.
    pub status: K::Status,
    spec_text: Option<Arc<RawValue>>,
}

impl<K: HasSpec + HasStatus> Custom<K> {
    /// The spec with the fields that `K` does not model, or null if there is none.
    pub(crate) fn raw_spec(&self) -> Value {
        let text = self.spec_text.as_deref();
        text.and_then(|text| text.get().parse().ok())
            .unwrap_or_default()
    }
}

impl<K: HasSpec<Spec: Clone> + HasStatus<Status: Clone>> Clone for Custom<K> {
    fn clone(&self) -> Self {
        let Self {
            metadata,
            spec,
            status,
            spec_text,
        } = self;
        Self {
            metadata: metadata.clone(),
            spec: spec.clone(),
            status: status.clone(),
            spec_text: spec_text.clone(),
        }
    }
}

impl<'de, K> Deserialize<'de> for Custom<K>
where
    K: HasSpec<Spec: DeserializeOwned> + HasStatus<Status: DeserializeOwned + Default>,
{
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let parts = Parts::deserialize(deserializer)?;
        let spec = parts.spec.as_deref().map_or("{}", RawValue::get);
        let status = parts
            .status
            .and_then(|text| serde_json::from_str(text.get()).ok());
        Ok(Self {
            metadata: parts.metadata,
            spec: serde_json::from_str(spec).or_else(|_| decode_with_path(spec)),
            status: status.unwrap_or_default(),
            spec_text: parts.spec.map(Arc::from),
        })
    }
}

#[derive(Deserialize)]
struct Parts {
    metadata: ObjectMeta,
    spec: Option<Box<RawValue>>,
    status: Option<Box<RawValue>>,
}

/// Decodes a spec the slow way, whose error names the field and not a column.
fn decode_with_path<S: DeserializeOwned>(spec: &str) -> Result<S, String> {
    let spec: Value = spec.parse().unwrap_or_default();
    serde_path_to_error::deserialize(&spec).map_err(|error| {
        match error.path().to_string().as_str() {
            "." => format!("spec: {}", error.inner()),
            path => format!("spec.{path}: {}", error.inner()),
        }
    })
}

impl<K: Resource<DynamicType = ()> + HasSpec + HasStatus> Resource for Custom<K> {
    type DynamicType = ();
    type Scope = K::Scope;

    fn kind(_: &()) -> Cow<'_, str> {
        K::kind(&())
    }

    fn group(_: &()) -> Cow<'_, str> {
        K::group(&())
    }

    fn version(_: &()) -> Cow<'_, str> {
        K::version(&())
    }

    fn plural(_: &()) -> Cow<'_, str> {
        K::plural(&())
    }

    fn meta(&self) -> &ObjectMeta {
        &self.metadata
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        &mut self.metadata
    }
}

/// Opens every object under `spec` and `status`, so that the API server keeps the fields that we do
/// not model.
pub(crate) fn keep_unknown_fields(mut crd: CustomResourceDefinition) -> CustomResourceDefinition {
    fn open(schema: &mut JSONSchemaProps) {
        if schema.properties.is_some() {
            schema.x_kubernetes_preserve_unknown_fields = Some(true);
        }
        open_fields(schema);
        if let Some(JSONSchemaPropsOrArray::Schema(items)) = &mut schema.items {
            open(items);
        }
    }
    fn open_fields(schema: &mut JSONSchemaProps) {
        schema
            .properties
            .iter_mut()
            .flat_map(|fields| fields.values_mut())
            .for_each(open);
    }
    let roots = crd
        .spec
        .versions
        .iter_mut()
        .filter_map(|version| version.schema.as_mut()?.open_api_v3_schema.as_mut());
    roots.for_each(open_fields);
    crd
}
