//! Drivers: the ways to run an operator.
//!
//! A driver starts and kills the operator, lets time pass, and knows when the operator is at rest.
//! It alone knows whether that time is virtual; the other layers get what follows from it as a
//! [`Timing`]. To add a way to run an operator, implement [`Driver`] and add a [`DriverKind`].

mod command;
mod life;
mod patience;
mod polls;
mod ports;
mod real_time;
mod replicas;
mod simulated;
mod slack;
mod startup;
mod timing;
mod traced;

use std::{
    sync::Arc,
    time::{Duration, SystemTime},
};

use futures::future::BoxFuture;

pub(crate) use self::{
    ports::Ports,
    replicas::Drivers,
    simulated::{EPOCH, Watchdog},
    timing::{Timing, WatchTimer},
};
use self::{real_time::RealTime, simulated::Simulation, traced::Traced};
use super::{World, world};
use crate::{
    model::{RequestSummary, WallClock, outcome::Death},
    system::{WakeUp, panics::Catcher},
};

/// What each request of a long burst takes. A loop may last only until a timer fires, as while an
/// informer waits to list again. This is too short for a rest, so an endless loop is still found.
pub(crate) const BURST_LATENCY: Duration = Duration::from_millis(4);

/// Makes the future of one life of the operator. Call it inside the runtime that will poll that
/// future.
pub(crate) type Launch = Arc<dyn Fn(World) -> BoxFuture<'static, Result<(), String>> + Send + Sync>;

/// The operator under test.
#[derive(Clone, Default)]
pub(crate) enum Program {
    #[default]
    None,
    InProcess(Launch),
    /// A shell command.
    Command(String),
}

impl Program {
    /// Why this machine cannot run the program on virtual time, if it cannot.
    pub fn obstacle_to_virtual_time(&self) -> Option<&'static str> {
        matches!(self, Self::Command(_))
            .then(traced::obstacle)
            .flatten()
    }
}

/// The driver that a run gets.
#[derive(Clone, Copy)]
pub(crate) enum DriverKind {
    /// A paused Tokio runtime, for an operator in process. Without I/O it is cheaper, and an
    /// operator that installs a signal handler dies.
    Simulated { has_io: bool },
    /// A command under the supervisor, whose clock begins at `start`.
    Traced {
        start: SystemTime,
        wait_limit: Duration,
    },
    /// A thread or a process on the system's clock.
    RealTime { wait_limit: Duration },
}

impl DriverKind {
    /// The fastest driver for a program. `needs_real_time` says that something in the run keeps to
    /// the system's clock.
    pub fn choose(
        program: &Program,
        needs_real_time: bool,
        has_io: bool,
        start: SystemTime,
        wait_limit: Duration,
    ) -> Self {
        match program {
            _ if needs_real_time => Self::RealTime { wait_limit },
            Program::Command(_) => Self::Traced { start, wait_limit },
            Program::InProcess(_) | Program::None => Self::Simulated { has_io },
        }
    }

    pub fn timing(self) -> Timing {
        match self {
            Self::Simulated { .. } => Timing::SIMULATED,
            Self::Traced { .. } => Timing::TRACED,
            Self::RealTime { wait_limit } => Timing::real(wait_limit),
        }
    }

    /// Makes the driver of one replica. `panics` must watch the calling thread.
    fn open(
        self,
        program: &Program,
        wake_up: WakeUp,
        watchdog: Arc<Watchdog>,
        panics: Catcher,
    ) -> Result<Box<dyn Driver>, String> {
        Ok(match (self, program) {
            (Self::RealTime { wait_limit }, _) => {
                Box::new(RealTime::new(program, wait_limit, wake_up))
            }
            (Self::Traced { start, wait_limit }, Program::Command(command)) => {
                Box::new(Traced::new(command, start, wait_limit, wake_up)?)
            }
            (Self::Simulated { has_io }, Program::InProcess(launch)) => Box::new(Simulation::new(
                Some(launch.clone()),
                has_io,
                wake_up,
                watchdog,
                panics,
            )),
            _ => Box::new(Simulation::new(None, false, wake_up, watchdog, panics)),
        })
    }
}

/// A request of the operator, as its driver is told of it.
pub(crate) struct Sent<'a> {
    pub request: &'a RequestSummary,
    /// A number that rises whenever an answer may have changed.
    pub version: u64,
    pub is_from_go: bool,
}

/// One replica of the operator in one run, with its clock. The engine calls it from a thread of its
/// own, outside any runtime.
pub(crate) trait Driver {
    /// The time since the driver was made.
    fn elapsed(&self) -> Duration;

    /// The time of day, for the operator and for a fake cluster.
    fn wall(&self) -> WallClock;

    /// Lets time pass until `elapsed()` is `until`, or a wake-up comes.
    fn wait(&mut self, until: Duration);

    /// Lets the operator run until each of its tasks waits. Where that cannot be known, returns at
    /// once.
    fn run_until_idle(&mut self) {}

    /// The time until which the operator does nothing by itself, where that can be known.
    fn idle_until(&mut self) -> Option<Duration> {
        None
    }

    /// Blocks until the run counts as at rest (true) or a wake-up comes (false). The engine calls
    /// it when it has no work.
    fn at_rest(&mut self) -> bool;

    /// Says that something happened which the operator may act on. Leader election does not count.
    fn note_activity(&mut self) {}

    /// Says that the operator sent a request.
    fn note_request(&mut self, _sent: &Sent<'_>) {}

    /// Says that the operator has taken or renewed a Lease that lasts this long.
    fn note_lead(&mut self, _lease: Duration) {}

    /// Says that another replica leads, so that this one has started as far as it will.
    fn note_standby(&mut self) {}

    /// Says that a request met a fault, so that sending it again is work and not polling.
    fn note_fault(&mut self) {}

    /// Says that the operator's last request was one of very many without a rest.
    fn note_burst(&mut self) {}

    /// The ports on which a command listens. Call it once, before the first start. `has_pod` says
    /// that the command has manifests.
    fn open_ports(&mut self, _has_pod: bool) -> Ports {
        Ports::Shared
    }

    /// Says that the scenario counts such requests as the last one, so that their period matters.
    fn note_counted(&mut self) {}

    /// What about the run's time may explain a failure, a sentence each.
    fn doubts(&self) -> Vec<String> {
        Vec::new()
    }

    /// Starts a life. Must not wait for the operator's first request to be answered: the engine
    /// does that.
    fn start(&mut self, world: World) -> Result<(), String>;

    /// Sends SIGTERM to every process of a command. From then on, its exit is no death.
    fn terminate(&mut self) {}

    /// Whether a command that was told to terminate still has a process.
    fn is_terminating(&mut self) -> bool {
        false
    }

    /// Ends the life at once, with everything that it started. Does nothing when there is none.
    fn kill(&mut self);

    /// How the operator ended by itself, if it has.
    fn died(&mut self) -> Option<Death>;

    /// Why the driver will not wait any longer, although the operator is not to blame.
    fn given_up(&mut self) -> Option<String> {
        None
    }

    /// Whether the operator is a command that has never connected or cannot run on this driver, so
    /// that its death says nothing of the scenario.
    fn is_unusable(&self) -> bool {
        false
    }

    /// The API server's URL in `kubeconfig(NAME)`. May be asked before the first start, and holds
    /// for every life.
    fn server_url(&mut self, cluster: &str) -> String {
        world::server_url(cluster)
    }

    /// The value of `mock(NAME)`, on the same terms as [`server_url`](Self::server_url).
    fn service_url(&mut self, service: &str) -> String {
        world::service_url(service)
    }
}
