//! Sending a review, and following redirects. Nothing but loopback is ever dialled.
//!
//! Follows `k8s.io/apiserver/pkg/util/webhook/client.go`, `k8s.io/client-go/rest/request.go` and
//! `net/http/client.go`.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::atomic::Ordering;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bytes::Bytes;
use http::header::{ACCEPT, CONTENT_TYPE, HOST, LOCATION, USER_AGENT};
use http::{Method, Request, Response, Uri};
use http_body_util::{BodyExt, Full, Limited};
use hyper_util::rt::TokioIo;
use rustls::ClientConfig;
use rustls::pki_types::ServerName;
use serde_json::Value;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio::time::timeout;

use super::faults::{self, Recorded};
use super::trust::Bundle;
use super::{answer, url};
use crate::cluster::webhooks::{WebhookCall, WebhookNetwork, WebhookPhase, WebhookService, dial};
use crate::cluster::{Cluster, Deadline};
use crate::meta::json::Json;

const ANSWER_LIMIT: usize = 16 << 20;
const REQUEST_LIMIT: usize = 10;
/// How often a call is repeated for a webhook that answers with `Retry-After`.
const RETRIES: usize = 10;
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
const TOO_LATE: &str = "context deadline exceeded";

/// Why a call brought no review back.
pub(crate) struct Failure {
    pub message: String,
    /// Whether the call was tried. It is not if the configuration is unusable.
    pub was_tried: bool,
    /// The cause, if it may lie in how the fake is set up. A closed port does not count.
    pub unreachable: Option<String>,
}

/// What went wrong on the way.
enum Fault {
    /// No answer came, which is told with the URL.
    Unanswered(String),
    Unreadable(String),
}

impl<T: ToString> From<T> for Fault {
    fn from(why: T) -> Self {
        Self::Unanswered(why.to_string())
    }
}

struct Client<'a> {
    network: &'a dyn WebhookNetwork,
    service: Option<&'a WebhookService>,
    config: &'a Value,
    trust: Arc<ClientConfig>,
    /// The timeout that the webhook is told of.
    timeout_seconds: u64,
    patience: Duration,
    unreachable: OnceLock<String>,
}

/// A connection, and its ends as errors name them.
struct Connection {
    stream: Box<dyn Stream>,
    ends: String,
}

/// Sends a review to the webhook of a `clientConfig`, and blocks until it answers, or until the
/// timeout or the request's deadline passes, in real time.
pub(crate) fn post(
    cluster: &Cluster,
    (phase, name): (WebhookPhase, &str),
    config: &Value,
    timeout_seconds: u64,
    review: &Value,
) -> Result<Value, Failure> {
    cluster.shared.webhook_calls.fetch_add(1, Ordering::Relaxed);
    let service = config.has("service").then(|| WebhookService {
        namespace: config.str("service.namespace").into(),
        name: config.str("service.name").into(),
        port: config["service"]["port"]
            .as_u64()
            .and_then(|port| port.try_into().ok())
            .unwrap_or(443),
    });
    let bundle = BASE64_STANDARD
        .decode(config.str("caBundle"))
        .unwrap_or_default();
    let lasting_from = cluster.shared.settings.certificates_last_from;
    let trust = Bundle::client_config(&bundle, cluster.now().into(), lasting_from);
    let trust = trust.map_err(|why| Failure {
        message: why.clone(),
        was_tried: false,
        unreachable: Some(why),
    })?;
    let time_left = || {
        cluster
            .deadline
            .as_deref()
            .map_or(Duration::MAX, Deadline::left)
    };
    let patience = time_left().min(Duration::from_secs(timeout_seconds));
    let client = Client {
        network: &*cluster.shared.webhooks,
        service: service.as_ref(),
        config,
        trust,
        timeout_seconds: match phase {
            WebhookPhase::Conversion => timeout_seconds,
            _ => patience.as_secs_f64().ceil() as u64,
        },
        patience,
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
    let answer = match patience {
        Duration::ZERO => Err(TOO_LATE.into()),
        _ => client.network.call(&call, &send),
    };
    answer.map_err(|message| Failure {
        message: if time_left().is_zero() {
            TOO_LATE.into()
        } else {
            message
        },
        was_tried: true,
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
        let body = review.to_string().into();
        let answer =
            runtime.block_on(async { timeout(self.patience, self.persist(&mut uri, body)).await });
        match answer.unwrap_or_else(|_| Err(TOO_LATE.into())) {
            Ok(answer) => answer::review(&answer, review),
            Err(Fault::Unanswered(why)) => Err(format!("Post \"{uri}\": {why}")),
            Err(Fault::Unreadable(why)) => Err(why),
        }
    }

    /// Requests `uri`, and again when the webhook says so.
    async fn persist(&self, uri: &mut Uri, review: Bytes) -> Result<Response<Bytes>, Fault> {
        let first = uri.clone();
        for _ in 0..RETRIES {
            let answer = self.follow(uri, review.clone()).await?;
            let Some(pause) = answer::retry_after(&answer) else {
                return Ok(answer);
            };
            uri.clone_from(&first);
            tokio::time::sleep(pause).await;
        }
        self.follow(uri, review).await
    }

    /// Requests `uri`, and moves it along the redirects.
    async fn follow(&self, uri: &mut Uri, review: Bytes) -> Result<Response<Bytes>, Fault> {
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

    async fn open(&self, uri: &Uri, first: &Uri) -> Result<Connection, Fault> {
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
        // A relay's socket may not be TCP.
        _ = stream.set_nodelay(true);
        let ends = [stream.local_addr(), stream.peer_addr()]
            .map(|end| end.map(|address| address.to_string()).unwrap_or_default())
            .join("->");
        stream.set_nonblocking(true)?;
        let stream = TcpStream::from_std(stream)?;
        if !url::is_secure(uri) {
            let stream = Box::new(stream);
            return Ok(Connection { stream, ends });
        }
        if self.config.str("caBundle").is_empty() {
            _ = self.unreachable.set("it has no caBundle".into());
        }
        let name = url::host(if self.service.is_some() { first } else { uri });
        let name = ServerName::try_from(name.to_owned())?;
        let (stream, start) = Recorded::new(stream);
        let handshake = tokio_rustls::TlsConnector::from(self.trust.clone()).connect(name, stream);
        let stream = (timeout(HANDSHAKE_TIMEOUT, handshake).await)
            .map_err(|_| "net/http: TLS handshake timeout")?
            .map_err(|error| start.of_handshake(&error, &ends))?;
        let stream = Box::new(stream);
        Ok(Connection { stream, ends })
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
    Connection { stream, ends }: Connection,
    uri: &Uri,
    body: Option<Bytes>,
) -> Result<Response<Bytes>, Fault> {
    let (stream, start) = Recorded::new(stream);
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
    let answer = sender.send_request(request).await;
    let (head, body) = answer
        .map_err(|error| start.of_head(&error, &ends))?
        .into_parts();
    let body = Limited::new(body, ANSWER_LIMIT).collect().await;
    let body = body.map_err(|error| Fault::Unreadable(faults::of_body(&*error, &ends)))?;
    Ok(Response::from_parts(head, body.to_bytes()))
}

trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}
