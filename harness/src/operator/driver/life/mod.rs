//! One life of an operator on real time. Dropping it is the crash.

mod activity;
mod output;
mod process;
mod proxy;
mod thread;

pub(super) use output::LoggedPanic;
pub(super) use process::Process;
pub(super) use proxy::Proxy;
pub(super) use thread::Thread;

use crate::model::outcome::Death;

pub(super) trait Life {
    /// Whether it has work to do now.
    fn is_busy(&mut self) -> bool;

    /// Why it ended by itself, if it has.
    fn ended(&mut self) -> Option<Death>;

    /// Whether silence means that it was started wrongly.
    fn must_connect(&self) -> bool;
}
