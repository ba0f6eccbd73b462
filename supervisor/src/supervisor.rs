//! The caller's side of a supervisor. Each method runs on the tracer's thread, and returns when it
//! is done there.

use std::{
    net::{IpAddr, SocketAddr},
    process::{Command, ExitStatus},
    task::Waker,
    time::Duration,
};

use crate::{
    Caveat, Clock, Outcome, Patience, SpawnError, Tree, Unavailable,
    platform::{Jobs, ThreadId, TracerThread},
};

/// Runs commands on a virtual clock, and knows when they are at rest. Dropping it kills them all.
///
/// The [crate's documentation](crate) has the contract.
pub struct Supervisor {
    tracer: TracerThread,
}

impl Supervisor {
    /// Makes a supervisor that moves `clock`. A clock may pass from one supervisor to the next, but
    /// has one at a time.
    pub fn new(clock: &Clock) -> Result<Self, Unavailable> {
        Ok(Self {
            tracer: TracerThread::start(clock.page.clone())?,
        })
    }

    /// Tells whether commands can be traced here, by tracing a shell that does nothing.
    pub fn probe() -> Result<(), Unavailable> {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", ":"]);
        match Self::new(&Clock::starting_at(std::time::UNIX_EPOCH)?)?.spawn(shell) {
            Ok(_) => Ok(()),
            Err(SpawnError::Unavailable(why)) => Err(why),
            Err(SpawnError::Command(cause)) => Err(Unavailable::Refused {
                what: "/bin/sh",
                cause,
            }),
        }
    }

    /// Starts a command, beside any that already run.
    ///
    /// For its output, give it the writing end of [`std::io::pipe`] and read the other end on a
    /// thread. `Stdio::piped` is of no use, since no `Child` is returned.
    pub fn spawn(&mut self, command: Command) -> Result<Tree, SpawnError> {
        self.tracer.call(move |tracer| tracer.spawn(command))
    }

    /// Kills every process of a tree, and returns when all are dead.
    pub fn kill(&mut self, tree: Tree) {
        self.tracer.call(move |tracer| tracer.kill(tree));
    }

    /// Sends a signal to a tree's command, unless that has ended.
    pub fn signal(&mut self, tree: Tree, signal: i32) {
        self.tracer.call(move |tracer| tracer.signal(tree, signal));
    }

    /// Sends a signal to every process of a tree.
    pub fn signal_all(&mut self, tree: Tree, signal: i32) {
        self.tracer
            .call(move |tracer| tracer.signal_all(tree, signal));
    }

    /// Whether any process of a tree is left. Its command may have ended.
    pub fn is_alive(&mut self, tree: Tree) -> bool {
        self.tracer.call(move |tracer| tracer.is_alive(tree))
    }

    /// How a tree's command ended, if it has.
    pub fn exit_status(&mut self, tree: Tree) -> Option<ExitStatus> {
        self.tracer.call(move |tracer| tracer.exit_status(tree))
    }

    /// A waker with which any thread makes the current or the next
    /// [`run_until_rest`](Self::run_until_rest) or [`advance_to`](Self::advance_to) return
    /// [`Outcome::Woken`].
    pub fn waker(&self) -> Waker {
        self.tracer.waker()
    }

    /// Lets the trees run until nothing does, for at most `limit` of real time.
    pub fn run_until_rest(&mut self, limit: Duration) -> Outcome {
        self.advance_to(Duration::ZERO, Duration::ZERO, limit)
    }

    /// Like [`run_until_rest`](Self::run_until_rest), but also lets waits of a millisecond or less
    /// end, for up to 5 ms in all. Runtimes make those in the middle of their work.
    pub fn run_until_idle(&mut self, limit: Duration) -> Outcome {
        self.tracer.call(move |tracer| tracer.run_until_idle(limit))
    }

    /// [Runs until idle](Self::run_until_idle), and returns what that found. Then it moves the clock
    /// once, no further than `until`: at rest to `slack` after the next deadline, and while a peer
    /// outside the run may answer, a little at the real one's speed.
    pub fn step(&mut self, until: Duration, slack: Duration, limit: Duration) -> Outcome {
        self.tracer
            .call(move |tracer| tracer.step(until, slack, limit))
    }

    /// Moves the clock from deadline to deadline, each time at rest, until it shows `time` and
    /// nothing runs. Takes at most `limit` of real time.
    ///
    /// A timer fires up to `slack` late, together with those that are due by then, but never later
    /// than `time`. While a peer outside the run may answer, the clock goes at the real one's
    /// speed. [`Outcome::Rest`] and [`Outcome::Outside`] mean that `time` has come.
    pub fn advance_to(&mut self, time: Duration, slack: Duration, limit: Duration) -> Outcome {
        self.tracer
            .call(move |tracer| tracer.advance_to(time, slack, limit))
    }

