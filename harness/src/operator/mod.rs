//! The program under test: the gate that its requests pass, the [`World`] that it is given, and a
//! driver for each way to run it.

pub(crate) mod driver;
mod exec;
pub(crate) mod gate;
pub(crate) mod logs;
mod service;
mod termination;
pub(crate) mod world;

pub use self::{
    gate::Transport,
    service::Service,
    world::{Random, World},
};
