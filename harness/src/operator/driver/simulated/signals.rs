//! Keeps Ctrl-C and `kill` for the test program when an operator in process handles signals.
//!
//! Tokio's handlers belong to the whole process and are never removed. Left alone, they would make
//! the program deaf to these signals, and would stop the operators of all runs at a random moment.

use std::{
    ffi::c_int,
    fs,
    sync::{Arc, atomic::AtomicBool},
};

use signal_hook::{
    consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM},
    flag::register_conditional_default,
};

/// The signals that ended this process when a life began.
#[derive(Default)]
pub(super) struct FatalSignals(Vec<c_int>);

impl FatalSignals {
    pub fn note() -> Self {
        Self(unhandled())
    }

    /// Makes those that have since got a handler end the process again.
    pub fn restore(&mut self) {
        if self.0.is_empty() {
            return;
        }
        let unhandled = unhandled();
        for signal in self.0.extract_if(.., |signal| !unhandled.contains(signal)) {
            let _ = register_conditional_default(signal, Arc::new(AtomicBool::new(true)));
        }
    }
}

impl Drop for FatalSignals {
    fn drop(&mut self) {
        self.restore();
    }
}

/// The signals for ending a program that this process neither catches nor ignores.
fn unhandled() -> Vec<c_int> {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = |name: &str| {
        let parse = |line: &str| u64::from_str_radix(line.strip_prefix(name)?.trim(), 16).ok();
        status.lines().find_map(parse).unwrap_or(u64::MAX)
    };
    let handled = mask("SigCgt:") | mask("SigIgn:");
    [SIGHUP, SIGINT, SIGQUIT, SIGTERM]
        .into_iter()
        .filter(|signal| (handled >> (signal - 1)) & 1 == 0)
        .collect()
}
