//! One request to a store, with time limits and its refusal decoded.

use std::time::Duration;

use bytes::Bytes;
use futures::{FutureExt, stream};
use http::{Request, Response};
use http_body_util::{BodyExt, Limited, StreamBody};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use tokio::time::timeout;
use tower::{BoxError, ServiceExt};

use crate::kit::{Context, Error};
use crate::outside::Body;

const ANSWER_LIMIT: Duration = Duration::from_secs(10);
const STALL_LIMIT: Duration = Duration::from_secs(60);
/// A page of a thousand keys of the greatest length fits several times over.
const LARGEST_DOCUMENT: usize = 8 << 20;

/// A store's refusal, or a failure to reach it.
#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
#[serde(default, rename_all = "PascalCase")]
pub(crate) struct StoreError {
    /// The store's own code, such as `NoSuchBucket`, or else the HTTP reason. Empty if it did not answer.
    pub code: String,
    pub message: String,
}

impl StoreError {
    pub(super) fn local(message: impl ToString) -> Self {
        Self { code: String::new(), message: message.to_string() }
    }
}

impl std::fmt::Display for StoreError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let separator = if self.code.is_empty() || self.message.is_empty() { "" } else { ": " };
        write!(f, "{}{separator}{}", self.code, self.message)
    }
}

impl From<StoreError> for Error {
    fn from(error: StoreError) -> Self {
        Self::new(error.to_string())
    }
}

impl From<http::Error> for StoreError {
    fn from(error: http::Error) -> Self {
        Self::local(format!("cannot build the request: {error}"))
    }
}

/// Returns a 2xx answer as soon as its headers have come.
pub(super) async fn send(context: &Context, request: Request<Bytes>) -> Result<Response<Body>, StoreError> {
    let answer = timeout(ANSWER_LIMIT, context.services.http.clone().oneshot(request).boxed()).await;
    let response = answer.map_err(|_| StoreError::local("the store did not answer"))?.map_err(unreachable)?;
    let status = response.status();
    if status.is_success() {
        return Ok(response);
    }
    let document = text(response).await.ok().and_then(|text| quick_xml::de::from_str::<StoreError>(&text).ok());
    Err(document.filter(|error| !error.code.is_empty()).unwrap_or_else(|| StoreError {
        code: status.canonical_reason().unwrap_or("Failed").into(),
        message: format!("status {}", status.as_u16()),
    }))
}

pub(super) async fn text(response: Response<Body>) -> Result<String, StoreError> {
    let body = Limited::new(with_stall_limit(response.into_body()), LARGEST_DOCUMENT);
    Ok(String::from_utf8_lossy(&body.collect().boxed().await.map_err(unreachable)?.to_bytes()).into_owned())
}

/// Ends `body` with an error if the store stops sending.
pub(super) fn with_stall_limit(body: Body) -> Body {
    let frames = stream::try_unfold(body, |mut body| async move {
        let frame = timeout(STALL_LIMIT, body.frame()).await.map_err(|_| "the store stopped sending")?;
        Ok::<_, BoxError>(frame.transpose()?.map(|frame| (frame, body)))
    });
    StreamBody::new(frames).boxed_unsync()
}

/// Makes text safe as a URL's path, keeping its slashes.
pub(super) fn encode_path(path: &str) -> String {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_').remove(b'~');
    utf8_percent_encode(path, RESERVED).to_string()
}

fn unreachable(error: BoxError) -> StoreError {
    let mut cause: &dyn std::error::Error = &*error;
    while let Some(deeper) = cause.source() {
        cause = deeper;
    }
    StoreError::local(format!("the store cannot be reached: {cause}"))
}
