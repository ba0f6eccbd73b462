//! The HTTP body that the harness hands to operators, and its few constructors.

use bytes::Bytes;
use http::{HeaderValue, Response, StatusCode, header};
use http_body_util::{BodyExt, Full, combinators::UnsyncBoxBody};
use understudy_apiserver::Status;

/// Any error that a transport can give.
pub type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// A streaming HTTP body.
pub type Body = UnsyncBoxBody<Bytes, BoxError>;

/// A body that holds exactly `bytes`.
pub(crate) fn full(bytes: impl Into<Bytes>) -> Body {
    Full::new(bytes.into())
        .map_err(BoxError::from)
        .boxed_unsync()
}

/// What a client sees when the other side goes away.
pub(crate) fn connection_closed(why: &str) -> BoxError {
    Box::new(std::io::Error::new(
        std::io::ErrorKind::ConnectionReset,
        why,
    ))
}

/// A `Status` as an API server sends it.
pub(crate) fn of_status(status: &Status) -> Response<Bytes> {
    let mut response = Response::new(status.to_json().to_string().into());
    *response.status_mut() =
        StatusCode::from_u16(status.code).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
    response.headers_mut().insert(
        header::CONTENT_TYPE,
        HeaderValue::from_static("application/json"),
    );
    response
}
