//! Reading the review in a webhook's answer, with client-go's words for an answer that has none.
//!
//! Follows `k8s.io/client-go/rest/request.go` and
//! `k8s.io/apimachinery/pkg/runtime/serializer/recognizer/recognizer.go`.

use std::time::Duration;

use bytes::Bytes;
use http::Response;
use http::header::{CONTENT_TYPE, RETRY_AFTER};
use serde_json::Value;
use understudy_yaml as yaml;

use crate::meta::json::Json;
use crate::meta::status::{Status, quote};
use crate::meta::version::split_api_version;
use crate::schema::{Document, Schema};

/// The most of an answer that an error repeats.
const QUOTE_LIMIT: usize = 2048;
const SCHEME: &str = "pkg/util/webhook/client.go:71";

/// How long the webhook wants to be left alone before it is asked again, if it does.
pub(super) fn retry_after(answer: &Response<Bytes>) -> Option<Duration> {
    let header = answer.headers().get(RETRY_AFTER)?;
    let seconds: i64 = header.to_str().ok()?.parse().ok()?;
    matches!(answer.status().as_u16(), 429 | 500..)
        .then(|| Duration::from_secs(seconds.try_into().unwrap_or(0)))
}

/// The review that answers `sent`. Its `apiVersion` and `kind` may be missing.
pub(super) fn review(answer: &Response<Bytes>, sent: &Value) -> Result<Value, String> {
    let code = answer.status().as_u16();
    let body = answer.body();
    let media_type = answer.headers().get(CONTENT_TYPE);
    let media_type = (media_type.and_then(|value| value.to_str().ok())).filter(|it| !it.is_empty());
    if let Some(why) = media_type.and_then(media_type_fault) {
        return Err(Status::internal(format_args!("mime: {why}")).message);
    }
    if !(200..=206).contains(&code) {
        if let Ok(Document { value, .. }) = parse(body)
            && matches!(value.str("apiVersion"), "" | "v1")
            && value["kind"] == "Status"
            && value["status"] == "Failure"
        {
            return Err(value.str("message").into());
        }
        let text = String::from_utf8_lossy(&body[..body.len().min(QUOTE_LIMIT)]);
        let is_text = media_type.is_none_or(|media_type| media_type.starts_with("text/"));
        return Err(refusal(code, if is_text { text.trim() } else { "unknown" }));
    }
    if body.is_empty() {
        return Err(format!(
            "0-length response with status code: {code} and content type: {}",
            media_type.unwrap_or("application/json")
        ));
    }
    decode(parse(body)?, sent)
}

fn media_type_fault(header: &str) -> Option<&'static str> {
    let is_in_token = |c: char| c.is_ascii_graphic() && !r#"()<>@,;:\"/[]?="#.contains(c);
    let name = header.split(';').next().unwrap_or_default().trim();
    let rest = name.trim_start_matches(is_in_token);
    match rest.strip_prefix('/') {
        _ if rest.len() == name.len() => Some("no media type"),
        _ if rest.is_empty() => None,
        None => Some("expected slash after first token"),
        Some(subtype) if !subtype.starts_with(is_in_token) => Some("expected token after slash"),
        Some(subtype) => {
            (!subtype.chars().all(is_in_token)).then_some("unexpected content after media subtype")
        }
    }
}

/// Parses a body by its looks, whatever its media type.
fn parse(body: &[u8]) -> Result<Document, String> {
    let document = if body.trim_ascii_start().starts_with(b"{") {
        Document::parse(body)
    } else {
        let read = yaml::parse_body(body).map_err(|why| format!("yaml: {why}"))?;
        Ok(read.value.into())
    };
    document
        .and_then(|document| document.check_type_meta().map(|()| document))
        .map_err(|why| format!("couldn't get version/kind; json parse error: {why}"))
}

fn decode(document: Document, sent: &Value) -> Result<Value, String> {
    let [api_version, kind] = ["apiVersion", "kind"].map(|key| match document.value.str(key) {
        "" => sent.str(key),
        given => given,
    });
    let (group, version) = split_api_version(api_version);
    let (own_group, own_version) = split_api_version(sent.str("apiVersion"));
    if version.contains('/') {
        return Err(format!("unexpected GroupVersion string: {api_version}"));
    }
    let is_registered = group == own_group || (api_version, kind) == ("v1", "Status");
    let Some(schema) = Schema::builtin(api_version, kind).filter(|_| is_registered) else {
        return Err(format!(
            "no kind {} is registered for version {} in scheme {}",
            quote(kind),
            quote(api_version),
            quote(SCHEME)
        ));
    };
    if version != own_version || kind != sent["kind"] {
        return Err(format!(
            "converting ({version}.{kind}) to ({own_version}.{}): unknown conversion",
            sent.str("kind")
        ));
    }
    Ok(schema.decode(document)?.object)
}

fn refusal(code: u16, text: &str) -> String {
    match code {
        400 | 404 | 405 | 422 | 503 => Status::generic(code).message,
        401 => "the server has asked for the client to provide credentials".into(),
        406 if matches!(text, "" | "unknown") => "the server was unable to respond with a content type that the client supports".into(),
        403 | 406 | 415 => text.into(),
        409 => "the server reported a conflict".into(),
        429 => "the server has received too many requests and has asked us to try again later".into(),
        504 => "the server was unable to return a response in the time allotted, but may still be processing the request".into(),
        500.. => format!("an error on the server ({}) has prevented the request from succeeding", quote(text)),
        _ => format!("the server responded with the status code {code} but did not return more information"),
    }
}
