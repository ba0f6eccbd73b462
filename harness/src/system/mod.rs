//! What both drivers and clusters need of the machine: threads, I/O, access to ports, and clean-up.

pub(crate) mod access;
pub(crate) mod io;
pub(crate) mod leftovers;
pub(crate) mod panics;
pub(crate) mod undo;
mod wake_up;

pub(crate) use wake_up::WakeUp;
