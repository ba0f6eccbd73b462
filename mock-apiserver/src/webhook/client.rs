//! Sending a review, and following redirects. Nothing but loopback is ever dialled.
//!
//! Follows `k8s.io/apiserver/pkg/util/webhook/client.go`, `k8s.io/client-go/rest/request.go` and
//! `net/http/client.go`.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::OnceLock;
use std::sync::atomic::Ordering;
use std::time::{Duration, SystemTime};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bytes::Bytes;
use http::header::{ACCEPT, CONTENT_TYPE, HOST, LOCATION, USER_AGENT};
use http::{Method, Request, Response, Uri};
use http_body_util::{BodyExt, Full, Limited};
use hyper_util::rt::TokioIo;
use rustls::pki_types::ServerName;
use serde_json::Value;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;

use super::url;
use crate::auth::tls;
use crate::cluster::Cluster;
use crate::cluster::webhooks::{WebhookCall, WebhookNetwork, WebhookPhase, WebhookService, dial};
use crate::meta::json::Json;
use crate::meta::status::{Status, quote};

const ANSWER_LIMIT: usize = 16 << 20;
/// The most of an answer that an error repeats.
const QUOTE_LIMIT: usize = 2048;
const REQUEST_LIMIT: usize = 10;

type Error = Box<dyn std::error::Error + Send + Sync>;

/// Why a call brought no review back.
pub(crate) struct Failure {
    pub message: String,
    /// The cause, if it may lie in how the fake is set up. A closed port does not count.
    pub unreachable: Option<String>,
}

struct Client<'a> {
    network: &'a dyn WebhookNetwork,
    service: Option<&'a WebhookService>,
    config: &'a Value,
    timeout_seconds: u64,
    /// The time on the cluster's clock.
    now: SystemTime,
    unreachable: OnceLock<String>,
}

/// Sends a review to the webhook of a `clientConfig`, and blocks until it answers or the timeout
/// passes, in real time.
pub(crate) fn post(
    cluster: &Cluster,
    (phase, name): (WebhookPhase, &str),
    config: &Value,
    timeout_seconds: u64,
    review: &Value,
) -> Result<Value, Failure> {
    let service = config.has("service").then(|| WebhookService {
        namespace: config.str("service.namespace").into(),
        name: config.str("service.name").into(),
        port: config["service"]["port"]
            .as_u64()
            .and_then(|port| port.try_into().ok())
            .unwrap_or(443),
    });
    let client = Client {
        network: &*cluster.shared.webhooks,
        service: service.as_ref(),
        config,
        timeout_seconds,
        now: cluster.now().into(),
        unreachable: OnceLock::new(),
    };
    let call = WebhookCall {
        phase,
        name,
        service: client.service,
        review,
    };
    // The caller may be inside a runtime, where no other can be started.
    let send = || {
        std::thread::scope(|scope| scope.spawn(|| client.send(review)).join())
            .unwrap_or_else(|_| Err("the call panicked".into()))
    };
    cluster.shared.webhook_calls.fetch_add(1, Ordering::Relaxed);
    let answer = client.network.call(&call, &send);
    answer.map_err(|message| Failure {
        message,
        unreachable: client.unreachable.into_inner(),
    })
}

impl Client<'_> {
    fn send(&self, review: &Value) -> Result<Value, String> {
        let configured = match self.service {
            Some(WebhookService {
                namespace,
                name,
                port,
            }) => {
                let path = self.config.str("service.path");
                format!("https://{name}.{namespace}.svc:{port}/{path}")
            }
            None => self.config.str("url").to_owned(),
        };
        let mut uri = url::configured(&configured, self.timeout_seconds)?;
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .map_err(|error| error.to_string())?;
        let timeout = Duration::from_secs(self.timeout_seconds);
        let answer = runtime.block_on(async {
            tokio::time::timeout(timeout, self.follow(&mut uri, review.to_string().into())).await
        });
        let answer = answer.unwrap_or_else(|_| Err("context deadline exceeded".into()));
        read(&answer.map_err(|why| format!("Post \"{uri}\": {why}"))?)
    }

    /// Requests `uri`, and moves it along the redirects.
    async fn follow(&self, uri: &mut Uri, review: Bytes) -> Result<Response<Bytes>, Error> {
        let first = uri.clone();
        let mut body = Some(review);
        for _ in 0..REQUEST_LIMIT {
            let answer = exchange(self.open(uri, &first).await?, uri, body.clone()).await?;
            let Some(location) = answer.headers().get(LOCATION) else {
                return Ok(answer);
            };
            match answer.status().as_u16() {
                // These turn a POST into a GET, which loses the review.
                301..=303 => body = None,
                307 | 308 => {}
                _ => return Ok(answer),
            }
            *uri = url::redirected(uri, location.to_str()?)?;
        }
        Err(format!("stopped after {REQUEST_LIMIT} redirects").into())
    }

    async fn open(&self, uri: &Uri, first: &Uri) -> Result<Box<dyn Stream>, Error> {
        let place = |uri| (url::host(uri), url::port(uri));
        let stream = match self.service {
            Some(service) if place(uri) == place(first) => self.network.connect(service),
            _ => {
                let local = addresses(uri)
                    .into_iter()
                    .filter(|at| at.ip().is_loopback());
                let located: Vec<_> = local.map(|at| self.network.locate(at)).collect();
                dial(&located, url::authority(uri))
            }
        };
        let stream = stream.inspect_err(|why| {
            if why.contains("this fake API server") {
                _ = self.unreachable.set(why.clone());
            }
        })?;
        // Only the speed depends on this, and a relay's socket may not be TCP.
        _ = stream.set_nodelay(true);
        stream.set_nonblocking(true)?;
        let stream = TcpStream::from_std(stream)?;
        if !url::is_secure(uri) {
            return Ok(Box::new(stream));
        }
        let bundle = BASE64_STANDARD
            .decode(self.config.str("caBundle"))
            .unwrap_or_default();
        let trust = tls::client_config(&bundle, self.now)
            .map_err(|why| format!("unable to load root certificates: {why}"))
            .inspect_err(|why| _ = self.unreachable.set(why.clone()))?;
        let name = url::host(if self.service.is_some() { first } else { uri });
        let name = ServerName::try_from(name.to_owned())?;
        let connector = tokio_rustls::TlsConnector::from(trust);
        Ok(Box::new(connector.connect(name, stream).await?))
    }
}

