//! The scale subresource of a custom resource.
//!
//! Follows `k8s.io/apiextensions-apiserver/pkg/registry/customresource/etcd.go`.

use serde_json::{Value, json};

use crate::meta::json::Json;
use crate::meta::status::{FieldError, Result, Status, quote};
use crate::schema::go;

/// The value that stands for a missing replica count until a write has had the chance to set one.
const UNSET: i64 = i32::MIN as i64;

/// Where a custom resource keeps the parts of a Scale. Each path starts with a dot.
pub(super) struct Scale {
    wanted: String,
    current: String,
    selector: Option<String>,
}

impl Scale {
    pub(super) fn new(paths: &Value) -> Option<Scale> {
        let path = |key: &str| {
            paths[key]
                .as_str()
                .filter(|path| path.starts_with('.'))
                .map(str::to_owned)
        };
        Some(Scale {
            wanted: path("specReplicasPath")?,
            current: path("statusReplicasPath")?,
            selector: path("labelSelectorPath"),
        })
    }

    pub(super) fn check_spec(&self, object: &Value) -> Option<FieldError> {
        check_count(object, &self.wanted)
    }

    pub(super) fn check_status(&self, object: &Value) -> impl Iterator<Item = FieldError> {
        let selector = self.selector.as_ref().and_then(|path| {
            nested(object, path, "string")
                .err()
                .map(|why| FieldError::invalid(path, "", why))
        });
        check_count(object, &self.current)
            .into_iter()
            .chain(selector)
    }

    pub(super) fn read(&self, object: &Value) -> Result<Value> {
        let scale = self.read_for_update(object)?;
        if scale.int("spec.replicas") == UNSET {
            return Err(Status::internal(format!(
                "the spec replicas field {} does not exist",
                quote(&self.wanted)
            )));
        }
        Ok(scale)
    }

    pub(super) fn read_for_update(&self, object: &Value) -> Result<Value> {
        let read = |path: &str, of: &str| nested(object, path, of).map_err(Status::untyped);
        let mut scale = json!({"apiVersion": "autoscaling/v1", "kind": "Scale", "spec": {}});
        for key in [
            "name",
            "namespace",
            "uid",
            "resourceVersion",
            "creationTimestamp",
        ] {
            scale.copy_from(object, &format!("metadata.{key}"));
        }
        let wanted = read(&self.wanted, "int64")?.map_or(UNSET, |count| count.int(""));
        scale.put("spec.replicas", Some(wanted).filter(|&count| count != 0));
        scale.put(
            "status.replicas",
            read(&self.current, "int64")?.map_or(0, |count| count.int("")),
        );
        if let Some(path) = &self.selector {
            scale.put(
                "status.selector",
                read(path, "string")?
                    .filter(|&selector| selector != "")
                    .cloned(),
            );
        }
        Ok(scale)
    }

    pub(super) fn write(&self, object: &mut Value, scale: &Value) -> Result<()> {
        match scale.int("spec.replicas") {
            UNSET => Err(Status::bad_request(format!(
                "the spec replicas field {} cannot be empty",
                quote(&self.wanted)
            ))),
            replicas => {
                object.put(&self.wanted[1..], replicas);
                Ok(())
            }
        }
    }
}

fn check_count(object: &Value, path: &str) -> Option<FieldError> {
    let (count, why) =
        match nested(object, path, "int64").map(|count| count.map_or(0, |count| count.int(""))) {
            Err(why) => (0, why),
            Ok(count @ ..0) => (count, "should be a non-negative integer".into()),
            Ok(count) if count > i32::MAX.into() => (
                count,
                format!("should be less than or equal to {}", i32::MAX),
            ),
            Ok(_) => return None,
        };
    Some(FieldError::invalid(path, count, why))
}

/// The value at `path`, which must be of the Go type `of`.
fn nested<'a>(object: &'a Value, path: &str, of: &str) -> Result<Option<&'a Value>, String> {
    let mismatch = |path: &str, value: &Value, wanted: &str| {
        format!(
            "{path} accessor error: {} is of the type {}, expected {wanted}",
            go::plain(value),
            go::type_name(value)
        )
    };
    let mut value = object;
    let mut read = 0;
    for key in path[1..].split('.') {
        read += 1 + key.len();
        value = match value {
            Value::Object(fields) if fields.contains_key(key) => &fields[key],
            Value::Object(_) | Value::Null => return Ok(None),
            other => return Err(mismatch(&path[..read], other, "map[string]interface{}")),
        };
    }
    if go::type_name(value) == of {
        Ok(Some(value))
    } else {
        Err(mismatch(path, value, of))
    }
}
