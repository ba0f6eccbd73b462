//! Kubernetes' functions of IP addresses and networks, which are stricter than the API's older
//! fields.
//!
//! Follows `k8s.io/apiserver/pkg/cel/library/ip.go` and `k8s.io/apiserver/pkg/cel/library/cidr.go`.

use std::net::{IpAddr, Ipv6Addr};

use crate::failure::{Failure, Outcome, no_overload};
use crate::opaque::Opaque;
use crate::scalars::cidr::Cidr;
use crate::scalars::go::quote;
use crate::value::Val;

const BAD_NETWORK: &str = "network address parse error during conversion from string";

/// Calls a function of addresses or networks. `None` if the call is not one.
pub(super) fn call(name: &str, arguments: &[Val]) -> Option<Outcome> {
    match arguments {
        [Val::String(text)] => of_text(name, text).map(|result| result.map_err(Failure::Error)),
        [Val::Opaque(opaque), rest @ ..] => match &**opaque {
            Opaque::Ip(ip) => of_address(name, *ip).map(Ok),
            Opaque::Cidr(cidr) => of_network(name, *cidr, rest),
            _ => None,
        },
        _ => None,
    }
}

fn of_text(name: &str, text: &str) -> Option<Result<Val, String>> {
    Some(match name {
        "isIP" => Ok(address(text).is_ok().into()),
        "isCIDR" => Ok(network(text).is_ok().into()),
        "ip" => address(text).map(|ip| Opaque::Ip(ip).into()),
        "cidr" => network(text).map(|cidr| Opaque::Cidr(cidr).into()),
        "ip.isCanonical" => address(text).map(|ip| (ip.to_string() == text).into()),
        _ => return None,
    })
}

fn of_address(name: &str, ip: IpAddr) -> Option<Val> {
    let (is_link_local, is_link_local_multicast, is_broadcast) = match ip {
        IpAddr::V4(ip) => (
            ip.is_link_local(),
            ip.octets().starts_with(&[224, 0, 0]),
            ip.is_broadcast(),
        ),
        IpAddr::V6(ip) => (
            ip.is_unicast_link_local(),
            ip.segments()[0] & 0xff0f == 0xff02,
            false,
        ),
    };
    let is_special = ip.is_unspecified()
        || ip.is_loopback()
        || ip.is_multicast()
        || is_link_local
        || is_broadcast;
    Some(match name {
        "string" => ip.to_string().into(),
        "family" => Val::Int(if ip.is_ipv4() { 4 } else { 6 }),
        "isUnspecified" => ip.is_unspecified().into(),
        "isLoopback" => ip.is_loopback().into(),
        "isLinkLocalUnicast" => is_link_local.into(),
        "isLinkLocalMulticast" => is_link_local_multicast.into(),
        "isGlobalUnicast" => (!is_special).into(),
        _ => return None,
    })
}

fn of_network(name: &str, cidr: Cidr, rest: &[Val]) -> Option<Outcome> {
    let covers = |other: Cidr| Val::Bool(cidr.prefix <= other.prefix && cidr.contains(other.ip));
    Some(match (name, rest) {
        ("string", []) => Ok(Opaque::Cidr(cidr).to_string().into()),
        ("ip", []) => Ok(Opaque::Ip(cidr.ip).into()),
        ("masked", []) => Ok(Opaque::Cidr(Cidr {
            ip: cidr.network(),
            ..cidr
        })
        .into()),
        ("prefixLength", []) => Ok(Val::Int(cidr.prefix.into())),
        // The real server loses the cause of this failure.
        ("containsIP", [Val::String(text)]) => address(text)
            .map(|ip| cidr.contains(ip).into())
            .map_err(|_| no_overload(name, rest)),
        ("containsCIDR", [Val::String(text)]) => network(text).map(covers).map_err(Failure::Error),
        (_, [Val::Opaque(other)]) => match **other {
            Opaque::Ip(ip) => Ok(cidr.contains(ip).into()),
            Opaque::Cidr(other) => Ok(covers(other)),
            _ => return None,
        },
        _ => return None,
    })
}

fn address(text: &str) -> Result<IpAddr, String> {
    if text
        .split_once('%')
        .is_some_and(|(ip, zone)| ip.parse::<Ipv6Addr>().is_ok() && !zone.is_empty())
    {
        return Err(format!(
            "IP address {} with zone value is not allowed",
            quote(text)
        ));
    }
    let malformed = |why| {
        format!(
            "IP Address {} parse error during conversion from string: {why}",
            quote(text)
        )
    };
    refuse_mapped(parse_address(text).map_err(malformed)?, text)
}

fn network(text: &str) -> Result<Cidr, String> {
    let malformed = |why| {
        format!(
            "{BAD_NETWORK}: {BAD_NETWORK}: netip.ParsePrefix({}): {why}",
            quote(text)
        )
    };
    let cidr = parse_network(text).map_err(malformed)?;
    refuse_mapped(cidr.ip, text).map_err(|why| format!("{BAD_NETWORK}: {why}"))?;
    Ok(cidr)
}

fn refuse_mapped(ip: IpAddr, text: &str) -> Result<IpAddr, String> {
    if ip == ip.to_canonical() {
        Ok(ip)
    } else {
        Err(format!(
            "IPv4-mapped IPv6 address {} is not allowed",
            quote(text)
        ))
    }
}

fn parse_address(text: &str) -> Result<IpAddr, String> {
    text.parse()
        .map_err(|_| format!("ParseAddr({}): unable to parse IP", quote(text)))
}

fn parse_network(text: &str) -> Result<Cidr, String> {
    let (ip, bits) = text.rsplit_once('/').ok_or("no '/'")?;
    let ip = parse_address(ip)?;
    let prefix = bits
        .parse()
        .ok()
        .filter(|prefix: &u32| prefix.to_string() == bits);
    let prefix = prefix.ok_or_else(|| format!("bad bits after slash: {}", quote(bits)))?;
    if prefix > if ip.is_ipv4() { 32 } else { 128 } {
        return Err("prefix length out of range".into());
    }
    Ok(Cidr { ip, prefix })
}
