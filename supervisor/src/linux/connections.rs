//! TCP connections with both ends in the run, and the bytes in flight on them.
//!
//! Nagle's algorithm, delayed ACKs and deferred interrupts can each hold bytes while every thread
//! sleeps, on the kernel's clock. Both sockets are on this machine, so what one has written is
//! compared with what the other has got.

use std::{
    collections::BTreeMap,
    net::{SocketAddr, TcpStream},
    os::fd::OwnedFd,
    time::Duration,
};

use super::{
    diag::{self, Diag, Ends, Socket},
    proc::{self, Inode},
    sys::{self, Pid},
};

/// A tracee's descriptor for a socket, at the time when it connected or accepted.
#[derive(Clone, Copy)]
pub struct Holder {
    pub pid: Pid,
    pub fd: i32,
    pub accepted: bool,
}

/// The least settled of the connections.
#[derive(Clone, Copy)]
pub enum Traffic {
    Still,
    /// A handshake is unfinished, as when a backlog is full. The kernel goes on with it on its own
    /// clock.
    Connecting(Ends),
    InFlight,
}

struct Connection {
    ends: Ends,
    holder: Holder,
    /// The holder of the other socket, if that is a tracee too.
    far_holder: Option<Holder>,
}

#[derive(Default)]
pub struct Connections {
    /// Sockets whose addresses have not been looked up yet.
    new: BTreeMap<Inode, Holder>,
    known: BTreeMap<Inode, Connection>,
    /// The run's processor time when nothing was last in flight.
    still_at: Option<Duration>,
}

impl Connections {
    pub fn add(&mut self, inode: Inode, holder: Holder) {
        self.new.insert(inode, holder);
    }

    pub fn has_new(&self) -> bool {
        !self.new.is_empty()
    }

    /// Looks up the new sockets. Returns those that were accepted from a client outside the run.
    pub fn identify(&mut self, diag: &mut Diag) -> Vec<(Inode, Ends)> {
        self.still_at = None;
        let mut table = None;
        let mut accepted = Vec::new();
        for (inode, holder) in std::mem::take(&mut self.new) {
            let ends = match duplicate(inode, holder).map(|socket| ends_of(&socket.into())) {
                Some(Some(ends)) => Some(ends),
                _ => {
                    let table = table.get_or_insert_with(|| {
                        diag.list(!(1 << diag::LISTEN | 1 << diag::TIME_WAIT))
                    });
                    table
                        .iter()
                        .find(|socket| socket.inode == inode)
                        .map(|socket| socket.ends)
                }
            };
            let Some(ends) = ends else { continue };
            self.known.insert(
                inode,
                Connection {
                    ends,
                    holder,
                    far_holder: None,
                },
            );
            if holder.accepted {
                accepted.push((inode, ends));
            }
        }
        accepted.retain(|&(inode, ends)| {
            let is_ours = |peer| proc::sockets(std::process::id() as Pid).any(|own| own == peer);
            let peer = diag.find(ends.reversed()).map(|peer| peer.inode);
            if let Some(client) = peer.filter(|peer| self.known.contains_key(peer)) {
                // The client's entry stands for both.
                let far_holder = self.known.remove(&inode).map(|server| server.holder);
                self.known
                    .entry(client)
                    .and_modify(|client| client.far_holder = far_holder);
                return false;
            }
            let is_outside = !peer.is_some_and(|peer| peer == 0 || is_ours(peer));
            is_outside && self.known.remove(&inode).is_some()
        });
        accepted
    }

    /// Looks at the connections, and forgets those that are over. `processor_time` is that of the
    /// traced and the enlisted threads.
    pub fn traffic(&mut self, diag: &mut Diag, processor_time: Duration) -> Traffic {
        let has_run = self.still_at != Some(processor_time);
        let mut traffic = Traffic::Still;
        self.known.retain(
            |_,
             &mut Connection {
                 ends,
                 holder,
                 far_holder,
             }| {
                // Only a connection from this process can have another writer than those threads.
                if !has_run && !holder.accepted {
                    return true;
                }
                let Some(near) = diag.find(ends) else {
                    return false;
                };
                let far = diag.find(ends.reversed());
                if near.state == diag::SYN_SENT
                    || far.is_some_and(|far| far.state == diag::SYN_RECEIVED)
                {
                    if matches!(traffic, Traffic::Still) {
                        traffic = Traffic::Connecting(ends);
                    }
                    return true;
                }
                let directions = far
                    .into_iter()
                    .flat_map(|far| [(near, far, Some(holder)), (far, near, far_holder)]);
                for (sender, receiver, holder) in directions {
                    if is_in_flight(&sender, &receiver) {
                        // Without a flush the bytes still leave, when the peer's delayed ACK does.
                        let holder = holder.filter(|_| sender.unsent > 0);
                        holder
                            .and_then(|holder| duplicate(sender.inode, holder))
                            .into_iter()
                            .for_each(sys::flush);
                        traffic = Traffic::InFlight;
                        return true;
                    }
                }
                near.inode != 0 || near.unsent > 0
            },
        );
        self.still_at = matches!(traffic, Traffic::Still).then_some(processor_time);
        traffic
    }
}

fn duplicate(inode: Inode, holder: Holder) -> Option<OwnedFd> {
    (proc::socket(holder.pid, holder.fd)? == inode)
        .then(|| sys::duplicate(holder.pid, holder.fd))?
}

fn ends_of(socket: &TcpStream) -> Option<Ends> {
    let [local, remote] = [socket.local_addr().ok()?, socket.peer_addr().ok()?].map(canonical);
    Some(Ends { local, remote })
}

/// An IPv4 address in its own form, even if an IPv6 socket has it.
pub fn canonical(address: SocketAddr) -> SocketAddr {
    (address.ip().to_canonical(), address.port()).into()
}

/// Whether something will reach `receiver` that could wake its reader. One that leaves bytes unread
/// is not reading.
fn is_in_flight(sender: &Socket, receiver: &Socket) -> bool {
    let is_receiving = matches!(
        receiver.state,
        diag::ESTABLISHED | diag::FIN_WAIT_1 | diag::FIN_WAIT_2
    );
    let has_closed = matches!(sender.state, diag::FIN_WAIT_1 | diag::LAST_ACK);
    let has_more = sender.unsent > 0 || sender.sent > receiver.received || has_closed;
    is_receiving && receiver.inode != 0 && receiver.unread == 0 && has_more
}
