//! Why a command cannot be run on virtual time.

use std::{fmt, io};

/// Why virtual time cannot be had here. The command may still run on real time.
#[derive(Debug)]
#[non_exhaustive]
pub enum Unavailable {
    /// This is not Linux on x86-64.
    Platform,
    /// Another tracer, such as a debugger, takes every process that this one starts.
    Debugger {
        /// The id of the other tracer.
        tracer: u32,
    },
    /// The Yama security module forbids tracing.
    Yama {
        /// The value of `kernel.yama.ptrace_scope`.
        scope: u8,
    },
    /// The kernel lacks something, or a seccomp profile or a security module refuses it.
    Refused {
        /// The system call or facility.
        what: &'static str,
        /// The kernel's answer.
        cause: io::Error,
    },
}

impl fmt::Display for Unavailable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Platform => write!(f, "virtual time needs Linux on x86-64"),
            Self::Debugger { tracer } => write!(
                f,
                "a debugger (process {tracer}) already traces the command"
            ),
            Self::Yama { scope } => write!(
                f,
                "kernel.yama.ptrace_scope is {scope}, which forbids tracing"
            ),
            Self::Refused { what, cause } => {
                write!(f, "the kernel or a sandbox refuses {what}: {cause}")
            }
        }
    }
}

impl std::error::Error for Unavailable {}

/// Why a command did not start.
#[derive(Debug)]
pub enum SpawnError {
    /// The command cannot be traced. None of it has run.
    Unavailable(Unavailable),
    /// The command would not have started on real time either.
    Command(io::Error),
}

impl fmt::Display for SpawnError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unavailable(why) => why.fmt(f),
            Self::Command(cause) => cause.fmt(f),
        }
    }
}

impl std::error::Error for SpawnError {}
