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

use super::{
    Driver, Program,
    life::{Life, LoggedPanic, Process, Proxy, Thread},
    polls::Polls,
};
use crate::{
    model::{
        RequestSummary, WallClock, election,
        outcome::{Cause, Death},
    },
    operator::World,
    system::{
        WakeUp,
        undo::{self, INTERRUPTED},
    },
};

/// How often the driver checks whether the operator is still busy.
const BUSY_CHECK_PERIOD: Duration = Duration::from_millis(25);
/// An operator that computes for this long without a request counts as at rest after all.
const LONGEST_BUSY: Duration = Duration::from_secs(10);
/// An operator that has made requests but opened no watch counts as started after this much
/// silence.
const WITHOUT_WATCH: Duration = Duration::from_secs(2);
/// How long an operator that only asks for a Lease may wait to lead. The Lease of its former life
/// may have to expire.
const ELECTION: Duration = Duration::from_secs(30);
/// An operator that has not connected is given up on when it has been idle for this long.
const NEVER_CONNECTS: Duration = Duration::from_secs(8);
/// Replaces [`NEVER_CONNECTS`] for a command that was given up on before, so that a suite does not
/// wait for each scenario.
const STILL_NEVER_CONNECTS: Duration = Duration::from_secs(1);
/// How long a busy operator may take to connect, as when `cargo run` compiles it.
const LONGEST_START: Duration = Duration::from_secs(600);

/// For each command that has connected or been given up on, whether it ever connected. One that did
/// always gets the full time, so that no run's verdict depends on an earlier run.
static CONNECTS: Mutex<BTreeMap<String, bool>> = Mutex::new(BTreeMap::new());

fn duration_in(variable: &str) -> Option<u64> {
    std::env::var(variable)
        .ok()?
        .parse::<u32>()
        .ok()
        .map(u64::from)
}

/// The progress of a life that is still starting.
struct Start {
    at: Instant,
    last_busy: Instant,
    contact: Contact,
}

/// The furthest that a starting operator has come, judged by its requests.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Contact {
    Nothing,
    Lease,
    Request,
    Watch,
}

pub(super) struct RealTime {
    operator: Program,
    wake_up: WakeUp,
    polls: Polls,
    quiet: Duration,
    patience: Duration,
    began: Instant,
    /// When the engine last finished work other than polling and leader election.
    last_active: Instant,
    is_newly_active: bool,
    life: Option<Box<dyn Life>>,
    start: Option<Start>,
    /// Whether the operator has connected in any of its lives.
    has_connected: bool,
    failure: Option<Death>,
    panic: LoggedPanic,
    proxy: Proxy,
}

impl RealTime {
    pub fn new(operator: &Program, wake_up: WakeUp) -> Self {
        let now = Instant::now();
        let quiet = Duration::from_millis(if matches!(operator, Program::Command(_)) {
            300
        } else {
            150
        });
        let was_silent = matches!(operator, Program::Command(command) if CONNECTS.lock().get(command) == Some(&false));
        let patience = if was_silent {
            STILL_NEVER_CONNECTS
        } else {
            NEVER_CONNECTS
        };
        Self {
            operator: operator.clone(),
            wake_up,
            polls: Polls::default(),
            quiet: duration_in("UNDERSTUDY_QUIET_MS").map_or(quiet, Duration::from_millis),
            patience: duration_in("UNDERSTUDY_CONNECT_SECONDS")
                .map_or(patience, Duration::from_secs),
            began: now,
            last_active: now,
            is_newly_active: false,
            life: None,
            start: None,
            has_connected: false,
            failure: None,
            panic: LoggedPanic::default(),
            proxy: Proxy::default(),
        }
    }

    /// Whether the operator has finished starting. Sets `failure` if it never will.
    fn is_up(&mut self, busy: bool) -> bool {
        let (Some(start), Some(life)) = (&mut self.start, &self.life) else {
            return true;
        };
        if busy {
            start.last_busy = Instant::now();
        }
        let age = start.at.elapsed();
        let idle = start.last_busy.elapsed();
        let up = match start.contact {
            Contact::Watch => true,
            Contact::Request => self.last_active.elapsed() >= WITHOUT_WATCH,
            Contact::Lease => age >= ELECTION,
            Contact::Nothing if life.must_connect() => {
                if idle >= self.patience || age >= LONGEST_START {
                    let seconds = age.as_secs();
                    self.failure = Some(Death::new(
                        Cause::Unspecified,
                        format!(
                            "was still running after {seconds}s, but never connected to $KUBECONFIG"
                        ),
                    ));
                    if let Program::Command(command) = &self.operator {
                        CONNECTS.lock().entry(command.clone()).or_insert(false);
                    }
                    self.wake_up.signal();
                }
                false
            }
            Contact::Nothing => idle >= WITHOUT_WATCH || age >= LONGEST_BUSY,
        };
        if up {
            self.start = None;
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

    fn note_fault(&mut self) {
        self.polls.forget();
    }

    fn note_request(&mut self, request: &RequestSummary, version: u64) {
        if !election::is_request(request) && !self.polls.repeats(request, version, self.elapsed()) {
            self.note_activity();
        }
        let contact = match request.verb.as_str() {
            _ if election::is_for_leases(request) => Contact::Lease,
            "watch" => Contact::Watch,
            _ => Contact::Request,
        };
        if let Some(start) = &mut self.start {
            if let Program::Command(command) = &self.operator {
                CONNECTS.lock().insert(command.clone(), true);
            }
            self.has_connected = true;
            start.contact = start.contact.max(contact);
        }
    }

    fn start(&mut self, world: World) -> Result<(), String> {
        self.kill();
        self.polls.forget();
        let wake_up = self.wake_up.clone();
        self.life = Some(match &self.operator {
            Program::None => return Ok(()),
            Program::InProcess(launch) => Box::new(Thread::start(launch.clone(), world, wake_up)?),
            Program::Command(command) => {
                let started = Process::start(
                    command,
                    &world,
                    &mut self.proxy,
                    self.panic.clone(),
                    wake_up,
                );
                Box::new(
                    started.map_err(|error| format!("`{command}` cannot be started: {error}"))?,
                )
            }
        });
        self.last_active = Instant::now();
        self.start = Some(Start {
            at: self.last_active,
            last_busy: self.last_active,
            contact: Contact::Nothing,
        });
        Ok(())
    }

    fn kill(&mut self) {
        self.life = None;
        self.start = None;
        self.failure = None;
    }

    fn died(&mut self) -> Option<Death> {
        if undo::is_stopping() {
            return Some(Death::new(
                Cause::Unspecified,
                format!("was stopped: {INTERRUPTED}"),
            ));
        }
        let ended = self
            .life
            .as_mut()
            .and_then(|life| life.ended())
            .or_else(|| self.failure.take());
        ended.or_else(|| {
            self.panic
                .get()
                .map(|line| Death::new(Cause::LoggedPanic, format!("logged a panic: {line}")))
        })
    }

    fn is_unusable(&self) -> bool {
        matches!(self.operator, Program::Command(_))
            && !self.has_connected
            && self.panic.get().is_none()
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
