//! How to run a scenario.

use std::{path::PathBuf, sync::Arc, time::Duration};

use crate::{outcome::Failure, rig::Provider};

/// The seed under which the writes part of a snapshot is compared.
pub const DEFAULT_SEED: u64 = 0;

/// The settings of a run that belong neither to the scenario nor to the operator.
#[derive(Clone)]
pub struct Options {
    pub seed: u64,
    pub snapshots: SnapshotMode,
    /// Whether to fill [`Outcome::trace`](crate::outcome::Outcome::trace).
    pub trace: bool,
    /// The longest wait that a scenario may ask for on real time.
    pub wait_limit: Duration,
    pub pause: Option<Pause>,
    /// A real cluster in place of the fake.
    pub(crate) cluster: Option<Arc<dyn Provider>>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            seed: DEFAULT_SEED,
            snapshots: SnapshotMode::default(),
            trace: false,
            wait_limit: Duration::from_secs(60),
            pause: None,
            cluster: None,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum SnapshotMode {
    /// As `Check`, but a scenario that has no snapshot yet passes, with a note.
    #[default]
    CheckExisting,
    /// A snapshot that differs or is missing fails, and is left as a `.snap.new` file for `cargo insta review`.
    Check,
    Update,
    Skip,
}

/// Stops a run, so that the user can look around with kubectl.
#[derive(Clone)]
pub struct Pause {
    pub at: PauseAt,
    /// Called with the world standing still. The run goes on when it returns.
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

/// How far to explore a scenario.
#[derive(Clone, Debug)]
pub struct Search {
    /// The most faults in a plan.
    pub depth: usize,
    /// The real time for this scenario, after which no further plan starts.
    pub budget: Option<Duration>,
    /// Whether `budget` is a share of one for many scenarios. A share always lasts until the first verdict.
    pub is_share: bool,
    /// How many of this scenario's plans run at once.
    pub jobs: usize,
    /// The folder for the files of failing plans.
    pub replays: PathBuf,
}

impl Default for Search {
    fn default() -> Self {
        Self { depth: 1, budget: None, is_share: false, jobs: 1, replays: PathBuf::from("replays") }
    }
}
