//! The driver that gives a command virtual time, by tracing it.
//!
//! The supervisor knows when no thread of the command can run. That is not yet rest, since rate
//! limiters and cache sync are short timers. So the run is at rest when, besides, no timer is due
//! within a quiet period after the last work.

use std::{
    env,
    net::SocketAddr,
    process::Stdio,
    sync::{LazyLock, mpsc},
    time::{Duration, Instant, SystemTime},
};

use jiff::Timestamp;
use rustix::process::Signal;
use understudy_supervisor::{Clock, Outcome, SpawnError, Supervisor, Tree};

use super::{
    BURST_LATENCY, Driver, Sent,
    command::{self, LoggedPanic, OwnTmp, Prepared, Proxy, Reader},
    patience::{self, LONGEST_START},
    polls::Polls,
    ports::{Ports, is_the_clusters},
    slack::Slack,
    startup::{Progress, Startup},
};
use crate::{
    model::{
        WallClock, election,
        outcome::{Cause, Death},
    },
    operator::World,
    system::{
        WakeUp,
        undo::{self, Undo},
    },
};

/// The longest that one call to the supervisor takes, so that an interrupt is seen soon.
const SLICE: Duration = Duration::from_millis(250);
/// The virtual time that a life may take to connect, and to get the Lease of an earlier one.
const LONGEST_WAIT_TO_START: Duration = Duration::from_mins(5);
/// A command that computes for this long without a pause would hold the clock back for ever.
const LONGEST_BUSY: Duration = Duration::from_secs(20);
/// How long the next step waits for a peer outside the run, which may be answering a long poll.
const LONGEST_OUTSIDE: Duration = Duration::from_secs(10);
/// A leader may count the time since it last renewed, so slack stays below this fraction of its
/// Lease.
const LEASE_SHARE: u32 = 5;
const GO_MEMORY: [(&str, &str); 2] = [("GOGC", "off"), ("GOMEMLIMIT", "512MiB")];

/// Why no command can be traced on this machine, if none can.
pub(super) fn obstacle() -> Option<&'static str> {
    static OBSTACLE: LazyLock<Option<String>> =
        LazyLock::new(|| Supervisor::probe().err().map(|why| why.to_string()));
    OBSTACLE.as_deref()
}

struct Life {
    tree: Tree,
    reader: Reader,
    is_terminating: bool,
    _files: Undo,
}

pub(super) struct Traced {
    command: String,
    clock: Clock,
    supervisor: Supervisor,
    proxy: Proxy,
    /// The connections to the proxy that are not yet known to come from the command.
    connections: mpsc::Receiver<(SocketAddr, SocketAddr)>,
    wake_up: WakeUp,
    life: Option<Life>,
    own_tmp: Option<OwnTmp>,
    startup: Startup,
    polls: Polls,
    slack: Slack,
    quiet: Duration,
    /// When the engine last did work other than polling and leader election.
    last_active: Duration,
    /// Whether an elector other than client-go's has shown itself. That one starts its deadline
    /// only when it wakes, so it keeps its Lease under any slack.
    has_strict_elector: bool,
    /// Since when some thread of the command has been running.
    busy_since: Option<Instant>,
    /// Since when a peer outside the run may be answering.
    outside_since: Option<Instant>,
    /// The last peer outside the run that was waited for.
    outside_peer: Option<String>,
    /// The real time for which waits may still follow a peer outside the run.
    real_time_left: Duration,
    wait_limit: Duration,
    given_up: Option<String>,
    death: Option<Death>,
    panic: LoggedPanic,
    /// Whether some of the command's work is beyond the clock.
    has_escaped: bool,
}

impl Traced {
    pub fn new(
        command: &str,
        start: SystemTime,
        wait_limit: Duration,
        wake_up: WakeUp,
    ) -> Result<Self, String> {
        let clock = Clock::starting_at(start).map_err(|why| why.to_string())?;
        let mut supervisor = Supervisor::new(&clock).map_err(|why| why.to_string())?;
        let (mut proxy, connections) = Proxy::reporting();
        supervisor.enlist(proxy.thread().map_err(|why| why.to_string())?);
        wake_up.forward_to(supervisor.waker());
        Ok(Self {
            command: command.to_owned(),
            clock,
            supervisor,
            proxy,
            connections,
            wake_up,
            life: None,
            own_tmp: None,
            startup: Startup::new(LONGEST_WAIT_TO_START),
            polls: Polls::default(),
            slack: Slack::new(patience::exact_wake_ups()),
            outside_peer: None,
            quiet: patience::quiet(true),
            last_active: Duration::ZERO,
            has_strict_elector: false,
            busy_since: None,
            outside_since: None,
            real_time_left: wait_limit,
            wait_limit,
            given_up: None,
            death: None,
            panic: LoggedPanic::default(),
            has_escaped: false,
        })
    }

    /// Moves the clock to the next timer, or to `until` if that is sooner.
    fn step(&mut self, until: Duration) -> Outcome {
        let lease = self.startup.lease.filter(|_| self.has_strict_elector);
        let limit = lease.map_or(Duration::MAX, |lease| lease / LEASE_SHARE);
        let slack = self.slack.for_next_step(self.elapsed(), limit);
        let outcome = self.supervisor.step(until, slack, SLICE);
        self.observe(outcome)
    }

