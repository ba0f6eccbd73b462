//! Breaks the tracer's thread out of `waitpid`, which has no timeout and cannot wait for a
//! descriptor as well.
//!
//! `SIGCHLD` is no way to wait, as the whole process shares it. Instead a timer sends a signal to
//! this one thread. The timer repeats, because a signal that comes just before `waitpid` does not
//! end it.

use std::{mem, ptr, time::Duration};

use super::sys;
use crate::Unavailable;

const REPEAT: Duration = Duration::from_micros(500);

pub struct Alarm(libc::timer_t);

// SAFETY: A `timer_t` is an id that any thread of the process may use, at any time.
unsafe impl Send for Alarm {}
// SAFETY: As for `Send`.
unsafe impl Sync for Alarm {}

extern "C" fn do_nothing(_: libc::c_int) {}

impl Alarm {
    /// Makes an alarm for the calling thread.
    pub fn new() -> Result<Self, Unavailable> {
        let signal = libc::SIGRTMAX() - 3;
        let mut timer = ptr::null_mut();
        // SAFETY: All zeros is a valid value of both structs, the pointers are to locals, and a
        // handler that does nothing is safe in any thread.
        let failed = unsafe {
            let mut action: libc::sigaction = mem::zeroed();
            action.sa_sigaction = do_nothing as extern "C" fn(libc::c_int) as usize;
            libc::sigaddset(&raw mut action.sa_mask, signal);
            let mut event: libc::sigevent = mem::zeroed();
            event.sigev_notify = libc::SIGEV_THREAD_ID;
            event.sigev_signo = signal;
            event.sigev_notify_thread_id = sys::current_thread();
            libc::sigaction(signal, &action, ptr::null_mut()) != 0
                || libc::pthread_sigmask(libc::SIG_UNBLOCK, &action.sa_mask, ptr::null_mut()) != 0
                || libc::timer_create(libc::CLOCK_MONOTONIC, &raw mut event, &raw mut timer) != 0
        };
        if failed {
            Err(sys::refused("timer_create"))
        } else {
            Ok(Self(timer))
        }
    }

    /// Makes the alarm go off after `delay`, or never, in place of any earlier setting.
    pub fn set(&self, delay: Option<Duration>) {
        let first = delay.map_or(Duration::ZERO, |delay| delay.max(Duration::from_nanos(1)));
        let setting = libc::itimerspec {
            it_value: sys::timespec(first),
            it_interval: sys::timespec(REPEAT),
        };
        // SAFETY: The timer exists until `self` is dropped, and the kernel only reads `setting`.
        unsafe { libc::timer_settime(self.0, 0, &setting, ptr::null_mut()) };
    }
}

impl Drop for Alarm {
    fn drop(&mut self) {
        // SAFETY: The timer is ours, and is not used again.
        unsafe { libc::timer_delete(self.0) };
    }
}
