//! IP addresses and networks.

use std::net::{IpAddr, Ipv4Addr};

/// Parses an address as the API's older fields do: it accepts leading zeros, and reads an
/// IPv4-mapped address as IPv4.
pub fn parse_ip(text: &str) -> Option<IpAddr> {
    if let Ok(ip) = text.parse::<IpAddr>() {
        return Some(ip.to_canonical());
    }
    let octet = |part: &str| part.parse::<u8>().ok().filter(|_| !part.starts_with('+'));
    let octets: Vec<u8> = text.split('.').map(octet).collect::<Option<_>>()?;
    Some(Ipv4Addr::from(<[u8; 4]>::try_from(octets).ok()?).into())
}

/// An address and a prefix length.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cidr {
    /// The address as it was written, host bits included.
    pub ip: IpAddr,
    /// How many leading bits name the network.
    pub prefix: u32,
}

impl Cidr {
    /// Parses a network as leniently as [`parse_ip`] does an address.
    pub fn parse(text: &str) -> Option<Self> {
        let (ip, prefix) = text
            .split_once('/')
            .filter(|(_, prefix)| !prefix.starts_with('+'))?;
        let ip = parse_ip(ip)?;
        let prefix = prefix.parse().ok()?;
        (prefix <= if ip.is_ipv4() { 32 } else { 128 }).then_some(Self { ip, prefix })
    }

    fn mask(self, ip: IpAddr) -> IpAddr {
        match ip {
            IpAddr::V4(ip) => {
                IpAddr::V4((ip.to_bits() & !u32::MAX.unbounded_shr(self.prefix)).into())
            }
            IpAddr::V6(ip) => {
                IpAddr::V6((ip.to_bits() & !u128::MAX.unbounded_shr(self.prefix)).into())
            }
        }
    }

    /// The address without its host bits.
    pub fn network(self) -> IpAddr {
        self.mask(self.ip)
    }

    /// Whether an address is in the network.
    pub fn contains(self, ip: IpAddr) -> bool {
        self.mask(ip) == self.network()
    }
}
