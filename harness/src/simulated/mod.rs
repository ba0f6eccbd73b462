//! The virtual forms of the runner's interfaces: a paused clock, an in-process operator and the fake API.

mod driver;
mod fake;
mod recall;

pub(crate) use driver::{EPOCH, Pulse, Simulation};
pub(crate) use fake::{Fake, change_of, grant};
pub(crate) use recall::Past;
