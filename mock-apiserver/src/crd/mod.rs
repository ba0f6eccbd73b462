//! CustomResourceDefinitions, and the resources that they define.

mod definition;
mod field_path;
mod object;

pub(crate) use definition::{establish, rules};
pub(crate) use object::{Versions, resources};
