//! What SIGTERM is to a command, for an operator in process.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering::SeqCst},
};

use tokio::sync::watch;

/// The state of one life's graceful stop.
#[derive(Clone, Default)]
pub(crate) struct Termination(Arc<Inner>);

#[derive(Default)]
struct Inner {
    is_signalled: watch::Sender<bool>,
    is_handled: AtomicBool,
    has_ended: AtomicBool,
}

impl Termination {
    /// A future that completes with the signal. From now on the life may finish its work first.
    pub fn handle(&self) -> impl Future<Output = ()> + Send + Sync + use<> {
        self.0.is_handled.store(true, SeqCst);
        let inner = self.0.clone();
        async move {
            let _ = inner.is_signalled.subscribe().wait_for(|is| *is).await;
        }
    }

    pub fn signal(&self) {
        self.0.is_signalled.send_replace(true);
    }

    /// Notes that the operator's future has ended with `exit`. After the signal, that is no error.
    pub fn end(&self, exit: Result<(), String>) -> Result<(), String> {
        self.0.has_ended.store(true, SeqCst);
        if *self.0.is_signalled.borrow() {
            Ok(())
        } else {
            exit
        }
    }

    /// Whether the life has asked for the signal.
    pub fn is_handled(&self) -> bool {
        self.0.is_handled.load(SeqCst)
    }

    /// Whether an operator that handles the signal has yet to end.
    pub fn is_under_way(&self) -> bool {
        self.is_handled() && !self.0.has_ended.load(SeqCst)
    }
}
