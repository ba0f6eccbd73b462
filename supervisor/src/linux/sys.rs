//! Safe forms of the system calls that a tracer makes.
//!
//! A tracee can be killed at any moment, and its death is always reported. So requests about one
//! may fail in silence.

use std::{
    io, mem,
    os::fd::{AsRawFd, FromRawFd, OwnedFd},
    ptr,
    time::Duration,
};

use libc::{c_int, c_void};

use crate::Unavailable;

/// The id of a process or of a thread.
pub type Pid = libc::pid_t;

/// The ids of the clocks that show the virtual time of day, as bits.
pub const WALL_CLOCKS: u32 = 1 << libc::CLOCK_REALTIME
    | 1 << libc::CLOCK_REALTIME_COARSE
    | 1 << libc::CLOCK_REALTIME_ALARM
    | 1 << libc::CLOCK_TAI;
/// The ids of the clocks that show the virtual time since boot, as bits.
pub const MONOTONIC_CLOCKS: u32 = 1 << libc::CLOCK_MONOTONIC
    | 1 << libc::CLOCK_MONOTONIC_RAW
    | 1 << libc::CLOCK_MONOTONIC_COARSE
    | 1 << libc::CLOCK_BOOTTIME
    | 1 << libc::CLOCK_BOOTTIME_ALARM;
/// What a tracee's reading adds to the clock, so that a spin on the clock ends.
pub const TICK_NANOS: u64 = 100;

/// A system call of a tracee.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Call {
    pub number: i64,
    pub args: [u64; 6],
}

impl Call {
    /// An argument of C's type `int`, whose register's upper half means nothing.
    pub fn int(&self, index: usize) -> i32 {
        self.args[index] as i32
    }
}

/// The result by which a system call reports `errno`.
pub const fn failure(errno: c_int) -> i64 {
    -(errno as i64)
}

/// Blames the last system call's error on `what`.
pub fn refused(what: &'static str) -> Unavailable {
    Unavailable::Refused {
        what,
        cause: io::Error::last_os_error(),
    }
}

/// Makes a ptrace request whose data is a number.
fn request(request: u32, tid: Pid, data: c_int) -> bool {
    // SAFETY: The callers in this file pass only requests that touch no memory of ours.
    unsafe {
        libc::syscall(
            libc::SYS_ptrace,
            i64::from(request),
            i64::from(tid),
            0_i64,
            i64::from(data),
        ) == 0
    }
}

/// Traces a process and all that it starts. The kernel kills them when the calling thread ends.
pub fn seize(pid: Pid) -> io::Result<()> {
    let options = libc::PTRACE_O_TRACESECCOMP
        | libc::PTRACE_O_TRACESYSGOOD
        | libc::PTRACE_O_TRACECLONE
        | libc::PTRACE_O_TRACEFORK
        | libc::PTRACE_O_TRACEVFORK
        | libc::PTRACE_O_TRACEEXEC
        | libc::PTRACE_O_EXITKILL;
    if request(libc::PTRACE_SEIZE as _, pid, options) {
        Ok(())
    } else {
        Err(io::Error::last_os_error())
    }
}

/// Resumes a thread with `signal`, or with none if that is 0.
pub fn resume(tid: Pid, stop_at_calls: bool, signal: c_int) {
    request(
        if stop_at_calls {
            libc::PTRACE_SYSCALL
        } else {
            libc::PTRACE_CONT
        } as _,
        tid,
        signal,
    );
}

/// Leaves a thread in its group stop, from which `SIGCONT` wakes it.
pub fn listen(tid: Pid) {
    request(libc::PTRACE_LISTEN as _, tid, 0);
}

/// Breaks a thread out of its system call as a signal would, and makes it stop.
pub fn interrupt(tid: Pid) {
    request(libc::PTRACE_INTERRUPT as _, tid, 0);
}

/// The thread id that a fork, clone or exec event is about.
pub fn event_subject(tid: Pid) -> Option<Pid> {
    let mut message: libc::c_ulong = 0;
    // SAFETY: The kernel writes one `c_ulong`.
    let result = unsafe { libc::ptrace(libc::PTRACE_GETEVENTMSG, tid, 0_usize, &raw mut message) };
    (result == 0).then_some(message as Pid)
}

