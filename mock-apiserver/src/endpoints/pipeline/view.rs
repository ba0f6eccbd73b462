//! Showing objects as the client asked: whole, as metadata alone, or as a Table.
//!
//! Follows `k8s.io/apiserver/pkg/endpoints/handlers/response.go`.

use std::borrow::Cow;
use std::io::Write;
use std::sync::Arc;

use bytes::Bytes;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::Answer;
use super::list::Page;
use crate::cluster::Cluster;
use crate::cluster::registry::Target;
use crate::conversion::Converter;
use crate::endpoints::request::Call;
use crate::endpoints::request::media::{View, not_acceptable};
use crate::endpoints::respond::document;
use crate::kinds;
use crate::meta::json::{Json, without_nulls};
use crate::meta::status::{FieldError, Result, Status};
use crate::schema::encode::{self, Encoder};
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
    cluster: Cluster,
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
            cluster: call.cluster.clone(),
            target: target.clone(),
            view,
            include,
            columns: true,
        })
    }

    fn converter(&self) -> Converter<'_> {
        Converter {
            cluster: &self.cluster,
            target: &self.target,
        }
    }

    pub fn answer(&self, answer: Answer, now: Timestamp) -> Result<Bytes> {
        match answer {
            Answer::Stored(object) => self.object(&object, now),
            Answer::Value(status) if status["kind"] == "Status" && status["apiVersion"] == "v1" => {
                Ok(encoded(&status))
            }
            Answer::Value(object) => self.value(object, now),
            Answer::List(page) => self.list(&page, now),
        }
    }

    pub fn object(&self, object: &Arc<Object>, now: Timestamp) -> Result<Bytes> {
        let object = &self.converter().served(object)?;
        match self.view {
            View::Whole => Ok(object.json.clone()),
            View::Metadata(api_version) => {
                let mut json = Vec::new();
                push_metadata(&mut json, api_version, &self.metadata(object));
                Ok(document(json))
            }
            View::Table(api_version) if object.revision > 0 => {
                let metadata = json!({"resourceVersion": object.revision.to_string()});
                self.table(
                    api_version,
                    metadata,
                    std::slice::from_ref(&object.json),
                    now,
                )
            }
            _ => self.value(object.value(), now),
        }
    }

    pub fn value(&self, object: Value, now: Timestamp) -> Result<Bytes> {
        match self.view {
            View::Whole => Ok(encoded(&object)),
            View::Metadata(api_version) => {
                let mut json = Vec::new();
                push_metadata(
                    &mut json,
                    api_version,
                    &encode::metadata(&object["metadata"]),
                );
                Ok(document(json))
            }
            View::MetadataList(_) => Err(not_acceptable(format!(
                "you requested PartialObjectMetadataList, but the requested object is not a list ({})",
                self.go_type("")
            ))),
            View::Table(api_version) => {
                let metadata = without_nulls(
                    json!({"resourceVersion": object["metadata"]["resourceVersion"]}),
                );
                self.table(api_version, metadata, &[encoded(&object)], now)
            }
        }
    }

    fn list(&self, page: &Page, now: Timestamp) -> Result<Bytes> {
        let resource = &self.target.resource;
        let (kind, api_version) = match self.view {
            View::Whole => (resource.list_kind.as_str(), &*self.target.api_version),
            View::MetadataList(api_version) => ("PartialObjectMetadataList", api_version),
            View::Metadata(_) => {
                let why = "you requested PartialObjectMetadata, but the requested object is a list";
                return Err(not_acceptable(format!("{why} ({})", self.go_type("List"))));
            }
            View::Table(api_version) => {
                let objects: Vec<_> = page
                    .objects
                    .iter()
                    .map(|object| Ok(self.converter().served(object)?.json.clone()))
                    .collect::<Result<_>>()?;
                let metadata = without_nulls(json!({
                    "resourceVersion": page.revision.to_string(), "continue": page.next, "remainingItemCount": page.remaining,
                }));
                return self.table(api_version, metadata, &objects, now);
            }
        };
        let size: usize = page.objects.iter().map(|object| object.json.len()).sum();
        let mut json = Vec::with_capacity(size + 512);
        let kind = Value::from(kind);
        // A list of custom resources is a map, whose keys are sorted.
        let is_map = resource.custom && self.view == View::Whole;
        let metadata = list_metadata(page, is_map);
        _ = if is_map {
            write!(json, r#"{{"apiVersion":"{api_version}","items":"#)
        } else {
            write!(
                json,
                r#"{{"kind":{kind},"apiVersion":"{api_version}","metadata":{metadata},"items":"#
            )
        };
        if page.objects.is_empty() && self.view != View::Whole {
            json.extend(b"null");
        } else {
            json.push(b'[');
            for object in &page.objects {
                self.push_item(&mut json, &*self.converter().served(object)?);
                json.push(b',');
            }
            json.pop_if(|last| *last == b',');
            json.push(b']');
        }
        if is_map {
            _ = write!(json, r#","kind":{kind},"metadata":{metadata}"#);
        }
        json.push(b'}');
        Ok(document(json))
    }

    /// Appends an item of a list. Those of a built-in kind go without their `apiVersion` and
    /// `kind`.
    fn push_item(&self, json: &mut Vec<u8>, object: &Object) {
        match self.view {
            View::MetadataList(api_version) => {
                push_metadata(json, api_version, &self.metadata(object))
            }
            _ if self.target.resource.custom => {
                json.extend_from_slice(object.json.trim_ascii_end())
            }
            _ => {
                json.push(b'{');
                json.extend_from_slice(object.untyped());
            }
        }
    }

    /// The text of an object's metadata as a struct, which a custom resource holds as a map.
    fn metadata<'o>(&self, object: &'o Object) -> Cow<'o, [u8]> {
        if !self.target.resource.custom {
            return object.metadata().into();
        }
        encode::metadata(&serde_json::from_slice(object.metadata()).unwrap_or_default()).into()
    }

    fn table(
        &self,
        api_version: &str,
        metadata: Value,
        jsons: &[Bytes],
        now: Timestamp,
    ) -> Result<Bytes> {
        let parse = |json: &Bytes| String::from_utf8_lossy(json).parse().unwrap_or_default();
        let objects: Vec<Value> = jsons.iter().map(parse).collect();
        let (columns, mut rows) =
            kinds::table::render(&self.target.resource, &*self.target.rules, &objects, now)?;
        let mut texts = Vec::new();
        for (row, (object, json)) in rows.iter_mut().zip(objects.iter().zip(jsons)) {
            row["object"] = Value::Null;
            let mut text = Vec::new();
            match self.include {
                Include::Nothing => text.extend(b"null"),
                Include::Metadata => {
                    push_metadata(
                        &mut text,
                        api_version,
                        &encode::metadata(&object["metadata"]),
                    );
                }
                Include::Whole => text.extend(json.trim_ascii_end()),
            }
            texts.push(String::from_utf8_lossy(&text).into_owned());
        }
        let mut table = json!({"kind": "Table", "apiVersion": api_version, "metadata": metadata});
        table["columnDefinitions"] = if self.columns { columns } else { Value::Null };
        table["rows"] = rows.into();
        let mut encoder = Encoder::default();
        for (row, text) in table.list("rows").iter().zip(texts) {
            encoder.verbatim.insert(&row["object"], text);
        }
        encoder.value(encode::type_of(&table), &table);
        Ok(document(encoder.json))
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

fn encoded(object: &Value) -> Bytes {
    document(encode::object(object))
}

fn push_metadata(json: &mut Vec<u8>, api_version: &str, metadata: &[u8]) {
    _ = write!(
        json,
        r#"{{"kind":"PartialObjectMetadata","apiVersion":"{api_version}","metadata":"#
    );
    json.extend_from_slice(metadata);
    json.push(b'}');
}

fn list_metadata(page: &Page, is_map: bool) -> String {
    let next = page.next.as_deref().or(is_map.then_some(""));
    let mut fields = [
        Some(format!(r#""resourceVersion":"{}""#, page.revision)),
        next.map(|token| format!(r#""continue":"{token}""#)),
        page.remaining
            .map(|count| format!(r#""remainingItemCount":{count}"#)),
    ];
    if is_map {
        fields.sort();
    }
    let fields: Vec<String> = fields.into_iter().flatten().collect();
    format!("{{{}}}", fields.join(","))
}
