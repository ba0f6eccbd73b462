//! The time that a request may take.
//!
//! The fake waits for nothing but webhooks, so the time runs from the first call of one. A busy
//! machine then ends no other request.
//!
//! Follows `k8s.io/apiserver/pkg/endpoints/filters/request_deadline.go`.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use crate::meta::status::Status;

pub(crate) struct Deadline {
    allowed: Duration,
    first_wait: OnceLock<Instant>,
    has_passed: AtomicBool,
}

impl Deadline {
    pub fn after(allowed: Duration) -> Self {
        Self {
            allowed,
            first_wait: OnceLock::new(),
            has_passed: AtomicBool::new(false),
        }
    }

    /// The time that is left. Once it is found to be none, the deadline has passed.
    pub fn left(&self) -> Duration {
        let waited = self.first_wait.get_or_init(Instant::now).elapsed();
        self.has_passed
            .fetch_or(waited >= self.allowed, Ordering::Relaxed);
        self.allowed.saturating_sub(waited)
    }

    pub fn has_passed(&self) -> bool {
        self.has_passed.load(Ordering::Relaxed)
    }

    /// The refusal of a write that took too long.
    pub fn refusal() -> Status {
        let why = "Timeout: request did not complete within requested timeout - context deadline exceeded";
        Status::new(504, "Timeout", why).retry_after(0)
    }
}
