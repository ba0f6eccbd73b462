//! The Common Expression Language, as Kubernetes has it, for CRD rules and for scenarios.
//!
//! Beside evaluation it has what decides whether a cluster accepts a rule: cel-go's type checker
//! and cost model. Maps are walked in the order of their keys, so an evaluation always repeats.
//!
//! ```
//! use std::collections::BTreeMap;
//! use understudy_cel::{Program, Val};
//!
//! let scope = BTreeMap::from([("self".to_owned(), Val::from(&serde_json::json!({"sizes": [1, 2]})))]);
//! let result = Program::compile("self.sizes.all(size, size > 0)").unwrap().eval(&scope).unwrap();
//! assert_eq!(result.as_bool(), Some(true));
//! ```

pub mod ast;
mod check;
mod estimate;
mod eval;
mod failure;
mod lexer;
mod library;
mod opaque;
mod operators;
mod parser;
mod program;
pub mod scalars;
mod signatures;
#[cfg(test)]
mod tests;
mod types;
mod value;

pub use check::{Checked, Environment};
pub use eval::Scope;
pub use failure::{Failure, SyntaxError};
pub use opaque::Opaque;
pub use operators::unescape;
pub use program::Program;
pub use signatures::result_type;
pub use types::Type;
pub use value::{List, ListType, Map, Val};
