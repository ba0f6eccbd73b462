//! API cases: reading them, playing them on a server, and comparing the answers.
//! `tests/api-cases/README.md` gives the format.

mod compare;
mod file;
mod mask;
mod play;
mod server;
mod values;

pub use compare::first_difference;
pub use file::{Case, CaseFile};
pub use play::play;
pub use server::Server;

/// The folder of the cases.
pub const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/api-cases");
