//! Scenario files: their model, and the loader that refuses a faulty one before anything runs.
#![allow(
    missing_docs,
    reason = "fields are named after the keys in docs/scenarios.md"
)]

mod actions;
mod cases;
mod check;
mod constant;
mod containers;
mod content;
mod context;
mod count;
mod crds;
mod duration;
mod edit;
mod endpoints;
mod expectations;
mod faults;
mod files;
mod gather;
mod item;
mod kinds;
mod literal;
mod load;
mod manifests;
pub(crate) mod matching;
mod model;
mod names;
mod pattern;
mod problem;
mod project;
mod reaction;
mod schema;
mod sections;
mod selector;
pub(crate) mod shape;
mod step;
mod template;
mod traffic;
mod typing;
mod writes;

pub(crate) use cases::{CASE, ids_in, split_id};
pub use containers::ContainerRule;
pub use content::Content;
pub(crate) use content::Payload;
pub use count::Count;
pub use crds::read_crds;
pub use duration::parse_duration;
pub(crate) use files::missing;
pub use kinds::{Kind, Kinds};
pub use load::Loader;
pub(crate) use load::{Catalogue, CheckSettings};
pub(crate) use manifests::{checked_crds, parse_manifests, read_manifests};
pub use model::*;
pub(crate) use names::{NameRule, is_pattern, name_matches, path_matches};
pub(crate) use problem::Parsed;
pub use problem::{Problem, Problems, nearest};
pub use project::{Project, SharedKeys};
pub use reaction::Reaction;
pub use schema::json_schema;
pub use step::*;
