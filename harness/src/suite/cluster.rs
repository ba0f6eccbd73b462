//! Choosing a real cluster, and leaving nothing behind on it.

use crate::{
    cluster,
    job::Options,
    system::{leftovers, undo},
};

impl Options {
    /// Uses the cluster that `--cluster` names. What was made there is removed when the last clone
    /// is dropped.
    pub fn connect(
        &mut self,
        choice: &str,
        kind_image: Option<String>,
        shared: bool,
    ) -> Result<(), String> {
        self.cluster = cluster::connect(
            choice,
            &cluster::Settings {
                image: kind_image,
                shared,
            },
        )?;
        Ok(())
    }
}

/// Kills operator processes and removes all that was made in real clusters. Runs under way then
/// fail.
pub fn shut_down() {
    undo::shut_down();
}

/// A message that names what is not known to be gone from real clusters, if there is anything.
pub fn take_leftovers() -> Option<String> {
    leftovers::take_all()
}
