//! The HTTP transport under the object store clients.

use std::sync::{Arc, LazyLock};

use bytes::Bytes;
use http::{Request, Response};
use http_body_util::{BodyExt, Full, combinators::UnsyncBoxBody};
use hyper_rustls::{ConfigBuilderExt, HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::{Client, connect::HttpConnector};
use hyper_util::rt::TokioExecutor;
use rustls::{ClientConfig, ConfigBuilder, RootCertStore, WantsVerifier};
use tower::{BoxError, service_fn, util::BoxCloneSyncService};

/// A streamed HTTP body.
pub type Body = UnsyncBoxBody<Bytes, BoxError>;
/// Sends a request to the host in its URL. Callers set their own time limits.
pub type Http = BoxCloneSyncService<Request<Bytes>, Response<Body>, BoxError>;

pub(super) fn real() -> Http {
    let pool = Arc::new(LazyLock::new(client));
    BoxCloneSyncService::new(service_fn(move |request: Request<Bytes>| {
        let sent = pool.request(request.map(Full::new));
        async move {
            Ok(sent
                .await?
                .map(|body| body.map_err(BoxError::from).boxed_unsync()))
        }
    }))
}

fn client() -> Client<HttpsConnector<HttpConnector>, Full<Bytes>> {
    // Without system roots, plain HTTP still works and HTTPS fails with an unknown issuer.
    let tls = tls_builder().with_native_roots().unwrap_or_else(|error| {
        tracing::warn!(%error, "no trusted certificates were found");
        tls_builder().with_root_certificates(RootCertStore::empty())
    });
    let connector = HttpsConnectorBuilder::new().with_tls_config(tls.with_no_client_auth());
    Client::builder(TokioExecutor::new()).build(connector.https_or_http().enable_http1().build())
}

/// The cryptography of every TLS configuration, so that none depends on a process-wide provider.
#[allow(
    deprecated,
    reason = "kube uses ring too, and the other provider needs a C toolchain"
)]
pub(crate) fn tls_provider() -> Arc<rustls::crypto::CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

/// The start of every TLS client's configuration.
pub(super) fn tls_builder() -> ConfigBuilder<ClientConfig, WantsVerifier> {
    ClientConfig::builder_with_provider(tls_provider())
        .with_safe_default_protocol_versions()
        .expect("ring supports the default TLS versions")
}
