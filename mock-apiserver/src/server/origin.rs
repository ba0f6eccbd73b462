//! Keeping web pages away from a server that takes every caller for its administrator.
//!
//! A page in the developer's browser can send requests to loopback. The browser then names the page
//! in `Origin`, or, if the page's own host name was made to resolve to loopback (DNS rebinding), in
//! `Host`.

use std::net::IpAddr;

use http::header::{HOST, ORIGIN};
use http::uri::Authority;
use http::{HeaderValue, Request, Version};

use crate::meta::status::{Result, Status};

/// Refuses a request that is addressed to anything but loopback, or that a page of another origin
/// sent.
///
/// A request that never crossed a socket has no `Host`, and passes whatever its URL says.
pub(super) fn check<B>(request: &Request<B>) -> Result<()> {
    let headers = request.headers();
    let crossed_a_socket = headers.contains_key(HOST) || request.version() >= Version::HTTP_2;
    let in_url = request
        .uri()
        .authority()
        .filter(|_| crossed_a_socket)
        .map(Authority::as_str);
    let mut port = None;
    for host in headers.get_all(HOST).iter().map(text).chain(in_url) {
        port = Some(loopback_port(host).ok_or_else(|| refusal("Host", host))?);
    }
    for origin in headers.get_all(ORIGIN).iter().map(text) {
        let host = origin
            .strip_prefix("http://")
            .or_else(|| origin.strip_prefix("https://"));
        if port.is_none() || host.and_then(loopback_port) != port {
            return Err(refusal("Origin", origin));
        }
    }
    Ok(())
}

fn text(header: &HeaderValue) -> &str {
    header.to_str().unwrap_or_default()
}

/// The port of `host`, if that is `localhost` or a loopback address.
fn loopback_port(host: &str) -> Option<u16> {
    let (name, port) = match host.rsplit_once(':') {
        Some((name, port)) if !port.ends_with(']') => (name, port.parse().ok()?),
        _ => (host, 80),
    };
    let address = name
        .strip_prefix('[')
        .and_then(|name| name.strip_suffix(']'))
        .unwrap_or(name);
    let is_loopback = name
        .strip_suffix('.')
        .unwrap_or(name)
        .eq_ignore_ascii_case("localhost")
        || address
            .parse()
            .is_ok_and(|address: IpAddr| address.to_canonical().is_loopback());
    is_loopback.then_some(port)
}

fn refusal(header: &str, value: &str) -> Status {
    let why = "without TLS this server answers only to localhost or a loopback address, and to no web page";
    Status::new(
        403,
        "Forbidden",
        format!("the {header} {value:?} is refused: {why}"),
    )
}
