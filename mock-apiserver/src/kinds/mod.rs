//! The rules of the built-in kinds: defaults, admission, validation, warnings and tables.

mod field;
pub(crate) mod json;
mod kind;
pub(crate) mod metadata;
pub(crate) mod names;
pub(crate) mod quantity;
pub(crate) mod table;

use std::sync::Arc;

use self::kind::Kind;
use crate::rules::Rules;

/// The rules of a built-in resource.
pub(crate) fn rules_for(_group: &str, _version: &str, _plural: &str) -> Arc<dyn Rules> {
    Arc::new(&Kind::PLAIN)
}
