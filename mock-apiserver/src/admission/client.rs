//! Sending an AdmissionReview. Nothing but loopback is ever dialled.
//!
//! Follows `k8s.io/apiserver/pkg/util/webhook/client.go`.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bytes::Bytes;
use http::header::{ACCEPT, CONTENT_TYPE, HOST, USER_AGENT};
use http::{Request, Uri};
use http_body_util::{BodyExt, Full, Limited};
use hyper_util::rt::TokioIo;
use rustls::pki_types::ServerName;
use serde_json::Value;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;

use super::Admission;
use crate::auth::tls;
use crate::cluster::ServiceMap;
use crate::meta::json::Json;
use crate::meta::status::Status;

const JSON: &str = "application/json";
const ANSWER_LIMIT: usize = 16 << 20;

type Failure = Box<dyn std::error::Error + Send + Sync>;

struct Endpoint {
    /// The addresses of the webhook, which are tried in order.
    addresses: Vec<SocketAddr>,
    uri: Uri,
    /// The TLS configuration, or `None` for plain HTTP.
    tls: Option<Arc<rustls::ClientConfig>>,
}

/// Sends a review, and blocks until the webhook answers or its timeout passes, in real time.
pub(super) fn post(
    admission: &Admission<'_>,
    hook: &Value,
    review: &Value,
) -> Result<Value, String> {
    let seconds = hook["timeoutSeconds"].as_u64().unwrap_or(10).min(30);
    let endpoint = endpoint(
        &admission.cluster.shared.services,
        &hook["clientConfig"],
        seconds,
    )
    .inspect_err(|why| {
        // Under `failurePolicy: Ignore` this is the only sign that a webhook was passed over.
        admission
            .cx
            .warn(format!("webhook {} was not called: {why}", hook["name"]));
    })?;
    let body = Bytes::from(review.to_string());
    let call = || -> Result<Value, Failure> {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()?;
        let exchange =
            async { tokio::time::timeout(Duration::from_secs(seconds), endpoint.post(body)).await };
        runtime
            .block_on(exchange)
            .unwrap_or_else(|_| Err("context deadline exceeded".into()))
    };
    // The caller may be inside a runtime, where no other can be started.
    let answer = std::thread::scope(|scope| scope.spawn(call).join())
        .unwrap_or_else(|_| Err("the call panicked".into()));
    answer.map_err(|why| format!("failed to call webhook: Post \"{}\": {why}", endpoint.uri))
}

fn endpoint(services: &ServiceMap, config: &Value, seconds: u64) -> Result<Endpoint, String> {
    let service = &config["service"];
    let namespace = service.str("namespace");
    let name = service.str("name");
    let url = match config["url"].as_str() {
        Some(url) => url.to_owned(),
        None => {
            format!(
                "https://{name}.{namespace}.svc:{}{}",
                service["port"].as_u64().unwrap_or(443),
                service.str("path")
            )
        }
    };
    let uri: Uri = format!("{url}?timeout={seconds}s")
        .parse()
        .map_err(|error| format!("{url}: {error}"))?;
    let secure = uri.scheme_str() != Some("http");
    let port = uri.port_u16().unwrap_or(if secure { 443 } else { 80 });
    let addresses = match host(&uri) {
        _ if !service.is_null() => {
            let mapped = services.get(&(namespace.into(), name.into())).ok_or_else(|| {
                format!("this fake API server has no address for the Service {namespace}/{name}: give it one with --webhook-service")
            })?;
            vec![*mapped]
        }
        "localhost" => vec![
            (Ipv4Addr::LOCALHOST, port).into(),
            (Ipv6Addr::LOCALHOST, port).into(),
        ],
        host => host
            .parse::<IpAddr>()
            .into_iter()
            .map(|ip| (ip, port).into())
            .collect(),
    };
    if addresses.is_empty() || !addresses.iter().all(|address| address.ip().is_loopback()) {
        return Err(Status::unimplemented(format!(
            "calling a webhook that is not on loopback ({url})"
        ))
        .message);
    }
    let bundle = BASE64_STANDARD
        .decode(config.str("caBundle"))
        .unwrap_or_default();
    let tls = secure.then(|| tls::client_config(&bundle)).transpose();
    Ok(Endpoint {
        addresses,
        uri,
        tls: tls.map_err(|why| format!("unable to load root certificates: {why}"))?,
    })
}

fn host(uri: &Uri) -> &str {
    uri.host().unwrap_or_default().trim_matches(['[', ']'])
}

impl Endpoint {
    async fn post(&self, body: Bytes) -> Result<Value, Failure> {
        let stream = TcpStream::connect(self.addresses.as_slice()).await?;
        stream.set_nodelay(true)?;
        let Some(config) = &self.tls else {
            return self.exchange(Box::new(stream), body).await;
        };
        let name = ServerName::try_from(host(&self.uri).to_owned())?;
        self.exchange(
            Box::new(
                tokio_rustls::TlsConnector::from(config.clone())
                    .connect(name, stream)
                    .await?,
            ),
            body,
        )
        .await
    }

    async fn exchange(&self, stream: Box<dyn Stream>, body: Bytes) -> Result<Value, Failure> {
        let (mut sender, connection) =
            hyper::client::conn::http1::handshake(TokioIo::new(stream)).await?;
        tokio::spawn(connection);
        let request = Request::post(self.uri.path_and_query().map_or("/", |path| path.as_str()))
            .header(
                HOST,
                self.uri
                    .authority()
                    .map_or("", |authority| authority.as_str()),
            )
            .header(CONTENT_TYPE, JSON)
            .header(ACCEPT, JSON)
            .header(USER_AGENT, "kube-apiserver-admission")
            .body(Full::new(body))?;
        let (head, body) = sender.send_request(request).await?.into_parts();
        let body = Limited::new(body, ANSWER_LIMIT).collect().await?.to_bytes();
        if !head.status.is_success() {
            let start = String::from_utf8_lossy(&body[..body.len().min(200)]);
            return Err(format!("the server answered {}: {}", head.status, start.trim()).into());
        }
        Ok(serde_json::from_slice(&body)?)
    }
}

trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}
