//! Field ownership: `managedFields` and server-side apply.

use jiff::Timestamp;
use serde_json::Value;

use crate::error::{Result, Status};
use crate::schema::Schema;

/// Who writes, and through what.
#[derive(Clone, Copy)]
pub struct Writer<'a> {
    pub schema: &'a Schema,
    pub api_version: &'a str,
    pub kind: &'a str,
    pub manager: &'a str,
    pub subresource: &'a str,
    pub now: Timestamp,
    /// Dotted paths that this write cannot change, and so does not come to own.
    pub ignored: &'a [&'a str],
}

impl Writer<'_> {
    /// Records a create, update or patch in `new`'s `managedFields`. Call it after defaulting and before admission.
    pub fn track(&self, _old: Option<&Value>, _new: &mut Value) {}

    /// Merges an applied configuration into `live`. The result is decoded, but lacks the kind's defaults.
    pub fn apply(&self, _live: Option<&Value>, _applied: Value, _force: bool) -> Result<Value> {
        Err(Status::unimplemented("apply"))
    }
}

/// Puts the old times back into `new`'s `managedFields` if nothing else differs, so that the write is a no-op.
pub fn keep_times(_old: &Value, _new: &mut Value) {}

/// Gives `scale` the `managedFields` that its parent has for the replicas.
pub fn to_scale(_parent: &Value, _replicas_path: &str, _scale: &mut Value) {}

/// Carries the `managedFields` of a written `scale` back to its parent.
pub fn from_scale(_scale: &Value, _replicas_path: &str, _parent: &mut Value) {}
