//! Gives the trees TCP ports of their own, and keeps them from some addresses.
//!
//! A `bind` to a fixed port gets a free one on loopback instead, and a `connect` to that fixed port
//! is led there. The address is changed in the tracee's memory for the length of the call.

use std::{
    collections::{BTreeMap, BTreeSet},
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener},
};

use super::{
    diag::{self, Diag, bytes},
    proc::{self, Inode},
    sys::{self, Call, Pid, failure},
};

/// The size of a `sockaddr_in6` up to the end of its address.
const LONGEST: usize = 24;

pub struct Ports {
    is_unreachable: fn(IpAddr) -> bool,
    /// The sockets that asked for each fixed port.
    bound: BTreeMap<u16, BTreeSet<Inode>>,
    /// What to put back, and where, when a thread leaves its call.
    originals: BTreeMap<Pid, (u64, Vec<u8>)>,
}

/// An internet address in a tracee's memory.
struct Argument {
    pointer: u64,
    raw: Vec<u8>,
    address: SocketAddr,
}

impl Ports {
    pub fn new(is_unreachable: fn(IpAddr) -> bool) -> Self {
        Self {
            is_unreachable,
            bound: BTreeMap::new(),
            originals: BTreeMap::new(),
        }
    }

    /// Where the sockets that asked for `port` listen.
    pub fn listeners(&self, port: u16, diag: &mut Diag) -> Vec<SocketAddr> {
        let Some(inodes) = self.bound.get(&port) else {
            return Vec::new();
        };
        let listeners = diag.list(1 << diag::LISTEN).into_iter();
        listeners
            .filter(|socket| inodes.contains(&socket.inode))
            .map(|socket| match socket.ends.local {
                at if at.ip().is_unspecified() => (Ipv4Addr::LOCALHOST, at.port()).into(),
                at => at,
            })
            .collect()
    }

    /// Redirects a call that is about to run. Returns its result if it must not run.
    pub fn enter(
        &mut self,
        (pid, tid): (Pid, Pid),
        call: &Call,
        is_datagram: impl Fn(Inode) -> bool,
        diag: &mut Diag,
    ) -> Option<i64> {
        let argument = Argument::of(tid, call)?;
        let ip = argument.address.ip().to_canonical();
        let port = argument.address.port();
        let refused = Some(failure(libc::ECONNREFUSED));
        if call.number != libc::SYS_bind && (self.is_unreachable)(ip) {
            return refused;
        }
        let inode = proc::socket(tid, call.int(0)).filter(|&inode| !is_datagram(inode))?;
        let is_local = ip.is_loopback() || ip.is_unspecified();
        let instead = match call.number {
            libc::SYS_bind if port != 0 => {
                self.bound.entry(port).or_default().insert(inode);
                SocketAddr::new(loopback(pid, call.int(0), argument.address.ip()), 0)
            }
            libc::SYS_connect if is_local && self.bound.contains_key(&port) => {
                let mut listeners = self.listeners(port, diag).into_iter();
                match listeners.find(|at| at.is_ipv4() || argument.address.is_ipv6()) {
                    Some(listener) => listener,
                    None => return refused,
                }
            }
            _ => return None,
        };
        if sys::write_bytes(tid, argument.pointer, &argument.with(instead)) {
            self.originals.insert(tid, (argument.pointer, argument.raw));
        }
        None
    }

    /// Leaves the address of a thread's call as it now is.
    pub fn forget(&mut self, tid: Pid) {
        self.originals.remove(&tid);
    }

    /// Puts back the address that a thread's call was given.
    pub fn leave(&mut self, tid: Pid) {
        if let Some((pointer, raw)) = self.originals.remove(&tid) {
            sys::write_bytes(tid, pointer, &raw);
        }
    }
}

/// The loopback address for a socket that asks for `asked`.
fn loopback(pid: Pid, fd: i32, asked: IpAddr) -> IpAddr {
    if asked.to_canonical().is_loopback() {
        return asked;
    } else if asked.is_ipv4() {
        return Ipv4Addr::LOCALHOST.into();
    }
    match sys::duplicate(pid, fd).map(|socket| sys::is_ipv6_only(&socket)) {
        Some(false) => Ipv4Addr::LOCALHOST.into(),
        Some(true) if TcpListener::bind((Ipv6Addr::LOCALHOST, 0)).is_ok() => {
            Ipv6Addr::LOCALHOST.into()
        }
        // No other address is sure to suit the socket.
        _ => Ipv6Addr::UNSPECIFIED.into(),
    }
}

impl Argument {
    fn of(tid: Pid, call: &Call) -> Option<Self> {
        let pointer = match call.number {
            libc::SYS_bind | libc::SYS_connect => call.args[1],
            libc::SYS_sendto => call.args[4],
            libc::SYS_sendmsg | libc::SYS_sendmmsg => {
                u64::from_ne_bytes(sys::read_bytes(tid, call.args[1])?)
            }
            _ => return None,
        };
        let mut raw = vec![0; LONGEST];
        let length = sys::read_some(tid, pointer, &mut raw).ok()?;
        raw.truncate(length);
        let ip = match i32::from(u16::from_ne_bytes(bytes(&raw, 0)?)) {
            libc::AF_INET => {
                raw.truncate(8);
                IpAddr::from(bytes::<4>(&raw, 4)?)
            }
            libc::AF_INET6 => IpAddr::from(bytes::<16>(&raw, 8)?),
            _ => return None,
        };
        let address = SocketAddr::new(ip, u16::from_be_bytes(bytes(&raw, 2)?));
        Some(Self {
            pointer,
            raw,
            address,
        })
    }

    /// The argument's bytes for another address, which an IPv4 argument takes only of its family.
    fn with(&self, address: SocketAddr) -> Vec<u8> {
        let mut raw = self.raw.clone();
        raw[2..4].copy_from_slice(&address.port().to_be_bytes());
        match address.ip() {
            IpAddr::V4(ip) if self.address.is_ipv4() => raw[4..].copy_from_slice(&ip.octets()),
            IpAddr::V4(ip) => raw[8..].copy_from_slice(&ip.to_ipv6_mapped().octets()),
            IpAddr::V6(ip) => raw[8..].copy_from_slice(&ip.octets()),
        }
        raw
    }
}
