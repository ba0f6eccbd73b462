//! Rewriting an object as another version of its resource: by a built-in kind's rules, by a
//! definition's webhook, or by its `apiVersion` alone.
//!
//! Follows `k8s.io/apiextensions-apiserver/pkg/apiserver/conversion/converter.go` and
//! `k8s.io/apimachinery/pkg/runtime/serializer/versioning/versioning.go`.

mod review;

use std::sync::Arc;

use serde_json::Value;

use crate::cluster::Cluster;
use crate::cluster::registry::Target;
use crate::crd::Versions;
use crate::meta::json::{Json, set_meta};
use crate::meta::status::{Result, Status};
use crate::schema::{go, verbatim};
use crate::store::{Draft, Object};

/// Converts between the version of a request and the others. Where a webhook does that, each
/// method may block, and must not be called while the store is locked.
#[derive(Clone, Copy)]
pub(crate) struct Converter<'a> {
    pub cluster: &'a Cluster,
    pub target: &'a Target,
}

/// How what the real server would store differs from what is stored here.
#[derive(Default)]
pub(crate) struct Unstored {
    /// The bytes of the defaults that only the stored version has.
    pub defaults: usize,
    /// Whether fields were pruned that the real server prunes only on reading. A webhook may add
    /// such.
    pub has_undeclared_fields: bool,
}

impl Converter<'_> {
    /// A stored object in the request's version.
    pub fn read(&self, object: &Object) -> Result<Value> {
        let mut value = object.value();
        verbatim::normalize(self.target.storage.schema.encoded_as(), &mut value);
        if !self.target.serves_verbatim(object) {
            self.leave_storage(&mut value)?;
        }
        Ok(value)
    }

    /// A stored object in the request's version, serialized.
    pub fn served(&self, object: &Arc<Object>) -> Result<Arc<Object>> {
        if self.target.serves_verbatim(object) {
            return Ok(object.clone());
        }
        let draft = Draft::new(&self.target.resource.schema, &mut self.read(object)?);
        let converted = Arc::new(draft.into_converted(object.revision));
        if self.target.has_conversion_webhook() {
            let cache = &self.cluster.shared.converted;
            cache.keep(object, self.target, &converted);
        }
        Ok(converted)
    }

    /// A stored object as the real server's watch cache has it, which asks a webhook once for each
    /// version. Without a webhook it stays in the stored version.
    pub fn cached(&self, object: &Arc<Object>) -> Result<Arc<Object>> {
        if !self.target.has_conversion_webhook() {
            return Ok(object.clone());
        }
        let known = self.cluster.shared.converted.find(object, self.target);
        known.map_or_else(|| self.served(object), Ok)
    }

    /// Turns an object of the request's version into the stored one.
    pub fn enter_storage(&self, object: &mut Value) -> Result<Unstored> {
        let Target { rules, storage, .. } = self.target;
        let Some(versions) = &self.target.versions else {
            if rules.converts() {
                rules.convert_to_storage(object)?;
            }
            object["apiVersion"] = storage.api_version().into();
            object["kind"] = storage.kind.as_str().into();
            return Ok(Unstored::default());
        };
        object["apiVersion"] = (*self.target.api_version).into();
        object["kind"] = storage.kind.as_str().into();
        go::normalize_numbers(object);
        self.convert_stored(versions, object, &storage.api_version())?;
        // A custom resource is pruned and defaulted when it is read. Doing that now lets reads
        // serve the stored JSON.
        let was_pruned = versions.prune(object);
        let is_other = self.target.resource.version != storage.version;
        let defaults = if is_other {
            versions.missing_defaults(object)
        } else {
            0
        };
        versions.default(object)?;
        Ok(Unstored {
            defaults,
            has_undeclared_fields: was_pruned && !is_other,
        })
    }

    fn leave_storage(&self, object: &mut Value) -> Result<()> {
        let target = self.target;
        if let Some(versions) = &target.versions {
            versions.prune(object);
            versions.default(object)?;
            self.convert_stored(versions, object, &target.api_version)?;
            versions.prune(object);
        } else if target.rules.converts() {
            target.rules.convert_from_storage(object)?;
        }
        object["apiVersion"] = (*target.api_version).into();
        object["kind"] = target.resource.kind.as_str().into();
        Ok(())
    }

    /// Rewrites an object of the request's version as another, with nothing pruned.
    pub fn convert(&self, object: &mut Value, other: &Target) -> Result<()> {
        if self.target.api_version == other.api_version {
            return Ok(());
        }
        if let Some(versions) = &self.target.versions {
            return self
                .convert_custom(versions, object, &other.api_version)
                .map_err(Status::internal);
        }
        self.enter_storage(object)?;
        Converter {
            cluster: self.cluster,
            target: other,
        }
        .leave_storage(object)
    }

    /// Converts a custom resource as etcd holds it, which is without its resourceVersion.
    fn convert_stored(&self, versions: &Versions, object: &mut Value, to: &str) -> Result<()> {
        if object["apiVersion"] == to {
            return Ok(());
        }
        let revision = object.remove("metadata.resourceVersion");
        self.convert_custom(versions, object, to)
            .map_err(Status::untyped)?;
        set_meta(object, "resourceVersion", revision);
        Ok(())
    }

    /// Rewrites a custom resource of any version as the one of this `apiVersion`.
    pub fn convert_custom(
        &self,
        versions: &Versions,
        object: &mut Value,
        to: &str,
    ) -> Result<(), String> {
        let from = object.str("apiVersion");
        for (way, version) in [("to", to), ("from", from)] {
            if versions.schema(version).is_none() {
                return Err(format!(
                    "request to convert CR {way} an invalid group/version: {version}"
                ));
            }
        }
        match &versions.webhook {
            // The object that a create is compared with has nothing to convert.
            Some(webhook) if from != to && object.has("metadata") => {
                let name = self.target.storage.qualified().to_string();
                go::normalize_numbers(object);
                *object = review::convert(self.cluster, &name, webhook, object, to)?;
            }
            _ => object["apiVersion"] = to.into(),
        }
        Ok(())
    }
}
