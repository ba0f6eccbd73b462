//! The traced threads and processes, and the answer to each of their stops.

use std::{
    collections::{BTreeMap, BTreeSet, VecDeque},
    os::unix::process::ExitStatusExt,
    path::PathBuf,
    process::ExitStatus,
    sync::Arc,
    time::Duration,
};

use libc::c_int;

use super::{
    arch::Registers,
    outside::Direction,
    page::{END_OF_TIME, Page},
    proc::{self, Fields, Probe},
    sockets::Sockets,
    sys::{self, Call, Pid, failure},
    timerfd::Timerfds,
    timers::Timers,
    vdso::Installation,
    waits::{self, Wait},
};
use crate::{Caveat, Tree, Unavailable};

const EINTR: i64 = failure(libc::EINTR);
/// The kernel's own results for a call that was interrupted, which say when it restarts.
const RESTART_IF_ASKED: i64 = -512;
const RESTART_ALWAYS: i64 = -513;
const RESTART_UNLESS_HANDLED: i64 = -514;
const RESTART_FROM_SAVED_STATE: i64 = -516;

/// So many threads have their files in `/proc` kept open. More would use up this process's
/// descriptors.
const OPEN_PROBES: usize = 40;

/// A command that was started.
pub struct Root {
    pub pid: Pid,
    pub status: Option<ExitStatus>,
    pub is_killed: bool,
    /// What its standard output and error are, which somebody outside the trees reads.
    pub outputs: Vec<PathBuf>,
    /// What its standard input is, which somebody outside the trees writes.
    pub input: Option<PathBuf>,
}

pub struct Process {
    pub tree: Tree,
    timers: Timers,
}

#[derive(Default)]
pub struct Thread {
    pub pid: Pid,
    pub probe: Probe,
    /// Whether it is in a group stop, or waits for the child of a `vfork`. Neither shows as sleep.
    pub is_suspended: bool,
    task: Task,
    stops_at_calls: bool,
    /// Whether it was interrupted only to be resumed in another way.
    is_nudged: bool,
    interrupted: Option<Interrupted>,
}

/// What is to be done when a thread leaves its system call.
#[derive(Default)]
enum Task {
    #[default]
    Nothing,
    BeginInstallation,
    Install(Box<Installation>),
    Note(Call),
    Wait {
        call: Call,
        wait: Wait,
        is_expired: bool,
    },
}

/// A wait that a signal broke off. If the kernel restarts it, it keeps its deadline.
struct Interrupted {
    call: Call,
    deadline: Duration,
    restarts: bool,
}

pub struct Tracees {
    pub page: Arc<Page>,
    pub roots: Vec<Root>,
    pub processes: BTreeMap<Pid, Process>,
    pub threads: BTreeMap<Pid, Thread>,
    pub sockets: Sockets,
    pub caveats: Vec<Caveat>,
    /// Trees whose command has ended, and of which the caller has not been told.
    pub exited: VecDeque<Tree>,
    /// The threads that are likeliest to be running: those that were resumed, and not seen blocked
    /// since.
    pub active: BTreeSet<Pid>,
    /// Whether a read of a command's standard input is a wait for the outside.
    pub awaits_input: bool,
    timerfds: Timerfds,
    /// The tree of the process that died last. A new process whose parent is gone belongs to it.
    last_bereaved: Tree,
}

impl Tracees {
    pub fn new(page: Arc<Page>) -> Result<Self, Unavailable> {
        Ok(Self {
            page,
            roots: Vec::new(),
            processes: BTreeMap::new(),
            threads: BTreeMap::new(),
            sockets: Sockets::new()?,
            caveats: Vec::new(),
            exited: VecDeque::new(),
            active: BTreeSet::new(),
            awaits_input: false,
            timerfds: Timerfds::default(),
            last_bereaved: Tree(0),
        })
    }

    /// Takes on a command that is stopped in its first `exec`.
    pub fn add_root(&mut self, pid: Pid) -> Tree {
        let tree = Tree(self.roots.len());
        let outputs = [1, 2]
            .into_iter()
            .filter_map(|fd| proc::target(pid, fd))
            .collect();
        self.roots.push(Root {
            pid,
            status: None,
            is_killed: false,
            outputs,
            input: proc::target(pid, 0),
        });
        self.processes.insert(
            pid,
            Process {
                tree,
                timers: Timers::default(),
            },
        );
        self.on_exec(pid);
        self.resume(pid, 0);
        tree
    }

