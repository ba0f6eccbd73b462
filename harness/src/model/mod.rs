//! The terms that all other layers share: requests, faults, changes, outcomes and secrets. Nothing
//! here does I/O.

pub(crate) mod body;
mod change;
mod clock;
pub(crate) mod election;
mod exchange;
mod exec;
pub(crate) mod fault;
pub(crate) mod json;
mod location;
pub(crate) mod memo;
pub mod outcome;
pub(crate) mod reach;
mod request;
pub(crate) mod secrets;
pub(crate) mod shapes;
mod shard;
pub(crate) mod stand_in;

pub use self::{
    body::{Body, BoxError},
    change::Change,
    clock::{Time, WallClock},
    fault::Fault,
    location::{Located, Location},
    shard::Shard,
};
pub(crate) use self::{
    exchange::Exchange,
    exec::ExecResult,
    request::{RequestSummary, is_from_go, json_request},
};
