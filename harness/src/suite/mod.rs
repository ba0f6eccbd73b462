//! Many scenarios at once: finding them, choosing among them, and running them side by side.

mod cluster;
mod environment;
mod jobs;
pub mod pause;
mod select;
mod snapshots;

pub(crate) use self::select::{not_run, reads};
pub use self::{
    cluster::{shut_down, take_leftovers},
    jobs::in_order,
    select::{Selection, discover, is_scenario},
    snapshots::orphans,
};
