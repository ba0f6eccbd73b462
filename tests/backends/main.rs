//! The operator's binary and its real clients, against real servers on loopback. `ci/backends` runs
//! these.

mod bucket;
mod members;
mod patroni;
mod program;
mod restore;
mod roles;
mod support;
