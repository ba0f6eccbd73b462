//! Scenario files: their model, and the loader that refuses a faulty one before anything runs.
#![allow(missing_docs, reason = "fields are named after the keys in docs/scenarios.md")]

mod kinds;
mod location;
mod model;
mod step;

pub use kinds::{Kind, Kinds};
pub use location::{Located, Location};
pub use model::*;
pub use step::*;
