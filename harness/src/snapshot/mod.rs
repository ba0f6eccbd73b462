//! Snapshots.

use serde_json::Value;

pub(crate) fn object_diff(_old: Option<&Value>, _new: Option<&Value>) -> String {
    String::new()
}
