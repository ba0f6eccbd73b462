//! Runs the trees and moves their clock.

use std::{
    net::{IpAddr, SocketAddr},
    process::{Command, ExitStatus},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
    task::Wake,
    time::{Duration, Instant},
};

use super::{
    alarm::Alarm,
    page::{END_OF_TIME, Page},
    ports::Ports,
    proc,
    rest::{self, Enlisted, ThreadId},
    spawn, sys,
    tracees::Tracees,
};
use crate::{Caveat, Outcome, Patience, SpawnError, Tree, Unavailable};

/// A thread that blocks without a timeout makes no stop, so a running tree is looked at again after
/// a pause.
const SHORTEST_PAUSE: Duration = Duration::from_micros(30);
const LONGEST_PAUSE: Duration = Duration::from_millis(1);
/// The clock's steps while it follows the real one.
const REAL_STEP: Duration = Duration::from_millis(2);
/// For this much processor time without rest the clock creeps on, so that a runtime can preempt
/// what spins.
const WORK_PER_CREEP: Duration = Duration::from_millis(50);
const CREEP: Duration = Duration::from_millis(10);
/// A wait that ends this soon is taken for a pause within a runtime's work, as Go makes them.
const SHORT_WAIT: Duration = Duration::from_millis(1);
/// The most time that short waits may take in a row, since a program may also tick that fast.
const SHORT_WAITS: Duration = Duration::from_millis(5);
/// The longest step of the clock while a peer outside the run may answer.
const OUTSIDE_STEP: Duration = Duration::from_millis(20);
/// So many stops are answered in a row, so that a tree that never ceases to make them cannot hold
/// up the caller.
const STOPS_IN_A_ROW: usize = 64;

/// How other threads reach the tracer's.
pub struct Signals {
    pub alarm: Alarm,
    woken: AtomicBool,
}

impl Wake for Signals {
    fn wake(self: Arc<Self>) {
        if !self.woken.swap(true, SeqCst) {
            self.alarm.set(Some(Duration::ZERO));
        }
    }
}

/// The work that the trees have done since they were last at rest or the clock last crept.
struct Work {
    measured: Instant,
    processor_time: Duration,
    done: Duration,
}

pub struct Tracer {
    tracees: Tracees,
    signals: Arc<Signals>,
    enlisted: Vec<Enlisted>,
    work: Option<Work>,
    /// While the clock follows the real one between jobs: when it was last moved.
    following: Option<Instant>,
}

impl Tracer {
    /// Makes a tracer for the calling thread.
    pub(super) fn new(page: Arc<Page>) -> Result<Self, Unavailable> {
        if proc::Probe::open(sys::current_thread()).is_none() {
            return Err(sys::refused("/proc/PID/task/TID/syscall"));
        }
        let signals = Arc::new(Signals {
            alarm: Alarm::new()?,
            woken: AtomicBool::new(false),
        });
        Ok(Self {
            tracees: Tracees::new(page)?,
            signals,
            enlisted: Vec::new(),
            work: None,
            following: None,
        })
    }

    pub(super) fn signals(&self) -> Arc<Signals> {
        self.signals.clone()
    }

    /// Answers stops until `job` gives something. Whoever makes it do so must then set off the
    /// alarm.
    pub(super) fn idle_until<T>(&mut self, mut job: impl FnMut() -> Option<T>) -> T {
        let end = self.tracees.page.elapsed() + SHORT_WAITS;
        loop {
            let short = self.short_deadline(end);
            let following = self.following.map(|_| REAL_STEP);
            let began = Instant::now();
            self.signals
                .alarm
                .set(short.map(|_| SHORT_WAIT).or(following));
            if let Some(job) = job() {
                return job;
            }
            self.answer_stop(true);
            if let Some(deadline) = short.filter(|_| began.elapsed() >= SHORT_WAIT) {
                self.tracees.page.move_to(deadline);
            }
            if let Some(last) = &mut self.following {
                let passed = std::mem::replace(last, Instant::now()).elapsed();
                self.tracees
                    .page
                    .move_to(self.tracees.page.elapsed() + passed);
            }
            self.tracees.fire();
        }
    }

    pub fn spawn(&mut self, command: Command) -> Result<Tree, SpawnError> {
        self.signals.alarm.set(None);
        Ok(self.tracees.add_root(spawn::spawn(command)?))
    }

    pub fn kill(&mut self, tree: Tree) {
        let Some(root) = self.tracees.roots.get_mut(tree.0) else {
            return;
        };
        root.is_killed = true;
        self.signal_all(tree, libc::SIGKILL);
        loop {
            // A child that was being forked shows itself only by its first stop.
            self.answer_stops();
            if !self.is_alive(tree) {
                break;
            }
            self.answer_stop(true);
        }
        self.tracees.exited.retain(|&exited| exited != tree);
    }

