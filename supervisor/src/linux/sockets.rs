//! System calls on sockets: which peers are in the run, and the timeouts that are set as socket
//! options.
//!
//! The filter stops no reads or writes. While a socket has a timeout or a peer outside the run,
//! they matter, and every thread is stopped at every call.

use std::{
    collections::{BTreeMap, BTreeSet},
    ffi::OsStr,
    fs,
    net::{IpAddr, SocketAddr},
    os::unix::{ffi::OsStrExt, fs::MetadataExt},
    path::{Path, PathBuf},
    time::Duration,
};

use super::{
    arch,
    connections::{self, Connections, Holder, Traffic},
    diag::{self, Diag, Ends, bytes},
    filter::RECEIVE_TIMEOUT,
    outside::{Direction, Event, Outside},
    page::{Layout::Timeval, Page},
    ports::Ports,
    proc::{self, Inode},
    sys::{self, Call, Pid, failure},
    waits::Wait,
};
use crate::{Caveat, Unavailable};

/// The file names of the sockets of daemons that start programs.
const DAEMONS: [&str; 5] = [
    "docker.sock",
    "podman.sock",
    "containerd.sock",
    "crio.sock",
    "buildkitd.sock",
];

enum Address {
    Internet(SocketAddr),
    Unix(UnixName, PathBuf),
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum UnixName {
    Abstract(Vec<u8>),
    File { device: u64, inode: u64 },
}

pub struct Sockets {
    diag: Diag,
    pub declared_ports: BTreeSet<u16>,
    /// The trees' own ports, if they have been given any.
    pub ports: Option<Ports>,
    listeners: BTreeSet<Inode>,
    unix_names: BTreeSet<UnixName>,
    connections: Connections,
    pub outside: Outside,
    timeouts: BTreeMap<(Inode, Direction), Duration>,
    /// Whether a socket that is watched may have been closed.
    pub may_have_closed: bool,
}

impl Sockets {
    pub fn new() -> Result<Self, Unavailable> {
        Ok(Self {
            diag: Diag::open()?,
            declared_ports: BTreeSet::new(),
            ports: None,
            listeners: BTreeSet::new(),
            unix_names: BTreeSet::new(),
            connections: Connections::default(),
            outside: Outside::default(),
            timeouts: BTreeMap::new(),
            may_have_closed: false,
        })
    }

    pub fn needs_every_call(&self) -> bool {
        !self.outside.is_empty() || !self.timeouts.is_empty()
    }

    /// The result of a call that sets or gets a timeout, which the kernel never learns of.
    pub fn answer(&mut self, tid: Pid, call: &Call) -> Option<i64> {
        if !matches!(call.number, libc::SYS_setsockopt | libc::SYS_getsockopt) {
            return None;
        }
        let direction = if RECEIVE_TIMEOUT.contains(&call.int(2)) {
            Direction::Receive
        } else {
            Direction::Send
        };
        let key = (proc::socket(tid, call.int(0))?, direction);
        let size = size_of::<libc::timeval>() as i32;
        if call.number == libc::SYS_getsockopt {
            let timeout = *self.timeouts.get(&key)?;
            let fits = i32::from_ne_bytes(sys::read_bytes(tid, call.args[4])?) >= size;
            let written = fits && Timeval.write(tid, call.args[3], timeout);
            return (written && sys::write_bytes(tid, call.args[4], &size.to_ne_bytes()))
                .then_some(0);
        }
        match Timeval
            .read(tid, call.args[3])
            .filter(|_| call.int(4) >= size)?
        {
            none if none.is_zero() => self.timeouts.remove(&key),
            timeout => self.timeouts.insert(key, timeout),
        };
        Some(0)
    }

    /// Leads a call to the trees' own ports. Returns its result if it must not run.
    pub fn redirect(&mut self, pid: Pid, tid: Pid, call: &Call) -> Option<i64> {
        let is_datagram = |inode| self.outside.is_datagram(inode);
        let ports = self.ports.as_mut()?;
        ports.enter((pid, tid), call, is_datagram, &mut self.diag)
    }

    /// Where the trees listen in place of a fixed port.
    pub fn listener(&mut self, port: u16) -> Option<SocketAddr> {
        let listeners = self.ports.as_ref()?.listeners(port, &mut self.diag);
        listeners.into_iter().min()
    }

