//! Tells whether the trees are at rest.
//!
//! One pass over the threads is not enough: one that was seen asleep may be woken by one that is
//! seen asleep later. So processor time is summed before and after. If it is the same, no thread
//! ran in between, and all were blocked at once. Connections are looked at before threads, so that
//! bytes that arrive meanwhile show as a woken reader.

use std::{os::unix::fs::FileTypeExt, time::Duration};

use libc::{
    O_RDONLY, O_WRONLY, SYS_accept, SYS_accept4, SYS_clone, SYS_clone3, SYS_epoll_pwait,
    SYS_epoll_pwait2, SYS_openat, SYS_ppoll, SYS_pselect6,
};

use super::{
    arch,
    connections::Traffic,
    outside::Direction,
    proc::{self, Activity, Probe},
    sys::{self, Call, Pid},
    tracees::{Thread, Tracees},
};
use crate::Outcome;

/// A thread of this process.
#[derive(Clone, Copy, Debug)]
pub struct ThreadId(Pid);

impl ThreadId {
    pub fn current() -> Self {
        Self(sys::current_thread())
    }
}

/// A thread of this process that rest waits for.
pub struct Enlisted {
    tid: Pid,
    probe: Probe,
}

impl Enlisted {
    /// Fails if the thread has ended.
    pub fn new(ThreadId(tid): ThreadId) -> Option<Self> {
        Some(Self {
            tid,
            probe: Probe::open(tid)?,
        })
    }
}

/// Gives [`Outcome::Rest`] or [`Outcome::Outside`] if nothing runs. That holds only if no stop is
/// waiting afterwards.
///
/// Connections are the dearest part, as an operator has one for each watch. They are left out if
/// the caller only wants to end a short wait, and will look again before it reports rest.
pub fn look(
    tracees: &mut Tracees,
    enlisted: &mut Vec<Enlisted>,
    is_short_wait: bool,
) -> Option<Outcome> {
    // What is likeliest to be running comes first, to spare the full look.
    while let Some(&tid) = tracees.active.last() {
        if let Some(thread) = tracees.threads.get(&tid) {
            thread_rest(tracees, tid, thread)?;
        }
        tracees.active.remove(&tid);
    }
    own_threads_rest(enlisted).then_some(())?;
    if tracees.sockets.is_stale() {
        // Updating is dear, and must not miss a socket that a thread is still connecting or
        // closing.
        threads_rest(tracees)?;
        let threads = tracees.representatives();
        tracees.sockets.update(threads.into_iter());
        tracees.watch_calls(None);
    }

    let own_time = |enlisted: &[Enlisted]| {
        enlisted
            .iter()
            .map(|own| sys::thread_time(own.tid))
            .sum::<Duration>()
    };
    let before = processor_time(tracees) + own_time(enlisted);
    let connecting = match (!is_short_wait).then(|| tracees.sockets.traffic(before)) {
        Some(Traffic::InFlight) => return None,
        Some(Traffic::Connecting(ends)) => Some(ends.remote.to_string()),
        Some(Traffic::Still) | None => None,
    };
    own_threads_rest(enlisted).then_some(())?;
    let pipe = threads_rest(tracees)?;
    let awaited = connecting.or(pipe).or_else(|| tracees.sockets.awaited());
    let after = processor_time(tracees) + own_time(enlisted);
    (before == after).then(|| awaited.map_or(Outcome::Rest, Outcome::Outside))
}

pub fn processor_time(tracees: &Tracees) -> Duration {
    tracees
        .processes
        .keys()
        .map(|&pid| sys::process_time(pid))
        .sum()
}

fn own_threads_rest(enlisted: &mut Vec<Enlisted>) -> bool {
    let mut all_wait = true;
    enlisted.retain(|own| {
        match own.probe.activity() {
            Activity::Unknown => return false,
            Activity::Running => all_wait = false,
            Activity::Blocked(call) => {
                let is_reading = Direction::of(&call) == Some(Direction::Receive);
                all_wait &=
                    (is_reading || waits_for_descriptor(&call)) && own.probe.state() == Some(b'S');
            }
        }
        true
    });
    all_wait
}

/// Nothing if a thread has work. Otherwise, a pipe to the outside on which one waits, if there is
/// one.
fn threads_rest(tracees: &mut Tracees) -> Option<Option<String>> {
    let mut awaited = None;
    for (&tid, thread) in &tracees.threads {
        let Some(pipe) = thread_rest(tracees, tid, thread) else {
            tracees.active.insert(tid);
            return None;
        };
        awaited = awaited.or(pipe);
    }
    Some(awaited)
}

fn thread_rest(tracees: &Tracees, tid: Pid, thread: &Thread) -> Option<Option<String>> {
    // A thread is off the processor also while it is being woken, or waits for the disk or for a
    // lock in the kernel. It then still shows the call that it slept in, even if it is exiting.
    // Only its state tells.
    let sleeps = || matches!(thread.probe.state(), Some(b'S' | b'Z'));
    match thread.probe.activity() {
        Activity::Running => None,
        Activity::Unknown => sleeps().then_some(None),
        Activity::Blocked(call) if thread.is_suspended && is_suspended(thread, &call) => Some(None),
        Activity::Blocked(_) if !sleeps() => None,
        Activity::Blocked(Call {
            number: arch::OPEN | SYS_openat,
            ..
        }) => Some(Some("a named pipe".into())),
        Activity::Blocked(call) => {
            let with_file = |direction| Some((direction, proc::target(tid, call.int(0))?));
            let Some((direction, file)) = Direction::of(&call).and_then(with_file) else {
                return Some(None);
            };
            // Whoever reads the command's output is behind, and will catch up without the clock.
            if direction == Direction::Send
                && tracees
                    .roots
                    .iter()
                    .any(|root| root.outputs.contains(&file))
            {
                return None;
            }
            let mut inputs = tracees.roots.iter().flat_map(|root| &root.input);
            if tracees.awaits_input
                && direction == Direction::Receive
                && inputs.any(|input| *input == file)
            {
                return Some(Some("standard input".into()));
            }
            let is_named_pipe = file.is_absolute()
                && proc::metadata(tid, call.int(0)).is_some_and(|file| file.file_type().is_fifo());
            let holders = || {
                let threads = tracees.representatives().into_iter();
                let targets =
                    threads.flat_map(|tid| proc::descriptors(tid).map(move |fd| (tid, fd)));
                let ends =
                    targets.filter(|&(tid, fd)| proc::target(tid, fd).as_ref() == Some(&file));
                ends.filter_map(|(tid, fd)| proc::access_mode(tid, fd))
                    .collect::<Vec<_>>()
            };
            let own_end = if direction == Direction::Send {
                O_WRONLY
            } else {
                O_RDONLY
            };
            let is_outside = is_named_pipe && holders().iter().all(|&mode| mode == own_end);
            Some(is_outside.then(|| file.display().to_string()))
        }
    }
}

fn is_suspended(thread: &Thread, call: &Call) -> bool {
    matches!(call.number, arch::VFORK | SYS_clone | SYS_clone3)
        || thread.probe.state() == Some(b't')
}

fn waits_for_descriptor(call: &Call) -> bool {
    let epoll = [arch::EPOLL_WAIT, SYS_epoll_pwait, SYS_epoll_pwait2];
    let others = [
        arch::POLL,
        SYS_ppoll,
        arch::SELECT,
        SYS_pselect6,
        SYS_accept,
        SYS_accept4,
    ];
    epoll.contains(&call.number) || others.contains(&call.number)
}
