//! The tracer for Linux.
//!
//! `thread` runs `tracer`, which owns the trees and moves the clock. `tracees` answers their stops,
//! with `waits`, `timers` and `sockets` for the system calls of each kind. The rest wrap the
//! kernel.

// Patterns name system calls as the kernel does.
#![allow(non_upper_case_globals)]

mod alarm;
#[path = "x86_64.rs"]
mod arch;
mod connections;
mod diag;
mod filter;
mod outside;
mod page;
mod proc;
mod rest;
mod sockets;
mod spawn;
mod sys;
mod thread;
mod timerfd;
mod timers;
mod tracees;
mod tracer;
mod vdso;
mod waits;

pub use page::Page;
pub use rest::ThreadId;
pub use thread::TracerThread;
