//! The other versions of a request's resource.

use serde_json::Value;

use super::Operation;
use crate::conversion::Converter;
use crate::schema::Schema;
use crate::schema::managed_fields::OtherVersions;

impl<'a> Operation<'a> {
    pub(super) fn converter(&self) -> Converter<'a> {
        Converter {
            cluster: self.cluster,
            target: self.target,
        }
    }

    /// The dotted path of the field that the scale subresource of a version writes.
    pub(super) fn replicas_path(&self, api_version: &str) -> Option<&'a str> {
        match &self.target.versions {
            Some(versions) => versions.replicas_path(api_version),
            None => Some("spec.replicas"),
        }
    }
}

impl OtherVersions for Operation<'_> {
    fn schema(&self, api_version: &str) -> Option<&Schema> {
        self.target.versions.as_ref()?.schema(api_version)
    }

    fn convert(&self, object: &mut Value, api_version: &str) -> Result<(), String> {
        self.target.versions.as_ref().map_or(Ok(()), |versions| {
            self.converter()
                .convert_custom(versions, object, api_version)
        })
    }
}
