//! URLs, taken apart as Go does, without a browser's repairs and default ports.

use super::go::quote;

/// The parts of a URL, still escaped.
#[derive(Debug, PartialEq, Eq)]
pub struct Url {
    /// The scheme, in lower case.
    pub scheme: String,
    /// The host, with its port.
    pub host: String,
    /// The path.
    pub path: String,
    /// The query, without its `?`.
    pub query: String,
}

/// Reads an absolute URL or an absolute path.
pub fn parse(text: &str) -> Result<Url, String> {
    if text.is_empty() {
        return Err("empty url".into());
    }
    if text.bytes().any(|byte| byte.is_ascii_control()) {
        return Err("net/url: invalid control character in URL".into());
    }
    if text.starts_with(':') {
        return Err("missing protocol scheme".into());
    }
    let (scheme, rest) = text
        .split_once(':')
        .filter(|(scheme, _)| is_scheme(scheme))
        .unwrap_or(("", text));
    let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (authority, path) = match rest.strip_prefix("//") {
        Some(rest) if !scheme.is_empty() => rest.split_at(rest.find('/').unwrap_or(rest.len())),
        _ if rest.starts_with('/') || text == "*" => ("", rest),
        _ if scheme.is_empty() => return Err("invalid URI for request".into()),
        // A URL such as `mailto:a` has neither host nor path.
        _ => ("", ""),
    };
    let (user, host) = authority.rsplit_once('@').unwrap_or(("", authority));
    check_host(host)?;
    check_user(user)?;
    check_escapes(path)?;
    Ok(Url {
        scheme: scheme.to_ascii_lowercase(),
        host: host.into(),
        path: path.into(),
        query: query.into(),
    })
}

fn is_scheme(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphabetic())
        && text
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c))
}

/// The host name and the port, which may be empty.
pub fn split_port(host: &str) -> (&str, &str) {
    host.rsplit_once(':')
        .filter(|(_, port)| !port.contains(']'))
        .unwrap_or((host, ""))
}

fn check_host(host: &str) -> Result<(), String> {
    if host.starts_with('[') && !host.contains(']') {
        return Err("missing ']' in host".into());
    }
    let (_, port) = split_port(host);
    if !port.bytes().all(|byte| byte.is_ascii_digit()) {
        return Err(format!(
            "invalid port {} after host",
            quote(&format!(":{port}"))
        ));
    }
    // Only the bytes of other alphabets, and a zone's percent sign, may be escaped in a host.
    let mut escapes = host
        .match_indices('%')
        .filter_map(|(at, _)| host.get(at..at + 3));
    if let Some(escape) = escapes.find(|escape| *escape != "%25" && escape.as_bytes()[1] < b'8') {
        return Err(format!("invalid URL escape {}", quote(escape)));
    }
    match host.chars().find(|&c| " #/?@\\^`{|}".contains(c)) {
        Some(c) => Err(format!(
            "invalid character {} in host name",
            quote(&c.to_string())
        )),
        None => check_escapes(host),
    }
}

fn check_user(user: &str) -> Result<(), String> {
    let allowed = |c: char| c.is_ascii_alphanumeric() || "-._:~!$&'()*+,;=%@".contains(c);
    if !user.chars().all(allowed) {
        return Err("net/url: invalid userinfo".into());
    }
    check_escapes(user)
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
