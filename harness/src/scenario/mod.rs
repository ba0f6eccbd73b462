//! Scenario files: their model, and the loader that refuses a faulty one before anything runs.
#![allow(
    missing_docs,
    reason = "fields are named after the keys in docs/scenarios.md"
)]

mod actions;
mod check;
mod constant;
mod context;
mod duration;
mod endpoints;
mod files;
mod item;
mod kinds;
mod literal;
mod load;
mod model;
mod names;
mod pattern;
mod problem;
mod project;
mod schema;
mod selector;
pub(crate) mod shape;
mod step;
mod template;
mod traffic;
mod typing;

pub use duration::parse_duration;
pub(crate) use files::missing;
pub use kinds::{Kind, Kinds};
pub(crate) use load::{Catalogue, CheckSettings};
pub use load::{Loader, read_crds};
pub use model::*;
pub(crate) use names::{NameRule, is_pattern, name_matches};
pub(crate) use problem::Parsed;
pub use problem::{Problem, Problems, nearest};
pub use project::Project;
pub use schema::json_schema;
pub use step::*;