/// Whether a stopped thread is entering a system call. Needs Linux 5.3.
pub fn is_entering(tid: Pid) -> io::Result<bool> {
    const GET_SYSCALL_INFO: i64 = 0x420e;
    const ENTRY: u8 = 1;
    let mut operation = 0_u8;
    // SAFETY: The kernel writes no more than the one byte that it is told of.
    let size = unsafe {
        libc::syscall(
            libc::SYS_ptrace,
            GET_SYSCALL_INFO,
            i64::from(tid),
            1_i64,
            &raw mut operation,
        )
    };
    if size < 0 {
        Err(io::Error::last_os_error())
    } else {
        Ok(operation == ENTRY)
    }
}

/// Takes the next stop or death among the tracees of the calling thread, and no other thread's
/// children. With `block`, waits for one or for a signal.
pub fn next_event(block: bool) -> Option<(Pid, c_int)> {
    let mut status = 0;
    let flags = libc::__WALL | libc::__WNOTHREAD | if block { 0 } else { libc::WNOHANG };
    // SAFETY: The kernel writes one `c_int`.
    let tid = unsafe { libc::waitpid(-1, &raw mut status, flags) };
    if block && tid < 0 && io::Error::last_os_error().raw_os_error() == Some(libc::ECHILD) {
        // SAFETY: The call has no arguments.
        unsafe { libc::pause() };
    }
    (tid > 0).then_some((tid, status))
}

/// Waits until a tracee stops, and takes that stop. If it dies instead, it is left for its parent
/// to reap.
pub fn next_stop(pid: Pid) -> Option<c_int> {
    let wait = |flags| loop {
        // SAFETY: The struct holds only integers.
        let mut info: libc::siginfo_t = unsafe { mem::zeroed() };
        // SAFETY: The kernel writes one `siginfo_t`.
        if unsafe {
            libc::waitid(
                libc::P_PID,
                pid as _,
                &raw mut info,
                libc::WSTOPPED | libc::__WALL | flags,
            )
        } == 0
        {
            // SAFETY: `waitid` fills in the fields of `SIGCHLD`, of which this is one.
            return (info.si_code == libc::CLD_TRAPPED)
                .then(|| unsafe { info.si_status() } << 8 | 0x7f);
        }
        if io::Error::last_os_error().kind() != io::ErrorKind::Interrupted {
            return None;
        }
    };
    wait(libc::WEXITED | libc::WNOWAIT)?;
    wait(libc::WNOHANG)
}

/// Fills as much of `buffer` as the tracee has at `address`, and tells how much that was.
pub fn read_some(tid: Pid, address: u64, buffer: &mut [u8]) -> io::Result<usize> {
    let local = libc::iovec {
        iov_base: buffer.as_mut_ptr().cast(),
        iov_len: buffer.len(),
    };
    let remote = libc::iovec {
        iov_base: address as *mut c_void,
        iov_len: buffer.len(),
    };
    // SAFETY: The kernel writes only into `buffer`. The other address is never used in this
    // process.
    usize::try_from(unsafe { libc::process_vm_readv(tid, &local, 1, &remote, 1, 0) })
        .map_err(|_| io::Error::last_os_error())
}

pub fn read_bytes<const N: usize>(tid: Pid, address: u64) -> Option<[u8; N]> {
    let mut bytes = [0; N];
    (read_some(tid, address, &mut bytes).ok()? == N).then_some(bytes)
}

pub fn read_words<const N: usize>(tid: Pid, address: u64) -> Option<[i64; N]> {
    let mut words = [[0; 8]; N];
    (read_some(tid, address, words.as_flattened_mut()).ok()? == N * 8)
        .then(|| words.map(i64::from_ne_bytes))
}

/// Writes into a tracee, and tells whether it could. A null address asks for nothing.
pub fn write_bytes(tid: Pid, address: u64, bytes: &[u8]) -> bool {
    let local = libc::iovec {
        iov_base: bytes.as_ptr().cast_mut().cast(),
        iov_len: bytes.len(),
    };
    let remote = libc::iovec {
        iov_base: address as *mut c_void,
        iov_len: bytes.len(),
    };
    // SAFETY: The kernel only reads `bytes`, and what it writes to is another process.
    address == 0
        || unsafe { libc::process_vm_writev(tid, &local, 1, &remote, 1, 0) } == bytes.len() as isize
}

pub fn write_words<const N: usize>(tid: Pid, address: u64, words: [i64; N]) -> bool {
    write_bytes(tid, address, words.map(i64::to_ne_bytes).as_flattened())
}

pub fn kill(pid: Pid, signal: c_int) {
    // SAFETY: The call touches no memory.
    unsafe { libc::kill(pid, signal) };
}

/// The signal of a POSIX timer.
#[derive(Clone, Copy)]
pub struct TimerSignal {
    pub number: c_int,
    pub value: i64,
    /// The thread that it is for, if not the whole process.
    pub thread: Option<Pid>,
}

