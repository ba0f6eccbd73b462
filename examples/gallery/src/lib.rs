//! Small controllers with one flaw each, and their repaired twins.
//!
//! Every flawed one passes its scenario in `scenarios/`. Exploration catches it, and raises no
//! alarm on its twin.

pub mod dropped_retry;
pub mod early_finalizer;
pub mod early_status;
mod election;
pub mod hot_loop;
pub mod kit;
pub mod lost_spec;
pub mod missed_deletion;
pub mod stale_claim;
pub mod stale_leader;
pub mod stale_result;
pub mod twin_child;
pub mod wrong_object;

#[cfg(test)]
mod tests;
