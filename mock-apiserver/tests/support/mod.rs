//! What the tests and the benchmark share.

pub mod client;
pub mod load;

/// Anything that stops a test or a measurement.
pub type Result<T = (), E = Box<dyn std::error::Error + Send + Sync>> = std::result::Result<T, E>;
