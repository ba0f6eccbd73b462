//! The answers to the kubelet's probes. They never depend on the API server, whose outage must not
//! restart a ring.

use std::convert::Infallible;
use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use http::{Request, Response, StatusCode};
use hyper::body::Incoming;
use parking_lot::Mutex;
use tower::{service_fn, util::BoxCloneSyncService};

use super::rest::{Mode, Rest};

/// Serves `/healthz` and `/readyz`. The body of a refusal gives the reason.
pub type Probes = BoxCloneSyncService<Request<Incoming>, Response<String>, Infallible>;

/// What the probes know besides Scylla's own answers.
#[derive(Default)]
pub(super) struct Health(Mutex<Facts>);

#[derive(Clone, Default)]
struct Facts {
    is_running: bool,
    /// Why Scylla is not running.
    reason: String,
    in_maintenance: bool,
    /// Whether the disk and the Service both say that the member has joined.
    has_joined: bool,
}

impl Health {
    pub(super) fn waiting(&self, reason: String) {
        let mut facts = self.0.lock();
        if facts.reason != reason {
            tracing::info!(reason, "waiting");
        }
        *facts = Facts {
            reason,
            ..Facts::default()
        };
    }

    pub(super) fn running(&self, in_maintenance: bool) {
        let mut facts = self.0.lock();
        facts.is_running = true;
        facts.in_maintenance = in_maintenance;
    }

    pub(super) fn joined(&self) {
        self.0.lock().has_joined = true;
    }
}

pub(super) fn service(health: Arc<Health>, rest: Rest) -> Probes {
    BoxCloneSyncService::new(service_fn(move |request: Request<Incoming>| {
        let facts = health.0.lock().clone();
        let rest = rest.clone();
        let uri = request.uri().clone();
        async move {
            let verdict = match uri.path() {
                "/healthz" => liveness(&facts, &rest).await,
                "/readyz" => readiness(&facts, &rest).await,
                _ => return Ok(page(StatusCode::NOT_FOUND, "try /healthz or /readyz")),
            };
            Ok(match verdict {
                Ok(()) => page(StatusCode::OK, "ok"),
                Err(reason) => page(StatusCode::SERVICE_UNAVAILABLE, &format!("{reason:#}")),
            })
        }
    }))
}

fn page(status: StatusCode, text: &str) -> Response<String> {
    let mut response = Response::new(format!("{text}\n"));
    *response.status_mut() = status;
    response
}

/// Answers the liveness probe. The image's supervisord outlives a Scylla that has died, so the
/// container does not end by itself.
async fn liveness(facts: &Facts, rest: &Rest) -> Result<()> {
    ensure!(
        !facts.is_running || facts.in_maintenance || rest.answers().await,
        "Scylla does not answer"
    );
    Ok(())
}

/// Answers the readiness probe. A member that is leaving still serves its ranges, and counts as
/// ready until it has handed them over.
async fn readiness(facts: &Facts, rest: &Rest) -> Result<()> {
    if !facts.is_running {
        bail!("Scylla is not running: {}", facts.reason);
    }
    ensure!(!facts.in_maintenance, "the member is under maintenance");
    ensure!(
        facts.has_joined && matches!(rest.mode().await?, Mode::Normal | Mode::Leaving),
        "Scylla is not in the ring"
    );
    ensure!(
        rest.serves_clients().await?,
        "Scylla does not serve clients"
    );
    Ok(())
}
