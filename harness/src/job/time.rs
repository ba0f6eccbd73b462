//! Chooses between virtual and real time.

use std::{
    sync::Arc,
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use super::{Job, Options};
use crate::{
    model::{
        Time,
        outcome::{Cause, Failure, FailureKind, Outcome, Verdict},
    },
    operator::driver::{DriverKind, Timing},
};

pub(super) fn next_whole_second() -> SystemTime {
    let now = UNIX_EPOCH.elapsed().unwrap_or_default();
    UNIX_EPOCH + Duration::from_secs(now.as_secs() + 1)
}

impl Job {
    /// The driver of this job. The error says why it cannot have the virtual time that was asked
    /// for.
    pub fn driver(&self) -> Result<DriverKind, String> {
        match (self.options.time, self.obstacle_to_virtual_time()) {
            (Some(Time::Virtual), Some(obstacle)) => Err(obstacle.to_owned()),
            _ => Ok(self.best_driver()),
        }
    }

    pub fn timing(&self) -> Timing {
        self.best_driver().timing()
    }

    /// Calls `run` for this job, and once more on real time if the user chose no time and the
    /// command proves unfit for virtual time. A note in the `outcome` of the result then says why.
    pub fn on_best_time<T>(
        self: &Arc<Self>,
        run: impl Fn(&Arc<Self>) -> T,
        outcome: fn(&mut T) -> &mut Outcome,
    ) -> T {
        let mut result = run(self);
        let first = outcome(&mut result);
        if self.options.time == Some(Time::Virtual)
            && unusable_command(first)
                .is_some_and(|failure| !matches!(failure.cause, Cause::Untraceable(_)))
        {
            let hint = "a command that cannot be traced, such as a debugger or `sudo`, needs `--time real`";
            first.notes.push(hint.into());
        }
        if self.options.time.is_some() || self.keeps_real_time().is_some() {
            return result;
        }
        let mut why = self.obstacle_to_virtual_time().map(str::to_owned);
        if let (None, Some(failure)) = (&why, unusable_command(outcome(&mut result))) {
            why = Some(match &failure.cause {
                Cause::Untraceable(why) => why.clone(),
                // A debugger, `sudo` and a hand-over to a daemon all show only in this way.
                _ => format!("on virtual time {}", failure.message),
            });
            let options = Options {
                time: Some(Time::Real),
                ..self.options.clone()
            };
            result = run(&Arc::new(Self {
                options,
                ..Self::clone(self)
            }));
        }
        let outcome = outcome(&mut result);
        if let (Some(why), None) = (why, unusable_command(outcome)) {
            outcome.notes.push(format!("time is real, because {why}"));
        }
        result
    }

    fn best_driver(&self) -> DriverKind {
        let is_real =
            self.options.time == Some(Time::Real) || self.obstacle_to_virtual_time().is_some();
        let program = &self.wiring.program;
        DriverKind::choose(
            program,
            is_real,
            self.has_io,
            self.start,
            self.options.wait_limit,
        )
    }

    /// What the user has chosen that keeps to the system's clock, if anything.
    fn keeps_real_time(&self) -> Option<&'static str> {
        if self.options.cluster.is_some() {
            Some("a real cluster keeps real time")
        } else {
            self.wiring
                .needs_real_time
                .then_some("the harness was made with `real_time`")
        }
    }

    fn obstacle_to_virtual_time(&self) -> Option<&'static str> {
        self.keeps_real_time()
            .or_else(|| self.wiring.program.obstacle_to_virtual_time())
    }
}

/// The failure of a command that never connected, or that escaped its clock.
fn unusable_command(outcome: &Outcome) -> Option<&Failure> {
    match &outcome.verdict {
        Verdict::Refused(failure) if failure.kind == FailureKind::Died => Some(failure),
        _ => None,
    }
}