/// The addresses of a URL's host. No name but `localhost` is resolved.
fn addresses(uri: &Uri) -> Vec<SocketAddr> {
    let ips: Vec<IpAddr> = match url::host(uri) {
        host if host.eq_ignore_ascii_case("localhost") => {
            vec![Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()]
        }
        host => host.parse().into_iter().collect(),
    };
    let port = url::port(uri);
    ips.into_iter().map(|ip| (ip, port).into()).collect()
}

/// Sends a POST, or a GET if there is no body.
async fn exchange(
    stream: Box<dyn Stream>,
    uri: &Uri,
    body: Option<Bytes>,
) -> Result<Response<Bytes>, Error> {
    let (mut sender, connection) =
        hyper::client::conn::http1::handshake(TokioIo::new(stream)).await?;
    tokio::spawn(connection);
    let request = Request::builder()
        .method(if body.is_some() {
            Method::POST
        } else {
            Method::GET
        })
        .uri(uri.path_and_query().map_or("/", |path| path.as_str()))
        .header(HOST, url::authority(uri))
        .header(CONTENT_TYPE, "application/json")
        .header(ACCEPT, "application/json, */*")
        .header(USER_AGENT, "kube-apiserver-admission")
        .body(Full::new(body.unwrap_or_default()))?;
    let (head, body) = sender.send_request(request).await?.into_parts();
    let body = Limited::new(body, ANSWER_LIMIT).collect().await?.to_bytes();
    Ok(Response::from_parts(head, body))
}

/// The review in an answer, or what client-go says of one that has none.
fn read(answer: &Response<Bytes>) -> Result<Value, String> {
    let code = answer.status().as_u16();
    let body = answer.body();
    let media_type = answer.headers().get(CONTENT_TYPE);
    let media_type = media_type.and_then(|value| value.to_str().ok());
    let parsed = serde_json::from_slice::<Value>(body);
    if let Ok(status) = &parsed
        && status["kind"] == "Status"
        && status["status"] == "Failure"
    {
        return Err(status.str("message").into());
    }
    if !(200..=206).contains(&code) {
        let text = String::from_utf8_lossy(&body[..body.len().min(QUOTE_LIMIT)]);
        let is_text = media_type.is_none_or(|media_type| media_type.starts_with("text/"));
        return Err(refusal(code, if is_text { text.trim() } else { "unknown" }));
    }
    if body.is_empty() {
        return Err(format!(
            "0-length response with status code: {code} and content type: {}",
            media_type.unwrap_or("application/json")
        ));
    }
    parsed.map_err(|error| format!("couldn't get version/kind; json parse error: {error}"))
}

fn refusal(code: u16, text: &str) -> String {
    match code {
        400 | 404 | 405 | 422 | 503 => Status::generic(code).message,
        401 => "the server has asked for the client to provide credentials".into(),
        403 | 406 | 415 => text.into(),
        409 => "the server reported a conflict".into(),
        429 => "the server has received too many requests and has asked us to try again later".into(),
        504 => "the server was unable to return a response in the time allotted, but may still be processing the request".into(),
        500.. => format!("an error on the server ({}) has prevented the request from succeeding", quote(text)),
        _ => format!("the server responded with the status code {code} but did not return more information"),
    }
}

trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}
