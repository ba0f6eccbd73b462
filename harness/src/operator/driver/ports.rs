//! Where an operator in another process listens, and which addresses it may not dial.

use std::{
    net::{IpAddr, Ipv4Addr, SocketAddr, TcpStream},
    time::Duration,
};

use understudy_supervisor::{PrivatePorts, Remote};

/// The networks from which the fake draws the addresses of Services, pods and nodes, as `NO_PROXY`
/// takes them.
pub(super) const CLUSTER_NETWORKS: &str = "10.96.0.0/16,10.244.0.0/14,192.0.2.0/24";

/// Whether the fake may have handed out an address. It draws none from `10.96.0.0/24` but its own,
/// which leaves the DNS server of a real cluster around the run within reach.
pub(super) fn is_the_clusters(address: IpAddr) -> bool {
    let IpAddr::V4(address) = address else {
        return false;
    };
    matches!(
        address.octets(),
        [10, 96, 0, 1] | [10, 96, 1..=255, _] | [10, 244..=247, ..] | [192, 0, 2, _]
    )
}

/// The operator's TCP ports. Any thread may use them.
#[derive(Clone, Default)]
pub(crate) enum Ports {
    /// Those of the machine.
    #[default]
    Shared,
    /// The run's own, on virtual time.
    Traced(Remote),
    /// The run's own, on real time.
    Private(PrivatePorts),
}

impl Ports {
    /// Where the operator listens in place of a fixed port, if it has ports of its own.
    pub fn listener(&self, port: u16) -> Option<SocketAddr> {
        match self {
            Self::Shared => None,
            Self::Traced(supervisor) => supervisor.listener(port),
            Self::Private(ports) => ports.listener(port),
        }
    }

    pub fn connect(&self, port: u16) -> Option<TcpStream> {
        let address = match self {
            Self::Shared => (Ipv4Addr::LOCALHOST, port).into(),
            _ => self.listener(port)?,
        };
        TcpStream::connect_timeout(&address, Duration::from_secs(5)).ok()
    }

    pub fn is_open(&self, port: u16) -> bool {
        match self {
            Self::Shared => self.connect(port).is_some(),
            _ => self.listener(port).is_some(),
        }
    }

    /// Moves a virtual clock on, for a thread that waits for the operator's answer.
    pub fn let_time_pass(&self, duration: Duration) {
        if let Self::Traced(supervisor) = self {
            supervisor.pass(duration);
        }
    }
}
