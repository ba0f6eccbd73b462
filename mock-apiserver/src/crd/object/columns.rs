//! The Table of a custom resource, from its `additionalPrinterColumns`.
//!
//! Follows
//! `k8s.io/apiextensions-apiserver/pkg/registry/customresource/tableconvertor/tableconvertor.go`.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::json_path;
use crate::kinds::table::age;
use crate::meta::json::Json;
use crate::meta::time;
use crate::schema::go;

/// The column definitions and the rows.
pub(super) fn table(columns: &[Value], objects: &[Value], now: Timestamp) -> (Value, Vec<Value>) {
    let default =
        [json!({"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"})];
    let columns = if columns.is_empty() {
        &default
    } else {
        columns
    };
    let name = json!({"name": "Name", "type": "string", "format": "name", "description": "The name.", "priority": 0});
    let row = |object: &Value| {
        let cells = columns
            .iter()
            .map(|column| cell(column, object, now).unwrap_or_default());
        json!({"cells": Value::from_iter([object.str("metadata.name").into()].into_iter().chain(cells))})
    };
    (
        [name]
            .into_iter()
            .chain(columns.iter().map(heading))
            .collect(),
        objects.iter().map(row).collect(),
    )
}

fn heading(column: &Value) -> Value {
    let description = match column.str("description") {
        "" => format!(
            "Custom resource definition column (in JSONPath format): {}",
            column.str("jsonPath")
        ),
        text => text.to_owned(),
    };
    json!({
        "name": column["name"], "type": column["type"], "format": column.str("format"),
        "description": description, "priority": column.int("priority"),
    })
}

/// Shows the first value that the path finds, if that is of the column's type.
fn cell(column: &Value, object: &Value, now: Timestamp) -> Option<Value> {
    let value = *json_path::find(column.str("jsonPath"), object)?.first()?;
    Some(match (column.str("type"), value) {
        ("string", Value::Array(_) | Value::Object(_)) => go::marshal(value).into(),
        ("string", Value::Null) => "<no value>".into(),
        ("string", _) => go::plain(value).into(),
        ("integer", Value::Number(number)) => {
            number.as_i64().unwrap_or(number.as_f64()? as i64).into()
        }
        ("number", Value::Number(_)) | ("boolean", Value::Bool(_)) => value.clone(),
        ("date", Value::String(text)) if !text.is_empty() && time::timestamp(text).is_err() => {
            "<invalid>".into()
        }
        ("date", Value::String(text)) => age(text, now).into(),
        _ => return None,
    })
}
