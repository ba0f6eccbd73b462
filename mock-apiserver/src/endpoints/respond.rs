//! Writing answers.
//!
//! Follows `k8s.io/apiserver/pkg/endpoints/handlers/responsewriters/writers.go` and
//! `k8s.io/apiserver/pkg/endpoints/filters/warning.go`.

use bytes::Bytes;
use http::header::{CONTENT_TYPE, HeaderValue, RETRY_AFTER, WARNING};
use http::{Response, StatusCode};
use serde_json::Value;

use crate::endpoints::body::Body;
use crate::endpoints::request::media::{JSON, PROTOBUF, Syntax, YAML};
use crate::meta::status::Status;
use crate::schema::{encode, protobuf};

/// The most characters of warnings in one answer. Past it, each warning is cut short and the rest
/// are left out.
const WARNINGS_LIMIT: usize = 4096;
const WARNING_CUT: usize = 256;

/// Marks an answer that is not to be sent: the client loses its connection, or in HTTP/2 its stream.
#[derive(Clone, Copy, Debug)]
pub struct Unanswered;

pub(crate) fn with_type(code: u16, media_type: &'static str, body: Body) -> Response<Body> {
    let mut response = Response::new(body);
    *response.status_mut() =
        StatusCode::from_u16(code).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
    response
        .headers_mut()
        .insert(CONTENT_TYPE, HeaderValue::from_static(media_type));
    response
}

/// Ends JSON text with a newline, as Go's encoder does.
pub(crate) fn document(mut json: Vec<u8>) -> Bytes {
    json.push(b'\n');
    json.into()
}

/// Answers with JSON text, rewritten if another syntax is wanted.
pub(crate) fn encoded(code: u16, syntax: Syntax, json: Bytes) -> Response<Body> {
    let value = || serde_json::from_slice::<Value>(&json).unwrap_or_default();
    match syntax {
        Syntax::Json => with_type(code, JSON, Body::whole(json)),
        Syntax::PrettyJson => with_type(code, JSON, Body::whole(encode::indented(&json))),
        Syntax::Protobuf => with_type(code, PROTOBUF, Body::whole(protobuf::transcode(&json))),
        Syntax::Yaml => match serde_saphyr::to_string(&value()) {
            Ok(yaml) => with_type(code, YAML, Body::whole(yaml)),
            Err(error) => failure(&Status::internal(error)),
        },
    }
}

pub(crate) fn text(code: u16, text: impl Into<Bytes>) -> Response<Body> {
    with_type(code, "text/plain; charset=utf-8", Body::whole(text))
}

/// What Go's HTTP server says of a path that no API owns.
pub(crate) fn page_not_found() -> Response<Body> {
    text(404, "404 page not found\n")
}

pub(crate) fn failure(status: &Status) -> Response<Body> {
    failure_in(Syntax::Json, status)
}

/// The answer to a request whose time is up. It is written outside of the API, and has no kind.
pub(crate) fn timed_out() -> Response<Body> {
    const TEXT: &str = concat!(
        r#"{"metadata":{},"status":"Failure","message":"Timeout: request did not complete within the "#,
        r#"allotted timeout","reason":"Timeout","details":{},"code":504}"#,
        "\n"
    );
    with_type(504, JSON, Body::whole(TEXT))
}

pub(crate) fn failure_in(syntax: Syntax, status: &Status) -> Response<Body> {
    let mut response = encoded(
        status.code,
        syntax,
        document(encode::object(&status.to_json())),
    );
    if let Some(details) = status
        .details
        .as_ref()
        .filter(|details| details.retry_after_seconds > 0)
    {
        response
            .headers_mut()
            .insert(RETRY_AFTER, details.retry_after_seconds.into());
    }
    if status.is_panic() {
        response.extensions_mut().insert(Unanswered);
    }
    response
}

pub(crate) fn add_warnings(response: &mut Response<Body>, mut warnings: Vec<String>) {
    let mut seen = std::collections::BTreeSet::new();
    warnings.retain(|warning| !warning.is_empty() && seen.insert(warning.clone()));
    let cut = warnings
        .iter()
        .map(|warning| warning.chars().count())
        .sum::<usize>()
        > WARNINGS_LIMIT;
    let mut written = 0;
    for warning in warnings {
        let text: String = warning
            .chars()
            .take(if cut { WARNING_CUT } else { WARNINGS_LIMIT })
            .collect();
        let header = format!(
            "299 - \"{}\"",
            text.replace('\\', "\\\\").replace('"', "\\\"")
        );
        // As on the real server, a text with control characters makes no header.
        if written < WARNINGS_LIMIT
            && let Ok(header) = HeaderValue::from_bytes(header.as_bytes())
        {
            response.headers_mut().append(WARNING, header);
            written += text.chars().count();
        }
    }
}
