//! One client's connection: TLS, then HTTP.

use std::sync::Arc;
use std::time::Duration;

use futures::future::{BoxFuture, OptionFuture};
use http::header::HOST;
use http::{HeaderValue, Request};
use hyper::body::{Body, Incoming};
use hyper::server::conn::{http1, http2};
use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio_rustls::TlsAcceptor;

use super::ApiServer;
use super::latency::Latency;
use crate::auth::tls::HTTP2;
use crate::auth::{ClientAuthorities, Peer};
use crate::endpoints::respond::Unanswered;

/// The most requests at once on an HTTP/2 connection, as on the real server. Each watch is one.
const STREAMS: u32 = 1000;

/// Gives what a handshake has to wait for, if anything. That may falsify the time of day until the
/// clock next moves, so the connection is then served only after a pause.
pub type BeforeHandshake = Arc<dyn Fn() -> Option<BoxFuture<'static, ()>> + Send + Sync>;

/// How a listener serves its connections.
#[derive(Clone)]
pub(super) struct Endpoint {
    pub server: ApiServer,
    pub tls: Option<TlsAcceptor>,
    pub clients: Option<Arc<ClientAuthorities>>,
    pub before_handshake: Option<BeforeHandshake>,
    pub latency: Option<Arc<Latency>>,
}

impl Endpoint {
    pub async fn serve(self, stream: TcpStream) {
        _ = stream.set_nodelay(true);
        let Some(acceptor) = &self.tls else {
            return self.serve_http(stream, None, false).await;
        };
        let wait = self.before_handshake.as_ref().and_then(|ask| ask());
        let has_waited = OptionFuture::from(wait).await.is_some();
        let Ok(stream) = acceptor.accept(stream).await else {
            return;
        };
        if has_waited {
            tokio::time::sleep(Duration::from_millis(1)).await;
        }
        let session = stream.get_ref().1;
        let certified = self.clients.as_ref().zip(session.peer_certificates());
        let peer = certified.map_or(Peer::Unnamed, |(clients, chain)| clients.identify(chain));
        let is_http2 = session.alpn_protocol() == Some(HTTP2);
        self.serve_http(stream, Some(peer), is_http2).await;
    }

    async fn serve_http(
        &self,
        stream: impl AsyncRead + AsyncWrite + Unpin,
        peer: Option<Peer>,
        is_http2: bool,
    ) {
        let service = service_fn(|mut request: Request<Incoming>| {
            if let Some(peer) = &peer {
                request.extensions_mut().insert(peer.clone());
            }
            let authority = request.uri().authority();
            if let Some(host) = authority.and_then(|it| HeaderValue::from_str(it.as_str()).ok()) {
                request.headers_mut().entry(HOST).or_insert(host);
            }
            let (mut server, latency) = (self.server.clone(), self.latency.clone());
            async move {
                if let Some(latency) = latency {
                    let (head, body) = request.into_parts();
                    server = latency.delay(server, &head, body.size_hint().lower()).await;
                    request = Request::from_parts(head, body);
                }
                let response = server.answer(request).await;
                match response.extensions().get::<Unanswered>() {
                    Some(_) => Err("the request gets no answer"),
                    None => Ok(response),
                }
            }
        });
        let stream = TokioIo::new(stream);
        // An error here is a client that went away or does not speak HTTP.
        _ = if is_http2 {
            http2::Builder::new(TokioExecutor::new())
                .max_concurrent_streams(STREAMS)
                .max_pending_accept_reset_streams(STREAMS as usize)
                .serve_connection(stream, service)
                .await
        } else {
            http1::Builder::new()
                .serve_connection(stream, service)
                .await
        };
    }
}
