//! Notices the sockets of an operator on virtual time.
//!
//! Tokio has one switch for signal handlers and sockets. A paused clock does not wait for a socket,
//! so a run that used one would time out by chance. Linux lists what a runtime waits for in the
//! `fdinfo` of its epoll descriptor.

use std::{
    fs::{self, File},
    io,
    os::{
        fd::{AsRawFd, RawFd},
        unix::fs::FileExt,
    },
    sync::LazyLock,
};

use tokio::{
    net::UnixDatagram,
    runtime::{Builder, Runtime},
};

/// The sockets, pipes and child processes that one runtime waits for.
pub(super) struct Sockets {
    fdinfo: File,
    /// How many descriptors the runtime has registered for itself.
    own: usize,
}

impl Sockets {
    /// Whether this system can show them.
    pub fn can_be_watched() -> bool {
        static CAN: LazyLock<bool> = LazyLock::new(|| {
            let runtime = Builder::new_current_thread().enable_io().build();
            runtime.is_ok_and(|runtime| Sockets::of(&runtime).is_ok())
        });
        *CAN
    }

    /// Watches a runtime that has I/O enabled and has run nothing yet.
    pub fn of(runtime: &Runtime) -> io::Result<Self> {
        let _inside = runtime.enter();
        // Tokio does not tell its epoll descriptor. It is the one that lists this socket.
        let marker = UnixDatagram::unbound()?;
        let inode = format!(" ino:{:x} ", rustix::fs::fstat(&marker)?.st_ino);
        let number = marker.as_raw_fd().to_string();
        let is_marker = |entry: &str| {
            entry.split_whitespace().next() == Some(number.as_str()) && entry.contains(&inode)
        };
        // It is just below the marker, unless other threads have opened or closed files meanwhile.
        let below = (0..marker.as_raw_fd()).rev();
        let all = std::iter::once_with(open_descriptors).flatten();
        let find = |descriptor: RawFd| {
            let fdinfo = File::open(format!("/proc/self/fdinfo/{descriptor}")).ok()?;
            let text = read(&fdinfo).ok()?;
            let own = entries(&text).filter(|entry| !is_marker(entry)).count();
            (own < entries(&text).count()).then_some(Self { fdinfo, own })
        };
        below
            .chain(all)
            .find_map(find)
            .ok_or_else(|| io::Error::other("/proc does not list the runtime's descriptors"))
    }

    pub fn any(&self) -> bool {
        read(&self.fdinfo).is_ok_and(|text| entries(&text).count() > self.own)
    }
}

fn open_descriptors() -> impl Iterator<Item = RawFd> {
    let listed = fs::read_dir("/proc/self/fd")
        .into_iter()
        .flatten()
        .flatten();
    listed.filter_map(|entry| entry.file_name().to_str()?.parse().ok())
}

/// The start of an `fdinfo` file, which has room for more entries than a runtime makes for itself.
fn read(fdinfo: &File) -> io::Result<String> {
    let mut bytes = [0; 1024];
    let length = fdinfo.read_at(&mut bytes, 0)?;
    Ok(String::from_utf8_lossy(&bytes[..length]).into_owned())
}

fn entries(fdinfo: &str) -> impl Iterator<Item = &str> {
    fdinfo.lines().filter_map(|line| line.strip_prefix("tfd:"))
}
