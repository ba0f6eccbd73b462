//! What the versions of one definition share: their schemas, and how objects move between them.
//!
//! Follows `k8s.io/apiextensions-apiserver/pkg/apiserver/customresource_handler.go`.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::meta::json::Json;
use crate::meta::status::{Result, Status};
use crate::meta::version::api_version;
use crate::schema::structural::Node;
use crate::schema::{Schema, defaults, prune};

struct Version {
    schema: Schema,
    replicas_path: Option<String>,
}

/// Every version of a definition, served or not.
pub(crate) struct Versions {
    by_api_version: BTreeMap<String, Version>,
    /// The definition's `spec.conversion.webhook`, if a webhook converts its objects.
    pub webhook: Option<Value>,
}

impl Versions {
    pub(super) fn new(spec: &Value) -> Self {
        let version = |version: &Value| {
            let replicas = version.str("subresources.scale.specReplicasPath");
            (
                api_version(spec.str("group"), version.str("name")),
                Version {
                    schema: Schema::custom(version.at("schema.openAPIV3Schema")),
                    replicas_path: replicas.strip_prefix('.').map(str::to_owned),
                },
            )
        };
        Self {
            by_api_version: spec.list("versions").iter().map(version).collect(),
            webhook: (spec.str("conversion.strategy") == "Webhook")
                .then(|| spec.at("conversion.webhook").clone()),
        }
    }

    pub fn schema(&self, api_version: &str) -> Option<&Schema> {
        Some(&self.by_api_version.get(api_version)?.schema)
    }

    /// The dotted path of the field that a version's scale subresource writes.
    pub fn replicas_path(&self, api_version: &str) -> Option<&str> {
        let version = self.by_api_version.get(api_version)?;
        version.replicas_path.as_deref()
    }

    /// Drops the fields that the object's version does not declare, and tells whether it had any.
    pub fn prune(&self, object: &mut Value) -> bool {
        self.root(object)
            .is_some_and(|root| prune::fields(root, object))
    }

    /// Fills in the defaults of the object's version.
    pub fn default(&self, object: &mut Value) -> Result<()> {
        self.root(object).map_or(Ok(()), |root| {
            defaults::apply(root, object).map_err(Status::too_large)
        })
    }

    /// The bytes that [`default`](Self::default) would add.
    pub fn missing_defaults(&self, object: &Value) -> usize {
        let measure = |root| defaults::measure(root, object).ok();
        self.root(object).and_then(measure).unwrap_or(0)
    }

    fn root(&self, object: &Value) -> Option<&Node> {
        self.schema(object.str("apiVersion"))?.structural()
    }
}
