//! What a driver's kind of time means for the rest of the harness.

use std::time::Duration;

use jiff::Unit;

/// What ends a watch at its timeout.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum WatchTimer {
    /// The cluster, whose timers are real.
    Cluster,
    /// A timer of the operator's own runtime.
    Runtime,
    Engine,
}

/// The limits and guarantees that come with a driver.
#[derive(Clone, Copy)]
pub(crate) struct Timing {
    /// Whether a run is a function of its scenario and its seed, down to the time of each request.
    pub repeats: bool,
    /// Whether the times of two runs can be compared, because work takes next to none.
    pub keeps_schedule: bool,
    /// Whether the operator gets one event or answer at a time, and runs until it is idle after
    /// each.
    pub delivers_singly: bool,
    /// How long the operator may work without a rest, where work takes time.
    pub longest_busy: Option<Duration>,
    /// The longest that a scenario may ask to wait.
    pub wait_limit: Option<Duration>,
    /// Requests that follow one another more closely than this leave no rest between them.
    pub shortest_rest: Duration,
    /// If bursts take no time until they look like a hot loop, how many more requests such a loop
    /// may send, which do take time. The times of all other runs then stay exact.
    pub loop_grace: Option<usize>,
    pub watch_timer: WatchTimer,
    /// The steps in which a fake cluster's clock moves. Whole seconds, like the timestamps that it
    /// writes, give runs that are milliseconds apart one history.
    pub cluster_tick: Unit,
    /// How much longer than the scenario allows an operator may take to recover from a plan's
    /// fault.
    pub recovery: Duration,
    /// The time to recover for an operator that sends nothing for as long as `recovery`. Its resync
    /// may come hourly.
    pub idle_recovery: Option<Duration>,
    /// How long after a plan's last fault its effects may still show.
    pub aftermath: Duration,
    /// How long a plan waits at its end for the operator to try a failed request again.
    pub retry: Option<Duration>,
    /// Half of how long the run without faults is watched after its last step.
    pub sequel: Duration,
}

impl Timing {
    /// The timing of virtual time, where waiting costs nothing and so every wait is generous.
    pub const SIMULATED: Self = Self {
        repeats: true,
        keeps_schedule: true,
        delivers_singly: false,
        longest_busy: None,
        wait_limit: None,
        shortest_rest: Duration::from_millis(10),
        loop_grace: Some(950),
        watch_timer: WatchTimer::Runtime,
        cluster_tick: Unit::Second,
        recovery: Duration::from_mins(10),
        idle_recovery: Some(Duration::from_hours(2)),
        aftermath: Duration::from_secs(20),
        retry: Some(Duration::from_mins(10)),
        sequel: Duration::from_mins(10),
    };

    /// The timing of a command on virtual time. Its threads and its random numbers are its own, so
    /// its runs do not repeat.
    pub(super) const TRACED: Self = Self {
        repeats: false,
        delivers_singly: true,
        longest_busy: Some(Duration::from_mins(10)),
        loop_grace: None,
        watch_timer: WatchTimer::Engine,
        ..Self::SIMULATED
    };

    pub(super) fn real(wait_limit: Duration) -> Self {
        Self {
            repeats: false,
            keeps_schedule: false,
            delivers_singly: false,
            longest_busy: Some(wait_limit.max(Duration::from_mins(1))),
            wait_limit: Some(wait_limit),
            shortest_rest: Duration::from_millis(250),
            loop_grace: None,
            watch_timer: WatchTimer::Cluster,
            cluster_tick: Unit::Nanosecond,
            recovery: wait_limit / 3,
            idle_recovery: None,
            aftermath: Duration::from_secs(2),
            retry: None,
            sequel: Duration::from_secs(2),
        }
    }
}
