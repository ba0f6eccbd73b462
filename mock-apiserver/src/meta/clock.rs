//! The time, as the server is told it.

use std::future::{Future, pending};
use std::pin::Pin;
use std::time::{Duration, SystemTime};

use jiff::Timestamp;

/// The server's only source of time.
///
/// Any `Fn() -> Timestamp` is a clock:
///
/// ```
/// use understudy_apiserver::{ApiServer, Timestamp};
///
/// let server = ApiServer::builder().clock(|| Timestamp::UNIX_EPOCH).build()?;
/// # Ok::<(), understudy_apiserver::Status>(())
/// ```
pub trait Clock: Send + Sync + 'static {
    /// The current time.
    fn now(&self) -> Timestamp;

    /// Completes once `duration` has passed. Watches wait on this for their timeouts and bookmarks.
    ///
    /// The default uses the timer of the tokio runtime that polls the watch, so it follows a paused
    /// runtime, and never completes outside one.
    fn sleep(&self, duration: Duration) -> Pin<Box<dyn Future<Output = ()> + Send>> {
        match tokio::runtime::Handle::try_current() {
            Ok(_) => Box::pin(tokio::time::sleep(duration)),
            Err(_) => Box::pin(pending()),
        }
    }
}

impl<F: Fn() -> Timestamp + Send + Sync + 'static> Clock for F {
    fn now(&self) -> Timestamp {
        self()
    }
}

pub(crate) fn system_time() -> Timestamp {
    Timestamp::try_from(SystemTime::now()).unwrap_or_default()
}

/// A time as the API writes it: RFC 3339 in whole seconds.
pub fn format_time(time: Timestamp) -> String {
    format!("{time:.0}")
}
