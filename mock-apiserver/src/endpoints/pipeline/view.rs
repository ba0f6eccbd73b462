//! Showing objects as the client asked: whole, as metadata alone, or as a Table.
//!
//! Follows `k8s.io/apiserver/pkg/endpoints/handlers/response.go`.

use std::io::Write;

use bytes::Bytes;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::Answer;
use super::list::Page;
use crate::cluster::registry::Target;
use crate::endpoints::request::Call;
use crate::endpoints::request::media::{View, not_acceptable};
use crate::kinds;
use crate::meta::json::without_nulls;
use crate::meta::status::{FieldError, Result, Status};
use crate::store::Object;

/// What each row of a Table carries of its object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Include {
    Nothing,
    Metadata,
    Whole,
}

#[derive(Clone)]
pub(crate) struct Presenter {
    pub target: Target,
    view: View,
    include: Include,
    /// Whether a Table lists its columns. A watch sends them with its first event only.
    pub columns: bool,
}

impl Presenter {
    pub fn new(call: &Call<'_>, target: &Target, view: View) -> Result<Self> {
        let include = match (view, call.query.text("includeObject")) {
            (View::Table(_), "None") => Include::Nothing,
            (View::Table(_), "Object") => Include::Whole,
            (View::Table(_), other) if !matches!(other, "" | "Metadata") => {
                let error = FieldError::invalid(
                    "includeObject",
                    other,
                    "must be 'Metadata', 'Object', 'None', or empty",
                );
                return Err(Status::bad_request(format!(
                    "Unable to convert to Table as requested: {error}"
                )));
            }
            _ => Include::Metadata,
        };
        Ok(Self {
            target: target.clone(),
            view,
            include,
            columns: true,
        })
    }

    pub fn answer(&self, answer: Answer, now: Timestamp) -> Result<Bytes> {
        match answer {
            Answer::Stored(object) => self.object(&object, now),
            Answer::Value(status) if status["kind"] == "Status" && status["apiVersion"] == "v1" => {
                Ok(encode(&status))
            }
            Answer::Value(object) => self.value(object, now),
            Answer::List(page) => self.list(&page, now),
        }
    }

    pub fn object(&self, object: &Object, now: Timestamp) -> Result<Bytes> {
        match self.view {
            View::Whole if self.target.serves_verbatim(object) => Ok(object.json.clone()),
            View::Metadata(api_version) => {
                let mut json = Vec::new();
                push_metadata(&mut json, api_version, object);
                Ok(json.into())
            }
            _ => self.value(self.target.read(object)?, now),
        }
    }

    pub fn value(&self, object: Value, now: Timestamp) -> Result<Bytes> {
        match self.view {
            View::Whole => Ok(encode(&object)),
            View::Metadata(api_version) => Ok(encode(&metadata_of(&object, api_version))),
            View::MetadataList(_) => Err(not_acceptable(format!(
                "you requested PartialObjectMetadataList, but the requested object is not a list ({})",
                self.go_type("")
            ))),
            View::Table(api_version) => {
                let metadata = without_nulls(
                    json!({"resourceVersion": object["metadata"]["resourceVersion"]}),
                );
                self.table(api_version, metadata, vec![object], now)
            }
        }
    }

    fn list(&self, page: &Page, now: Timestamp) -> Result<Bytes> {
        let resource = &self.target.resource;
        let mut metadata = without_nulls(json!({
            "resourceVersion": page.revision.to_string(), "continue": page.next, "remainingItemCount": page.remaining,
        }));
        let (kind, api_version) = match self.view {
            View::Whole => (resource.list_kind.as_str(), &*self.target.api_version),
            View::MetadataList(api_version) => ("PartialObjectMetadataList", api_version),
            View::Metadata(_) => {
                let why = "you requested PartialObjectMetadata, but the requested object is a list";
                return Err(not_acceptable(format!("{why} ({})", self.go_type("List"))));
            }
            View::Table(api_version) => {
                let objects = page
                    .objects
                    .iter()
                    .map(|object| self.target.read(object))
                    .collect::<Result<_>>()?;
                return self.table(api_version, metadata, objects, now);
            }
        };
        if resource.custom && self.view == View::Whole {
            metadata["continue"] = page.next.as_deref().unwrap_or_default().into();
        }
        let mut json = Vec::with_capacity(
            page.objects
                .iter()
                .map(|object| object.json.len() + 1)
                .sum::<usize>()
                + 512,
        );
        _ = write!(
            json,
            r#"{{"kind":{},"apiVersion":"{api_version}","metadata":{metadata},"items":"#,
            Value::from(kind)
        );
        if page.objects.is_empty() && self.view != View::Whole {
            json.extend(b"null}");
            return Ok(json.into());
        }
        json.push(b'[');
        for object in &page.objects {
            self.push_item(&mut json, object)?;
            json.push(b',');
        }
        json.pop_if(|last| *last == b',');
        json.extend(b"]}");
        Ok(json.into())
    }

    /// Appends an item of a list. Those of a built-in kind go without their `apiVersion` and
    /// `kind`.
    fn push_item(&self, json: &mut Vec<u8>, object: &Object) -> Result<()> {
        match (
            self.view,
            self.target.serves_verbatim(object),
            self.target.resource.custom,
        ) {
            (View::MetadataList(api_version), ..) => push_metadata(json, api_version, object),
            (_, true, true) => json.extend_from_slice(&object.json),
            (_, true, false) => {
                json.push(b'{');
                json.extend_from_slice(object.untyped());
            }
            (_, false, custom) => {
                let mut value = self.target.read(object)?;
                if let Some(fields) = value.as_object_mut().filter(|_| !custom) {
                    fields.retain(|key, _| key != "apiVersion" && key != "kind");
                }
                json.extend_from_slice(&encode(&value));
            }
        }
        Ok(())
    }

    fn table(
        &self,
        api_version: &str,
        metadata: Value,
        objects: Vec<Value>,
        now: Timestamp,
    ) -> Result<Bytes> {
        let (columns, mut rows) =
            kinds::table::render(&self.target.resource, &*self.target.rules, &objects, now)?;
        for (row, object) in rows.iter_mut().zip(objects) {
            row["object"] = match self.include {
                Include::Nothing => Value::Null,
                Include::Metadata => metadata_of(&object, api_version),
                Include::Whole => object,
            };
        }
        let mut table = json!({"kind": "Table", "apiVersion": api_version, "metadata": metadata});
        table["columnDefinitions"] = if self.columns { columns } else { Value::Null };
        table["rows"] = rows.into();
        Ok(encode(&table))
    }

    fn go_type(&self, suffix: &str) -> String {
        let resource = &self.target.resource;
        match resource.group.split('.').next().unwrap_or_default() {
            _ if resource.custom => format!("*unstructured.Unstructured{suffix}"),
            "" | "events" => format!("*core.{}{suffix}", resource.kind),
            package => format!("*{package}.{}{suffix}", resource.kind),
        }
    }
}

fn encode(value: &Value) -> Bytes {
    value.to_string().into()
}

fn metadata_of(object: &Value, api_version: &str) -> Value {
    json!({"kind": "PartialObjectMetadata", "apiVersion": api_version, "metadata": object["metadata"]})
}

fn push_metadata(json: &mut Vec<u8>, api_version: &str, object: &Object) {
    _ = write!(
        json,
        r#"{{"kind":"PartialObjectMetadata","apiVersion":"{api_version}","metadata":"#
    );
    json.extend_from_slice(object.metadata());
    json.push(b'}');
}