    pub(super) fn kill_all(&mut self) {
        (0..self.tracees.roots.len()).for_each(|index| self.kill(Tree(index)));
    }

    pub fn signal(&mut self, tree: Tree, signal: i32) {
        if let Some(root) = self
            .tracees
            .roots
            .get(tree.0)
            .filter(|root| root.status.is_none())
        {
            sys::kill(root.pid, signal);
        }
    }

    pub fn signal_all(&mut self, tree: Tree, signal: i32) {
        // A process keeps its id until its tracer has taken its death, so no other can be hit.
        let processes = self.tracees.processes.iter();
        for (&pid, _) in processes.filter(|(_, process)| process.tree == tree) {
            sys::kill(pid, signal);
        }
    }

    pub fn is_alive(&mut self, tree: Tree) -> bool {
        let mut processes = self.tracees.processes.values();
        processes.any(|process| process.tree == tree)
    }

    pub fn exit_status(&mut self, tree: Tree) -> Option<ExitStatus> {
        self.tracees.roots.get(tree.0)?.status
    }

    pub fn advance_to(&mut self, time: Duration, slack: Duration, limit: Duration) -> Outcome {
        self.advance(time, slack, limit, None)
    }

    /// `short_waits_end` is the time until which the caller will end short waits.
    fn advance(
        &mut self,
        time: Duration,
        slack: Duration,
        limit: Duration,
        short_waits_end: Option<Duration>,
    ) -> Outcome {
        let time = time.min(END_OF_TIME);
        let began = Instant::now();
        loop {
            let outcome = self.settle(began, limit, short_waits_end);
            let now = self.tracees.page.elapsed();
            if now >= time || !matches!(outcome, Outcome::Rest | Outcome::Outside(_)) {
                return outcome;
            }
            let deadline = self.next_deadline().unwrap_or(time);
            if outcome == Outcome::Rest {
                self.jump_to(deadline.saturating_add(slack).min(time));
            } else {
                self.real_step(deadline, time);
            }
            if began.elapsed() >= limit {
                return Outcome::Busy;
            }
        }
    }

    pub fn run_until_idle(&mut self, limit: Duration) -> Outcome {
        let end = self.tracees.page.elapsed() + SHORT_WAITS;
        let mut outcome = self.advance(Duration::ZERO, Duration::ZERO, limit, Some(end));
        while matches!(outcome, Outcome::Rest | Outcome::Outside(_))
            && let Some(deadline) = self.short_deadline(end)
        {
            if outcome == Outcome::Rest {
                self.jump_to(deadline);
            }
            outcome = self.advance(deadline, Duration::ZERO, limit, Some(end));
        }
        outcome
    }

    pub fn step(&mut self, until: Duration, slack: Duration, limit: Duration) -> Outcome {
        let outcome = self.run_until_idle(limit);
        let until = until.min(END_OF_TIME);
        let deadline = self.next_deadline().unwrap_or(until);
        match outcome {
            Outcome::Rest => self.jump_to(deadline.saturating_add(slack).min(until)),
            Outcome::Outside(_) => {
                let now = self.tracees.page.elapsed();
                let paused = Instant::now();
                self.pause(deadline.min(until).saturating_sub(now).min(OUTSIDE_STEP));
                self.jump_to((now + paused.elapsed()).min(until));
            }
            _ => {}
        }
        outcome
    }

    /// The next deadline, if it is that of a short wait and comes by `end`.
    fn short_deadline(&mut self, end: Duration) -> Option<Duration> {
        let soon = end.min(self.tracees.page.elapsed() + SHORT_WAIT);
        self.next_deadline().filter(|&deadline| deadline <= soon)
    }

    pub fn run_on(&mut self, slack: Duration) -> Outcome {
        loop {
            let outcome = self.settle(Instant::now(), Duration::MAX, None);
            match (&outcome, self.next_deadline()) {
                (Outcome::Rest, Some(deadline)) => self.jump_to(deadline.saturating_add(slack)),
                (Outcome::Rest | Outcome::Outside(_), deadline) => {
                    self.real_step(deadline.unwrap_or(END_OF_TIME), END_OF_TIME);
                    return outcome;
                }
                _ => return outcome,
            }
        }
    }

    /// Waits a little, at most until `deadline`, and moves the clock as far, but not past `end`.
    fn real_step(&mut self, deadline: Duration, end: Duration) {
        let now = self.tracees.page.elapsed();
        let paused = Instant::now();
        self.pause(deadline.min(end).saturating_sub(now).min(REAL_STEP));
        self.jump_to((now + paused.elapsed()).min(end));
    }

