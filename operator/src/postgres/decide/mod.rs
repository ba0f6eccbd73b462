//! Every decision about a Postgres cluster, as functions of what was observed.

pub(super) mod account;
pub(super) mod children;
pub(super) mod dcs;
pub(super) mod image;
pub(super) mod member;
pub(super) mod ownership;
pub(super) mod pods;
pub(super) mod roll;
pub(super) mod spec;
pub(super) mod sql;
pub(super) mod stateful_set;
pub(super) mod status;
pub(super) mod storage;
mod template;
#[cfg(test)]
mod testing;
mod unsupported;
