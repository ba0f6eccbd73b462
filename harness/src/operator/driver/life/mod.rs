//! One life of an operator on real time. Dropping a [`Life`] kills the operator.

mod activity;
mod process;
mod thread;

pub(super) use process::Process;
pub(super) use thread::Thread;

use crate::model::outcome::Death;

pub(super) trait Life {
    /// Whether the operator has work to do now.
    fn is_busy(&mut self) -> bool;

    /// Why the operator ended by itself, if it has.
    fn ended(&mut self) -> Option<Death>;

    /// Does what [`Driver::terminate`](super::Driver::terminate) says.
    fn terminate(&mut self) {}

    fn is_terminating(&self) -> bool {
        false
    }

    /// Whether an operator that sends no request must have been started wrongly.
    fn must_connect(&self) -> bool;
}
