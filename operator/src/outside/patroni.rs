//! Patroni's REST API, for the one thing that cannot be asked of it through Kubernetes: a restart
//! in place.

use std::time::Duration;

use bytes::Bytes;
use http::{Request, StatusCode, header::CONTENT_TYPE};
use tower::ServiceExt;
use url::Url;

use super::Http;

/// Why a member did not take a request.
#[derive(Debug, thiserror::Error)]
pub(crate) enum PatroniError {
    #[error("its api_url is not an HTTP address")]
    Address,
    #[error("{0}")]
    Unreachable(String),
    #[error("Patroni answered {0}")]
    Refused(StatusCode),
}

/// Has the member at `api_url` restart Postgres if a parameter still waits for that, so a repeat
/// restarts nothing. Success means only that Patroni has the request. The member's record tells
/// what came of it.
pub(crate) async fn restart_if_pending(
    http: &Http,
    api_url: &str,
    limit: Duration,
) -> Result<(), PatroniError> {
    let url = Url::parse(api_url)
        .and_then(|url| url.join("/restart"))
        .map_err(|_| PatroniError::Address)?;
    let request = Request::post(url.as_str())
        .header(CONTENT_TYPE, "application/json")
        .body(Bytes::from_static(br#"{"restart_pending":true}"#))
        .map_err(|_| PatroniError::Address)?;
    // Patroni answers when the restart is over, and carries on if the caller leaves.
    let Ok(answer) = tokio::time::timeout(limit, http.clone().oneshot(request)).await else {
        return Ok(());
    };
    match answer
        .map_err(|error| PatroniError::Unreachable(error.to_string()))?
        .status()
    {
        // With 503, no restart is pending or one is under way.
        StatusCode::OK | StatusCode::SERVICE_UNAVAILABLE => Ok(()),
        status => Err(PatroniError::Refused(status)),
    }
}
