//! The URL of a webhook, and of its redirects.
//!
//! Follows `k8s.io/client-go/rest/url_utils.go` and `net/url/url.go`.

use http::Uri;

/// A configured URL as client-go requests it. The path is cleaned, so it has no empty segment and
/// no slash at its end.
pub(super) fn configured(url: &str, timeout_seconds: u64) -> Result<Uri, String> {
    let (scheme, rest) = url.split_once("://").unwrap_or(("https", url));
    let (authority, path) = rest.split_once('/').unwrap_or((rest, ""));
    let path = without_dots(path.split('/').filter(|segment| !segment.is_empty()));
    parse(&format!(
        "{scheme}://{authority}/{path}?timeout={timeout_seconds}s"
    ))
}

/// Where a `Location` header leads from `base`.
pub(super) fn redirected(base: &Uri, location: &str) -> Result<Uri, String> {
    let location = location.split('#').next().unwrap_or_default();
    let (path, query) = location.split_at(location.find('?').unwrap_or(location.len()));
    let scheme = base.scheme_str().unwrap_or("https");
    if path.starts_with("//") {
        return parse(&format!("{scheme}:{location}"));
    }
    if path.split('/').next().is_some_and(|it| it.ends_with(':')) {
        return parse(location);
    }
    let path = match base.path().rsplit_once('/') {
        _ if path.is_empty() => base.path().to_owned(),
        Some((folder, _)) if !path.starts_with('/') => format!("{folder}/{path}"),
        _ => path.to_owned(),
    };
    let path = without_dots(path.split('/').skip(1));
    parse(&format!("{scheme}://{}/{path}{query}", authority(base)))
}

pub(super) fn authority(uri: &Uri) -> &str {
    uri.authority().map_or("", |authority| authority.as_str())
}

pub(super) fn host(uri: &Uri) -> &str {
    uri.host().unwrap_or_default().trim_matches(['[', ']'])
}

pub(super) fn is_secure(uri: &Uri) -> bool {
    uri.scheme_str() != Some("http")
}

pub(super) fn port(uri: &Uri) -> u16 {
    uri.port_u16()
        .unwrap_or(if is_secure(uri) { 443 } else { 80 })
}

fn without_dots<'a>(segments: impl Iterator<Item = &'a str>) -> String {
    let mut kept = Vec::new();
    for segment in segments {
        match segment {
            "." => {}
            ".." => _ = kept.pop(),
            _ => kept.push(segment),
        }
    }
    kept.join("/")
}

fn parse(url: &str) -> Result<Uri, String> {
    let uri: Uri = url.parse().map_err(|error| format!("{url}: {error}"))?;
    match uri.scheme_str().unwrap_or_default() {
        "http" | "https" => Ok(uri),
        other => Err(format!("unsupported protocol scheme {other:?}")),
    }
}