pub fn send_timer_signal(pid: Pid, signal: TimerSignal, timer: i32, overrun: i32) {
    let mut info = [0_i32; 32];
    let value = [signal.value as i32, (signal.value >> 32) as i32];
    info[..8].copy_from_slice(&[
        signal.number,
        0,
        libc::SI_TIMER,
        0,
        timer,
        overrun,
        value[0],
        value[1],
    ]);
    // SAFETY: The kernel only reads `info`, which has the size of a `siginfo_t`.
    unsafe {
        match signal.thread {
            Some(tid) => libc::syscall(
                libc::SYS_rt_tgsigqueueinfo,
                pid,
                tid,
                signal.number,
                info.as_ptr(),
            ),
            None => libc::syscall(libc::SYS_rt_sigqueueinfo, pid, signal.number, info.as_ptr()),
        }
    };
}

pub fn current_thread() -> Pid {
    // SAFETY: The call has no arguments.
    unsafe { libc::gettid() }
}

/// The processor time of a whole process.
pub fn process_time(pid: Pid) -> Duration {
    processor_time(!pid << 3 | 2)
}

/// The processor time of a thread of this process.
pub fn thread_time(tid: Pid) -> Duration {
    processor_time(!tid << 3 | 6)
}

fn processor_time(clock: libc::clockid_t) -> Duration {
    let mut time = timespec(Duration::ZERO);
    // SAFETY: The kernel writes one `timespec`.
    unsafe { libc::clock_gettime(clock, &raw mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

pub fn timespec(time: Duration) -> libc::timespec {
    libc::timespec {
        tv_sec: time.as_secs() as _,
        tv_nsec: time.subsec_nanos().into(),
    }
}

/// Takes ownership of what a system call that makes a descriptor returned.
///
/// # Safety
/// `result` must be negative, or a descriptor that nothing else owns.
pub unsafe fn own(result: i64) -> Option<OwnedFd> {
    // SAFETY: The caller promises that nothing else owns it.
    (result >= 0).then(|| unsafe { OwnedFd::from_raw_fd(result as c_int) })
}

/// Duplicates a tracee's descriptor into this process. Docker's default seccomp profile refuses
/// that.
pub fn duplicate(pid: Pid, fd: c_int) -> Option<OwnedFd> {
    // SAFETY: The call touches no memory, and returns a new descriptor.
    let process = unsafe { own(libc::syscall(libc::SYS_pidfd_open, pid, 0)) }?;
    // SAFETY: The call touches no memory, and returns a new descriptor.
    unsafe {
        own(libc::syscall(
            libc::SYS_pidfd_getfd,
            process.as_raw_fd(),
            fd,
            0,
        ))
    }
}

/// Sends what Nagle's algorithm holds back on a socket, and leaves its options as they were.
pub fn flush(socket: OwnedFd) {
    let socket = std::net::TcpStream::from(socket);
    if let Ok(before) = socket.nodelay() {
        let _ = socket.set_nodelay(true);
        let _ = socket.set_nodelay(before);
    }
}

pub fn set_timerfd(timer: &OwnedFd, first: Duration, interval: Duration) {
    let setting = libc::itimerspec {
        it_value: timespec(first),
        it_interval: timespec(interval),
    };
    // SAFETY: The kernel only reads `setting`.
    unsafe { libc::timerfd_settime(timer.as_raw_fd(), 0, &setting, ptr::null_mut()) };
}

/// Makes a timerfd readable, with this count of expiries. Needs `CONFIG_CHECKPOINT_RESTORE`.
pub fn set_timerfd_ticks(timer: &OwnedFd, ticks: u64) -> bool {
    const TFD_IOC_SET_TICKS: u32 = 0x4008_5400;
    // SAFETY: The kernel only reads one `u64`.
    unsafe { libc::ioctl(timer.as_raw_fd(), TFD_IOC_SET_TICKS as _, &raw const ticks) == 0 }
}

/// Whether an IPv6 socket takes no IPv4 connections.
pub fn is_ipv6_only(socket: &OwnedFd) -> bool {
    let mut value: c_int = 0;
    let mut length = size_of::<c_int>() as libc::socklen_t;
    // SAFETY: The kernel writes at most `length` bytes into `value`.
    unsafe {
        libc::getsockopt(
            socket.as_raw_fd(),
            libc::IPPROTO_IPV6,
            libc::IPV6_V6ONLY,
            (&raw mut value).cast(),
            &raw mut length,
        );
    }
    value != 0
}
