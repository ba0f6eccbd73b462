//! The rules of the built-in kinds.

pub(crate) mod names;
pub(crate) mod quantity;
