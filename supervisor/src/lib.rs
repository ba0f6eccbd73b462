//! Stands between an operator under test and the machine that it runs on.
//!
//! A [`Supervisor`] gives unmodified programs, in any language, a virtual [`Clock`], and knows
//! exactly when they are at rest. It needs Linux 5.3 on x86-64, and no privilege. Elsewhere it
//! fails with [`Unavailable`].
//!
//! ```no_run
//! use std::{process::Command, time::{Duration, SystemTime}};
//! use understudy_supervisor::{Clock, Outcome, Supervisor};
//!
//! let clock = Clock::starting_at(SystemTime::now())?;
//! let mut supervisor = Supervisor::new(&clock)?;
//! let mut command = Command::new("sleep");
//! command.arg("3600");
//! let tree = supervisor.spawn(command)?;
//! let outcome = supervisor.advance_to(Duration::from_secs(7200), Duration::ZERO, Duration::from_secs(10));
//! assert_eq!(outcome, Outcome::Exited(tree));
//! assert_eq!(clock.elapsed().as_secs(), 3600);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Time
//!
//! Every clock but those of processor time is virtual, in all threads and children, and across
//! `exec`. So is every timeout: of futexes, `epoll`, `poll`, `select`, sleeps, `sigtimedwait`,
//! semaphores, message queues, asynchronous I/O and sockets, and timerfds, POSIX timers,
//! `setitimer` and `alarm`. `io_uring` is refused, as by an old kernel. No timeout ends early.
//!
//! The clock moves when the caller moves it, and by itself in three small ways. Each reading by a
//! traced program adds 100 ns, so that a spin on the clock ends. Each 50 ms of processor time
//! without rest adds 10 ms while the caller waits, so that a runtime can preempt a task that spins.
//! Between two calls, waits of a millisecond or less end at real speed, for up to 5 ms in all, so
//! that a runtime can answer a caller that is blocked on it.
//!
//! The times of files, `/proc/uptime`, the processor's cycle counter and TCP's own timers stay
//! real.
//!
//! # Rest
//!
//! [`Outcome::Rest`] means that all of this was true at one moment:
//!
//! - Every traced thread was blocked, and not on the disk or on a full pipe of the command's
//!   output.
//! - Every [enlisted](Supervisor::enlist) thread was waiting for a descriptor.
//! - No bytes were in flight, either way, on a TCP connection within the run.
//! - No timer was due, the waker had not been woken, and no answer was expected from outside.
//!
//! So a server that runs on enlisted threads and [declared](Supervisor::declare_port) ports need
//! count nothing: by the time of rest it has read each request and written each answer that it
//! could.
//!
//! Rest is not the end of work. Rate limiters and cache sync are timers, and so are a runtime's own
//! short sleeps.
//!
//! # Peers outside the run
//!
//! A peer is outside unless it is a traced process, a declared port, or this process as a client.
//! While one may answer, the outcome is [`Outcome::Outside`], and [`Supervisor::advance_to`] moves
//! the clock no faster than the real one. The supervisor knows no protocols, so it goes by these
//! rules, whose spans are in [`Patience`].
//!
//! | The last thing on a socket | An answer is expected |
//! |---|---|
//! | The tree is connecting | Until it has connected, and for `opening`. |
//! | The tree sent on a stream | For `answer`. |
//! | The tree sent a datagram, as to resolve a name | For `opening`. |
//! | The tree received | For `more`; for `opening` from the start of TLS; and for `answer` while the thread that asked is blocked on that socket alone. |
//! | Either side closed it | No longer. |
//!
//! An idle connection in a pool thus costs one second. The rules can be wrong in two ways: an
//! answer takes longer than `answer`, or an asynchronous client gets one part of it and the next
//! comes later than `more`. A named pipe counts while a thread is blocked in opening it, or in
//! reading or writing it with the other end outside. Waits for a file to change or for a lock on
//! one look like rest.
//!
//! While a socket to the outside or one with a timeout option is open, every system call stops,
//! which is slower.
//!
//! # Keeping runs apart
//!
//! [`Supervisor::isolate_network`] gives the trees TCP ports of their own, and [`PrivatePorts`] does
//! so for a command that is not traced. A [`Sandbox`] gives either files of its own.
//!
//! # Processes
//!
//! Each supervisor has a thread that answers its tracees at all times, and reaps nothing else. Any
//! number may run side by side. The kernel kills the tracees when that thread ends, however this
//! process does. Signals and group stops pass as they would without it.
//!
//! This process must leave the signal `SIGRTMAX - 3` to the supervisors, and must not wait for "any
//! child". A traced program cannot also be debugged, and gains no privilege from `sudo`.
//! [`Supervisor::caveats`] tells when some of a command's work has escaped the clock.

mod clock;
mod error;
mod own_cluster;
#[cfg_attr(
    all(target_os = "linux", target_arch = "x86_64"),
    path = "linux/mod.rs"
)]
#[cfg_attr(
    not(all(target_os = "linux", target_arch = "x86_64")),
    path = "unsupported.rs"
)]
mod platform;
mod private_ports;
mod report;
mod sandbox;
mod supervisor;

pub use clock::Clock;
pub use error::{SpawnError, Unavailable};
pub use own_cluster::OwnClusterHidden;
pub use private_ports::PrivatePorts;
pub use report::{Caveat, Outcome, Patience, Tree};
pub use sandbox::{Layout, Mount, Sandbox};
pub use supervisor::{OwnThread, Remote, Supervisor};
