//! What a request gets in place of its answer.

use bytes::Bytes;
use http::{HeaderValue, Response, StatusCode, header};
use understudy_apiserver::{Status, internal::Qualified};

use super::Summary;
use crate::scenario::FaultKind;

/// Whether a request that meets this fault is carried out all the same.
pub(crate) fn is_applied(fault: FaultKind) -> bool {
    matches!(fault, FaultKind::LostReply | FaultKind::Crash)
}

/// The error that the server sends, for the faults that have one.
pub(crate) fn refusal(fault: FaultKind, request: &Summary) -> Option<Status> {
    Some(match fault {
        FaultKind::Conflict if request.service.is_some() => Status::new(409, "Conflict", "injected conflict"),
        FaultKind::Conflict => Status::modified(Qualified::new(&request.group, &request.resource), &request.name),
        FaultKind::Error => Status::internal("injected fault"),
        FaultKind::Throttle => {
            Status::new(429, "TooManyRequests", "Too many requests, please try again later.").retry_after(1)
        }
        FaultKind::Timeout if request.service.is_none() => {
            Status::new(504, "Timeout", "Timeout: request did not complete within the allotted timeout")
        }
        FaultKind::Timeout | FaultKind::LostReply | FaultKind::Crash | FaultKind::CrashBefore => return None,
    })
}

/// A refusal on the wire: a `Status` from a cluster, plain text from a service.
pub(crate) fn response(fault: FaultKind, request: &Summary) -> Option<Response<Bytes>> {
    let status = refusal(fault, request)?;
    let (content_type, body) = match request.service {
        Some(_) => ("text/plain", status.message.clone()),
        None => ("application/json", status.to_json().to_string()),
    };
    let mut response = Response::new(Bytes::from(body));
    *response.status_mut() = StatusCode::from_u16(status.code).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
    response.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static(content_type));
    if status.code == 429 {
        response.headers_mut().insert(header::RETRY_AFTER, HeaderValue::from_static("1"));
    }
    Some(response)
}
