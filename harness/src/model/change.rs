//! A change to an object in a cluster.

use std::sync::Arc;

use jiff::Timestamp;
use serde_json::Value;

/// An object was created, changed or removed. Objects have their `apiVersion` and `kind`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Change {
    /// The object before the change, unless it is new.
    pub old: Option<Arc<Value>>,
    /// The object after the change, unless it is gone.
    pub new: Option<Arc<Value>>,
    /// When the change happened, on the run's clock.
    pub at: Timestamp,
}

impl Change {
    /// A change from `old` to `new`.
    pub fn new(old: Option<Arc<Value>>, new: Option<Arc<Value>>, at: Timestamp) -> Self {
        Self { old, new, at }
    }

    /// The object after the change, or before it if it is gone.
    pub fn object(&self) -> &Value {
        self.new
            .as_deref()
            .or(self.old.as_deref())
            .unwrap_or(&Value::Null)
    }

    /// The object's kind, such as `Pod`.
    pub fn kind(&self) -> &str {
        self.object()["kind"].as_str().unwrap_or_default()
    }
}
