//! CustomResourceDefinitions, and the resources that they define.

use std::sync::Arc;

use jiff::Timestamp;
use serde_json::Value;

use crate::resource::Resource;
use crate::rules::Rules;

struct Definitions;

impl Rules for Definitions {}

/// The rules of the CustomResourceDefinition kind.
pub fn rules() -> Arc<dyn Rules> {
    Arc::new(Definitions)
}

/// The versions that an established CRD serves.
pub fn resources(_crd: &Value) -> Vec<Resource> {
    Vec::new()
}

/// The status that the naming and establishing controllers would give `crd`, if it differs.
pub fn establish(_crd: &Value, _others: &[Value], _now: Timestamp) -> Option<Value> {
    None
}
