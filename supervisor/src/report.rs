//! What a supervisor and its caller tell each other.

use std::{fmt, path::PathBuf, time::Duration};

/// A command, with every thread and process that comes from it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Tree(pub(crate) usize);

/// Why a supervisor gave control back.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub enum Outcome {
    /// Nothing will run until the clock moves or the caller acts.
    Rest,
    /// Nothing runs, but an answer may be on its way from the peer outside the run that is named
    /// here.
    Outside(String),
    /// The waker was woken.
    Woken,
    /// The command of this tree ended by itself. Reported once. What it started may live on.
    Exited(Tree),
    /// The limit of real time ran out first.
    Busy,
}

/// A reason to doubt that all of a command's work is on virtual time.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Caveat {
    /// The tree connected to this socket of a daemon that starts programs, as `docker run` does.
    Daemon(PathBuf),
    /// The tree ran this program, which is built for another processor mode and keeps the real
    /// clock.
    ForeignProgram(PathBuf),
    /// The tree set a timerfd that cannot be reached, as under Docker's default seccomp profile.
    Timerfd,
    /// The tree ran this program, which hides its memory from tracers.
    Unreadable(PathBuf),
}

impl fmt::Display for Caveat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Daemon(socket) => write!(
                f,
                "the command hands work to the daemon at {}",
                socket.display()
            ),
            Self::ForeignProgram(program) => {
                write!(f, "{} is not a 64-bit program", program.display())
            }
            Self::Timerfd => write!(
                f,
                "the command sets a timerfd, and the kernel or a sandbox refuses pidfd_getfd"
            ),
            Self::Unreadable(program) => write!(
                f,
                "{} does not let a tracer read its memory",
                program.display()
            ),
        }
    }
}

/// For how much real time a peer outside the run holds the clock to the real one's speed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Patience {
    /// After the tree has sent on a stream, while nothing has come back. Five minutes by default.
    pub answer: Duration,
    /// After something has come back, in case more follows. One second by default.
    pub more: Duration,
    /// After a datagram, a new connection or the start of TLS, none of which need be answered. Five
    /// seconds by default.
    pub opening: Duration,
}

impl Default for Patience {
    fn default() -> Self {
        Self {
            answer: Duration::from_secs(300),
            more: Duration::from_secs(1),
            opening: Duration::from_secs(5),
        }
    }
}
