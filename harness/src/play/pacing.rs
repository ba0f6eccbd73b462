//! How long a player waits, and what a missed expectation means.

use std::time::Duration;

use super::Player;
use crate::{
    engine::{Engine, Flow},
    model::outcome::{Failure, Verdict},
    scenario::{Condition, Step},
};

/// The player's hooks between and during its steps. The defaults play a scenario as it is written.
pub(crate) trait Pacing {
    /// Runs before the step with this index, while the position is still that of the step before.
    fn before_step(&self, _player: &mut Player<'_>, _index: usize) -> Flow {
        Ok(())
    }

    /// How much longer than the scenario says a step may wait. The answer can grow during the wait.
    fn extra_time(&self, _engine: &Engine<'_>) -> Duration {
        Duration::ZERO
    }

    /// Whether a condition has to hold. If not, the player only lets its time pass, and goes on.
    fn judges(&self, _condition: &Condition) -> bool {
        true
    }

    /// How much time an `advance` of `duration` lets pass.
    fn advance(&self, _engine: &Engine<'_>, duration: Duration) -> Duration {
        duration
    }

    /// Decides whether a condition that broke during its `for` fails the step.
    fn on_broken_for(&self, _engine: &Engine<'_>, failure: Box<Failure>) -> Flow {
        Err(failure.into())
    }

    /// Decides whether the run goes on after a step that failed.
    fn on_failed_step(&self, _player: &mut Player<'_>, _step: &Step, verdict: Verdict) -> Flow {
        Err(verdict)
    }

    fn takes_snapshots(&self) -> bool {
        true
    }

    /// Makes the final checks, after the last step.
    fn conclude(&self, player: &mut Player<'_>) -> Flow {
        player.check_the_end()
    }
}

/// The pacing of a plain run.
pub(super) struct AsWritten;

impl Pacing for AsWritten {}