    /// The wait that a call is, if its socket has a timeout.
    pub fn wait(&self, tid: Pid, call: &Call, page: &Page) -> Option<Wait> {
        if self.timeouts.is_empty() {
            return None;
        }
        let (direction, errno) = match call.number {
            libc::SYS_accept | libc::SYS_accept4 => (Direction::Receive, libc::EAGAIN),
            libc::SYS_connect if matches!(address(tid, call), Some(Address::Internet(_))) => {
                (Direction::Send, libc::EINPROGRESS)
            }
            libc::SYS_connect => (Direction::Send, libc::EAGAIN),
            _ => (Direction::of(call)?, libc::EAGAIN),
        };
        let timeout = self
            .timeouts
            .get(&(proc::socket(tid, call.int(0))?, direction))?;
        Some(Wait {
            deadline: page.deadline(*timeout, None),
            endless: *call,
            timeout_result: failure(errno),
        })
    }

    /// Takes note of a call that is about to run. Tells whether [`leave`](Self::leave) needs its
    /// result.
    pub fn enter(&mut self, pid: Pid, tid: Pid, call: &Call, caveats: &mut Vec<Caveat>) -> bool {
        let socket = || proc::socket(tid, call.int(0));
        match call.number {
            libc::SYS_socket => {
                matches!(call.int(0), libc::AF_INET | libc::AF_INET6)
                    && call.int(1) & 0xf == libc::SOCK_DGRAM
            }
            libc::SYS_listen => {
                self.listeners.extend(socket());
                false
            }
            libc::SYS_connect => {
                let Some((inode, address)) = socket().zip(address(tid, call)) else {
                    return false;
                };
                caveats.extend(self.connect(
                    inode,
                    Holder {
                        pid,
                        fd: call.int(0),
                        accepted: false,
                    },
                    address,
                ));
                true
            }
            libc::SYS_bind | libc::SYS_accept | libc::SYS_accept4 => true,
            _ if self.outside.is_empty() => false,
            _ => {
                let direction = Direction::of(call);
                if let Some(inode) = (direction == Some(Direction::Send)).then(socket).flatten() {
                    self.outside.sending(inode, tid, call);
                }
                direction == Some(Direction::Receive)
            }
        }
    }

    /// Takes note of a call that may close a socket.
    pub fn note_closing(&mut self, call: &Call) {
        self.may_have_closed |= matches!(
            call.number,
            libc::SYS_close | libc::SYS_close_range | libc::SYS_dup3 | arch::DUP2
        );
    }

    fn connect(&mut self, inode: Inode, holder: Holder, address: Address) -> Option<Caveat> {
        match address {
            Address::Internet(peer) if self.outside.is_datagram(inode) => {
                self.outside
                    .add(inode, peer.to_string(), true, Event::Nothing);
            }
            Address::Internet(peer) if self.is_in_the_run(peer) => {
                self.connections.add(inode, holder)
            }
            Address::Internet(peer) => {
                self.outside
                    .add(inode, peer.to_string(), false, Event::Connecting)
            }
            Address::Unix(name, _) if self.unix_names.contains(&name) => {}
            Address::Unix(_, path) => {
                self.outside
                    .add(inode, path.display().to_string(), false, Event::Connecting);
                return DAEMONS
                    .iter()
                    .any(|daemon| path.ends_with(daemon))
                    .then_some(Caveat::Daemon(path));
            }
        }
        None
    }

    fn is_in_the_run(&mut self, peer: SocketAddr) -> bool {
        let is_loopback = peer.ip().is_loopback() || peer.ip().is_unspecified();
        if is_loopback && self.declared_ports.contains(&peer.port()) {
            return true;
        }
        !self.listeners.is_empty()
            && self.diag.list(1 << diag::LISTEN).iter().any(|listener| {
                let at = listener.ends.local;
                let takes_address = at.ip() == peer.ip() || is_loopback && at.ip().is_unspecified();
                at.port() == peer.port()
                    && takes_address
                    && self.listeners.contains(&listener.inode)
            })
    }

