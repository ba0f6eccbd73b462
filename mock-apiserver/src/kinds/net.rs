//! IP addresses and networks, read as leniently as the real server reads them in its older fields.
//!
//! Follows `k8s.io/apimachinery/pkg/util/validation/ip.go`.

use std::net::{IpAddr, Ipv4Addr};

use super::field::Field;
pub(super) use crate::meta::cidr::{Cidr, parse_ip};
use crate::meta::names;
use crate::meta::status::quote;

pub(super) const PROTOCOLS: [&str; 3] = ["SCTP", "TCP", "UDP"];

pub(super) fn ip(text: &str) -> Vec<String> {
    let fault = || "must be a valid IP address, (e.g. 10.9.8.7 or 2001:db8::ffff)".into();
    parse_ip(text).is_none().then(fault).into_iter().collect()
}

pub(super) fn cidr(text: &str) -> Vec<String> {
    let fault = || "must be a valid CIDR value, (e.g. 10.9.8.0/24 or 2001:db8::/64)".into();
    Cidr::parse(text)
        .is_none()
        .then(fault)
        .into_iter()
        .collect()
}

/// Checks an address as the newer fields do, which take only its canonical form.
pub(super) fn strict_ip(text: &str) -> Vec<String> {
    match (parse_ip(text), text.parse::<IpAddr>()) {
        (None, _) => ip(text),
        (_, Err(_)) => vec!["must not have leading 0s".into()],
        (Some(ip), Ok(written)) if ip != written => {
            vec!["must not be an IPv4-mapped IPv6 address".into()]
        }
        (Some(ip), _) => canonical(text, &ip.to_string()),
    }
}

/// Checks a network as the newer fields do.
pub(super) fn strict_cidr(text: &str) -> Vec<String> {
    let (address, bits) = text.split_once('/').unwrap_or_default();
    let written = address.parse::<IpAddr>();
    let is_mapped = written.as_ref().is_ok_and(|ip| *ip != ip.to_canonical());
    let fault = match Cidr::parse(text) {
        _ if is_mapped && bits.parse::<u8>().is_ok_and(|bits| bits <= 128) => {
            "must not have an IPv4-mapped IPv6 address"
        }
        None => return cidr(text),
        Some(cidr) if written.is_err() || bits != cidr.prefix.to_string() => {
            "must not have leading 0s in IP or prefix length"
        }
        Some(cidr) if cidr.ip != cidr.network() => {
            "must not have bits set beyond the prefix length"
        }
        Some(cidr) => return canonical(text, &format!("{}/{bits}", cidr.ip)),
    };
    vec![fault.into()]
}

/// Checks an address with the prefix length of its network.
pub(super) fn interface_address(text: &str) -> Vec<String> {
    match Cidr::parse(text) {
        Some(cidr) => canonical(text, &format!("{}/{}", cidr.ip, cidr.prefix)),
        None => vec![
            "must be a valid address in CIDR form, (e.g. 10.9.8.7/24 or 2001:db8::1/64)".into(),
        ],
    }
}

fn canonical(text: &str, proper: &str) -> Vec<String> {
    Vec::from_iter(
        (text != proper).then(|| format!("must be in canonical form ({})", quote(proper))),
    )
}

/// Validates an address that traffic may be sent to.
pub(super) fn routable_ip(field: Field) {
    let Some(ip) = parse_ip(field.text()) else {
        return field.invalid("must be a valid IP address");
    };
    let (link_local, link_local_multicast) = match ip {
        IpAddr::V4(ip) => (ip.is_link_local(), ip.octets().starts_with(&[224, 0, 0])),
        IpAddr::V6(ip) => (
            ip.is_unicast_link_local(),
            ip.segments()[0] & 0xff0f == 0xff02,
        ),
    };
    if ip.is_unspecified() {
        field.invalid(format_args!("may not be unspecified ({})", field.text()));
    }
    if ip.is_loopback() {
        field.invalid("may not be in the loopback range (127.0.0.0/8, ::1/128)");
    }
    if link_local {
        field.invalid("may not be in the link-local range (169.254.0.0/16, fe80::/10)");
    }
    if link_local_multicast {
        field.invalid("may not be in the link-local multicast range (224.0.0.0/24, ff02::/10)");
    }
}

/// Whether these addresses or networks are one of each family.
pub(super) fn is_dual_stack(texts: &[&str]) -> bool {
    matches!(texts, [one, other] if one.contains(':') != other.contains(':'))
}

pub(super) fn port(field: Field) {
    field.between(1, 65535);
}

pub(super) fn port_or_name(field: Field) {
    if field.is_string() {
        field.syntax(names::port_name)
    } else {
        port(field)
    }
}

pub(super) fn warn_of_ip(field: Field) {
    let text = field.text();
    let Some(ip) = parse_ip(text) else { return };
    let given = quote(text);
    let proper = quote(&ip.to_string());
    if ip.is_ipv4() && text.parse::<Ipv4Addr>().is_err() {
        field.warn(format_args!(
            "non-standard IP address {given} will be considered invalid in a future Kubernetes release: use {proper}"
        ));
    } else if given != proper {
        field.warn(format_args!(
            "IPv6 address {given} should be in RFC 5952 canonical format ({proper})"
        ));
    }
}

pub(super) fn warn_of_cidr(field: Field) {
    let text = field.text();
    let Some(cidr) = Cidr::parse(text) else {
        return;
    };
    let given = quote(text);
    let proper = quote(&format!("{}/{}", cidr.network(), cidr.prefix));
    if cidr.ip != cidr.network() {
        let single = quote(&format!(
            "{}/{}",
            cidr.ip,
            if cidr.ip.is_ipv4() { 32 } else { 128 }
        ));
        field.warn(format_args!(
            "CIDR value {given} is ambiguous in this context (should be {proper} or {single}?)"
        ));
    } else if given != proper && cidr.ip.is_ipv4() {
        field.warn(format_args!(
            "non-standard CIDR value {given} will be considered invalid in a future Kubernetes release: use {proper}"
        ));
    } else if given != proper {
        field.warn(format_args!(
            "IPv6 CIDR value {given} should be in RFC 5952 canonical format ({proper})"
        ));
    }
}

pub(super) fn host_name(field: Field) {
    field.syntax(names::dns_subdomain);
    if parse_ip(field.text()).is_some() {
        field.invalid("must be a DNS name, not an IP address");
    }
}
