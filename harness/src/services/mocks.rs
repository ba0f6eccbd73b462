//! The rules of a mocked HTTP service.

use bytes::Bytes;
use http::{HeaderName, HeaderValue, Request, Response, StatusCode, header};

use crate::{
    model::{
        json,
        outcome::{Failure, FailureKind},
    },
    scenario::{Mock, Payload, Reply, name_matches, path_matches},
};

/// Every rule that a service has had, each with how often it answered.
#[derive(Default)]
pub(super) struct Rules {
    rules: Vec<(Mock, u64)>,
    /// The index of the first rule in force. Earlier ones were replaced by a `set`, and are kept
    /// for their `calls`.
    first_active: usize,
}

impl Rules {
    pub fn replace(&mut self, mocks: &[Mock]) {
        self.first_active = self.rules.len();
        self.rules
            .extend(mocks.iter().map(|mock| (mock.clone(), 0)));
    }

    /// The reply of the first rule that matches and is not used up; with `reuse`, else of the last
    /// that matches.
    pub fn take(&mut self, request: &Request<Bytes>, reuse: bool) -> Option<&Reply> {
        let active = &mut self.rules[self.first_active..];
        let fresh = active.iter().position(|(mock, used)| {
            matches(mock, request) && mock.times.is_none_or(|n| *used < n)
        });
        let chosen = fresh.or_else(|| {
            active
                .iter()
                .rposition(|(mock, _)| reuse && matches(mock, request))
        })?;
        let ((mock, used), later) = active[chosen..].split_first_mut()?;
        // A rule that can never answer could otherwise not fail its `calls: 0`.
        for (other, used) in later {
            let forbids = other.calls.as_ref().is_some_and(|calls| calls.value == 0);
            *used += u64::from(forbids && shadows(mock, other) && matches(other, request));
        }
        *used += 1;
        Some(&mock.reply)
    }

    /// Each rule, with whether it has answered.
    pub fn all(&self) -> impl Iterator<Item = (&Mock, bool)> {
        self.rules.iter().map(|(mock, used)| (mock, *used > 0))
    }

    pub fn check_calls(&self, service: &str) -> Result<(), Box<Failure>> {
        for (mock, used) in &self.rules {
            if let Some(calls) = mock.calls.as_ref().filter(|calls| calls.value != *used) {
                let message = format!(
                    "`calls` is {}, but this rule of the mock `{service}` answered {used}",
                    calls.value
                );
                return Err(Failure::new(FailureKind::Mock, &calls.at, message));
            }
        }
        Ok(())
    }
}

fn matches(mock: &Mock, request: &Request<Bytes>) -> bool {
    let path = request.uri().path();
    let query = request.uri().query().unwrap_or_default();
    let has = |(key, value): (&String, &String)| {
        form_urlencoded::parse(query.as_bytes())
            .any(|(name, given)| name == **key && name_matches(value, &given))
    };
    let is_path = |wanted: &str| path_matches(wanted, path);
    mock.method
        .as_deref()
        .is_none_or(|method| method == request.method())
        && mock.path.as_deref().is_none_or(|wanted| {
            is_path(wanted) || after_host(wanted, request).is_some_and(is_path)
        })
        && mock.query.iter().all(has)
        && mock.content.admits(&Payload {
            method: request.method().as_str(),
            headers: request.headers(),
            bytes: request.body(),
            body: &json::body_value(request.body()),
        })
}

/// Whether `broad` answers every request that `narrow` matches, for ever.
fn shadows(broad: &Mock, narrow: &Mock) -> bool {
    let covers = |pattern: &String, other: Option<&String>| {
        name_matches(pattern, other.map_or("*", String::as_str))
    };
    broad.times.is_none()
        && (broad.method.is_none() || broad.method == narrow.method)
        && (broad.path.iter()).all(|path| covers(path, narrow.path.as_ref()))
        && (broad.query.iter()).all(|(key, value)| narrow.query.get(key) == Some(value))
        && broad.content.covers(&narrow.content)
}

/// The rest of `wanted`, if its first segment is in the request's host, where S3 clients put a
/// bucket.
fn after_host<'a>(wanted: &'a str, request: &Request<Bytes>) -> Option<&'a str> {
    let (label, domain) = request.uri().host()?.split_once('.')?;
    let rest = wanted.strip_prefix('/')?.strip_prefix(label)?;
    let is_own_host = super::DOMAIN.strip_prefix('.') == Some(domain);
    (!is_own_host).then_some(if rest.is_empty() { "/" } else { rest })
}

pub(super) fn response(reply: &Reply) -> Response<Bytes> {
    let mut response = Response::new(json::body_bytes(reply.body.as_ref()));
    *response.status_mut() =
        StatusCode::from_u16(reply.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
    if let Some(body) = &reply.body {
        let content_type = if body.is_string() {
            "text/plain"
        } else {
            "application/json"
        };
        response
            .headers_mut()
            .insert(header::CONTENT_TYPE, HeaderValue::from_static(content_type));
    }
    for (name, value) in &reply.headers {
        if let (Ok(name), Ok(value)) = (HeaderName::try_from(name), HeaderValue::try_from(value)) {
            response.headers_mut().insert(name, value);
        }
    }
    response
}
