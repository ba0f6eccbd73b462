//! Every decision about a Postgres cluster, as functions of what was observed.

pub(super) mod children;
pub(super) mod ownership;
pub(super) mod pods;
pub(super) mod spec;
pub(super) mod sql;
pub(super) mod stateful_set;
pub(super) mod status;
pub(super) mod storage;
#[cfg(test)]
mod testing;
