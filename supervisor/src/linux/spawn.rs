//! Starts a command so that it is traced from its first instruction.

use std::{
    fs,
    io::{self, PipeReader, PipeWriter, Read, Write},
    os::{fd::AsRawFd, unix::process::CommandExt},
    process::Command,
    thread,
};

use super::{
    filter,
    proc::Fields,
    sys::{self, Pid},
};
use crate::{SpawnError, Unavailable};

/// Starts `command`, and returns it stopped in its `exec` event, traced by the calling thread.
///
/// `Command::spawn` returns only after `exec`, and the child must be seized before that. So it runs
/// on another thread.
pub fn spawn(mut command: Command) -> Result<Pid, SpawnError> {
    let (report, reporter) = io::pipe().map_err(SpawnError::Command)?;
    let (permission, permitter) = io::pipe().map_err(SpawnError::Command)?;
    let program = filter::program();
    let parent = std::process::id() as Pid;
    // SAFETY: Between fork and exec the closure makes only system calls. It neither allocates nor
    // locks.
    unsafe { command.pre_exec(move || prepare(parent, &program, &reporter, &permission)) };
    thread::scope(|scope| {
        let spawning =
            thread::Builder::new().spawn_scoped(scope, move || command.spawn().map(drop));
        let spawning = spawning.map_err(SpawnError::Command)?;
        let traced = attach(&report, &permitter);
        let spawned = spawning
            .join()
            .unwrap_or_else(|_| Err(io::Error::other("it could not be reaped")));
        let Some(pid) = traced.map_err(SpawnError::Unavailable)? else {
            return Err(SpawnError::Command(
                spawned
                    .err()
                    .unwrap_or(io::Error::other("it was killed as it started")),
            ));
        };
        Ok(pid)
    })
}

/// In the child: installs the filter, reports its id and any error, and waits until it is traced.
fn prepare(
    parent: Pid,
    program: &[libc::sock_filter],
    mut reporter: &PipeWriter,
    permission: &PipeReader,
) -> io::Result<()> {
    let program = libc::sock_fprog {
        len: program.len() as u16,
        filter: program.as_ptr().cast_mut(),
    };
    // SAFETY: The one pointer is to a filter that outlives the call, and that the kernel only
    // reads.
    let filtered = unsafe {
        // Until the child is traced, nothing else would end it along with this process.
        libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL as libc::c_ulong);
        if libc::getppid() != parent {
            libc::_exit(1);
        }
        libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1_u64, 0_u64, 0_u64, 0_u64) == 0
            && libc::syscall(
                libc::SYS_seccomp,
                libc::SECCOMP_SET_MODE_FILTER,
                libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW,
                &raw const program,
            ) == 0
    };
    let errno = if filtered {
        0
    } else {
        io::Error::last_os_error()
            .raw_os_error()
            .unwrap_or(libc::EINVAL)
    };
    reporter.write_all(
        [std::process::id() as i32, errno]
            .map(i32::to_ne_bytes)
            .as_flattened(),
    )?;
    let mut permitted = 0_u8;
    // SAFETY: The kernel writes one byte, and `prctl` touches no memory.
    unsafe {
        while libc::read(permission.as_raw_fd(), (&raw mut permitted).cast(), 1) < 0 {}
        libc::prctl(libc::PR_SET_PDEATHSIG, 0_u64);
    }
    if permitted == 1 {
        Ok(())
    } else {
        Err(io::ErrorKind::PermissionDenied.into())
    }
}

/// Seizes the child and runs it up to `exec`. Returns nothing if it does not get there: `Command`
/// then reaps it.
fn attach(mut report: &PipeReader, mut permitter: &PipeWriter) -> Result<Option<Pid>, Unavailable> {
    let mut words = [[0; 4]; 2];
    if report.read_exact(words.as_flattened_mut()).is_err() {
        return Ok(None);
    }
    let [pid, errno] = words.map(i32::from_ne_bytes);
    let seized = match errno {
        0 => sys::seize(pid).map_err(|cause| explain(pid, cause)),
        _ => Err(Unavailable::Refused {
            what: "a seccomp filter",
            cause: io::Error::from_raw_os_error(errno),
        }),
    };
    let _ = permitter.write_all(&[seized.is_ok().into()]);
    seized?;
    while let Some(status) = sys::next_stop(pid) {
        if status >> 16 != libc::PTRACE_EVENT_EXEC {
            sys::resume(
                pid,
                false,
                if status >> 16 == 0 {
                    libc::WSTOPSIG(status)
                } else {
                    0
                },
            );
            continue;
        }
        return sys::is_entering(pid).map(|_| Some(pid)).map_err(|cause| {
            sys::kill(pid, libc::SIGKILL);
            Unavailable::Refused {
                what: "PTRACE_GET_SYSCALL_INFO, which came with Linux 5.3",
                cause,
            }
        });
    }
    Ok(None)
}

fn explain(pid: Pid, cause: io::Error) -> Unavailable {
    let tracer = Fields::status(pid).and_then(|status| status.number("TracerPid"));
    let scope = fs::read_to_string("/proc/sys/kernel/yama/ptrace_scope")
        .ok()
        .and_then(|text| text.trim().parse().ok());
    match (tracer, scope) {
        (Some(tracer @ 1..), _) => Unavailable::Debugger { tracer },
        (_, Some(scope @ 2..)) => Unavailable::Yama { scope },
        _ => Unavailable::Refused {
            what: "ptrace",
            cause,
        },
    }
}
