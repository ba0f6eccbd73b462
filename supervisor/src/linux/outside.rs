//! Sockets whose peer is outside the run, and whether an answer may be on its way on one.
//!
//! No protocol is known here, so this goes by who spoke last and how long ago, in real time.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Instant,
};

use super::{
    arch,
    diag::{self, Diag},
    proc::{self, Activity, Inode, Probe},
    sys::{self, Call, Pid},
};
use crate::Patience;

/// The direction of a call that moves data on the descriptor in its first argument.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Direction {
    Send,
    Receive,
}

impl Direction {
    pub fn of(call: &Call) -> Option<Self> {
        use libc::*;
        match call.number {
            SYS_write | SYS_writev | SYS_sendto | SYS_sendmsg | SYS_sendmmsg | SYS_sendfile => {
                Some(Self::Send)
            }
            SYS_read | SYS_readv | SYS_recvfrom | SYS_recvmsg | SYS_recvmmsg => Some(Self::Receive),
            _ => None,
        }
    }
}

/// The last thing that happened on a socket.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Event {
    /// A datagram socket was made, or a stream has ended.
    Nothing,
    /// A thread is inside `connect`.
    Connecting,
    /// `connect` has returned. The handshake may still be going on.
    Opened,
    Sent,
    Received,
}

struct Channel {
    peer: String,
    is_datagram: bool,
    last: Event,
    at: Instant,
    /// The thread that last connected or sent.
    asker: Option<Pid>,
    /// A TLS server sends session tickets that look like an answer to the first request.
    began_tls: Option<Instant>,
}

#[derive(Default)]
pub struct Outside {
    channels: BTreeMap<Inode, Channel>,
    pub patience: Patience,
}

impl Outside {
    pub fn is_empty(&self) -> bool {
        self.channels.is_empty()
    }

    pub fn add(&mut self, inode: Inode, peer: String, is_datagram: bool, last: Event) {
        self.channels.insert(
            inode,
            Channel {
                peer,
                is_datagram,
                last,
                at: Instant::now(),
                asker: None,
                began_tls: None,
            },
        );
    }

    pub fn is_datagram(&self, inode: Inode) -> bool {
        self.channels
            .get(&inode)
            .is_some_and(|channel| channel.is_datagram)
    }

    pub fn keep_only(&mut self, open: &BTreeSet<Inode>) {
        self.channels.retain(|inode, _| open.contains(inode));
    }

    /// Takes note of the return from `connect`. Tells whether the socket is one to the outside.
    pub fn connected(&mut self, inode: Inode, tid: Pid, failed: bool) -> bool {
        let Some(channel) = self.channels.get_mut(&inode) else {
            return false;
        };
        if channel.last == Event::Connecting {
            channel.note(if failed {
                Event::Nothing
            } else {
                Event::Opened
            });
            channel.asker = Some(tid);
        }
        true
    }

    pub fn sending(&mut self, inode: Inode, tid: Pid, call: &Call) {
        let Some(channel) = self.channels.get_mut(&inode) else {
            return;
        };
        if is_tls_handshake(tid, call) {
            channel.began_tls = Some(Instant::now());
        }
        channel.note(Event::Sent);
        channel.asker = Some(tid);
    }

    pub fn received(&mut self, inode: Inode, result: i64) {
        let Some(channel) = self.channels.get_mut(&inode) else {
            return;
        };
        if result > 0 {
            channel.note(Event::Received);
        } else if result == 0
            || result == sys::failure(libc::ECONNRESET)
            || result == sys::failure(libc::ECONNREFUSED)
        {
            channel.note(Event::Nothing);
        }
    }

    /// A peer from which something may be on its way.
    pub fn awaited(&mut self, diag: &mut Diag) -> Option<String> {
        let patience = self.patience;
        self.channels.iter_mut().find_map(|(&inode, channel)| {
            channel
                .is_awaited(inode, patience, diag)
                .then(|| channel.peer.clone())
        })
    }
}

impl Channel {
    fn note(&mut self, event: Event) {
        self.last = event;
        self.at = Instant::now();
    }

    fn is_awaited(&mut self, inode: Inode, patience: Patience, diag: &mut Diag) -> bool {
        let silence = self.at.elapsed();
        let by_time = match self.last {
            Event::Nothing => return false,
            Event::Connecting => true,
            Event::Opened if silence < patience.opening => true,
            Event::Opened => {
                let is_connecting = diag
                    .list(1 << diag::SYN_SENT)
                    .iter()
                    .any(|socket| socket.inode == inode);
                self.note(if is_connecting {
                    Event::Opened
                } else {
                    Event::Received
                });
                true
            }
            Event::Sent => {
                silence
                    < if self.is_datagram {
                        patience.opening
                    } else {
                        patience.answer
                    }
            }
            Event::Received => {
                silence < patience.more
                    || self
                        .began_tls
                        .is_some_and(|at| at.elapsed() < patience.opening)
            }
        };
        by_time
            || silence < patience.answer && self.asker.is_some_and(|tid| is_waiting_for(tid, inode))
    }
}

/// Whether a thread is blocked on this socket alone, as a synchronous client is until its answer is
/// whole.
fn is_waiting_for(tid: Pid, inode: Inode) -> bool {
    let Activity::Blocked(call) = Probe::new(tid).activity() else {
        return false;
    };
    let fd = match call.number {
        arch::POLL | libc::SYS_ppoll if call.int(1) == 1 => {
            sys::read_bytes(tid, call.args[0]).map(i32::from_ne_bytes)
        }
        _ => Direction::of(&call).map(|_| call.int(0)),
    };
    fd.and_then(|fd| proc::socket(tid, fd)) == Some(inode)
}

fn is_tls_handshake(tid: Pid, call: &Call) -> bool {
    let follow = |address: u64| sys::read_words::<1>(tid, address).map(|[pointer]| pointer as u64);
    let data = match call.number {
        libc::SYS_write | libc::SYS_sendto => Some(call.args[1]),
        libc::SYS_writev => follow(call.args[1]),
        libc::SYS_sendmsg => follow(call.args[1].wrapping_add(16)).and_then(follow),
        _ => None,
    };
    data.and_then(|data| sys::read_bytes(tid, data)) == Some([0x16, 0x03])
}
