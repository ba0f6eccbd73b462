//! The virtual clock.

use std::{
    sync::Arc,
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use crate::{Unavailable, platform::Page};

/// A clock that stands still until a [`Supervisor`](crate::Supervisor) moves it. Clones are the
/// same clock, and any thread may read one.
#[derive(Clone)]
pub struct Clock {
    pub(crate) page: Arc<Page>,
    start: SystemTime,
}

impl Clock {
    /// Makes a clock that shows `start`, or 1970 if that is later.
    pub fn starting_at(start: SystemTime) -> Result<Self, Unavailable> {
        let since_epoch = start.duration_since(UNIX_EPOCH).unwrap_or_default();
        Ok(Self {
            page: Arc::new(Page::new(since_epoch)?),
            start: UNIX_EPOCH + since_epoch,
        })
    }

    /// The time since the clock's start. All deadlines are on this scale.
    pub fn elapsed(&self) -> Duration {
        self.page.elapsed()
    }

    /// The time of day.
    pub fn now(&self) -> SystemTime {
        self.start + self.elapsed()
    }
}
