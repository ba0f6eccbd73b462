//! JSON, merge and strategic merge patches.
//!
//! The `json-patch` crate follows the RFCs, and kube-apiserver's library does not quite: it
//! replaces and tests absent keys, counts negative indexes from the end, and drops nulls inside
//! merged lists. Clients rely on that.
//!
//! Follows `k8s.io/apiserver/pkg/endpoints/handlers/patch.go` and
//! `gopkg.in/evanphx/json-patch.v4/merge.go`.

pub(crate) mod operations;
mod strategic;

use serde_json::{Map, Value};

use crate::meta::status::{FieldError, Qualified, Result, Status};
use crate::schema::types::Type;
use crate::schema::{Decoded, Document, Schema, go};
use operations::Operation;

/// The content type of a patch, other than server-side apply.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PatchKind {
    Json,
    Merge,
    Strategic,
}

/// A parsed patch.
pub struct Patch {
    body: Body,
    /// Unknown and repeated keys in the patch itself.
    strict: Vec<String>,
}

enum Body {
    Json(Vec<Operation>),
    Merge(Map<String, Value>),
    Strategic(Map<String, Value>),
}

impl Patch {
    /// Parses a request body. The real server does this only once it has found the object.
    pub fn parse(kind: PatchKind, body: &[u8]) -> Result<Patch> {
        let prefix = if kind == PatchKind::Strategic {
            ""
        } else {
            "error decoding patch: "
        };
        let refuse = |why: String| Status::bad_request(format!("{prefix}{why}"));
        let document = Document::parse(body).map_err(refuse)?;
        let mut strict: Vec<String> = document.duplicate_messages().collect();
        let body = match (kind, document.value) {
            (PatchKind::Json, value) => {
                let operations = operations::read(value, &mut strict).map_err(refuse)?;
                strict
                    .iter_mut()
                    .for_each(|message| message.insert_str(0, "json patch "));
                Body::Json(operations)
            }
            (PatchKind::Merge, Value::Object(map)) => Body::Merge(map),
            (PatchKind::Merge, Value::Null) => {
                return Err(Status::bad_request("Invalid JSON Patch"));
            }
            (PatchKind::Strategic, Value::Object(map)) => Body::Strategic(map),
            (PatchKind::Strategic, Value::Null) => Body::Strategic(Map::new()),
            (_, other) => {
                let found = go::json_name(&other);
                return Err(refuse(format!(
                    "json: cannot unmarshal {found} into Go value of type map[string]interface {{}}"
                )));
            }
        };
        Ok(Patch { body, strict })
    }

    /// Patches `current` and decodes the result. Under `strict`, unknown and duplicate fields are
    /// refused.
    pub fn apply(&self, schema: &Schema, current: &Value, strict: bool) -> Result<Decoded> {
        let patched = self.patched(schema, current)?;
        let decoded = match self.body {
            Body::Strategic(_) => schema.convert(patched),
            _ => schema.decode(patched.into()),
        };
        let why = match decoded {
            Ok(mut decoded) => {
                decoded.strict.splice(..0, self.strict.iter().cloned());
                if !strict || decoded.strict.is_empty() {
                    return Ok(decoded);
                }
                format!("strict decoding error: {}", decoded.strict.join(", "))
            }
            Err(why) => why,
        };
        Err(self.refusal(schema, current, &why))
    }

    /// The 422 for a patch whose result cannot be read.
    pub fn refusal(&self, schema: &Schema, current: &Value, why: &str) -> Status {
        Status::invalid(
            Qualified::new("", ""),
            "",
            &[FieldError::invalid(
                "patch",
                self.shown(schema, current),
                why,
            )],
        )
    }

    /// What the 422 of a patch quotes: a strategic patch itself, or the result of any other.
    pub fn shown(&self, schema: &Schema, current: &Value) -> String {
        let opened = match &self.body {
            Body::Strategic(patch) => return go::plain_map(patch),
            Body::Merge(patch) => Value::Object(patch.clone()),
            Body::Json(operations) => operations::opened(operations),
        };
        let of = Some(schema.root()).filter(|_| !schema.is_custom());
        marshal(
            &self.patched(schema, current).unwrap_or_default(),
            of,
            &opened,
        )
    }

    fn patched(&self, schema: &Schema, current: &Value) -> Result<Value> {
        let mut object = current.clone();
        match &self.body {
            Body::Json(operations) => operations::apply(operations, &mut object)?,
            Body::Merge(patch) => merge(&mut object, patch),
            Body::Strategic(patch) => strategic::merge(&mut object, patch.clone(), schema.root())?,
        }
        Ok(object)
    }
}

/// Applies a JSON merge patch, as kube-apiserver does. A patch that is not a map replaces the
/// target.
pub fn merge_patch(target: &mut Value, patch: &Value) {
    match patch {
        Value::Object(patch) => merge(target, patch),
        other => target.clone_from(other),
    }
}

fn merge(target: &mut Value, patch: &Map<String, Value>) {
    if !target.is_object() {
        *target = Value::Object(Map::new());
    }
    let Value::Object(target) = target else {
        return;
    };
    for (key, value) in patch {
        match value {
            Value::Null => drop(target.remove(key)),
            Value::Object(patch) => merge(target.entry(key).or_insert(Value::Null), patch),
            _ => {
                let mut value = value.clone();
                if !target.get(key).is_some_and(Value::is_object) {
                    discard_nulls(&mut value);
                }
                target.insert(key.clone(), value);
            }
        }
    }
}

/// Removes null fields at every depth. Null items of lists stay.
fn discard_nulls(value: &mut Value) {
    match value {
        Value::Object(map) => map.retain(|_, value| {
            discard_nulls(value);
            !value.is_null()
        }),
        Value::Array(items) => items.iter_mut().for_each(discard_nulls),
        _ => {}
    }
}

/// The text of a patched object. Structs keep Go's order of fields, unless the patch `opened` them.
fn marshal(value: &Value, of: Option<&Type>, opened: &Value) -> String {
    match (value, of.and_then(Type::object)) {
        (Value::Object(map), Some(object)) => {
            let mut entries = go::sorted(map);
            if opened.is_null() {
                entries.sort_by_key(|(key, _)| {
                    object.fields.iter().position(|field| field.name == **key)
                });
            }
            go::marshal_entries(entries.into_iter().map(|(key, value)| {
                (
                    key.as_str(),
                    marshal(value, object.child(key), &opened[key]),
                )
            }))
        }
        (Value::Array(items), _) => {
            let of = of.and_then(Type::list).map(|list| &list.item);
            let opened = |index: usize| opened.get(index).unwrap_or(&opened[index.to_string()]);
            let items: Vec<_> = items
                .iter()
                .enumerate()
                .map(|(index, item)| marshal(item, of, opened(index)))
                .collect();
            format!("[{}]", items.join(","))
        }
        _ => go::marshal(value),
    }
}
