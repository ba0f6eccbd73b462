//! What distinguishes one kind from another in the request pipeline.
//!
//! A write calls, in this order: [`Rules::default`] (after decoding, patching and each mutating
//! webhook), [`Rules::admit`], mutating webhooks, `prepare_*`, `validate_*`, [`Rules::warnings`],
//! validating webhooks, and [`Rules::convert_to_storage`]. The pipeline itself owns uid,
//! resourceVersion, creation and deletion timestamps, generated names and the metadata checks
//! common to all kinds. Objects are normalized by their schema before any hook sees them, and
//! `metadata` is always a map.
//!
//! Follows `k8s.io/apiserver/pkg/registry/rest/create.go` and
//! `k8s.io/apiserver/pkg/registry/rest/update.go`.

mod context;

use std::sync::Arc;

pub use context::{ClusterView, Context};
use jiff::Timestamp;
use serde_json::Value;

use crate::meta::status::{FieldError, Result, Status};
use crate::store::resource::{Allocated, Resource};

/// One version of one resource, with its rules.
#[derive(Clone)]
pub struct Strategy {
    pub resource: Arc<Resource>,
    pub rules: Arc<dyn Rules>,
}

impl Strategy {
    pub fn new(resource: Resource, rules: Arc<dyn Rules>) -> Self {
        Self {
            resource: Arc::new(Resource {
                allocated: rules.allocated(),
                ..resource
            }),
            rules,
        }
    }
}

/// The rules of one kind. Hooks also run for subresources that carry the whole object (`status`,
/// `finalize`, `resize`, ...); they tell by [`Context::subresource`].
#[allow(unused_variables)]
pub trait Rules: Send + Sync {
    /// Fills in defaults.
    fn default(&self, object: &mut Value) {}

    /// The object with the defaults that a create leaves to `prepare_create`, if it lacks any. The
    /// writer owns them like the others.
    fn with_late_defaults(&self, object: &Value) -> Option<Value> {
        None
    }

    /// Runs the built-in mutating admission plugins. `old` is `None` in a create.
    fn admit(&self, cx: &Context<'_>, object: &mut Value, old: Option<&Value>) -> Result<()> {
        Ok(())
    }

    /// Clears status, sets the generation, allocates addresses.
    fn prepare_create(&self, cx: &Context<'_>, object: &mut Value) -> Result<()> {
        Ok(())
    }

    /// Restores what this subresource may not change, and raises the generation, which arrives
    /// equal to `old`'s.
    fn prepare_update(&self, cx: &Context<'_>, object: &mut Value, old: &Value) -> Result<()> {
        Ok(())
    }

    /// The kind's own validation, including that of its metadata under its own rule for names.
    fn validate_create(&self, cx: &Context<'_>, object: &Value) -> Vec<FieldError> {
        Vec::new()
    }

    fn validate_update(&self, cx: &Context<'_>, object: &Value, old: &Value) -> Vec<FieldError> {
        Vec::new()
    }

    /// Warnings about a valid object.
    fn warnings(&self, cx: &Context<'_>, object: &Value, old: Option<&Value>) -> Vec<String> {
        Vec::new()
    }

    /// Runs the built-in admission plugins that judge a valid object, just before the validating
    /// webhooks.
    fn review(&self, cx: &Context<'_>, object: &Value, old: Option<&Value>) -> Result<()> {
        Ok(())
    }

    /// The `columnDefinitions` and the rows (`{"cells": [...]}`) of a kind that declares its own
    /// columns.
    fn table(&self, objects: &[Value], now: Timestamp) -> Option<(Value, Vec<Value>)> {
        None
    }

    /// Whether the real server stores a new object without a default that reading it adds. Its
    /// first update is then a write even if it changes nothing.
    fn is_stored_incomplete(&self, object: &Value) -> bool {
        false
    }

    /// The top-level fields in which an empty list or map, sent in place of none, raises the
    /// generation.
    fn compared_exactly(&self) -> &[&str] {
        &[]
    }

    /// Whether a PUT creates a missing object.
    fn creates_on_update(&self) -> bool {
        false
    }

    /// Whether a PUT may leave out the resourceVersion.
    fn allows_unconditional_update(&self) -> bool {
        true
    }

    /// For a kind that allocates, how to list the values that an object holds. Writes of such a
    /// kind hold a lock from `prepare_*` to the commit, so that no two take the same value.
    fn allocated(&self) -> Option<Allocated> {
        None
    }

    /// The seconds that a deletion waits, for a kind that is deleted gracefully.
    fn grace_period(&self, object: &Value, requested: Option<i64>) -> Option<i64> {
        None
    }

    /// Whether a deletion that names no policy orphans the dependents.
    fn orphans_by_default(&self) -> bool {
        false
    }

    /// Whether a completed deletion answers with the object, not a `Status`.
    fn returns_deleted_object(&self) -> bool {
        false
    }

    /// Dotted paths that a write to `subresource` cannot change, and so does not come to own.
    fn reset_fields(&self, subresource: &str) -> &[&str] {
        &[]
    }

    /// Whether a field selector may name `label`. `metadata.name` and `metadata.namespace` are not
    /// asked about.
    fn is_selectable(&self, label: &str) -> bool {
        false
    }

    /// The text that a field selector on `label` compares, given the object as stored.
    fn selectable_value(&self, object: &Value, label: &str) -> String {
        match label.split('.').fold(object, |value, key| &value[key]) {
            Value::String(text) => text.clone(),
            Value::Null => String::new(),
            other => other.to_string(),
        }
    }

    /// Whether stored objects of a built-in kind must pass through [`Rules::convert_from_storage`] before they are
    /// served.
    fn converts(&self) -> bool {
        false
    }

    /// Rewrites a stored object as this version. The pipeline sets `apiVersion`.
    fn convert_from_storage(&self, object: &mut Value) -> Result<()> {
        Ok(())
    }

    /// Rewrites an object of this version as the stored one. The pipeline sets `apiVersion`.
    fn convert_to_storage(&self, object: &mut Value) -> Result<()> {
        Ok(())
    }

    /// The object's `autoscaling/v1` Scale.
    fn scale(&self, object: &Value) -> Result<Value> {
        Err(Status::generic(404))
    }

    /// The Scale that a write starts from, which unlike a read may not fail for want of a replica
    /// count.
    fn scale_for_update(&self, object: &Value) -> Result<Value> {
        self.scale(object)
    }

    /// Validates `scale` and writes its replicas into the object, which then takes the path of a
    /// plain update.
    fn set_scale(&self, object: &mut Value, scale: &Value) -> Result<()> {
        Err(Status::generic(404))
    }

    /// Serves a POST that stores nothing of its own (`eviction`, `binding`), and returns the body
    /// of the 201.
    fn act(&self, cx: &Context<'_>, body: &Value) -> Result<Value> {
        Err(Status::unimplemented(format!(
            "{}/{}",
            cx.resource.plural, cx.subresource
        )))
    }
}
