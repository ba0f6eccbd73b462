//! What `/proc` says of a thread and its descriptors.

use std::{
    fs::{self, File, Metadata},
    os::unix::fs::{FileExt, FileTypeExt, MetadataExt},
    path::PathBuf,
};

use super::sys::{Call, Pid};

/// The number that names a socket in every process.
pub type Inode = u64;

/// A file of `Name: value` lines.
pub struct Fields(String);

impl Fields {
    pub fn status(tid: Pid) -> Option<Self> {
        Self::read(format!("/proc/{tid}/task/{tid}/status"))
    }

    pub fn descriptor(tid: Pid, fd: i32) -> Option<Self> {
        Self::read(format!("/proc/{tid}/fdinfo/{fd}"))
    }

    fn read(path: String) -> Option<Self> {
        // A thread's name need not be UTF-8.
        Some(Self(
            String::from_utf8_lossy(&fs::read(path).ok()?).into_owned(),
        ))
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        self.0
            .lines()
            .find_map(|line| line.strip_prefix(name)?.strip_prefix(':'))
            .map(str::trim)
    }

    pub fn number<T: std::str::FromStr>(&self, name: &str) -> Option<T> {
        self.text(name)?.parse().ok()
    }

    /// Whether the set of signals of this name has `signal`.
    pub fn has_signal(&self, name: &str, signal: i32) -> bool {
        let set = self
            .text(name)
            .and_then(|set| u64::from_str_radix(set, 16).ok());
        set.and_then(|set| set.checked_shr(signal.wrapping_sub(1) as u32))
            .is_some_and(|set| set & 1 == 1)
    }
}

/// What a thread is doing.
pub enum Activity {
    Running,
    /// The thread is off the processor, in this call. Outside any call, the number is -1.
    Blocked(Call),
    /// The thread is gone, or hides from us.
    Unknown,
}

/// Tells what one thread is doing.
#[derive(Default)]
pub struct Probe {
    tid: Pid,
    syscall: Option<File>,
    stat: Option<File>,
}

impl Probe {
    /// A probe that holds no descriptors.
    pub fn new(tid: Pid) -> Self {
        Self {
            tid,
            syscall: None,
            stat: None,
        }
    }

    /// A faster probe, which keeps its files open. They stay with the thread even if its id is
    /// given to another.
    pub fn open(tid: Pid) -> Option<Self> {
        Some(Self {
            tid,
            syscall: Some(open(tid, "syscall")?),
            stat: Some(open(tid, "stat")?),
        })
    }

    /// Unlike the state, this shows a thread as blocked only once it has left the processor.
    pub fn activity(&self) -> Activity {
        let mut buffer = [0; 256];
        let text = self
            .read(self.syscall.as_ref(), "syscall", &mut buffer)
            .unwrap_or_default();
        let mut words = str::from_utf8(text).unwrap_or_default().split(' ');
        match words.next().map(str::parse) {
            Some(Ok(number)) => {
                let mut argument =
                    || u64::from_str_radix(words.next()?.strip_prefix("0x")?, 16).ok();
                Activity::Blocked(Call {
                    number,
                    args: std::array::from_fn(|_| argument().unwrap_or(0)),
                })
            }
            _ if text.starts_with(b"running") => Activity::Running,
            _ => Activity::Unknown,
        }
    }

    /// The thread's state, as the letter that `ps` shows.
    pub fn state(&self) -> Option<u8> {
        // The state follows the name, which may hold any character. Only numbers come after it.
        let mut buffer = [0; 128];
        let stat = self.read(self.stat.as_ref(), "stat", &mut buffer)?;
        stat.get(stat.iter().rposition(|&byte| byte == b')')? + 2)
            .copied()
    }

    fn read<'a>(&self, file: Option<&File>, name: &str, buffer: &'a mut [u8]) -> Option<&'a [u8]> {
        let length = match file {
            Some(file) => file.read_at(buffer, 0),
            None => open(self.tid, name)?.read_at(buffer, 0),
        };
        buffer.get(..length.ok()?)
    }
}

fn open(tid: Pid, name: &str) -> Option<File> {
    File::open(format!("/proc/{tid}/task/{tid}/{name}")).ok()
}

pub fn program(tid: Pid) -> PathBuf {
    let name = || {
        fs::read_to_string(format!("/proc/{tid}/comm"))
            .unwrap_or_default()
            .trim()
            .into()
    };
    fs::read_link(format!("/proc/{tid}/exe")).unwrap_or_else(|_| name())
}

/// The path of an open file, or a name such as `pipe:[7]`.
pub fn target(tid: Pid, fd: i32) -> Option<PathBuf> {
    fs::read_link(format!("/proc/{tid}/fd/{fd}")).ok()
}

pub fn metadata(tid: Pid, fd: i32) -> Option<Metadata> {
    fs::metadata(format!("/proc/{tid}/fd/{fd}")).ok()
}

/// `O_RDONLY`, `O_WRONLY` or `O_RDWR`.
pub fn access_mode(tid: Pid, fd: i32) -> Option<i32> {
    Some(
        i32::from_str_radix(Fields::descriptor(tid, fd)?.text("flags")?, 8).ok()? & libc::O_ACCMODE,
    )
}

/// The socket that a descriptor is, if it is one.
pub fn socket(tid: Pid, fd: i32) -> Option<Inode> {
    metadata(tid, fd)
        .filter(|file| file.file_type().is_socket())
        .map(|file| file.ino())
}

pub fn descriptors(tid: Pid) -> impl Iterator<Item = i32> {
    let entries = fs::read_dir(format!("/proc/{tid}/fd"))
        .into_iter()
        .flatten();
    entries.filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok())
}

pub fn sockets(tid: Pid) -> impl Iterator<Item = Inode> {
    descriptors(tid).filter_map(move |fd| socket(tid, fd))
}