    fn run_while_busy(&mut self) -> Outcome {
        let outcome = self.supervisor.run_until_idle(SLICE);
        self.observe(outcome)
    }

    /// Notes what the supervisor reported, and passes it on.
    fn observe(&mut self, outcome: Outcome) -> Outcome {
        match &outcome {
            Outcome::Woken => {}
            // A shell or a launcher may end before the program that it started.
            Outcome::Exited(_) if self.life.as_ref().is_some_and(|life| life.is_terminating) => {}
            Outcome::Exited(tree) => {
                let status = self.supervisor.exit_status(*tree);
                self.end_life();
                self.death = self.death.take().or(status.map(command::death));
            }
            Outcome::Rest => {
                self.busy_since = None;
                self.outside_since = None;
            }
            Outcome::Outside(peer) => {
                self.outside_peer = Some(peer.clone());
                self.busy_since = None;
                self.outside_since.get_or_insert_with(Instant::now);
            }
            Outcome::Busy => {
                let limit = match self.startup.progress(self.last_active) {
                    Progress::Silent(_) => LONGEST_START,
                    Progress::UpAt(_) => LONGEST_BUSY,
                };
                if self.busy_since.get_or_insert_with(Instant::now).elapsed() >= limit {
                    self.escape(format!(
                        "the command computed for {limit:?} without a pause"
                    ));
                }
            }
        }
        outcome
    }

    /// Ends the run if some of the command's work has been found to be beyond the clock.
    fn check_for_escape(&mut self) {
        while let Ok((client, port)) = self.connections.try_recv() {
            if self.supervisor.is_untraced_client(client, port) {
                return self.escape("the command hands its work to another process".into());
            }
        }
    }

    fn escape(&mut self, why: String) {
        if !std::mem::replace(&mut self.has_escaped, true) {
            let words = format!("cannot run on virtual time: {why}");
            self.death = Some(Death {
                help: Some("`--time real` runs it on the system's clock"),
                ..Death::new(Cause::Untraceable(why), words)
            });
        }
    }

    /// Whether the engine has something to do or to report.
    fn is_needed(&self) -> bool {
        self.wake_up.wait(Duration::ZERO) || self.death.is_some() || undo::is_stopping()
    }

    fn end_life(&mut self) {
        if let Some(life) = self.life.take() {
            self.supervisor.kill(life.tree);
            life.reader.finish();
        }
        self.startup.finish();
        self.busy_since = None;
    }
}

impl Driver for Traced {
    fn elapsed(&self) -> Duration {
        self.clock.elapsed()
    }

    fn wall(&self) -> WallClock {
        let clock = self.clock.clone();
        WallClock::new(move || clock.now().try_into().unwrap_or(Timestamp::MAX))
    }

    fn wait(&mut self, until: Duration) {
        while self.elapsed() < until && !self.is_needed() {
            let began = Instant::now();
            let Outcome::Outside(peer) = self.step(until) else {
                continue;
            };
            self.real_time_left = self.real_time_left.saturating_sub(began.elapsed());
            if self.real_time_left.is_zero() {
                self.given_up = Some(format!(
                    "it waits on real time for {peer}, which is outside the run, and the limit is {:?}",
                    self.wait_limit
                ));
                return;
            }
        }
    }

    fn run_until_idle(&mut self) {
        while self.run_while_busy() == Outcome::Woken && !undo::is_stopping() {}
        self.check_for_escape();
    }

    fn idle_until(&mut self) -> Option<Duration> {
        let is_idle = self.run_while_busy() == Outcome::Rest;
        is_idle.then(|| self.supervisor.next_deadline().unwrap_or(Duration::MAX))
    }

    fn at_rest(&mut self) -> bool {
        loop {
            let outcome = self.run_while_busy();
            if let Some(caveat) = self.supervisor.caveats().first() {
                self.escape(caveat.to_string());
            }
            if self.is_needed() {
                return false;
            }
            if !matches!(outcome, Outcome::Rest | Outcome::Outside(_)) {
                continue;
            }
            let now = self.elapsed();
            let outside = self
                .outside_since
                .map_or(Duration::ZERO, |since| since.elapsed());
            let until = match self.startup.progress(self.last_active) {
                Progress::Silent(since)
                    if now < since + LONGEST_WAIT_TO_START && outside < self.wait_limit =>
                {
                    let _ = self.step(since + LONGEST_WAIT_TO_START);
                    continue;
                }
                Progress::Silent(since) => {
                    self.death = Some(patience::never_connected(now - since));
                    return false;
                }
                Progress::UpAt(time) => time.max(self.last_active + self.quiet),
            };
            if self.outside_since.is_some() && outside < LONGEST_OUTSIDE {
                let _ = self.step(now + SLICE);
            } else if self
                .supervisor
                .next_deadline()
                .is_some_and(|due| due <= until)
            {
                let _ = self.step(until);
            } else {
                self.startup.finish();
                return true;
            }
        }
    }

