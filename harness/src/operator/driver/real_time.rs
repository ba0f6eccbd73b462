//! The driver for real time, which has to tell from outside when the operator is at rest.
//!
//! The operator is at rest when nothing but polling and leader election has happened for a quiet
//! period, and none of its threads has work. The second condition keeps an operator that waits for
//! a core from counting as quiet.

use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

use jiff::Timestamp;
use parking_lot::Mutex;
use understudy_supervisor::PrivatePorts;

use super::{
    Driver, Program, Sent,
    command::{LoggedPanic, Prepared, Proxy},
    life::{Life, Process, Thread},
    patience::{self, LONGEST_START},
    polls::Polls,
    ports::{Ports, is_the_clusters},
    startup::{Progress, Startup, WITHOUT_WATCH},
};
use crate::{
    model::{WallClock, election, outcome::Death},
    operator::World,
    system::WakeUp,
};

/// How often the driver checks whether the operator is still busy.
const BUSY_CHECK_PERIOD: Duration = Duration::from_millis(25);
/// An operator that computes for this long without a request counts as at rest after all.
const LONGEST_BUSY: Duration = Duration::from_secs(10);
/// An operator that has not connected is given up on when it has been idle for this long.
const NEVER_CONNECTS: Duration = Duration::from_secs(8);
/// Replaces [`NEVER_CONNECTS`] for a command that was given up on before, so that a suite does not
/// wait for each scenario.
const STILL_NEVER_CONNECTS: Duration = Duration::from_secs(1);

/// For each command that has connected or been given up on, whether it ever connected. One that did
/// always gets the full time, so that no run's verdict depends on an earlier run.
static CONNECTS: Mutex<BTreeMap<String, bool>> = Mutex::new(BTreeMap::new());

pub(super) struct RealTime {
    operator: Program,
    wake_up: WakeUp,
    polls: Polls,
    quiet: Duration,
    patience: Duration,
    began: Instant,
    /// When the engine last finished work other than polling and leader election.
    last_active: Instant,
    last_busy: Instant,
    is_newly_active: bool,
    life: Option<Box<dyn Life>>,
    startup: Startup,
    failure: Option<Death>,
    panic: LoggedPanic,
    proxy: Proxy,
    ports: Option<PrivatePorts>,
}

impl RealTime {
    pub fn new(operator: &Program, wait_limit: Duration, wake_up: WakeUp) -> Self {
        let now = Instant::now();
        let was_silent = matches!(operator, Program::Command(command) if CONNECTS.lock().get(command) == Some(&false));
        let usual_patience = if was_silent {
            STILL_NEVER_CONNECTS
        } else {
            NEVER_CONNECTS
        };
        Self {
            operator: operator.clone(),
            wake_up,
            polls: Polls::default(),
            quiet: patience::quiet(matches!(operator, Program::Command(_))),
            patience: patience::to_connect().unwrap_or(usual_patience),
            began: now,
            last_active: now,
            last_busy: now,
            is_newly_active: false,
            life: None,
            startup: Startup::new(wait_limit / 2),
            failure: None,
            panic: LoggedPanic::default(),
            proxy: Proxy::default(),
            ports: None,
        }
    }

    /// Whether the operator has finished starting. Sets `failure` if it never will.
    fn is_up(&mut self, busy: bool) -> bool {
        let Some(life) = &self.life else {
            return true;
        };
        if busy {
            self.last_busy = Instant::now();
        }
        let now = self.elapsed();
        let idle = self.last_busy.elapsed();
        let up = match self.startup.progress(self.last_active - self.began) {
            Progress::UpAt(time) => now >= time,
            Progress::Silent(since) if life.must_connect() => {
                if idle >= self.patience || now - since >= LONGEST_START {
                    self.failure = Some(patience::never_connected(now - since));
                    if let Program::Command(command) = &self.operator {
                        CONNECTS.lock().entry(command.clone()).or_insert(false);
                    }
                    self.wake_up.signal();
                }
                false
            }
            Progress::Silent(since) => idle >= WITHOUT_WATCH || now - since >= LONGEST_BUSY,
        };
        if up {
            self.startup.finish();
        }
        up
    }
}

impl Driver for RealTime {
    fn elapsed(&self) -> Duration {
        self.began.elapsed()
    }

    fn wall(&self) -> WallClock {
        WallClock::new(Timestamp::now)
    }

    fn wait(&mut self, until: Duration) {
        self.wake_up.wait(until.saturating_sub(self.elapsed()));
    }

