//! PATCH: JSON patch, merge patch, strategic merge patch and server-side apply.
//!
//! Follows `k8s.io/apiserver/pkg/endpoints/handlers/patch.go`.

use serde_json::Value;
use understudy_yaml as yaml;

use super::{Answer, Operation};
use crate::auth;
use crate::endpoints::request::options::FieldValidation;
use crate::endpoints::request::{Call, body, media};
use crate::meta::json::{Json, meta};
use crate::meta::status::{Result, Status, quote};
use crate::schema::managed_fields::Writer;
use crate::schema::patch::{Patch, PatchKind};
use crate::schema::{Document, go};
use crate::store::resource::Resource;

const JSON_PATCH: &str = "application/json-patch+json";
pub(super) const MERGE: &str = "application/merge-patch+json";
pub(super) const STRATEGIC: &str = "application/strategic-merge-patch+json";
pub(super) const APPLY: &str = "application/apply-patch+yaml";

/// Whether the patch is a server-side apply; an error if the resource takes no patch of its type.
pub(super) fn is_apply(call: &Call<'_>, resource: &Resource) -> Result<bool> {
    let accepted: &[&str] = if resource.custom {
        &[JSON_PATCH, MERGE, APPLY]
    } else {
        &[JSON_PATCH, MERGE, STRATEGIC, APPLY]
    };
    let given = media::content_type(call);
    match (accepted.contains(&given), resource.custom) {
        (true, _) => Ok(given == APPLY),
        (false, true) => Err(media::unsupported(accepted)),
        (false, false) => Err(Status::generic(415)),
    }
}

impl Operation<'_> {
    pub(super) fn patch(&self, call: &Call<'_>) -> Result<(u16, Answer)> {
        self.update("", media::content_type(call) == APPLY, &mut |old| {
            let mut object = self.patched(call, &self.field_writer(), old, &|object| self.target.default(object))?;
            let uid = meta(&object, "uid");
            if old.is_none() && !uid.is_empty() {
                let why =
                    format!("uid mismatch: the provided object specified uid {uid}, and no existing object was found");
                return Err(Status::conflict(self.qualified(), self.cx.name, why));
            }
            self.set_namespace(&mut object)?;
            self.check_name(&object)?;
            self.restore_floats(&mut object);
            self.admit_mutating(&mut object, old)?;
            auth::check_escalation(self.cluster, &self.cx, &object, old)?;
            Ok(object)
        })
    }

    /// `current` under the request's patch, defaulted, with its field owners tracked.
    pub(super) fn patched(
        &self,
        call: &Call<'_>,
        writer: &Writer<'_>,
        current: Option<&Value>,
        default: &dyn Fn(&mut Value),
    ) -> Result<Value> {
        let kind = match media::content_type(call) {
            JSON_PATCH => PatchKind::Json,
            MERGE => PatchKind::Merge,
            STRATEGIC => PatchKind::Strategic,
            _ => {
                let (mut object, emptied) =
                    writer.apply(current, self.apply_configuration(call)?, self.options.force)?;
                self.cx.emptied.replace(emptied);
                default(&mut object);
                return Ok(object);
            }
        };
        let current = current.ok_or_else(|| self.not_found())?;
        let strict = self.options.validation == FieldValidation::Strict;
        let patch = Patch::parse(kind, call.body)?;
        let mut decoded = patch.apply(writer.schema, current, strict)?;
        if kind != PatchKind::Strategic && !writer.schema.is_custom() {
            body::check_patched(self, &decoded.object)
                .map_err(|why| patch.refusal(writer.schema, current, &why))?;
            // The real server reads such a result as its internal type, whose fields have other names.
            if decoded.object.str("apiVersion").is_empty() {
                let sent = current.sorted("").into_iter().map(|(key, _)| key);
                decoded.strict = sent
                    .filter(|key| !matches!(*key, "apiVersion" | "kind"))
                    .map(|key| format!("unknown field {}", quote(key)))
                    .collect();
                decoded.object.remove("metadata.name");
            }
        }
        if self.options.validation == FieldValidation::Warn {
            self.cx.warnings.borrow_mut().extend(decoded.strict);
        }
        self.cx.emptied.replace(decoded.emptied);
        default(&mut decoded.object);
        self.track(writer, Some(current), &mut decoded.object);
        Ok(decoded.object)
    }

    fn apply_configuration(&self, call: &Call<'_>) -> Result<Value> {
        // Most clients send JSON, which is read many times faster.
        let body = match Document::parse(call.body) {
            Ok(document) if document.duplicates.is_empty() => yaml::Body {
                value: document.value,
                duplicates: Vec::new(),
            },
            _ => yaml::parse_body(call.body).map_err(|error| {
                Status::bad_request(format!(
                    "error decoding YAML: error converting YAML to JSON: yaml: {error}"
                ))
            })?,
        };
        if !body.value.is_object() && !body.value.is_null() {
            return Err(Status::bad_request(format!(
                "error decoding YAML: error unmarshaling JSON: while decoding JSON: json: cannot unmarshal {} into Go \
                 value of type map[string]interface {{}}",
                go::json_name(&body.value)
            )));
        }
        match self.options.validation {
            FieldValidation::Strict if !body.duplicates.is_empty() => {
                return Err(Status::bad_request(format!(
                    "error strict decoding YAML: error converting YAML to JSON: yaml: unmarshal errors:\n  {}",
                    body.duplicates.join("\n  ")
                )));
            }
            FieldValidation::Warn => self.cx.warnings.borrow_mut().extend(body.duplicates),
            _ => {}
        }
        Ok(if body.value.is_null() {
            Value::Object(Default::default())
        } else {
            body.value
        })
    }
}
