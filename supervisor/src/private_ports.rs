//! Ports of their own for commands that are not traced.

use std::{
    io,
    net::{IpAddr, SocketAddr},
    process::{Child, Command},
    sync::Arc,
};

use crate::{Unavailable, platform::Notified};

/// Gives commands on real time what [`isolate_network`](crate::Supervisor::isolate_network) gives
/// traced ones. Such a command can be debugged, but gains no privilege from `sudo`.
///
/// Of datagrams, only those sent with `connect` or `sendto` are checked.
#[derive(Clone)]
pub struct PrivatePorts(Arc<Notified>);

impl PrivatePorts {
    /// Fails where the kernel or a sandbox does not let this process answer system calls.
    pub fn new(is_unreachable: fn(IpAddr) -> bool) -> Result<Self, Unavailable> {
        Notified::new(is_unreachable).map(|notified| Self(Arc::new(notified)))
    }

    /// Starts a command. It shares its ports with the others that were started here.
    pub fn spawn(&self, command: &mut Command) -> io::Result<Child> {
        self.0.clone().spawn(command)
    }

    /// Where the commands listen in place of a fixed port.
    pub fn listener(&self, port: u16) -> Option<SocketAddr> {
        self.0.listener(port)
    }
}
