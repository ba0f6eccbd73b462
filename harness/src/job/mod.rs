//! What to run: an operator's wiring, a scenario, and the options of the run.

mod options;
mod time;

use std::{path::PathBuf, sync::Arc, time::SystemTime};

use serde_json::Value;

pub use self::options::{DEFAULT_SEED, Options, Pause, PauseAt, Paused};
use crate::{
    cluster::HistoryId,
    install::Installation,
    operator::driver::Program,
    scenario::{Catalogue, Mask, Scenario},
};

/// An operator, with all that a [`Harness`](crate::Harness) was told about it.
#[derive(Clone, Default)]
pub(crate) struct Wiring {
    pub program: Program,
    /// The folder in which a command runs, from the current one.
    pub folder: PathBuf,
    /// What the shell runs before a command that a step names, to reach that folder.
    pub prelude: String,
    pub catalogue: Catalogue,
    pub role: Arc<Vec<Value>>,
    /// The CRDs and the role as a fake starts with them. Fakes that start with the very same
    /// objects share the work.
    pub preloaded: Vec<Arc<Value>>,
    pub masks: Vec<Mask>,
    pub installation: Option<Arc<Installation>>,
    /// Whether the operator uses sockets, threads or the system's clock.
    pub needs_real_time: bool,
}

/// One scenario for one operator.
#[derive(Clone)]
pub(crate) struct Job {
    pub wiring: Wiring,
    pub scenario: Arc<Scenario>,
    pub options: Options,
    /// The starting history of each cluster, if runs of this job may use the commit cache.
    /// Otherwise it is empty.
    pub histories: Vec<HistoryId>,
    /// Whether an operator in process gets a runtime with I/O, which signal handlers need.
    pub has_io: bool,
    /// The time of day at which a command's virtual clock starts, in every run of this job.
    /// Certificates and outside services keep the real date, so it is the real one.
    pub start: SystemTime,
}

impl Job {
    pub fn new(wiring: &Wiring, scenario: &Arc<Scenario>, options: &Options) -> Arc<Self> {
        Arc::new(Self {
            wiring: wiring.clone(),
            scenario: scenario.clone(),
            options: options.clone(),
            histories: Vec::new(),
            has_io: true,
            start: time::next_whole_second(),
        })
    }

    /// Whether a run may rely on what earlier runs of this job have worked out.
    pub fn takes_shortcuts(&self) -> bool {
        self.options.shortcuts && self.timing().repeats
    }

    /// This job with no shortcut, for a run that confirms a finding.
    pub fn without_shortcuts(&self) -> Self {
        let mut job = self.clone();
        job.options.shortcuts = false;
        job.histories.clear();
        job
    }
}