    /// Lets the trees run until nothing does, or there is something else to report.
    fn settle(
        &mut self,
        began: Instant,
        limit: Duration,
        short_waits_end: Option<Duration>,
    ) -> Outcome {
        let mut pause = SHORTEST_PAUSE;
        loop {
            self.answer_stops();
            let short = short_waits_end.and_then(|end| self.short_deadline(end));
            let rest = rest::look(&mut self.tracees, &mut self.enlisted, short.is_some());
            let is_stirred = rest.is_some() && self.answer_stops();
            // An enlisted thread wakes the caller before it blocks, so the flag is read after the
            // look.
            if self.signals.woken.swap(false, SeqCst) {
                return Outcome::Woken;
            }
            if let Some(tree) = self.tracees.exited.pop_front() {
                return Outcome::Exited(tree);
            }
            if let Some(outcome) = rest.filter(|_| !is_stirred) {
                self.work = None;
                return outcome;
            }
            self.creep();
            if began.elapsed() >= limit {
                return Outcome::Busy;
            }
            let has_stopped = is_stirred || self.pause(pause);
            pause = if has_stopped {
                SHORTEST_PAUSE
            } else {
                (pause * 3 / 2).min(LONGEST_PAUSE)
            };
        }
    }

    /// Moves the clock a little for a long computation, and never faster than the real one.
    fn creep(&mut self) {
        let measured = Instant::now();
        if self
            .work
            .as_ref()
            .is_some_and(|work| measured - work.measured < CREEP)
        {
            return;
        }
        let processor_time = rest::processor_time(&self.tracees);
        let earlier = self.work.take();
        let mut done = earlier.map_or(Duration::ZERO, |work| {
            work.done + processor_time.saturating_sub(work.processor_time)
        });
        if done >= WORK_PER_CREEP {
            done = Duration::ZERO;
            self.jump_to(self.tracees.page.elapsed() + CREEP);
        }
        self.work = Some(Work {
            measured,
            processor_time,
            done,
        });
    }

    /// Waits for a stop and answers it, unless `limit` passes or the waker is woken first. Tells
    /// whether one came.
    fn pause(&mut self, limit: Duration) -> bool {
        self.signals.alarm.set(Some(limit));
        !self.signals.woken.load(SeqCst) && self.answer_stop(true)
    }

    fn answer_stop(&mut self, block: bool) -> bool {
        sys::next_event(block)
            .map(|(tid, status)| self.tracees.handle(tid, status))
            .is_some()
    }

    /// Answers the stops that are waiting, and fires what is due. Tells whether there was anything.
    fn answer_stops(&mut self) -> bool {
        let answered = (0..STOPS_IN_A_ROW)
            .take_while(|_| self.answer_stop(false))
            .count();
        self.tracees.fire() || answered > 0
    }

    pub fn jump_to(&mut self, time: Duration) {
        self.tracees.page.move_to(time);
        self.tracees.fire();
    }

    pub fn set_time_of_day_back(&mut self, lag: Duration) {
        self.tracees.page.set_lag(lag);
    }

    pub fn next_deadline(&mut self) -> Option<Duration> {
        self.tracees.next_deadline()
    }

    pub fn follow_real_time(&mut self, follow: bool) {
        self.following = follow.then(Instant::now);
    }

    pub fn declare_port(&mut self, port: u16) {
        self.tracees.sockets.declared_ports.insert(port);
    }

    pub fn isolate_network(&mut self, is_unreachable: fn(IpAddr) -> bool) {
        self.tracees.sockets.ports = Some(Ports::new(is_unreachable));
    }

    pub fn listener(&mut self, port: u16) -> Option<SocketAddr> {
        self.tracees.sockets.listener(port)
    }

    pub fn pass(&mut self, duration: Duration) {
        self.jump_to(self.tracees.page.elapsed() + duration);
    }

    pub fn enlist(&mut self, thread: ThreadId) {
        self.enlisted.extend(Enlisted::new(thread));
    }

    pub fn await_input(&mut self) {
        self.tracees.awaits_input = true;
    }

    pub fn set_patience(&mut self, patience: Patience) {
        self.tracees.sockets.outside.patience = patience;
    }

    pub fn caveats(&mut self) -> Vec<Caveat> {
        self.tracees.caveats.clone()
    }

    pub fn is_untraced_client(&mut self, client: SocketAddr, server: SocketAddr) -> bool {
        let Some(inode) = self.tracees.sockets.client(client, server) else {
            return false;
        };
        let is_traced = self
            .tracees
            .representatives()
            .into_iter()
            .flat_map(proc::sockets)
            .any(|own| own == inode);
        // A traced client may have closed the socket during the search.
        !is_traced && self.tracees.sockets.client(client, server) == Some(inode)
    }
}
