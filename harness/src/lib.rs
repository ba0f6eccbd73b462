//! Runs and explores YAML scenarios against a Kubernetes operator, on a fake API and on virtual time.
#![allow(dead_code)]

mod body;
mod explore;
mod gate;
mod harness;
mod json;
mod logs;
mod panics;
mod real;
mod rig;
mod run;
mod secrets;
mod services;
mod simulated;
mod snapshot;
mod stand_in;
mod world;

// What the `understudy` command needs. None of it is covered by the crate's version.
#[doc(hidden)]
pub mod options;
#[doc(hidden)]
pub mod outcome;
#[doc(hidden)]
pub mod report;
#[doc(hidden)]
pub mod scenario;
#[doc(hidden)]
pub mod suite;

pub use body::{Body, BoxError};
pub use gate::Transport;
pub use harness::{Exit, Harness, manifests};
pub use stand_in::{Call, CallError, Change, Description, Service, StandIn, Trouble};
pub use world::{Random, WallClock, World};
