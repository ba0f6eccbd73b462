//! One request to a store, with time limits and its refusal decoded.

use std::time::Duration;

use bytes::Bytes;
use futures::{FutureExt, stream};
use http::{Request, Response, StatusCode};
use http_body_util::{BodyExt, Limited, StreamBody};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Deserialize, de::DeserializeOwned};
use tokio::time::timeout;
use tower::{BoxError, ServiceExt};

use crate::kit::{Context, Error};
use crate::outside::Body;

const ANSWER_LIMIT: Duration = Duration::from_secs(10);
/// Added to the limit for each KiB of a request, since a store may delete a batch's keys one by one
/// before it answers.
const TIME_PER_KIB: Duration = Duration::from_secs(1);
const STALL_LIMIT: Duration = Duration::from_secs(60);
/// A page of a thousand keys of the greatest length fits several times over.
const LARGEST_DOCUMENT: usize = 8 << 20;

/// A store's refusal, or a failure to reach it.
#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
#[serde(default, rename_all = "PascalCase")]
pub(crate) struct StoreError {
    /// The store's own code, such as `NoSuchBucket`, or else the HTTP reason. Empty if it did not
    /// answer.
    pub code: String,
    pub message: String,
}

impl StoreError {
    pub(super) fn local(message: impl ToString) -> Self {
        Self {
            code: String::new(),
            message: message.to_string(),
        }
    }

    pub(super) fn is_no_such_bucket(&self) -> bool {
        self.code == "NoSuchBucket"
    }

    /// Whether a request to make a bucket has surely made none. After a timeout or a server's error
    /// it may have.
    pub(crate) fn made_no_bucket(&self) -> bool {
        self.is_unavailable()
            || ["BucketAlreadyExists", "TooManyBuckets"].contains(&self.code.as_str())
    }

    /// Whether the store lacks the operation, or the account the right to it.
    pub(super) fn is_unavailable(&self) -> bool {
        let code = self.code.replace(' ', "");
        [
            "AccessDenied",
            "Forbidden",
            "NotImplemented",
            "MethodNotAllowed",
        ]
        .contains(&code.as_str())
    }
}

impl std::fmt::Display for StoreError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let separator = if self.code.is_empty() || self.message.is_empty() {
            ""
        } else {
            ": "
        };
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

/// An answer that is no success.
pub(super) struct Refusal {
    pub status: StatusCode,
    pub error: StoreError,
    /// The bucket's region, if the store names it.
    pub region: Option<String>,
}

/// Sends a request, and returns a 2xx answer as soon as its headers have come.
pub(super) async fn send(
    context: &Context,
    request: Request<Bytes>,
) -> Result<Response<Body>, StoreError> {
    ask(context, request)
        .await?
        .map_err(|refusal| refusal.error)
}

/// Sends a request like [`send`], but keeps a refusal apart from a failure to get an answer.
pub(super) async fn ask(
    context: &Context,
    request: Request<Bytes>,
) -> Result<Result<Response<Body>, Refusal>, StoreError> {
    #[derive(Deserialize)]
    struct Hint {
        #[serde(rename = "Region")]
        region: String,
    }
    let limit = ANSWER_LIMIT
        + TIME_PER_KIB * u32::try_from(request.body().len() / 1024).unwrap_or(u32::MAX);
    let answer = timeout(
        limit,
        context.services.http.clone().oneshot(request).boxed(),
    )
    .await;
    let response = answer
        .map_err(|_| StoreError::local("the store did not answer"))?
        .map_err(unreachable)?;
    let status = response.status();
    if status.is_success() {
        return Ok(Ok(response));
    }
    let region = bucket_region(&response);
    let text = text(response).await.unwrap_or_default();
    let region = region.or_else(|| Some(quick_xml::de::from_str::<Hint>(&text).ok()?.region));
    let document = quick_xml::de::from_str::<StoreError>(&text).ok();
    let error = document
        .filter(|error| !error.code.is_empty())
        .unwrap_or_else(|| StoreError {
            code: status.canonical_reason().unwrap_or("Failed").into(),
            message: format!("status {}", status.as_u16()),
        });
    Ok(Err(Refusal {
        status,
        error,
        region,
    }))
}

pub(super) fn bucket_region(response: &Response<Body>) -> Option<String> {
    Some(
        response
            .headers()
            .get("x-amz-bucket-region")?
            .to_str()
            .ok()?
            .to_owned(),
    )
}

/// Parses an XML answer. Any of S3's documents will do, as some stores answer a request that they
/// lack with a listing. Another server's will not.
pub(super) fn parse<T: DeserializeOwned>(text: &str) -> Result<T, StoreError> {
    const MARKS: [&str; 7] = [
        "<Tagging",
        "<TagSet",
        "<ListBucket",
        "<ListVersions",
        "<ListMultipart",
        "<IsTruncated",
        "<Delete",
    ];
    if !MARKS.iter().any(|mark| text.contains(*mark)) {
        return Err(StoreError::local("the answer is not S3's"));
    }
    quick_xml::de::from_str(text)
        .map_err(|error| StoreError::local(format!("the answer is not S3's: {error}")))
}

pub(super) async fn text(response: Response<Body>) -> Result<String, StoreError> {
    let body = Limited::new(with_stall_limit(response.into_body()), LARGEST_DOCUMENT);
    Ok(String::from_utf8_lossy(
        &body
            .collect()
            .boxed()
            .await
            .map_err(unreachable)?
            .to_bytes(),
    )
    .into_owned())
}

/// Ends `body` with an error if the store stops sending.
pub(super) fn with_stall_limit(body: Body) -> Body {
    let frames = stream::try_unfold(body, |mut body| async move {
        let frame = timeout(STALL_LIMIT, body.frame())
            .await
            .map_err(|_| "the store stopped sending")?;
        Ok::<_, BoxError>(frame.transpose()?.map(|frame| (frame, body)))
    });
    StreamBody::new(frames).boxed_unsync()
}

/// Makes text safe as a URL's path, keeping its slashes.
pub(super) fn encode_path(path: &str) -> String {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC
        .remove(b'/')
        .remove(b'-')
        .remove(b'.')
        .remove(b'_')
        .remove(b'~');
    utf8_percent_encode(path, RESERVED).to_string()
}

fn unreachable(error: BoxError) -> StoreError {
    let mut cause: &dyn std::error::Error = &*error;
    while let Some(deeper) = cause.source() {
        cause = deeper;
    }
    StoreError::local(format!("the store cannot be reached: {cause}"))
}