    /// Answers a stop or a death.
    pub fn handle(&mut self, tid: Pid, status: c_int) {
        if !libc::WIFSTOPPED(status) {
            return self.on_death(tid, status);
        }
        self.adopt(tid, None);
        self.active.insert(tid);
        let event = status >> 16;
        let signal = libc::WSTOPSIG(status);
        let is_group_stop = event == libc::PTRACE_EVENT_STOP && signal != libc::SIGTRAP;
        if let Some(thread) = self.threads.get_mut(&tid) {
            thread.is_suspended = is_group_stop || event == libc::PTRACE_EVENT_VFORK;
        }
        let mut delivered = 0;
        match event {
            _ if is_group_stop => return sys::listen(tid),
            libc::PTRACE_EVENT_SECCOMP => drop(self.on_call(tid, true)),
            libc::PTRACE_EVENT_EXEC => self.on_exec(tid),
            libc::PTRACE_EVENT_FORK | libc::PTRACE_EVENT_VFORK | libc::PTRACE_EVENT_CLONE => {
                if let Some(child) = sys::event_subject(tid) {
                    self.adopt(child, self.threads.get(&tid).map(|parent| parent.pid));
                }
            }
            libc::PTRACE_EVENT_STOP => drop(self.on_interruption(tid, None)),
            _ if signal == libc::SIGTRAP | 0x80 => match sys::is_entering(tid) {
                Ok(true) => drop(self.on_call(tid, false)),
                _ => drop(self.on_return(tid)),
            },
            _ => {
                self.on_interruption(tid, Some(signal));
                delivered = signal;
            }
        }
        self.watch_calls(Some(tid));
        self.resume(tid, delivered);
    }

    fn resume(&mut self, tid: Pid, signal: c_int) {
        let Some(thread) = self.threads.get_mut(&tid) else {
            return sys::resume(tid, false, signal);
        };
        thread.stops_at_calls =
            self.sockets.needs_every_call() || !matches!(thread.task, Task::Nothing);
        sys::resume(tid, thread.stops_at_calls, signal);
    }

    /// If every call must be seen, stops the threads that would run past theirs. `stopped` is about
    /// to be resumed.
    pub fn watch_calls(&mut self, stopped: Option<Pid>) {
        if self.sockets.needs_every_call() {
            for (&tid, thread) in &mut self.threads {
                if Some(tid) != stopped && !std::mem::replace(&mut thread.stops_at_calls, true) {
                    thread.is_nudged = true;
                    sys::interrupt(tid);
                }
            }
        }
    }

    /// Takes on a thread that is new. Its own first stop and its parent's event come in either
    /// order.
    fn adopt(&mut self, tid: Pid, parent: Option<Pid>) -> Option<()> {
        if self.threads.contains_key(&tid) {
            return None;
        }
        // By the time of the parent's event, the child may have come and gone.
        let status = Fields::status(tid)
            .filter(|status| status.number("TracerPid") == Some(sys::current_thread()))?;
        let pid = status.number("Tgid")?;
        let parent = parent
            .or(status.number("PPid"))
            .and_then(|parent| self.processes.get(&parent));
        let tree = parent.map_or(self.last_bereaved, |parent| parent.tree);
        let tree = self
            .processes
            .entry(pid)
            .or_insert_with(|| Process {
                tree,
                timers: Timers::default(),
            })
            .tree;
        if self.roots[tree.0].is_killed {
            sys::kill(pid, libc::SIGKILL);
        }
        // Its first stop is still to be answered, so it needs no nudge.
        self.add_thread(
            tid,
            Thread {
                pid,
                stops_at_calls: true,
                ..Thread::default()
            },
        );
        Some(())
    }

    fn add_thread(&mut self, tid: Pid, thread: Thread) {
        let probe = (self.threads.len() < OPEN_PROBES)
            .then(|| Probe::open(tid))
            .flatten();
        self.threads.insert(
            tid,
            Thread {
                probe: probe.unwrap_or(Probe::new(tid)),
                ..thread
            },
        );
    }

    fn on_death(&mut self, tid: Pid, status: c_int) {
        self.threads.remove(&tid);
        self.active.remove(&tid);
        // The leader's death is reported after all other threads'.
        let Some(Process { tree, .. }) = self.processes.remove(&tid) else {
            return;
        };
        self.last_bereaved = tree;
        self.sockets.may_have_closed = true;
        let root = &mut self.roots[tree.0];
        if root.pid == tid && root.status.is_none() {
            root.status = Some(ExitStatus::from_raw(status));
            self.exited.push_back(tree);
        }
    }

