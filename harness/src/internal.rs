//! What the `understudy` command needs, and users do not. None of it is covered by the crate's
//! version.

use std::{path::Path, sync::Arc};

use crate::{
    api::Harness,
    explore,
    job::Job,
    scenario::{Loader, Scenario},
};

/// How to run a scenario.
pub mod options {
    pub use crate::{
        explore::{PlanCount, Search},
        job::{DEFAULT_SEED, Options, PauseAt},
        model::{Shard, Time},
        snapshot::SnapshotMode,
    };
}

/// What a run or an exploration found.
pub mod outcome {
    pub use crate::model::outcome::{Actor, Exploration, FailureKind, Outcome, Verdict};
}

/// Results for people and for CI systems.
pub mod report {
    pub use crate::report::{
        Case, CaseResult, Format, Results, ShardSettings, annotations, conformance, counted,
        coverage, details, html, is_id, json, junit, line, merge, notes, plain, printable, problem,
        shell_word, summary,
    };
}

/// Scenario files and project files.
pub mod scenario {
    pub use crate::{
        model::{Located, Location},
        scenario::{
            Kinds, Loader, Problem, Project, Scenario, json_schema, parse_duration, read_crds,
        },
    };
}

/// What an operator is installed with.
pub mod install {
    pub use crate::install::{Choice, Installation, Manifests};
}

/// Many scenarios at once.
pub mod suite {
    pub use crate::suite::{
        Selection, discover, in_order, is_scenario, orphans, pause, shut_down, take_leftovers,
    };
}

impl Harness {
    /// A harness for a command that runs in `folder`, as do the commands that steps name.
    #[doc(hidden)]
    pub fn command_in(folder: &Path, command: &str) -> Self {
        let word = crate::report::shell_word(&Path::new(".").join(folder).to_string_lossy());
        let prelude = format!("cd {word} || exit; ");
        let mut harness = Self::command(format!("{prelude}{command}"));
        harness.wiring.folder = folder.into();
        harness.wiring.prelude = prelude;
        harness
    }

    /// A loader for this operator's scenarios.
    #[doc(hidden)]
    pub fn loader(&self) -> Loader {
        Loader::new(&self.wiring.catalogue)
    }

    /// Installs the operator as its manifests do.
    #[doc(hidden)]
    #[must_use]
    pub fn installed(self, installation: install::Installation) -> Self {
        self.with_installation(installation)
    }

    /// Adds a project file's `masks` and `explore.allow` to every scenario.
    #[doc(hidden)]
    #[must_use]
    pub fn sharing(mut self, project: &scenario::Project) -> Self {
        self.wiring.catalogue.shared = project.shared.clone();
        self
    }

    /// Runs one scenario. Never panics, and may be called from any thread.
    #[doc(hidden)]
    pub fn run(&self, scenario: &Arc<Scenario>, options: &options::Options) -> outcome::Outcome {
        explore::run(&Job::new(&self.wiring, scenario, options))
    }

    /// Runs one scenario without faults, then under each plan.
    #[doc(hidden)]
    pub fn search(
        &self,
        scenario: &Arc<Scenario>,
        options: &options::Options,
        search: &options::Search,
    ) -> outcome::Exploration {
        explore::search(&Job::new(&self.wiring, scenario, options), search)
    }

    /// The items of `explore.allow` that a scenario needs because its runs end differently.
    #[doc(hidden)]
    pub fn allowances(&self, scenario: &Arc<Scenario>, options: &options::Options) -> Vec<String> {
        explore::allowances(&Job::new(&self.wiring, scenario, options))
    }

    /// Runs the plan in a replay file. The error says why the file or its scenario is unusable.
    #[doc(hidden)]
    pub fn replay(
        &self,
        file: &Path,
        options: &options::Options,
    ) -> Result<(Arc<Scenario>, outcome::Outcome), String> {
        self.replay_file(file, options)
    }
}
