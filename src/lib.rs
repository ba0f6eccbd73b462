//! Understudy's own operator, wired to the harness with stand-ins for the systems that it calls.
//!
//! ```no_run
//! understudy::harness().assert("scenarios/deletion/D1-create.yaml");
//! ```

mod wiring;

pub use wiring::harness;