    /// Whichever thread called `exec` now has the leader's id. Its former id gets no report of
    /// death.
    fn on_exec(&mut self, pid: Pid) {
        if let Some(former) = sys::event_subject(pid) {
            self.threads.remove(&former);
        }
        self.add_thread(
            pid,
            Thread {
                pid,
                task: Task::BeginInstallation,
                ..Thread::default()
            },
        );
        self.sockets.may_have_closed = true;
        if let Some(process) = self.processes.get_mut(&pid) {
            process.timers.on_exec();
        }
    }

    /// A thread is entering a call. One that the filter chooses may stop twice, and the filter's
    /// stop counts.
    fn on_call(&mut self, tid: Pid, by_filter: bool) -> Option<()> {
        let mut registers = Registers::of(tid).filter(Registers::is_native)?;
        let call = registers.call();
        let thread = self
            .threads
            .get_mut(&tid)
            .filter(|thread| matches!(thread.task, Task::Nothing))?;
        if !by_filter && Direction::of(&call).is_none() {
            self.sockets.note_closing(&call);
            return None;
        }
        let page = &*self.page;
        let pid = thread.pid;
        let interrupted = thread
            .interrupted
            .take()
            .filter(|earlier| earlier.restarts && earlier.call == call);
        let mut caveats = Vec::new();
        let answer = waits::read_clock(tid, &call, page)
            .or_else(|| {
                self.processes
                    .get_mut(&pid)?
                    .timers
                    .answer(tid, &call, page)
            })
            .or_else(|| {
                self.timerfds
                    .answer(pid, tid, &call, page)?
                    .map_err(|caveat| caveats.push(caveat))
                    .ok()
            })
            .or_else(|| self.sockets.answer(tid, &call))
            .or_else(|| self.sockets.redirect(pid, tid, &call));
        if let Some(result) = answer {
            registers.finish(result);
            registers.store(tid);
            return None;
        }
        let is_noted = self.sockets.enter(pid, tid, &call, &mut caveats)
            || call.number == libc::SYS_timer_create;
        if let Some(mut wait) =
            waits::wait(tid, &call, page).or_else(|| self.sockets.wait(tid, &call, page))
        {
            wait.deadline = interrupted.map_or(wait.deadline, |earlier| earlier.deadline);
            registers.set_call(&wait.endless);
            registers.store(tid);
            thread.task = Task::Wait {
                call,
                wait,
                is_expired: false,
            };
        } else if is_noted {
            thread.task = Task::Note(call);
        } else if by_filter && is_unreadable(tid, &registers) {
            caveats.push(Caveat::Unreadable(proc::program(tid)));
        }
        caveats.into_iter().for_each(|caveat| self.doubt(caveat));
        None
    }

    fn on_return(&mut self, tid: Pid) -> Option<()> {
        let thread = self.threads.get_mut(&tid)?;
        let task = std::mem::take(&mut thread.task);
        let is_nudged = std::mem::take(&mut thread.is_nudged);
        if matches!(task, Task::Nothing) && !is_nudged {
            return None;
        }
        let pid = thread.pid;
        let mut registers = Registers::of(tid)?;
        let result = registers.result();
        match task {
            Task::Nothing => {}
            Task::BeginInstallation if !registers.is_native() => {
                self.doubt(Caveat::ForeignProgram(proc::program(tid)))
            }
            Task::BeginInstallation if is_unreadable(tid, &registers) => {
                self.doubt(Caveat::Unreadable(proc::program(tid)));
            }
            Task::BeginInstallation => {
                let path = super::namespaces::clock_path(tid, &self.page);
                thread.install(Installation::begin(tid, registers, &path))
            }
            Task::Install(installation) => thread.install(installation.proceed(tid, result)),
            Task::Note(call) if call.number == libc::SYS_timer_create && result == 0 => {
                self.processes.get_mut(&pid)?.timers.created(tid, &call);
            }
            Task::Note(call) => drop(self.sockets.leave(pid, tid, &call, result)),
            Task::Wait { call, wait, .. } => {
                thread.interrupted =
                    end_wait(tid, &mut registers, &call, &wait, self.page.elapsed());
                self.sockets.leave(pid, tid, &call, result);
            }
        }
        if let Some(ports) = &mut self.sockets.ports {
            ports.leave(tid);
        }
        if is_nudged {
            self.on_interruption(tid, None);
        }
        None
    }

