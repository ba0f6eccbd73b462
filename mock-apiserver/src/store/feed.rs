//! Feeds and cursors, which bring commits to controllers and watches.

use std::future::poll_fn;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::task::Poll;

use futures::task::AtomicWaker;
use parking_lot::Mutex;

use super::Commit;

/// Every commit since the feed was opened, in order. It holds them until they are taken.
pub struct Feed(pub(super) Arc<Queue>);

#[derive(Default)]
pub(super) struct Queue {
    pub commits: Mutex<Vec<Arc<Commit>>>,
    pub waker: AtomicWaker,
}

impl Feed {
    /// Takes the commits that have come since the last call.
    pub fn take(&self) -> Vec<Arc<Commit>> {
        std::mem::take(&mut self.0.commits.lock())
    }

    /// Whether there is no commit to take.
    pub fn is_empty(&self) -> bool {
        self.0.commits.lock().is_empty()
    }

    /// Completes once there is something to take.
    pub async fn ready(&self) {
        poll_fn(|cx| {
            self.0.waker.register(cx.waker());
            if self.is_empty() {
                Poll::Pending
            } else {
                Poll::Ready(())
            }
        })
        .await;
    }
}

/// A watch's place in the history of its resource. It queues nothing, so a watcher that stops
/// reading costs no memory; it is dropped when the history moves past it.
///
/// Commits mark it under the store's write lock, and its watch reads under the read lock.
#[derive(Debug, Default)]
pub(crate) struct Cursor {
    /// A number that is unique in the store. Watches are woken in its order.
    pub number: u64,
    /// The revision of the first commit not yet read, or 0.
    unread: AtomicU64,
    closed: AtomicBool,
    pub waker: AtomicWaker,
}

impl Cursor {
    pub fn new(number: u64) -> Self {
        Self {
            number,
            ..Self::default()
        }
    }

    pub fn close(&self) {
        self.closed.store(true, Ordering::SeqCst);
    }

    pub fn is_closed(&self) -> bool {
        self.closed.load(Ordering::SeqCst)
    }

    pub fn unread(&self) -> Option<u64> {
        Some(self.unread.load(Ordering::SeqCst)).filter(|&revision| revision != 0)
    }

    pub fn set_unread(&self, revision: Option<u64>) {
        self.unread.store(revision.unwrap_or(0), Ordering::SeqCst);
    }
}
