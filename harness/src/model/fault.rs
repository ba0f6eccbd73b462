//! Faults, and what a request that meets one gets in place of its answer.

use bytes::Bytes;
use http::{HeaderValue, Response, StatusCode, header};
use serde::{Deserialize, Serialize};
use understudy_apiserver::{Status, internal::Qualified};

use super::RequestSummary;

/// Something that is made to go wrong. A scenario's `fault` step, a plan of an exploration and a
/// [`Stage`](crate::Stage) all use these.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Fault {
    /// The request is answered 409, and not applied.
    Conflict,
    /// The request is answered 500, and not applied.
    Error,
    /// The request is answered 403, and not applied.
    Forbidden,
    /// The request is answered 429, and not applied.
    Throttle,
    /// The request times out, and is not applied.
    Timeout,
    /// The request is applied, and the connection closes.
    LostReply,
    /// The request is applied, and the operator dies and restarts.
    Crash,
    /// The request is not applied, and the operator dies and restarts.
    CrashBefore,
    /// Somebody else writes the request's object first.
    ConcurrentWrite,
    /// An object is deleted and made again before the request.
    Recreate,
    /// The request waits until all other work is done.
    Overtaken,
    /// The cluster's controllers do not act on the request until the operator is at rest.
    SlowCluster,
    /// A watch event, and those after it, come late.
    Delay,
    /// A watch event is lost, and the watch ends with 410.
    Cut,
    /// A watch event is merged with the next one for its object.
    Merge,
    /// A watch starts again from an older state.
    Rewind,
    /// The replica that sends the request stalls until another leads, and only then does the
    /// request arrive.
    Stall,
}

impl Fault {
    /// Each fault with its word in a `fault` step.
    pub(crate) const WORDS: &[(&str, Self)] = &[
        ("conflict", Self::Conflict),
        ("error", Self::Error),
        ("forbidden", Self::Forbidden),
        ("throttle", Self::Throttle),
        ("timeout", Self::Timeout),
        ("lost-reply", Self::LostReply),
        ("crash", Self::Crash),
        ("crash-before", Self::CrashBefore),
        ("concurrent-write", Self::ConcurrentWrite),
        ("recreate", Self::Recreate),
        ("overtaken", Self::Overtaken),
        ("slow-cluster", Self::SlowCluster),
        ("stall", Self::Stall),
        ("delay", Self::Delay),
        ("cut", Self::Cut),
        ("merge", Self::Merge),
        ("rewind", Self::Rewind),
    ];

    /// The word in a `fault` step.
    pub(crate) fn word(self) -> &'static str {
        Self::WORDS
            .iter()
            .find(|(_, fault)| *fault == self)
            .map_or("", |(word, _)| word)
    }

    /// The name in replay files and reports.
    pub(crate) fn name(self) -> String {
        serde_json::json!(self)
            .as_str()
            .unwrap_or_default()
            .to_owned()
    }

    pub(crate) fn replaces_the_answer(self) -> bool {
        !self.precedes_the_request() && !self.is_of_a_watch()
    }

    /// Whether the fault changes what a request finds or when it is served, and leaves its answer
    /// to the server.
    pub(crate) fn precedes_the_request(self) -> bool {
        matches!(
            self,
            Self::ConcurrentWrite
                | Self::Recreate
                | Self::Overtaken
                | Self::SlowCluster
                | Self::Stall
        )
    }

    pub(crate) fn is_of_a_watch(self) -> bool {
        self.is_at_an_event() || self == Self::Rewind
    }

    /// Whether a request is carried out although this fault replaces its answer.
    pub(crate) fn is_applied(self) -> bool {
        matches!(self, Self::LostReply | Self::Crash)
    }

    pub(crate) fn is_crash(self) -> bool {
        matches!(self, Self::Crash | Self::CrashBefore)
    }

    /// Whether the operator sees its request fail, and has to send it again.
    pub(crate) fn invites_a_retry(self) -> bool {
        (self.replaces_the_answer() && !self.is_crash()) || self == Self::ConcurrentWrite
    }

    pub(crate) fn is_at_an_event(self) -> bool {
        matches!(self, Self::Delay | Self::Cut | Self::Merge)
    }
}

/// The error that the server sends, for the faults that have one.
pub(crate) fn refusal(fault: Fault, request: &RequestSummary) -> Option<Status> {
    Some(match fault {
        Fault::Conflict if request.service.is_some() => {
            Status::new(409, "Conflict", "injected conflict")
        }
        Fault::Conflict => Status::modified(
            Qualified::new(&request.group, &request.resource),
            &request.name,
        ),
        Fault::Error => Status::internal("injected fault"),
        Fault::Forbidden => Status::forbidden(
            Qualified::new(&request.group, &request.resource),
            &request.name,
            "injected fault",
        ),
        Fault::Throttle => Status::new(
            429,
            "TooManyRequests",
            "Too many requests, please try again later.",
        )
        .retry_after(1),
        Fault::Timeout if request.service.is_none() => Status::new(
            504,
            "Timeout",
            "Timeout: request did not complete within the allotted timeout",
        ),
        _ => return None,
    })
}

/// The HTTP response for a fault's error: a `Status` from a cluster, plain text from a service.
pub(crate) fn response(fault: Fault, request: &RequestSummary) -> Option<Response<Bytes>> {
    let status = refusal(fault, request)?;
    let (content_type, body) = match request.service {
        Some(_) => ("text/plain", status.message.clone()),
        None => ("application/json", status.to_json().to_string()),
    };
    let mut response = Response::new(Bytes::from(body));
    *response.status_mut() =
        StatusCode::from_u16(status.code).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
    response
        .headers_mut()
        .insert(header::CONTENT_TYPE, HeaderValue::from_static(content_type));
    if status.code == 429 {
        response
            .headers_mut()
            .insert(header::RETRY_AFTER, HeaderValue::from_static("1"));
    }
    Some(response)
}
