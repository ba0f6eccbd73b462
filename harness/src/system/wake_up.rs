//! Tells the engine that there is work for it, whether it waits on a thread or in a runtime.

use std::{
    sync::Arc,
    task::{Context, Poll, Wake, Waker},
    time::Duration,
};

use futures::task::AtomicWaker;
use parking_lot::{Condvar, Mutex};

/// The signal that the engine has work: a request, a watch event, an object that changed, or an
/// exit.
#[derive(Clone, Default)]
pub(crate) struct WakeUp(Arc<Inner>);

#[derive(Default)]
struct Inner {
    is_set: Mutex<bool>,
    thread: Condvar,
    task: AtomicWaker,
    supervisors: Mutex<Vec<Waker>>,
}

impl WakeUp {
    /// Wakes the engine.
    pub fn signal(&self) {
        self.0.wake_by_ref();
    }

    /// Passes every signal on to a supervisor in which the engine may be waiting.
    pub fn forward_to(&self, supervisor: Waker) {
        self.0.supervisors.lock().push(supervisor);
    }

    /// Blocks until a signal comes or `limit` has passed in real time. Returns whether one came,
    /// and clears it.
    pub fn wait(&self, limit: Duration) -> bool {
        let mut is_set = self.0.is_set.lock();
        self.0
            .thread
            .wait_while_for(&mut is_set, |is_set| !*is_set, limit);
        std::mem::take(&mut *is_set)
    }

    /// Forgets earlier signals. The engine does so before it looks for work.
    pub fn clear(&self) {
        *self.0.is_set.lock() = false;
    }

    pub fn poll_signalled(&self, context: &Context<'_>) -> Poll<()> {
        self.0.task.register(context.waker());
        if *self.0.is_set.lock() {
            Poll::Ready(())
        } else {
            Poll::Pending
        }
    }

    /// A waker that gives the signal.
    pub fn waker(&self) -> Waker {
        self.0.clone().into()
    }
}

impl Wake for Inner {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        *self.is_set.lock() = true;
        self.thread.notify_all();
        self.task.wake();
        self.supervisors.lock().iter().for_each(Waker::wake_by_ref);
    }
}
