//! Notices panics in the operator's tasks, which a runtime would otherwise swallow.

use std::{
    cell::RefCell,
    panic::{self, PanicHookInfo},
    sync::{Arc, Once},
};

use parking_lot::Mutex;

use crate::model::outcome::{Cause, Death};

thread_local! {
    static CATCHER: RefCell<Option<Catcher>> = const { RefCell::new(None) };
}

/// Holds the first panic of the threads that it watches. Their panics are not printed.
#[derive(Clone, Default)]
pub(crate) struct Catcher(Arc<Mutex<Option<Death>>>);

impl Catcher {
    /// A catcher that watches this thread from now on.
    pub fn install() -> Self {
        let catcher = Self::default();
        catcher.watch_this_thread();
        catcher
    }

    pub fn watch_this_thread(&self) {
        static HOOK: Once = Once::new();
        HOOK.call_once(|| {
            let previous = panic::take_hook();
            panic::set_hook(Box::new(move |info| {
                match CATCHER.try_with(|catcher| catcher.borrow().clone()) {
                    Ok(Some(catcher)) => {
                        catcher.0.lock().get_or_insert_with(|| describe(info));
                    }
                    _ => previous(info),
                }
            }));
        });
        CATCHER.set(Some(self.clone()));
    }

    pub fn has_caught(&self) -> bool {
        self.0.lock().is_some()
    }

    /// Takes the panic. Its words are `panicked at FILE:LINE: MESSAGE`.
    pub fn take(&self) -> Option<Death> {
        self.0.lock().take()
    }
}

fn describe(info: &PanicHookInfo<'_>) -> Death {
    let place = info
        .location()
        .map(|at| format!(" at {}:{}", at.file(), at.line()))
        .unwrap_or_default();
    let words = format!(
        "panicked{place}: {}",
        info.payload_as_str().unwrap_or("no message")
    );
    Death::new(Cause::Panic(place), words)
}
