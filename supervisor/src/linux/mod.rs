//! The tracer for Linux.
//!
//! `thread` runs `tracer`, which owns the trees and moves the clock. `tracees` answers their stops,
//! with `waits`, `timers` and `sockets` for the system calls of each kind. `ports` keeps
//! their ports apart, and through `notified` those of commands that are not traced. `view` plans a
//! sandbox, and `namespaces` makes it. The rest wrap the kernel.

// Patterns name system calls as the kernel does.
#![allow(non_upper_case_globals)]

mod alarm;
#[path = "x86_64.rs"]
mod arch;
mod connections;
mod diag;
mod filter;
mod namespaces;
mod notified;
mod outside;
mod page;
mod ports;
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
mod view;
mod waits;

pub use namespaces::Namespaces;
pub use notified::Notified;
pub use page::Page;
pub use rest::ThreadId;
pub use thread::{Jobs, TracerThread};
