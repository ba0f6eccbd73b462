//! What users call: a [`Harness`] for scenarios, a runner for a test program, and a [`Stage`] for
//! tests without YAML.

mod assert;
mod harness;
mod reports;
mod stage;
mod system_clock;
#[cfg(feature = "test-runner")]
mod test_runner;

#[cfg(feature = "test-runner")]
pub use self::test_runner::TestRunner;
pub use self::{
    harness::{Exit, Harness, manifests},
    stage::Stage,
};
