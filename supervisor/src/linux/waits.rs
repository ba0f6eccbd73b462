//! System calls that read the clock or wait with a timeout.
//!
//! A timed wait is run as an endless one, and interrupted at its virtual deadline. If it ends by
//! itself first, it keeps its own result.

use std::time::Duration;

use libc::{EAGAIN, ETIMEDOUT};

use super::{
    arch,
    page::{
        Layout::{self, Timespec, Timeval},
        Page, Scale,
    },
    proc::Fields,
    sys::{self, Call, Pid, failure},
};

/// A call that ends at a virtual deadline.
pub struct Wait {
    pub deadline: Duration,
    /// The call that runs in its place.
    pub endless: Call,
    /// The call's result at the deadline.
    pub timeout_result: i64,
}

/// The result of a call that reads the clock, if it is one.
pub fn read_clock(tid: Pid, call: &Call, page: &Page) -> Option<i64> {
    let [first, second, ..] = call.args;
    let (written, result) = match call.number {
        libc::SYS_clock_gettime => (
            second != 0 && Timespec.write(tid, second, page.read(Scale::of(call.int(0))?)),
            0,
        ),
        libc::SYS_gettimeofday => (
            Timeval.write(tid, first, page.read(Scale::Wall)) && sys::write_words(tid, second, [0]),
            0,
        ),
        arch::TIME => {
            let seconds = page.read(Scale::Wall).as_secs() as i64;
            (sys::write_words(tid, first, [seconds]), seconds)
        }
        _ => return None,
    };
    written.then_some(result)
}

/// The wait that a call is. One that cannot block, or that the kernel will refuse, is none.
pub fn wait(tid: Pid, call: &Call, page: &Page) -> Option<Wait> {
    let until = |timeout: Duration, scale: Option<Scale>, endless, timeout_result| {
        (scale.is_some() || !timeout.is_zero()).then(|| Wait {
            deadline: page.deadline(timeout, scale),
            endless,
            timeout_result,
        })
    };
    let with = |index: usize, value| {
        let mut endless = *call;
        endless.args[index] = value;
        endless
    };
    let pointer = |index: usize, layout: Layout, scale, errno| {
        until(
            layout.read(tid, call.args[index])?,
            scale,
            with(index, 0),
            failure(errno),
        )
    };
    let milliseconds = |index| {
        until(
            Duration::from_millis(call.int(index).try_into().ok()?),
            None,
            with(index, u64::MAX),
            0,
        )
    };
    let sleep = |index: usize, scale| {
        until(
            Timespec.read(tid, call.args[index])?,
            scale,
            Call {
                number: arch::PAUSE,
                ..*call
            },
            0,
        )
    };
    match call.number {
        libc::SYS_futex => {
            let scale = if call.int(1) & libc::FUTEX_CLOCK_REALTIME == 0 {
                Scale::Monotonic
            } else {
                Scale::Wall
            };
            let scale = match call.int(1) & libc::FUTEX_CMD_MASK {
                libc::FUTEX_WAIT => None,
                libc::FUTEX_LOCK_PI => Some(Scale::Wall),
                _ => Some(scale),
            };
            pointer(3, Timespec, scale, ETIMEDOUT)
        }
        libc::SYS_futex_waitv => pointer(3, Timespec, Some(Scale::of(call.int(4))?), ETIMEDOUT),
        arch::FUTEX_WAIT => pointer(4, Timespec, Some(Scale::of(call.int(5))?), ETIMEDOUT),
        libc::SYS_epoll_pwait | arch::EPOLL_WAIT => milliseconds(3),
        arch::POLL => milliseconds(2),
        libc::SYS_epoll_pwait2 => pointer(3, Timespec, None, 0),
        libc::SYS_ppoll => pointer(2, Timespec, None, 0),
        arch::SELECT => until(select_timeout(tid, call.args[4])?, None, with(4, 0), 0),
        libc::SYS_pselect6 | libc::SYS_io_getevents | arch::IO_PGETEVENTS => {
            pointer(4, Timespec, None, 0)
        }
        libc::SYS_rt_sigtimedwait => pointer(2, Timespec, None, EAGAIN),
        libc::SYS_semtimedop => pointer(3, Timespec, None, EAGAIN),
        libc::SYS_mq_timedsend | libc::SYS_mq_timedreceive => {
            pointer(4, Timespec, Some(Scale::Wall), ETIMEDOUT)
        }
        libc::SYS_nanosleep => sleep(0, None),
        libc::SYS_clock_nanosleep => sleep(
            2,
            Some(Scale::of(call.int(0))?).filter(|_| is_absolute_sleep(call)),
        ),
        _ => None,
    }
}

fn is_absolute_sleep(call: &Call) -> bool {
    call.int(1) & libc::TIMER_ABSTIME != 0
}

/// Alone among system calls, `select` takes more than a second of microseconds.
fn select_timeout(tid: Pid, address: u64) -> Option<Duration> {
    let [seconds, microseconds] = sys::read_words(tid, address)?;
    Duration::from_secs(seconds.try_into().ok()?)
        .checked_add(Duration::from_micros(microseconds.try_into().ok()?))
}

/// Writes the time that is left to where the kernel would have.
pub fn write_remainder(tid: Pid, call: &Call, left: Duration, by_signal: bool) {
    let (layout, index) = match call.number {
        arch::SELECT => (Timeval, 4),
        libc::SYS_pselect6 => (Timespec, 4),
        libc::SYS_ppoll => (Timespec, 2),
        libc::SYS_nanosleep if by_signal => (Timespec, 1),
        libc::SYS_clock_nanosleep if by_signal && !is_absolute_sleep(call) => (Timespec, 3),
        _ => return,
    };
    layout.write(tid, call.args[index], left);
}

/// Empties the sets of a `select` that timed out. An interrupted one leaves them as they were.
pub fn clear_sets(tid: Pid, call: &Call) {
    if matches!(call.number, arch::SELECT | libc::SYS_pselect6) {
        let mut count = usize::try_from(call.int(0)).unwrap_or(0);
        // The kernel stops at the end of the descriptor table, and programs rely on that to pass a
        // huge count.
        if count > libc::FD_SETSIZE {
            count = count.min(
                Fields::status(tid)
                    .and_then(|status| status.number("FDSize"))
                    .unwrap_or(0),
            );
        }
        let empty = vec![0; count.div_ceil(64) * 8];
        for &set in &call.args[1..4] {
            sys::write_bytes(tid, set, &empty);
        }
    }
}

/// Whether a call fails with `EINTR` even when no handler runs. Without a tracer, an ignored signal
/// would not have disturbed it.
pub fn never_restarts(call: &Call) -> bool {
    matches!(
        call.number,
        arch::EPOLL_WAIT
            | libc::SYS_epoll_pwait
            | libc::SYS_epoll_pwait2
            | libc::SYS_rt_sigtimedwait
            | libc::SYS_semop
            | libc::SYS_semtimedop
            | libc::SYS_io_getevents
    )
}

/// Whether `SA_RESTART` restarts a call even though it has a timeout.
pub fn heeds_sa_restart(call: &Call) -> bool {
    matches!(
        call.number,
        libc::SYS_mq_timedsend
            | libc::SYS_mq_timedreceive
            | libc::SYS_futex_waitv
            | arch::FUTEX_WAIT
    )
}