    /// Moves the clock from deadline to deadline with no end, as [`advance_to`](Self::advance_to)
    /// does, until there is something to report.
    ///
    /// [`Outcome::Outside`], and [`Outcome::Rest`] where no timer is set, mean that a little real
    /// time has passed, and the clock with it.
    pub fn run_on(&mut self, slack: Duration) -> Outcome {
        self.tracer.call(move |tracer| tracer.run_on(slack))
    }

    /// Sets the clock to `time` at once, whatever the trees are doing or waiting for. The clock
    /// never goes back.
    pub fn jump_to(&mut self, time: Duration) {
        self.tracer.call(move |tracer| tracer.jump_to(time));
    }

    /// Makes the trees' time of day lag behind the clock's by so much, in place of any earlier lag.
    /// Their monotonic clocks, and the timers that are set, are not affected.
    pub fn set_time_of_day_back(&mut self, lag: Duration) {
        self.tracer
            .call(move |tracer| tracer.set_time_of_day_back(lag));
    }

    /// The earliest time at which a wait ends or a timer fires.
    pub fn next_deadline(&mut self) -> Option<Duration> {
        self.tracer.call(|tracer| tracer.next_deadline())
    }

    /// Lets the clock go at the real one's speed while `work` runs. For work that blocks on a tree,
    /// such as a call to its webhook: a runtime may need a little time to pass before it answers.
    pub fn on_real_time<T>(&mut self, work: impl FnOnce() -> T) -> T {
        self.tracer.call(|tracer| tracer.follow_real_time(true));
        let result = work();
        self.tracer.call(|tracer| tracer.follow_real_time(false));
        result
    }

    /// Makes a loopback TCP port part of the run, for connections made from now on.
    /// [Enlist](Self::enlist) the thread that serves it.
    pub fn declare_port(&mut self, port: u16) {
        self.tracer.call(move |tracer| tracer.declare_port(port));
    }

    /// Gives the trees TCP ports of their own, so that they collide with no other program's.
    ///
    /// A tree that binds a fixed port gets a free one on loopback, which its own connections to the
    /// fixed port reach and [`Remote::listener`] tells. Connections and datagrams to an address for
    /// which `is_unreachable` holds are refused.
    pub fn isolate_network(&mut self, is_unreachable: fn(IpAddr) -> bool) {
        self.tracer
            .call(move |tracer| tracer.isolate_network(is_unreachable));
    }

    /// A handle for the threads that call into the trees.
    pub fn remote(&self) -> Remote {
        Remote(self.tracer.jobs())
    }

    /// Makes rest wait for a thread of this process, until that thread ends.
    ///
    /// The thread is at rest only while it waits for a descriptor: in `epoll`, `poll`, `select`,
    /// `accept` or a read. A single-threaded Tokio runtime with I/O enabled waits so. A lock, a
    /// channel or a sleep is not rest, because it may end without the trees or the caller doing
    /// anything.
    pub fn enlist(&mut self, thread: OwnThread) {
        self.tracer.call(move |tracer| tracer.enlist(thread.0));
    }

    /// Takes whoever writes a command's standard input for a peer outside the run, while a thread
    /// is blocked in reading it.
    pub fn await_input(&mut self) {
        self.tracer.call(|tracer| tracer.await_input());
    }

    /// Sets how long peers outside the run are waited for.
    pub fn set_patience(&mut self, patience: Patience) {
        self.tracer
            .call(move |tracer| tracer.set_patience(patience));
    }

    /// The reasons found so far to doubt that everything is on virtual time.
    pub fn caveats(&mut self) -> Vec<Caveat> {
        self.tracer.call(|tracer| tracer.caveats())
    }

    /// Whether the open TCP connection from `client` to `server` was made by a process that is not
    /// traced. On a port that only the command was told of, that shows that it has handed its work
    /// to a daemon of any kind.
    pub fn is_untraced_client(&mut self, client: SocketAddr, server: SocketAddr) -> bool {
        self.tracer
            .call(move |tracer| tracer.is_untraced_client(client, server))
    }
}

/// What any thread may ask of a [`Supervisor`]. A call waits while the supervisor's own caller is
/// in one, and does nothing once the supervisor is dropped.
#[derive(Clone)]
pub struct Remote(Jobs);

impl Remote {
    /// Where the trees listen in place of a fixed port, if their network is
    /// [isolated](Supervisor::isolate_network).
    pub fn listener(&self, port: u16) -> Option<SocketAddr> {
        self.0.call(move |tracer| tracer.listener(port))?
    }

    /// Moves the clock on at once.
    pub fn pass(&self, duration: Duration) {
        self.0.call(move |tracer| tracer.pass(duration));
    }
}

/// A thread of this process, to be [enlisted](Supervisor::enlist).
#[derive(Clone, Copy, Debug)]
pub struct OwnThread(ThreadId);

impl OwnThread {
    /// The calling thread.
    pub fn current() -> Self {
        Self(ThreadId::current())
    }
}
