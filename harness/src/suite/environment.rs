//! The options of a test, which has environment variables in place of flags.

use std::env;

use crate::{cluster, job::Options, model::Time, snapshot::SnapshotMode};

impl Options {
    /// Reads the options from the `UNDERSTUDY_*` environment variables.
    pub fn from_env() -> Result<Self, String> {
        let mut options = Self::default();
        if let Some(seed) = variable("UNDERSTUDY_SEED", |text| {
            text.parse().map_err(|_| "expected a whole number".into())
        })? {
            options.seed = seed;
        }
        options.snapshots =
            variable("UNDERSTUDY_SNAPSHOTS", SnapshotMode::parse)?.unwrap_or(options.snapshots);
        let is_on = |text: &str| text.parse().map_err(|_| "expected true or false".into());
        options.shortcuts = variable("UNDERSTUDY_SHORTCUTS", is_on)?.unwrap_or(true);
        options.time = variable("UNDERSTUDY_TIME", Time::parse)?;
        options.pause =
            variable("UNDERSTUDY_PAUSE", super::pause::parse)?.map(super::pause::at_terminal);
        options.cluster = variable("UNDERSTUDY_CLUSTER", cluster::connect_for_tests)?.flatten();
        Ok(options)
    }
}

fn variable<T>(
    name: &str,
    parse: impl FnOnce(&str) -> Result<T, String>,
) -> Result<Option<T>, String> {
    let text = env::var(name).ok().filter(|text| !text.is_empty());
    text.map(|text| parse(&text).map_err(|error| format!("{name}={text}: {error}")))
        .transpose()
}
