//! How to run a scenario.
#![allow(missing_docs, reason = "only the `internal` module exports these")]

use std::{path::PathBuf, sync::Arc, time::Duration};

use crate::{
    cluster::Provider,
    model::{Time, outcome::Failure},
    snapshot::SnapshotMode,
};

/// The seed under which the writes part of a snapshot is compared.
pub const DEFAULT_SEED: u64 = 0;

/// The settings of a run that belong neither to the scenario nor to the operator.
#[derive(Clone)]
pub struct Options {
    pub seed: u64,
    pub snapshots: SnapshotMode,
    /// Whether to fill [`Outcome::trace`](crate::model::outcome::Outcome::trace).
    pub trace: bool,
    /// Whether a run that passes gets its timeline, logs and Events, which are costly to mask.
    pub describes_passes: bool,
    /// The kind of time, or `None` for virtual time where that is sound.
    pub time: Option<Time>,
    /// The longest wait that a scenario may ask for on real time.
    pub wait_limit: Duration,
    pub pause: Option<Pause>,
    /// Whether an exploration may save work that cannot change a verdict, and skip equivalent plans.
    pub shortcuts: bool,
    /// A real cluster in place of the fake.
    pub(crate) cluster: Option<Arc<dyn Provider>>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            seed: DEFAULT_SEED,
            snapshots: SnapshotMode::default(),
            trace: false,
            describes_passes: true,
            time: None,
            wait_limit: Duration::from_secs(60),
            pause: None,
            shortcuts: true,
            cluster: None,
        }
    }
}

/// Stops a run, so that the user can look around with kubectl.
#[derive(Clone)]
pub struct Pause {
    pub at: PauseAt,
    /// The function that waits for the user while the run is paused. The run goes on when it
    /// returns.
    pub wait: Arc<dyn Fn(&Paused<'_>) + Send + Sync>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PauseAt {
    /// After the step with this number, counted from 1. Step 0 is the operator's start.
    Step(usize),
    Failure,
}

/// What to tell the user during a pause.
pub struct Paused<'a> {
    pub kubeconfig: PathBuf,
    pub failure: Option<&'a Failure>,
}
