//! Clean-up that happens exactly once: when its owner is dropped, or when the process is told to
//! stop.

use std::sync::{
    Arc, Weak,
    atomic::{AtomicBool, Ordering::SeqCst},
};

use parking_lot::Mutex;

type Action = Mutex<Option<Box<dyn FnOnce() + Send>>>;

static PENDING: Mutex<Vec<Weak<Action>>> = Mutex::new(Vec::new());
static STOPPING: AtomicBool = AtomicBool::new(false);

pub(crate) const INTERRUPTED: &str = "the run was interrupted";

pub(crate) struct Undo(Arc<Action>);

impl Undo {
    /// Registers `action`. Once the process is stopping, this fails without running it, so call it
    /// before making what `action` undoes.
    pub fn new(action: impl FnOnce() + Send + 'static) -> Result<Self, String> {
        let mut pending = PENDING.lock();
        if is_stopping() {
            return Err(INTERRUPTED.into());
        }
        let action: Arc<Action> = Arc::new(Mutex::new(Some(Box::new(action))));
        pending.retain(|action| action.strong_count() > 0);
        pending.push(Arc::downgrade(&action));
        Ok(Self(action))
    }
}

impl Drop for Undo {
    fn drop(&mut self) {
        // The lock is held throughout, so that whoever comes second waits for the clean-up to end.
        let mut action = self.0.lock();
        if let Some(action) = action.take() {
            action();
        }
    }
}

pub(crate) fn is_stopping() -> bool {
    STOPPING.load(SeqCst)
}

/// Kills operator processes and removes all that was made in real clusters, newest first. Runs
/// under way then fail.
pub(crate) fn shut_down() {
    STOPPING.store(true, SeqCst);
    let pending = PENDING.lock().clone();
    pending
        .iter()
        .rev()
        .filter_map(Weak::upgrade)
        .map(Undo)
        .for_each(drop);
}
