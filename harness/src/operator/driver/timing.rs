//! What a driver's kind of time means for the rest of the harness.

use std::time::Duration;

use jiff::Unit;

/// The limits and guarantees that come with a driver.
#[derive(Clone, Copy)]
pub(crate) struct Timing {
    /// Whether a run is a function of its scenario and its seed, down to the time of each request.
    pub repeats: bool,
    /// The longest that a scenario may ask to wait.
    pub wait_limit: Option<Duration>,
    /// Requests that follow one another more closely than this leave no rest between them.
    pub shortest_rest: Duration,
    /// Whether the engine applies the timeouts of watches, because the cluster's timers do not
    /// follow this clock.
    pub times_watches: bool,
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
    pub(super) const SIMULATED: Self = Self {
        repeats: true,
        wait_limit: None,
        shortest_rest: Duration::from_millis(10),
        times_watches: true,
        cluster_tick: Unit::Second,
        recovery: Duration::from_mins(10),
        idle_recovery: Some(Duration::from_hours(2)),
        aftermath: Duration::from_secs(20),
        retry: Some(Duration::from_mins(10)),
        sequel: Duration::from_mins(10),
    };

    pub(super) fn real(wait_limit: Duration) -> Self {
        Self {
            repeats: false,
            wait_limit: Some(wait_limit),
            shortest_rest: Duration::from_millis(250),
            times_watches: false,
            cluster_tick: Unit::Nanosecond,
            recovery: wait_limit / 3,
            idle_recovery: None,
            aftermath: Duration::from_secs(2),
            retry: None,
            sequel: Duration::from_secs(2),
        }
    }
}