    fn at_rest(&mut self) -> bool {
        // A request that was slow to answer has not given the operator its quiet period.
        if std::mem::take(&mut self.is_newly_active) {
            self.last_active = Instant::now();
        }
        let mut pause = self
            .quiet
            .saturating_sub(self.last_active.elapsed() + BUSY_CHECK_PERIOD);
        let mut was_idle = false;
        loop {
            if self.wake_up.wait(pause) {
                return false;
            }
            let busy = self.life.as_mut().is_some_and(|life| life.is_busy());
            // An operator that is idle only once may be between a watch event and the timer that
            // starts its work.
            let stays_idle = std::mem::replace(&mut was_idle, !busy) && !busy;
            if self.is_up(busy) && (stays_idle || self.last_active.elapsed() >= LONGEST_BUSY) {
                // A request sent just before the operator went idle has signalled the wake-up by
                // now.
                return !self.wake_up.wait(Duration::ZERO);
            }
            pause = BUSY_CHECK_PERIOD;
        }
    }

    fn note_activity(&mut self) {
        self.is_newly_active = true;
    }

    fn note_standby(&mut self) {
        self.startup.finish();
    }

    fn note_fault(&mut self) {
        self.polls.forget();
    }

    fn note_request(&mut self, sent: &Sent<'_>) {
        let request = sent.request;
        if !election::is_request(request)
            && !self.polls.repeats(request, sent.version, self.elapsed())
        {
            self.note_activity();
        }
        if let (Program::Command(command), false) = (&self.operator, self.startup.has_connected) {
            CONNECTS.lock().insert(command.clone(), true);
        }
        self.startup.note_request(request);
    }

    fn note_lead(&mut self, lease: Duration) {
        if self.startup.note_lead(lease, self.elapsed()) {
            self.note_activity();
        }
    }

    fn open_ports(&mut self, has_pod: bool) -> Ports {
        // Real time is also for commands that need `sudo` or the machine's own ports.
        self.ports = has_pod
            .then(|| PrivatePorts::new(is_the_clusters).ok())
            .flatten();
        self.ports.clone().map_or(Ports::Shared, Ports::Private)
    }

    fn start(&mut self, world: World) -> Result<(), String> {
        self.kill();
        self.polls.forget();
        let wake_up = self.wake_up.clone();
        self.life = Some(match &self.operator {
            Program::None => return Ok(()),
            Program::InProcess(launch) => Box::new(Thread::start(launch.clone(), world, wake_up)?),
            Program::Command(command) => {
                let command = world.command.as_deref().unwrap_or(command);
                let panic = self.panic.clone();
                let started = Prepared::new(
                    command,
                    None,
                    None,
                    &world,
                    &mut self.proxy,
                    panic,
                    wake_up.clone(),
                )
                .and_then(|prepared| Process::start(prepared, self.ports.as_ref(), wake_up));
                Box::new(
                    started.map_err(|error| format!("`{command}` cannot be started: {error}"))?,
                )
            }
        });
        self.last_active = Instant::now();
        self.last_busy = self.last_active;
        self.startup.begin(self.elapsed());
        Ok(())
    }

    fn terminate(&mut self) {
        if let Some(life) = &mut self.life {
            life.terminate();
            self.startup.finish();
        }
    }

    fn is_terminating(&mut self) -> bool {
        self.life.as_ref().is_some_and(|life| life.is_terminating())
    }

    fn kill(&mut self) {
        self.life = None;
        self.startup.finish();
        self.failure = None;
    }

    fn died(&mut self) -> Option<Death> {
        let ended = patience::interruption()
            .or_else(|| self.life.as_mut()?.ended())
            .or_else(|| self.failure.take());
        self.panic.explain(ended)
    }

    fn is_unusable(&self) -> bool {
        matches!(self.operator, Program::Command(_))
            && !self.startup.has_connected
            && self.panic.death().is_none()
    }

    fn server_url(&mut self, cluster: &str) -> String {
        match &self.operator {
            // Should no port be free, the start fails and says so.
            Program::Command(_) => self.proxy.cluster_url(cluster).unwrap_or_default(),
            _ => crate::operator::world::server_url(cluster),
        }
    }

    fn service_url(&mut self, service: &str) -> String {
        match &self.operator {
            Program::Command(_) => self.proxy.service_url(service).unwrap_or_default(),
            _ => crate::operator::world::service_url(service),
        }
    }
}
