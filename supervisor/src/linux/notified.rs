//! Redirects the `bind` and `connect` of a command that is not traced, through seccomp's
//! notifications.
//!
//! A filter belongs to one thread and its children. So a short-lived thread installs it and starts
//! the command, which leaves the filter's descriptor in this process.

use std::{
    io, mem,
    net::{IpAddr, SocketAddr},
    os::fd::{AsRawFd, OwnedFd},
    process::{Child, Command},
    sync::{Arc, Mutex, PoisonError},
    thread,
};

use super::{
    diag::Diag,
    filter,
    ports::Ports,
    proc::Fields,
    sys::{self, Call, Pid},
    view::c_path,
};
use crate::Unavailable;

const RECEIVE: libc::Ioctl = 0xc050_2100_u32 as libc::Ioctl;
const SEND: libc::Ioctl = 0xc018_2101_u32 as libc::Ioctl;

pub struct Notified(Mutex<(Ports, Diag)>);

impl Notified {
    pub fn new(is_unreachable: fn(IpAddr) -> bool) -> Result<Self, Unavailable> {
        under_filter(|| Ok(())).map_err(|cause| Unavailable::Refused {
            what: "seccomp notifications",
            cause,
        })?;
        let ports = Ports::new(is_unreachable);
        Ok(Self(Mutex::new((ports, Diag::open()?))))
    }

    pub fn spawn(self: Arc<Self>, command: &mut Command) -> io::Result<Child> {
        let (calls, child) = under_filter(|| command.spawn())?;
        thread::Builder::new().spawn(move || while self.answer(&calls) {})?;
        Ok(child)
    }

    pub fn listener(&self, port: u16) -> Option<SocketAddr> {
        let (ports, diag) = &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        ports.listeners(port, diag).into_iter().min()
    }

    /// Waits for a call and answers it. Returns false once no process has the filter.
    fn answer(&self, calls: &OwnedFd) -> bool {
        let mut waiting = libc::pollfd {
            fd: calls.as_raw_fd(),
            events: libc::POLLIN,
            revents: 0,
        };
        // SAFETY: All zeros is a valid notification, and each pointer is to a local of the size
        // that its call writes.
        let notification = unsafe {
            let mut notification: libc::seccomp_notif = mem::zeroed();
            libc::poll(&raw mut waiting, 1, -1);
            if waiting.revents & libc::POLLIN == 0
                || libc::ioctl(waiting.fd, RECEIVE, &raw mut notification) != 0
            {
                return waiting.revents & (libc::POLLHUP | libc::POLLNVAL) == 0;
            }
            notification
        };
        let tid = notification.pid as Pid;
        let call = Call {
            number: notification.data.nr.into(),
            args: notification.data.args,
        };
        let pid = Fields::status(tid).and_then(|status| status.number("Tgid"));
        let (ports, diag) = &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let is_datagram = |_| !is_tcp(tid, call.int(0));
        let refusal = ports.enter((pid.unwrap_or(tid), tid), &call, is_datagram, diag);
        // The call's end is not seen here, so its address stays changed.
        ports.forget(tid);
        let response = libc::seccomp_notif_resp {
            id: notification.id,
            val: 0,
            error: refusal.unwrap_or_default() as i32,
            flags: refusal.map_or(libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32, |_| 0),
        };
        // SAFETY: The kernel only reads the response.
        unsafe { libc::ioctl(waiting.fd, SEND, &raw const response) };
        true
    }
}

/// Does `work` on a thread that has the filter. Returns the descriptor on which calls arrive, too.
fn under_filter<T: Send>(work: impl FnOnce() -> io::Result<T> + Send) -> io::Result<(OwnedFd, T)> {
    let filtered = || {
        let mut instructions = filter::addresses();
        let program = libc::sock_fprog {
            len: instructions.len() as u16,
            filter: instructions.as_mut_ptr(),
        };
        let flags = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW;
        // SAFETY: The one pointer is to a filter that outlives the call, which returns a new
        // descriptor. Both calls affect this thread alone.
        let calls = unsafe {
            libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1_u64, 0_u64, 0_u64, 0_u64);
            sys::own(libc::syscall(
                libc::SYS_seccomp,
                libc::SECCOMP_SET_MODE_FILTER,
                flags,
                &raw const program,
            ))
        };
        Ok((calls.ok_or_else(io::Error::last_os_error)?, work()?))
    };
    thread::scope(|scope| {
        let done = thread::Builder::new().spawn_scoped(scope, filtered)?.join();
        done.unwrap_or_else(|_| Err(io::Error::other("a thread panicked")))
    })
}

fn is_tcp(tid: Pid, fd: i32) -> bool {
    let path = c_path(&format!("/proc/{tid}/fd/{fd}"));
    let mut protocol = [0_u8; 32];
    // SAFETY: The names are C strings, and the kernel writes no more than the buffer's length.
    unsafe {
        libc::getxattr(
            path.as_ptr(),
            c"system.sockprotoname".as_ptr(),
            protocol.as_mut_ptr().cast(),
            protocol.len(),
        );
    }
    protocol.windows(3).any(|part| part == b"TCP")
}