    fn note_activity(&mut self) {
        self.last_active = self.elapsed();
        self.slack.note_work(self.last_active);
    }

    fn note_request(&mut self, sent: &Sent<'_>) {
        let request = sent.request;
        self.startup.note_request(request);
        if election::is_request(request) {
            self.has_strict_elector |= !sent.is_from_go;
            self.slack.note_idle_request();
        } else if !self.polls.repeats(request, sent.version, self.elapsed()) {
            self.note_activity();
        } else {
            self.slack.note_idle_request();
        }
    }

    fn note_lead(&mut self, lease: Duration) {
        if self.startup.note_lead(lease, self.elapsed()) {
            self.note_activity();
        }
    }

    fn note_standby(&mut self) {
        self.startup.finish();
    }

    fn note_fault(&mut self) {
        // Retries are timed exactly, but do not hold up the next step, which may be meant for the
        // time of the fault.
        self.note_counted();
    }

    fn note_counted(&mut self) {
        self.slack.note_work(self.elapsed());
    }

    fn doubts(&self) -> Vec<String> {
        let late = self.slack.greatest.as_secs_f64();
        let ticking = (late > 0.0).then(|| {
            format!(
                "the operator woke thousands of times without work, so its timers then fired up to \
                 {late:.1}s late; a larger UNDERSTUDY_EXACT_WAKEUPS keeps them exact"
            )
        });
        let outside = self.outside_peer.as_ref().map(|peer| {
            format!(
                "the operator talked to {peer}, which is outside the run; if a timeout came too \
                 early, use `--time real`"
            )
        });
        ticking.into_iter().chain(outside).collect()
    }

    fn note_burst(&mut self) {
        self.supervisor.jump_to(self.elapsed() + BURST_LATENCY);
    }

    fn open_ports(&mut self, _has_pod: bool) -> Ports {
        self.supervisor.isolate_network(is_the_clusters);
        Ports::Traced(self.supervisor.remote())
    }

    fn start(&mut self, world: World) -> Result<(), String> {
        self.kill();
        self.polls.forget();
        let command = world.command.as_deref().unwrap_or(&self.command).to_owned();
        let unstartable = |error| format!("`{command}` cannot be started: {error}");
        let has_own_tmp = OwnTmp::suits(&command, &world);
        if has_own_tmp && self.own_tmp.is_none() {
            self.own_tmp = Some(OwnTmp::open(&self.clock).map_err(unstartable)?);
        }
        let Prepared {
            mut shell,
            script,
            files,
            reader,
        } = Prepared::new(
            &command,
            Some(&self.clock),
            self.own_tmp.as_ref().filter(|_| has_own_tmp),
            &world,
            &mut self.proxy,
            self.panic.clone(),
            self.wake_up.clone(),
        )
        .map_err(unstartable)?;
        let files = Undo::new(move || drop(files))?;
        for port in self.proxy.ports() {
            self.supervisor.declare_port(port);
        }
        // At rest, every line that the command has printed is then in the logs.
        self.supervisor.enlist(reader.thread);
        // Go collects garbage every two minutes of virtual time, which would be most of the cost of
        // a long wait. With these it collects only when its heap is large.
        if GO_MEMORY
            .iter()
            .all(|(name, _)| env::var_os(name).is_none())
        {
            shell.envs(GO_MEMORY);
        }
        shell.args(["-c", &script]).stdin(Stdio::null());
        match self.supervisor.spawn(shell) {
            Ok(tree) => {
                self.life = Some(Life {
                    tree,
                    reader,
                    is_terminating: false,
                    _files: files,
                });
                self.startup.begin(self.elapsed());
                self.note_activity();
            }
            Err(SpawnError::Unavailable(why)) => self.escape(why.to_string()),
            Err(SpawnError::Command(error)) => return Err(unstartable(error)),
        }
        Ok(())
    }

    fn terminate(&mut self) {
        if let Some(life) = &mut self.life {
            life.is_terminating = true;
            self.supervisor.signal_all(life.tree, Signal::TERM.as_raw());
            self.startup.finish();
        }
    }

    fn is_terminating(&mut self) -> bool {
        let life = self.life.as_ref().filter(|life| life.is_terminating);
        life.is_some_and(|life| self.supervisor.is_alive(life.tree))
    }

    fn kill(&mut self) {
        self.end_life();
    }

    fn died(&mut self) -> Option<Death> {
        let ended = patience::interruption().or_else(|| self.death.take());
        self.panic.explain(ended)
    }

    fn given_up(&mut self) -> Option<String> {
        self.given_up.take()
    }

    fn is_unusable(&self) -> bool {
        self.has_escaped || (!self.startup.has_connected && self.panic.death().is_none())
    }

    fn server_url(&mut self, cluster: &str) -> String {
        // Should no port be free, the start fails and says so.
        self.proxy.cluster_url(cluster).unwrap_or_default()
    }

    fn service_url(&mut self, service: &str) -> String {
        self.proxy.service_url(service).unwrap_or_default()
    }
}