    /// Takes note of a call's result.
    pub fn leave(&mut self, pid: Pid, tid: Pid, call: &Call, result: i64) -> Option<()> {
        let socket = || proc::socket(tid, call.int(0));
        let new_socket = || proc::socket(tid, i32::try_from(result).ok().filter(|&fd| fd >= 0)?);
        match call.number {
            libc::SYS_socket => {
                self.outside
                    .add(new_socket()?, "a UDP peer".into(), true, Event::Nothing)
            }
            libc::SYS_bind if result == 0 => {
                if let Address::Unix(name, _) = address(tid, call)? {
                    self.unix_names.insert(name);
                }
            }
            libc::SYS_connect => {
                let inode = socket()?;
                let goes_on = [
                    libc::EINPROGRESS,
                    libc::EALREADY,
                    libc::EISCONN,
                    libc::EINTR,
                ]
                .map(failure);
                let failed = result < 0 && result > -512 && !goes_on.contains(&result);
                let is_outside = self.outside.connected(inode, tid, failed);
                if !is_outside && !failed && matches!(address(tid, call)?, Address::Internet(_)) {
                    self.connections.add(
                        inode,
                        Holder {
                            pid,
                            fd: call.int(0),
                            accepted: false,
                        },
                    );
                }
            }
            libc::SYS_accept | libc::SYS_accept4 => {
                let inode = new_socket()?;
                self.connections.add(
                    inode,
                    Holder {
                        pid,
                        fd: result as i32,
                        accepted: true,
                    },
                );
                for direction in [Direction::Send, Direction::Receive] {
                    if let Some(&timeout) = self.timeouts.get(&(socket()?, direction)) {
                        self.timeouts.insert((inode, direction), timeout);
                    }
                }
            }
            _ if Direction::of(call) == Some(Direction::Receive) => {
                self.outside.received(socket()?, result)
            }
            _ => {}
        }
        Some(())
    }

    /// Whether [`update`](Self::update) has work to do.
    pub fn is_stale(&self) -> bool {
        self.connections.has_new() || self.may_have_closed && self.needs_every_call()
    }

    /// Looks up new connections and forgets closed sockets. `threads` has a live one of each
    /// process.
    pub fn update(&mut self, threads: impl Iterator<Item = Pid>) {
        for (inode, ends) in self.connections.identify(&mut self.diag) {
            self.outside
                .add(inode, ends.remote.to_string(), false, Event::Received);
        }
        if std::mem::take(&mut self.may_have_closed) && self.needs_every_call() {
            let open: BTreeSet<Inode> = threads.flat_map(proc::sockets).collect();
            self.outside.keep_only(&open);
            self.timeouts.retain(|(inode, _), _| open.contains(inode));
        }
    }

    pub fn traffic(&mut self, processor_time: Duration) -> Traffic {
        self.connections.traffic(&mut self.diag, processor_time)
    }

    pub fn awaited(&mut self) -> Option<String> {
        self.outside.awaited(&mut self.diag)
    }

    /// The client's socket of a connection, if it is open on this machine.
    pub fn client(&mut self, client: SocketAddr, server: SocketAddr) -> Option<Inode> {
        let ends = Ends {
            local: connections::canonical(client),
            remote: connections::canonical(server),
        };
        self.diag
            .find(ends)
            .map(|socket| socket.inode)
            .filter(|&inode| inode != 0)
    }
}

/// The address in a `bind` or `connect`. A path at which there is nothing gives none.
fn address(tid: Pid, call: &Call) -> Option<Address> {
    let mut buffer = [0; 128];
    let raw = buffer.get_mut(..usize::try_from(call.int(2)).ok()?)?;
    sys::read_some(tid, call.args[1], raw).ok()?;
    let internet = |ip: IpAddr| {
        Some(Address::Internet(
            (ip.to_canonical(), u16::from_be_bytes(bytes(raw, 2)?)).into(),
        ))
    };
    match i32::from(u16::from_ne_bytes(bytes(raw, 0)?)) {
        libc::AF_INET => internet(bytes::<4>(raw, 4)?.into()),
        libc::AF_INET6 => internet(bytes::<16>(raw, 8)?.into()),
        libc::AF_UNIX if *raw.get(2)? == 0 => {
            let shown = format!("@{}", String::from_utf8_lossy(&raw[3..]));
            Some(Address::Unix(
                UnixName::Abstract(raw[3..].to_vec()),
                shown.into(),
            ))
        }
        libc::AF_UNIX => {
            let path = Path::new(OsStr::from_bytes(raw[2..].split(|&byte| byte == 0).next()?));
            let file = fs::metadata(Path::new(&format!("/proc/{tid}/cwd")).join(path)).ok()?;
            Some(Address::Unix(
                UnixName::File {
                    device: file.dev(),
                    inode: file.ino(),
                },
                path.into(),
            ))
        }
        _ => None,
    }
}
