//! Kubernetes' URL functions.
//!
//! Follows `k8s.io/apiserver/pkg/cel/library/urls.go`.

use std::collections::BTreeMap;

use crate::failure::{Outcome, fail};
use crate::opaque::Opaque;
use crate::scalars::go::quote;
use crate::scalars::url::{Url, parse, split_port};
use crate::value::Val;

/// Calls a function of URLs. `None` if the call is not one.
pub(super) fn call(name: &str, arguments: &[Val]) -> Option<Outcome> {
    match (name, arguments) {
        ("isURL", [Val::String(text)]) => Some(Ok(Val::Bool(parse(text).is_ok()))),
        ("url", [Val::String(text)]) => Some(convert(text)),
        (_, [Val::Opaque(opaque)]) if let Opaque::Url(url) = &**opaque => part(name, url).map(Ok),
        _ => None,
    }
}

/// The result of `url()`. The text is validated whole, and then read without its fragment.
fn convert(text: &str) -> Outcome {
    match parse(text).and_then(|_| parse(text.split('#').next().unwrap_or_default())) {
        Ok(url) => Ok(Opaque::Url(url).into()),
        Err(why) => fail(format!(
            "URL parse error during conversion from string: parse {}: {why}",
            quote(text)
        )),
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
                query
                    .entry(key.into_owned())
                    .or_default()
                    .push(Val::from(&*value));
            }
            Val::map(
                query
                    .into_iter()
                    .map(|(key, values)| (Val::from(key.as_str()), Val::list(values))),
            )
        }
        _ => return None,
    })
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