    /// A thread has stopped for a signal, or because it was interrupted. Unless a handler is to
    /// run, its call goes on.
    fn on_interruption(&mut self, tid: Pid, signal: Option<c_int>) -> Option<()> {
        let thread = self.threads.get_mut(&tid)?;
        thread.is_nudged &= signal.is_some();
        let mut registers = Registers::of(tid).filter(Registers::is_native)?;
        if registers.result() == EINTR && waits::never_restarts(&registers.call()) {
            registers.set_result(RESTART_UNLESS_HANDLED);
            registers.store(tid);
            thread
                .interrupted
                .iter_mut()
                .for_each(|wait| wait.restarts = true);
        }
        let is_handled =
            |signal| Fields::status(tid).is_some_and(|status| status.has_signal("SigCgt", signal));
        thread
            .interrupted
            .take_if(|_| signal.is_some_and(is_handled));
        None
    }

    fn doubt(&mut self, caveat: Caveat) {
        if !self.caveats.contains(&caveat) {
            self.caveats.push(caveat);
        }
    }

    /// One thread of each process through which its descriptors can be seen. A leader that has
    /// ended shows none.
    pub fn representatives(&self) -> Vec<Pid> {
        let mut by_process = BTreeMap::new();
        for (&tid, thread) in &self.threads {
            if tid != thread.pid || !by_process.contains_key(&tid) {
                by_process.insert(thread.pid, tid);
            }
        }
        by_process.into_values().collect()
    }

    pub fn next_deadline(&self) -> Option<Duration> {
        let waits = self
            .threads
            .values()
            .filter_map(|thread| match &thread.task {
                Task::Wait {
                    wait,
                    is_expired: false,
                    ..
                } => Some(wait.deadline),
                _ => None,
            });
        let timers = self
            .processes
            .values()
            .flat_map(|process| process.timers.deadlines());
        waits
            .chain(timers)
            .chain(self.timerfds.deadlines())
            .min()
            .filter(|&deadline| deadline < END_OF_TIME)
    }

    /// Ends the waits and fires the timers that are due. Tells whether there were any.
    pub fn fire(&mut self) -> bool {
        let now = self.page.elapsed();
        if self.next_deadline().is_none_or(|deadline| deadline > now) {
            return false;
        }
        for (&pid, process) in &mut self.processes {
            process.timers.fire(pid, now);
        }
        self.timerfds.fire(now, self.processes.keys().copied());
        for (&tid, thread) in &mut self.threads {
            if let Task::Wait {
                wait,
                is_expired: is_expired @ false,
                ..
            } = &mut thread.task
                && wait.deadline <= now
            {
                *is_expired = true;
                self.active.insert(tid);
                sys::interrupt(tid);
            }
        }
        true
    }
}

impl Thread {
    fn install(&mut self, installation: Option<Installation>) {
        self.task = installation.map_or(Task::Nothing, |installation| {
            Task::Install(Box::new(installation))
        });
    }
}

/// Whether a process has made itself undumpable, or is a program that may be run but not read.
fn is_unreadable(tid: Pid, registers: &Registers) -> bool {
    let read = sys::read_some(tid, registers.stack_pointer(), &mut [0]);
    read.is_err_and(|error| error.raw_os_error() == Some(libc::EPERM))
}

/// Puts back the arguments of a wait that has returned, and gives it the result that it would have
/// had.
fn end_wait(
    tid: Pid,
    registers: &mut Registers,
    call: &Call,
    wait: &Wait,
    now: Duration,
) -> Option<Interrupted> {
    let result = registers.result();
    let left = wait.deadline.saturating_sub(now);
    let was_interrupted =
        result == EINTR || (RESTART_FROM_SAVED_STATE..=RESTART_IF_ASKED).contains(&result);
    let by_signal = was_interrupted && !left.is_zero();
    registers.set_call(call);
    waits::write_remainder(tid, call, left, by_signal);
    if was_interrupted && !by_signal {
        waits::clear_sets(tid, call);
        registers.finish(wait.timeout_result);
    } else if by_signal
        && ![EINTR, RESTART_ALWAYS].contains(&result)
        && !waits::heeds_sa_restart(call)
    {
        // The endless form of a call may restart after a handler, or from state that has no
        // timeout.
        registers.set_result(RESTART_UNLESS_HANDLED);
    }
    registers.store(tid);
    by_signal.then_some(Interrupted {
        call: *call,
        deadline: wait.deadline,
        restarts: result != EINTR,
    })
}
