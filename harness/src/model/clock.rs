//! The time of day in a run.

use std::sync::Arc;

use jiff::Timestamp;

/// Tells the time of day in a run.
#[derive(Clone)]
pub struct WallClock(Arc<dyn Fn() -> Timestamp + Send + Sync>);

impl WallClock {
    pub(crate) fn new(now: impl Fn() -> Timestamp + Send + Sync + 'static) -> Self {
        Self(Arc::new(now))
    }

    /// The present instant.
    pub fn now(&self) -> Timestamp {
        (self.0)()
    }
}

/// The kind of time that a run is on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Time {
    /// Time passes only while everything waits, and waiting costs nothing.
    Virtual,
    /// The system's clock.
    Real,
}

impl Time {
    /// Reads `virtual` or `real`.
    pub fn parse(text: &str) -> Result<Self, String> {
        match text {
            "virtual" => Ok(Self::Virtual),
            "real" => Ok(Self::Real),
            _ => Err("expected `virtual` or `real`".into()),
        }
    }
}
