//! The objects of a request in the version that a webhook or a policy wants.
//!
//! Follows `k8s.io/apiserver/pkg/admission/conversion.go`.

use serde_json::Value;

use super::Admission;
use crate::cluster::registry::Target;
use crate::conversion::Converter;
use crate::meta::json::Json;
use crate::meta::status::{Result, Status};
use crate::schema::{Schema, prune};

pub(super) struct Shown {
    pub target: Target,
    pub object: Value,
    pub old: Value,
    /// Whether `object` has changes that the request's own object lacks.
    is_patched: bool,
}

impl Shown {
    pub fn new(admission: &Admission<'_>, target: &Target, object: &Value) -> Result<Self> {
        let show = |object: &Value| -> Result<Value> {
            let mut object = object.clone();
            if admission.body_kind().is_none() && !object.is_null() {
                admission
                    .converter(admission.target)
                    .convert(&mut object, target)?;
            }
            Ok(object)
        };
        Ok(Self {
            target: target.clone(),
            object: show(object)?,
            old: show(admission.old.unwrap_or(&Value::Null))?,
            is_patched: false,
        })
    }

    /// Takes a patched object, and tells whether it differs. A custom resource is defaulted, but
    /// keeps its undeclared fields and its nulls until it is stored.
    pub fn patch(&mut self, admission: &Admission<'_>, mut patched: Value) -> Result<bool> {
        let is_whole = admission.body_kind().is_none();
        let versions = self.target.versions.as_ref().filter(|_| is_whole);
        if versions.is_none() {
            let own = Schema::builtin(self.object.str("apiVersion"), self.object.str("kind"));
            let schema = own.as_ref().unwrap_or(&self.target.resource.schema);
            let decoded = schema.decode(patched.into()).map_err(Status::internal)?;
            admission.cx.emptied.replace(decoded.emptied);
            patched = decoded.object;
        } else if patched.str("kind").is_empty() {
            return Err(Status::internal(format!(
                "Object 'Kind' is missing in '{patched}'"
            )));
        } else {
            prune::metadata(&mut patched).map_err(Status::internal)?;
        }
        let differs = patched != self.object;
        match versions {
            Some(versions) => versions.default(&mut patched)?,
            None if is_whole => self.target.default(&mut patched),
            None => {}
        }
        self.object = patched;
        self.is_patched = true;
        Ok(differs)
    }

    /// Carries the patches over to the request's own object.
    pub fn write_back(mut self, admission: &Admission<'_>, object: &mut Value) -> Result<()> {
        if !self.is_patched {
            return Ok(());
        }
        if admission.body_kind().is_none()
            && self.target.api_version != admission.target.api_version
        {
            admission
                .converter(&self.target)
                .convert(&mut self.object, admission.target)?;
            admission.target.default(&mut self.object);
        }
        *object = self.object;
        Ok(())
    }
}

impl Admission<'_> {
    /// The group, version and kind of the body, where it is not the resource's own.
    pub(super) fn body_kind(&self) -> Option<(&'static str, &'static str, &'static str)> {
        self.cx.resource.subresource(self.cx.subresource)?.body
    }

    fn converter<'a>(&'a self, target: &'a Target) -> Converter<'a> {
        Converter {
            cluster: self.cluster,
            target,
        }
    }
}
