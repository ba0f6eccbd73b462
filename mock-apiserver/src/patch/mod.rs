//! JSON, merge and strategic merge patches.

use serde_json::Value;

use crate::error::{Result, Status};
use crate::schema::{Decoded, Schema};

/// The content type of a patch, other than server-side apply.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PatchKind {
    Json,
    Merge,
    Strategic,
}

/// A parsed patch.
pub struct Patch;

impl Patch {
    pub fn parse(_kind: PatchKind, _body: &[u8]) -> Result<Patch> {
        Err(Status::unimplemented("patch"))
    }

    /// Patches `current` and decodes the result. Under `strict`, unknown and duplicate fields are refused.
    pub fn apply(&self, _schema: &Schema, _current: &Value, _strict: bool) -> Result<Decoded> {
        Err(Status::unimplemented("patch"))
    }
}
