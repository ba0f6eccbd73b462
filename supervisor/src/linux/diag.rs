//! The kernel's account of TCP sockets, through `sock_diag`. It needs no privilege and no
//! descriptor of the socket.

use std::{
    fs::File,
    io::{self, Read, Write},
    net::{IpAddr, SocketAddr},
};

use super::{proc::Inode, sys};
use crate::Unavailable;

pub const ESTABLISHED: u8 = 1;
pub const SYN_SENT: u8 = 2;
pub const SYN_RECEIVED: u8 = 3;
pub const FIN_WAIT_1: u8 = 4;
pub const FIN_WAIT_2: u8 = 5;
pub const TIME_WAIT: u8 = 6;
pub const LAST_ACK: u8 = 9;
pub const LISTEN: u8 = 10;

const SOCK_DIAG_BY_FAMILY: u16 = 20;
const INET_DIAG_INFO: u16 = 2;
const HEADER: usize = 16;

/// The two ends of a connection, as one of its sockets sees them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ends {
    pub local: SocketAddr,
    pub remote: SocketAddr,
}

impl Ends {
    pub fn reversed(self) -> Self {
        Self {
            local: self.remote,
            remote: self.local,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Socket {
    pub ends: Ends,
    pub state: u8,
    /// Zero before the socket is accepted and after it is closed.
    pub inode: Inode,
    /// Bytes that have arrived and that the program has not read.
    pub unread: u32,
    /// Bytes that the program has written and the kernel holds back.
    pub unsent: u32,
    pub sent: u64,
    pub received: u64,
}

pub struct Diag {
    netlink: File,
    buffer: Vec<u8>,
}

impl Diag {
    pub fn open() -> Result<Self, Unavailable> {
        let kind = libc::SOCK_DGRAM | libc::SOCK_CLOEXEC | libc::SOCK_NONBLOCK;
        // SAFETY: The call touches no memory, and returns a new descriptor.
        let netlink = unsafe {
            sys::own(libc::socket(libc::AF_NETLINK, kind, libc::NETLINK_SOCK_DIAG).into())
        };
        let netlink = netlink.ok_or_else(|| sys::refused("sock_diag"))?.into();
        let mut diag = Self {
            netlink,
            buffer: vec![0; 32 << 10],
        };
        let listeners = diag.ask(&request(libc::AF_INET, 1 << LISTEN, None), &mut Vec::new());
        listeners.map_err(|cause| Unavailable::Refused {
            what: "sock_diag",
            cause,
        })?;
        Ok(diag)
    }

    /// Every socket whose state is among the bits of `states`. Unless only listeners are asked for,
    /// this walks the kernel's whole table.
    pub fn list(&mut self, states: u32) -> Vec<Socket> {
        let mut sockets = Vec::new();
        for family in [libc::AF_INET, libc::AF_INET6] {
            // A kernel without IPv6 has no such sockets.
            let _ = self.ask(&request(family, states, None), &mut sockets);
        }
        sockets
    }

    pub fn find(&mut self, ends: Ends) -> Option<Socket> {
        let family = if ends.local.is_ipv4() {
            libc::AF_INET
        } else {
            libc::AF_INET6
        };
        let mut sockets = Vec::new();
        self.ask(&request(family, u32::MAX, Some(ends)), &mut sockets)
            .ok()?;
        // Where there is no such connection, the kernel answers with the listener.
        sockets.pop().filter(|socket| socket.state != LISTEN)
    }

    fn ask(&mut self, request: &[u8], sockets: &mut Vec<Socket>) -> io::Result<()> {
        self.netlink.write_all(request)?;
        loop {
            let length = self.netlink.read(&mut self.buffer)?;
            let mut messages = &self.buffer[..length];
            while let Some(length) = bytes(messages, 0).map(u32::from_ne_bytes) {
                let message = messages
                    .get(..length as usize)
                    .filter(|message| message.len() >= HEADER);
                let message = message.ok_or(io::ErrorKind::InvalidData)?;
                let [kind, flags] =
                    [4, 6].map(|offset| bytes(message, offset).map_or(0, u16::from_ne_bytes));
                if kind != SOCK_DIAG_BY_FAMILY {
                    return match bytes(message, HEADER).map_or(0, i32::from_ne_bytes) {
                        0 => Ok(()),
                        error => Err(io::Error::from_raw_os_error(-error)),
                    };
                }
                sockets.extend(parse(&message[HEADER..]));
                if flags & libc::NLM_F_MULTI as u16 == 0 {
                    return Ok(());
                }
                messages = messages
                    .get(message.len().next_multiple_of(4)..)
                    .unwrap_or_default();
            }
        }
    }
}

/// A netlink header and an `inet_diag_req_v2`, for one socket or for all.
fn request(family: i32, states: u32, ends: Option<Ends>) -> [u8; 72] {
    let mut request = [0; 72];
    let mut put =
        |offset: usize, bytes: &[u8]| request[offset..][..bytes.len()].copy_from_slice(bytes);
    let flags = libc::NLM_F_REQUEST | if ends.is_none() { libc::NLM_F_DUMP } else { 0 };
    put(0, &72_u32.to_ne_bytes());
    put(
        4,
        [SOCK_DIAG_BY_FAMILY, flags as u16]
            .map(u16::to_ne_bytes)
            .as_flattened(),
    );
    put(
        16,
        &[
            family as u8,
            libc::IPPROTO_TCP as u8,
            u8::from(ends.is_some()) << (INET_DIAG_INFO - 1),
        ],
    );
    put(20, &states.to_ne_bytes());
    for (index, end) in ends
        .into_iter()
        .flat_map(|ends| [ends.local, ends.remote])
        .enumerate()
    {
        put(24 + 2 * index, &end.port().to_be_bytes());
        match end.ip() {
            IpAddr::V4(address) => put(28 + 16 * index, &address.octets()),
            IpAddr::V6(address) => put(28 + 16 * index, &address.octets()),
        }
    }
    // No cookie.
    put(64, &[0xff; 8]);
    request
}

/// Reads an `inet_diag_msg`, and the `tcp_info` after it if there is one.
fn parse(message: &[u8]) -> Option<Socket> {
    let [family, state] = bytes::<2>(message, 0)?;
    let end = |index: usize| {
        let address = match i32::from(family) {
            libc::AF_INET => IpAddr::from(bytes::<4>(message, 8 + 16 * index)?),
            _ => IpAddr::from(bytes::<16>(message, 8 + 16 * index)?).to_canonical(),
        };
        Some(SocketAddr::new(
            address,
            u16::from_be_bytes(bytes(message, 4 + 2 * index)?),
        ))
    };
    let info = attribute(message.get(72..)?, INET_DIAG_INFO).unwrap_or_default();
    let counter = |offset| bytes(info, offset).map_or(0, u64::from_ne_bytes);
    let retransmitted = counter(208);
    Some(Socket {
        ends: Ends {
            local: end(0)?,
            remote: end(1)?,
        },
        state,
        inode: u32::from_ne_bytes(bytes(message, 68)?).into(),
        unread: u32::from_ne_bytes(bytes(message, 56)?),
        unsent: bytes(info, 144).map_or(0, u32::from_ne_bytes),
        sent: counter(200).saturating_sub(retransmitted),
        received: counter(128),
    })
}

fn attribute(mut attributes: &[u8], wanted: u16) -> Option<&[u8]> {
    loop {
        let length = usize::from(u16::from_ne_bytes(bytes(attributes, 0)?));
        let value = attributes.get(4..length)?;
        if u16::from_ne_bytes(bytes(attributes, 2)?) == wanted {
            return Some(value);
        }
        attributes = attributes.get(length.next_multiple_of(4)..)?;
    }
}

pub fn bytes<const N: usize>(from: &[u8], offset: usize) -> Option<[u8; N]> {
    from.get(offset..)?.first_chunk().copied()
}
