//! Tells the runner that there is work for it, whether it waits on a thread or in a runtime.

use std::{
    sync::Arc,
    task::{Context, Poll, Wake, Waker},
    time::Duration,
};

use futures::task::AtomicWaker;
use parking_lot::{Condvar, Mutex};

/// Rung by whoever has something for the runner: a request, a watch event, an object that changed, an exit.
#[derive(Clone, Default)]
pub struct Bell(Arc<Inner>);

#[derive(Default)]
struct Inner {
    rung: Mutex<bool>,
    thread: Condvar,
    task: AtomicWaker,
}

impl Bell {
    /// Wakes the runner.
    pub fn ring(&self) {
        self.0.wake_by_ref();
    }

    /// Blocks until the bell rings or `limit` has passed in real time. Tells whether it rang, and silences it.
    pub fn wait(&self, limit: Duration) -> bool {
        let mut rung = self.0.rung.lock();
        self.0.thread.wait_while_for(&mut rung, |rung| !*rung, limit);
        std::mem::take(&mut *rung)
    }

    /// Forgets earlier rings. The runner does so before it looks for work.
    pub(crate) fn silence(&self) {
        *self.0.rung.lock() = false;
    }

    pub(crate) fn poll_rung(&self, context: &Context<'_>) -> Poll<()> {
        self.0.task.register(context.waker());
        if *self.0.rung.lock() { Poll::Ready(()) } else { Poll::Pending }
    }

    /// A waker that rings the bell.
    pub fn waker(&self) -> Waker {
        self.0.clone().into()
    }
}

impl Wake for Inner {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        *self.rung.lock() = true;
        self.thread.notify_all();
        self.task.wake();
    }
}
