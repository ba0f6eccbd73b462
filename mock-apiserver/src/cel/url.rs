//! Kubernetes' URL functions. They take a URL apart as Go does, without a browser's repairs and default ports.

use std::collections::BTreeMap;
use std::sync::Arc;

use kube_cel::cel::objects::Opaque;

use super::Val;
use super::eval::{Outcome, fail};
use crate::error::quote;

#[derive(Debug, PartialEq, Eq)]
struct Url {
    scheme: String,
    /// With its port.
    host: String,
    path: String,
    query: String,
}

impl Opaque for Url {
    fn runtime_type_name(&self) -> &str {
        "kubernetes.URL"
    }
}

/// `None` unless this is a function of URLs.
pub(super) fn call(name: &str, arguments: &[Val]) -> Option<Outcome> {
    match (name, arguments) {
        ("isURL", [Val::String(text)]) => Some(Ok(Val::Bool(parse(text).is_ok()))),
        ("url", [Val::String(text)]) => Some(convert(text)),
        (_, [Val::Opaque(opaque)]) => part(name, opaque.downcast_ref::<Url>()?).map(Ok),
        _ => None,
    }
}

/// The text is judged whole, and then read without its fragment.
fn convert(text: &str) -> Outcome {
    match parse(text).and_then(|_| parse(text.split('#').next().unwrap_or_default())) {
        Ok(url) => Ok(Val::Opaque(Arc::new(url))),
        Err(why) => fail(format!("URL parse error during conversion from string: parse {}: {why}", quote(text))),
    }
}

fn part(name: &str, url: &Url) -> Option<Val> {
    let (hostname, port) = split_port(&url.host);
    Some(match name {
        "getScheme" => Val::from(url.scheme.as_str()),
        "getHost" => Val::from(url.host.as_str()),
        "getHostname" => Val::from(hostname.trim_start_matches('[').trim_end_matches(']')),
        "getPort" => Val::from(port),
        "getEscapedPath" => Val::from(escape(&url.path).as_str()),
        "getQuery" => {
            let mut query: BTreeMap<String, Vec<Val>> = BTreeMap::new();
            for (key, value) in form_urlencoded::parse(url.query.as_bytes()) {
                query.entry(key.into_owned()).or_default().push(Val::from(&*value));
            }
            Val::map(query.into_iter().map(|(key, values)| (Val::from(key.as_str()), Val::list(values))))
        }
        _ => return None,
    })
}

/// Reads an absolute URL or an absolute path.
fn parse(text: &str) -> Result<Url, String> {
    if text.is_empty() {
        return Err("empty url".into());
    }
    if text.bytes().any(|byte| byte.is_ascii_control()) {
        return Err("net/url: invalid control character in URL".into());
    }
    if text.starts_with(':') {
        return Err("missing protocol scheme".into());
    }
    let (scheme, rest) = text.split_once(':').filter(|(scheme, _)| is_scheme(scheme)).unwrap_or(("", text));
    let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (authority, path) = match rest.strip_prefix("//") {
        Some(rest) if !scheme.is_empty() => rest.split_at(rest.find('/').unwrap_or(rest.len())),
        _ if rest.starts_with('/') || text == "*" => ("", rest),
        _ if scheme.is_empty() => return Err("invalid URI for request".into()),
        // As in `mailto:a`, which has neither.
        _ => ("", ""),
    };
    let host = authority.rsplit_once('@').map_or(authority, |(_, host)| host);
    check_host(host)?;
    check_escapes(path)?;
    Ok(Url { scheme: scheme.to_ascii_lowercase(), host: host.into(), path: path.into(), query: query.into() })
}

fn is_scheme(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphabetic())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c))
}

fn split_port(host: &str) -> (&str, &str) {
    host.rsplit_once(':').filter(|(_, port)| !port.contains(']')).unwrap_or((host, ""))
}

fn check_host(host: &str) -> Result<(), String> {
    if host.starts_with('[') && !host.contains(']') {
        return Err("missing ']' in host".into());
    }
    let (_, port) = split_port(host);
    if !port.bytes().all(|byte| byte.is_ascii_digit()) {
        return Err(format!("invalid port {} after host", quote(&format!(":{port}"))));
    }
    match host.chars().find(|&c| " #/?@\\^`{|}".contains(c)) {
        Some(c) => Err(format!("invalid character {} in host name", quote(&c.to_string()))),
        None => check_escapes(host),
    }
}

fn check_escapes(text: &str) -> Result<(), String> {
    for (at, _) in text.match_indices('%') {
        let escape: String = text[at..].chars().take(3).collect();
        if escape.chars().filter(char::is_ascii_hexdigit).count() != 2 {
            return Err(format!("invalid URL escape {}", quote(&escape)));
        }
    }
    Ok(())
}

fn escape(path: &str) -> String {
    let mut escaped = String::new();
    for byte in path.bytes() {
        if byte.is_ascii_alphanumeric() || b"-_.~$&+,/:;=@!'()*[]%".contains(&byte) {
            escaped.push(char::from(byte));
        } else {
            escaped.push_str(&format!("%{byte:02X}"));
        }
    }
    escaped
}
