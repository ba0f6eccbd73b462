//! The scale subresource: a Scale is read from its parent, and written back as an update of the
//! parent.
//!
//! Follows `k8s.io/kubernetes/pkg/registry/apps/deployment/storage/storage.go`.

use serde_json::Value;

use super::{Answer, Operation};
use crate::endpoints::request::{Call, body};
use crate::meta::json::{Json, meta, set_meta};
use crate::meta::status::{Qualified, Result, Status};
use crate::schema::Schema;
use crate::schema::managed_fields::{self, Writer};
use crate::strategy::Context;

impl Operation<'_> {
    pub(super) fn put_scale(&self, call: &Call<'_>) -> Result<(u16, Answer)> {
        let mut given = body::object(call, self)?;
        self.set_namespace(&mut given)?;
        self.check_name(&given)?;
        self.rescale(meta(&given, "uid"), &|writer, current| {
            let mut scale = given.clone();
            writer.track(Some(current), &mut scale);
            Ok(scale)
        })
    }

    pub(super) fn patch_scale(&self, call: &Call<'_>) -> Result<(u16, Answer)> {
        self.rescale("", &|writer, current| {
            if self.sent.applies && self.cx.resource.custom {
                return Err(self.unappliable_scale(call, writer, current.clone()));
            }
            let mut scale = self.patched(call, writer, Some(current), &|_| {})?;
            self.set_namespace(&mut scale)?;
            self.check_name(&scale)?;
            Ok(scale)
        })
    }

    /// The real server's answer to an apply to a custom resource's scale. It tries to convert the
    /// Scale as if that were the resource.
    fn unappliable_scale(&self, call: &Call<'_>, writer: &Writer<'_>, mut scale: Value) -> Status {
        let step = if scale.has("metadata.managedFields") {
            for owner in scale.list_mut("metadata.managedFields") {
                owner.put("apiVersion", writer.api_version);
            }
            // A conflict with an owner is found first.
            if let Err(refusal) = self.patched(call, writer, Some(&scale), &|_| {}) {
                return refusal;
            }
            format!("failed to convert new object (/{}", self.cx.name)
        } else {
            "failed to create manager for existing fields: failed to convert live object (/".into()
        };
        Status::untyped(format!(
            "{step}; autoscaling/v1, Kind=Scale) to proper version: request to convert CR to an invalid \
             group/version: autoscaling/v1"
        ))
    }

    fn check_scale_uid(&self, wanted: &str, found: &str) -> Result<()> {
        let resource = self.cx.resource;
        if wanted.is_empty() || wanted == found || resource.custom {
            return Ok(());
        }
        let why = format!(
            "Precondition failed: UID in precondition: {wanted}, UID in object meta: {found}"
        );
        Err(Status::conflict(
            Qualified::new(&resource.group, &format!("{}/scale", resource.plural)),
            self.cx.name,
            why,
        ))
    }

    fn rescale(
        &self,
        uid: &str,
        make_object: &dyn Fn(&Writer<'_>, &Value) -> Result<Value>,
    ) -> Result<(u16, Answer)> {
        let api_version = "autoscaling/v1";
        let kind = "Scale";
        let schema = &Schema::builtin(api_version, kind).ok_or_else(|| Status::generic(404))?;
        let writer = Writer {
            schema,
            api_version,
            kind,
            ignored: &[],
            versions: None,
            ..self.field_writer()
        };
        let rules = self.rules();
        let path = &|api_version: &str| self.replicas_path(api_version);
        // Webhooks are shown the Scale, and the kind's rules a plain update.
        let parent = Operation {
            cx: Context {
                subresource: "",
                ..self.cx
            },
            webhooks: false,
            ..*self
        };
        let (code, answer) = parent.update(uid, false, &mut |old| {
            let old = old.ok_or_else(|| self.not_found())?;
            let mut current = rules.scale_for_update(old)?;
            managed_fields::to_scale(old, path, &mut current);
            let mut scale = make_object(&writer, &current)?;
            self.check_scale_uid(meta(&scale, "uid"), meta(old, "uid"))?;
            self.call_mutators(&mut scale, Some(&current))?;
            let mut object = old.clone();
            rules.set_scale(&mut object, &scale)?;
            self.call_validators(&scale, Some(&current))?;
            managed_fields::from_scale(&scale, path, &mut object);
            if !meta(&scale, "resourceVersion").is_empty() {
                set_meta(
                    &mut object,
                    "resourceVersion",
                    meta(&scale, "resourceVersion"),
                );
            }
            Ok(object)
        })?;
        let object = match answer {
            Answer::Stored(stored) => self.converter().read(&stored)?,
            Answer::Value(object) => object,
            list @ Answer::List(_) => return Ok((code, list)),
        };
        Ok((code, Answer::Value(rules.scale(&object)?)))
    }
}
